"""A gas grows over a ring, a disc and a line, and finds the three. Writes growing_gas.png."""

import numpy as np
from matplotlib.figure import Figure

import neurocomp as nc

rng = np.random.default_rng(0)
x, y = (points := rng.uniform([-1, -1], [2, 1], (20_000, 2))).T
radius = np.hypot(x, y)
X = points[(radius < 0.35) | (abs(radius - 0.9) < 0.1) | (abs(x - 1.65 - 0.25 * y) < 0.08)]

figure = Figure(figsize=(9, 2.3), layout="constrained")
for axes, size in zip(figure.subplots(1, 3), [8, 30, 120], strict=True):
    gas = nc.GrowingNeuralGas(size, random_state=0).fit(X)
    nc.plot.net(gas, X[:1200], axes).set(title=f"Up to {size} units", aspect="equal")
    axes.set_axis_off()
figure.savefig("growing_gas.png", dpi=60)
print(f"Shapes found: {gas.n_clusters_}")

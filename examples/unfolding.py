"""A crumpled map unfolds over a square. Writes unfolding.gif."""

import numpy as np
from matplotlib.animation import PillowWriter
from matplotlib.figure import Figure

import neurocomp as nc

rng = np.random.default_rng(0)
square = rng.uniform(-1, 1, (10_000, 2))
som = nc.SOM(
    (10, 10),
    "rectangular",
    algorithm="online",
    n_steps=len(square),
    radius=(4, 0.6),
    learning_rate=(0.3, 0.03),
    init=rng.uniform(-0.3, 0.3, (100, 2)),
    random_state=0,
)

figure = Figure(figsize=(3, 3.2))
axes, film = figure.add_axes((0.02, 0.02, 0.96, 0.88)), PillowWriter(fps=3)
with film.saving(figure, "unfolding.gif", dpi=48):
    for rows in np.split(square, [1, 3, 10, 30, 100, 500, 1500, 3000, 5000, 7500]):
        axes.clear()
        nc.plot.net(som.partial_fit(rows), ax=axes)
        axes.set(xlim=(-1, 1), ylim=(-1, 1), title=f"Step {som.n_steps_seen_:,}")
        axes.set_axis_off()
        film.grab_frame()

print(f"Quantization error: {som.quantization_error(square):.3f}")
print(f"Topographic error: {som.topographic_error(square):.3f}")

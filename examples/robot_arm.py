"""An arm of two links learns to reach by watching its own hand. Writes robot_arm.png."""

import numpy as np
from matplotlib.figure import Figure

import neurocomp as nc


def joints(angles):
    """Where the shoulder, the elbow and the hand are."""
    turns = np.cumsum(angles)
    return np.cumsum([(0, 0), *zip(np.cos(turns), np.sin(turns), strict=True)], axis=0)


def hand(angles):
    return joints(angles)[-1]


rng = np.random.default_rng(0)
practice, targets = np.split(rng.uniform([0.5, 0.3], [1.3, 1.1], (4300, 2)), [4000])
arm = nc.LocalLinearMap((6, 6), random_state=0).fit_feedback(practice, hand, start=[0, 1.8])

for move, n_corrections in [("coarse", 0), ("fine", 1)]:
    angles, misses = arm.reach(targets, hand, n_corrections=n_corrections)
    print(f"Mean miss after the {move} move: {misses.mean():.6f}")
print(f"Miss of a target out of reach: {arm.reach([[3, 0]], hand)[1][0]:.3f}")

figure = Figure(figsize=(4.5, 4), layout="constrained")
axes = nc.plot.net(arm, ax=figure.add_subplot())
for pose in angles[:4]:
    axes.plot(*joints(pose).T, "o-", linewidth=3)
axes.plot(*targets[:4].T, "k+", markersize=14)
axes.set(title="The units, and four reaches", xlabel="", ylabel="", aspect="equal")
figure.savefig("robot_arm.png", dpi=70)

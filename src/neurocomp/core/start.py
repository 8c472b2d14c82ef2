"""Where units begin."""

from __future__ import annotations

from typing import Any

import numpy as np

from neurocomp.core.checks import Array, as_numbers
from neurocomp.core.linear import principal_axes
from neurocomp.core.metric import Metric
from neurocomp.core.rows import Rows


def data_axes(rows: Rows, metric: Metric) -> tuple[Array, Array]:
    """The scaled data's leading axes, in the data's own units, and the spread along each."""
    sample, weights = rows.sample(min(10_000, max(200, (1 << 20) // rows.n_features)))
    axes, spreads = principal_axes((sample - rows.moments[0]) * metric.factors, weights)
    return axes / metric.factors, spreads


def along_axes(mean: Array, axes: Array, spreads: Array, positions: Array) -> Array:
    """Lay positions out on principal axes, the longest side on the first, at the data's spread."""
    extents = positions.std(axis=0)
    weights = np.tile(mean, (len(positions), 1))
    for side, axis, spread in zip(np.argsort(-extents, kind="stable"), axes, spreads, strict=False):
        if extents[side] > 1e-9 * extents.max():
            along = (positions[:, side] - positions[:, side].mean()) / extents[side]
            weights += along[:, None] * (spread * axis)
    return weights


def from_rows(rows: Rows, n_units: int, rng: np.random.Generator) -> Array:
    """Rows drawn by their weights, none twice unless there are too few."""
    chances = None if rows.weights is None else rows.weights / rows.weights.sum()
    chosen = rng.choice(len(rows), n_units, replace=n_units > len(rows), p=chances)
    return rows.filled(rows.take(chosen))


def at_random(rows: Rows, n_units: int, rng: np.random.Generator) -> Array:
    """Uniform within each feature's range."""
    return rng.uniform(rows.low, rows.high, (n_units, rows.n_features))


def as_given(init: Any, shape: tuple[int, ...], n_features: int) -> Array:
    weights, n_units = as_numbers(init, "init"), int(np.prod(shape))
    if weights.shape not in [(n_units, n_features), (*shape, n_features)]:
        raise ValueError(
            f"init has shape {weights.shape}, but {n_units} units of {n_features} features need "
            f"({n_units}, {n_features})."
        )
    if not np.isfinite(weights).all():
        raise ValueError("init contains NaN or infinity.")
    return weights.reshape(n_units, n_features)

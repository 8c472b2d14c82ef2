"""Where units begin."""

from functools import partial
from typing import Any

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import MOST_UNITS, Array, as_numbers
from neurocomp.core.linear import principal_axes
from neurocomp.core.metric import Metric
from neurocomp.core.online import LiveLayer
from neurocomp.core.rows import Rows, contiguous

SEEDING_VALUES = 1 << 22  # k-means++ chooses among a sample of a table larger than this,
SEEDING_WORK = 1 << 27  # or one whose values times the units are more than this


def data_axes(rows: Rows, metric: Metric) -> tuple[Array, Array]:
    """The scaled data's leading axes, in the data's own units, and the spread along each."""
    count = min(10_000, max(200, (1 << 20) // rows.n_features))
    axes, spreads = rows.on_sample(count, partial(_scaled_axes, rows.moments[0], metric.factors))
    return axes / metric.factors, spreads


def _scaled_axes(mean: Array, factors: Array, sample: Array, weights: Array | None) -> Any:
    return principal_axes((sample - mean) * factors, weights)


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


def spread_apart(rows: Rows, n_units: int, metric: Metric, rng: np.random.Generator) -> Array:
    """Greedy k-means++: each unit is the best of a few rows drawn by their squared distance."""
    affordable = min(
        SEEDING_VALUES // (rows.n_features + 12), SEEDING_WORK // n_units // rows.n_features
    )
    count = min(MOST_UNITS, max(10 * n_units, 1000, affordable))
    draws = rng.random((n_units, min(8, 2 + int(np.log(n_units)))))
    return rows.on_sample(count, partial(_seeds, metric, (rows.low, rows.high), draws))


def _seeds(
    metric: Metric, span: tuple[Array, Array], draws: Array, sample: Array, weights: Array | None
) -> Array:
    n_features = sample.shape[1]
    points, scale = sample, metric.scale
    if metric.kind in ("cosine", "dot"):
        points, scale = metric.directions(sample), None
    low, high = span if points is sample else (points[0], points[0])
    # With the rows in the place of units, one sweep measures a candidate against them all.
    live = LiveLayer(points, Metric("euclidean", 2, scale, n_features), low, high, 1)
    masses = np.ones(len(points)) if weights is None else weights / weights.max()
    seeding = kernels(live.dtype).Seeding(
        live.layer, contiguous(points, live.dtype), contiguous(masses, live.dtype)
    )
    # Unlike `map`, a comprehension lets Ctrl-C through.
    return sample[[seeding.add(each) for each in (draws[0, :1], *draws[1:])]]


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

"""How closely a map fits its rows. Rows that have no winner are left out."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomp.analysis.space import (
    blocks,
    check_pair,
    coordinates,
    indexable,
    squared,
    with_distances,
    with_weights,
)
from neurocomp.analysis.units import aggregate, members
from neurocomp.core.checks import Array
from neurocomp.core.codebook import Codebook
from neurocomp.core.lattice import Lattice
from neurocomp.core.rows import check_weights
from neurocomp.core.smoothing import smooth

NEGLIGIBLE_SHARE = 1e-12


def mean_over_rows(values: Array, units: Array, sample_weight: ArrayLike | None = None) -> float:
    """The mean over the rows that have a winner, or NaN if none has."""
    weights, kept = check_weights(sample_weight, len(units)), units >= 0
    if not (kept.any() if weights is None else weights[kept].any()):
        return np.nan
    return float(np.average(values[kept], weights=None if weights is None else weights[kept]))


def explained_variance(
    codebook: Codebook,
    X: Any,
    sample_weight: ArrayLike | None = None,
    *,
    n_jobs: int | None = None,
) -> float:
    """1 minus the rows' mean squared distance to their winners, over that to their own mean."""
    table = indexable(X)

    def mean_square(book: Codebook) -> float:
        units, distances = book.nearest(table, n_jobs=n_jobs)
        return mean_over_rows(squared(book, distances[:, 0]), units[:, 0], sample_weight)

    left = mean_square(with_distances(codebook))
    centre = aggregate(np.zeros(table.shape[0], np.intp), 1, table, "mean", sample_weight)
    total = mean_square(with_weights(codebook, np.nan_to_num(centre)))
    return float(left == 0) if total == 0 else 1 - left / total


def distortion(
    lattice: Lattice,
    codebook: Codebook,
    X: Any,
    shares: Array,
    sample_weight: ArrayLike | None = None,
    *,
    n_jobs: int | None = None,
) -> float:
    """The mean over rows x of the sum over units j of h(j, winner(x)) d(x, w_j)^2.

    `shares` is the neighbourhood h at each of the distances in ``lattice.table.levels``.
    """
    check_pair(lattice, codebook)
    table, shares = indexable(X), np.ascontiguousarray(shares, np.float64)
    if shares.shape != lattice.table.levels.shape:
        raise ValueError("shares needs one number for each of lattice.table.levels.")
    units = codebook.winners(table, n_jobs=n_jobs)
    if codebook.metric == "euclidean":
        costs = _euclidean_costs(lattice, codebook, table, units, shares, n_jobs)
    else:
        costs = _measured_costs(lattice, codebook, table, units, shares, n_jobs)
    return mean_over_rows(costs, units, sample_weight)


def _euclidean_costs(
    lattice: Lattice, codebook: Codebook, table: Any, units: Array, h: Array, n_jobs: int | None
) -> Array:
    """The sum of h (x - w)^2 needs only the sums of h, h w and h w^2 round each winner."""
    points = coordinates(codebook, codebook.weights)
    centre = points.mean(axis=0)
    points -= centre
    mass, first, second = (
        smooth(lattice.table, h, np.ascontiguousarray(moment), n_jobs)
        for moment in (np.ones((len(points), 1)), points, points**2)
    )
    costs = np.empty(len(units))
    for rows in blocks(*table.shape):
        x, won = coordinates(codebook, table[rows]) - centre, units[rows]
        costs[rows] = np.nansum((mass[won] * x - 2 * first[won]) * x + second[won], axis=1)
    return costs


def _measured_costs(
    lattice: Lattice, codebook: Codebook, table: Any, units: Array, h: Array, n_jobs: int | None
) -> Array:
    levels, costs = lattice.table.levels, np.zeros(len(units))
    reach = levels[np.abs(h) >= NEGLIGIBLE_SHARE * np.abs(h).max()].max()
    for unit, rows in enumerate(members(units, lattice.n_units)):
        if not len(rows):
            continue
        apart = lattice.distances(unit)
        near = np.flatnonzero(apart <= reach)
        book = with_weights(codebook, codebook.weights[near])
        shares = h[levels.searchsorted(apart[near])]
        for part in blocks(len(rows), len(near) + table.shape[1]):
            order, distances = book.nearest(table[rows[part]], len(near), n_jobs=n_jobs)
            costs[rows[part]] = (shares[order] * squared(book, distances)).sum(axis=1)
    return costs

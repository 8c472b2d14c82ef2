"""Least-squares planes, one for each unit of a map, that share rows with their neighbours."""

from functools import partial
from typing import NamedTuple

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import Array
from neurocomp.core.lattice import Lattice
from neurocomp.core.metric import measure_scale
from neurocomp.core.rows import Rows
from neurocomp.core.smoothing import smooth
from neurocomp.core.threads import LONGEST_TASK

MOST_MOMENTS = 1 << 26
RIDGE = 1e-9  # of a feature's variance: it gives no slope to directions in which no rows lie
STRONGER_RIDGES = (1e-3, 1e-2, 0.1, 1, 10)  # for tables with few rows to a feature
LEAST_SHARE = 1e-12  # of every row, so that a unit far from all rows gets the overall plane
DOF_PENALTY = 1.4  # plain generalized cross-validation is known to smooth too little


class Planes(NamedTuple):
    risk: float
    sigma: float
    coefficients: Array  # (n_units, 1 + n_features, n_targets), for standardised columns


def fit_planes(
    rows: Rows, targets: Rows, units: Array, centres: Array, lattice: Lattice, sigma: float | None
) -> tuple[Array, Array, float]:
    """Each plane's values at its centre and its slopes, and the sigma of the Gaussian sharing.

    `units` are the rows' winners. A `sigma` of None is chosen by generalized cross-validation,
    and then so is the ridge.
    """
    (m, d), k = centres.shape, targets.n_features
    if m * (1 + d + k) ** 2 > MOST_MOMENTS:
        raise ValueError(
            f"{m:,} planes in {d:,} features and {k:,} target(s) are too large to fit. Use a "
            "smaller shape, or reduce the features first, as with PCA."
        )
    x_scale, y_scale = measure_scale("std", rows), measure_scale("std", targets)
    mean, scale = np.append(rows.moments[0], targets.moments[0]), np.append(x_scale, y_scale)
    moments = np.zeros((m, 1 + d + k, 1 + d + k))
    weights = None if rows.weights is None else rows.weights / rows.weights.mean()
    step = 1 + min(LONGEST_TASK // moments[0].size, 1 << 14)
    for first in range(0, len(rows), step):
        numbers = np.arange(first, min(first + step, len(rows)))
        block = np.ones((len(numbers), 1 + d + k))
        block[:, 1:] = (np.hstack([rows.take(numbers), targets.take(numbers)]) - mean) / scale
        shares = None if weights is None else weights[numbers]
        kernels(np.float64).add_products_by_unit(block, shares, units[numbers], moments)

    solve = partial(_solve, moments, d, lattice, rows.n_jobs)
    fits = (solve(each, RIDGE) for each in sigmas_to_try(lattice, sigma))
    best = min(fits, key=lambda planes: (planes.risk, -planes.sigma))
    for ridge in STRONGER_RIDGES if sigma is None else ():
        if (planes := solve(best.sigma, ridge)).risk > best.risk:
            break
        best = planes if planes.risk < best.risk else best
    slopes = best.coefficients[:, 1:].transpose(0, 2, 1)
    values = best.coefficients[:, 0] + np.einsum(
        "mkd,md->mk", slopes, (centres - mean[:d]) / x_scale
    )
    return mean[d:] + values * y_scale, slopes * y_scale[:, None] / x_scale, best.sigma


def sigmas_to_try(lattice: Lattice, given: float | None) -> list[float]:
    """From a quarter of the units' spacing, which shares next to nothing, to beyond the map."""
    levels = lattice.table.levels
    if given is not None or len(levels) == 1:
        return [given or 0.0]
    return np.geomspace(levels[1] / 4, 2 * levels[-1], 12).tolist()


def share(lattice: Lattice, sums: Array, sigma: float, n_jobs: int | None) -> Array:
    """Each unit's sums plus those of the others, by a Gaussian of their distance."""
    h = np.exp(-0.5 * np.minimum(lattice.table.levels / max(sigma, 1e-100), 1e100) ** 2)
    return smooth(lattice.table, h, sums.reshape(len(sums), -1), n_jobs).reshape(sums.shape)


def _solve(
    moments: Array, d: int, lattice: Lattice, n_jobs: int | None, sigma: float, ridge: float
) -> Planes:
    """`moments` are each unit's sums of the products of the columns (1, features, targets)."""
    x, y = slice(1 + d), slice(1 + d, None)
    own = np.ascontiguousarray(moments[:, x])
    shared = share(lattice, own, sigma, n_jobs)
    shared += LEAST_SHARE * own.mean(axis=0)
    shared[:, :, x] += ridge * shared[:, :1, :1] * np.diag(np.arange(1 + d) > 0)
    pieces = np.array_split(np.arange(len(own)), 1 + own.size * d // LONGEST_TASK)
    inverses = np.concatenate([np.linalg.inv(shared[piece, :, x]) for piece in pieces])
    coefficients = inverses @ shared[:, :, y]
    fitted = (coefficients * (2 * own[:, :, y] - own[:, :, x] @ coefficients)).sum()
    squared_error = max(np.einsum("mkk->", moments[:, y, y]) - fitted, 0)
    freedom = (inverses * own[:, :, x]).sum()
    left = 1 - DOF_PENALTY * freedom / moments[:, 0, 0].sum()
    return Planes(squared_error / left**2 if left > 0 else np.inf, sigma, coefficients)

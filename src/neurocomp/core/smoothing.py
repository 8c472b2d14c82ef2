"""The batch map's cooperation: each unit takes its neighbours' sums, weighted by h."""

from __future__ import annotations

import numpy as np

from neurocomp.core.checks import Array
from neurocomp.core.lattice import DistanceTable
from neurocomp.core.linear import multiply
from neurocomp.core.threads import run_split

NEGLIGIBLE = 1e-120  # the product of two larger shares is not denormal
SMALL_JOB = 400_000  # cycles; looking for factors would take longer


def smooth(lattice: DistanceTable, shares: Array, sums: Array, n_jobs: int | None) -> Array:
    """out[u] = sum over v of h(u, v) * sums[v], given h at each of the lattice's levels."""
    shares = _without_negligible(shares)
    cost = len(sums) * (1 + sums.shape[1] / 12)
    if lattice.n_lines > 1 and len(sums) * cost > SMALL_JOB:
        factors = _factorise(lattice, shares)
        if factors is not None:
            return _smooth_by_axis(*factors, sums, n_jobs)
    neighbourhood, out = lattice.neighbourhood(np.float64), np.empty_like(sums)
    neighbourhood.use(shares)
    run_split(lambda *piece: neighbourhood.spread(sums, out, *piece), len(sums), cost, n_jobs, 8)
    return out


def _without_negligible(shares: Array) -> Array:
    return np.where(np.abs(shares) < NEGLIGIBLE, 0, shares)


def _factorise(lattice: DistanceTable, shares: Array) -> tuple[Array, Array] | None:
    """Write h as a function of the row offset times one of the column offset, if it is that.

    A Gaussian is. On hexagons the second function also depends on both rows' parities.
    """
    rows, width = lattice.n_lines, lattice.index.shape[1]
    by_offset = shares[lattice.index].reshape(-1, 2 * rows - 1, width)
    n_parities = len(by_offset)
    down = by_offset[:, :, width // 2]
    nearest_rows = slice(rows - 1, rows - 1 + n_parities)
    middles = down[:, nearest_rows, None]
    across = by_offset[:, nearest_rows] / np.where(middles == 0, 1, middles)
    product = down[:, :, None] * across[:, np.arange(1 - rows, rows) % n_parities]
    if np.all(np.abs(product - by_offset) <= 1e-11 * np.abs(by_offset) + 2 * NEGLIGIBLE):
        return np.ascontiguousarray(down), across
    return None


def _toeplitz(by_offset: Array) -> Array:
    """A view in which [..., i, j] is the value at offset j - i."""
    *stack, width = by_offset.shape
    n, step = width // 2 + 1, by_offset.itemsize
    strides = (*by_offset.strides[:-1], -step, step)
    return np.ndarray((*stack, n, n), by_offset.dtype, by_offset, (n - 1) * step, strides)


def _smooth_by_axis(down: Array, across: Array, sums: Array, n_jobs: int | None) -> Array:
    n_parities, rows = len(down), down.shape[1] // 2 + 1
    grid = sums.reshape(rows, -1, sums.shape[1])

    def rows_of(parity: int) -> Array:
        along_rows = multiply(
            _toeplitz(across[parity, :: -1 if parity else 1].copy()), grid, n_jobs
        )
        mixing = _toeplitz(down[parity])[parity::n_parities]
        return multiply(mixing, along_rows.reshape(rows, -1), n_jobs)

    if n_parities == 1:
        return rows_of(0).reshape(sums.shape)
    out = np.empty((rows, grid[0].size))
    out[0::2] = rows_of(0)
    out[1::2] = rows_of(1)
    return out.reshape(sums.shape)

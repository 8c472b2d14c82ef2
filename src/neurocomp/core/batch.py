"""The batch driver: find every row's winner, and add the rows up by unit."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import Array, Table
from neurocomp.core.rows import Rows, spread_out
from neurocomp.core.search import Search
from neurocomp.core.sparse import SparseTable
from neurocomp.core.threads import SHORTEST_TASK, run_split, thread_count

ERROR_SAMPLE = 1000  # exact distances for all of a long table would add a fifth to an epoch


def sum_by_winner(rows: Rows, search: Search, report: Callable[[int], None]) -> tuple[Array, float]:
    """Each unit's weighted sum of rows followed by their weight, and the mean winning distance.

    If the rows have gaps, the weight behind each feature's sum comes between the two.
    `report` hears how many more rows are done.
    """
    (m, d), gaps = search.weights.shape, rows.has_gaps
    width = d + 1 if rows.is_sparse else d // 8 * 8 + 8
    sums, error = _aligned_zeros(m, width * (1 + gaps)), 0.0
    is_long = len(rows) > 16 * ERROR_SAMPLE
    for block, weights in rows.blocks():
        if is_long:
            units = search.winners(block, rows.n_jobs, gaps)
        else:
            units, distances = map(np.ravel, search.nearest(block, 1, rows.n_jobs, gaps))
            error += (distances if weights is None else distances * weights).sum()
        add_by_unit(block, weights, units, sums, rows.n_jobs)
        report(len(block))
    if gaps:
        sums = np.column_stack([sums[:, :d], sums[:, width : width + d + 1]])
    else:
        sums = np.ascontiguousarray(sums[:, : d + 1])
    if not is_long:
        return sums, float(error / sums[:, -1].sum())
    numbers = spread_out(len(rows), ERROR_SAMPLE)
    distances = search.nearest(rows.pick(numbers), 1, rows.n_jobs, gaps)[1][:, 0]
    return sums, float(np.average(distances, weights=rows.weights_of(numbers)))


def add_by_unit(
    block: Table, weights: Array | None, units: Array, sums: Array, n_jobs: int | None
) -> None:
    """Add each row, and its weight, to its unit's sums: in row order, whatever the threads."""
    if isinstance(block, SparseTable):
        cost = len(block) * (4 + 20 * block.row_size)
        add = partial(kernels(np.float64).add_sparse_by_unit, block.arrays(), weights, units, sums)
    else:
        cost = len(block) * (4 + block.shape[1] / 2)
        add = partial(kernels(block.dtype).add_by_unit, block, weights, units, sums)
    # Each thread reads every row's unit, so there is one piece a thread and no more.
    m, n = len(sums), min(thread_count(n_jobs), 8) if cost > 2 * SHORTEST_TASK else 1
    run_split(lambda start, stop: add(m * start // n, m * stop // n), n, cost / n, n_jobs)


def blend(sums: Array, earlier: Array, share: float) -> Array:
    """`sums` plus a share of `earlier`, either of which may be from rows with gaps."""
    width = max(sums.shape[1], earlier.shape[1])

    def widened(part: Array) -> Array:
        missing = width - part.shape[1]
        return np.pad(part, [(0, 0), (0, missing)], "edge") if missing else part

    return widened(sums) + share * widened(earlier)


def _aligned_zeros(m: int, width: int) -> Array:
    memory = np.zeros(m * width + 8)
    skip = -memory.__array_interface__["data"][0] % 64 // 8
    return memory[skip : skip + m * width].reshape(m, width)


def means(sums: Array, weights: Array, low: Array, high: Array, n_jobs: int | None = 1) -> Array:
    """Each unit's sum over its weight. A unit with no weight keeps its place in `weights`."""
    moved = np.empty(weights.shape, weights.dtype)
    kernel = partial(kernels(moved.dtype).move_to_means, sums, low, high, weights, moved)
    run_split(kernel, len(moved), 2 * moved.shape[1], n_jobs)
    return moved

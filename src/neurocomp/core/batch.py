"""The batch driver: find every row's winner, and add the rows up by unit."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import Array
from neurocomp.core.rows import Rows
from neurocomp.core.search import Search
from neurocomp.core.threads import SHORTEST_TASK, run_split, thread_count

ERROR_SAMPLE = 1000  # exact distances for all of a long table would add a fifth to an epoch


def sum_by_winner(rows: Rows, search: Search, report: Callable[[int], None]) -> tuple[Array, float]:
    """Each unit's weighted sum of rows followed by their weight, and the mean winning distance.

    `report` hears how many more rows are done.
    """
    m, d = search.weights.shape
    sums, error, is_long = _aligned_zeros(m, d // 8 * 8 + 8), 0.0, len(rows) > 16 * ERROR_SAMPLE
    for block, weights in rows.blocks():
        if is_long:
            units = search.winners(block, rows.n_jobs)
        else:
            units, distances = map(np.ravel, search.nearest(block, 1, rows.n_jobs))
            error += (distances if weights is None else distances * weights).sum()
        add_by_unit(block, weights, units, sums, rows.n_jobs)
        report(len(block))
    sums = np.ascontiguousarray(sums[:, : d + 1])
    if not is_long:
        return sums, float(error / sums[:, d].sum())
    sample, weights = rows.sample(ERROR_SAMPLE)
    distances = search.nearest(sample, 1, rows.n_jobs)[1][:, 0]
    return sums, float(np.average(distances, weights=weights))


def add_by_unit(
    block: Array, weights: Array | None, units: Array, sums: Array, n_jobs: int | None
) -> None:
    """Add each row, and its weight, to its unit's sums: in row order, whatever the threads."""
    m, d = len(sums), block.shape[1]
    cost = len(block) * (4 + d / 2)
    # Each thread reads every row's unit, so there is one piece a thread and no more.
    n_pieces = min(thread_count(n_jobs), 8) if cost > 2 * SHORTEST_TASK else 1
    add = partial(kernels(block.dtype).add_by_unit, block, weights, units, sums)
    run_split(
        lambda a, b: add(m * a // n_pieces, m * b // n_pieces), n_pieces, cost / n_pieces, n_jobs
    )


def _aligned_zeros(m: int, width: int) -> Array:
    memory = np.zeros(m * width + 8)
    skip = -memory.__array_interface__["data"][0] % 64 // 8
    return memory[skip : skip + m * width].reshape(m, width)


def means(sums: Array, weights: Array, low: Array, high: Array) -> Array:
    """Each unit's sum over its weight. A unit with no weight keeps its place in `weights`."""
    moved = weights.copy()
    kernel = kernels(moved.dtype).move_to_means
    kernel(sums, low, high, moved)
    return moved

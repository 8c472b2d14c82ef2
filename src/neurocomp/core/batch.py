"""The batch driver: find every row's winner, and add the rows up by unit."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import Array
from neurocomp.core.rows import BLOCK_BYTES, Rows
from neurocomp.core.search import Search
from neurocomp.core.threads import run_split


def sum_by_winner(rows: Rows, search: Search, report: Callable[[int], None]) -> tuple[Array, float]:
    """Each unit's weighted sum of rows followed by their weight, and the mean winning distance.

    `report` hears how many more rows are done.
    """
    m, d = search.weights.shape
    width = d // 8 * 8 + 8
    # Shapes alone decide how the sums are split, so that any thread count adds in the same order.
    most_parts = min(8, len(rows) // (8 * m + 2000), BLOCK_BYTES // (8 * m * width))
    parts = np.zeros((1 << max(0, most_parts.bit_length() - 1), m, width))
    error = 0.0
    for block, weights in rows.blocks():
        units, distances = search.nearest(block, 1, True, rows.n_jobs)
        assert distances is not None
        add = partial(_add_to_parts, block, weights, units[:, 0], parts)
        run_split(add, len(parts), len(block) / len(parts) * (6 + d / 2), rows.n_jobs)
        error += (distances if weights is None else distances[:, 0] * weights).sum()
        report(len(block))
    sums = np.ascontiguousarray(parts[0, :, : d + 1])
    for part in parts[1:]:
        sums += part[:, : d + 1]
    return sums, float(error / sums[:, d].sum())


def _add_to_parts(
    block: Array, weights: Array | None, units: Array, parts: Array, start: int, stop: int
) -> None:
    for part in range(start, stop):
        piece = slice(len(block) * part // len(parts), len(block) * (part + 1) // len(parts))
        shares = None if weights is None else weights[piece]
        kernels(block.dtype).add_to_units(block[piece], shares, units[piece], parts[part])


def means(sums: Array, weights: Array, low: Array, high: Array) -> Array:
    """Each unit's sum over its weight. A unit with no weight keeps its place in `weights`."""
    moved = weights.copy()
    kernel = kernels(moved.dtype).move_to_means
    kernel(sums, low, high, moved)
    return moved

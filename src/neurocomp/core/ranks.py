"""The batch driver for rules in which a unit's share of a row depends on its rank in distance."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.batch import _aligned_zeros, sum_by_winner
from neurocomp.core.checks import Array
from neurocomp.core.online import LiveLayer, diverged
from neurocomp.core.rows import Rows, contiguous
from neurocomp.core.search import Search
from neurocomp.core.threads import SHORTEST_TASK, run_split, thread_count

PIECE_COST = 10 * SHORTEST_TASK
WAVE_BYTES = 1 << 26


def sum_by_rank(
    rows: Rows, search: Search, shares: Array, report: Callable[[int], None]
) -> tuple[Array, float]:
    """As `sum_by_winner`, but the unit of rank k gets `shares[k]` of a row. The shares fall."""
    felt = shares[shares > np.finfo(search.weights.dtype).eps / 2]
    if len(felt) == 1:
        sums, error = sum_by_winner(rows, search, report)
    else:
        sums, error = _sum(rows, search, felt, report)
    # Shares below rounding matter only to a unit that has little else.
    masses, shares = sums[:, -1], shares[shares > 1e-100]
    if len(shares) > len(felt) and masses.min() < 1e-3 * masses.mean():
        sums = _sum(rows, search, shares, lambda n_rows: None)[0]
    return sums, error


def _sum(
    rows: Rows, search: Search, shares: Array, report: Callable[[int], None]
) -> tuple[Array, float]:
    m, d = search.weights.shape
    live = LiveLayer(search.weights, search.metric, rows.low, rows.high, 1, compares_keys=True)
    sums, errors = np.zeros((m, d // 8 * 8 + 8)), []
    cost = live.step_cost + 2 * m + len(shares) * (10 + d / 4)
    # Each piece has sums of its own, which are added in order, whatever the threads.
    size = max(32, int(PIECE_COST / cost))
    wave = size * max(thread_count(rows.n_jobs), WAVE_BYTES // sums.nbytes // 4)

    def add(
        block: Array, weights: Array | None, parts: dict[int, tuple[Array, float]], a: int, b: int
    ) -> None:
        for first in range(a, b, size):
            piece, part = slice(first, first + size), _aligned_zeros(*sums.shape)
            chosen = (
                contiguous(block[piece], live.dtype),
                None if weights is None else weights[piece],
            )
            parts[first] = part, kernels(live.dtype).add_by_rank(live.layer, *chosen, shares, part)

    for block, weights in rows.blocks():
        for start in range(0, len(block), wave):
            parts: dict[int, tuple[Array, float]] = {}
            span = slice(start, start + wave)
            task = partial(add, block[span], None if weights is None else weights[span], parts)
            run_split(task, len(block[span]), cost, rows.n_jobs, multiple=size)
            for _, (part, error) in sorted(parts.items()):
                sums += part
                errors.append(error)
        report(len(block))
    if np.isnan(total := sum(errors)):
        raise diverged()
    mass = len(rows) if rows.weights is None else rows.weights.sum()
    return np.ascontiguousarray(sums[:, : d + 1]), float(total / mass)

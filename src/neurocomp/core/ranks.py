"""The batch driver for rules in which a unit's share of a row depends on its rank in distance."""

from collections.abc import Callable
from functools import partial

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.batch import DenseSums
from neurocomp.core.checks import Array
from neurocomp.core.online import LiveLayer, diverged
from neurocomp.core.rows import Rows, contiguous
from neurocomp.core.search import Search
from neurocomp.core.threads import LONGEST_TASK, SHORTEST_TASK, run_split, thread_count

MOST_SEARCHED = 4  # ranks; for more, the pruned search is no quicker than measuring every unit
WAVE_BYTES = 1 << 26


def sum_by_rank(
    rows: Rows, search: Search, shares: Array, report: Callable[[int], None]
) -> tuple[Array, float]:
    """As `sum_by_winner`, but the unit of rank k gets `shares[k]` of a row. The shares fall."""
    felt = shares[shares > np.finfo(search.weights.dtype).eps / 2]
    sums, error = _sum(rows, search, felt, report)
    # Shares below rounding matter only to a unit that has little else.
    masses, shares = sums[:, -1], shares[shares > 1e-100]
    if len(shares) > len(felt) and masses.min() < 1e-3 * masses.mean():
        sums = _sum(rows, search, shares, lambda n_rows: None)[0]
    return sums, error


def _sum(
    rows: Rows, search: Search, shares: Array, report: Callable[[int], None]
) -> tuple[Array, float]:
    sums, error, mass = DenseSums(*search.weights.shape), 0.0, 0.0
    add = _add_searched if len(shares) <= MOST_SEARCHED else _add_measured
    for block, given in rows.blocks():
        weights = np.ones(len(block)) if given is None else given
        error += add(rows, search, shares, block, weights, sums)
        mass += weights.sum()
        report(len(block))
    if np.isnan(error):
        raise diverged()
    return sums.total(), float(error / mass)


def _add_searched(
    rows: Rows, search: Search, shares: Array, block: Array, weights: Array, sums: DenseSums
) -> float:
    units, distances = search.nearest(block, len(shares), rows.n_jobs)
    for share, ranked in zip(shares, units.T.copy(), strict=True):
        sums.add(block, share * weights, ranked, rows.n_jobs)
    return (distances[:, 0] * weights).sum()


def _add_measured(
    rows: Rows, search: Search, shares: Array, block: Array, weights: Array, sums: DenseSums
) -> float:
    """Each piece of the block has sums of its own, added in order whatever the threads."""
    live = LiveLayer(search.weights, search.metric, rows.low, rows.high, 1, compares_keys=True)
    cost = live.step_cost + 2 * len(search.weights) + len(shares) * (10 + rows.n_features / 8)
    work = min(max(len(block) * cost / 16, 2 * SHORTEST_TASK), LONGEST_TASK)
    size, error = 1 + int(work / cost), 0.0
    wave = size * max(thread_count(rows.n_jobs), WAVE_BYTES // sums.padded.nbytes)
    parts: dict[int, tuple[Array, float]] = {}

    def add(offset: int, start: int, stop: int) -> None:
        for first in range(offset + start, offset + stop, size):
            piece, part = slice(first, first + size), DenseSums(*search.weights.shape).padded
            chosen = contiguous(block[piece], live.dtype), weights[piece]
            parts[first] = part, kernels(live.dtype).add_by_rank(live.layer, *chosen, shares, part)

    for offset in range(0, len(block), wave):
        run_split(partial(add, offset), min(wave, len(block) - offset), cost, rows.n_jobs, size)
        for part, part_error in map(parts.pop, sorted(parts)):
            sums.padded += part
            error += part_error
    return error

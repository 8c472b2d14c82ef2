"""How well a map keeps neighbours together. Rows that have no winner are left out."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomp._ext import kernels
from neurocomp.analysis.paths import are_adjacent, path_lengths
from neurocomp.analysis.quality import mean_over_rows
from neurocomp.analysis.space import (
    blocks,
    check_pair,
    dense,
    indexable,
    with_distances,
    with_weights,
)
from neurocomp.core.checks import Array, check_count
from neurocomp.core.codebook import Codebook
from neurocomp.core.lattice import Lattice
from neurocomp.core.metric import Metric
from neurocomp.core.rows import spread_out
from neurocomp.core.threads import run_split

MOST_PAIRS = 1600**2
MOST_SAMPLE_VALUES = 1 << 22


def topographic_error(
    lattice: Lattice, best_two: Array, sample_weight: ArrayLike | None = None
) -> float:
    """The share of rows whose two nearest units, (n_rows, 2), are not neighbours."""
    return mean_over_rows(~are_adjacent(lattice, best_two), best_two[:, 0], sample_weight)


def kaski_lagus_error(
    lattice: Lattice,
    codebook: Codebook,
    X: Any,
    sample_weight: ArrayLike | None = None,
    *,
    n_jobs: int | None = None,
) -> float:
    """The mean length of the way from a row to its winner, then along the net to its runner-up."""
    check_pair(lattice, codebook)
    book = with_distances(codebook)
    units, distances = book.nearest(indexable(X), min(2, book.n_units), n_jobs=n_jobs)
    ends = np.maximum(units[:, [0, -1]], 0)
    keys, pair_of_row = np.unique(ends[:, 0] * book.n_units + ends[:, 1], return_inverse=True)
    paths = path_lengths(lattice, book, np.column_stack(np.divmod(keys, book.n_units)), n_jobs)
    return mean_over_rows(distances[:, 0] + paths[pair_of_row], units[:, 0], sample_weight)


def topographic_product(
    lattice: Lattice, codebook: Codebook, *, max_units: int | None = None, n_jobs: int | None = None
) -> float:
    """Bauer and Pawelzik's measure: 0 if the lattice has the data's dimension, below if too few.

    It is a mean over units; a map of more than `max_units` gives that of a well-spread sample.
    By default that is every unit up to 1,600, and then fewer, down to 100.
    """
    check_pair(lattice, codebook)
    book, m = with_distances(codebook), lattice.n_units
    max_units = max(100, MOST_PAIRS // m) if max_units is None else max_units
    origins = spread_out(m, check_count(max_units, "max_units"))

    def summed_logs(units: Array, order: Array, in_data: Array) -> Array:
        on_map = np.take_along_axis(_levels(lattice, units), order, axis=1)
        by_map = np.argsort(on_map, axis=1, kind="stable")  # the data's order settles ties
        floor = np.maximum(1e-12 * in_data[:, -1:], 1e-300)  # for units that coincide
        logs = np.log(np.maximum(in_data, floor) * lattice.table.levels[on_map])
        ratios = np.take_along_axis(logs, by_map, axis=1) - logs
        return (ratios.cumsum(axis=1) / (2 * np.arange(1, m))).sum()

    total = _sum_over_rankings(book, origins, summed_logs, m, n_jobs)
    return float(total / (len(origins) * max(1, m - 1)))


def trustworthiness_and_continuity(
    lattice: Lattice,
    codebook: Codebook,
    X: Any,
    n_neighbours: int = 5,
    *,
    max_rows: int = 2000,
    n_jobs: int | None = None,
) -> tuple[float, float]:
    """Venna and Kaski's measures, each from 0 to 1.

    Trustworthiness falls when a row's neighbours on the map are far from it in the data, and
    continuity when its neighbours in the data are far from it on the map. Rows at one distance on
    the map count in every order equally. A table of more than `max_rows` gives a well-spread
    sample, and gaps are filled from each row's winner.
    """
    check_pair(lattice, codebook)
    table, k = indexable(X), check_count(n_neighbours, "n_neighbours")
    count = min(check_count(max_rows, "max_rows"), max(100, MOST_SAMPLE_VALUES // table.shape[1]))
    sample = table[spread_out(table.shape[0], count)]
    units = codebook.winners(sample, n_jobs=n_jobs)
    rows, units = dense(sample)[units >= 0], units[units >= 0]
    rows = np.where(np.isnan(rows), codebook.weights[units], rows)
    if 2 * k >= (n := len(rows)):
        raise ValueError(f"n_neighbours is {k}, but must be less than half of the {n} rows.")

    def penalties(these: Array, order: Array, _: Array) -> Array:
        levels = _levels(lattice, units[these])
        on_map = np.take_along_axis(levels, units[order], axis=1)
        ranked = np.sort(on_map, axis=1)
        # A row at the k-th distance on the map has some chance of being among the first k.
        kth = ranked[:, k - 1 : k]
        chance = (k - (ranked[:, :k] < kth).sum(axis=1)) / (ranked == kth).sum(axis=1)
        row, place = np.nonzero(on_map[:, k:] <= kth)
        is_inside = on_map[row, k + place] < kth[row, 0]
        untrue = np.where(is_inside, 1, chance[row]) * (place + 1)
        # A neighbour in the data has any rank on the map from low + 1 to high.
        low, high = (
            np.array(
                [
                    row.searchsorted(near, side)
                    for row, near in zip(ranked, on_map[:, :k], strict=True)
                ]
            )
            for side in ("left", "right")
        )
        first, last = np.maximum(low - k, 0), np.maximum(high - k, 0)
        broken = (last - first) * (last + first + 1) / (2 * (high - low))
        return np.array([untrue.sum(), broken.sum()])

    book, width = with_weights(codebook, rows), max(n, lattice.n_units)
    totals = _sum_over_rankings(book, np.arange(n), penalties, width, n_jobs)
    trust, continuity = 1 - totals * 2 / (n * k * (2 * n - 3 * k - 1))
    return float(trust), float(continuity)


def _levels(lattice: Lattice, units: Array) -> Array:
    """Map distances from some units to all, as places in the table's levels, which sort faster."""
    count = len(lattice.table.levels)
    return lattice.table.spelt_out(
        np.arange(count, dtype=np.uint16 if count <= 1 << 16 else int), units
    )


def _sum_over_rankings(
    codebook: Codebook,
    units: Array,
    measure: Callable[[Array, Array, Array], Array],
    width: int,
    n_jobs: int | None,
) -> Array:
    """Sum `measure(some units, all the others nearest first, their distances)` over blocks."""
    weights, m = codebook.weights.astype(np.float64), codebook.n_units
    metric = Metric(codebook.metric, codebook.p, codebook.scale, codebook.n_features)
    layer = metric.layer(weights, metric.size(weights.min(axis=0), weights.max(axis=0)))
    parts = [units[part] for part in blocks(len(units), 4 * width)]
    found: dict[int, Array] = {}

    def run(start: int, stop: int) -> None:
        for i, some in enumerate(parts[start:stop], start):
            order, distances = np.empty((len(some), m), np.int32), np.empty((len(some), m))
            kernels(np.float64).rank_units(layer, weights[some], order, distances)
            is_other, shape = order != some[:, None], (len(some), m - 1)
            found[i] = measure(
                some, *(each[is_other].reshape(shape) for each in (order, distances))
            )

    run_split(run, len(parts), len(parts[0]) * m * (100 + codebook.n_features / 4), n_jobs)
    return np.sum([found[i] for i in range(len(parts))], axis=0)

"""How well a map keeps neighbours together. Rows that have no winner are left out."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomp.analysis.quality import mean_over_rows
from neurocomp.analysis.space import (
    blocks,
    check_pair,
    connected_edges,
    dense,
    graph_of,
    indexable,
    with_distances,
    with_weights,
)
from neurocomp.core.checks import Array, check_count
from neurocomp.core.codebook import Codebook
from neurocomp.core.lattice import Lattice
from neurocomp.core.rows import spread_out

MOST_PAIRS = 1600**2
MOST_SAMPLE_VALUES = 1 << 22


def are_adjacent(lattice: Lattice, pairs: Array) -> Array:
    """Whether each pair of units, in an array of shape (n, 2), are neighbours."""
    from scipy.sparse import csr_array

    starts, units = lattice.adjacency
    graph = csr_array((np.ones(len(units), bool), units, starts), (lattice.n_units,) * 2)
    return graph[pairs[:, 0], pairs[:, 1]]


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
    paths = _path_lengths(lattice, book, np.column_stack(np.divmod(keys, book.n_units)))
    return mean_over_rows(distances[:, 0] + paths[pair_of_row], units[:, 0], sample_weight)


def _path_lengths(lattice: Lattice, codebook: Codebook, pairs: Array) -> Array:
    from scipy.sparse.csgraph import dijkstra

    edges = connected_edges(lattice)
    edge_lengths = np.maximum(codebook.between(edges), 0)
    graph, lengths = graph_of(lattice.n_units, edges, edge_lengths), np.full(len(pairs), np.inf)
    if codebook.metric not in ("cosine", "tanimoto"):  # by the triangle inequality
        adjacent = are_adjacent(lattice, pairs)
        lengths[adjacent] = codebook.between(pairs[adjacent])
    # Most paths are short, so the search widens only for those that it has not found.
    typical = edge_lengths.sum() / max(1, len(edge_lengths))
    for limit in (4 * typical, 12 * typical, 36 * typical, np.inf):
        unknown = np.flatnonzero(np.isinf(lengths))
        sources, source_of = np.unique(pairs[unknown, 0], return_inverse=True)
        for part in blocks(len(sources), lattice.n_units // 8 + 1):
            found = dijkstra(graph, indices=sources[part], limit=limit)
            these = slice(*source_of.searchsorted([part.start, part.stop]))
            lengths[unknown[these]] = found[source_of[these] - part.start, pairs[unknown[these], 1]]
    return lengths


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
    origins, total = spread_out(m, check_count(max_units, "max_units")), 0.0
    for part in blocks(len(origins), m):
        order, in_data = _others(book, origins[part], n_jobs)
        on_map = np.take_along_axis(lattice.distances(origins[part]), order, axis=1)
        by_map = np.argsort(on_map, axis=1, kind="stable")  # the data's order settles ties
        floor = np.maximum(1e-12 * in_data[:, -1:], 1e-300)  # for units that coincide
        logs = np.log(np.maximum(in_data, floor) * on_map)
        ratios = np.take_along_axis(logs, by_map, axis=1) - logs
        total += (ratios.cumsum(axis=1) / (2 * np.arange(1, m))).sum()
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
    book, penalties = with_weights(codebook, rows), np.zeros(2)
    for part in blocks(n, max(n, lattice.n_units)):
        order = _others(book, np.arange(n)[part], n_jobs)[0]
        on_map = np.take_along_axis(lattice.distances(units[part]), units[order], axis=1)
        # A row at the k-th distance on the map has some chance of being among the first k.
        kth = np.partition(on_map, k - 1, axis=1)[:, k - 1 : k]
        inside, tied = on_map < kth, on_map == kth
        chance = (k - inside.sum(axis=1, keepdims=True)) / tied.sum(axis=1, keepdims=True)
        penalties[0] += ((inside + chance * tied)[:, k:] * np.arange(1, n - k)).sum()
        # A neighbour in the data has any rank on the map from low + 1 to high.
        for ranked, near in zip(np.sort(on_map, axis=1), on_map[:, :k], strict=True):
            low, high = ranked.searchsorted(near), ranked.searchsorted(near, "right")
            first, last = np.maximum(low - k, 0), np.maximum(high - k, 0)
            penalties[1] += ((last - first) * (last + first + 1) / (2 * (high - low))).sum()
    trust, continuity = 1 - penalties * 2 / (n * k * (2 * n - 3 * k - 1))
    return float(trust), float(continuity)


def _others(codebook: Codebook, units: Array, n_jobs: int | None) -> tuple[Array, Array]:
    """For each of these units, all the others and their distances, nearest first."""
    order, distances = codebook.nearest(codebook.weights[units], codebook.n_units, n_jobs=n_jobs)
    is_other, shape = order != units[:, None], (len(units), codebook.n_units - 1)
    return order[is_other].reshape(shape), distances[is_other].reshape(shape)

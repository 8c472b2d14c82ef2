"""Ways along a map's net, measured in the data."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from neurocomp._ext import kernels
from neurocomp.analysis.space import connected_edges, graph_of
from neurocomp.core.checks import Array
from neurocomp.core.codebook import Codebook
from neurocomp.core.lattice import Lattice
from neurocomp.core.linear import aligned_zeros
from neurocomp.core.threads import run_split

N_LANDMARKS = 16


def are_adjacent(lattice: Lattice, pairs: Array) -> Array:
    """Whether each pair of units, in an array of shape (n, 2), are neighbours."""
    starts, units = lattice.adjacency
    graph = csr_array((np.ones(len(units), bool), units, starts), (lattice.n_units,) * 2)
    return graph[pairs[:, 0], pairs[:, 1]]


def path_lengths(lattice: Lattice, codebook: Codebook, pairs: Array, n_jobs: int | None) -> Array:
    """The length of the shortest way between each pair of units. Sorted pairs are quickest."""
    lengths, far = np.zeros(len(pairs)), pairs[:, 0] != pairs[:, 1]
    if codebook.metric not in ("cosine", "tanimoto"):  # by the triangle inequality
        adjacent = are_adjacent(lattice, pairs)
        lengths[adjacent], far = codebook.between(pairs[adjacent]), far & ~adjacent
    if not far.any():
        return lengths
    edges = connected_edges(lattice)
    graph = graph_of(lattice.n_units, edges, np.maximum(codebook.between(edges), 0))
    net = graph.indptr, graph.indices, graph.data, _landmarks(graph)
    pairs, found = pairs[far], np.empty(far.sum())
    # A unit's pairs stay in one piece, so that the sums round alike on any count of threads.
    firsts = np.flatnonzero(np.diff(pairs[:, 0], prepend=-1, append=-1))

    def search(start: int, stop: int) -> None:
        piece = slice(firsts[start], firsts[stop])
        kernels(np.float64).measure_paths(*net, pairs[piece], found[piece])

    run_split(search, len(firsts) - 1, 30 * lattice.n_units + 2000, n_jobs)
    lengths[far] = found
    return lengths


def _landmarks(graph: Any) -> Array:
    """Each unit's distances to a few units, each the farthest from those before it."""
    from scipy.sparse.csgraph import dijkstra

    ways, nearest = aligned_zeros(graph.shape[0], N_LANDMARKS), dijkstra(graph, indices=0)
    for column in ways.T:
        column[:] = found = dijkstra(graph, indices=nearest.argmax())
        nearest = np.minimum(nearest, found)
    return ways

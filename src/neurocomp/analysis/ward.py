"""Ward's method on a lattice. scikit-learn's takes no weights, and so counts empty units."""

from __future__ import annotations

import heapq
from collections.abc import Iterable

import numpy as np

from neurocomp.analysis.space import blocks, connected_edges, graph_of
from neurocomp.core.checks import Array
from neurocomp.core.lattice import Lattice


def ward_merges(lattice: Lattice, points: Array, weights: Array) -> Array:
    """Join the two adjoining clusters that add the least variance, until one is left.

    Returns the pairs, (n_units - 1, 2); each names its two clusters by a unit of each.
    """
    means, sizes = points.copy(), weights.copy()
    neighbours: dict[int, set[int]] = {unit: set() for unit in range(lattice.n_units)}
    changed = [0] * lattice.n_units  # how many merges had been made when each last changed
    offers: list[tuple[float, int, int, int]] = []
    merges: list[tuple[int, int]] = []

    def offer(firsts: Iterable[int], seconds: Iterable[int]) -> None:
        a, b = np.fromiter(firsts, np.intp), np.fromiter(seconds, np.intp)
        gaps = means[a] - means[b]
        costs = np.einsum("ij,ij->i", gaps, gaps) / (1 / sizes[a] + 1 / sizes[b])
        for cost, first, second in zip(costs.tolist(), a.tolist(), b.tolist(), strict=True):
            neighbours[first].add(second)
            neighbours[second].add(first)
            heapq.heappush(offers, (cost, len(merges), first, second))

    edges = connected_edges(lattice)
    for part in blocks(len(edges), points.shape[1]):
        offer(*edges[part].T)
    while len(neighbours) > 1:
        _, made, a, b = heapq.heappop(offers)
        if made < max(changed[a], changed[b]):
            continue
        merges.append((a, b))
        changed[a] = changed[b] = len(merges)
        sizes[a] += sizes[b]
        means[a] += (means[b] - means[a]) * (sizes[b] / sizes[a])
        for other in neighbours[b]:
            neighbours[other].discard(b)
        around = (neighbours[a] | neighbours.pop(b)) - {a}
        offer([a] * len(around), around)
    return np.array(merges, np.intp).reshape(-1, 2)


def cut(merges: Array, n_clusters: int) -> Array:
    """Each unit's cluster when `n_clusters` are left."""
    from scipy.sparse.csgraph import connected_components

    n_units = len(merges) + 1
    return connected_components(graph_of(n_units, merges[: n_units - n_clusters]))[1]

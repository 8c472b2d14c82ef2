"""Ward's method on a lattice. scikit-learn's takes no weights, and so counts empty units."""

from __future__ import annotations

import heapq
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from neurocomp.analysis.space import blocks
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

    for part in blocks(len(lattice.edges), points.shape[1]):
        offer(*lattice.edges[part].T)
    while len(neighbours) > 1:
        if not offers:
            offer(*_bridges(lattice, np.array(list(neighbours))))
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
    ends = merges[: n_units - n_clusters].T.astype(np.int32)
    links = sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), (n_units, n_units))
    return connected_components(links, directed=False)[1]


def _bridges(lattice: Lattice, islands: Array) -> tuple[Array, Array]:
    """Link each part of a lattice that has several to the part nearest on the map."""
    from scipy.spatial import KDTree

    places = lattice.positions[islands]
    return islands, islands[KDTree(places).query(places, 2)[1][:, 1]]

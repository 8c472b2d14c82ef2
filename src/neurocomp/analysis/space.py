"""The space in which a codebook compares rows, and rows read a block at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from neurocomp.core.checks import Array, as_any_table
from neurocomp.core.codebook import Codebook
from neurocomp.core.lattice import Lattice
from neurocomp.core.sparse import SparseTable

BLOCK_VALUES = 1 << 18


def blocks(n_rows: int, width: int) -> Iterator[slice]:
    step = max(1, BLOCK_VALUES // width)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def indexable(X: Any) -> Any:
    """X as an array, or as a sparse matrix whose rows can be taken."""
    table = as_any_table(X)
    return table.matrix if isinstance(table, SparseTable) else table


def check_pair(lattice: Lattice, codebook: Codebook) -> None:
    if lattice.n_units != codebook.n_units:
        raise ValueError(
            f"The lattice has {lattice.n_units} units, but the codebook has {codebook.n_units}."
        )


def dense(rows: Any) -> Array:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, np.float64)


def with_weights(codebook: Codebook, weights: Array) -> Codebook:
    """Other prototypes under the same metric. The dot product is no distance, so it gives way to
    the cosine, which on a map's prototypes of length 1 picks the same winners."""
    metric = "cosine" if codebook.metric == "dot" else codebook.metric
    return Codebook(weights, metric, p=codebook.p, scale=codebook.scale)


def with_distances(codebook: Codebook) -> Codebook:
    return with_weights(codebook, codebook.weights) if codebook.metric == "dot" else codebook


def squared(codebook: Codebook, distances: Array) -> Array:
    """Squared distances. Cosine and Tanimoto dissimilarities are squares already."""
    return distances if codebook.metric in ("cosine", "dot", "tanimoto") else distances**2


def coordinates(codebook: Codebook, rows: Any) -> Array:
    """Rows as the metric sees them: scaled, and at length 1 if only their direction counts."""
    points = dense(rows) / (1 if codebook.scale is None else codebook.scale)
    if codebook.metric in ("cosine", "dot"):
        lengths = np.sqrt(np.nansum(points**2, axis=1, keepdims=True))
        points /= np.where(lengths > 0, lengths, 1)
    return points


def graph_of(n_units: int, edges: Array, lengths: Array | None = None) -> Any:
    """A symmetric sparse matrix that holds a length for each edge."""
    values = np.ones(len(edges)) if lengths is None else lengths
    ends = np.concatenate([edges, edges[:, ::-1]]).T.astype(np.int32)
    return sparse.csr_array((np.tile(values, 2), tuple(ends)), (n_units, n_units))


def connected_edges(lattice: Lattice) -> Array:
    """The edges, and if they leave scattered units in several parts, the shortest bridges."""
    from scipy.sparse.csgraph import connected_components

    n_parts, parts = connected_components(graph_of(lattice.n_units, lattice.edges))
    bridges, unit = np.empty((n_parts - 1, 2), np.intp), 0
    gaps, nearest = np.full(lattice.n_units, np.inf), np.zeros(lattice.n_units, np.intp)
    reached = np.zeros(lattice.n_units, bool)
    for bridge in bridges:  # Prim's method, a part at a time
        reached |= parts == parts[unit]
        for member in np.flatnonzero(parts == parts[unit]):
            apart = lattice.distances(member)
            nearest[apart < gaps] = member
            gaps = np.minimum(gaps, apart)
        unit = int(np.where(reached, np.inf, gaps).argmin())
        bridge[:] = nearest[unit], unit
    return np.concatenate([lattice.edges, bridges])


def inner_edges(lattice: Lattice) -> Array:
    """The edges but those that wrap round from one side of a grid to the other."""
    if lattice.cell is None:
        return lattice.edges
    steps = np.diff(lattice.positions[lattice.edges], axis=1)[:, 0]
    return lattice.edges[np.abs(steps).max(axis=1) < 1.01]

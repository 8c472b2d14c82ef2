"""How well a map keeps neighbours together."""

from __future__ import annotations

import numpy as np

from neurocomp.core.checks import Array
from neurocomp.core.codebook import Codebook
from neurocomp.core.lattice import Lattice


def are_adjacent(lattice: Lattice, pairs: Array) -> Array:
    """Whether each pair of units, in an array of shape (n, 2), are neighbours."""
    from scipy.sparse import csr_array

    starts, units = lattice.adjacency
    graph = csr_array((np.ones(len(units), bool), units, starts), (lattice.n_units,) * 2)
    return graph[pairs[:, 0], pairs[:, 1]]


def topographic_error(lattice: Lattice, best_two: Array) -> float:
    """The share of rows whose two nearest units are not neighbours."""
    return 1 - float(np.mean(are_adjacent(lattice, best_two)))


def umatrix(lattice: Lattice, codebook: Codebook) -> Array:
    """Each unit's mean distance to its neighbours, in the lattice's shape."""
    ends = lattice.edges.ravel()
    lengths = np.repeat(codebook.between(lattice.edges), 2)
    totals = np.bincount(ends, lengths, lattice.n_units)
    counts = np.bincount(ends, minlength=lattice.n_units)
    return (totals / np.maximum(counts, 1)).reshape(lattice.shape)

"""Ward's method on a lattice. scikit-learn's takes no weights, and so counts empty units."""

import numpy as np

from neurocomp._ext import kernels
from neurocomp.analysis.space import connected_edges, graph_of
from neurocomp.core.checks import Array
from neurocomp.core.lattice import Lattice


def ward_merges(lattice: Lattice, points: Array, weights: Array) -> Array:
    """Join the two adjoining clusters that add the least variance, until one is left.

    Returns the pairs, (n_units - 1, 2); each names its two clusters by a unit of each.
    """
    ends, merges = (
        connected_edges(lattice).astype(np.intp).ravel(),
        np.empty((len(points) - 1, 2), np.intp),
    )
    kernels(np.float64).join_clusters(points.copy(), weights.copy(), ends, merges)
    return merges


def cut(merges: Array, n_clusters: int) -> Array:
    """Each unit's cluster when `n_clusters` are left."""
    from scipy.sparse.csgraph import connected_components

    n_units = len(merges) + 1
    return connected_components(graph_of(n_units, merges[: n_units - n_clusters]))[1]

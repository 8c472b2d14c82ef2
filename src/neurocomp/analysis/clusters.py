"""Group a map's units into clusters."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomp.analysis.space import check_pair, coordinates
from neurocomp.analysis.ward import cut, ward_merges
from neurocomp.core.checks import Array, check_count
from neurocomp.core.codebook import Codebook
from neurocomp.core.lattice import Lattice
from neurocomp.core.rows import check_weights, spread_out

MOST_CLUSTERS = 20  # that are tried when no count is given
SILHOUETTE_UNITS = 1000
EMPTY_WEIGHT = 1e-3  # of the mean: an empty unit joins its most similar neighbour early


def cluster(
    lattice: Lattice,
    codebook: Codebook,
    n_clusters: int | None = None,
    *,
    hits: ArrayLike | None = None,
    clusterer: Any = None,
) -> Array:
    """Each unit's cluster, in the lattice's shape, numbered in order of first appearance.

    Parameters
    ----------
    lattice : Lattice
    codebook : Codebook
    n_clusters : int, optional
        By default, the count from 2 to 20 with the best mean silhouette.
    hits : array of one number for each unit, optional
        In Ward's method and the silhouette, units then count by their rows, so that the empty
        units between clusters do not blur them.
    clusterer : scikit-learn clusterer, optional
        It is cloned and given the scaled prototypes, and keeps its own count unless `n_clusters`
        is given. Its noise stays -1. By default, Ward's method joins only adjoining clusters.
    """
    from sklearn.base import clone

    check_pair(lattice, codebook)
    if n_clusters is not None:
        check_count(n_clusters, "n_clusters", most=lattice.n_units)
    weights = check_weights(1 if hits is None else np.ravel(hits), lattice.n_units)
    assert weights is not None
    weights /= weights.mean()
    points = coordinates(codebook, codebook.weights)
    if clusterer is not None:
        model = clone(clusterer)
        if n_clusters is not None:
            name = "n_clusters" if "n_clusters" in model.get_params() else "n_components"
            if name not in model.get_params():
                raise ValueError(f"{type(model).__name__} takes no count: leave n_clusters out.")
            model.set_params(**{name: n_clusters})
        labels = np.asarray(model.fit_predict(points))
    elif not np.ptp(points, axis=0).any() and n_clusters in (None, 1):
        labels = np.zeros(lattice.n_units, np.intp)
    else:
        points -= points.mean(axis=0)
        points /= np.abs(points).max() or 1
        merges = ward_merges(lattice, points, weights + EMPTY_WEIGHT)
        labels = cut(merges, n_clusters or _best_count(merges, points, weights))
    return _in_order(labels).reshape(lattice.shape)


def _best_count(merges: Array, points: Array, weights: Array) -> int:
    from sklearn.metrics import euclidean_distances

    used = np.flatnonzero(weights)
    sample = used[spread_out(len(used), SILHOUETTE_UNITS)]
    distances = euclidean_distances(points[sample])
    most = min(MOST_CLUSTERS, len(points), max(2, math.isqrt(2 * len(points))))
    return max(
        range(2, most + 1),
        key=lambda count: _silhouette(distances, cut(merges, count)[sample], weights[sample]),
    )


def _silhouette(distances: Array, labels: Array, weights: Array) -> float:
    """The mean silhouette of points that each stand for `weights` rows."""
    own = labels[:, None] == np.unique(labels)
    if own.shape[1] == 1:
        return -1
    shares = own * weights[:, None]
    sums, sizes = distances @ shares, shares.sum(axis=0)
    others = (sizes - shares)[own]  # a point is not its own neighbour
    within = sums[own] / np.where(others > 0, others, 1)
    between = np.where(own, np.inf, sums / sizes).min(axis=1)
    widths = (between - within) / np.maximum(np.maximum(within, between), 1e-300)
    return float(np.average(widths * (others > 0), weights=weights))


def _in_order(labels: Array) -> Array:
    numbered = np.full(len(labels), -1)
    _, firsts, codes = np.unique(labels[labels >= 0], return_index=True, return_inverse=True)
    numbered[labels >= 0] = firsts.argsort().argsort()[codes]
    return numbered

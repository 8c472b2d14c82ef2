"""The outlines of units and clusters in the plane, which the pictures and the report share."""

import numpy as np

from neurocomp.analysis.space import inner_edges
from neurocomp.core.checks import Array
from neurocomp.core.lattice import Lattice


def centres(lattice: Lattice) -> Array:
    """Each unit's (x, y). A lattice in three dimensions is seen from above."""
    return lattice.positions[:, :2]


def outline(lattice: Lattice) -> Array:
    """The corners of a cell round the origin."""
    if lattice.cell == "hexagon":
        return _regular_polygon(6, radius=1 / np.sqrt(3))
    if lattice.cell == "square":
        return _regular_polygon(4, radius=1 / np.sqrt(2), turn=0.5)
    return _regular_polygon(24, radius=inner_radius(lattice))


def inner_radius(lattice: Lattice) -> float:
    """The radius of the largest disc in a cell."""
    from scipy.spatial import KDTree

    if lattice.cell is not None:
        return 0.5
    distinct = np.unique(centres(lattice), axis=0)
    if len(distinct) == 1:
        return 0.5
    gaps, _ = KDTree(distinct).query(distinct, k=[2])
    # On a long ring, dots that overlap are better than dots too small to see.
    return float(max(0.45 * np.median(gaps), np.ptp(distinct, axis=0).max() / 150))


def borders(lattice: Lattice, labels: Array) -> Array:
    """The segments, (n, 2, 2), that part neighbours with different labels.

    On a grid they are the cells' own sides; elsewhere, strokes across the links.
    """
    edges = inner_edges(lattice)
    ends = centres(lattice)[edges[labels[edges[:, 0]] != labels[edges[:, 1]]]]
    steps = ends[:, 1] - ends[:, 0]
    lengths = np.hypot(*steps.T)
    kept = (lengths > 0) & (lengths < (1.01 if lattice.cell else np.inf))  # corners have no side
    half = 0.5 / np.sqrt(3) if lattice.cell == "hexagon" else inner_radius(lattice)
    across = steps[kept, ::-1] * [half, -half] / lengths[kept, None]
    middles = ends[kept].mean(axis=1)
    return np.stack([middles - across, middles + across], axis=1)


def middle_units(lattice: Lattice, labels: Array) -> dict[int, int]:
    """For each cluster, its own unit nearest to its middle, where its number is written."""
    middles = {}
    for number in np.unique(labels[labels >= 0]).tolist():
        units = np.flatnonzero(labels == number)
        places = centres(lattice)[units]
        middles[number] = int(units[np.hypot(*(places - places.mean(axis=0)).T).argmin()])
    return middles


def expanded_centres(lattice: Lattice, shape: tuple[int, ...]) -> Array:
    """Where the cells of an expanded U-matrix lie: on the units, and halfway between them."""
    i, j = np.indices((1, *shape)[-2:]).reshape(2, -1)
    if lattice.cell == "hexagon":
        return np.column_stack([j + np.array([0, 0.5, 1, 0.5])[i % 4], i * np.sqrt(0.75)]) / 2
    if lattice.cell == "square":
        return np.column_stack([j, i]) / 2
    return Lattice.grid(len(j), wrap=(False, True)).positions / 2


def _regular_polygon(n_corners: int, radius: float, turn: float = 0) -> Array:
    """Corners round the origin; the first points along y, unless turned by part of a side."""
    angles = 2 * np.pi * (np.arange(n_corners) + turn) / n_corners
    return radius * np.column_stack([np.sin(angles), np.cos(angles)])

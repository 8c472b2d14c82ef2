"""Draw a lattice as one coloured cell per unit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import MaxNLocator

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike, NDArray

    from neurocomp.core.lattice import Lattice


def draw_cells(ax: Axes, lattice: Lattice, values: ArrayLike) -> PolyCollection:
    """Colour each unit by its value, at the (x, y) that ``transform`` gives it.

    A lattice in three dimensions is seen from above.
    """
    centres = np.pad(lattice.positions, [(0, 0), (0, 1)])[:, :2]  # one dimension gets y = 0
    if lattice.cell == "hexagon":
        outline = _regular_polygon(6, radius=1 / np.sqrt(3))
    elif lattice.cell == "square":
        outline = _regular_polygon(4, radius=1 / np.sqrt(2), turn=0.5)
    else:
        outline = _regular_polygon(24, radius=_dot_radius(centres))
        links = LineCollection(
            list(centres[lattice.edges]), colors="0.75", linewidths=0.8, zorder=0
        )
        ax.add_collection(links)

    corners = centres[:, np.newaxis] + outline
    # Smoothing the edges of cells that touch lets the background show through as seams.
    cells = PolyCollection(corners, linewidths=0, antialiased=lattice.cell is None)
    cells.set_array(np.ravel(values))
    ax.add_collection(cells)

    (left, top), (right, bottom) = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    # Row 0 is at the top, as when umatrix() or hits() is printed.
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", xlabel="x", ylabel="y")
    ax.spines[:].set_visible(False)
    if lattice.cell is not None:
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(
                MaxNLocator("auto", steps=[1, 2, 5], integer=True, min_n_ticks=1)
            )
    return cells


def _regular_polygon(n_corners: int, radius: float, turn: float = 0) -> NDArray[np.float64]:
    """Corners round the origin; the first points along y, unless turned by part of a side."""
    angles = 2 * np.pi * (np.arange(n_corners) + turn) / n_corners
    return radius * np.column_stack([np.sin(angles), np.cos(angles)])


def _dot_radius(centres: NDArray[np.float64]) -> float:
    from scipy.spatial import KDTree

    distinct = np.unique(centres, axis=0)
    if len(distinct) == 1:
        return 0.5
    gaps, _ = KDTree(distinct).query(distinct, k=[2])
    # On a long ring, dots that overlap are better than dots too small to see.
    return float(max(0.45 * np.median(gaps), np.ptp(distinct, axis=0).max() / 150))

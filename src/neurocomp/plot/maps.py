"""Views that colour the units of a map."""

from __future__ import annotations

from typing import TYPE_CHECKING

from neurocomp.plot.cells import draw_cells

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from neurocomp import SOM


def umatrix(som: SOM, ax: Axes | None = None) -> Axes:
    """Draw the U-matrix: dark valleys are clusters, and bright ridges are their borders.

    Parameters
    ----------
    som : SOM
        A fitted map.
    ax : Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    Axes
        Its coordinates are those of ``som.transform``, so rows can be plotted on top.
    """
    heights = som.umatrix()
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    cells = draw_cells(ax, som.lattice_, heights)
    # Beside a flat map, such as a line, the bar would be too short to read.
    side = "bottom" if ax.get_data_ratio() < 0.5 else "right"
    ax.figure.colorbar(cells, ax=ax, location=side, label="mean distance to neighbouring units")
    ax.set_title("U-matrix")
    return ax

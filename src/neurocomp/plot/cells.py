"""Draw a lattice as one coloured cell per unit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import MaxNLocator

from neurocomp.core.checks import Array, as_numbers
from neurocomp.plot import geometry
from neurocomp.plot.common import EMPTY, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colorbar import Colorbar
    from numpy.typing import ArrayLike

    from neurocomp.core.lattice import Lattice


def per_unit(lattice: Lattice, values: ArrayLike, name: str = "values") -> Array:
    array = as_numbers(values, name)
    if array.shape not in (lattice.shape, (lattice.n_units,)):
        raise ValueError(f"{name} has shape {array.shape}, but the lattice {lattice.shape}.")
    return array.ravel()


def cluster_numbers(lattice: Lattice, labels: ArrayLike) -> Array:
    numbers = per_unit(lattice, labels, "The array of clusters")
    if numbers.dtype.kind == "f" or not -1 <= numbers.min() <= numbers.max() <= lattice.n_units:
        raise ValueError(f"Clusters must be whole numbers from 0 to {lattice.n_units}, or -1.")
    return numbers.astype(np.intp)


def draw_cells(ax: Axes, lattice: Lattice, corners: Array | None = None, **style: Any) -> Any:
    """Add a cell at the (x, y) that ``transform`` gives each unit, and fit the axes to them."""
    centres = geometry.centres(lattice)
    if corners is None:
        corners = centres[:, np.newaxis] + geometry.outline(lattice)
    if lattice.cell is None:
        links = list(centres[lattice.edges])
        ax.add_collection(LineCollection(links, colors="0.75", linewidths=0.8, zorder=0))
    # An edge of the cell's own colour closes the seams through which the background would show.
    cells = PolyCollection(list(corners), edgecolors="face", linewidths=0.3)
    cells.set(**style)
    ax.add_collection(cells)

    (left, top), (right, bottom) = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    # Row 0 is at the top, as when umatrix() or hits() is printed.
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelsize="small", labelcolor="0.45")
    if lattice.cell is not None:
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(whole_ticks())
    return cells


def whole_ticks() -> MaxNLocator:
    return MaxNLocator("auto", steps=[1, 2, 5], integer=True, min_n_ticks=1)


def draw_values(
    ax: Axes,
    lattice: Lattice,
    values: Array,
    label: str,
    corners: Array | None = None,
    top: float | None = None,
    **style: Any,
) -> Colorbar:
    """Colour the cells by value, with NaN in grey, beside a colour bar that ends at any `top`."""
    colours = colormaps.get_cmap(style.pop("cmap", None)).with_extremes(bad=EMPTY)
    cells = draw_cells(ax, lattice, corners, cmap=colours, **style)
    cells.set_array(np.ma.masked_invalid(values.astype(np.float64)))
    cells.set_clim(vmax=top)
    extend = None if top is None else "max"
    return colour_bar(ax, cells, label, flat=ax.get_data_ratio() < 0.3, extend=extend)


def colour_bar(ax: Axes, picture: Any, label: str, flat: bool = False, **style: Any) -> Colorbar:
    """A bar as long as the picture's side; under a flat one, where it would be too short."""
    if flat:
        bar = ax.figure.colorbar(picture, ax=ax, location="bottom", aspect=40, **style)
    else:
        bar = ax.figure.colorbar(picture, cax=ax.inset_axes((1.03, 0, 0.035, 1)), **style)
    bar.set_label(literal(label))
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(labelsize="small")
    return bar


def ridge_height(heights: Array) -> float | None:
    """Where a U-matrix's colours should end, if outliers' peaks would darken all the rest."""
    if not len(known := heights[np.isfinite(heights)]):
        return None
    low, high = np.quantile(known, [0.25, 0.75])
    fence = max(high + 5 * (high - low), 2 * high)
    return float(fence) if 0 < 2 * fence < known.max() else None

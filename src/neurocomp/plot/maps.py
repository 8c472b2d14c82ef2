"""Views on the lattice. Their coordinates are those of ``transform``, so rows can go on top.

`som` is any fitted model with ``lattice_`` and ``codebook_``.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from neurocomp import analysis
from neurocomp.core.checks import Array
from neurocomp.core.codebook import Codebook
from neurocomp.plot import common, geometry
from neurocomp.plot.cells import (
    cluster_numbers,
    draw_cells,
    draw_values,
    per_unit,
    ridge_height,
    whole_ticks,
)
from neurocomp.plot.common import EMPTY, INK, OTHER, PALETTE, Features, lattice_of, literal, look_up

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

MOST_PLANES = 64
HALO: list[Any] = [withStroke(linewidth=3, foreground="white")]


def unit_values(
    som: Any, values: ArrayLike, ax: Axes | None = None, *, label: str = "", **style: Any
) -> Axes:
    """Colour each unit by a number, such as ``aggregate`` gives. NaN is grey.

    `style` goes to Matplotlib's PolyCollection: ``cmap``, ``norm``, ``clim`` and so on.
    """
    lattice = lattice_of(som)
    values = per_unit(lattice, values)
    draw_values(ax := common.axes(ax), lattice, values, label, **style)
    return ax


def umatrix(som: Any, ax: Axes | None = None, *, expanded: bool = False, **style: Any) -> Axes:
    """Draw the U-matrix: dark valleys are clusters, and bright ridges are their borders.

    If `expanded`, the gap between each two neighbours has a cell of its own.
    """
    lattice, corners = lattice_of(som), None
    heights = (analysis.expanded_umatrix if expanded else analysis.umatrix)(lattice, som.codebook_)
    if expanded:
        centres = geometry.expanded_centres(lattice, heights.shape)
        corners = centres[:, np.newaxis] + geometry.outline(lattice) / 2
    ax = common.axes(ax)
    top = None if {"clim", "norm"} & set(style) else ridge_height(heights)
    draw_values(ax, lattice, heights.ravel(), "distance", corners, top, **style)
    ax.set_title("U-matrix")
    return ax


def component_planes(
    som: Any, features: Features | None = None, axes: Any = None, **style: Any
) -> Array:
    """Draw a map for each feature, by name or number, in its own units. Returns their axes."""
    lattice, weights = lattice_of(som), common.weights_of(som)
    names = common.feature_names(som, weights.shape[1])
    if features is None and len(names) > MOST_PLANES:
        raise ValueError(f"{len(names):,} planes are too many to read: choose with features=[...].")
    columns = common.feature_numbers(features, names)
    width, height = np.ptp(geometry.centres(lattice), axis=0) + 1
    panels = common.panels(axes, len(columns), float(np.clip(height / width, 0.25, 1.5)))
    for ax, column in zip(panels, columns, strict=True):
        draw_values(ax, lattice, weights[:, column], "", **style)
        ax.set(title=literal(names[column]), xticks=[], yticks=[])
    return panels


def hits(
    som: Any,
    X: ArrayLike,
    ax: Axes | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    **style: Any,
) -> Axes:
    """Colour each unit by the rows, or the weight, that it wins. Empty units are grey."""
    counts = analysis.hits(*_won(som, X), sample_weight)
    style = {"cmap": "YlGnBu", "clim": (0, counts.max() or 1)} | style
    label = "rows" if sample_weight is None else "weight"
    ax = common.axes(ax)
    bar = draw_values(ax, lattice_of(som), np.where(counts > 0, counts, np.nan), label, **style)
    if sample_weight is None:
        bar.locator = whole_ticks()
    ax.set_title("Hits")
    return ax


def class_shares(
    som: Any,
    X: ArrayLike,
    labels: ArrayLike,
    ax: Axes | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> Axes:
    """Draw a pie of each unit's classes, larger for more rows. Past 20, the rarest are grey."""
    lattice = lattice_of(som)
    classes, counts = analysis.label_counts(*_won(som, X), labels, sample_weight)
    places, cells = common.class_colours(counts.sum(axis=0)), counts.tocoo()
    slices = np.zeros((lattice.n_units, len(PALETTE) + 1))
    np.add.at(slices, (cells.row, places[cells.col]), cells.data)
    totals = slices.sum(axis=1)
    units, colours = np.nonzero(slices)
    ends, shares = slices.cumsum(axis=1)[units, colours], slices[units, colours]
    turns = (ends[:, None] - shares[:, None] * np.linspace(1, 0, 25)) / totals[units, None]
    arcs = np.stack([np.sin(2 * np.pi * turns), -np.cos(2 * np.pi * turns)], axis=-1)
    radii = geometry.inner_radius(lattice) * (0.4 + 0.55 * np.sqrt(totals[units] / totals.max()))
    wedges = np.pad(arcs, [(0, 0), (1, 0), (0, 0)]) * radii[:, None, None]
    wedges += geometry.centres(lattice)[units, None]

    ax, palette = common.axes(ax), np.array([*PALETTE, OTHER])
    draw_cells(ax, lattice, facecolors=EMPTY, edgecolors="white", linewidths=0.6)
    ax.add_collection(PolyCollection(list(wedges), facecolors=palette[colours], linewidths=0))
    key = [
        (palette[place], name) for place, name in zip(places, classes, strict=True) if place >= 0
    ]
    key += [(OTHER, "other")] * (len(key) < len(classes))
    common.legend(ax, [Patch(color=colour) for colour, _ in key], [name for _, name in key])
    ax.set_title("Classes")
    return ax


def clusters(som: Any, labels: ArrayLike | None = None, ax: Axes | None = None) -> Axes:
    """Colour and number the clusters: `labels`, one for each unit, or ``som.cluster()``."""
    lattice = lattice_of(som)
    numbers = _clusters_of(som, labels)
    ax, colours = common.axes(ax), np.array(PALETTE)[numbers % len(PALETTE)]
    draw_cells(ax, lattice, facecolors=np.where(numbers < 0, EMPTY, colours))
    cluster_borders(som, numbers, ax, color="white" if lattice.cell else INK)
    for number, unit in geometry.middle_units(lattice, numbers).items():
        x, y = geometry.centres(lattice)[unit]
        ax.text(x, y, str(number), color=INK, ha="center", va="center", path_effects=HALO)
    ax.set_title("Clusters")
    return ax


def cluster_borders(
    som: Any, labels: ArrayLike | None = None, ax: Axes | None = None, **style: Any
) -> Axes:
    """Draw the borders between clusters over the picture in `ax`, or over the U-matrix.

    `style` goes to Matplotlib's LineCollection.
    """
    segments = geometry.borders(lattice_of(som), _clusters_of(som, labels))
    if ax is None or not ax.has_data():
        ax = umatrix(som, ax)
    style = {"color": "white" if som.lattice_.cell else INK, "linewidth": 2} | style
    ax.add_collection(LineCollection(list(segments), capstyle="round", zorder=2, **style))
    return ax


def profiles(som: Any, features: Features | None = None, ax: Axes | None = None) -> Axes:
    """Draw each prototype in its cell as a line over the features, left to right.

    All lines share one vertical range, unless the model scales its features: then each feature
    has its own.
    """
    lattice, weights = lattice_of(som), common.weights_of(som)
    names = common.feature_names(som, weights.shape[1])
    values = weights[:, common.feature_numbers(features, names)].astype(np.float64)
    axis = None if som.codebook_.scale is None else 0
    low, span = values.min(axis), np.ptp(values, axis=axis)
    heights = np.where(span > 0, (values - low) / np.where(span > 0, span, 1), 0.5)
    heights = np.repeat(heights, 2 if heights.shape[1] == 1 else 1, axis=1)
    x, y = np.broadcast_arrays(np.linspace(-0.8, 0.8, heights.shape[1]), 0.62 - 1.24 * heights)
    lines = np.stack([x, y], axis=-1) * geometry.inner_radius(lattice)
    ax = common.axes(ax)
    draw_cells(ax, lattice, facecolors=EMPTY, edgecolors="white", linewidths=1)
    lines += geometry.centres(lattice)[:, None]
    ax.add_collection(LineCollection(list(lines), colors=PALETTE[9], linewidths=1))
    ax.set_title("Prototypes")
    return ax


def trajectory(som: Any, X: ArrayLike, ax: Axes | None = None, *, color: Any = "#ff6b4a") -> Axes:
    """Draw the path of successive rows over the picture in `ax`, or over the U-matrix.

    It runs from a ring to a disc. A row that has no winner breaks it.
    """
    places = look_up(som, partial(analysis.locate, lattice_of(som)), X)[:, :2]
    if ax is None or not ax.has_data():
        ax = umatrix(som, ax)
    ax.plot(*places.T, ".-", color=color, linewidth=1.4, markersize=5, path_effects=HALO)
    known = places[~np.isnan(places[:, 0])]
    for end, face, edge in [(known[:1], "white", color), (known[-1:], color, "white")]:
        ax.scatter(end[:, 0], end[:, 1], 80, facecolor=face, edgecolor=edge, linewidth=2, zorder=3)
    return ax


def _clusters_of(som: Any, labels: ArrayLike | None) -> Array:
    lattice = lattice_of(som)
    if labels is None and hasattr(som, "cluster"):
        labels = som.cluster()
    return cluster_numbers(
        lattice, analysis.cluster(lattice, som.codebook_) if labels is None else labels
    )


def _won(som: Any, X: ArrayLike) -> tuple[Array, int]:
    return look_up(som, Codebook.winners, X), lattice_of(som).n_units

"""Views of prototypes among their data, in the data's own units."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection

from neurocomp.analysis.space import dense, indexable
from neurocomp.analysis.voronoi import voronoi_cells
from neurocomp.core.checks import Array
from neurocomp.core.rows import spread_out
from neurocomp.plot import common
from neurocomp.plot.common import INK, PALETTE, Features, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

MOST_DOTS = 10_000


def net(
    model: Any, X: ArrayLike | None = None, ax: Axes | None = None, *, features: Features = (0, 1)
) -> Axes:
    """Draw the prototypes in two features, linked by a map's lattice or by a gas's ``edges_``.

    Up to 10,000 well-spread rows of `X` lie behind them.
    """
    ax, sites = _scatter(model, X, ax, features)
    edges = getattr(model, "edges_", np.empty((0, 2), np.intp))
    if lattice := getattr(model, "lattice_", None):
        edges = lattice.edges
        if lattice.cell == "square":  # the diagonals would hide the mesh
            edges = edges[(np.diff(lattice.positions[edges], axis=1)[:, 0] == 0).any(axis=1)]
    links = sites[np.asarray(edges, np.intp).reshape(-1, 2)]
    ax.add_collection(LineCollection(list(links), colors=PALETTE[9], linewidths=0.8, zorder=2))
    return ax


def voronoi(model: Any, X: ArrayLike | None = None, ax: Axes | None = None) -> Axes:
    """Draw the region that each prototype wins, for a Euclidean model of two features."""
    codebook = getattr(model, "codebook_", None)
    if (count := common.weights_of(model).shape[1]) != 2:
        raise ValueError(f"Voronoi cells need a model of 2 features, not {count}.")
    if codebook is not None and codebook.metric != "euclidean":
        raise ValueError(f"Voronoi cells need the Euclidean metric, not {codebook.metric!r}.")
    if getattr(model, "projected_", None) is not None:
        raise ValueError("Voronoi cells need the Euclidean metric, not a relevance matrix.")
    ax, sites = _scatter(model, X, ax, (0, 1))
    scale = np.ones(2) if codebook is None or codebook.scale is None else codebook.scale
    box = np.array([ax.get_xlim(), ax.get_ylim()])
    wider = np.sort(box) + np.ptp(box, axis=1, keepdims=True) * [-0.1, 0.1]  # hides its frame
    cells = [cell * scale for cell in voronoi_cells(sites / scale, wider.T / scale)]
    style: dict[str, Any] = {"facecolors": "none", "edgecolors": PALETTE[9], "linewidths": 0.8}
    ax.add_collection(PolyCollection(cells, zorder=2, **style))
    ax.set(xlim=box[0], ylim=box[1])
    return ax


def _scatter(model: Any, X: Any, ax: Axes | None, features: Features) -> tuple[Axes, Array]:
    weights = common.weights_of(model)
    names = common.feature_names(model, weights.shape[1])
    if len(names) < 2 or len(columns := common.feature_numbers(features, names)) != 2:
        raise ValueError("A picture in data space needs exactly 2 features.")
    rows = np.empty((0, 2))
    if X is not None:
        table = indexable(model._table(X) if hasattr(model, "_table") else X)
        if table.shape[1] != len(names):
            raise ValueError(f"X has {table.shape[1]} features, but the model has {len(names)}.")
        rows = dense(table[:, columns][spread_out(table.shape[0], MOST_DOTS)])
    ax, sites = common.axes(ax), weights[:, columns].astype(np.float64)
    size = np.clip(8000 / (len(rows) + 1), 3, 16)
    ax.scatter(rows[:, 0], rows[:, 1], size, color=PALETTE[1], alpha=0.55, linewidths=0)
    size = np.clip(1500 / len(sites), 3, 22)
    ax.scatter(sites[:, 0], sites[:, 1], size, color=INK, linewidths=0, zorder=3)
    ax.set(xlabel=literal(names[columns[0]]), ylabel=literal(names[columns[1]]))
    ax.spines[["top", "right"]].set_visible(False)
    return ax, sites

"""Views of training, of lateral inhibition and of relevances."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap

from neurocomp.core.checks import Array, as_numbers, check_count
from neurocomp.core.rows import spread_out
from neurocomp.plot import common
from neurocomp.plot.cells import colour_bar, draw_values, per_unit, whole_ticks
from neurocomp.plot.common import PALETTE, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from neurocomp.core.lattice import Lattice

MOST_CURVES = 200


def training_curve(model: Any, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw the model's ``history_``: the error in each epoch. `style` goes to ``Axes.plot``."""
    errors = common.learnt(model, "history_")
    ax = common.axes(ax)
    style.setdefault("marker", ".")
    ax.plot(np.arange(1, len(errors) + 1), errors, **style)
    ax.set(xlabel="epoch", ylabel="error", title="Training")
    _count_along_x(ax)
    return ax


def field(activity: ArrayLike, ax: Axes | None = None, *, lattice: Lattice | None = None) -> Axes:
    """Draw a field's activity: as bars along a line, or as colours on a sheet or a lattice.

    If some values are negative, excitation is red and inhibition blue.
    """
    values = as_numbers(activity, "activity").astype(np.float64)
    if lattice is not None:
        values = per_unit(lattice, values, "activity")
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(f"activity must be 1-D or 2-D and not empty, not shape {values.shape}.")
    ax = common.axes(ax)
    if values.ndim == 1 and lattice is None:
        edges = np.arange(len(values) + 1) - 0.5
        ax.stairs(np.maximum(values, 0), edges, fill=True, color=PALETTE[3])
        ax.stairs(np.minimum(values, 0), edges, fill=True, color=PALETTE[0])
        ax.set(xlabel="unit", ylabel="activity")
        _count_along_x(ax)
    else:
        _sheet(ax, values, lattice, _colours(values))
    return ax


def field_history(
    steps: ArrayLike, axes: Any = None, *, lattice: Lattice | None = None, n_frames: int = 4
) -> Array:
    """Draw how a field settles, from its activity at each step. Returns an array of axes.

    A line gets one curve a step; a sheet or a lattice gets `n_frames` frames on one colour scale.
    """
    states = as_numbers(steps, "steps").astype(np.float64)
    if states.ndim not in (2, 3) or not states.size:
        raise ValueError(f"steps must be (n_steps, ...) of 1-D or 2-D fields, not {states.shape}.")
    if states.ndim == 2 and lattice is None:
        (ax,) = panels = common.panels(axes, 1, size=(6.4, 4.8))
        shown = np.union1d(spread_out(len(states), MOST_CURVES), [0, len(states) - 1])
        points = np.stack(np.broadcast_arrays(np.arange(states.shape[1]), states[shown]), axis=-1)
        shades = ListedColormap(colormaps["YlGnBu"](np.linspace(0.25, 1, 256)))
        curves = LineCollection(list(points), array=shown, cmap=shades)
        ax.add_collection(curves)
        ax.autoscale_view()
        ax.set(xlabel="unit", ylabel="activity")
        _count_along_x(ax)
        colour_bar(ax, curves, "step")
        return panels
    shown = np.unique(np.linspace(len(states) - 1, 0, check_count(n_frames, "n_frames")).round())
    frames = states[shown.astype(np.intp)]
    panels = common.panels(axes, len(frames), 1)
    for ax, step, state in zip(panels, shown, frames, strict=True):
        values = state if lattice is None else per_unit(lattice, state, "Each step")
        _sheet(ax, values, lattice, _colours(frames))
        ax.set(title=f"step {step:.0f}", xticks=[], yticks=[])
    return panels


def relevances(model: Any, ax: Axes | None = None, *, top: int = 30) -> Axes:
    """Draw the `top` most relevant features of an LVQ: bars, or a relevance matrix's part."""
    values = np.asarray(common.learnt(model, "relevances_"), np.float64)
    own = values if values.ndim == 1 else values.diagonal()
    order = np.argsort(-own, kind="stable")[: check_count(top, "top")]
    names = np.array([literal(name) for name in common.feature_names(model, len(own))])[order]
    ax, places = common.axes(ax), np.arange(len(order))
    if values.ndim == 1:
        ax.barh(places, own[order], color=PALETTE[0])
        ax.set(xlabel="relevance", ylim=(len(order) - 0.5, -0.5))
        ax.spines[["top", "right"]].set_visible(False)
    else:
        part = values[np.ix_(order, order)]
        colour_bar(ax, ax.imshow(part, **_colours(part)), "relevance")
        ax.set_xticks(places, names, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(places, names)
    ax.set_title("Relevances")
    return ax


def _colours(values: Array) -> dict[str, Any]:
    finite = values[np.isfinite(values)]
    reach = np.abs(finite).max(initial=0) or 1
    if (finite < 0).any():
        return {"cmap": "RdBu_r", "clim": (-reach, reach)}
    return {"cmap": "magma", "clim": (0, reach)}


def _sheet(ax: Axes, values: Array, lattice: Lattice | None, style: dict[str, Any]) -> None:
    if lattice is None:
        colour_bar(ax, ax.imshow(values, **style), "activity")
    else:
        draw_values(ax, lattice, values, "activity", **style)


def _count_along_x(ax: Axes) -> None:
    ax.xaxis.set_major_locator(whole_ticks())
    ax.spines[["top", "right"]].set_visible(False)

"""What the views share: axes, colours, and reading a model by its attributes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from neurocomp.core.checks import Array, check_choice, check_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from neurocomp.core.lattice import Lattice

type Features = Sequence[int | str]

PALETTE = (
    *("#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#b07aa1", "#76b7b2", "#edc948", "#9c755f"),
    *("#ff9da7", "#2f4b7c", "#a0cbe8", "#ffbe7d", "#8cd17d", "#a3243b", "#d4a6c8", "#1f7a72"),
    *("#b6992d", "#d7b5a6", "#6a3d9a", "#d37295"),
)
OTHER = "#a9adb4"  # for the classes that the palette has no colour left for
EMPTY = "#eceef1"
INK = "#22262d"


def axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def panels(given: Any, count: int, aspect: float = 0.75, size: Any = None) -> Array:
    """An array of `count` axes: the first of those given, or a new figure's."""
    if given is None:
        from matplotlib import pyplot

        cols = min(count, max(4, math.ceil(math.sqrt(1.6 * count * aspect))))
        rows = math.ceil(count / cols)
        cols = math.ceil(count / rows)
        size = size or (3.3 * cols, (0.5 + 2.5 * aspect) * rows)
        given = pyplot.subplots(rows, cols, figsize=size, layout="constrained")[1]
    flat = np.ravel(given)
    if len(flat) < count:
        raise ValueError(f"There are {count} pictures to draw, but only {len(flat)} axes.")
    for spare in flat[count:]:
        spare.set_axis_off()
    return flat[:count]


def literal(text: Any) -> str:
    """Text that Matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def legend(ax: Axes, handles: Sequence[Any], names: Sequence[Any]) -> None:
    labels = [literal(name) for name in names]
    ax.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def learnt(model: Any, attribute: str) -> Any:
    if not hasattr(model, attribute):
        kind = type(model).__name__
        raise ValueError(f"This {kind} has no {attribute}: it is not fitted, or of another kind.")
    return getattr(model, attribute)


def lattice_of(model: Any) -> Lattice:
    return learnt(model, "lattice_")


def weights_of(model: Any) -> Array:
    return model.codebook_.weights if hasattr(model, "codebook_") else learnt(model, "weights_")


def look_up(model: Any, lookup: Any, X: Any) -> Any:
    """Call `lookup(codebook, X, n_jobs=...)`, after the model's own checks of X if it has any."""
    codebook = learnt(model, "codebook_")
    if hasattr(model, "_ask"):
        return model._ask(lambda *given, n_jobs, **others: lookup(*given, n_jobs=n_jobs), X)
    return lookup(codebook, X)


def feature_names(model: Any, count: int) -> list[str]:
    names = getattr(model, "feature_names_in_", None)
    return [f"feature {i}" for i in range(count)] if names is None else list(map(str, names))


def feature_numbers(features: Features | None, names: list[str]) -> list[int]:
    """The columns that these names or numbers mean; all of them for None."""
    if features is None:
        return list(range(len(names)))
    if not len(chosen := [features] if np.isscalar(features) else features):
        raise ValueError("features is empty.")
    return [
        names.index(check_choice(feature, "feature", names))
        if isinstance(feature, str)
        else check_count(feature, "A feature's number", 0, len(names) - 1)
        for feature in chosen
    ]


def class_colours(totals: Array) -> Array:
    """Each class's place in the palette, in order; -1 for the rarest if there are too many."""
    commonest = np.sort(np.argsort(-totals, kind="stable")[: len(PALETTE)])
    places = np.full(len(totals), -1)
    places[commonest] = np.arange(len(commonest))
    return places

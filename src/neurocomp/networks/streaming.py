"""The base of the networks that learn row by row, without a codebook."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from neurocomp.core.checks import Array
from neurocomp.networks.answers import find_classes, one_for_each_row, read_labels
from neurocomp.networks.base import Network, require

CACHED_VALUES = 1 << 16  # rows are worked on a cacheful at a time


def by_cacheful(table: Any, dtype: Any, width: int, work: Callable[[Array], Array]) -> Array:
    """`work(table)`, `width` columns of it, with no temporary as large as the table."""
    out, step = (
        np.empty((len(table), width), dtype),
        max(64, CACHED_VALUES // max(width, table.shape[1])),
    )
    with np.errstate(over="ignore"):
        for start in range(0, len(table), step):
            out[start : start + step] = work(table[start : start + step])
    return out


class Lesson(NamedTuple):
    """One call of `fit`, or of `partial_fit` if `is_stream`."""

    X: Any
    is_stream: bool
    y: Any = None
    classes: Any = None
    sample_weight: Any = None


class StreamingNetwork(Network):
    """A subclass learns in `_learn`, which starts afresh if `is_first`."""

    def _learn(self, lesson: Lesson, is_first: bool) -> None:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Train from the start. If that fails or is interrupted, the model stays as it was."""
        return self._take(Lesson(X, is_stream=False))

    def partial_fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Go on training with one pass over these rows."""
        return self._take(Lesson(X, is_stream=True))

    def _take(self, lesson: Lesson) -> Self:
        is_first = not (lesson.is_stream and hasattr(self, "n_features_in_"))
        with self._all_or_nothing(afresh=is_first) as draft:
            draft._learn(lesson, is_first)
        return self

    def _add_classes(self, y: Any, n_rows: int, classes: Any, held: Array) -> tuple[Array, Array]:
        """Widen `classes_`. Returns the places in it of `y`, and the places `held` renumbered."""
        found, places = find_classes(one_for_each_row(read_labels, y, n_rows))
        earlier = getattr(self, "classes_", found)
        declared = found if classes is None else find_classes(read_labels(classes))[0]
        if len({isinstance(label, str) for label in (found[0], earlier[0], *declared[:1])}) > 1:
            raise ValueError("The labels mix numbers with text.")
        self.classes_: Array = np.unique(np.concatenate([found, earlier, declared]))
        return self.classes_.searchsorted(found)[places], self.classes_.searchsorted(earlier)[held]

    def _check_array(self, name: str, shape: tuple[int, ...], dtype: Any = np.float64) -> None:
        """Refuse a loaded array that a kernel could not read."""
        array = getattr(self, name)
        is_right = array.shape == shape and array.dtype == dtype and array.flags.c_contiguous
        require(is_right and np.isfinite(array).all(), f"its {name} does not fit its other arrays")

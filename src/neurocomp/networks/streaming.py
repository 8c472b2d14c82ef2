"""What the networks that learn row by row, without a codebook, share."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from neurocomp.core.checks import Array
from neurocomp.networks.base import Network


class StreamingNetwork(Network):
    """A subclass learns in `_learn`, which starts afresh if `is_first`."""

    def _learn(self, X: Any, is_first: bool, is_stream: bool, **extras: Any) -> None:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Train from the start. If that fails or is interrupted, the model stays as it was."""
        return self._train(X, is_stream=False)

    def partial_fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Go on training with one pass over these rows."""
        return self._train(X, is_stream=True)

    def _train(self, X: Any, is_stream: bool, **extras: Any) -> Self:
        is_first = not (is_stream and hasattr(self, "n_features_in_"))
        with self._all_or_nothing(afresh=is_first):
            self._learn(X, is_first, is_stream, **extras)
        return self

    def _check_array(self, name: str, shape: tuple[int, ...], dtype: Any = np.float64) -> None:
        """Refuse a loaded array that a kernel could not read."""
        array = getattr(self, name)
        is_right = array.shape == shape and array.dtype == dtype and array.flags.c_contiguous
        if not (is_right and np.isfinite(array).all()):
            raise ValueError(f"its {name} does not fit its other arrays")

    def _check_codes(self, name: str, count: int) -> None:
        codes = getattr(self, name)
        self._check_array(name, (count,), np.intp)
        if self.classes_.ndim != 1 or not 0 <= codes.min() <= codes.max() < len(self.classes_):
            raise ValueError(f"its {name} does not fit its classes")

    def _add_classes(self, y: Any, n_rows: int, classes: Any, name: str) -> Array:
        """Widen `classes_`, renumber the class numbers in the attribute `name`, and number `y`."""
        if y is None:
            raise ValueError("This network requires y to be passed, but the target y is None.")
        labels = column_or_1d(y, warn=True)
        if len(labels) != n_rows:
            raise ValueError(f"y has {len(labels)} labels, but X has {n_rows} rows.")
        if labels.dtype.kind == "f" and not np.isfinite(labels).all():
            raise ValueError("y contains NaN or infinity.")
        try:
            found, codes = np.unique(labels, return_inverse=True)
        except TypeError:
            raise ValueError("y has missing labels, or mixes numbers with text.") from None
        if found.dtype.kind not in "biuU":
            check_classification_targets(found[:20])  # with more, it warns that none repeats
        earlier = getattr(self, "classes_", found)
        declared = found if classes is None else np.asarray(classes)
        if len({isinstance(label, str) for label in (found[0], earlier[0], *declared[:1])}) > 1:
            raise ValueError("The labels mix numbers with text.")
        self.classes_: Array = np.unique(np.concatenate([found, earlier, declared]))
        kept = getattr(self, name, np.empty(0, np.intp))
        setattr(self, name, np.searchsorted(self.classes_, earlier)[kept])
        return np.searchsorted(self.classes_, found)[codes]

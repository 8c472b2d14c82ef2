"""Reading y: labels for a classifier, and numeric targets for a regressor."""

from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from neurocomp.core.checks import LARGEST_VALUE, Array, as_numbers, as_table, refuse_values


def one_for_each_row(read: Callable[[Any], Array], y: Any, n_rows: int) -> Array:
    if y is None:
        raise ValueError("This network requires y to be passed, but the target y is None.")
    answers = read(y)
    if len(answers) != n_rows:
        raise ValueError(f"y has {len(answers)} rows, but X has {n_rows}.")
    return answers


def read_targets(y: Any, allow_missing: bool = False) -> Array:
    """One number for each row, or several, in float64."""
    targets = np.array(as_numbers(y, "y"), np.float64)
    table = as_table(targets[:, None] if targets.ndim == 1 else targets, "y")
    if allow_missing:
        table = np.where(np.isnan(table).all(axis=1, keepdims=True), 0, table)
    if not np.abs(table).max() <= LARGEST_VALUE:
        refuse_values(table, "y")
    return targets


def read_labels(y: Any) -> Array:
    labels = np.asarray(y)
    if labels.dtype.kind in "US" and not isinstance(y, np.ndarray):
        as_given = np.asarray(y, object)  # NumPy spells out a NaN or a number among names
        if not all(issubclass(kind, str | bytes) for kind in set(map(type, as_given.flat))):
            labels = as_given
    return labels if labels.ndim == 1 else column_or_1d(labels, warn=True)


def is_missing(answers: Array) -> Array:
    if answers.dtype != object:
        return answers != answers
    from pandas import isna

    return isna(answers)


def find_classes(labels: Array) -> tuple[Array, Array]:
    """The sorted classes, and each label's place among them."""
    if labels.dtype.kind not in "biuU" and (missing := is_missing(labels)).any():
        raise ValueError(
            f"y contains NaN (a missing label) in {missing.sum():,} of {len(labels):,} rows. "
            "Leave them out, or use SOMClassifier, which learns from them too."
        )
    try:
        classes, places = np.unique(labels, return_inverse=True)
    except TypeError:
        kinds = ", ".join(sorted({type(label).__name__ for label in labels}))
        raise ValueError(f"The labels in y must be of one type, not: {kinds}.") from None
    if classes.dtype == object and all(isinstance(label, Number) for label in classes):
        classes = np.array(classes.tolist())
    if classes.dtype.kind in "fc" and not np.isfinite(classes).all():
        raise ValueError("y contains infinity.")
    if classes.dtype.kind in "fc" and np.any(classes != np.round(classes.real)):
        raise ValueError(
            "Unknown label type: continuous. y must hold classes; for numbers use a regressor."
        )
    return classes, places

"""What the networks that learn from labels or from numeric targets share."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import column_or_1d

from neurocomp.core import batch, online
from neurocomp.core.checks import (
    LARGEST_VALUE,
    Array,
    as_numbers,
    as_table,
    check_count,
    refuse_values,
)
from neurocomp.core.codebook import Codebook
from neurocomp.core.engines import FLOAT64
from neurocomp.core.metric import Metric
from neurocomp.core.rows import Rows, check_weights, contiguous
from neurocomp.core.threads import LONGEST_TASK
from neurocomp.networks.competitive import STEPS_AT_ONCE
from neurocomp.networks.prototypes import PrototypeNetwork


class SupervisedNetwork(PrototypeNetwork):
    n_epochs: int | None
    n_steps: int | None
    shuffle: bool
    seed_: int

    def winners(self, X: ArrayLike) -> Array:
        """Each row's winning unit."""
        return self._ask(Codebook.winners, X)

    def _examples(self, X: Any, y: Any, sample_weight: Any) -> tuple[Rows, Array]:
        """The rows that have weight, and their part of y."""
        rows = self._rows(X, sample_weight, reset=True)
        self.seed_ = self._new_seed()
        n_rows = len(rows) if sample_weight is None else len(self._table(X))
        answers = self._answers(y, n_rows)
        weights = check_weights(sample_weight, n_rows)
        return rows, answers if weights is None else answers[weights > 0]

    def _answers(self, y: Any, n_rows: int) -> Array:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        answers = self._read_answers(y)
        if len(answers) != n_rows:
            raise ValueError(f"y has {len(answers)} rows, but X has {n_rows}.")
        return answers

    def _read_answers(self, y: Any) -> Array:
        raise NotImplementedError

    def _parameters_for(self, network: type[Any]) -> dict[str, Any]:
        """The parameters that this network has in common with one that it is built on."""
        own = self.get_params(deep=False) | {"random_state": self.seed_}
        return {name: own[name] for name in network().get_params() if name in own}

    def _count_steps(self, n_rows: int, default: int) -> int:
        if self.n_epochs is None:
            return default if self.n_steps is None else check_count(self.n_steps, "n_steps", 0)
        if self.n_steps is not None:
            raise ValueError("Give n_epochs or n_steps, not both.")
        return n_rows * check_count(self.n_epochs, "n_epochs", 0)

    def _present(
        self,
        rows: Rows,
        n_steps: int,
        learn: Callable[[online.Block, Array, Array], bool],
        live: online.LiveLayer,
        step_cost: float,
    ) -> Array:
        """Call `learn(block, row numbers, progress)`. Returns each epoch's mean distance."""
        # The driver is given the rows' numbers, so that a rule can look up their labels too.
        weights = None if rows.weights is None else rows.weights / rows.weights.mean()
        numbered = Rows(np.arange(len(rows), dtype=np.float64)[:, None], weights)
        step_cost = max(step_cost, LONGEST_TASK * rows.n_features / online.BLOCK_VALUES)

        def show(block: online.Block) -> bool:
            numbers = block.rows[:, 0].astype(np.intp)
            progress = block.steps / max(1, n_steps - 1)
            block = block._replace(rows=contiguous(rows.take(numbers), live.dtype))
            return learn(block, numbers, progress)

        seed, errors = self.seed_ if self.shuffle else None, [np.empty(0)]
        stride = len(rows) * max(1, STEPS_AT_ONCE // len(rows))
        with self._progress(n_steps) as report:
            for first in range(0, n_steps, stride):
                steps = range(first, min(first + stride, n_steps))
                errors += [online.present(numbered, steps, seed, show, FLOAT64, step_cost, report)]
        return np.concatenate(errors)


class PrototypeClassifier(ClassifierMixin, SupervisedNetwork):
    classes_: Array
    unit_labels_: Array

    def predict(self, X: ArrayLike) -> Array:
        """The label of each row's winning unit."""
        units = self.winners(X)
        return self.classes_[self.unit_labels_][units]

    def _label_codebook(self) -> None:
        """So that the codebook classifies on its own, when it is loaded alone or exported."""
        self.codebook_ = self.codebook_.replace(labels=self.classes_[self.unit_labels_])

    def _read_answers(self, y: Any) -> Array:
        labels = np.asarray(y)
        if labels.dtype.kind in "US" and not isinstance(y, np.ndarray):
            labels = np.asarray(y, object)  # or NumPy would spell out a NaN among the names
        if labels.ndim != 1:
            labels = column_or_1d(labels, warn=True)
        return labels

    def _encode(self, labels: Array) -> Array:
        """Set `classes_`, and return each label's place in it."""
        try:
            classes, codes = np.unique(labels, return_inverse=True)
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
        if len(classes) < 2:
            raise ValueError(f"y has {len(classes)} class(es), but a classifier needs at least 2.")
        self.classes_ = classes
        return codes

    def _check_state(self) -> None:
        super()._check_state()
        labels = self.unit_labels_
        if not (
            self.classes_.ndim == 1
            and labels.shape == (self.codebook_.n_units,)
            and labels.dtype.kind == "i"
            and 0 <= labels.min() <= labels.max() < len(self.classes_)
        ):
            raise ValueError("its labels do not fit its units")


class PrototypeRegressor(RegressorMixin, SupervisedNetwork):
    unit_outputs_: Array

    def predict(self, X: ArrayLike) -> Array:
        """The output of each row's winning unit."""
        units = self.winners(X)
        return self.unit_outputs_.take(units, axis=0)

    def _read_answers(self, y: Any) -> Array:
        return read_targets(y)

    def _check_state(self) -> None:
        super()._check_state()
        outputs = self.unit_outputs_
        if outputs.ndim > 2 or len(outputs) != self.codebook_.n_units or outputs.dtype.kind != "f":
            raise ValueError("its outputs do not fit its units")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def is_missing(labels: Array) -> Array:
    if labels.dtype != object:
        return labels != labels
    from pandas import isna

    return isna(labels)


def read_targets(y: Any, allow_missing: bool = False) -> Array:
    """One number for each row, or several, in float64."""
    targets = np.array(as_numbers(y, "y"), np.float64)
    table = as_table(targets[:, None] if targets.ndim == 1 else targets, "y")
    if allow_missing:
        table = np.where(np.isnan(table).all(axis=1, keepdims=True), 0, table)
    if not np.abs(table).max() <= LARGEST_VALUE:
        refuse_values(table, "y")
    return targets


def whole_table(rows: Rows) -> Array:
    """The rows that have weight, without a copy if that is all of them."""
    return np.asarray(
        rows.table if len(rows.table) == len(rows) else rows.take(np.arange(len(rows)))
    )


def total_spread(rows: Rows, factors: Array) -> float:
    """The root of the scaled columns' summed variances, or 1 if they have none."""
    return math.hypot(*rows.moments[1] * factors) or 1.0


def join(
    rows: Rows, metric: Metric, targets: Rows, divisors: Array, weight: float
) -> tuple[Array, Array]:
    """Features and targets side by side, and a scale for both.

    After `divisors`, the targets are scaled to `weight` times the features' total variance.
    """
    balance = total_spread(targets, 1 / divisors) / total_spread(rows, metric.factors)
    scale = np.append(1 / metric.factors, divisors * balance / math.sqrt(weight))
    return np.column_stack([whole_table(rows), whole_table(targets)]), scale


def sums_by_unit(values: Rows, units: Array, n_units: int) -> Array:
    """Each unit's weighted sum of its rows, followed by their weight."""
    sums, done = batch.DenseSums(n_units, values.n_features), 0
    for block, weights in values.blocks():
        sums.add(block, weights, units[done : done + len(block)], values.n_jobs)
        done += len(block)
    return sums.total()


def means_of(sums: Array) -> Array:
    return sums[:, :-1] / sums[:, -1:]

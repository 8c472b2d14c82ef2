"""What the networks that learn from labels or from numeric targets share."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from neurocomp.core import batch, online
from neurocomp.core.checks import Array
from neurocomp.core.engines import FLOAT64
from neurocomp.core.metric import Metric
from neurocomp.core.rows import Rows, check_weights, contiguous
from neurocomp.core.threads import LONGEST_TASK
from neurocomp.networks.answers import find_classes, one_for_each_row, read_labels, read_targets
from neurocomp.networks.base import STEPS_AT_ONCE, check_places, on_one_state, require
from neurocomp.networks.prototypes import PrototypeNetwork


class SupervisedNetwork(PrototypeNetwork):
    """A subclass says how y is read, and learns in `_learn`."""

    shuffle: bool
    seed_: int

    def _read_answers(self, y: Any) -> Array:
        raise NotImplementedError

    def _learn(self, rows: Rows, answers: Array) -> None:
        """Train on the rows that have weight, and their part of y."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train from the start. If that fails or is interrupted, the model stays as it was."""
        with self._all_or_nothing(afresh=True) as draft:
            rows = draft._rows(X, sample_weight, reset=True)
            n_rows = len(rows) if sample_weight is None else len(draft._table(X))
            answers = one_for_each_row(draft._read_answers, y, n_rows)
            weights = check_weights(sample_weight, n_rows)
            draft.seed_ = draft._new_seed()
            draft._learn(rows, answers if weights is None else answers[weights > 0])
        return self

    def _parameters_for(self, network: type[Any]) -> dict[str, Any]:
        """The parameters that this network has in common with one that it is built on."""
        own = self.get_params(deep=False) | {"random_state": self.seed_}
        return {name: own[name] for name in network().get_params() if name in own}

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
        units = self.encode(X)
        return self.classes_[self.unit_labels_][units]

    def _label_codebook(self) -> None:
        """So that the codebook classifies on its own, when it is loaded alone or exported."""
        self.codebook_ = self.codebook_.replace(labels=self.classes_[self.unit_labels_])

    def _read_answers(self, y: Any) -> Array:
        return read_labels(y)

    def _set_classes(self, labels: Array) -> Array:
        """Set `classes_`, and return each label's place in it."""
        self.classes_, places = find_classes(labels)
        if len(self.classes_) < 2:
            raise ValueError("y has 1 class, but a classifier needs at least 2.")
        return places

    def _check_state(self) -> None:
        super()._check_state()
        check_places(self.unit_labels_, self.codebook_.n_units, self.classes_)


class PrototypeRegressor(RegressorMixin, SupervisedNetwork):
    unit_outputs_: Array

    @on_one_state
    def predict(self, X: ArrayLike) -> Array:
        """The output of each row's winning unit."""
        units = self.encode(X)
        return self.unit_outputs_.take(units, axis=0)

    def _read_answers(self, y: Any) -> Array:
        return read_targets(y)

    def _check_state(self) -> None:
        super()._check_state()
        outputs = self.unit_outputs_
        fits = outputs.ndim <= 2 and len(outputs) == self.codebook_.n_units
        require(fits and outputs.dtype.kind == "f", "its outputs do not fit its units")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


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

"""Lippmann's Hamming net."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from neurocomp._ext import kernels
from neurocomp.core import bits
from neurocomp.core.checks import Array
from neurocomp.core.threads import LONGEST_TASK, run_split
from neurocomp.networks.base import check_places, on_one_state
from neurocomp.networks.streaming import Lesson, StreamingNetwork


class Matches(NamedTuple):
    """For each row: the best pattern, its agreement, and how many patterns reach that."""

    pattern: Array
    agreement: Array
    n_tied: Array


class HammingNet(ClassifierMixin, StreamingNetwork):
    """Stores bit patterns, and answers with the one that agrees with a row in most bits.

    It finds directly the winner that Maxnet would settle on. Ties go to the first pattern stored.

    Parameters
    ----------
    threshold : float, one for each feature, or None
        A value above it is on, and one below it off. One equal to it is unknown in a query, and
        off in a stored pattern. None is 0 if the first rows are bipolar, 0.5 if they are 0 and 1,
        and otherwise the middle of each column's range.
    n_jobs : int or None

    Attributes
    ----------
    patterns_ : array of shape (n_patterns, ceil(n_features / 64))
        The stored rows, packed.
    classes_ : array
    pattern_classes_ : array of shape (n_patterns,)
        Each pattern's place in `classes_`.
    threshold_ : array of shape (n_features,)
    levels_ : array of shape (2, n_features)
        The values that `recall` gives for off and on.
    """

    patterns_: Array
    pattern_classes_: Array

    def __init__(self, threshold: ArrayLike | None = None, *, n_jobs: int | None = None) -> None:
        self.threshold = threshold
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Store the rows. Without `y`, a pattern's label is its number."""
        return self._take(Lesson(X, is_stream=False, y=y))

    def partial_fit(self, X: ArrayLike, y: Any = None, classes: Any = None) -> Self:
        """Store more rows. New classes may turn up at any time."""
        return self._take(Lesson(X, is_stream=True, y=y, classes=classes))

    @on_one_state
    def predict(self, X: ArrayLike) -> Array:
        """The label of each row's best pattern."""
        best = self.match(X).pattern
        return self.classes_[self.pattern_classes_[best]]

    @on_one_state
    def recall(self, X: ArrayLike) -> Array:
        """Each row's best pattern itself: the net as an associative memory."""
        best = self.match(X).pattern
        off, on = self.levels_
        return np.where(bits.unpack(self.patterns_[best], self.n_features_in_), on, off)

    @on_one_state
    def match(self, X: ArrayLike) -> Matches:
        """Each row's best pattern, its agreement, and the count of patterns that tie for it."""
        table = self._finite_table(X)
        found = Matches(np.empty(n := len(table), np.intp), np.empty(n), np.empty(n, np.intp))
        self._compare(table, "match_patterns", found, self.patterns_.size / 8)
        return found

    @on_one_state
    def agreements(self, X: ArrayLike) -> Array:
        """Maxnet's input: the bits that each row shares with each pattern, unknown ones as half."""
        table = self._finite_table(X)
        out = np.empty((len(table), len(self.patterns_)))
        self._compare(table, "count_agreements", (out,), self.patterns_.size)
        return out

    def _compare(self, table: Array, kernel: str, outs: tuple[Array, ...], cost: float) -> None:
        n, d = table.shape

        def run(start: int, stop: int) -> None:
            while start < stop:
                cells = bits.as_floats(
                    table[start : min(stop, start + 64 + bits.BLOCK_VALUES // d)]
                )
                getattr(kernels(cells.dtype), kernel)(
                    self.patterns_, cells, self.threshold_, *outs, start
                )
                start += len(cells)

        # Rows share the cutting of the patterns into slices, if Ctrl-C can wait for that many.
        run_split(run, n, 100 + 2 * d + cost, self.n_jobs, 64 if 64 * cost < LONGEST_TASK else 1)

    def _learn(self, lesson: Lesson, is_first: bool) -> None:
        table = self._finite_table(lesson.X, reset=is_first)
        if is_first:
            self.levels_ = bits.find_levels(table)
            self.threshold_ = bits.find_threshold(self.threshold, self.levels_)
            self.patterns_ = np.empty((0, bits.n_words(table.shape[1])), np.uint64)
            self.pattern_classes_ = np.empty(0, np.intp)
        else:
            off, on = self.levels_
            self.levels_ = np.array([np.minimum(off, table.min(0)), np.maximum(on, table.max(0))])
        y = len(self.patterns_) + np.arange(len(table)) if lesson.y is None else lesson.y
        new, held = self._add_classes(y, len(table), lesson.classes, self.pattern_classes_)
        self.pattern_classes_ = np.append(held, new)
        self.patterns_ = np.concatenate([self.patterns_, bits.pack(table, self.threshold_)])

    def _check_state(self) -> None:
        super()._check_state()
        m, d = len(self.patterns_), self.n_features_in_
        self._check_array("patterns_", (m, bits.n_words(d)), np.uint64)
        self._check_array("threshold_", (d,))
        self._check_array("levels_", (2, d))
        check_places(self.pattern_classes_, m, self.classes_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # of a measurement it keeps one bit
        return tags

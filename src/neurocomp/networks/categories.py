"""The base of the adaptive resonance networks, which add a category when no other fits."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from neurocomp.core.checks import Array, check_count, check_number
from neurocomp.core.linear import aligned_zeros
from neurocomp.core.rows import Rows
from neurocomp.core.threads import LONGEST_TASK, run_split
from neurocomp.networks.base import Report, check_counters
from neurocomp.networks.streaming import CACHED_VALUES, Lesson, StreamingNetwork

# (row numbers, their codes, categories with room to spare, the count in use, out) -> the new count
type Rule = Callable[[Array, Array, Array, int, Array], int]

BLOCK_ROWS = 2048


class CategoryNetwork(StreamingNetwork):
    """A subclass says how rows are coded, and gives the kernel that learns from the codes."""

    vigilance: float
    max_categories: int | None
    n_epochs: int
    shuffle: bool
    categories_: Array

    def _begin(self, rows: Rows) -> None:
        """Fix the coding."""
        raise NotImplementedError

    def _code(self, block: Array) -> Array:
        raise NotImplementedError

    def _rule(self, rows: Rows) -> Rule:
        raise NotImplementedError

    @property
    def weights_(self) -> Array:
        check_is_fitted(self)
        return self.categories_

    @property
    def n_categories_(self) -> int:
        return len(self.categories_)

    def _vigilance(self) -> float:
        return check_number(self.vigilance, "vigilance", most=1)

    def _learn(self, lesson: Lesson, is_first: bool) -> None:
        rows = self._prepare(lesson, is_first)
        self.labels_ = self._resonate(rows, self._rule(rows), lesson.is_stream)

    def _prepare(self, lesson: Lesson, is_first: bool) -> Rows:
        rows = self._rows(lesson.X, lesson.sample_weight, reset=is_first)
        if is_first:
            self._begin(rows)
            self.categories_ = self._code(np.ones((1, rows.n_features)))[:0]
            self.seed_, self.n_steps_seen_ = self._new_seed(), 0
        return rows

    def _resonate(self, rows: Rows, rule: Rule, is_stream: bool) -> Array:
        """Present the rows until a pass changes nothing; return their categories in the last."""
        n_epochs = 1 if is_stream else check_count(self.n_epochs, "n_epochs")
        found, order = np.empty(len(rows), np.intp), np.arange(len(rows))
        with self._progress(n_epochs * len(rows)) as report:
            for _ in range(n_epochs):
                if self.shuffle:
                    np.random.default_rng([self.seed_, self.n_steps_seen_]).shuffle(order)
                before = self.categories_
                found[order] = self._one_pass(rows, order, rule, report)
                self.n_steps_seen_ += len(rows)
                if np.array_equal(before, self.categories_):
                    break
        return found

    def _one_pass(self, rows: Rows, order: Array, rule: Rule, report: Report) -> Array:
        store, (count, width) = self.categories_, self.categories_.shape
        most = self.max_categories
        most = (
            count + len(rows) if most is None else max(count, check_count(most, "max_categories"))
        )
        found, start = np.empty(len(rows), np.intp), 0
        while start < len(rows):
            cost = (count + BLOCK_ROWS) * (width + 32) // 4
            size = min(BLOCK_ROWS, len(rows), 8 + CACHED_VALUES // width, 1 + LONGEST_TASK // cost)
            numbers = order[start : start + size]
            if start == 0 or len(store) < min(most, count + size):
                used, store = store[:count], aligned_zeros(2 * (count + size), width, store.dtype)
                store[:count] = used
            codes, room = self._code(rows.take(numbers)), store[: min(most, count + size)]
            count = rule(numbers, codes, room, count, found[start : start + size])
            start += size
            report(len(numbers))
        self.categories_ = store[:count].copy()
        return found

    def _search(self, rows: Rows, task: Callable[[Array, slice], object]) -> None:
        """Call `task(codes, place)` on all rows, a cacheful at a time."""
        count, width = self.categories_.shape
        step = max(64, CACHED_VALUES // rows.n_features)

        def run(start: int, stop: int) -> None:
            for first in range(start, stop, step):
                last = min(first + step, stop)
                task(self._code(rows.take(np.arange(first, last))), slice(first, last))

        run_split(run, len(rows), 4 * rows.n_features + count * (width + 24) / 6, self.n_jobs, 16)

    def _check_categories(self, width: int, dtype: Any = np.float64) -> None:
        self._check_array("categories_", (len(self.categories_), width), dtype)
        check_counters(self.seed_, self.n_steps_seen_)

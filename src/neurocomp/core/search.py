"""The one winner search."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from neurocomp.core.checks import Array, refuse_values
from neurocomp.core.metric import Metric
from neurocomp.core.pruning import Indexes, Plan
from neurocomp.core.rows import contiguous, is_contiguous, spread_out
from neurocomp.core.threads import run_split

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
PIECE_VALUES = 1 << 16  # rows that need converting are converted a cacheful at a time
TRIAL_ROWS = 32
PLANNING_COST = 1_500_000  # cycles; a search that is cheaper than this is not worth planning

# Fills in units and distances for some rows, and returns how many of the rows had no winner.
Kernel = Callable[[Array, Array, Array | None], int]


class Search:
    """Finds the nearest units in fixed weights. Threads may share this."""

    def __init__(self, weights: Array, metric: Metric) -> None:
        self.weights, self.metric = weights, metric
        self._engines: dict[np.dtype[Any], Engine] = {}

    def winners(self, table: Array, n_jobs: int | None) -> Array:
        return self._find(table, 1, None, n_jobs)[:, 0]

    def nearest(self, table: Array, k: int, n_jobs: int | None) -> tuple[Array, Array]:
        """Each row's `k` nearest units and their distances, nearest first."""
        distances = np.empty((len(table), k))
        return self._find(table, k, distances, n_jobs), distances

    def _find(self, table: Array, k: int, distances: Array | None, n_jobs: int | None) -> Array:
        n, d = table.shape
        dtype = FLOAT32 if table.dtype == self.weights.dtype == FLOAT32 else FLOAT64
        if (engine := self._engines.get(dtype)) is None:
            kind = {"euclidean": Euclidean, "cosine": Cosine}.get(self.metric.kind, Direct)
            engine = self._engines[dtype] = kind(self.weights, self.metric, dtype)
        units = np.empty((n, k), np.intp)
        kernel, cost = engine.prepare(table, k)
        step = n if engine.reads_in_place(table) else max(240, PIECE_VALUES // d)

        def search(start: int, end: int) -> None:
            for first in range(start, end, step):
                piece = slice(first, min(first + step, end))
                if kernel(
                    table[piece], units[piece], None if distances is None else distances[piece]
                ):
                    refuse_values(table)

        run_split(search, n, cost + 40 * k, n_jobs, multiple=8)
        return units


class Engine:
    """The search for one kind of metric."""

    def reads_in_place(self, table: Array) -> bool:
        return False

    def prepare(self, table: Array, k: int) -> tuple[Kernel, float]:
        """A kernel for this table, and its cost in cycles a row."""
        raise NotImplementedError


class Euclidean(Engine):
    def __init__(self, weights: Array, metric: Metric, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self.indexes = Indexes(contiguous(weights, dtype), metric.factors)
        self.plans: dict[int, tuple[Plan, int]] = {}  # by k, with the rows it was made for
        self.n_rows_seen = 0

    def reads_in_place(self, table: Array) -> bool:
        return is_contiguous(table, self.dtype)

    def convert(self, rows: Array) -> Array:
        return contiguous(rows, self.dtype)

    def finish(self, rows: Array, units: Array, distances: Array | None) -> None:
        """Turn the index's answers for converted rows into the metric's."""

    def plan(self, table: Array, k: int) -> Plan:
        """Plan anew as the rows served so far, or the stakes of this call, can pay for it."""
        brute_force = self.indexes.brute_force
        plan, n_planned = self.plans.get(k, (brute_force, 32))
        self.n_rows_seen += len(table)
        is_due = self.n_rows_seen >= 8 * n_planned or len(table) * plan.cost > 50 * PLANNING_COST
        if is_due and self.n_rows_seen * brute_force.cost > PLANNING_COST:
            sample = self.convert(table[spread_out(len(table), TRIAL_ROWS)])
            plan = self.indexes.best_plan(sample, k, self.n_rows_seen)
            self.plans[k] = plan, self.n_rows_seen
        return plan

    def prepare(self, table: Array, k: int) -> tuple[Kernel, float]:
        plan = self.plan(table, k)
        index = self.indexes.index(plan)

        def kernel(rows: Array, units: Array, distances: Array | None) -> int:
            rows = self.convert(rows)
            n_failed, work = index.search(rows, units, distances, plan.prune)
            if work > 4 * plan.cost * len(rows) + PLANNING_COST:
                self.plans.pop(k, None)  # it was made for other data
            self.finish(rows, units, distances)
            return n_failed

        return kernel, plan.cost


class Cosine(Euclidean):
    """Half the squared distance between directions, which unlike 1 - x.w keeps small angles."""

    def __init__(self, weights: Array, metric: Metric, dtype: np.dtype[Any]) -> None:
        self.metric, self.row_type, self.has_met_zero = metric, dtype, False
        # A zero unit is at right angles to every row, so it gets a dimension of its own.
        zero = ~weights.any(axis=1)
        self.width = weights.shape[1] + int(zero.any())
        directions = metric.directions(weights, self.width)[0]
        directions[zero, -1] = 1
        super().__init__(directions, Metric("euclidean", 2, None, self.width), FLOAT64)

    def reads_in_place(self, table: Array) -> bool:
        return False

    def convert(self, rows: Array) -> Array:
        directions, n_zero = self.metric.directions(contiguous(rows, self.row_type), self.width)
        if n_zero:
            self.has_met_zero = True
        return directions

    def finish(self, rows: Array, units: Array, distances: Array | None) -> None:
        zero = ~rows.any(axis=1) if self.has_met_zero else slice(0)
        units[zero] = np.arange(units.shape[1])
        if distances is not None:
            distances *= distances / 2
            distances[zero] = 1


class Direct(Engine):
    """Measures every unit, in float64."""

    def __init__(self, weights: Array, metric: Metric, dtype: np.dtype[Any]) -> None:
        weights = contiguous(weights, FLOAT64)
        self.layer = metric.layer(weights, metric.size(weights.min(axis=0), weights.max(axis=0)))
        self.cost = 60 + weights.size * (20 if metric.kind == "minkowski" else 0.25)

    def prepare(self, table: Array, k: int) -> tuple[Kernel, float]:
        def kernel(rows: Array, units: Array, distances: Array | None) -> int:
            return self.layer.search(contiguous(rows, FLOAT64), units, distances)

        return kernel, self.cost

"""The search for each kind of metric and of rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from neurocomp.core.checks import Array, Table
from neurocomp.core.metric import Metric
from neurocomp.core.pruning import Indexes, Plan
from neurocomp.core.rows import contiguous, is_contiguous, spread_out
from neurocomp.core.sparse import SparseTable

FLOAT64 = np.dtype(np.float64)
PIECE_VALUES = 1 << 16  # rows that need converting are converted a cacheful at a time
TRIAL_ROWS = 32
PLANNING_COST = 1_500_000  # cycles; a search that is cheaper than this is not worth planning

# Fills in units and distances for some rows, and returns how many of the rows had no winner.
Kernel = Callable[[Any, Array, Array | None], int]


def make_engine(
    weights: Array, metric: Metric, dtype: np.dtype[Any], layout: str, n_jobs: int | None
) -> Engine:
    """`layout` is "dense", "gaps" or "sparse"; `dtype` is the type that rows are read in."""
    if layout == "sparse" and metric.serves_sparse_rows:
        return Sparse(weights, metric, dtype, n_jobs)
    if metric.kind == "cosine" and layout != "gaps":
        return Cosine(contiguous(weights, weights.dtype), metric, dtype)
    if metric.kind == "euclidean":
        return Euclidean(contiguous(weights, dtype), metric, layout == "gaps")
    return Direct(weights, metric, layout == "gaps")


class Engine:
    def prepare(self, table: Table, k: int) -> tuple[Kernel, float]:
        """A kernel for this table, and its cost in cycles a row."""
        raise NotImplementedError

    def piece_rows(self, table: Table) -> int:
        """How many rows to give the kernel at once."""
        d = table.shape[1]
        return max(PIECE_VALUES // d, min(240, 1 + 32 * PIECE_VALUES // d))


class Euclidean(Engine):
    def __init__(self, weights: Array, metric: Metric, gaps: bool) -> None:
        self.dtype = weights.dtype
        self.indexes = Indexes(weights, metric.factors, gaps)
        self.plans: dict[int, tuple[Plan, int]] = {}  # by k, with the rows it was made for
        self.n_rows_seen = 0

    def piece_rows(self, table: Table) -> int:
        return len(table) if is_contiguous(table, self.dtype) else super().piece_rows(table)

    def plan(self, table: Table, k: int, convert: Callable[[Any], Any]) -> Plan:
        """Plan anew as the rows served so far, or the stakes of this call, can pay for it."""
        brute_force = self.indexes.brute_force
        plan, n_planned = self.plans.get(k, (brute_force, 32))
        self.n_rows_seen += len(table)
        is_due = self.n_rows_seen >= 8 * n_planned or len(table) * plan.cost > 50 * PLANNING_COST
        if is_due and self.n_rows_seen * brute_force.cost > PLANNING_COST:
            sample = contiguous(convert(table[spread_out(len(table), TRIAL_ROWS)]), self.dtype)
            plan = self.indexes.best_plan(sample, k, self.n_rows_seen)
            self.plans[k] = plan, self.n_rows_seen
        return plan

    def prepare(
        self, table: Table, k: int, convert: Callable[[Any], Any] = lambda rows: rows
    ) -> tuple[Kernel, float]:
        plan = self.plan(table, k, convert)
        index = self.indexes.index(plan)

        def kernel(rows: Table, units: Array, distances: Array | None) -> int:
            n_failed, work = index.search(
                contiguous(rows, self.dtype), units, distances, plan.prune
            )
            if work > 4 * plan.cost * len(rows) + PLANNING_COST:
                self.plans.pop(k, None)  # it was made for other data
            return n_failed

        return kernel, plan.cost


class Sparse(Engine):
    def __init__(
        self, weights: Array, metric: Metric, dtype: np.dtype[Any], n_jobs: int | None
    ) -> None:
        self.n_units = len(weights)
        self.layer = metric.sparse_layer(contiguous(weights.T, dtype, n_jobs), 0, n_jobs)

    def piece_rows(self, table: Table) -> int:
        return len(table)

    def prepare(self, table: Table, k: int) -> tuple[Kernel, float]:
        assert isinstance(table, SparseTable)

        def kernel(rows: SparseTable, units: Array, distances: Array | None) -> int:
            return self.layer.search(rows.arrays(), units, distances)

        return kernel, self.n_units * (3 + table.row_size / 4)


class Cosine(Engine):
    """Half the squared distance between directions, which unlike 1 - x.w keeps small angles."""

    def __init__(self, weights: Array, metric: Metric, dtype: np.dtype[Any]) -> None:
        self.metric, self.dtype = metric, dtype
        # A zero unit is at right angles to every row, so it gets a dimension of its own.
        zero = ~weights.any(axis=1)
        self.width = weights.shape[1] + int(zero.any())
        directions = metric.directions(weights, self.width)[0]
        directions[zero, -1] = 1
        self.chords = Euclidean(directions, Metric("euclidean", 2, None, self.width), False)

    def directions(self, rows: Table) -> tuple[Array, Any]:
        """The rows at length 1, and an index of those that are zero."""
        directions, n_zero = self.metric.directions(contiguous(rows, self.dtype), self.width)
        return directions, ~directions.any(axis=1) if n_zero else slice(0)

    def prepare(self, table: Table, k: int) -> tuple[Kernel, float]:
        search, cost = self.chords.prepare(table, k, lambda rows: self.directions(rows)[0])

        def kernel(rows: Table, units: Array, distances: Array | None) -> int:
            directions, zero = self.directions(rows)
            n_failed = search(directions, units, distances)
            units[zero] = np.arange(k)
            if distances is not None:
                distances *= distances / 2
                distances[zero] = 1
            return n_failed

        return kernel, cost


class Direct(Engine):
    """Measures every unit, in float64."""

    def __init__(self, weights: Array, metric: Metric, gaps: bool) -> None:
        weights, self.gaps = contiguous(weights, FLOAT64), gaps
        self.layer = metric.layer(weights, metric.size(weights.min(axis=0), weights.max(axis=0)))
        self.cost = 60 + weights.size * (20 if metric.kind == "minkowski" else 0.25)

    def prepare(self, table: Table, k: int) -> tuple[Kernel, float]:
        def kernel(rows: Table, units: Array, distances: Array | None) -> int:
            return self.layer.search(contiguous(rows, FLOAT64), units, distances, self.gaps)

        return kernel, self.cost

"""The search for each kind of metric and of rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from neurocomp._ext import kernels
from neurocomp._ext.crew import Source, Task
from neurocomp.core.checks import Array, Table
from neurocomp.core.metric import Metric
from neurocomp.core.pruning import Indexes, Legacy, Plan
from neurocomp.core.rows import contiguous, is_by_column, is_contiguous, spread_out
from neurocomp.core.sparse import SparseTable
from neurocomp.core.threads import run, run_in_turn, run_split

FLOAT64 = np.dtype(np.float64)
PIECE_VALUES = 1 << 16  # rows that need converting are converted a cacheful at a time
TRIAL_ROWS = 32
PLANNING_COST = 1_500_000  # cycles; a search that is cheaper than this is not worth planning

# Fills in units and distances for some rows, and returns how many of the rows had no winner.
type Kernel = Callable[[Any, Array, Array | None], int]


def make_engine(
    weights: Array,
    metric: Metric,
    dtype: np.dtype[Any],
    layout: str,
    n_jobs: int | None,
    legacy: Legacy | None,
) -> Engine:
    """`layout` is "dense", "gaps" or "sparse"; `dtype` is the type that rows are read in."""
    if layout == "sparse" and metric.serves_sparse_rows:
        return Sparse(weights, metric, dtype, n_jobs)
    if metric.kind == "cosine" and layout != "gaps":
        return Cosine(contiguous(weights, weights.dtype), metric, dtype, legacy)
    if metric.kind == "euclidean":
        return Euclidean(contiguous(weights, dtype), metric.factors, layout == "gaps", legacy)
    return Direct(weights, metric, layout == "gaps")


class Engine:
    n_rows_expected = 0

    @property
    def legacy(self) -> Legacy | None:
        """What an engine for the same units, moved a little, can start from."""
        return None

    def prepare(self, table: Table, k: int, n_jobs: int | None) -> tuple[Kernel, float]:
        """A kernel for this table, and its cost in cycles a row."""
        raise NotImplementedError

    def piece_rows(self, table: Table) -> int:
        """How many rows to give the kernel at once."""
        d = table.shape[1]
        return max(PIECE_VALUES // d, min(240, 1 + 32 * PIECE_VALUES // d))

    def search(
        self,
        table: Table,
        units: Array,
        distances: Array | None,
        n_jobs: int | None,
        then: Task | None = None,
    ) -> int:
        """Fill in the answers, and count the rows that have none. `then` reads the same rows."""
        kernel, cost = self.prepare(table, units.shape[1], n_jobs)
        step, failures = self.piece_rows(table), []

        def search(start: int, end: int) -> None:
            for first in range(start, end, step):
                piece = slice(first, min(first + step, end))
                found = units[piece], None if distances is None else distances[piece]
                failures.append(kernel(table[piece], *found))

        run_split(search, len(units), cost + 40 * units.shape[1], n_jobs, multiple=16)
        if then is not None and not any(failures):
            run(then, n_jobs)
        return sum(failures)


class Euclidean(Engine):
    def __init__(self, weights: Array, factors: Array, gaps: bool, legacy: Legacy | None) -> None:
        self.dtype, self.kernels = weights.dtype, kernels(weights.dtype)
        self.indexes = Indexes(weights, factors, gaps, legacy)
        self.plans: dict[int, tuple[Plan, int]] = {}  # by k, with the rows it was made for
        self.n_rows_seen = 0

    @property
    def legacy(self) -> Legacy | None:
        return self.indexes.legacy

    def _source(self, table: Any) -> Array | Source | None:
        """What the kernel can read the table from, if it needs no help from NumPy."""
        if is_contiguous(table, self.dtype):
            return table
        return self.kernels.Columns(table.T) if is_by_column(table, self.dtype) else None

    def _sample(self, rows: Table) -> Array:
        return contiguous(rows, self.dtype)

    def plan(self, table: Table, k: int, n_jobs: int | None) -> Plan:
        """Plan anew as the rows served so far, or the stakes of this call, can pay for it."""
        brute_force, n = self.indexes.brute_force, len(table)
        plan, n_planned = self.plans.get(k, (brute_force, 32))
        self.n_rows_seen += n
        n_rows = max(self.n_rows_seen, self.n_rows_expected)
        is_costly = n > self.n_rows_expected and n * plan.cost > 50 * PLANNING_COST
        if (n_rows >= 8 * n_planned or is_costly) and n_rows * brute_force.cost > PLANNING_COST:
            sample = self._sample(table[spread_out(n, TRIAL_ROWS)])
            plan = self.indexes.best_plan(sample, k, n_rows, n_jobs)
            self.plans[k] = plan, n_rows
        return plan

    def search(
        self,
        table: Table,
        units: Array,
        distances: Array | None,
        n_jobs: int | None,
        then: Task | None = None,
    ) -> int:
        if (source := self._source(table)) is None:
            return super().search(table, units, distances, n_jobs, then)
        plan = self.plan(table, units.shape[1], n_jobs)
        return self._look_up(plan, source, units, distances, n_jobs, then)

    def prepare(self, table: Table, k: int, n_jobs: int | None) -> tuple[Kernel, float]:
        plan = self.plan(table, k, n_jobs)
        self.indexes.index(plan, n_jobs)

        def kernel(rows: Table, units: Array, distances: Array | None) -> int:
            source = self._source(contiguous(rows, self.dtype))
            return self._look_up(plan, source, units, distances, 1, None)

        return kernel, plan.cost

    def _look_up(
        self,
        plan: Plan,
        rows: Any,
        units: Array,
        distances: Array | None,
        n_jobs: int | None,
        then: Task | None,
    ) -> int:
        n, k = units.shape
        cost = plan.cost + 50 * (k - 1)
        lookup = self.kernels.Lookup(self.indexes.index(plan, n_jobs), rows, units, distances, cost)
        run_in_turn(lookup, then, n_jobs)
        n_failed, work = lookup.outcome()
        if work > 4 * cost * n + PLANNING_COST:
            self.plans.pop(k, None)  # it was made for other data
        return n_failed


class Sparse(Engine):
    def __init__(
        self, weights: Array, metric: Metric, dtype: np.dtype[Any], n_jobs: int | None
    ) -> None:
        self.n_units = len(weights)
        self.layer = metric.sparse_layer(contiguous(weights.T, dtype, n_jobs), 0, n_jobs)

    def piece_rows(self, table: Table) -> int:
        return len(table)

    def prepare(self, table: Table, k: int, n_jobs: int | None) -> tuple[Kernel, float]:
        assert isinstance(table, SparseTable)

        def kernel(rows: SparseTable, units: Array, distances: Array | None) -> int:
            return self.layer.search(rows.arrays(), units, distances)

        return kernel, self.n_units * (3 + table.row_size / 4)


class Cosine(Euclidean):
    """The Euclidean search between directions."""

    def __init__(
        self, weights: Array, metric: Metric, dtype: np.dtype[Any], legacy: Legacy | None
    ) -> None:
        # A zero unit is at right angles to every row, so it gets a dimension of its own.
        zero = ~weights.any(axis=1)
        self.metric, self.width = metric, weights.shape[1] + int(zero.any())
        directions = metric.directions(weights, self.width)
        directions[zero, -1] = 1
        super().__init__(directions, np.ones(self.width), False, legacy)
        self.dtype = dtype

    def _source(self, table: Any) -> Source | None:
        if not is_contiguous(table, self.dtype):
            return None
        return kernels(self.dtype).Directions(table, self.metric.factors, self.width)

    def _sample(self, rows: Table) -> Array:
        return self.metric.directions(super()._sample(rows), self.width)


class Direct(Engine):
    """Measures every unit, in float64."""

    def __init__(self, weights: Array, metric: Metric, gaps: bool) -> None:
        weights, self.gaps = contiguous(weights, FLOAT64), gaps
        self.layer = metric.layer(weights, metric.size(weights.min(axis=0), weights.max(axis=0)))
        self.cost = 60 + weights.size * (20 if metric.kind == "minkowski" else 0.25)

    def prepare(self, table: Table, k: int, n_jobs: int | None) -> tuple[Kernel, float]:
        def kernel(rows: Table, units: Array, distances: Array | None) -> int:
            return self.layer.search(contiguous(rows, FLOAT64), units, distances, self.gaps)

        return kernel, self.cost

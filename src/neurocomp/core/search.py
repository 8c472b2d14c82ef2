"""The one winner search."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import Array, Table, refuse_values
from neurocomp.core.engines import FLOAT64, Engine, Euclidean, make_engine
from neurocomp.core.metric import Metric
from neurocomp.core.rows import contiguous, is_contiguous
from neurocomp.core.sparse import SparseTable
from neurocomp.core.threads import run

if TYPE_CHECKING:
    from neurocomp._ext.crew import Task
    from neurocomp._ext.interface import Port

FLOAT32 = np.dtype(np.float32)
MENDED_VALUES = 1 << 21


class Search:
    """Finds the nearest units in fixed weights. Threads may share this.

    With `gaps`, NaN is a missing value, and a row of nothing else gets unit -1 at distance NaN.
    An `earlier` search, of the same units before they moved, saves planning.
    """

    def __init__(self, weights: Array, metric: Metric, earlier: Search | None = None) -> None:
        self.weights, self.metric = weights, metric
        self.n_rows_expected = 0  # if they will come in several calls
        self._engines: dict[tuple[np.dtype[Any], str], Engine] = {}
        self._legacies = (
            {key: old.legacy for key, old in earlier._engines.items()} if earlier else {}
        )

    def winners(self, table: Table, n_jobs: int | None, gaps: bool = False) -> Array:
        units = np.empty((len(table), 1), np.intp)
        self.fill(table, units, None, n_jobs, gaps)
        return units[:, 0]

    def nearest(
        self, table: Table, k: int, n_jobs: int | None, gaps: bool = False
    ) -> tuple[Array, Array]:
        """Each row's `k` nearest units and their distances, nearest first."""
        found = np.empty((len(table), k), np.intp), np.empty((len(table), k))
        self.fill(table, *found, n_jobs, gaps)
        return found

    def to_winners(
        self, table: Any, numbers: Array, winners: Array, n_jobs: int | None, gaps: bool
    ) -> Array:
        """The distances from the numbered rows to their `winners`, which `fill` has just found."""
        distances, engine = np.empty(len(numbers)), self._engines.get((table.dtype, "dense"))
        if type(engine) is Euclidean and not gaps and is_contiguous(table, engine.dtype):
            index = engine.indexes.any_index()
            run(engine.kernels.Measuring(index, table, numbers, winners, distances), n_jobs)
        elif len(numbers):
            distances = self.nearest(table[numbers], 1, n_jobs, gaps)[1][:, 0]
        return distances

    @cached_property
    def port(self) -> Port:
        """The search for one row at a time."""
        size = self.metric.size(
            *(end(self.weights, axis=0).astype(float) for end in (np.min, np.max))
        )

        def finder(dtype: np.dtype[Any]) -> object:
            weights = contiguous(self.weights, dtype)
            layer = self.metric.layer(weights, size)
            return kernels(dtype).Finder(layer, weights, self.metric.factors)

        if (
            self.metric.kind == "euclidean"
            and self.weights.dtype == FLOAT32
            and self.metric.suits_float32(size)
        ):
            narrow = finder(FLOAT32), kernels(FLOAT32).finder_function()
            return kernels(FLOAT64).Port(finder(FLOAT64), *narrow)
        return kernels(FLOAT64).Port(finder(FLOAT64))

    def _engine(self, table: Table, layout: str, n_jobs: int | None) -> Engine:
        key = FLOAT32 if table.dtype == self.weights.dtype == FLOAT32 else FLOAT64, layout
        if (engine := self._engines.get(key)) is None:
            engine = make_engine(
                self.weights, self.metric, *key, n_jobs, self._legacies.pop(key, None)
            )
            engine.n_rows_expected, self._engines[key] = self.n_rows_expected, engine
        return engine

    def fill(
        self,
        table: Table,
        units: Array,
        distances: Array | None,
        n_jobs: int | None,
        gaps: bool,
        then: Task | None = None,
    ) -> None:
        """`then` is a task on the same rows, which must have no gaps."""
        n, layout = len(units), "dense"
        if isinstance(table, SparseTable):
            layout, gaps = "sparse" if table.is_thin else "dense", False
        elif gaps and n > 256 and _has_many_gaps(table):
            layout = "gaps"  # where gaps are rarer, only the rows that have them pay
        if self._engine(table, layout, n_jobs).search(table, units, distances, n_jobs, then):
            failed, step = np.flatnonzero(units[:, -1] < 0), 1 + MENDED_VALUES // table.shape[1]
            for some in np.split(failed, range(step, len(failed), step)):
                if not (gaps and self._mend(table[some], some, units, distances, n_jobs)):
                    refuse_values(table, gaps=gaps)

    def _mend(
        self, rows: Any, numbers: Array, units: Array, distances: Array | None, n_jobs: int | None
    ) -> bool:
        """Search again, allowing gaps, for rows with no winner; return whether that is all."""
        shape = len(rows), units.shape[1]
        found, lengths = np.empty(shape, np.intp), None if distances is None else np.empty(shape)
        self._engine(rows, "gaps", n_jobs).search(rows, found, lengths, n_jobs)
        units[numbers] = found
        if distances is not None and lengths is not None:
            distances[numbers] = np.where(found < 0, np.nan, lengths)
        return bool(np.isnan(rows[found[:, -1] < 0]).all())


def _has_many_gaps(table: Array) -> bool:
    if table.dtype not in (FLOAT32, FLOAT64) or not table.flags.aligned:
        return False
    return kernels(table.dtype).count_gappy_rows(table, 16) > 5

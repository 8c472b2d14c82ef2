"""The one winner search."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import Array, Table, refuse_values
from neurocomp.core.engines import FLOAT64, Engine, make_engine
from neurocomp.core.metric import Metric
from neurocomp.core.rows import contiguous, spread_out
from neurocomp.core.sparse import SparseTable
from neurocomp.core.threads import run_split

if TYPE_CHECKING:
    from neurocomp._ext.interface import Port

FLOAT32 = np.dtype(np.float32)


class Search:
    """Finds the nearest units in fixed weights. Threads may share this.

    With `gaps`, NaN is a missing value, and a row of nothing else gets unit -1 at distance NaN.
    """

    def __init__(self, weights: Array, metric: Metric) -> None:
        self.weights, self.metric = weights, metric
        self._engines: dict[tuple[np.dtype[Any], str], Engine] = {}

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
            engine = self._engines[key] = make_engine(self.weights, self.metric, *key, n_jobs)
        return engine

    def fill(
        self, table: Table, units: Array, distances: Array | None, n_jobs: int | None, gaps: bool
    ) -> None:
        (n, k), layout = units.shape, "dense"
        if isinstance(table, SparseTable):
            layout, gaps = "sparse" if table.is_thin else "dense", False
        elif gaps and n > 256 and np.isnan(table[spread_out(n, 16)]).any(axis=1).sum() > 5:
            layout = "gaps"  # where gaps are rarer, only the rows that have them pay
        engine = self._engine(table, layout, n_jobs)
        kernel, cost = engine.prepare(table, k)
        step = engine.piece_rows(table)

        def search(start: int, end: int) -> None:
            for first in range(start, end, step):
                piece = slice(first, min(first + step, end))
                found = units[piece], None if distances is None else distances[piece]
                if kernel(table[piece], *found) and not (gaps and self._mend(table[piece], *found)):
                    refuse_values(table, gaps=gaps)

        run_split(search, n, cost + 40 * k, n_jobs, multiple=8)

    def _mend(self, table: Any, units: Array, distances: Array | None) -> bool:
        """Search again, allowing gaps, for the rows with no winner; return whether that is all."""
        failed = np.flatnonzero(units[:, -1] < 0)
        rows, k = table[failed], units.shape[1]
        found, lengths = np.empty((len(rows), k), np.intp), np.empty((len(rows), k))
        self._engine(rows, "gaps", 1).prepare(rows, k)[0](rows, found, lengths)
        units[failed] = found
        if distances is not None:
            distances[failed] = np.where(found < 0, np.nan, lengths)
        return bool(np.isnan(rows[found[:, -1] < 0]).all())

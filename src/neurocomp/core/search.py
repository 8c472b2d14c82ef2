"""The one winner search."""

from __future__ import annotations

from typing import Any

import numpy as np

from neurocomp.core.checks import Array, Table, refuse_values
from neurocomp.core.engines import FLOAT64, Engine, make_engine
from neurocomp.core.metric import Metric
from neurocomp.core.rows import spread_out
from neurocomp.core.sparse import SparseTable
from neurocomp.core.threads import run_split

FLOAT32 = np.dtype(np.float32)


class Search:
    """Finds the nearest units in fixed weights. Threads may share this.

    With `gaps`, NaN is a missing value, and a row of nothing else gets unit -1 at distance NaN.
    """

    def __init__(self, weights: Array, metric: Metric) -> None:
        self.weights, self.metric = weights, metric
        self._engines: dict[tuple[np.dtype[Any], str], Engine] = {}

    def winners(self, table: Table, n_jobs: int | None, gaps: bool = False) -> Array:
        return self._find(table, 1, None, n_jobs, gaps)[:, 0]

    def nearest(
        self, table: Table, k: int, n_jobs: int | None, gaps: bool = False
    ) -> tuple[Array, Array]:
        """Each row's `k` nearest units and their distances, nearest first."""
        distances = np.empty((len(table), k))
        return self._find(table, k, distances, n_jobs, gaps), distances

    def _engine(self, table: Table, layout: str, n_jobs: int | None) -> Engine:
        key = FLOAT32 if table.dtype == self.weights.dtype == FLOAT32 else FLOAT64, layout
        if (engine := self._engines.get(key)) is None:
            engine = self._engines[key] = make_engine(self.weights, self.metric, *key, n_jobs)
        return engine

    def _find(
        self, table: Table, k: int, distances: Array | None, n_jobs: int | None, gaps: bool
    ) -> Array:
        n, layout = len(table), "dense"
        if isinstance(table, SparseTable):
            layout, gaps = "sparse" if table.is_thin else "dense", False
        elif gaps and n > 256 and np.isnan(table[spread_out(n, 16)]).any(axis=1).sum() > 5:
            layout = "gaps"  # where gaps are rarer, only the rows that have them pay
        engine, units = self._engine(table, layout, n_jobs), np.empty((n, k), np.intp)
        kernel, cost = engine.prepare(table, k)
        step = engine.piece_rows(table)

        def search(start: int, end: int) -> None:
            for first in range(start, end, step):
                piece = slice(first, min(first + step, end))
                found = units[piece], None if distances is None else distances[piece]
                if kernel(table[piece], *found) and not (gaps and self._mend(table[piece], *found)):
                    refuse_values(table, gaps=gaps)

        run_split(search, n, cost + 40 * k, n_jobs, multiple=8)
        return units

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

"""The batch driver: find every row's winner, and add the rows up by unit."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import Array
from neurocomp.core.linear import aligned_zeros
from neurocomp.core.metric import Metric
from neurocomp.core.rows import Rows, contiguous, spread_out
from neurocomp.core.search import Search
from neurocomp.core.sparse import SparseTable, is_sparse
from neurocomp.core.threads import run, run_split, threads_for

if TYPE_CHECKING:
    from neurocomp._ext.crew import Task
    from neurocomp.core.device import DeviceRows

ERROR_SAMPLE = 1000  # exact distances for all of a long table would add a fifth to an epoch
ROWS_FOR_A_SUM = 48  # a part needs this many for each unit, to repay sums of its own


def sum_by_winner(rows: Rows, search: Search, report: Callable[[int], None]) -> tuple[Any, float]:
    """Each unit's weighted sum of rows followed by their weight, and the mean winning distance.

    If the rows have gaps, the weight behind each feature's sum comes between the two. If they
    are sparse, so are the sums.
    `report` hears how many more rows are done.
    """
    # Only the Euclidean search can measure a sample without searching for it again.
    is_long = len(rows) > (2 if search.metric.kind == "euclidean" else 16) * ERROR_SAMPLE
    measured = spread_out(len(rows), ERROR_SAMPLE) if is_long else None
    sums, error, mass = rows.total(Epoch(search, rows.has_gaps, measured), report)
    return sums, error / mass


class Epoch:
    """The sums of one part of the rows, then the weighted distances and weight of its `measured`.

    `measured` holds rising numbers in the whole table; None stands for all.
    """

    def __init__(self, search: Search, gaps: bool, measured: Array | None) -> None:
        self.search, self.gaps, self.measured = search, gaps, measured

    def __reduce__(self) -> tuple[Any, ...]:
        """Indexes do not travel: each worker builds its own."""
        return _epoch, (self.search.weights, self.search.metric, self.gaps, self.measured)

    def __call__(
        self, rows: Rows, first: int, report: Callable[[int], None] = lambda n_rows: None
    ) -> tuple[Any, float, float]:
        search, gaps, error, mass = self.search, self.gaps, 0.0, 0.0
        if rows.device is not None:
            totals = cast("DeviceRows", rows).sum_by_winner(search, report)
            if not len(numbers := self._numbers(first, len(rows))):
                return totals, 0, 0
            lengths = search.nearest(rows.pick(numbers), 1, rows.n_jobs, gaps)[1][:, 0]
            return totals, *_weighed(lengths, rows.weights_of(numbers))
        search.n_rows_expected = len(rows)
        kind = SparseSums if rows.is_sparse else DenseSums
        sums = kind(len(search.weights), rows.n_features, gaps)
        for block, weights in rows.blocks():
            units = np.empty(n := len(block), np.intp)
            distances = np.empty(n) if self.measured is None else None
            then = None if gaps else sums.by_parts(block, weights, units)
            found = units[:, None], None if distances is None else distances[:, None]
            search.fill(block, *found, rows.n_jobs, gaps, then)
            if then is None:
                sums.add(block, weights, units, rows.n_jobs)
            if distances is None:
                numbers = self._numbers(first, n)
                distances = search.to_winners(block, numbers, units, rows.n_jobs, gaps)
                weights = None if weights is None else weights[numbers]
            more_error, more_mass = _weighed(distances, weights)
            error, mass, first = error + more_error, mass + more_mass, first + n
            report(n)
        return sums.total(), error, mass

    def _numbers(self, first: int, n: int) -> Array:
        """Which of `n` rows, from the table's `first` on, are measured."""
        if (measured := self.measured) is None:
            return np.arange(n)
        if first == 0 and measured[-1] < n:
            return measured
        return measured[slice(*measured.searchsorted([first, first + n]))] - first


def _weighed(distances: Array, weights: Array | None) -> tuple[float, float]:
    if weights is None:
        return float(np.add.reduce(distances)), len(distances)
    return (distances * weights).sum(), weights.sum()


def _epoch(weights: Array, metric: Metric, gaps: bool, measured: Array | None) -> Epoch:
    return Epoch(Search(np.array(weights), metric), gaps, measured)


class DenseSums:
    def __init__(self, n_units: int, n_features: int, gaps: bool = False) -> None:
        self.n_features, self.gaps, self.cost = n_features, gaps, 4 + n_features / 3
        self.padded = aligned_zeros(n_units, (n_features // 8 * 8 + 8) * (1 + gaps))

    def by_parts(self, block: Array, weights: Array | None, units: Array) -> Task | None:
        """A task that adds the rows part by part, if parts' own sums would be few beside them."""
        n_parts = min(256, len(block) // max(256, ROWS_FOR_A_SUM * len(self.padded)))
        if n_parts < 4:
            return None
        size = 16 * -(-len(block) // (16 * n_parts))
        return kernels(block.dtype).Adding(block, weights, units, self.padded, self.cost, size, 0)

    def add(self, block: Array, weights: Array | None, units: Array, n_jobs: int | None) -> None:
        """Add each row, and its weight, to its unit's sums."""
        if (task := self.by_parts(block, weights, units)) is None:
            # Each thread reads every row's unit, so there is one piece a thread and no more.
            n = min(threads_for(len(block) * self.cost, n_jobs), 8)
            task = kernels(block.dtype).Adding(block, weights, units, self.padded, self.cost, 0, n)
        run(task, n_jobs)

    def total(self) -> Array:
        """Each unit's sums are contiguous, but there may be room between the units."""
        d, half = self.n_features, self.padded.shape[1] // 2
        if self.gaps:
            return np.column_stack([self.padded[:, :d], self.padded[:, half : half + d + 1]])
        return self.padded[:, : d + 1]


class SparseSums:
    def __init__(self, n_units: int, n_features: int, gaps: bool) -> None:
        self.n_units = n_units
        self.parts: list[Any] = []

    def by_parts(self, block: Any, weights: Array | None, units: Array) -> None:
        return None

    def add(self, block: Any, weights: Array | None, units: Array, n_jobs: int | None) -> None:
        from scipy import sparse

        shares = np.ones(len(block)) if weights is None else weights
        rows = np.arange(len(block) + 1, dtype=np.int32)
        members = sparse.csc_array(
            (shares, units.astype(np.int32), rows), (self.n_units, len(block))
        )
        masses = sparse.csc_array(np.bincount(units, shares, self.n_units)[:, None])
        self.parts.append(sparse.hstack([(members.tocsr() @ block.matrix).tocsc(), masses], "csc"))

    def total(self) -> Any:
        return sum(self.parts[1:], self.parts[0])


class Shared(NamedTuple):
    """`shares @ sums` for sparse sums, left undone so that only the means are ever made dense."""

    shares: Array  # (n_units, n_units), symmetric
    sums: Any


def blend(sums: Any, earlier: Any, share: float) -> Any:
    """`sums` plus a share of `earlier`, either of which may be from rows with gaps."""
    if is_sparse(sums) and is_sparse(earlier):
        return sums + share * earlier
    sums, earlier = dense(sums), dense(earlier)
    width = max(sums.shape[1], earlier.shape[1])

    def widened(part: Any) -> Array:
        missing = width - part.shape[1]
        return np.pad(part, [(0, 0), (0, missing)], "edge") if missing else part

    return widened(sums) + share * widened(earlier)


def dense(sums: Any) -> Array:
    return np.ascontiguousarray(sums.toarray()) if is_sparse(sums) else sums


def means(sums: Any, weights: Array, low: Array, high: Array, n_jobs: int | None = 1) -> Array:
    """Each unit's sum over its weight. A unit with no weight keeps its place in `weights`."""
    if isinstance(sums, Shared):
        return _sparse_means(sums, weights, low, high, n_jobs)
    weights, moved = contiguous(weights, weights.dtype), np.empty(weights.shape, weights.dtype)
    run(kernels(moved.dtype).Averaging(dense(sums), low, high, weights, moved), n_jobs)
    return moved


def _sparse_means(
    shared: Shared, weights: Array, low: Array, high: Array, n_jobs: int | None
) -> Array:
    """The result is held by feature, which is how the next search wants it."""
    (m, d), own = weights.shape, shared.sums[:, [-1]].toarray()
    masses = (shared.shares * own).sum(axis=0)
    moves = masses > 1e-100
    fractions = contiguous(
        shared.shares * (own > 0) / np.where(moves, masses, np.inf), weights.dtype
    )
    by_feature, moved = SparseTable(shared.sums.tocsc().T), np.empty((d, m), weights.dtype)
    kernel = partial(
        kernels(moved.dtype).multiply_sparse, by_feature.arrays(), fractions, low, high, moved
    )
    run_split(kernel, d, m * (1 + by_feature.row_size / 4), n_jobs)
    moved.T[~moves] = weights[~moves]
    return moved.T

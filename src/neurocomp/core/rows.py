"""Training rows, as the drivers read them: a block at a time, or by number."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, cast

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import (
    LARGEST_VALUE,
    Array,
    Table,
    as_numbers,
    float_type,
    frozen,
    refuse_values,
)
from neurocomp.core.sparse import SparseTable
from neurocomp.core.threads import run, run_split

COPY_BYTES = 1 << 26
BLOCK_ROWS = 1 << 20


class NoRowsError(ValueError):
    """No row has both values and weight."""


def is_contiguous(table: Table, dtype: np.dtype[Any]) -> bool:
    if not isinstance(table, np.ndarray):
        return False
    return bool(table.dtype == dtype and table.flags.c_contiguous and table.flags.aligned)


def is_by_column(table: Table, dtype: np.dtype[Any]) -> bool:
    """Whether each column is contiguous, as in a data frame."""
    if not isinstance(table, np.ndarray) or table.dtype != dtype or table.ndim != 2:
        return False
    return bool(table.flags.aligned and table.strides[0] == dtype.itemsize and min(table.shape) > 1)


def contiguous(table: Table, dtype: np.dtype[Any], n_jobs: int | None = 1) -> Array:
    """The table as the dense kernels read it, without a copy if it is so already."""
    if is_contiguous(table, dtype):
        return cast("Array", table)
    out = np.empty(table.shape, dtype)
    columns = kernels(dtype).Columns(cast("Array", table).T) if is_by_column(table, dtype) else None

    def convert(start: int, stop: int) -> None:
        if columns is not None:
            columns.fill(out, start, stop)
        else:
            with np.errstate(over="ignore"):
                out[start:stop] = table[start:stop]

    run_split(convert, len(out), 3 * out[:1].size, n_jobs, multiple=16)
    return out


@lru_cache(maxsize=8)
def spread_out(n: int, count: int) -> Array:
    """`count` numbers below `n`, scattered evenly but with no period for the data to match."""
    steps = np.arange(min(count, n))
    jitter = steps * 0.6180339887498949 % 1
    return frozen(((steps + jitter) * (n / len(steps))).astype(np.intp))


def check_weights(weights: Any, n_rows: int) -> Array | None:
    if weights is None:
        return None
    weights = np.array(as_numbers(weights, "sample_weight"), np.float64)
    if weights.shape not in [(), (n_rows,)]:
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not (weights.min() >= 0 and weights.max() <= LARGEST_VALUE):
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise NoRowsError("sample_weight is all zero: at least one weight must be non-zero.")
    return weights if weights.ndim else np.full(n_rows, weights)


class Rows:
    """A checked table with optional weights. Rows of weight 0, or with no values, are left out.

    With `gaps`, NaN is a missing value; a column of nothing else has an empty range.
    """

    is_sparse = False
    stands_for = 0  # at least this many rows, if more are to come
    block_bytes = 1 << 23  # so that a block stays in the last-level cache between its passes
    device: Any = None  # PyTorch's, if the epochs run there

    def __init__(
        self,
        table: Table,
        weights: Any = None,
        columns: Sequence[Any] | None = None,
        n_jobs: int | None = None,
        gaps: bool = False,
    ) -> None:
        self.table, self.n_jobs = table, n_jobs
        self.n_features = table.shape[1]
        self.dtype = float_type(table.dtype)
        row_bytes = 1 if self.is_sparse else self.n_features * self.dtype.itemsize
        self.block_rows = min(BLOCK_ROWS, 1 + self.block_bytes // row_bytes)
        self.weights = check_weights(weights, len(table))
        self._kept: Array | None = None
        if self.weights is not None:
            self._keep(self.weights > 0)
        if len(self) * row_bytes <= COPY_BYTES or self.is_sparse:  # convert once, not each epoch
            self.table, self._kept = self._block(0, len(self)), None
        self.low, self.high, is_finite = self._range()
        gaps = gaps and not isinstance(table, SparseTable)
        self.has_gaps = gaps and not is_finite
        in_range = self.low.min() >= -LARGEST_VALUE and self.high.max() <= LARGEST_VALUE
        if not (in_range and (is_finite or gaps)):
            refuse_values(table, columns=columns, gaps=gaps)
        if self.has_gaps:
            self._keep(np.concatenate([_has_values(block) for block, _ in self.blocks()]))

    def __len__(self) -> int:
        return len(self.table if self._kept is None else self._kept)

    def __sizeof__(self) -> int:
        """What Dask goes by when it spills parts to disk."""
        return sum(getattr(value, "nbytes", 0) for value in vars(self).values())

    def total(self, task: Callable[..., Any], report: Callable[[int], None] | None = None) -> Any:
        """Add up the tuples that `task(part, its first row's number)` gives. Here is one part.

        A task that takes `report` tells it how many more rows are done.
        """
        return task(self, 0, report) if report else task(self, 0)

    def on_sample(self, count: int, task: Callable[[Array, Array | None], Any]) -> Any:
        """Call `task` on `sample(count)`, where the rows are."""
        return task(*self.sample(count))

    def divide_weights(self, unit: float) -> None:
        if self.weights is not None or unit != 1:
            self.weights = (np.ones(len(self)) if self.weights is None else self.weights) / unit

    def _keep(self, chosen: Array) -> None:
        if not chosen.any():
            raise NoRowsError("X has no values: every cell is missing.")
        if not chosen.all():
            self._kept = np.flatnonzero(chosen) if self._kept is None else self._kept[chosen]
            self.weights = self.weights_of(chosen)

    def _block(self, start: int, stop: int) -> Any:
        if self._kept is None:
            source = self.table[start:stop]
        else:
            source = self.pick(np.arange(start, min(stop, len(self))))
        return source if self.is_sparse else contiguous(source, self.dtype, self.n_jobs)

    def blocks(self) -> Iterator[tuple[Any, Array | None]]:
        """The rows and their weights, in blocks whose edges depend only on the table's shape."""
        for start in range(0, len(self), self.block_rows):
            stop = start + self.block_rows
            yield self._block(start, stop), self.weights_of(slice(start, stop))

    def pick(self, numbers: Array | slice) -> Table:
        """Rows by number, as they are stored. A slice may give a view."""
        if self._kept is not None:
            numbers = self._kept[numbers]
        if isinstance(numbers, slice):
            return self.table[numbers]
        if is_contiguous(self.table, self.dtype) and len(numbers) > 500:
            picked = np.empty((len(numbers), self.n_features), self.dtype)
            kernels(self.dtype).gather(
                cast("Array", self.table), np.ascontiguousarray(numbers, np.intp), picked
            )
            return picked
        # `take` is much the faster, but would first copy a whole table that is not contiguous.
        if is_contiguous(self.table, self.table.dtype):
            return cast("Array", self.table).take(numbers, 0)
        return self.table[numbers]

    def take(self, numbers: Array) -> Array:
        return contiguous(self.pick(numbers), self.dtype)

    def filled(self, rows: Array) -> Array:
        """Rows with each gap filled by its column's mean."""
        return np.where(np.isnan(rows), self.moments[0], rows) if self.has_gaps else rows

    def weights_of(self, numbers: Array | slice) -> Array | None:
        return None if self.weights is None else self.weights[numbers]

    def sample(self, count: int) -> tuple[Array, Array | None]:
        """All of a small table, or the same well-spread part of a large one, without gaps."""
        numbers = spread_out(len(self), count)
        return self.filled(self.take(numbers)), self.weights_of(numbers)

    def _range(self) -> tuple[Array, Array, bool]:
        low = np.full(self.n_features, np.inf, self.dtype)
        high, is_finite = -low, True
        for block, _ in self.blocks():
            run(ranging := kernels(self.dtype).Ranging(block, low, high), self.n_jobs)
            is_finite &= ranging.is_finite
        return low.astype(np.float64), high.astype(np.float64), is_finite

    def _power_sums(self, centre: Array, factors: Array) -> Array:
        """Each column's weighted sums of 1, y and y * y, for y = (x - centre) * factors."""
        sums = np.zeros((3, self.n_features // 8 * 8 + 8))
        for block, weights in self.blocks():
            kernels(self.dtype).add_moments(block, weights, centre, factors, sums)
        return sums[:, : self.n_features]

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """Each column's weighted mean and standard deviation."""
        centre, span = (self.low + self.high) / 2, np.maximum(self.high - self.low, 1e-300)
        (sums,) = self.total(partial(_power_sums, centre, 1 / span))
        mean, square = sums[1:] / sums[0]
        return centre + span * mean, span * np.sqrt(np.maximum(square - mean**2, 0))


class SparseRows(Rows):
    """Rows whose blocks stay sparse."""

    is_sparse = True
    table: SparseTable

    def _range(self) -> tuple[Array, Array, bool]:
        values, columns, _ = self.table.arrays()
        low = np.where(np.bincount(columns, minlength=self.n_features) < len(self), 0, np.inf)
        high = np.where(low, -np.inf, 0)
        np.fmin.at(low, columns, values)
        np.fmax.at(high, columns, values)
        return low, high, bool(np.isfinite(values).all())

    def _power_sums(self, centre: Array, factors: Array) -> Array:
        values, columns, starts = self.table.arrays()
        row_weights = np.ones(len(self)) if self.weights is None else self.weights
        weights, y = (
            row_weights.repeat(np.diff(starts)),
            (values - centre[columns]) * factors[columns],
        )
        stored = np.array([np.bincount(columns, weights * y**p, self.n_features) for p in range(3)])
        has_zeros = (self.low <= 0) & (self.high >= 0)
        zero = np.where(has_zeros, -centre, 0) * factors
        return stored + (row_weights.sum() - stored[0]) * has_zeros * zero ** np.c_[:3]


def make_rows(table: Table, *arguments: Any) -> Rows:
    is_thin = isinstance(table, SparseTable) and table.is_thin
    return (SparseRows if is_thin else Rows)(table, *arguments)


def pooled_moments(earlier: Array, rows: Rows) -> Array:
    """Each column's count, mean and standard deviation, from earlier ones and some more rows."""
    count, mean, deviation = earlier
    more = np.where(rows.low <= rows.high, len(rows), 0)
    with np.errstate(all="ignore"):  # a column with no values has no moments
        new_mean, new_deviation = np.where(more, rows.moments, 0)
    share, shift = more / np.maximum(count + more, 1), new_mean - mean
    parts = deviation * np.sqrt(1 - share), new_deviation * np.sqrt(share)
    spread = np.hypot(np.hypot(*parts), shift * np.sqrt(share * (1 - share)))
    return np.array([count + more, mean + share * shift, spread])


def add_up(one: tuple[Any, ...], other: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(a + b for a, b in zip(one, other, strict=True))


def _power_sums(centre: Array, factors: Array, rows: Rows, first: int) -> tuple[Array]:
    return (rows._power_sums(centre, factors),)


def _has_values(block: Array) -> Array:
    has_values = ~np.isnan(block[:, 0])
    doubtful = np.flatnonzero(~has_values)
    has_values[doubtful] = ~np.isnan(block[doubtful]).all(axis=1)
    return has_values

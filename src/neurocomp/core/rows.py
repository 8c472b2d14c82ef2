"""Training rows, as the drivers read them: a block at a time, or by number."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import (
    LARGEST_VALUE,
    Array,
    as_numbers,
    float_type,
    frozen,
    refuse_values,
)
from neurocomp.core.threads import run_split

BLOCK_BYTES = 1 << 25
COPY_BYTES = 1 << 26
BLOCK_ROWS = 1 << 20


def is_contiguous(table: Array, dtype: np.dtype[Any]) -> bool:
    return bool(table.dtype == dtype and table.flags.c_contiguous and table.flags.aligned)


def contiguous(table: Array, dtype: np.dtype[Any]) -> Array:
    """The table as the kernels read it, without a copy if it is so already."""
    if is_contiguous(table, dtype):
        return table
    with np.errstate(over="ignore"):
        return np.array(table, dtype, order="C")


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
        raise ValueError("sample_weight is all zero: at least one weight must be non-zero.")
    return weights if weights.ndim else np.full(n_rows, weights)


class Rows:
    """A checked table with optional weights. Rows of weight 0 are left out."""

    def __init__(
        self,
        table: Array,
        weights: Any = None,
        columns: Sequence[Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.table, self.n_jobs = table, n_jobs
        self.n_features = table.shape[1]
        self.dtype = float_type(table.dtype)
        self.block_rows = min(
            BLOCK_ROWS, 1 + BLOCK_BYTES // (self.n_features * self.dtype.itemsize)
        )
        self.weights = check_weights(weights, len(table))
        self._kept = None
        if self.weights is not None and not self.weights.all():
            self._kept = np.flatnonzero(self.weights)
            self.weights = self.weights[self._kept]
        if (
            len(self) * self.n_features * self.dtype.itemsize <= COPY_BYTES
        ):  # small enough to convert once, not every epoch
            self.table, self._kept = self._block(0, len(self)), None
        self.low, self.high = self._range()
        if not (self.low.min() >= -LARGEST_VALUE and self.high.max() <= LARGEST_VALUE):
            refuse_values(table, columns=columns)

    def __len__(self) -> int:
        return len(self.table if self.weights is None else self.weights)

    def _block(self, start: int, stop: int) -> Array:
        if self._kept is not None:
            return self.take(np.arange(start, min(stop, len(self))))
        source = self.table[start:stop]
        if is_contiguous(source, self.dtype):
            return source
        block = np.empty(source.shape, self.dtype)

        def convert(start: int, stop: int) -> None:
            block[start:stop] = source[start:stop]

        run_split(convert, len(block), 3 * self.n_features, self.n_jobs)
        return block

    def blocks(self) -> Iterator[tuple[Array, Array | None]]:
        """The rows and their weights, in blocks whose edges depend only on the table's shape."""
        for start in range(0, len(self), self.block_rows):
            stop = start + self.block_rows
            yield self._block(start, stop), self.weights_of(slice(start, stop))

    def take(self, numbers: Array) -> Array:
        if self._kept is not None:
            numbers = self._kept[numbers]
        # `take` is much the faster, but would first copy a whole table that is not contiguous.
        whole = is_contiguous(self.table, self.table.dtype)
        return contiguous(self.table.take(numbers, 0) if whole else self.table[numbers], self.dtype)

    def weights_of(self, numbers: Array | slice) -> Array | None:
        return None if self.weights is None else self.weights[numbers]

    def sample(self, count: int) -> tuple[Array, Array | None]:
        """All of a small table, or the same well-spread part of a large one each time."""
        numbers = spread_out(len(self), count)
        return self.take(numbers), self.weights_of(numbers)

    def _range(self) -> tuple[Array, Array]:
        low = np.full(self.n_features, np.inf, self.dtype)
        high = -low
        for block, _ in self.blocks():
            if not kernels(self.dtype).widen_range(block, low, high):
                low[:] = np.nan
                break
        return low.astype(np.float64), high.astype(np.float64)

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """Each column's weighted mean and standard deviation."""
        centre, span = (self.low + self.high) / 2, np.maximum(self.high - self.low, 1e-300)
        sums = np.zeros((2, self.n_features))
        for block, weights in self.blocks():
            kernels(self.dtype).add_moments(block, weights, centre, 1 / span, sums)
        mean, square = sums / (len(self) if self.weights is None else self.weights.sum())
        return centre + span * mean, span * np.sqrt(np.maximum(square - mean**2, 0))

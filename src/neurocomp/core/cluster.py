"""Rows that Dask holds. Our kernels run where the rows are, and only totals come back."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial, reduce
from typing import Any
from uuid import uuid4

import dask
import numpy as np

from neurocomp.core.checks import Array, UnusableValueError, as_numbers, as_table, float_type
from neurocomp.core.elsewhere import is_dask
from neurocomp.core.rows import NoRowsError, Rows, add_up, contiguous, spread_out

FAN_IN = 8


def stand_in(X: Any) -> Any:
    """One row with the columns of X, on which to check them."""
    if X.ndim != 2 or np.isnan(X.shape[1]):
        raise ValueError("X must be 2-D, rows by features, with a known number of features.")
    if not hasattr(X, "columns"):
        return np.zeros((1, X.shape[1]), X.dtype)
    import pandas as pd

    for name, dtype in X.dtypes.items():
        if dtype.kind not in "biuf":
            raise ValueError(f"The column {name!r} must hold only numbers, not {dtype}.")
    return pd.DataFrame(0, [0], X.columns).astype(X.dtypes.to_dict())


def lazily(method: Callable[[Any], Array], X: Any) -> Any:
    """A Dask array of `method`'s answers for the rows of X."""
    from dask import array

    example, shipped = np.asarray(method(stand_in(X))), _shipped(method)
    parts = _parts(X)
    lengths = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(parts)
    answers = [
        array.from_delayed(
            dask.delayed(_answer)(shipped, part, example[:0]), (n, *example.shape[1:]), meta=example
        )
        for part, n in zip(parts, lengths, strict=True)
    ]
    return array.concatenate(answers)


def fold(task: Callable[..., Any], merge: Callable[[Any, Any], Any], X: Any, *columns: Any) -> Any:
    """Merge `task(part, *its share of each column)` over the parts; None stands for nothing."""
    shipped = _shipped(task)
    shares = zip(_parts(X), *(_aligned(column, X) for column in columns), strict=True)
    return _tree(merge, [dask.delayed(_unless_empty)(shipped, *each) for each in shares]).compute()


class ClusterRows(Rows):
    """Each part is a `Rows` on a worker. The weights stay there too, so `weights` is None."""

    def __init__(
        self, X: Any, weights: Any, columns: Sequence[Any] | None, n_jobs: int | None, gaps: bool
    ) -> None:
        self.n_features, self.n_jobs = X.shape[1], n_jobs
        self.dtype = float_type(as_table(stand_in(X)).dtype)
        self.weights, self._weight_unit = None, 1.0
        # Dask already runs a task on each core.
        check = dask.delayed(partial(_checked, columns=columns, n_jobs=n_jobs or 1, gaps=gaps))
        shares = zip(_parts(X), _aligned(weights, X), strict=True)
        parts = [check(number, *share) for number, share in enumerate(shares)]
        if _has_cluster():  # which keeps each part's recipe, for when a worker is lost
            parts = dask.persist(*parts)
        facts = dask.compute(*map(dask.delayed(_facts), parts))
        self._parts = [part for part, fact in zip(parts, facts, strict=True) if fact]
        if not self._parts:
            raise NoRowsError("X has no rows to train on: none has both values and weight.")
        lengths, lows, highs, have_gaps = zip(*filter(None, facts), strict=True)
        self._edges = np.cumsum([0, *lengths]).tolist()
        self.low, self.high = np.min(lows, axis=0), np.max(highs, axis=0)
        self.has_gaps = any(have_gaps)

    def __len__(self) -> int:
        return self._edges[-1]

    def blocks(self) -> Iterator[tuple[Any, Array | None]]:
        raise TypeError("Dask rows are read only on the workers: use algorithm='batch'.")

    def pick(self, numbers: Any) -> Array:
        return self._gathered(numbers).compute()[0]

    def total(self, task: Callable[..., Any], report: Callable[[int], None] | None = None) -> Any:
        run, shipped = dask.delayed(_run), _shipped(task)
        totals = [
            run(shipped, part, first, self._weight_unit)
            for part, first in zip(self._parts, self._edges, strict=False)
        ]
        result = _tree(add_up, totals).compute()
        if report:
            report(len(self))
        return result

    def on_sample(self, count: int, task: Callable[[Array, Array | None], Any]) -> Any:
        fill = self.moments[0] if self.has_gaps else None
        gathered = self._gathered(spread_out(len(self), count))
        return dask.delayed(_on_filled)(_shipped(task), gathered, fill).compute()

    def divide_weights(self, unit: float) -> None:
        self._weight_unit = unit

    def _gathered(self, numbers: Array) -> Any:
        """Rows by number and their weights, brought together on one worker."""
        owners = np.searchsorted(self._edges, numbers, "right") - 1
        pieces = [
            dask.delayed(_taken)(self._parts[owner], numbers[owners == owner] - self._edges[owner])
            for owner in np.unique(owners)
        ]
        return dask.delayed(_joined)(pieces, np.argsort(owners, kind="stable"), self.dtype)


def _has_cluster() -> bool:
    return hasattr(getattr(dask.base.get_scheduler(), "__self__", None), "scheduler_info")


def _shipped(task: Any) -> Any:
    """One key in the graph, so that each worker gets one copy however many parts it has."""
    return dask.delayed(_Parcel(task), name=f"neurocomp-{uuid4().hex}", traverse=False)


class _Parcel:
    """Hides a function from Dask, which would call it."""

    def __init__(self, task: Callable[..., Any]) -> None:
        self.task = task


def _parts(X: Any) -> list[Any]:
    if hasattr(X, "chunks") and X.ndim == 2 and len(X.chunks[1]) > 1:
        X = X.rechunk({1: -1})
    return list(np.ravel(X.to_delayed()) if hasattr(X, "chunks") else X.to_delayed())


def _aligned(column: Any, X: Any) -> list[Any]:
    """Values for each row, cut where X is cut."""
    from dask import array

    n_parts = len(X.chunks[0]) if hasattr(X, "chunks") else X.npartitions
    if not is_dask(column):
        if column is None or (column := as_numbers(column, "A value for each row")).ndim == 0:
            return [column] * n_parts
    elif _cuts(column) == _cuts(X):
        return _parts(column)
    if not hasattr(column, "chunks"):
        column = column.to_dask_array(lengths=True) if is_dask(column) else array.asarray(column)
    elif None in _cuts(column):
        column = column.copy().compute_chunk_sizes()
    lengths = _cuts(X)
    if None in lengths:
        lengths = dask.compute(*map(dask.delayed(len), _parts(X)))
    if len(column) != sum(lengths):
        raise ValueError(f"There are {len(column):,} values, but X has {sum(lengths):,} rows.")
    return _parts(column.rechunk({0: tuple(lengths)}))


def _cuts(X: Any) -> tuple[Any, ...]:
    """The length of each part, or None where Dask does not know it."""
    if not hasattr(X, "chunks"):
        return (None,) * X.npartitions
    return tuple(None if np.isnan(n) else n for n in X.chunks[0])


def _tree(merge: Callable[[Any, Any], Any], results: list[Any]) -> Any:
    """The order of merging is fixed, so the bits do not depend on which worker did what."""
    merged = dask.delayed(partial(_merged, merge))
    while len(results) > 1:
        results = [merged(*results[at : at + FAN_IN]) for at in range(0, len(results), FAN_IN)]
    return results[0]


# The rest runs on the workers.


def _merged(merge: Callable[[Any, Any], Any], *results: Any) -> Any:
    known = [result for result in results if result is not None]
    return reduce(merge, known) if known else None


def _answer(parcel: _Parcel, part: Any, nothing: Array) -> Array:
    return np.asarray(parcel.task(part)) if len(part) else nothing


def _unless_empty(parcel: _Parcel, part: Any, *columns: Any) -> Any:
    return parcel.task(part, *columns) if len(part) else None


def _checked(number: int, part: Any, weights: Any, **options: Any) -> Rows | None:
    try:
        return Rows(as_table(part), weights, **options) if len(part) else None
    except NoRowsError:
        return None
    except UnusableValueError as error:
        raise UnusableValueError(f"Part {number} of {error}") from None


def _facts(rows: Rows | None) -> tuple[int, Array, Array, bool] | None:
    return None if rows is None else (len(rows), rows.low, rows.high, rows.has_gaps)


def _run(parcel: _Parcel, rows: Rows, first: int, weight_unit: float) -> Any:
    if weight_unit != 1:
        rows = copy(rows)
        rows.divide_weights(weight_unit)
    return parcel.task(rows, first)


def _taken(rows: Rows, numbers: Array) -> tuple[Array, Array | None]:
    return rows.take(numbers), rows.weights_of(numbers)


def _joined(pieces: list[Any], places: Array, dtype: np.dtype[Any]) -> tuple[Array, Array | None]:
    tables, weights = zip(*pieces, strict=True)
    order = np.argsort(places)
    table = contiguous(np.concatenate(tables)[order], dtype)
    return table, None if weights[0] is None else np.concatenate(weights)[order]


def _on_filled(parcel: _Parcel, gathered: tuple[Array, Array | None], fill: Array | None) -> Any:
    table, weights = gathered
    return parcel.task(table if fill is None else np.where(np.isnan(table), fill, table), weights)

"""What each unit wins. `units` holds each row's winner, or -1 for a row that has none."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from neurocomp.analysis.space import blocks, dense, indexable
from neurocomp.core.checks import Array, as_numbers, check_choice, check_count
from neurocomp.core.rows import check_weights

ADDITIVE = ("mean", "sum", "count")
STATISTICS = (*ADDITIVE, "median", "min", "max", "std", "var")


def hits(units: ArrayLike, n_units: int, sample_weight: ArrayLike | None = None) -> Array:
    """How many rows, or how much weight, each unit wins."""
    bins = _checked(units, n_units) + 1
    return np.bincount(bins, check_weights(sample_weight, len(bins)), n_units + 1)[1:]


def aggregate(
    units: ArrayLike,
    n_units: int,
    values: Any,
    how: str | Callable[[Array], float] = "mean",
    sample_weight: ArrayLike | None = None,
) -> Array:
    """A statistic of the values of each unit's rows, leaving out NaN.

    `values` is (n_rows,) or (n_rows, k), and the result (n_units,) or (n_units, k). `how` is
    "mean", "sum" or "count", which take weights; "median", "min", "max", "std" or "var" (both
    with divisor n); or a function of a 1-D array. Without values, a sum or a count is 0 and
    anything else NaN.
    """
    units = _checked(units, n_units)
    values = values.tocsr() if sparse.issparse(values) else as_numbers(values, "values")
    if values.ndim not in (1, 2) or values.shape[0] != len(units):
        raise ValueError(f"values has shape {values.shape}, but there are {len(units)} rows.")
    table = values.reshape(-1, 1) if values.ndim == 1 else values
    weights = check_weights(sample_weight, len(units))
    if not callable(how) and check_choice(how, "statistic", STATISTICS) in ADDITIVE:
        sums, counts = totals(units, n_units, table, weights)
        means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
        result = {"mean": means, "sum": sums, "count": counts}[how]
    elif weights is not None:
        raise ValueError(f"Only {', '.join(ADDITIVE)} take sample_weight, not {how!r}.")
    else:
        result = _by_group(units, n_units, table, how)
    return result.reshape(n_units, *values.shape[1:])


def members(units: ArrayLike, n_units: int) -> list[Array]:
    """For each unit, the numbers of its rows, rising."""
    units = _checked(units, n_units)
    ends = np.cumsum(np.bincount(units + 1, minlength=n_units + 1)).tolist()
    order = _order_by_unit(units, n_units)
    return [order[start:stop] for start, stop in pairwise(ends)]


def exemplars(units: ArrayLike, n_units: int, distances: ArrayLike, k: int = 1) -> Array:
    """Each unit's `k` nearest rows among its own, (n_units, k), nearest first; -1 pads."""
    units, distances = _checked(units, n_units), as_numbers(distances, "distances")
    if distances.shape != np.shape(units):
        raise ValueError(f"distances has shape {distances.shape}, but units {np.shape(units)}.")
    best = np.full((n_units, check_count(k, "k")), -1)
    for some, rows in _equal_groups(units, n_units, 1):
        ranks = np.argsort(distances[rows], axis=1, kind="stable")[:, :k]
        best[some, : rows.shape[1]] = np.take_along_axis(rows, ranks, axis=1)
    return best


def with_gaps_last(X: Any, distances: Array) -> Array:
    """Keys that rank rows by gaps, then distance: a row with few values is near to everything."""
    table = indexable(X)
    if sparse.issparse(table):
        return distances
    gaps = np.concatenate([np.isnan(table[rows]).sum(axis=1) for rows in blocks(*table.shape)])
    return distances + gaps * 3 * (np.nanmax(np.abs(distances), initial=0) or 1)


def encode_labels(labels: ArrayLike, n_rows: int) -> tuple[Array, Array]:
    """The sorted classes, and each row's index into them: -1 for None or NaN."""
    import pandas as pd

    column = np.asarray(labels, object if isinstance(labels, list | tuple) else None)
    if column.shape != (n_rows,):
        raise ValueError(f"labels has shape {column.shape}, but there are {n_rows} rows.")
    codes, classes = pd.factorize(column, sort=True)
    return classes, codes


def label_counts(
    units: ArrayLike, n_units: int, labels: ArrayLike, sample_weight: ArrayLike | None = None
) -> tuple[Array, Any]:
    """The sorted classes, and a sparse (n_units, n_classes) array of each one's rows by unit."""
    units = _checked(units, n_units)
    classes, codes = encode_labels(labels, len(units))
    weights = check_weights(1 if sample_weight is None else sample_weight, len(units))
    assert weights is not None
    kept = (units >= 0) & (codes >= 0) & (weights > 0)
    shape = n_units, len(classes)
    return classes, sparse.csr_array((weights[kept], (units[kept], codes[kept])), shape)


def unit_labels(
    units: ArrayLike, n_units: int, labels: ArrayLike, sample_weight: ArrayLike | None = None
) -> Array:
    """Each unit's most frequent label, the first in sorted order on a tie; None if it has none."""
    classes, counts = label_counts(units, n_units, labels, sample_weight)
    best, cells = np.full(n_units, None), counts.tocoo()
    order = np.lexsort((cells.col, -cells.data, cells.row))
    firsts = order[np.diff(cells.row[order], prepend=-1) > 0]
    best[cells.row[firsts]] = classes[cells.col[firsts]]
    return best


def purity(
    units: ArrayLike, n_units: int, labels: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """The share of labelled rows that have their unit's most frequent label."""
    counts = label_counts(units, n_units, labels, sample_weight)[1]
    return float(counts.max(axis=1).sum() / counts.sum()) if counts.nnz else np.nan


def _checked(units: ArrayLike, n_units: int) -> Array:
    units = np.asarray(units)
    if units.ndim != 1 or units.dtype.kind not in "iu" or not units.size:
        raise ValueError("units must be one whole number for each row, as `predict` gives.")
    if not -1 <= units.min() <= units.max() < check_count(n_units, "n_units"):
        raise ValueError(f"units must be from 0 to {n_units - 1}, or -1 for none.")
    return units.astype(np.intp, copy=False)


def _order_by_unit(units: Array, n_units: int) -> Array:
    # NumPy sorts 16-bit numbers in linear time.
    return np.argsort(units.astype(np.int16) if n_units <= 1 << 15 else units, kind="stable")


def _equal_groups(units: Array, n_units: int, width: int) -> Iterator[tuple[Array, Array]]:
    """Units that have equally many rows, and a table of those, so that NumPy takes them at once."""
    counts, order = np.bincount(units + 1, minlength=n_units + 1), _order_by_unit(units, n_units)
    starts, counts = counts.cumsum()[:-1], counts[1:]
    by_count = np.argsort(counts, kind="stable")
    for some in np.split(by_count, np.flatnonzero(np.diff(counts[by_count])) + 1):
        if count := int(counts[some[0]]):
            for part in blocks(len(some), count * width):
                yield some[part], order[starts[some[part], None] + np.arange(count)]


def totals(units: Array, n_units: int, table: Any, weights: Array | None) -> tuple[Array, Array]:
    """By unit and column, the weighted sum of the values that are present, and their weight."""
    weights = np.where(units >= 0, 1.0 if weights is None else weights, 0)

    def by_unit(rows: slice, cells: Any) -> Array:
        starts = np.arange(cells.shape[0] + 1)
        entries = weights[rows], np.maximum(units[rows], 0), starts
        return dense(sparse.csc_array(entries, (n_units, cells.shape[0])) @ cells)

    if sparse.issparse(table):
        known, gaps = table.astype(np.float64), table.astype(np.float64)
        gaps.data = np.isnan(known.data).astype(np.float64)
        known.data[gaps.data > 0] = 0
        everything = by_unit(slice(None), np.ones((len(units), 1)))
        return by_unit(slice(None), known), everything - by_unit(slice(None), gaps)
    sums, counts = np.zeros((2, n_units, table.shape[1]))
    step = max(n_units, next(blocks(*table.shape)).stop)  # each block pays for adding to the sums
    for start in range(0, len(table), step):
        rows = slice(start, start + step)
        present = ~np.isnan(cells := dense(table[rows]))
        is_whole = present.all()
        sums += by_unit(rows, cells if is_whole else np.where(present, cells, 0))
        counts += by_unit(rows, present[:, :1] if is_whole else present)
    return sums, counts


def _by_group(units: Array, n_units: int, table: Any, how: Any) -> Array:
    result = np.full((n_units, table.shape[1]), np.nan)
    function = how if callable(how) else getattr(np, how)
    for some, rows in _equal_groups(units, n_units, table.shape[1]):
        cells = dense(table[rows.ravel()]).reshape(*rows.shape, -1)
        if not callable(how):
            result[some] = function(cells, axis=1)  # which is NaN where there is a gap
        for i, column in zip(*np.nonzero(np.isnan(result[some])), strict=True):
            if len(present := cells[i, ~np.isnan(cells[i, :, column]), column]):
                result[some[i], column] = function(present)
    return result

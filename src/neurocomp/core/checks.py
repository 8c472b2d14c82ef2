"""Checks on what callers pass, with messages that name the cause."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from neurocomp.core.sparse import SparseTable, is_sparse

type Array = NDArray[Any]
type Table = Array | SparseTable

LARGEST_VALUE = 1e150  # so that products and sums of values stay finite
MOST_UNITS = 1 << 22  # lanes count units in float32
MOST_WEIGHTS = 1 << 31
LARGEST_COUNT = 1 << 62  # so that the sum of two fits the kernels' integers


def as_numbers(values: Any, name: str) -> Array:
    """An array of real numbers, without a copy if it is one already."""
    if type(values) is np.ndarray and values.dtype.kind in "biuf":
        return values
    if is_sparse(values):
        raise TypeError(f"{name} is sparse, but dense data is required: use {name}.toarray().")
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked cells: mark missing values with NaN instead.")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            if hasattr(values, "iloc"):  # pandas has a missing value of its own
                array = values.to_numpy(object, na_value=np.nan)
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must hold only numbers: {error}") from None
    except OverflowError:
        raise ValueError(f"{name} has a number beyond the limit of {LARGEST_VALUE:g}.") from None
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} is {array.dtype}.")
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold only numbers, not {array.dtype.name}.")
    return array


def as_table(values: Any, name: str = "X") -> Array:
    """A two-dimensional array of real numbers that is not empty."""
    table = as_numbers(values, name)
    _check_extent(table, name)
    return table


def as_row(values: Any, n_features: int) -> Array:
    row = as_numbers(values, "x")
    if row.shape != (n_features,):
        raise ValueError(f"x must be one row of {n_features} features, not shape {row.shape}.")
    return np.array(row, float_type(row.dtype))


def check_out(out: Any, shape: tuple[int, ...], dtype: type) -> Array:
    fits = isinstance(out, np.ndarray) and out.shape == shape and out.dtype == dtype
    if not (fits and out.flags.carray):
        raise ValueError(
            f"out must be a writable, contiguous {np.dtype(dtype)} array of shape {shape}."
        )
    return out


def as_any_table(values: Any, name: str = "X") -> Table:
    """As `as_table`, but a sparse matrix stays sparse."""
    if isinstance(values, SparseTable):
        return values
    if type(values) is np.ndarray or not is_sparse(values):
        return as_table(values, name)
    _check_extent(values, name)
    table = SparseTable.checked(values)
    as_numbers(table.matrix.data, name)
    return table


def _check_extent(table: Any, name: str) -> None:
    if table.ndim != 2:
        raise ValueError(
            f"{name} must be 2-D, rows by features, but has shape {table.shape}. Reshape your data "
            "with .reshape(-1, 1) if it is one feature, or .reshape(1, -1) if it is one row."
        )
    if 0 in table.shape:
        what = "feature(s)" if table.shape[0] else "sample(s)"
        raise ValueError(
            f"{name} is empty: it has 0 {what} (shape={table.shape}) while a minimum of 1 is "
            "required."
        )


def float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type that values of this type are computed in."""
    return np.dtype(np.float32 if dtype.char == "f" else np.float64)


class UnusableValueError(ValueError):
    """A cell is missing, infinite or too large."""


def refuse_values(
    table: Table, name: str = "X", columns: Sequence[Any] | None = None, gaps: bool = False
) -> NoReturn:
    """Raise an error that names the first cell that a kernel could not use."""
    for row, column, value in _unusable_cells(table, gaps):
        what = "NaN (a missing value)" if np.isnan(value) else "infinity"
        if np.isfinite(value):
            what = f"{value:g}, which is beyond the limit of {LARGEST_VALUE:g},"
        label = column if columns is None else repr(columns[column])
        raise UnusableValueError(f"{name} contains {what} in row {row}, column {label}.")
    raise ValueError(f"{name} has a row so far from every unit that its distance overflows.")


def _unusable_cells(table: Table, gaps: bool) -> Iterator[tuple[int, int, float]]:
    if isinstance(table, SparseTable):
        values, columns, starts = table.arrays()
        for at in np.flatnonzero(~(np.abs(values) <= LARGEST_VALUE)):
            yield int(np.searchsorted(starts, at, "right")) - 1, columns[at], values[at]
        return
    step = max(1, (1 << 20) // table.shape[1])
    for start in range(0, len(table), step):
        block = np.asarray(table[start : start + step], np.float64)
        unusable = np.abs(block) > LARGEST_VALUE if gaps else ~(np.abs(block) <= LARGEST_VALUE)
        for row, column in np.argwhere(unusable):
            yield start + int(row), int(column), block[row, column]


def check_count(value: Any, name: str, least: int = 1, most: float = LARGEST_COUNT) -> int:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_whole and least <= int(value) <= most):
        is_open = most == LARGEST_COUNT and not (is_whole and value > most)
        span = f"of at least {least}" if is_open else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def check_number(value: Any, name: str, least: float = 0, most: float = np.inf) -> float:
    with suppress(OverflowError):
        if isinstance(value, Real) and least <= float(value) <= most and math.isfinite(value):
            return float(value)
    span = f"of at least {least:g}" if most == np.inf else f"from {least:g} to {most:g}"
    raise ValueError(f"{name} must be a finite number {span}, not {value!r}.")


def check_size(n_units: int, n_features: int = 1) -> None:
    if n_units > MOST_UNITS:
        raise ValueError(f"{n_units:,} units are more than the limit of {MOST_UNITS:,}.")
    if n_units * n_features > MOST_WEIGHTS:
        raise ValueError(
            f"{n_units:,} units of {n_features:,} features are more than the limit of "
            f"{MOST_WEIGHTS:,} weights."
        )


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    close = get_close_matches(str(value).lower(), choices, cutoff=0.65)
    hint = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
    raise ValueError(f"Unknown {name} {value!r}.{hint} The choices are: {', '.join(choices)}.")


def frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array

"""Columns: finding the one that a user means, and telling measurements from text and names."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurocomp.core.checks import Array
from neurocomp.io.table_cells import (
    MISSING,
    Notation,
    is_missing,
    is_number,
    is_word,
    resembles_number,
)

_THING = (
    "row|line|record|case|sample|serial|seq|obs|item|order|account|customer|client|user|patient"
    "|subject|participant|student|employee|passenger|product|station|phone|zip|post|postal"
)
_TELLING_NAMES = {
    "an identifier": (
        rf"(.* )?(id|uid|uuid)|id .*|({_THING}) ?(id|no|nr|num|number|index|code|#)"
        r"|index|idx|row|row ?names?|no|nr|#|key|code|zip|unnamed \d+"
    ),
    "a rank": "rank|ranking",
    "a date": "(.* )?(date|timestamp)",
}
# Text keeps no cell formats, so there only its name tells a spreadsheet's date from an amount.
_DATE_NAME = re.compile(
    r"(.* )?(date|datetime|timestamp|datum|fecha|dob|birthday|birthdate)( .*)?"
    r"|(created|updated|modified|born)( at| on)?|when|day|month"
)
_SERIAL_DATES = 10_959, 73_051  # 1930 to 2100


def _fold(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(name.lstrip("#").replace("_", " ").split())


def listed(names: Sequence[str], limit: int = 12) -> str:
    """Join names for a message, cutting a long list short."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def match_columns(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    """Find each wanted name: exactly, or else whatever its letter case and spacing."""
    exact = set(names)
    folded: dict[str, list[str]] = {}
    for name in names:
        folded.setdefault(_fold(name), []).append(name)
    matches = [[name] if name in exact else folded.get(_fold(name), []) for name in wanted]

    unknown = [name for name, found in zip(wanted, matches, strict=True) if len(found) != 1]
    if unknown:
        close = difflib.get_close_matches(unknown[0], names, 1) if len(unknown) == 1 else []
        hint = f" (did you mean {close[0]!r}?)" if close else ""
        raise ValueError(
            f"no column is named {listed([repr(name) for name in unknown])}{hint}; "
            f"the columns are {listed(names)}"
        )
    return [found[0] for found in matches]


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced.lower()))


def why_named_apart(name: str) -> str | None:
    """Say what a column's name suggests that it holds, if that is no measurement."""
    words = _words(name)
    kinds = (kind for kind, pattern in _TELLING_NAMES.items() if re.fullmatch(pattern, words))
    return next((f"named like {kind}" for kind in kinds), None)


def why_no_measurement(name: str, values: Array, is_first: bool) -> str | None:
    """Say why a numeric column is empty or names its rows, or return None if it measures them."""
    known = values[~np.isnan(values)] if _DATE_NAME.fullmatch(_words(name)) else values[:0]
    if len(known) and _SERIAL_DATES[0] <= known.min() and known.max() <= _SERIAL_DATES[1]:
        return "dates, as a spreadsheet numbers them"
    if any(np.any(part > np.floor(part)) for part in (values[:100], values)):
        return None
    if np.isnan(values).all():
        return "empty"
    if reason := why_named_apart(name):
        return reason
    n_rows, low = len(values), values.min()
    if n_rows >= 4 and values.max() == low + n_rows - 1:
        # In a short table a small count may well take each value once by chance.
        in_order = values if n_rows < 20 else np.sort(values)
        if (is_first or low in (0, 1)) and np.all(np.diff(in_order) == 1):
            return "a row number"
    if is_first and n_rows >= 20 and np.all(values[1:] > values[:-1]):
        return "rises on every row, like a row number"
    return None


def why_text(cells: pd.Series) -> str | None:
    """Describe a column that is mostly words; one that is mostly numbers must be all numbers."""
    if cells.dtype.kind in "iuf":
        return None
    filled = cells[~cells.isin(MISSING)]
    sample = [cell for cell in filled.iloc[:: len(filled) // 1000 + 1] if not is_missing(cell)]
    if 2 * sum(map(resembles_number, sample)) >= len(sample):
        return why_named_apart(str(cells.name)) if any(map(is_word, sample)) else None
    if not any(map(is_number, sample)):
        return "text"
    return f"mostly text, such as {next(filter(is_word, sample))!r}"


def numbers(cells: pd.Series, notation: Notation) -> Array:
    """The column as float64, with NaN for gaps. Any other cell is an error."""
    if cells.dtype.kind in "iuf":
        values: Array = cells.to_numpy(np.float64, na_value=np.nan)
    else:
        values = np.full(len(cells), np.nan)
        if notation.decimal == ".":
            values[:] = pd.to_numeric(cells, errors="coerce")
        unread = np.isnan(values)
        readings = {cell: notation.read(cell) for cell in cells[unread].unique()}
        if strays := [cell for cell, value in readings.items() if value is None]:
            raise ValueError(_describe_stray(cells, strays[0]))
        values[unread] = cells[unread].map(readings)
    if (infinite := np.isinf(values)).any():
        row = cells.index[infinite.argmax()]
        raise ValueError(f"row {row}, column {cells.name!r}: the value is infinite")
    return values


def _describe_stray(cells: pd.Series, stray: str) -> str:
    row = cells.index[cells == stray][0]
    place = f"row {row}, column {cells.name!r}: {stray!r}"
    if is_number(stray):
        return (
            f"{place} depends on which mark is the decimal one; "
            "pass --decimal . or --decimal , or correct the cell"
        )
    if why_text(cells) == "text":
        return f"{place} is not a number; the column holds text, which can serve only as classes"
    advice = "correct the cell, or train without the column (--ignore)"
    if row in cells.index[:3]:
        advice += "; if the row is no data, delete it or name the header with --header-row"
    return f"{place} is not a number; {advice}"

"""Run pandas' C parser over a table whose layout is known."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from neurocomp.io.table_cells import MISSING
from neurocomp.io.table_layout import WHITESPACE, Layout

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


class Source(NamedTuple):
    """UTF-8 for pandas to read, and how many of its lines to skip."""

    data: Path | bytes
    skip: int


def choose_source(path: Path, text: str, encoding: str, layout: Layout) -> Source:
    # pandas reads a path on several threads, but miscounts anything more than a plain header.
    plain = re.fullmatch(r"([^\r\n]+\r?\n)?", layout.preamble)
    if plain and encoding in ("ascii", "utf_8") and path.is_file():
        return Source(path.absolute(), layout.first_row - 1)
    return Source(text[len(layout.preamble) :].encode(), 0)


def column_names(layout: Layout) -> list[str]:
    """The header's names, with ``column1``, ``column2``, ... where it gives none."""
    header = layout.header or [""] * Counter(map(len, layout.sample)).most_common(1)[0][0]
    names = [name or f"column{position}" for position, name in enumerate(header, 1)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} columns are named {name!r}; give each a name of its own")
    return names


def parse(source: Source, layout: Layout, as_text: Collection[str]) -> pd.DataFrame:
    """Read the rows of data, indexed by their row numbers in the file.

    A column comes back as text if it is in ``as_text`` or holds anything but plain numbers and
    the common spellings of a gap.
    """
    names = column_names(layout)
    frame = _read_csv(source, layout, as_text)
    again = {
        name
        for name, dtype in frame.dtypes.items()
        if name not in as_text and dtype.kind not in "iuf"
    }
    if names[0] not in as_text and len(_empty_rows(frame)):
        again.add(names[0])  # only its text tells an empty row from a row of NA
    if again:
        frame = _read_csv(source, layout, {*as_text, *again})

    if len(empty := _empty_rows(frame)):
        frame = frame.drop(index=empty)
    if layout.separator == WHITESPACE and len(short := frame.index[frame[names[-1]] == ""]):
        raise ValueError(_wrong_width(short[0], "fewer", len(names)))
    return _without_totals(frame)


def _read_csv(source: Source, layout: Layout, as_text: Collection[str]) -> pd.DataFrame:
    names = column_names(layout)
    # Spare columns catch rows that run over, which pandas would sometimes cut short in silence.
    spare = list(range(len(names), max(len(names), *map(len, layout.sample)) + 1))
    gaps = list(MISSING)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                source.data if isinstance(source.data, Path) else io.BytesIO(source.data),
                compression=None,
                skiprows=source.skip,
                sep=r"\s+" if layout.separator == WHITESPACE else layout.separator,
                decimal=layout.notation.decimal,
                names=[*names, *spare],
                index_col=False,
                dtype=dict.fromkeys(as_text, str),
                keep_default_na=False,
                na_values={name: gaps for name in names if name not in as_text}
                | {position: [""] for position in spare},
                skipinitialspace=True,
                skip_blank_lines=False,
            )
    except pd.errors.ParserError as error:
        unseen = layout.first_row - 1 - source.skip
        if found := re.search(r"fields in line (\d+)", str(error)):
            problem = _wrong_width(unseen + int(found[1]), "more", len(names))
        elif found := re.search(r"inside string starting at row (\d+)", str(error)):
            problem = f"a quote in row {unseen + int(found[1]) + 1} is never closed"
        else:
            problem = str(error).strip()
        raise ValueError(problem) from error

    frame.index += layout.first_row
    if len(long := frame.index[frame[spare].notna().any(axis="columns")]):
        raise ValueError(_wrong_width(long[0], "more", len(names)))
    for name in as_text:
        frame[name] = frame[name].fillna("").str.strip()
    return frame.drop(columns=spare)


def _wrong_width(row: int, comparison: str, n_columns: int) -> str:
    return (
        f"row {row} has {comparison} cells than the table's {n_columns} column(s); "
        "correct the row, or check --separator and --header-row"
    )


def _empty_rows(frame: pd.DataFrame) -> pd.Index:
    rows = np.arange(len(frame))
    for name in frame:
        cells = frame[name].iloc[rows]
        rows = rows[(cells.isna() | (cells == "")).to_numpy()]
        if not len(rows):
            break
    return frame.index[rows]


def _without_totals(frame: pd.DataFrame) -> pd.DataFrame:
    if len(frame) > 2:
        name, cell = next(((n, c) for n, c in frame.iloc[-1].items() if c != ""), ("", ""))
        if _TOTAL.fullmatch(str(cell)) and (frame[name] == cell).sum() == 1:
            warnings.warn(f"left out row {frame.index[-1]}, which holds totals", stacklevel=5)
            return frame.iloc[:-1]
    return frame

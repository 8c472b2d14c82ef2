"""Read a text table, and sort its columns into features and the rest."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurocomp.io.table_cells import (
    MISSING,
    Notation,
    is_missing,
    is_number,
    is_word,
    resembles_number,
)
from neurocomp.io.table_columns import listed, match_columns, why_identifier, why_named_apart
from neurocomp.io.table_layout import WHITESPACE, Layout, find_layout
from neurocomp.io.table_parser import Source, choose_source, column_names, parse

Numbers = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Table:
    """A file's columns by role. Every index holds row numbers as a spreadsheet shows them.

    Attributes
    ----------
    features : DataFrame of float64
        The columns to train on, with NaN for gaps.
    others : DataFrame of str
        Every other column, as the file spells it.
    left_out : dict
        Why each of the other columns is not a feature.
    labels : Series of str, or None
    weights : Series of float64, or None
    has_header : bool
        False if the file names no columns, so that they are ``column1``, ``column2``, ...
    """

    features: pd.DataFrame = field(repr=False)
    others: pd.DataFrame = field(repr=False)
    left_out: dict[str, str]
    labels: pd.Series | None = field(repr=False)
    weights: pd.Series | None = field(repr=False)
    has_header: bool


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    label: str | None = None,
    weight: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
) -> Table:
    """Read a CSV, TSV or whitespace-separated file.

    Parameters
    ----------
    path : path-like
    columns : sequence of str, optional
        The features, in this order. By default, every numeric column but identifiers.
    ignore : sequence of str
        Columns that are not features.
    label, weight : str, optional
        The column of class labels, and the column of row weights.
    separator : str, optional
        One character, ``"tab"``, or ``"space"`` for any run of blanks. Detected by default.
    decimal : {".", ","}, optional
        The decimal mark; the other mark may then group thousands. Detected by default.
    header_row : int, optional
        The row of column names, counted from 1, or 0 for none. Detected by default.

    Raises
    ------
    ValueError
        If the file is ambiguous or malformed. The message names the file, the place and the way
        out; ``--header-row`` in it stands for ``header_row``, and so on.
    """
    try:
        source, layout = _inspect(Path(path), separator, decimal, header_row)
        return _read(source, layout, columns, ignore, label, weight)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def _inspect(
    path: Path, separator: str | None, decimal: str | None, header_row: int | None
) -> tuple[Source, Layout]:
    decoded = charset_normalizer.from_path(path, preemptive_behaviour=False).best()
    if decoded is None:
        raise ValueError("this is not a text file; save the table as CSV")
    text = str(decoded)
    layout = find_layout(text, separator, decimal, header_row)
    return choose_source(path, text, decoded.encoding, layout), layout


def _read(
    source: Source,
    layout: Layout,
    columns: Sequence[str] | None,
    ignore: Sequence[str],
    label: str | None,
    weight: str | None,
) -> Table:
    names = column_names(layout)

    def match(wanted: str | Sequence[str] | None) -> list[str]:
        try:
            return match_columns([wanted] if isinstance(wanted, str) else wanted or [], names)
        except ValueError as error:
            if layout.header is None:
                raise ValueError(f"there is no header row, so {error}") from None
            raise

    chosen, labelled, weighted = match(columns), match(label), match(weight)
    for name, count in Counter(chosen + labelled + weighted).items():
        if count > 1:
            raise ValueError(f"column {name!r} is given twice in --columns, --label and --weight")
    left_out = {} if columns is None else dict.fromkeys(set(names) - set(chosen), "not asked for")
    left_out |= dict.fromkeys(match(ignore), "ignored")
    left_out |= dict.fromkeys(labelled, "the label") | dict.fromkeys(weighted, "the weight")
    titles = zip(names, layout.header or names, strict=True)
    unnamed = [name for name, title in titles if not title]
    if columns is None:
        left_out = dict.fromkeys(unnamed, "has no name, like an index") | left_out

    # Foreseeing the text columns only saves a second pass: every row has its say below.
    as_text = {*left_out, *_foreseen_text(layout, names, find_identifiers=columns is None)}
    frame = parse(source, layout, as_text)
    features = {}
    for name in chosen or names:
        if name in left_out:
            continue
        if columns is None and (reason := _why_text(frame[name])):
            left_out[name] = reason
            continue
        values = _numbers(frame[name], layout.notation)
        if columns is None and (reason := _why_no_measurement(name, values, name == names[0])):
            left_out[name] = reason
        else:
            features[name] = values
    if not features:
        reasons = listed([f"{name} ({reason})" for name, reason in left_out.items()])
        raise ValueError(f"no numeric column is left to use: {reasons}")

    if not as_text.issuperset(left_out):
        frame = parse(source, layout, left_out)
    padding = {name for name in unnamed if name in left_out and (frame[name] == "").all()}
    others = [name for name in names if name in left_out and name not in padding]
    return Table(
        features=pd.DataFrame(features, index=frame.index, copy=False),
        others=frame[others],
        left_out={name: left_out[name] for name in others},
        labels=frame[labelled[0]] if labelled else None,
        weights=_weights(frame[weighted[0]], layout.notation) if weighted else None,
        has_header=layout.header is not None,
    )


def _foreseen_text(layout: Layout, names: list[str], find_identifiers: bool) -> list[str]:
    """The columns whose first cells suggest that their spelling will be needed."""
    # Blanks leave no trace of a lost cell, except that the last column is empty.
    foreseen = [names[-1]] if layout.separator == WHITESPACE else []
    for position, name in enumerate(names):
        cells = [row[position] for row in layout.sample[:50] if position < len(row)]
        values = np.array([layout.notation.read(cell) for cell in cells], dtype=np.float64)
        if any(map(is_word, cells)) or (
            find_identifiers and _why_no_measurement(name, values, position == 0)
        ):
            foreseen.append(name)
    return foreseen


def _why_text(cells: pd.Series) -> str | None:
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


def _why_no_measurement(name: str, values: Numbers, is_first: bool) -> str | None:
    return "empty" if np.isnan(values).all() else why_identifier(name, values, is_first)


def _numbers(cells: pd.Series, notation: Notation) -> Numbers:
    if cells.dtype.kind in "iuf":
        values: Numbers = cells.to_numpy(np.float64)
    else:
        values = np.full(len(cells), np.nan)
        if notation.decimal == ".":
            values[:] = pd.to_numeric(cells, errors="coerce")
        unread = np.isnan(values)
        readings = {cell: notation.read(cell) for cell in cells[unread].unique()}
        if strays := [cell for cell, value in readings.items() if value is None]:
            raise ValueError(_describe_stray(cells, strays[0]))
        values[unread] = cells[unread].map(readings)
    if len(infinite := cells.index[np.isinf(values)]):
        raise ValueError(f"row {infinite[0]}, column {cells.name!r}: the value is infinite")
    return values


def _describe_stray(cells: pd.Series, stray: str) -> str:
    row = cells.index[cells == stray][0]
    place = f"row {row}, column {cells.name!r}: {stray!r}"
    if is_number(stray):
        return (
            f"{place} depends on which mark is the decimal one; "
            "pass --decimal . or --decimal , or correct the cell"
        )
    advice = "correct the cell, or train without the column (--ignore)"
    if row in cells.index[:3]:
        advice += "; if the row is no data, delete it or name the header with --header-row"
    return f"{place} is not a number; {advice}"


def _weights(cells: pd.Series, notation: Notation) -> pd.Series:
    weights = pd.Series(_numbers(cells, notation), index=cells.index, name=cells.name)
    if len(negative := weights.index[weights < 0]):
        raise ValueError(f"row {negative[0]}, column {cells.name!r}: a weight cannot be negative")
    return weights

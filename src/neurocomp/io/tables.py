"""Read a table in any format, and sort its columns into features and the rest."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from neurocomp.io import esom, som_pak, table_formats
from neurocomp.io.sheet import Sheet, spelled
from neurocomp.io.sources import Source, naming_the_file
from neurocomp.io.table_cells import Notation
from neurocomp.io.table_columns import (
    listed,
    match_columns,
    numbers,
    why_no_measurement,
    why_text,
)
from neurocomp.io.table_layout import find_layout, first_lines
from neurocomp.io.table_text import TextTable

_READERS = {
    ".npy": table_formats.read_npy,
    ".parquet": table_formats.read_parquet,
    ".pq": table_formats.read_parquet,
    ".fcs": table_formats.read_fcs,
}
_EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_LIBSVM = (".svm", ".libsvm", ".svmlight")
_LIBSVM_ROW = re.compile(rb"[-+.\d]+( \d+:[-+.\de]+){3}")
# Fewer than the gaps among numbers, since "none" or "-" can well be a class.
_NO_CLASS = ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL")


@dataclass(frozen=True, eq=False)
class Table:
    """A file's columns by role. Every index holds row numbers as a spreadsheet shows them.

    Attributes
    ----------
    features : DataFrame of float64, or a CSR array for a libsvm file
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

    features: Any = field(repr=False)
    others: pd.DataFrame = field(repr=False)
    left_out: dict[str, str]
    labels: pd.Series | None = field(repr=False)
    weights: pd.Series | None = field(repr=False)
    has_header: bool
    _notation: Notation = field(default_factory=Notation, repr=False)

    def class_labels(self) -> pd.Series:
        """The labels as a classifier takes them: NaN where they are empty, ``NA`` or the like."""
        return self._labels().mask(self._labels().isin(_NO_CLASS))

    def numeric_labels(self) -> pd.Series:
        """The labels as a regressor takes them: float64, with NaN for gaps."""
        labels = self._labels()
        return pd.Series(numbers(labels, self._notation), labels.index, name=labels.name)

    def _labels(self) -> pd.Series:
        if self.labels is None:
            raise ValueError("the table has no label column")
        return self.labels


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
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a text, NumPy, Parquet, Excel, FCS, libsvm, SOM_PAK or ESOM table, compressed or not.

    Parameters
    ----------
    path : path-like
    columns : sequence of str, optional
        The features, in this order. By default, every numeric column but identifiers.
    ignore : sequence of str
        Columns that are not features.
    label, weight : str, optional
        The column of class labels, and the column of row weights, unless the format marks them.
    separator : str, optional
        One character, ``"tab"``, or ``"space"`` for any run of blanks. Detected by default.
    decimal : {".", ","}, optional
        The decimal mark; the other mark may then group thousands. Detected by default.
    header_row : int, optional
        The row of column names, counted from 1, or 0 for none. Detected by default.
    encoding : str, optional
        Of a text file that is not UTF-8, UTF-16 or UTF-32, such as ``"cp1252"``.
    sheet : str, optional
        The name of a worksheet. The first visible one by default.

    Raises
    ------
    ValueError
        If the file is ambiguous or malformed. The message names the file, the place and the way
        out; ``--header-row`` in it stands for ``header_row``, and so on.
    ImportError
        If the format needs the ``files`` extra.
    """
    with naming_the_file(path):
        source = Source(path, encoding)
        if _is_libsvm(source):
            if columns is not None or ignore or weight or label not in (None, "label"):
                raise ValueError("a libsvm file has no named columns to choose among")
            return _sparse_table(source)
        cells = open_sheet(source, separator, decimal, header_row, sheet)
        return assign_roles(cells, columns, ignore, label, weight)


def _is_libsvm(source: Source) -> bool:
    with source.open() as file:
        return source.suffix in _LIBSVM or bool(_LIBSVM_ROW.match(file.readline(1000)))


def _sparse_table(source: Source) -> Table:
    rows, labels = table_formats.read_libsvm(source)
    others = pd.DataFrame(index=pd.RangeIndex(1, rows.shape[0] + 1))
    if labels is not None:
        others["label"] = spelled(pd.Series(labels, others.index))
    return Table(rows, others, dict.fromkeys(others, "the label"), others.get("label"), None, False)


def open_sheet(
    source: Source,
    separator: str | None,
    decimal: str | None,
    header_row: int | None,
    worksheet: str | None,
) -> Sheet:
    if source.suffix in _EXCEL:
        source.content = table_formats.excel_as_text(source, worksheet, decimal)
        separator, source.encoding = "\t", "utf-8"
    elif worksheet is not None:
        raise ValueError("--sheet is for Excel files")
    if reader := _READERS.get(source.suffix):
        return reader(source)
    with source.open_text() as text:
        lines = first_lines(text, header_row)
        text.seek(0)
        if separator is None and header_row is None:
            if source.suffix in esom.TABLE_SUFFIXES:
                return esom.read_sheet(text, source.suffix)
            if som_pak.is_som_pak(lines, source.suffix):
                return som_pak.read_sheet(text)
    return TextTable(source, find_layout(lines, separator, decimal, header_row)).sheet()


def assign_roles(
    sheet: Sheet,
    columns: Sequence[str] | None,
    ignore: Sequence[str],
    label: str | None,
    weight: str | None,
) -> Table:
    names = sheet.names

    def match(wanted: str | Sequence[str] | None) -> list[str]:
        if wanted is None or not len(wanted):
            return []
        try:
            return match_columns([wanted] if isinstance(wanted, str) else wanted, names)
        except ValueError as error:
            if not sheet.has_header:
                raise ValueError(f"there is no header row, so {error}") from None
            raise

    chosen, ignored = match(columns), match(ignore)
    labelled, weighted = (
        match(given) or [name for name in match(marked) if name not in chosen + ignored]
        for given, marked in ((label, sheet.label), (weight, sheet.weight))
    )
    for name, count in Counter(chosen + labelled + weighted).items():
        if count > 1:
            raise ValueError(f"column {name!r} is given twice in --columns, --label and --weight")
    unasked = dict.fromkeys(set(names) - set(chosen), "not asked for")
    left_out = (sheet.apart if columns is None else unasked) | dict.fromkeys(ignored, "ignored")
    left_out |= dict.fromkeys(labelled, "the label") | dict.fromkeys(weighted, "the weight")

    frame, features = sheet.read(left_out), {}
    is_judged = columns is None and not sheet.is_declared
    for name in (name for name in chosen or names if name not in left_out):
        cells = frame[name]
        reason = why_text(cells) if is_judged else None
        if reason is None:
            values = numbers(cells, sheet.notation)
            reason = why_no_measurement(name, values, name == names[0]) if is_judged else None
        if reason is None:
            features[name] = values
        else:
            left_out[name] = reason
    if not features:
        reasons = listed([f"{name} ({reason})" for name, reason in left_out.items()])
        raise ValueError(f"no numeric column is left to use: {reasons}")

    if any(frame[name].dtype.kind in "iuf" for name in left_out):
        frame = sheet.read(left_out)
    padding = {name for name in sheet.apart if name in left_out and (frame[name] == "").all()}
    others = [name for name in names if name in left_out and name not in padding]
    return Table(
        features=pd.DataFrame(features, index=frame.index, copy=False),
        others=frame[others],
        left_out={name: left_out[name] for name in others},
        labels=frame[labelled[0]] if labelled else None,
        weights=_weights(frame[weighted[0]], sheet) if weighted else None,
        has_header=sheet.has_header,
        _notation=sheet.notation,
    )


def _weights(cells: pd.Series, sheet: Sheet) -> pd.Series:
    weights = pd.Series(numbers(cells, sheet.notation), index=cells.index, name=cells.name)
    if len(negative := weights.index[weights < 0]):
        raise ValueError(f"row {negative[0]}, column {cells.name!r}: a weight cannot be negative")
    return weights

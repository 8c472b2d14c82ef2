"""Read a table that may not fit in memory, a piece at a time."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from neurocomp.io import table_formats
from neurocomp.io.sheet import Sheet
from neurocomp.io.sources import Source, naming_the_file, reading_with
from neurocomp.io.table_layout import find_layout, first_lines
from neurocomp.io.table_text import OpenQuoteError, TextTable
from neurocomp.io.tables import Table, assign_roles

LARGE_FILE = 1 << 28
PIECE_CHARACTERS = 1 << 24
PIECE_CELLS = 1 << 22
PARQUET, TEXT = (".parquet", ".pq"), (".csv", ".tsv")


def is_large(path: Path) -> bool:
    """Whether the file should, and can, be read in pieces."""
    is_divisible = path.suffix.lower() in (*PARQUET, *TEXT, ".npy") and path.is_file()
    return is_divisible and path.stat().st_size > LARGE_FILE


def read_pieces(
    path: Path,
    *,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    label: str | None = None,
    weight: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    **layout: Any,
) -> Generator[Table]:
    """As `read_table`, but the first piece settles which columns are features."""

    def table_of(cells: Sheet) -> Table:
        return assign_roles(cells, columns, ignore, label, weight)

    with naming_the_file(path):
        if sheet is not None:
            raise ValueError("--sheet is for Excel files")
        tables: Iterator[Table]
        if path.is_dir() or path.suffix.lower() in PARQUET:
            tables = map(table_of, _parquet_sheets(path))
        elif path.suffix.lower() == ".npy":
            tables = map(table_of, _npy_sheets(path))
        else:
            tables = _text_tables(Source(path, encoding), table_of, **layout)
        if (first := next(tables, None)) is None:
            raise ValueError("there are no rows")
        columns, others = list(first.features.columns), first.others.columns
        for table in chain([first], tables):
            yield replace(table, others=table.others.reindex(columns=others, fill_value=""))


def _parquet_sheets(path: Path) -> Iterator[Sheet]:
    with reading_with("pyarrow.parquet", "Parquet") as parquet:
        first_row = 1
        for name in parquet.ParquetDataset(os.fspath(path.absolute())).files:
            with parquet.ParquetFile(name, pre_buffer=False, buffer_size=1 << 20) as file:
                if not file.metadata.num_rows:
                    continue
                group = file.metadata.row_group(0)
                n_cells = max(1, table_formats.parquet_cells(group))
                n_rows = 1 + PIECE_CELLS * group.num_rows // n_cells
                for batch in file.iter_batches(n_rows):
                    yield table_formats.parquet_sheet(batch.to_pandas(), first_row)
                    first_row += len(batch)


def _npy_sheets(path: Path) -> Iterator[Sheet]:
    array = table_formats.open_npy(Source(path))
    step = 1 + PIECE_CELLS * 8 // max(1, array[:1].nbytes)
    for start in range(0, len(array), step):
        yield table_formats.npy_sheet(array[start : start + step], start + 1)


def _text_tables(
    source: Source,
    table_of: Callable[[Sheet], Table],
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
) -> Iterator[Table]:
    with source.open_text() as text:
        layout = find_layout(first_lines(text, header_row), separator, decimal, header_row)
        text.seek(0)
        text.read(len(layout.preamble))
        layout, piece, lines = replace(layout, preamble=""), copy(source), ""
        piece.encoding, ahead = "utf-8", text.read(PIECE_CHARACTERS) + text.readline()
        while ahead:
            lines, ahead = lines + ahead, text.read(PIECE_CHARACTERS) + text.readline()
            # A piece ends on a row with cells, by which the next rows are numbered.
            is_blank = " \t\r\n" + layout.separator
            last_line = lines[lines.rfind("\n", 0, -1) + 1 :]
            if ahead and not (last_line.strip(is_blank) and ahead.strip(is_blank)):
                continue
            if 0 < len(ahead) < PIECE_CHARACTERS:  # alone, a row of totals would pass for data
                continue
            piece.content = lines.encode()
            try:
                table = table_of(TextTable(piece, layout, is_last=not ahead).sheet())
            except OpenQuoteError:
                if ahead and len(lines) < 4 * PIECE_CHARACTERS:  # the cut may be within a cell
                    continue
                raise
            layout, lines = replace(layout, first_row=table.others.index[-1] + 1), ""
            yield table

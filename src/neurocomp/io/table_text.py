"""Run pandas' C parser over a text table."""

import re
import warnings
from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack

import numpy as np
import pandas as pd

from neurocomp.io.sheet import Sheet, numbered
from neurocomp.io.sources import Source
from neurocomp.io.table_cells import MISSING, is_word
from neurocomp.io.table_columns import why_no_measurement
from neurocomp.io.table_layout import WHITESPACE, Layout

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


class OpenQuoteError(ValueError):
    """The text ends within a quoted cell."""


class TextTable:
    def __init__(self, source: Source, layout: Layout, is_last: bool = True) -> None:
        """Of a table in pieces, only the last can end in a footer."""
        self.source, self.layout, self.is_last = source, layout, is_last
        usual_width = Counter(map(len, layout.sample)).most_common(1)[0][0]
        self.names = numbered(layout.header or [""] * usual_width)

    def sheet(self) -> Sheet:
        titles = zip(self.names, self.layout.header or self.names, strict=True)
        apart = {name: "has no name, like an index" for name, title in titles if not title}
        has_header = self.layout.header is not None
        return Sheet(self.names, self.read, has_header, self.layout.notation, apart)

    def read(self, as_text: Collection[str]) -> pd.DataFrame:
        """The rows of data, indexed by their row numbers in the file."""
        first, last = self.names[0], self.names[-1]
        as_text = {*as_text, *self._foreseen_text()}
        frame = self._parse(as_text)
        again = {name for name, dtype in frame.dtypes.items() if dtype.kind not in "iuf"}
        if len(_empty_rows(frame)):
            again.add(first)  # only its text tells an empty row from a row of NA
        if self.layout.separator == WHITESPACE and frame[last].hasnans:
            again.add(last)  # and a lost cell, of which blanks leave no other trace, from an NA
        if again - as_text:
            frame = self._parse(as_text | again)

        if len(empty := _empty_rows(frame)):
            frame = frame.drop(index=empty)
        if self.is_last:
            frame = _without_footer(frame)
        if self.layout.separator == WHITESPACE and len(short := frame.index[frame[last] == ""]):
            raise self._wrong_width(short[0], "fewer")
        return frame

    def _foreseen_text(self) -> list[str]:
        """Columns whose spelling will likely be needed. Foreseeing them only saves a pass."""
        foreseen = []
        for position, name in enumerate(self.names):
            cells = [row[position] for row in self.layout.sample[:50] if position < len(row)]
            values = np.array([self.layout.notation.read(cell) for cell in cells], np.float64)
            if any(map(is_word, cells)) or why_no_measurement(name, values, position == 0):
                foreseen.append(name)
        return foreseen

    def _parse(self, as_text: Collection[str]) -> pd.DataFrame:
        layout, names = self.layout, self.names
        # Spare columns catch rows that run over, which pandas would sometimes cut in silence.
        spare = list(range(len(names), max(len(names), *map(len, layout.sample)) + 1))
        self._check_extent(len(names) + len(spare))
        # pandas reads a path on several threads, but miscounts anything more than a plain header.
        is_plain = self.source.content is None and self.source.encoding == "utf-8-sig"
        by_path = is_plain and re.fullmatch(r"([^\r\n]+\r?\n)?", layout.preamble)
        skipped = layout.first_row - 1 if by_path else 0
        try:
            with ExitStack() as stack:
                stack.enter_context(
                    warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning)
                )
                text = stack.enter_context(self.source.open_text())
                text.read(len(layout.preamble))
                frame = pd.read_csv(
                    self.source.path.absolute() if by_path else text,
                    compression=None,
                    skiprows=skipped,
                    sep=r"\s+" if layout.separator == WHITESPACE else layout.separator,
                    decimal=layout.notation.decimal,
                    names=[*names, *spare],
                    index_col=False,
                    dtype=dict.fromkeys(as_text, str),
                    keep_default_na=False,
                    na_values={name: MISSING for name in names if name not in as_text}
                    | {position: [""] for position in spare},
                    skipinitialspace=True,
                    skip_blank_lines=False,
                )
        except pd.errors.ParserError as error:
            unseen = layout.first_row - 1 - skipped
            if found := re.search(r"fields in line (\d+)", str(error)):
                raise self._wrong_width(unseen + int(found[1]), "more") from error
            if found := re.search(r"inside string starting at row (\d+)", str(error)):
                row = unseen + int(found[1]) + 1
                raise OpenQuoteError(f"a quote in row {row} is never closed") from error
            raise

        frame.index += layout.first_row
        if len(long := frame.index[frame[spare].notna().any(axis="columns")]):
            raise self._wrong_width(long[0], "more")
        frame = frame[names]
        for name in as_text:
            frame[name] = frame[name].fillna("").str.strip()
        return frame

    def _check_extent(self, width: int) -> None:
        """pandas pads every line, even an empty one, to the table's width."""
        if width * self.source.size > self.source.most_cells:
            with self.source.open_text() as text:
                self.source.check_cells(sum(1 for _ in text), width)

    def _wrong_width(self, row: int, comparison: str) -> ValueError:
        return ValueError(
            f"row {row} has {comparison} cells than the table's {len(self.names)} column(s); "
            "correct the row, or check --separator and --header-row"
        )


def _empty_rows(frame: pd.DataFrame) -> pd.Index:
    rows = frame.index
    for _, column in frame.items():
        cells = column if len(rows) == len(frame) else column.loc[rows]
        if not len(rows := rows[cells.isna() | (cells == "")]):
            break
    return rows


def _without_footer(frame: pd.DataFrame) -> pd.DataFrame:
    if len(frame) < 3:
        return frame
    name, cell = next(((n, c) for n, c in frame.iloc[-1].items() if c != ""), ("", ""))
    if cell == "```":  # the table was copied from Markdown
        return frame.iloc[:-1]
    if _TOTAL.fullmatch(str(cell)) and (frame[name] == cell).sum() == 1:
        warnings.warn(f"left out row {frame.index[-1]}, which holds totals", stacklevel=5)
        return frame.iloc[:-1]
    return frame

"""Work out from a file's first lines how its table is laid out."""

import csv
import math
import re
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import IO, NamedTuple

from neurocomp.io.table_cells import Notation, guess_notation, is_number, is_word

WHITESPACE = " "
_SEPARATORS = "\t;,|"
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": WHITESPACE}
_SAMPLE_CHARACTERS = 1 << 16
_SAMPLE_MIN_LINES = 8


class _Row(NamedTuple):
    number: int
    last_line: int  # more than the number, once a cell has held a line break
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    notation: Notation
    header: list[str] | None
    first_row: int  # counted from 1, as a spreadsheet shows it
    preamble: str  # all the text above that row
    sample: list[list[str]]  # the first data rows


def find_layout(
    lines: list[str], separator: str | None, decimal: str | None, header_row: int | None
) -> Layout:
    """Fill in whichever of the separator, decimal mark and header row is None."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    separator = _NAMED_SEPARATORS.get(separator, separator) if separator else _separator(lines)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise ValueError(f"the separator must be one character, tab or space, not {separator!r}")
    rows = _split(lines, separator)
    if not rows:
        raise ValueError("there are no rows")

    if header_row is None:
        header, above = _find_header(rows, separator)
    elif header_row == 0:
        header, above = None, None
    else:
        header = above = next((row for row in rows if row.number == header_row), None)
        if header is None:
            raise ValueError(f"row {header_row} is empty or absent, so it cannot be the header")
    first_row = above.number + 1 if above else 1
    body = [row for row in rows if row.number >= first_row]
    if not body:
        raise ValueError("there are no rows of data below the header")

    sample = [row.cells for row in body]
    cells = (cell for row in sample for cell in row)
    return Layout(
        separator=separator,
        notation=Notation(decimal, confirmed=True) if decimal else guess_notation(cells),
        header=_names(header, body, separator) if header else None,
        first_row=first_row,
        preamble="".join(lines[: above.last_line]) if above else "",
        sample=sample,
    )


def first_lines(text: IO[str], header_row: int | None) -> list[str]:
    """Enough of a file to find its layout by."""
    return [
        *islice(text, (header_row or 0) + _SAMPLE_MIN_LINES),
        *text.readlines(_SAMPLE_CHARACTERS),
    ]


def _split(lines: list[str], separator: str) -> list[_Row]:
    """Cut lines into rows of cells, without the empty rows."""
    if separator == WHITESPACE:
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = [
            _Row(number, reader.line_num, [cell.strip() for cell in cells])
            for number, cells in enumerate(reader, 1)
        ]
    except csv.Error:  # an enormous cell: this is not the separator
        return []
    return [row for row in rows if any(row.cells)]


def _typical(rows: list[_Row]) -> list[list[str]]:
    """The later rows, which are past any title, that have the most common width."""
    later = [row.cells for row in rows[len(rows) // 2 :]]
    widths = Counter(map(len, later))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return [cells for cells in later if len(cells) == width]


def _separator(lines: list[str]) -> str:
    # Marks in comments and between quotes say nothing about the separator.
    lines = [
        re.sub('"[^"]*"', lambda quoted: re.sub(r"[\s;,|]", "", quoted[0]), line)
        for line in lines
        if not line.startswith(("#", "```"))
    ]
    splits = {mark: _split(lines, mark) for mark in _SEPARATORS + WHITESPACE}
    widths = {mark: max(map(len, _typical(rows)), default=0) for mark, rows in splits.items()}

    def digits_set_free(mark: str) -> int:
        return sum(
            len(cell) for row in _typical(splits[mark])[-5:] for cell in row if is_number(cell)
        )

    def regular_rows(mark: str) -> int:
        return sum(len(row.cells) == widths[mark] and any(row.cells[1:]) for row in splits[mark])

    plausible = [mark for mark in _SEPARATORS if widths[mark] > 1]
    best = max(plausible, key=digits_set_free, default=None)
    if widths[WHITESPACE] < 2:
        return best or "\t"
    if best == "\t":
        # Doubled tabs are empty cells, unless they only line the columns up.
        ragged = len({len(row.cells) for row in splits[best]} - {1}) > 1
        return WHITESPACE if ragged and regular_rows(WHITESPACE) > regular_rows(best) else best
    words = (cell for row in splits[WHITESPACE] for cell in row.cells)
    if best == "," and all(is_number(word) for word in words if "," in word):
        return WHITESPACE  # every comma is a decimal mark
    return best or WHITESPACE


def _find_header(rows: list[_Row], separator: str) -> tuple[_Row | None, _Row | None]:
    """Return the header row and the last row above the data; either may be absent."""
    typical = _typical(rows)
    width = len(typical[0])
    numeric = [
        position
        for position, cells in enumerate(zip(*typical[-50:], strict=True))
        if sum(map(is_number, cells)) >= max(1, sum(map(is_word, cells)))
    ]

    def share(row: _Row, test: Callable[[str], bool]) -> float:
        return sum(test(row.cells[i]) for i in numeric if i < len(row.cells)) / len(numeric)

    if not numeric:
        header = max(rows[:_SAMPLE_MIN_LINES], key=lambda row: sum(map(bool, row.cells)))
        return header, header

    first = next((i for i, row in enumerate(rows) if share(row, is_number) > 0.5), len(rows) // 2)
    # A comment can be the header, but only if it has a name for every column.
    preamble = [
        bare
        for row in rows[:first]
        if len((bare := _uncomment(row, separator)).cells) == width
        or not row.cells[0].startswith("#")
    ]
    worded = [row for row in preamble if share(row, is_word) >= 0.5 or len(row.cells) == width - 1]
    fitting = [row for row in worded if separator != WHITESPACE or len(row.cells) <= width]
    if fitting:
        # Titles and group names fill fewer cells than column names do.
        header = max(fitting, key=lambda row: len(set(row.cells) - {""}))
        below = rows[first - 1]
        if rows[first - 2] == header != below and share(below, is_word) * len(numeric) > 1.5:
            warnings.warn(f"left out row {below.number}, which seems to hold units", stacklevel=5)
            return header, below
        return header, header
    if worded:
        raise ValueError(
            f"row {worded[-1].number} has {len(worded[-1].cells)} words above {width} columns; "
            "put quotes round names that hold spaces, or delete the row"
        )
    if _is_numeric_header(rows[first], rows[first + 1 :]):
        return rows[first], rows[first]
    titles = [row for row in rows[:first] if len(row.cells) != width or share(row, is_word)]
    return None, titles[-1] if titles else None


def _uncomment(row: _Row, separator: str) -> _Row:
    """Take off the ``#`` that numpy.savetxt and others put before a header."""
    first, *rest = row.cells
    if first == "#":
        return row._replace(cells=rest) if separator == WHITESPACE and rest else row
    return row._replace(cells=[first.removeprefix("#").strip(), *rest])


def _is_series(cells: list[str]) -> bool:
    """Whether a row's numbers rise as years or wavelengths do."""
    values = [v for v in map(Notation().read, cells) if v is not None and math.isfinite(v)]
    steps = [b - a for a, b in pairwise(values)]
    if not steps or min(steps) <= 0:
        return False
    are_years = all(value in range(1900, 2100) for value in values)
    return are_years or len(steps) >= 9 or (len(steps) >= 2 and len(set(steps)) == 1)


def _is_numeric_header(row: _Row, below: list[_Row]) -> bool:
    """Recognise pandas' 0, 1, 2, ...; refuse to guess about other rows that may be names."""
    cells = row.cells
    counts_up = [str(i) for i in range(len(cells))]
    fractions = any("." in cell for other in below for cell in other.cells)
    if len(cells) > 1 and (cells == ["", *counts_up[:-1]] or (cells == counts_up and fractions)):
        return True
    if below and _is_series(cells) and not any(_is_series(other.cells) for other in below[:5]):
        raise ValueError(
            f"row {row.number} ({', '.join(cells[:4])}) could be column names or data; "
            f"pass --header-row {row.number} for names, or --header-row 0 for data"
        )
    return False


def _names(header: _Row, body: list[_Row], separator: str) -> list[str]:
    names = [" ".join(cell.split()) for cell in _uncomment(header, separator).cells]
    # R writes no name above its row names.
    if all(len(row.cells) == len(names) + 1 for row in body) and any(r.cells[-1] for r in body):
        firsts = [row.cells[0] for row in body]
        are_row_names = all(map(is_word, firsts)) or firsts == [
            str(i + 1) for i in range(len(firsts))
        ]
        if are_row_names and len(set(firsts)) == len(firsts):
            return ["", *names]
    return names

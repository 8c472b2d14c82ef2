"""What one cell of a text table means: a number, a gap or a word."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

_FAILED_FORMULAS = ("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!")
_GAPS = (
    "na",
    "n/a",
    "n.a.",
    "<na>",
    "nan",
    "-nan",
    "null",
    "none",
    "nil",
    "missing",
    *_FAILED_FORMULAS,
)
_GAP_SIGNS = ("", "-", "--", "?", ".", "..", "\N{EN DASH}", "\N{EM DASH}")
MISSING = frozenset(
    [*_GAP_SIGNS, "NaN", *_GAPS, *map(str.upper, _GAPS), *map(str.capitalize, _GAPS)]
)

_PLAIN = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_ACCOUNTING = re.compile(r"\(([\d.,' ]+)\)|([\d.,' ]+)-")
_DECORATED = re.compile(r"\W{0,3}(\d+|\d{1,3}([.,' ]\d{3})+)([.,]\d+)?\D{0,8}")


@dataclass(frozen=True)
class Notation:
    """How a file writes its numbers."""

    decimal: str = "."
    # 1,234 is either about one or about a thousand, so the other mark groups digits only on
    # the user's word, or if a cell such as 1,234.5 shows that it does.
    confirmed: bool = False

    def read(self, cell: str) -> float | None:
        """Return the cell's value, NaN for a gap, or None for anything else."""
        cell = unicodedata.normalize("NFKC", cell).strip().lower().replace("\N{MINUS SIGN}", "-")
        if cell in MISSING:
            return math.nan
        if negative := _ACCOUNTING.fullmatch(cell):
            cell = f"-{negative[1] or negative[2]}"
        grouped = _GROUPED.fullmatch(cell)
        if grouped and grouped[1] != self.decimal and (self.confirmed or grouped[1] in "' "):
            cell = cell.replace(grouped[1], "")
        if self.decimal == ",":
            if "." in cell:
                return None
            cell = cell.replace(",", ".")
        return float(cell) if _PLAIN.fullmatch(cell) else None


_POINT, _COMMA = Notation(".", confirmed=True), Notation(",", confirmed=True)


def guess_notation(cells: Iterable[str]) -> Notation:
    """Choose the decimal mark by the cells that can be read in only one way."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    if not any("," in cell for cell in marked):
        return Notation()
    points = [cell for cell in marked if _COMMA.read(cell) is None and is_number(cell)]
    commas = [cell for cell in marked if _POINT.read(cell) is None and is_number(cell)]
    decimal, grouping, telling = (
        (",", ".", commas) if len(commas) > len(points) else (".", ",", points)
    )
    is_unanimous = not (points and commas)
    return Notation(decimal, is_unanimous and any(grouping in cell for cell in telling))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return not is_missing(cell) and (_POINT.read(cell) is not None or _COMMA.read(cell) is not None)


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def resembles_number(cell: str) -> bool:
    """Whether the cell is a number, perhaps dressed up as in ``12 mm``, ``$5`` or ``<0.5``."""
    return is_number(cell) or _DECORATED.fullmatch(cell) is not None

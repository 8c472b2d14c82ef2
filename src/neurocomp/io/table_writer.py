"""Write a table as CSV that is safe to open in a spreadsheet."""

from typing import IO

import pandas as pd

from neurocomp.io.table_cells import is_word

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(frame: pd.DataFrame, file: IO[bytes], has_header: bool = True) -> None:
    """Write UTF-8, with an apostrophe before any text that a spreadsheet would calculate."""
    frame = frame.copy(deep=False)
    for name in frame:
        if (cells := frame[name]).dtype.kind == "O":
            suspect = cells.astype(str).str.startswith(_FORMULA_STARTS, na=False)
            frame[name] = cells.mask(suspect, cells[suspect].astype(str).map(_defuse))
    header = has_header and [_defuse(name) for name in frame.columns]
    frame.to_csv(file, header=header, index=False, encoding="utf-8", lineterminator="\n")


def _defuse(cell: str) -> str:
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) and is_word(cell) else cell

"""The files of the ESOM tools and Somoclu: rows of cells below header lines that start with %."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from neurocomp.core.archive import Path
from neurocomp.core.checks import Array
from neurocomp.io import map_notes
from neurocomp.io.adopting import from_weights
from neurocomp.io.sheet import Sheet, numbered

TABLE_SUFFIXES = (".lrn", ".cls", ".bm", ".umx", ".wts")
_KEYED = {".cls": ["key", "class"], ".bm": ["key", "row", "col"]}
_KINDS = {"9": "the key", "0": "marked to be ignored", "3": "a class"}


@dataclass(frozen=True)
class _Contents:
    header: list[list[str]]
    comments: list[str]
    rows: dict[int, str]  # by line number
    width: int

    def cells(self, is_text: list[bool]) -> pd.DataFrame:
        """Each column as text or as numbers; all as text if one of the numbers is none."""
        fields = [("", object if kind else np.float64) for kind in is_text]
        try:
            table: Any = np.loadtxt(self.rows.values(), fields, comments=None, ndmin=1)
        except ValueError:
            table = [self._split(number) for number in self.rows]
        return pd.DataFrame(table, np.fromiter(self.rows, np.int64))

    def _split(self, number: int) -> list[str]:
        if len(cells := self.rows[number].split()) != self.width:
            raise ValueError(f"row {number} has {len(cells)} cells, and the first has {self.width}")
        return cells


def _parse(lines: Iterable[str]) -> _Contents:
    header, comments, rows = [], [], {}
    for number, line in enumerate(lines, 1):
        if line[0] == "#":
            comments.append(line)
        elif line[0] == "%":
            header.append(line[1:].strip().split("\t" if "\t" in line[2:] else None))
        elif not line.isspace():
            rows[number] = line
    if not rows:
        raise ValueError("there are no rows")
    return _Contents(header, comments, rows, len(rows[min(rows)].split()))


def read_sheet(lines: Iterable[str], suffix: str) -> Sheet:
    contents = _parse(lines)
    width, kinds = contents.width, []
    names = _KEYED.get(suffix, [])
    if suffix == ".lrn":
        if len(contents.header) < 3:
            raise ValueError("the % lines must give the rows, the columns and their types")
        (n_rows, *_), _, types, *titles = contents.header
        if n_rows != str(len(contents.rows)):
            raise ValueError(f"the header says {n_rows} rows, but there are {len(contents.rows)}")
        kinds, names = " ".join(types).split(), titles[0] if titles else []
        if len(names) != width:
            names = " ".join(names).split()
    elif names:
        kinds = ["9"] + ["1"] * (width - 1)
    if {len(kinds), len(names)} - {0, width}:
        raise ValueError(f"the header does not describe the {width} columns that the rows have")
    columns = numbered(names or [""] * width)
    apart = {name: _KINDS[k] for name, k in zip(columns, kinds, strict=False) if k in _KINDS}
    label = next((name for name in apart if apart[name] == _KINDS["3"]), None)

    def read(as_text: Collection[str]) -> pd.DataFrame:
        return contents.cells([name in as_text for name in columns]).set_axis(columns, axis=1)

    return Sheet(columns, read, bool(names), apart=apart, is_declared=True, label=label)


def read_wts(path: Path, topology: Any = None) -> Any:
    """The map in a .wts file. The format records no `topology`; the default is rectangular."""
    with map_notes.opening(path) as text:
        contents = _parse(text)
        if len(contents.header) < 2 or len(contents.header[0]) < 2:
            raise ValueError("it does not start with %ROWS COLS and %FEATURES")
        (rows, cols, *_), (d, *_), *_ = contents.header
        weights = contents.cells([False] * contents.width).to_numpy(np.float64)
        if weights.shape != (int(rows) * int(cols), int(d)):
            raise ValueError(
                f"its header says {rows} by {cols} units of {d} features, but it has "
                f"{len(weights)} of {weights.shape[1]}"
            )
        arguments: dict[str, Any] = {"shape": (int(rows), int(cols))}
        arguments |= map_notes.read_notes(contents.comments)
        return from_weights(weights, **arguments | ({"topology": topology} if topology else {}))


def write_wts(model: Any, path: Path) -> None:
    header = [_size_line(model), f"%{model.n_features_in_}"]
    notes = map_notes.write_notes(model, knows_hexagons=False)
    map_notes.write_lines(path, notes, header, map_notes.spelled_rows(model.weights_))


def write_umx(model: Any, path: Path) -> None:
    from neurocomp import analysis

    grid = map_notes.grid_of(model)
    heights = analysis.umatrix(grid, model.codebook_).reshape(grid.rows, grid.cols)
    map_notes.write_lines(path, [_size_line(model)], map_notes.spelled_rows(heights))


def write_bm(model: Any, units: Array, path: Path) -> None:
    """Each row's index and its winner's row and column, all from 0. Unit -1 gets no line."""
    header, placed = [_size_line(model)], np.flatnonzero(units >= 0)
    matches = np.column_stack([placed, *np.divmod(units[placed], model.lattice_.cols)])
    map_notes.write_lines(path, header, [f"%{len(placed)}"], map_notes.spelled_rows(matches))


def _size_line(model: Any) -> str:
    grid = map_notes.grid_of(model)
    return f"%{grid.rows} {grid.cols}"

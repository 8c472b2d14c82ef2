"""The files of the ESOM tools and Somoclu: rows of cells below header lines that start with %."""

from __future__ import annotations

from collections.abc import Iterable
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
    rows: dict[int, list[str]]  # by line number


def _parse(lines: Iterable[str]) -> _Contents:
    contents, width = _Contents([], [], {}), 0
    for number, line in enumerate(lines, 1):
        if line.startswith("#"):
            contents.comments.append(line)
        elif line.startswith("%"):
            contents.header.append(line[1:].strip().split("\t" if "\t" in line[2:] else None))
        elif cells := line.split():
            if len(cells) != (width := width or len(cells)):
                raise ValueError(f"row {number} has {len(cells)} cells, and the first has {width}")
            contents.rows[number] = cells
    if not contents.rows:
        raise ValueError("there are no rows")
    return contents


def read_sheet(lines: Iterable[str], suffix: str) -> Sheet:
    contents = _parse(lines)
    frame = pd.DataFrame(list(contents.rows.values()), list(contents.rows))
    width, kinds = frame.shape[1], []
    names = _KEYED.get(suffix, [])
    if suffix == ".lrn":
        if len(contents.header) < 3:
            raise ValueError("the % lines must give the rows, the columns and their types")
        (n_rows, *_), _, types, *titles = contents.header
        if n_rows != str(len(frame)):
            raise ValueError(f"the header says {n_rows} rows, but there are {len(frame)}")
        kinds, names = " ".join(types).split(), titles[0] if titles else []
        if len(names) != width:
            names = " ".join(names).split()
    elif names:
        kinds = ["9"] + ["1"] * (width - 1)
    if {len(kinds), len(names)} - {0, width}:
        raise ValueError(f"the header does not describe the {width} columns that the rows have")
    frame.columns = numbered(names or [""] * width)
    apart = {name: _KINDS[kind] for name, kind in zip(frame, kinds, strict=False) if kind in _KINDS}
    label = next((name for name in apart if apart[name] == _KINDS["3"]), None)
    return Sheet.of(frame, has_header=bool(names), apart=apart, is_declared=True, label=label)


def read_wts(path: Path, topology: Any = None) -> Any:
    """The map in a .wts file. The format records no `topology`; the default is rectangular."""
    with map_notes.opening(path) as text:
        contents = _parse(text)
        if len(contents.header) < 2 or len(contents.header[0]) < 2:
            raise ValueError("it does not start with %ROWS COLS and %FEATURES")
        (rows, cols, *_), (d, *_), *_ = contents.header
        weights = np.array(list(contents.rows.values()), np.float64)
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

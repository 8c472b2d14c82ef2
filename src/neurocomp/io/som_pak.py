"""SOM_PAK and LVQ_PAK: data (.dat) and codebooks (.cod), which share one layout."""

import re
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
from neurocomp.io.table_cells import is_word

_HEADER = re.compile(
    r"\s*(?P<d>[1-9]\d{0,17})"
    r"(?:\s+(?P<kind>lvq|hexa|rect)(?:\s+(?P<cols>\d+)\s+(?P<rows>\d+)(?:\s+(?P<h>\w+))?)?)?\s*"
)


@dataclass(frozen=True)
class _Contents:
    header: re.Match[str]
    notes: dict[str, Any]
    values: Array
    tails: dict[int, str]  # what follows the values, by line number


def is_som_pak(lines: list[str], suffix: str) -> bool:
    """Tell from a file's first lines, since these files go by any name."""
    first, second, *_ = [line for line in lines if line.strip() and line[0] != "#"] + ["", ""]
    if not (header := _HEADER.fullmatch(first)):
        return False
    d, cells = int(header["d"]), second.split()
    if header["kind"] or suffix == ".cod":
        return True
    if len(cells) < max(d, 2) or any(cell != "x" and is_word(cell) for cell in cells[:d]):
        return False
    # Above other tables a lone number counts the rows, and their columns are no labels.
    return suffix == ".dat" or all(map(is_word, cells[d : d + 1]))


def _parse(lines: Iterable[str]) -> _Contents:
    header, d, comments, rows, tails = None, 0, [], [], {}
    for number, line in enumerate(lines, 1):
        if line[0] == "#":
            comments.append(line)
        elif not (cells := line.split(None, d)):
            continue
        elif header is None:
            if not (header := _HEADER.fullmatch(line)):
                raise ValueError(f"row {number} is no header like '5 hexa 12 8 bubble' or '5'")
            d = int(header["d"])
        elif len(cells) < d:
            raise ValueError(f"row {number} has {len(cells)} values, but the header says {d}")
        else:
            tails[number] = cells.pop() if len(cells) > d else ""
            if "x" in line:
                line = " ".join(["nan" if cell == "x" else cell for cell in cells])
            rows.append(line)
    if header is None or not rows:
        raise ValueError("there are no rows")
    try:
        values = np.loadtxt(rows, comments=None, usecols=range(d), ndmin=2)
    except ValueError as error:
        if not (found := re.search(r"string (.*) to float64 at row (\d+)", str(error))):
            raise
        raise ValueError(f"row {list(tails)[int(found[2])]}: {found[1]} is not a number") from None
    return _Contents(header, map_notes.read_notes(comments), values, tails)


def read_sheet(lines: Iterable[str]) -> Sheet:
    contents = _parse(lines)
    names, d = contents.notes.get("feature_names"), contents.values.shape[1]
    if names and len(names) != d:
        raise ValueError(f"the #n line has {len(names)} names for {d} features")
    index = np.fromiter(contents.tails, np.int64)
    frame = pd.DataFrame(contents.values, index, names or numbered([""] * d))
    places, tails = pd.factorize(np.array(list(contents.tails.values()), object))
    extras = pd.DataFrame(map(_sort_words, tails)).take(places).set_axis(index)
    if "weight" in extras:
        extras["weight"] = extras["weight"].fillna("1")
    marked = {key: key + "_" * (key in frame) for key in extras}
    return Sheet.of(
        frame.join(extras.rename(columns=marked)),
        has_header=bool(names),
        apart={marked["fixed"]: "a fixed place on the map"} if "fixed" in marked else {},
        is_declared=True,
        label=marked.get("label"),
        weight=marked.get("weight"),
    )


def _sort_words(tail: str) -> dict[str, str]:
    words = tail.split()
    options = [word for word in words if word.startswith(("weight=", "fixed="))]
    label = " ".join(word for word in words if word not in options)
    return ({"label": label} if label else {}) | dict(word.split("=", 1) for word in options)


def read_cod(path: Path) -> Any:
    """A map, with its labels as `unit_labels_`. Prototypes without a lattice lie on a line."""
    with map_notes.opening(path) as text:
        contents = _parse(text)
        header, n_units = contents.header, len(contents.values)
        arguments: dict[str, Any] = {"shape": n_units, "topology": "line"}
        if header["kind"] in ("hexa", "rect"):
            rows, cols = int(header["rows"] or 0), int(header["cols"] or 0)
            if rows * cols != n_units:
                raise ValueError(f"its header says {cols} by {rows} units, but it has {n_units}")
            arguments = {
                "shape": (rows, cols),
                "topology": "hexagonal" if header["kind"] == "hexa" else "rectangular",
                "neighbourhood": "bubble" if header["h"] == "bubble" else "gaussian",
            }
        som = from_weights(contents.values, **arguments | contents.notes)
    if any(tails := contents.tails.values()):
        som.unit_labels_ = np.array([" ".join(tail.split()) for tail in tails], object)
    return som


def write_cod(model: Any, path: Path) -> None:
    book = getattr(model, "codebook_", model)
    header = f"{book.n_features} lvq"
    if hasattr(model, "lattice_"):
        grid = map_notes.grid_of(model)
        neighbourhood = "bubble" if model.neighbourhood == "bubble" else "gaussian"
        kind = "hexa" if grid.hexagonal else "rect"
        header = f"{book.n_features} {kind} {grid.cols} {grid.rows} {neighbourhood}"
    labels = getattr(model, "unit_labels_", [""] * book.n_units)
    if hasattr(model, "classes_") and hasattr(model, "unit_labels_"):
        labels = [map_notes.as_word(name) for name in model.classes_[labels]]
    if len(labels) != book.n_units:
        raise ValueError(f"unit_labels_ has {len(labels)} labels for {book.n_units} units.")
    rows = zip(map_notes.spelled_rows(book.weights), labels, strict=True)
    map_notes.write_lines(
        path,
        [header, *map_notes.write_notes(model, knows_hexagons=True)],
        (" ".join([row, *str(label).split()]) for row, label in rows),
    )

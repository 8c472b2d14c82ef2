"""What other tools' map files have no field for goes into comments, which those tools skip."""

import json
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from neurocomp.core.archive import Path
from neurocomp.core.checks import Array
from neurocomp.core.files import replacing
from neurocomp.core.grid import Grid
from neurocomp.core.lattice import Lattice
from neurocomp.errors import ModelFileError
from neurocomp.io.sources import Source, packing

_MARK = "# neurocomp "


def grid_of(model: Any) -> Grid:
    lattice = getattr(model, "lattice_", None)
    if not isinstance(lattice, Grid):
        raise ValueError("This format holds only maps on a rectangular or hexagonal grid.")
    return lattice


def write_notes(model: Any, knows_hexagons: bool) -> list[str]:
    """The comment lines for a model or codebook, with a warning if others will misread it."""
    book = getattr(model, "codebook_", model)
    notes: dict[str, Any] = {}
    if getattr(model, "components_", None) is not None:
        raise ValueError("This format cannot hold the projection that the network measures in.")
    if book.metric != "euclidean":
        notes |= {"metric": book.metric, "p": book.p}
    if book.scale is not None:
        notes["scale"] = book.scale.tolist()
    if notes:
        warnings.warn(
            "This format has no field for a scale or a metric, so other tools will use the plain "
            "Euclidean distance and can find other winners. neurocomp reads both from a comment.",
            stacklevel=4,
        )
    if hasattr(model, "lattice_"):
        grid = grid_of(model)
        plain = Lattice.grid((grid.rows, grid.cols), str(grid.cell or "square"))
        if grid.recipe != plain.recipe or (grid.hexagonal and not knows_hexagons):
            notes["lattice"] = {key: value for key, value in grid.recipe.items() if key != "kind"}
    lines = [_MARK + json.dumps(notes)] if notes else []
    names = [as_word(name) for name in getattr(model, "feature_names_in_", [])]
    if names != [f"column{position + 1}" for position in range(len(names))]:
        lines.append(" ".join(["#n", *names]))  # as the SOM Toolbox names features
    return lines


def read_notes(comments: Iterable[str]) -> dict[str, Any]:
    """The arguments of `from_weights` that the comments give."""
    arguments: dict[str, Any] = {}
    for line in comments:
        if line.startswith(("#n ", "#n\t")):
            arguments["feature_names"] = line.split()[1:]
        elif line.startswith(_MARK + "{"):
            notes = json.loads(line.removeprefix(_MARK))
            arguments |= {key: notes[key] for key in ("metric", "p", "scale") if key in notes}
            if "lattice" in notes:
                lattice = Lattice.grid(**notes["lattice"])
                arguments |= {"shape": lattice.shape, "topology": lattice}
    return arguments


def as_word(name: Any) -> str:
    return "_".join(str(name).split())


def spelled_rows(values: Array) -> Iterator[str]:
    """Each row, in digits that read back as exactly the same numbers."""
    return (" ".join(map(repr, row.tolist())) for row in values)


def write_lines(path: Path, *parts: Iterable[str]) -> None:
    with replacing(path) as file, packing(file, path) as stream:
        for part in parts:
            stream.writelines(f"{line}\n".encode() for line in part)


@contextmanager
def opening(path: Path) -> Iterator[IO[str]]:
    """Open a map file as text. What is wrong with it becomes an error that names the file."""
    try:
        # These formats record no encoding, so a label's bytes in an unknown one stay bytes.
        with Source(path).open_text(errors="backslashreplace") as text:
            yield text
    except (ValueError, TypeError) as error:
        raise ModelFileError(f"Cannot open {path}: {str(error).rstrip('.')}.") from error

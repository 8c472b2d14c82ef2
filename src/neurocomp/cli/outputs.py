"""The files that commands write. A bad path is refused before any work is done."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from neurocomp.cli.messages import say
from neurocomp.core.files import replacing

PICTURE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_OTHER_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".html", *PICTURE_SUFFIXES)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    with replacing(path) as file:
        yield file
    say(f"Wrote {path}")


def check_suffix(path: Path | None, *suffixes: str) -> None:
    if path and path.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {path}: the name must end in {' or '.join(suffixes)}")


def check_model_name(path: Path) -> None:
    if path.suffix.lower() in _OTHER_SUFFIXES:
        raise ValueError(
            f"cannot write {path}: -o names the model, as in {path.stem}.ncz. For a table of "
            "answers run `neurocomp predict` next; for a page or picture add --report or --picture"
        )


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    taken = dict.fromkeys(inputs, "an input")
    for path in filter(None, outputs):
        if problem := _problem(path, taken):
            raise ValueError(f"cannot write {path}: {problem}")
        taken[path] = "another output"


def _problem(path: Path, taken: dict[Path, str]) -> str | None:
    if path.is_dir():
        return "it is a folder"
    for other, role in taken.items():
        if _same_file(path, other):
            return f"it is also {role}"
    if path.exists() and not os.access(path, os.W_OK):
        return "it is read-only"
    if path.exists() and not path.is_file():
        return None  # a device or pipe is written in place
    folder = path.resolve().parent
    if not folder.is_dir():
        return f"there is no folder {folder}"
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return error.strerror
    return None


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()

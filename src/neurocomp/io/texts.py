"""Read documents from a folder or a table."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from neurocomp.io.sources import Source, naming_the_file
from neurocomp.io.table_columns import match_columns
from neurocomp.io.tables import open_sheet

TEXT_SUFFIXES = (".txt", ".md", ".rst", ".text", "")


class Documents(NamedTuple):
    texts: pd.Series  # whose name is the column's
    names: pd.Series | None
    labels: pd.Series | None


def read_folder(folder: str | os.PathLike[str], encoding: str | None = None) -> Documents:
    """The text files at any depth but hidden ones, by path. The first subfolder is the label."""
    texts = {}
    for path in sorted(Path(folder).rglob("*")):
        name = path.relative_to(folder)
        is_hidden = any(part.startswith(".") for part in name.parts)
        if path.is_file() and path.suffix.lower() in TEXT_SUFFIXES and not is_hidden:
            with naming_the_file(path):
                source = Source(path, encoding)
                if path.suffix or _is_text(source):
                    texts[name] = path.read_text(source.encoding)
    if not texts:
        raise ValueError(f"{os.fspath(folder)} holds no .txt, .md or .rst files")
    labels = pd.Series([name.parts[0] if len(name.parts) > 1 else None for name in texts])
    return Documents(
        pd.Series(list(texts.values())),
        pd.Series([name.as_posix() for name in texts]),
        labels.rename("Folder") if labels.notna().any() else None,
    )


def _is_text(source: Source) -> bool:
    with source.open_text(errors="replace") as text:
        return "\0" not in text.read(1 << 12)


def read_text_table(
    path: str | os.PathLike[str],
    text: str | None = None,
    name: str | None = None,
    label: str | None = None,
    *,
    separator: str | None = None,
    header_row: int | None = 1,
    encoding: str | None = None,
) -> Documents:
    """A document from each row: from the column `text`, or else the one with the most text."""
    with naming_the_file(path):
        source = Source(path, encoding)
        sheet = open_sheet(source, separator or _separator(source), ".", header_row, None)
        frame = sheet.read(sheet.names)

        def column(wanted: str | None) -> Any:
            return None if wanted is None else frame[match_columns([wanted], sheet.names)[0]]

        text = text or max(sheet.names, key=lambda each: frame[each].str.len().sum())
        labels = column(label)
        return Documents(
            column(text), column(name), None if labels is None else labels.mask(labels == "")
        )


def _separator(source: Source) -> str:
    """Prose is full of spaces and commas, so only the suffix and the first line are evidence."""
    with source.open() as file:
        first = file.readline(1000)
    if source.suffix != ".csv" or b"\t" in first:
        return "\t"
    return ";" if first.count(b";") > first.count(b",") else ","

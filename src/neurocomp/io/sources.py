"""A file's bytes and text, whether it is plain, compressed or a pipe."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, cast

from neurocomp.core.archive import LARGEST_EXPANSION, open_member
from neurocomp.core.elsewhere import import_extra

# A file may stand for this much, plus LARGEST_EXPANSION times its own size.
UNPACKED_ALLOWANCE, CELL_ALLOWANCE = 1 << 28, 1 << 24

# Other scripts make runs of high bytes; Polish, Czech and Turkish letters fall on rare signs.
_NOT_WESTERN = re.compile(
    rb"[\x80-\xff]{3}|[\xd0\xdd\xde\xf0\xfd\xfe]|[\x8c\x8f\x9c\x9f\xa3\xb3\xb9\xbf][A-Za-z\xc0-\xff]"
)


def _open_only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    names = [
        name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name
    ]
    if len(names) != 1:
        raise ValueError(f"the archive holds {len(names)} files, not one; unpack it first")
    return open_member(archive, names[0])


_UNPACKERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_only_member,
}


def format_suffix(path: str | os.PathLike[str]) -> str:
    """The suffix that names the format: ``.csv`` for both ``a.CSV`` and ``a.csv.gz``."""
    path = Path(os.fspath(path).lower())
    return (path.with_suffix("") if path.suffix in _UNPACKERS else path).suffix


def packing(file: IO[bytes], path: str | os.PathLike[str]) -> AbstractContextManager[IO[bytes]]:
    """A stream into `file` that compresses as the suffix of `path` asks."""
    if (suffix := Path(path).suffix.lower()) == ".zip":
        raise ValueError(f"cannot write {os.fspath(path)}: compress with .gz, .bz2 or .xz")
    if suffix == ".gz":  # whose header would otherwise name the draft
        return cast(IO[bytes], gzip.GzipFile("", "wb", 6, file, mtime=0))
    return _UNPACKERS[suffix](file, "wb") if suffix in _UNPACKERS else nullcontext(file)


class Source:
    """A file that can be read more than once. `content` holds it unless it is a plain file."""

    def __init__(self, path: str | os.PathLike[str], encoding: str | None = None) -> None:
        self.path, self.suffix = Path(path), format_suffix(path)
        with open(path, "rb") as file:
            self.content = None if self.path.is_file() else file.read()
        if unpack := _UNPACKERS.get(self.path.suffix.lower()):
            self.content = self._unpacked(unpack)
        encoding = encoding or self._encoding()
        "".encode(encoding)  # refuses an unknown name
        self.encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.content is None else len(self.content)

    @property
    def most_cells(self) -> int:
        return CELL_ALLOWANCE + LARGEST_EXPANSION * self.size

    def check_cells(self, n_rows: int, n_columns: int) -> None:
        if n_rows * n_columns > self.most_cells:
            raise ValueError(
                f"it spans {n_rows:,} rows by {n_columns:,} columns, which is more than the limit "
                f"of {self.most_cells:,} cells for a file of its size"
            )

    def open(self) -> IO[bytes]:
        return open(self.path, "rb") if self.content is None else io.BytesIO(self.content)

    def open_text(self, errors: str = "strict") -> IO[str]:
        return io.TextIOWrapper(self.open(), self.encoding, errors, newline="")

    def _encoding(self) -> str:
        """Unicode, or what Excel saves in the West. Anything else fails as UTF-8, and says so."""
        with self.open() as file:
            if (named := json.detect_encoding(file.read(4))) != "utf-8":
                return named
            file.seek(0)
            blocks = iter(lambda: file.read(1 << 16) + file.readline(1 << 16), b"")
            text = next((block for block in blocks if not block.isascii()), b"")
        is_western = text.decode(errors="ignore").isascii() and not _NOT_WESTERN.search(text)
        return "cp1252" if is_western and text else "utf-8"

    def _unpacked(self, unpack: Any) -> bytes:
        content = io.BytesIO()
        try:
            with self.open() as file, unpack(file) as stream:
                while content.write(stream.read(1 << 20)):
                    check_unpacked_size(content.tell(), file.tell())
                if self.path.suffix.lower() == ".zip":
                    self.suffix = format_suffix(stream.name)
        except (
            OSError,
            EOFError,
            RuntimeError,
            zlib.error,
            lzma.LZMAError,
            zipfile.error,
        ) as error:
            raise ValueError(f"it cannot be unpacked: {error}") from None
        return content.getvalue()


def check_unpacked_size(size: int, packed_size: int) -> None:
    if size > (limit := UNPACKED_ALLOWANCE + LARGEST_EXPANSION * packed_size):
        raise ValueError(f"it unpacks to more than the limit of {limit:,} bytes")


@contextmanager
def naming_the_file(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 12) : error.end + 12]
        raise ValueError(
            f"{os.fspath(path)}: {repr(near)[1:]} is not {error.encoding}. If the file is text, "
            "name its code page with --encoding, such as cp1250 or cp1252"
        ) from None
    except (ValueError, LookupError) as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


@contextmanager
def reading_with(library: str, kind: str) -> Iterator[Any]:
    """Lend a library of the `files` extra, and make whatever it raises a ValueError."""
    module = import_extra(library, "files", f"Reading {kind} files")
    try:
        yield module
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"it cannot be read as {kind}: {error}") from error

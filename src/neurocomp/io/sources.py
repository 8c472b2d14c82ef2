"""A file's bytes and text, whether it is plain, compressed or a pipe."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import IO, Any, cast

# A packed file may unpack to this many bytes, plus this many times its own size.
UNPACKED_ALLOWANCE, LARGEST_EXPANSION = 1 << 28, 100

# The candidates, likeliest first. Legacy code pages cannot be told apart by a few accents, so
# only the commonest is one.
_NARROW, _WIDE = ["utf_8", "cp1252"], ["utf_32", "utf_16", "utf_16_le", "utf_16_be", "utf_8"]
_BLOCK = 1 << 16


def _open_only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    names = [
        name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name
    ]
    if len(names) != 1:
        raise ValueError(f"the archive holds {len(names)} files, not one; unpack it first")
    return archive.open(names[0])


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

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self.suffix = Path(path), format_suffix(path)
        with open(path, "rb") as file:
            self.content = None if self.path.is_file() else file.read()
        size = self.path.stat().st_size if self.content is None else len(self.content)
        self.allowance = UNPACKED_ALLOWANCE + LARGEST_EXPANSION * size
        if unpack := _UNPACKERS.get(self.path.suffix.lower()):
            self.content = self._unpacked(unpack)

    def open(self) -> IO[bytes]:
        return open(self.path, "rb") if self.content is None else io.BytesIO(self.content)

    def open_text(self, encoding: str) -> IO[str]:
        codecs.lookup(encoding)  # an unknown name must not leave the file open
        return io.TextIOWrapper(self.open(), encoding, newline="")

    def check_unpacked_size(self, size: int) -> None:
        if size > self.allowance:
            raise ValueError(f"it unpacks to more than the limit of {self.allowance:,} bytes")

    def encoding(self) -> str:
        import charset_normalizer

        sample = self._telling_bytes()
        candidates = _WIDE if b"\0" in sample else _NARROW
        matches = charset_normalizer.from_bytes(
            sample, threshold=0.5, cp_isolation=candidates, preemptive_behaviour=False
        )
        if not matches:
            raise ValueError(
                "this is not a text file in UTF-8, UTF-16 or Windows-1252; "
                "name another encoding with --encoding"
            )
        best = (
            matches[0].encoding
            if candidates is _WIDE
            else min((match.encoding for match in matches), key=candidates.index)
        )
        return "utf_8_sig" if best == "utf_8" else best

    def _telling_bytes(self) -> bytes:
        """The first lines that are more than ASCII; the others say nothing about the encoding."""
        with self.open() as file:
            if b"\0" in (start := file.read(_BLOCK)):
                return start
            file.seek(0)
            blocks = iter(lambda: file.read(_BLOCK) + file.readline(), b"")
            block = next((block for block in blocks if not block.isascii()), b"")
        return b"\n".join(line for line in block.splitlines() if not line.isascii())

    def _unpacked(self, unpack: Any) -> bytes:
        content = io.BytesIO()
        try:
            with self.open() as file, unpack(file) as stream:
                while content.write(stream.read(1 << 20)):
                    self.check_unpacked_size(content.tell())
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


def from_extra(library: str, extra: str, job: str) -> Any:
    try:
        return import_module(library)
    except ImportError:
        raise ImportError(f"{job} needs {library}: pip install 'neurocomp[{extra}]'") from None


@contextmanager
def reading_with(library: str, kind: str) -> Iterator[Any]:
    """Lend a library of the `files` extra, and make whatever it raises a ValueError."""
    module = from_extra(library, "files", f"Reading {kind} files")
    try:
        yield module
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"it cannot be read as {kind}: {error}") from error

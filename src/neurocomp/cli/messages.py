"""Plain lines for the terminal. Names from a user's file pass through here, never as markup."""

import sys
import unicodedata
from typing import TextIO


def say(*lines: str) -> None:
    _write(sys.stdout, *lines)


def warn(message: str) -> None:
    _write(sys.stderr, f"warning: {_one_line(message)}")


def fail(error: Exception) -> None:
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    elif isinstance(error, MemoryError):
        message = f"there is not enough memory. {error}"
    else:
        message = str(error)
    _write(sys.stderr, f"error: {_one_line(message)}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _one_line(message: str) -> str:
    return " ".join(message.strip().splitlines())


def _write(stream: TextIO, *lines: str) -> None:
    text = "".join("".join(map(_visible, line)) + "\n" for line in lines)
    encoding = stream.encoding or "utf-8"
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()


def _visible(character: str) -> str:
    return repr(character)[1:-1] if unicodedata.category(character) == "Cc" else character

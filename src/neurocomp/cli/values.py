"""Turn the text of options into parameter values."""

import ast
import csv
import re
from collections.abc import Callable
from typing import Any

import typer


def shape(text: str) -> int | tuple[int, ...]:
    sides = re.split(r"\s*[xX,\N{MULTIPLICATION SIGN}]\s*", text.strip())
    if not all(side.isdecimal() for side in sides):
        raise typer.BadParameter(f"{text!r} is not like 20x30, or like 50 for a line or ring")
    return tuple(map(int, sides)) if len(sides) > 1 else int(sides[0])


def span(text: str) -> float | tuple[float, float]:
    try:
        return _one_or_two(text, float)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a number, or START,END as in 5,0.5") from None


def schedule(text: str) -> str | tuple[str, str]:
    return _one_or_two(text, str.strip)


def _one_or_two[T](text: str, convert: Callable[[str], T]) -> T | tuple[T, T]:
    first, comma, second = text.partition(",")
    return (convert(first), convert(second)) if comma else convert(first)


def setting(text: str) -> tuple[str, Any]:
    """Split NAME=VALUE; the value is a Python literal, or else plain text."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise typer.BadParameter(f"{text!r} is not like NAME=VALUE", param_hint="--set")
    try:
        return name.replace("-", "_"), ast.literal_eval(value)
    except ValueError, SyntaxError:
        return name.replace("-", "_"), value


def names(texts: list[str] | None) -> list[str] | None:
    """Gather a repeated option of comma-separated names; quotes protect a name's own commas."""
    if not texts:
        return None
    lines = (" ".join(text.splitlines()) for text in texts)  # as in a header's cells
    return [name for row in csv.reader(lines, skipinitialspace=True) for name in row if name]

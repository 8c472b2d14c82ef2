"""What the reader of each format hands over, before the columns get their roles."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from neurocomp.io.table_cells import Notation


@dataclass(frozen=True)
class Sheet:
    names: list[str]
    # Given the columns that are wanted as text, returns all columns, each as numbers or as text.
    read: Callable[[Collection[str]], pd.DataFrame]
    has_header: bool = True
    notation: Notation = field(default_factory=Notation)
    apart: dict[str, str] = field(
        default_factory=dict
    )  # what the file marks as no feature, and why
    is_declared: bool = False  # whether the file marks all such columns
    label: str | None = None
    weight: str | None = None

    def __post_init__(self) -> None:
        for name, count in Counter(self.names).most_common(1):
            if count > 1:
                raise ValueError(f"{count} columns are named {name!r}; give each a name of its own")

    @classmethod
    def of(cls, frame: pd.DataFrame, **facts: Any) -> Sheet:
        """From columns that have types. Rows that have no numbers yet get them from 1."""
        if not len(frame):
            raise ValueError("there are no rows")
        frame = frame.set_axis(frame.index + (frame.index[0] == 0))
        worded = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "iuf"]

        def read(as_text: Collection[str]) -> pd.DataFrame:
            return frame.assign(**{name: spelled(frame[name]) for name in {*as_text, *worded}})

        return cls(list(frame.columns), read, **facts)


def spelled(cells: pd.Series) -> pd.Series:
    """The cells as text, with whole numbers written whole and gaps empty."""
    text = cells.astype(str).mask(cells.isna(), "")
    return text.str.removesuffix(".0") if cells.dtype.kind == "f" else text


def numbered(titles: Iterable[str]) -> list[str]:
    """The titles, with ``column1``, ``column2``, ... in place of empty ones."""
    return [title or f"column{position}" for position, title in enumerate(titles, 1)]

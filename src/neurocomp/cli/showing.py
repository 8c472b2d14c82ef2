"""The pictures and reports that the commands write."""

from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from neurocomp import plot
from neurocomp.cli.inputs import take
from neurocomp.cli.outputs import PICTURE_SUFFIXES, check_suffix
from neurocomp.io.tables import Table


def check_views(model: Any, picture: Path | None, report: Path | None) -> None:
    check_suffix(picture, *PICTURE_SUFFIXES)
    is_map = any(hasattr(model, name) for name in ("lattice_", "shape", "topology"))
    if (picture or report) and not is_map:
        raise ValueError("this network has no lattice, which a picture and a report need")


def draw(plotter: Callable[[Any], object], file: IO[bytes], path: Path) -> None:
    # A bare Figure needs no display, whatever backend pyplot is set to.
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 6), layout="constrained")
    plotter(figure.add_subplot())
    figure.savefig(file, format=path.suffix[1:].lower(), dpi=150, bbox_inches="tight")


def page(model: Any, table: Table, X: Any, data: Path, rows: np.ndarray | None = None) -> bytes:
    """The report on X, which holds these `rows` of the table, or all of them."""
    rows = np.ones(X.shape[0], bool) if rows is None else rows
    labels = None if table.labels is None else table.class_labels()
    names = take(_row_names(table), rows)
    return plot.report(model, X, labels=take(labels, rows), names=names, title=data.name).encode()


def _row_names(table: Table) -> pd.Series:
    """The first column that tells most rows apart, with words before numbers, or row numbers."""
    starts = {name: cells.iloc[:1000] for name, cells in table.others.items()}
    telling = [name for name, cells in starts.items() if cells.nunique() > 0.9 * len(cells)]
    for pattern in (r".*[^\W\d].*", r"\d+"):
        for name in telling:
            if starts[name].str.fullmatch(pattern).mean() > 0.9:
                return table.others[name]
    return "row " + table.others.index.to_series().astype(str)

"""``neurocomp fit`` on a table that is never in memory: from disk, or on a Dask cluster."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from neurocomp.cli.describing import describe_columns
from neurocomp.cli.inputs import fit_arguments, take, usable_rows
from neurocomp.cli.messages import counted, say
from neurocomp.core.elsewhere import import_extra
from neurocomp.io.table_columns import listed
from neurocomp.io.table_pieces import PARQUET, read_pieces
from neurocomp.io.tables import Table

type Inputs = tuple[Any, dict[str, Any]]  # X, and the other arguments of `fit`


@contextmanager
def from_disk(
    model: Any, data: Path, options: dict[str, Any], drop_incomplete: bool, output: Path
) -> Iterator[Inputs]:
    """Parse once, into a memory map beside the output, since a temporary folder may be memory."""
    folder = None if output.exists() and not output.is_file() else output.resolve().parent
    with tempfile.TemporaryFile(dir=folder) as file:
        pieces = read_pieces(data, **options)
        say(*describe_columns(first := next(pieces)))
        names = first.features.columns
        arguments = _copy_rows(model, chain([first], pieces), drop_incomplete, file)
        rows = np.memmap(file, np.float64, "r").reshape(-1, len(names))
        yield pd.DataFrame(rows, columns=names, copy=False), arguments


def _copy_rows(
    model: Any, pieces: Iterator[Table], drop_incomplete: bool, file: IO[bytes]
) -> dict[str, Any]:
    n_incomplete, weights = 0, []
    for table in pieces:
        extras = fit_arguments(model, table)
        complete = pd.concat([table.features, *extras.values()], axis=1).notna().all(axis=1)
        n_incomplete += (~complete).sum()
        if not drop_incomplete:
            usable_rows(model, table, extras, False, tell=lambda line: None)
        kept = complete.to_numpy() | (not drop_incomplete)
        file.write(np.ascontiguousarray(take(table.features, kept)).data)
        weights += [column.to_numpy()[kept] for column in extras.values()]
    file.flush()
    if not file.tell():
        raise ValueError("no row is complete; leave columns out with --ignore")
    if n_incomplete:
        what = "Dropped incomplete rows" if drop_incomplete else "Training with gaps"
        say(f"{what}: values are missing in {counted(n_incomplete, 'row')}")
    return {"sample_weight": np.concatenate(weights)} if weights else {}


@contextmanager
def on_cluster(
    model: Any, data: Path, options: dict[str, Any], drop_incomplete: bool, address: str
) -> Iterator[Inputs]:
    if not (data.is_dir() or data.suffix.lower() in PARQUET):
        raise ValueError("--scheduler takes a Parquet file, or a folder of them")
    if not getattr(model, "_scales_out", False):
        raise ValueError("--scheduler trains the networks som and competitive")
    frames = import_extra("dask.dataframe", "dask", "--scheduler")
    distributed = import_extra("distributed", "dask", "--scheduler")
    with closing(read_pieces(data, **options)) as pieces:
        say(*describe_columns(first := next(pieces)))
    features = list(first.features.columns)
    weight = [] if first.weights is None else [first.weights.name]
    with distributed.Client(address):
        table = frames.read_parquet(str(data.absolute()))
        if spread := [name for name in features if name not in table.columns]:
            raise ValueError(f"--scheduler needs plain columns of numbers, unlike {listed(spread)}")
        table = table[features + weight].astype(np.float64)
        table = table.dropna() if drop_incomplete else table
        yield table[features], {"sample_weight": table[weight[0]]} if weight else {}

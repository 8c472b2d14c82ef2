"""The steps of ``neurocomp predict``."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurocomp.cli.describing import describe_gaps
from neurocomp.cli.messages import counted, warn
from neurocomp.core.files import replacing
from neurocomp.io.table_columns import listed
from neurocomp.io.table_writer import write_csv
from neurocomp.io.tables import Table


def place(model: Any, table: Table) -> pd.DataFrame:
    """The table's other columns, then each row's unit, its position and the distance to it."""
    features = table.features
    if features.shape[1] != model.n_features_in_:
        raise ValueError(
            f"the map has {counted(model.n_features_in_, 'feature')}, but the table gives "
            f"{features.shape[1]} ({listed(list(features.columns))}); choose them with --columns"
        )
    complete = features.notna().all(axis="columns").to_numpy()
    units, distances = np.full(len(features), -1), np.full(len(features), np.nan)
    if complete.any():
        nearest, distance = model.codebook_.nearest(features.to_numpy()[complete], 1)
        units[complete], distances[complete] = nearest[:, 0], distance[:, 0]
    if not complete.all():
        warn(f"{describe_gaps(features)}. Such rows get unit -1")

    added: dict[str, Any] = {"unit": units}
    if hasattr(model, "lattice_"):
        for axis, coordinates in zip("xyz", model.lattice_.positions.T, strict=False):
            added[axis] = np.where(complete, coordinates[units], np.nan)
    added["distance"] = distances

    prefix, taken = "", {name.lower() for name in table.others.columns}
    while any(prefix + name in taken for name in added):
        prefix += "map_"
    if prefix:
        warn(f"the table's own columns keep their names, so the added ones start with {prefix}")
    return table.others.assign(**{prefix + name: column for name, column in added.items()})


def write(rows: pd.DataFrame, output: Path | None) -> None:
    if output is None:
        write_csv(rows, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    else:
        with replacing(output) as file:
            write_csv(rows, file)

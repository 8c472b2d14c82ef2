"""Open a saved model, and bring a table into the form that a model takes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from neurocomp import Codebook, load
from neurocomp.cli.messages import counted, warn
from neurocomp.io.table_columns import listed
from neurocomp.io.tables import Table, read_table

MOST_CELLS_MADE_DENSE = 1 << 27


def open_model(path: Path) -> Any:
    if isinstance(model := load(path), Codebook):
        raise ValueError(f"{path} holds a bare codebook; this command needs a network")
    return model


def read_for(
    model: Any, data: Path, columns: list[str] | None, **options: Any
) -> tuple[Table, Any]:
    """The table, and its features under the fitted model's names."""
    names, n_features = list(getattr(model, "feature_names_in_", [])), model.n_features_in_
    table = read_table(data, columns=columns or names or None, **options)
    X = table.features
    if not isinstance(X, pd.DataFrame):
        # A sparse file is only as wide as the highest index that it happens to use.
        if n_unknown := X[:, n_features:].nnz:
            warn(f"left out {counted(n_unknown, 'value')} beyond the map's {n_features:,} features")
        X = X.copy()
        X.resize(X.shape[0], n_features)
        return table, features_for(model, X)
    if X.shape[1] != n_features:
        raise ValueError(
            f"the map has {counted(n_features, 'feature')}, but the table gives "
            f"{X.shape[1]} ({listed(list(X.columns))}); choose them with --columns"
        )
    return table, X.set_axis(names, axis="columns") if names else X.to_numpy()


def features_for(model: Any, X: Any) -> Any:
    """X, made dense if it is sparse and the model needs that."""
    if isinstance(X, pd.DataFrame) or get_tags(model).input_tags.sparse:
        return X
    if X.shape[0] * X.shape[1] > MOST_CELLS_MADE_DENSE:
        raise ValueError(
            f"this network takes no sparse rows, and {X.shape[0]:,} by {X.shape[1]:,} cells are "
            f"more than the {MOST_CELLS_MADE_DENSE:,} that are made dense for it"
        )
    return X.toarray()


def gaps_in(table: Table) -> pd.DataFrame:
    """Which cells of the features are missing. A sparse table has no such cells."""
    if isinstance(table.features, pd.DataFrame):
        return table.features.isna()
    return pd.DataFrame(index=table.others.index)


def take(rows: Any, wanted: np.ndarray) -> Any:
    return rows if rows is None or wanted.all() else rows[wanted]

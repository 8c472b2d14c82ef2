"""Open a saved model, and bring a table into the form that a model takes."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from neurocomp import Codebook, load
from neurocomp.cli.describing import describe_gaps
from neurocomp.cli.messages import counted, say, warn
from neurocomp.io.table_columns import listed
from neurocomp.io.table_pieces import is_large, read_pieces
from neurocomp.io.tables import Table, read_table

MOST_CELLS_MADE_DENSE = 1 << 27
MOST_FRACTIONS_AS_CLASSES = 20  # such as doses or grades


def open_model(path: Path) -> Any:
    if isinstance(model := load(path), Codebook):
        raise ValueError(f"{path} holds a bare codebook; this command needs a network")
    return model


def read_for(
    model: Any, data: Path, columns: list[str] | None, **options: Any
) -> tuple[Table, Any]:
    """The table, and its features under the fitted model's names."""
    return _features_in(
        read_table(data, columns=columns or _names(model) or None, **options), model
    )


def pieces_for(
    model: Any, data: Path, columns: list[str] | None, **options: Any
) -> Iterator[tuple[Table, Any]]:
    """As `read_for`, but a large file comes in pieces."""
    if not is_large(data):
        yield read_for(model, data, columns, **options)
        return
    for table in read_pieces(data, columns=columns or _names(model) or None, **options):
        yield _features_in(table, model)


def _names(model: Any) -> list[str]:
    return list(getattr(model, "feature_names_in_", []))


def _features_in(table: Table, model: Any) -> tuple[Table, Any]:
    names, n_features = _names(model), model.n_features_in_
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


def fit_arguments(model: Any, table: Table) -> dict[str, pd.Series]:
    arguments = {}
    if get_tags(model).target_tags.required:
        if table.labels is None:
            raise ValueError("this network learns from labels; name their column with --label")
        arguments["y"] = table.numeric_labels() if is_regressor(model) else _classes(table)
    if table.weights is not None:
        if not has_fit_parameter(model, "sample_weight"):
            raise ValueError(
                "this network takes no row weights; leave out --weight, or --ignore the column"
            )
        arguments["sample_weight"] = table.weights
    return arguments


def _classes(table: Table) -> pd.Series:
    """Labels are text here, so the network's own check for measurements would not see them."""
    labels = table.class_labels()
    try:
        has_fractions = (table.numeric_labels() % 1 > 0).any()
    except ValueError:
        return labels
    if has_fractions and (count := labels.nunique()) > MOST_FRACTIONS_AS_CLASSES:
        raise ValueError(
            f"column {labels.name!r} holds measurements ({count:,} different numbers), but this "
            "network needs classes; to predict numbers, use --network local-linear-map"
        )
    return labels


def usable_rows(
    model: Any,
    table: Table,
    extras: dict[str, pd.Series],
    drop_incomplete: bool,
    tell: Callable[[str], None] = say,
) -> np.ndarray:
    gaps = gaps_in(table)
    if get_tags(model).input_tags.allow_nan and not drop_incomplete:
        if gaps.any(axis=None):
            tell(f"Training with gaps: {describe_gaps(gaps)}")
        gaps = gaps[[]]
    if hasattr(model, "unlabelled") and not drop_incomplete and "y" in extras:
        if (unlabelled := extras["y"].isna().to_frame()).any(axis=None):
            tell(f"Training with unlabelled rows: {describe_gaps(unlabelled)}")
        extras = {name: column for name, column in extras.items() if name != "y"}
    gaps = gaps.assign(**{str(column.name): column.isna() for column in extras.values()})
    complete = ~gaps.any(axis="columns").to_numpy(bool)
    if complete.all():
        return complete
    where = describe_gaps(gaps)
    if not complete.any():
        raise ValueError(f"{where}. No row is complete; leave columns out with --ignore")
    if not drop_incomplete:
        raise ValueError(
            f"{where}. This network needs those values: pass --drop-incomplete to leave the rows "
            "out, or leave the columns out with --ignore"
        )
    tell(f"Dropped incomplete rows: {where}")
    return complete

"""The steps of ``neurocomp fit``."""

import inspect
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from neurocomp import registry, save
from neurocomp.cli import showing
from neurocomp.cli.describing import describe_columns, describe_gaps, describe_size
from neurocomp.cli.inputs import features_for, gaps_in, take
from neurocomp.cli.messages import counted, say
from neurocomp.core.files import replacing
from neurocomp.io.table_columns import listed
from neurocomp.io.tables import Table


def make_network(name: str, given: dict[str, Any], size: int | None = None) -> Any:
    model = registry.resolve("networks", name)()
    accepted = model.get_params()
    if size is not None:
        given = {_size_parameter(name, model): size} | given
    if unknown := [parameter for parameter in given if parameter not in accepted]:
        raise ValueError(
            f"the network {name!r} has no parameter {', '.join(unknown)}; "
            f"it takes {', '.join(accepted)}"
        )
    # A table's columns rarely share a unit, so the command scales where the library does not.
    defaults = {"scale": "std", "verbose": sys.stderr.isatty()}
    parameters = {key: value for key, value in defaults.items() if key in accepted} | given
    if parameters.get("scale") == "none":
        parameters["scale"] = None
    return model.set_params(**parameters)


def _size_parameter(name: str, model: Any) -> str:
    """A network's size is its first parameter, if that is a count."""
    first = next(iter(inspect.signature(type(model)).parameters), "")
    if first.startswith(("n_", "max_")) and first not in ("n_jobs", "n_epochs", "n_steps"):
        return first
    way = "--shape" if first == "shape" else f"--set; it takes {', '.join(model.get_params())}"
    raise ValueError(f"the network {name!r} has no --size: use {way}")


def train(
    model: Any,
    table: Table,
    drop_incomplete: bool,
    *,
    data: Path,
    output: Path,
    picture: Path | None,
    report: Path | None,
) -> None:
    say(*describe_columns(table))
    extras = _fit_arguments(model, table)
    rows = _usable_rows(model, table, extras, drop_incomplete)
    X = features_for(model, take(table.features, rows))
    arguments = {name: column.to_numpy()[rows] for name, column in extras.items()}
    model.fit(X, **arguments)

    lines = [f"Trained {describe_size(model)} on {counted(X.shape[0], 'row')}"]
    lines += _describe_quality(model, X, arguments.get("y"))
    # No file is replaced until all have been written.
    with ExitStack() as pending:
        if picture:
            showing.draw(model, pending.enter_context(replacing(picture)), picture)
        if report:
            page = showing.page(model, table, X, data, rows)
            pending.enter_context(replacing(report)).write(page)
        save(model, output)
    say(*lines, f"Wrote {listed([str(path) for path in (output, picture, report) if path])}")


def _fit_arguments(model: Any, table: Table) -> dict[str, pd.Series]:
    arguments = {}
    if get_tags(model).target_tags.required:
        if table.labels is None:
            raise ValueError("this network learns from labels; name their column with --label")
        arguments["y"] = table.numeric_labels() if is_regressor(model) else table.class_labels()
    if table.weights is not None:
        if not has_fit_parameter(model, "sample_weight"):
            raise ValueError(
                "this network takes no row weights; leave out --weight, or --ignore the column"
            )
        arguments["sample_weight"] = table.weights
    return arguments


def _usable_rows(
    model: Any, table: Table, extras: dict[str, pd.Series], drop_incomplete: bool
) -> np.ndarray:
    gaps = gaps_in(table)
    if get_tags(model).input_tags.allow_nan and not drop_incomplete:
        if gaps.any(axis=None):
            say(f"Training with gaps: {describe_gaps(gaps)}")
        gaps = gaps[[]]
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
    say(f"Dropped incomplete rows: {where}")
    return complete


def _describe_quality(model: Any, X: Any, y: Any) -> list[str]:
    lines = [
        f"{measure.replace('_', ' ').capitalize()}: {getattr(model, measure)(X):.4g}"
        for measure in ("quantization_error", "topographic_error")
        if hasattr(model, measure)
    ]
    if is_classifier(model) or is_regressor(model):
        measure = "Accuracy" if is_classifier(model) else "R2"
        lines.append(f"{measure} on the training rows: {model.score(X, y):.4g}")
    return lines

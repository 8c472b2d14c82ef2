"""The steps of ``neurocomp fit``."""

import inspect
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from neurocomp import plot, registry, save
from neurocomp.cli import large, showing
from neurocomp.cli.describing import describe_columns, describe_size
from neurocomp.cli.inputs import features_for, fit_arguments, take, usable_rows
from neurocomp.cli.messages import counted, say
from neurocomp.core.files import replacing
from neurocomp.io.table_columns import listed
from neurocomp.io.table_pieces import is_large
from neurocomp.io.tables import read_table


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
    data: Path,
    options: dict[str, Any],
    drop_incomplete: bool,
    *,
    output: Path,
    picture: Path | None,
    report: Path | None,
    checkpoint: Path | None,
    scheduler: str | None,
) -> None:
    """`options` say how to read the table."""
    if checkpoint and not has_fit_parameter(model, "checkpoint"):
        raise ValueError("this network cannot write checkpoints; leave out --checkpoint")
    if scheduler and report:
        raise ValueError("a report needs the rows here: run `neurocomp report` on a sample of them")
    with ExitStack() as source:
        if scheduler:
            inputs = large.on_cluster(model, data, options, drop_incomplete, scheduler)
            X, arguments = source.enter_context(inputs)
        elif is_large(data) and not (report or get_tags(model).target_tags.required):
            inputs = large.from_disk(model, data, options, drop_incomplete, output)
            X, arguments = source.enter_context(inputs)
        else:
            say(*describe_columns(table := read_table(data, **options)))
            extras = fit_arguments(model, table)
            rows = usable_rows(model, table, extras, drop_incomplete)
            X = features_for(model, take(table.features, rows))
            arguments = {name: column.to_numpy()[rows] for name, column in extras.items()}
        model.fit(X, **arguments, **({"checkpoint": checkpoint} if checkpoint else {}))
        n_rows = model.epoch_length_ if scheduler else X.shape[0]
        lines = [f"Trained {describe_size(model)} on {counted(n_rows, 'row')}"]
        lines += _describe_quality(model, X, **arguments)

    # No file is replaced until all have been written.
    with ExitStack() as pending:
        if picture:
            file = pending.enter_context(replacing(picture))
            showing.draw(partial(plot.umatrix, model), file, picture)
            file.flush()
        if report:
            file = pending.enter_context(replacing(report))
            file.write(showing.page(model, table, X, data, rows))
            file.flush()
        save(model, output)
    say(*lines, f"Wrote {listed([str(path) for path in (output, picture, report) if path])}")


def _describe_quality(model: Any, X: Any, y: Any = None, **weights: Any) -> list[str]:
    lines = [
        f"{measure.replace('_', ' ').capitalize()}: {getattr(model, measure)(X, **weights):.4g}"
        for measure in ("quantization_error", "topographic_error")
        if hasattr(model, measure)
    ]
    if is_classifier(model) or is_regressor(model):
        measure = "Accuracy" if is_classifier(model) else "R2"
        known = pd.notna(y)
        weights = {name: take(values, known) for name, values in weights.items()}
        score = model.score(take(X, known), take(y, known), **weights)
        lines.append(f"{measure} on the training rows: {score:.4g}")
    return lines

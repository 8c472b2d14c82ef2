"""The steps of ``neurocomp fit``."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from neurocomp import registry, save
from neurocomp.cli.describing import describe_columns, describe_gaps, describe_size
from neurocomp.cli.messages import counted, say
from neurocomp.core.files import replacing
from neurocomp.io.tables import Table

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def make_network(name: str, given: dict[str, Any]) -> Any:
    model = registry.resolve("networks", name)()
    accepted = model.get_params()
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


def check_picture(path: Path, model: Any) -> None:
    if path.suffix.lower() not in _PICTURE_SUFFIXES:
        raise ValueError(f"cannot write {path}: a picture ends in {', '.join(_PICTURE_SUFFIXES)}")
    if not hasattr(model, "umatrix"):
        raise ValueError("this network has no U-matrix, so --picture has nothing to draw")


def train(
    model: Any, table: Table, drop_incomplete: bool, output: Path, picture: Path | None
) -> None:
    say(*describe_columns(table))
    extras = _fit_arguments(model, table)
    rows = _complete_rows(pd.concat([table.features, *extras.values()], axis=1), drop_incomplete)
    features = table.features.loc[rows]
    model.fit(features, **{name: column[rows].to_numpy() for name, column in extras.items()})

    report = [f"Trained {describe_size(model)} on {counted(len(features), 'row')}"]
    for measure in ("quantization_error", "topographic_error"):
        if hasattr(model, measure):
            title = measure.replace("_", " ").capitalize()
            report.append(f"{title}: {getattr(model, measure)(features):.4g}")
    # Neither file is replaced until both have been written.
    with ExitStack() as pending:
        if picture:
            _draw(model, pending.enter_context(replacing(picture)), picture.suffix[1:].lower())
        save(model, output)
    say(*report, f"Wrote {output}" + (f" and {picture}" if picture else ""))


def _fit_arguments(model: Any, table: Table) -> dict[str, pd.Series]:
    arguments = {}
    if get_tags(model).target_tags.required:
        if table.labels is None:
            raise ValueError("this network learns from labels; name their column with --label")
        arguments["y"] = table.labels.mask(table.labels == "")
    if table.weights is not None:
        if not has_fit_parameter(model, "sample_weight"):
            raise ValueError("this network takes no row weights; leave out --weight")
        arguments["sample_weight"] = table.weights
    return arguments


def _complete_rows(used: pd.DataFrame, drop_incomplete: bool) -> pd.Series:
    complete = used.notna().all(axis="columns")
    if complete.all():
        return complete
    gaps = describe_gaps(used)
    if not complete.any():
        raise ValueError(f"{gaps}. No row is complete; leave columns out with --ignore")
    if not drop_incomplete:
        raise ValueError(
            f"{gaps}. Training needs complete rows: pass --drop-incomplete to leave those rows "
            "out, or leave the columns out with --ignore"
        )
    say(f"Dropped incomplete rows: {gaps}")
    return complete


def _draw(model: Any, file: BinaryIO, file_format: str) -> None:
    # A bare Figure needs no display, whatever backend pyplot is set to.
    from matplotlib.figure import Figure

    from neurocomp.plot import umatrix

    figure = Figure(figsize=(8, 6), layout="constrained")
    umatrix(model, figure.add_subplot())
    figure.savefig(file, format=file_format, dpi=150, bbox_inches="tight")

"""The steps of ``neurocomp predict``."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from sklearn.base import is_clusterer
from sklearn.utils import get_tags

from neurocomp.cli.describing import describe_gaps
from neurocomp.cli.inputs import gaps_in, take
from neurocomp.cli.messages import warn
from neurocomp.core.files import replacing
from neurocomp.io import esom
from neurocomp.io.sources import format_suffix, packing
from neurocomp.io.table_writer import write_csv
from neurocomp.io.tables import Table


def predict(model: Any, pieces: Iterator[tuple[Table, Any]], output: Path | None) -> None:
    table, X = next(pieces)
    answers = _answers_by_row(model, table, X)
    rest = ((each.others, _answers_by_row(model, each, X, answers[:0])) for each, X in pieces)
    answered = chain([(table.others, answers)], rest)
    if output and format_suffix(output) == ".bm":
        if "unit" not in answers:
            raise ValueError(f"cannot write {output}: this network does not answer with units")
        units = np.concatenate([each["unit"].to_numpy(int) for _, each in answered])
        esom.write_bm(model, units, output)
        return
    prefix, taken = "", {name.lower() for name in table.others.columns}
    while any(prefix + name in taken for name in answers):
        prefix += "map_"
    if prefix:
        warn(f"the table's own columns keep their names, so the added ones start with {prefix}")
    _write((others.join(each.add_prefix(prefix)) for others, each in answered), output)


def _answers_by_row(
    model: Any, table: Table, X: Any, blank: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A row that the network cannot take gets unit or cluster -1, and empty cells.

    `blank` has the columns of the earlier pieces' answers.
    """
    gaps = gaps_in(table)
    if get_tags(model).input_tags.allow_nan:
        gaps = gaps & gaps.all(axis="columns").to_numpy()[:, None]
    usable = ~gaps.any(axis="columns").to_numpy()
    if not usable.any() and blank is None:
        raise ValueError(f"{describe_gaps(gaps)}. This network can answer for no row")
    if not usable.all():
        warn(f"{describe_gaps(gaps)}. Such rows get no answer")
    found = _answers(model, take(X, usable)) if usable.any() else blank
    answers = pd.DataFrame(found, gaps.index[usable])
    answers = answers.astype(dict.fromkeys(answers.select_dtypes("integer"), "Int64"))
    return answers.reindex(gaps.index).fillna({"unit": -1, "cluster": -1})


def _answers(model: Any, X: Any) -> dict[str, Any]:
    if get_tags(model).target_tags.required:
        return _columns("prediction", model.predict(X))
    if not hasattr(model, "predict"):
        if not hasattr(model, "transform"):
            raise ValueError("this network has neither predict nor transform")
        return _columns("component", model.transform(X))
    if not hasattr(model, "codebook_"):
        return _columns("cluster", model.predict(X))

    units, distances = (column[:, 0] for column in model.codebook_.nearest(X, 1))
    answers = {"unit": units}
    if hasattr(model, "lattice_"):
        answers |= dict(zip("xyz", model.lattice_.positions[units].T, strict=False))
    answers["distance"] = distances
    if hasattr(model, "unit_labels_"):
        answers["unit_label"] = np.asarray(model.unit_labels_)[units]
    if is_clusterer(model) or hasattr(model, "unit_clusters_"):
        answers["cluster"] = model.predict(X)
    return answers


def _columns(name: str, values: Any) -> dict[str, Any]:
    if (values := np.asarray(values)).ndim == 1:
        return {name: values}
    return {f"{name}{position}": column for position, column in enumerate(values.T, 1)}


def _write(pieces: Iterator[pd.DataFrame], output: Path | None) -> None:
    with ExitStack() as stack:
        stream: IO[bytes] = sys.stdout.buffer
        if output is not None:
            stream = stack.enter_context(packing(stack.enter_context(replacing(output)), output))
        for number, rows in enumerate(pieces):
            write_csv(rows, stream, has_header=not number)
        if output is None:
            stream.flush()

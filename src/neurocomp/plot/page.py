"""The report: one HTML page that holds its own data, style and script."""

import base64
import hashlib
import json
from contextlib import suppress
from importlib.resources import files
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import ArrayLike

from neurocomp import __version__, analysis
from neurocomp.analysis.keywords import keywords
from neurocomp.analysis.space import blocks, dense
from neurocomp.analysis.units import encode_labels, with_gaps_last
from neurocomp.core.checks import Array
from neurocomp.plot import common, geometry
from neurocomp.plot.cells import ridge_height
from neurocomp.plot.common import EMPTY, OTHER, PALETTE
from neurocomp.plot.survey import Survey

# These keep a page under 10 MB, however many rows and features there are.
MOST_FEATURES = 200
MOST_WEIGHTS = 200_000
ROW_BYTES = 5_000_000
MOST_ROWS_A_UNIT = 100
MOST_WORD_USES = 300_000
LABELS_A_UNIT = 4
LONGEST_TEXT = 120


def report(
    som: Any,
    X: Any,
    *,
    labels: ArrayLike | None = None,
    names: ArrayLike | None = None,
    title: str | None = None,
    clusters: int | ArrayLike | None = None,
    feature_names: ArrayLike | None = None,
    words: tuple[ArrayLike, Any] | None = None,
) -> str:
    """A self-contained HTML page on a map and its rows, which works offline.

    Parameters
    ----------
    som : SOM
        Or any fitted model with ``lattice_`` and ``codebook_``.
    X : DataFrame, array or sparse matrix
    labels : array of shape (n_rows,), optional
        Each row's class. Numbers with more than 20 values are shown as means instead.
    names : array of shape (n_rows,), optional
        What to call each row. By default a DataFrame's index, or its number from 0.
    title : str, optional
    clusters : int or array, optional
        Their count, or each unit's cluster. By default ``som.cluster(X=X)``.
    feature_names : array of shape (n_features,), optional
        For a map trained without column names, as on a sparse matrix.
    words : (array of shape (n_words,), sparse matrix of shape (n_rows, n_words)), optional
        For rows that are documents: the words, in lower case, and their weights in each.
        Keywords and a search box then take the place of the features.

    Notes
    -----
    The page holds each unit's most typical rows, so share it only where the data may go.
    """
    from jinja2 import Environment, StrictUndefined

    survey = Survey(som, X, clusters)
    lattice, weights = survey.lattice, survey.codebook.weights
    columns = survey.liveliest(min(MOST_FEATURES, max(1, MOST_WEIGHTS // survey.n_units)))
    features = _names(feature_names, "feature_names", common.feature_names(som, weights.shape[1]))
    names = _names(names, "names", X.index if hasattr(X, "iloc") else range(survey.n_rows))
    marks = _Labels(labels, survey)
    summaries = survey.cluster_traits(columns)
    if words is not None:
        columns = columns[:0]
    rows, row_data = _typical_rows(survey, columns, names, marks)
    for cluster, commonest in zip(summaries, marks.by_cluster(len(summaries)), strict=True):
        cluster["labels"] = commonest
    heights = analysis.umatrix(lattice, survey.codebook)
    data = {
        "shape": lattice.shape,
        "centres": _packed(geometry.centres(lattice)),
        "outline": geometry.outline(lattice).tolist(),
        "links": _packed([] if lattice.cell else lattice.edges, "<i4"),
        "borders": _packed(geometry.borders(lattice, survey.clusters), "<f4"),
        "heights": _packed(heights),
        "ridge": ridge_height(heights),
        "hits": _packed(survey.hits),
        "clusters": _packed(survey.clusters, "<i4"),
        "middles": list(geometry.middle_units(lattice, survey.clusters).items()),
        "features": [_text(features[column]) for column in columns],
        "planes": _packed(weights[:, columns].T),
        "labels": marks.by_unit(),
        "rows": row_data,
        "words": None if words is None else _words(survey, rows, len(summaries), *words),
        "colours": {"palette": PALETTE, "other": OTHER, "empty": EMPTY}
        | {name: _ramp(name) for name in ("viridis", "magma", "YlGnBu")},
    }
    script = _asset("report.js")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(_asset("report.html")).render(
        title=_text("Self-organizing map" if title is None else title),
        survey=survey,
        findings=survey.findings(marks.codes if marks.is_classes else None),
        clusters=summaries,
        marks=marks,
        data=data,
        version=__version__,
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


class _Labels:
    """The rows' labels, as classes, or as amounts if they are numbers of many values."""

    def __init__(self, labels: ArrayLike | None, survey: Survey) -> None:
        self.survey, self.given, self.amounts = survey, labels is not None, None
        self.name = _text(getattr(labels, "name", None) or "Label")
        self.classes, self.indices = np.empty(0), np.full(survey.n_rows, -1)
        if labels is not None:
            self.classes, self.indices = encode_labels(labels, survey.n_rows)
        self.codes = np.where(self.indices < 0, np.nan, self.indices)
        if len(self.classes) > len(PALETTE) and self.classes.dtype.kind not in "mM":
            with suppress(TypeError, ValueError):
                self.amounts = np.append(self.classes.astype(np.float64), np.nan)[self.indices]
        self.is_classes = len(self.classes) > 0 and self.amounts is None
        known = self.indices[self.indices >= 0]
        self.places = common.class_colours(np.bincount(known, minlength=len(self.classes)))

    def key(self) -> list[tuple[str, str]]:
        shown = np.flatnonzero(self.places >= 0)
        key = [(PALETTE[self.places[index]], _text(self.classes[index])) for index in shown]
        return key + [(OTHER, "other")] * (len(shown) < len(self.classes))

    def by_unit(self) -> dict[str, Any] | None:
        units, n_units = self.survey.units, self.survey.n_units
        if self.amounts is not None:
            means = analysis.aggregate(units, n_units, self.amounts)
            return {"name": self.name, "means": _packed(means)}
        if not self.is_classes:
            return None
        indices, counts, totals = self._commonest(units, n_units, LABELS_A_UNIT)
        # Only the classes that have a colour are named, so that the page's size has a bound.
        return {
            "name": self.name,
            "classes": [name for _, name in self.key()],
            "places": _packed(np.append(self.places, -1)[indices], "<i1"),
            "counts": _packed(counts, "<i4"),
            "totals": _packed(totals, "<i4"),
        }

    def by_cluster(self, n_clusters: int) -> list[list[tuple[str, float]]]:
        if not self.is_classes:
            return [[]] * n_clusters
        groups = np.append(self.survey.clusters, -1)[self.survey.units]
        return [
            [
                (_text(self.classes[i]), n / total)
                for i, n in zip(*top, strict=True)
                if n > total / 10
            ]
            for *top, total in zip(*self._commonest(groups, n_clusters, 2), strict=True)
        ]

    def of_row(self, row: int) -> str:
        if self.indices[row] < 0:
            return ""
        text = _text(self.classes[self.indices[row]])
        return text if self.amounts is None or "." not in text else f"{self.amounts[row]:.8g}"

    def _commonest(self, groups: Array, n_groups: int, k: int) -> tuple[Array, Array, Array]:
        """Each group's `k` most frequent classes and their counts, and its labelled rows."""
        present, table = analysis.label_counts(groups, n_groups, self.codes)
        cells, best = table.tocoo(), np.full((n_groups, k), -1)
        if cells.nnz:
            best = analysis.exemplars(cells.row, n_groups, -cells.data, k)
        indices = np.append(present[cells.col], -1).astype(np.intp)
        return indices[best], np.append(cells.data, 0)[best], table.sum(axis=1)


def _names(given: Any, argument: str, default: Any) -> Any:
    if given is None:
        return default
    column = np.asarray(given, object if isinstance(given, list | tuple) else None)
    if column.shape != (len(default),):
        raise ValueError(f"{argument} has shape {column.shape}, but X needs {len(default)}.")
    return column


def _typical_rows(
    survey: Survey, columns: Array, names: Any, marks: _Labels
) -> tuple[Array, dict[str, Any]]:
    """As many of each unit's rows as the page has room for, the most typical first."""
    keys = with_gaps_last(survey.table, survey.distances)
    best = analysis.exemplars(survey.units, survey.n_units, keys, MOST_ROWS_A_UNIT)
    texts: dict[int, list[str]] = {}
    room, number_bytes = float(ROW_BYTES), (len(columns) + 1) * 32 / 3
    for row in best.T[best.T >= 0].tolist():  # every unit's first row, then every unit's second
        text = [_text(names[row]), marks.of_row(row)]
        # In the page, a bracket, an ampersand or an apostrophe takes six characters.
        room -= number_bytes + len(spelt := json.dumps(text)) + 5 * sum(map(spelt.count, "<>&'"))
        if room < 0:
            break
        texts[row] = text
    kept = np.isin(best, list(texts))
    rows = best[kept]
    values = [
        dense(survey.table[rows[part]][:, columns])
        for part in blocks(len(rows), survey.table.shape[1])
    ]
    return rows, {
        "ends": _packed(kept.sum(axis=1).cumsum(), "<i4"),
        "texts": [texts[row] for row in rows.tolist()],
        "distances": _packed(survey.distances[rows]),
        "values": _packed(np.concatenate(values)),
    }


def _words(
    survey: Survey, rows: Array, n_clusters: int, words: ArrayLike, weights: Any
) -> dict[str, Any]:
    """The keywords, and for each word the page's rows that have it, with its weight in each."""
    from scipy import sparse

    words, weights = (
        np.array([_text(w) for w in np.ravel(words)], object),
        sparse.csr_array(weights),
    )
    if weights.shape != (needed := (survey.n_rows, len(words))):
        raise ValueError(f"The words' weights have shape {weights.shape}, but need {needed}.")
    cells = weights[rows].tocoo()
    kept = np.argsort(-cells.data, kind="stable")[:MOST_WORD_USES]
    kept = kept[np.argsort(cells.col[kept], kind="stable")]
    used, counts = np.unique(cells.col[kept], return_counts=True)
    clusters = np.append(survey.clusters, -1)[survey.units]
    return {
        "units": keywords(survey.units, survey.n_units, weights, words, 6),
        "clusters": keywords(clusters, n_clusters, weights, words, 8),
        "names": words[used].tolist(),
        "ends": _packed(counts.cumsum(), "<i4"),
        "rows": _packed(cells.row[kept], "<i4"),
        "weights": _packed(cells.data[kept], "<f4"),
    }


def _packed(values: ArrayLike, dtype: str = "<f8") -> str:
    return base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode()


def _text(value: Any) -> str:
    text = str(value).encode(errors="replace").decode()  # a lone surrogate cannot be written
    return text if len(text) <= LONGEST_TEXT else text[: LONGEST_TEXT - 1] + "…"


def _ramp(name: str) -> list[str]:
    return [to_hex(colour) for colour in colormaps[name](np.linspace(0, 1, 128))]


def _asset(name: str) -> str:
    return (files("neurocomp.plot") / "templates" / name).read_text("utf-8")

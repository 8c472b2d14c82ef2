"""Exports a model's lookup as one C99 header."""

import os
import re
from collections.abc import Iterable
from string import Template
from textwrap import fill
from typing import Any

from neurocomp.core.archive import Path
from neurocomp.core.checks import Array
from neurocomp.core.files import replacing
from neurocomp.io.deployed import Deployed

# For each metric: statements that set `key`, which rises with the distance between y and w and
# needs no library, and the distance that a key stands for.
_PRODUCTS = "EACH { dot += y[f] * w[f]; yy += y[f] * y[f]; ww += w[f] * w[f]; }"
_WIDEST = "EACH if (GAP > key) key = GAP;"
_METRICS = {
    "euclidean": ("EACH key += (y[f] - w[f]) * (y[f] - w[f]);", "sqrt(key)"),
    "manhattan": ("EACH key += GAP;", "key"),
    "chebyshev": (_WIDEST, "key"),
    "minkowski": (
        f"double sum = 0;\n{_WIDEST}\nif (key > 0) EACH sum += pow(GAP / key, POWER);\n"
        "key *= pow(sum, 1 / POWER);",
        "key",
    ),
    "dot": ("EACH key -= y[f] * w[f];", "key"),
    "tanimoto": (
        "double dot = 0;\nEACH { dot += y[f] * w[f]; key += GAP * GAP; }\n"
        "if (key > 0) key /= key + dot;",
        "key",
    ),
    "cosine": (  # the squared sine, from the part of y that is off w, which keeps small angles
        f"double dot = 0, yy = 0, ww = 0;\n{_PRODUCTS}\nif (yy == 0 || ww == 0) return 1;\n"
        "EACH key += (y[f] - dot / ww * w[f]) * (y[f] - dot / ww * w[f]) / yy;\n"
        "if (dot < 0) key = 2 - key;",
        "(key <= 1 ? key / (1 + sqrt(1 - key)) : 1 + sqrt(key - 1))",
    ),
}
_WORDS = {
    "EACH": "for (int f = 0; f < ${NAME}_DIMENSIONS; f++) if (y[f] == y[f])",
    "GAP": "(y[f] > w[f] ? y[f] - w[f] : w[f] - y[f])",
}
_PROJECTION = """
    double z[${NAME}_DIMENSIONS] = {0};
    for (int axis = 0; axis < ${NAME}_DIMENSIONS; axis++)
        for (int f = 0; f < ${NAME}_FEATURES; f++)
            z[axis] += y[f] * ${name}_axes[axis * ${NAME}_FEATURES + f];
    for (int axis = 0; axis < ${NAME}_DIMENSIONS; axis++) y[axis] = z[axis];"""
_HEADER = """\
/* A trained model, written by neurocomp.
 *
 * ${name}_winner(x) is the unit nearest to ${NAME}_FEATURES values, or -1 if there is none.
 * ${name}_distance(x, unit) is how far that is; link with -lm to use it.
 * NaN is a missing value, so do not compile with -ffast-math. */
#ifndef ${NAME}_H
#define ${NAME}_H

#include <math.h>

enum { ${NAME}_UNITS = $n_units, ${NAME}_FEATURES = $n_features };
enum { ${NAME}_DIMENSIONS = $n_dimensions };

$tables

static inline void ${name}_prepare(const double *x, double *y)
{
    for (int f = 0; f < ${NAME}_FEATURES; f++)
        y[f] = (x[f] - ${name}_origin[f]) * ${name}_factors[f];$projection
}

static inline double ${name}_key(const double *y, long unit)
{
    const double *w = ${name}_units + unit * ${NAME}_DIMENSIONS;
    double key = 0;
    $key
    return key;
}

static inline long ${name}_winner(const double *x)
{
    double y[${NAME}_FEATURES], lowest = HUGE_VAL;
    long winner = -1;
    int n_known = 0;
    ${name}_prepare(x, y);
    for (int f = 0; f < ${NAME}_DIMENSIONS; f++) {
        if (y[f] == HUGE_VAL || y[f] == -HUGE_VAL) return -1;
        n_known += y[f] == y[f];
    }
    for (long unit = 0; n_known && unit < ${NAME}_UNITS; unit++) {
        double key = ${name}_key(y, unit);
        if (key < lowest) lowest = key, winner = unit;
    }
    return winner;
}

static inline double ${name}_distance(const double *x, long unit)
{
    double y[${NAME}_FEATURES];
    ${name}_prepare(x, y);
    double key = ${name}_key(y, unit);
    return $distance * $loss;
}

#endif
"""


def _literal(text: Any) -> str:
    """A C string in which nothing but letters and digits is left as it is."""
    encoded = str(text).encode(errors="backslashreplace")
    escaped = re.sub(rb"[^A-Za-z0-9_.]", lambda match: b"\\%03o" % match[0][0], encoded)
    return f'"{escaped.decode()}"'


def _table(declaration: str, items: Iterable[str]) -> str:
    lines = fill(", ".join(items), 96, break_long_words=False, break_on_hyphens=False)
    return f"static const {declaration}[] = {{\n    " + lines.replace("\n", "\n    ") + "\n};"


def _numbers(name: str, values: Array) -> str:
    return _table(f"double ${{name}}_{name}", map(repr, values.astype(float).ravel().tolist()))


def write_c_header(network: Any, path: Path) -> None:
    """The C names begin with the file's: `wine.h` defines `wine_winner`."""
    model = Deployed(network)
    name = re.sub(r"[^A-Za-z0-9]+", "_", os.path.basename(path).rpartition(".")[0]).strip("_")
    name = name if name[:1].isalpha() else f"model_{name}"
    tables = [_numbers(table, getattr(model, table)) for table in ("origin", "factors", "units")]
    if model.axes is not None:
        tables.append(_numbers("axes", model.axes))
    for table, texts in [("feature_names", model.feature_names), ("labels", model.labels)]:
        if texts is not None:
            tables.append(_table(f"char *const ${{name}}_{table}", map(_literal, texts)))
    key, distance = _METRICS[model.metric]
    for word, meaning in {**_WORDS, "POWER": repr(model.p), "\n": "\n    "}.items():
        key = key.replace(word, meaning)
    text = Template(_HEADER).safe_substitute(
        tables="\n".join(tables),
        projection="" if model.axes is None else _PROJECTION,
        key=key,
        distance=distance,
        loss=repr(float(model.loss)),
        n_units=len(model.units),
        n_features=model.n_features,
        n_dimensions=model.units.shape[1],
    )
    with replacing(path) as file:
        file.write(Template(text).substitute(name=name, NAME=name.upper()).encode())

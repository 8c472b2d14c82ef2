"""Exported models, run in onnxruntime and compiled as C, against `predict`."""

import ctypes
import subprocess

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import METRICS

import neurocomp as nc


def run_onnx(model, X, folder):
    nc.save(model, folder / "model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    onnxruntime = pytest.importorskip("onnxruntime")
    return onnxruntime.InferenceSession(folder / "model.onnx").run(None, {"X": np.asarray(X)})


def run_c(model, X, folder):
    nc.save(model, folder / "my model.h")
    has_labels = model.codebook_.labels is not None
    label = "my_model_labels[unit]" if has_labels else "0"
    (folder / "host.c").write_text(f"""#include "my model.h"
        long winner(const double *x) {{ return my_model_winner(x); }}
        double distance(const double *x) {{ return my_model_distance(x, winner(x)); }}
        const char *label(long unit) {{ return {label}; }}""")
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-O1", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "host.c", "-o", "host.so", "-lm"], cwd=folder, check=True)
    host = ctypes.CDLL(folder / "host.so")
    host.winner.restype, host.distance.restype = ctypes.c_long, ctypes.c_double
    host.label.restype = ctypes.c_char_p
    rows = [np.ctypeslib.as_ctypes(row) for row in np.array(X, np.float64, order="C")]
    units = [host.winner(row) for row in rows]
    distances = [
        host.distance(row) if unit >= 0 else np.nan for row, unit in zip(rows, units, strict=True)
    ]
    labels = [[host.label(ctypes.c_long(unit)).decode() for unit in units]] if has_labels else []
    return [*labels, units, distances]


both_hosts = pytest.mark.parametrize("run", [run_onnx, run_c])


@both_hosts
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("dtype", "offset", "size"), [(np.float32, 1e3, 1), (np.float64, 1e8, 1e100)]
)
def test_a_map_agrees_with_predict_on_offset_data(rng, tmp_path, run, metric, dtype, offset, size):
    offset = min(offset, 1e3) if metric in ("cosine", "dot", "tanimoto") else offset
    X = ((rng.normal(size=(300, 5)) + offset) * size * [1, 2, 30, 0.4, 5]).astype(dtype)
    som = nc.SOM((5, 6), metric=metric, p=2.5, scale="std", n_epochs=10).fit(X)
    X[::9, 1:3], X[5] = np.nan, np.nan
    units, distances = run(som, X, tmp_path)
    assert_array_equal(units, som.predict(X))
    assert_allclose(distances, -som.score_samples(X), rtol=1e-6, atol=1e-14)


@both_hosts
@pytest.mark.parametrize(
    "model",
    [nc.LVQ(9), nc.GLVQ(9, "diagonal"), nc.GLVQ(9, "matrix", n_components=2), nc.SOMClassifier()],
    ids=repr,
)
def test_a_classifier_agrees_with_predict_whatever_its_labels_say(rng, tmp_path, run, model):
    names = np.array(['a "quote" */ ??/', "$name \\ é\n#error", "plain"])
    codes = rng.integers(3, size=300)
    X = pd.DataFrame(rng.normal(size=(300, 3)) + np.eye(3)[codes] + 1e6, columns=names)
    model.set_params(random_state=0).fit(X, names[codes])
    assert_array_equal(run(model, X, tmp_path)[0], model.predict(X))
    nc.save(model, tmp_path / "model.ncz")
    book = nc.Codebook.load(tmp_path / "model.ncz")
    assert_array_equal(book.labels[book.winners(X)], model.predict(X))
    assert book.labels[book.winner(X.iloc[7])] == model.predict(X)[7]


def test_numeric_labels_stay_numbers_in_onnx(rng, tmp_path):
    X, y = rng.normal(size=(50, 2)), rng.choice([3, 7], 50)
    model = nc.LVQ(4).fit(X, y)
    assert_array_equal(run_onnx(model, X, tmp_path)[0], model.predict(X), strict=True)


@pytest.mark.parametrize("suffix", [".onnx", ".h"])
@pytest.mark.parametrize("model", [nc.LocalLinearMap(), nc.SOMRegressor(), nc.FuzzyART()], ids=repr)
def test_other_networks_are_refused(rng, tmp_path, suffix, model):
    model.fit(rng.random((50, 2)), rng.random(50))
    with pytest.raises(ValueError, match=r"cannot be exported|has none"):
        nc.save(model, tmp_path / f"model{suffix}")
    assert not list(tmp_path.iterdir())

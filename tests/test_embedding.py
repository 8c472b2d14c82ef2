"""One row at a time: from Python, and through neurocomp.h."""

import ctypes
import gc
import os
import shutil
import subprocess
import sys
import weakref
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

import neurocomp as nc


def function(value, last):
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.POINTER(value), last)


class Version1(ctypes.Structure):
    """What programs were compiled against. It may grow at the end, and never otherwise change."""

    _fields_ = (
        ("version", ctypes.c_uint32),
        ("size", ctypes.c_uint32),
        ("n_units", ctypes.c_int64),
        ("n_features", ctypes.c_int64),
        ("winner_f64", function(ctypes.c_double, ctypes.POINTER(ctypes.c_double))),
        ("winner_f32", function(ctypes.c_float, ctypes.POINTER(ctypes.c_double))),
        ("update_f64", function(ctypes.c_double, ctypes.c_double)),
        ("update_f32", function(ctypes.c_float, ctypes.c_double)),
        ("context", ctypes.c_void_p * 2),
    )


def opened(capsule):
    get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = get(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"neurocomp.map")
    return address, Version1.from_address(address)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", reference.METRICS)
@pytest.mark.parametrize(("m", "d"), [(1, 1), (2500, 7), (5, 5000)])
def test_the_abi_finds_what_numpy_does(rng, metric, dtype, m, d):
    W, X = (rng.normal(size=(n, d)).astype(dtype) for n in (m, 20))
    scale = rng.uniform(1, 2, d)
    capsule = nc.Codebook(W, metric, p=3, scale=scale).capsule()
    gc.collect()
    address, table = opened(capsule)
    assert (table.version, table.n_units, table.n_features) == (1, m, d)
    assert table.size >= ctypes.sizeof(Version1) and not table.update_f64 and not table.update_f32
    winner, distance = (
        table.winner_f32 if dtype == np.float32 else table.winner_f64,
        ctypes.c_double(),
    )
    for x, truth in zip(X, reference.distances(X, W, metric, scale=scale), strict=True):
        assert winner(address, np.ctypeslib.as_ctypes(x), distance) == truth.argmin()
        assert distance.value == pytest.approx(truth.min(), abs=1e-10)
    X[0, -1] = np.nan
    assert winner(address, np.ctypeslib.as_ctypes(X[0]), None) == -1


def test_a_capsule_keeps_its_weights_alive_and_then_lets_go():
    book = nc.Codebook(np.eye(3))
    weights, capsule = weakref.ref(book.weights), book.capsule()
    del book
    gc.collect()
    assert weights() is not None
    del capsule
    gc.collect()
    assert weights() is None


def test_winner_takes_any_row():
    book = nc.Codebook([[0, 0], [5, 9], [9, 5]], labels=["a", "b", "c"])
    rows = [
        [8, 4],
        np.array([8, 4]),
        np.array([8.0, 0, 4])[::2],
        np.array([8, 4], ">f8"),
        [8, np.nan],
    ]
    assert [book.labels[book.winner(row)] for row in rows] == ["c"] * 5
    for row, message in [
        (np.ones(3), "2 features"),
        (np.eye(2), "one row"),
        ([1, np.inf], "infinity"),
    ]:
        with pytest.raises(ValueError, match=message):
            book.winner(row)


def test_lookups_write_into_out(rng):
    book, X = nc.Codebook(rng.random((30, 4))), rng.random((50, 4))
    units, both = np.empty(50, np.intp), (np.empty((50, 2), np.intp), np.empty((50, 2)))
    assert book.winners(X, out=units) is units
    book.nearest(X, 2, out=both)
    assert_array_equal(units, book.winners(X))
    assert_array_equal(both, book.nearest(X, 2))
    for wrong in (units[:49], units.astype(np.int32), np.empty(100, np.intp)[::2], [0] * 50):
        with pytest.raises(ValueError, match="out must be"):
            book.winners(X, out=wrong)


def test_a_live_map_follows_kohonens_rule(rng):
    X = rng.normal(size=(60, 5))
    som = nc.SOM((4, 6), scale="std", n_epochs=2).fit(X)
    live, radii = nc.LiveMap(som, radius=2), [2] * 30 + [0.7] * 30
    for x, radius in zip(X, radii, strict=True):
        live.set_radius(radius)
        live.update(list(x), 0.1)
    for row, rate, message in [
        (X[0] * np.nan, 0.1, "NaN"),
        (X[0], 2, "rate"),
        (X[0, :2], 0.1, "5 feat"),
    ]:
        with pytest.raises(ValueError, match=message):
            live.update(row, rate)
    apart, scale = som.lattice_.distances(), som.codebook_.scale
    expected = reference.online_map(X, som.weights_, apart, radii, [0.1] * 60, scale=scale)
    assert_allclose(live.snapshot().weights_, expected, atol=1e-12)
    assert live.snapshot().n_steps_seen_ == som.n_steps_seen_ + 60


def test_the_cython_and_c_examples(rng, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "examples/embedding", tmp_path, dirs_exist_ok=True)
    build = [sys.executable, "setup.py", "build_ext", "--inplace"]
    subprocess.run(build, cwd=tmp_path, check=True, env={**os.environ, "CFLAGS": "-O0"})
    monkeypatch.syspath_prepend(tmp_path)
    in_c, in_cython = import_module("in_c"), import_module("in_cython")
    X, units = rng.random((200, 3), np.float32), np.empty(200, np.longlong)
    som = nc.SOM((5, 5)).fit(X)
    in_cython.label(som.codebook_.capsule(), X, units)
    assert_array_equal(units, som.predict(X))
    n_novel = in_c.count_novel(som.codebook_.capsule(), X.astype(float), 0.2)
    assert 0 < n_novel == np.sum(som.score_samples(X) < -0.2)
    live = nc.LiveMap(som, radius=1)
    in_cython.learn(live.capsule(), X, 0.1)
    expected = reference.online_map(
        X, som.weights_, som.lattice_.distances(), [1] * 200, [0.1] * 200
    )
    assert_allclose(live.snapshot().weights_, expected, atol=1e-6)
    with pytest.raises(ValueError, match="PyCapsule"):
        in_c.count_novel(som, X, 0.2)

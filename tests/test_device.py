"""The PyTorch path, on PyTorch's CPU device, and on a GPU if there is one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import neurocomp as nc
from neurocomp.core.search import Search

torch = pytest.importorskip("torch")

from neurocomp.core import device, rows  # noqa: E402

DEVICES = ["torch-cpu", *["cuda"] * torch.cuda.is_available()]
X = np.random.default_rng(0).normal(size=(2000, 6)) * np.arange(1, 7)


@pytest.fixture(params=DEVICES)
def name(request, monkeypatch):
    monkeypatch.setattr(device, "BLOCK_SCORES", 50_000)
    return request.param


def on(name, table, **options):
    return torch.tensor(table, device=device.find_device(name), **options)


def frozen_map(weights, **options):
    return nc.SOM(len(weights), "line", init=weights, n_epochs=0, **options).fit(weights)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("dtype", "offset", "size"), [("f4", 0, 1), ("f4", 1e3, 1), ("f8", 1e9, 1), ("f8", 0, 1e-140)]
)
def test_lookups_give_the_kernels_winners(name, metric, dtype, offset, size):
    table = ((X + offset) * size).astype(dtype)
    weights = table[:60].copy()
    weights[7], weights[9] = weights[3], np.nextafter(weights[4], np.inf)  # a tie, and nearly one
    if not offset:
        weights[11] = table[100] = 0
    table[200, :2] = table[201] = np.nan
    som = frozen_map(weights, metric=metric, scale=np.arange(1, 7))
    there = nc.SOM(**som.get_params() | {"device": name}).fit(weights)
    assert_array_equal(there.predict(table), som.predict(table))
    assert_array_equal(there.predict(on(name, table)), som.predict(table))
    assert_allclose(there.score_samples(table), som.score_samples(table), rtol=1e-5)
    assert there.topographic_error(table) == som.topographic_error(table)


@pytest.fixture(params=["highest", "high", "medium", "autocast"])
def any_precision(request, name):
    is_autocast = request.param == "autocast"
    torch.set_float32_matmul_precision("highest" if is_autocast else request.param)
    with torch.autocast(device.find_device(name).type, enabled=is_autocast):
        yield
    torch.set_float32_matmul_precision("highest")


def test_the_device_settles_all_but_ties(name, monkeypatch, any_precision):
    table = np.random.default_rng(0).normal(1000, 1, (2000, 32)).astype("f4")
    som = frozen_map(table[:128] / 50 + 980, device=name)
    expected = np.square(table[:, None].astype(float) - som.weights_).sum(axis=2).argmin(axis=1)
    monkeypatch.setattr(Search, "fill", None)
    assert_array_equal(som.predict(table), expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "int32", "uint8", "bool"])
def test_a_tensor_of_any_type_or_layout_is_its_values(name, dtype):
    tensor = on(name, np.abs(X.T).round(1)).to(getattr(torch, dtype)).T[::2]
    values = tensor.cpu().double().numpy()
    som = frozen_map(np.abs(X[:40]), device=name)
    expected = np.square(values[:, None] - som.weights_).sum(axis=2).argmin(axis=1)
    assert_array_equal(som.predict(tensor), expected)
    assert_allclose(som.transform(tensor), som.transform(values), rtol=1e-6)
    fitted = nc.SOM((3, 3), n_epochs=1, device=name).fit(tensor)
    assert_allclose(fitted.unit_sums_.sum(axis=0), [*values.sum(axis=0), len(values)])


def test_a_fit_repeats_to_the_bit(name):
    table = on(name, np.tile(X, (20, 1)))
    one, other = (nc.SOM((3, 3), n_epochs=3, device=name).fit(table) for _ in range(2))
    assert_array_equal(one.weights_, other.weights_)


@pytest.mark.skipif("cuda" not in DEVICES, reason="needs a GPU")
def test_a_tensor_is_served_by_its_own_gpu(monkeypatch):
    som = frozen_map(X[:50])
    expected = som.predict(X)
    monkeypatch.setattr(Search, "fill", None)
    assert_array_equal(som.predict(on("cuda", X)), expected)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("as_tensor", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        nc.SOM((5, 6), n_epochs=5, scale="std"),
        nc.SOM((5, 6), n_epochs=5, metric="cosine"),
        nc.CompetitiveLearning(9, algorithm="batch", n_epochs=5, random_state=0),
    ],
    ids=["som", "cosine", "k-means"],
)
def test_a_fit_equals_the_kernels_to_rounding(name, monkeypatch, model, as_tensor, gaps):
    monkeypatch.setattr(rows, "COPY_BYTES", 0)
    table, weights = X.copy(), np.arange(len(X)) % 4 if gaps else None
    if gaps and isinstance(model, nc.SOM):
        table[::7, 2] = table[5] = np.nan
    expected = type(model)(**model.get_params()).fit(table, sample_weight=weights)
    given = on(name, table, requires_grad=True) if as_tensor else table
    fitted = type(model)(**model.get_params() | {"device": name}).fit(given, sample_weight=weights)
    assert_allclose(fitted.weights_, expected.weights_, atol=1e-10)
    assert_allclose(fitted.history_, expected.history_)
    assert_array_equal(fitted.hits(given), expected.hits(table))


def test_a_saved_model_needs_no_device(tmp_path):
    som = nc.SOM((3, 3), n_epochs=2, device="torch-cpu").fit(X)
    nc.save(som, tmp_path / "map.ncz")
    assert nc.load(tmp_path / "map.ncz").device is None
    assert_array_equal(nc.load(tmp_path / "map.ncz").predict(torch.tensor(X)), som.predict(X))


@pytest.mark.parametrize(
    ("options", "table", "message"),
    [
        ({"device": "cuda:99"}, X, "PyTorch finds .* CUDA GPU"),
        ({"device": "gpu"}, X, "Unknown device 'gpu'"),
        ({"algorithm": "online"}, X, "Use algorithm='batch'"),
        ({"metric": "manhattan"}, X, "euclidean and cosine"),
        ({}, sparse.csr_array(X), "dense rows"),
        ({}, torch.zeros(5), "must be 2-D"),
        ({}, torch.tensor([[0, np.inf]]), "infinity in row 0, column 1"),
    ],
)
def test_what_a_device_cannot_do_is_an_error(options, table, message):
    with pytest.raises(ValueError, match=message):
        nc.SOM((2, 2), **{"device": "torch-cpu"} | options).fit(table)


def test_a_bad_cell_is_named_by_its_place_in_the_table(name):
    table = X.copy()
    table[1900, 3] = np.inf
    with pytest.raises(ValueError, match="infinity in row 1900, column 3"):
        frozen_map(X[:50], device=name).predict(table)

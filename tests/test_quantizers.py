"""What competitive learning and the gases promise alike."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import distances
from sklearn.base import clone
from sklearn.datasets import load_iris

import neurocomp as nc

IRIS = load_iris().data
NETWORKS = [
    nc.CompetitiveLearning(),
    nc.CompetitiveLearning(algorithm="batch"),
    *(nc.CompetitiveLearning(cure=cure) for cure in ("conscience", "frequency", "shut-off")),
    nc.NeuralGas(),
    nc.NeuralGas(algorithm="batch"),
    nc.GrowingNeuralGas(),
    nc.GrowingNeuralGas(utility=3),
]


@pytest.fixture(params=NETWORKS, ids=repr)
def net(request):
    return clone(request.param).set_params(random_state=0)


def assert_same_state(a, b):
    assert_array_equal(a.weights_, b.weights_)
    for name in ("wins_", "usage_", "edges_", "edge_ages_", "errors_", "utilities_"):
        assert_array_equal(getattr(a, name, 0), getattr(b, name, 0))


@pytest.mark.parametrize(
    ("dtype", "size", "offset"),
    [(float, 1e-140, 0), (float, 1e140, 0), (float, 1, 1e8), ("f", 1e-25, 0), ("f", 1e25, 100)],
)
def test_defaults_suit_any_offset_and_magnitude(net, rng, dtype, size, offset):
    X = rng.uniform(size=(500, 2))
    moved = (size * (X + offset)).astype(dtype)
    expected = clone(net).fit(X).quantization_error(X)
    assert net.fit(moved).quantization_error(moved) / size == pytest.approx(expected, rel=0.1)
    assert net.weights_.dtype == dtype


@pytest.mark.parametrize("X", [[[3.0, 4]], [[1.0], [2], [7]], [[5.0, 5]] * 9], ids=len)
def test_tiny_data(net, X):
    assert net.fit(X).quantization_error(X) < 1e-3


def test_encode_and_decode(net):
    codes = net.fit(IRIS).encode(IRIS)
    nearest = distances(IRIS, net.weights_).min(axis=1)
    assert_allclose(np.linalg.norm(net.decode(codes) - IRIS, axis=1), nearest, atol=1e-12)
    assert_array_equal(net.hits(IRIS), np.bincount(codes, minlength=len(net.weights_)))
    assert net.decode([]).shape == (0, 4) and net.decode(1).shape == (4,)
    for bad in ([-1], [len(net.weights_)], [0.5], [True]):
        with pytest.raises(ValueError, match="codes must be whole numbers from 0 to"):
            net.decode(bad)


def test_bits_do_not_depend_on_threads(net, rng):
    X = rng.normal(size=(1500, 200)).astype(np.float32)
    net.set_params(n_epochs=2, **{"max_units" if "utility" in vars(net) else "n_units": 400})
    if "radius" in vars(net):
        net.set_params(radius=(10, 0.1))
    alone = clone(net).set_params(n_jobs=1).fit(X)
    for n_jobs in (2, 8):
        assert_same_state(alone, net.set_params(n_jobs=n_jobs).fit(X))


def test_saving_and_resuming_equals_one_run(net, tmp_path):
    net.set_params(n_epochs=5, scale="std")
    if "utility" in vars(net):
        net.set_params(max_units=30, insert_every=13, max_age=9)
    whole = clone(net).fit(IRIS)
    net.fit(IRIS, callback=lambda model: True)
    while net.n_steps_seen_ < whole.n_steps_seen_:
        nc.save(net, tmp_path / "net.ncz")
        net = nc.load(tmp_path / "net.ncz").partial_fit(IRIS)
    assert_same_state(whole, net)


def test_a_stream_of_small_pieces_learns(net, rng):
    X = rng.uniform(size=(20_000, 2))
    net.partial_fit(X[:1])
    for piece in np.split(X, 200):
        net.partial_fit(piece)
    # The best hexagonal cells would give 0.377.
    assert net.quantization_error(X) < 0.45 / np.sqrt(len(net.weights_))


def test_weights_draw_the_units(net, rng):
    X = rng.uniform(size=(2000, 1))
    net.fit(X, sample_weight=np.where(X[:, 0] < 0.3, 1, 1e-6))
    assert np.mean(net.weights_ < 0.35) > 0.7


def test_one_metric_throughout(net, rng):
    angles = rng.choice([0, 1.5], 400) + rng.normal(0, 0.01, 400)
    X = np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(1, 100, (400, 1))
    assert net.set_params(metric="cosine").fit(X).quantization_error(X) < 1e-4


def test_interrupted_training_changes_nothing(net):
    def interrupt(model):
        raise KeyboardInterrupt

    before = clone(net).fit(IRIS)
    with pytest.raises(KeyboardInterrupt):
        net.fit(IRIS).fit(2 * IRIS, callback=interrupt)
    assert_same_state(before, net)
    held = {name: value for name, value in vars(net).items() if isinstance(value, np.ndarray)}
    net.partial_fit(2 * IRIS)
    for name, value in held.items():
        assert_array_equal(value, getattr(before, name))


def test_a_file_whose_arrays_do_not_fit_is_refused(net, tmp_path):
    state = vars(net.fit(IRIS))
    for name in ("wins_", "usage_", "edges_", "edge_ages_", "errors_", "unit_clusters_"):
        if (whole := state.get(name)) is not None:
            for broken in [whole[1:]] + [whole + 1000, -whole, whole * 0] * (name == "edges_"):
                state[name] = broken
                nc.save(net, tmp_path / "net.ncz")
                with pytest.raises(nc.ModelFileError, match="do not fit"):
                    nc.load(tmp_path / "net.ncz")
            state[name] = whole


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        (nc.CompetitiveLearning, {"n_units": 0}, "n_units must be a whole number"),
        (nc.CompetitiveLearning, {"n_units": 10**9}, "more than the limit"),
        (nc.CompetitiveLearning, {"init": "kmeans++"}, "Did you mean 'k-means"),
        (nc.CompetitiveLearning, {"init": IRIS[:3]}, "init has shape"),
        (nc.CompetitiveLearning, {"cure": "shutoff"}, "Did you mean 'shut-off'"),
        (nc.CompetitiveLearning, {"cure": "conscience", "cure_rate": 2}, "cure_rate must"),
        (nc.CompetitiveLearning, {"update": 2}, "Unknown update"),
        (nc.CompetitiveLearning, {"update": "add", "normalize": False}, "need normalize"),
        (nc.CompetitiveLearning, {"normalize": "no"}, "normalize must be"),
        (nc.CompetitiveLearning, {"learning_rate": "wins"}, "Did you mean '1/wins'"),
        (nc.NeuralGas, {"radius": -1}, "radius must"),
        (nc.NeuralGas, {"max_age": (1, 2, 3)}, "max_age must"),
        (nc.NeuralGas, {"learning_rate": 2}, "learning_rate must"),
        (nc.GrowingNeuralGas, {"max_units": 1}, "max_units must"),
        (nc.GrowingNeuralGas, {"insert_every": 0}, "insert_every must"),
        (nc.GrowingNeuralGas, {"error_decay": 1.5}, "error_decay must"),
        (nc.GrowingNeuralGas, {"utility": 0}, "utility must"),
        (nc.GrowingNeuralGas, {"metric": "dot"}, "use 'cosine'"),
    ],
)
def test_bad_options_are_named(network, options, message):
    with pytest.raises(ValueError, match=message):
        network(**options).fit(IRIS)


@pytest.mark.parametrize(
    ("network", "option", "value"),
    [
        (nc.CompetitiveLearning, "learning_rate", 0.1),
        (nc.CompetitiveLearning, "cure", "frequency"),
        (nc.CompetitiveLearning, "update", "add"),
        (nc.NeuralGas, "max_age", 5),
    ],
)
def test_batch_training_warns_of_online_options(network, option, value):
    with warnings.catch_warnings(record=True, action="always") as caught:
        network(algorithm="batch", **{option: value}).fit(IRIS)
    assert [(f"ignores {option}" in str(w.message), w.filename) for w in caught] == [
        (True, __file__)
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("competitive", [3, 3, 0, 0, 2, 2]),
        ("adaptive-vq", [0.245984, 0.245984, 1.619614, 1.619614, 2.263275, 2.01146]),
        ("neural-gas", [5, 1, 3, 3, 4, 2]),
        ("growing-neural-gas", [1, 1, 0, 0, 0, 0]),
    ],
)
def test_a_format_1_file_opens(name, expected):
    net = nc.load(Path(__file__).parent / f"data/format1/{name}.ncz")
    assert_allclose(net.predict(IRIS[::25]), expected, atol=1e-6)
    assert net.partial_fit(IRIS, IRIS[:, 3]).predict(IRIS).shape == (150,)

"""The map's rules against known answers and NumPy. CI runs this under each instruction set."""

from functools import partial

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

import neurocomp as nc
from neurocomp.registry import available, resolve
from neurocomp.registry.schedules import stepwise

FAUSETT_X = np.array([[1, 1, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 1, 1.0]])
FAUSETT_W = [[0.2, 0.6, 0.5, 0.9], [0.8, 0.4, 0.7, 0.3]]
TOPOLOGIES = sorted(available("topologies"))


def in_order(shape, topology="line", **options):
    return nc.SOM(shape, topology, algorithm="online", shuffle=False, **options)


def test_one_online_step():
    som = in_order(3, init=[[0], [1], [2]], n_steps=1, radius=1, learning_rate=0.5).fit([[0.2]])
    assert_allclose(som.weights_[:, 0], [0.1, 0.757388, 1.878198], atol=1e-6)


def test_one_batch_step():
    som = nc.SOM(2, "line", init=[[0], [3]], n_epochs=1, radius=1).fit([[0], [1], [2], [3]])
    assert_allclose(som.weights_[:, 0], [1.255081, 1.744919], atol=1e-6)


@pytest.mark.parametrize(
    ("n_epochs", "last_rate", "expected"),
    [
        (1, 0.6, [[0.032, 0.096, 0.68, 0.984], [0.968, 0.304, 0.112, 0.048]]),
        (
            40,
            0.6 * 0.5**39,
            [[0.008327, 0.024981, 0.582302, 0.995836], [0.991673, 0.413535, 0.029145, 0.012491]],
        ),
        (100, 0.01, [[0, 0, 0.507711, 1], [1, 0.492289, 0, 0]]),
        (100, 0.6 * 0.96**99, [[0, 0, 0.507779, 1], [1, 0.492221, 0, 0]]),
    ],
)
def test_fausetts_example(n_epochs, last_rate, expected):
    by_epoch = partial(stepwise, n_levels=n_epochs)
    options = {"learning_rate": (0.6, last_rate), "schedule": by_epoch, "n_epochs": n_epochs}
    som = in_order(2, init=FAUSETT_W, radius=0, **options).fit(FAUSETT_X)
    assert_allclose(som.weights_, expected, atol=1e-6)


def test_batch_with_radius_zero_is_k_means():
    som = nc.SOM(2, "line", init=FAUSETT_W, radius=0, n_epochs=1).fit(FAUSETT_X)
    assert_array_equal(som.weights_, [[0, 0, 0.5, 1], [1, 0.5, 0, 0]])


@pytest.mark.parametrize("seed", range(3))
def test_kumars_square(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (500, 2))
    ordering = in_order(
        (8, 8),
        "rectangular-square",
        neighbourhood="bubble",
        init=rng.uniform(-0.1, 0.1, (64, 2)),
        n_steps=1000,
        radius=(6, 2),
        learning_rate=(0.9, 0.1),
        schedule=(lambda start, end, t: start - np.minimum(5 * t // 1, 4), "linear"),
    ).fit(X[rng.integers(500, size=1000)])
    options = {"init": ordering.weights_, "radius": 1, "learning_rate": 0.01, "n_epochs": 1}
    som = in_order((8, 8), "rectangular-diamond", neighbourhood="bubble", **options)
    som.fit(X[rng.integers(500, size=10_000)])
    assert som.quantization_error(X) < 0.12
    assert som.topographic_error(X) < 0.05


def test_known_errors():
    X = [[0.4], [1.4], [1.9], [0.9]]
    som = nc.SOM(3, "line", init=[[0], [2], [1]], n_epochs=0).fit(X)
    assert som.quantization_error(X) == pytest.approx(0.25)
    assert som.topographic_error(X) == 0.5
    assert nc.SOM(1).fit([[5, 6, 7, 8]]).quantization_error([[1, 2, 3, 4]]) == 8


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("neighbourhood", ["gaussian", "bubble", "triangle"])
@pytest.mark.parametrize("shape", [(4, 5), (26, 37)])
def test_both_algorithms_match_numpy(rng, topology, neighbourhood, shape):
    X, W = rng.normal(size=(200, 5)), rng.normal(size=(shape[0] * shape[1], 5))
    options = {"neighbourhood": neighbourhood, "init": W, "radius": (4.2, 1.1)}
    h = (
        reference.gaussian
        if neighbourhood == "gaussian"
        else resolve("neighbourhoods", neighbourhood)
    )
    som = in_order(shape, topology, n_epochs=1, learning_rate=(0.5, 0.1), **options).fit(X)
    apart = som.lattice_.distances()
    radii, rates = np.geomspace(4.2, 1.1, 200), np.geomspace(0.5, 0.1, 200)
    assert_allclose(som.weights_, reference.online_map(X, W, apart, radii, rates, h), atol=1e-9)
    weights = rng.uniform(0, 3, 200)
    som = nc.SOM(shape, topology, n_epochs=1, **options).fit(X, sample_weight=weights)
    assert_allclose(som.weights_, reference.batch_map(X, W, apart, [4.2], h, weights), atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", reference.METRICS)
@pytest.mark.parametrize("scaled", [False, True])
def test_every_metric_trains_as_numpy_does(rng, metric, dtype, scaled):
    X, W = rng.normal(1, 1, (150, 19)).astype(dtype), rng.normal(1, 1, (91, 19))
    scale = rng.uniform(0.5, 2, 19) if scaled else np.ones(19)
    W = (W / np.linalg.norm(W / scale, axis=1, keepdims=True) if metric == "dot" else W).astype(
        dtype
    )
    measure = {"metric": metric, "p": 3, "scale": scale}
    options = {"init": W, "radius": 0.8, "n_epochs": 1, **measure}
    som = in_order((7, 13), "hexagonal", learning_rate=0.2, **options).fit(X)
    apart = som.lattice_.distances()
    expected = reference.online_map(X, W, apart, [0.8] * 150, [0.2] * 150, **measure)
    assert som.weights_.dtype == dtype
    assert_allclose(som.weights_, expected, atol=200 * np.finfo(dtype).eps)
    expected = reference.batch_map(X.astype(float), W, apart, [0.8], **measure)
    if metric == "dot":
        expected /= np.linalg.norm(expected / scale, axis=1, keepdims=True)
    som = nc.SOM((7, 13), **options).fit(X)
    assert_allclose(som.weights_, expected, atol=200 * np.finfo(dtype).eps)
    assert_allclose(som.history_, [reference.distances(X, W, **measure).min(1).mean()], rtol=1e-5)


def test_a_long_run_changes_its_radius_in_a_thousand_stages(rng):
    X, W = rng.normal(size=(700, 2)), rng.normal(size=(6, 2))
    som = in_order(6, init=W, n_steps=2345, radius=(3, 0.5), learning_rate=(0.3, 0.01)).fit(X)
    steps = np.arange(2345)
    radii = np.geomspace(3, 0.5, 1000)[steps * 1000 // 2345]
    rates = np.geomspace(0.3, 0.01, 2345)
    expected = reference.online_map(X[steps % 700], W, som.lattice_.distances(), radii, rates)
    assert_allclose(som.weights_, expected, atol=1e-9)
    assert len(som.history_) == 4


def test_irregular_lattices_train_as_numpy_does(rng):
    X, W = rng.normal(size=(100, 3)), rng.normal(size=(300, 3))
    tree = nc.Lattice.from_edges(300, [(unit, (unit - 1) // 2) for unit in range(1, 300)])
    for lattice in (tree, nc.Lattice.from_positions(rng.uniform(0, 9, (300, 3)))):
        options, apart = {"init": W, "radius": 2, "n_epochs": 1}, lattice.distances()
        som = in_order(None, lattice, learning_rate=0.3, **options).fit(X)
        assert_allclose(som.weights_, reference.online_map(X, W, apart, [2] * 100, [0.3] * 100))
        som = nc.SOM(topology=lattice, **options).fit(X)
        assert_allclose(som.weights_, reference.batch_map(X, W, apart, [2]))


def test_online_cosine_tells_small_angles_apart(rng):
    W = (1e4 + rng.normal(size=(80, 6))).astype(np.float32)
    for unit in (3, 40, 79):
        options = {"init": W, "radius": 0, "learning_rate": 0.5, "n_steps": 1}
        moved = in_order(80, metric="cosine", **options).fit(2 * W[[unit]]).weights_ != W
        assert_array_equal(np.flatnonzero(moved.any(axis=1)), [unit])


@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "dot"])
def test_thread_count_changes_no_bit(rng, algorithm, metric):
    X = (reference.sheet(rng, 20_000 if algorithm == "batch" else 1500, 40) + 9).astype(np.float32)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    options = {"algorithm": algorithm, "metric": metric, "n_epochs": 2, "init": "sample"}
    first, *others = (
        nc.SOM((42, 45), random_state=5, n_jobs=n_jobs, **options).fit(X) for n_jobs in (1, 2, 8)
    )
    for other in others:
        assert_array_equal(other.weights_, first.weights_)
        assert_array_equal(other.history_, first.history_)
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def som_pak(path):
    return np.loadtxt([line for line in path.read_text().splitlines() if line[0] != "#"][1:])


def som_pak_phase(shape, X, W, n_steps, rate, radius):
    options = {"learning_rate": (rate, 0), "radius": (radius, 1), "schedule": "linear"}
    som = in_order(shape, "hexagonal", neighbourhood="bubble", init=W, n_steps=n_steps, **options)
    return som.fit(X)


def test_som_pak_runs(reference_data):
    folder = reference_data / "som_pak"
    X = som_pak(folder / "ex.dat")
    som = som_pak_phase((8, 12), X, som_pak(folder / "generated/ex_init.cod"), 1000, 0.05, 10)
    som = som_pak_phase((8, 12), X, som.weights_, 10_000, 0.02, 3)
    assert 3.55 <= som.quantization_error(X) <= 3.62
    start = som_pak(folder / "premir/som_initialized.cod")
    som = som_pak_phase((12, 16), X, start, 10_000, 0.002, 3)
    assert som.quantization_error(X) == pytest.approx(4.7287, abs=2e-3)

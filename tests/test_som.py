"""The map as its users meet it: defaults, odd data, streaming and bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import neurocomp as nc
from neurocomp.registry import available

IRIS = load_iris().data
both_algorithms = pytest.mark.parametrize("algorithm", ["batch", "online"])


def frozen_map(W, shape, topology="rectangular", **options):
    return nc.SOM(shape, topology, init=W, n_epochs=0, **options).fit(W)


@both_algorithms
@pytest.mark.parametrize(
    ("name", "side", "kohonen_errors"),
    [
        ("letter", 20, (1.387, 0.349)),
        ("flow", 10, (0.795, 0.338)),
        ("satimage", 15, (1.346, 0.201)),
    ],
)
def test_defaults_beat_r_kohonen(reference_data, algorithm, name, side, kohonen_errors):
    if name == "flow":
        flow = np.load(reference_data / "cytometry/flowsom_ff.npz")
        X = flow["X"][:, flow["cols_to_use"]]
    else:
        X = pd.read_csv(reference_data / f"tabular/{name}.csv").select_dtypes("number")
    som = nc.SOM((side, side), "rectangular", algorithm=algorithm, scale="std", random_state=0)
    som.fit(X)
    assert som.quantization_error(X) <= 1.10 * kohonen_errors[0]
    assert som.topographic_error(X) <= 0.6 * kohonen_errors[1]


@both_algorithms
@pytest.mark.parametrize("init", ["pca", "sample", "random"])
def test_defaults_order_fifteen_colours(rng, algorithm, init):
    colours = rng.random((15, 3))
    som = nc.SOM((20, 30), algorithm=algorithm, init=init, random_state=0).fit(colours)
    assert som.quantization_error(colours) < 0.01
    assert len(set(som.predict(colours))) == 15
    assert spearmanr(pdist(som.weights_), pdist(som.lattice_.positions))[0] > 0.45


@both_algorithms
@pytest.mark.parametrize("neighbourhood", sorted(available("neighbourhoods")))
def test_every_neighbourhood_unfolds_a_square_by_default(rng, algorithm, neighbourhood):
    X = rng.random((2000, 2))
    som = nc.SOM(
        (12, 12), "hexagonal", neighbourhood, algorithm=algorithm, init="random", random_state=0
    )
    assert som.fit(X).quantization_error(X) < 0.045
    assert som.topographic_error(X) < 0.1
    assert som.weights_.min() > -0.2 and som.weights_.max() < 1.2


@both_algorithms
def test_defaults_keep_many_epochs_on_long_data(rng, algorithm):
    X = rng.random((200_000, 2), np.float32)
    som = nc.SOM((3, 3), algorithm=algorithm).fit(X)
    assert len(som.history_) >= 10
    assert som.history_[-1] == pytest.approx(som.quantization_error(X), rel=0.1)


@both_algorithms
@pytest.mark.parametrize(
    ("size", "offset", "dtype"),
    [
        (1e-120, 0, float),
        (1e120, 0, float),
        (1, 1e8, float),
        (1e-30, 0, "f"),
        (1e30, 0, "f"),
        (1, 1e3, "f"),
    ],
)
def test_offset_and_magnitude_do_not_matter(algorithm, size, offset, dtype):
    som, X = (
        nc.SOM((5, 7), algorithm=algorithm, random_state=0),
        (IRIS * size + offset).astype(dtype),
    )
    plain = som.fit(IRIS).quantization_error(IRIS)
    assert som.fit(X).quantization_error(X) / size == pytest.approx(plain, rel=0.03)


@both_algorithms
@pytest.mark.parametrize("scale", ["std", "range"])
def test_scaling_is_part_of_the_metric(rng, algorithm, scale):
    X = np.column_stack([rng.normal(size=(200, 3)) * [1e-6, 1, 1e9] + 5, np.full(200, 1.7e18)])
    divisors = np.append((np.std if scale == "std" else np.ptp)(X[:, :3], axis=0), 1)
    som = nc.SOM((4, 5), algorithm=algorithm, scale=scale, random_state=0).fit(X)
    scaled = nc.SOM((4, 5), algorithm=algorithm, random_state=0).fit(X / divisors)
    assert_allclose(som.codebook_.scale, divisors, rtol=1e-8)
    assert_allclose(som.weights_[:, :3] / divisors[:3], scaled.weights_[:, :3], atol=1e-6)
    assert_array_equal(som.weights_[:, 3], 1.7e18)
    assert_allclose(som.umatrix(), scaled.umatrix(), atol=1e-6)


def test_the_pca_start_lies_in_the_datas_plane(rng):
    plane = np.column_stack([np.linalg.qr(rng.normal(size=(4, 2)))[0].T, [0, 0]])
    X = rng.normal(size=(300, 2)) * [5, 2] @ plane + 1000
    W = nc.SOM((6, 9), "rectangular", n_epochs=0).fit(X).weights_
    assert_allclose((W - 1000) @ plane.T @ plane, W - 1000, atol=1e-9)
    assert_allclose(np.cov(W.T, bias=True), np.cov(X.T, bias=True), atol=1e-9)
    assert np.linalg.norm(W[8] - W[0]) > np.linalg.norm(W[45] - W[0])
    assert_allclose(nc.SOM((6, 9), "rectangular", n_epochs=0).fit(7 * X).weights_, 7 * W)


def test_the_pca_start_handles_very_wide_data(rng):
    direction = rng.normal(size=186_480)
    X = (rng.normal(size=(56, 1)) * direction + rng.normal(size=(56, 186_480))).astype(np.float32)
    W = nc.SOM(4, n_epochs=0).fit(X).weights_
    assert abs(np.corrcoef(W[3] - W[0], direction)[0, 1]) > 0.98


def test_automatic_size(rng):
    rows, cols = nc.SOM(n_epochs=0).fit(rng.normal(size=(10_000, 3)) * [1, 6, 3]).lattice_.shape
    assert rows * cols == pytest.approx(500, rel=0.05)
    assert cols / rows == pytest.approx(2, rel=0.15)


@both_algorithms
@pytest.mark.parametrize("topology", sorted(available("topologies")))
@pytest.mark.parametrize("X", [[[3.0, 4.0]], [[1], [2], [4]], np.full((9, 3), 7), np.zeros((2, 2))])
def test_tiny_data(algorithm, topology, X):
    for shape, init in [(None, "pca"), ((4, 5), "sample"), ((1, 1), "random")]:
        som = nc.SOM(shape, topology, algorithm=algorithm, init=init, scale="std", n_epochs=5).fit(
            X
        )
        assert np.isfinite(som.umatrix()).all()
        assert som.hits(X).sum() == len(X)
        assert 0 <= som.topographic_error(X) <= (shape != (1, 1))
        assert som.quantization_error(X) <= 1.5 * np.ptp(X, axis=0).any()


@pytest.mark.parametrize("shape", [(11, 7), (7, 11), (1, 9), (9, 1)])
@pytest.mark.parametrize(("topology", "reach"), [("rectangular", 1.5), ("hexagonal", 1.01)])
def test_errors_and_umatrix_match_brute_force(rng, shape, topology, reach):
    W, X = rng.normal(size=(shape[0] * shape[1], 2)), rng.normal(size=(500, 2))
    som = frozen_map(W, shape, topology)
    apart = reference.distances(som.lattice_.positions, som.lattice_.positions)
    adjacent = (apart > 0) & (apart < reach)
    first, second = reference.distances(X, W).argsort(axis=1)[:, :2].T
    assert som.topographic_error(X) == pytest.approx(1 - adjacent[first, second].mean())
    heights = (reference.distances(W, W) * adjacent).sum(axis=1) / adjacent.sum(axis=1)
    assert_allclose(som.umatrix(), heights.reshape(shape))


@pytest.mark.parametrize("topology", ["torus", "hexagonal-torus"])
def test_rolling_a_torus_rolls_its_umatrix(rng, topology):
    W, X = rng.normal(size=(6, 7, 3)), rng.normal(size=(400, 3))
    som = frozen_map(W.reshape(-1, 3), (6, 7), topology)
    rolled = frozen_map(np.roll(W, (2, 3), (0, 1)).reshape(-1, 3), (6, 7), topology)
    assert_allclose(rolled.umatrix(), np.roll(som.umatrix(), (2, 3), (0, 1)))
    assert rolled.topographic_error(X) == som.topographic_error(X)


def test_every_view_means_the_same_unit():
    W = np.arange(15.0)[:, None]
    som = frozen_map(W, (3, 5))
    assert som.predict([[8.1]]) == 8
    assert_array_equal(som.transform([[8.1]]), [[3, 1]])
    assert_array_equal(np.argwhere(som.hits([[8.1]])), [[1, 3]])
    assert som.hits([[8.1], [8.2]], sample_weight=[2, 0.5])[1, 3] == 2.5
    assert_allclose(som.score_samples([[8.1], [20]]), [-0.1, -6])


def test_one_metric_throughout():
    som = frozen_map(np.array([[1.0, 1], [10, 0]]), 2, metric="cosine")
    assert som.predict([[1, 0]]) == som.codebook_.winner([1, 0]) == som.hits([[1, 0]]).argmax() == 1
    assert som.quantization_error([[1, 0]]) == 0
    assert_allclose(som.umatrix(), 1 - 0.5**0.5)
    assert frozen_map(np.array([[9.0, 9], [0, 0]]), 2, metric="chebyshev").predict([[0, 0]]) == 1


@pytest.mark.parametrize("schedule", sorted(available("schedules")))
@pytest.mark.parametrize("radius", [None, 0, (3, 0), (0, 2)])
@pytest.mark.parametrize(
    "length", [{"n_epochs": 1}, {"n_epochs": 3}, {"algorithm": "online", "n_steps": 1}]
)
def test_short_runs_work_with_every_schedule(schedule, radius, length):
    start = nc.SOM((3, 4), n_epochs=0).fit(IRIS).weights_
    moved = nc.SOM((3, 4), schedule=schedule, radius=radius, **length).fit(IRIS).weights_
    assert np.isfinite(moved).all() and not np.array_equal(moved, start)


def test_fewer_steps_than_rows_still_reach_the_last_class(rng):
    X = np.repeat([[0.0], [5], [10]], 70_000, axis=0) + rng.normal(0, 0.1, (210_000, 1))
    som = nc.SOM(9, algorithm="online", n_steps=2000, init=np.zeros((9, 1)), random_state=0).fit(X)
    assert som.quantization_error(X[-100:]) < 0.3


def test_an_epoch_presents_every_row_once():
    X = np.arange(200_000.0)[:, None]
    running_mean = {"learning_rate": 1, "schedule": lambda a, b, t: 1 / (1 + np.rint(t * 199_999))}
    som = nc.SOM(1, algorithm="online", n_epochs=1, **running_mean).fit(X)
    assert som.weights_[0, 0] == pytest.approx(X.mean(), abs=1e-6)


def test_weights_count_as_repeats(rng):
    X, counts = rng.normal(size=(200, 3)), rng.integers(0, 4, 200)
    weighted = nc.SOM(scale="std", n_epochs=5).fit(X, sample_weight=counts)
    repeated = nc.SOM(scale="std", n_epochs=5).fit(X.repeat(counts, axis=0))
    assert_allclose(weighted.weights_, repeated.weights_, atol=1e-9)
    assert_allclose(weighted.history_, repeated.history_)


def test_online_weights_pull_in_proportion():
    som = nc.SOM(1, algorithm="online", learning_rate=0.001, random_state=0)
    som.fit([[0], [1], [50]], sample_weight=[1e6, 3e6, 0])
    assert som.weights_[0, 0] == pytest.approx(0.75, abs=0.005)


@both_algorithms
def test_resuming_equals_an_unbroken_run(tmp_path, algorithm):
    options = {"algorithm": algorithm, "n_epochs": 12, "scale": "std", "random_state": 3}
    unbroken = nc.SOM((4, 6), **options).fit(IRIS)
    stopped = nc.SOM((4, 6), **options).fit(IRIS, callback=lambda som: len(som.history_) == 5)
    nc.save(stopped, tmp_path / "map.ncz")
    for som in (
        nc.load(tmp_path / "map.ncz"),
        pickle.loads(pickle.dumps(stopped)),
        nc.SOM((4, 6), **options),
    ):
        while len(getattr(som, "history_", [])) < 12:
            som.partial_fit(IRIS)
        assert_array_equal(som.weights_, unbroken.weights_)
        assert_allclose(som.history_, unbroken.history_)


@both_algorithms
@pytest.mark.parametrize("size", [1, 40, 2000])
def test_a_stream_of_pieces_learns_the_whole(rng, algorithm, size):
    X = rng.random((8000, 2))
    som = nc.SOM((3, 3), algorithm=algorithm, random_state=0)
    for start in range(0, 3000 if size == 1 else 60 * size, size):
        som.partial_fit(X[start % 8000 :][:size])
    assert som.quantization_error(X) < 0.2  # 0.13 at best; 0.38 for a map that has collapsed


@pytest.mark.parametrize("scale", ["std", "range"])
@pytest.mark.parametrize("network", [nc.SOM, nc.CompetitiveLearning, nc.NeuralGas])
def test_a_stream_of_single_rows_finds_its_scale(rng, tmp_path, network, scale):
    X = rng.normal([0, 1e6, 5], [1e-3, 50, 0], (150, 3))
    model = network(scale=scale, random_state=0)
    for number, row in enumerate(X):
        model.partial_fit(row[None])
        if number == 9:
            nc.save(model, tmp_path / "early.ncz")
            model = nc.load(tmp_path / "early.ncz")
    spreads = (np.std if scale == "std" else np.ptp)(X[:100, :2], axis=0)
    assert_allclose(model.codebook_.scale, [*spreads, 1], rtol=1e-9)


def test_a_stream_that_begins_with_one_row_gets_a_map_of_some_size():
    som = nc.SOM(scale="std").partial_fit([[1.0, 2]]).partial_fit([[3, np.nan]])
    assert 40 <= som.lattice_.n_units <= 60
    assert_allclose(som.codebook_.scale, [1, 1])


@both_algorithms
def test_a_few_more_rows_do_not_undo_a_fit(rng, algorithm):
    X = rng.random((5000, 2))
    som = nc.SOM((8, 8), algorithm=algorithm, random_state=0).fit(X)
    before = som.weights_
    assert 0 < np.abs(som.partial_fit(X[:3]).weights_ - before).max() < 0.02


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        pd.DataFrame,
        np.ndarray.tolist,
        lambda X: X.astype(">i4"),
        lambda X: X.repeat(2, 0)[::2],
    ],
)
@both_algorithms
def test_any_layout_gives_the_same_map(monkeypatch, convert, algorithm):
    monkeypatch.setattr("neurocomp.core.rows.COPY_BYTES", 0)
    monkeypatch.setattr("neurocomp.core.rows.BLOCK_ROWS", 64)
    X, weights = np.rint(IRIS * 10), np.arange(150) % 3
    som = nc.SOM((4, 4), algorithm=algorithm, n_epochs=4, scale="std", random_state=0)
    found = som.fit(convert(X), sample_weight=weights).weights_, som.predict(convert(X))
    monkeypatch.undo()
    assert_allclose(found[0], som.fit(X, sample_weight=weights).weights_, rtol=1e-12)
    assert_array_equal(found[1], som.predict(X))


def test_the_callers_arrays_are_not_shared():
    W = IRIS[:6].copy()
    som = nc.SOM(6, init=W, algorithm="online", n_epochs=0).fit(IRIS)
    W[:] = 0
    assert_array_equal(som.weights_, IRIS[:6])
    with pytest.raises(ValueError, match="read-only"):
        som.weights_[0] = 1


def test_scikit_learn_tools_work():
    frame = load_iris(as_frame=True).data
    pipeline = make_pipeline(StandardScaler(), nc.SOM((3, 3))).set_output(transform="pandas")
    assert list(pipeline.fit_transform(frame).columns) == ["x", "y"]
    search = GridSearchCV(nc.SOM(), {"shape": [(1, 2), (5, 5)]}).fit(frame)
    assert search.best_params_ == {"shape": (5, 5)}


def test_wrong_columns_are_named():
    frame = pd.DataFrame(IRIS, columns=list("abcd"))
    som = nc.SOM((2, 2)).fit(frame)
    with pytest.raises(ValueError, match=r"out of place: \['c', 'b'\]"):
        som.predict(frame[list("acbd")])
    with pytest.raises(ValueError, match="missing:\n- c"):
        som.predict(frame[list("abd")])
    with pytest.raises(ValueError, match="column 'e' must hold only numbers"):
        som.fit(frame.assign(e="text"))
    with pytest.raises(ValueError, match="column 'e' must hold only numbers"):
        som.fit(frame.assign(e=pd.Timestamp("2020-01-01")))
    for method in (som.fit, som.predict):
        with pytest.raises(ValueError, match=r"infinity in row 7, column 'c'"):
            method(frame.assign(c=frame["c"].where(frame.index != 7, np.inf)))


@pytest.mark.parametrize("option", ["learning_rate", "n_steps"])
def test_options_that_batch_training_ignores_warn(option):
    with pytest.warns(UserWarning, match=f"ignores {option}"):
        nc.SOM((2, 2), **{option: 1}).fit(IRIS)


ONLINE = {"algorithm": "online"}


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, np.empty((0, 4)), "empty"),
        ({}, IRIS[:, 0], "2-D"),
        ({}, [[1, 2], [3]], "only numbers"),
        ({}, [[1, np.inf]], "infinity in row 0, column 1"),
        ({}, [[1, 1e200]], "beyond the limit"),
        ({}, np.ma.masked_less(IRIS, 1), "masked"),
        ({"shape": (0, 3)}, IRIS, "side of shape"),
        ({"shape": "3x3"}, IRIS, "side of shape"),
        ({"shape": (2, 2, 2)}, IRIS, r"\(rows, cols\)"),
        ({"shape": (100_000, 100_000)}, IRIS, "limit"),
        ({"shape": (3, 4), "topology": "hexagonal-torus"}, IRIS, "even number of rows"),
        ({"topology": "hexagon"}, IRIS, "Did you mean 'hexagonal'"),
        ({"neighbourhood": "gausian"}, IRIS, "Did you mean 'gaussian'"),
        ({"schedule": ("linear",)}, IRIS, "pair"),
        ({"schedule": ("linear", "linar")}, IRIS, "Did you mean 'linear'"),
        ({"metric": "cityblock"}, IRIS, "Unknown metric"),
        ({"metric": "minkowski", "p": 0.5}, IRIS, "p must"),
        ({"algorithm": "sgd"}, IRIS, "Unknown algorithm"),
        ({"scale": "minmax"}, IRIS, "Unknown scale"),
        ({"scale": [1, 1, 0, 1]}, IRIS, "above 0"),
        ({"scale": [1, 1]}, IRIS, "4 features"),
        ({"init": "PCA"}, IRIS, "Did you mean 'pca'"),
        ({"init": np.zeros((5, 4))}, IRIS, "init has shape"),
        ({"init": np.full((4, 4), np.nan)}, IRIS, "init contains NaN"),
        ({"radius": -1}, IRIS, "radius must"),
        ({"radius": (1, 2, 3)}, IRIS, "radius must"),
        ({"n_epochs": 2.5}, IRIS, "n_epochs must"),
        ({"n_jobs": 0}, IRIS, "n_jobs must"),
        ({"random_state": "a"}, IRIS, "random_state must"),
        ({**ONLINE, "learning_rate": 1.5}, IRIS, "learning_rate must"),
        ({**ONLINE, "n_epochs": 1, "n_steps": 1}, IRIS, "not both"),
        ({**ONLINE, "neighbourhood": lambda distance, radius: 90 + distance}, IRIS, "diverged"),
    ],
)
def test_a_failed_fit_names_the_cause_and_keeps_the_model(options, X, message):
    som = nc.SOM((2, 2), n_epochs=None).fit(IRIS[:, :3])
    before = som.predict(IRIS[:, :3]), som.weights_
    with pytest.raises(ValueError, match=message):
        som.set_params(**options).fit(X)
    assert_array_equal(som.set_params(n_jobs=None).predict(IRIS[:, :3]), before[0])
    assert som.weights_ is before[1] and som.lattice_.shape == (2, 2)


@pytest.mark.parametrize("weights", [[1, 2], -np.ones(150), np.zeros(150), np.full(150, np.nan)])
def test_bad_sample_weights(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        nc.SOM().fit(IRIS, sample_weight=weights)


def test_verbose_shows_a_progress_bar(capsys):
    nc.SOM(verbose=True).fit(IRIS)
    printed = capsys.readouterr()
    assert "100%" in printed.err and not printed.out

"""What users of the classifiers and regressors rely on."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris, make_classification
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor, NearestCentroid
from sklearn.preprocessing import StandardScaler

import neurocomp as nc
from neurocomp.registry import name_of_network

_EQUIVALENCE = "check_sample_weight_equivalence_on_dense_data"
_ONLINE = {_EQUIVALENCE: "A weight lengthens one step, where repeats would add steps."}
_VALIDATED = {_EQUIVALENCE: "Cross-validation counts repeats as more evidence."}
UNMET_CHECKS = {
    nc.LVQ: _ONLINE,
    nc.GLVQ: _ONLINE,
    nc.LocalLinearMap: _VALIDATED,
    nc.SOMRegressor: _VALIDATED,
}

X, Y = load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versicolor", "virginica"])[Y]
PROTOTYPES = [
    *(nc.LVQ(rule=rule) for rule in ("guarded", "lvq1", "olvq1", "lvq2.1", "lvq3")),
    *(nc.GLVQ(relevance=relevance) for relevance in (None, "diagonal", "matrix")),
    nc.GLVQ(relevance="matrix", n_components=1),
]
CLASSIFIERS = [*PROTOTYPES, nc.SOMClassifier(), nc.SOMClassifier(target_weight=1)]
REGRESSORS = [
    nc.CounterPropagation(),
    nc.CounterPropagation(full=True),
    nc.SOMRegressor(),
    nc.SOMRegressor(target_weight=1),
    nc.LocalLinearMap(),
]


def each(models):
    return pytest.mark.parametrize("model", models, ids=repr)


def fresh(model, **changes):
    return clone(model).set_params(**{"random_state": 0} | changes)


@each(CLASSIFIERS)
@pytest.mark.parametrize(
    "names", [[1, 2], [3, 7, 9], ["b", "#", "a"], [False, True], [-1.0, 4.0], [b"x", b"y"]]
)
def test_any_labels_come_back(model, names):
    labels = np.array(names)[np.minimum(Y, len(names) - 1)]
    for y in (labels, labels.tolist(), pd.Series(labels.tolist()).astype("category")):
        fitted = fresh(model).fit(X, y)
        assert fitted.classes_.tolist() == sorted(names)
        assert np.mean(fitted.predict(X) == labels) > 0.88


@each(PROTOTYPES[:-1])
def test_many_classes_and_a_class_of_one_row(model, rng):
    y = np.r_[np.repeat(np.arange(345), 3), 345]
    rows = rng.normal(size=(346, 6))[y] + rng.normal(0, 0.01, (len(y), 6))
    fitted = fresh(model, n_prototypes=np.int64(400), n_epochs=2).fit(rows, y)
    assert np.bincount(fitted.unit_labels_)[-1] == 1 and len(fitted.weights_) == 400
    assert_array_equal(fitted.decision_function(rows).argmax(axis=1), y)


@pytest.mark.parametrize("init", ["k-means", "sample"])
@pytest.mark.parametrize(
    ("options", "counts"),
    [
        ({"n_prototypes": 6}, [2, 2, 2]),
        ({"n_prototypes": 20}, [9, 9, 2]),
        ({"n_prototypes": 9, "allocation": "proportional"}, [6, 2, 1]),
        ({"n_prototypes": np.array([1, 5, 2])}, [1, 5, 2]),
    ],
)
def test_prototypes_are_shared_among_the_classes(rng, init, options, counts):
    y = np.repeat([0, 1, 2], [90, 30, 2])
    lvq = nc.LVQ(init=init, n_steps=0, **options).fit(rng.random((122, 1)) + y[:, None], y)
    assert np.bincount(lvq.unit_labels_).tolist() == counts
    assert_array_equal(np.floor(lvq.weights_[:, 0]), lvq.unit_labels_)
    assert len(np.unique(lvq.weights_)) == sum(counts)


@pytest.mark.parametrize("network", [nc.LVQ, nc.GLVQ])
def test_with_no_steps_it_is_the_nearest_centroid(network):
    model, centroids = network(n_steps=0).fit(X, NAMES), NearestCentroid().fit(X, NAMES)
    assert_allclose(model.weights_, centroids.centroids_)
    assert_array_equal(model.predict(X), centroids.predict(X))


@each(PROTOTYPES)
@pytest.mark.parametrize("gap", [0, 1e-14, 1e-7])
def test_coincident_right_and_wrong_prototypes_stay_in_place(model, gap):
    rows = [[0, 0], [0, 0], [1, 1], [-1, -1]]
    fitted = fresh(model, init=([[gap, 0], [0, -gap]], [0, 1]), n_steps=2, shuffle=False)
    assert np.abs(fitted.fit(rows, [0, 1, 0, 1]).weights_).max() <= 100 * gap
    assert np.isfinite(fitted.decision_function(rows)).all()


@each(PROTOTYPES)
def test_a_start_may_lack_a_class(model):
    fitted = fresh(model, init=(X[[100, 0]], NAMES[[100, 0]]), n_steps=100).fit(X, NAMES)
    assert fitted.unit_labels_.tolist() == [0, 2]
    assert np.all(fitted.decision_function(X)[:, 1] == -1)


@each(CLASSIFIERS + REGRESSORS)
@pytest.mark.parametrize(
    ("factor", "offset", "dtype"),
    [(1e140, 0, float), (1e-140, 0, float), (1, 1e8, float), (1e30, 0, "f"), (1e-30, 0, "f")],
)
def test_defaults_work_at_any_offset_and_magnitude(model, factor, offset, dtype):
    rows = (X * factor + offset).astype(dtype)
    assert fresh(model).fit(rows, Y).score(rows, Y) > 0.88


@each(REGRESSORS)
@pytest.mark.parametrize("factor", [1e140, 1e-140])
def test_targets_may_have_any_magnitude(model, factor):
    targets = np.c_[Y, X[:, 0]]
    assert np.abs(fresh(model).fit(X, targets * factor).predict(X) / factor - targets).mean() < 0.15


@each(CLASSIFIERS + REGRESSORS)
def test_tiny_tables(model):
    two = [[0], [1]]
    assert_allclose(fresh(model).fit(two, [0, 1]).predict(two).round(), [0, 1])
    exact = fresh(model, **{"smoothing": 0} if hasattr(model, "smoothing") else {})
    assert exact.fit(two, [0, 1]).predict(two) == pytest.approx([0, 1], abs=1e-6)
    assert 0 <= fresh(model).fit(np.ones((4, 3)), [0, 1, 0, 1]).predict([[1, 1, 1]])[0] <= 1


@each(CLASSIFIERS + REGRESSORS)
def test_weights_decide_between_conflicting_rows(model, rng):
    rows, y = np.tile(rng.random((40, 1)), (2, 1)) + np.tile([[0], [5]], (40, 1)), np.arange(80) % 2
    y[40:] = 1 - y[40:]
    for heavy, light in [(slice(40), 0), (slice(40), 0.02), (slice(40, 80), 0.02)]:
        weights = np.full(80, light, float)
        weights[heavy] = 1
        size = {"n_units": 2} if "n_units" in model.get_params() else {}
        fitted = fresh(model, **size).fit(rows, y, weights * 1e-5)
        assert_array_equal(fitted.predict(rows[heavy]).round(), y[heavy])


@each(CLASSIFIERS + REGRESSORS)
def test_a_seed_gives_the_same_bits_on_any_threads(model):
    rows, y = make_classification(4000, 12, random_state=0)
    size = {"n_prototypes": 100} if "n_prototypes" in model.get_params() else {}
    one, many = (fresh(model, n_epochs=2, n_jobs=n, **size).fit(rows, y) for n in (1, 8))
    assert_array_equal(one.weights_, many.weights_)
    assert_array_equal(one.predict(rows), many.predict(rows))


@each(CLASSIFIERS + REGRESSORS)
def test_saving_and_a_failed_fit_change_nothing(model, tmp_path):
    y = Y if model in REGRESSORS else NAMES.tolist()
    fitted = fresh(model, scale="std").fit(X, y)
    expected = fitted.predict(X)
    with pytest.raises(ValueError, match="y has 149 rows, but X has 150"):
        fitted.fit(X[:, :2], y[1:])
    nc.save(fitted, tmp_path / "model.ncz")
    assert_array_equal(nc.load(tmp_path / "model.ncz").predict(X), expected)


@each([*CLASSIFIERS[-4:-1], *REGRESSORS[1:]])
def test_a_file_whose_arrays_do_not_fit_is_refused(model, tmp_path):
    fitted = fresh(model).fit(X, Y)
    for name, value in list(vars(fitted).items()):
        if isinstance(value, np.ndarray) and name != "history_":
            setattr(fitted, name, value[:-1])
            nc.save(fitted, tmp_path / "model.ncz")
            with pytest.raises(nc.ModelFileError):
                nc.load(tmp_path / "model.ncz")
            setattr(fitted, name, value)


@pytest.mark.parametrize(
    ("network", "expected"),
    [
        *((network, NAMES[::50]) for network in (nc.LVQ, nc.GLVQ, nc.SOMClassifier)),
        (nc.SOMRegressor, pytest.approx([0.44125, 7.6675, 12.89], abs=1e-6)),
        (nc.CounterPropagation, pytest.approx([0.4064, 6.394074, 12.966154], abs=1e-6)),
        (nc.LocalLinearMap, pytest.approx([0.27601, 6.200453, 14.763418], abs=1e-6)),
    ],
)
def test_files_of_format_1_still_open(network, expected):
    model = nc.load(Path(__file__).parent / f"data/format1/{name_of_network(network)}.ncz")
    assert np.all(model.predict(X[::50]) == expected)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (nc.LVQ(2), Y, "n_prototypes, the total for 3 classes in 150 rows, .* from 3 to 150"),
        (nc.LVQ([1, 2]), Y, "2 counts, but y has 3 classes"),
        (nc.LVQ([1, 51, 1]), NAMES, "class 'versicolor' .* from 1 to 50"),
        (nc.LVQ(rule="lvq2"), Y, "Did you mean"),
        (nc.LVQ(learning_rate=1), Y, "below 1"),
        (nc.LVQ(n_steps=1, n_epochs=1), Y, "not both"),
        (nc.LVQ(init=X), Y, "a pair"),
        (nc.LVQ(init=(X[:2], [0, 5])), Y, "class 5, but y has none"),
        (nc.LVQ(init=(X[:2], [0, 0])), Y, "at least 2 classes"),
        (nc.LVQ(init=(X[:3], [0, 1])), Y, "init has shape"),
        (nc.LVQ(), np.zeros(150), "1 class"),
        (nc.LVQ(), [*NAMES[1:], np.nan], "missing label. in 1 of 150"),
        (nc.LVQ(), [*NAMES[1:].tolist(), 1], "one type, not: int, str"),
        (nc.GLVQ(), X[:, 0], "continuous"),
        (nc.GLVQ(relevance="full"), Y, "Unknown relevance"),
        (nc.GLVQ(n_components=5), Y, "n_components .* from 1 to 4"),
        (nc.SOMClassifier(), [None] * 150, "every row"),
        (nc.SOMClassifier(target_weight=1, metric="cosine"), Y, "target_weight must be 0"),
        (nc.SOMRegressor(), np.c_[Y, np.where(Y, Y, np.nan)], "NaN .* row 0, column 1"),
        (nc.CounterPropagation(), NAMES, "y must hold only numbers"),
        (nc.LocalLinearMap(smoothing=-1), Y, "smoothing"),
    ],
)
def test_bad_input_is_named(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_runaway_repulsion_is_an_error(rng):
    with pytest.raises(nc.DivergenceError):
        nc.LVQ(rule="lvq1", learning_rate=0.9, n_steps=10**5).fit(X, rng.integers(9, size=150))


@pytest.mark.parametrize("relevance", ["diagonal", "matrix"])
def test_relevance_finds_the_informative_features(rng, relevance):
    y, rows = np.arange(900) % 3, rng.normal(size=(900, 12))
    rows[:, [4, 9]] += 3 * np.eye(3)[y, :2]
    glvq = nc.GLVQ(None, relevance, n_components=2, random_state=0).fit(rows, y)
    assert glvq.relevances_[[4, 9]].sum() > 0.8 and glvq.relevances_.sum() == pytest.approx(1)
    plane = glvq.transform(rows)
    assert plane.shape == (900, 2) and NearestCentroid().fit(plane, y).score(plane, y) > 0.88


@pytest.mark.parametrize("full", [False, True])
def test_counter_propagation_worked_example(full):
    x, start = np.array([[1.0], [2], [4], [5]]), np.array([[1, 1], [5, 0.2]])[:, : 1 + full]
    net = nc.CounterPropagation(2, full, init=start, learning_rate="1/wins", n_epochs=1)
    net.set_params(shuffle=False).fit(x, 1 / x[:, 0])
    assert_allclose(net.weights_, [[1.5], [4.5]])
    assert_allclose(net.unit_outputs_, [0.75, 0.225])
    assert_allclose(net.predict([[1.2]]), [0.75])
    if full:
        assert_allclose(net.target_codebook_.weights, [[0.75], [0.225]])
        assert_allclose(net.predict_inverse([0.21]), [[4.5]])
    else:
        with pytest.raises(ValueError, match="full=True"):
            net.predict_inverse([0.21])


def test_counter_propagation_drops_idle_units_and_inverts_to_one_branch():
    net = nc.CounterPropagation(init=[[0], [1], [50]], n_epochs=0).fit([[0], [1]], [3, 4])
    assert net.predict([[50]]) == 4 and len(net.weights_) == 2
    x = np.linspace(-1, 1, 400)[:, None]
    net = nc.CounterPropagation(60, full=True, random_state=0).fit(x, x**2)
    assert_allclose(np.abs(net.predict_inverse([0.25, 0.81])), [[0.5], [0.9]], atol=0.04)


def test_units_labelled_after_training_are_those_of_a_plain_map():
    som, model = nc.SOM((4, 5)).fit(X), nc.SOMClassifier((4, 5), smoothing=0).fit(X, Y)
    assert_array_equal(model.weights_, som.weights_)
    assert_array_equal(model.umatrix(), som.umatrix())
    assert_array_equal(model.som_.hits(X), som.hits(X))
    assert len(np.unique(model.som_.cluster(3))) == 3
    shares = pd.crosstab(som.predict(X), Y, normalize="index")
    assert_allclose(model.predict_proba(X), shares.loc[som.predict(X)])


@pytest.mark.parametrize("start", ["pca", X[:20]])
def test_targets_in_the_competition_are_extra_columns(start):
    model = nc.SOMRegressor((4, 5), target_weight=2, init=start).fit(X, Y)
    column = Y * np.sqrt(2 * X.var(axis=0).sum() / Y.var())
    joint = nc.SOM((4, 5)).fit(np.c_[X, column])
    assert model.score(X, Y) > 0.9
    assert isinstance(start, np.ndarray) or np.allclose(model.weights_, joint.weights_[:, :4])


@pytest.mark.parametrize("weight", [0, 1])
@pytest.mark.parametrize(
    ("network", "y", "mark", "options"),
    [
        (nc.SOMClassifier, NAMES.astype(object), None, {}),
        (nc.SOMClassifier, pd.Series(NAMES, dtype="string"), pd.NA, {}),
        (nc.SOMClassifier, Y, -1, {"unlabelled": -1}),
        (nc.SOMRegressor, Y.astype(float), np.nan, {}),
        (nc.SOMRegressor, Y, -99, {"unlabelled": -99}),
    ],
)
def test_unlabelled_rows_shape_the_map_only(network, y, mark, options, weight):
    few = y.copy()
    few[np.arange(150) % 10 > 0] = mark
    model = network(target_weight=weight, **options).fit(X, few)
    assert model.score(X, y) > 0.8
    assert weight or np.array_equal(model.weights_, nc.SOM().fit(X).weights_)


@pytest.mark.parametrize("sigma", [0, 0.8])
def test_units_answer_with_a_gaussian_mean_in_which_weights_are_repeats(rng, sigma):
    counts = rng.integers(1, 4, len(X))
    model = nc.SOMRegressor((2, 3), smoothing=sigma).fit(X, Y, counts)
    shares = np.exp(-0.5 * (model.lattice_.distances(model.encode(X)) / (sigma or 1e-9)) ** 2)
    won = shares.any(axis=0)
    assert_allclose(
        model.unit_outputs_[won], (counts * Y) @ shares[:, won] / (counts @ shares)[won]
    )
    repeated = clone(model).fit(X.repeat(counts, axis=0), Y.repeat(counts))
    assert_allclose(repeated.predict(X), model.predict(X))


def test_default_maps_do_not_learn_the_noise():
    rows, y = load_diabetes(return_X_y=True)
    scores = [
        cross_val_score(m, rows, y).mean() for m in (nc.SOMRegressor(), KNeighborsRegressor())
    ]
    assert scores[0] > scores[1] - 0.05
    high = y > np.median(y)
    shares = nc.SOMClassifier().fit(rows[:300], high[:300]).predict_proba(rows[300:])
    assert log_loss(high[300:], shares) < np.log(2)
    assert nc.LocalLinearMap().fit(rows[:14], y[:14]).score(rows[14:], y[14:]) > -0.2


def test_empty_units_borrow_from_their_neighbours_on_the_map():
    units = np.array([[0.0], [9], [5], [1], [10]])
    model = nc.SOMRegressor(5, "line", init=units, n_epochs=0).fit([[0], [10]], [2, 6])
    assert_allclose(model.unit_outputs_, [2, 2, 4, 6, 6])
    islands = nc.Lattice.from_positions([[0, 0], [1, 0], [50, 0], [51, 0]])
    model = nc.SOMRegressor(4, islands, init=units[:4], n_epochs=0).fit([[0], [9]], [2, 6])
    assert_allclose(model.unit_outputs_, [2, 6, 4, 4])


def test_planes_beat_constants_on_a_smooth_function_and_smooth_more_under_noise(rng):
    rows = rng.uniform(-1, 1, (4000, 2))
    y = np.sin(3 * rows[:, 0]) * np.cos(2 * rows[:, 1])
    planes, cells = nc.LocalLinearMap((10, 10)), nc.CounterPropagation(100, random_state=0)
    errors = [
        root_mean_squared_error(y[2000:], model.fit(rows[:2000], y[:2000]).predict(rows[2000:]))
        for model in (planes, cells)
    ]
    assert errors[0] < errors[1] / 4
    assert (
        clone(planes).fit(rows[:500], rng.normal(y[:500], 0.5)).smoothing_ > 2 * planes.smoothing_
    )


@pytest.mark.parametrize(
    ("observe", "options", "message"),
    [
        (lambda command: [1, 2, 3], {}, "3 values, but X has 2"),
        (lambda command: [1, np.nan], {}, "must be finite"),
        (np.sin, {"spread": 0}, "never moves"),
        (np.sin, {"slopes": np.ones((3, 3))}, "slopes has shape"),
    ],
)
def test_bad_feedback_is_named(observe, options, message):
    with pytest.raises(ValueError, match=message):
        nc.LocalLinearMap((2, 2)).fit_feedback(X[:, :2], observe, [0, 0], **options)


def test_an_observer_that_never_moves_leaves_the_slopes_alone():
    model = nc.LocalLinearMap((2, 2), n_steps=50)
    model.fit_feedback(X[:, :2], lambda command: [5, 3], [0], slopes=0.1)
    assert_allclose(model.unit_slopes_, 0.1)


@pytest.mark.parametrize(("model", "least"), [(nc.LVQ(200), 0.895), (nc.GLVQ(200), 0.905)])
def test_phonemes(reference_data, model, least):
    def read(name):
        lines = (reference_data / "lvq_pak" / name).read_text().splitlines()[1:]
        cells = np.array([line.split() for line in lines if not line.startswith("#")])
        return cells[:, :-1].astype(float), cells[:, -1]

    train, test = read("ex1.dat"), read("ex2.dat")
    scores = [fresh(model, random_state=seed).fit(*train).score(*test) for seed in range(5)]
    assert np.mean(scores) >= least


def test_letter(reference_data):
    table = pd.read_csv(reference_data / "tabular/letter.csv")
    rows, y = table.iloc[:, 1:], table.iloc[:, 0]
    glvq = nc.GLVQ(520, "matrix", random_state=0).fit(rows[:16_000], y[:16_000])
    assert glvq.score(rows[16_000:], y[16_000:]) >= 0.95
    # With one prototype a class most rows repel, which the default rate must survive.
    start = nc.LVQ(n_steps=0).fit(rows, y).score(rows, y)
    assert nc.LVQ(rule="olvq1", random_state=0).fit(rows, y).score(rows, y) > start
    guarded = [nc.LVQ(random_state=seed).fit(rows, y).score(rows, y) for seed in range(5)]
    assert min(guarded) > start - 0.005 and np.mean(guarded) > start


def test_redshifts(reference_data):
    train, test = (np.loadtxt(reference_data / f"astro/SDSS_MGS.{x}") for x in ("train", "test"))
    scaled = StandardScaler().fit(train[:, 1:10]).transform

    def error(model):
        model.fit(scaled(train[:, 1:10]), train[:, 0])
        return root_mean_squared_error(test[:, 0], model.predict(scaled(test[:, 1:10])))

    neighbours = error(KNeighborsRegressor(10))
    assert error(nc.LocalLinearMap()) < neighbours
    assert error(nc.SOMRegressor()) < 1.3 * neighbours

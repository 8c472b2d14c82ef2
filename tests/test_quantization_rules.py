"""Competitive learning and adaptive VQ against known answers and plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import METRICS, distances
from sklearn.cluster import KMeans

import neurocomp as nc

ALTERNATING = [[0], [1]]
CURES = {
    "conscience": {"cure_rate": 0.01, "cure_level": 20},
    "frequency": {},
    "shut-off": {"cure_rate": 0.01, "cure_level": 0.75},
}


def in_order(X, W, **options):
    return nc.CompetitiveLearning(len(W), init=W, shuffle=False, **options).fit(X)


def plain(X, W, rates, cure=None, B=0, level=0, add=False, normalize=False, **metric):
    W, m, name = np.array(W, float), len(W), metric.get("metric", "euclidean")
    usage, wins, scale = np.full(m, 1 / m), np.zeros(m), metric.get("scale", 1)
    if normalize := normalize or add or name == "dot":
        W /= np.linalg.norm(W / scale, axis=1, keepdims=True)
    for x, rate in zip(X, rates, strict=True):
        d = distances([x], W, **metric | {"metric": "cosine" if name == "dot" else name})[0]
        d **= 2 if name == "euclidean" else 1
        if cure == "conscience":
            usage += B * (np.eye(m)[d.argmin()] - usage)
            d = d - level * (1 / m - usage)
        elif cure == "frequency":
            d = d * (1 + wins)
        elif cure == "shut-off" and (usage <= level).any():
            d[usage > level] = np.inf
        j = d.argmin()
        if cure == "shut-off":
            usage += B * (np.eye(m)[j] - usage)
        wins[j] += 1
        W[j] += rate * (x if add else x - W[j])
        if normalize:
            W[j] /= np.linalg.norm(W[j] / scale)
    return W, wins


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (0.8, 0.4)),
        ({"normalize": True}, (0.894427, 0.447214)),
        ({"metric": "dot"}, (0.894427, 0.447214)),
        ({"update": "add"}, (0.955779, 0.294086)),
    ],
)
def test_one_step(options, expected):
    net = in_order([[0.6, 0.8]], [[1, 0]], n_steps=1, learning_rate=0.5, **options)
    assert_allclose(net.weights_, [expected], atol=1e-6)


def test_distance_and_inner_product_agree_only_at_equal_lengths():
    W, x = [[1, 0], [3, 3]], [1, 0.2]
    assert nc.Codebook(W).winner(x) == 0 and nc.Codebook(W, "dot").winner(x) == 1
    assert in_order([x], W, n_steps=0, metric="dot").predict([x]) == 0


@pytest.mark.parametrize("options", [{"update": "add"}, {"normalize": True}, {"metric": "dot"}])
def test_a_unit_that_would_vanish_stays(options):
    x = [-2 if "update" in options else -1, 0]
    net = in_order([x], [[1, 0]], n_steps=1, learning_rate=0.5, **options)
    assert_array_equal(net.weights_, [[1, 0]])


def test_plain_learning_leaves_a_dead_unit():
    net = in_order(ALTERNATING, [[0.5], [3]], n_steps=2000, learning_rate=0.1)
    assert_allclose(net.weights_[:, 0], [0.526316, 3], atol=1e-6)
    assert_array_equal(net.dead_units_, [1])


@pytest.mark.parametrize(
    ("cure", "options", "first_win"),
    [
        ("conscience", CURES["conscience"], 22),
        ("conscience", {"cure_rate": 0.0001, "cure_level": 10}, 4658),
        ("frequency", {}, 16),
        ("shut-off", {}, 70),
    ],
)
def test_when_a_cure_first_wakes_the_dead_unit(cure, options, first_win):
    for n_steps, wins in [(first_win - 1, 0), (first_win, 1)]:
        net = in_order(
            ALTERNATING, [[0.5], [3]], n_steps=n_steps, learning_rate=0.1, cure=cure, **options
        )
        assert net.wins_[1] == wins


@pytest.mark.parametrize("cure", CURES)
def test_each_cure_ends_on_the_two_inputs(cure):
    options = {"n_steps": 2000, "learning_rate": 0.1, "cure": cure, **CURES[cure]}
    net = in_order(ALTERNATING, [[0.5], [3]], **options)
    assert_allclose(net.weights_[:, 0], [0, 1], atol=1e-6)
    assert_array_equal(net.predict([[0.49], [0.51]]), [0, 1])
    if cure == "frequency":
        assert_array_equal(net.wins_, [1009, 991])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("cure", [None, *CURES])
@pytest.mark.parametrize("size", [1, 1e9])
def test_online_rule_matches_numpy(rng, metric, cure, size):
    X, W = size * rng.normal(size=(150, 5)), size * rng.normal(size=(37, 5))
    options = {"metric": metric, "p": 3, "scale": rng.uniform(0.5, 2, 5)}
    unit = size ** {"euclidean": 2, "cosine": 0, "dot": 0, "tanimoto": 0}.get(metric, 1)
    level = 10 * unit if cure == "conscience" else 0.04
    net = in_order(X, W, n_epochs=1, cure=cure, cure_rate=0.02, cure_level=level, **options)
    expected, wins = plain(X, W, np.geomspace(0.5, 0.005, 150), cure, 0.02, level, **options)
    assert_array_equal(net.wins_, wins)
    assert_allclose(net.weights_, expected, rtol=1e-8)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("options", [{}, {"normalize": True}, {"update": "add"}])
def test_updates_match_numpy(rng, options, dtype):
    X, W = rng.normal(size=(100, 19)).astype(dtype), rng.normal(size=(70, 19))
    scale = rng.uniform(0.5, 2, 19)
    net = in_order(X, W, n_epochs=1, learning_rate=0.3, scale=scale, **options)
    flags = {"add": "update" in options, "normalize": "normalize" in options}
    assert net.weights_.dtype == dtype
    assert_allclose(net.weights_, plain(X, W, [0.3] * 100, scale=scale, **flags)[0], atol=1e-5)


def test_shut_off_excludes_none_when_all_qualify(rng):
    X, W = rng.normal(size=(2, 50, 3))
    assert_array_equal(
        in_order(X, W, n_epochs=1, cure="shut-off", cure_level=0).weights_,
        in_order(X, W, n_epochs=1).weights_,
    )


def test_one_over_wins_keeps_the_weighted_mean(rng):
    X, weights = rng.normal(size=(200, 3)), rng.uniform(0, 2, 200)
    net = nc.CompetitiveLearning(1, learning_rate="1/wins", n_epochs=1)
    assert_allclose(net.fit(X, sample_weight=weights).weights_[0], np.average(X, 0, weights))


def test_k_means_by_hand():
    net = in_order([[0], [1], [2], [3]], [[0], [3], [50]], algorithm="batch")
    assert_array_equal(net.weights_[:, 0], [0.5, 2.5, 50])
    assert_array_equal(net.dead_units_, [2])
    assert len(net.history_) == 2


def test_k_means_matches_scikit_learn(rng):
    X, weights = rng.normal(size=(2000, 6)), rng.uniform(0.5, 2, 2000)
    theirs = KMeans(20, init=X[:20], n_init=1, tol=0).fit(X, sample_weight=weights)
    ours = nc.CompetitiveLearning(20, algorithm="batch", init="first", tol=0)
    assert_allclose(ours.fit(X, sample_weight=weights).weights_, theirs.cluster_centers_, atol=1e-9)


def test_nearest_centroid():
    X = [[160, 50], [164, 54], [188, 88], [192, 92]]
    net = nc.CompetitiveLearning(2, algorithm="batch", init=X[1:3]).fit(X)
    a, b = net.weights_
    assert_allclose([*(b - a), (b @ b - a @ a) / 2], [28, 38, 7626])
    assert net.predict([[180, 80]]) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [1e-20, 1, 1e20])
def test_k_means_plus_plus_takes_each_distinct_row_once(rng, dtype, size):
    points = (size * (1000 + rng.normal(size=(41, 3)))).astype(dtype)
    X = points[np.r_[np.arange(41), np.zeros(500, int)]]
    net = nc.CompetitiveLearning(41, n_epochs=0, random_state=0).fit(X)
    assert_array_equal(np.unique(net.weights_, axis=0), np.unique(points, axis=0))


def test_k_means_plus_plus_draws_by_weight():
    X, weights = np.arange(20.0)[:, None], np.r_[np.ones(19), 19]
    nets = (nc.CompetitiveLearning(1, n_epochs=0, random_state=seed) for seed in range(200))
    drawn = [net.fit(X, sample_weight=weights).weights_.item() for net in nets]
    assert 75 < drawn.count(19) < 125 and len(set(drawn)) > 16


def test_adaptive_vq_by_hand():
    X, y = [[0], [1], [0.1], [0.9]], [0, 100, 80, 20]
    options = {"n_epochs": 2, "learning_rate": (0.5, 0.5 / 8), "init": "first", "shuffle": False}
    net = nc.AdaptiveVQ(2, **options).fit(X, y)
    assert_allclose(net.weights_[:, 0], [0.037109, 0.969946], atol=1e-6)
    assert_allclose(net.predict([[0.2], [0.8]]), [29.6875, 75.957031], atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("cure", [None, "conscience"])
@pytest.mark.parametrize(("m", "d"), [(5, 11), (20, 11), (70, 11), (20, 601), (301, 37)])
def test_online_bits_do_not_depend_on_where_a_run_is_cut(rng, m, d, cure, dtype):
    X = rng.normal(size=(200, d)).astype(dtype)
    options = {"init": rng.normal(size=(m, d)), "n_steps": 200, "shuffle": False, "cure": cure}
    whole, cut = (nc.CompetitiveLearning(m, cure_level=3, **options) for _ in range(2))
    for piece in np.split(X, [3, 4, 50, 111]):
        cut.partial_fit(piece)
    assert_array_equal(cut.weights_, whole.fit(X).weights_)
    assert_array_equal(cut.usage_, whole.usage_)


def test_k_means_settles_at_the_same_epoch_when_it_is_watched(rng):
    X = rng.normal(size=(2000, 3))
    plain, watched = (
        nc.CompetitiveLearning(20, algorithm="batch", tol=0.01, random_state=0).fit(X, callback=f)
        for f in (None, lambda model: False)
    )
    assert 1 < len(plain.history_) < 300 and plain.n_steps_seen_ == 2000 * len(plain.history_)
    for name in ("weights_", "history_", "wins_", "n_steps_seen_"):
        assert_array_equal(getattr(plain, name), getattr(watched, name))

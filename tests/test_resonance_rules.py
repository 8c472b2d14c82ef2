"""The ART networks against worked examples, and against searches written as in the papers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits

import neurocomp as nc

S = np.array([[1, 1, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 1, 1]])


def fuzzy_art(X, vigilance, rate=1.0, most=np.inf, y=None):
    d, W, owners, found = X.shape[1], np.empty((0, 2 * X.shape[1])), [], []
    for i, x in enumerate(np.hstack([X, 1 - X])):
        units = np.vstack([W, np.ones((int(len(W) < most), 2 * d))])
        overlaps, demand = np.minimum(x, units).sum(axis=1), vigilance
        found.append(-1)
        for j in np.argsort(-overlaps / (0.001 + units.sum(axis=1)), kind="stable"):
            if overlaps[j] / d < demand:
                continue
            if j == len(W):
                W, owners = np.vstack([W, x]), [*owners, None if y is None else y[i]]
            elif y is not None and owners[j] != y[i]:
                demand = overlaps[j] / d + 0.001
                continue
            W[j], found[-1] = rate * np.minimum(x, W[j]) + (1 - rate) * W[j], j
            break
    return W, np.array(owners), found


def art1(X, vigilance, most):
    top, bottom = np.ones((most, X.shape[1])), np.full((most, X.shape[1]), 1 / (1 + X.shape[1]))
    found, divisors = [], np.full(most, 1.0 + X.shape[1])
    for x in X:
        found.append(-1)
        values = top @ x / divisors  # bottom @ x, with ties left exact
        for j in np.argsort(-values, kind="stable"):
            if (z := x * top[j]).sum() / x.sum() >= vigilance:
                top[j], bottom[j], found[-1] = z, 2 * z / (1 + z.sum()), j
                divisors[j] = (1 + z.sum()) / 2
                break
    return top, bottom, found


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def test_art1_on_fausetts_example():
    assert_allclose(nc.ART1(0.4).fit(S[:1]).bottom_up_, [[2 / 3, 2 / 3, 0, 0]])
    loose = nc.ART1(0.4, max_categories=3).fit(S)
    assert_array_equal(loose.labels_, [0, 1, 0, 1])
    assert_array_equal([loose.weights_, loose.bottom_up_], [[[1, 0, 0, 0], [0, 0, 0, 1]]] * 2)
    strict = nc.ART1(0.7, max_categories=3).fit(S)
    assert_array_equal(strict.labels_, [0, 1, 0, 2])
    assert_allclose(strict.bottom_up_[2], [0, 0, 2 / 3, 2 / 3])
    assert_array_equal(strict.partial_fit(S).labels_, [-1, 1, 0, 2])
    assert_array_equal(strict.predict([*S, [0, 0, 0, 0]]), [-1, 1, 0, 2, -1])


@pytest.mark.parametrize(
    ("d", "vigilance", "most"), [(20, 0.5, 200), (130, 0.3, 200), (64, 0.6, 9)]
)
def test_art1_searches_as_the_paper_does(rng, d, vigilance, most):
    X = (rng.random((200, d)) < 0.5).astype(np.uint8)
    art, (top, bottom, found) = (
        nc.ART1(vigilance, max_categories=most).fit(X),
        art1(X, vigilance, most),
    )
    assert_array_equal(art.labels_, found)
    assert_array_equal(art.weights_, top[: art.n_categories_])
    assert_allclose(art.bottom_up_, bottom[: art.n_categories_])
    passes = X.astype(int) @ art.weights_.T / X.sum(axis=1, keepdims=True) >= vigilance
    values = np.where(passes, (X @ art.bottom_up_.T).round(9), -1)
    assert_array_equal(art.predict(X), np.where(passes.any(axis=1), values.argmax(axis=1), -1))


def test_art2a_on_a_worked_example():
    art = nc.ART2A(0.9, threshold=0.1, choice=0.1, learning_rate=0.5)
    assert_array_equal(art.fit_predict([[3, 4, 0], [4, 3, 0.1], [0, 0, 2]]), [0, 0, 1])
    assert_allclose(art.weights_, [[0.707107, 0.707107, 0], [0, 0, 1]], atol=1e-6)
    assert_array_equal(art.predict([[1e-200, 1e-200, 0], [1, 0, 0], [0, 0, 0]]), [0, -1, -1])
    for vigilance, count in [(0.9599, 1), (0.9601, 2)]:
        assert (
            art.set_params(vigilance=vigilance).fit([[3, 4, 0], [4, 3, 0.1]]).n_categories_ == count
        )


@pytest.mark.parametrize(("d", "vigilance", "choice"), [(3, 0.98, 0.1), (45, 0.6, 0), (9, 0, 0.33)])
def test_art2a_follows_its_rule(rng, d, vigilance, choice):
    X, threshold, W, found = rng.random((300, d)) ** 3, 0.1 / np.sqrt(d), np.empty((0, d)), []
    codes = unit(unit(X) * (unit(X) > threshold))
    for x in codes:
        if (W @ x).max(initial=-1) < max(vigilance, choice * x.sum()):
            found.append(len(W))
            W = np.vstack([W, x])
        else:
            found.append(j := (W @ x).argmax())
            W[j] = unit(0.1 * unit(x * (W[j] > threshold)) + 0.9 * W[j])
    art = nc.ART2A(vigilance, choice=choice).fit(X)
    assert_array_equal(art.labels_, found)
    assert_allclose(art.weights_, W, atol=1e-12)
    scores = codes @ W.T
    assert_array_equal(art.predict(X), np.where(scores.max(1) >= vigilance, scores.argmax(1), -1))


@pytest.mark.parametrize("network", [nc.ART1, nc.ART2A])
def test_a_row_of_zeros_is_refused(network):
    with pytest.raises(ValueError, match="Row 1 of X is all zeros"):
        network().fit([[1, 0], [0, 0]])


def test_fuzzy_art_on_a_worked_example():
    art = nc.FuzzyART(bounds=(0, 1)).fit([[0.1, 0.2], [0.2, 0.3], [0.8, 0.9], [0.7, 0.7]])
    assert_array_equal(art.labels_, [0, 0, 1, 1])
    assert_allclose(art.weights_, [[0.1, 0.2, 0.8, 0.7], [0.7, 0.7, 0.2, 0.1]])
    assert_allclose(art.boxes_, [[[0.1, 0.2], [0.2, 0.3]], [[0.7, 0.7], [0.8, 0.9]]])
    assert_array_equal(art.predict([[0.15, 0.25], [1, 0]]), [0, -1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("d", "vigilance", "rate", "most"),
    [(1, 0.9, 1, None), (5, 0, 1, None), (7, 0.7, 0.5, None), (70, 0.6, 1, None), (4, 0.8, 1, 6)],
)
def test_fuzzy_art_searches_as_the_paper_does(rng, dtype, d, vigilance, rate, most):
    X = rng.integers(0, 257, (300, d)) / 256  # sums of these are exact, and so are ties
    W, _, found = fuzzy_art(X, vigilance, rate, most or np.inf)
    art = nc.FuzzyART(vigilance, learning_rate=rate, max_categories=most, bounds=(0, 1))
    assert_array_equal(art.fit_predict(X.astype(dtype)), found)
    assert_allclose(art.weights_, W)
    before = art.weights_
    assert np.all(art.partial_fit(X[::-1] / 2).weights_[: len(W)] <= before)


def test_rows_beyond_the_bounds_are_clipped():
    art = nc.FuzzyART().fit([[0.2, 7], [0.8, 7]])
    assert_array_equal(art.predict([[0.1, 7], [0.9, -3]]), [0, 1])
    fixed = nc.FuzzyART(bounds=(0, 1)).fit([[0], [1]]).partial_fit([[-4], [9]])
    assert_array_equal(fixed.boxes_, [[[0], [0]], [[1], [1]]])


def test_a_stream_widens_the_bounds_and_leaves_the_boxes_in_place():
    art = nc.FuzzyART(0.9).fit([[0.2, 7, 7], [0.3, 7, 7], [0.8, 7, 7]])
    boxes = art.boxes_
    assert art.partial_fit([[50, 9, 7], [-50, 1, 7]]).labels_.tolist() == [2, 3]
    assert_array_equal(art.bounds_, [[-50, 1, 7], [50, 9, 7]])
    assert_allclose(art.boxes_, [*boxes, [[50, 9, 7]] * 2, [[-50, 1, 7]] * 2])


@pytest.mark.parametrize("size", [1e-9, 1, 1e9])
def test_a_stream_of_single_rows_is_learnt_at_any_size(rng, size):
    X, art, artmap = size * rng.normal(size=(40, 3)), nc.FuzzyART(1), nc.FuzzyARTMAP(1)
    for label, row in enumerate(X):
        art.partial_fit([row])
        artmap.partial_fit([row], [label])
    assert art.predict(X).tolist() == artmap.predict(X).tolist() == list(range(40))


@pytest.mark.parametrize(
    "network",
    [nc.FuzzyART(1), nc.FuzzyART(1, bounds=(0, 3)), nc.ART2A(1), nc.ART1(1, threshold=0.5)],
)
def test_identical_rows_make_one_category(rng, network):
    X = np.tile(rng.random(50), (5, 1))
    assert_array_equal([network.fit_predict(X), network.predict(X)], np.zeros((2, 5)))


@pytest.mark.parametrize(("offset", "size"), [(1e9, 1), (0, 2.0**-600), (-5, 2.0**400)])
@pytest.mark.parametrize("network", [nc.FuzzyART, nc.ART1])
def test_offset_and_size_do_not_matter(network, offset, size):
    X = load_digits().data[:200]
    assert_array_equal(network().fit_predict((X + offset) * size), network().fit_predict(X))


def test_epochs_end_once_every_row_is_inside_its_box(rng):
    X = rng.random((3000, 3))
    art = nc.FuzzyART(0.8, n_epochs=1000, shuffle=True, random_state=0).fit(X)
    assert art.n_steps_seen_ < 10 * len(X)
    assert_array_equal(art.predict(X), art.labels_)
    low, high = art.boxes_[art.labels_].transpose(1, 0, 2)
    assert np.all((low - 1e-12 <= X) & (high + 1e-12 >= X))


def test_artmap_on_a_worked_example():
    artmap = nc.FuzzyARTMAP(bounds=(0, 1)).fit([[0.2], [0.6], [0.4]], ["A", "A", "B"])
    assert_allclose(artmap.weights_, [[0.2, 0.4], [0.4, 0.6]])
    assert artmap.predict([[0.2], [0.3], [0.4], [0.6]]).tolist() == ["A", "A", "B", "A"]


@pytest.mark.parametrize(("d", "vigilance", "rate"), [(2, 0, 1), (6, 0.7, 0.5), (40, 0, 1)])
def test_artmap_tracks_matches_as_the_paper_does(rng, d, vigilance, rate):
    X, y = rng.integers(0, 17, (600, d)) / 16, rng.integers(0, 4, 600)
    W, owners, found = fuzzy_art(X[:300], vigilance, rate, y=y)
    artmap = nc.FuzzyARTMAP(vigilance, learning_rate=rate, bounds=(0, 1)).fit(X[:300], y[:300])
    assert_allclose(artmap.weights_, W)
    assert artmap.n_conflicts_ == found.count(-1)
    values = np.minimum(np.hstack([X, 1 - X])[:, None], W).sum(axis=2) / (0.001 + W.sum(axis=1))
    assert_array_equal(artmap.predict(X), owners[values.argmax(axis=1)])
    scores = artmap.decision_function(X)
    assert_allclose(scores.T, [values[:, owners == c].max(axis=1) for c in range(4)])
    assert_array_equal(scores.argmax(axis=1), artmap.predict(X))


def test_conflicting_rows_add_no_categories():
    artmap = nc.FuzzyARTMAP(n_epochs=20).fit([[0], [0], [1]], [1, 2, 2])
    assert (artmap.n_categories_, artmap.n_conflicts_) == (2, 1)


@pytest.mark.parametrize("rate", [1, 0.3])
def test_a_weight_counts_as_repeats(rate):
    X, y, weights = (
        np.array([[0.1], [0.9], [0.3], [0.2], [0.7]]),
        np.array(list("abacb")),
        [1, 1, 3, 0, 2],
    )
    artmap = nc.FuzzyARTMAP(learning_rate=rate, bounds=(0, 1))
    repeated = artmap.fit(X.repeat(weights, axis=0), y.repeat(weights)).weights_
    assert_allclose(artmap.fit(X, y, weights).weights_, repeated)


def test_artmap_reads_digits():
    X, y = load_digits(return_X_y=True)
    assert nc.FuzzyARTMAP().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.85


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (nc.FuzzyART(1.5), "vigilance"),
        (nc.FuzzyART(choice=0), "choice"),
        (nc.FuzzyART(bounds=(1, 0)), "above its high"),
        (nc.FuzzyART(bounds=1), "bounds must be"),
        (nc.FuzzyART(max_categories=0), "max_categories"),
        (nc.FuzzyARTMAP(match_tracking=0), "match_tracking"),
        (nc.ART1(threshold=[1, 2]), "threshold"),
        (nc.ART2A(threshold=0.5), "threshold"),
        (nc.ART2A(choice=0.6), "choice"),
    ],
)
def test_bad_parameters_are_named(network, message):
    with pytest.raises(ValueError, match=message):
        network.fit(S, [0, 1, 0, 1])

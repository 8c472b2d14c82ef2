"""The rules of LVQ and GLVQ, against worked examples and plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.neighbors import NearestCentroid

import neurocomp as nc
from neurocomp.core import online

SHAPES = [(2, 1), (7, 3), (19, 8), (50, 17), (70, 5)]  # units, features
RULES = ["lvq1", "olvq1", "lvq2.1", "lvq3", "guarded"]


def presented(network, W, labels, X, y, **options):
    """The network after the rows in order. Rows that are never reached supply the classes."""
    X, y = np.array([*X, *W], float), [*y, *labels]
    return network(init=(W, labels), n_steps=len(X) - len(W), shuffle=False, **options).fit(X, y)


def problem(rng, m, d, n=120):
    labels = np.sort(np.arange(m) % 3)
    y = rng.permutation(np.resize(np.unique(labels), n))
    return (
        rng.normal(size=(m, d)) + labels[:, None],
        labels,
        rng.normal(size=(n, d)) + y[:, None],
        y,
    )


def plain_lvq(rule, W, labels, X, y, rates, weights, scale):
    W, own = W.copy(), np.full(len(W), rates[0])
    pulled, pushed = np.zeros((2, len(W)))
    for x, label, rate, weight in zip(X, y, rates, weights, strict=True):
        r = np.linalg.norm((x - W) / scale, axis=1)
        pair = np.argsort(r, kind="stable")[:2]
        j, signs = pair[0], np.where(labels[pair] == label, 1, -1)
        if rule == "guarded" and signs[0] < 0 and pushed[j] + weight > (pulled[j] + 4) / 1.25:
            continue
        (pulled if signs[0] > 0 else pushed)[j] += weight
        if rule in ("olvq1", "guarded"):
            rate = own[j]
            own[j] = 1 / max(1 / rates[0], 1 / rate + signs[0] * weight)
        rate = 1 - (1 - rate) ** weight
        if rule in ("lvq1", "olvq1", "guarded"):
            W[j] += signs[0] * rate * (x - W[j])
        elif signs.sum() == 0 and r[j] / r[pair[1]] > 0.7 / 1.3:
            W[pair] += signs[:, None] * rate * (x - W[pair])
        elif signs.sum() == 2 and rule == "lvq3":
            W[pair] += 0.1 * rate * (x - W[pair])
    return W


def plain_glvq(kind, W, labels, X, y, weights, slope, batch=1, rate=0.01, metric_rate=0.002):
    W, d = W.copy(), X.shape[1]
    omega = np.eye(d) / (np.sqrt(d) if kind else 1)
    for first in range(0, len(X), batch):
        metric, step, gradient = omega.T @ omega, np.zeros_like(W), np.zeros((d, d))
        for i in range(first, min(first + batch, len(X))):
            distances = np.einsum("jf,fg,jg->j", X[i] - W, metric, X[i] - W)
            a, b = (
                np.where(side, distances, np.inf).argmin()
                for side in (labels == y[i], labels != y[i])
            )
            total, u, v = distances[a] + distances[b], X[i] - W[a], X[i] - W[b]
            f = 1 / (1 + np.exp(-slope * (distances[a] - distances[b]) / total))
            gain = 2 * weights[i] * (slope * f * (1 - f) if slope else 1) / total
            most = {None: 1, "diagonal": 1 / metric.max(), "matrix": d}[kind] / (2 * rate)
            pull, push = min(gain, most) * distances[[b, a]] / total
            step[a] += 2 * rate * pull * metric @ u
            step[b] -= 2 * rate * push * metric @ v
            gradient += pull * np.outer(u, u) - push * np.outer(v, v)
        W += step
        if kind == "diagonal":
            omega = np.diag(np.maximum(np.diag(metric - metric_rate * gradient), 0) ** 0.5)
        if kind == "matrix":
            omega = omega - 2 * metric_rate * omega @ gradient
        omega /= np.linalg.norm(omega) if kind else 1
    return W, omega.T @ omega


def test_lvq1_worked_example():
    X, W = [[0, 0, 1, 1], [1, 0, 0, 0], [0, 1, 1, 0]], [[1, 1, 0, 0], [0, 0, 0, 1]]
    for n, expected in enumerate([[1, 1, 0, 0], [1, 0.9, 0, 0], [1.1, 0.89, -0.1, 0]], 1):
        lvq = presented(nc.LVQ, W, ["A", "B"], X[:n], "BAB"[:n], rule="lvq1", learning_rate=0.1)
        assert_allclose(lvq.weights_, [expected, [0, 0, 0.1, 1]], atol=1e-12)


def test_olvq1_worked_example():
    path = [0.3, 0.461538, 0.360577, 0.213018, -0.023077, 0.283846]  # the last shows the cap
    for n, expected in enumerate(path, 1):
        rows = [[1]] * n, "AABBBA"[:n]
        lvq = presented(nc.LVQ, [[0], [100]], ["A", "B"], *rows, rule="olvq1", learning_rate=0.3)
        assert lvq.weights_[0, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("rule", ["lvq2.1", "lvq3"])
@pytest.mark.parametrize(
    ("x", "expected"), [(0.45, [-0.045, 0.945]), (0.4, [-0.04, 0.94]), (0.3, [0, 1])]
)
def test_the_window_is_on_unsquared_distances(rule, x, expected):
    lvq = presented(nc.LVQ, [[0], [1]], ["A", "B"], [[x]], "B", rule=rule, learning_rate=0.1)
    assert_allclose(lvq.weights_[:, 0], expected, atol=1e-12)


@pytest.mark.parametrize(("rule", "expected"), [("lvq3", [0.003, 0.993]), ("lvq2.1", [0, 1])])
def test_only_lvq3_attracts_two_right_prototypes(rule, expected):
    start = [[0], [1], [9]], ["A", "A", "B"]
    lvq = presented(nc.LVQ, *start, [[0.3]], "A", rule=rule, learning_rate=0.1)
    assert_allclose(lvq.weights_[:2, 0], expected, atol=1e-12)


@pytest.mark.parametrize("relevance", [None, "diagonal", "matrix"])
def test_glvq_worked_example(relevance):
    options = {"learning_rate": 0.1, "relevance_rate": relevance and 0.01, "slope": 0}
    glvq = presented(
        nc.GLVQ, [[0, 1], [2, 3]], [1, 0], [[1, 1]], [1], relevance=relevance, **options
    )
    assert_allclose(glvq.weights_, [[2.011111, 3.022222], [0.055556, 1]], atol=1e-6)
    if relevance == "diagonal":
        assert_allclose(glvq.relevances_, [0.495556, 0.504444], atol=1e-6)
    if relevance == "matrix":
        expected = [[0.491112, 0.004444], [0.004444, 0.508888]]
        assert_allclose(glvq.components_.T @ glvq.components_, expected, atol=1e-6)
    glvq.set_params(n_steps=0).fit([[0, 1], [2, 3]], [1, 0])
    assert glvq.decision_function([[1, 1]]) == pytest.approx(2 / 3)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("shape", [*SHAPES, (301, 37)])  # the last is measured ahead
def test_lvq_equals_plain_numpy(rng, monkeypatch, shape, rule, dtype):
    monkeypatch.setattr(nc.LVQ, "_is_worse_than", lambda *_: False)
    W, labels, X, y = problem(rng, *shape)
    for weights, scale in [(None, None), (rng.uniform(0, 5, len(X)), rng.uniform(1, 3, shape[1]))]:
        rate = 0.2 if rule in ("olvq1", "guarded") else (0.2, 0)
        lvq = nc.LVQ(rule=rule, init=(W, labels), n_epochs=1, shuffle=False, learning_rate=rate)
        lvq.set_params(scale=scale).fit(X.astype(dtype), y, weights)
        extras = (np.ones(len(X)), 1) if weights is None else (weights / weights.mean(), scale)
        expected = plain_lvq(rule, W, labels, X, y, np.linspace(0.2, 0, len(X)), *extras)
        assert lvq.weights_.dtype == dtype
        assert_allclose(lvq.weights_, expected, atol=1000 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("slope", [0, 6])
@pytest.mark.parametrize(
    ("kind", "batch"), [(None, None), ("diagonal", None), ("matrix", 1), ("matrix", 25)]
)
@pytest.mark.parametrize("shape", SHAPES)
def test_glvq_equals_plain_numpy(rng, shape, kind, batch, slope, dtype):
    W, labels, X, y = problem(rng, *shape)
    weights, scale = rng.uniform(0, 2, len(X)), rng.uniform(0.5, 1, shape[1])
    glvq = nc.GLVQ(None, kind, slope=slope, batch_size=batch, init=(W, labels), scale=scale)
    glvq.set_params(n_epochs=1, shuffle=False, learning_rate=0.01, relevance_rate=kind and 0.002)
    glvq.fit(X.astype(dtype), y, weights)
    scaled = W / scale, labels, X / scale, y, weights / weights.mean()
    expected, metric = plain_glvq(kind, *scaled, slope, batch or 1)
    tolerance = 1000 * np.finfo(dtype).eps
    assert_allclose(glvq.weights_, expected * scale, atol=tolerance)
    assert_allclose(glvq.relevances_, np.diag(metric) / np.trace(metric), atol=tolerance)
    gaps = X[:, None] / scale - expected
    distances = np.einsum("njf,fg,njg->nj", gaps, metric, gaps)
    assert np.array_equal(glvq.encode(X), distances.argmin(axis=1))
    apart = glvq.transform(X)[:, None] - glvq.transform(glvq.weights_)
    assert_allclose(np.square(apart).sum(axis=2), distances, atol=50 * tolerance)


def test_a_low_rank_step_descends_the_cost(rng):
    W, labels, X, y = problem(rng, 6, 5, 30)
    glvq = nc.GLVQ(None, "matrix", n_components=2, init=(W, labels), slope=0, random_state=0)
    before = glvq.set_params(n_steps=0).fit(X, y).components_

    def cost(W, omega):
        d = np.square((X[:, None] - W) @ omega.T).sum(axis=2)
        right, wrong = (
            np.where(s, d, np.inf).min(1) for s in (y[:, None] == labels, y[:, None] != labels)
        )
        return np.sum((right - wrong) / (right + wrong))

    def gradient(f, at):
        nudges = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
        return np.reshape([(f(at + h) - f(at - h)) / 2e-6 for h in nudges], at.shape)

    glvq.set_params(n_steps=30, learning_rate=1e-4, relevance_rate=1e-3, shuffle=False).fit(X, y)
    assert_allclose(glvq.weights_, W - 1e-4 * gradient(lambda W: cost(W, before), W), atol=1e-9)
    omega = before - 1e-3 * gradient(lambda omega: cost(W, omega), before)
    metric = omega.T @ omega / np.sum(omega**2)
    assert_allclose(glvq.components_.T @ glvq.components_, metric, atol=1e-8)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("shape", [(7, 9), (20, 9), (20, 600), (301, 37)])
def test_lvq_gives_the_same_bits_in_blocks_of_any_size(rng, monkeypatch, shape, rule):
    W, labels, X, y = problem(rng, *shape)
    lvq = nc.LVQ(rule=rule, init=(W, labels), n_epochs=2, random_state=0)
    whole = lvq.fit(X, y).weights_
    monkeypatch.setattr(online, "BLOCK_VALUES", 10 * shape[1])
    assert np.array_equal(lvq.fit(X, y).weights_, whole)


@pytest.mark.parametrize("n_prototypes", [None, 30])
def test_random_labels_do_not_drive_the_default_out_of_the_data(rng, monkeypatch, n_prototypes):
    monkeypatch.setattr(nc.LVQ, "_is_worse_than", lambda *_: False)  # the rule alone is enough
    X, y = rng.random((2000, 50)), rng.integers(6, size=2000)
    weights = nc.LVQ(n_prototypes, n_epochs=100, random_state=0).fit(X, y).weights_
    assert np.linalg.norm(weights - 0.5, axis=1).max() < np.linalg.norm(X - 0.5, axis=1).max()


@pytest.mark.parametrize("model", [nc.LVQ(), nc.GLVQ(), nc.GLVQ(relevance="diagonal")], ids=repr)
@pytest.mark.parametrize(
    ("shares", "d", "apart"), [([0.1] * 10, 20, 2), ([0.65, 0.35], 200, 2), ([1 / 3] * 3, 200, 1)]
)
def test_defaults_keep_up_with_the_nearest_centroid_on_overlapping_classes(
    rng, model, shares, d, apart
):
    y = rng.choice(len(shares), 9000, p=shares)
    X = rng.normal(0, apart / np.sqrt(2 * d), (len(shares), d))[y] + rng.normal(size=(9000, d))
    train, test = (X[:4000], y[:4000]), (X[4000:], y[4000:])
    least = NearestCentroid().fit(*train).score(*test) - 0.03
    assert clone(model).set_params(random_state=0).fit(*train).score(*test) > least


def test_a_start_that_is_kept_has_its_own_metric(rng, monkeypatch):
    *_, X, y = problem(rng, 6, 5)
    start = nc.GLVQ(6, "diagonal", n_steps=0, random_state=0).fit(X, y)
    monkeypatch.setattr(nc.GLVQ, "_is_worse_than", lambda *_: True)
    kept = clone(start).set_params(n_steps=None).fit(X, y)
    assert_allclose(kept.weights_, start.weights_)
    assert_allclose(kept.transform(X), start.transform(X))

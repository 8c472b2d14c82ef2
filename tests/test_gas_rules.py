"""Neural gas and growing neural gas against known answers and plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import METRICS, distances

import neurocomp as nc


def ranks(X, W, **metric):
    return distances(X, W, **metric).argsort(kind="stable").argsort()


def join(ages, winner, second, max_age):
    for edge in ages:
        ages[edge] += winner in edge
    ages[min(winner, second), max(winner, second)] = 0
    return {edge: age for edge, age in ages.items() if age <= max_age or winner not in edge}


def plain_gas(X, W, radii, rates, max_ages, **metric):
    W, ages = np.array(W, float), {}
    for x, radius, rate, max_age in zip(X, radii, rates, max_ages, strict=True):
        k = ranks([x], W, **metric)[0]
        ages = join(ages, *k.argsort()[:2], max_age)
        W += rate * np.exp(-k / radius)[:, None] * (x - W)
        if metric.get("metric") == "dot":
            W /= np.linalg.norm(W / metric["scale"], axis=1, keepdims=True)
    return W, ages


def plain_growth(X, W, max_units, every, max_age, utility=None, **metric):
    W, ages, E, U = np.array(W, float), {}, np.zeros(2), np.zeros(2)

    def neighbours(unit):
        return sorted(a + b - unit for a, b in ages if unit in (a, b))

    def keep(kept):
        new = {old: i for i, old in enumerate(kept)}
        edges = {(new[a], new[b]): age for (a, b), age in ages.items() if a in new and b in new}
        return W[kept], edges, E[kept], U[kept]

    for step, x in enumerate(X, 1):
        d = distances([x], W, **metric)[0] ** (2 if metric["metric"] == "euclidean" else 1)
        first, second = d.argsort(kind="stable")[:2]
        E[first] += d[first]
        U[first] += d[second] - d[first]
        W[neighbours(first)] += 0.006 * (x - W[neighbours(first)])
        W[first] += 0.2 * (x - W[first])
        ages = join(ages, first, second, max_age)
        W, ages, E, U = keep(np.unique(list(ages)))
        if step % every == 0:
            if utility and len(W) > 2 and E.max() > utility * U.min():
                W, ages, E, U = keep(np.delete(np.arange(len(W)), U.argmin()))
            if len(W) < max_units and ages:
                q = max(np.unique(list(ages)), key=E.item)
                f, r = max(neighbours(q), key=E.item), len(W)
                del ages[min(q, f), max(q, f)]
                ages[q, r] = ages[f, r] = 0
                E[[q, f]] *= 0.5
                W, E, U = np.r_[W, [W[[q, f]].mean(0)]], np.r_[E, E[q]], np.r_[U, U[[q, f]].mean()]
        E, U = 0.995 * E, 0.995 * U
    return W, ages, E, U


def ages_of(net):
    return dict(zip(map(tuple, net.edges_), net.edge_ages_, strict=True))


def gas(X, W, **options):
    return nc.NeuralGas(len(W), init=W, shuffle=False, n_epochs=1, **options).fit(X)


def test_one_step_goes_by_rank():
    net = gas([[0.8]], [[0], [1], [3]], radius=1, learning_rate=0.5)
    assert_allclose(net.weights_[:, 0], [0.147152, 0.9, 2.851131], atol=1e-6)
    assert_array_equal(net.edges_, [[0, 1]])


def test_one_batch_epoch():
    net = gas([[0], [1], [2], [3]], [[0], [3]], radius=1, algorithm="batch")
    assert_allclose(net.weights_[:, 0], [1.037883, 1.962117], atol=1e-6)


@pytest.mark.parametrize("algorithm", ["online", "batch"])
def test_radius_zero_is_competitive_learning(rng, algorithm):
    X, W = rng.normal(size=(300, 4)), 3 * rng.normal(size=(20, 4))
    plain = nc.CompetitiveLearning(20, algorithm=algorithm, init=W, shuffle=False, n_epochs=1)
    assert_array_equal(gas(X, W, radius=0, algorithm=algorithm).weights_, plain.fit(X).weights_)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("m", [2, 30, 300])
def test_online_gas_matches_numpy(rng, metric, m):
    X, W = rng.normal(size=(120, 5)), rng.normal(size=(m, 5))
    options = {"metric": metric, "p": 3, "scale": rng.uniform(0.5, 2, 5)}
    if metric == "dot":
        W /= np.linalg.norm(W / options["scale"], axis=1, keepdims=True)
    net = gas(X, W, radius=(20, 0.01), max_age=(1.5, 4.5), **options)
    schedules = np.geomspace([20, 0.5, 1.5], [0.01, 0.005, 4.5], 120).T
    expected, ages = plain_gas(X, W, *schedules, **options)
    assert_allclose(net.weights_, expected, atol=1e-10)
    assert ages_of(net) == ages


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("m", [1, 7, 33, 113, 225, 1000])
@pytest.mark.parametrize("radius", [0.02, 0.1, 0.5, 3, 12, 500])
def test_batch_gas_matches_numpy_despite_ties(rng, dtype, m, radius):
    X, W = rng.integers(-3, 4, (200, 3)).astype(dtype), rng.integers(-3, 4, (m, 3))
    weights = rng.uniform(0.5, 2, 200)
    net = nc.NeuralGas(m, algorithm="batch", init=W, radius=radius, n_epochs=1)
    shares = np.exp(-ranks(X, W) / radius).T * weights
    moved = shares.sum(1) > 1e-80
    net.fit(X, sample_weight=weights)
    expected = (shares @ X)[moved] / shares.sum(1)[moved, None]
    assert_allclose(net.weights_[moved], expected, atol=1e-4 if dtype == np.float32 else 1e-11)
    assert_array_equal(net.weights_[shares.sum(1) == 0], W[shares.sum(1) == 0])
    if m > 1:
        pairs = np.sort(net.codebook_.nearest(X, 2)[0])
        assert_array_equal(net.edges_, np.unique(pairs, axis=0))


def test_ranks_of_nearly_equal_distances_are_exact(rng):
    W = np.r_[[[0]], 1 + 1e-9 * rng.permutation(499)[:, None]]
    net = gas([[0.0]], W, radius=100, learning_rate=1)
    assert_allclose(net.weights_[:, 0], W[:, 0] * (1 - np.exp(-ranks([[0]], W)[0] / 100)))


def test_two_steps_of_growth():
    net = nc.GrowingNeuralGas(init=[[0], [1]], insert_every=2, n_steps=2, shuffle=False)
    net.fit([[0.2], [0.9]])
    assert_allclose(net.weights_[:, 0], [0.04516, 0.98, 0.51258], atol=1e-6)
    assert_allclose(net.errors_, [0.019801, 0.004975, 0.019801], atol=1e-6)
    assert_allclose(net.utilities_, [0.594015, 0.725952, 0.659983], atol=1e-6)
    assert_array_equal(net.edges_, [[0, 2], [1, 2]])


def test_a_neighbour_moves_by_its_own_displacement():
    net = nc.GrowingNeuralGas(init=[[0], [1]], n_steps=2, shuffle=False).fit([[0.0], [0.25]])
    assert_allclose(net.weights_[:, 0], [0.2 * 0.25, 1 + 0.006 * (0.25 - 1)])


@pytest.mark.parametrize("metric", [name for name in METRICS if name != "dot"])
@pytest.mark.parametrize(
    ("max_age", "utility", "size"), [(50, None, 1), (2, None, 1e-30), (5, 3, 1e30), (0, 1, 1)]
)
def test_growth_matches_numpy(rng, metric, max_age, utility, size):
    X = size * (rng.normal(size=(500, 3)) + np.linspace(0, 3, 500)[:, None])
    options = {"metric": metric, "p": 3, "scale": rng.uniform(0.5, 2, 3), "utility": utility}
    net = nc.GrowingNeuralGas(
        40, init="first", insert_every=7, max_age=max_age, n_epochs=1, shuffle=False, **options
    ).fit(X)
    W, ages, E, U = plain_growth(X, X[:2], 40, 7, max_age, **options)
    assert ages_of(net) == ages
    assert_allclose(net.weights_, W, rtol=1e-8)
    assert_allclose([net.errors_, net.utilities_], [E, U], rtol=1e-6)


def test_growth_in_float32_matches_numpy(rng):
    X = rng.normal(size=(300, 20)).astype(np.float32)
    net = nc.GrowingNeuralGas(50, init="first", insert_every=6, n_epochs=1, shuffle=False).fit(X)
    W, ages, *_ = plain_growth(X, X[:2], 50, 6, 50, metric="euclidean")
    assert net.weights_.dtype == np.float32 and ages_of(net) == ages
    assert_allclose(net.weights_, W, atol=1e-5)

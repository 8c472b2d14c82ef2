"""Running moments and the Hebbian rules against worked examples, plain NumPy and PCA."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.decomposition import PCA

import neurocomp as nc

D = np.array([[3.0, 1], [1, 3], [2, 2], [2, -2]])
RULES = ["oja", "hebb", "normalized", "forgetting", "law1", "law2"]
HALF = np.sqrt(0.5)


def close(found, expected):
    assert_allclose(found, expected, atol=1e-6, rtol=0)


def direction(vector):
    vector = np.ravel(vector) / np.abs(vector).max()
    return vector / np.linalg.norm(vector)


def averaged(network, start, n_steps=5000):
    """Apply the network's kernel to each row of D from the same weights, and take the mean."""
    network.set_params(init=start, n_steps=0).fit(D)
    rule, rate, centre = network._rule(D.dtype, 1.0), np.array([0.01]), np.zeros(2)
    weights = np.pad(network.weights_, [(0, 0), (0, 6)])
    for _ in range(n_steps):
        moved = np.repeat(weights[None], 4, axis=0)
        for row, own in zip(D[:, None], moved, strict=True):
            rule(row, centre, 1, rate, own, None, np.empty(1))
        weights = moved.sum(axis=0) / 4
    return weights[:, :2].squeeze()


def test_moments_of_a_worked_example():
    moments = nc.RunningMoments()
    for row in D:
        moments.partial_fit([row])
    close(moments.mean_, [2, 1])
    close(moments.correlation_, [[4.5, 1.5], [1.5, 4.5]])
    close(moments.covariance_, [[0.5, -0.5], [-0.5, 3.5]])
    close(moments.familiarity([[4, 2], [-1, 2], [0, 0]]), [1, 0, 0])
    close(moments.transform(D), (D - D.mean(axis=0)) / D.std(axis=0))


@pytest.mark.parametrize("rate", [None, 0.01, 0.9, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_moments_follow_the_rule_row_by_row(rng, rate, dtype):
    X, repeats = rng.normal(3, 1, (2000, 70)).astype(dtype), rng.integers(0, 3, 2000)
    mean, correlation = np.zeros(70), np.zeros((70, 70))
    for k, x in enumerate(np.repeat(X, repeats, axis=0).astype(float), 1):
        step = 1 / k if rate is None or k == 1 else rate
        mean, correlation = (
            mean + step * (x - mean),
            correlation + step * (np.outer(x, x) - correlation),
        )
    moments = nc.RunningMoments(rate)
    for piece in np.split(np.arange(2000), [10, 1950]):
        moments.partial_fit(X[piece], sample_weight=repeats[piece])
    assert_allclose(moments.mean_, mean, atol=1e-10)
    assert_allclose(moments.correlation_, correlation, atol=1e-10)


def test_moments_in_blocks_and_bands_are_those_of_the_whole(rng, monkeypatch):
    monkeypatch.setattr("neurocomp.networks.moments.BLOCK_VALUES", 300 * 70)
    X = rng.normal(size=(500, 300)) @ rng.normal(size=(300, 300))
    covariance = nc.RunningMoments().fit(X).covariance_
    assert_allclose(covariance, np.cov(X.T, bias=True), atol=1e-10)
    assert_array_equal(covariance, covariance.T)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_explained_variance_is_that_of_the_projections_on_any_threads(rng, dtype):
    X = rng.normal(5, 2, (3001, 301)).astype(dtype)
    one, two = (nc.Sanger(21, n_epochs=1, random_state=0, n_jobs=n).fit(X) for n in (1, 2))
    along = (X - one.mean_) @ one.components_.T
    assert_allclose(one.explained_variance_, along.var(axis=0))
    assert_allclose(one.explained_variance_ratio_, along.var(0) / X.var(0, dtype=float).sum())
    assert_array_equal(one.energies_, two.energies_)


def test_a_large_mean_costs_the_covariance_nothing(rng):
    X = rng.integers(0, 5, (300, 3)).astype(float)
    moments = nc.RunningMoments().fit(X[:100] + 1e9).partial_fit(X[100:] + 1e9)
    close(moments.covariance_, np.cov(X.T, bias=True))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"rule": "hebb"}, [0.82, 1.24]),
        ({"rule": "forgetting", "forgetting": 0.5}, [0.79, 1.2]),
        ({"rule": "normalized"}, [0.551592, 0.834114]),
        ({"rule": "oja"}, [0.5296, 0.8528]),
        ({"rule": "law1"}, [0.568, 0.824]),
        ({"rule": "law2", "power": 1}, [0.688, 1.064]),
    ],
)
def test_one_step(options, expected):
    neuron = nc.HebbianNeuron(**options, init=[0.6, 0.8], learning_rate=0.1).partial_fit([[1, 2]])
    close(neuron.weights_, [expected])


LIMITS = [
    ({"rule": "oja"}, [HALF, HALF]),
    ({"rule": "normalized"}, [HALF, HALF]),
    ({"rule": "law1"}, [0.894427, 0.447214]),
    ({"rule": "law1", "power": 0}, [2, 1]),
    ({"rule": "law2", "power": 1}, [2, 2]),
    ({"rule": "law2", "forgetting": 4}, [0.353553, 0.353553]),
]


@pytest.mark.parametrize(("options", "limit"), LIMITS)
def test_limits_of_the_averaged_rule_and_of_the_defaults(options, limit):
    if options["rule"] != "normalized":  # a mean of unit vectors is shorter than 1
        close(averaged(nc.HebbianNeuron(**options), [1, 0]), limit)
    for seed in range(4):
        weights = nc.HebbianNeuron(**options, n_steps=40_000, random_state=seed).fit(D).weights_
        assert_allclose(weights * np.sign(weights[0, 0]), [limit], atol=5e-3)


def test_forgetting_balances_at_the_leading_eigenvalue():
    plain = averaged(nc.HebbianNeuron("hebb"), [1, 0])
    close(direction(plain), [HALF, HALF])
    assert plain[0] > 1e100
    grown, held, faded = (
        averaged(nc.HebbianNeuron("forgetting", forgetting=g), [1, 0]) for g in (5, 6, 7)
    )
    close([held, faded], [[0.5, 0.5], [0, 0]])
    assert grown.min() > 1e10


def test_oja_stays_on_a_minor_eigenvector():
    close(averaged(nc.HebbianNeuron(), [1, -1], 500), [HALF, -HALF])


def test_familiarity():
    neuron = nc.HebbianNeuron(init=[HALF, HALF], n_steps=0).fit(D)
    close(neuron.familiarity([[2, 2], [2, -2], [3, 1], [0, 0]]), [1, 0, 0.8, 0])
    close(neuron.familiarity([[3, 1]], normalize=False), [8])


def test_sanger_on_a_worked_example():
    step = nc.Sanger(init=[[0.6, 0.8], [1, 0]], learning_rate=0.1, centre=False)
    close(step.partial_fit([[1, 2]]).weights_, [[0.5296, 0.8528], [0.868, 0.024]])
    close(averaged(nc.Sanger(centre=False), np.eye(2)), [[HALF, HALF], [-HALF, HALF]])
    one = nc.Sanger(1, centre=False, random_state=0).fit(D)
    close(((one.inverse_transform(one.transform(D)) - D) ** 2).sum(axis=1).mean(), 3)
    close([one.explained_variance_, one.explained_variance_ratio_], [[6], [2 / 3]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("m", "d"), [(1, 1), (1, 19), (3, 8), (5, 45)])
def test_sanger_and_oja_follow_the_rule(rng, dtype, m, d):
    X, W = rng.normal(5, 1, (60, d)).astype(dtype), rng.normal(0, 0.2, (m, d))
    options = {"learning_rate": (0.01, 0.001), "n_epochs": 2, "shuffle": False, "centre": True}
    found = [nc.Sanger(init=W, **options).fit(X), nc.HebbianNeuron(init=W[0], **options).fit(X)]
    centred = np.tile(X - X.mean(axis=0, dtype=float), (2, 1))
    for x, rate in zip(centred, np.geomspace(0.01, 0.001, 120), strict=True):
        y = W @ x
        W = W + rate * (np.outer(y, x) - np.tril(np.outer(y, y)) @ W)
    assert_allclose(found[0].weights_, W, atol=1e-12)
    assert_allclose(found[1].weights_, W[:1], atol=1e-12)


@pytest.mark.parametrize(("offset", "size"), [(0, 1), (1e6, 1), (0, 1e-200), (1e3, 1e140)])
@pytest.mark.parametrize(
    ("name", "m"), [("iris", 4), ("wine", 8), ("breast_cancer", 8), ("digits", 4)]
)
def test_sanger_finds_the_principal_components_of_unscaled_data(name, m, offset, size):
    X = getattr(datasets, f"load_{name}")().data
    pca, sanger = (
        PCA(m, svd_solver="full").fit(X),
        nc.Sanger(m, random_state=0).fit((X + offset) * size),
    )
    assert np.abs((sanger.components_ * pca.components_).sum(axis=1)).min() > 0.98
    assert_allclose(sanger.explained_variance_ratio_, pca.explained_variance_ratio_, rtol=0.02)


def test_sanger_learns_from_a_stream_that_starts_with_one_row(rng):
    axes, spreads = np.linalg.qr(rng.normal(size=(10, 10)))[0], 100 * 0.5 ** np.arange(10)
    X, sanger = 1e4 + rng.normal(size=(20_000, 10)) * spreads @ axes, nc.Sanger(3, random_state=0)
    for piece in np.split(X, [1, 2, *range(100, 20_000, 100)]):
        sanger.partial_fit(piece)
    assert np.abs((sanger.components_ * axes[:3]).sum(axis=1)).min() > 0.98
    assert_allclose(sanger.explained_variance_, spreads[:3] ** 2, rtol=0.05)
    assert_allclose(sanger.mean_, X.mean(axis=0))


@pytest.mark.parametrize("X", [np.ones((5, 3)), np.zeros((1, 3)), np.outer(range(9), [1, 2, 0])])
def test_components_beyond_the_rank_are_still_orthonormal(X):
    sanger = nc.Sanger(3, random_state=0).fit(X)
    close(sanger.components_ @ sanger.components_.T, np.eye(3))
    close(sanger.explained_variance_, [X.var(axis=0).sum(), 0, 0])


@pytest.mark.parametrize("size", [1e-200, 1e-6, 1, 1e6, 1e140])
@pytest.mark.parametrize("rule", RULES)
def test_the_default_rate_suits_data_of_any_size(rule, size):
    X = datasets.load_wine().data
    neuron = nc.HebbianNeuron(rule, n_steps=30_000, random_state=0).fit(X * size)
    goal = X.mean(axis=0) if rule == "law1" else np.linalg.svd(X, full_matrices=False)[2][0]
    if rule == "forgetting" and size < 1:
        assert np.abs(neuron.weights_).max() < 1e-6
    else:
        assert abs(direction(neuron.weights_) @ direction(goal)) > 0.999


@pytest.mark.parametrize("rule", RULES)
def test_default_outputs_fit_float32(rule):
    X = datasets.load_wine().data.astype(np.float32)
    assert np.isfinite(nc.HebbianNeuron(rule, random_state=0).fit_transform(X)).all()


@pytest.mark.parametrize("network", [nc.HebbianNeuron, nc.Sanger])
def test_an_outlier_upsets_no_default(rng, network):
    X = rng.standard_cauchy((2000, 5))
    assert np.abs(network(random_state=0).fit(X).weights_).max() < 10


@pytest.mark.parametrize("network", [nc.HebbianNeuron, nc.Sanger])
def test_divergence_is_named_and_changes_nothing(network):
    model = network(learning_rate=0.01, n_epochs=50, random_state=0).fit(D)
    before = model.weights_.copy()
    with pytest.raises(nc.DivergenceError):
        model.partial_fit(np.tile(D, (10, 1)) * 1000)
    assert_array_equal(model.weights_, before)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (nc.HebbianNeuron(init=[0, 0]), "never learn"),
        (nc.HebbianNeuron(init=[1, 2, 3]), "init must be"),
        (nc.HebbianNeuron("ojas"), "Did you mean 'oja'"),
        (nc.HebbianNeuron(forgetting=2), "the rule is 'oja'"),
        (nc.HebbianNeuron(n_steps=1, n_epochs=1), "not both"),
        (nc.Sanger(3), "n_components"),
        (nc.RunningMoments(2), "learning_rate"),
    ],
)
def test_bad_parameters_are_named(network, message):
    with pytest.raises(ValueError, match=message):
        network.fit(D)

"""What the gases learn: codebooks, graphs and clusters."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics import adjusted_rand_score

import neurocomp as nc


@pytest.mark.parametrize("algorithm", ["online", "batch"])
@pytest.mark.parametrize(
    ("load", "init"),
    [(load_digits, "k-means++"), (load_digits, "random"), (load_iris, "k-means++")],
)
def test_the_error_is_within_2_percent_of_k_means(algorithm, load, init):
    X, ours, theirs = load().data, 0, 0
    for seed in range(3):
        net = nc.NeuralGas(algorithm=algorithm, init=init, random_state=seed).fit(X)
        ours += net.quantization_error(X)
        theirs += KMeans(32, random_state=seed).fit(X).transform(X).min(axis=1).mean()
    assert ours < 1.02 * theirs


@pytest.mark.parametrize("algorithm", ["online", "batch"])
@pytest.mark.parametrize("seed", range(3))
def test_a_circle_gives_a_cycle(algorithm, seed):
    angles = np.random.default_rng(seed).uniform(0, 2 * np.pi, 10_000)
    net = nc.NeuralGas(12, algorithm=algorithm, random_state=seed)
    graph = net.fit(np.c_[np.cos(angles), np.sin(angles)]).graph_
    assert_array_equal(graph.sum(axis=0), 2)
    assert connected_components(graph)[0] == 1
    assert_array_equal(np.argwhere(np.triu(graph.toarray())), net.edges_)
    assert (graph != graph.T).nnz == 0


@pytest.mark.parametrize("algorithm", ["online", "batch"])
def test_one_unit_has_no_edges(algorithm):
    net = nc.NeuralGas(1, algorithm=algorithm).fit([[0], [1]])
    assert net.edges_.shape == (0, 2) and net.graph_.shape == (1, 1)
    assert net.weights_.item() == pytest.approx(0.5, abs=0.05)


def test_a_batch_edge_lasts_an_epoch():
    net = nc.NeuralGas(3, algorithm="batch", init=[[0], [10], [19]], radius=0)
    net.fit([[0], [0], [10], [19]])
    for edges in 3 * [[[0, 1], [1, 2]]] + [[[1, 2]]]:
        assert net.partial_fit([[19]]).edges_.tolist() == edges


@pytest.mark.parametrize("seed", range(5))
def test_two_squares_give_two_components(seed):
    rng = np.random.default_rng(seed)
    side = rng.integers(2, size=10_000)
    X = rng.uniform(size=(10_000, 2)) + np.outer(side, [3, 0])
    net = nc.GrowingNeuralGas(30, n_epochs=1, random_state=seed).fit(X)
    assert len(net.weights_) == 30 and net.n_clusters_ == 2
    assert adjusted_rand_score(side, net.predict(X)) == 1


@pytest.mark.parametrize("seed", range(5))
def test_utility_follows_a_jump(seed):
    X = np.random.default_rng(seed).uniform(size=(20_000, 2))
    X[5000:] += 5

    def left_behind(utility):
        net = nc.GrowingNeuralGas(30, utility=utility, random_state=seed)
        return np.sum(net.partial_fit(X[:5000]).partial_fit(X[5000:]).weights_[:, 0] < 4.5)

    assert left_behind(None) >= 25 and left_behind(3) == 0


def test_max_units_may_change_between_calls(rng):
    X = rng.uniform(size=(3000, 2))
    net = nc.GrowingNeuralGas(10, max_age=1000, random_state=0).fit(X)
    assert len(net.set_params(max_units=5).partial_fit(X).weights_) == 10
    assert len(net.set_params(max_units=10**6).partial_fit(X).weights_) == 40


@pytest.mark.parametrize(
    ("name", "least"), [("Chainlink", 1), ("Atom", 1), ("Hepta", 1), ("Target", 0.99)]
)
def test_defaults_separate_the_fcps_sets(reference_data, name, least):
    table = np.loadtxt(reference_data / f"fcps/{name}.csv", delimiter=",", skiprows=1)
    for seed in range(3):
        clusters = nc.GrowingNeuralGas(random_state=seed).fit_predict(table[:, :-1])
        assert adjusted_rand_score(table[:, -1], clusters) >= least

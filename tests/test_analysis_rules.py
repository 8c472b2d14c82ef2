"""The kernels behind the measures and the tours, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

import neurocomp as nc
from neurocomp._ext import kernels
from neurocomp.analysis.paths import path_lengths
from neurocomp.analysis.ward import ward_merges
from neurocomp.core.metric import Metric


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("shape", [(25, 24), 300, (2, 2)])
@pytest.mark.parametrize("wrap", [False, True])
def test_path_lengths_are_dijkstras(rng, metric, shape, wrap):
    lattice = nc.Lattice.grid(shape, wrap=(False, wrap))
    m, (a, b) = lattice.n_units, lattice.edges.T
    weights = rng.integers(1, 4, (m, 2)).astype(float)  # many edges have no length
    graph = np.full((m, m), np.inf)
    graph[a, b] = np.maximum(cdist(weights, weights, metric)[a, b], 1e-20)
    expected = dijkstra(np.ma.masked_invalid(graph).filled(0) * 1e30, directed=False) / 1e30
    pairs = np.unique(rng.integers(m, size=(3000, 2)), axis=0)
    found = [path_lengths(lattice, nc.Codebook(weights, metric), pairs, n) for n in (1, 3)]
    assert_allclose(found[0], expected[*pairs.T], atol=1e-12)
    assert_array_equal(*found)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "chebyshev"])
@pytest.mark.parametrize("m", [1, 3, 50, 700])
def test_every_unit_is_ranked(rng, metric, m):
    weights, rows = rng.normal(size=(m, 5)), rng.normal(size=(11, 5))
    weights[m // 2] = weights[0]
    units, found = np.empty((11, m), np.int32), np.empty((11, m))
    layer = Metric(metric, 2, None, 5).layer(weights, 1)
    kernels(np.float64).rank_units(layer, rows, units, found)
    expected = cdist(rows, weights, metric)
    assert_array_equal(units, expected.argsort(axis=1, kind="stable"))
    assert_allclose(found, np.sort(expected, axis=1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("m", "d"), [(9, 1), (24, 2), (64, 2), (257, 3), (5000, 2)])
def test_the_ring_follows_the_online_rule(rng, dtype, m, d):
    weights, rows = rng.random((m, d)).astype(dtype), rng.random((200, d)).astype(dtype)
    offsets = np.arange(-min(16, (m - 1) // 2), min(16, (m - 1) // 2) + 1)
    steps = (0.3 * np.exp(-(offsets**2) / 30)).astype(dtype)
    expected = weights.astype(float)
    for x in rows:
        near = (np.square(expected - x).sum(axis=1).argmin() + offsets) % m
        expected[near] += steps[:, None] * (x - expected[near])
    ring, winners = kernels(dtype).Ring(weights), np.empty(len(rows), np.intp)
    ring.train(rows, steps)
    ring.copy_weights(weights)
    ring.winners(rows, winners)
    assert_allclose(weights, expected, atol=1e-5)
    assert_array_equal(winners, cdist(rows, weights).argmin(axis=1))


@pytest.mark.parametrize("shape", [1, 2, 40, (15, 14)])
def test_ward_joins_the_cheapest_neighbours(rng, shape):
    lattice = nc.Lattice.grid(shape)
    m = lattice.n_units
    points, sizes = rng.normal(size=(m, 11)), rng.uniform(0.01, 5, m)
    merges, edges = ward_merges(lattice, points, sizes), lattice.edges.copy()
    assert len(merges) == m - 1
    for a, b in merges:
        costs = np.square(np.diff(points[edges], axis=1)).sum(axis=(1, 2))
        assert {a, b} == set(edges[(costs / (1 / sizes[edges]).sum(axis=1)).argmin()])
        points[a] = np.average(points[[a, b]], axis=0, weights=sizes[[a, b]])
        sizes[a] += sizes[b]
        edges[edges == b] = a
        edges = edges[edges[:, 0] != edges[:, 1]]

"""Sparse input gives the dense result."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import METRICS
from scipy import sparse

import neurocomp as nc


def scattered(rng, n, d, density=0.05):
    return rng.normal(size=(n, d)) * (rng.random((n, d)) < density)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("density", [0.02, 0.5])
def test_lookups_match_dense_ones(rng, metric, dtype, density):
    X = scattered(rng, 500, 101, density).astype(dtype)
    W = np.concatenate([X[:30], X[:5], scattered(rng, 40, 101).astype(dtype), 0 * X[:1]])
    book = nc.Codebook(W, metric, p=3, scale=2.0 ** rng.integers(-2, 3, 101))
    for k in (1, 3, len(W)):
        (units, found), dense = book.nearest(sparse.csr_array(X), k), book.nearest(X, k)
        assert_allclose(found, dense[1], rtol=1e-7, atol=1e-15)
        if metric != "cosine":  # there, unit vectors at right angles tie only to rounding
            assert_array_equal(units, dense[0])


def test_a_column_with_a_huge_offset_does_not_cancel(rng):
    X = scattered(rng, 300, 200)
    X[:, 0] += 1e9
    book = nc.Codebook(X[:50])
    assert_array_equal(book.nearest(sparse.csr_array(X), 2), book.nearest(X, 2))
    som = nc.SOM((3, 4), algorithm="online", n_epochs=1, init=X[:12], random_state=0)
    assert_allclose(
        som.fit(sparse.csr_array(X)).weights_[:, 1:], som.fit(X).weights_[:, 1:], atol=1e-9
    )


@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("options", [{}, {"scale": "std"}, {"scale": "range", "init": "random"}])
def test_training_matches_dense_training(rng, algorithm, metric, options):
    X, weights = scattered(rng, 400, 120), rng.integers(0, 3, 400)
    X[:, 1], X[:, 2], X[:, 3] = 0, 5, 3 + rng.random(400)
    som = nc.SOM((4, 5), algorithm=algorithm, metric=metric, n_epochs=15, random_state=0, **options)
    dense = som.fit(X, sample_weight=weights).weights_, som.history_, som.topographic_error(X)
    som.fit(sparse.csr_matrix(X), sample_weight=weights)
    assert_allclose(som.weights_, dense[0], atol=1e-9)
    assert_allclose(som.history_, dense[1])
    assert len(np.unique(som.cluster(3))) == 3
    assert som.topographic_error(sparse.csc_array(X)) == dense[2]


def test_a_sparse_run_resumes_from_its_file(rng, tmp_path):
    X = scattered(rng, 400, 120)
    som = nc.SOM((4, 5), n_epochs=5).fit(X).partial_fit(X[:50]).partial_fit(X[50:90])
    nc.save(nc.SOM((4, 5), n_epochs=5).fit(sparse.csr_array(X)), tmp_path / "map.ncz")
    loaded = nc.load(tmp_path / "map.ncz").partial_fit(sparse.csr_array(X[:50]))
    assert_allclose(loaded.partial_fit(X[50:90]).weights_, som.weights_, atol=1e-9)


def test_a_rate_of_one_replaces_the_winner(rng):
    X = scattered(rng, 50, 100)
    som = nc.SOM(1, algorithm="online", learning_rate=1, shuffle=False, n_epochs=1)
    assert_allclose(som.fit(sparse.csr_array(X)).weights_[0], X[-1])


def test_repeated_entries_add_up_and_the_callers_matrix_is_untouched():
    X = sparse.csr_array(([1.0, 2, 4], [9, 3, 9], [0, 3]), (1, 100))
    assert nc.Codebook(np.zeros((1, 100))).nearest(X)[1] == pytest.approx(29**0.5)
    assert_array_equal(X.indices, [9, 3, 9])


def test_bad_sparse_input_is_named(rng):
    X = sparse.csr_array(scattered(rng, 30, 100))
    som = nc.SOM(3).fit(X)
    X.data[X.indptr[7]] = np.nan
    for method in (som.fit, som.predict):
        with pytest.raises(ValueError, match=f"NaN.* row 7, column {X.indices[X.indptr[7]]}"):
            method(X)
    X.indices[0] = 5000
    with pytest.raises(ValueError, match="ind"):
        som.predict(X)


@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_a_huge_matrix_is_never_made_dense(rng, algorithm):
    n, d = 50_000, 50_000
    X = sparse.csr_array((np.ones(3 * n), (np.arange(n).repeat(3), rng.integers(d, size=3 * n))))
    tracemalloc.start()
    som = nc.SOM((2, 3), algorithm=algorithm, n_epochs=1, init="sample", random_state=0).fit(X)
    assert som.hits(X).sum() == n
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6

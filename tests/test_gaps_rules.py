"""Missing values, against NumPy versions that leave them out."""

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from shortcuts import search

import neurocomp as nc
from neurocomp.core.pruning import Indexes, Plan

both_algorithms = pytest.mark.parametrize("algorithm", ["batch", "online"])


def with_gaps(rng, X, share=0.2):
    """Every row keeps at least one value."""
    missing = rng.random(X.shape) < share
    missing[np.arange(len(X)), rng.integers(X.shape[1], size=len(X))] = False
    return np.where(missing, X.dtype.type(np.nan), X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_search_is_exact_with_and_without_pruning(rng, dtype):
    for _ in range(40):
        n, m, d = (round(np.exp(rng.uniform(0, np.log(top)))) for top in (500, 900, 100))
        sizes, shift = 10.0 ** rng.uniform(-2, 2, d), rng.choice([0, 1e5])
        X, W = ((reference.sheet(rng, count, d) * sizes + shift).astype(dtype) for count in (n, m))
        X, k = with_gaps(rng, X, rng.choice([0, 0.2, 0.9])), min(m, rng.choice([1, 1, 2, 20]))
        truth = reference.distances(X, W)
        for prune in (False, True):
            units, found = search(Indexes(W, np.ones(d), True).index(Plan(0, 0, prune)), X, k)
            assert_allclose(found, np.sort(truth, axis=1)[:, :k], rtol=1e-14)
            assert_allclose(found, np.take_along_axis(truth, units, 1), rtol=1e-14)


@pytest.mark.parametrize("metric", reference.METRICS)
@pytest.mark.parametrize("share", [0.002, 0.2])
@pytest.mark.parametrize("k", [1, 3])
def test_every_metric_leaves_gaps_out(rng, metric, share, k):
    X, W = with_gaps(rng, rng.normal(size=(2000, 12)), share), rng.normal(size=(150, 12))
    truth = reference.distances(X, W, metric)
    X[[5, 1999]] = np.nan
    units, found = nc.Codebook(W, metric, p=3).nearest(X, k)
    assert np.all(units[[5, 1999]] == -1) and np.isnan(found[[5, 1999]]).all()
    assert_array_equal(units[6:1999], truth.argsort(axis=1)[6:1999, :k])
    assert_allclose(found[6:1999], np.sort(truth, axis=1)[6:1999, :k], atol=1e-12)
    X[700, 3] = np.inf
    with pytest.raises(ValueError, match="infinity in row 700, column 3"):
        nc.Codebook(W, metric, p=3).winners(X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", [name for name in reference.METRICS if name != "dot"])
def test_training_matches_numpy(rng, metric, dtype):
    X, W = with_gaps(rng, rng.normal(size=(150, 19)).astype(dtype)), rng.normal(size=(91, 19))
    measure = {"metric": metric, "p": 3, "scale": rng.uniform(0.5, 2, 19)}
    options = {"init": W.astype(dtype), "radius": 0.8, "n_epochs": 1, **measure}
    padded = np.insert(X, [0, 70], np.nan, axis=0)
    som = nc.SOM((7, 13), algorithm="online", shuffle=False, learning_rate=0.2, **options)
    apart, atol = som.fit(padded).lattice_.distances(), 200 * np.finfo(dtype).eps
    expected = reference.online_map(X, W, apart, [0.8] * 150, [0.2] * 150, **measure)
    assert_allclose(som.weights_, expected, atol=atol)
    expected = reference.batch_map(X.astype(float), W, apart, [0.8], **measure)
    assert_allclose(nc.SOM((7, 13), **options).fit(padded).weights_, expected, atol=atol)


@both_algorithms
@pytest.mark.parametrize("init", ["pca", "sample", "random"])
def test_a_fifth_missing_trains_and_imputes(rng, algorithm, init):
    whole = reference.sheet(rng, 3000, 10) * 10.0 ** np.arange(10) + 1e4
    X = with_gaps(rng, whole)
    som = nc.SOM((14, 14), algorithm=algorithm, init=init, scale="std", random_state=0).fit(X)
    assert_allclose(som.codebook_.scale, np.nanstd(X, axis=0))
    filled, missing = som.impute(X), np.isnan(X)
    assert_array_equal(filled[~missing], X[~missing])
    assert np.sqrt(np.mean(((filled - whole) / whole.std(axis=0))[missing] ** 2)) < 0.25


@both_algorithms
def test_thread_count_changes_no_bit(rng, algorithm):
    X = with_gaps(rng, reference.sheet(rng, 3000, 40).astype(np.float32))
    som = nc.SOM((40, 40), algorithm=algorithm, n_epochs=2, random_state=0)
    assert_array_equal(*(som.set_params(n_jobs=n).fit(X).weights_ for n in (1, 2)))


def test_an_empty_row_has_no_unit_and_counts_for_nothing(rng):
    X = rng.random((50, 3))
    som, padded = nc.SOM((3, 3)).fit(X), np.insert(X, 4, np.nan, axis=0)
    assert som.predict(padded)[4] == som.codebook_.winner(padded[4]) == -1
    for method in (som.transform, som.score_samples, som.impute):
        assert np.isnan(method(padded)[4]).all()
    for method in (som.quantization_error, som.topographic_error, som.hits):
        assert_array_equal(method(padded), method(X))


def test_data_frames_keep_their_types_and_name_an_empty_column():
    frame = pd.DataFrame({"a": [1, 2, 3, 4], "b": pd.array([2, None, 6, 8], "Int64")}, list("wxyz"))
    filled = nc.SOM(2).fit(frame).impute(frame)
    assert filled["a"].equals(frame["a"]) and 2 <= filled.loc["x", "b"] <= 8
    with pytest.raises(ValueError, match="column 'c' has no values"):
        nc.SOM().fit(frame.assign(c=np.nan))


@both_algorithms
@pytest.mark.parametrize("neighbourhood", ["gaussian", "mexican-hat"])
def test_a_stream_may_have_gaps_in_some_pieces(rng, algorithm, neighbourhood, tmp_path):
    X = rng.random((2000, 2))
    som = nc.SOM((4, 4), neighbourhood=neighbourhood, algorithm=algorithm, random_state=0).fit(X)
    before = som.weights_
    nc.save(som.partial_fit(X[:20] * [1, np.nan]), tmp_path / "map.ncz")
    som = nc.load(tmp_path / "map.ncz").partial_fit(X[20:40])
    assert 0 < np.abs(som.weights_ - before).max() < 0.06

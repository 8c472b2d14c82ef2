"""The winner search against direct differences. CI runs this under each instruction set."""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import METRICS, distances, sheet
from shortcuts import search

import neurocomp as nc
from neurocomp._ext import kernels
from neurocomp.core.linear import multiply
from neurocomp.core.pruning import DIMENSIONS, Indexes, Plan

both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def test_the_requested_instruction_set_is_the_one_in_use():
    wanted = os.environ.get("NEUROCOMP_SIMD", nc.instruction_set())
    assert kernels(np.float32).__name__ == f"neurocomp._ext.{wanted}_float32"


def smooth(rng, n, m, d):
    return sheet(rng, n, d), sheet(rng, m, d, noise=0.001)


def untrained(rng, n, m, d):
    return rng.normal(size=(n, d)), rng.normal(size=(m, d))


def ties(rng, n, m, d):
    return rng.integers(0, 6, (n, d)) / 2, rng.integers(0, 3, (m, d)).astype(float)


def duplicates(rng, n, m, d):
    X, W = smooth(rng, n, m, d)
    return X, W[rng.integers(max(1, m // 20), size=m)]


def identical(rng, n, m, d):
    return rng.normal(size=(n, d)), np.tile(rng.normal(size=d), (m, 1))


def offset(rng, n, m, d):
    shift = 10.0 ** rng.integers(3, 9) * rng.normal(size=d)
    return [part + shift for part in smooth(rng, n, m, d)]


def wild_columns(rng, n, m, d):
    sizes = 10.0 ** rng.uniform(-8, 8, d)
    return [part * sizes for part in smooth(rng, n, m, d)]


def magnitude(rng, n, m, d):
    size = rng.choice([1e-42, 1e-36, 1e-22, 1e19, 1e37])
    return [part * size for part in smooth(rng, n, m, d)]


def far_clusters(rng, n, m, d):
    centres = 1e4 * rng.normal(size=(3, d))
    return [part + centres[rng.integers(3, size=len(part))] for part in smooth(rng, n, m, d)]


def outliers(rng, n, m, d):
    X, W = smooth(rng, n, m, d)
    X[::7] *= 10.0 ** rng.uniform(0, 25, (len(X[::7]), 1))
    W[-1] *= 1e3
    return X, W


def midpoints(rng, n, m, d):
    W = smooth(rng, n, m, d)[1]
    chosen = rng.integers(m, size=n)
    partners = distances(W[chosen], W).argsort(axis=1)[:, min(1, m - 1)]
    return (W[chosen] + W[partners]) / 2, W


def one_step_apart(rng, n, m, d):
    X, W = smooth(rng, n, m, d)
    W = W.astype(np.float32)
    twins = W[: m // 2]
    W[m - m // 2 :] = np.nextafter(twins, rng.choice(np.float32([-9, 9]), twins.shape))
    return X, W


def collapsed(rng, n, m, d):
    X, W = smooth(rng, n, m, d)
    return X, W * 10.0 ** rng.uniform(-6, -1)


def on_the_units(rng, n, m, d):
    W = offset(rng, n, m, d)[1]
    return W[rng.integers(m, size=n)], W


CASES = [smooth, untrained, ties, duplicates, identical, offset, wild_columns, magnitude]
CASES += [far_clusters, outliers, midpoints, one_step_apart, collapsed, on_the_units]


def every_plan(m, d):
    reduced = [dimensions for dimensions in (2, 5, *DIMENSIONS) if dimensions < d]
    return [Plan(0, dimensions, prune) for dimensions in [0, *reduced] for prune in (False, True)]


def any_size(rng):
    n, m, d = (round(np.exp(rng.uniform(0, np.log(top)))) for top in (600, 900, 150))
    return n, m, d + 130 * (rng.random() < 0.25)  # long rows are measured in float32 first


def few_wide_units(rng):
    return rng.integers(1, 80), round(np.exp(rng.uniform(0, np.log(52)))), rng.integers(20, 1800)


@both_types
@pytest.mark.parametrize("size", [any_size, few_wide_units])
@pytest.mark.parametrize("case", CASES)
def test_every_plan_gives_the_same_exact_answer(case, size, dtype):
    rng = np.random.default_rng(CASES.index(case))
    for _ in range(int(os.environ.get("NEUROCOMP_TEST_ROUNDS", 12))):
        n, m, d = size(rng)
        X, W = (np.ascontiguousarray(part, dtype) for part in case(rng, n, m, d))
        scale = 2.0 ** rng.integers(-3, 4, d) if rng.random() < 0.3 else np.ones(d)
        k = min(m, rng.choice([1, 1, 1, 2, 5, 16, 17, 40]))
        truth = distances(X, W, scale=scale)
        indexes, answers = Indexes(W, 1 / scale), []
        for plan in every_plan(m, d):
            units, found = search(indexes.index(plan), X, k)
            answers.append((units, found))
        for other_units, other_found in answers:
            assert_array_equal(other_units, units)
            assert_array_equal(other_found, found)
        book = nc.Codebook(W, scale=scale)
        assert [book.winner(x) for x in X[:40]] == list(units[:40, 0])
        # NumPy adds in another order, so only sums that are exact must tie in the same way.
        assert_allclose(found, np.sort(truth, axis=1)[:, :k], rtol=1e-14)
        assert_allclose(found, np.take_along_axis(truth, units, 1), rtol=1e-14)
        assert all(len(set(row)) == k for row in units)
        if case in (ties, duplicates, identical, on_the_units):
            assert_array_equal(units, truth.argsort(axis=1, kind="stable")[:, :k])


@both_types
@pytest.mark.parametrize("d", [1, 3, 8, 15, 16, 17, 41])
def test_a_table_stored_by_column_is_turned_whole(rng, d, dtype):
    for n in (1, 7, 16, 255, 601):
        columns = rng.normal(size=(d, n + 3)).astype(dtype)[:, 3:]
        rows = np.full((n + 1, d), 7, dtype)
        kernels(dtype).Columns(columns).fill(rows, 0, n)
        assert_array_equal(rows, [*columns.T, [7] * d])


@pytest.mark.parametrize(("d", "reduced"), [(3, False), (200, True)])
def test_structure_is_used_and_noise_is_not(rng, d, reduced):
    def best_plan(X, W):
        indexes = Indexes(W, np.ones(W.shape[1]))
        return indexes.best_plan(X, 1, 10**6), indexes.brute_force

    plan, brute_force = best_plan(*smooth(rng, 32, 4000, d))
    assert plan.prune and bool(plan.dimensions) == reduced
    assert plan.cost < brute_force.cost / 2
    plan, brute_force = best_plan(*untrained(rng, 32, 1000, 200))
    assert plan == brute_force


@both_types
@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_matches_numpy(rng, metric, dtype):
    for m, d, k in [(1, 1, 1), (7, 3, 7), (33, 17, 2), (300, 40, 1), (300, 9, 20)]:
        X, W = (part.astype(dtype) for part in untrained(rng, 700, m, d))
        scale = rng.uniform(0.5, 2, d)
        truth = distances(X, W, metric, p=2.5 if d == 3 else 3, scale=scale)
        book = nc.Codebook(W, metric, p=2.5 if d == 3 else 3, scale=scale)
        units, found = book.nearest(X, k)
        assert_array_equal(units, truth.argsort(axis=1, kind="stable")[:, :k])
        assert_allclose(found, np.sort(truth, axis=1)[:, :k], atol=1e-12)
        assert_array_equal(book.winners(X), units[:, 0])
        assert book.winner(X[5]) == units[5, 0]
        pairs = rng.integers(m, size=(20, 2))
        between = distances(W, W, metric, book.p, scale)[pairs[:, 0], pairs[:, 1]]
        assert_allclose(book.between(pairs), between, atol=1e-12)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("size", [1e-140, 1e140])
def test_winners_do_not_depend_on_magnitude(rng, metric, size):
    X, W = untrained(rng, 50, 40, 5)
    winners = nc.Codebook(W * size, metric, p=7).winners(X * size)
    assert_array_equal(winners, distances(X, W, metric, p=7).argmin(axis=1))


@pytest.mark.parametrize("metric", METRICS)
def test_ties_go_to_the_lowest_index(rng, metric):
    W = np.tile(rng.uniform(1, 2, (5, 3)), (20, 1))
    X = rng.uniform(1, 2, (50, 3))
    units = nc.Codebook(W, metric, p=3).nearest(X, 20)[0]
    assert_array_equal(units, units[:, :1] + 5 * np.arange(20))
    assert nc.Codebook(W, metric, p=3).winners(X).max() < 5


@pytest.mark.parametrize(("p", "expected"), [(1, 7), (2, 5), (3, 4.497941), (np.inf, 4), (1e4, 4)])
def test_known_minkowski_distances(p, expected):
    found = nc.Codebook([[3, 4]], "minkowski", p=p).nearest([[0, 0]])[1]
    assert_allclose(found, expected, atol=1e-6)


@both_types
def test_cosine_keeps_small_angles_and_defines_zero_vectors(rng, dtype):
    W = (1e4 + rng.normal(size=(200, 6))).astype(dtype)
    assert_array_equal(nc.Codebook(W, "cosine").winners(2 * W), np.arange(200))
    book = nc.Codebook(np.array([[-1, 0], [0, 0], [1, 3]], dtype), "cosine")
    units, found = book.nearest(np.array([[1, 0], [0, 0]], dtype), 3)
    assert_array_equal(units, [[2, 1, 0], [0, 1, 2]])
    assert_allclose(found, [[1 - 0.1**0.5, 1, 2], [1, 1, 1]])


@both_types
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_thread_count_changes_no_bit(rng, metric, dtype):
    X, W = (part.astype(dtype) for part in smooth(rng, 20_000, 500, 40))
    alone = nc.Codebook(W, metric).nearest(X, 2, n_jobs=1)
    for n_jobs in (2, 8):
        assert_array_equal(nc.Codebook(W, metric).nearest(X, 2, n_jobs=n_jobs), alone)


@both_types
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_bad_cell_is_named(rng, metric, dtype, value, word):
    X, W = (part.astype(dtype) for part in smooth(rng, 3000, 300, 35))
    X[2345, 33] = value
    for book in (nc.Codebook(W, metric, p=3), nc.Codebook(W[:1], metric, p=3)):
        with pytest.raises(ValueError, match=f"{word}.* row 2345, column 33"):
            book.winners(X, allow_nan=False)


@both_types
def test_matrix_product(rng, dtype):
    for rows, inner, cols in [*rng.integers(1, 40, (20, 3)), (70, 300, 290)]:
        a, b = (rng.normal(size=shape).astype(dtype) for shape in [(rows, inner), (inner, cols)])
        assert_allclose(multiply(a, b, 2), a.astype(float) @ b, atol=1e-4)

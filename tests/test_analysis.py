"""Each measure against a plain float64 version that holds every distance at once."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import floyd_warshall
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture

import neurocomp as nc
from neurocomp import analysis
from neurocomp.analysis import clusters, space

METRICS = ["euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "dot", "tanimoto"]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(space, "BLOCK_VALUES", 200)  # so that every loop over blocks repeats


@pytest.fixture
def X(rng):
    return rng.gamma(2, size=(150, 4)) * [1, 10, 100, 0.1]


def with_gaps(X):
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, X)
    gappy[3] = np.nan
    return gappy


def fitted(X, metric="euclidean", shape=(4, 5), **others):
    # A short online run from a random start leaves folds, which the measures of order must see.
    options = {"algorithm": "online", "n_steps": 300, "init": "sample", "radius": 0.6} | others
    return nc.SOM(shape, metric=metric, p=3, scale="std", random_state=0, **options).fit(X)


def distances(som, A, B=None):
    book = som.codebook_
    A, B = A / book.scale, (book.weights if B is None else B) / book.scale
    if book.metric == "euclidean":
        return np.sqrt(np.nansum((A[:, None] - B) ** 2, axis=2))
    if book.metric == "tanimoto":
        return 1 - A @ B.T / ((A**2).sum(1)[:, None] + (B**2).sum(1) - A @ B.T)
    if book.metric == "minkowski":
        return cdist(A, B, "minkowski", p=3)
    return cdist(A, B, {"manhattan": "cityblock", "dot": "cosine"}.get(book.metric, book.metric))


def squares(som, A, B=None):
    return distances(som, A, B) ** (1 if som.metric in ("cosine", "dot", "tanimoto") else 2)


@pytest.fixture(params=[*METRICS, "gaps"])
def case(request, X, rng):
    """A map, rows and weights; and the rows that have a winner, with their weights."""
    som = fitted(X, request.param.replace("gaps", "euclidean"))
    rows, weights = with_gaps(X) if request.param == "gaps" else X, rng.random(len(X))
    kept = ~np.isnan(rows).all(axis=1)
    return som, rows, weights, rows[kept], weights[kept]


@pytest.mark.parametrize("radius", [None, 0, 2.0])
def test_distortion(case, radius):
    som, X, weights, rows, kept = case
    apart = som.lattice_.distances(distances(som, rows).argmin(axis=1))
    h = apart == 0 if radius == 0 else np.exp(-(apart**2) / 2 / (radius or 0.6) ** 2)
    expected = np.average((h * squares(som, rows)).sum(axis=1), weights=kept)
    assert_allclose(som.distortion(X, weights, radius=radius), expected)


def test_explained_variance(case):
    som, X, weights, rows, kept = case
    mean = np.ma.average(np.ma.masked_invalid(rows), axis=0, weights=kept).filled()
    left, total = squares(som, rows).min(axis=1), squares(som, rows, mean[None])[:, 0]
    assert_allclose(som.explained_variance(X, weights), 1 - left @ kept / (total @ kept))


def test_kaski_lagus_and_topographic_errors(case):
    som, X, weights, rows, kept = case
    adjacent = np.abs(som.lattice_.distances() - 1) < 1e-9
    paths = floyd_warshall(np.where(adjacent, distances(som, som.weights_), 0))
    first, second = distances(som, rows).argsort(axis=1)[:, :2].T
    ways = distances(som, rows).min(axis=1) + paths[first, second]
    assert not adjacent[first, second].all()
    assert_allclose(som.kaski_lagus_error(X, weights), np.average(ways, weights=kept))
    torn = np.average(~adjacent[first, second], weights=kept)
    assert_allclose(som.topographic_error(X, weights), torn)


def test_kaski_lagus_follows_a_long_way_round():
    angles = np.linspace(0, 6.2, 100)
    book = nc.Codebook(np.column_stack([np.cos(angles), np.sin(angles)]))
    error = analysis.kaski_lagus_error(nc.Lattice.grid(100), book, [[1, -0.03]])
    assert_allclose(error, 0.03 + 99 * 2 * np.sin(6.2 / 99 / 2))


@pytest.mark.parametrize("metric", METRICS)
def test_topographic_product(X, metric):
    som = fitted(X, metric)
    in_data, on_map, logs = distances(som, som.weights_), som.lattice_.distances(), []
    for j, (v, a) in enumerate(zip(in_data, on_map, strict=True)):
        others = [u for u in range(20) if u != j]
        by_v, by_a = sorted(others, key=v.item), sorted(others, key=lambda u: (a[u], v[u]))
        q = v[by_a] / v[by_v] * a[by_a] / a[by_v]
        logs += [np.log(np.prod(q[:k]) ** (1 / (2 * k))) for k in range(1, 20)]
    assert_allclose(som.topographic_product(), np.mean(logs))


def test_topographic_product_tells_the_dimension(rng):
    square = rng.random((2000, 2))
    line = nc.SOM(64, "line").fit(square)
    assert line.topographic_product() < -0.03
    sampled = analysis.topographic_product(line.lattice_, line.codebook_, max_units=16)
    assert_allclose(sampled, line.topographic_product(), rtol=0.3)
    assert abs(nc.SOM((8, 8)).fit(square).topographic_product()) < 0.01
    assert nc.SOM((8, 8)).fit(square * [1, 0.01]).topographic_product() > 0.03


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_trustworthiness_without_ties_is_scikit_learns(X, metric):
    rows, scale = X[:60], X.std(axis=0)
    places = (rows / scale)[:, :2]
    lattice, book = nc.Lattice.from_positions(places), nc.Codebook(rows, metric, scale=scale)
    trust, continuity = analysis.trustworthiness_and_continuity(lattice, book, rows, 7)
    assert_allclose(trust, trustworthiness(rows / scale, places, n_neighbors=7, metric=metric))
    if metric == "euclidean":
        assert_allclose(continuity, trustworthiness(places, rows / scale, n_neighbors=7))


def test_ties_on_the_map_count_in_every_order(X, rng):
    som, rows = fitted(X, shape=(2, 3)), X[:50]
    units, scaled, scores = som.predict(rows), rows / som.codebook_.scale, []
    on_map = som.lattice_.distances(units)[:, units] + np.diag(np.full(50, np.inf))
    in_data = (cdist(scaled, scaled) + np.diag(np.full(50, np.inf))).argsort(1).argsort(1) + 1
    for _ in range(500):
        ranks = (on_map + 1e-6 * rng.random((50, 50))).argsort(1).argsort(1) + 1
        pairs = [(in_data, ranks), (ranks, in_data)]
        scores.append([np.maximum(a[b <= 5] - 5, 0).sum() for a, b in pairs])
    expected = 1 - 2 * np.mean(scores, axis=0) / (50 * 5 * (100 - 15 - 1))
    assert_allclose([som.trustworthiness(rows), som.continuity(rows)], expected, atol=1e-3)
    with pytest.raises(ValueError, match="less than half of the 50 rows"):
        som.trustworthiness(rows, 25)


def test_trustworthiness_fills_gaps_from_the_winners(X):
    som, gappy = fitted(X), with_gaps(X)
    filled = som.impute(gappy)
    assert_allclose(som.continuity(gappy), som.continuity(filled[~np.isnan(filled[:, 0])]))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("how", ["mean", "sum", "count", "median", "min", "max", "std", np.ptp])
def test_aggregate(X, rng, how, layout):
    units, values = rng.integers(-1, 6, len(X)), with_gaps(X) * (rng.random(X.shape) < 0.7)
    values[units == 2, 1], values[units == 4] = np.nan, X[units == 4]
    function = how if callable(how) else len if how == "count" else getattr(np, how)
    expected = np.full((7, 4), 0.0 if how in ("sum", "count") else np.nan)
    for unit, column in np.ndindex(7, 4):
        if len(cells := values[(units == unit) & ~np.isnan(values[:, column]), column]):
            expected[unit, column] = function(cells)
    assert_allclose(analysis.aggregate(units, 7, layout(values), how), expected)
    assert_allclose(analysis.aggregate(units, 7, values[:, 1], how), expected[:, 1])


def test_weights_count_as_repeats(X, rng):
    som, gappy = fitted(X), with_gaps(X)
    times, labels = rng.integers(0, 4, len(X)), rng.choice(list("abc"), len(X))
    many, more = gappy.repeat(times, axis=0), labels.repeat(times)
    assert_array_equal(som.hits(gappy, times), som.hits(many))
    assert_array_equal(analysis.hits(som.predict(gappy), 20, times), som.hits(many).ravel())
    assert_allclose(som.aggregate(gappy, gappy, "mean", times), som.aggregate(many, many))
    assert_array_equal(som.unit_labels(gappy, labels, times), som.unit_labels(many, more))
    assert som.purity(gappy, labels, times) == som.purity(many, more)


def test_members_and_exemplars(X):
    som, gappy = fitted(X), with_gaps(X)
    units, best = som.predict(gappy), som.exemplars(gappy, 9)
    assert best.shape == (4, 5, 9)
    gaps = np.isnan(gappy).sum(axis=1)
    for unit, rows in enumerate(som.members(gappy)):
        assert_array_equal(rows, np.flatnonzero(units == unit))
        nearest = rows[np.lexsort([distances(som, gappy[rows])[:, unit], gaps[rows]])]
        assert_array_equal(best[divmod(unit, 5)], [*nearest, *[-1] * 9][:9])


def test_labels_leave_out_gaps_and_settle_ties_in_order():
    units, labels = [0, 0, 0, 1, 1, 2, -1], ["b", "a", "b", "c", "a", None, "z"]
    classes, counts = analysis.label_counts(units, 4, labels)
    assert list(classes) == ["a", "b", "c", "z"]
    assert_array_equal(counts.toarray(), [[1, 2, 0, 0], [1, 0, 1, 0], [0] * 4, [0] * 4])
    assert list(analysis.unit_labels(units, 4, labels)) == ["b", "a", None, None]
    assert analysis.purity(units, 4, pd.Series(labels, dtype="category")) == 3 / 5
    assert list(analysis.unit_labels([0, 1], 2, [None, np.nan])) == [None, None]
    assert np.isnan(analysis.purity([0, 1], 2, [None, None]))


@pytest.mark.parametrize("metric", METRICS)
def test_umatrix(X, metric):
    som = fitted(X, metric)
    adjacent = np.abs(som.lattice_.distances() - 1) < 1e-9
    expected = (distances(som, som.weights_) * adjacent).sum(axis=1) / adjacent.sum(axis=1)
    assert_allclose(som.umatrix().ravel(), expected)


@pytest.mark.parametrize("topology", ["hexagonal", "rectangular", "torus", "hexagonal-torus"])
def test_expanded_umatrix(X, topology):
    som, wraps = fitted(X, topology=topology), "torus" in topology
    apart, cells = distances(som, som.weights_), {}
    for a, b in som.lattice_.edges:
        (r, c), (s, d) = divmod(a, 5), divmod(b, 5)
        at = 7 if abs(r - s) > 1 else r + s, 9 if abs(c - d) > 1 else c + d
        cells.setdefault(at, []).append(apart[a, b])
    expected = np.full((7 + wraps, 9 + wraps), np.nan)
    expected[::2, ::2] = som.umatrix()
    for at, lengths in cells.items():
        expected[at] = np.mean(lengths) / np.sqrt(len(lengths))
    assert_allclose(som.umatrix(expanded=True), expected, equal_nan=False)


def test_expanded_umatrix_of_a_line_and_a_ring():
    book = nc.Codebook([[0], [1], [4]])
    assert_allclose(analysis.expanded_umatrix(nc.Lattice.grid(3), book), [1, 1, 2, 3, 3])
    ring = nc.Lattice.grid(3, wrap=(False, True))
    assert_allclose(analysis.expanded_umatrix(ring, book), [2.5, 1, 2, 3, 3.5, 4])


@pytest.mark.parametrize("topology", ["hexagonal", "torus", "ring"])
@pytest.mark.parametrize("count", [1, 2, 5, 11, 20])
def test_ward_is_scikit_learns_when_units_count_equally(X, topology, count):
    som = fitted(X, topology=topology)
    ward = AgglomerativeClustering(count, connectivity=space.graph_of(20, som.lattice_.edges))
    expected = ward.fit_predict(som.weights_ / som.codebook_.scale)
    assert_array_equal(som.cluster(count).ravel(), pd.factorize(expected)[0])


def test_ward_counts_a_unit_by_its_rows(rng):
    points, hits = rng.normal(size=(15, 3)), rng.integers(1, 30, 15)
    everything = nc.Lattice.from_edges(15, np.transpose(np.triu_indices(15, 1)))
    found = analysis.cluster(everything, nc.Codebook(points), 5, hits=hits)
    expected = AgglomerativeClustering(5).fit_predict(points.repeat(hits, axis=0))
    assert adjusted_rand_score(found.repeat(hits), expected) == 1
    assert adjusted_rand_score(found, analysis.cluster(everything, nc.Codebook(points), 5)) < 1


def test_a_lattice_in_parts_is_bridged():
    lattice = nc.Lattice.from_positions([0, 1, 10, 11, 30, 31])
    book = nc.Codebook([[0], [1], [2], [16], [20], [21]])
    assert_array_equal(space.connected_edges(lattice)[3:], [[1, 2], [3, 4]])
    assert_array_equal(analysis.cluster(lattice, book, 2), [0, 0, 0, 1, 1, 1])
    assert_allclose(analysis.kaski_lagus_error(lattice, book, [[17]]), 1 + 4)


def test_the_silhouette_is_scikit_learns(rng):
    points, labels = rng.normal(size=(30, 2)), np.append(rng.integers(0, 3, 29), 7)
    ours = clusters._silhouette(cdist(points, points), labels, np.ones(30))
    assert_allclose(ours, silhouette_score(points, labels))


@pytest.mark.parametrize("count", [2, 5, 12])
def test_the_count_of_clusters_is_found(count):
    X, y = make_blobs(1000, 8, centers=count, random_state=count)
    som = nc.SOM().fit(1e6 + X)
    assert adjusted_rand_score(y, som.cluster().flat[som.predict(1e6 + X)]) == 1
    assert_array_equal(som.cluster(), som.cluster(X=1e6 + X))


def test_gaps_do_not_hide_the_clusters():
    X, y = make_blobs(600, 12, centers=4, random_state=0)
    som = nc.SOM().fit(with_gaps(X))
    assert adjusted_rand_score(y, som.cluster().flat[som.predict(X)]) > 0.99


def test_any_clusterer(X):
    som, given = fitted(X), KMeans(2, n_init=1, random_state=0)
    points = som.weights_ / som.codebook_.scale
    expected = KMeans(4, n_init=1, random_state=0).fit_predict(points)
    assert_array_equal(som.cluster(4, clusterer=given).ravel(), pd.factorize(expected)[0])
    assert given.n_clusters == 2 and som.cluster(clusterer=given).max() == 1
    assert som.cluster(3, clusterer=GaussianMixture(random_state=0)).max() == 2
    assert (som.cluster(clusterer=DBSCAN(1e-6)) == -1).all()
    with pytest.raises(ValueError, match="DBSCAN takes no count"):
        som.cluster(3, clusterer=DBSCAN())


@pytest.mark.parametrize("cell", ["hexagon", "square"])
@pytest.mark.parametrize("wrap", [False, True])
def test_on_a_flat_net_a_row_is_located_where_it_lies(rng, cell, wrap):
    lattice, plane = nc.Lattice.grid((4, 5), cell, wrap=(wrap, wrap)), rng.normal(size=(2, 6))
    places = lattice.positions + rng.uniform(-0.03, 0.03, (20, 2))
    book = nc.Codebook(1e6 + lattice.positions @ plane, scale=rng.uniform(1, 2, 6))
    assert_allclose(analysis.locate(lattice, book, 1e6 + places @ plane), places, atol=2e-4)


@pytest.mark.parametrize("topology", ["hexagonal", "rectangular", "ring", "line"])
def test_located_rows_stay_in_their_cells_and_apart(X, topology):
    som, rows = fitted(X, topology=topology), np.vstack([X, 1000 * X[:5], with_gaps(X)[:4]])
    places = som.locate(rows)
    assert np.isnan(places[-1]).all()
    assert_array_equal(cdist(places[:-1], som.lattice_.positions).argmin(1), som.predict(rows)[:-1])
    assert len(np.unique(places[:150].round(7), axis=0)) == 150


ON_ROWS = [
    *("locate", "exemplars", "distortion", "explained_variance", "kaski_lagus_error"),
    *("topographic_error", "trustworthiness", "continuity"),
]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows_give_the_dense_result(metric):
    X = sparse.random(80, 300, 0.08, "coo", random_state=0)
    som = fitted(X.toarray(), metric)
    for method in ON_ROWS:
        assert_allclose(getattr(som, method)(X), getattr(som, method)(X.toarray()), err_msg=method)


@pytest.mark.parametrize(("shape", "spread"), [((1, 1), 1), ((1, 2), 1), ((3, 3), 0)])
def test_degenerate_maps_have_finite_answers(X, shape, spread):
    som = nc.SOM(shape).fit(rows := 5 + spread * X)
    assert all(np.isfinite(getattr(som, method)(rows)).all() for method in ON_ROWS)
    assert np.isfinite([som.topographic_product(), *som.umatrix(True).flat]).all()
    assert som.cluster().max() == (shape == (1, 2))


def test_memory_is_neither_rows_by_units_nor_units_by_units(rng, monkeypatch):
    monkeypatch.undo()
    X = rng.random((20_000, 3))
    som = nc.SOM((80, 80), n_epochs=1).fit(X)
    book, lattice = som.codebook_, som.lattice_
    tracemalloc.start()
    for method in ("locate", "exemplars", "distortion", "explained_variance", "kaski_lagus_error"):
        getattr(som, method)(X)
    analysis.trustworthiness_and_continuity(lattice, book, X, max_rows=300)
    analysis.topographic_product(lattice, book, max_units=100)
    som.purity(X, np.arange(len(X)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6400**2  # a byte for each pair of units


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda som, X: som.aggregate(X, X[:9]), "there are 150 rows"),
        (lambda som, X: som.aggregate(X, X, "meen"), "Did you mean 'mean'"),
        (lambda som, X: som.aggregate(X, X, "max", X[:, 0]), "take sample_weight"),
        (lambda som, X: som.purity(X, [1, 2]), "labels has shape"),
        (lambda som, X: som.cluster(21), "from 1 to 20"),
        (lambda som, X: som.exemplars(X, 0), "k must be"),
        (lambda som, X: som.locate(X[:, :2]), "2 features"),
        (lambda som, X: som.trustworthiness(np.vstack([X] * 20 + [X * np.inf])), "row 3000,"),
        (lambda som, X: analysis.hits([0, 20], 20), "from 0 to 19"),
        (lambda som, X: analysis.umatrix(nc.Lattice.grid(3), som.codebook_), "has 3 units"),
        (lambda som, X: analysis.locate(nc.Lattice.grid(3), som.codebook_, X), "has 3 units"),
        (lambda som, X: nc.SOM().locate(X), "not fitted"),
        (lambda som, X: nc.SOM().cluster(), "not fitted"),
    ],
)
def test_bad_input_is_named(X, call, message):
    with pytest.raises(ValueError, match=message):
        call(fitted(X), X)

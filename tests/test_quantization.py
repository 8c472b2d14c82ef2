"""The quality of competitive learning and adaptive VQ, and Voronoi cells."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs

import neurocomp as nc
from neurocomp.analysis.voronoi import voronoi_cells

UNIT_SQUARE = (0, 0, 1, 1)


@pytest.mark.parametrize("algorithm", ["online", "batch"])
def test_defaults_are_as_good_as_k_means(algorithm):
    X = load_digits().data
    net = nc.CompetitiveLearning(30, algorithm=algorithm, random_state=0).fit(X)
    assert np.square(net.score_samples(X)).sum() < 1.02 * KMeans(30, random_state=0).fit(X).inertia_
    assert not net.dead_units_.size


def test_the_start_finds_small_far_clusters():
    X, y = make_blobs([5000] + [3] * 9, 5, center_box=(-1e3, 1e3), random_state=0)
    units = nc.CompetitiveLearning(10, algorithm="batch", random_state=0).fit_predict(X)
    assert len(set(units)) == len(set(zip(units, y, strict=True))) == 10


@pytest.mark.parametrize("size", [1e-6, 1e6])
@pytest.mark.parametrize("cure", ["conscience", "frequency", "shut-off"])
def test_default_cures_wake_dead_units(cure, size):
    X = size * make_blobs(2000, 16, centers=4, random_state=0)[0]
    plain = nc.CompetitiveLearning(12, init="random", random_state=0).fit(X)
    cured = nc.CompetitiveLearning(12, init="random", cure=cure, random_state=0).fit(X)
    assert cured.dead_units_.size < plain.dead_units_.size - 2
    assert cured.quantization_error(X) < plain.quantization_error(X)


def test_fewer_steps_than_sorted_rows_still_reach_the_last_class():
    X = np.repeat([[0.0], [1], [2]], 5000, axis=0)
    net = nc.CompetitiveLearning(3, n_steps=600, init="first", cure="frequency", random_state=0)
    assert net.fit(X).quantization_error(X) < 0.01


def test_adaptive_vq_fits_sorted_unscaled_data_with_two_targets():
    x = np.linspace(0, 6, 2000)
    X, Y = 1e6 + np.c_[x, 0 * x], np.c_[1e-5 * np.sin(x), 1e4 * np.cos(x)]
    net = nc.AdaptiveVQ(random_state=0).fit(X, Y)
    assert net.score(X, Y) > 0.99 and net.unit_outputs_.shape == (64, 2)


def test_adaptive_vq_resumes_from_a_file(rng, tmp_path):
    X, y = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"]), rng.normal(size=200)
    nc.save(nc.AdaptiveVQ(9, n_epochs=2, random_state=0).partial_fit(X, y), tmp_path / "net.ncz")
    resumed = nc.load(tmp_path / "net.ncz").partial_fit(X, y)
    whole = nc.AdaptiveVQ(9, n_epochs=2, random_state=0).fit(X, y)
    assert_array_equal(resumed.predict(X), whole.predict(X))
    resumed.unit_outputs_ = resumed.unit_outputs_[1:]
    nc.save(resumed, tmp_path / "net.ncz")
    with pytest.raises(nc.ModelFileError):
        nc.load(tmp_path / "net.ncz")


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, np.nan], "y contains NaN"),
        ([1, 2, 3], "y has 3 rows, but X has 2"),
        (["a", "b"], "y must hold only numbers"),
        ([[1, 2], [3, 4]], "unlike the earlier targets"),
    ],
)
def test_adaptive_vq_names_bad_targets(y, message):
    net = nc.AdaptiveVQ(2).fit([[0], [1]], [5, 6])
    with pytest.raises(ValueError, match=message):
        net.partial_fit([[0], [1]], y)
    assert_array_equal(net.predict([[0], [1]]), [5, 6])


def area(polygon):
    x, y = (polygon - polygon[:1]).T
    return (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def test_three_voronoi_cells():
    cells = voronoi_cells([(0.25, 0.25), (0.75, 0.25), (0.25, 0.75)], UNIT_SQUARE)
    assert_allclose([area(cell) for cell in cells], [0.25, 0.375, 0.375])
    assert all([0.5, 0.5] in cell.tolist() for cell in cells)


def test_collinear_repeated_and_outside_sites():
    sites = [(0.7, 0.5), (0.1, 0.5), (0.7, 0.5), (0.3, 0.5), (9, 0.5)]
    cells = voronoi_cells(sites, ((0, 0), (1, 1)))
    assert_allclose([area(cell) for cell in cells], [0.5, 0.2, 0, 0.3, 0])
    assert cells[2].shape == cells[4].shape == (0, 2)
    assert area(voronoi_cells(sites[-1:], UNIT_SQUARE)[0]) == 1


@pytest.mark.parametrize(("size", "offset"), [(1, 0), (1e-100, 0), (1, 1e6)])
def test_voronoi_cells_tile_the_box_with_what_each_site_wins(rng, size, offset):
    grid = np.indices((4, 4)).reshape(2, -1).T / 8
    sites = size * (offset + np.r_[rng.normal(0.7, 0.02, (150, 2)), rng.normal(size=(50, 2)), grid])
    cells = voronoi_cells(sites, size * (offset + np.array([0, 0, 2, 1])))
    assert sum(map(area, cells)) == pytest.approx(2 * size**2, rel=1e-6, abs=0)
    for site, cell in zip(sites, cells, strict=True):
        nearest = np.linalg.norm(cell[:, None] - sites, axis=2).min(axis=1)
        assert_allclose(np.linalg.norm(cell - site, axis=1), nearest, atol=1e-8 * size)


@pytest.mark.parametrize(
    ("sites", "box", "message"),
    [
        ([[0, 0, 0]], UNIT_SQUARE, "2 columns"),
        ([[0, np.nan]], UNIT_SQUARE, "sites contains NaN"),
        ([[0, 0]], (0, 1, 0, 1), "box must be"),
        ([[0, 0]], (0, 0, np.inf, 1), "box must be"),
    ],
)
def test_bad_voronoi_input_is_named(sites, box, message):
    with pytest.raises(ValueError, match=message):
        voronoi_cells(sites, box)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_adaptive_vq_widens_float32_rows_only_for_float64_targets(rng, dtype):
    X, y = rng.random((50, 3), np.float32), rng.random(50, dtype)
    assert nc.AdaptiveVQ(4, n_epochs=1).fit(X, y).weights_.dtype == dtype

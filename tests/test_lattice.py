import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import distances
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

import neurocomp as nc
from neurocomp.registry import resolve


def lattice(name, shape):
    return resolve("topologies", name)(shape)


@pytest.mark.parametrize(
    ("name", "inside", "corner"),
    [
        ("rectangular-square", [1, 9, 25, 49], [1, 4, 9, 16]),
        ("rectangular-diamond", [1, 5, 13, 25], [1, 3, 6, 10]),
        ("hexagonal", [1, 7, 19, 37], [1, 3, 7, 12]),
    ],
)
def test_bubble_sizes(name, inside, corner):
    grid, bubble = lattice(name, (10, 9)), resolve("neighbourhoods", "bubble")
    for unit, sizes in [(40, inside), (49, inside), (0, corner)]:
        assert [
            bubble(grid.distances(unit), radius - 1e-14 * radius).sum() for radius in range(4)
        ] == sizes


@pytest.mark.parametrize("shape", [(4, 4), (5, 4)])
@pytest.mark.parametrize("unit", [5, 6, 9, 10])
def test_an_inner_hexagon_has_six_neighbours_at_distance_one(shape, unit):
    grid = lattice("hexagonal", shape)
    assert len(grid.neighbours(unit)) == 6
    assert_array_equal(np.flatnonzero(grid.distances(unit) == 1), grid.neighbours(unit))
    assert_allclose(grid.positions[5], [1.5, 0.75**0.5])


@pytest.mark.parametrize("cell", ["square", "hexagon"])
@pytest.mark.parametrize("wrap", [(False, False), (False, True), (True, False), (True, True)])
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 1), (2, 2), (6, 5), (4, 8)])
def test_grid_distances_are_to_the_nearest_image(cell, wrap, shape):
    grid = nc.Lattice.grid(shape, cell, wrap=wrap)
    period = np.array([shape[1], shape[0] * (0.75**0.5 if cell == "hexagon" else 1)]) * wrap[::-1]
    shifts = [period * (x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]
    truth = np.min([distances(grid.positions, grid.positions + shift) for shift in shifts], axis=0)
    assert_allclose(grid.distances(), truth, atol=1e-12)
    assert_array_equal(grid.edges, np.argwhere(np.triu(truth < 1.5, 1)))


def test_a_ring_closes():
    ring = lattice("ring", 7)
    assert_array_equal(ring.distances(1), [1, 0, 1, 2, 3, 3, 2])
    assert_array_equal(ring.neighbours(0), [1, 6])
    assert_array_equal(lattice("line", 4).distances(0), [0, 1, 2, 3])


def test_graph_distances_count_edges(rng):
    edges = [(unit, rng.integers(unit)) for unit in range(1, 400)] + rng.integers(
        400, size=(50, 2)
    ).tolist()
    matrix = coo_array((np.ones(len(edges)), np.transpose(edges).astype(np.int32)), (400, 400))
    truth = shortest_path(matrix.tocsr(), directed=False, unweighted=True)
    assert_array_equal(nc.Lattice.from_edges(400, edges).distances(), truth)


def test_a_graph_without_positions_is_laid_out():
    grid = lattice("hexagonal", (6, 9))
    layout = nc.Lattice.from_edges(54, grid.edges).positions
    assert np.corrcoef(distances(layout, layout).ravel(), grid.distances().ravel())[0, 1] > 0.97
    tree = nc.Lattice.from_edges(15, [(unit, (unit - 1) // 2) for unit in range(1, 15)]).positions
    assert np.sort(distances(tree, tree), axis=1)[:, 1].min() > 0.05
    assert nc.Lattice.from_edges(1, []).positions.shape == (1, 2)


@pytest.mark.parametrize("name", ["hexagonal", "rectangular"])
def test_positions_give_the_grid_that_they_came_from(name):
    grid = lattice(name, (5, 6))
    points = nc.Lattice.from_positions(grid.positions, shape=(5, 6))
    assert_array_equal(points.edges, grid.edges)
    assert_allclose(points.distances(), grid.distances())


def test_scattered_positions_keep_their_distances_to_a_thousandth(rng):
    points = rng.random((300, 3))
    assert_allclose(
        nc.Lattice.from_positions(points).distances(), distances(points, points), rtol=1e-3
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nc.Lattice.from_edges(3, [(0, 1), (1, 3)]), r"\(1, 3\) is out of range"),
        (lambda: nc.Lattice.from_edges(3, [(0, -1)]), "out of range"),
        (lambda: nc.Lattice.from_edges(3, [(0, 1)]), "no path from unit 0 to unit 2"),
        (lambda: nc.Lattice.from_edges(2, [(0, 0.5)]), "pairs of whole numbers"),
        (lambda: nc.Lattice.from_edges(2, [(0, 1)], [[0, 0]]), "1 positions for 2 units"),
        (lambda: nc.Lattice.from_edges(2, [(0, 1)], shape=(2, 2)), "does not hold 2"),
        (lambda: nc.Lattice.from_edges(10**6, [(0, 1)]), "20,000"),
        (lambda: nc.Lattice.from_positions([[0, 0], [0, np.nan]]), "NaN"),
        (lambda: nc.Lattice.from_positions([[1, 2], [1, 2]]), "same position"),
    ],
)
def test_faulty_lattices_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import neurocomp as nc
from neurocomp.plot import umatrix

X = np.random.default_rng(0).normal(size=(200, 3))


def drawn(**parameters):
    som = nc.SOM(n_epochs=2, random_state=0, **parameters).fit(X)
    ax = umatrix(som, Figure().add_subplot())
    (cells,) = (c for c in ax.collections if isinstance(c, PolyCollection))
    return som, ax, cells


@pytest.mark.parametrize(
    ("topology", "shape"),
    [
        ("hexagonal", (3, 5)),
        ("hexagonal", (1, 9)),
        ("rectangular", (5, 3)),
        ("hexagonal-torus", (4, 3)),
        ("line", 7),
        ("ring", 12),
    ],
)
def test_the_pixel_at_a_rows_position_shows_its_winner(topology, shape):
    som, ax, cells = drawn(topology=topology, shape=shape)
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1]
    x, y = ax.transData.transform(som.transform(X)).astype(int).T
    expected = cells.to_rgba(som.umatrix().ravel(), bytes=True)[som.predict(X)]
    assert_allclose(pixels[y, x].astype(int), expected, atol=1)


@pytest.mark.parametrize(("topology", "n_corners"), [("hexagonal", 6), ("rectangular", 4)])
def test_neighbouring_cells_share_a_whole_side(topology, n_corners):
    _, ax, cells = drawn(topology=topology, shape=(3, 5))
    corners = [{tuple(point) for point in path.vertices.round(6)} for path in cells.get_paths()]
    assert {len(cell) for cell in corners} == {n_corners}
    assert sum(len(corners[6] & other) == 2 for other in corners) == n_corners
    assert ax.get_aspect() == 1


def test_row_zero_is_on_top_beside_a_colour_bar():
    som, ax, cells = drawn(shape=(3, 5))
    assert ax.yaxis_inverted()
    assert_array_equal(cells.get_array(), som.umatrix().ravel())
    assert cells.colorbar.ax in ax.figure.axes


def test_one_unit():
    _, _, cells = drawn(shape=(1, 1))
    assert len(cells.get_paths()) == 1


def test_a_lattice_in_three_dimensions_is_seen_from_above():
    positions = np.random.default_rng(1).uniform(0, 3, size=(10, 3))
    _, _, cells = drawn(topology=nc.Lattice.from_positions(positions))
    centres = [path.vertices[:-1].mean(axis=0) for path in cells.get_paths()]
    assert_allclose(centres, positions[:, :2])


def test_a_lattice_in_one_dimension_lies_along_x():
    _, _, cells = drawn(topology=nc.Lattice.from_positions([0.0, 1.0, 2.5]))
    centres = [path.vertices[:-1].mean(axis=0) for path in cells.get_paths()]
    assert_allclose(centres, [[0, 0], [1, 0], [2.5, 0]], atol=1e-12)


def test_without_axes_a_figure_is_made():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    ax = umatrix(nc.SOM(shape=(2, 2)).fit(X))
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


def test_an_unfitted_map_is_refused():
    with pytest.raises(ValueError, match="not fitted"):
        umatrix(nc.SOM())

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.path import Path
from numpy.testing import assert_allclose, assert_array_equal

import neurocomp as nc
from neurocomp import plot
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
    assert cells.colorbar.ax in ax.child_axes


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


HOSTILE = ["$a^$", "_b", r"\frac{$"]


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def frame():
    table = pd.DataFrame(X * [1, 100, 0.01] + [0, 1e4, 0], columns=HOSTILE)
    table.iloc[::9, 1] = table.iloc[5] = np.nan
    return table


@pytest.fixture(scope="module")
def som(frame):
    return nc.SOM((3, 5), scale="std").fit(frame)


def shown(ax, kind=PolyCollection):
    FigureCanvasAgg(ax.figure).draw()  # this would fail on a name that is read as mathematics
    return [each for each in ax.collections if isinstance(each, kind)]


def middles(cells):
    return np.array([path.vertices[:-1].mean(axis=0) for path in cells.get_paths()])


@pytest.mark.parametrize("topology", ["hexagonal", "rectangular", "ring", "line"])
def test_an_expanded_cell_lies_halfway_between_its_two_units(ax, topology):
    som = nc.SOM((4, 3), topology).fit(X)
    (cells,) = shown(umatrix(som, ax, expanded=True))
    positions = som.lattice_.positions
    for a, b in np.argwhere(np.isclose(som.lattice_.distances(), 1)):
        gaps = np.hypot(*(middles(cells) - (positions[a] + positions[b]) / 2).T)
        assert gaps.min() < 0.07
        expected = np.linalg.norm(som.weights_[a] - som.weights_[b])
        assert_allclose(cells.get_array()[gaps.argmin()], expected)


def test_component_planes_are_in_the_datas_own_units(som):
    axes = Figure().subplots(2, 2)
    used = plot.component_planes(som, ["_b", 0, 2], axes)
    assert list(used) == list(axes.flat[:3]) and not axes[1, 1].axison
    for ax, column in zip(used, [1, 0, 2], strict=True):
        assert_array_equal(shown(ax)[0].get_array(), som.weights_[:, column])
        assert ax.get_title().replace(r"\$", "$") == HOSTILE[column]


def test_hits_leave_empty_units_grey(som, frame, ax):
    (cells,) = shown(plot.hits(som, frame[:8], ax))
    assert_array_equal(cells.get_array().filled(0), som.hits(frame[:8]).ravel())
    assert cells.get_array().sum() == 7
    assert tuple(cells.get_facecolor()[som.hits(frame[:8]).argmin()]) == to_rgba("#eceef1")


def test_a_slices_area_is_its_class_share(som, frame, ax):
    labels = np.array(HOSTILE)[np.arange(len(X)) % 3]
    slices, areas = shown(plot.class_shares(som, frame, labels, ax))[1], np.zeros((15, 3))
    colours = [patch.get_facecolor() for patch in ax.get_legend().get_patches()]
    for path, colour in zip(slices.get_paths(), slices.get_facecolor(), strict=True):
        x, y = path.vertices.T
        unit = np.hypot(*(som.lattice_.positions - path.vertices[0]).T).argmin()
        areas[unit, colours.index(tuple(colour))] = abs(x[:-1] @ y[1:] - x[1:] @ y[:-1])
    expected = pd.crosstab(som.predict(frame), labels, normalize="index").drop(-1)
    assert_allclose(areas / areas.sum(axis=1, keepdims=True), expected, atol=0.01)


def test_rare_classes_share_one_colour(som, frame, ax):
    plot.class_shares(som, frame, np.minimum(np.arange(len(X)), 50), ax)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert len(names) == 21 and names[-2:] == ["50", "other"]


@pytest.mark.parametrize("topology", ["hexagonal", "rectangular", "hexagonal-torus"])
def test_borders_are_the_sides_that_two_clusters_share(ax, topology):
    som = nc.SOM((4, 5), topology).fit(X)
    labels, (cells,) = som.cluster(4).ravel(), shown(plot.clusters(som, som.cluster(4), ax))
    corners = [set(map(tuple, path.vertices.round(6))) for path in cells.get_paths()]
    shared = {frozenset(corners[a] & corners[b]) for a, b in np.argwhere(labels[:, None] != labels)}
    lines = shown(ax, LineCollection)[0].get_segments()
    assert {frozenset(map(tuple, line.round(6))) for line in lines} == {
        side for side in shared if len(side) == 2
    }
    assert [text.get_text() for text in ax.texts] == list("0123")


def test_profiles_rise_with_the_weights_inside_their_cells(som, ax):
    lines = np.array(shown(plot.profiles(som, ax=ax), LineCollection)[0].get_segments())
    offsets = lines - som.lattice_.positions[:, None]
    assert np.hypot(*offsets.T).max() < 0.52
    assert_array_equal((-offsets[..., 1]).argsort(axis=0), som.weights_.argsort(axis=0))


def test_a_trajectory_breaks_at_an_empty_row(som, frame, ax):
    assert len(shown(plot.trajectory(som, frame[:9], ax))) == 1  # over the U-matrix
    assert_array_equal(ax.lines[0].get_xydata(), som.locate(frame[:9]))
    assert np.isnan(ax.lines[0].get_xydata()[5]).all()


@pytest.mark.parametrize(
    "lattice",
    [
        nc.Lattice.grid(1),
        nc.Lattice.grid(9, wrap=(False, True)),
        nc.Lattice.from_edges(5, [(0, 1), (0, 2), (0, 3), (3, 4)]),
        nc.Lattice.from_positions(np.indices((2, 2, 2)).reshape(3, -1).T),
    ],
)
def test_any_model_with_a_lattice_and_a_codebook_is_drawn(lattice):
    model = SimpleNamespace(lattice_=lattice, codebook_=nc.Codebook(X[: lattice.n_units]))
    axes = Figure().subplots(7)
    plot.hits(model, X, axes[0])
    plot.class_shares(model, X, X[:, 0] > 0, axes[1])
    plot.clusters(model, ax=axes[2])
    plot.cluster_borders(model, ax=axes[3])
    plot.profiles(model, [1], axes[4])
    plot.trajectory(model, X[:4], axes[5])
    plot.component_planes(model, [0], axes[6])
    FigureCanvasAgg(axes[0].figure).draw()
    for ax in axes:
        cells = next(each for each in ax.collections if isinstance(each, PolyCollection))
        assert_allclose(middles(cells), lattice.positions[:, :2], atol=1e-9)


def test_a_gas_is_drawn_by_its_edges(ax):
    gas = SimpleNamespace(weights_=X[:4], edges_=np.array([[0, 3], [1, 2]]))
    (links,) = shown(plot.net(gas, X, ax, features=(2, 0)), LineCollection)
    assert_array_equal(links.get_segments(), X[gas.edges_][..., [2, 0]])
    assert_array_equal(ax.collections[0].get_offsets(), X[:, [2, 0]])


def test_a_net_of_squares_has_no_diagonals(frame, ax):
    som = nc.SOM((3, 4), "rectangular").fit(frame)
    (links,) = shown(plot.net(som, frame, ax), LineCollection)
    assert len(links.get_segments()) == 3 * 3 + 2 * 4


def test_a_row_lies_in_its_winners_voronoi_cell(ax):
    rows = X[:, :2] * [1, 1000] + 1e5
    som = nc.SOM((3, 3), scale="std").fit(rows)
    (cells,) = shown(plot.voronoi(som, rows, ax))
    inside = [Path(cell.vertices).contains_points(rows) for cell in cells.get_paths()]
    assert_array_equal(inside, som.predict(rows) == np.arange(9)[:, None])


def test_the_training_curve(som, ax):
    x, y = plot.training_curve(som, ax).lines[0].get_data()
    assert_array_equal(y, som.history_)
    assert x[0] == 1


def test_fields_put_zero_in_the_middle_of_their_colours():
    line, sheet, cells = Figure().subplots(3)
    plot.field([1, -2, 3], line)
    assert_array_equal(sum(patch.get_data().values for patch in line.patches), [1, -2, 3])
    assert plot.field([[1, -2], [3, 0]], sheet).images[0].get_clim() == (-3, 3)
    plot.field([[1, 2], [3, 0]], cells, lattice=nc.Lattice.grid((2, 2), "hexagon"))
    assert shown(cells)[0].get_clim() == (0, 3)


def test_a_fields_history_has_its_first_and_last_steps(ax):
    steps = np.arange(600.0).reshape(100, 6)
    (curves,) = shown(plot.field_history(steps, ax)[0], LineCollection)
    assert_array_equal(np.array(curves.get_segments())[..., 1], steps)
    frames = plot.field_history(steps.reshape(100, 2, 3), Figure().subplots(4))
    assert [frame.images[0].get_array()[0, 0] for frame in frames] == [0, 198, 396, 594]
    assert {frame.images[0].get_clim() for frame in frames} == {(0, 599)}
    (last,) = plot.field_history(steps, Figure().subplots(), lattice=nc.Lattice.grid(6), n_frames=1)
    assert_array_equal(shown(last)[0].get_array(), steps[-1])


def test_relevances_come_largest_first():
    bars, matrix = Figure().subplots(2)
    model = SimpleNamespace(relevances_=np.array([0.3, 0.6, 0.1]), feature_names_in_=HOSTILE)
    shown(plot.relevances(model, bars, top=2))
    assert [bar.get_width() for bar in bars.patches] == [0.6, 0.3]
    assert bars.get_yticklabels()[0].get_text() == "_b"
    plot.relevances(SimpleNamespace(relevances_=[[0.2, -0.1], [-0.1, 0.8]]), matrix)
    assert_array_equal(matrix.images[0].get_array(), [[0.8, -0.1], [-0.1, 0.2]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda som, ax: plot.unit_values(som, np.ones((5, 3)), ax), r"shape \(5, 3\)"),
        (lambda som, ax: plot.component_planes(som, ["b"], ax), "Did you mean '_b'"),
        (lambda som, ax: plot.component_planes(som, axes=ax), "only 1 axes"),
        (lambda som, ax: plot.clusters(som, np.ones(15), ax), "whole numbers"),
        (lambda som, ax: plot.hits(som, pd.DataFrame(X, columns=HOSTILE[::-1]), ax), "order"),
        (lambda som, ax: plot.voronoi(som, ax=ax), "2 features, not 3"),
        (lambda _, ax: plot.voronoi(SimpleNamespace(weights_=X[:, :2], projected_=1)), "matrix"),
        (lambda som, ax: plot.net(som, ax=ax, features=[0]), "exactly 2"),
        (lambda som, ax: plot.relevances(som, ax), "no relevances_"),
        (lambda som, ax: plot.field(np.ones((2, 2, 2)), ax), "1-D or 2-D"),
    ],
)
def test_bad_input_is_named(som, ax, call, message):
    with pytest.raises(ValueError, match=message):
        call(som, ax)

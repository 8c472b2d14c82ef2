import gzip
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import neurocomp as nc
from neurocomp.io import from_minisom, from_somoclu, from_weights, read_wts


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def X(rng):
    return rng.normal(size=(80, 3)) * [1, 5, 0.2]


def features(path):
    return nc.read_table(path).features.to_numpy()


def test_premir_codebook(reference_data):
    folder = reference_data / "som_pak"
    som = nc.load(folder / "premir/som_trained_10000_eucw_bubble_hexa_16_12.cod")
    assert (som.lattice_.shape, som.topology, som.neighbourhood) == (
        (12, 16),
        "hexagonal",
        "bubble",
    )
    assert som.quantization_error(features(folder / "ex.dat")) == pytest.approx(4.7287, abs=5e-5)


def test_rows_land_where_som_pak_put_them(reference_data):
    folder = reference_data / "som_pak"
    som, X = nc.load(folder / "generated/ex.cod"), features(folder / "ex_ndy.dat")
    col, row, distance = features(folder / "generated/ex.nvs").T
    assert_array_equal(som.predict(X), row * 12 + col)
    assert_allclose(-som.score_samples(X), distance, rtol=1e-4)


def test_lvq_pak_codebook(reference_data):
    book = nc.load(reference_data / "lvq_pak/generated/ex1o.cod")
    test = nc.read_table(reference_data / "lvq_pak/ex2.dat")
    predicted = book.unit_labels_[book.predict(test.features.to_numpy())]
    assert np.mean(predicted == test.labels) == pytest.approx(0.9011, abs=5e-5)


def test_cod_text_survives_a_round_trip_through_ncz():
    text = "2 hexa 3 1 bubble\n#n a b\n0.1 1e-09 #\n2.0 3.0\n4.0 5.5 Ünï two\n"
    Path("any.name").write_text(text, "utf-8")
    som = nc.load("any.name")
    assert list(som.unit_labels_) == ["#", "", "Ünï two"]
    nc.save(som, "map.ncz")
    nc.save(nc.load("map.ncz"), "out.cod.gz")
    assert gzip.decompress(Path("out.cod.gz").read_bytes()).decode() == text


@pytest.mark.parametrize("name", ["m.cod", "m.WTS", "m.cod.xz"])
@pytest.mark.parametrize("topology", ["hexagonal", "rectangular", "hexagonal-torus", "ring"])
def test_round_trip(X, name, topology):
    som = nc.SOM((4, 5), topology, n_epochs=3).fit(X)
    nc.save(som, name)
    loaded = nc.load(name)
    assert_array_equal(loaded.weights_, som.weights_)
    assert_array_equal(loaded.transform(X), som.transform(X))
    assert_array_equal(loaded.lattice_.edges, som.lattice_.edges)


@pytest.mark.parametrize("name", ["m.cod", "m.wts"])
def test_scale_and_metric_come_back_but_get_a_warning(X, name):
    frame = pd.DataFrame(X, columns=["body mass", "b", "c\nd"])
    som = nc.SOM((3, 5), scale="std", metric="manhattan", n_epochs=3).fit(frame)
    with pytest.warns(UserWarning, match="other tools will use the plain Euclidean"):
        nc.save(som, name)
    loaded = nc.load(name)
    assert list(loaded.feature_names_in_) == ["body_mass", "b", "c_d"]
    assert_array_equal(loaded.codebook_.nearest(X), som.codebook_.nearest(X))


def test_esom_layouts(X):
    som = nc.SOM((3, 5), "rectangular", n_epochs=3).fit(X)
    for name, header, expected in [
        ("m.wts", "%3 5\n%3\n", som.weights_),
        ("m.umx", "%3 5\n", som.umatrix()),
    ]:
        nc.save(som, name)
        assert Path(name).read_text().startswith(header)
        assert_array_equal(np.loadtxt(name, comments="%"), expected)
    assert len(read_wts("m.wts", "torus").lattice_.neighbours(0)) == 8


def test_a_codebook_is_written_for_lvq_pak():
    nc.save(nc.Codebook([[1, 2], [3, 4]]), "m.cod")
    assert Path("m.cod").read_bytes() == b"2 lvq\n1.0 2.0\n3.0 4.0\n"


def test_what_a_format_cannot_hold_is_refused(X):
    triangle = nc.Lattice.from_edges(3, [[0, 1], [1, 2], [0, 2]])
    for model, name, message in [
        (nc.SOM(topology=triangle).fit(X), "m.cod", "rectangular or hexagonal grid"),
        (nc.Codebook(X), "m.wts", "rectangular or hexagonal grid"),
        (SimpleNamespace(codebook_=nc.Codebook(X), components_=np.eye(3)), "m.cod", "projection"),
        (nc.SOM(), "m.cod", "has none"),
    ]:
        with pytest.raises(ValueError, match=message):
            nc.save(model, name)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.cod", "", "no rows"),
        ("m.cod", "a,b\n1,2\n", "no header like"),
        ("m.cod", "1 hexa 99999 99999 bubble\n1\n", "99999 by 99999 units, but it has 1"),
        ("m.cod", "2 rect 1 1 bubble\n1 x\n", "missing or infinite"),
        ("m.cod", '1 lvq\n# neurocomp {"lattice": {"size": 2}}\n1\n', "size"),
        ("m.cod", '1 lvq\n# neurocomp {"lattice": {"shape": 2}}\n1\n', "init"),
        ("m.wts", "1 2\n", "does not start with"),
        ("m.wts", "%2 2\n%2\n1 2\n", "2 by 2 units of 2 features, but it has 1 of 2"),
    ],
)
def test_a_bad_map_is_named(name, content, message):
    Path(name).write_text(content)
    with pytest.raises(nc.ModelFileError, match=f"{name}: .*{message}"):
        nc.load(name)


def test_from_weights(rng, X):
    weights = rng.normal(size=(3, 5, 3))
    som = from_weights(weights)
    assert_array_equal(som.predict(X), cdist(X, weights.reshape(15, 3)).argmin(axis=1))
    assert som.lattice_.shape == (3, 5)
    assert som.fit(X).quantization_error(X) < from_weights(weights).quantization_error(X)
    for arguments, options, message in [
        ((weights[0],), {}, "come with a shape"),
        ((weights,), {"scale": "std"}, "no data to measure"),
        ((weights,), {"feature_names": ["a"]}, "1 names"),
    ]:
        with pytest.raises(ValueError, match=message):
            from_weights(*arguments, **options)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
@pytest.mark.parametrize(("x", "y"), [(3, 4), (4, 5)])
def test_minisom_keeps_winners_and_neighbours(X, x, y, topology, metric):
    theirs = pytest.importorskip("minisom").MiniSom(
        x, y, 3, topology=topology, activation_distance=metric, random_seed=0
    )
    theirs.train(X, 100)
    som = from_minisom(theirs)
    i, j = np.indices((x, y))
    unit = (y - 1 - j) * x + i if topology == "hexagonal" else i * y + j
    assert list(som.predict(X)) == [unit[theirs.winner(row)] for row in X]
    places = np.stack(theirs.get_euclidean_coordinates(), axis=-1).reshape(-1, 2)
    ours = som.lattice_.distances()[np.ix_(unit.ravel(), unit.ravel())]
    assert_allclose(ours, cdist(places, places), atol=1e-9)


@pytest.mark.parametrize(
    ("grid", "kind", "norm", "metric", "n_neighbours"),
    [
        ("rectangular", "planar", "euclidean", {"metric": "euclidean"}, 3),
        ("rectangular", "toroid", "norm-inf", {"metric": "chebyshev"}, 8),
        ("hexagonal", "toroid", "norm-3", {"metric": "minkowski", "p": 3}, 6),
    ],
)
def test_somoclu_layout(rng, X, grid, kind, norm, metric, n_neighbours):
    weights = rng.normal(size=(4, 5, 3))
    som = from_somoclu(
        SimpleNamespace(codebook=weights, _grid_type=grid, _map_type=kind, _vect_distance=norm)
    )
    assert_array_equal(som.predict(X), cdist(X, weights.reshape(20, 3), **metric).argmin(axis=1))
    assert len(som.lattice_.neighbours(0)) == n_neighbours


@pytest.mark.parametrize("kind", ["planar", "toroid"])
def test_somoclu_keeps_winners_and_neighbours(X, kind):
    with warnings.catch_warnings(action="ignore"):
        theirs = pytest.importorskip("somoclu").Somoclu(5, 4, maptype=kind)
        with pytest.raises(ValueError, match="not been trained"):
            from_somoclu(theirs)
        theirs.train(X.astype(np.float32), epochs=3)
    som = from_somoclu(theirs)
    col, row = theirs.get_bmus(theirs.get_surface_state()).T
    assert_array_equal(som.predict(X.astype(np.float32)), row * 5 + col)
    assert_allclose(som.umatrix(), theirs.umatrix, rtol=1e-5)


def test_a_label_in_a_code_page_keeps_its_bytes(tmp_path):
    (tmp_path / "m.cod").write_bytes("1 lvq\n1 Järvi\n2 Łuk\n".encode("cp1250"))
    assert list(nc.load(tmp_path / "m.cod").unit_labels_) == [r"J\xe4rvi", r"\xa3uk"]

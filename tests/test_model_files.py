import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

import neurocomp as nc

IRIS = load_iris(as_frame=True).data


@pytest.fixture
def path(tmp_path):
    nc.save(nc.SOM((3, 5), n_epochs=2).fit(IRIS), tmp_path / "map.ncz")
    return tmp_path / "map.ncz"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["model.json"])
    change(document, members)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {**members, "model.json": json.dumps(document)}.items():
            archive.writestr(name, content)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "options",
    [
        {"shape": (3, 5), "scale": "std", "radius": (2, 1), "schedule": ("linear", "inverse")},
        {"shape": np.int64(7), "topology": "ring", "metric": "minkowski", "p": np.inf},
        {"topology": nc.Lattice.from_positions(np.eye(4)), "scale": [1, 2, 3, 4]},
        {"shape": 2, "init": IRIS[:2], "algorithm": "online", "metric": "cosine"},
        {"random_state": np.random.RandomState(0), "init": "sample"},
    ],
)
def test_a_model_comes_back_whole(tmp_path, options):
    X = IRIS.astype(np.float32)
    som = nc.SOM(n_epochs=3, **options).fit(X)
    nc.save(som, tmp_path / "map")
    loaded = nc.load(tmp_path / "map")
    assert vars(loaded).keys() == vars(som).keys()
    assert loaded.weights_.dtype == np.float32
    assert_array_equal(loaded.feature_names_in_, X.columns)
    assert_array_equal(
        nc.Codebook.load(tmp_path / "map").nearest(X, 2), som.codebook_.nearest(X, 2)
    )
    for method in ("transform", "score_samples", "topographic_error"):
        assert_array_equal(getattr(loaded, method)(X), getattr(som, method)(X))
    assert_array_equal(loaded.partial_fit(X).weights_, som.partial_fit(X).weights_)
    assert_array_equal(loaded.fit(X).weights_.shape, som.weights_.shape)


def test_a_format_1_file_opens():
    som = nc.load(Path(__file__).parent / "data/format1/som.ncz")
    assert som.lattice_.shape == (3, 4) and som.scale == "std"
    assert som.quantization_error(IRIS) == pytest.approx(0.564978, abs=1e-6)
    assert som.partial_fit(IRIS).n_steps_seen_ == 61 * 150


def test_far_offset_prototypes_win_at_distance_zero_after_reloading(rng, tmp_path):
    W = rng.normal(size=(300, 4)) + 1e8
    nc.save(nc.Codebook(W), tmp_path / "book.ncz")
    units, distances = nc.load(tmp_path / "book.ncz").nearest(W)
    assert_array_equal(units[:, 0], np.arange(300))
    assert not distances.any()


def test_a_function_is_not_saved_but_can_be_given_again(path):
    def flat(distance, radius):
        return 1.0 * (distance <= radius)

    som = nc.SOM(4, neighbourhood=flat).fit(IRIS)
    nc.save(som, path)
    loaded = nc.load(path)
    assert_array_equal(loaded.predict(IRIS), som.predict(IRIS))
    with pytest.raises(ValueError, match="'flat' was not saved"):
        loaded.partial_fit(IRIS)
    loaded.set_params(neighbourhood=flat).partial_fit(IRIS)
    assert_array_equal(loaded.weights_, som.partial_fit(IRIS).weights_)


def test_a_failed_save_leaves_the_earlier_file(path, monkeypatch):
    before, som = path.read_bytes(), nc.SOM(2).fit(IRIS)
    with pytest.raises(NotFittedError):
        nc.save(nc.SOM(), path)
    with pytest.raises(TypeError, match="not a registered network"):
        nc.save(path, som)

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*map\.ncz"):
        nc.save(som, path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_saving_keeps_permissions_and_follows_links(path):
    path.chmod(0o600)
    (link := path.with_name("link")).symlink_to(path)
    nc.save(nc.SOM(2).fit(IRIS), link)
    assert nc.load(path).shape == 2 and path.stat().st_mode & 0o777 == 0o600


def test_a_damaged_file_is_refused_by_name_or_reads_right(path, rng):
    whole, weights, n_refused = path.read_bytes(), nc.load(path).weights_, 0
    for at in rng.integers(len(whole), size=150):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                assert_array_equal(nc.load(path).weights_, weights)
            except nc.ModelFileError as error:
                n_refused += "map.ncz" in str(error)
    assert n_refused > 250


def state(document):
    return document["state"]["dict"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda doc, _: doc.update(format=2), "newer neurocomp"),
        (lambda doc, _: doc.update(network="os.system"), "Unknown network"),
        (lambda doc, _: state(doc).update(n_features_in_=9), "do not fit together"),
        (lambda doc, _: state(doc).pop("lattice_"), "damaged"),
        (
            lambda doc, _: state(doc)["lattice_"]["lattice"]["dict"].update(shape=99),
            "differ in size",
        ),
        (lambda doc, _: state(doc)["lattice_"]["lattice"]["dict"].update(shape=10**12), "limit"),
        (lambda _, files: files.update({"1.npy": npy(np.array([print]))}), "1.npy"),
        (lambda _, files: files.update({"1.npy": npy(np.zeros(9999))[:200]}), "does not fill"),
        (lambda _, files: files.update({"1.npy": npy(np.zeros(12_000_000))}), "far larger"),
    ],
)
def test_an_unsound_file_is_refused(path, change, message):
    rewrite(path, change)
    with pytest.raises(nc.ModelFileError, match=f"map.ncz.*{message}"):
        nc.load(path)


def test_a_codebook_loads_with_numpy_alone(path):
    script = f"""
import sys, neurocomp as nc
nc.Codebook.load({str(path)!r}).winners([[1, 2, 3, 4]] * 99999)
assert not {{"sklearn", "scipy", "pandas", "pluggy", "threadpoolctl"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)

"""The packages under plugins/, installed for real and found by their entry points."""

import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import neurocomp as nc

PLUGINS = sorted((Path(__file__).parents[1] / "plugins").iterdir())


@pytest.fixture
def source(monkeypatch):
    def load(name):
        monkeypatch.syspath_prepend(PLUGINS[0].parent / name)
        return import_module("neurocomp_" + name.replace("-", "_"))

    return load


def test_installed_plugins_keep_their_contracts_and_work_on_the_command_line(tmp_path, rng):
    copies = [shutil.copytree(folder, tmp_path / folder.name) for folder in PLUGINS]
    install = [
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        "site",
    ]
    subprocess.run([sys.executable, "-m", "pip", *install, *copies], cwd=tmp_path, check=True)
    np.savetxt(
        tmp_path / "data.csv", rng.random((80, 3)), delimiter=",", header="a,b,c", comments=""
    )
    settings = ["--network lateral-feedback", "--neighbourhood cauchy --schedule root"]
    settings += [f"--topology {name}" for name in ("sphere", "mobius", "cube --shape 2x3x4")]
    script = f"""
import neurocomp as nc
from neurocomp.cli.app import app
for name in {[folder.name for folder in PLUGINS]}:
    nc.testing.check_plugin(name)
for i, options in enumerate({settings}):
    views = f"--picture {{i}}.png" + (f" --report {{i}}.html" if i else "")
    app(f"fit data.csv -o {{i}}.ncz {{options}} {{views}}".split(), standalone_mode=False)
    app(f"predict {{i}}.ncz data.csv -o {{i}}.csv".split(), standalone_mode=False)
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(["site", *sys.path])}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert [len(list(tmp_path.glob(f"?.{suffix}"))) for suffix in ("png", "html", "csv")] == [
        5,
        4,
        5,
    ]
    assert nc.load(tmp_path / "4.ncz").umatrix().shape == (2, 3, 4)  # without its plugin


def test_the_sphere_has_twelve_pentagons_and_no_border(source):
    lattice = source("sphere").sphere(162)
    assert_array_equal(np.bincount(np.bincount(lattice.edges.ravel())), [0, 0, 0, 0, 0, 12, 150])


def test_the_mobius_strip_joins_its_ends_upside_down(source):
    assert_array_equal(source("mobius").mobius((3, 5)).neighbours(0), [1, 5, 6, 9, 14])


def test_the_cube_is_in_three_dimensions(source):
    lattice = source("cube").cube((2, 3, 4))
    assert_array_equal(lattice.positions[23], [3, 2, 1])
    assert lattice.distances(0)[23] == pytest.approx(14**0.5)


def test_known_lateral_feedback_steps(source):
    network = source("lateral-feedback").LateralFeedbackMap
    W = [[1, 0], [0.8, 0.6], [0.6, 0.8], [0, 1], [-0.6, 0.8]]
    model = network(5, n_epochs=1, learning_rate=0.5, init=W).fit([[0.6, 0.8]])
    assert_allclose(model.codebook_.weights[1], [0.720439, 0.693519], atol=1e-6)
    saturated = {"excitation": 9}  # the one unit's activity reaches the ceiling of 2
    model = network(1, "malsburg", 1, 0.1, saturated, [[0.5, 0.5]]).fit([[1, 0]])
    assert_allclose(model.codebook_.weights[0], [0.583333, 0.416667], atol=1e-6)


@pytest.mark.parametrize(
    ("check", "function", "message"),
    [
        (
            "topology",
            lambda shape: nc.Lattice.from_positions(np.random.default_rng().random((5, 2))),
            "different",
        ),
        ("topology", lambda shape: nc.Lattice.from_positions([0, 1, 2], [(0, 1)]), "no neighbour"),
        ("neighbourhood", lambda distance, radius: 2 / (1 + distance), "above 1"),
        ("neighbourhood", lambda distance, radius: 0.1 + distance / 99, "more than the winner"),
        (
            "neighbourhood",
            lambda distance, radius: 1 - distance / distance.max(),
            "its own distance",
        ),
        ("schedule", lambda start, end, progress: start * (1 - progress), "it gives"),
        ("schedule", lambda start, end, progress: start * (end / start) ** progress, "failed"),
        (
            "schedule",
            lambda start, end, progress: np.linspace(start, end, len(progress)),
            "own progress",
        ),
        ("plugin", "absent", "Is it installed"),
    ],
)
def test_the_contract_checks_catch_faults(check, function, message):
    with pytest.raises(nc.PluginError, match=message):
        getattr(nc.testing, f"check_{check}")(function)

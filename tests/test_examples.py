"""The worked examples, run as scripts."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a script in an empty folder, and return what its "name: value" lines say."""
    monkeypatch.chdir(tmp_path)

    def run_script(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return dict(re.findall(r"(.+): (.+)", capsys.readouterr().out))

    return run_script


def test_demo(run):
    assert float(run("demo", "new/digits.html")["Topographic error"]) < 0.15
    assert Path("new/digits.png").read_bytes().startswith(b"\x89PNG")
    assert "Handwritten digits" in Path("new/digits.html").read_text("utf-8")


def test_penguins(run, reference_data):
    said = run("penguins", reference_data / "tabular/penguins.csv")
    assert said["Penguins without any measurement"] == "2 of 344"
    assert float(said["Adjusted Rand index of 3 clusters against the species"]) > 0.85
    by_map, by_means = (float(said[name]) for name in said if name.startswith("Error of"))
    assert by_map < 0.75 * by_means


def test_cytometry(run, reference_data):
    said = run("cytometry", reference_data / "cytometry/flowsom_ff.npz")
    assert float(said["Ward purity"]) > 0.95
    assert float(said["Average F-measure"]) > 0.75


def test_rainfall(run, reference_data):
    said = run("rainfall", reference_data / "climate/gpcp_anom_jja.txt")
    pattern = {year: name for name in said if "Pattern" in name for year in said[name].split()}
    assert sorted(map(int, pattern)) == list(range(1979, 2012))
    assert pattern["1994"] == pattern["1997"] != pattern["1998"] == pattern["2010"]


def test_typewriter(run):
    said = run("typewriter")
    assert float(said["Frames right by the tuned map"]) > float(said["Frames right by the map"])
    assert float(said["Words right by the tuned map"]) > 0.8
    parts = runpy.run_path(str(EXAMPLES / "typewriter.py"))
    assert parts["transcribe"]("aaaabaaooooaoo") == "ao"
    assert parts["transcribe"]("aaaaa_____aaaaa") == "aa"
    tone = np.sin(2 * np.pi * 1000 * np.arange(1000) / parts["RATE"])
    assert set(parts["spectra"](tone).argmax(axis=1)) == {2}


def test_robot_arm(run):
    said = run("robot_arm")
    assert float(said["Mean miss after the coarse move"]) < 0.01
    assert float(said["Mean miss after the fine move"]) < 0.001
    assert float(said["Miss of a target out of reach"]) >= 1


def test_anomalies(run):
    alarms, hasty_alarms, found = map(float, run("anomalies").values())
    assert alarms < 0.1 < hasty_alarms and found > 0.7


def test_unfolding(run):
    assert float(run("unfolding")["Topographic error"]) < 0.05
    with Image.open("unfolding.gif") as film:
        assert film.n_frames == 11


def test_growing_gas(run):
    assert run("growing_gas")["Shapes found"] == "3"


def test_character_reader(run):
    said = run("character_reader")
    assert float(said["Letters right"]) > 0.95 and said["Read"] == "COMPETITION"

"""The worked examples, run as scripts."""

import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a script in an empty folder, and return what its "name: value" lines say."""
    monkeypatch.chdir(tmp_path)

    def run_script(name, argument):
        monkeypatch.setattr(sys, "argv", [name, str(argument)])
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

import io
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin

import neurocomp as nc
from neurocomp import registry
from neurocomp.cli import main, training

# The command turns warnings into lines, which the tests then read.
pytestmark = pytest.mark.filterwarnings("always::UserWarning")

FEATURES = ["length", "mass", "ratio"]
FIT = "fit birds.csv -o map.ncz --shape 3x5 --seed 1"


@pytest.fixture(autouse=True)
def birds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    values = rng.normal([40, 4000, 0], [5, 800, 1], size=(60, 3)).round(2)
    frame = pd.DataFrame(values, columns=FEATURES)
    frame.insert(0, "id", [f"{i:03}" for i in rng.permutation(60)])
    frame["kind"] = rng.choice(["NA", "king, large"], 60)
    frame.to_csv("birds.csv", index=False)
    return frame


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        assert main(command.split()) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run


def rows_of(output):
    return pd.read_csv(io.StringIO(output.out), dtype={"id": str}, keep_default_na=False)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_fit_equals_the_library_with_standard_scaling(run, birds):
    output = run(FIT)
    som = nc.SOM(shape=(3, 5), scale="std", random_state=1).fit(birds[FEATURES])
    assert_array_equal(nc.load("map.ncz").weights_, som.weights_)
    assert output.err == ""
    assert output.out.splitlines() == [
        "Using 3 columns: length, mass, ratio",
        "Left out (named like an identifier): id",
        "Left out (text): kind",
        "Trained som (3x5, 15 units) on 60 rows",
        f"Quantization error: {som.quantization_error(birds[FEATURES]):.4g}",
        f"Topographic error: {som.topographic_error(birds[FEATURES]):.4g}",
        "Wrote map.ncz",
    ]


def test_options_reach_the_network(run):
    run(
        "fit birds.csv -o map.ncz --shape 9 --topology ring --neighbourhood bubble --steps 50 "
        "--algorithm online --radius 3,1 --learning-rate 0.1 --schedule linear,inverse --jobs 1 "
        "--metric minkowski --p 3 --scale none --init sample --seed 0 --set shuffle=False"
    )
    expected = nc.SOM(
        shape=9,
        topology="ring",
        neighbourhood="bubble",
        algorithm="online",
        n_steps=50,
        radius=(3, 1),
        learning_rate=0.1,
        schedule=("linear", "inverse"),
        metric="minkowski",
        p=3,
        init="sample",
        shuffle=False,
        random_state=0,
        n_jobs=1,
    )
    assert nc.load("map.ncz").get_params() == expected.get_params()


def test_roles_of_columns(run, birds):
    output = run(f"{FIT} --label KIND --weight mass --ignore ratio,id")
    assert "Left out (ignored): id, ratio" in output.out
    som = nc.SOM(shape=(3, 5), scale="std", random_state=1)
    som.fit(birds[["length"]], sample_weight=birds["mass"])
    assert_array_equal(nc.load("map.ncz").weights_, som.weights_)


def test_another_network_needs_no_code_in_the_command(run, monkeypatch, birds):
    class Labelled(ClassifierMixin, BaseEstimator):
        def __init__(self, n_units=1):
            self.n_units = n_units

        def fit(self, X, y):
            self.labels_ = y
            return self

    saved = []
    stand_in = SimpleNamespace(resolve=lambda kind, name: Labelled)
    monkeypatch.setattr(training, "registry", stand_in)
    monkeypatch.setattr(registry, "name_of_network", lambda cls: "labelled")
    monkeypatch.setattr(training, "save", lambda model, path: saved.append(model))
    fit = "fit birds.csv -o map.ncz --network labelled"

    run(f"{fit} --label kind --set n_units=4")
    assert saved[0].n_units == 4
    assert list(saved[0].labels_) == list(birds["kind"])
    assert "--label" in run(fit, 1).err
    assert "no parameter shape; it takes n_units" in run(f"{fit} --shape 2x2", 1).err
    assert "no row weights" in run(f"{fit} --label kind --weight mass", 1).err
    assert "no U-matrix" in run(f"{fit} --picture u.png", 1).err


def test_progress_is_shown_on_a_terminal_only(monkeypatch):
    assert not training.make_network("som", {}).verbose
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert training.make_network("som", {}).verbose


@pytest.mark.parametrize(("name", "start"), [("u.PNG", b"\x89PNG"), ("u.svg", b"<?xml")])
def test_picture(run, name, start):
    run(f"{FIT} --picture {name}")
    assert Path(name).read_bytes().startswith(start)


def test_predict_matches_names_and_keeps_rows(run, birds):
    run(FIT)
    new = birds.iloc[::-1, ::-1].rename(columns={"mass": "MASS "})
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    output = run("predict map.ncz new.csv")

    som, rows, X = nc.load("map.ncz"), rows_of(output), birds[FEATURES][::-1]
    assert list(rows) == ["kind", "id", "unit", "x", "y", "distance"]
    assert_array_equal(rows[["kind", "id"]], new[["kind", "id"]])
    assert_array_equal(rows["unit"], som.predict(X))
    assert_allclose(rows[["x", "y"]], som.transform(X))
    assert_allclose(rows["distance"], -som.score_samples(X))

    assert run("predict map.ncz new.csv -o rows.csv").out == ""
    assert Path("rows.csv").read_text() == output.out


def test_predict_without_shared_names(run, birds):
    run(FIT)
    expected = rows_of(run("predict map.ncz birds.csv"))["unit"]
    birds.to_csv("bare.csv", index=False, header=False)
    assert "no header row, so no column is named" in run("predict map.ncz bare.csv", 1).err
    output = run("predict map.ncz bare.csv --columns column2,column3,column4")
    assert_array_equal(rows_of(output)["unit"], expected)
    assert "has 3 features" in run("predict map.ncz bare.csv --columns column2", 1).err


def test_predict_with_a_map_trained_on_an_array(run, birds):
    X = birds[FEATURES].to_numpy()
    som = nc.SOM(shape=(2, 3)).fit(X)
    nc.save(som, "map.ncz")
    assert_array_equal(rows_of(run("predict map.ncz birds.csv"))["unit"], som.predict(X))


def test_predict_does_not_clobber_a_users_column(run, birds):
    run(FIT)
    birds.assign(unit="kg").to_csv("new.csv", index=False)
    output = run("predict map.ncz new.csv")
    rows = rows_of(output)
    assert list(rows)[2:] == ["unit", "map_unit", "map_x", "map_y", "map_distance"]
    assert set(rows["unit"]) == {"kg"}
    assert "start with map_" in output.err


def test_user_text_stays_text(run, birds):
    name = r"[/bold]$\oops$"
    birds.rename(columns={"mass": name, "id": "\x1b[2J"}).assign(kind="=1+1").to_csv(
        "birds.csv", index=False
    )
    said = run(f"{FIT} --picture u.png").out
    assert name in said
    assert "\x1b" not in said
    assert name in run("info map.ncz").out
    assert set(rows_of(run("predict map.ncz birds.csv"))["kind"]) == {"'=1+1"}


def test_gaps(run, birds):
    birds.loc[[4, 9], "mass"] = birds.loc[9, "ratio"] = np.nan
    birds.to_csv("birds.csv", index=False)
    gaps = "2 of 60 rows, first in row 6: mass (2), ratio (1)"

    refusal = run(FIT, 1).err
    assert gaps in refusal
    assert "--drop-incomplete" in refusal
    assert "on 58 rows" in run(f"{FIT} --drop-incomplete").out

    output = run("predict map.ncz birds.csv")
    assert gaps in output.err
    lines = output.out.splitlines()[1:]
    assert [i for i, line in enumerate(lines) if line.endswith(",-1,,,")] == [4, 9]

    birds.assign(mass=np.nan).to_csv("birds.csv", index=False)
    assert set(rows_of(run("predict map.ncz birds.csv"))["unit"]) == {-1}


def test_info_plugins_and_version(run):
    run(FIT)
    lines = run("info map.ncz").out.splitlines()
    assert {"Network: som (3x5, 15 units)", "  mass", "  scale: std"} <= set(lines)
    words = run("plugins").out.split()
    assert {"hexagonal", "gaussian", "linear", "som", nc.instruction_set()} <= set(words)
    assert run("--version").out == f"neurocomp {nc.__version__}\n"


def test_a_warning_is_one_line(run):
    (line,) = run(f"{FIT} --learning-rate 0.5").err.splitlines()
    assert line.startswith("warning: ")
    assert "learning" in line


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv -o map.ncz", "absent.csv: No such file"),
        (f"{FIT} --topology hexagnal", "hexagonal"),
        (f"{FIT} --network smo", "som"),
        (f"{FIT} --label knid", "did you mean 'kind'"),
        (f"{FIT} --epochs -1", "n_epochs"),
        ("info birds.csv", "birds.csv"),
        ("predict birds.csv map.ncz", "birds.csv"),
        ("predict map.ncz birds.csv -o map.ncz", "also an input"),
        ("predict map.ncz birds.csv -o birds.csv", "also an input"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(run, command, message):
    run(FIT)
    before = files()
    (line,) = run(command, 1).err.splitlines()
    assert line.startswith("error: ")
    assert message in line
    assert files() == before


@pytest.mark.parametrize("option", ["--shape 3by5", "--radius big", "--set shuffle", "--nope"])
def test_bad_usage(run, option):
    assert option.split()[0] in run(f"{FIT} {option}", 2).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o birds.csv", "also an input"),
        ("-o alias.csv", "also an input"),
        ("-o absent/map.ncz", "no folder"),
        ("-o .", "is a folder"),
        ("-o u.png --picture ./u.png", "also another output"),
        ("-o map.ncz --picture u.doc", "a picture ends in"),
    ],
)
def test_bad_outputs_are_refused_before_training(run, options, message):
    os.link("birds.csv", "alias.csv")
    output = run(f"fit birds.csv {options}", 1)
    assert message in output.err
    assert output.out == ""


@pytest.mark.parametrize("step", ["save", "_draw"])
@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [(OSError("disk full"), 1, "error: disk full\n"), (KeyboardInterrupt(), 130, "")],
)
def test_a_late_failure_leaves_both_outputs(run, monkeypatch, step, failure, status, message):
    def fail(*_):
        raise failure

    Path("map.ncz").write_text("earlier map")
    Path("u.png").write_text("earlier picture")
    before = files()
    monkeypatch.setattr(training, step, fail)
    assert run(f"{FIT} --picture u.png", status).err == message
    assert files() == before


def test_a_closed_pipe_is_quiet(run):
    run(FIT)
    command = [sys.executable, "-m", "neurocomp", "predict", "map.ncz", "birds.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_help_imports_nothing_heavy():
    script = "import sys, neurocomp.cli as c; c.main(['fit', '--help']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "--drop-incomplete" in words
    assert not {"pandas", "sklearn", "scipy", "matplotlib"} & set(words)

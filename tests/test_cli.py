import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin, RegressorMixin

import neurocomp as nc
from neurocomp.cli import main, showing, training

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


class StandIn(BaseEstimator):
    def __init__(self, n_units=1):
        self.n_units = n_units

    def fit(self, X, y=None):
        self.rows_, self.targets_ = np.asarray(X), y
        self.n_features_in_ = X.shape[1]
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.array(X.columns, object)
        return self


class Recaller(StandIn):
    def predict(self, X):
        return self.targets_[cdist(X, self.rows_).argmin(axis=1)]


class Classifier(ClassifierMixin, Recaller):
    pass


class OnMap(Classifier):
    def __init__(self, topology="hexagonal"):
        self.topology = topology

    def fit(self, X, y):
        som = nc.SOM((3, 4), self.topology).fit(X)
        self.lattice_, self.codebook_ = som.lattice_, som.codebook_
        return super().fit(X, y)


class Regressor(RegressorMixin, Recaller):
    pass


class Clusterer(ClusterMixin, StandIn):
    def predict(self, X):
        return (np.asarray(X)[:, 0] > 40).astype(int)


class Transformer(StandIn):
    def transform(self, X):
        return np.asarray(X)[:, : self.n_units]


@pytest.fixture
def fit_with(run):
    class Plugin:
        @nc.hookimpl
        def neurocomp_networks(self):
            networks = Classifier, OnMap, Regressor, Clusterer, Transformer
            return {network.__name__: network for network in networks}

    nc.register(plugin := Plugin())
    yield lambda options, status=0: run(f"fit birds.csv -o map.ncz --network {options}", status)
    nc.unregister(plugin)


def test_classifier(run, fit_with, birds):
    assert "values are missing" in fit_with("Classifier --label kind", 1).err
    birds["kind"] = birds["kind"].replace("NA", "=gentoo")
    birds.to_csv("birds.csv", index=False)
    assert "Accuracy on the training rows: 1" in fit_with("Classifier --label kind --size 4").out
    assert nc.load("map.ncz").n_units == 4
    birds.loc[3, "mass"] = np.nan
    birds.to_csv("birds.csv", index=False)
    rows = rows_of(run("predict map.ncz birds.csv"))
    assert list(rows) == ["id", "kind", "prediction"]
    assert list(rows["prediction"]) == list(rows["kind"].mask(rows.index == 3, ""))


def test_any_network_on_a_lattice_has_views(fit_with):
    fit_with("OnMap --label id --picture u.png --report map.html")
    assert Path("u.png").read_bytes().startswith(b"\x89PNG")
    assert "birds.csv" in Path("map.html").read_text("utf-8")


def test_regressor(run, fit_with, birds):
    birds.to_csv("birds.csv", index=False, sep=";", decimal=",")
    assert "R2 on the training rows: 1" in fit_with("Regressor --label ratio").out
    assert_array_equal(rows_of(run("predict map.ncz birds.csv"))["prediction"], birds["ratio"])
    assert "'king, large' is not a number" in fit_with("Regressor --label kind", 1).err


def test_clusterer_and_transformer(run, fit_with, birds):
    fit_with("Clusterer")
    assert_array_equal(rows_of(run("predict map.ncz birds.csv"))["cluster"], birds["length"] > 40)
    fit_with("Transformer --size 2")
    rows = rows_of(run("predict map.ncz birds.csv"))
    assert_array_equal(rows[["component1", "component2"]], birds[["length", "mass"]])
    assert "has none" in run("export map.ncz -o map.cod", 1).err
    assert "no lattice" in run("report map.ncz birds.csv -o map.html", 1).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("Classifier", "--label"),
        ("Clusterer --shape 2x2", "no parameter shape; it takes n_units"),
        ("Clusterer --weight mass", "no row weights"),
        ("Clusterer --picture u.png", "no lattice"),
        ("Clusterer --report u.html", "no lattice"),
        ("som --size 9", "use --shape"),
    ],
)
def test_what_a_network_lacks_is_an_error(fit_with, options, message):
    assert message in fit_with(options, 1).err


@pytest.mark.parametrize("network", sorted(nc.registry.available("networks")))
def test_every_built_in_network_fits_and_predicts(run, rng, network):
    X = rng.integers(2, size=(60, 6))  # some networks take only bits
    X[:, 0] = 1
    pd.DataFrame(X, columns=list("abcdef")).assign(y=X[:, 1]).to_csv("bits.csv", index=False)
    run(f"fit bits.csv -o map.ncz --label y --network {network}")
    assert network in run("info map.ncz").out
    rows = rows_of(run("predict map.ncz bits.csv"))
    assert list(rows["y"]) == list(X[:, 1])
    assert rows.shape[1] > 1


def test_sparse_rows(run, fit_with):
    X = np.eye(4)[[0, 1, 2, 3, 0, 1]] * 3
    Path("train.svm").write_text("".join(f"{i % 2} {i % 4}:3\n" for i in range(6)))
    Path("narrow.svm").write_text("0 1:3\n")
    Path("wide.svm").write_text("0 1:3 9:1\n")
    assert "sparse, with 6 values" in run("fit train.svm -o map.ncz --shape 2x3").out
    units = nc.load("map.ncz").predict(X)
    assert_array_equal(rows_of(run("predict map.ncz train.svm"))["unit"], units)
    assert list(rows_of(run("predict map.ncz narrow.svm"))["unit"]) == [units[1]]
    assert "left out 1 value" in run("predict map.ncz wide.svm").err

    run("fit train.svm -o map.ncz --network Classifier")
    assert list(rows_of(run("predict map.ncz train.svm"))["prediction"]) == [0, 1] * 3


def test_export_and_use_other_formats(run, birds):
    run(FIT)
    expected = rows_of(run("predict map.ncz birds.csv"))
    for name in ("map.cod", "map.wts"):
        assert "other tools" in run(f"export map.ncz -o {name}").err
        assert rows_of(run(f"predict {name} birds.csv")).equals(expected)
    run("predict map.ncz birds.csv -o rows.csv.gz")
    assert_array_equal(pd.read_csv("rows.csv.gz")["unit"], expected["unit"])
    run("predict map.ncz birds.csv -o rows.bm")
    assert Path("rows.bm").read_text().startswith("%3 5\n%60\n")
    matches = np.loadtxt("rows.bm", comments="%")
    assert_array_equal(matches.T, [range(60), *np.divmod(expected["unit"].to_numpy(), 5)])


def test_predict_gives_the_labels_of_a_calibrated_map(run):
    Path("map.cod").write_text("2 rect 2 1 bubble\n0 0 low\n9 9 high\n")
    Path("new.dat").write_text("2\n8 x\n1 2\n")
    assert list(rows_of(run("predict map.cod new.dat"))["unit_label"]) == ["high", "low"]


def test_progress_is_shown_on_a_terminal_only(monkeypatch):
    assert not training.make_network("som", {}).verbose
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert training.make_network("som", {}).verbose


@pytest.mark.parametrize(("name", "start"), [("u.PNG", b"\x89PNG"), ("u.svg", b"<?xml")])
def test_picture(run, name, start):
    run(f"{FIT} --picture {name}")
    assert Path(name).read_bytes().startswith(start)


def test_report(run, birds):
    birds.insert(0, "name", [f"bird {i} </script>" for i in range(60)])
    birds.loc[4, "mass"] = np.nan
    birds.to_csv("birds.csv", index=False)
    run(f"{FIT} --label kind --report fit.html")
    birds.iloc[:, ::-1].to_csv("birds.csv", index=False)
    run("report map.ncz birds.csv --label kind -o later.html")
    expected = nc.plot.report(
        nc.load("map.ncz"),
        birds[FEATURES],
        labels=birds["kind"].replace("NA", None),
        names=birds["name"],
        title="birds.csv",
    )
    assert Path("fit.html").read_text("utf-8") == Path("later.html").read_text("utf-8") == expected

    run(f"{FIT} --ignore name --drop-incomplete --report fit.html")
    assert "bird 4 " not in Path("fit.html").read_text("utf-8")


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


def test_gaps(run, fit_with, birds):
    birds.loc[4, "mass"] = birds.loc[9, FEATURES] = np.nan
    birds.to_csv("birds.csv", index=False)
    gaps = "2 of 60 rows, first in row 6: length (1), mass (2), ratio (1)"

    assert "on 58 rows" in run(f"{FIT} --drop-incomplete").out
    assert "--drop-incomplete" in run(f"{FIT} --weight mass", 1).err
    assert gaps in run(FIT).out
    som = nc.SOM(shape=(3, 5), scale="std", random_state=1).fit(birds[FEATURES])
    output = run("predict map.ncz birds.csv")
    assert "1 of 60 rows, first in row 11" in output.err
    assert_array_equal(rows_of(output)["unit"], som.predict(birds[FEATURES]))
    assert output.out.splitlines()[10].endswith(",-1,,,")

    assert gaps in fit_with("Clusterer", 1).err
    fit_with("Clusterer --drop-incomplete")
    assert list(np.flatnonzero(rows_of(run("predict map.ncz birds.csv"))["cluster"] < 0)) == [4, 9]
    birds.assign(mass=np.nan).to_csv("birds.csv", index=False)
    assert "can answer for no row" in run("predict map.ncz birds.csv", 1).err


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
        ("export map.ncz -o map.doc", "the formats are .cod"),
        ("report map.ncz birds.csv -o birds.csv", "also an input"),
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
        ("-o map.ncz --picture u.doc", "must end in .png or"),
    ],
)
def test_bad_outputs_are_refused_before_training(run, options, message):
    os.link("birds.csv", "alias.csv")
    output = run(f"fit birds.csv {options}", 1)
    assert message in output.err
    assert output.out == ""


@pytest.mark.parametrize(("module", "step"), [(training, "save"), (showing, "draw")])
@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [(OSError("disk full"), 1, "error: disk full\n"), (KeyboardInterrupt(), 130, "")],
)
def test_a_late_failure_leaves_both_outputs(
    run, monkeypatch, module, step, failure, status, message
):
    def fail(*_):
        raise failure

    Path("map.ncz").write_text("earlier map")
    Path("u.png").write_text("earlier picture")
    before = files()
    monkeypatch.setattr(module, step, fail)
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


def test_the_printed_error_follows_the_weights(run):
    Path("w.csv").write_text("x,w\n0.5,3\n4.5,1\n")  # the unit is at 1.5
    said = run("fit w.csv -o w.ncz --weight w --shape 1 --scale none").out
    assert "Quantization error: 1.5\n" in said


def test_a_column_s_name_may_hold_a_line_break():
    Path("w.csv").write_text('"body\nmass",b\n0.5,3\n4.5,1\n')
    assert main(["fit", "w.csv", "-o", "w.ncz", "--columns", "body\nmass"]) == 0
    assert list(nc.load("w.ncz").feature_names_in_) == ["body mass"]


def test_a_folder_loses_no_text_to_its_encoding(run):
    Path("texts").mkdir()
    Path("texts/program").write_bytes(b"\x7fELF\0\xff")
    for number, text in enumerate(["Łódź café", "red ship", "blue ship"]):
        Path(f"texts/{number}.txt").write_text(text, "cp1250")
    assert "0.txt: '\\xa3" in run("documents texts", status=1).err
    said = run("documents texts --encoding cp1250 --query café").out
    assert "Mapped 3 documents" in said and "0.txt" in said


def test_measurements_are_no_classes_and_text_is_no_number(run, birds):
    fit = "fit birds.csv -o map.ncz --network"
    assert "'ratio' holds measurements" in run(f"{fit} glvq --label ratio", 1).err
    assert "holds text" in run(f"{fit} som-regressor --label kind", 1).err
    assert "Did you mean" not in run(f"{fit} kmeans", 1).err
    birds.assign(dose=[0.5, 1.5] * 30).to_csv("birds.csv", index=False)
    run(f"{fit} glvq --label dose")
    assert nc.load("map.ncz").classes_.tolist() == ["0.5", "1.5"]


@pytest.mark.parametrize("network", ["som-classifier", "som-regressor"])
def test_supervised_maps_learn_from_rows_without_a_label(run, birds, network):
    birds["size"] = (birds["mass"] // 1000).where(birds.index % 3 == 0)
    birds.to_csv("birds.csv", index=False)
    output = run(f"{FIT} --network {network} --label size --report map.html").out
    assert "unlabelled rows: values are missing in 40 of 60" in output
    som = nc.SOM((3, 5), scale="std", random_state=1).fit(birds[FEATURES])
    assert_array_equal(nc.load("map.ncz").weights_, som.weights_)


def test_fit_writes_no_model_over_a_table(run):
    Path("rows.csv").write_text("kept")
    assert "-o names the model" in run("fit birds.csv -o rows.csv", 1).err
    assert Path("rows.csv").read_text() == "kept"


def test_fit_counts_the_categories_that_appear(run):
    output = run("fit birds.csv -o map.ncz --network fuzzy-art").out
    assert f"fuzzy-art ({nc.load('map.ncz').n_categories_} categories)" in output


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/null")
def test_any_output_can_be_thrown_away(run):
    for name in ("a.ncz", "a.html", "a.pdf", "a.png", "a.csv.gz"):
        Path(name).symlink_to(os.devnull)
    run("fit birds.csv -o a.ncz")
    for option in ("--report a.html", "--picture a.pdf", "--picture a.png"):
        run(f"{FIT} {option}")
    run("predict map.ncz birds.csv -o a.csv.gz")
    assert Path("a.ncz").is_char_device()

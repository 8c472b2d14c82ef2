"""Damaged input gives a clear error or a sound result. `make fuzz` goes on for longer.

The input at fault stays in the test's temporary folder, even after a crash.
"""

import gzip
import io
import itertools
import os
import shlex
import time
from pathlib import Path
from random import Random

import damage
import numpy as np
import pandas as pd
import pytest
from harness import questions
from sklearn.base import is_classifier

import neurocomp as nc
from neurocomp import apps
from neurocomp.cli import main
from neurocomp.io import table_pieces
from neurocomp.io.texts import read_text_table

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("memory_cap")]

MODELS = sorted(Path(__file__).parent.glob("data/format1/*.ncz"))


@pytest.fixture
def fuzz(request, tmp_path, monkeypatch):
    """Call `use` on damaged copies of a file: `count` of them, or for this test's share of time."""
    monkeypatch.chdir(tmp_path)
    share = float(os.environ.get("NEUROCOMP_FUZZ_SECONDS", 0)) / len(request.session.items)

    def fuzz(name, content, ways, use, count):
        path, end = tmp_path / name, time.monotonic() + share
        path.write_bytes(content)
        assert use(path), "the whole file must be accepted"
        random = Random(request.node.name + os.environ.get("NEUROCOMP_FUZZ_SEED", ""))
        for number in itertools.count():
            if number >= count and time.monotonic() >= end:
                break
            path.write_bytes(random.choice(ways)(content, random))
            use(path)

    return fuzz


def attempt(function, *arguments, naming=""):
    """The result, or None after an error of our own wording."""
    try:
        return function(*arguments)
    except ValueError as error:
        assert naming in str(error)
        return None


def use_model(path):
    if (model := attempt(nc.load, path, naming=path.name)) is None:
        return False
    if isinstance(model, nc.Codebook):
        return model.winners(np.ones((1, model.n_features)))
    X = np.random.default_rng(0).random((9, model.n_features_in_))
    y = np.resize(model.classes_, 9) if is_classifier(model) else X[:, 0]

    def ask(model):
        for question in questions(model):
            answer = attempt(getattr(model, question), X)
            assert answer is None or isinstance(answer, tuple) or len(answer) == len(X)

    ask(model)
    if hasattr(model, "umatrix"):
        attempt(model.umatrix)
    if hasattr(model, "partial_fit"):
        attempt(model.partial_fit, X, y)
    nc.save(model, again := path.with_name("again.ncz"))
    ask(nc.load(again))
    return True


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_model_files(fuzz, model):
    fuzz("m.ncz", model.read_bytes(), [damage.any_bytes] + 9 * [damage.archive], use_model, 40)


@pytest.mark.parametrize(
    "options",
    [
        {"topology": nc.Lattice.from_edges(3, [(0, 1), (1, 2)]), "metric": "minkowski", "p": 3},
        {"topology": nc.Lattice.from_positions(np.eye(3)), "algorithm": "online"},
    ],
    ids=["edges", "positions"],
)
def test_maps_on_other_lattices(fuzz, options):
    nc.save(nc.SOM(n_epochs=1, random_state=0, **options).fit(np.eye(4)), "m.ncz")
    fuzz("m.ncz", Path("m.ncz").read_bytes(), [damage.archive], use_model, 40)


@pytest.mark.parametrize("name", ["m.cod", "m.wts"])
def test_other_tools_maps(fuzz, name):
    som = nc.SOM((2, 3), "torus", scale="std", n_epochs=1)
    nc.save(som.fit(pd.DataFrame(np.eye(2), columns=["a", "b"])), name)
    fuzz(name, Path(name).read_bytes(), [damage.text], use_model, 100)


def test_compressed_images(fuzz, rng):
    def use(path):
        image = attempt(apps.CompressedImage.load, path, naming=path.name)
        assert image is None or image.decode().shape == tuple(image.shape)
        return image

    apps.compress_image(rng.integers(0, 256, (5, 6, 3), np.uint8), 16, 2).save("a.ncq")
    fuzz("a.ncq", Path("a.ncq").read_bytes(), [damage.archive], use, 100)


CSV = b'id,kind,a,b\n7,"x, y",1.5,20\n3,z,NA,7\n9,x,0.25,9\n1,x,-2,1e3\n'
TABLES = {
    "t.csv": CSV,
    "european.csv": b"Title\n\nname;a;b\n;mm;g\nAda;1,5;1.200,5\nBo;(2);7\nCy;0;9\nTotal;2;3\n",
    "t.txt": b"# a b c\n1.5 2 3\n4.5  1 6\n7 8.5 0\n",
    "t.dat": b"2\n#n a b\n1 x k weight=3\n2 4e1 fixed=1,2 big bird\n3 5\n",
    "t.lrn": b"%2\n%4\n%9\t1\t1\t3\n%Key\ta\tb\tkind\n7\t1.5\tNaN\t2\n9\t2.5\t6\t1\n",
    "t.bm": b"%2 3\n%2\n0 1 2\n1 0 1\n",
    "t.svm": b"+1 1:0.5 2:1 4:2\n-1 2:3\n2.5\n",
    "t.csv.gz": gzip.compress(CSV, mtime=0),
}


def use_table(path):
    if (table := attempt(nc.read_table, path, naming=path.name)) is not None:
        values = table.features
        assert values.shape[0] == len(table.others) and 0 not in values.shape
        if isinstance(values, pd.DataFrame):
            assert set(values.dtypes) == {np.dtype(float)} and not np.isinf(values).any(axis=None)
    return table


@pytest.mark.parametrize("name", TABLES)
def test_text_tables(fuzz, name):
    fuzz(name, TABLES[name], [damage.text], use_table, 60)


@pytest.mark.parametrize("name", ["t.npy", "t.parquet", "t.xlsx", "t.fcs"])
def test_binary_tables(fuzz, name):
    frame, file = pd.read_csv(io.BytesIO(CSV)), io.BytesIO()
    if name == "t.npy":
        np.save(file, frame[["a", "b"]])
    elif name == "t.parquet":
        pytest.importorskip("pyarrow")
        frame.to_parquet(file)
    elif name == "t.xlsx":
        pytest.importorskip("python_calamine")
        frame.to_excel(file, index=False)
    else:
        pytest.importorskip("flowio").create_fcs(file, [0.5, 2, 3, 1.5], ["Time", "FSC-A"])
    ways = [damage.worksheet] if name == "t.xlsx" else [damage.any_bytes, damage.in_place]
    fuzz(name, file.getvalue(), ways, use_table, 40)


def test_a_table_in_pieces_has_the_whole_table_s_values(fuzz, monkeypatch):
    def use(path):
        options = {"columns": ["a", "b"]}
        whole = attempt(lambda: nc.read_table(path, **options))
        pieces = attempt(list, table_pieces.read_pieces(path, **options), naming=path.name)
        if whole and pieces:
            joined = pd.concat([piece.features for piece in pieces])
            pd.testing.assert_frame_equal(joined, whole.features, check_index_type=False)
        return pieces

    monkeypatch.setattr(table_pieces, "PIECE_CHARACTERS", 20)
    fuzz("t.csv", CSV, [damage.text], use, 30)


def test_tables_of_texts(fuzz):
    def use(path):
        documents = attempt(read_text_table, path, naming=path.name)
        assert documents is None or all(isinstance(text, str) for text in documents.texts)
        return documents

    fuzz("t.csv", b'topic,body\nsea,"a ship,\nsails"\nsky,a comet\n', [damage.text], use, 60)


def test_tsplib(fuzz):
    def use(path):
        if problem := attempt(apps.read_tsplib, path, naming=path.name):
            order = np.arange(len(problem.cities))
            assert 0 <= apps.tour_length(problem.cities, order, problem.metric) < np.inf
        return problem

    header = b"NAME : a\nTYPE : TSP\nDIMENSION : 3\nEDGE_WEIGHT_TYPE : GEO\nNODE_COORD_SECTION\n"
    fuzz("a.tsp", header + b"1 1.5 2\n2 30 4\n3 5 6e1\nEOF\n", [damage.text], use, 300)


@pytest.mark.parametrize(
    "options",
    [
        "--shape 2x3 --radius 2,1 --schedule linear,inverse --seed 0 --set p=2 --set 'scale=[1,2]'",
        "--columns a,b --label kind --separator , --decimal . --header-row 1 --encoding utf-8",
    ],
    ids=["network", "table"],
)
def test_command_lines(fuzz, capsys, options):
    def use(path):
        arguments = os.fsdecode(path.read_bytes()).split("\0")
        status = main(["fit", "t.csv", "-o", "m.ncz", "--epochs", "1", *arguments])
        assert status == 0 or "error: " in capsys.readouterr().err.lower()
        return status == 0

    def one_value(content, random):
        words = content.split(b"\0")
        at = random.randrange(len(words)) | 1
        words[at] = damage.text(words[at], random)
        return b"\0".join(words)

    Path("t.csv").write_bytes(CSV)
    fuzz("arguments", "\0".join(shlex.split(options)).encode(), [one_value], use, 40)

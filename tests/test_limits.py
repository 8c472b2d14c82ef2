"""What lies past docs/limits.md is refused before memory is taken for it."""

import gzip
import io
import json
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from damage import unzipped, zipped
from harness import NETWORKS, examples, in_a_child, linux_only, make
from numpy.lib import format as npy

import neurocomp as nc
from neurocomp import apps
from neurocomp.cli.app import app

pytestmark = [linux_only, pytest.mark.usefixtures("memory_cap")]

MAP = unzipped((Path(__file__).parent / "data/format1/som.ncz").read_bytes())
ROWS = b"1,2\n" * (1 << 20)
SIZES = ("shape", "n_units", "max_units", "n_prototypes", "n_components")


def assert_refused(task, message):
    def refused():
        import resource

        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        with pytest.raises(ValueError, match=message):
            task()
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 400_000  # kB

    assert in_a_child(refused) == 0


@pytest.mark.parametrize("name", [n for n in NETWORKS if set(SIZES) & set(make(n).get_params())])
def test_a_huge_network(name):
    for size in set(SIZES) & set(make(name).get_params()):
        model = make(name, **{size: (100_000, 100_000) if size == "shape" else 10**10})
        assert_refused(lambda model=model: model.fit(*examples(model, 30, 4)), f"limit|{size}")


@pytest.mark.parametrize(
    "model",
    [
        nc.SOM((1000, 1000)),
        nc.NeuralGas(10**6),
        nc.CompetitiveLearning(10**6),
        nc.GLVQ(relevance="matrix"),
        nc.RunningMoments(),
        nc.Sanger(100_000),
    ],
    ids=repr,
)
def test_too_many_weights(model):
    X = np.random.default_rng(0).random((6, 100_000))
    assert_refused(lambda: model.fit(X, [0, 1] * 3), "limit|too ")


def declaring(shape, dtype="<f8"):
    header = {"descr": dtype, "fortran_order": False, "shape": shape}
    npy.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


def huge_lattice():
    document = json.loads(MAP["model.json"])
    document["state"]["dict"]["lattice_"]["lattice"]["dict"]["shape"] = [100_000, 100_000]
    return zipped(MAP | {"model.json": json.dumps(document)})


def far_cell(place):
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    book.active[place] = 1.5
    book.save(file := io.BytesIO())
    return file.getvalue()


def swollen_workbook():
    with zipfile.ZipFile(file := io.BytesIO(far_cell("A1")), "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/media/image1.png", b"")
        book.filelist[-1].file_size = 1 << 31
    return file.getvalue()


MODEL_FILES = {
    "array.ncz": lambda: zipped(MAP | {"0.npy": declaring((100_000, 100_000))}),
    "empty-texts.ncz": lambda: zipped(MAP | {"0.npy": declaring((10**6, 10**5), "<U0")}),
    "lattice.ncz": huge_lattice,
    "json.ncz": lambda: zipped({"model.json": "[" + "[]," * 10**6 + "0]"}, zipfile.ZIP_DEFLATED),
    "bzip2.ncz": lambda: zipped(MAP, zipfile.ZIP_BZIP2),
    "map.cod": lambda: b"2 hexa 100000 100000 bubble\n1 2\n",
    "map.wts": lambda: b"%100000 100000\n%2\n1 2\n",
}
TABLES = {
    "t.csv.gz": lambda: gzip.compress(ROWS) * 2000,
    "t.csv.xz": lambda: lzma.compress(ROWS, preset=1) * 2000,
    "bzip2.zip": lambda: zipped({"t.csv": "1,2\n"}, zipfile.ZIP_BZIP2),
    "t.npy": lambda: declaring((10**6, 10**5)),
    "t.npy.gz": lambda: gzip.compress(declaring((10**6, 10**5))),
    "empty-texts.npy": lambda: declaring((10**6, 10**5), "<U0"),
    "far-cell.xlsx": lambda: far_cell("XFD1048576"),
    "swollen.xlsx": swollen_workbook,
    "empty-lines.csv": lambda: (b"1.5," * 2000 + b"2\n") * 40 + b"\n" * 10**6,
    "long-row.csv": lambda: b"a,b\n1.5,2\n2.5,1\n" + b"1," * 3000 + b"2\n" + b"1.5,2\n" * 10**6,
    "t.svm": lambda: b"1 2000000000:1\n",
}


@pytest.mark.parametrize("name", [*MODEL_FILES, *TABLES])
def test_a_small_file_that_stands_for_a_huge_one(tmp_path, name):
    (path := tmp_path / name).write_bytes((MODEL_FILES | TABLES)[name]())
    read = nc.load if name in MODEL_FILES else nc.read_table
    causes = "limit|does not fill|larger than|Deflate|header says|more cells"
    assert_refused(lambda: read(path), f"{name}.*({causes})")


def test_parquet_is_held_to_its_declared_cells(tmp_path, monkeypatch):
    pytest.importorskip("pyarrow")
    pd.DataFrame({"a": np.full(10**6, 1.5)}).to_parquet(tmp_path / "t.parquet")
    assert len(nc.read_table(tmp_path / "t.parquet").features) == 10**6
    monkeypatch.setattr("neurocomp.io.sources.CELL_ALLOWANCE", 1000)
    assert_refused(lambda: nc.read_table(tmp_path / "t.parquet"), "1,000,000 rows by 1 col")


def test_a_small_file_that_stands_for_a_huge_image(tmp_path):
    tile, codes = np.zeros((1, 32, 32, 3), np.uint8), np.zeros((2000, 2000), np.uint8)
    apps.CompressedImage(tile, codes, (64_000, 64_000, 3)).save(tmp_path / "a.ncq")
    command = ["decompress", str(tmp_path / "a.ncq"), "-o", str(tmp_path / "a.png")]
    assert_refused(lambda: app(command), "limit")


def test_a_very_long_number(tmp_path):
    (tmp_path / "t.csv").write_text(f"a,b\n1.5,2\n2.5,1\n{'1' * 200_000}x,2\n")
    assert_refused(lambda: nc.read_table(tmp_path / "t.csv"), "not a number")

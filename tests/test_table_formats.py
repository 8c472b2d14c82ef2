import bz2
import gzip
import lzma
import sys
import zipfile
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from neurocomp import read_table
from neurocomp.io import sources

CSV = b"name;a;b\nAda;1,5;20\nBo;NA;7\nCy;0,25;9\n"
VALUES = [[1.5, 20], [np.nan, 7], [0.25, 9]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name, content, **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(name, **options)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed(suffix, module):
    packed = module.compress(CSV)
    assert_array_equal(read(f"t.csv.{suffix}", packed).features, VALUES)
    for damaged in (packed[:-12], CSV):
        with pytest.raises(ValueError, match=r"t\.csv.*cannot be unpacked"):
            read(f"t.csv.{suffix}", damaged)


def test_zip_takes_the_format_of_its_only_file():
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("data/t.svm", "1 0:2\n")
        archive.writestr("__MACOSX/._t.svm", "junk")
    assert read_table("t.zip").features.toarray().tolist() == [[2]]
    with zipfile.ZipFile("t.zip", "a") as archive:
        archive.writestr("other.csv", CSV)
    with pytest.raises(ValueError, match="holds 2 files"):
        read_table("t.zip")


def test_unpacking_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(sources, "UNPACKED_ALLOWANCE", 1000)
    with pytest.raises(ValueError, match="unpacks to more than the limit"):
        read("t.csv.gz", gzip.compress(b"1,2\n" * 1_000_000))


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "u1", "?"])
def test_npy(rng, dtype):
    array = (rng.random((6, 3)) * 3).astype(int).astype(dtype)
    np.save("t.npy", array)
    for table in (read_table("t.npy"), read("t.npy.gz", gzip.compress(Path("t.npy").read_bytes()))):
        assert_array_equal(table.features, array)
        assert list(table.features.index) == [1, 2, 3, 4, 5, 6]
    labels = read_table("t.npy", label="column3").labels
    assert list(labels) == [str(int(value)) for value in array[:, 2]]


def test_npy_with_named_fields():
    np.save("t.npy", np.array([("Ada", 7, 1.5)], [("name", "U5"), ("id", "i4"), ("x", "f4")]))
    table = read_table("t.npy")
    assert table.features.to_dict("list") == {"x": [1.5]}
    assert table.others.to_dict("list") == {"name": ["Ada"], "id": ["7"]}


@pytest.mark.parametrize(
    ("array", "message"),
    [(np.zeros((2, 2, 2)), "shape"), (np.array([{}]), "as NumPy"), (np.zeros((0, 2)), "no rows")],
)
def test_bad_npy(array, message):
    np.save("t.npy", array)
    with pytest.raises(ValueError, match=message):
        read_table("t.npy")


def test_parquet():
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame(
        {
            "a": [1.5, np.nan, 0.25],
            "b": pd.array([20, None, 9], "Int64"),
            "vector": [[1.0, 2.5], None, [3.0, 4.5]],
            "grade": pd.Categorical(["1", "2", "1"]),
            "when": pd.date_range("2021-01-01", periods=3),
            "name": ["Ada", None, "Cy"],
        },
        pd.Index([40, 7, 9], name="tag"),
    )
    frame.to_parquet("t.parquet")
    table = read_table("t.parquet")
    assert list(table.features) == ["a", "b", "vector_1", "vector_2"]
    assert_array_equal(table.features, [[1.5, 20, 1, 2.5], [np.nan] * 4, [0.25, 9, 3, 4.5]])
    assert list(table.left_out) == ["tag", "grade", "when", "name"]
    assert table.others.loc[2].tolist() == ["7", "2", "2021-01-02", ""]


def test_excel():
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    rows = [["Ada", 1.5, 20, date(2021, 3, 4)], ["Bo", "n/a", 7], ["Cy", 0.25, "9"]]
    for row in [[], ["Survey, 2021"], ["name", "a", "b", "seen"], *rows]:
        book.active.append(row)
    second = book.create_sheet("more")
    second.append(["x", "y"])
    second.append([1.234, "2,5"])
    book.save("t.xlsx")

    with pytest.warns(UserWarning, match="first of the sheets Sheet, more"):
        table = read_table("t.xlsx")
    assert_array_equal(table.features, VALUES)
    assert list(table.features.index) == [4, 5, 6]
    assert table.left_out == {"name": "text", "seen": "text"}
    assert_array_equal(read_table("t.xlsx", sheet="more", decimal=",").features, [[1.234, 2.5]])
    with pytest.raises(ValueError, match="the sheets are Sheet, more"):
        read_table("t.xlsx", sheet="less")


def test_excel_passes_over_a_hidden_sheet_and_knows_dates_by_their_format():
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append([1, 2])
    shown, book.active.sheet_state = book.create_sheet("shown"), "hidden"
    formats = ["General", "d-mmm-yy", "yyyy-mm-dd hh:mm", "[$-409]mmmm d", "h:mm"]
    for row in ["abcde", *([serial] * 5 for serial in (44_197, 45_000.5, 44_300))]:
        shown.append(list(row))
        for cell, number_format in zip(shown[shown.max_row], formats, strict=True):
            cell.number_format = number_format
    book.active = shown
    book.save("t.xlsx")
    assert read_table("t.xlsx").features.to_dict("list") == {"a": [44_197, 45_000.5, 44_300]}


def test_fcs(rng):
    flowio = pytest.importorskip("flowio")
    events = rng.random((5, 3), np.float32)
    with open("t.fcs", "wb") as file:
        flowio.create_fcs(file, events.ravel().tolist(), ["Time", "FSC-A", "PE-A"], ["", "", "CD4"])
    table = read_table("t.fcs")
    assert list(table.features) == ["FSC-A", "CD4"]
    assert_array_equal(table.features, events[:, 1:])


def test_real_fcs(reference_data):
    pytest.importorskip("flowio")
    table = read_table(reference_data / "cytometry/ff.fcs")
    assert_array_equal(
        table.features, np.load(reference_data / "cytometry/flowsom_ff.npz")["X"][:, 1:]
    )


@pytest.mark.parametrize(
    ("name", "library"),
    [("t.parquet", "pyarrow.parquet"), ("t.xlsx", "python_calamine"), ("t.fcs", "flowio")],
)
def test_a_damaged_file_and_a_missing_extra_are_named(monkeypatch, name, library):
    pytest.importorskip(library)
    with pytest.raises(ValueError, match=f"{name}: it cannot be read as"):
        read(name, CSV)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=r"neurocomp\[files\]"):
        read_table(name)


@pytest.mark.parametrize("name", ["t.svm", "train.txt"])
def test_libsvm_stays_sparse_and_keeps_its_indices(name):
    table = read(name, "+1 1:0.5 2:1 4:2\n-1 2:3\n2.5\n")
    assert table.features.nnz == 4
    assert_array_equal(table.features.toarray(), [[0, 0.5, 1, 0, 2], [0, 0, 3, 0, 0], [0] * 5])
    assert list(table.labels) == ["1", "-1", "2.5"]
    assert list(table.numeric_labels()) == [1, -1, 2.5]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("1 2000000000:1\n", {}, "beyond the limit"),
        ("1 a:b\n", {}, "as libsvm"),
        ("1 0:1\n", {"ignore": ["a"]}, "no named columns"),
    ],
)
def test_bad_libsvm(content, options, message):
    with pytest.raises(ValueError, match=message):
        read("t.svm", content, **options)


def test_som_pak():
    content = "# note\n2\n#n id mass\n1 x # weight=3\n\n2 4e1 fixed=1,2 big bird\n3 5\n"
    table = read("t.dat", content)
    assert list(table.features) == ["id", "mass"]
    assert_array_equal(table.features, [[1, np.nan], [2, 40], [3, 5]])
    assert table.labels.to_dict() == {4: "#", 6: "big bird", 7: ""}
    assert list(table.weights) == [3, 1, 1]
    assert list(table.others["fixed"]) == ["", "1,2", ""]
    assert read_table("t.dat", ignore=["weight"]).weights is None


def test_a_count_of_rows_is_no_som_pak_header():
    assert read("t.txt", "2\n1.5 2 3\n4.5 1 6\n").features.shape == (2, 3)
    assert_array_equal(read("t.dat", "1\n2.5\n0.5\n").features, [[1], [2.5], [0.5]])


def test_lrn():
    header = "# note\n%2\n%5\n%9\t1\t0\t1\t3\n%Key\tbody mass\tskip\tb\tkind\n"
    table = read("t.lrn", header + "7\t1.5\t3\tNaN\t2\n9\t2.5\t4\t6\t1\n")
    assert list(table.features) == ["body mass", "b"]
    assert_array_equal(table.features, [[1.5, np.nan], [2.5, 6]])
    assert list(table.labels) == ["2", "1"]
    assert list(table.others["Key"]) == ["7", "9"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_words_and_gaps_among_the_numbers_of_other_tools(end):
    lrn = "%2\n%3\n%9 1 3\n%k a c\n007 {} #x\n\n08 0.1 é\n".replace("\n", end)
    for gap in ("NaN", "?"):
        table = read("t.lrn", lrn.format(gap))
        assert_array_equal(table.features, [[np.nan], [0.1]])
        assert table.others.to_dict("index") == {
            5: {"k": "007", "c": "#x"},
            7: {"k": "08", "c": "é"},
        }
    with pytest.raises(ValueError, match="row 5, column 'a': 'big' is not a number"):
        read("t.lrn", lrn.format("big"))
    table = read("t.dat", "2\nx 1 x\n2 x  fox  box \n3 4 \n".replace("\n", end))
    assert_array_equal(table.features, [[np.nan, 1], [2, np.nan], [3, 4]])
    assert list(table.labels) == ["x", "fox box", ""]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.dat", "2\n1 2\n3\n", "row 3 has 1 values, but the header says 2"),
        ("t.dat", "2\n1 2\n3 big\n", "row 3: .*'big'"),
        ("t.dat", "2\n#n a\n1 2\n", "1 names for 2 features"),
        ("t.lrn", "%3\n%2\n%9 1\n%k a\n1 2\n", "says 3 rows, but there are 1"),
        ("t.lrn", "%1\n%3\n%9 1 1\n%k a b\n1 2\n", "does not describe the 2 columns"),
        ("t.lrn", "%2\n%2\n%9 1\n%k a\n1 2\n2\n", "row 6 has 1 cells"),
    ],
)
def test_bad_files_of_other_tools(name, content, message):
    with pytest.raises(ValueError, match=message):
        read(name, content)


@pytest.mark.parametrize(
    ("name", "shape", "n_labels"),
    [
        ("som_pak/ex.dat", (3840, 5), 0),
        ("som_pak/users/iris.data", (150, 4), 3),
        ("som_pak/users/animals_13.dat", (16, 13), 16),
        ("lvq_pak/ex1.dat", (1962, 20), 20),
        ("climate/gpcp_anom_jja.txt", (33, 1152), 33),
        ("esom/Hepta.lrn", (212, 3), 0),
        ("esom/Hepta.cls", (212, 1), 0),
        ("esom/Hepta.bm", (212, 2), 0),
        ("esom/Hepta.umx", (50, 82), 0),
        ("astro/SDSS_MGS.train", (5000, 19), 0),
    ],
)
def test_real_files(reference_data, name, shape, n_labels):
    table = read_table(reference_data / name)
    assert table.features.shape == shape
    assert (0 if table.labels is None else table.labels.nunique()) == n_labels


def test_somoclu_examples_agree(reference_data):
    plain, lrn, svm = (
        read_table(reference_data / f"somoclu/rgbs.{s}") for s in ("txt", "lrn", "svm")
    )
    assert_allclose(lrn.features, plain.features)
    assert_allclose(svm.features.toarray(), plain.features)
    assert svm.labels is None

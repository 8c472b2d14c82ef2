"""The commands on files that are read in pieces, against the same files read whole."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import neurocomp as nc
from neurocomp.cli import inputs, main, training
from neurocomp.io import table_pieces

pytestmark = pytest.mark.filterwarnings("always::UserWarning")


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 3)).round(3), columns=list("abc"))
    frame.iloc[::30, 1] = frame.iloc[100:260] = np.nan
    return frame.assign(w=rng.integers(3, size=400), note=rng.choice(["é", "x\ny\nz"], 400))


def in_pieces(monkeypatch):
    for name, size in {"LARGE_FILE": 0, "PIECE_CHARACTERS": 900, "PIECE_CELLS": 250}.items():
        monkeypatch.setattr(table_pieces, name, size)
    for module in (training, inputs):
        monkeypatch.setattr(module, "read_table", None)


@pytest.mark.parametrize("options", ["", "--drop-incomplete --algorithm online"])
@pytest.mark.parametrize("data", ["t.csv", "t.tsv", "t.parquet", "t.npy"])
def test_pieces_give_the_bits_of_the_whole(frame, monkeypatch, data, options):
    frame.to_csv("t.csv", index=False)
    frame.to_csv("t.tsv", index=False, sep="\t", decimal=",", encoding="utf_16")
    frame.to_parquet("t.parquet", row_group_size=170)
    np.save("t.npy", frame[list("abcw")].to_records(index=False))

    def run(name):
        fit = f"fit {data} -o {name}.ncz --shape 3x4 --epochs 3 --seed 0 --weight w {options}"
        assert main(fit.split()) == main(f"predict {name}.ncz {data} -o {name}.csv".split()) == 0
        return nc.load(f"{name}.ncz")

    whole = run("whole")
    in_pieces(monkeypatch)
    pieces = run("pieces")
    assert_array_equal(pieces.weights_, whole.weights_)
    assert list(pieces.feature_names_in_) == list("abc")
    assert Path("pieces.csv").read_bytes() == Path("whole.csv").read_bytes()


def test_a_late_fault_is_named_by_its_row_and_leaves_no_file(frame, monkeypatch, capsys):
    frame = frame.astype({"c": object})
    frame.loc[350, "c"] = "oops"
    Path("t.csv").write_text(frame.to_csv(index=False).replace("\n,,,", "\n\n,,,"), "utf_8")
    assert main(["fit", "t.csv", "-o", "map.ncz"]) == 1
    expected = capsys.readouterr().err
    assert "row 512, column 'c'" in expected
    in_pieces(monkeypatch)
    assert main(["fit", "t.csv", "-o", "map.ncz"]) == 1
    assert capsys.readouterr().err == expected
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_the_command_goes_on_from_its_checkpoint(frame, capsys):
    frame.to_csv("t.csv", index=False)
    fit = "fit t.csv --shape 3x4 --init random --checkpoint fit.ncz -o"
    assert main(f"{fit} one.ncz".split()) == main(f"{fit} two.ncz".split()) == 0
    assert_array_equal(nc.load("one.ncz").weights_, nc.load("two.ncz").weights_)  # with no seed
    assert main(f"{fit} three.ncz --epochs 3".split()) == 1
    assert "differs in its n_epochs" in capsys.readouterr().err


@pytest.mark.parametrize("size", range(8, 60, 3))
def test_only_the_file_s_last_row_can_hold_totals(tmp_path, monkeypatch, recwarn, size):
    monkeypatch.setattr(table_pieces, "PIECE_CHARACTERS", size * 3)
    for kinds in (["a", "b", "c", "d", "Sum"] * 4 + ["e"], ["a", "b", "c"] * 7 + ["Total"]):
        (path := tmp_path / "t.csv").write_text("kind,x\n" + "".join(f"{k},1.5\n" for k in kinds))
        pieces = table_pieces.read_pieces(path)
        assert [kind for piece in pieces for kind in piece.others["kind"]] == kinds[:21]
    assert [str(each.message) for each in recwarn] == ["left out row 23, which holds totals"]

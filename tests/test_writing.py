"""A full disk, or kill -9, while any of our files is written leaves the earlier file whole."""

import errno
import os
import signal
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from harness import in_a_child, linux_only
from PIL import Image

import neurocomp as nc
from neurocomp.cli import main
from neurocomp.cli.app import app

pytestmark = [linux_only, pytest.mark.filterwarnings("ignore:This format has no field")]

FIT = "fit t.csv --shape 2x3 --epochs 1 --seed 0 -o"
COMMANDS = [
    f"{FIT} out.ncz",
    f"{FIT} out.ncz --report out.html",
    f"{FIT} out.ncz --picture out.svg",
    *(f"export m.ncz -o out.{kind}" for kind in ("cod", "cod.gz", "wts", "umx", "h", "onnx")),
    *(f"predict m.ncz t.csv -o out.{kind}" for kind in ("csv", "csv.xz", "bm")),
    "report m.ncz t.csv -o out.html",
    "tsp t.csv --tries 1 --seed 0 -o out.csv",
    "palette a.png --colours 64 -o out.png",
    "compress a.png -o out.ncq",
    "decompress a.ncq -o out.png",
    "documents texts.csv --seed 0 -o out.html",
]
ROWS = np.random.default_rng(0).random((30, 2))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("inputs")):
        np.savetxt("t.csv", ROWS, delimiter=",")
        Path("texts.csv").write_text("text\nred cat\nred dog\nblue ship\nblue sea\n")
        Image.fromarray((ROWS * 255).astype(np.uint8)).save("a.png")
        assert main(f"{FIT} m.ncz".split()) == main(["compress", "a.png", "-o", "a.ncq"]) == 0
    return folder


@pytest.fixture(autouse=True)
def folder(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in inputs.iterdir():
        Path(path.name).symlink_to(path)


def limit_files(size, kill=False):
    """Writing past `size` bytes then fails, as on a full disk, or ends the process by SIGKILL."""
    import resource

    signal.signal(signal.SIGXFSZ, lambda *_: kill and os.kill(os.getpid(), signal.SIGKILL))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("command", COMMANDS)
def test_commands(command):
    if command.endswith("onnx"):
        pytest.importorskip("onnx")
    outputs = [Path(word) for word in command.split() if word.startswith("out.")]
    assert main(command.split()) == 0
    all_but_the_end = max(path.stat().st_size for path in outputs) - 10
    for path in outputs:
        path.write_text("earlier")
    files = set(os.listdir())

    def on_a_full_disk():
        limit_files(all_but_the_end)
        with pytest.raises(OSError, match=r"out\.") as failure:
            app(command.split())
        assert failure.value.errno == errno.EFBIG

    def killed():
        limit_files(all_but_the_end // 2, kill=True)
        app(command.split())

    assert in_a_child(on_a_full_disk) == 0
    assert set(os.listdir()) == files
    assert in_a_child(killed) == -signal.SIGKILL
    assert {path.read_text() for path in outputs} == {"earlier"}


@pytest.mark.parametrize("kill", [False, True])
def test_a_fit_that_dies_while_writing_its_checkpoint_goes_on_from_the_one_before(kill):
    som = nc.SOM((3, 4), n_epochs=6, random_state=0)

    def dying():
        with pytest.raises(OSError, match=r"c\.ncz"):
            som.fit(ROWS, checkpoint="c.ncz", callback=lambda _: limit_files(500, kill))

    assert in_a_child(dying) == (-signal.SIGKILL if kill else 0)
    assert nc.load("c.ncz").n_steps_seen_ == len(ROWS)
    resumed = som.fit(ROWS, checkpoint="c.ncz").weights_
    np.testing.assert_array_equal(resumed, som.fit(ROWS).weights_)

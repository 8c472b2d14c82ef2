"""The readers, the writers and the commands."""

import contextlib
import io
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import dump_svmlight_file

import neurocomp as nc
from benchmarks.everything.inputs import Inputs
from neurocomp.cli import main
from neurocomp.io.models import WRITERS

Case = Callable[[Inputs], Callable[[], Any]]  # prepares a job, outside the timing


def _write_text(path: Path, header: str, rows: np.ndarray, separator: str = " ") -> None:
    np.savetxt(path, rows, "%.7g", separator, header=header, comments="")


def _numbered(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([np.arange(1, len(rows) + 1), rows])


def _write_lrn(d: Inputs, path: Path) -> None:
    names = ["key", *d.frame]
    types = "\t".join("9" + "1" * d.X.shape[1])
    header = f"% {d.n_rows}\n% {len(names)}\n% {types}\n% " + "\t".join(names)
    _write_text(path, header, _numbered(d.X), "\t")


def _write_fcs(d: Inputs, path: Path) -> None:
    import flowio

    with path.open("wb") as file:
        flowio.create_fcs(file, d.X.ravel().tolist(), list(d.frame))


def _write_tsp(d: Inputs, path: Path) -> None:
    header = f"TYPE: TSP\nDIMENSION: {len(d.cities)}\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION"
    _write_text(path, header, _numbered(1e5 * d.cities))


TABLES = {
    "rows.csv": lambda d, path: _write_text(path, ",".join(d.frame), d.X, ","),
    "rows.csv.gz": lambda d, path: _write_text(path, ",".join(d.frame), d.X, ","),
    "rows.dat": lambda d, path: _write_text(path, str(d.X.shape[1]), d.X),
    "rows.fcs": _write_fcs,
    "rows.libsvm": lambda d, path: dump_svmlight_file(d.X, d.labels, str(path)),
    "rows.lrn": _write_lrn,
    "rows.npy": lambda d, path: np.save(path, d.X),
    "rows.parquet": lambda d, path: d.frame.to_parquet(path),
    "rows.xlsx": lambda d, path: d.frame[: d.n_rows // 10].to_excel(path, index=False),
}
FILES = TABLES | {
    **{f"map{end}": lambda d, path: nc.save(d.som, path) for end in (".ncz", ".cod", ".wts")},
    "cities.tsp": _write_tsp,
    "image.ncq": lambda d, path: d.compressed.save(path),
    "image.png": lambda d, path: Image.fromarray(d.image).save(path),
    "texts.csv": lambda d, path: pd.DataFrame({"text": d.texts}).to_csv(path, index=False),
}
COMMANDS = {
    "compress": "image.png -o out.ncq --codes {d.n_units} --seed {d.seed}",
    "decompress": "image.ncq -o out.png",
    "documents": "texts.csv -o out.html --shape {d.side}x{d.side} --seed {d.seed}",
    "export": "map.ncz -o out.onnx",
    "fit": "rows.csv -o out.ncz --shape {d.side}x{d.side} --seed {d.seed}",
    "info": "map.ncz",
    "palette": "image.png -o out.png --seed {d.seed}",
    "plugins": "",
    "predict": "map.ncz rows.csv -o out.csv",
    "report": "map.ncz rows.csv -o out.html",
    "tsp": "cities.tsp -o out.csv --seed {d.seed}",
}


def path_of(d: Inputs, name: str) -> Path:
    """Inputs are written when they are first asked for."""
    return d.file(name, partial(FILES[name], d)) if name in FILES else d.folder / name


def _command(name: str, d: Inputs) -> Callable[[], None]:
    words = COMMANDS[name].format(d=d).split()
    arguments = [name, *(str(path_of(d, word)) if "." in word else word for word in words)]

    def run() -> None:
        said = io.TextIOWrapper(io.BytesIO(), "utf-8")
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
            if main(arguments):
                said.seek(0)
                raise RuntimeError(said.read())

    return run


def _python(*arguments: str) -> Case:
    command = [sys.executable, *arguments]
    return lambda d: partial(subprocess.run, command, check=True, capture_output=True)


def cases() -> Iterator[tuple[str, Case]]:
    from neurocomp.cli.app import app

    for name in TABLES:
        yield f"read_table {name[4:]}", lambda d, f=name: partial(nc.read_table, path_of(d, f))
    for end in (".ncz", *WRITERS):
        yield f"save {end}", lambda d, end=end: partial(nc.save, d.som, d.folder / f"out{end}")
    for end in (".ncz", ".cod", ".wts"):
        yield f"load {end}", lambda d, end=end: partial(nc.load, path_of(d, f"map{end}"))
    for command in app.registered_commands:
        name = command.callback.__name__
        yield f"neurocomp {name}", partial(_command, name)
    yield "python: import numpy", _python("-c", "import numpy")
    yield "python: import neurocomp", _python("-c", "import neurocomp; neurocomp.Codebook")
    yield "python: neurocomp --help", _python("-m", "neurocomp", "--help")

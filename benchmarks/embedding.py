"""One row at a time, from Python, Cython and C."""

import shutil
import subprocess
import sys
import tempfile
import timeit
from importlib import import_module
from pathlib import Path

import numpy as np

import neurocomp as nc
from benchmarks.measure import best_time, print_header, print_row
from benchmarks.workloads import mixture


def per_call(statement: str, **names: object) -> float:
    return 1e9 * min(timeit.repeat(statement, number=5000, repeat=7, globals=names)) / 5000


def compare(shape: tuple[int, int], n_features: int) -> None:
    in_c, in_cython = import_module("in_c"), import_module("in_cython")
    X = mixture(10_000, n_features)
    som = nc.SOM(shape, n_epochs=10).fit(X)
    book, W, live = som.codebook_, som.weights_, nc.LiveMap(som, radius=1)
    ours = per_call("book.winner(x)", book=book, x=X[0])
    parts = {"W": np.ascontiguousarray(-2 * W.T), "norms": (W * W).sum(axis=1)}
    theirs = per_call("(x @ W + norms).argmin()", x=X[0], **parts)
    units, wide = np.empty(len(X), np.longlong), X.astype(np.float64)
    loops = [
        lambda: in_cython.label(book.capsule(), X, units),
        lambda: in_c.count_novel(book.capsule(), wide, 1.0),
        lambda: in_cython.learn(live.capsule(), X, 0.01),
    ]
    latencies = [1e9 * best_time(loop, 0.1)[0] / len(X) for loop in loops]
    print_row(
        f"{shape[0]}x{shape[1]}, {n_features} features", ours, theirs, theirs / ours, *latencies
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(
            Path(__file__).parents[1] / "examples/embedding", folder, dirs_exist_ok=True
        )
        build = [sys.executable, "setup.py", "build_ext", "--inplace"]
        subprocess.run(build, cwd=folder, check=True, capture_output=True)
        sys.path.append(folder)
        columns = ["Cython, float32", "C, float64", "Update"]
        print_header("One row, ns", "Map", "`winner`", "NumPy", "Ratio", *columns)
        for shape, n_features in [((10, 10), 4), ((10, 10), 32), ((20, 20), 16), ((32, 32), 3)]:
            compare(shape, n_features)


if __name__ == "__main__":
    main()

"""Rows on disk, on a Dask cluster of this machine's cores, and on a device.

python -m benchmarks.large write FOLDER    # 9.6 GB, which the next two read
python -m benchmarks.large disk FOLDER
python -m benchmarks.large dask FOLDER
python -m benchmarks.large device [--device cuda]
"""

import argparse
import pickle
import re
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np

import neurocomp as nc
from benchmarks.measure import best_time, print_header, print_row

N_FEATURES, SHAPE, PIECE = 24, (20, 20), 1_000_000


def piece(number):
    """Like cytometry: 30 populations of unequal size."""
    centres = np.random.default_rng(0).normal(0, 3, (30, N_FEATURES)).astype(np.float32)
    rng = np.random.default_rng(1 + number)
    members = (30 * rng.random(PIECE) ** 2).astype(int)
    return centres[members] + rng.standard_normal((PIECE, N_FEATURES), np.float32)


def write(path, n_rows):
    table = np.lib.format.open_memmap(path, "w+", np.float32, (n_rows, N_FEATURES))
    for start in range(0, n_rows, PIECE):
        table[start : start + PIECE] = piece(start // PIECE)[: n_rows - start]
    table.flush()


def watched(job):
    """Seconds, the peak of the process's own memory in MB (not the file's pages), the result."""
    peaks, done = [], threading.Event()

    def watch():
        while not peaks or not done.wait(0.005):
            peaks.append(
                int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0])
            )

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    result = job()
    seconds = time.perf_counter() - start
    done.set()
    watcher.join()
    return seconds, max(peaks) * 1024 / 1e6, result


def disk(path):
    whole = np.load(path, "r")
    print_header("From a memory map", "Rows", "Job", "Seconds", "Own memory, MB")
    for table in (whole[: len(whole) // 10], whole):
        som, found = nc.SOM(SHAPE, n_epochs=3, scale="std"), {}
        for job in (
            "fit",
            "quantization_error",
            "topographic_error",
            "hits",
            "aggregate",
            "predict",
        ):
            arguments = (table, table[:, 0]) if job == "aggregate" else (table,)
            seconds, memory, found[job] = watched(partial(getattr(som, job), *arguments))
            print_row(f"{len(table):,}", job, seconds, memory)
        check(som, table, found["predict"], found["hits"])
    print("\nThe last rows' winners, the counts and the sums are right.")


def check(som, table, units, hits):
    last = table[-1000:, None].astype(float)
    nearest = np.square((last - som.weights_) / som.codebook_.scale).sum(axis=2).argmin(axis=1)
    assert np.array_equal(units[-1000:], nearest)
    assert hits.sum() == som.unit_sums_[:, -1].sum() == len(table)
    assert np.isclose(som.unit_sums_[:, 0].sum(), table[:, 0].sum(dtype=float), rtol=1e-9)


def load_piece(path, start, n_rows):
    return np.array(np.load(path, "r")[start : start + n_rows])


def timed_epochs(X):
    ends = [time.perf_counter()]
    som = nc.SOM(SHAPE, n_epochs=8, scale="std")
    som.fit(X, callback=lambda _: ends.append(time.perf_counter()))
    return ends[-1] - ends[0], float(np.mean(np.diff(ends[1:]))), som


def dask(path, n_rows=20_000_000, n_parts=8):
    import dask.array as da
    from dask import delayed, system
    from distributed import Client, LocalCluster, wait

    size = n_rows // n_parts
    print_header(f"{n_rows:,} rows in memory, 8 epochs", "On", "Fit, s", "An epoch, s")
    table = load_piece(path, 0, n_rows)
    *times, expected = min((timed_epochs(table) for _ in range(2)), key=lambda run: run[0])
    print_row("local threads", *times)
    del table
    with (
        LocalCluster(
            n_workers=system.CPU_COUNT,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster),
    ):
        parts = [delayed(load_piece)(path, start, size) for start in range(0, n_rows, size)]
        X = da.concatenate([da.from_delayed(part, (size, N_FEATURES), "f4") for part in parts])
        wait(X := X.persist())
        *times, som = min((timed_epochs(X) for _ in range(2)), key=lambda run: run[0])
        print_row(f"{system.CPU_COUNT} workers, {n_parts} parts", *times)
    print(f"\nLargest difference in a weight: {np.abs(som.weights_ - expected.weights_).max():.2g}")
    out, back = len(pickle.dumps(som.codebook_)), som.unit_sums_.nbytes
    print(f"The codebook is {out:,} bytes, and a part's sums {back:,}.")


def device(name):
    table = piece(0)
    print_header(f"{len(table):,} rows, 3 epochs", "Device", "Fit, s", "Predict, s")
    for each in ("cpu", name):
        som = nc.SOM(SHAPE, n_epochs=3, scale="std", device=each)
        print_row(each, *(best_time(partial(job, table))[0] for job in (som.fit, som.predict)))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large")
    parser.add_argument("job", choices=["write", "disk", "dask", "device"])
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    parser.add_argument("--rows", type=int, default=100_000_000, help="how many to write")
    parser.add_argument("--device", default="torch-cpu")
    options = parser.parse_args()
    path = options.folder.absolute() / "large.npy"
    jobs = {
        "write": partial(write, path, options.rows),
        "disk": partial(disk, path),
        "dask": partial(dask, path),
        "device": partial(device, options.device),
    }
    jobs[options.job]()


if __name__ == "__main__":
    main()

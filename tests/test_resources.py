"""Threads, interrupts, forks, memory and very long tables."""

import multiprocessing
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import sheet
from threadpoolctl import threadpool_limits

import neurocomp as nc
from neurocomp.core.threads import thread_count

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and files")


def test_thread_limits_are_honoured(monkeypatch):
    with threadpool_limits(1):
        assert thread_count(None) == 1
        assert thread_count(3) == 3
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count(None) == 1


def test_many_threads_share_a_codebook(rng):
    W, tables = sheet(rng, 900, 50), [sheet(rng, 4000, 50) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(nc.Codebook(W).winners, tables))
    assert_array_equal(found, [nc.Codebook(W).winners(X, n_jobs=1) for X in tables])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@linux_only
def test_threads_work_after_a_fork(rng):
    book, X = nc.Codebook(rng.random((500, 30))), rng.random((20_000, 30))
    winners = book.winners(X, n_jobs=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(book.winners, [X], {"n_jobs": 2}).get(60), winners)


def test_a_thread_that_outlives_the_main_one_can_still_work():
    script = """
import threading, numpy as np, neurocomp as nc
X = np.random.default_rng(0).random((5000, 60))
som = nc.SOM((30, 30), algorithm="online", n_epochs=1, n_jobs=2).fit(X)
def serve():
    threading.main_thread().join()
    print(som.partial_fit(X).hits(X).sum())
threading.Thread(target=serve).start()"""
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"5000"


def test_online_threads_that_outnumber_the_cores_give_the_same_map(rng, monkeypatch):
    X = rng.random((3000, 60))
    som = nc.SOM((30, 30), algorithm="online", n_epochs=2, random_state=0)
    alone = som.set_params(n_jobs=1).fit(X).weights_
    monkeypatch.setattr("neurocomp.core.threads._cores", lambda: 8)
    assert_array_equal(som.set_params(n_jobs=8).fit(X).weights_, alone)


@linux_only
@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_ctrl_c_stops_an_endless_fit_and_keeps_the_model(rng, algorithm):
    X = rng.random((50_000, 50), np.float32)
    som = nc.SOM((50, 50), algorithm=algorithm, n_epochs=0).fit(X)
    before = som.weights_
    threading.Timer(0.3, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        som.set_params(n_epochs=10**6).fit(X)
    assert som.weights_ is before


def test_no_array_of_rows_by_units_is_made(rng):
    X = rng.random((1_000_000, 6), np.float32)
    tracemalloc.start()
    som = nc.SOM((100, 100), n_epochs=1).fit(X)
    assert som.quantization_error(X) > 0 and som.topographic_error(X) > 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6


@linux_only
def test_a_table_of_more_than_two_to_the_31_values(tmp_path):
    n, d = 2**21 + 100, 1024
    X = np.memmap(tmp_path / "mostly-holes", np.uint8, "w+", shape=(n, d))
    X[-50:] = 7
    X[-25:] = 9
    som = nc.SOM(2, init=[[1] * d, [5] * d], radius=0, n_epochs=1).fit(X)
    assert_allclose(som.weights_, [[0] * d, [8] * d])
    assert_array_equal(som.unit_sums_[:, -1], [n - 50, 50])
    assert_array_equal(np.flatnonzero(som.predict(X)), np.arange(n - 50, n))

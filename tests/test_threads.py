"""The threads that share out a task."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import neurocomp as nc
from neurocomp.core.threads import run_split, run_together


def visits(n, cost, n_jobs, multiple):
    pieces = []
    run_split(lambda *piece: pieces.append(piece), n, cost, n_jobs, multiple)
    assert all(start % multiple == 0 for start, _ in pieces)
    return sorted(item for piece in pieces for item in range(*piece))


def test_every_item_is_done_once_whoever_else_is_asking(rng):
    jobs = [(n, 10 ** rng.uniform(2, 9), *rng.integers(1, 9, 2).tolist()) for n in range(0, 900, 3)]
    with ThreadPoolExecutor(3) as callers:
        for job, done in zip(jobs, callers.map(lambda job: visits(*job), jobs), strict=True):
            assert done == list(range(job[0]))


@pytest.mark.parametrize("culprit", [0, 500])
def test_an_error_in_any_piece_reaches_the_caller(culprit):
    def task(start, stop):
        if start <= culprit < stop:
            raise KeyError(culprit)

    with pytest.raises(KeyError):
        run_split(task, 1000, 1e7, 2)


def test_a_team_runs_at_once_and_is_released_by_a_failure():
    barrier = threading.Barrier(3, timeout=30)
    assert run_together(lambda rank: barrier.wait() * 0 + rank + 7, 3, barrier.abort) == 7
    with pytest.raises(ZeroDivisionError):
        run_together(lambda rank: 1 / rank and barrier.wait(), 3, barrier.abort)
    assert barrier.broken


def test_work_goes_on_when_no_thread_can_start():
    script = """
import threading, numpy as np, neurocomp as nc
X = np.random.default_rng(0).random((3000, 60))
som = nc.SOM((30, 30), algorithm="online", n_epochs=1, random_state=0, n_jobs=1)
alone = som.fit(X).weights_
def refuse(thread):
    raise RuntimeError("can't start new thread")
threading.Thread.start = refuse
print(np.array_equal(som.set_params(n_jobs=2).fit(X).weights_, alone), som.hits(X).sum())"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"True", b"3000"]


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals")
def test_ctrl_c_stops_a_lookup_before_its_end(rng):
    book, X = nc.Codebook(rng.random((100_000, 40), np.float32)), rng.random((400_000, 40), "f")
    winners = np.full(len(X), -7)
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        book.winners(X, out=winners, n_jobs=2)
    assert (winners == -7).any()

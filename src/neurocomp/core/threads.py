"""Runs GIL-free pieces of work on a thread pool that survives a fork."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from numbers import Integral
from typing import Any

# Work is counted in rough processor cycles, from shapes alone.
SHORTEST_TASK = 500_000  # less is not worth waking a thread for
LONGEST_TASK = 60_000_000  # Ctrl-C is noticed between tasks
MOST_THREADS = 256


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MOST_THREADS, "neurocomp")  # threads start only when needed


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


@cache
def _native_pools() -> list[Any]:
    libraries = sys.modules["threadpoolctl"].ThreadpoolController().lib_controllers
    return [each for each in libraries if getattr(each, "threading_layer", "") != "disabled"]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")


def thread_count(n_jobs: int | None) -> int:
    """How many threads `n_jobs` means. As in scikit-learn, -1 is every core."""
    check_jobs(n_jobs)
    if n_jobs is not None:
        return min(n_jobs, MOST_THREADS) if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
    limits = [_cores()]
    if (setting := os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()).isdecimal():
        limits.append(int(setting))
    if "threadpoolctl" in sys.modules:  # otherwise nobody has set a limit with it
        limits += [pool.num_threads for pool in _native_pools()]
    return min(limit for limit in limits if limit)


def team_size(n_jobs: int | None) -> int:
    """How many threads may spin for each other, which takes a core for each."""
    return min(thread_count(n_jobs), _cores()) if threading.main_thread().is_alive() else 1


def run_together(task: Callable[[int], int], size: int, release: Callable[[], None]) -> int:
    """Run `task(rank)` on `size` threads at once, and return rank 0's result.

    `release` must free tasks that wait for one that has ended.
    """

    def member(rank: int) -> int:
        try:
            return task(rank)
        except BaseException:
            release()
            raise

    helpers = []
    try:
        for rank in range(1, size):
            helpers.append(_pool().submit(member, rank))
        return task(0)
    except BaseException:
        release()
        raise
    finally:
        for helper in helpers:
            helper.result()


def run_split(
    task: Callable[[int, int], object], n: int, cost: float, n_jobs: int | None, multiple: int = 1
) -> None:
    """Call `task(start, stop)` on pieces of `range(n)`, whose items cost `cost` cycles each.

    The edges of the pieces depend on the thread count, so a task's results must not.
    """
    if n * cost < 2 * SHORTEST_TASK:
        task(0, n)
        return
    n_threads = thread_count(n_jobs)
    pieces, start = [], 0
    while start < n:
        # Pieces shrink toward the end, so that the threads finish together.
        work = (n - start) * cost / (2 * n_threads - 1)
        size = min(max(work, SHORTEST_TASK), LONGEST_TASK) / cost
        pieces.append((start, min(n, start + multiple * max(1, int(size / multiple)))))
        start = pieces[-1][1]
    remaining = iter(pieces)

    def work_through() -> None:
        try:
            for piece in remaining:
                task(*piece)
        finally:
            pieces.clear()  # after an error or Ctrl-C, the other threads stop too

    helpers = []
    try:
        with suppress(RuntimeError):  # the pool closes with the main thread; others may run on
            for _ in range(min(n_threads, len(pieces)) - 1):
                helpers.append(_pool().submit(work_through))
        work_through()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()

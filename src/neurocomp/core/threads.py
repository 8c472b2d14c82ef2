"""How many threads to use, and how to hand them work."""

import os
import sys
from collections.abc import Callable
from functools import cache
from numbers import Integral
from typing import Any

from neurocomp._ext import crew

# Work is counted in rough processor cycles, from shapes alone.
SHORTEST_TASK = int(crew.SHORTEST_CALL)
LONGEST_TASK = int(crew.LONGEST_PIECE)
WORK_FOR_A_THREAD = 2 * int(crew.SHORTEST_PIECE)
MOST_THREADS = 256


@cache
def _native_pools() -> list[Any]:
    libraries = sys.modules["threadpoolctl"].ThreadpoolController().lib_controllers
    return [each for each in libraries if getattr(each, "threading_layer", "") != "disabled"]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, int | Integral) or n_jobs == 0):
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


def threads_for(work: float, n_jobs: int | None) -> int:
    if work < 2 * WORK_FOR_A_THREAD:
        return 1
    return min(thread_count(n_jobs), int(work / WORK_FOR_A_THREAD))


def run(task: crew.Task, n_jobs: int | None) -> None:
    task.run(threads_for(task.n * task.cost, n_jobs))


def run_in_turn(first: crew.Task, second: crew.Task | None, n_jobs: int | None) -> None:
    """Run two tasks on the same items: piece by piece, if that leaves every thread enough."""
    if second is None:
        return run(first, n_jobs)
    n_threads = threads_for(first.n * (first.cost + second.cost), n_jobs)
    if second.n >= 4 * (n_threads - 1) * second.multiple:
        return crew.Chain(first, second).run(n_threads)
    first.run(n_threads)
    return second.run(n_threads)


def run_split(
    task: Callable[[int, int], object], n: int, cost: float, n_jobs: int | None, multiple: int = 1
) -> None:
    """Call `task(start, stop)` on pieces of `range(n)`, whose items cost `cost` cycles each.

    The edges of the pieces depend on the thread count, so a task's results must not.
    """
    if n * cost < 2 * SHORTEST_TASK:
        task(0, n)
    else:
        n_threads = min(thread_count(n_jobs), int(n * cost / SHORTEST_TASK))
        crew.Call(task, n, cost, multiple).run(n_threads)


def team_size(n_jobs: int | None) -> int:
    """How many threads may spin for each other, which takes a core for each."""
    return min(thread_count(n_jobs), _cores())


def run_together(task: Callable[[int], int], size: int, release: Callable[[], None]) -> int | None:
    """Run `task(rank)` on `size` threads at once; return rank 0's result, or None if none ran.

    `release` must free tasks that wait for one that has ended.
    """
    if size == 1:
        return task(0)
    results: dict[int, int] = {}
    crew.Together(lambda rank, _: results.update({rank: task(rank)}), size, release).run(size)
    return results.get(0)

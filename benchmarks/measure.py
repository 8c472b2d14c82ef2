"""Clocks, memory and tables."""

import ctypes
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

PAUSE = 0.12  # seconds; the last job's idle BLAS and OpenMP threads spin for a moment


def best_time(
    job: Callable[[], Any], budget: float = 1.0, pause: float = PAUSE
) -> tuple[float, Any]:
    """The shortest of as many runs as fit the budget, two if they can be, and the last result."""
    time.sleep(pause)
    best, spent, n_runs = np.inf, 0.0, 0
    while spent < budget or (n_runs < 2 and spent < 5 * budget):
        start = time.perf_counter()
        result = job()
        taken = time.perf_counter() - start
        best, spent, n_runs = min(best, taken), spent + taken, n_runs + 1
    return best, result


def in_turns(
    jobs: dict[str, Callable[[], Any]], budget: float, pause: float = PAUSE
) -> dict[str, tuple[float, Any]]:
    """`best_time` of each job. They take turns, so that a busy spell falls on all alike."""
    turns = max(2, round(budget / (pause + 0.02)))
    best = {name: best_time(job, budget / turns, pause) for name, job in jobs.items()}
    for turn in range(1, turns):
        for name, job in jobs.items():
            shortest, result = best[name]
            if turn * shortest < 5 * budget:
                best[name] = min(shortest, best_time(job, budget / turns, pause)[0]), result
    return best


def peak_megabytes(job: Callable[[], Any]) -> float:
    """How far the job raises the resident memory. Linux only."""

    def status(field: str) -> float:
        return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3

    if not Path("/proc/self/clear_refs").exists():
        return np.nan
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    job()
    return status("VmHWM") - before


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def figure(value: Any) -> str:
    if not isinstance(value, float | np.floating):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def print_header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def print_row(*cells: Any) -> None:
    print(f"| {' | '.join(map(figure, cells))} |", flush=True)

"""Clocks, memory and tables."""

import ctypes
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

TURNS = 3


def best_time(job: Callable[[], Any], budget: float = 1.0) -> tuple[float, Any]:
    """The shortest of as many runs as fit the budget, at least two, and the last result."""
    time.sleep(0.12)  # the last job's idle BLAS and OpenMP threads spin for a moment
    times: list[float] = []
    while sum(times) < budget or (len(times) < 2 and sum(times) < 5 * budget):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def in_turns(jobs: dict[str, Callable[[], Any]], budget: float) -> dict[str, tuple[float, Any]]:
    """`best_time` of each job. They take turns, so that a busy spell falls on all alike."""
    best = {name: best_time(job, budget / TURNS) for name, job in jobs.items()}
    for _ in range(TURNS - 1):
        for name, job in jobs.items():
            if best[name][0] < 5 * budget:
                best[name] = min(best[name][0], best_time(job, budget / TURNS)[0]), best[name][1]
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

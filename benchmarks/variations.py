"""What other settings cost, as a multiple of the plain case's time."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import neurocomp as nc
from benchmarks.measure import in_turns, print_header, print_row
from benchmarks.som import train
from benchmarks.workloads import Workload


def mobius(shape: tuple[int, int]) -> nc.Lattice:
    units = np.arange(shape[0] * shape[1]).reshape(shape)
    right = np.column_stack([units[:, 1:], units[::-1, 0]])
    edges = [np.stack([units, right], -1), np.stack([units[:-1], units[1:]], -1)]
    return nc.Lattice.from_edges(units.size, np.concatenate([e.reshape(-1, 2) for e in edges]))


class Plugin:
    @nc.hookimpl
    def neurocomp_topologies(self) -> dict[str, Any]:
        return {"mobius": mobius}

    @nc.hookimpl
    def neurocomp_neighbourhoods(self) -> dict[str, Any]:
        return {"cauchy": lambda distance, radius: 1 / (1 + (distance / radius) ** 2)}

    @nc.hookimpl
    def neurocomp_schedules(self) -> dict[str, Any]:
        return {"root": lambda start, end, progress: start + (end - start) * progress**0.5}


def with_gaps(X: np.ndarray) -> np.ndarray:
    return np.where(np.random.default_rng(0).random(X.shape) < 0.2, X.dtype.type(np.nan), X)


SETTINGS: dict[str, dict[str, Any]] = {
    "hexagonal": {"topology": "hexagonal"},
    "torus": {"topology": "torus"},
    "bubble": {"neighbourhood": "bubble"},
    "cosine": {"metric": "cosine"},
    "float64": {"convert": lambda X: X.astype(np.float64)},
    "DataFrame": {"convert": lambda X: pd.DataFrame(np.asfortranarray(X, np.float64))},
    "20 % NaN": {"convert": with_gaps},
    "plugins": {"topology": "mobius", "neighbourhood": "cauchy", "schedule": "root"},
    "one core": {"n_jobs": 1},
}


def call(job: str, work: Workload, convert: Any = None, **options: Any) -> Callable[[], Any]:
    if convert:
        start = work.start()
        work = replace(work, X=convert(work.X))
        work.start = lambda: start
    if job == "lookup":
        return partial(train(work, **options).predict, work.X)
    return partial(train, work, job, **options)


def compare(job: str, workloads: Iterable[Workload], budget: float) -> None:
    nc.register(plugin := Plugin())
    print_header(f"Time over the plain case's: {job}", "Workload", *SETTINGS)
    for work in workloads:
        calls = {name: call(job, work, **options) for name, options in SETTINGS.items()}
        timed = in_turns({"plain": call(job, work), **calls}, budget, pause=0)
        print_row(work.name, *(timed[name][0] / timed["plain"][0] for name in SETTINGS))
    nc.unregister(plugin)

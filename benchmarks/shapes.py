"""The map's jobs on shapes that nothing was tuned to, and what bounds those that miss a floor."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import som
from benchmarks.alternatives import N_EPOCHS
from benchmarks.measure import best_time, figure, geometric_mean, print_header, print_row
from benchmarks.workloads import Workload

FLOORS = {"online": 4, "batch": 2, "lookup": 2, "noise": 1}


def empty_job(job: str, work: Workload, budget: float) -> float:
    """The same call with nothing to compute: two units, one feature and eight rows."""
    least = replace(work, X=np.ascontiguousarray(work.X[:8, :1]), shape=(1, 2))
    if job == "online":
        return 1e6 * best_time(partial(som.train, least, job), budget)[0] / least.n_steps
    call = partial(som.train, least)
    return 1e3 * best_time(call if job == "batch" else partial(call().predict, least.X), budget)[0]


def reading(job: str, work: Workload, budget: float) -> float:
    """How long one core takes to read the rows as often as the job does."""
    once = best_time(work.X.max, budget)[0]
    if job == "online":
        return 1e6 * once / len(work.X)
    return 1e3 * once * (N_EPOCHS + 1 if job == "batch" else 1)


def compare(jobs: list[str], workloads: Iterable[Workload], budget: float) -> None:
    print_header("Ratios; * is under the floor", "Rows x features, map", *jobs)
    ratios: dict[str, list[float]] = {job: [] for job in jobs}
    misses = []
    for work in workloads:
        for job in jobs:
            ours, theirs, _, ratio, *_ = som.JOBS[job][0](work, budget, in_detail=False)
            ratios[job].append(ratio)
            if ratio < FLOORS[job]:
                bounds = empty_job(job, work, budget / 8), reading(job, work, budget / 8)
                misses.append((work, job, ours, theirs / FLOORS[job], *bounds))
        cells = (figure(ratios[job][-1]) + "*" * (ratios[job][-1] < FLOORS[job]) for job in jobs)
        print_row(work, *cells)
    print_row("Geometric mean", *map(geometric_mean, ratios.values()))
    columns = "Job", "neurocomp", "The floor needs", "An empty job", "Reading the rows"
    print_header("Under the floor: ms, or online µs a step", "Rows x features, map", *columns)
    for miss in misses:
        print_row(*miss)

"""The map's three jobs, each beside the fastest alternative."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

import neurocomp as nc
from benchmarks import alternatives
from benchmarks.measure import (
    best_time,
    geometric_mean,
    in_turns,
    peak_megabytes,
    print_header,
    print_row,
)
from benchmarks.workloads import Workload


def train(work: Workload, algorithm: str = "batch", **options: Any) -> nc.SOM:
    length: dict[str, Any] = {"n_epochs": alternatives.N_EPOCHS}
    if algorithm == "online":
        length = {"n_steps": work.n_steps, "learning_rate": alternatives.RATES}
    options = {"topology": "rectangular", "radius": work.radius, **length, **options}
    som = nc.SOM(work.shape, algorithm=algorithm, init=work.start(), random_state=0, **options)
    return som.fit(work.X)


def error(work: Workload, weights: np.ndarray) -> float:
    return float(nc.Codebook(weights).nearest(work.X[:50_000])[1].mean())


def race(
    ours: Callable[[], Any], others: dict[str, Callable[[], Any]], budget: float
) -> tuple[float, Any, float, Any, str]:
    """Our time and result; then the fastest alternative's, and its name."""
    timed = in_turns({"neurocomp": ours, **others}, budget)
    name = min(others, key=lambda name: timed[name][0])
    return *timed["neurocomp"], *timed[name], name


def lookups(X: np.ndarray, W: np.ndarray) -> dict[str, Callable[[], Any]]:
    return {name: partial(lookup, X, W) for name, lookup in alternatives.LOOKUPS.items()}


def online(work: Workload, budget: float, in_detail: bool = True) -> list[Any]:
    # sparse-som gets its input ready made, and only as many rows as it has steps.
    rows = csr_matrix(work.X[: work.n_steps])
    alternatives.numbasom(Workload("compile", work.X[:9], (3, 3)))
    jobs = {"sparse-som": partial(alternatives.sparse_som, work, rows)}
    if max(work.shape) > 2:  # it divides by zero on a smaller map
        jobs["numbasom"] = partial(alternatives.numbasom, work)
    ours, som, theirs, weights, name = race(partial(train, work, "online"), jobs, budget)
    cells = [1e6 * ours / work.n_steps, 1e6 * theirs / work.n_steps, name, theirs / ours]
    if not in_detail:
        return cells
    memory = peak_megabytes(partial(train, work, "online"))
    quality = error(work, som.weights_) / error(work, weights)
    # The alternatives cut their neighbourhoods short, which fits closer, as a lower end does.
    close, other = best_time(partial(train, work, "online", radius=(work.radius[0], 0.3)), budget)
    matched = theirs / close, error(work, other.weights_) / error(work, weights)
    return [*cells, quality, memory, *matched]


def batch(work: Workload, budget: float, in_detail: bool = True) -> list[Any]:
    jobs = {name: partial(alternatives.stock_batch, work, name) for name in alternatives.LOOKUPS}
    ours, som, theirs, weights, name = race(partial(train, work), jobs, budget)
    cells = [1e3 * ours, 1e3 * theirs, name, theirs / ours]
    if not in_detail:
        return cells
    quality = error(work, som.weights_) / error(work, weights)
    return [*cells, quality, peak_megabytes(lambda: train(work))]


def time_lookup(som: nc.SOM, X: np.ndarray, budget: float, in_detail: bool) -> list[Any]:
    def first_call() -> np.ndarray:
        return nc.Codebook(som.weights_).winners(X)

    jobs = lookups(X, som.weights_)
    ours, winners, theirs, others, name = race(partial(som.predict, X), jobs, budget)
    cells = [1e3 * ours, 1e3 * theirs, name, theirs / ours]
    if not in_detail:
        return cells
    cold, misses = best_time(first_call, budget)[0], int(np.sum(winners != others))
    return [*cells, theirs / cold, misses, peak_megabytes(first_call)]


def lookup(work: Workload, budget: float, in_detail: bool = True) -> list[Any]:
    return time_lookup(train(work), work.X, budget, in_detail)


def noise(work: Workload, budget: float, in_detail: bool = True) -> list[Any]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal(work.X.shape, np.float32)
    W = rng.standard_normal((work.n_units, X.shape[1]), np.float32)
    return time_lookup(nc.SOM(work.shape, init=W, n_epochs=0).fit(X), X, budget, in_detail)


TRAINING = ["Error ratio", "Peak MB"]
LOOKUP = ["Ratio, first call", "Its wrong winners", "Peak MB"]
JOBS = {
    "online": (
        online,
        "Online training, µs a step",
        [*TRAINING, "Ending at sigma 0.3: ratio", "Error ratio"],
    ),
    "batch": (batch, "Batch training, 10 epochs, ms", TRAINING),
    "lookup": (lookup, "Lookup of all rows on the trained map, ms", LOOKUP),
    "noise": (noise, "Lookup on structureless noise, ms", LOOKUP),
}


def compare(job: str, workloads: Iterable[Workload], budget: float) -> dict[str, float]:
    """Print one job's table, and return its ratios."""
    measure, title, columns = JOBS[job]
    print_header(title, "Workload", "neurocomp", "Alternative", "Which", "Ratio", *columns)
    ratios = {}
    for work in workloads:
        cells = measure(work, budget)
        print_row(work, *cells)
        ratios[str(work)] = cells[3]
    counted = [ratio for name, ratio in ratios.items() if not name.startswith("tiny")]
    if counted:
        print(f"\nGeometric mean {geometric_mean(counted):.1f}x, lowest {min(counted):.1f}x.")
    return ratios


def known_packages(workloads: Iterable[Workload], budget: float) -> None:
    """The packages that users know. MiniSom is timed on fewer steps, Somoclu on fewer rows."""
    columns = ["Online: MiniSom", "Batch: fastersom", "Batch: Somoclu, first 5,000 rows"]
    print_header("Other packages' time over neurocomp's", "Workload", *columns)
    for work in workloads:
        part = Workload(work.name, work.X[:5000], work.shape)
        step = best_time(partial(train, work, "online"), budget)[0] / work.n_steps
        print_row(
            work,
            best_time(partial(alternatives.minisom, work, 2000), budget)[0] / 2000 / step,
            *(
                best_time(partial(other, data), budget)[0] / best_time(partial(train, data))[0]
                for other, data in [(alternatives.fastersom, work), (alternatives.somoclu, part)]
            ),
        )

"""Times every public call at a small size, a usual one, and ten times its rows and its model."""

import argparse
import gc
import re
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np

from benchmarks.everything.calls import cases
from benchmarks.everything.inputs import Inputs
from benchmarks.measure import peak_megabytes, print_header, print_row

SIZES = {"small": (200, 4), "usual": (10_000, 20), "rows": (100_000, 20), "model": (10_000, 63)}
BUDGET = 0.02  # seconds: a quicker call is repeated, and its best time counts
NOTICEABLE = 0.005  # seconds: below this, growth is mostly that of cache misses


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(job: Callable[[], Any]) -> Cost:
    times: list[float] = []

    def timed() -> None:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)

    megabytes = peak_megabytes(timed)
    while sum(times) < BUDGET and len(times) < 100:
        timed()
    return Cost(min(times), megabytes)


def growth(costs: dict[str, Cost], size: str) -> float:
    return costs[size].seconds / costs["usual"].seconds


def summarise(results: dict[str, dict[str, Cost]]) -> None:
    groups = defaultdict(dict)
    for name, costs in results.items():
        group, call = re.split(r"\W+", name, maxsplit=1)
        groups[group][call] = costs
    print_header(
        "The worst call of each group",
        *("Group", "Calls", "Slowest", "ms", "Growth with rows", "With the model", "Peak MB"),
    )
    for group, calls in groups.items():
        slowest = max(calls, key=lambda call: calls[call]["usual"].seconds)
        steepest = [
            max(
                (growth(c, size) for c in calls.values() if c[size].seconds > NOTICEABLE), default=0
            )
            for size in ("rows", "model")
        ]
        peak = max(cost.megabytes for costs in calls.values() for cost in costs.values())
        cells = [f"{ratio:.0f}x" if ratio else "" for ratio in steepest]
        milliseconds = 1e3 * calls[slowest]["usual"].seconds
        print_row(group, len(calls), f"`{slowest}`", milliseconds, *cells, f"{peak:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.everything", description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help=r"such as: '^SOM\.|plot'")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--check", action="store_true", help="run the small size once, untimed")
    options = parser.parse_args()
    matplotlib.use("agg")
    warnings.simplefilter("ignore")  # such as that a network is out of categories
    chosen = {name: case for name, case in cases() if re.search(options.only, name)}
    gc.freeze()  # a full collection of the imported modules would be charged to some call

    with tempfile.TemporaryDirectory() as folder:
        inputs = {
            size: Inputs(*shape, options.seed, Path(tempfile.mkdtemp(dir=folder)))
            for size, shape in SIZES.items()
        }
        if options.check:
            for name, case in chosen.items():
                print(name, flush=True)
                case(inputs["small"])()
            return
        print_header(
            "Every call",
            *("Call", "Small, ms", "Usual, ms", "Growth with rows", "With the model"),
            *("Usual, MB", "With rows, MB", "With the model, MB"),
        )
        results = {}
        for name, case in chosen.items():
            case(inputs["small"])()  # for what it imports
            costs = results[name] = {size: measure(case(inputs[size])) for size in SIZES}
            print_row(
                name,
                *(1e3 * costs[size].seconds for size in ("small", "usual")),
                *(f"{growth(costs, size):.1f}x" for size in ("rows", "model")),
                *(f"{np.maximum(costs[size].megabytes, 0):.0f}" for size in list(SIZES)[1:]),
            )
        summarise(results)


main()

"""Prints the benchmark tables as Markdown."""

import argparse

from matplotlib.figure import Figure

import neurocomp as nc
from benchmarks import shapes, som, variations, workloads

SUITES = ["targets", "packages", "variations", "sweep", "corners"]


def draw(ratios: dict[str, dict[str, float]], path: str) -> None:
    titles = {"online": "Online training", "batch": "Batch training", "lookup": "Lookup"}
    figure = Figure(figsize=(9, 2.4), layout="constrained")
    for ax, (job, title) in zip(
        figure.subplots(1, 3, sharex=True, sharey=True), titles.items(), strict=True
    ):
        names = [name.split()[0] for name in ratios[job]]
        ax.bar_label(ax.barh(names, list(ratios[job].values())), fmt="%.1fx", padding=2)
        ax.set(
            title=title,
            xticks=[],
            xlim=(0, 1.2 * max(max(each.values()) for each in ratios.values())),
        )
        ax.spines[["top", "right", "bottom"]].set_visible(False)
    ax.invert_yaxis()
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=SUITES[:3])
    parser.add_argument("--jobs", nargs="+", choices=list(som.JOBS), default=list(som.JOBS))
    parser.add_argument("--only", nargs="+", metavar="WORKLOAD", help="such as: colour letter")
    parser.add_argument("--budget", type=float, default=0.5, help="seconds for each timing")
    parser.add_argument("--seed", type=int, default=0, help="of the sweep's shapes")
    parser.add_argument("--count", type=int, default=30, help="of the sweep's shapes")
    parser.add_argument("--chart", metavar="PNG", help="draw the targets' ratios")
    options = parser.parse_args()

    print(f"neurocomp {nc.__version__}, {nc.instruction_set()}")
    chosen = [work for work in workloads.standard() if work.name in (options.only or [work.name])]
    ratios = {}
    for job in options.jobs:
        if "targets" in options.suites:
            ratios[job] = som.compare(job, chosen, options.budget)
        if "variations" in options.suites and job != "noise":
            variations.compare(job, chosen, options.budget)
    if "sweep" in options.suites:
        shapes.compare(
            options.jobs, workloads.random_shapes(options.seed, options.count), options.budget
        )
    if "corners" in options.suites:
        shapes.compare(options.jobs, workloads.corners(), options.budget)
    if options.chart:
        draw(ratios, options.chart)
    if "packages" in options.suites:
        som.known_packages(chosen, options.budget)


main()

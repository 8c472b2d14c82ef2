"""Times each measure on a small and a large job, and the report in a browser if there is one."""

import shutil
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import neurocomp as nc
from benchmarks.measure import peak_megabytes, print_header, print_row

SIZES = [(10_000, 16), (100_000, 50), (1_000_000, 50), (100_000, 160)]  # rows, the map's side

JOBS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "predict": lambda som, X, y: som.predict(X),
    "aggregate, 20 means": lambda som, X, y: som.aggregate(X, X),
    "aggregate, a median": lambda som, X, y: som.aggregate(X, X[:, 0], "median"),
    "members": lambda som, X, y: som.members(X),
    "exemplars": lambda som, X, y: som.exemplars(X, 5),
    "unit_labels": lambda som, X, y: som.unit_labels(X, y),
    "purity": lambda som, X, y: som.purity(X, y),
    "locate": lambda som, X, y: som.locate(X),
    "explained_variance": lambda som, X, y: som.explained_variance(X),
    "distortion": lambda som, X, y: som.distortion(X),
    "topographic_error": lambda som, X, y: som.topographic_error(X),
    "kaski_lagus_error": lambda som, X, y: som.kaski_lagus_error(X),
    "trustworthiness": lambda som, X, y: som.trustworthiness(X),
    "topographic_product": lambda som, X, y: som.topographic_product(),
    "umatrix, expanded": lambda som, X, y: som.umatrix(expanded=True),
    "cluster": lambda som, X, y: som.cluster(),
    "report": lambda som, X, y: nc.plot.report(som, X, labels=y),
}


def workload(n_rows: int, side: int) -> tuple[Any, Any, Any]:
    """A map of 12 clusters that span 8 of 20 dimensions, its rows and their labels."""
    rng = np.random.default_rng(0)
    labels = rng.integers(12, size=n_rows)
    hidden = rng.normal(0, 3, (12, 8))[labels] + rng.normal(size=(n_rows, 8))
    X = (hidden @ rng.normal(size=(8, 20))).astype(np.float32)
    return nc.SOM((side, side), n_epochs=20).fit(X[:100_000]), X, labels


def cost(job: Callable[..., Any], work: tuple[Any, ...]) -> tuple[float, float]:
    """The milliseconds and the megabytes of one run."""
    times = []

    def timed() -> None:
        start = time.perf_counter()
        job(*work)
        times.append(1e3 * (time.perf_counter() - start))

    megabytes = peak_megabytes(timed)
    return times[0], megabytes


def in_a_browser(html: str, program: str) -> None:
    from playwright.sync_api import sync_playwright

    print_header("The report in Chromium", "MB", "opening, ms", "pointing, ms", "a click, ms")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        size = (path := Path(folder, "report.html")).write_bytes(html.encode())
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 1440, "height": 1000})

        def until_drawn(action: Callable[..., Any], *arguments: Any) -> float:
            start = time.perf_counter()
            action(*arguments)
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            return 1e3 * (time.perf_counter() - start)

        opening = until_drawn(lambda: page.goto(path.as_uri()) and page.hover(".map"))
        box = page.locator(".map").first.bounding_box()
        spots = [(box["x"] + step, box["y"] + step) for step in range(20, 220, 10)]
        pointing, clicking = (
            np.median([until_drawn(action, *spot) for spot in spots])
            for action in (page.mouse.move, page.mouse.click)
        )
        print_row(size / 1e6, opening, pointing, clicking)


def main() -> None:
    works = [workload(*size) for size in SIZES]
    names = [f"{n_rows:,} on {side}x{side}" for n_rows, side in SIZES]
    print_header("Milliseconds, for rows of 20 features", "", *names, "most MB")
    for name, job in JOBS.items():
        job(*works[0])  # imports
        times, megabytes = zip(*(cost(job, work) for work in works), strict=True)
        print_row(name, *times, round(max(megabytes)))
    if (program := shutil.which("chromium")) and find_spec("playwright"):
        in_a_browser(JOBS["report"](*works[2]), program)


if __name__ == "__main__":
    main()

"""Tours, image compression and document maps: python -m benchmarks.apps [tours images documents]"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.datasets import load_sample_image

import neurocomp as nc
from benchmarks.measure import best_time, print_header, print_row
from neurocomp import apps

PROBLEMS = {"kroA100": 10, "qa194": 10, "uy734": 10, "pr1002": 5, "fi10639": 2}  # and their seeds


def timed(job, *arguments, **options):
    start = time.perf_counter()
    result = job(*arguments, **options)
    return time.perf_counter() - start, result


def tours(data: Path) -> None:
    optima = json.loads((data / "tsp/optima.json").read_text())
    columns = "Seeds", "Over the optimum, mean %", "Worst %", "Seconds", "One ring, mean %"
    print_header("Tours", "Problem", *columns)
    for name, n_seeds in PROBLEMS.items():
        cities, metric = apps.read_tsplib(data / f"tsp/{name}.tsp")
        runs = [timed(apps.solve_tsp, cities, seed, metric=metric) for seed in range(n_seeds)]
        single = found = [tour for _, tour in runs]
        if len(cities) <= 2000:
            single = [apps.solve_tsp(cities, s, metric=metric, n_tries=1) for s in range(n_seeds)]
        over, alone = 100 * (
            np.array([[tour.length for tour in each] for each in (found, single)]) / optima[name]
            - 1
        )
        seconds = np.mean([seconds for seconds, _ in runs])
        print_row(name, n_seeds, over.mean(), over.max(), seconds, alone.mean())


def images() -> None:
    print_header("Images", "Photograph", "Method", "PSNR, dB", "Seconds")
    for name in ("china.jpg", "flower.jpg"):
        image = load_sample_image(name)

        def by_palette(image=image):
            return apps.reduce_colours(image, random_state=0).decode()

        def by_median_cut(image=image):
            return Image.fromarray(image).quantize(256, Image.Quantize.MEDIANCUT).convert("RGB")

        def by_k_means(image=image):
            means = KMeans(256, random_state=0).fit(image.reshape(-1, 3).astype(np.float32))
            colours = means.cluster_centers_.round().astype(np.uint8)
            return colours[means.labels_].reshape(image.shape)

        def by_blocks(image=image):
            return apps.compress_image(image, random_state=0).decode()

        for method, job in {
            "`reduce_colours`": by_palette,
            "Pillow's median cut": by_median_cut,
            "scikit-learn's `KMeans`": by_k_means,
            "`compress_image`, 4 x 4 blocks": by_blocks,
        }.items():
            seconds, copy = best_time(job, 0.3)
            print_row(name, method, f"{apps.psnr(image, copy):.2f}", seconds)


def documents(data: Path) -> None:
    def read(part):
        lines = (data / f"text/r8-{part}-all-terms.txt").read_text().splitlines()
        return zip(*(line.split("\t") for line in lines), strict=True)

    (topics, texts), (test_topics, test_texts) = read("train"), read("test")
    print_header("Reuters R8 on 20 x 20 units", "Seed", "Accuracy, %", "Fit, seconds")
    for seed in range(3):
        seconds, atlas = timed(apps.DocumentMap((20, 20), random_state=seed).fit, texts)
        votes = nc.SOMClassifier((20, 20), metric="cosine").fit(atlas.vectors_, topics)
        print_row(seed, 100 * votes.score(atlas.transform(test_texts), test_topics), seconds)


def main(chosen=("tours", "images", "documents")) -> None:
    if "images" in chosen:
        images()
    if folder := os.environ.get("NEUROCOMP_REFERENCE_DATA"):
        for suite in (tours, documents):
            if suite.__name__ in chosen:
                suite(Path(folder))


if __name__ == "__main__":
    main(*filter(None, [sys.argv[1:]]))

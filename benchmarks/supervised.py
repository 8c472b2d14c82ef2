"""The supervised networks beside R's class, sklvq and nearest neighbours.

NEUROCOMP_RSCRIPT names an Rscript that has the package class, NEUROCOMP_SKLVQ_PYTHON a Python that
has sklvq, and NEUROCOMP_REFERENCE_DATA the folder of reference data. What lacks one is skipped.
"""

import argparse
import itertools
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import root_mean_squared_error
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

import neurocomp as nc
from benchmarks.measure import best_time, print_header, print_row

# Each rival reads its tables from the current folder, and prints its best time and its accuracy.
R_PROGRAM = """
library(class)
read <- function(name) unname(as.matrix(read.table(name)))
x <- read("X"); y <- factor(read("y")); steps <- as.numeric(commandArgs(TRUE)[1])
start <- list(x = read("weights"), cl = factor(read("labels"), levels(y)))
times <- c()
while (length(times) < 2 || sum(times) < 0.3) {
  before <- Sys.time()
  book <- lvq1(x, y, start, niter = steps)
  times <- c(times, as.numeric(Sys.time() - before, units = "secs"))
}
cat(min(times), mean(as.character(lvqtest(book, read("X_test"))) == read("y_test")))
"""
SKLVQ_PROGRAM = """
import sys, time, numpy as np, sklvq
X, y, X_test, y_test = map(np.loadtxt, ["X", "y", "X_test", "y_test"])
model = getattr(sklvq, sys.argv[1])(
    solver_type="lbfgs", prototype_n_per_class=int(sys.argv[2]), random_state=0
)
before = time.perf_counter()
model.fit(X, y.astype(int))
print(time.perf_counter() - before, model.score(X_test, y_test))
"""


def reference(name):
    return Path(os.environ["NEUROCOMP_REFERENCE_DATA"]) / name


def split(X, y):
    """Standardised features, with every fifth row held out."""
    X, held = StandardScaler().fit_transform(X), np.arange(len(X)) % 5 == 0
    return X[~held], y[~held], X[held], y[held]


def phonemes():
    def read(name):
        lines = reference(name).read_text().splitlines()[1:]
        cells = np.array([line.split() for line in lines if not line.startswith("#")])
        return cells[:, :-1].astype(float), cells[:, -1]

    return *read("lvq_pak/ex1.dat"), *read("lvq_pak/ex2.dat")


def letter():
    cells = np.char.strip(np.loadtxt(reference("tabular/letter.csv"), str, delimiter=","), '"')[1:]
    X, y = cells[:, 1:].astype(float), np.unique(cells[:, 0], return_inverse=True)[1]
    return X[:16_000], y[:16_000], X[16_000:], y[16_000:]


def redshifts():
    """The five magnitudes and four colours of galaxies, standardised."""
    train, test = (np.loadtxt(reference(f"astro/SDSS_MGS.{part}")) for part in ("train", "test"))
    scaled = StandardScaler().fit(train[:, 1:10]).transform
    return scaled(train[:, 1:10]), train[:, 0], scaled(test[:, 1:10]), test[:, 0]


def ripple():
    X = np.random.default_rng(0).uniform(-1, 1, (10_000, 2))
    y = np.sin(3 * X[:, 0]) * np.cos(2 * X[:, 1])
    return X[:5000], y[:5000], X[5000:], y[5000:]


DATA = {
    "wine": lambda: split(*load_wine(return_X_y=True)),
    "digits": lambda: split(*load_digits(return_X_y=True)),
    "ripple": ripple,
    "phonemes": phonemes,
    "letter": letter,
    "redshifts": redshifts,
}


def available(cases):
    """Each case with its data, if that is at hand."""
    for name, *rest in cases:
        if name in ("wine", "digits", "ripple") or "NEUROCOMP_REFERENCE_DATA" in os.environ:
            yield name, *rest, DATA[name]()


def run_rival(variable, program, arguments, data, **tables):
    tables |= dict(zip(["X", "y", "X_test", "y_test"], data, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            np.savetxt(Path(folder, name), table)
        Path(folder, "program").write_text(program)
        command = [os.environ[variable], "program", *map(str, arguments)]
        output = subprocess.check_output(command, cwd=folder, text=True)
    return [float(word) for word in output.split()]


def print_race(cells, model, data, rival):
    their_time, their_accuracy = rival
    seconds, _ = best_time(partial(model.fit, *data[:2]), 0.3)
    accuracies = 100 * model.score(*data[2:]), 100 * their_accuracy
    print_row(*cells, 1e3 * seconds, 1e3 * their_time, their_time / seconds, *accuracies)


def against_r():
    columns = "Prototypes", "Steps", "ms", "R, ms", "Ratio", "Accuracy", "R's"
    print_header("LVQ1 against R's class, from the same start", "Data", *columns)
    cases = [("digits", 50, 5000), ("digits", 50, 200_000), ("letter", 520, 52_000)]
    for name, m, n_steps, data in available(cases):
        first = nc.LVQ(m, init="sample", n_steps=0, random_state=0).fit(*data[:2])
        start = {"weights": first.weights_, "labels": first.classes_[first.unit_labels_]}
        model = nc.LVQ(rule="lvq1", init=tuple(start.values()), n_steps=n_steps, random_state=0)
        rival = run_rival("NEUROCOMP_RSCRIPT", R_PROGRAM, [n_steps], data, **start)
        for dtype in ("float64", "float32"):
            typed = data[0].astype(dtype), *data[1:]
            print_race([f"{name}, {dtype}", m, n_steps], model, typed, rival)


def against_sklvq():
    columns = "Network", "Prototypes", "ms", "sklvq, ms", "Ratio", "Accuracy", "sklvq's"
    print_header("GLVQ against sklvq with L-BFGS", "Data", *columns)
    for name, each, data in available([("wine", 1), ("digits", 1), ("digits", 3)]):
        for network, relevance in [("GLVQ", None), ("GMLVQ", "matrix")]:
            model = nc.GLVQ(each * len(set(data[1])), relevance, random_state=0)
            rival = run_rival("NEUROCOMP_SKLVQ_PYTHON", SKLVQ_PROGRAM, [network, each], data)
            print_race([name, network, model.n_prototypes], model, data, rival)


def over_seeds(model, data, measure, n_seeds=5):
    """The mean of a measure on the test rows, and the milliseconds of a fit and of a prediction."""
    results = []
    for seed in range(n_seeds if "random_state" in model.get_params() else 1):
        model.random_state = seed
        results.append(measure(data[3], model.fit(*data[:2]).predict(data[2])))
    jobs = partial(model.fit, *data[:2]), partial(model.predict, data[2])
    return np.mean(results), *(1e3 * best_time(job, 0.02)[0] for job in jobs)


def classifiers():
    print_header("Classifiers", "Data", "Network", "Accuracy", "Fit, ms", "Predict, ms")
    for name, m, data in available([("phonemes", 200), ("letter", 520)]):
        for model in [
            *(nc.LVQ(m, rule) for rule in ("guarded", "olvq1", "lvq1", "lvq2.1", "lvq3")),
            *(nc.GLVQ(m, relevance) for relevance in (None, "diagonal", "matrix")),
            *(nc.SOMClassifier((m // 20, 20), target_weight=weight) for weight in (0, 1)),
            KNeighborsClassifier(1),
        ]:
            print_row(
                name, repr(model), *over_seeds(model, data, lambda a, b: 100 * np.mean(a == b))
            )


def overlapping_classes():
    """Normal classes with means 0 to 4 apart, as training and test rows, some of unequal sizes."""
    sizes = [(600, 1), (5000, 1), (3000, 0.5)]
    cases = itertools.product((2, 3, 10, 30), (2, 20, 200), (0, 1, 2, 4), sizes)
    for seed, (n_classes, d, apart, (n, ratio)) in enumerate(cases):
        rng, shares = np.random.default_rng(seed), ratio ** np.arange(n_classes, dtype=float)
        means = rng.normal(size=(n_classes, d)) * apart / np.sqrt(2 * d)
        y = rng.choice(n_classes, n + 4000, p=shares / shares.sum() * 0.9 + 0.1 / n_classes)
        X = (means[y] + rng.normal(size=(len(y), d))).astype(np.float32)
        yield X[:n], y[:n], X[n:], y[n:]


def weak_labels():
    columns = "Over 2 points worse", "Worst", "Mean", "Prototypes beyond the rows"
    print_header(
        "144 sets of overlapping classes, against the nearest centroid", "Network", *columns
    )
    models = [nc.LVQ(), nc.LVQ(rule="olvq1"), nc.GLVQ(), nc.GLVQ(relevance="matrix")]
    gains, escapes = [[] for _ in models], [0] * len(models)
    for X, y, *test in overlapping_classes():
        start = nc.LVQ(n_steps=0).fit(X, y).score(*test)
        for i, model in enumerate(models):
            fitted = clone(model).set_params(random_state=0).fit(X, y)
            gains[i].append(100 * (fitted.score(*test) - start))
            own, rows = (np.linalg.norm(a - X.mean(0), axis=1).max() for a in (fitted.weights_, X))
            escapes[i] += int(own > rows)
    for model, gain, count in zip(models, np.array(gains), escapes, strict=True):
        print_row(repr(model), (gain < -2).sum(), gain.min(), gain.mean(), count)


def regressors():
    print_header("Regressors", "Data", "Network", "RMS error", "Fit, ms", "Predict, ms")
    for name, data in available([("redshifts",), ("ripple",)]):
        for model in [
            nc.CounterPropagation(400),
            nc.SOMRegressor((20, 20)),
            nc.LocalLinearMap((20, 20)),
            KNeighborsRegressor(10),
        ]:
            print_row(name, repr(model), *over_seeds(model, data, root_mean_squared_error))


def main():
    jobs = against_r, against_sklvq, classifiers, weak_labels, regressors
    suites = {job.__name__: job for job in jobs}
    needs = {"against_r": "NEUROCOMP_RSCRIPT", "against_sklvq": "NEUROCOMP_SKLVQ_PYTHON"}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.supervised", description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=list(suites), default=list(suites))
    for name in parser.parse_args().suites:
        if name in needs and needs[name] not in os.environ:
            print(f"\nSkipped {name}: {needs[name]} is not set.")
        else:
            suites[name]()


if __name__ == "__main__":
    main()

"""The ART networks beside artlib's C++ back end, or NumPy where it has none.

artlib is handed rows that are already scaled and complement-coded, outside the timing. Its ART1
makes a category for every row, so ours runs at vigilance 1, where it makes the most.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.datasets import load_digits, load_iris

import neurocomp as nc
from benchmarks.measure import best_time, print_header, print_row
from benchmarks.workloads import reference_file

BUDGET = 0.05


def tables() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each between 0 and 1. Dividing by a power of two leaves no tie to rounding."""
    X, y = load_iris(return_X_y=True)
    yield "iris", (X - X.min(axis=0)) / np.ptp(X, axis=0), y
    X, y = load_digits(return_X_y=True)
    yield "digits", X / 16, y
    if path := reference_file("tabular/letter.csv"):
        cells = np.loadtxt(path, str, delimiter=",", skiprows=1, max_rows=5000)
        yield (
            "letter, 5,000 rows",
            cells[:, 1:].astype(float) / 16,
            np.unique(cells[:, 0], return_inverse=True)[1],
        )
    if path := reference_file("mnist/mnist_test.npz"):
        mnist = np.load(path)
        yield "MNIST, 1,000 rows", mnist["X"][:1000] / 256, mnist["y"][:1000].astype(int)


def numpy_art2a(X: np.ndarray) -> np.ndarray:
    threshold, W, count = 0.1 / np.sqrt(X.shape[1]), np.zeros(X.shape), 0
    codes = X * (threshold * np.linalg.norm(X, axis=1, keepdims=True) < X)
    for x in codes / np.linalg.norm(codes, axis=1, keepdims=True):
        scores = W[: count + 1] @ x
        if scores[best := scores.argmax()] < 0.9:
            W[count], count = x, count + 1
        else:
            shared = x * (W[best] > threshold)
            w = 0.1 / np.sqrt(shared @ shared) * shared + 0.9 * W[best]
            W[best] = w / np.sqrt(w @ w)
    return W[:count]


def compare(name: str, X: np.ndarray, y: np.ndarray) -> None:
    from artlib.optimized.backends.cpp.ART1 import ART1
    from artlib.optimized.backends.cpp.FuzzyART import FuzzyART
    from artlib.optimized.backends.cpp.FuzzyARTMAP import FuzzyARTMAP

    coded = np.hstack([X, 1 - X])
    bits = (coded > 0.5).astype(np.int16)
    races = [
        (nc.FuzzyART(0.75, bounds=(0, 1)), X, lambda: FuzzyART(0.75, 0.001, 1.0).fit(coded).W),
        (
            nc.FuzzyARTMAP(bounds=(0, 1)),
            X,
            lambda: FuzzyARTMAP(0.0, 0.001, 1.0).fit(coded, y, epsilon=0.001).module_a.W,
        ),
        (nc.ART1(1), bits, lambda: ART1(1.0, 2.0).fit(bits).W),
        (nc.ART2A(0.9), X, lambda: numpy_art2a(X)),
    ]
    for model, rows, theirs in races:
        own, (other, W) = (
            best_time(partial(model.fit, rows, y), BUDGET)[0],
            best_time(theirs, BUDGET),
        )
        counts = f"{model.n_categories_} / {len(W)}"
        print_row(type(model).__name__, name, counts, 1e3 * own, 1e3 * other, other / own)


def main() -> None:
    columns = "Categories, ours / theirs", "neurocomp", "artlib or NumPy", "Ratio"
    print_header("One pass, ms", "Network", "Data", *columns)
    for table in tables():
        compare(*table)


if __name__ == "__main__":
    main()

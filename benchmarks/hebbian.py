"""The Hebbian rules and running moments beside NumPy, and Sanger's components beside PCA's."""

from functools import partial

import numpy as np
from sklearn import datasets
from sklearn.decomposition import PCA

import neurocomp as nc
from benchmarks.measure import best_time, print_header, print_row
from benchmarks.workloads import mixture

BUDGET = 0.1
RATE = 1e-6


def numpy_sanger(X: np.ndarray, start: np.ndarray) -> np.ndarray:
    if len(start) == 1:
        w = start[0].copy()
        for x in X:
            s = w @ x
            w *= 1 - RATE * s * s
            w += RATE * s * x
        return w[None]
    W, lower = start.copy(), np.tri(len(start))
    for x in X:
        y = W @ x
        W += (RATE * y)[:, None] * (x - (lower * y) @ W)
    return W


def compare_speed() -> None:
    print_header("One pass, ms", "Network", "Rows x features", "neurocomp", "NumPy", "Ratio")

    def race(name: str, model, attribute: str, X: np.ndarray, theirs) -> None:
        own, other = best_time(partial(model.fit, X), BUDGET), best_time(theirs, BUDGET)
        np.testing.assert_allclose(getattr(own[1], attribute), other[1], atol=1e-8)
        print_row(name, f"{len(X)} x {X.shape[1]}", 1e3 * own[0], 1e3 * other[0], other[0] / own[0])

    options = {"learning_rate": RATE, "n_epochs": 1, "shuffle": False, "centre": False}
    for n, d, m in [(1000, 4, 2), (20_000, 64, 8), (5000, 784, 16)]:
        X, start = mixture(n, d).astype(float), np.eye(m, d)
        neuron, sanger = (
            nc.HebbianNeuron(init=start[0], **options),
            nc.Sanger(init=start, **options),
        )
        race("Oja", neuron, "weights_", X, partial(numpy_sanger, X, start[:1]))
        race(f"Sanger, {m} components", sanger, "weights_", X, partial(numpy_sanger, X, start))
        race("Moments", nc.RunningMoments(), "covariance_", X, partial(np.cov, X.T, bias=True))


def compare_components() -> None:
    print_header("Sanger's defaults on raw data plus 1,000", "Data", "Components", "Least cosine")
    for name, m in [("iris", 4), ("wine", 8), ("breast_cancer", 8), ("digits", 8)]:
        X = getattr(datasets, f"load_{name}")().data + 1000
        axes = PCA(m, svd_solver="full").fit(X).components_
        found = [nc.Sanger(m, random_state=seed).fit(X).components_ for seed in range(10)]
        print_row(name, m, f"{np.abs((found * axes[None]).sum(axis=2)).min():.4f}")


def main() -> None:
    compare_speed()
    compare_components()


if __name__ == "__main__":
    main()

"""Neural gas beside NumPy and k-means, and growing neural gas beside minigng."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import neurocomp as nc
from benchmarks import workloads
from benchmarks.measure import best_time, print_header, print_row
from benchmarks.quantization import BUDGET, chosen_workloads

RADIUS = (10, 0.01)


def numpy_online(X: np.ndarray, W: np.ndarray) -> np.ndarray:
    """Sorts and moves only the units whose share is above rounding. It keeps no edges."""
    W, m = W.copy(), len(W)
    halves, ranks = np.einsum("ij,ij->i", W, W) / 2, np.arange(m, dtype=W.dtype)[:, None]
    radii, rates = np.geomspace([RADIUS[0], 0.5], [RADIUS[1], 0.005], len(X)).T.tolist()
    for x, radius, rate in zip(X, radii, rates, strict=True):
        keys, k = halves - W @ x, int(1 + 16.6 * radius)
        if m > 500 and k < m:
            near = keys.argpartition(k)[:k]
            near = near[keys[near].argsort()]
        else:
            near = keys.argsort()[:k]
        moved = W[near]
        moved += rate * np.exp(ranks[:k] / -radius) * (x - moved)
        W[near], halves[near] = moved, np.einsum("ij,ij->i", moved, moved) / 2
    return W


def numpy_batch(X: np.ndarray, W: np.ndarray, n_epochs: int) -> np.ndarray:
    m, size = len(W), max(64, (1 << 18) // len(W))
    for radius in np.geomspace(*RADIUS, n_epochs):
        k = min(m, int(1 + 16.6 * radius))
        shares = np.exp(-np.arange(k) / radius).astype(W.dtype)
        halves, sums, masses = np.einsum("ij,ij->i", W, W) / 2, np.zeros(W.shape), np.zeros((m, 1))
        for block in np.split(X, range(size, len(X), size)):
            keys = halves - block @ W.T
            near = keys.argmin(axis=1)[:, None] if k == 1 else keys.argsort(axis=1)[:, :k]
            keys[:] = 0
            np.put_along_axis(keys, near, shares, axis=1)
            sums += keys.T @ block
            masses[:, 0] += keys.sum(axis=0)
        W = np.where(masses > 0, sums / np.maximum(masses, 1e-300), W).astype(W.dtype)
    return W


def gas(works: list[workloads.Workload]) -> None:
    print_header(
        "Neural gas, µs a row",
        *("Workload", "Algorithm", "neurocomp", "NumPy", "Ratio", "Ratio of errors"),
    )
    for work in works:
        X, W = np.resize(work.X, (10_000, work.X.shape[1])), work.start()
        for algorithm, n_epochs, job in [
            ("online", 1, partial(numpy_online, X, W)),
            ("batch", 5, partial(numpy_batch, X, W, 5)),
        ]:
            net = nc.NeuralGas(
                len(W), algorithm=algorithm, n_epochs=n_epochs, radius=RADIUS, init=W, shuffle=False
            )
            own, (other, theirs) = best_time(partial(net.fit, X), BUDGET)[0], best_time(job, BUDGET)
            errors = net.quantization_error(X) / nc.Codebook(theirs).nearest(X)[1].mean()
            unit = 1e6 / len(X) / n_epochs
            print_row(work, algorithm, unit * own, unit * other, other / own, errors)


def growth() -> None:
    from minigng import MiniGNG

    print_header(
        "Growing to 100 units in 30,000 steps, µs a step",
        *("Data", "neurocomp", "minigng", "Ratio", "Ratio of errors"),
    )
    for name, X in {
        "mixture, 3 features": workloads.mixture(10_000, 3),
        "mixture, 16 features": workloads.mixture(10_000, 16),
        "digits, 64 features": load_digits().data[:1500].astype(np.float32),
        "mixture, 784 features": workloads.mixture(10_000, 784),
    }.items():
        n_epochs = 30_000 // len(X)
        ours, theirs = nc.GrowingNeuralGas(100, n_epochs=n_epochs), MiniGNG(n_epochs=n_epochs)
        own, other = (best_time(partial(net.fit, X), BUDGET)[0] for net in (ours, theirs))
        units = nc.Codebook([unit.prototype for unit in theirs.units])
        errors = ours.quantization_error(X) / units.nearest(X)[1].mean()
        print_row(name, own / 0.03, other / 0.03, other / own, errors)


def quality(works: list[workloads.Workload]) -> None:
    print_header(
        "Quantization error with 50 units and defaults, over scikit-learn's k-means', 3 seeds",
        *("Data", "Online gas", "Batch gas", "Competitive learning", "k-means"),
    )
    for work in works:
        X, errors = work.X[:20_000], np.zeros(5)
        for seed in range(3):
            centres = KMeans(50, random_state=seed).fit(X).cluster_centers_
            errors[0] += nc.Codebook(centres).nearest(X)[1].mean()
            errors[1:] += [
                network(50, algorithm=algorithm, random_state=seed).fit(X).quantization_error(X)
                for network in (nc.NeuralGas, nc.CompetitiveLearning)
                for algorithm in ("online", "batch")
            ]
        print_row(work.name, *(f"{ratio:.3f}" for ratio in errors[1:] / errors[0]))


def clusters() -> None:
    print_header("Growing neural gas, adjusted Rand index, 20 seeds", "FCPS set", "Mean", "Lowest")
    for name in ("Chainlink", "Atom", "Hepta", "Target", "TwoDiamonds"):
        if path := workloads.reference_file(f"fcps/{name}.csv"):
            table = np.loadtxt(path, delimiter=",", skiprows=1)
            nets = (nc.GrowingNeuralGas(random_state=seed) for seed in range(20))
            scores = [adjusted_rand_score(table[:, -1], n.fit_predict(table[:, :-1])) for n in nets]
            print_row(name, f"{np.mean(scores):.3f}", f"{min(scores):.3f}")


def main() -> None:
    works = chosen_workloads()
    gas(works)
    growth()
    quality(works)
    clusters()


if __name__ == "__main__":
    main()

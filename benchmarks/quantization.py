"""Competitive learning, k-means and adaptive VQ beside scikit-learn and NumPy."""

import sys
from functools import partial

import numpy as np
from sklearn.cluster import KMeans

import neurocomp as nc
from benchmarks import workloads
from benchmarks.measure import best_time, print_header, print_row

BUDGET = 0.1
CURE_RATE = 0.001


def chosen_workloads() -> list[workloads.Workload]:
    """Those named on the command line, or all."""
    return [work for work in workloads.standard() if work.name in (sys.argv[1:] or [work.name])]


def numpy_winners(X: np.ndarray, W: np.ndarray, conscience: bool) -> np.ndarray:
    """One matrix-vector product a step, with the units' half squared lengths kept up to date."""
    W, m = W.copy(), len(W)
    halves, usage = np.einsum("ij,ij->i", W, W) / 2, np.full(m, 1 / m, W.dtype)
    for x, rate in zip(X, np.geomspace(0.5, 0.005, len(X)).tolist(), strict=True):
        keys = halves - W @ x
        winner = keys.argmin()
        if conscience:
            usage *= 1 - CURE_RATE
            usage[winner] += CURE_RATE
            winner = (keys + 5 * usage).argmin()
        w = W[winner]
        w += rate * (x - w)
        halves[winner] = w @ w / 2
    return W


def k_means(works: list[workloads.Workload]) -> None:
    print_header(
        "k-means, ms for up to 10 epochs from one start",
        *("Workload", "neurocomp", "scikit-learn", "Ratio", "Ratio of squared errors"),
    )
    for work in works:
        X, m, W = work.X, work.n_units, work.start()
        ours = nc.CompetitiveLearning(m, algorithm="batch", init=W, n_epochs=10)
        theirs = KMeans(m, init=W, n_init=1, max_iter=10, tol=0, algorithm="lloyd")
        compare_k_means(work, X, ours, theirs)


def k_means_defaults(works: list[workloads.Workload]) -> None:
    print_header(
        "k-means with defaults and 100 units, ms from k-means++ to the end",
        *("Workload", "neurocomp", "scikit-learn", "Ratio", "Ratio of squared errors"),
    )
    for work in works:
        ours = nc.CompetitiveLearning(100, algorithm="batch", random_state=0)
        compare_k_means(work.name, work.X, ours, KMeans(100, random_state=0))


def compare_k_means(
    name: object, X: np.ndarray, ours: nc.CompetitiveLearning, theirs: KMeans
) -> None:
    # scikit-learn's fit ends by labelling the rows, so ours does too.
    own, other = (best_time(partial(net.fit_predict, X), BUDGET)[0] for net in (ours, theirs))
    errors = np.square(ours.score_samples(X)).sum() / theirs.inertia_
    print_row(name, 1e3 * own, 1e3 * other, other / own, f"{errors:.3f}")


def online(works: list[workloads.Workload]) -> None:
    print_header("Online, µs a step", "Workload", "Rule", "neurocomp", "NumPy", "Ratio")
    for work in works:
        X, m, W = np.resize(work.X, (10_000, work.X.shape[1])), work.n_units, work.start()
        common = {"init": W, "n_epochs": 1, "shuffle": False}
        cure = {"cure": "conscience", "cure_rate": CURE_RATE, "cure_level": 10}
        joint = nc.AdaptiveVQ(
            m, learning_rate=(0.5, 0.005), schedule="exponential", scale=None, **common
        )
        plain, conscience = (
            best_time(partial(numpy_winners, X, W, flag), BUDGET)[0] for flag in (False, True)
        )
        for rule, job, other in [
            ("plain", partial(nc.CompetitiveLearning(m, **common).fit, X), plain),
            ("conscience", partial(nc.CompetitiveLearning(m, **common, **cure).fit, X), conscience),
            ("adaptive VQ", partial(joint.fit, X[:, :-1].copy(), X[:, -1].copy()), plain),
        ]:
            own = best_time(job, BUDGET)[0]
            print_row(work, rule, 1e6 * own / len(X), 1e6 * other / len(X), other / own)


def main() -> None:
    works = chosen_workloads()
    k_means(works)
    k_means_defaults(works)
    online(works)


if __name__ == "__main__":
    main()

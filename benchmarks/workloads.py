"""The data that is timed."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass
class Workload:
    name: str
    X: np.ndarray
    shape: tuple[int, int]

    @property
    def n_units(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def radius(self) -> tuple[float, float]:
        return max(1, max(self.shape) / 4), 1

    @property
    def n_steps(self) -> int:
        """Online steps: a run of about a second for the alternatives."""
        return int(np.clip(2e9 // (self.n_units * self.X.shape[1]), 2_000, 100_000))

    def start(self) -> np.ndarray:
        rng = np.random.default_rng(1)
        return self.X[rng.choice(len(self.X), self.n_units, replace=self.n_units > len(self.X))]

    def __str__(self) -> str:
        return f"{self.name} {len(self.X)}x{self.X.shape[1]} {self.shape[0]}x{self.shape[1]}"


def mixture(n_rows: int, n_features: int, latent: int = 8, seed: int = 0) -> np.ndarray:
    """30 Gaussian clusters in a few dimensions, mapped linearly to more, plus noise."""
    rng = np.random.default_rng(seed)
    centres = 3 * rng.standard_normal((30, latent), np.float32)
    points = centres[rng.integers(30, size=n_rows)]
    points += rng.standard_normal((n_rows, latent), np.float32)
    X = points @ rng.standard_normal((latent, n_features), np.float32)
    X += 0.1 * rng.standard_normal(X.shape, np.float32)
    return X


def reference_file(name: str) -> Path | None:
    path = Path(os.environ.get("NEUROCOMP_REFERENCE_DATA", "."), name)
    if not path.exists():
        print(f"(skipping {name}: it is not under NEUROCOMP_REFERENCE_DATA)")
    return path if path.exists() else None


def standard() -> Iterator[Workload]:
    from sklearn.datasets import load_iris

    yield Workload("tiny", load_iris().data.astype(np.float32), (10, 10))
    yield Workload("colour", mixture(100_000, 3), (32, 32))
    yield Workload("cytometry", mixture(200_000, 32), (10, 10))
    yield Workload("medium", mixture(50_000, 64), (30, 30))
    if path := reference_file("mnist/mnist_test.npz"):
        yield Workload("MNIST", np.load(path)["X"].astype(np.float32) / 255, (20, 20))
    yield Workload("large", mixture(100_000, 16), (96, 96))
    if path := reference_file("tabular/letter.csv"):
        X = np.loadtxt(path, np.float32, delimiter=",", skiprows=1, usecols=range(1, 17))
        yield Workload("letter", X, (40, 40))


def random_shapes(seed: int, count: int) -> Iterator[Workload]:
    """Log-uniform sizes, redrawn only where the alternatives would take minutes."""
    rng = np.random.default_rng(seed)

    def draw(low: float, high: float) -> int:
        return round(np.exp(rng.uniform(np.log(low), np.log(high))))

    while count:
        n, d, m, latent = draw(100, 5e6), draw(1, 2000), draw(4, 40_000), draw(2, 50)
        rows = max(1, round(np.sqrt(m / rng.uniform(1, 4))))
        if n * d <= 2e8 and n * m * (d + 8) <= 3e10 and m * d <= 1e7:
            count -= 1
            X = mixture(n, d, latent, seed + count)
            yield Workload(f"latent {latent}", X, (rows, max(2, m // rows)))


def corners() -> Iterator[Workload]:
    """The ends of the random shapes' ranges, as far as memory and patience allow."""
    for n, d, shape in [
        (100, 1, (2, 2)),
        (100, 2000, (2, 2)),
        (100, 1, (200, 200)),
        (100, 2000, (100, 100)),
        (5_000_000, 1, (2, 2)),
        (5_000_000, 41, (2, 2)),
        (100_000, 2000, (2, 2)),
        (5_000_000, 3, (30, 30)),
        (100_000, 1, (200, 200)),
        (2000, 501, (100, 200)),
    ]:
        yield Workload("latent 8", mixture(n, d), shape)

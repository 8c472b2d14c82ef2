"""Seeded inputs of one size. Each is named after the parameters that take it."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import neurocomp as nc
from benchmarks.workloads import mixture

N_FEATURES, N_CLASSES = 16, 8

# Besides the size and the seed. A high vigilance fills the categories that the size allows.
SETTINGS = {
    "ART1": {"vigilance": 0.9},
    "ART2A": {"vigilance": 0.999},
    "FuzzyART": {"vigilance": 0.95},
    "FuzzyARTMAP": {"vigilance": 0.9},
    "GLVQ": {"relevance": "matrix"},
    "Sanger": {"n_components": 4},
}
SIZE_PARAMETERS = ["n_units", "max_units", "n_prototypes", "max_categories"]
WITHOUT_UNITS = ["HebbianNeuron", "RunningMoments", "Sanger"]  # these grow in features


@dataclass
class Inputs:
    n_rows: int
    side: int  # of the map
    seed: int
    folder: Path
    fitted_networks: dict[str, Any] = field(default_factory=dict)

    def random(self, *shape: int) -> np.ndarray:
        return np.random.default_rng([self.seed, *shape]).random(shape)

    def network(self, name: str) -> Any:
        model = getattr(nc, name)()
        wanted = dict.fromkeys(SIZE_PARAMETERS, self.n_units) | SETTINGS.get(name, {})
        wanted |= {"shape": self.shape, "random_state": self.seed}
        return model.set_params(**{key: wanted[key] for key in wanted.keys() & model.get_params()})

    def rows_for(self, name: str) -> np.ndarray:
        if name in WITHOUT_UNITS:
            return self.wide
        if name == "ART2A":
            return self.X - self.X.min(axis=0)
        return self.bits if name in ("ART1", "HammingNet") else self.X

    def training_set(self, name: str) -> dict[str, np.ndarray]:
        from sklearn.base import is_regressor

        count = self.n_units if name == "HammingNet" else self.n_rows  # it stores each row
        y = self.values if is_regressor(self.network(name)) else self.labels
        return {"X": self.rows_for(name)[:count], "y": y[:count]}

    def fitted(self, name: str) -> Any:
        if name not in self.fitted_networks:
            self.fitted_networks[name] = self.network(name).fit(**self.training_set(name))
        return self.fitted_networks[name]

    def file(self, name: str, write: Any) -> Path:
        if not (path := self.folder / name).exists():
            write(path)
        return path

    shape = property(lambda self: (self.side, self.side))
    n_units = property(lambda self: self.side**2)
    random_state = property(lambda self: self.seed)
    som = model = property(lambda self: self.fitted("SOM"))
    lattice = property(lambda self: self.som.lattice_)
    codebook = property(lambda self: self.som.codebook_)
    weights = property(lambda self: self.som.weights_)
    edges = property(lambda self: self.lattice.edges)
    positions = sites = property(lambda self: self.random(self.n_units, 2))
    shares = property(lambda self: np.exp(-(self.lattice.table.levels**2) / 2))
    x = property(lambda self: self.X[0])
    best_two = pairs = property(lambda self: self.codebook.nearest(self.X, 2)[0])
    units = codes = property(lambda self: self.codebook.winners(self.X))
    distances = property(lambda self: self.random(self.n_rows))
    activations = inputs = property(lambda self: self.random(self.n_rows // 100, self.n_units))
    activity = property(lambda self: self.random(*self.shape))
    steps = property(lambda self: self.random(15, *self.shape))
    cities = property(lambda self: self.random(self.n_rows // 10, 2))
    order = property(lambda self: self.random(self.n_rows // 10).argsort())
    n_codes = n_colours = property(lambda self: self.n_units)
    query = property(lambda self: self.texts[0][:20])

    @cached_property
    def X(self) -> np.ndarray:
        return mixture(self.n_rows, N_FEATURES, seed=self.seed)

    @cached_property
    def wide(self) -> np.ndarray:
        return mixture(self.n_rows, max(4, self.n_units // 10), seed=self.seed)

    @cached_property
    def bits(self) -> np.ndarray:
        return (mixture(self.n_rows, 128, seed=self.seed) > 0).astype(np.uint8)

    @cached_property
    def values(self) -> np.ndarray:
        return np.sin(self.X[:, 0] / 10) + self.X[:, 1] / 10

    @cached_property
    def labels(self) -> np.ndarray:
        return self.values.argsort().argsort() * N_CLASSES // self.n_rows

    @cached_property
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.X).add_prefix("x")

    @cached_property
    def flat_map(self) -> nc.SOM:
        return self.network("SOM").fit(self.X[:, :2])

    @cached_property
    def image(self) -> np.ndarray:
        """Soft waves and grain, ten pixels for each row."""
        side = math.isqrt(10 * self.n_rows)
        waves = np.sin(np.indices((side, side)).T @ self.random(2, 3) / 10)
        return (120 + 100 * waves + 20 * self.random(side, side, 3)).astype(np.uint8)

    @cached_property
    def compressed(self) -> Any:
        return nc.apps.compress_image(self.image, self.n_codes, random_state=self.seed)

    @cached_property
    def texts(self) -> list[str]:
        """A text of 60 words for each ten rows: Zipf's law, shifted by one of 20 topics."""
        ranks = (2000 ** self.random(max(20, self.n_rows // 10), 60)).astype(int)
        return [" ".join(f"w{r + 100 * (i % 20)}" for r in text) for i, text in enumerate(ranks)]

    @cached_property
    def document_map(self) -> Any:
        return nc.apps.DocumentMap(self.shape, random_state=self.seed).fit(self.texts)

"""Sanger's generalized Hebbian algorithm."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurocomp._ext import kernels
from neurocomp.core import bits
from neurocomp.core.checks import (
    Array,
    as_table,
    check_count,
    float_type,
)
from neurocomp.core.rows import Rows, contiguous
from neurocomp.core.threads import SHORTEST_TASK, run_split
from neurocomp.networks.base import on_one_state
from neurocomp.networks.hebbian import HebbianNetwork, Rule, padded
from neurocomp.networks.streaming import by_cacheful


class Sanger(HebbianNetwork):
    """Sanger's generalized Hebbian algorithm: principal components from a stream.

    Each unit follows Oja's rule on what the units before it leave unexplained.

    Parameters
    ----------
    n_components : int or None
        None is 2, or 1 if there is one feature.
    learning_rate : (start, end), a constant, or None
        None gives each unit a falling rate over its own output's variance, and takes that
        output from what the earlier units leave, so small components are found as well as large.
    schedule, n_epochs, n_steps
        As for `HebbianNeuron`.
    centre : bool
        Subtract the mean of the rows so far. False gives eigenvectors of the correlation.
    init : "random" or an array
    shuffle, random_state, n_jobs, verbose
        As for `SOM`.

    Attributes
    ----------
    weights_ : array of shape (n_components, n_features)
        As the rule leaves them.
    components_ : array of shape (n_components, n_features)
        The weights made exactly orthonormal, each with its largest entry positive.
    explained_variance_, explained_variance_ratio_ : arrays of shape (n_components,)
        The mean square along each component, and its share of the total. `fit` measures them on
        its rows; in a stream they are running estimates.
    n_samples_seen_, n_steps_seen_ : int
    mean_ : array of shape (n_features,)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        centre: bool = True,
        n_epochs: int | None = None,
        n_steps: int | None = None,
        learning_rate: float | tuple[float, float] | None = None,
        schedule: Any = "exponential",
        init: str | ArrayLike = "random",
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.centre = centre
        self.n_epochs = n_epochs
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @on_one_state
    def transform(self, X: ArrayLike) -> Array:
        """Each row's coordinates on the components."""
        rows = self._rows(X, None, reset=False)
        return contiguous(self._project(rows, self.components_), rows.dtype)

    @on_one_state
    def inverse_transform(self, X: ArrayLike) -> Array:
        """The rows that have these coordinates."""
        check_is_fitted(self)
        table = as_table(X)
        if table.shape[1] != len(self.components_):
            raise ValueError(
                f"X has {table.shape[1]} columns, but there are {len(self.components_)} components."
            )
        bits.check_finite(table, None)
        dtype, d = float_type(table.dtype), self.n_features_in_
        return by_cacheful(table, dtype, d, lambda x: x @ self.components_ + self.mean_)

    @property
    def explained_variance_(self) -> Array:
        check_is_fitted(self)
        return self.energies_[:-1] * self._unit() ** 2

    @property
    def explained_variance_ratio_(self) -> Array:
        check_is_fitted(self)
        return self.energies_[:-1] / (self.energies_[-1] or 1)

    def _n_units(self) -> int:
        if self.n_components is None:
            return min(2, self.n_features_in_) if isinstance(self.init, str) else len(self.init)
        return check_count(self.n_components, "n_components", 1, self.n_features_in_)

    def _rule(self, dtype: np.dtype[Any], unit: float) -> Rule:
        check_count(len(self.weights_), "n_components", 1, self.n_features_in_)
        return kernels(dtype).train_sanger

    def _summarise(self, rows: Rows) -> None:
        axes = np.linalg.qr(self.weights_.T)[0].T
        largest = np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1)
        self.components_ = np.ascontiguousarray(axes * np.sign(largest))
        energies = self._energies(rows, padded(axes)) / len(rows)
        # Early rows were measured along poor components, so they count for less than their share.
        kept = (1 - len(rows) / self.n_samples_seen_) ** 2
        self.energies_: Array = kept * getattr(self, "energies_", 0) + (1 - kept) * energies

    def _energies(self, rows: Rows, axes: Array) -> Array:
        """The sums of squares along each axis, and in all."""
        size = 1 + 16 * SHORTEST_TASK // axes.size
        parts = np.zeros((-(-len(rows) // size), len(axes) + 1))  # the same on any threads

        def add(start: int, stop: int) -> None:
            for part in range(start, stop):
                some = contiguous(rows.pick(slice(part * size, (part + 1) * size)), rows.dtype)
                inputs = some, self.mean_, 1 / self._unit()
                kernels(rows.dtype).measure_energies(*inputs, axes, parts[part])

        run_split(add, len(parts), size * axes.size / 4, self.n_jobs)
        return parts.sum(axis=0)

    def _check_state(self) -> None:
        super()._check_state()
        self._check_array("components_", self.weights_.shape)
        self._check_array("energies_", (len(self.weights_) + 1,))

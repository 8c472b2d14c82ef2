"""Self-organizing maps whose units answer with a class or a number."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from neurocomp.core.checks import Array, check_number
from neurocomp.core.codebook import Codebook
from neurocomp.core.lattice import Lattice, Shape
from neurocomp.core.local_fits import share, sigmas_to_try
from neurocomp.core.metric import measure_scale
from neurocomp.core.rows import Rows, spread_out
from neurocomp.networks.answers import is_missing, read_targets
from neurocomp.networks.base import check_counters, check_floats, require
from neurocomp.networks.som import SOM
from neurocomp.networks.supervised import (
    PrototypeClassifier,
    PrototypeRegressor,
    SupervisedNetwork,
    join,
    means_of,
    sums_by_unit,
    whole_table,
)

MOST_ROWS_LEFT_OUT = 20_000
UNTRAINED = {
    "algorithm": "batch",
    "n_epochs": 0,
    "n_steps": None,
    "learning_rate": None,
    "verbose": False,
}


class OnAMap(SupervisedNetwork):
    """A supervised network whose units are those of a SOM."""

    lattice_: Lattice

    @property
    def som_(self) -> SOM:
        """The units as a SOM, to look up, measure, draw or save; not for more training."""
        check_is_fitted(self)
        som = SOM(**self._parameters_for(SOM))
        for name in ("codebook_", "lattice_", "history_", "n_features_in_", "feature_names_in_"):
            if hasattr(self, name):
                setattr(som, name, getattr(self, name))
        # The rest of a map's state, so that it can be saved and served.
        som.seed_, som.n_steps_seen_, som.epoch_length_ = self.seed_, 0, len(self.weights_)
        som.unit_sums_, som.weight_unit_ = None, 1.0
        weights = self.weights_.astype(np.float64)
        som.data_range_ = weights.min(axis=0), weights.max(axis=0)
        return som

    def umatrix(self) -> Array:
        """Each unit's mean distance to its neighbours, in the lattice's shape."""
        return self.som_.umatrix()

    def _grow_map(self, rows: Rows, **changes: Any) -> None:
        som = SOM(**self._parameters_for(SOM) | changes)
        som.fit(whole_table(rows), sample_weight=rows.weights)
        self.codebook_, self.lattice_, self.history_ = som.codebook_, som.lattice_, som.history_

    def _winners_of(self, rows: Rows) -> Array:
        return self.codebook_.winners(whole_table(rows), n_jobs=self.n_jobs)

    def _check_state(self) -> None:
        super()._check_state()
        check_counters(self.seed_)
        fits = self.lattice_.n_units == self.codebook_.n_units
        require(fits, "its lattice and its codebook differ in size")


class SupervisedSOM(OnAMap):
    """A subclass says how its answers are written as numbers, and how they add up by unit."""

    def __init__(
        self,
        shape: Shape | None = None,
        topology: Any = "hexagonal",
        neighbourhood: Any = "gaussian",
        *,
        target_weight: float = 0,
        unlabelled: Any = None,
        smoothing: float | None = None,
        algorithm: str = "batch",
        n_epochs: int | None = None,
        n_steps: int | None = None,
        radius: float | tuple[float, float] | None = None,
        learning_rate: float | tuple[float, float] | None = None,
        schedule: Any = "exponential",
        metric: str = "euclidean",
        p: float = 2,
        scale: str | ArrayLike | None = None,
        init: str | ArrayLike = "pca",
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.shape = shape
        self.topology = topology
        self.neighbourhood = neighbourhood
        self.target_weight = target_weight
        self.unlabelled = unlabelled
        self.smoothing = smoothing
        self.algorithm = algorithm
        self.n_epochs = n_epochs
        self.n_steps = n_steps
        self.radius = radius
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.metric = metric
        self.p = p
        self.scale = scale
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _known(self, answers: Array) -> Array:
        """Which rows have an answer."""
        missing = is_missing(answers)
        if self.unlabelled is not None:
            missing[~missing] = answers[~missing] == self.unlabelled
        known = np.asarray(~missing.reshape(len(answers), -1).all(axis=1))
        if not known.any():
            raise ValueError("y contains NaN or the mark of an unlabelled row in every row.")
        return known

    def _sum_answers(self, answers: Array, weights: Array | None, units: Array) -> Array:
        """Each unit's weighted sum of answers, followed by their weight."""
        raise NotImplementedError

    def _as_numbers(self, answers: Array) -> tuple[Array, Array]:
        """The answers as a table, and the divisors that make its columns comparable."""
        raise NotImplementedError

    def _squared_errors(self, answers: Array, units: Array, means: Array) -> Array:
        """How far each row's answer lies from its unit's mean."""
        raise NotImplementedError

    def _best_smoothing(self, sums: Array, answers: Array, weights: Array, units: Array) -> float:
        """The sigma with which the other rows predict a row best, or 0 if that is the least."""
        some = spread_out(len(units), MOST_ROWS_LEFT_OUT)
        answers, weights, units = answers[some], weights[some], units[some]
        sigmas, risks = sigmas_to_try(self.lattice_, None), []
        for sigma in sigmas:
            # With a trace of all rows, one that lies alone still has others to predict it.
            shared = share(self.lattice_, sums, sigma, self.n_jobs) + 1e-6 * sums.mean(axis=0)
            others = np.maximum(1 - weights / shared[units, -1], 1e-12)
            errors = self._squared_errors(answers, units, means_of(shared))
            risks.append(np.sum(weights * errors / others**2))
        best = np.argmax(np.array(risks) <= 1.001 * min(risks))
        return sigmas[best] if best else 0.0

    def _train(self, rows: Rows, known: Array, answers: Array) -> Array:
        """Grow the map, and return each unit's mean answer. `answers` are the known rows'."""
        weight = check_number(self.target_weight, "target_weight", most=1e12)
        given = None if self.smoothing is None else check_number(self.smoothing, "smoothing")
        weights = rows.weights_of(known)
        weights = np.ones(len(answers)) if weights is None else weights / weights.mean()

        def label_units(sigma: float | None) -> tuple[Array, Array]:
            units = self._winners_of(rows)
            sums = self._sum_answers(answers, weights, units[known])
            if sigma is None:
                sigma = self._best_smoothing(sums, answers, weights, units[known])
            if sigma:
                sums = share(self.lattice_, sums, sigma, self.n_jobs)
                sums[sums[:, -1] < 1e-100] = 0  # too faint to divide by
            self.smoothing_ = sigma
            return means_of(fill_from_neighbours(self.lattice_, sums)), units

        # A first map guesses the answers that are missing. With none missing it is only a start.
        self._grow_map(rows, **UNTRAINED if weight and known.all() else {})
        if weight:
            if self._metric().is_angular:
                raise ValueError(f"target_weight must be 0 with the metric {self.metric!r}.")
            means, units = label_units(0)
            targets, first = means[units], self.codebook_
            targets[known], divisors = self._as_numbers(answers)
            table, scale = join(rows, self._metric(), Rows(targets, rows.weights), divisors, weight)
            init = self.init if isinstance(self.init, str) else np.hstack([first.weights, means])
            joint = {"shape": self.lattice_.shape, "topology": self.lattice_, "init": init}
            self._grow_map(Rows(table, rows.weights), scale=scale, **joint)
            features = self.weights_[:, : rows.n_features].astype(rows.dtype)
            self.codebook_ = Codebook(features, first.metric, p=first.p, scale=first.scale)
        return label_units(given)[0]


class SOMClassifier(PrototypeClassifier, SupervisedSOM):
    """A self-organizing map whose units take the commonest label of the rows that they win.

    A unit that wins no labelled row borrows from its neighbours on the map.

    Parameters
    ----------
    target_weight : float
        With 0 the map learns from the features alone. Above 0 the labels share in the competition
        during training, with this many times the features' total variance.
    unlabelled : label or None
        A label, such as -1, that marks rows without one. None and NaN always do.
    smoothing : float or None
        The sigma, on the lattice, of the Gaussian by which other units' rows count too. None
        chooses it by leave-one-out cross-validation.
    shape, topology, neighbourhood, algorithm, n_epochs, n_steps, radius, learning_rate, \
schedule, metric, p, scale, init, shuffle, random_state, n_jobs, verbose
        As for `SOM`.

    Attributes
    ----------
    weights_, codebook_, lattice_, history_
        As for `SOM`.
    som_ : SOM
    smoothing_ : float
    classes_ : array
    unit_probabilities_ : array of shape (n_units, n_classes)
    unit_labels_ : array of shape (n_units,)
        Each unit's place in `classes_`.
    """

    def _learn(self, rows: Rows, answers: Array) -> None:
        known = self._known(answers)
        self.unit_probabilities_ = self._train(rows, known, self._set_classes(answers[known]))
        self.unit_labels_ = self.unit_probabilities_.argmax(axis=1)
        self._label_codebook()

    def predict_proba(self, X: ArrayLike) -> Array:
        """Each class's share of the training rows at and around each row's winner."""
        units = self.encode(X)
        return self.unit_probabilities_.take(units, axis=0)

    def _sum_answers(self, answers: Array, weights: Array | None, units: Array) -> Array:
        m, k = self.lattice_.n_units, len(self.classes_)
        votes = np.bincount(units * k + answers, weights, m * k).reshape(m, k)
        return np.column_stack([votes, votes.sum(axis=1)]).astype(np.float64)

    def _as_numbers(self, answers: Array) -> tuple[Array, Array]:
        return answers[:, None] == np.arange(len(self.classes_)), np.ones(len(self.classes_))

    def _squared_errors(self, answers: Array, units: Array, means: Array) -> Array:
        errors = (means**2).sum(axis=1)[units] - 2 * means[units, answers] + 1
        return np.maximum(errors, 0)

    def _check_state(self) -> None:
        super()._check_state()
        require(self.unit_probabilities_.shape == (self.codebook_.n_units, len(self.classes_)))
        check_floats(self.unit_probabilities_)


class SOMRegressor(PrototypeRegressor, SupervisedSOM):
    """A self-organizing map whose units answer with the mean target of the rows that they win.

    A unit that wins no row with a target borrows from its neighbours on the map.

    Parameters
    ----------
    target_weight : float
        With 0 the map learns from the features alone. Above 0 the targets share in the competition
        during training, with this many times the features' total variance.
    unlabelled : float or None
        A value, such as -99, that marks rows without a target. NaN always does.
    smoothing : float or None
        The sigma, on the lattice, of the Gaussian by which other units' rows count too. None
        chooses it by leave-one-out cross-validation.
    shape, topology, neighbourhood, algorithm, n_epochs, n_steps, radius, learning_rate, \
schedule, metric, p, scale, init, shuffle, random_state, n_jobs, verbose
        As for `SOM`.

    Attributes
    ----------
    weights_, codebook_, lattice_, history_
        As for `SOM`.
    som_ : SOM
    smoothing_ : float
    unit_outputs_ : array of shape (n_units,) or (n_units, n_targets)
    """

    def _learn(self, rows: Rows, answers: Array) -> None:
        known = self._known(answers)
        outputs = self._train(rows, known, answers.reshape(len(rows), -1)[known])
        self.unit_outputs_ = outputs.reshape(-1, *answers.shape[1:])

    def _read_answers(self, y: Any) -> Array:
        return read_targets(y, allow_missing=True)

    def _sum_answers(self, answers: Array, weights: Array | None, units: Array) -> Array:
        return sums_by_unit(Rows(answers, weights), units, self.lattice_.n_units)

    def _as_numbers(self, answers: Array) -> tuple[Array, Array]:
        return answers, measure_scale("std", Rows(answers))

    def _squared_errors(self, answers: Array, units: Array, means: Array) -> Array:
        misses = (answers - means.take(units, axis=0)) / self._as_numbers(answers)[1]
        return np.asarray(np.einsum("nk,nk->n", misses, misses))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # A map that never sees the targets cannot single out the one feature in ten that matters.
        tags.regressor_tags.poor_score = self.target_weight == 0
        return tags


def fill_from_neighbours(lattice: Lattice, sums: Array) -> Array:
    """Give each unit of no weight its neighbours' mean, spreading outward a ring at a time."""
    starts, units = lattice.adjacency
    neighbours = csr_array((np.ones(len(units)), units, starts), (len(sums), len(sums)))
    sums = sums.copy()
    while len(empty := np.flatnonzero(sums[:, -1] == 0)):
        borrowed = neighbours[empty] @ sums
        if not borrowed[:, -1].any():  # a part of the lattice that no edge reaches
            borrowed[:] = sums.sum(axis=0)
        sums[empty] = borrowed / np.where(borrowed[:, -1:] > 0, borrowed[:, -1:], 1)
    return sums

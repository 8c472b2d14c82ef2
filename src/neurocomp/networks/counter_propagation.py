"""Hecht-Nielsen's counter-propagation: a lookup table whose cells are learnt."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurocomp.core.checks import Array, check_number
from neurocomp.core.codebook import Codebook
from neurocomp.core.metric import Metric, measure_scale
from neurocomp.core.rows import Rows
from neurocomp.networks.answers import read_targets
from neurocomp.networks.base import require
from neurocomp.networks.quantization import CompetitiveLearning
from neurocomp.networks.supervised import (
    PrototypeRegressor,
    join,
    means_of,
    sums_by_unit,
    whole_table,
)


class CounterPropagation(PrototypeRegressor):
    """A competitive layer divides the rows into cells, and each cell answers with its mean.

    Units that win no training row are dropped.

    Parameters
    ----------
    n_units : int or None
        None is about 5 sqrt(n_rows).
    full : bool
        Whether features and targets compete together, which allows `predict_inverse`.
    target_weight : float
        In the full network, the targets' total variance as a multiple of the features'.
    scale : None, "std", "range" or one divisor for each feature
    init : "k-means++", "sample", "first", "random" or an array
        In the full network, the array has the features' columns and then the targets'.
    algorithm, n_epochs, n_steps, learning_rate, schedule, shuffle, random_state, n_jobs, verbose
        For the competitive layer, as for `CompetitiveLearning`.

    Attributes
    ----------
    weights_ : array of shape (n_units, n_features)
    codebook_ : Codebook
    unit_outputs_ : array of shape (n_units,) or (n_units, n_targets)
    target_codebook_ : Codebook, or None unless `full`
        The targets' part of the prototypes.
    unit_inputs_ : array of shape (n_units, n_features), or None unless `full`
        Each cell's mean features.
    history_ : array
    """

    def __init__(
        self,
        n_units: int | None = None,
        full: bool = False,
        *,
        target_weight: float = 1,
        algorithm: str = "online",
        n_epochs: int | None = None,
        n_steps: int | None = None,
        learning_rate: float | tuple[float, float] | str | None = None,
        schedule: Any = "exponential",
        scale: str | ArrayLike | None = None,
        init: str | ArrayLike = "k-means++",
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_units = n_units
        self.full = full
        self.target_weight = target_weight
        self.algorithm = algorithm
        self.n_epochs = n_epochs
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.scale = scale
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, rows: Rows, answers: Array) -> None:
        if self.full not in (True, False):
            raise ValueError(f"full must be True or False, not {self.full!r}.")
        targets, d = Rows(answers.reshape(len(rows), -1), rows.weights), rows.n_features
        metric = Metric("euclidean", 2, measure_scale(self.scale, rows), d)
        table, scale = whole_table(rows), metric.scale
        if self.full:
            weight = check_number(self.target_weight, "target_weight", 1e-12, 1e12)
            table, scale = join(rows, metric, targets, measure_scale("std", targets), weight)
        book = self._compete(table, rows.weights, scale)
        alive, cells = np.unique(book.winners(table, n_jobs=self.n_jobs), return_inverse=True)

        # An outstar that learns at the rate 1 / wins ends at its cell's mean.
        outputs = means_of(sums_by_unit(targets, cells, len(alive)))
        self.unit_outputs_ = outputs.reshape(-1, *answers.shape[1:])
        self.codebook_ = Codebook(book.weights[alive, :d].astype(rows.dtype), scale=metric.scale)
        self.target_codebook_: Codebook | None = None
        self.unit_inputs_: Array | None = None
        if self.full and scale is not None:
            self.target_codebook_ = Codebook(book.weights[alive, d:], scale=scale[d:])
            self.unit_inputs_ = means_of(sums_by_unit(rows, cells, len(alive)))

    def predict_inverse(self, y: ArrayLike) -> Array:
        """The features that go with each target; if several do, those of one branch."""
        check_is_fitted(self)
        book, targets = self.target_codebook_, read_targets(y)
        if book is None or self.unit_inputs_ is None:
            raise ValueError("Only a network trained with full=True predicts in both directions.")
        table = targets.reshape(len(targets), -1)
        if table.shape[1] != book.n_features:
            raise ValueError(f"y has {table.shape[1]} column(s), but had {book.n_features} in fit.")
        return self.unit_inputs_.take(book.winners(table, n_jobs=self.n_jobs), axis=0)

    def _compete(self, table: Array, weights: Array | None, scale: Array | None) -> Codebook:
        layer = CompetitiveLearning(**self._parameters_for(CompetitiveLearning)).set_params(
            scale=scale
        )
        if self.n_units is None:
            automatic = min(len(table), round(5 * math.sqrt(len(table))))
            layer.n_units = np.shape(self.init)[0] if np.ndim(self.init) else automatic
        self.history_ = layer.fit(table, sample_weight=weights).history_
        return layer.codebook_

    def _check_state(self) -> None:
        super()._check_state()
        book, inputs = self.target_codebook_, self.unit_inputs_
        require(book is None or getattr(inputs, "shape", 0) == (book.n_units, self.n_features_in_))

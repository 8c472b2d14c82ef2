"""Generalized LVQ, which descends a cost, and may learn its own metric as it does."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from neurocomp._ext import kernels
from neurocomp.core import online
from neurocomp.core.checks import LARGEST_VALUE, Array, check_choice, check_count, check_number
from neurocomp.core.codebook import Codebook
from neurocomp.core.engines import FLOAT64
from neurocomp.core.linear import multiply
from neurocomp.core.metric import Metric
from neurocomp.core.rows import Rows, contiguous
from neurocomp.networks.base import require
from neurocomp.networks.labelled import LabelledPrototypes
from neurocomp.networks.supervised import total_spread
from neurocomp.registry.checked import Decay

LEAST_RELEVANCE = 1e-30  # a codebook's scale must be finite
MOST_RELEVANCES = 1 << 24


class GLVQ(TransformerMixin, LabelledPrototypes):
    """Labelled prototypes that lower the sum over rows of f((d+ - d-) / (d+ + d-)).

    d+ and d- are the squared distances to the nearest right and the nearest wrong prototype.

    Parameters
    ----------
    n_prototypes : int, sequence of int or None
        The total, or a count for each class in sorted order. None is one for each class.
    relevance : None, "diagonal" or "matrix"
        The metric to learn: none, a weight for each feature (GRLVQ), or a projection (GMLVQ).
    n_components : int or None
        How many columns `transform` gives, and the rank of a matrix. None is `n_features`.
    allocation : "equal" or "proportional"
        How a total is shared among the classes. None gets more prototypes than it has rows.
    slope : float
        f is a sigmoid of this slope; the steeper, the more the rows near a border count.
        With 0, f is the identity.
    n_epochs, n_steps : int or None
        Passes over the rows, or single presentations. The default is the most of 10 epochs,
        100 steps a prototype and 2,000 steps.
    learning_rate, relevance_rate : (start, end), a constant, or None
        For the prototypes and for the metric. The first is in squared units of the scaled data,
        and None takes it from the data. With None and no matrix, the start is kept if it
        classifies the rows clearly better.
    schedule : str or function of (start, end, progress)
    batch_size : int or None
        With relevance="matrix", how many rows' steps are taken together. None goes by the size.
    scale : None, "std", "range" or one divisor for each feature
    init : "k-means", "sample" or (prototypes, labels)
    shuffle, random_state, n_jobs, verbose
        As for `SOM`.

    Attributes
    ----------
    weights_ : array of shape (n_units, n_features)
    codebook_ : Codebook
        The prototypes under the learnt metric.
    classes_ : array
    unit_labels_ : array of shape (n_units,)
        Each prototype's place in `classes_`, rising.
    relevances_ : array of shape (n_features,)
        Each scaled feature's share of the metric. They add up to 1.
    n_components_ : int
    mean_ : array of shape (n_features,)
    components_ : array of shape (n_components, n_features), or None without a matrix
        `transform(X)` is `(X - mean_) @ components_.T`.
    history_ : array
        For each epoch, the mean distance at which its rows found their winners.
    """

    def __init__(
        self,
        n_prototypes: int | ArrayLike | None = None,
        relevance: str | None = None,
        *,
        n_components: int | None = None,
        allocation: str = "equal",
        slope: float = 6,
        n_epochs: int | None = None,
        n_steps: int | None = None,
        learning_rate: float | tuple[float, float] | None = None,
        relevance_rate: float | tuple[float, float] | None = None,
        schedule: Any = "linear",
        batch_size: int | None = None,
        scale: str | ArrayLike | None = None,
        init: str | tuple[ArrayLike, ArrayLike] = "k-means",
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_prototypes = n_prototypes
        self.relevance = relevance
        self.n_components = n_components
        self.allocation = allocation
        self.slope = slope
        self.n_epochs = n_epochs
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.relevance_rate = relevance_rate
        self.schedule = schedule
        self.batch_size = batch_size
        self.scale = scale
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def components_(self) -> Array | None:
        check_is_fitted(self)
        axes = self.codebook_.axes
        return None if axes is None else axes * self._metric().factors

    def transform(self, X: ArrayLike) -> Array:
        """Coordinates in which the learnt metric is Euclidean, the most relevant first."""
        table = self._finite_table(X)
        if self.components_ is not None:
            centred = np.subtract(table, self.mean_, dtype=np.float64, order="C")
            return multiply(centred, self.components_.T, self.n_jobs)
        order, scale = np.argsort(-self.relevances_, kind="stable"), self.codebook_.scale
        scaled = (table - self.mean_) / (1 if scale is None else scale)
        return scaled[:, order[: self.n_components_]]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of `transform`'s columns."""
        self._check_input_features(input_features)
        return np.array([f"glvq{i}" for i in range(self.n_components_)], object)

    def _train(self, rows: Rows, labels: Array, weights: Array, metric: Metric) -> None:
        (m, d), dtype, kernel = weights.shape, rows.dtype, kernels(rows.dtype)
        count = d if self.n_components is None else self.n_components
        kind, self.n_components_ = self._kind(), check_count(count, "n_components", most=d)
        rank = self.n_components_ if kind == "matrix" else d
        slope = check_number(self.slope, "slope", most=1000)
        batch_size = min(max(32, m // 2), 256) if self.batch_size is None else self.batch_size
        batch_size = check_count(batch_size, "batch_size", most=1 << 16)

        # Training sees centred rows whose variances add up to 1.
        self.mean_, size = rows.moments[0], total_spread(rows, metric.factors)
        gains = metric.factors / size
        units = contiguous((weights - self.mean_) * gains, dtype)
        relevances = np.full(d, 1 / d, dtype)
        omega = self._first_projection(units, rank) if kind == "matrix" else None
        room = units if omega is None else np.zeros((m, rank), dtype)
        plain = Metric("euclidean", 2, None, rank)
        live = online.LiveLayer(room, plain, -np.ones(rank), np.ones(rank), 1)
        start = Codebook(weights, scale=metric.scale)
        rate = self._rate(rows, start, size)
        metric_rate = self._relevance_rate(d)
        starts = np.searchsorted(self.unit_labels_, np.arange(len(self.classes_) + 1))

        def learn(block: online.Block, numbers: Array, progress: Array) -> bool:
            points = contiguous(block.rows, FLOAT64)  # the block is a copy already
            points -= self.mean_
            points = contiguous(np.multiply(points, gains, out=points), dtype)
            shares = np.ones(len(points)) if block.weights is None else block.weights
            run = live.layer, starts, points, labels[numbers], shares, rate(progress), slope
            if omega is not None:
                matrix = units, omega, metric_rate(progress), batch_size
                return kernel.train_gmlvq(*run, *matrix, block.distances)
            if kind == "diagonal":
                return kernel.train_grlvq(*run, relevances, metric_rate(progress), block.distances)
            return kernel.train_glvq(*run, block.distances)

        cost = live.step_cost + (0 if omega is None else omega.size * (1 + m / batch_size) / 2)
        n_steps = self._count_steps(len(rows), max(10 * len(rows), 100 * m, 2000))
        self.history_ = size * self._present(rows, n_steps, learn, live, cost)
        with np.errstate(over="ignore"):
            moved = live.weights() if omega is None else units
            trained = contiguous(self.mean_ + moved / gains, dtype)
        if not float(np.abs(trained).max()) <= LARGEST_VALUE:
            raise online.diverged()
        self._adopt(trained, metric, relevances.astype(np.float64), omega)
        # Where classes overlap in many dimensions, a lower cost can mean more errors.
        is_guarded = self.learning_rate is None and kind != "matrix"
        if is_guarded and self._is_worse_than(start, rows, labels):
            self._adopt(weights, metric, np.full(d, 1 / d), None)

    def _adopt(
        self, weights: Array, metric: Metric, relevances: Array, omega: Array | None
    ) -> None:
        scale = metric.scale
        if self.relevance == "diagonal":
            scale = 1 / metric.factors / np.sqrt(np.maximum(relevances, LEAST_RELEVANCE))
        axes = None if omega is None else _orthogonal_axes(omega.astype(np.float64))
        self.codebook_ = Codebook(weights, scale=scale, axes=axes)
        if axes is not None:
            relevances = np.square(axes).sum(axis=0)
        self.relevances_ = relevances / relevances.sum()

    def _kind(self) -> str | None:
        if self.relevance is not None:
            check_choice(self.relevance, "relevance", ("diagonal", "matrix"))
        if self.batch_size is not None and self.relevance != "matrix":
            warnings.warn("Only relevance='matrix' uses batch_size.", UserWarning, stacklevel=5)
        if self.relevance_rate is not None and self.relevance is None:
            warnings.warn("relevance=None ignores relevance_rate.", UserWarning, stacklevel=5)
        return self.relevance

    def _first_projection(self, units: Array, rank: int) -> Array:
        """Omega, transposed: the identity, or at low rank the axes along which the units differ."""
        d = units.shape[1]
        if d * rank > MOST_RELEVANCES:
            raise ValueError(
                f"A relevance matrix of {rank:,} by {d:,} is too large: lower n_components."
            )
        if rank == d:
            return np.eye(d, dtype=units.dtype) / math.sqrt(d)
        differences = (units - units.mean(axis=0)).astype(np.float64)
        _, spreads, axes = np.linalg.svd(differences, full_matrices=False)
        spare = np.random.default_rng(self.seed_).standard_normal((rank, d))
        axes = np.concatenate([axes[spreads > 1e-4 * spreads[0]], spare])[:rank]
        kernels(np.float64).orthonormalise(axes, 0)
        return contiguous(axes.T / math.sqrt(rank), units.dtype)

    def _rate(self, rows: Rows, start: Codebook, size: float) -> Callable[[Array], Array]:
        """The prototypes' rate by progress, for rows that have been divided by `size`."""
        if self.learning_rate is not None:
            rate = Decay(self.schedule, self.learning_rate, "learning_rate")
            return lambda progress: rate(progress) / size / size
        # A step is inversely proportional to d+ + d-, so the rate follows their usual size.
        pairs = start.nearest(rows.sample(500)[0], 2, n_jobs=1)[1] / size
        usual = float(np.median(np.square(pairs).sum(axis=1))) or 1.0
        return Decay(self.schedule, (0.015 * usual, 0), "learning_rate")

    def _relevance_rate(self, n_features: int) -> Decay:
        default = (3e-4 if self.relevance == "matrix" else 0.01 / n_features, 0)
        span = default if self.relevance_rate is None else self.relevance_rate
        return Decay(self.schedule, span, "relevance_rate")

    def _check_state(self) -> None:
        super()._check_state()
        d = self.codebook_.n_features
        check_count(self.n_components_, "n_components_", most=d)
        require(self.mean_.shape == self.relevances_.shape == (d,))
        require(self.mean_.dtype == np.float64)


def _orthogonal_axes(omega: Array) -> Array:
    """Rows at right angles, the longest first, that give the distances that x @ omega does."""
    turned = np.ascontiguousarray(omega.T)
    turn = np.linalg.eigh(multiply(turned, omega))[1]
    axes = multiply(np.ascontiguousarray(turn.T[::-1]), turned)
    largest = np.take_along_axis(axes, np.abs(axes).argmax(axis=1, keepdims=True), axis=1)
    return np.where(largest < 0, -axes, axes)

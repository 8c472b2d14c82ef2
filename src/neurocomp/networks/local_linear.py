"""A self-organizing map whose units each hold a linear model."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from neurocomp._ext import kernels
from neurocomp.core import online
from neurocomp.core.checks import LARGEST_VALUE, Array, as_numbers, check_count, check_number
from neurocomp.core.codebook import Codebook
from neurocomp.core.lattice import Shape
from neurocomp.core.local_fits import fit_planes
from neurocomp.core.metric import measure_scale
from neurocomp.core.rows import Rows
from neurocomp.networks.base import check_floats, require
from neurocomp.networks.supervised import PrototypeRegressor
from neurocomp.networks.supervised_som import UNTRAINED, OnAMap
from neurocomp.registry.checked import Decay, Shares, split_schedule

type Observer = Callable[[Array], ArrayLike]
OBSERVATION_COST = 100_000  # cycles; a guess at what the two calls of a step take


class LocalLinearMap(PrototypeRegressor, OnAMap):
    """A map on which the winner answers with a plane: output + slopes @ (x - prototype).

    `fit` learns from examples. `fit_feedback` learns to invert a function, as a robot learns the
    joint angles that bring its hand to a target, by trying moves and observing them.

    Parameters
    ----------
    smoothing : float or None
        For `fit`: the sigma, on the lattice, of the Gaussian by which each plane's least squares
        weighs other units' rows. None chooses it, and a ridge, by generalized cross-validation.
    feedback_rate : (start, end) or a constant
        For `fit_feedback`: how fast the planes learn.
    algorithm : "batch" or "online"
        How `fit` trains the map. `fit_feedback` is always online.
    shape, topology, neighbourhood, n_epochs, n_steps, radius, learning_rate, schedule, scale, \
init, shuffle, random_state, n_jobs, verbose
        As for `SOM`.

    Attributes
    ----------
    weights_, codebook_, lattice_
        As for `SOM`.
    som_ : SOM
    unit_outputs_ : array of shape (n_units,) or (n_units, n_targets)
        Each plane's value at its prototype.
    unit_slopes_ : array of shape (n_units, n_features) or (n_units, n_targets, n_features)
    smoothing_ : float
        The sigma that `fit` used.
    history_ : array
        For each epoch, the mean distance from a row to its winner; after `fit_feedback`, the mean
        distance by which a first move missed.
    """

    def __init__(
        self,
        shape: Shape | None = None,
        topology: Any = "hexagonal",
        neighbourhood: Any = "gaussian",
        *,
        smoothing: float | None = None,
        feedback_rate: float | tuple[float, float] = 0.5,
        algorithm: str = "batch",
        n_epochs: int | None = None,
        n_steps: int | None = None,
        radius: float | tuple[float, float] | None = None,
        learning_rate: float | tuple[float, float] | None = None,
        schedule: Any = "exponential",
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
        self.smoothing = smoothing
        self.feedback_rate = feedback_rate
        self.algorithm = algorithm
        self.n_epochs = n_epochs
        self.n_steps = n_steps
        self.radius = radius
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.scale = scale
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, rows: Rows, answers: Array) -> None:
        """Train the map, then fit each unit's plane to its own and its neighbours' rows."""
        given = None if self.smoothing is None else check_number(self.smoothing, "smoothing")
        self._grow_map(rows)
        outputs, slopes, self.smoothing_ = fit_planes(
            rows,
            Rows(answers.reshape(len(rows), -1), rows.weights),
            self._winners_of(rows),
            self.weights_,
            self.lattice_,
            given,
        )
        self.unit_outputs_ = outputs.reshape(-1, *answers.shape[1:])
        self.unit_slopes_ = slopes.reshape(*self.unit_outputs_.shape, -1)

    def fit_feedback(
        self,
        X: ArrayLike,
        observe: Observer,
        start: ArrayLike,
        *,
        spread: ArrayLike = 0.3,
        slopes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn the commands that make `observe(command)` equal each row of X, with no teacher.

        Parameters
        ----------
        X : array of shape (n_rows, n_features)
            The targets to practise on.
        observe : function
            Carries out one command, a 1-D array, and returns the n_features values that result.
        start : array of shape (n_commands,) or (n_units, n_commands)
            A command to begin from. Where several reach one target, it picks among them.
        spread : float or array of shape (n_commands,)
            How far from `start` the units' first commands lie, in the commands' own units.
        slopes : array that broadcasts to (n_units, n_commands, n_features), optional
            The first slopes. By default they are random, up to `spread` across the range of X.
        sample_weight : array of shape (n_rows,), optional
        """
        with self._all_or_nothing(afresh=True) as draft:
            rows = draft._rows(X, sample_weight, reset=True)
            draft.seed_ = draft._new_seed()
            draft._grow_map(rows, **UNTRAINED)
            draft._practise(rows, observe, draft._first_models(rows, start, spread, slopes))
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The value of the winner's plane at each row."""
        return self._predict(X)[0]

    def reach(self, X: ArrayLike, observe: Observer, n_corrections: int = 1) -> tuple[Array, Array]:
        """Predict a command for each target, and correct it by what `observe` returns.

        Returns the commands, and the distance by which each still misses, after scaling.
        """
        n_corrections = check_count(n_corrections, "n_corrections", 0)
        commands, targets, units = self._predict(X)
        for move in range(n_corrections + 1):
            seen = [_observed(observe, each, targets.shape[1]) for each in commands]
            misses = targets - np.array(seen)
            if move < n_corrections:
                commands = commands + self._along_slopes(units, misses)
        return commands, np.hypot.reduce(np.abs(misses) * self._metric().factors, axis=1)

    def _predict(self, X: ArrayLike) -> tuple[Array, Array, Array]:
        units, table = self.encode(X), self._table(X)
        outputs = self.unit_outputs_.take(units, axis=0)
        step = 1 + (1 << 16) // self.unit_slopes_[0].size
        for first in range(0, len(units), step):
            part = slice(first, first + step)
            offsets = np.subtract(table[part], self.weights_.take(units[part], axis=0), dtype=float)
            outputs[part] += self._along_slopes(units[part], offsets)
        return outputs, table, units

    def _along_slopes(self, units: Array, offsets: Array) -> Array:
        return np.einsum("n...f,nf->n...", self.unit_slopes_.take(units, axis=0), offsets)

    def _first_models(self, rows: Rows, start: Any, spread: Any, slopes: Any) -> Array:
        """For each unit and each part of a command: its value, then its slopes."""
        m, d = self.weights_.shape
        k = np.shape(start)[-1] if np.ndim(start) else 1
        rng = np.random.default_rng(self.seed_)
        models = rng.uniform(-1, 1, (m, k, d + 1)) * _spread_over(spread, (k,), "spread")[:, None]
        models[:, :, 0] += _spread_over(start, (m, k), "start")
        models[:, :, 1:] /= measure_scale("range", rows)
        if slopes is not None:
            models[:, :, 1:] = _spread_over(slopes, (m, k, d), "slopes")
        if not models[:, :, 1:].any():
            raise ValueError("A map whose slopes are all 0 never moves: give spread or slopes.")
        return models

    def _practise(self, rows: Rows, observe: Observer, models: Array) -> None:
        metric, (m, k, _) = self._metric(), models.shape
        live = online.LiveLayer(self.weights_, metric, rows.low, rows.high, 1)
        shares = Shares(self.neighbourhood, self.lattice_)
        neighbourhood = self.lattice_.table.neighbourhood(live.dtype)
        spacing, width = shares.levels[min(1, len(shares.levels) - 1)], shares.levels[-1]
        for_radius, for_rates = split_schedule(self.schedule)
        span = (0.5 * width, 0.3 * spacing) if self.radius is None else self.radius
        radius = Decay(for_radius, span, "radius")
        span = (0.5, 0.05) if self.learning_rate is None else self.learning_rate
        rate = Decay(for_rates, span, "learning_rate", most=1)
        feedback_rate = Decay(for_rates, self.feedback_rate, "feedback_rate", most=1)
        command, seen = np.empty(k), np.empty(rows.n_features)
        size = metric.size(rows.low, rows.high)

        def move() -> None:
            if not np.abs(command).max() <= LARGEST_VALUE:
                raise online.diverged()
            seen[:] = _observed(observe, command, len(seen))

        def learn(block: online.Block, numbers: Array, progress: Array) -> bool:
            return kernels(live.dtype).train_by_feedback(
                live.layer,
                neighbourhood,
                block.rows,
                online.weighted_rates(rate(progress), block.weights),
                shares(radius(progress)),
                models,
                online.weighted_rates(feedback_rate(progress), block.weights),
                *(command, seen, move, size),
                block.distances,
            )

        n_steps = self._count_steps(len(rows), max(4000, 100 * m))
        cost = live.step_cost + models.size + OBSERVATION_COST + 100 * len(shares.levels)
        self.history_ = self._present(rows, n_steps, learn, live, cost)
        if not np.isfinite(models).all():
            raise online.diverged()
        self.codebook_ = Codebook(live.weights(), scale=metric.scale)
        self.unit_outputs_, self.unit_slopes_ = models[:, :, 0].copy(), models[:, :, 1:].copy()

    def _check_state(self) -> None:
        super()._check_state()
        require(self.unit_slopes_.shape == (*self.unit_outputs_.shape, self.n_features_in_))
        check_floats(self.unit_slopes_)


def _observed(observe: Observer, command: Array, n_features: int) -> Array:
    seen = as_numbers(observe(np.array(command, ndmin=1)), "What observe returns").ravel()
    if len(seen) != n_features:
        raise ValueError(f"observe returned {len(seen)} values, but X has {n_features} features.")
    if not float(np.abs(seen).max()) <= LARGEST_VALUE:
        raise ValueError(f"observe returned {seen} for the command {command}; it must be finite.")
    return seen


def _spread_over(values: Any, shape: tuple[int, ...], name: str) -> Array:
    array = as_numbers(values, name)
    if not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} must hold finite numbers.")
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(f"{name} has shape {array.shape}, which does not fit {shape}.") from None

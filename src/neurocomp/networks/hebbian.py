"""Linear units that learn by Hebb's rule and its relatives."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from neurocomp._ext import kernels
from neurocomp.core import bits, online
from neurocomp.core.checks import (
    LARGEST_VALUE,
    Array,
    as_numbers,
    as_table,
    check_choice,
    check_count,
    check_number,
    float_type,
)
from neurocomp.core.linear import aligned_zeros
from neurocomp.core.rows import Rows, contiguous
from neurocomp.networks.moments import RunningMoments, cosines
from neurocomp.networks.streaming import StreamingNetwork
from neurocomp.registry.checked import Decay

__all__ = ["HebbianNeuron", "RunningMoments", "Sanger"]

Rule = Callable[..., None]  # a kernel, given (rows, centre, factor, rates, weights, levels, out)

DEFAULT_STEPS = 200_000
CACHED_VALUES = 1 << 16


class HebbianNetwork(ClassNamePrefixFeaturesOutMixin, TransformerMixin, StreamingNetwork):
    """A layer of linear units. A subclass gives their count and their rule."""

    learning_rate: Any
    schedule: Any
    n_epochs: int | None
    n_steps: int | None
    centre: bool
    init: Any
    shuffle: bool
    weights_: Array

    def _pace(self) -> float:
        """The automatic rate is this over the step count."""
        return 20

    def _n_units(self) -> int:
        raise NotImplementedError

    def _rule(self, dtype: np.dtype[Any], unit: float) -> Rule:
        """The kernel, for rows that have been divided by `unit`."""
        raise NotImplementedError

    def _learn(self, X: Any, is_first: bool, is_stream: bool, **extras: Any) -> None:
        rows = self._rows(X, None, reset=is_first)
        if is_first:
            self.seed_ = self._new_seed()
            self.weights_ = self._first_weights(rows)
            self.mean_, self.activity_ = np.zeros(rows.n_features), np.zeros(len(self.weights_))
            self.n_samples_seen_, self.n_steps_seen_, self.data_unit_ = 0, 0, 0.0
            self.epoch_length_ = len(rows)
        self.n_samples_seen_ += len(rows)
        if self.centre:
            share = len(rows) / self.n_samples_seen_
            self.mean_ = self.mean_ + share * (rows.moments[0] - self.mean_)
        if self.data_unit_ < 1e-300:  # the first rows that are not all at the centre fix it
            self.data_unit_ = float(np.maximum(rows.high - self.mean_, self.mean_ - rows.low).max())
        total = self._total_steps()
        self._present(rows, len(rows) if is_stream else total, total)
        self._summarise(rows)

    def _summarise(self, rows: Rows) -> None:
        """Derive what else the network reports."""

    def _present(self, rows: Rows, n_steps: int, total: int) -> None:
        m, d = self.weights_.shape
        weights, levels = aligned_zeros(m, -(-d // 8) * 8), self.activity_.copy()
        weights[:, :d], weights[:, d:] = self.weights_, 0
        is_automatic = self.learning_rate is None
        unit = self._unit() if is_automatic else 1.0
        rule = self._rule(rows.dtype, unit)
        decay = Decay(self.schedule, 0 if is_automatic else self.learning_rate, "learning_rate")

        def learn(block: online.Block) -> bool:
            steps = np.arange(block.first_step, block.first_step + len(block.rows), dtype=float)
            if is_automatic:
                rates = self._pace() / (steps + 200)
            else:
                rates = decay(np.minimum(steps / max(1, total - 1), 1))
            state = weights, levels if is_automatic else None
            rule(block.rows, self.mean_, 1 / unit, rates, *state, block.distances)
            return bool(np.abs(weights).max() <= LARGEST_VALUE and np.isfinite(levels).all())

        steps = range(self.n_steps_seen_, self.n_steps_seen_ + n_steps)
        seed = self.seed_ if self.shuffle else None
        with self._progress(n_steps) as report:
            online.present(rows, steps, seed, learn, rows.dtype, 100 + weights.size, report)
        self.weights_, self.activity_ = weights[:, :d].copy(), levels
        self.n_steps_seen_ += n_steps

    def _unit(self) -> float:
        return self.data_unit_ if self.data_unit_ >= 1e-300 else 1.0

    def _total_steps(self) -> int:
        if self.n_steps is not None and self.n_epochs is not None:
            raise ValueError("Give n_epochs or n_steps, not both.")
        if self.n_steps is not None:
            return check_count(self.n_steps, "n_steps", 0)
        if self.n_epochs is not None:
            return self.epoch_length_ * check_count(self.n_epochs, "n_epochs", 0)
        return self.epoch_length_ * -(-DEFAULT_STEPS // self.epoch_length_)

    def _first_weights(self, rows: Rows) -> Array:
        shape = self._n_units(), rows.n_features
        if isinstance(self.init, str):
            check_choice(self.init, "init", ["random"])
            weights = self._draw(rows, shape)
            kernels(np.float64).orthonormalise(weights, 0)
            return weights
        weights = np.array(as_numbers(self.init, "init"), np.float64, ndmin=2, order="C")
        if weights.shape != shape or not np.abs(weights).max() <= LARGEST_VALUE:
            raise ValueError(f"init must be finite numbers of shape {shape}.")
        if self._needs_output() and not weights.any(axis=1).all():
            raise ValueError("init has a unit of zeros, which has no output and would never learn.")
        return weights

    def _draw(self, rows: Rows, shape: tuple[int, int]) -> Array:
        return np.random.default_rng(self.seed_).standard_normal(shape)

    def _needs_output(self) -> bool:
        return True

    def _centred(self, rows: Rows) -> Iterator[Array]:
        step = max(64, CACHED_VALUES // rows.n_features)
        for start in range(0, len(rows), step):
            yield rows.table[start : start + step] - self.mean_

    def _project(self, rows: Rows, axes: Array) -> Array:
        return np.concatenate([centred @ axes.T for centred in self._centred(rows)])

    @property
    def _n_features_out(self) -> int:
        return len(self.weights_)

    def _check_state(self) -> None:
        super()._check_state()
        m, d = check_count(len(self.weights_), "its count of units"), self.n_features_in_
        self._check_array("weights_", (m, d))
        self._check_array("mean_", (d,))
        self._check_array("activity_", (m,))
        check_number(self.data_unit_, "its data unit")
        for count in (self.seed_, self.n_steps_seen_, self.n_samples_seen_, self.epoch_length_ - 1):
            check_count(count, "each counter", 0, (1 << 64) - 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class HebbianNeuron(HebbianNetwork):
    """One linear unit, whose output is `s = w . x`.

    Parameters
    ----------
    rule : str
        With `a` for `gain`, `b` for `forgetting` and `q` for `power`, w moves by the rate times

        - "oja": `s x - s^2 w`, to the leading eigenvector of the correlation, at length 1
        - "hebb": `s x`, to the same direction, growing without bound
        - "normalised": `s x`, and then back to length 1
        - "forgetting": `s x - b w`, which grows or fades as `b` is below or above the eigenvalue
        - "law1": `a x - b s^q w`, to the direction of the mean
        - "law2": `a s x - b s^q w`, to the direction of the leading eigenvector
    gain, forgetting : float
    power : 0, 1, 2 or None
        None is 1 under "law1" and 2 under "law2": both then end at length sqrt(a / b).
    learning_rate : (start, end), a constant, or None
        None sets a falling rate from the unit's own activity, and suits data of any size.
    schedule : str or function of (start, end, progress)
    n_epochs, n_steps : int or None
        Passes over the rows, or single presentations. The default is about 200,000 of those.
        In a stream they span the schedule, with the first call's rows as an epoch.
    centre : bool
        Subtract the mean, so that the rule sees the covariance.
    init : "random" or an array
        With a `power` of 1, "random" is the mean's direction, as other starts can diverge.
    shuffle, random_state, n_jobs, verbose

    Attributes
    ----------
    weights_ : array of shape (1, n_features)
    mean_ : array of shape (n_features,)
        What is subtracted from each row: zeros unless `centre`.
    """

    def __init__(
        self,
        rule: str = "oja",
        *,
        gain: float = 1,
        forgetting: float = 1,
        power: int | None = None,
        learning_rate: float | tuple[float, float] | None = None,
        schedule: Any = "exponential",
        n_epochs: int | None = None,
        n_steps: int | None = None,
        centre: bool = False,
        init: str | ArrayLike = "random",
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.rule = rule
        self.gain = gain
        self.forgetting = forgetting
        self.power = power
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.n_epochs = n_epochs
        self.n_steps = n_steps
        self.centre = centre
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def transform(self, X: ArrayLike) -> Array:
        """The unit's output, as one column."""
        rows = self._rows(X, None, reset=False)
        return contiguous(self._project(rows, self.weights_), rows.dtype)

    def familiarity(self, X: ArrayLike, normalise: bool = True) -> Array:
        """The squared output, or that of a row and weights of length 1, which lies in [0, 1]."""
        rows = self._rows(X, None, reset=False)
        if normalise:
            return cosines(rows, self.mean_, self.weights_[0]) ** 2
        return self._project(rows, self.weights_)[:, 0] ** 2

    def _n_units(self) -> int:
        return 1

    def _pace(self) -> float:
        # Unbounded weights grow as the step count to this power, and outputs should fit float32.
        return 5 if self.rule in ("hebb", "forgetting") else super()._pace()

    def _draw(self, rows: Rows, shape: tuple[int, int]) -> Array:
        # Forgetting in proportion to the output turns into growth where the output is negative.
        # Only from the mean's direction is the mean output sure to stay positive.
        is_signed = self.power == 1 or (self.rule == "law1" and self.power is None)
        if is_signed and not self.centre and (mean := rows.moments[0]).any():
            return mean[None] / np.abs(mean).max()
        return super()._draw(rows, shape)

    def _needs_output(self) -> bool:
        return self.rule != "law1"

    def _rule(self, dtype: np.dtype[Any], unit: float) -> Rule:
        a, b = check_number(self.gain, "gain"), check_number(self.forgetting, "forgetting")
        q = None if self.power is None else check_count(self.power, "power", 0, 2)
        rules = {
            "oja": (True, 1.0, 1.0, 2),
            "hebb": (True, 1.0, 0.0, 0),
            "normalised": (True, 1.0, 0.0, 0),
            "forgetting": (True, 1.0, b, 0),
            "law1": (False, a, b, 1 if q is None else q),
            "law2": (True, a, b, 2 if q is None else q),
        }
        by_output, gain, forgetting, power = rules[check_choice(self.rule, "rule", rules)]
        if (a, b, q) != (1, 1, None) and not (
            self.rule.startswith("law") or (self.rule, a, q) == ("forgetting", 1, None)
        ):
            raise ValueError(
                "gain and power are for the rules 'law1' and 'law2', and forgetting for those and "
                f"'forgetting'; the rule is {self.rule!r}."
            )
        # The two terms scale differently with the data, and their balance must stay as given.
        forgetting *= min(max(unit, 1e-100), 1e100) ** (power - by_output - 1)
        terms: tuple[Any, ...] = by_output, gain, forgetting, power, self.rule == "normalised"
        return lambda *arguments: kernels(dtype).train_neuron(*arguments, *terms)


class Sanger(HebbianNetwork):
    """Sanger's generalised Hebbian algorithm: principal components from a stream.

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

    Attributes
    ----------
    weights_ : array of shape (n_components, n_features)
        As the rule leaves them.
    components_ : array of shape (n_components, n_features)
        The weights made exactly orthonormal, each with its largest entry positive.
    explained_variance_, explained_variance_ratio_ : arrays of shape (n_components,)
        The mean square along each component, and its share of the total. `fit` measures them on
        its rows; in a stream they are running estimates.
    mean_ : array of shape (n_features,)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        learning_rate: float | tuple[float, float] | None = None,
        schedule: Any = "exponential",
        n_epochs: int | None = None,
        n_steps: int | None = None,
        centre: bool = True,
        init: str | ArrayLike = "random",
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.n_epochs = n_epochs
        self.n_steps = n_steps
        self.centre = centre
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def transform(self, X: ArrayLike) -> Array:
        """Each row's coordinates on the components."""
        rows = self._rows(X, None, reset=False)
        return contiguous(self._project(rows, self.components_), rows.dtype)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The rows that have these coordinates."""
        check_is_fitted(self)
        table = as_table(X)
        if table.shape[1] != len(self.components_):
            raise ValueError(
                f"X has {table.shape[1]} columns, but there are {len(self.components_)} components."
            )
        bits.check_finite(table, None)
        return contiguous(table @ self.components_ + self.mean_, float_type(table.dtype))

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
        energies = np.zeros(len(axes) + 1)  # along each component, and in all
        for centred in self._centred(rows):
            centred *= 1 / self._unit()
            along = centred @ axes.T
            energies += np.append(np.einsum("ij,ij->j", along, along), np.vdot(centred, centred))
        energies /= len(rows)
        # Early rows were measured along poor components, so they count for less than their share.
        kept = (1 - len(rows) / self.n_samples_seen_) ** 2
        self.energies_: Array = kept * getattr(self, "energies_", 0) + (1 - kept) * energies

    def _check_state(self) -> None:
        super()._check_state()
        self._check_array("components_", self.weights_.shape)
        self._check_array("energies_", (len(self.weights_) + 1,))

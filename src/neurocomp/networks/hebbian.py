"""The base of the linear units that learn by Hebb's rule and its relatives."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from neurocomp._ext import kernels
from neurocomp.core import online
from neurocomp.core.checks import (
    LARGEST_VALUE,
    Array,
    as_numbers,
    check_choice,
    check_count,
    check_number,
    check_size,
)
from neurocomp.core.linear import aligned_zeros
from neurocomp.core.rows import Rows
from neurocomp.networks.base import STEPS_AT_ONCE, check_counters
from neurocomp.networks.streaming import Lesson, StreamingNetwork, by_cacheful
from neurocomp.registry.checked import Decay

type Rule = Callable[..., None]  # a kernel of (rows, centre, factor, rates, weights, levels, out)

DEFAULT_STEPS = 200_000


def padded(weights: Array) -> Array:
    """A copy as the kernels read it: each row in whole packs."""
    m, d = weights.shape
    packs = aligned_zeros(m, -(-d // 8) * 8)
    packs[:, :d] = weights
    return packs


class HebbianNetwork(ClassNamePrefixFeaturesOutMixin, TransformerMixin, StreamingNetwork):
    """A layer of linear units. A subclass gives their count and their rule."""

    learning_rate: Any
    schedule: Any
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

    def _learn(self, lesson: Lesson, is_first: bool) -> None:
        rows = self._rows(lesson.X, None, reset=is_first)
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
        length = self.epoch_length_
        total = self._count_steps(length, default=length * -(-DEFAULT_STEPS // length))
        self._present(rows, len(rows) if lesson.is_stream else total, total)
        self._summarise(rows)

    def _summarise(self, rows: Rows) -> None:
        """Derive what else the network reports."""

    def _present(self, rows: Rows, n_steps: int, total: int) -> None:
        weights, levels = padded(self.weights_), self.activity_.copy()
        is_automatic = self.learning_rate is None
        unit = self._unit() if is_automatic else 1.0
        rule = self._rule(rows.dtype, unit)
        decay = Decay(self.schedule, 0 if is_automatic else self.learning_rate, "learning_rate")

        def learn(block: online.Block) -> bool:
            steps = block.steps.astype(float)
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
            stride = len(rows) * max(1, STEPS_AT_ONCE // len(rows))
            for start in range(0, n_steps, stride):
                some = steps[start : start + stride]
                online.present(rows, some, seed, learn, rows.dtype, 100 + weights.size, report)
        self.weights_, self.activity_ = weights[:, : rows.n_features].copy(), levels
        self.n_steps_seen_ += n_steps

    def _unit(self) -> float:
        return self.data_unit_ if self.data_unit_ >= 1e-300 else 1.0

    def _first_weights(self, rows: Rows) -> Array:
        check_size(*(shape := (self._n_units(), rows.n_features)))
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

    def _project(self, rows: Rows, axes: Array) -> Array:
        return by_cacheful(rows.table, np.float64, len(axes), lambda x: (x - self.mean_) @ axes.T)

    @property
    def _n_features_out(self) -> int:
        return len(self.weights_)

    def _check_state(self) -> None:
        super()._check_state()
        m, d = check_count(len(self.weights_), "its count of units"), self.n_features_in_
        self._check_array("weights_", (m, d))
        self._check_array("mean_", (d,))
        check_number(np.abs(self.mean_).max(), "its mean", most=2 * LARGEST_VALUE)
        self._check_array("activity_", (m,))
        check_number(self.data_unit_, "its data unit")
        check_counters(self.seed_, self.n_steps_seen_, self.n_samples_seen_, self.epoch_length_ - 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

"""Chooses how much of a Euclidean search to skip. Every choice gives the same answer."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import Array
from neurocomp.core.linear import more_axes
from neurocomp.core.rows import spread_out
from neurocomp.core.threads import threads_for

if TYPE_CHECKING:
    from neurocomp._ext.interface import Index

FEWEST_TILED_UNITS = 128
DIMENSIONS = (16, 32, 64, 128)  # a reduced point: the axes, and the length of the rest
STALENESS = 0.04  # the share of a search's work that a plan made afresh is expected to save


class Plan(NamedTuple):
    cost: float  # cycles a row
    dimensions: int = 0  # 0 keeps every feature
    prune: bool = False


class Legacy(NamedTuple):
    """A plan that may still serve after the units have moved."""

    shape: tuple[int, ...]
    k: int
    plan: Plan  # with its cost when it was new
    axes: Array | None
    balls: Index | None
    credit: float  # the cycles that making it took, less those lost since by keeping it


class Indexes:
    """A codebook's indexes, each built when first needed. Threads may share this."""

    def __init__(
        self, weights: Array, factors: Array, gaps: bool = False, legacy: Legacy | None = None
    ) -> None:
        self.weights, self.factors, self.gaps = weights, factors, gaps
        m, d = weights.shape
        self.brute_force = Plan(4 + d / 5 + (m + 2) * (d * (1 + gaps) + 2) / 28)
        self.legacy: Legacy | None = None
        self._inherited = legacy
        self._built: dict[tuple[int, bool], Index] = {}
        self._axes: tuple[Array, Array, Array] | None = None

    def index(self, plan: Plan, n_jobs: int | None = 1, legacy: Legacy | None = None) -> Index:
        key = plan.dimensions, plan.prune
        if (index := self._built.get(key)) is None:
            axes = legacy.axes if legacy else self._axes_of(plan, n_jobs)
            work = self.weights.size + 200 * len(self.weights) * plan.prune
            balls, n_threads = legacy.balls if legacy else None, threads_for(work, n_jobs)
            index = self._built[key] = kernels(self.weights.dtype).Index(
                self.weights, self.factors, axes, plan.prune, self.gaps, balls, n_threads
            )
        return index

    def any_index(self) -> Index:
        return next(iter(self._built.copy().values()), None) or self.index(self.brute_force)

    def _axes_of(self, plan: Plan, n_jobs: int | None) -> Array | None:
        count = plan.dimensions
        return self.axes(count, n_jobs)[0][: count - 1] if count else None

    def axes(self, count: int, n_jobs: int | None) -> tuple[Array, Array]:
        """At least `count` leading axes, and the share of the variance left after each."""
        none = np.empty((0, self.weights.shape[1])), np.ones(1)
        centred, axes, left = self._axes or (self._centred_sample(), *none)
        while len(axes) < count:
            axes, coordinates = more_axes(centred, axes, 1, n_jobs)
            explained = np.square(coordinates, dtype=np.float64).sum(axis=0).cumsum()
            left = np.append(left, left[-1] - explained)
            self._axes = centred, axes, left
        return axes, left

    def _centred_sample(self) -> Array:
        numbers = spread_out(len(self.weights), 256)
        sample = np.empty((len(numbers), self.weights.shape[1]), np.float32)
        kernels(self.weights.dtype).centre_sample(self.weights, numbers, self.factors, sample)
        return sample

    def _trial(self, plan: Plan, index: Index, sample: Array, k: int) -> Plan:
        units = np.empty((len(sample), k), np.intp)
        lookup = kernels(sample.dtype).Lookup(index, sample, units, None, 1)
        lookup.run(1)
        return plan._replace(cost=lookup.outcome()[1] / len(sample))

    def best_plan(self, sample: Array, k: int, n_rows: int, n_jobs: int | None = 1) -> Plan:
        """The plan that does the least work on a few rows, unless an inherited one will do."""
        old, self._inherited = self._inherited, None
        if old and old[:2] == (self.weights.shape, k):
            if plan := self._inherit(old, sample, n_rows, n_jobs):
                return plan
            self._built.clear()
        plan, spent = self._fresh_plan(sample, k, n_rows, n_jobs)
        index = self.index(plan, n_jobs) if plan.prune else None
        self.legacy = Legacy(self.weights.shape, k, plan, self._axes_of(plan, n_jobs), index, spent)
        return plan

    def _inherit(self, old: Legacy, sample: Array, n_rows: int, n_jobs: int | None) -> Plan | None:
        """The old plan at its present cost, until keeping it has lost what a new one would take."""
        if old.credit <= STALENESS * n_rows * old.plan.cost:
            return None
        plan, index = old.plan, None
        if plan != self.brute_force:
            index = self.index(plan, n_jobs, old)
            plan = self._trial(plan, index, sample, old.k)
        loss = n_rows * (max(plan.cost - old.plan.cost, 0) + STALENESS * plan.cost)
        self.legacy = old._replace(balls=index if plan.prune else None, credit=old.credit - loss)
        return plan if loss < old.credit else None

    def _fresh_plan(
        self, sample: Array, k: int, n_rows: int, n_jobs: int | None
    ) -> tuple[Plan, float]:
        """Try the promising plans; return the best, and the cycles that trying took."""
        m, d = self.weights.shape

        def trial(dimensions: int, prune: bool) -> Plan:
            plan = Plan(0, dimensions, prune)
            return self._trial(plan, self.index(plan, n_jobs), sample, k)

        def tiling(dimensions: int) -> float:
            return m * (200 + 5 * dimensions) / n_rows

        best, left_before, spent = self.brute_force, 1.0, 0.0
        for most in () if self.gaps else DIMENSIONS:
            building = (700_000 + (m + 1000) * d * most / 16) / n_rows + tiling(most)
            searching = 10 + d / 5 + (d + min(m, 128)) * most / 30
            searching += (most > DIMENSIONS[0]) * (d + most * 4)  # some rows stay in doubt
            if d < 0.75 * most or searching + building > 0.85 * best.cost:
                break
            spent += building
            left = np.maximum(self.axes(most, n_jobs)[1][:most], 1e-6)
            if left[-1] > 0.7 * left_before + 1e-4:  # no structure to use
                break
            left_before = left[-1]
            # A flat codebook needs only the axes up to the cliff in its spectrum.
            drops = left[:-1] / left[1:] * (left[1:] < 1e-3)
            dimensions = 2 + int(drops.argmax()) if drops.max() > 5 else most
            if 1.5 * dimensions > d:
                break
            best = min(best, trial(dimensions, m >= FEWEST_TILED_UNITS))
            if FEWEST_TILED_UNITS <= m < 4 * FEWEST_TILED_UNITS and dimensions <= 16:
                best = min(best, trial(dimensions, False))
        may_pay = best.cost > self.brute_force.cost / 4 + 1.5 * tiling(d)
        if m >= FEWEST_TILED_UNITS and (d <= 128 or self.gaps) and may_pay:
            best, spent = min(best, trial(0, True)), spent + tiling(d)
        return best, 4 * spent * n_rows  # as timed, with Python's share and the other cores idle

"""Chooses how much of a Euclidean search to skip. Every choice gives the same answer."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import Array
from neurocomp.core.linear import more_axes
from neurocomp.core.rows import spread_out

if TYPE_CHECKING:
    from neurocomp._ext.interface import Index

FEWEST_TILED_UNITS = 128
DIMENSIONS = (16, 32, 64, 128)  # a reduced point: the axes, and the length of the rest


class Plan(NamedTuple):
    cost: float  # cycles a row
    dimensions: int = 0  # 0 keeps every feature
    prune: bool = False


class Indexes:
    """A codebook's indexes, each built when first needed. Threads may share this."""

    def __init__(self, weights: Array, factors: Array, gaps: bool = False) -> None:
        self.weights, self.factors, self.gaps = weights, factors, gaps
        m, d = weights.shape
        self.brute_force = Plan(20 + d / 4 + (m + 15) // 16 * (d * (1 + gaps) / 2 + 2))
        self._built: dict[tuple[int, bool], Index] = {}
        self._centred: Array | None = None
        self._axes = np.empty((0, d)), np.ones(1)

    def index(self, plan: Plan) -> Index:
        tiled = plan.prune or (plan.dimensions > 0 and len(self.weights) >= FEWEST_TILED_UNITS)
        key = plan.dimensions, tiled
        if key not in self._built:
            axes = self.axes(plan.dimensions)[0][: plan.dimensions - 1] if plan.dimensions else None
            self._built[key] = kernels(self.weights.dtype).Index(
                self.weights, self.factors, axes, tiled, self.gaps
            )
        return self._built[key]

    def axes(self, count: int) -> tuple[Array, Array]:
        """At least `count` leading axes, and the share of the variance left after each."""
        if self._centred is None:
            self._centred = self._centred_sample()
        axes, left = self._axes
        while len(axes) < count:
            axes, coordinates = more_axes(self._centred, axes, 1)
            explained = np.square(coordinates, dtype=np.float64).sum(axis=0).cumsum()
            left = np.append(left, left[-1] - explained)
            self._axes = axes, left
        return axes, left

    def _centred_sample(self) -> Array:
        """Some units, centred and scaled so that their squares add up to 1."""
        units = self.weights.take(spread_out(len(self.weights), 256), axis=0)
        with np.errstate(all="ignore"):  # bad axes cost only time
            units -= units[0].copy()
            units -= units.mean(axis=0)
            units *= (self.factors / self.factors.max()).astype(units.dtype)
            units *= 1 / max(units.max(), -units.min())
            units *= 1 / np.sqrt(np.einsum("ij,ij->", units, units))
        return (
            units.astype(np.float32, copy=False)
            if np.isfinite(units).all()
            else np.zeros(units.shape, np.float32)
        )

    def best_plan(self, sample: Array, k: int, n_rows: int) -> Plan:
        """Try the promising plans on a few rows, and return the one that did the least work."""
        m, d = self.weights.shape
        units = np.empty((len(sample), k), np.intp)

        def trial(dimensions: int, prune: bool) -> Plan:
            plan = Plan(0, dimensions, prune)
            work = self.index(plan).search(sample, units, None, prune)[1]
            return plan._replace(cost=work / len(sample))

        def tiling(dimensions: int) -> float:
            return m * (400 + 10 * dimensions) / n_rows

        best, left_before = self.brute_force, 1.0
        for most in () if self.gaps else DIMENSIONS:
            building = (1_000_000 + (m + 1500) * d * most / 12) / n_rows + tiling(most)
            if d < 0.75 * most or 50 + d / 4 + d * most / 28 + building > 0.75 * best.cost:
                break
            left = np.maximum(self.axes(most)[1][:most], 1e-6)
            if left[-1] > 0.7 * left_before + 1e-4:  # no structure to use
                break
            left_before = left[-1]
            # A flat codebook needs only the axes up to the cliff in its spectrum.
            drops = left[:-1] / left[1:] * (left[1:] < 1e-3)
            dimensions = 2 + int(drops.argmax()) if drops.max() > 5 else most
            if 1.5 * dimensions > d:
                break
            best = min(best, trial(dimensions, False))
            if m >= FEWEST_TILED_UNITS:
                best = min(best, trial(dimensions, True))
        may_pay = best.cost > self.brute_force.cost / 4 + 1.5 * tiling(d)
        if m >= FEWEST_TILED_UNITS and (d <= 128 or self.gaps) and may_pay:
            best = min(best, trial(0, True))
        return best

"""Chooses how much of a Euclidean search to skip. Every choice gives the same answer."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import Array
from neurocomp.core.linear import BLOCK, more_axes, normalised
from neurocomp.core.rows import spread_out

if TYPE_CHECKING:
    from neurocomp._ext.interface import Index

FEWEST_TILED_UNITS = 64
DIMENSIONS = (16, 32, 64, 128)  # a reduced point: the axes, and the length of the rest


class Plan(NamedTuple):
    cost: float  # cycles a row
    dimensions: int = 0  # 0 keeps every feature
    prune: bool = False


class Indexes:
    """A codebook's indexes, each built when first needed. Threads may share this."""

    def __init__(self, weights: Array, factors: Array) -> None:
        self.weights, self.factors = weights, factors
        m, d = weights.shape
        self.brute_force = Plan(20 + d / 4 + (m + 15) // 16 * (d / 2 + 2))
        self._built: dict[tuple[int, bool], Index] = {}
        self._centred: Array | None = None
        self._axes = np.empty((0, d)), (1.0,)  # and the variance left after each block of them

    def index(self, plan: Plan) -> Index:
        tiled = plan.prune or (plan.dimensions > 0 and len(self.weights) >= FEWEST_TILED_UNITS)
        key = plan.dimensions, tiled
        if key not in self._built:
            axes = self.axes(plan.dimensions)[0][: plan.dimensions - 1] if plan.dimensions else None
            self._built[key] = kernels(self.weights.dtype).Index(
                self.weights, self.factors, axes, tiled
            )
        return self._built[key]

    def axes(self, count: int) -> tuple[Array, float]:
        """The codebook's leading axes, and the share of its variance that `count` of them leave."""
        if self._centred is None:
            units = self.weights[spread_out(len(self.weights), 256)]
            centred = normalised((units - units.mean(axis=0)) * self.factors)[0]
            self._centred = centred.astype(np.float32)
        axes, left = self._axes
        while len(axes) < count:
            axes, coordinates = more_axes(self._centred, axes, 1)
            total = np.einsum("ij,ij->", self._centred, self._centred) or 1
            left = (*left, left[-1] - np.square(coordinates).sum() / total)  # type: ignore[assignment]
            self._axes = axes, left
        return axes, left[count // BLOCK]

    def best_plan(self, sample: Array, k: int, n_rows: int) -> Plan:
        """Try the promising plans on a few rows, and return the one that did the least work."""
        m, d = self.weights.shape
        units = np.empty((len(sample), k), np.intp)

        def trial(dimensions: int, prune: bool) -> Plan:
            plan = Plan(0, dimensions, prune)
            work = self.index(plan).search(sample, units, None, prune)[1]
            return plan._replace(cost=work / len(sample))

        best, left_before = self.brute_force, 1.0
        for dimensions in DIMENSIONS:
            least_cost = 130 + d + d * dimensions / 28 * (1 + 3 * (m + 1000) / n_rows)
            if 1.5 * dimensions > d or dimensions > m or least_cost > 0.8 * best.cost:
                break
            left = self.axes(dimensions)[1]
            if left > 0.7 * left_before and left > 1e-4:  # no structure to use
                break
            left_before = left
            best = min(best, trial(dimensions, False))
            if m >= FEWEST_TILED_UNITS:
                best = min(best, trial(dimensions, True))
        if m >= FEWEST_TILED_UNITS and d <= 128 and best.cost > self.brute_force.cost / 4:
            best = min(best, trial(0, True))
        return best

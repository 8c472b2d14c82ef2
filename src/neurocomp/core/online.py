"""The online driver: present rows one at a time to a rule that runs in a kernel."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import LARGEST_VALUE, Array
from neurocomp.core.metric import Metric
from neurocomp.core.rows import Rows, SparseRows, contiguous
from neurocomp.core.threads import LONGEST_TASK, SHORTEST_TASK, run_together, team_size
from neurocomp.errors import DivergenceError

if TYPE_CHECKING:
    from neurocomp._ext.interface import Layer, Team

BLOCK_VALUES = 1 << 18
TRIAL_COST = 1_000_000
MEMBER_COST = 1000  # cycles a step; with less to do, a thread mostly waits for the others


class Block(NamedTuple):
    """Consecutive steps of a run."""

    first_step: int
    rows: Any  # not to be changed, and sparse only if the rule asked for that
    weights: Array | None
    distances: Array  # for the rule to fill in: from each row to its winner

    @property
    def steps(self) -> Array:
        return np.arange(self.first_step, self.first_step + len(self.rows))


def present(
    rows: Rows,
    steps: range,
    seed: int | None,
    learn: Callable[[Block], bool],
    dtype: np.dtype[Any],
    step_cost: float,
    report: Callable[[int], None],
    sparse: bool = False,
) -> Array:
    """Show `learn` the rows epoch after epoch, shuffled unless `seed` is None.

    `learn` returns whether the weights are still finite. Returns each epoch's mean distance.
    """
    n_rows, n_steps = len(rows), len(steps)
    n_epochs = -(-n_steps // n_rows)
    if seed is not None:
        order = np.empty(n_epochs * n_rows, np.intp)
        kernels(dtype).shuffle(order, n_rows, n_steps, seed, steps.start)
    size = 1 + int(min(LONGEST_TASK / step_cost, BLOCK_VALUES / min(rows.n_features + 8, 256)))
    errors, masses = np.zeros((2, n_epochs))
    for start in range(0, n_steps, size):
        stop = min(start + size, n_steps)
        numbers = _in_order(start, stop, n_rows) if seed is None else order[start:stop]
        chosen, weights = rows.pick(numbers), rows.weights_of(numbers)
        chosen = chosen if sparse else contiguous(chosen, dtype)
        block = Block(steps.start + start, chosen, weights, np.empty(stop - start))
        if not learn(block):
            raise diverged()
        epochs = np.arange(start // n_rows, (stop - 1) // n_rows + 1)
        edges = np.maximum(epochs * n_rows - start, 0)
        if weights is None:
            errors[epochs] += np.add.reduceat(block.distances, edges)
            masses[epochs] += np.diff(edges, append=stop - start)
        else:
            errors[epochs] += np.add.reduceat(block.distances * weights, edges)
            masses[epochs] += np.add.reduceat(weights, edges)
        report(stop - start)
    return errors / masses


def _in_order(start: int, stop: int, n_rows: int) -> Array | slice:
    first = start % n_rows
    if first + stop - start <= n_rows:
        return slice(first, first + stop - start)
    return np.arange(start, stop) % n_rows


def diverged() -> DivergenceError:
    return DivergenceError(
        "Training diverged: the weights grew without bound. Use a lower learning rate."
    )


def weighted_rates(rates: Array, weights: Array | None) -> Array:
    """The rates at which one step does what `weights` steps on the same row would."""
    return rates if weights is None else 1 - (1 - rates) ** weights


class LiveLayer:
    """Weights as the online kernels hold them, for rows between `low` and `high`.

    A rule that `compares_keys` of units other than the winner needs float64 for small angles.
    """

    is_sparse = False

    def __init__(
        self,
        weights: Array,
        metric: Metric,
        low: Array,
        high: Array,
        n_jobs: int | None,
        compares_keys: bool = False,
    ) -> None:
        low, high = np.minimum(low, weights.min(axis=0)), np.maximum(high, weights.max(axis=0))
        size = metric.size(low, high)
        narrow = metric.kind in ("euclidean", "cosine", "manhattan", "chebyshev")  # no cancelling
        narrow = narrow and metric.suits_float32(size)
        narrow &= not (compares_keys and metric.is_angular)
        self.dtype = weights.dtype if narrow else np.dtype(np.float64)
        self.layer: Layer = metric.layer(contiguous(weights, self.dtype), size)
        slowness = 100 if metric.kind == "minkowski" else 1
        self.step_cost = 100 + slowness * weights.size * self.dtype.itemsize / 32
        self._like, self.n_units = weights, len(weights)
        self.n_threads = int(min(8, self.step_cost // MEMBER_COST, len(weights) // 32)) or 1
        if self.n_threads > 1:
            self.n_threads = min(self.n_threads, team_size(n_jobs))
        self._start_pacing()

    def _start_pacing(self) -> None:
        self._paces = {1: np.inf, self.n_threads: 0.0}  # seconds a step, by the count of threads
        self._n_runs = 0

    def run_in_team(self, kernel: Callable[[int, Team, int], int], n_steps: int) -> bool:
        """Call `kernel(step, team, rank)` until the steps are done; False if it diverged.

        Whether a team beats one thread depends on how far apart, and how busy, the cores are. Both
        give the same bits, so the slower is tried again now and then and the faster is kept.
        """
        step, trial = 0, 8 + int(TRIAL_COST / self.step_cost)
        is_long = self.n_threads > 1 and n_steps * self.step_cost > 2 * SHORTEST_TASK
        if is_long and n_steps > 2 * trial:
            self._n_runs += 1
            if self._n_runs in (1, 4, 16) or self._n_runs % 64 == 0:
                step = self._run(kernel, step, max(self._paces, key=self._paces.__getitem__), trial)
        while 0 <= step < n_steps:
            size = min(self._paces, key=self._paces.__getitem__) if is_long else 1
            if (step := self._run(kernel, step, size, -1)) < n_steps:  # the team gave up
                self._paces[1], self._paces[size] = min(self._paces[1], 1.0), np.inf
        return step >= 0

    def _run(self, kernel: Callable[..., int], step: int, size: int, n_meetings: int) -> int:
        team, start = kernels(self.dtype).Team(size, n_meetings), perf_counter()
        reached = run_together(partial(kernel, step, team), team.size, team.disband)
        if reached is None:
            return step
        if size > 1 or (reached - step) * self.step_cost > SHORTEST_TASK:
            self._paces[size] = (perf_counter() - start) / max(1, reached - step)
        return reached

    def weights(self) -> Array:
        out = np.zeros(self._like.shape, self.dtype)  # a growing layer fills only some rows
        self.layer.copy_weights(out)
        out = contiguous(out, self._like.dtype)
        if not float(np.abs(out).max()) <= LARGEST_VALUE:
            raise diverged()
        return out


class LiveSparseLayer(LiveLayer):
    """The same for sparse rows, under the Euclidean or the cosine metric."""

    is_sparse = True

    def __init__(self, weights: Array, metric: Metric, low: Array, high: Array, row_size: float):
        self.dtype, self._like = np.dtype(np.float64), weights
        by_feature = contiguous(weights.T, self.dtype)
        if np.may_share_memory(by_feature, weights):
            by_feature = by_feature.copy()
        self.layer = metric.sparse_layer(by_feature, max(high.max(), -low.min()), 1)  # type: ignore[assignment]
        self.step_cost = len(weights) * (10 + row_size)
        self.n_threads = 1
        self._start_pacing()


def live_layer(
    weights: Array, metric: Metric, rows: Rows, low: Array, high: Array, compares_keys: bool
) -> LiveLayer:
    if isinstance(rows, SparseRows) and metric.serves_sparse_rows:
        return LiveSparseLayer(weights, metric, low, high, rows.table.row_size)
    live = LiveLayer(weights, metric, low, high, rows.n_jobs, compares_keys)
    live.layer.meets_gaps = rows.has_gaps
    return live

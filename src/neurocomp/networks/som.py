"""Kohonen's self-organizing map."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomp._ext import kernels
from neurocomp.core import batch, online, start
from neurocomp.core.checks import Array, check_size
from neurocomp.core.lattice import Lattice, Shape, check_shape
from neurocomp.core.metric import Metric
from neurocomp.core.rows import Rows
from neurocomp.core.smoothing import smooth
from neurocomp.core.sparse import is_sparse
from neurocomp.networks.base import require
from neurocomp.networks.competitive import BatchRule, OnlineRule
from neurocomp.networks.map_views import MapViews
from neurocomp.registry.checked import Decay, Shares, make_lattice, split_schedule

N_STAGES = 1000  # a longer online run changes its radius this many times
TABLE_VALUES = 1 << 17  # neighbourhoods are tabulated a cacheful at a time


class SOM(MapViews):
    """A self-organizing map: prototypes on a lattice, on which neighbours learn together.

    Parameters
    ----------
    shape : (rows, cols), int or None
        None gives about 5 sqrt(n_rows) units, with sides in the proportions of the data.
    topology : str, function or Lattice
        "hexagonal", "rectangular", "rectangular-square", "rectangular-diamond", "line", "ring",
        "cylinder", "torus", "hexagonal-cylinder", "hexagonal-torus", or a plugin's.
    neighbourhood : str or function of (distance, radius)
        "gaussian", "bubble", "cut-gaussian", "triangle", "epanechnikov" or "mexican-hat".
    algorithm : "batch" or "online"
        Whether units move to weighted means once an epoch, or a little after every row.
    n_epochs, n_steps : int or None
        Passes over the rows, or single presentations (online only). The default is 30 to 60
        batch epochs, or at least 10 online ones.
    radius, learning_rate : (start, end), a constant, or None
        The Gaussian's radius is its sigma. None takes it from the lattice. Only online training
        has a learning rate, for which None is (0.5, 0.05).
    schedule : str, function of (start, end, progress), or a pair for (radius, learning_rate)
        "exponential", "linear", "inverse", "two-phase" or "stepwise".
    metric : str
        "euclidean", "cosine", "dot", "manhattan", "chebyshev", "minkowski" or "tanimoto".
    p : float
        The Minkowski power.
    scale : None, "std", "range" or one divisor for each feature
        Part of the metric. The weights stay in the data's own units.
    init : "pca", "sample", "random" or an array of shape (n_units, n_features)
    shuffle : bool
        Whether online training presents each epoch's rows in a new order.
    random_state : int, Generator, RandomState or None
    n_jobs : int or None
        Threads; None takes the cores available. The result does not depend on it.
    verbose : bool
        Whether to show a progress bar.
    device : "cpu", "cuda", "cuda:N", "torch-cpu" or None
        Where batch training and lookups run. None is the processor, or a CUDA tensor's own GPU.

    Attributes
    ----------
    weights_ : array of shape (n_units, n_features)
    codebook_ : Codebook
    lattice_ : Lattice
    history_ : array
        For each epoch, the mean distance at which its rows found their winners.
    n_steps_seen_ : int
        How many rows have been presented.
    """

    _takes_gaps = _takes_sparse = _scales_out = True

    def __init__(
        self,
        shape: Shape | None = None,
        topology: Any = "hexagonal",
        neighbourhood: Any = "gaussian",
        *,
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
        device: str | None = None,
    ) -> None:
        self.shape = shape
        self.topology = topology
        self.neighbourhood = neighbourhood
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
        self.device = device

    @property
    def _default_batch_epochs(self) -> int:  # type: ignore[override]
        return min(60, max(30, 12_000_000 // self.epoch_length_))

    def _check_state(self) -> None:
        super()._check_state()
        fits = self.lattice_.n_units == self.codebook_.n_units
        require(fits, "its lattice and its codebook differ in size")

    def _batch_rule(self) -> BatchRule:
        """w_j = sum of h(j, winner(x)) x, over the sum of h(j, winner(x))."""
        radius, shares = self._cooperation()
        last_epoch = max(1, self._total_steps() // self.epoch_length_ - 1)
        tables: dict[float, tuple[Array, bool]] = {}

        def tabulate(progress: float) -> tuple[Array, bool]:
            if progress not in tables:  # on a small map, a few epochs cost no more than one
                epochs = round(progress * last_epoch) + np.arange(
                    1, min(last_epoch + 1, 4000 // len(shares.levels))
                )
                coming = np.append(progress, np.minimum(epochs / last_epoch, 1))
                tables.clear()
                h = shares(radius(coming))
                tables.update(
                    zip(coming.tolist(), zip(h, h.min(axis=1) < 0, strict=True), strict=True)
                )
            return tables[progress]

        def cooperate(weights: Array, sums: Any, progress: float) -> Any:
            h, repels = tabulate(progress)
            if is_sparse(sums) and not repels and len(weights) ** 2 < 2 * weights.size:
                return batch.Shared(self.lattice_.table.spelt_out(h), sums)
            sums = batch.dense(sums)
            if not repels:
                return smooth(self.lattice_.table, h, sums, self.n_jobs, overwrite=True)
            # Repulsion could cancel the denominator, so divide the step by the sum of |h|.
            d, shared = weights.shape[1], smooth(self.lattice_.table, h, sums, self.n_jobs)
            mass = smooth(self.lattice_.table, np.abs(h), sums[:, d:], self.n_jobs)
            shared[:, :d] += (mass - shared[:, d:])[:, :d] * weights
            shared[:, d:] = mass
            return shared

        return cooperate

    def _online_rule(self, live: online.LiveLayer) -> OnlineRule:
        """w_j += rate * h(j, winner(x)) * (x - w_j)."""
        radius, shares = self._cooperation()
        span = (0.5, 0.05) if self.learning_rate is None else self.learning_rate
        rate = Decay(split_schedule(self.schedule)[1], span, "learning_rate", most=1)
        neighbourhoods = [
            self.lattice_.table.neighbourhood(live.dtype) for _ in range(live.n_threads)
        ]
        total = max(1, self._total_steps())
        n_stages = min(total, N_STAGES)
        stage_ends = -(-np.arange(1, n_stages + 1) * total // n_stages)
        stage_ends[-1] = np.iinfo(np.intp).max
        radii = radius(np.linspace(0, 1, n_stages))
        at_once = 1 + TABLE_VALUES // len(shares.levels)

        def train(rows: Any, *arguments: Any) -> int:
            kernel: Any = kernels(live.dtype).train_map
            if live.is_sparse:
                kernel, rows = kernels(live.dtype).train_sparse_map, rows.arrays()
            return kernel(live.layer, neighbourhoods[arguments[-1]], rows, *arguments)

        def learn(block: online.Block) -> bool:
            steps = block.steps
            rates = online.weighted_rates(rate(self._online_progress(steps)), block.weights)
            first, last = np.searchsorted(stage_ends, steps[[0, -1]], side="right")
            done = 0
            for stage in range(first, last + 1, at_once):
                stages = slice(stage, min(stage + at_once, last + 1))
                ends = np.minimum(stage_ends[stages] - block.first_step, len(steps))
                piece = slice(done, ends[-1])
                run = block.rows[piece], rates[piece], shares(radii[stages]), ends - done
                if not live.run_in_team(
                    partial(train, *run, block.distances[piece]), ends[-1] - done
                ):
                    return False
                done = ends[-1]
            return True

        return learn

    def _cooperation(self) -> tuple[Decay, Shares]:
        shares, span = Shares(self.neighbourhood, self.lattice_), self.radius
        if span is None:
            # A start on the principal axes is already in order, and needs less smoothing.
            span = _default_radius(shares, 0.3 if self._starts_by_pca() else 0.5)
        return Decay(split_schedule(self.schedule)[0], span, "radius"), shares

    def _starts_by_pca(self) -> bool:
        return isinstance(self.init, str) and self.init == "pca"

    def _first_weights(self, rows: Rows, metric: Metric) -> Array:
        by_pca, given = self._starts_by_pca(), isinstance(self.topology, Lattice)
        shape = self.topology.shape if given and self.shape is None else self.shape
        if shape is None and not isinstance(self.init, str):
            raise ValueError("An array as init needs the map's shape too.")
        if by_pca or shape is None:
            axes, spreads = start.data_axes(rows, metric)
        sides = _automatic_shape(rows, spreads) if shape is None else check_shape(shape)
        if given and math.prod(sides) != self.topology.n_units:
            raise ValueError(f"shape is {shape}, but topology has {self.topology.n_units} units.")
        as_typed = sides[0] if isinstance(shape, int | np.integer) else sides
        self.lattice_ = self.topology if given else make_lattice(self.topology, as_typed)
        if not by_pca:
            return self._plain_start(rows, self.lattice_.shape, ("pca",))
        check_size(self.lattice_.n_units, rows.n_features)
        return start.along_axes(rows.moments[0], axes, spreads, self.lattice_.positions)


def _default_radius(shares: Shares, reach: float) -> tuple[float, float]:
    """Give an eighth of a win to the units `reach` across the map at first, the nearest at last.

    For a Gaussian the end is sigma 0.49, which balances quantization and topographic error.
    """
    if len(shares.levels) == 1:
        return 0, 0
    spacing, width = shares.levels[1], shares.levels[-1]
    radii = spacing * np.arange(1, 300) / 100
    own, nearest = shares.nearest(radii).T
    end = radii[np.argmax(nearest >= 0.124 * own)]
    return end * max(2, reach * width / spacing), end


def _automatic_shape(rows: Rows, spreads: Array) -> tuple[int, int]:
    """About 5 sqrt(n) units, with sides in the ratio of the two largest spreads, up to 4."""
    n_rows = len(rows)
    if n_rows * rows.n_features <= 20_000:  # in a small table, repeats would give idle units
        n_rows = rows.on_sample(n_rows, lambda sample, _: len(np.unique(sample, axis=0)))
    n_units = 5 * math.sqrt(max(n_rows, rows.stands_for))
    ratio = spreads[0] / max(spreads[1], spreads[0] / 4) if spreads[0] else 1
    height = 2 * max(1, round(math.sqrt(n_units / ratio) / 2))  # even, as a hexagonal torus needs
    return height, max(2, round(n_units / height))

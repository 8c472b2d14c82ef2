"""Martinetz and Schulten's neural gas."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurocomp._ext import kernels
from neurocomp.core import online
from neurocomp.core.checks import Array, check_number
from neurocomp.core.ranks import sum_by_rank
from neurocomp.core.rows import Rows
from neurocomp.core.search import Search
from neurocomp.networks.base import Report, require
from neurocomp.networks.competitive import OnlineRule, StoppingRule
from neurocomp.networks.quantization import Quantizer
from neurocomp.registry.checked import Decay, split_schedule

if TYPE_CHECKING:
    from neurocomp._ext.interface.quantization import Edges


class Gas(Quantizer):
    """Units with competitive Hebbian edges: each row joins its two nearest."""

    edges_: Array
    edge_ages_: Array

    @property
    def _compares_keys(self) -> bool:
        return True

    @property
    def graph_(self) -> Any:
        """The edges as a symmetric SciPy sparse array of ones, (n_units, n_units)."""
        from scipy.sparse import csr_array

        check_is_fitted(self)
        m, ends = self.codebook_.n_units, self.edges_.astype(np.int32)
        return csr_array((np.ones(ends.size), (ends.ravel(), ends[:, ::-1].ravel())), (m, m))

    def _begin(self, rows: Rows, is_stream: bool) -> None:
        super()._begin(rows, is_stream)
        self.edges_, self.edge_ages_ = np.empty((0, 2), np.intp), np.empty(0, np.intp)

    def _check_state(self) -> None:
        super()._check_state()
        edges, ages = self.edges_, self.edge_ages_
        require(
            edges.dtype.kind == ages.dtype.kind == "i"
            and ages.ndim == 1
            and edges.shape == (len(ages), 2)
            and np.all(np.diff(edges, prepend=-1, append=self.codebook_.n_units) > 0),
            "its edges do not fit its units",
        )

    def _live_edges(self, live: online.LiveLayer, n_units: int, n_more: int) -> Edges:
        pairs, ages = (np.ascontiguousarray(a, np.intp) for a in (self.edges_, self.edge_ages_))
        return kernels(live.dtype).Edges(pairs, ages, n_units, n_more)

    def _keep_edges(self, edges: Edges) -> None:
        pairs, ages = np.empty((edges.n_edges, 2), np.intp), np.empty(edges.n_edges, np.intp)
        edges.copy_to(pairs, ages)
        order = np.argsort(pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1])
        self.edges_, self.edge_ages_ = pairs.take(order, axis=0), ages[order]


class NeuralGas(Gas):
    """Neural gas: every unit learns from every row, by a share that falls with its rank.

    Parameters
    ----------
    n_units : int
    algorithm : "online" or "batch"
    n_epochs, n_steps : int or None
        Passes over the rows, or single presentations (online only).
    radius : (start, end), a constant, or None
        The unit of rank k gets the share exp(-k / radius); at 0 the winner alone learns. None
        ends at 0.01, from n_units / 2 or 10, whichever is less, and from less still if `fit`
        starts by k-means++ with few rows a unit.
    learning_rate : (start, end), a constant, or None
        Online only. None is (0.5, 0.005).
    max_age : (start, end), a constant, or None
        Online only: an edge is cut when its ends have won more often than this without renewing
        it. None is (20, 200). In batch training an edge lasts an epoch.
    schedule : str, function of (start, end, progress), or a pair for (radius, learning_rate)
        `max_age` follows the radius's.
    metric, p, scale
        As for `SOM`.
    init : "k-means++", "sample", "first", "random" or an array of shape (n_units, n_features)
    shuffle, random_state, n_jobs, verbose
        As for `SOM`.

    Attributes
    ----------
    weights_ : array of shape (n_units, n_features)
    codebook_ : Codebook
    edges_ : array of shape (n_edges, 2)
        Sorted pairs of units, the lower first.
    edge_ages_ : array of shape (n_edges,)
    graph_ : scipy.sparse.csr_array of shape (n_units, n_units)
    history_ : array
        For each epoch, the mean distance at which its rows found their winners.
    n_steps_seen_ : int
    """

    _default_batch_epochs = 40
    _online_options = ("learning_rate", "n_steps", "max_age")

    def __init__(
        self,
        n_units: int = 32,
        *,
        algorithm: str = "online",
        n_epochs: int | None = None,
        n_steps: int | None = None,
        radius: float | tuple[float, float] | None = None,
        learning_rate: float | tuple[float, float] | None = None,
        max_age: float | tuple[float, float] | None = None,
        schedule: Any = "exponential",
        metric: str = "euclidean",
        p: float = 2,
        scale: str | ArrayLike | None = None,
        init: str | ArrayLike = "k-means++",
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_units = n_units
        self.algorithm = algorithm
        self.n_epochs = n_epochs
        self.n_steps = n_steps
        self.radius = radius
        self.learning_rate = learning_rate
        self.max_age = max_age
        self.schedule = schedule
        self.metric = metric
        self.p = p
        self.scale = scale
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _begin(self, rows: Rows, is_stream: bool) -> None:
        super()._begin(rows, is_stream)
        m = self.codebook_.n_units
        self.default_radius_ = min(10, m / 2)
        if not is_stream and isinstance(self.init, str) and self.init == "k-means++":
            # With few rows a unit, cooperation would gather units that this start has placed well.
            self.default_radius_ = min(self.default_radius_, max(0.1, len(rows) / m / 30))

    def _check_state(self) -> None:
        super()._check_state()
        check_number(self.default_radius_, "its default radius")

    def _fewest_default_steps(self) -> int:
        return max(40_000, 200 * self.codebook_.n_units)

    def _radius(self) -> Decay:
        span = (self.default_radius_, 0.01) if self.radius is None else self.radius
        return Decay(split_schedule(self.schedule)[0], span, "radius")

    def _online_rule(self, live: online.LiveLayer) -> OnlineRule:
        """w_j += rate * exp(-rank_j(x) / radius) * (x - w_j)."""
        m, radius = self.codebook_.n_units, self._radius()
        for_radius, for_rate = split_schedule(self.schedule)
        span = (0.5, 0.005) if self.learning_rate is None else self.learning_rate
        rate = Decay(for_rate, span, "learning_rate", most=1)
        max_age = Decay(for_radius, (20, 200) if self.max_age is None else self.max_age, "max_age")
        live.step_cost += 15 * m  # for the ranking

        def learn(block: online.Block) -> bool:
            progress, n = self._online_progress(block.steps), len(block.rows)
            rates = online.weighted_rates(rate(progress), block.weights)
            edges = self._live_edges(live, m, n)
            run = block.rows, rates, radius(progress), max_age(progress), block.distances
            train = partial(kernels(live.dtype).train_gas, live.layer, edges, *run)
            is_finite = live.run_in_team(train, n)
            self._keep_edges(edges)
            return is_finite

        return learn

    def _sum_rows(
        self, rows: Rows, search: Search, progress: float, report: Report
    ) -> tuple[Array, float]:
        """w_j = sum of exp(-rank_j(x) / radius) x, over the sum of exp(-rank_j(x) / radius)."""
        radius = self._radius()(np.array([progress], float))[0]
        shares = (math.exp(-1 / radius) if radius > 1e-3 else 0) ** np.arange(len(search.weights))
        return sum_by_rank(rows, search, shares, report)

    def _train(self, rows: Rows, n_steps: int, report: Report, stop: StoppingRule | None) -> bool:
        is_over = super()._train(rows, n_steps, report, stop)
        if self._is_batch() and self.codebook_.n_units > 1:
            self._join_nearest_pairs(rows)
        return is_over

    def _join_nearest_pairs(self, rows: Rows) -> None:
        """Here an edge's age is the count of rows since it was last made."""
        m, ages = self.codebook_.n_units, self.edge_ages_ + len(rows)
        is_recent, made = ages < self.epoch_length_, np.empty(0, np.intp)
        for block, _ in rows.blocks():
            first, second = self.codebook_.nearest(block, 2, n_jobs=self.n_jobs)[0].T
            made = np.union1d(made, np.minimum(first, second) * m + np.maximum(first, second))
        codes, sources = np.unique(np.r_[made, self.edges_[is_recent] @ [m, 1]], return_index=True)
        self.edges_ = np.column_stack(np.divmod(codes, m))
        self.edge_ages_ = np.r_[np.zeros_like(made), ages[is_recent]][sources]

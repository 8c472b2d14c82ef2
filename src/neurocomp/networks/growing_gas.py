"""Fritzke's growing neural gas."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomp._ext import kernels
from neurocomp.core import online
from neurocomp.core.checks import MOST_UNITS, Array, check_count, check_number, check_size
from neurocomp.core.metric import Metric
from neurocomp.core.rows import Rows
from neurocomp.networks.base import Report, on_one_state
from neurocomp.networks.competitive import OnlineRule, StoppingRule
from neurocomp.networks.gas import Gas
from neurocomp.registry.checked import Decay


class GrowingNeuralGas(Gas):
    """A graph of units that grows where its error is largest. Its components are clusters.

    `predict` gives each row's cluster, and `encode` its unit.

    Parameters
    ----------
    max_units : int or None
        None is one unit for every 5 rows, from 10 to 100; 100 for a stream.
    n_epochs, n_steps : int or None
        Passes over the rows, or single presentations. The default is at least 10 epochs, and
        enough to grow to `max_units` several times over.
    learning_rate : a constant or (start, end)
        The winner's.
    neighbour_rate : float
        The learning rate of the winner's neighbours in the graph.
    max_age : int
        An edge is cut when its ends have won more often than this without renewing it.
    insert_every : int
        Steps between new units.
    split_decay : float
        Multiplies the errors of the two units between which a new one is put.
    error_decay : float
        Multiplies every error, and utility, at each step.
    utility : float or None
        Before each insertion, remove the least useful unit if the largest error is more than this
        many times its utility. 3 follows data that drifts; None removes no unit with an edge.
    schedule : str or function of (start, end, progress)
    metric, p, scale
        As for `SOM`, but for "dot", which is no measure of error.
    init : "sample", "k-means++", "first", "random" or an array of shape (2, n_features)
    shuffle, random_state, n_jobs, verbose
        As for `SOM`.

    Attributes
    ----------
    weights_ : array of shape (n_units, n_features)
    codebook_ : Codebook
    edges_, edge_ages_, graph_
        As for `NeuralGas`.
    unit_clusters_ : array of shape (n_units,)
        The component of the graph that each unit is in.
    n_clusters_ : int
    errors_, utilities_ : arrays of shape (n_units,)
    history_ : array
        For each epoch, the mean distance at which its rows found their winners.
    n_steps_seen_ : int
    """

    algorithm = "online"

    def __init__(
        self,
        max_units: int | None = None,
        *,
        n_epochs: int | None = None,
        n_steps: int | None = None,
        learning_rate: float | tuple[float, float] = 0.2,
        neighbour_rate: float = 0.006,
        max_age: int = 50,
        insert_every: int = 100,
        split_decay: float = 0.5,
        error_decay: float = 0.995,
        utility: float | None = None,
        schedule: Any = "exponential",
        metric: str = "euclidean",
        p: float = 2,
        scale: str | ArrayLike | None = None,
        init: str | ArrayLike = "sample",
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.max_units = max_units
        self.n_epochs = n_epochs
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.neighbour_rate = neighbour_rate
        self.max_age = max_age
        self.insert_every = insert_every
        self.split_decay = split_decay
        self.error_decay = error_decay
        self.utility = utility
        self.schedule = schedule
        self.metric = metric
        self.p = p
        self.scale = scale
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @on_one_state
    def predict(self, X: ArrayLike) -> Array:
        """Each row's cluster: the component of the graph that its winner is in."""
        units = self.encode(X)
        return self.unit_clusters_[units]

    @property
    def n_clusters_(self) -> int:
        return int(self.unit_clusters_.max()) + 1

    def _first_weights(self, rows: Rows, metric: Metric) -> Array:
        if metric.kind == "dot":
            raise ValueError("metric='dot' gives no error to grow by; use 'cosine'.")
        return self._start(rows, 2, metric)

    def _begin(self, rows: Rows, is_stream: bool) -> None:
        super()._begin(rows, is_stream)
        self.default_units_ = 100 if is_stream else min(100, max(10, len(rows) // 5))
        self.errors_, self.utilities_ = np.zeros(2), np.zeros(2)
        self.unit_clusters_ = np.arange(2)

    def _check_state(self) -> None:
        super()._check_state()
        self._check_per_unit(self.errors_, self.utilities_, self.unit_clusters_.astype(float))
        check_count(self.codebook_.n_units, "its count of units", 2)

    def _max_units(self) -> int:
        count = self.default_units_ if self.max_units is None else self.max_units
        return check_count(count, "max_units", 2, MOST_UNITS)

    def _interval(self) -> int:
        return check_count(self.insert_every, "insert_every", 1, 1 << 40)

    def _fewest_default_steps(self) -> int:
        return max(10_000, 4 * self._max_units() * self._interval())

    def _with_room_to_grow(self, n_steps: int) -> Array:
        m, d = self.weights_.shape
        room = max(0, min(self._max_units() - m, 1 + n_steps // self._interval()))
        check_size(m + room, d)
        return self.weights_.take(np.arange(m + room), axis=0, mode="clip")

    def _online_rule(self, live: online.LiveLayer) -> OnlineRule:
        """The winner and its neighbours move toward the row; `Growth` has the rest of the rule."""
        rate = Decay(self.schedule, self.learning_rate, "learning_rate", most=1)
        room, interval = live.n_units, self._interval()
        settings = (
            self._max_units(),
            interval,
            check_number(self.neighbour_rate, "neighbour_rate", most=1),
            check_number(self.max_age, "max_age"),
            check_number(self.split_decay, "split_decay", most=1),
            check_number(self.error_decay, "error_decay", most=1),
            0 if self.utility is None else check_number(self.utility, "utility", least=1e-9),
        )
        live.step_cost += 100 + 3 * room * (1 + self.n_features_in_) / interval

        def learn(block: online.Block) -> bool:
            m, n, scores = len(self.errors_), len(block.rows), np.zeros((2, room))
            scores[:, :m] = self.errors_, self.utilities_
            edges = self._live_edges(live, room, 3 * n)
            growth = kernels(live.dtype).Growth(live.layer, edges, scores, m, *settings)
            rates = rate(self._online_progress(block.steps))
            m = growth.train(block.rows, rates, block.weights, block.distances, block.first_step)
            self.errors_, self.utilities_ = scores[:, :m]
            self._keep_edges(edges)
            return m > 0

        return learn

    def _train_online(
        self, rows: Rows, n_steps: int, metric: Metric, report: Report
    ) -> tuple[Array, Array]:
        weights, errors = super()._train_online(rows, n_steps, metric, report)
        return weights[: len(self.errors_)], errors

    def _train(self, rows: Rows, n_steps: int, report: Report, stop: StoppingRule | None) -> bool:
        from scipy.sparse.csgraph import connected_components

        is_over = super()._train(rows, n_steps, report, stop)
        self.unit_clusters_ = connected_components(self.graph_, directed=False)[1].astype(np.intp)
        self.codebook_ = self.codebook_.replace(labels=self.unit_clusters_)
        return is_over

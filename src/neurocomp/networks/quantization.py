"""Vector quantization: competitive learning and k-means."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurocomp._ext import kernels
from neurocomp.core import online, start
from neurocomp.core.checks import (
    LARGEST_VALUE,
    Array,
    check_choice,
    check_count,
    check_number,
    check_size,
)
from neurocomp.core.metric import Metric
from neurocomp.core.rows import Rows
from neurocomp.networks.base import Report, require
from neurocomp.networks.competitive import (
    BatchRule,
    CompetitiveNetwork,
    OnlineRule,
    StoppingRule,
    normalized,
)
from neurocomp.registry.checked import Decay

CURES = ("none", "conscience", "frequency", "shut-off")


class Quantizer(CompetitiveNetwork):
    """A competitive network whose units have no lattice."""

    n_units: int

    def _first_weights(self, rows: Rows, metric: Metric) -> Array:
        return self._start(rows, check_count(self.n_units, "n_units"), metric)

    def _start(self, rows: Rows, n_units: int, metric: Metric) -> Array:
        check_size(n_units, rows.n_features)
        match self.init if isinstance(self.init, str) else None:
            case "k-means++":
                return start.spread_apart(rows, n_units, metric, np.random.default_rng(self.seed_))
            case "first":
                return rows.take(np.arange(n_units) % len(rows))
        return self._plain_start(rows, (n_units,), ("k-means++", "first"))

    def _batch_rule(self) -> BatchRule:
        return lambda weights, sums, progress: sums

    def _check_per_unit(self, *arrays: Array) -> None:
        for array in arrays:
            require(array.shape == (self.codebook_.n_units,) and array.dtype == np.float64)


class CompetitiveLearning(Quantizer):
    """Winner-take-all learning of a codebook. Its batch form is k-means.

    Parameters
    ----------
    n_units : int
    algorithm : "online" or "batch"
    n_epochs, n_steps : int or None
        Passes over the rows, or single presentations (online only).
    tol : float
        Batch training ends when the units' root mean square move in an epoch is at most this
        share of the quantization error; under an angular metric, when none moves.
    learning_rate : (start, end), a constant, "1/wins" or None
        None is (0.5, 0.005). "1/wins" keeps each unit at the mean of the rows that it has won.
    schedule : str or function of (start, end, progress)
    update : None, "move" or "add"
        Online only. The winner's step is ``rate * (x - w)``, or for "add" ``rate * x``.
    normalize : bool or None
        Whether units keep length 1. None: only if `update` is "add" or `metric` is "dot", which
        need it.
    cure : None, "conscience", "frequency" or "shut-off"
        Handicaps frequent winners in online training, so that no unit stays dead.
    cure_rate : float or None
        How fast `usage_` follows the wins. None is 0.02 / n_units.
    cure_level : (start, end), a constant, or None
        For "conscience", the handicap per unit of usage, in the units of a squared distance; None
        suits the data's range, and fades. For "shut-off", the usage above which a unit sits out;
        None is 1.5 / n_units.
    metric, p, scale
        As for `SOM`.
    init : "k-means++", "sample", "first", "random" or an array of shape (n_units, n_features)
    shuffle, random_state, n_jobs, verbose, device
        As for `SOM`.

    Attributes
    ----------
    weights_ : array of shape (n_units, n_features)
    codebook_ : Codebook
    wins_ : array of shape (n_units,)
        The weight of rows that each unit has won: in all online steps, or in the last batch epoch.
    dead_units_ : array
        The units with no wins.
    usage_ : array of shape (n_units,)
        Each unit's recent share of the wins, as "conscience" and "shut-off" track it.
    history_ : array
        For each epoch, the mean distance from its rows to their nearest units.
    n_steps_seen_ : int
    """

    _default_batch_epochs = 300
    _scales_out = True
    _online_options = ("learning_rate", "n_steps", "update", "cure")

    def __init__(
        self,
        n_units: int = 8,
        *,
        algorithm: str = "online",
        n_epochs: int | None = None,
        n_steps: int | None = None,
        tol: float = 1e-3,
        learning_rate: float | tuple[float, float] | str | None = None,
        schedule: Any = "exponential",
        update: str | None = None,
        normalize: bool | None = None,
        cure: str | None = None,
        cure_rate: float | None = None,
        cure_level: float | tuple[float, float] | None = None,
        metric: str = "euclidean",
        p: float = 2,
        scale: str | ArrayLike | None = None,
        init: str | ArrayLike = "k-means++",
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        device: str | None = None,
    ) -> None:
        self.n_units = n_units
        self.algorithm = algorithm
        self.n_epochs = n_epochs
        self.n_steps = n_steps
        self.tol = tol
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.update = update
        self.normalize = normalize
        self.cure = cure
        self.cure_rate = cure_rate
        self.cure_level = cure_level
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
    def dead_units_(self) -> Array:
        check_is_fitted(self)
        return np.flatnonzero(self.wins_ == 0)

    def _begin(self, rows: Rows, is_stream: bool) -> None:
        super()._begin(rows, is_stream)
        m = self.codebook_.n_units
        self.wins_, self.usage_ = np.zeros(m), np.full(m, 1 / m)

    def _check_state(self) -> None:
        super()._check_state()
        self._check_per_unit(self.wins_, self.usage_)

    def _cure(self) -> str:
        return check_choice("none" if self.cure is None else self.cure, "cure", CURES)

    @property
    def _compares_keys(self) -> bool:
        return self._cure() != "none"

    def _normalizes(self, metric: Metric) -> bool:
        update = "move" if self.update is None else self.update
        adds = check_choice(update, "update", ("move", "add")) == "add"
        if self.normalize not in (None, True, False):
            raise ValueError(f"normalize must be True, False or None, not {self.normalize!r}.")
        is_needed = adds or metric.kind == "dot"
        if is_needed and self.normalize is not None and not self.normalize:
            raise ValueError("update='add' and metric='dot' need normalize: leave it as None.")
        return is_needed or bool(self.normalize)

    def _constrained(self, weights: Array, metric: Metric) -> Array:
        return normalized(weights, metric) if self._normalizes(metric) else weights

    def _train(self, rows: Rows, n_steps: int, report: Report, stop: StoppingRule | None) -> bool:
        is_over = super()._train(rows, n_steps, report, stop)
        if self.unit_sums_ is not None:
            self.wins_ = self.unit_sums_[:, -1].copy()
        return is_over

    def _stopping_rule(self) -> StoppingRule | None:
        metric, tol = self._metric(), check_number(self.tol, "tol")

        def has_settled(before: Array, after: Array, error: float) -> bool:
            if metric.is_angular or not error > 0:
                return np.array_equal(before, after)
            moves = (  # a few units are enough to rule out most epochs
                np.subtract(after[:count], before[:count], dtype=float) * metric.factors / error
                for count in (1 + len(after) // 8, len(after))
            )
            return all(np.square(some).sum() <= tol**2 * len(after) for some in moves)

        return has_settled if self._is_batch() else None

    def _online_rule(self, live: online.LiveLayer) -> OnlineRule:
        """w += rate * (x - w), or w += rate * x, for the winner alone."""
        span, rate = (0.5, 0.005) if self.learning_rate is None else self.learning_rate, None
        if isinstance(span, str):
            check_choice(span, "learning_rate", ("1/wins",))
        else:
            rate = Decay(self.schedule, span, "learning_rate", most=1)
        self.wins_, self.usage_ = self.wins_.copy(), self.usage_.copy()
        update = self._normalizes(self._metric()), self.update == "add"
        cure, cure_rate, level = self._cure_settings()
        contest = kernels(live.dtype).Contest(
            live.layer, self.wins_, self.usage_, cure, cure_rate, *update
        )
        live.step_cost += 5 * (live.n_units * self._compares_keys + self.n_features_in_)

        def learn(block: online.Block) -> bool:
            progress = self._online_progress(block.steps)
            schedules = rate(progress) if rate else None, level(progress) if cure else None
            train = partial(contest.train, block.rows, *schedules, block.weights, block.distances)
            return live.run_in_team(train, len(block.rows))

        return learn

    def _cure_settings(self) -> tuple[int, float, Decay]:
        cure, m = self._cure(), self.codebook_.n_units
        span: Any = self.cure_level
        rate = 0.02 / m if self.cure_rate is None else self.cure_rate
        if span is None and cure == "conscience":
            # At first an unused unit wins any row. A handicap that stayed so large would blur them.
            span = m * self._widest_distortion() * np.array([4, 1e-5])
        level = Decay(self.schedule, 1.5 / m if span is None else span, "cure_level")
        return CURES.index(cure), check_number(rate, "cure_rate", most=1), level

    def _widest_distortion(self) -> float:
        metric = self._metric()
        if metric.is_angular:
            return 1
        across = metric.between(np.array(self.data_range_), np.array([[0, 1]], np.intp))[0]
        return min(across, LARGEST_VALUE) ** (2 if metric.kind == "euclidean" else 1)

"""The base of the networks that learn a codebook without labels: compete, cooperate, adapt."""

import warnings
from collections.abc import Callable
from functools import partial
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from neurocomp.core import batch, online, start
from neurocomp.core.checks import Array, check_choice, check_count, check_number, check_size
from neurocomp.core.codebook import Codebook
from neurocomp.core.elsewhere import is_dask
from neurocomp.core.metric import Metric, measure_scale, named_scale
from neurocomp.core.rows import Rows, contiguous, pooled_moments
from neurocomp.core.search import Search
from neurocomp.networks.base import STEPS_AT_ONCE, Report, check_counters, check_floats, require
from neurocomp.networks.checkpoints import Checkpoint
from neurocomp.networks.lookups import Lookups

# (weights, sums by winner, progress) -> sums
type BatchRule = Callable[[Array, Array, float], Array]
type OnlineRule = Callable[[online.Block], bool]
# (weights before, weights after, the epoch's error) -> whether to stop
type StoppingRule = Callable[[Array, Array, float], bool]

FAIR_SAMPLE = 100  # rows; a stream that begins with fewer is treated as longer


class CompetitiveNetwork(Lookups):
    """A subclass says where its units start, and gives its batch rule, online rule or both."""

    algorithm: str
    learning_rate: Any
    metric: str
    p: float
    scale: Any
    init: Any
    shuffle: bool
    data_range_: tuple[Array, Array]

    _default_batch_epochs = 60
    _scales_out = False  # whether an epoch is only sums by winner, which Dask or a device can make
    _online_options: tuple[str, ...] = ("learning_rate", "n_steps")

    @property
    def _compares_keys(self) -> bool:
        """Whether the online rule looks at more units than the winner."""
        return False

    def _first_weights(self, rows: Rows, metric: Metric) -> Array:
        raise NotImplementedError

    def _batch_rule(self) -> BatchRule:
        """Cooperation: turns the sums by winner into the sums whose means the units move to.

        It may overwrite the sums that it is given.
        """
        raise NotImplementedError

    def _online_rule(self, live: online.LiveLayer) -> OnlineRule:
        raise NotImplementedError

    def _stopping_rule(self) -> StoppingRule | None:
        """Any test for ending a batch `fit` early."""
        return None

    def fit(
        self,
        X: ArrayLike,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        callback: Callable[[Self], object] | None = None,
        checkpoint: str | PathLike[str] | None = None,
    ) -> Self:
        """Train from the start. If that fails or is interrupted, the model stays as it was.

        `callback(model)` is called after each epoch, and ends training by returning True.
        `checkpoint` is a model file that is written after each epoch. If it exists, training goes
        on from it, and ends with the bits of an unbroken run.
        """

        def show_epoch() -> bool:
            self.__dict__ = draft.__dict__
            verdict = callback and callback(self)
            draft.__dict__ = dict(self.__dict__)
            return verdict in (True, np.True_)

        with self._all_or_nothing(afresh=True) as draft:
            rows = draft._rows(X, sample_weight, reset=True)
            draft._run_epochs(rows, show_epoch if callback else None, checkpoint)
        return self

    def partial_fit(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Go on training with one pass over these rows.

        The first call fixes the size and the start, and the first 100 rows the scaling. The
        schedules span `n_steps` rows, or `n_epochs` times the first call's, and then stay at
        their ends.
        """
        is_first = not hasattr(self, "codebook_")
        with self._all_or_nothing(afresh=is_first) as draft:
            draft._run_pass(draft._rows(X, sample_weight, reset=is_first), is_first)
        return self

    def fit_predict(self, X: ArrayLike, y: Any = None, **fit_options: Any) -> Array:
        """Train, and then predict the same rows."""
        return self.fit(X, **fit_options).predict(X)

    def _run_epochs(
        self, rows: Rows, asks_to_stop: Callable[[], bool] | None, checkpoint: Any
    ) -> None:
        saved = None if checkpoint is None else Checkpoint(checkpoint, self, rows)
        if saved and saved.resume():
            rows.divide_weights(self.weight_unit_)
        else:
            self._begin(rows, is_stream=False)
        self._warn_of_ignored_options()
        total = self._total_steps()
        has_settled = self._stopping_rule()
        at_once = total if self._is_batch() else STEPS_AT_ONCE  # batch epochs share search plans
        stride = len(rows) * (1 if asks_to_stop or saved else max(1, at_once // len(rows)))
        is_over = bool(saved and saved.has_settled)
        with self._progress(total) as report:
            report(self.n_steps_seen_)
            while self.n_steps_seen_ < total and not is_over:
                n_steps = min(stride, total - self.n_steps_seen_)
                is_over = self._train(rows, n_steps, report, has_settled)
                if saved:
                    saved.write(is_over)
                if asks_to_stop and asks_to_stop():
                    break

    def _run_pass(self, rows: Rows, is_first: bool) -> None:
        if is_first:
            self._begin(rows, is_stream=True)
            self._warn_of_ignored_options()
        else:
            self._resume(rows)
        with self._progress(len(rows)) as report:
            self._train(rows, len(rows), report, None)

    def _check_state(self) -> None:
        super()._check_state()
        m, d = self.codebook_.weights.shape
        low, high = self.data_range_
        check_counters(self.seed_, self.n_steps_seen_, self.epoch_length_ - 1)
        require(
            low.shape == high.shape == (d,)
            and (self.unit_sums_ is None or self.unit_sums_.shape in [(m, d + 1), (m, 2 * d + 1)])
            and self.history_.ndim == 1
            and check_number(self.weight_unit_, "its unit of weight") > 0
        )
        check_floats(low, high, low if self.unit_sums_ is None else self.unit_sums_)
        if hasattr(self, "early_moments_"):
            check_floats(moments := self.early_moments_)
            require(moments.shape == (3, d) and moments[::2].min() >= 0)

    def _source(self, X: Any, reset: bool) -> Callable[..., Rows]:
        device = self._device_for(X) if self._scales_out else None
        if not (self._scales_out and (device is not None or is_dask(X))):
            return super()._source(X, reset)
        if not self._is_batch():
            place = "on Dask" if is_dask(X) else "on a device"
            raise ValueError(
                f"Online training takes one row at a time, so it cannot run {place}. Use "
                "algorithm='batch'."
            )
        if not is_dask(X):
            from neurocomp.core.device import DeviceRows

            return partial(DeviceRows, device, self._table_for(device, X, reset))
        from neurocomp.core import cluster

        self._refuse_device_on_dask()
        self._table(cluster.stand_in(X), reset)
        return partial(cluster.ClusterRows, X)

    def _begin(self, rows: Rows, is_stream: bool) -> None:
        self.seed_, rows.stands_for = self._new_seed(), FAIR_SAMPLE * is_stream
        metric = Metric(self.metric, self.p, measure_scale(self.scale, rows), rows.n_features)
        self._adopt(contiguous(self._first_weights(rows, metric), rows.dtype), metric)
        self.data_range_ = rows.low, rows.high
        self.n_steps_seen_, self.history_ = 0, np.empty(0)
        self.weight_unit_ = 1.0 if rows.weights is None else float(rows.weights.mean())
        # A stream of small pieces needs longer epochs than its first piece to fill the units.
        is_open_ended = is_stream and self.n_epochs is None
        self.epoch_length_ = max(len(rows), 10 * self.codebook_.n_units * is_open_ended)
        self.unit_sums_: Array | None = None
        if is_stream and isinstance(self.scale, str) and len(rows) < FAIR_SAMPLE:
            self.early_moments_ = pooled_moments(np.zeros((3, rows.n_features)), rows)
        rows.divide_weights(self.weight_unit_)

    def _resume(self, rows: Rows) -> None:
        low, high = self.data_range_
        self.data_range_ = np.minimum(low, rows.low), np.maximum(high, rows.high)
        if hasattr(self, "early_moments_"):
            self._refine_scale(rows)
        rows.divide_weights(self.weight_unit_)
        if self._is_batch() and np.all(self.weights_ == self.weights_[0]):
            # The rows so far were all alike, and batch steps would keep equal units equal.
            draw = np.random.default_rng(self.seed_).uniform(*self.data_range_, self.weights_.shape)
            self._adopt(contiguous(draw, self.weights_.dtype), self._metric())

    def _refine_scale(self, rows: Rows) -> None:
        """A stream's first few rows say too little about the features' spreads."""
        self.early_moments_ = counts, _, deviations = pooled_moments(self.early_moments_, rows)
        if isinstance(self.scale, str):
            scale = named_scale(self.scale, *self.data_range_, lambda: deviations)
            self._adopt(self.weights_, Metric(self.metric, self.p, scale, rows.n_features))
        if counts.max() >= FAIR_SAMPLE:
            del self.early_moments_

    def _plain_start(self, rows: Rows, shape: tuple[int, ...], others: tuple[str, ...]) -> Array:
        """The starts that every network has. `others` are the subclass's, for the error message."""
        n_units = int(np.prod(shape))
        check_size(n_units, rows.n_features)
        if not isinstance(self.init, str):
            return start.as_given(self.init, shape, rows.n_features)
        check_choice(self.init, "init", (*others, "sample", "random"))
        draw = start.from_rows if self.init == "sample" else start.at_random
        return draw(rows, n_units, np.random.default_rng(self.seed_))

    def _adopt(self, weights: Array, metric: Metric) -> None:
        self.codebook_ = Codebook(
            self._constrained(weights, metric), metric.name, p=metric.p, scale=metric.scale
        )

    def _constrained(self, weights: Array, metric: Metric) -> Array:
        """Under the dot product units have length 1, or the longest would win every row."""
        return normalized(weights, metric) if metric.kind == "dot" else weights

    def _is_batch(self) -> bool:
        return check_choice(self.algorithm, "algorithm", ("batch", "online")) == "batch"

    def _warn_of_ignored_options(self) -> None:
        for option in self._online_options if self._is_batch() else ():
            if getattr(self, option) is not None:
                message = f"Batch training ignores {option}; it is for algorithm='online'."
                warnings.warn(message, UserWarning, stacklevel=4)

    def _total_steps(self) -> int:
        length = self.epoch_length_
        if self._is_batch():
            n_epochs = self._default_batch_epochs if self.n_epochs is None else self.n_epochs
            return length * check_count(n_epochs, "n_epochs", 0)
        n_epochs = max(10, -(-self._fewest_default_steps() // length))
        return self._count_steps(length, default=length * n_epochs)

    def _fewest_default_steps(self) -> int:
        return max(10_000, 100 * self.codebook_.n_units)

    def _train(self, rows: Rows, n_steps: int, report: Report, stop: StoppingRule | None) -> bool:
        """Returns whether `stop` ended the training."""
        metric = self._metric()
        if rows.has_gaps and metric.kind == "dot":
            raise ValueError("X contains NaN, and the dot metric cannot learn from missing values.")
        if self._is_batch():
            weights, errors, is_over = self._train_batch(rows, n_steps, metric, report, stop)
            n_steps = len(errors) * len(rows)
        else:
            (weights, errors), is_over = self._train_online(rows, n_steps, metric, report), False
        self._adopt(weights, metric)
        self.n_steps_seen_ += n_steps
        self.history_ = np.append(self.history_, errors)
        return is_over

    def _train_batch(
        self, rows: Rows, n_steps: int, metric: Metric, report: Report, stop: StoppingRule | None
    ) -> tuple[Array, Array, bool]:
        cooperate, weights, errors = self._batch_rule(), self.weights_, []
        last_epoch = max(1, self._total_steps() - self.epoch_length_)
        n_rows, search = len(rows), None
        steps = range(self.n_steps_seen_, self.n_steps_seen_ + n_steps, n_rows)
        for step in steps:
            progress, search = min(1, step / last_epoch), Search(weights, metric, search)
            sums, error = self._sum_rows(rows, search, progress, report)
            if self.unit_sums_ is not None and n_rows < self.epoch_length_:
                # Less than an epoch of rows displaces only its share of the earlier ones.
                sums = batch.blend(sums, self.unit_sums_, 1 - n_rows / self.epoch_length_)
            if stop or step == steps[-1] or n_rows < self.epoch_length_:
                self.unit_sums_ = sums.copy()
            sums = cooperate(weights, sums, progress)
            moved = batch.means(sums, weights, *self.data_range_, self.n_jobs)
            before, weights = weights, self._constrained(moved, metric)
            del sums  # so that the next reuse the memory
            errors.append(error)
            if is_over := bool(stop and stop(before, weights, error)):
                break
        return weights, np.array(errors), is_over

    def _sum_rows(
        self, rows: Rows, search: Search, progress: float, report: Report
    ) -> tuple[Array, float]:
        return batch.sum_by_winner(rows, search, report)

    def _train_online(
        self, rows: Rows, n_steps: int, metric: Metric, report: Report
    ) -> tuple[Array, Array]:
        weights = self._with_room_to_grow(n_steps)
        live = online.live_layer(weights, metric, rows, *self.data_range_, self._compares_keys)
        steps = range(self.n_steps_seen_, self.n_steps_seen_ + n_steps)
        seed = self.seed_ if self.shuffle else None
        rule = self._online_rule(live)
        errors = online.present(
            rows, steps, seed, rule, live.dtype, live.step_cost, report, live.is_sparse
        )
        self.unit_sums_ = None
        return live.weights(), errors

    def _with_room_to_grow(self, n_steps: int) -> Array:
        return self.weights_

    def _online_progress(self, steps: Array) -> Array:
        return np.minimum(steps / max(1, self._total_steps() - 1), 1)


def normalized(weights: Array, metric: Metric) -> Array:
    """The units at length 1 after scaling. A zero unit stays zero."""
    directions = metric.directions(weights)
    return contiguous(directions / metric.factors, weights.dtype)

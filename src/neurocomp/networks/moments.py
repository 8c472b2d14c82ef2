"""The running mean and correlation of a stream."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from neurocomp._ext import kernels
from neurocomp.core.checks import LARGEST_VALUE, Array, check_count, check_number, check_size
from neurocomp.core.metric import Metric
from neurocomp.core.rows import Rows
from neurocomp.networks.base import on_one_state
from neurocomp.networks.streaming import CACHED_VALUES, Lesson, StreamingNetwork, by_cacheful

# So that Ctrl-C is noticed, neither a block of rows nor one matrix product grows beyond these.
BLOCK_VALUES = 1 << 24
PRODUCT_STEPS = 1 << 33


def cosines(rows: Rows, centre: Array | float, vector: Array) -> Array:
    """The cosine between each row, less `centre`, and a vector; 0 where either is zero."""
    d = rows.n_features
    metric = Metric("cosine", 2, None, d)
    direction = metric.directions(vector[None]).T

    def measure(part: Array) -> Array:
        return metric.directions(np.subtract(part, centre, dtype=np.float64, order="C")) @ direction

    return by_cacheful(rows.table, np.float64, 1, measure)[:, 0].clip(-1, 1)


class RunningMoments(OneToOneFeatureMixin, TransformerMixin, StreamingNetwork):
    """`mean += rate * (x - mean)` and `correlation += rate * (x x' - correlation)`.

    The covariance is kept about the mean, so a large offset costs no precision.

    Parameters
    ----------
    learning_rate : float or None
        None is 1 / k at the k-th row, which weighs all rows alike. A constant follows drifting
        data, with a memory of about 1 / learning_rate rows; the first row sets the start.
    n_jobs : int or None

    Attributes
    ----------
    mean_ : array of shape (n_features,)
    covariance_, correlation_ : arrays of shape (n_features, n_features)
        The means of (x - mean)(x - mean)' and of x x'. The second is not Pearson's coefficient.
    n_samples_seen_ : int
    total_weight_ : float
    """

    def __init__(self, learning_rate: float | None = None, *, n_jobs: int | None = None) -> None:
        self.learning_rate = learning_rate
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Start afresh with these rows. A weight of 2 counts as the row twice."""
        return self._take(Lesson(X, is_stream=False, sample_weight=sample_weight))

    def partial_fit(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Take in more rows."""
        return self._take(Lesson(X, is_stream=True, sample_weight=sample_weight))

    @property
    @on_one_state
    def correlation_(self) -> Array:
        check_is_fitted(self)
        return self.covariance_ + np.outer(self.mean_, self.mean_)

    @on_one_state
    def transform(self, X: ArrayLike) -> Array:
        """Each value's distance from the mean, in standard deviations where the column varies."""
        rows = self._rows(X, None, reset=False)
        spreads = np.sqrt(np.diag(self.covariance_))
        spreads[spreads == 0] = 1
        return by_cacheful(
            rows.table, rows.dtype, len(spreads), lambda x: (x - self.mean_) / spreads
        )

    def familiarity(self, X: ArrayLike) -> Array:
        """The cosine between each row and the average pattern; 0 for a row of zeros."""
        return cosines(self._rows(X, None, reset=False), 0, self.mean_)

    def _learn(self, lesson: Lesson, is_first: bool) -> None:
        rows = self._rows(lesson.X, lesson.sample_weight, reset=is_first)
        d = rows.n_features
        if is_first:
            check_size(d, d)
            self.mean_, self.covariance_ = np.zeros(d), np.zeros((d, d))
            self.n_samples_seen_, self.total_weight_ = 0, 0.0
        step = max(min(8 * d, BLOCK_VALUES // d), CACHED_VALUES // d)
        for block, weights in rows.blocks():
            for start in range(0, len(block), step):
                part = slice(start, start + step)
                self._absorb(block[part], None if weights is None else weights[part])

    def _absorb(self, block: Array, weights: Array | None) -> None:
        """Do at once what the rule would do row by row."""
        weight = float(len(block) if weights is None else weights.sum())
        shares, gained, kept = self._shares(
            np.ones(len(block)) if weights is None else weights, weight
        )
        self.n_samples_seen_ += len(block)
        self.total_weight_ += weight
        if not gained:
            return
        n, d = block.shape
        mean, deviations = np.empty(d), np.empty((n + 1, d))
        kernels(block.dtype).weigh_deviations(block, shares, gained, mean, deviations)
        if not kept:
            self.mean_, self.covariance_ = mean, _scatter(deviations[:n], 0, self.covariance_)
            return
        shift = mean - self.mean_
        deviations[n] = math.sqrt(kept * gained) * shift  # the spread between the two means
        self.covariance_ = _scatter(deviations, kept, self.covariance_)
        self.mean_ = mean - kept * shift if kept < 0.5 else self.mean_ + gained * shift

    def _shares(self, weights: Array, weight: float) -> tuple[Array, float, float]:
        """What each new row, all of them, and all earlier rows count for once these are seen."""
        if self.learning_rate is None:
            total = self.total_weight_ + weight
            return weights / total, weight / total, self.total_weight_ / total
        keeps = (1 - check_number(self.learning_rate, "learning_rate", most=1)) ** weights
        keeps[0] *= self.n_samples_seen_ > 0
        lasting = np.append(np.cumprod(keeps[::-1])[::-1], 1)
        lasting[lasting < 1e-200] = 0  # keeps denormals out of the products
        shares = (1 - keeps) * lasting[1:]
        return shares, float(shares.sum()), float(lasting[0])

    def _check_state(self) -> None:
        super()._check_state()
        self._check_array("mean_", (self.n_features_in_,))
        check_number(np.abs(self.mean_).max(), "its mean", most=2 * LARGEST_VALUE)
        self._check_array("covariance_", (self.n_features_in_,) * 2)
        check_count(self.n_samples_seen_, "its count of rows")
        check_number(self.total_weight_, "its total weight")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _scatter(deviations: Array, kept: float, earlier: Array) -> Array:
    """deviations' deviations + kept * earlier, a band of the lower triangle at a time."""
    d, height = len(earlier), min(PRODUCT_STEPS // deviations.size, BLOCK_VALUES // len(earlier))
    out = np.empty((d, d))
    for top in range(0, d, height):
        band, left, both = slice(top, top + height), slice(top), slice(top + height)
        columns = deviations[:, band]
        np.matmul(columns.T, columns, out=out[band, band])
        if top:
            np.matmul(columns.T, deviations[:, left], out=out[band, left])
        if kept:
            out[band, both] += kept * earlier[band, both]
        if top:
            out[left, band] = out[band, left].T
    return out

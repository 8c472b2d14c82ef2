"""ART1 and ART 2-A, whose categories are shared bits and directions."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from neurocomp._ext import kernels
from neurocomp.core import bits
from neurocomp.core.checks import Array, check_number
from neurocomp.core.codebook import Codebook
from neurocomp.core.metric import Metric
from neurocomp.core.rows import Rows
from neurocomp.networks.base import on_one_state
from neurocomp.networks.categories import CategoryNetwork, Rule


def _refuse_zero_rows(rows: Rows) -> None:
    if (rows.low <= 0).all() and len(empty := np.flatnonzero(~np.any(rows.table, axis=1))):
        raise ValueError(f"Row {empty[0]} of X is all zeros, so no category can match it.")


class ART1(ClusterMixin, CategoryNetwork):
    """Carpenter and Grossberg's ART1 with fast learning: a category is the bits its rows share.

    Parameters
    ----------
    vigilance : float from 0 to 1
        The share of a row's bits that its category must have.
    max_categories : int or None
        Once they are all in use, a row that fits none gets -1 and teaches nothing.
    choice : float above 0
        The papers' L - 1. Categories are tried by falling `|x & t| / (choice + |t|)`.
    threshold : float, one for each feature, or None
        A value above it is a 1. None is the middle of each column's range, for rows that are not
        bits already. Training refuses bits that are all 0; a measured row with no 1 gets -1.
    n_epochs : int
        The most passes. Training ends sooner when one changes nothing.
    shuffle, random_state, n_jobs, verbose
        The result depends on the rows' order.

    Attributes
    ----------
    weights_, bottom_up_ : arrays of shape (n_categories_, n_features)
        The top-down templates t, and L t / (L - 1 + |t|).
    n_categories_, n_steps_seen_ : int
    labels_ : array
        The categories that the last call's rows resonated with in its last pass.
    """

    def __init__(
        self,
        vigilance: float = 0.75,
        *,
        max_categories: int | None = None,
        choice: float = 1,
        threshold: ArrayLike | None = None,
        n_epochs: int = 1,
        shuffle: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.vigilance = vigilance
        self.max_categories = max_categories
        self.choice = choice
        self.threshold = threshold
        self.n_epochs = n_epochs
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def weights_(self) -> Array:
        check_is_fitted(self)
        return bits.unpack(self.categories_, self.n_features_in_)

    @property
    def bottom_up_(self) -> Array:
        templates, choice = self.weights_, self._settings()[1]
        return (1 + choice) * templates / (choice + templates.sum(axis=1, keepdims=True))

    @on_one_state
    def predict(self, X: ArrayLike) -> Array:
        """Each row's category, or -1 if none passes the vigilance."""
        rows, settings = self._rows(X, None, reset=False), self._settings()
        out, match = np.empty(len(rows), np.intp), kernels(np.float64).match_binary
        self._search(rows, lambda codes, at: match(codes, self.categories_, out[at], *settings))
        return out

    def _settings(self) -> tuple[float, float]:
        return self._vigilance(), check_number(self.choice, "choice", 1e-12, 1e12)

    def _begin(self, rows: Rows) -> None:
        levels = bits.find_levels(np.array([rows.low, rows.high]))
        self.threshold_ = bits.find_threshold(self.threshold, levels)

    def _code(self, block: Array) -> Array:
        return bits.pack(block, self.threshold_)

    def _rule(self, rows: Rows) -> Rule:
        if self.threshold is None and np.all(self.threshold_ == 0.5):
            _refuse_zero_rows(rows)
        settings: tuple[Any, ...] = *self._settings(), rows.n_features
        return lambda numbers, *state: kernels(np.float64).learn_binary(*state, *settings)

    def _check_state(self) -> None:
        super()._check_state()
        self._check_array("threshold_", (self.n_features_in_,))
        self._check_categories(bits.n_words(self.n_features_in_), np.uint64)


class ART2A(ClusterMixin, CategoryNetwork):
    """Carpenter, Grossberg and Rosen's ART 2-A: a category is a direction from the origin.

    A row's length does not matter, and training refuses a row of zeros. The paper's rows are not
    negative; here a negative component counts by its size.

    Parameters
    ----------
    vigilance : float from 0 to 1
        The least cosine between a row and its category.
    max_categories : int or None
        Once they are all in use, a row that fits none gets -1 and teaches nothing.
    learning_rate : float from 0 to 1
    threshold : float below 1 / sqrt(n_features), or None
        Smaller components of a row of length 1 are noise, and are zeroed. None is a tenth of that.
    choice : float up to 1 / sqrt(n_features), or None
        A new category competes with `choice * sum(x)`. None is a tenth of the limit.
    n_epochs, shuffle, random_state, n_jobs, verbose
        As for `ART1`.

    Attributes
    ----------
    weights_ : array of shape (n_categories_, n_features)
        Each of length 1.
    n_categories_, n_steps_seen_ : int
    labels_ : array
        The categories that the last call's rows resonated with in its last pass.
    """

    def __init__(
        self,
        vigilance: float = 0.9,
        *,
        max_categories: int | None = None,
        choice: float | None = None,
        threshold: float | None = None,
        n_epochs: int = 1,
        learning_rate: float = 0.1,
        shuffle: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.vigilance = vigilance
        self.max_categories = max_categories
        self.choice = choice
        self.threshold = threshold
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @on_one_state
    def predict(self, X: ArrayLike) -> Array:
        """Each row's category, or -1 if none passes the vigilance."""
        rows, least = self._rows(X, None, reset=False), self._vigilance() - 1e-12
        book, parts = Codebook(self.categories_), []
        for block, _ in rows.blocks():
            codes = self._code(block)
            best = book.winners(codes, n_jobs=self.n_jobs)  # at length 1, nearest is most aligned
            passes = np.einsum("ij,ij->i", codes, self.categories_[best]) >= least
            parts.append(np.where(passes & codes.any(axis=1), best, -1))
        return np.concatenate(parts)

    def _small(self, name: str, margin: float = 0) -> float:
        value, limit = getattr(self, name), 1 / math.sqrt(self.n_features_in_)
        return limit / 10 if value is None else check_number(value, name, 0, limit * (1 - margin))

    def _begin(self, rows: Rows) -> None:
        self.threshold_ = self._small("threshold", margin=1e-9)

    def _code(self, block: Array) -> Array:
        d = block.shape[1]
        codes = Metric("cosine", 2, None, d).directions(block)
        kernels(np.float64).suppress_noise(codes, self.threshold_)
        return codes

    def _rule(self, rows: Rows) -> Rule:
        _refuse_zero_rows(rows)
        rate = check_number(self.learning_rate, "learning_rate", most=1)
        settings: tuple[Any, ...] = self._vigilance(), self._small("choice"), self.threshold_, rate
        return lambda numbers, *state: kernels(np.float64).learn_directions(*state, *settings)

    def _check_state(self) -> None:
        super()._check_state()
        check_number(self.threshold_, "its threshold", most=1)
        self._check_categories(self.n_features_in_)

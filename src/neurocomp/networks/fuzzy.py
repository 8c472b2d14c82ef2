"""Fuzzy ART and Fuzzy ARTMAP, whose categories are boxes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, ClusterMixin

from neurocomp._ext import kernels
from neurocomp.core.bits import per_feature
from neurocomp.core.checks import Array, check_count, check_number
from neurocomp.core.online import weighted_rates
from neurocomp.core.rows import Rows, check_weights
from neurocomp.networks.base import check_places, on_one_state, require
from neurocomp.networks.categories import CategoryNetwork, Rule
from neurocomp.networks.streaming import Lesson

CONFLICT = -2  # the kernel's mark for a row that only an equal row of another class resonates with


class FuzzyNetwork(CategoryNetwork):
    choice: float
    learning_rate: float
    bounds: Any

    @property
    @on_one_state
    def boxes_(self) -> Array:
        corners, (low, high) = self.weights_.reshape(self.n_categories_, 2, -1), self.bounds_
        return low + (high - low) * np.stack([corners[:, 0], 1 - corners[:, 1]], axis=1)

    def _choice(self) -> float:
        return check_number(self.choice, "choice", 1e-12, 1e12)

    def _begin(self, rows: Rows) -> None:
        bounds = (rows.low, rows.high) if self.bounds is None else self.bounds
        if not hasattr(bounds, "__len__") or len(bounds) != 2:
            raise ValueError(f"bounds must be (low, high), not {bounds!r}.")
        self.bounds_ = np.array([per_feature(end, "Each bound", rows.n_features) for end in bounds])
        if (self.bounds_[0] > self.bounds_[1]).any():
            raise ValueError("bounds must be (low, high), but a low is above its high.")

    def _prepare(self, lesson: Lesson, is_first: bool) -> Rows:
        rows = super()._prepare(lesson, is_first)
        if self.bounds is None and not is_first:
            self._widen_bounds(rows)
        return rows

    def _widen_bounds(self, rows: Rows) -> None:
        """Take in the rows' range, and code each box anew so that it stays where it is."""
        low, high = self.bounds_
        below, above = np.maximum(low - rows.low, 0), np.maximum(rows.high - high, 0)
        if not (grown := np.flatnonzero(below + above)).size:
            return
        corners = self.categories_.reshape(self.n_categories_, 2, -1).copy()
        span, margins = (high - low)[grown], np.array([below, above])[:, grown]
        corners[..., grown] = (margins + span * corners[..., grown]) / (span + margins.sum(axis=0))
        self.categories_ = corners.reshape(self.n_categories_, -1).clip(0, 1)
        self.bounds_ = np.array([np.minimum(low, rows.low), np.maximum(high, rows.high)])

    def _code(self, block: Array) -> Array:
        out = np.empty((len(block), 2 * block.shape[1]))
        kernels(block.dtype).complement_code(block, self.bounds_, out)
        return out

    def _settings(self, rows: Rows, numbers: Array) -> tuple[Any, ...]:
        rates = np.full(len(numbers), check_number(self.learning_rate, "learning_rate", most=1))
        return self._vigilance(), self._choice(), weighted_rates(rates, rows.weights_of(numbers))

    def _choose(self, rows: Rows, vigilance: float) -> Array:
        out, settings = np.empty(len(rows), np.intp), (vigilance, self._choice())
        match = kernels(np.float64).match_fuzzy
        self._search(rows, lambda codes, at: match(codes, self.categories_, out[at], *settings))
        return out

    def _check_state(self) -> None:
        super()._check_state()
        self._check_array("bounds_", (2, self.n_features_in_))
        self._check_categories(2 * self.n_features_in_)
        weights = self.categories_
        require(0 <= weights.min() <= weights.max() <= 1, "its weights are not between 0 and 1")


class FuzzyART(ClusterMixin, FuzzyNetwork):
    """Carpenter, Grossberg and Rosen's Fuzzy ART: a category is a box that grows to hold its rows.

    Parameters
    ----------
    vigilance : float from 0 to 1
        A box's sides may average at most `1 - vigilance` of the bounds.
    max_categories : int or None
        Once they are all in use, a row that fits none gets -1 and teaches nothing.
    choice : float above 0
        Categories are tried by falling `|x ^ w| / (choice + |w|)`.
    learning_rate : float from 0 to 1
        At 1 a box takes in a row at once.
    bounds : (low, high), each one number or one for each feature, or None
        The values that count as 0 and 1; others are clipped. None is the range of all the rows
        trained on so far.
    n_epochs : int
        The most passes. Training ends sooner when one changes nothing.
    shuffle, random_state, n_jobs, verbose
        The result depends on the rows' order.

    Attributes
    ----------
    weights_ : array of shape (n_categories_, 2 * n_features)
        The complement-coded weights.
    boxes_ : array of shape (n_categories_, 2, n_features)
        Each box's lower and upper corner, in the data's own units.
    bounds_ : array of shape (2, n_features)
    n_categories_, n_steps_seen_ : int
    labels_ : array
        The categories that the last call's rows resonated with in its last pass.
    """

    def __init__(
        self,
        vigilance: float = 0.75,
        *,
        max_categories: int | None = None,
        choice: float = 0.001,
        bounds: Any = None,
        n_epochs: int = 1,
        learning_rate: float = 1,
        shuffle: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.vigilance = vigilance
        self.max_categories = max_categories
        self.choice = choice
        self.bounds = bounds
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @on_one_state
    def predict(self, X: ArrayLike) -> Array:
        """Each row's category, or -1 if none passes the vigilance."""
        return self._choose(self._rows(X, None, reset=False), self._vigilance())

    def _rule(self, rows: Rows) -> Rule:
        learn = kernels(np.float64).learn_fuzzy
        return lambda numbers, *state: learn(*state, *self._settings(rows, numbers))


class FuzzyARTMAP(ClassifierMixin, FuzzyNetwork):
    """Fuzzy ARTMAP: Fuzzy ART with a class for each box, which looks further after a wrong guess.

    Parameters
    ----------
    vigilance : float from 0 to 1
        Where each row's search starts. Higher gives more and smaller boxes.
    match_tracking : float above 0
        After a box of the wrong class, the vigilance rises this far above that box's match.
    max_categories, choice, learning_rate, bounds, n_epochs, shuffle, random_state, n_jobs, verbose
        As for `FuzzyART`.

    Attributes
    ----------
    weights_, boxes_, bounds_, n_categories_, n_steps_seen_
        As for `FuzzyART`.
    classes_ : array
    category_classes_ : array of shape (n_categories_,)
        Each box's place in `classes_`.
    n_conflicts_ : int
        The rows skipped because a point of another class lies on them, in each call's last pass.
    """

    category_classes_: Array

    def __init__(
        self,
        vigilance: float = 0,
        *,
        match_tracking: float = 0.001,
        max_categories: int | None = None,
        choice: float = 0.001,
        bounds: Any = None,
        n_epochs: int = 1,
        learning_rate: float = 1,
        shuffle: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.vigilance = vigilance
        self.match_tracking = match_tracking
        self.max_categories = max_categories
        self.choice = choice
        self.bounds = bounds
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Train from the start.

        A row of weight k moves its box as k repeats would, so at a `learning_rate` of 1 a weight
        matters only when it is 0.
        """
        return self._take(Lesson(X, is_stream=False, y=y, sample_weight=sample_weight))

    def partial_fit(
        self,
        X: ArrayLike,
        y: Any = None,
        classes: Any = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Go on training with one pass over these rows. New classes may turn up at any time."""
        return self._take(
            Lesson(X, is_stream=True, y=y, classes=classes, sample_weight=sample_weight)
        )

    @on_one_state
    def predict(self, X: ArrayLike) -> Array:
        """The class of the box with the largest choice value."""
        best = self._choose(self._rows(X, None, reset=False), 0)
        return self.classes_[self.category_classes_[best]]

    @on_one_state
    def decision_function(self, X: ArrayLike) -> Array:
        """Each class's largest choice value; of two classes, the second's less the first's."""
        rows, choice = self._rows(X, None, reset=False), self._choice()
        members = [np.flatnonzero(self.category_classes_ == c) for c in range(len(self.classes_))]
        groups = [(c, own, self.categories_[own]) for c, own in enumerate(members) if len(own)]
        values = np.zeros((len(members), len(rows)))
        boxes = np.full(values.shape, self.n_categories_)

        def score(codes: Array, at: slice) -> None:
            for c, own, weights in groups:
                kernels(np.float64).match_fuzzy(
                    codes, weights, boxes[c, at], 0, choice, values[c, at]
                )
                boxes[c, at] = own[boxes[c, at]]

        self._search(rows, score)
        # Of tied classes, the one with the oldest box is predicted, so it gets the last digit.
        first = np.where(values == values.max(axis=0), boxes, self.n_categories_).argmin(axis=0)
        values[first, np.arange(len(rows))] = np.nextafter(values.max(axis=0), np.inf)
        return values[1] - values[0] if len(values) == 2 else np.ascontiguousarray(values.T)

    def _learn(self, lesson: Lesson, is_first: bool) -> None:
        rows = self._prepare(lesson, is_first)
        n_rows = len(rows) if lesson.sample_weight is None else len(self._table(lesson.X))
        held = getattr(self, "category_classes_", np.empty(0, np.intp))
        labels, self.category_classes_ = self._add_classes(lesson.y, n_rows, lesson.classes, held)
        if (weights := check_weights(lesson.sample_weight, n_rows)) is not None:
            labels = labels[weights > 0]
        tracking = check_number(self.match_tracking, "match_tracking", 1e-9, 1)

        def learn(numbers: Array, codes: Array, room: Array, count: int, out: Array) -> int:
            owners = np.empty(len(room), np.intp)
            owners[:count] = self.category_classes_
            settings: Any = *self._settings(rows, numbers), labels[numbers], owners, tracking
            count = kernels(np.float64).learn_fuzzy(codes, room, count, out, *settings)
            self.category_classes_ = owners[:count]
            return count

        n_conflicts = np.count_nonzero(self._resonate(rows, learn, lesson.is_stream) == CONFLICT)
        self.n_conflicts_: int = getattr(self, "n_conflicts_", 0) + int(n_conflicts)

    def _check_state(self) -> None:
        super()._check_state()
        check_places(self.category_classes_, len(self.categories_), self.classes_)
        check_count(self.n_conflicts_, "its count of conflicts", 0)

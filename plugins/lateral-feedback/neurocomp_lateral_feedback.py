"""The map that Kohonen's neighbourhood abbreviates: units learn as far as they stay active."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

import neurocomp as nc


class LateralFeedbackMap(BaseEstimator):
    """Each row drives the units, a Mexican hat sharpens their activity, and that gates learning.

    Parameters
    ----------
    shape : (rows, cols) or int
    rule : "kohonen" or "malsburg"
        Kohonen's step moves units toward the row and keeps their length at 1. Von der Malsburg's
        adds the row, which may not be negative, and keeps each unit's sum at 1.
    n_epochs : int
    learning_rate : float
    hat : dict or None
        Arguments for `nc.competition.mexican_hat`. None is two steps of Fausett's hat.
    init : array of shape (n_units, n_features), or None for rows drawn at random
    random_state : int or None
    """

    def __init__(
        self,
        shape: Any = 10,
        rule: str = "kohonen",
        n_epochs: int = 10,
        learning_rate: float = 0.1,
        hat: dict[str, Any] | None = None,
        init: Any = None,
        random_state: int | None = None,
    ) -> None:
        self.shape = shape
        self.rule = rule
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.hat = hat
        self.init = init
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.rule not in ("kohonen", "malsburg"):
            raise ValueError(f"rule must be 'kohonen' or 'malsburg', not {self.rule!r}.")
        by_sum = self.rule == "malsburg"
        X = validate_data(self, X, dtype=np.float64, ensure_non_negative=by_sum)
        lattice, rng = nc.Lattice.grid(self.shape), check_random_state(self.random_state)
        hat = {"n_steps": 2, "ceiling": 2, "lattice": lattice, **(self.hat or {})}
        X = _rescaled(X, by_sum=False)
        W = (
            X[rng.choice(len(X), lattice.n_units)]
            if self.init is None
            else np.array(self.init, float)
        )
        W = _rescaled(W, by_sum)
        for _ in range(self.n_epochs):
            for x in rng.permutation(X):
                activity = nc.competition.mexican_hat(W @ x, **hat)[:, None]
                if activity.any():
                    step = activity * x if by_sum else activity / activity.max() * (x - W)
                    W = _rescaled(W + self.learning_rate * step, by_sum)
        self.lattice_, self.codebook_ = lattice, nc.Codebook(W, "dot")
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The unit that each row drives hardest."""
        check_is_fitted(self)
        return self.codebook_.winners(validate_data(self, X, reset=False))


def _rescaled(rows: np.ndarray, by_sum: bool) -> np.ndarray:
    sizes = np.linalg.norm(rows, 1 if by_sum else 2, axis=1, keepdims=True)
    return rows / np.where(sizes > 0, sizes, 1)


@nc.hookimpl
def neurocomp_networks() -> dict[str, type]:
    return {"lateral-feedback": LateralFeedbackMap}

"""What an export to a host without Python needs to know of a model."""

from typing import Any

import numpy as np
from sklearn.base import is_regressor

from neurocomp.core.checks import Array
from neurocomp.core.codebook import Codebook


class Deployed:
    """A row x is compared with `units` as ((x - origin) * factors) @ axes.T, in float64."""

    def __init__(self, model: Any) -> None:
        book = getattr(model, "codebook_", model)
        if not isinstance(book, Codebook) or (book is not model and is_regressor(model)):
            raise ValueError(
                f"{type(model).__name__} cannot be exported: only maps, quantizers and prototype "
                "classifiers answer by a codebook alone."
            )
        self.labels, self.feature_names = book.labels, getattr(model, "feature_names_in_", None)
        self.n_features, self.dtype = book.n_features, book.weights.dtype
        metric, weights = book._metric, book.weights.astype(np.float64)
        self.metric, self.p, self.axes = metric.kind, metric.p, book.axes
        self.origin: Array = (
            np.zeros(self.n_features) if metric.is_angular else weights.mean(axis=0)
        )
        # A power of two keeps the squares of any data within range, without rounding.
        self.gain = 2.0 ** -np.frexp(metric.size(weights.min(axis=0), weights.max(axis=0)))[1]
        self.factors = metric.factors * self.gain
        self.units = (weights - self.origin) * self.factors
        if self.axes is not None:
            self.units = self.units @ self.axes.T
        # What turns a distance between the scaled points back into the model's.
        self.loss = {"cosine": 1, "tanimoto": 1, "dot": self.gain**-2}.get(
            self.metric, 1 / self.gain
        )

"""The base of the networks that answer by their nearest prototype."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurocomp.core.checks import Array, UnusableValueError, as_numbers
from neurocomp.core.codebook import Codebook
from neurocomp.core.metric import Metric
from neurocomp.networks.base import Network, require


class PrototypeNetwork(Network):
    codebook_: Codebook

    @property
    def weights_(self) -> Array:
        """The prototypes, (n_units, n_features), in the data's own units. Read-only."""
        if "codebook_" not in vars(self):  # scikit-learn's check alone is slow
            check_is_fitted(self)
        return self.codebook_.weights

    def encode(self, X: ArrayLike) -> Array:
        """Each row's code: the number of its winning unit."""
        return self._ask(Codebook.winners, X)

    def decode(self, codes: ArrayLike) -> Array:
        """The prototype that each code stands for."""
        weights, units = self.weights_, as_numbers(codes, "codes")
        if units.size and not (
            units.dtype.kind in "iu" and 0 <= units.min() <= units.max() < len(weights)
        ):
            raise ValueError(f"codes must be whole numbers from 0 to {len(weights) - 1}.")
        return weights.take(units.astype(np.intp, copy=False), axis=0)

    def _ask(self, lookup: Callable[..., Any], X: ArrayLike, *arguments: Any) -> Any:
        """Call one of the codebook's lookups on checked rows."""
        table = self._table(X)
        try:
            return lookup(
                self.codebook_, table, *arguments, n_jobs=self.n_jobs, allow_nan=self._takes_gaps
            )
        except UnusableValueError:
            pass  # so that the error below is not chained to it
        self._refuse_values(table)

    def _metric(self) -> Metric:
        codebook = self.codebook_
        return Metric(codebook.metric, codebook.p, codebook.scale, codebook.n_features)

    def _check_state(self) -> None:
        super()._check_state()
        require(self.codebook_.n_features == self.n_features_in_)

"""The base of the networks that answer by their nearest prototype."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurocomp.core.checks import Array, UnusableValueError, refuse_values
from neurocomp.core.codebook import Codebook
from neurocomp.core.metric import Metric
from neurocomp.networks.base import Network


class PrototypeNetwork(Network):
    codebook_: Codebook

    @property
    def weights_(self) -> Array:
        """The prototypes, (n_units, n_features), in the data's own units. Read-only."""
        if "codebook_" not in vars(self):  # scikit-learn's check alone is slow
            check_is_fitted(self)
        return self.codebook_.weights

    def _ask(self, lookup: Callable[..., Any], X: ArrayLike, *arguments: Any) -> Any:
        """Call one of the codebook's lookups on checked rows."""
        table = self._table(X)
        try:
            return lookup(
                self.codebook_, table, *arguments, n_jobs=self.n_jobs, allow_nan=self._takes_gaps
            )
        except UnusableValueError:
            pass  # the codebook does not know the columns' names
        refuse_values(
            table, columns=getattr(self, "feature_names_in_", None), gaps=self._takes_gaps
        )

    def _metric(self) -> Metric:
        codebook = self.codebook_
        return Metric(codebook.metric, codebook.p, codebook.scale, codebook.n_features)

    def _check_state(self) -> None:
        super()._check_state()
        if self.codebook_.n_features != self.n_features_in_:
            raise ValueError("its arrays do not fit together")

"""A map that goes on learning inside another program, a row a call."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurocomp._ext import kernels
from neurocomp.core.checks import as_row, check_number, refuse_values
from neurocomp.core.online import LiveLayer
from neurocomp.registry.checked import Shares

if TYPE_CHECKING:
    from neurocomp.networks.som import SOM


class LiveMap:
    """A copy of a fitted map that takes single online steps, from Python or from C.

    Use it from one thread at a time. The caller sets the rate and the radius.
    """

    def __init__(self, som: SOM, radius: float) -> None:
        check_is_fitted(som)
        self._som, kernel = copy.copy(som), kernels(np.float64)
        self._live = LiveLayer(som.weights_.astype(np.float64), som._metric(), *som.data_range_, 1)
        self._neighbourhood = som.lattice_.table.neighbourhood(np.float64)
        self._learner = kernel.Learner(self._live.layer, self._neighbourhood)
        self._port = kernel.Port(self._learner)
        self.set_radius(radius)

    def set_radius(self, radius: float) -> None:
        """Use this radius from the next step on."""
        shares = Shares(self._som.neighbourhood, self._som.lattice_)
        self._neighbourhood.use(shares(np.array([check_number(radius, "radius")]))[0])

    def update(self, x: ArrayLike, rate: float) -> int:
        """Learn from one row with no gaps, and return its winner."""
        if (unit := self._port.update(x, rate)) < 0:
            row = as_row(x, self._som.n_features_in_)
            if (unit := self._port.update(row, check_number(rate, "rate", most=1))) < 0:
                refuse_values(row[None], "x")
        return unit

    def capsule(self) -> Any:
        """The handle for neurocomp.h."""
        return self._port.capsule()

    def snapshot(self) -> SOM:
        """The map as it now stands, to predict with or save."""
        som, weights = copy.copy(self._som), self._live.weights()
        low, high = som.data_range_
        som.data_range_ = (
            np.minimum(low, weights.min(axis=0)),
            np.maximum(high, weights.max(axis=0)),
        )
        som.n_steps_seen_, som.unit_sums_ = som.n_steps_seen_ + self._learner.n_steps, None
        som._adopt(weights.astype(som.weights_.dtype), som._metric())
        return som

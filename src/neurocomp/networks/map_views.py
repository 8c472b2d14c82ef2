"""The questions that a trained map answers. The work is done in `neurocomp.analysis`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from neurocomp import analysis
from neurocomp.analysis.units import totals, with_gaps_last
from neurocomp.core.batch import dense
from neurocomp.core.checks import Array, check_number, float_type
from neurocomp.core.codebook import Codebook
from neurocomp.core.elsewhere import is_dask
from neurocomp.core.lattice import Lattice
from neurocomp.networks.base import on_one_state
from neurocomp.networks.competitive import CompetitiveNetwork
from neurocomp.networks.lookups import Mean, merge_means, weight_of_winners
from neurocomp.registry.checked import Decay, Shares

# The statistics that can be taken a block at a time.
MERGES: dict[Any, Callable[[Any, Any], Any]] = {
    "mean": merge_means,
    "sum": np.add,
    "count": np.add,
    "min": np.fmin,
    "max": np.fmax,
}


class MapViews(TransformerMixin, CompetitiveNetwork):
    """Results for units come in the lattice's shape. Rows without a winner are left out."""

    lattice_: Lattice

    def _cooperation(self) -> tuple[Decay, Shares]:
        raise NotImplementedError

    def transform(self, X: ArrayLike) -> Array:
        """Each row's place on the map: the (x, y) of its winner, or NaN if it has none."""
        if is_dask(X):
            return self._lazily(self.transform, X)
        units = self.predict(X)
        places = self.lattice_.positions.take(units, axis=0)
        places[units < 0] = np.nan
        return places

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of `transform`'s columns."""
        self._check_input_features(input_features)
        count = self.lattice_.positions.shape[1]
        return np.array(list("xyz")[:count] + [f"axis{i}" for i in range(3, count)], object)

    def locate(self, X: ArrayLike) -> Array:
        """As `transform`, but spread within each cell, so that scatter plots do not pile up."""
        return self._measure(analysis.locate, X)

    @on_one_state
    def impute(self, X: Any) -> Any:
        """A copy of X with each gap filled from its row's winner. A row with no values stays so."""
        table = self._table(X)
        filled = np.array(table, float_type(table.dtype))
        rows, columns = np.nonzero(np.isnan(filled))
        units = self.encode(X)[rows]
        filled[rows, columns] = np.where(units < 0, np.nan, self.weights_[units, columns])
        if not hasattr(X, "iloc"):
            return filled
        completed = X.copy()
        for column in np.unique(columns):  # the other columns keep their types
            completed.isetitem(column, filled[:, column])
        return completed

    def umatrix(self, expanded: bool = False) -> Array:
        """Each unit's mean distance to its neighbours; if `expanded`, with each gap's between."""
        check_is_fitted(self)
        heights = analysis.expanded_umatrix if expanded else analysis.umatrix
        return heights(self.lattice_, self.codebook_)

    def cluster(
        self, n_clusters: int | None = None, *, X: ArrayLike | None = None, clusterer: Any = None
    ) -> Array:
        """Each unit's cluster; ``clusters.flat[som.predict(X)]`` is each row's.

        Ward's method joins adjoining units, unless a scikit-learn `clusterer` is given. Without
        `n_clusters` the silhouette chooses the count. Units count by the rows of `X` that they
        win; by default by those of batch training's last epoch, or else equally.
        """
        check_is_fitted(self)
        hits = None if self.unit_sums_ is None else dense(self.unit_sums_[:, [-1]])[:, 0]
        if X is not None:
            hits = self.hits(X)
        return analysis.cluster(
            self.lattice_, self.codebook_, n_clusters, hits=hits, clusterer=clusterer
        )

    def hits(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Array:
        """How many rows, or how much weight, each unit wins."""
        return self._shaped(super().hits(X, sample_weight))

    @on_one_state
    def aggregate(
        self,
        X: ArrayLike,
        values: ArrayLike,
        how: str | Callable[[Array], float] = "mean",
        sample_weight: ArrayLike | None = None,
    ) -> Array:
        """A statistic, by unit, of `values`: one number, or one row of numbers, for each row.

        `how` is "mean", "sum", "count", "median", "min", "max", "std", "var" or a function.
        """
        check_is_fitted(self)
        if not isinstance(how, str) or how not in MERGES:
            return self._shaped(analysis.aggregate(*self._won(X), values, how, sample_weight))
        tally = partial(_statistic, self.lattice_.n_units, how)
        result = self._tally(tally, MERGES[how], None, X, sample_weight, values)
        return self._shaped(result[0] if how == "mean" else result)

    def members(self, X: ArrayLike) -> list[Array]:
        """A list that holds, at each unit's number, the numbers of its rows."""
        return analysis.members(*self._won(X))

    def exemplars(self, X: ArrayLike, k: int = 1) -> Array:
        """The numbers of each unit's `k` most typical rows, along a last axis; -1 pads.

        Rows with fewer gaps come first, and among them the nearer.
        """
        units, distances = self._ask(Codebook.nearest, X)
        keys = with_gaps_last(X, distances[:, 0])
        return self._shaped(analysis.exemplars(units[:, 0], self.lattice_.n_units, keys, k))

    def unit_labels(
        self, X: ArrayLike, labels: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Each unit's most frequent label, or None."""
        return self._shaped(analysis.unit_labels(*self._won(X), labels, sample_weight))

    def purity(
        self, X: ArrayLike, labels: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """The share of labelled rows that have their unit's most frequent label."""
        return analysis.purity(*self._won(X), labels, sample_weight)

    def explained_variance(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows' variance, after scaling, that their winners account for."""

        def measure(codebook: Codebook, table: Any, **options: Any) -> float:
            return analysis.explained_variance(codebook, table, sample_weight, n_jobs=self.n_jobs)

        return self._ask(measure, X)

    def distortion(
        self, X: ArrayLike, sample_weight: ArrayLike | None = None, *, radius: float | None = None
    ) -> float:
        """The mean of a row's squared distances to all units, weighted by the neighbourhood.

        By default the radius is the one at which training ends.
        """
        check_is_fitted(self)
        decay, shares = self._cooperation()
        radii = decay(np.ones(1)) if radius is None else np.array([check_number(radius, "radius")])
        return self._measure(analysis.distortion, X, shares(radii)[0], sample_weight)

    @on_one_state
    def topographic_error(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows whose two nearest units are not neighbours; 0 if there is one unit."""
        check_is_fitted(self)
        k = min(2, self.lattice_.n_units)
        tally = partial(_topographic_error, self.lattice_)
        return float(self._tally(tally, merge_means, k, X, sample_weight)[0])

    def kaski_lagus_error(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean length of the way from a row to its winner, then by the net to its runner-up."""
        return self._measure(analysis.kaski_lagus_error, X, sample_weight)

    def topographic_product(self) -> float:
        """Near 0 if the lattice suits the data; below if it has too few dimensions, else above."""
        check_is_fitted(self)
        return analysis.topographic_product(self.lattice_, self.codebook_, n_jobs=self.n_jobs)

    def trustworthiness(self, X: ArrayLike, n_neighbours: int = 5) -> float:
        """From 0 to 1: how far a row's neighbours on the map are its neighbours in the data."""
        return self._measure(analysis.trustworthiness_and_continuity, X, n_neighbours)[0]

    def continuity(self, X: ArrayLike, n_neighbours: int = 5) -> float:
        """From 0 to 1: how far a row's neighbours in the data stay its neighbours on the map."""
        return self._measure(analysis.trustworthiness_and_continuity, X, n_neighbours)[1]

    def _won(self, X: ArrayLike) -> tuple[Array, int]:
        return self._ask(Codebook.winners, X), self.lattice_.n_units

    def _shaped(self, by_unit: Array) -> Array:
        return by_unit.reshape(self.lattice_.shape + by_unit.shape[1:])

    def _measure(self, function: Callable[..., Any], X: ArrayLike, *arguments: Any) -> Any:
        def measure(codebook: Codebook, table: Any, **options: Any) -> Any:
            return function(self.lattice_, codebook, table, *arguments, n_jobs=self.n_jobs)

        return self._ask(measure, X)


def _statistic(n_units: int, how: str, units: Array, weights: Array | None, values: Any) -> Any:
    if how == "mean":
        sums, counts = totals(units, n_units, values.reshape(len(units), -1), weights)
        means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
        shape = n_units, *values.shape[1:]
        return means.reshape(shape), counts.reshape(shape)
    return analysis.aggregate(units, n_units, values, how, weights)


def _topographic_error(lattice: Lattice, found: tuple[Array, Array], weights: Array | None) -> Mean:
    nearest = found[0]
    error = analysis.topographic_error(lattice, nearest, weights) if nearest.shape[1] == 2 else 0.0
    return error, weight_of_winners(nearest[:, 0], weights)

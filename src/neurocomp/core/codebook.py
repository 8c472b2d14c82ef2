"""A frozen set of prototypes that answers lookups."""

from collections.abc import Callable
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomp.core.checks import (
    LARGEST_VALUE,
    Array,
    Table,
    as_any_table,
    as_row,
    as_table,
    check_count,
    check_out,
    check_size,
    float_type,
    frozen,
    refuse_values,
)
from neurocomp.core.linear import multiply
from neurocomp.core.metric import Metric
from neurocomp.core.rows import contiguous
from neurocomp.core.search import Search


class Codebook:
    """Prototypes with a metric. Lookups are exact, and safe from many threads at once.

    Rows may be a SciPy sparse matrix. In dense rows NaN is a missing value, which is left out of
    the distance; a row of nothing else gets unit -1. `allow_nan=False` makes NaN an error.

    Parameters
    ----------
    weights : array of shape (n_units, n_features)
        One prototype a row. It is copied.
    metric : str
        "euclidean", "cosine", "dot", "manhattan", "chebyshev", "minkowski" or "tanimoto".
    p : float
        The Minkowski power, at least 1.
    scale : array of shape (n_features,), optional
        Rows and prototypes are divided by this before they are compared.
    labels : array of shape (n_units,), optional
        What each unit stands for, such as its class.
    axes : array of shape (n_axes, n_features), optional
        A learnt Euclidean metric: only scaled differences along these count. It takes no gaps.
    """

    def __init__(
        self,
        weights: ArrayLike,
        metric: str = "euclidean",
        *,
        p: float = 2,
        scale: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        axes: ArrayLike | None = None,
    ) -> None:
        table = as_table(weights, "weights")
        check_size(*table.shape)
        copy = contiguous(table, float_type(table.dtype), None)
        table = frozen(copy.copy() if copy is table else copy)
        if not max(float(table.max()), -float(table.min())) <= LARGEST_VALUE:
            refuse_values(table, "weights")
        self._weights, self._metric = table, Metric(metric, p, scale, table.shape[1])
        self._search = Search(table, self._metric)
        self._axes = None if axes is None else frozen(np.array(as_table(axes, "axes"), np.float64))
        if self._axes is not None:
            if self._axes.shape[1] != table.shape[1] or self._metric.kind != "euclidean":
                raise ValueError("axes need a column for each feature, and the Euclidean metric.")
            self._centre = table.mean(axis=0, dtype=np.float64)
            self._search = Codebook(self._table(table))._search
        self._labels = None if labels is None else frozen(np.array(labels))
        if self._labels is not None and self._labels.shape != (len(table),):
            raise ValueError(f"labels must have shape ({len(table)},), not {self._labels.shape}.")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Codebook:
        """The codebook in a model file, without importing the network that made it."""
        from neurocomp.core.archive import read_codebook

        return read_codebook(path)

    @property
    def weights(self) -> Array:
        """The prototypes, read-only."""
        return self._weights

    @property
    def metric(self) -> str:
        return self._metric.name

    @property
    def p(self) -> float:
        return self._metric.p

    @property
    def scale(self) -> Array | None:
        return self._metric.scale

    @property
    def labels(self) -> Array | None:
        return self._labels

    @property
    def axes(self) -> Array | None:
        return self._axes

    @property
    def n_units(self) -> int:
        """How many prototypes there are."""
        return self.weights.shape[0]

    @property
    def n_features(self) -> int:
        """How many values a row has."""
        return self.weights.shape[1]

    def winner(self, x: ArrayLike) -> int:
        """The unit nearest to one row. Quickest for a contiguous float32 or float64 array."""
        if (unit := self._winner(x)) >= 0:
            return unit
        row = as_row(x, self.n_features)
        return unit if (unit := self._winner(row)) >= 0 else int(self.winners(row[None])[0])

    @cached_property
    def _winner(self) -> Callable[[Any], int]:
        return self._search.port.winner if self._axes is None else lambda x: -1

    def winners(
        self,
        X: ArrayLike,
        *,
        out: Array | None = None,
        n_jobs: int | None = None,
        allow_nan: bool = True,
    ) -> Array:
        """The unit nearest to each row. Ties go to the lowest index."""
        table = self._table(X)
        if out is None:
            return self._search.winners(table, n_jobs, allow_nan)
        units = check_out(out, (len(table),), np.intp)
        self._search.fill(table, units[:, None], None, n_jobs, allow_nan)
        return out

    def nearest(
        self,
        X: ArrayLike,
        k: int = 1,
        *,
        out: tuple[Array, Array] | None = None,
        n_jobs: int | None = None,
        allow_nan: bool = True,
    ) -> tuple[Array, Array]:
        """Each row's `k` nearest units and their distances, both (n_rows, k), nearest first."""
        table, k = self._table(X), check_count(k, "k", most=self.n_units)
        if out is None:
            return self._search.nearest(table, k, n_jobs, allow_nan)
        units, distances = out
        check_out(units, (len(table), k), np.intp)
        check_out(distances, (len(table), k), np.float64)
        if np.may_share_memory(units, distances):
            raise ValueError("The two arrays in out overlap.")
        self._search.fill(table, units, distances, n_jobs, allow_nan)
        return units, distances

    def replace(self, **changes: Any) -> Codebook:
        """A codebook like this one, but for the given arguments of the constructor."""
        return Codebook(**self.__getstate__() | changes)

    def capsule(self) -> Any:
        """The handle for neurocomp.h."""
        if self._axes is not None:
            raise ValueError("The C interface takes no axes: export this model as a C header.")
        return self._search.port.capsule()

    def between(self, pairs: ArrayLike) -> Array:
        """The distance between the two units of each pair, given in shape (n_pairs, 2)."""
        ends = np.asarray(pairs)
        if ends.ndim != 2 or ends.shape[1] != 2 or ends.dtype.kind not in "iu":
            raise ValueError("pairs must be whole numbers in shape (n_pairs, 2).")
        if ends.size and not 0 <= ends.min() <= ends.max() < self.n_units:
            raise ValueError(f"pairs must be units from 0 to {self.n_units - 1}.")
        return self._search.metric.between(
            self._search.weights, np.ascontiguousarray(ends, np.intp)
        )

    def _table(self, X: ArrayLike) -> Table:
        table = as_any_table(X)
        if table.shape[1] != self._weights.shape[1]:
            raise ValueError(
                f"X has {table.shape[1]} features, but the codebook has {self.n_features}."
            )
        return table if self._axes is None else self._project(table, self._axes)

    def _project(self, table: Table, axes: Array) -> Array:
        turn = np.ascontiguousarray((axes * self._metric.factors).T)
        projected, step = np.empty((len(table), len(axes))), 1 + (1 << 20) // table.shape[1]
        for start in range(0, len(table), step):
            rows = np.subtract(table[start : start + step], self._centre, order="C")
            projected[start : start + step] = multiply(rows, turn)
        if not np.isfinite(projected).all():
            refuse_values(table)
        return projected

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in ("weights", "metric", "p", "scale", "labels", "axes")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Codebook.__init__(self, **state)

    def __repr__(self) -> str:
        return f"<Codebook: {self.n_units} units, {self.n_features} features, {self.metric}>"

"""How rows and units are compared."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import Array, as_numbers, check_choice, check_number, frozen
from neurocomp.core.threads import run_split

if TYPE_CHECKING:
    from neurocomp._ext.interface import Layer, SparseLayer
    from neurocomp.core.rows import Rows

METRICS = ("euclidean", "cosine", "dot", "manhattan", "chebyshev", "minkowski", "tanimoto")
_NAMED_POWERS = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}


class Metric:
    """A named distance, taken after each feature is divided by its `scale`."""

    def __init__(self, name: str, p: float, scale: Any, n_features: int) -> None:
        self.name = check_choice(name, "metric", METRICS)
        self.p = np.inf if isinstance(p, float) and p == np.inf else check_number(p, "p", least=1)
        self.kind = _NAMED_POWERS.get(self.p, name) if name == "minkowski" else name
        self.scale = None if scale is None else _check_scale(scale, n_features)
        self.factors = np.ones(n_features) if self.scale is None else 1 / self.scale

    @property
    def is_angular(self) -> bool:
        """Whether distances change when rows and units shift together."""
        return self.kind in ("cosine", "dot", "tanimoto")

    def size(self, low: Array, high: Array) -> float:
        """The largest number that this metric meets between values in a range."""
        spread = 0 if self.is_angular else ((high - low) * self.factors).max()
        return float(spread or (np.maximum(high, -low) * self.factors).max() or 1)

    def suits_float32(self, size: float) -> bool:
        """Whether float32's range holds every square for values of this size."""
        magnitudes = np.append(self.factors / size, 1 / size)
        return bool(np.all((magnitudes > 1e-30) & (magnitudes < 1e30)))

    def layer(self, weights: Array, size: float) -> Layer:
        code = METRICS.index(self.kind)
        return kernels(weights.dtype).Layer(weights, self.factors, code, self.p, size)

    @property
    def serves_sparse_rows(self) -> bool:
        """Whether sparse rows have their own kernels, or must be made dense in blocks."""
        return self.kind in ("euclidean", "cosine")

    def sparse_layer(self, by_feature: Array, largest: float, n_jobs: int | None) -> SparseLayer:
        """For the transposed weights, and rows that are about their size or `largest`."""
        d, m = by_feature.shape
        if by_feature.dtype == np.float64:  # the squares of float32 values are always within range
            largest = max(largest, by_feature.max(), -by_feature.min())
        size = (largest or 1) * self.factors.max()
        layer = kernels(by_feature.dtype).SparseLayer(
            by_feature, self.factors, size, self.kind == "cosine"
        )
        run_split(layer.measure_units, m, d / 2, n_jobs, multiple=128)
        return layer

    def between(self, weights: Array, pairs: Array) -> Array:
        """The distance between the two rows of `weights` in each pair."""
        weights, out = np.asarray(weights, np.float64), np.empty(len(pairs))
        size = self.size(weights.min(axis=0), weights.max(axis=0))
        self.layer(weights[:1], size).measure_pairs(weights, pairs, out)
        return out

    def directions(self, rows: Array, width: int | None = None) -> Array:
        """The scaled rows at length 1, with one more column, of zeros, if `width` leaves room."""
        out = np.empty((len(rows), width or rows.shape[1]))
        kernels(rows.dtype).Directions(rows, self.factors, out.shape[1]).fill(out)
        return out


def _check_scale(scale: Any, n_features: int) -> Array:
    divisors = np.array(as_numbers(scale, "scale"), np.float64)
    if divisors.shape != (n_features,):
        raise ValueError(
            f"scale needs a divisor for each of {n_features} features, not shape {divisors.shape}."
        )
    if not np.all((divisors >= 1e-300) & (divisors < np.inf)):
        raise ValueError("Every divisor in scale must be finite and above 0.")
    return frozen(divisors)


def measure_scale(scale: Any, rows: Rows) -> Any:
    """The divisors that a `scale` of "std" or "range" stands for; any other value as it is."""
    if not isinstance(scale, str):
        return scale
    return named_scale(scale, rows.low, rows.high, lambda: rows.moments[1])


def named_scale(name: str, low: Array, high: Array, deviations: Callable[[], Array]) -> Array:
    by_range = check_choice(name, "scale", ("std", "range")) == "range"
    divisors = high - low if by_range else deviations()
    return np.where(divisors >= 1e-300, divisors, 1)

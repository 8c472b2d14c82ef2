"""A codebook's winners, errors and hits, for rows in memory, on disk, on Dask or on a device."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomp.analysis.quality import mean_over_rows
from neurocomp.core.checks import Array, UnusableValueError, as_numbers
from neurocomp.core.codebook import Codebook
from neurocomp.core.elsewhere import is_dask, is_tensor
from neurocomp.core.rows import BLOCK_ROWS, NoRowsError, check_weights
from neurocomp.core.search import Search
from neurocomp.core.sparse import SparseTable, is_sparse
from neurocomp.networks.base import on_one_state
from neurocomp.networks.prototypes import PrototypeNetwork

type Mean = tuple[Any, Any]  # with the weight behind it


def merge_means(one: Mean, other: Mean) -> Mean:
    mass = one[1] + other[1]
    total = sum(np.where(weight > 0, mean, 0) * weight for mean, weight in (one, other))
    with np.errstate(invalid="ignore"):
        return total / mass, mass


class Lookups(PrototypeNetwork):
    """For Dask rows, answers for each row are lazy Dask arrays, and totals are computed at once."""

    device: Any = None

    def predict(self, X: ArrayLike) -> Array:
        """Each row's winning unit."""
        return self.encode(X)

    def encode(self, X: ArrayLike) -> Array:
        """Each row's code: the number of its winning unit."""
        if type(X) is np.ndarray and self.device is None:  # a small lookup feels every call
            return PrototypeNetwork._ask(self, Codebook.winners, X)
        if is_dask(X):
            return self._lazily(self.encode, X)
        return self._ask(Codebook.winners, X)

    def score_samples(self, X: ArrayLike) -> Array:
        """Minus each row's distance to its winner: the lower, the more novel."""
        if is_dask(X):
            return self._lazily(self.score_samples, X)
        distances = self._ask(Codebook.nearest, X)[1][:, 0]
        return np.negative(distances, out=distances)

    def quantization_error(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean distance from a row to its winner, after scaling."""
        return 0.0 - self.score(X, sample_weight=sample_weight)

    @on_one_state
    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the quantization error, so that higher is better."""
        mean, mass = self._tally(_mean_distance, merge_means, 1, X, sample_weight)
        if not mass:
            raise ValueError("X has no values: every cell is missing.")
        return -float(mean)

    @on_one_state
    def hits(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Array:
        """How many rows, or how much weight, each unit wins."""
        return self._tally(partial(_hits, len(self.weights_)), np.add, None, X, sample_weight)

    def _device_for(self, X: Any) -> Any:
        """PyTorch's device, or None for the compiled kernels."""
        name = self.device
        if name is None and is_tensor(X) and X.is_cuda:
            name = str(X.device)
        if name is None or str(name) == "cpu":
            return None
        from neurocomp.core.device import find_device

        return find_device(name)

    def _table_for(self, device: Any, X: Any, reset: bool = False) -> Any:
        """As `_table`, but a tensor stays where it is if a device is to read it."""
        if device is None:
            return self._table(X, reset)
        from neurocomp.core.device import TensorTable

        if not is_tensor(X):
            if isinstance(table := self._table(X, reset), SparseTable):
                raise ValueError("A device takes dense rows. For sparse ones, use device='cpu'.")
            return table
        tensor = TensorTable(X)
        self._table(np.broadcast_to(0.0, tensor.shape), reset)
        return tensor

    def _ask(self, lookup: Callable[..., Any], X: ArrayLike, *arguments: Any) -> Any:
        is_search = lookup in (Codebook.winners, Codebook.nearest)
        if not is_search or (device := self._device_for(X)) is None:
            return super()._ask(lookup, X, *arguments)
        k = None if lookup is Codebook.winners else (*arguments, 1)[0]
        table = self._table_for(device, X)
        with suppress(UnusableValueError):
            return self._find(device, table, k)
        self._refuse_values(table)

    def _find(self, device: Any, table: Any, k: int | None) -> Any:
        """The `k` nearest units and their distances, or with no `k` the winners."""
        book, gaps = self.codebook_, self._takes_gaps
        if device is not None:
            from neurocomp.core.device import DeviceSearch

            search = Search(book.weights, self._metric())
            return DeviceSearch(search, device, self.n_jobs, gaps).look_up(table, k)
        if k is None:
            return book.winners(table, n_jobs=self.n_jobs, allow_nan=gaps)
        return book.nearest(table, k, n_jobs=self.n_jobs, allow_nan=gaps)

    def _lazily(self, method: Callable[[Any], Array], X: Any) -> Any:
        from neurocomp.core import cluster

        return cluster.lazily(getattr(self._for_workers(), method.__name__), X)

    def _refuse_device_on_dask(self) -> None:
        if self.device not in (None, "cpu"):
            raise ValueError("Dask rows are served by the workers' processors: use device=None.")

    def _for_workers(self) -> Any:
        self._refuse_device_on_dask()
        worker: Any = copy(self)
        worker.n_jobs, worker.unit_sums_ = self.n_jobs or 1, None
        return worker

    def _tally(
        self,
        tally: Callable[..., Any],
        merge: Callable[[Any, Any], Any],
        k: int | None,
        X: Any,
        weights: Any,
        *values: Any,
    ) -> Any:
        """Merge `tally(what _find finds, weights, *values)` over blocks of the rows."""
        if is_dask(X):
            from neurocomp.core import cluster

            self._table(cluster.stand_in(X))
            task = partial(self._for_workers()._tally_part, tally, merge, k)
            if (result := cluster.fold(task, merge, X, weights, *values)) is None:
                raise ValueError("X is empty, or sample_weight is all zero.")
            return result
        device = self._device_for(X)
        table = self._table_for(device, X)
        weights = check_weights(weights, n := len(table))
        values = tuple(_by_row(column, n) for column in values)

        def of_block(start: int) -> Any:
            rows = slice(start, start + BLOCK_ROWS)
            shares = None if weights is None else weights[rows]
            if shares is not None and not shares.any():
                return None
            block = table if n <= BLOCK_ROWS else getattr(table, "part", table.__getitem__)(rows)
            return tally(self._find(device, block, k), shares, *(each[rows] for each in values))

        results = (each for each in map(of_block, range(0, n, BLOCK_ROWS)) if each is not None)
        with suppress(UnusableValueError):
            return reduce(merge, results)
        self._refuse_values(table)

    def _tally_part(self, *arguments: Any) -> Any:
        try:
            return self._tally(*arguments)
        except NoRowsError:
            return None


def _by_row(values: Any, n_rows: int) -> Any:
    values = values.tocsr() if is_sparse(values) else as_numbers(values, "values")
    if values.ndim not in (1, 2) or values.shape[0] != n_rows:
        raise ValueError(f"values has shape {values.shape}, but there are {n_rows} rows.")
    return values


def weight_of_winners(units: Array, weights: Array | None) -> float:
    return float(np.count_nonzero(units >= 0) if weights is None else weights[units >= 0].sum())


def _mean_distance(found: tuple[Array, Array], weights: Array | None) -> Mean:
    units, distances = found[0][:, 0], found[1][:, 0]
    return mean_over_rows(distances, units, weights), weight_of_winners(units, weights)


def _hits(n_units: int, units: Array, weights: Array | None) -> Array:
    return np.bincount(units + 1, weights, n_units + 1)[1:]  # -1 is no unit

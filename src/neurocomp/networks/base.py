"""What every network shares: checked input, all-or-nothing training and a progress bar."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from neurocomp.core.checks import Array, as_any_table, as_table, check_count
from neurocomp.core.elsewhere import is_dask, is_tensor
from neurocomp.core.rows import Rows, make_rows
from neurocomp.core.threads import check_jobs

Report = Callable[[int], None]


def is_learnt(attribute: str) -> bool:
    """As in scikit-learn, a trailing underscore marks what fitting sets. Model files hold these."""
    return attribute.endswith("_") and not attribute.startswith("__")


class Network(BaseEstimator):
    random_state: Any
    n_jobs: int | None
    verbose: bool

    _takes_gaps = False
    _takes_sparse = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.input_tags.sparse = self._takes_gaps, self._takes_sparse
        return tags

    @contextmanager
    def _all_or_nothing(self, afresh: bool) -> Iterator[None]:
        """Undo training that fails. So attributes must be replaced, never changed in place."""
        before = dict(vars(self))
        try:
            if afresh:
                self.__dict__ = {key: value for key, value in before.items() if not is_learnt(key)}
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _table(self, X: Any, reset: bool = False) -> Any:
        """X as an array, once its features are found to be the fitted ones."""
        fitted = vars(self)
        if type(X) is np.ndarray and "feature_names_in_" not in fitted:
            # scikit-learn's checks take longer than a small lookup, and here have nothing to find.
            table = as_table(X)
            if reset:
                self.n_features_in_ = table.shape[1]
            if table.shape[1] == fitted.get("n_features_in_"):
                return table
        if not reset:
            check_is_fitted(self)
        if is_dask(X):
            raise TypeError(
                "X is a Dask collection, which this method would have to fetch whole. Pass "
                "X.compute() or a sample of it. SOM and CompetitiveLearning take one in batch "
                "training, predict, score_samples, the quantization error and hits."
            )
        if is_tensor(X):
            X = X.detach().cpu().numpy()
        _check_columns(X, fitted.get("feature_names_in_"))
        checked = as_any_table(X) if self._takes_sparse else as_table(X)
        validate_data(
            self, X if hasattr(X, "shape") else checked, reset=reset, skip_check_array=True
        )
        return checked

    def _rows(self, X: Any, sample_weight: Any, reset: bool) -> Rows:
        check_jobs(self.n_jobs)
        make = self._source(X, reset)
        names = getattr(self, "feature_names_in_", None)
        rows = make(sample_weight, names, self.n_jobs, self._takes_gaps)
        for column in np.flatnonzero(rows.low > rows.high) if reset and rows.has_gaps else ():
            name = column if names is None else repr(names[column])
            raise ValueError(f"The column {name} has no values: every cell in it is missing.")
        return rows

    def _source(self, X: Any, reset: bool) -> Callable[..., Rows]:
        """Check the features of X, and say what kind of rows it makes."""
        return partial(make_rows, self._table(X, reset))

    def _check_input_features(self, names: Any) -> None:
        """The check that scikit-learn asks of `get_feature_names_out`."""
        check_is_fitted(self)
        if names is None:
            return
        if not np.array_equal(names, getattr(self, "feature_names_in_", names)):
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(names) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}.")

    def _check_state(self) -> None:
        """Refuse loaded attributes that do not fit together: the kernels trust their shapes."""
        names = getattr(self, "feature_names_in_", None)
        if names is not None and len(names) != self.n_features_in_:
            raise ValueError("its arrays do not fit together")

    def _new_seed(self) -> int:
        state = self.random_state
        if isinstance(state, np.random.RandomState | np.random.Generator):
            return int.from_bytes(state.bytes(8), "little")
        if state is None:
            return int(np.random.default_rng().integers(1 << 63))
        return check_count(state, "random_state", 0, (1 << 64) - 1)

    @contextmanager
    def _progress(self, total: int) -> Iterator[Report]:
        if not self.verbose:
            yield lambda n_steps: None
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
            task = bar.add_task(f"Training {type(self).__name__}", total=total)
            yield lambda n_steps: bar.advance(task, n_steps)


def _check_columns(X: Any, fitted: Array | None) -> None:
    """Name the columns of a data frame that are misplaced, or are not numbers."""
    names = list(getattr(X, "columns", []))
    if fitted is not None and names != list(fitted) and sorted(map(str, names)) == sorted(fitted):
        moved = [name for name, wanted in zip(names, fitted, strict=True) if name != wanted]
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            "Feature names must be in the same order as they were in fit.\n"
            f"These are out of place: {moved}. Use X[model.feature_names_in_]."
        )
    if hasattr(X, "select_dtypes"):
        for name, dtype in X.dtypes.items():
            if dtype.kind not in "biuf":
                as_table(X[[name]], f"The column {name!r}")

"""What every network shares: checked input, all-or-nothing training, seeds and progress."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any, NoReturn, Self, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from neurocomp.core.bits import check_finite
from neurocomp.core.checks import Array, as_any_table, as_table, check_count, refuse_values
from neurocomp.core.elsewhere import is_dask, is_tensor
from neurocomp.core.rows import Rows, make_rows
from neurocomp.core.threads import check_jobs

type Report = Callable[[int], None]

STEPS_AT_ONCE = 1 << 20  # bounds the memory that a shuffled order takes


def is_learnt(attribute: str) -> bool:
    """As in scikit-learn, a trailing underscore marks what fitting sets. Model files hold these."""
    return attribute.endswith("_") and not attribute.startswith("__")


def learnt(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if is_learnt(name)}


def on_one_state[Method: Callable[..., Any]](method: Method) -> Method:
    """For a method that reads the state more than once, while another thread may replace it."""

    @wraps(method)
    def on_snapshot(self: Network, *arguments: Any, **options: Any) -> Any:
        return method(self._holding(self.__dict__), *arguments, **options)

    return cast("Method", on_snapshot)


def require(holds: Any, problem: str = "its arrays do not fit together") -> None:
    """For `_check_state`. The loader puts the file's name before the problem."""
    if not holds:
        raise ValueError(problem)


def check_counters(seed: Any, *counts: Any) -> None:
    check_count(seed, "its seed", 0, (1 << 64) - 1)
    for count in counts:
        check_count(count, "each counter", 0)


def check_floats(*arrays: Any) -> None:
    require(all(array.dtype.kind == "f" for array in arrays), "an array holds no real numbers")


def check_places(places: Array, count: int, classes: Array) -> None:
    """Refuse anything but `count` places in `classes`."""
    fits = classes.ndim == 1 and places.shape == (count,) and places.dtype.kind == "i"
    require(fits and 0 <= places.min() <= places.max() < len(classes), "its labels do not fit")


class Network(BaseEstimator):
    """A subclass has those of these parameters whose helpers it uses."""

    n_epochs: int | None
    n_steps: int | None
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
    def _all_or_nothing(self, afresh: bool) -> Iterator[Self]:
        """A draft to train, whose state becomes the model's in one step if all goes well.

        The two share their arrays, so attributes must be replaced, never changed in place.
        """
        before = self.__dict__
        draft = self._holding(
            {k: v for k, v in before.items() if not is_learnt(k)} if afresh else dict(before)
        )
        try:
            yield draft
        except BaseException:
            self.__dict__ = before  # a callback may have been shown an epoch
            raise
        self.__dict__ = draft.__dict__

    def _holding(self, attributes: dict[str, Any]) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = attributes
        return twin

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

    def _finite_table(self, X: Any, reset: bool = False) -> Array:
        check_jobs(self.n_jobs)
        table = self._table(X, reset)
        check_finite(table, getattr(self, "feature_names_in_", None))
        return table

    def _refuse_values(self, table: Any) -> NoReturn:
        """Name the cell that a search met: it knows no columns' names, nor a block's place."""
        names = getattr(self, "feature_names_in_", None)
        refuse_values(table, columns=names, gaps=self._takes_gaps)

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
        require(names is None or all(isinstance(name, str) for name in names))
        require(names is None or len(names) == self.n_features_in_)

    def _count_steps(self, epoch_length: int, default: int) -> int:
        """How many rows `n_epochs` or `n_steps` ask to be presented."""
        if self.n_epochs is None:
            return default if self.n_steps is None else check_count(self.n_steps, "n_steps", 0)
        if self.n_steps is not None:
            raise ValueError("Give n_epochs or n_steps, not both.")
        return epoch_length * check_count(self.n_epochs, "n_epochs", 0)

    def _new_seed(self) -> int:
        state = self.random_state
        if isinstance(state, np.random.RandomState | np.random.Generator):
            return int.from_bytes(state.bytes(8), "little")
        if state is None:
            return int.from_bytes(os.urandom(8)) >> 1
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

"""Kosko's adaptive vector quantization."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurocomp.core.checks import Array
from neurocomp.core.codebook import Codebook
from neurocomp.networks.answers import one_for_each_row, read_targets
from neurocomp.networks.base import learnt, require
from neurocomp.networks.quantization import CompetitiveLearning
from neurocomp.networks.supervised import PrototypeRegressor


class AdaptiveVQ(PrototypeRegressor):
    """Kosko's adaptive vector quantization: a regressor that quantizes the joint rows (x | y).

    A prediction competes on the x part alone, and is the winner's y part.

    Parameters
    ----------
    n_units : int
    n_epochs, n_steps, learning_rate, schedule
        As for `CompetitiveLearning`.
    scale : "range", "std", None or one divisor for each feature and then each target
    init : "k-means++", "sample", "first", "random" or an array of joint rows
    shuffle, random_state, n_jobs, verbose
        As for `SOM`.

    Attributes
    ----------
    weights_ : array of shape (n_units, n_features)
        The x parts.
    unit_outputs_ : array of shape (n_units,) or (n_units, n_targets)
        The y parts.
    codebook_ : Codebook
        Of the x parts.
    joint_ : dict
        The learnt attributes of the `CompetitiveLearning` on the joint rows.
    history_, n_steps_seen_
        That network's.
    """

    def __init__(
        self,
        n_units: int = 64,
        *,
        n_epochs: int | None = None,
        n_steps: int | None = None,
        learning_rate: float | tuple[float, float] | str = (0.1, 0.001),
        schedule: Any = "linear",
        scale: str | ArrayLike | None = "range",
        init: str | ArrayLike = "k-means++",
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_units = n_units
        self.n_epochs = n_epochs
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.scale = scale
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train from the start. If that fails or is interrupted, the model stays as it was."""
        return self._take("fit", X, y, sample_weight)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Go on training with one pass over these rows. The first call fixes the scaling."""
        return self._take("partial_fit", X, y, sample_weight)

    @property
    def history_(self) -> Array:
        check_is_fitted(self)
        return self.joint_["history_"]

    @property
    def n_steps_seen_(self) -> int:
        check_is_fitted(self)
        return self.joint_["n_steps_seen_"]

    def _take(self, method: str, X: ArrayLike, y: ArrayLike, sample_weight: Any) -> Self:
        afresh = method == "fit" or not hasattr(self, "joint_")
        with self._all_or_nothing(afresh) as draft:
            table = draft._finite_table(X, reset=afresh)
            targets = one_for_each_row(read_targets, y, len(table))
            shape = targets.shape[1:] if afresh else self.unit_outputs_.shape[1:]
            if targets[0].size != np.prod(shape):
                raise ValueError(f"y has {targets[0].size} columns, unlike the earlier targets.")
            if table.dtype == np.float32 and np.asarray(y).dtype == np.float32:
                targets = targets.astype(np.float32)  # as given; float64 would halve the speed
            train = getattr(draft._joint_network(), method)
            draft._split(train(np.column_stack([table, targets]), None, sample_weight), shape)
        return self

    def _split(self, joint: CompetitiveLearning, target_shape: tuple[int, ...]) -> None:
        d, scale = self.n_features_in_, joint.codebook_.scale
        self.joint_, self.seed_ = learnt(joint.__dict__), joint.seed_
        self.codebook_ = Codebook(joint.weights_[:, :d], scale=None if scale is None else scale[:d])
        self.unit_outputs_ = joint.weights_[:, d:].reshape(-1, *target_shape).copy()

    def _joint_network(self) -> CompetitiveLearning:
        joint = CompetitiveLearning(**self.get_params(deep=False))
        joint.__dict__.update(learnt(getattr(self, "joint_", {})))
        return joint

    def _check_state(self) -> None:
        super()._check_state()
        joint = self._joint_network()
        joint._check_state()
        require(joint.weights_.shape == np.column_stack([self.weights_, self.unit_outputs_]).shape)

"""One linear unit that learns by Hebb's rule or a relative of it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomp._ext import kernels
from neurocomp.core.checks import (
    Array,
    check_choice,
    check_count,
    check_number,
)
from neurocomp.core.rows import Rows, contiguous
from neurocomp.networks.base import on_one_state
from neurocomp.networks.hebbian import HebbianNetwork, Rule
from neurocomp.networks.moments import cosines


class HebbianNeuron(HebbianNetwork):
    """One linear unit, whose output is `s = w . x`.

    Parameters
    ----------
    rule : str
        With `a` for `gain`, `b` for `forgetting` and `q` for `power`, w moves by the rate times

        - "oja": `s x - s^2 w`, to the leading eigenvector of the correlation, at length 1
        - "hebb": `s x`, to the same direction, growing without bound
        - "normalized": `s x`, and then back to length 1
        - "forgetting": `s x - b w`, which grows or fades as `b` is below or above the eigenvalue
        - "law1": `a x - b s^q w`, to the direction of the mean
        - "law2": `a s x - b s^q w`, to the direction of the leading eigenvector
    gain, forgetting : float
    power : 0, 1, 2 or None
        None is 1 under "law1" and 2 under "law2": both then end at length sqrt(a / b).
    learning_rate : (start, end), a constant, or None
        None sets a falling rate from the unit's own activity, and suits data of any size.
    schedule : str or function of (start, end, progress)
    n_epochs, n_steps : int or None
        Passes over the rows, or single presentations. The default is about 200,000 of those.
        In a stream they span the schedule, with the first call's rows as an epoch.
    centre : bool
        Subtract the mean, so that the rule sees the covariance.
    init : "random" or an array
        With a `power` of 1, "random" is the mean's direction, as other starts can diverge.
    shuffle, random_state, n_jobs, verbose
        As for `SOM`.

    Attributes
    ----------
    weights_ : array of shape (1, n_features)
    n_samples_seen_, n_steps_seen_ : int
    mean_ : array of shape (n_features,)
        What is subtracted from each row: zeros unless `centre`.
    """

    def __init__(
        self,
        rule: str = "oja",
        *,
        gain: float = 1,
        forgetting: float = 1,
        power: int | None = None,
        centre: bool = False,
        n_epochs: int | None = None,
        n_steps: int | None = None,
        learning_rate: float | tuple[float, float] | None = None,
        schedule: Any = "exponential",
        init: str | ArrayLike = "random",
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.rule = rule
        self.gain = gain
        self.forgetting = forgetting
        self.power = power
        self.centre = centre
        self.n_epochs = n_epochs
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @on_one_state
    def transform(self, X: ArrayLike) -> Array:
        """The unit's output, as one column."""
        rows = self._rows(X, None, reset=False)
        return contiguous(self._project(rows, self.weights_), rows.dtype)

    @on_one_state
    def familiarity(self, X: ArrayLike, normalize: bool = True) -> Array:
        """The squared output, or that of a row and weights of length 1, which lies in [0, 1]."""
        rows = self._rows(X, None, reset=False)
        if normalize:
            return cosines(rows, self.mean_, self.weights_[0]) ** 2
        return self._project(rows, self.weights_)[:, 0] ** 2

    def _n_units(self) -> int:
        return 1

    def _pace(self) -> float:
        # Unbounded weights grow as the step count to this power, and outputs should fit float32.
        return 5 if self.rule in ("hebb", "forgetting") else super()._pace()

    def _draw(self, rows: Rows, shape: tuple[int, int]) -> Array:
        # Forgetting in proportion to the output turns into growth where the output is negative.
        # Only from the mean's direction is the mean output sure to stay positive.
        is_signed = self.power == 1 or (self.rule == "law1" and self.power is None)
        if is_signed and not self.centre and (mean := rows.moments[0]).any():
            return mean[None] / np.abs(mean).max()
        return super()._draw(rows, shape)

    def _needs_output(self) -> bool:
        return self.rule != "law1"

    def _rule(self, dtype: np.dtype[Any], unit: float) -> Rule:
        a, b = check_number(self.gain, "gain"), check_number(self.forgetting, "forgetting")
        q = None if self.power is None else check_count(self.power, "power", 0, 2)
        rules = {
            "oja": (True, 1.0, 1.0, 2),
            "hebb": (True, 1.0, 0.0, 0),
            "normalized": (True, 1.0, 0.0, 0),
            "forgetting": (True, 1.0, b, 0),
            "law1": (False, a, b, 1 if q is None else q),
            "law2": (True, a, b, 2 if q is None else q),
        }
        by_output, gain, forgetting, power = rules[check_choice(self.rule, "rule", rules)]
        if (a, b, q) != (1, 1, None) and not (
            self.rule.startswith("law") or (self.rule, a, q) == ("forgetting", 1, None)
        ):
            raise ValueError(
                "gain and power are for the rules 'law1' and 'law2', and forgetting for those and "
                f"'forgetting'; the rule is {self.rule!r}."
            )
        # The two terms scale differently with the data, and their balance must stay as given.
        forgetting *= min(max(unit, 1e-100), 1e100) ** (power - by_output - 1)
        terms: tuple[Any, ...] = by_output, gain, forgetting, power, self.rule == "normalized"
        return lambda *arguments: kernels(dtype).train_neuron(*arguments, *terms)

"""Kohonen's learning vector quantization."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomp._ext import kernels
from neurocomp.core import online
from neurocomp.core.checks import Array, check_choice, check_number
from neurocomp.core.codebook import Codebook
from neurocomp.core.metric import Metric
from neurocomp.core.rows import Rows
from neurocomp.networks.labelled import LabelledPrototypes
from neurocomp.registry.checked import Decay

# For each prototype, and at least. The last two rules drift in long runs.
DEFAULT_STEPS = {
    "guarded": (40, 10_000),
    "lvq1": (100, 10_000),
    "olvq1": (40, 10_000),
    "lvq2.1": (100, 0),
    "lvq3": (100, 0),
}
# Guarded, a prototype is repelled at most (its attractions + FIRST_CREDIT) / FEE times.
FIRST_CREDIT, FEE = 4.0, 1.25


class LVQ(LabelledPrototypes):
    """Labelled prototypes that the rows of their own class attract, and the others repel.

    Parameters
    ----------
    n_prototypes : int, sequence of int or None
        The total, or a count for each class in sorted order. None is one for each class.
    rule : "guarded", "lvq1", "olvq1", "lvq2.1" or "lvq3"
        LVQ1 moves the winner, and OLVQ1 does so at a rate for each prototype. The last two move
        the two nearest prototypes when a row lies near the border between them. "guarded" is OLVQ1
        with a prototype repelled less often than it is attracted; it keeps the start if that
        classifies the rows clearly better.
    allocation : "equal" or "proportional"
        How a total is shared among the classes. None gets more prototypes than it has rows.
    n_epochs, n_steps : int or None
        Passes over the rows, or single presentations. With 0 the prototypes stay at their start.
        The default is 100 steps a prototype, or 40 for OLVQ1; for it and LVQ1, at least 10,000.
    learning_rate : (start, end), a constant, or None
        None is (0.03, 0). For OLVQ1 it is one number below 1, each prototype's first and highest
        rate, and None is 0.03 times the prototypes a class, up to 0.3.
    schedule : str or function of (start, end, progress)
    window : float
        LVQ2.1 and LVQ3 shift a border when the ratio of the two distances is above
        (1 - window) / (1 + window).
    epsilon : float
        The share of the rate at which LVQ3 attracts two prototypes that are both right.
    scale : None, "std", "range" or one divisor for each feature
    init : "k-means", "sample" or (prototypes, labels)
        The first two work within each class.
    shuffle, random_state, n_jobs, verbose
        As for `SOM`.

    Attributes
    ----------
    weights_ : array of shape (n_units, n_features)
    codebook_ : Codebook
    classes_ : array
    unit_labels_ : array of shape (n_units,)
        Each prototype's place in `classes_`, rising.
    history_ : array
        For each epoch, the mean distance at which its rows found their winners.
    """

    def __init__(
        self,
        n_prototypes: int | ArrayLike | None = None,
        rule: str = "guarded",
        *,
        allocation: str = "equal",
        n_epochs: int | None = None,
        n_steps: int | None = None,
        learning_rate: float | tuple[float, float] | None = None,
        schedule: Any = "linear",
        window: float = 0.3,
        epsilon: float = 0.1,
        scale: str | ArrayLike | None = None,
        init: str | tuple[ArrayLike, ArrayLike] = "k-means",
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_prototypes = n_prototypes
        self.rule = rule
        self.allocation = allocation
        self.n_epochs = n_epochs
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.window = window
        self.epsilon = epsilon
        self.scale = scale
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _train(self, rows: Rows, labels: Array, weights: Array, metric: Metric) -> None:
        rule = check_choice(self.rule, "rule", DEFAULT_STEPS)
        window = check_number(self.window, "window", most=1)
        epsilon = check_number(self.epsilon, "epsilon", most=1) * (rule == "lvq3")
        live = online.LiveLayer(weights, metric, rows.low, rows.high, 1)
        has_unit_rates = rule in ("guarded", "olvq1")
        if has_unit_rates:
            first_rate = self._first_rate()
            unit_rates = np.full(len(weights), first_rate)
            credits = np.full(len(weights), FIRST_CREDIT)
            fee = FEE if rule == "guarded" else 0.0
        else:
            span = (0.03, 0) if self.learning_rate is None else self.learning_rate
            rate = Decay(self.schedule, span, "learning_rate", most=1)
        kernel = kernels(live.dtype)

        def learn(block: online.Block, numbers: Array, progress: Array) -> bool:
            run = live.layer, self.unit_labels_, block.rows, labels[numbers]
            if has_unit_rates:
                return kernel.train_olvq1(
                    *run, block.weights, first_rate, unit_rates, credits, fee, block.distances
                )
            steps = online.weighted_rates(rate(progress), block.weights)
            if rule == "lvq1":
                return kernel.train_lvq1(*run, steps, block.distances)
            return kernel.train_lvq3(*run, steps, window, epsilon, block.distances)

        per_unit, fewest = DEFAULT_STEPS[rule]
        n_steps = self._count_steps(len(rows), max(per_unit * len(weights), fewest))
        self.history_ = self._present(rows, n_steps, learn, live, live.step_cost)
        self.codebook_ = Codebook(live.weights(), scale=metric.scale)
        if rule == "guarded":
            start = Codebook(weights, scale=metric.scale)
            if self._is_worse_than(start, rows, labels):
                self.codebook_ = start

    def _first_rate(self) -> float:
        if self.learning_rate is None:
            # With few prototypes a class, many rows repel, and a high rate drives them all away.
            return min(0.3, 0.03 * len(self.unit_labels_) / len(self.classes_))
        name = "For OLVQ1, which has no schedule, learning_rate"
        if (rate := check_number(self.learning_rate, name, most=1)) == 1:
            raise ValueError(f"{name} must be below 1.")
        return rate

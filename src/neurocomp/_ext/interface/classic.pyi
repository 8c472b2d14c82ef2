from typing import Any, Protocol

from numpy.typing import NDArray

_Array = NDArray[Any]

class ClassicKernels(Protocol):
    def mark_winners(
        self, fields: _Array, floors: _Array | None, k: int, keep_values: bool, out: _Array
    ) -> bool: ...
    def run_maxnet(
        self,
        fields: _Array,
        inhibition: float,
        steps: _Array,
        settled: _Array,
        n_steps: int,
        start: int,
        stop: int,
    ) -> None: ...
    def run_mexican_hat(
        self,
        fields: _Array,
        drive: _Array | None,
        ceilings: _Array,
        runs: Any,
        strengths: _Array,
        n_steps: int,
        start: int,
        stop: int,
    ) -> None: ...
    def run_resource_sharing(
        self,
        fields: _Array,
        inputs: _Array,
        weights: _Array,
        transposed: _Array,
        time_step: float,
        decay: float,
        n_steps: int,
        start: int,
        stop: int,
    ) -> None: ...
    def nearest_patterns(
        self, patterns: _Array, rows: _Array, known: _Array | None, out: _Array
    ) -> None: ...
    def pattern_distances(
        self, patterns: _Array, rows: _Array, known: _Array, out: _Array
    ) -> None: ...
    def train_neuron(
        self,
        rows: _Array,
        centre: _Array,
        factor: float,
        rates: _Array,
        weights: _Array,
        levels: _Array | None,
        outputs: _Array,
        by_output: bool,
        gain: float,
        forgetting: float,
        power: int,
        normalise: bool,
    ) -> None: ...
    def train_sanger(
        self,
        rows: _Array,
        centre: _Array,
        factor: float,
        rates: _Array,
        weights: _Array,
        levels: _Array | None,
        outputs: _Array,
    ) -> None: ...
    def weigh_deviations(
        self, rows: _Array, shares: _Array, total: float, mean: _Array, out: _Array
    ) -> None: ...
    def complement_code(self, rows: _Array, low: _Array, span: _Array, out: _Array) -> None: ...
    def learn_fuzzy(
        self,
        rows: _Array,
        weights: _Array,
        count: int,
        out: _Array,
        vigilance: float,
        choice: float,
        rates: _Array,
        labels: _Array | None = None,
        category_labels: _Array | None = None,
        tracking: float = 0,
    ) -> int: ...
    def match_fuzzy(
        self,
        rows: _Array,
        weights: _Array,
        out: _Array,
        vigilance: float,
        choice: float,
        values: _Array | None = None,
    ) -> None: ...
    def learn_binary(
        self,
        rows: _Array,
        weights: _Array,
        count: int,
        out: _Array,
        vigilance: float,
        choice: float,
        n_bits: int,
    ) -> int: ...
    def match_binary(
        self, rows: _Array, weights: _Array, out: _Array, vigilance: float, choice: float
    ) -> None: ...
    def suppress_noise(self, rows: _Array, threshold: float) -> None: ...
    def learn_directions(
        self,
        rows: _Array,
        weights: _Array,
        count: int,
        out: _Array,
        vigilance: float,
        choice: float,
        threshold: float,
        rate: float,
    ) -> int: ...

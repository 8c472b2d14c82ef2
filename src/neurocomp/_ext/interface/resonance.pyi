"""The types of what resonance.pxi defines."""

from typing import Any, Protocol

from numpy.typing import NDArray

_Array = NDArray[Any]

class ResonanceKernels(Protocol):
    def complement_code(self, rows: _Array, bounds: _Array, out: _Array) -> None: ...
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

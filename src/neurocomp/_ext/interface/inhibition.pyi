"""The types of what inhibition.pxi and hamming.pxi define."""

from typing import Any, Protocol

from numpy.typing import NDArray

_Array = NDArray[Any]

class InhibitionKernels(Protocol):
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
    def pack_bits(self, rows: _Array, threshold: _Array, out: _Array) -> None: ...
    def match_patterns(
        self,
        patterns: _Array,
        rows: _Array,
        threshold: _Array,
        nearest: _Array,
        agreements: _Array,
        n_tied: _Array,
        first: int,
    ) -> None: ...
    def count_agreements(
        self, patterns: _Array, rows: _Array, threshold: _Array, out: _Array, first: int
    ) -> None: ...

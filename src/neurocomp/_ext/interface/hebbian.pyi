"""The types of what hebbian.pxi defines."""

from typing import Any, Protocol

from numpy.typing import NDArray

_Array = NDArray[Any]

class HebbianKernels(Protocol):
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
    def measure_energies(
        self, rows: _Array, centre: _Array, factor: float, axes: _Array, out: _Array
    ) -> None: ...

"""The types of what kernels.pxi defines. The kernels check no shapes: their callers do."""

from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

from neurocomp._ext.interface.hebbian import HebbianKernels
from neurocomp._ext.interface.inhibition import InhibitionKernels
from neurocomp._ext.interface.quantization import QuantizationKernels
from neurocomp._ext.interface.resonance import ResonanceKernels
from neurocomp._ext.interface.supervised import SupervisedKernels

_Array = NDArray[Any]
_Sparse: TypeAlias = tuple[_Array, _Array, _Array]

class Index(Protocol):
    def search(
        self, rows: _Array, units: _Array, distances: _Array | None, prune: bool
    ) -> tuple[int, float]: ...

class Layer(Protocol):
    meets_gaps: bool
    def copy_weights(self, out: _Array) -> None: ...
    def measure_pairs(self, rows: _Array, pairs: _Array, out: _Array) -> None: ...
    def search(self, rows: _Array, units: _Array, distances: _Array | None, gaps: bool) -> int: ...

class Neighbourhood(Protocol):
    def use(self, table: _Array) -> None: ...
    def spread(self, sums: _Array, out: _Array, start: int, stop: int) -> None: ...

class SparseLayer(Protocol):
    def copy_weights(self, out: _Array) -> None: ...
    def measure_units(self, start: int, stop: int) -> None: ...
    def search(self, rows: _Sparse, units: _Array, distances: _Array | None) -> int: ...

class Learner(Protocol):
    n_steps: int

class Port(Protocol):
    def capsule(self) -> Any: ...
    def update(self, x: Any, rate: float, /) -> int: ...
    def winner(self, x: Any, /) -> int: ...

class Team(Protocol):
    size: int
    def disband(self) -> None: ...

_Layer: TypeAlias = Layer
_Neighbourhood: TypeAlias = Neighbourhood
_SparseLayer: TypeAlias = SparseLayer
_Team: TypeAlias = Team

class Kernels(
    HebbianKernels,
    InhibitionKernels,
    QuantizationKernels,
    ResonanceKernels,
    SupervisedKernels,
    Protocol,
):
    def Team(self, size: int, n_meetings: int) -> Team: ...
    def Index(
        self, weights: _Array, factors: _Array, axes: _Array | None, tiled: bool, gaps: bool
    ) -> Index: ...
    def Layer(
        self, weights: _Array, factors: _Array, metric: int, power: float, size: float
    ) -> Layer: ...
    def Neighbourhood(
        self, index: _Array, origins: _Array, n_lines: int, n_levels: int
    ) -> Neighbourhood: ...
    def SparseLayer(
        self, by_feature: _Array, factors: _Array, size: float, by_angle: bool
    ) -> _SparseLayer: ...
    def multiply_sparse(
        self,
        rows: _Sparse,
        matrix: _Array,
        low: _Array,
        high: _Array,
        out: _Array,
        start: int,
        stop: int,
    ) -> None: ...
    def transpose(self, source: _Array, out: _Array) -> None: ...
    def train_sparse_map(
        self,
        layer: _SparseLayer,
        neighbourhood: _Neighbourhood,
        rows: _Sparse,
        rates: _Array,
        tables: _Array,
        stage_ends: _Array,
        distances: _Array,
        step: int,
        team: _Team,
        rank: int,
    ) -> int: ...
    def Finder(self, layer: _Layer, weights: _Array, factors: _Array) -> object: ...
    def Learner(self, layer: _Layer, neighbourhood: _Neighbourhood) -> Learner: ...
    def Port(self, wide: object, narrow: object = None, narrow_function: int = 0) -> Port: ...
    def finder_function(self) -> int: ...
    def add_moments(
        self, rows: _Array, weights: _Array | None, centre: _Array, factors: _Array, moments: _Array
    ) -> None: ...
    def add_by_unit(
        self,
        rows: _Array,
        weights: _Array | None,
        units: _Array,
        sums: _Array,
        start: int,
        stop: int,
    ) -> None: ...
    def count_hops(
        self, starts: _Array, neighbours: _Array, hops: _Array, start: int, stop: int
    ) -> None: ...
    def move_to_means(
        self,
        sums: _Array,
        low: _Array,
        high: _Array,
        weights: _Array,
        out: _Array,
        start: int,
        stop: int,
    ) -> None: ...
    def multiply(
        self, a: _Array, b: _Array, out: _Array, panel: int, start: int, stop: int
    ) -> None: ...
    def orthonormalise(self, rows: _Array, start: int) -> None: ...
    def shuffle(self, order: _Array, n_rows: int, count: int, seed: int, step: int) -> None: ...
    def to_directions(self, rows: _Array, factors: _Array, out: _Array) -> int: ...
    def train_map(
        self,
        layer: _Layer,
        neighbourhood: _Neighbourhood,
        rows: _Array,
        rates: _Array,
        tables: _Array,
        stage_ends: _Array,
        distances: _Array,
        step: int,
        team: _Team,
        rank: int,
    ) -> int: ...
    def widen_range(self, rows: _Array, low: _Array, high: _Array) -> bool: ...

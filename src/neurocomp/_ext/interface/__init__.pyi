"""The types of what kernels.pxi defines. The kernels check no shapes: their callers do."""

from typing import Any, Protocol

from numpy.typing import NDArray

from neurocomp._ext.crew import Source, Task
from neurocomp._ext.interface.analysis import AnalysisKernels
from neurocomp._ext.interface.hebbian import HebbianKernels
from neurocomp._ext.interface.inhibition import InhibitionKernels
from neurocomp._ext.interface.quantization import QuantizationKernels
from neurocomp._ext.interface.resonance import ResonanceKernels
from neurocomp._ext.interface.supervised import SupervisedKernels

_Array = NDArray[Any]
type _Sparse = tuple[_Array, _Array, _Array]

class Index(Protocol): ...

class Lookup(Task):
    def outcome(self) -> tuple[int, float]: ...

class Columns(Source):
    def fill(self, out: _Array, start: int, stop: int) -> None: ...

class Directions(Source):
    def fill(self, out: _Array) -> None: ...

class Ranging(Task):
    is_finite: bool

class Separating(Task):
    applies: bool
    def on(self, sums: _Array, out: _Array) -> Task: ...

class Layer(Protocol):
    meets_gaps: bool
    def copy_weights(self, out: _Array) -> None: ...
    def measure_pairs(self, rows: _Array, pairs: _Array, out: _Array) -> None: ...
    def search(self, rows: _Array, units: _Array, distances: _Array | None, gaps: bool) -> int: ...

class Neighbourhood(Protocol):
    def use(self, table: _Array) -> None: ...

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

type _Index = Index
type _Layer = Layer
type _Neighbourhood = Neighbourhood
type _SparseLayer = SparseLayer
type _Team = Team

class Kernels(
    AnalysisKernels,
    HebbianKernels,
    InhibitionKernels,
    QuantizationKernels,
    ResonanceKernels,
    SupervisedKernels,
    Protocol,
):
    def Team(self, size: int, n_meetings: int) -> Team: ...
    def Index(
        self,
        weights: _Array,
        factors: _Array,
        axes: _Array | None,
        prune: bool,
        gaps: bool,
        earlier: _Index | None,
        n_threads: int,
    ) -> _Index: ...
    def Lookup(
        self,
        index: _Index,
        rows: _Array | Source,
        units: _Array,
        distances: _Array | None,
        cost: float,
    ) -> Lookup: ...
    def Adding(
        self,
        rows: _Array,
        weights: _Array | None,
        units: _Array,
        sums: _Array,
        cost: float,
        part_size: int,
        n_shares: int,
    ) -> Task: ...
    def Averaging(
        self, sums: _Array, low: _Array, high: _Array, weights: _Array, out: _Array
    ) -> Task: ...
    def Measuring(
        self, index: _Index, rows: _Array, numbers: _Array, units: _Array, out: _Array
    ) -> Task: ...
    def Columns(self, columns: _Array) -> Columns: ...
    def Directions(self, rows: _Array, factors: _Array, width: int) -> Directions: ...
    def Product(self, a: _Array, b: _Array, out: _Array) -> Task: ...
    def Ranging(self, rows: _Array, low: _Array, high: _Array) -> Ranging: ...
    def Separating(self, index: _Array, n_rows: int, h: _Array) -> Separating: ...
    def Spreading(
        self, neighbourhood: _Neighbourhood, h: _Array, sums: _Array, out: _Array
    ) -> Task: ...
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
    def centre_sample(
        self, rows: _Array, numbers: _Array, factors: _Array, out: _Array
    ) -> None: ...
    def count_gappy_rows(self, rows: _Array, count: int) -> int: ...
    def count_hops(
        self, starts: _Array, neighbours: _Array, hops: _Array, start: int, stop: int
    ) -> None: ...
    def gather(self, table: _Array, numbers: _Array, out: _Array) -> None: ...
    def orthonormalise(self, rows: _Array, start: int) -> None: ...
    def shuffle(self, order: _Array, n_rows: int, count: int, seed: int, step: int) -> None: ...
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

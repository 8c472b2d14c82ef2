"""The types of what quantization.pxi, edges.pxi, gas.pxi and growing_gas.pxi define."""

from typing import Any, Protocol

from numpy.typing import NDArray

from neurocomp._ext.interface import Layer, Team

_Array = NDArray[Any]

class Contest(Protocol):
    def train(
        self,
        rows: _Array,
        rates: _Array | None,
        levels: _Array | None,
        weights: _Array | None,
        distances: _Array,
        step: int,
        team: Team,
        rank: int,
    ) -> int: ...

class Seeding(Protocol):
    def add(self, uniforms: _Array) -> int: ...

class Edges(Protocol):
    n_edges: int
    def copy_to(self, pairs: _Array, ages: _Array) -> None: ...

class Growth(Protocol):
    def train(
        self,
        rows: _Array,
        rates: _Array,
        weights: _Array | None,
        distances: _Array,
        first_step: int,
    ) -> int: ...

type _Edges = Edges

class QuantizationKernels(Protocol):
    def Contest(
        self,
        layer: Layer,
        wins: _Array,
        usage: _Array,
        cure: int,
        usage_rate: float,
        normalize: bool,
        add: bool,
    ) -> Contest: ...
    def Seeding(self, layer: Layer, rows: _Array, masses: _Array) -> Seeding: ...
    def Edges(self, pairs: _Array, ages: _Array, n_units: int, n_more: int) -> _Edges: ...
    def Growth(
        self,
        layer: Layer,
        edges: _Edges,
        scores: _Array,
        n_units: int,
        max_units: int,
        interval: int,
        neighbour_rate: float,
        max_age: float,
        split_decay: float,
        error_decay: float,
        utility: float,
    ) -> Growth: ...
    def add_by_rank(
        self, layer: Layer, rows: _Array, weights: _Array, shares: _Array, sums: _Array
    ) -> float: ...
    def train_gas(
        self,
        layer: Layer,
        edges: _Edges,
        rows: _Array,
        rates: _Array,
        radii: _Array,
        max_ages: _Array,
        distances: _Array,
        step: int,
        team: Team,
        rank: int,
    ) -> int: ...

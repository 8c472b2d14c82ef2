"""The types of what paths.pxi, ranker.pxi, ring.pxi and ward.pxi define."""

from typing import Any, Protocol

from numpy.typing import NDArray

from neurocomp._ext.interface import Layer

_Array = NDArray[Any]

class Ring(Protocol):
    def train(self, rows: _Array, steps: _Array) -> None: ...
    def winners(self, rows: _Array, out: _Array) -> None: ...
    def copy_weights(self, out: _Array) -> None: ...

class AnalysisKernels(Protocol):
    def Ring(self, weights: _Array) -> Ring: ...
    def join_clusters(self, means: _Array, sizes: _Array, ends: _Array, merges: _Array) -> None: ...
    def rank_units(self, layer: Layer, rows: _Array, units: _Array, out: _Array) -> None: ...
    def measure_paths(
        self,
        starts: _Array,
        neighbours: _Array,
        lengths: _Array,
        landmarks: _Array,
        pairs: _Array,
        out: _Array,
    ) -> None: ...

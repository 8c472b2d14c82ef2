"""The types of what lvq.pxi, glvq.pxi and local_linear.pxi define."""

from collections.abc import Callable
from typing import Any, Protocol

from numpy.typing import NDArray

from neurocomp._ext.interface import Layer, Neighbourhood

_Array = NDArray[Any]

class SupervisedKernels(Protocol):
    def train_lvq1(
        self,
        layer: Layer,
        unit_labels: _Array,
        rows: _Array,
        labels: _Array,
        rates: _Array,
        distances: _Array,
    ) -> bool: ...
    def train_olvq1(
        self,
        layer: Layer,
        unit_labels: _Array,
        rows: _Array,
        labels: _Array,
        weights: _Array | None,
        first_rate: float,
        unit_rates: _Array,
        credits: _Array,
        fee: float,
        distances: _Array,
    ) -> bool: ...
    def train_lvq3(
        self,
        layer: Layer,
        unit_labels: _Array,
        rows: _Array,
        labels: _Array,
        rates: _Array,
        window: float,
        epsilon: float,
        distances: _Array,
    ) -> bool: ...
    def train_glvq(
        self,
        layer: Layer,
        starts: _Array,
        rows: _Array,
        labels: _Array,
        weights: _Array,
        rates: _Array,
        slope: float,
        distances: _Array,
    ) -> bool: ...
    def train_grlvq(
        self,
        layer: Layer,
        starts: _Array,
        rows: _Array,
        labels: _Array,
        weights: _Array,
        rates: _Array,
        slope: float,
        relevances: _Array,
        relevance_rates: _Array,
        distances: _Array,
    ) -> bool: ...
    def train_gmlvq(
        self,
        layer: Layer,
        starts: _Array,
        rows: _Array,
        labels: _Array,
        weights: _Array,
        rates: _Array,
        slope: float,
        units: _Array,
        omega: _Array,
        omega_rates: _Array,
        batch_size: int,
        distances: _Array,
    ) -> bool: ...
    def add_products_by_unit(
        self, rows: _Array, weights: _Array | None, units: _Array, sums: _Array
    ) -> None: ...
    def train_by_feedback(
        self,
        layer: Layer,
        neighbourhood: Neighbourhood,
        targets: _Array,
        rates: _Array,
        tables: _Array,
        models: _Array,
        model_rates: _Array,
        command: _Array,
        seen: _Array,
        observe: Callable[[], None],
        size: float,
        distances: _Array,
    ) -> bool: ...

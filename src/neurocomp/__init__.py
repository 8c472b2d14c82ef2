"""Fast, exact self-organizing and competitive neural networks."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from neurocomp._ext import instruction_set
    from neurocomp.core.codebook import Codebook
    from neurocomp.core.lattice import Lattice
    from neurocomp.errors import DivergenceError, ModelFileError, PluginError
    from neurocomp.io.models import load, save
    from neurocomp.io.tables import read_table
    from neurocomp.networks.adaptive_vq import AdaptiveVQ
    from neurocomp.networks.counter_propagation import CounterPropagation
    from neurocomp.networks.fuzzy import FuzzyART, FuzzyARTMAP
    from neurocomp.networks.gas import NeuralGas
    from neurocomp.networks.glvq import GLVQ
    from neurocomp.networks.growing_gas import GrowingNeuralGas
    from neurocomp.networks.hamming import HammingNet
    from neurocomp.networks.live import LiveMap
    from neurocomp.networks.local_linear import LocalLinearMap
    from neurocomp.networks.lvq import LVQ
    from neurocomp.networks.moments import RunningMoments
    from neurocomp.networks.neuron import HebbianNeuron
    from neurocomp.networks.quantization import CompetitiveLearning
    from neurocomp.networks.resonance import ART1, ART2A
    from neurocomp.networks.sanger import Sanger
    from neurocomp.networks.som import SOM
    from neurocomp.networks.supervised_som import SOMClassifier, SOMRegressor
    from neurocomp.registry import hookimpl, register, unregister

__all__ = [
    "ART1",
    "ART2A",
    "GLVQ",
    "LVQ",
    "SOM",
    "AdaptiveVQ",
    "Codebook",
    "CompetitiveLearning",
    "CounterPropagation",
    "DivergenceError",
    "FuzzyART",
    "FuzzyARTMAP",
    "GrowingNeuralGas",
    "HammingNet",
    "HebbianNeuron",
    "Lattice",
    "LiveMap",
    "LocalLinearMap",
    "ModelFileError",
    "NeuralGas",
    "PluginError",
    "RunningMoments",
    "SOMClassifier",
    "SOMRegressor",
    "Sanger",
    "get_include",
    "hookimpl",
    "instruction_set",
    "load",
    "read_table",
    "register",
    "save",
    "unregister",
]

# Names are imported on first use, so that a lookup service never pays for scikit-learn.
_MODULES = {
    "_ext": ["instruction_set"],
    "core.codebook": ["Codebook"],
    "core.lattice": ["Lattice"],
    "errors": ["DivergenceError", "ModelFileError", "PluginError"],
    "io.models": ["load", "save"],
    "io.tables": ["read_table"],
    "networks.adaptive_vq": ["AdaptiveVQ"],
    "networks.counter_propagation": ["CounterPropagation"],
    "networks.fuzzy": ["FuzzyART", "FuzzyARTMAP"],
    "networks.gas": ["NeuralGas"],
    "networks.glvq": ["GLVQ"],
    "networks.growing_gas": ["GrowingNeuralGas"],
    "networks.hamming": ["HammingNet"],
    "networks.live": ["LiveMap"],
    "networks.local_linear": ["LocalLinearMap"],
    "networks.lvq": ["LVQ"],
    "networks.moments": ["RunningMoments"],
    "networks.neuron": ["HebbianNeuron"],
    "networks.quantization": ["CompetitiveLearning"],
    "networks.resonance": ["ART1", "ART2A"],
    "networks.sanger": ["Sanger"],
    "networks.som": ["SOM"],
    "networks.supervised_som": ["SOMClassifier", "SOMRegressor"],
    "registry": ["hookimpl", "register", "unregister"],
}
_SUBPACKAGES = ["apps", "analysis", "competition", "io", "plot", "registry", "testing"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _SUBPACKAGES:
            return import_module(f"{__name__}.{name}")
        for module, names in _MODULES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def get_include() -> str:
    """The folder that holds neurocomp.h."""
    return os.path.join(os.path.dirname(__file__), "include")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES, "__version__"]

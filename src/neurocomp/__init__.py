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
    from neurocomp.networks.counter_propagation import CounterPropagation
    from neurocomp.networks.gas import NeuralGas
    from neurocomp.networks.glvq import GLVQ
    from neurocomp.networks.growing_gas import GrowingNeuralGas
    from neurocomp.networks.live import LiveMap
    from neurocomp.networks.local_linear import LocalLinearMap
    from neurocomp.networks.lvq import LVQ
    from neurocomp.networks.quantization import AdaptiveVQ, CompetitiveLearning
    from neurocomp.networks.som import SOM
    from neurocomp.networks.supervised_som import SOMClassifier, SOMRegressor
    from neurocomp.registry import hookimpl, register, unregister

__all__ = [
    "GLVQ",
    "LVQ",
    "SOM",
    "AdaptiveVQ",
    "Codebook",
    "CompetitiveLearning",
    "CounterPropagation",
    "DivergenceError",
    "GrowingNeuralGas",
    "Lattice",
    "LiveMap",
    "LocalLinearMap",
    "ModelFileError",
    "NeuralGas",
    "PluginError",
    "SOMClassifier",
    "SOMRegressor",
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
    "networks.live": ["LiveMap"],
    "networks.som": ["SOM"],
    "networks.lvq": ["LVQ"],
    "networks.glvq": ["GLVQ"],
    "networks.counter_propagation": ["CounterPropagation"],
    "networks.supervised_som": ["SOMClassifier", "SOMRegressor"],
    "networks.local_linear": ["LocalLinearMap"],
    "networks.quantization": ["CompetitiveLearning", "AdaptiveVQ"],
    "networks.gas": ["NeuralGas"],
    "networks.growing_gas": ["GrowingNeuralGas"],
    "registry": ["hookimpl", "register", "unregister"],
}
_SUBPACKAGES = ["testing", "io", "analysis", "plot", "registry"]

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

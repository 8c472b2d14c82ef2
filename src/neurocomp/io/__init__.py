"""Model files, tables, and maps from other tools."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from neurocomp.io.adopting import from_minisom, from_somoclu, from_weights
    from neurocomp.io.esom import read_wts
    from neurocomp.io.tables import Table

__all__ = ["Table", "from_minisom", "from_somoclu", "from_weights", "read_wts"]

# Names are imported on first use, so that opening a model never pays for pandas.
_MODULES = dict.fromkeys(__all__, "adopting") | {"Table": "tables", "read_wts": "esom"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

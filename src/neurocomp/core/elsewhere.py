"""Recognises tables that Dask or PyTorch holds, without importing either."""

import sys
from importlib import import_module
from typing import Any


def is_dask(values: Any) -> bool:
    return "dask" in sys.modules and hasattr(type(values), "to_delayed")


def is_tensor(values: Any) -> bool:
    module = sys.modules.get("torch")  # if it is not imported, nobody has made one
    return module is not None and isinstance(values, module.Tensor)


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {error.name or module}: pip install 'neurocomp[{extra}]'"
        ) from None

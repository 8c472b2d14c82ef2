"""The compiled kernels, in the best instruction set that this processor runs."""

from __future__ import annotations

import os
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from neurocomp._ext.cpu import instruction_sets

if TYPE_CHECKING:
    from neurocomp._ext.interface import Kernels


@cache
def instruction_set() -> str:
    """The instruction set in use: the best there is, unless NEUROCOMP_SIMD names a lower one."""
    usable = instruction_sets()
    chosen = os.environ.get("NEUROCOMP_SIMD", "").lower() or usable[-1]
    if chosen not in usable:
        raise ValueError(f"NEUROCOMP_SIMD is {chosen!r}; this processor runs {', '.join(usable)}.")
    return chosen


@cache
def kernels(dtype: np.dtype[Any] | type[np.floating[Any]]) -> Kernels:
    """The kernels built for float32 or float64."""
    return cast("Kernels", import_module(f"{__name__}.{instruction_set()}_{np.dtype(dtype).name}"))

"""A neighbourhood and a schedule. Copy this folder to start a plugin of your own."""

from typing import Any

import numpy as np

import neurocomp as nc


def cauchy(distance: np.ndarray, radius: np.ndarray) -> np.ndarray:
    return 1 / (1 + (distance / radius) ** 2)


def root(start: float, end: float, progress: np.ndarray) -> np.ndarray:
    return start + (end - start) * np.sqrt(progress)


@nc.hookimpl
def neurocomp_neighbourhoods() -> dict[str, Any]:
    return {"cauchy": cauchy}


@nc.hookimpl
def neurocomp_schedules() -> dict[str, Any]:
    return {"root": root}

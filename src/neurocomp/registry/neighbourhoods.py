"""The built-in neighbourhoods: the share of a win that goes to a unit at each distance."""

import numpy as np

from neurocomp.core.checks import Array
from neurocomp.registry.hooks import Neighbourhood, hookimpl


def gaussian(distance: Array, radius: Array) -> Array:
    exponents = np.square(distance) * (-0.5 / np.square(radius))
    return np.exp(np.maximum(exponents, -600))  # NumPy's exp is slow where it underflows


def bubble(distance: Array, radius: Array) -> Array:
    return (distance <= radius * (1 + 1e-9)).astype(np.float64)  # rounding must not lose a ring


def cut_gaussian(distance: Array, radius: Array) -> Array:
    return gaussian(distance, radius) * bubble(distance, radius)


def triangle(distance: Array, radius: Array) -> Array:
    return np.maximum(0, 1 - distance / radius)


def epanechnikov(distance: Array, radius: Array) -> Array:
    return np.maximum(0, 1 - np.square(distance / radius))


def mexican_hat(distance: Array, radius: Array) -> Array:
    """Attracts out to twice the radius, and repels beyond.

    The Ricker wavelet repels more than it attracts in two dimensions, which blows a map apart.
    """
    return (1 - np.square(distance / radius) / 4) * gaussian(distance, radius)


@hookimpl
def neurocomp_neighbourhoods() -> dict[str, Neighbourhood]:
    return {
        "gaussian": gaussian,
        "bubble": bubble,
        "cut-gaussian": cut_gaussian,
        "triangle": triangle,
        "epanechnikov": epanechnikov,
        "mexican-hat": mexican_hat,
    }

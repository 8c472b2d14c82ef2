"""Matrix products and principal axes, on the project's own kernels."""

from functools import cache
from typing import Any

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import Array
from neurocomp.core.threads import run

BLOCK = 16  # axes are found this many at a time


def aligned_zeros(n_rows: int, width: int, dtype: Any = np.float64) -> Array:
    """A table of 8-byte cells that starts on a cache line, where packs load faster."""
    cells = np.zeros(n_rows * width + 7, dtype)
    first = -cells.__array_interface__["data"][0] % 64 // 8
    return cells[first : first + n_rows * width].reshape(n_rows, width)


def multiply(a: Array, b: Array, n_jobs: int | None = 1) -> Array:
    """`a @ b`. The rows of `a` must be contiguous."""
    out = np.empty((len(a), b.shape[1]), b.dtype)
    run(kernels(b.dtype).Product(a, np.ascontiguousarray(b), out), n_jobs)
    return out


def normalised(centred: Array) -> tuple[Array, float]:
    """The values brought near 1, so that their products stay in range, and the divisor."""
    size = max(centred.max(), -centred.min()) or 1.0
    return centred / size, float(size)


@cache
def _mixing() -> Array:
    return np.random.default_rng(0).standard_normal((BLOCK, 10_000), np.float32)


def more_axes(
    centred: Array, axes: Array, n_iterations: int, n_jobs: int | None = 1
) -> tuple[Array, Array]:
    """Add 16 orthonormal rows to `axes` along which `centred` varies most, by subspace iteration.

    Also returns the rows' coordinates on the new axes. Axes beyond the rank are zero.
    """
    known = len(axes)
    axes = np.concatenate([axes, np.empty((BLOCK, centred.shape[1]))])
    coordinates = _mixing()[:, known : known + len(centred)].T
    for _ in range(n_iterations + 1):
        axes[known:] = multiply(np.ascontiguousarray(coordinates.T, centred.dtype), centred, n_jobs)
        kernels(np.float64).orthonormalise(axes, known)
        coordinates = multiply(centred, axes[known:].T.astype(centred.dtype, order="C"), n_jobs)
    return axes, coordinates


def principal_axes(centred: Array, weights: Array | None) -> tuple[Array, Array]:
    """The 16 leading axes of up to 10,000 rows, and the standard deviation along each."""
    shares = np.ones(len(centred)) if weights is None else weights
    centred, size = normalised(centred * np.sqrt(shares / shares.sum())[:, None])
    centred = np.ascontiguousarray(centred)
    n_iterations = 1 if min(centred.shape) <= BLOCK else 4
    axes, coordinates = more_axes(centred, np.empty((0, centred.shape[1])), n_iterations)
    variances, turn = np.linalg.eigh(multiply(np.ascontiguousarray(coordinates.T), coordinates))
    axes = multiply(np.ascontiguousarray(turn.T[::-1]), axes)
    # An axis has no sign of its own; fix one so that maps do not flip from run to run.
    ramp = np.linspace(2, 1, axes.shape[1])
    is_backward = (axes * ramp).sum(axis=1) < 0
    axes[is_backward] *= -1
    variances = np.maximum(variances[::-1], 0)
    spreads = np.sqrt(variances)
    return axes, size * spreads

"""Rows as bits, packed 64 to a word."""

from typing import Any

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import LARGEST_VALUE, Array, as_numbers, refuse_values

BLOCK_VALUES = 1 << 18


def per_feature(values: Any, name: str, n_features: int) -> Array:
    """A number for each feature, from that or from one number for all."""
    if isinstance(values, int | float) and abs(values) <= LARGEST_VALUE:
        return np.full(n_features, float(values))
    numbers = np.array(as_numbers(values, name), np.float64)
    if numbers.shape not in [(), (n_features,)] or not np.abs(numbers).max() <= LARGEST_VALUE:
        raise ValueError(f"{name} must be one finite number, or {n_features}: one a feature.")
    return np.full(n_features, numbers)


def check_finite(table: Array, columns: Any) -> None:
    if table.dtype.kind == "f" and not (
        float(table.min()) >= -LARGEST_VALUE and float(table.max()) <= LARGEST_VALUE
    ):
        refuse_values(table, columns=columns)


def find_levels(table: Array) -> Array:
    """Each column's values for off and on: 0 and 1, -1 and 1, or else the ends of its range."""
    ends = np.array([table.min(axis=0), table.max(axis=0)], np.float64)
    for off in (0.0, -1.0):
        if np.all((ends == off) | (ends == 1)):
            return np.repeat([[off], [1.0]], table.shape[1], axis=1)
    return ends


def find_threshold(threshold: Any, levels: Array) -> Array:
    if threshold is None:
        return levels.mean(axis=0)
    return per_feature(threshold, "threshold", levels.shape[1])


def n_words(n_bits: int) -> int:
    return -(-n_bits // 64)


def as_floats(table: Array) -> Array:
    """The table as the kernels read it. Narrow integers are exact in float32, which is quicker."""
    is_narrow = table.itemsize <= 2 or table.dtype == np.float32
    return table.astype(np.float32 if is_narrow else np.float64, "C", copy=not table.flags.aligned)


def pack(table: Array, threshold: Array) -> Array:
    """A bit for each cell that is above its column's threshold."""
    n, d = table.shape
    out, step = np.empty((n, n_words(d)), np.uint64), 1 + BLOCK_VALUES // d
    for start in range(0, n, step):
        cells = as_floats(table[start : start + step])
        kernels(cells.dtype).pack_bits(cells, threshold, out[start : start + step])
    return out


def unpack(words: Array, n_bits: int) -> Array:
    return np.unpackbits(words.view(np.uint8), axis=1, count=n_bits)

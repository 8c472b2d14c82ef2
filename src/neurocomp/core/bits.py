"""Rows as bits, packed 64 to a word."""

from __future__ import annotations

from typing import Any

import numpy as np

from neurocomp.core.checks import LARGEST_VALUE, Array, as_numbers, refuse_values

BLOCK_VALUES = 1 << 20


def per_feature(values: Any, name: str, n_features: int) -> Array:
    """A number for each feature, from that or from one number for all."""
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


def pack(table: Array, threshold: Array, compare: Any = np.greater) -> Array:
    """A bit for each cell that is above its column's threshold, or with `np.less` below it."""
    n, d = table.shape
    if table.itemsize == 1:  # narrow integers compare many times faster than floats
        whole = np.floor(threshold) if compare is np.greater else np.ceil(threshold)
        threshold = whole.clip(-256, 256).astype(np.int16)
    out, step = np.zeros((n, 8 * n_words(d)), np.uint8), 1 + BLOCK_VALUES // d
    for start in range(0, n, step):
        bits = compare(table[start : start + step], threshold)
        out[start : start + step, : -(-d // 8)] = np.packbits(bits, axis=1)
    return out.view(np.uint64)


def unpack(words: Array, n_bits: int) -> Array:
    return np.unpackbits(words.view(np.uint8), axis=1, count=n_bits)

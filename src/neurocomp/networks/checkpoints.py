"""A fit's state after each epoch, as a model file from which the same fit goes on."""

import hashlib
import os
from typing import Any

import numpy as np

from neurocomp.core import archive
from neurocomp.core.lattice import Lattice
from neurocomp.core.rows import Rows
from neurocomp.networks.documents import as_document, restore

FREE_PARAMETERS = ("n_jobs", "verbose", "device")  # may differ when a fit goes on


class Checkpoint:
    def __init__(self, path: archive.Path, model: Any, rows: Rows) -> None:
        self.path, self.model = path, model
        parameters = model.get_params(deep=False)
        self.marks = {
            name: _digest(value)
            for name, value in parameters.items()
            if name not in FREE_PARAMETERS
        } | {
            "network": type(model).__name__,
            "columns": _digest(list(getattr(model, "feature_names_in_", []))),
            "rows": _digest([len(rows), rows.dtype, rows.total(_checksum)[0] % (1 << 64)]),
        }
        self.has_settled = False

    def resume(self) -> bool:
        """Give the model the file's state, if there is a file."""
        if not os.path.exists(self.path):
            return False
        with archive.reading(self.path) as reader:
            if "checkpoint" not in reader.document:
                raise ValueError("it is a finished model, not a checkpoint; choose another name")
            marks, self.has_settled = reader.decode(reader.document["checkpoint"])
            if changed := [name for name, mark in self.marks.items() if marks.get(name) != mark]:
                raise ValueError(
                    f"it is the checkpoint of a fit that differs in its {', '.join(changed)}; "
                    "delete it to start again, or choose another name"
                )
            restore(self.model, reader)
        return True

    def write(self, has_settled: bool) -> None:
        archive.write(
            self.path, as_document(self.model) | {"checkpoint": [self.marks, has_settled]}
        )


def _digest(value: Any) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Lattice):
        value = list(value.recipe.items())
    if isinstance(value, list | tuple):
        value = list(map(_digest, value))
    elif isinstance(value, np.random.Generator | np.random.RandomState) or callable(value):
        value = getattr(value, "__name__", type(value).__name__)
    elif hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _checksum(rows: Rows, first: int) -> tuple[int]:
    """A sum over every value, weight and place, so that it does not depend on how rows are cut."""
    total = 0
    for block, weights in rows.blocks():
        by_row = _mixed(block.matrix @ _sines(rows.n_features) if rows.is_sparse else block, 1)
        if weights is not None:
            by_row += _mixed(weights, 2)
        places = np.arange(first, first := first + len(block), dtype=np.uint64)
        total += int(by_row @ (2 * places + 1))
    return (total,)


def _sines(count: int) -> Any:
    return np.sin(np.arange(1, count + 1))


def _mixed(values: Any, seed: int) -> Any:
    bits = values.view(f"u{values.itemsize}").reshape(len(values), -1)
    odd = np.random.PCG64(seed).random_raw(bits.shape[1]) | 1
    # Round numbers end in zero bits, which a product would push out at the top.
    return (bits ^ bits >> 4 * values.itemsize).astype(np.uint64, copy=False) @ odd

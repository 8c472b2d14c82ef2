"""Regular lattices, on which a distance depends only on the offset between two units."""

from typing import Any

import numpy as np

from neurocomp.core.checks import Array, check_choice
from neurocomp.core.lattice import DistanceTable, Lattice, Shape, check_shape


class Grid(Lattice):
    def __init__(self, shape: Shape, cell: str, distance: str, wrap: tuple[bool, bool]) -> None:
        self.shape = check_shape(shape)
        if len(self.shape) > 2:
            raise ValueError(f"shape must be a number of units or (rows, cols), not {shape!r}.")
        self.rows, self.cols = (1, *self.shape)[-2:]
        self.hexagonal = check_choice(cell, "cell", ("square", "hexagon")) == "hexagon"
        distances = ("euclidean",) if self.hexagonal else ("euclidean", "square", "diamond")
        self.distance = check_choice(distance, "lattice distance", distances)
        self.wrap_rows, self.wrap_cols = map(bool, wrap)
        if self.hexagonal and self.wrap_rows and self.rows % 2 and self.rows > 1:
            raise ValueError(f"A hexagonal torus needs an even number of rows, not {self.rows}.")
        self.is_ring = len(self.shape) == 1 and self.wrap_cols
        self.cell = None if self.is_ring else cell
        self.recipe = {
            "kind": "grid",
            "shape": self.shape,
            "cell": cell,
            "distance": distance,
            "wrap": (self.wrap_rows, self.wrap_cols),
        }

    def _positions(self) -> Array:
        row, col = np.divmod(np.arange(self.n_units), self.cols)
        if self.is_ring:
            angle = 2 * np.pi * col / self.cols
            return np.column_stack([np.cos(angle), np.sin(angle)]) * self.cols / (2 * np.pi)
        if self.hexagonal:
            return np.column_stack([col + row % 2 / 2, row * np.sqrt(0.75)])
        return np.column_stack([col, row]).astype(np.float64)

    def _edges(self) -> Array:
        units = np.arange(self.n_units)
        row, col = np.divmod(units, self.cols)
        steps: list[tuple[int, Any]] = [(0, 1), (1, -1), (1, 0), (1, 1)]
        if self.hexagonal:
            steps = [(0, 1), (1, row % 2 - 1), (1, row % 2)]
        pairs = []
        for down, right in steps if self.rows > 1 else steps[:1]:
            other_row = (row + down) % self.rows if self.wrap_rows else row + down
            other_col = (col + right) % self.cols if self.wrap_cols else col + right
            inside = (other_row < self.rows) & (other_col >= 0) & (other_col < self.cols)
            pairs.append(np.column_stack([units, other_row * self.cols + other_col])[inside])
        return np.concatenate(pairs)

    def _table(self) -> DistanceTable:
        # Offsets from a unit in an even row, and on hexagons from one in an odd row too.
        # Whole numbers of rows and half columns keep equal distances exactly equal.
        parity = np.arange(1 + self.hexagonal)[:, None, None]
        down = np.arange(1 - self.rows, self.rows)[:, None]
        shift = ((parity + down) % 2 - parity) * self.hexagonal
        x, y = np.abs(2 * np.arange(1 - self.cols, self.cols) + shift), np.abs(down)
        if self.wrap_cols:
            x = np.minimum(x, 2 * self.cols - x)
        if self.wrap_rows:
            y = np.minimum(y, self.rows - y)
        if self.distance == "euclidean":
            distances = np.sqrt(x**2 + (3 if self.hexagonal else 4) * y**2) / 2
        else:
            distances = np.maximum(x / 2, y) if self.distance == "square" else x / 2 + y
        levels, index = np.unique(distances.ravel(), return_inverse=True)
        height, width = distances.shape[1:]
        row, col = np.divmod(np.arange(self.n_units), self.cols)
        top = row % len(parity) * height + self.rows - 1 - row
        origins = top * width + self.cols - 1 - col
        return DistanceTable(levels, index.astype(np.int32).reshape(-1, width), origins, self.rows)

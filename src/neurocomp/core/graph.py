"""Lattices of any form, which keep the distance between every two units."""

import math
from typing import Any

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import (
    LARGEST_VALUE,
    Array,
    as_numbers,
    as_table,
    check_count,
    frozen,
    refuse_values,
)
from neurocomp.core.lattice import DistanceTable, Lattice, Shape, check_shape
from neurocomp.core.linear import principal_axes
from neurocomp.core.threads import run_split

MOST_UNITS = 20_000  # the table takes 4 bytes for each pair
MOST_LEVELS = 4096  # a neighbourhood is evaluated once a level for each radius
BLOCK_PAIRS = 1 << 17


class Irregular(Lattice):
    def __init__(self, n_units: int, edges: Any, positions: Any, shape: Shape | None) -> None:
        n_units = check_count(n_units, "The unit count of an irregular lattice", most=MOST_UNITS)
        self.shape = check_shape(n_units if shape is None else shape)
        if math.prod(self.shape) != n_units:
            raise ValueError(f"shape {self.shape} does not hold {n_units} units.")
        self.recipe = {
            "edges": None if edges is None else _check_edges(edges, n_units),
            "positions": None if positions is None else _check_positions(positions, n_units),
            "shape": self.shape,
        }

    def _one_line_table(self, levels: Array, index: Array) -> DistanceTable:
        return DistanceTable(levels, index, np.arange(self.n_units) * self.n_units, 1)


class Graph(Irregular):
    def __init__(self, n_units: int, edges: Any, positions: Any, shape: Shape | None) -> None:
        super().__init__(n_units, () if edges is None else edges, positions, shape)
        self.recipe |= {"kind": "edges", "n_units": self.n_units}
        if len(apart := np.flatnonzero(self._hops(1)[0] < 0)):
            raise ValueError(f"The edges leave no path from unit 0 to unit {apart[0]}.")

    def _hops(self, n_sources: int) -> Array:
        starts, neighbours = self.adjacency
        hops = np.empty((n_sources, self.n_units), np.int32)
        kernel = kernels(np.float64).count_hops
        cost = 5 * len(starts) + 2 * len(neighbours)
        run_split(lambda *piece: kernel(starts, neighbours, hops, *piece), n_sources, cost, None)
        return hops

    def _edges(self) -> Array:
        return self.recipe["edges"]

    def _table(self) -> DistanceTable:
        hops = self._hops(self.n_units)
        return self._one_line_table(np.arange(hops.max() + 1.0), hops)

    def _positions(self) -> Array:
        if self.recipe["positions"] is not None:
            return self.recipe["positions"]
        # Classical scaling, from the distances to a few units that are far from each other.
        hops, pivots = self.table.index, [0]
        while len(pivots) < min(32, self.n_units):
            pivots.append(int(hops[pivots].min(axis=0).argmax()))
        squares = np.square(hops[pivots].T, dtype=np.float64)
        squares -= squares.mean(axis=0)
        squares -= squares.mean(axis=1, keepdims=True)
        axes, spreads = principal_axes(squares[:10_000], None)
        layout = squares @ axes[:2].T / np.sqrt(spreads[:2] + 1e-9)
        lengths = np.linalg.norm(layout[self.edges[:, 0]] - layout[self.edges[:, 1]], axis=1)
        layout /= lengths.mean() if lengths.any() else 1
        # Units that the plane cannot tell apart, such as a tree's leaves, go round their spot.
        _, spots, counts = np.unique(
            layout.round(3), axis=0, return_inverse=True, return_counts=True
        )
        turns = 2.39996 * np.arange(self.n_units)  # the golden angle
        shared = counts[spots.ravel(), None] > 1
        return layout + 0.3 * shared * np.column_stack([np.cos(turns), np.sin(turns)])


class Points(Irregular):
    def __init__(self, positions: Any, edges: Any, shape: Shape | None) -> None:
        super().__init__(len(as_numbers(positions, "positions")), edges, positions, shape)
        self.recipe["kind"] = "positions"
        if len(np.unique(self.positions, axis=0)) < self.n_units:
            raise ValueError("Two units have the same position.")

    def _positions(self) -> Array:
        return self.recipe["positions"]

    def _edges(self) -> Array:
        if self.recipe["edges"] is not None:
            return self.recipe["edges"]
        from scipy.spatial import KDTree

        tree = KDTree(self.positions)
        near = tree.query_ball_point(self.positions, 1.5 * tree.query(self.positions, 2)[0][:, 1])
        units = np.repeat(np.arange(self.n_units), [len(others) for others in near])
        return np.column_stack([units, np.concatenate(near)])

    def _table(self) -> DistanceTable:
        from scipy.spatial import KDTree
        from scipy.spatial.distance import cdist

        points, step = self.positions, max(1, BLOCK_PAIRS // self.n_units)
        blocks = [slice(start, start + step) for start in range(0, self.n_units, step)]
        # Distances that differ only by rounding share a level. Scattered points have a level for
        # each pair, so their distances are moved to the nearest of a fixed number.
        levels = np.zeros(1)
        for block in blocks:
            levels = np.union1d(levels, cdist(points[block], points))
            levels = levels[np.diff(levels, prepend=-1) > 1e-9 * levels]
            if len(levels) > MOST_LEVELS:
                shortest = KDTree(points).query(points, 2)[0][:, 1].min()
                longest = np.linalg.norm(np.ptp(points, axis=0))
                levels = np.append(0, np.geomspace(shortest, longest, MOST_LEVELS - 1))
                break
        index = np.empty((self.n_units, self.n_units), np.int32)
        borders = (levels[1:] + levels[:-1]) / 2

        def classify(start: int, stop: int) -> None:
            for block in blocks[start:stop]:
                index[block] = np.searchsorted(borders, cdist(points[block], points))

        run_split(classify, len(blocks), 50 * BLOCK_PAIRS, None)
        return self._one_line_table(levels, index)


def _check_edges(edges: Any, n_units: int) -> Array:
    pairs = as_numbers(edges if hasattr(edges, "shape") else list(edges), "edges")
    if pairs.size == 0:
        return frozen(np.empty((0, 2), np.intp))
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise ValueError(f"edges must be pairs of whole numbers, not {pairs.shape} {pairs.dtype}.")
    for a, b in pairs[((pairs < 0) | (pairs >= n_units)).any(axis=1)][:1]:
        raise ValueError(f"The edge ({a}, {b}) is out of range: the units are 0 to {n_units - 1}.")
    return frozen(pairs.astype(np.intp))


def _check_positions(positions: Any, n_units: int) -> Array:
    points = as_numbers(positions, "positions")
    points = as_table(points[:, None] if points.ndim == 1 else points, "positions").astype(float)
    if len(points) != n_units:
        raise ValueError(f"There are {len(points)} positions for {n_units} units.")
    if not np.abs(points).max() <= LARGEST_VALUE:
        refuse_values(points, "positions")
    return frozen(np.pad(points, [(0, 0), (0, int(points.shape[1] == 1))]))

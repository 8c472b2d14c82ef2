"""Where a map's units lie, and how far apart."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomp._ext import kernels
from neurocomp.core.checks import Array, as_numbers, check_count, check_size, frozen

if TYPE_CHECKING:
    from neurocomp._ext.interface import Neighbourhood

type Shape = int | tuple[int, ...]


@dataclass(frozen=True)
class DistanceTable:
    """All distances between units, in the form that _ext/neighbourhood.pxi describes."""

    levels: Array  # the distinct distances, rising
    index: Array
    origins: Array
    n_lines: int

    def spelt_out(self, by_level: Array, units: Array | slice = slice(None)) -> Array:
        """Given a value for each level, the values from some units to every unit."""
        lines = np.arange(self.n_lines)[:, None] * self.index.shape[1]
        offsets = (lines + np.arange(len(self.origins) // self.n_lines)).ravel()
        starts = self.origins[units]
        places = np.add.outer(starts, offsets)
        levels = self.index.ravel()[places]
        return by_level[levels]

    def neighbourhood(self, dtype: Any) -> Neighbourhood:
        return kernels(dtype).Neighbourhood(
            self.index, self.origins, self.n_lines, len(self.levels)
        )


def check_shape(shape: Any) -> tuple[int, ...]:
    sides = tuple(shape) if isinstance(shape, tuple | list | np.ndarray) else (shape,)
    sides = tuple(check_count(side, "Each side of shape") for side in sides)
    if not sides:
        raise ValueError("shape must be a number of units, or (rows, cols).")
    check_size(math.prod(sides))
    return sides


class Lattice:
    """An immutable arrangement of units. Make one with `grid`, `from_edges` or `from_positions`.

    Attributes
    ----------
    shape : tuple of int
        (rows, cols), where unit = row * cols + col, or (n_units,).
    positions : array of shape (n_units, n_dimensions)
        Each unit's (x, y), or more coordinates.
    edges : array of shape (n_edges, 2)
        Each pair of adjacent units once, lower unit first.
    cell : "hexagon", "square" or None
        The outline of a unit in a picture.
    """

    shape: tuple[int, ...]
    cell: str | None = None
    recipe: dict[str, Any]  # `from_recipe` makes an equal lattice of this

    @staticmethod
    def grid(
        shape: Shape,
        cell: str = "square",
        distance: str = "euclidean",
        wrap: tuple[bool, bool] = (False, False),
    ) -> Lattice:
        """Rows and columns of squares or hexagons, or for an int a line.

        On squares, `distance` may also be "square" (Chebyshev) or "diamond" (Manhattan).
        `wrap` says whether the last row adjoins the first, and whether the last column does.
        """
        from neurocomp.core.grid import Grid

        return Grid(shape, cell, distance, wrap)

    @staticmethod
    def from_edges(
        n_units: int,
        edges: ArrayLike,
        positions: ArrayLike | None = None,
        shape: Shape | None = None,
    ) -> Lattice:
        """A connected graph, on which a distance is a count of edges.

        Without `positions`, the graph is laid out in a plane.
        """
        from neurocomp.core.graph import Graph

        return Graph(n_units, edges, positions, shape)

    @staticmethod
    def from_positions(
        positions: ArrayLike, edges: ArrayLike | None = None, shape: Shape | None = None
    ) -> Lattice:
        """Points in any number of dimensions, at Euclidean distances.

        Without `edges`, a unit adjoins those within 1.5 times the distance to its nearest.
        """
        from neurocomp.core.graph import Points

        return Points(positions, edges, shape)

    @staticmethod
    def from_recipe(recipe: dict[str, Any]) -> Lattice:
        """A lattice equal to the one whose `recipe` this is, as a model file holds it."""
        arguments = dict(recipe)
        makers: dict[str, Any] = {
            "grid": Lattice.grid,
            "edges": Lattice.from_edges,
            "positions": Lattice.from_positions,
        }
        return makers[arguments.pop("kind")](**arguments)

    @property
    def n_units(self) -> int:
        """The product of `shape`."""
        return math.prod(self.shape)

    @cached_property
    def positions(self) -> Array:
        return frozen(self._positions())

    @cached_property
    def edges(self) -> Array:
        pairs = np.sort(self._edges().astype(np.intp), axis=1)
        keys = np.unique((pairs[:, 0] * self.n_units + pairs[:, 1])[pairs[:, 0] != pairs[:, 1]])
        return frozen(np.column_stack(np.divmod(keys, self.n_units)))

    @cached_property
    def table(self) -> DistanceTable:
        """All distances between units, in the compact form that the kernels read."""
        table = self._table()
        for array in (table.levels, table.index, table.origins):
            frozen(array)
        return table

    @cached_property
    def adjacency(self) -> tuple[Array, Array]:
        """(starts, units): the neighbours of u are units[starts[u]:starts[u + 1]], rising."""
        sources, targets = np.concatenate([self.edges[:, ::-1], self.edges]).T
        order = np.argsort(sources, kind="stable")
        starts = np.searchsorted(sources[order], np.arange(self.n_units + 1))
        return frozen(starts), frozen(targets[order].astype(np.int32))

    def neighbours(self, unit: int) -> Array:
        """The units that adjoin one: 8 inside a rectangle, 6 on hexagons."""
        starts, units = self.adjacency
        unit = check_count(unit, "unit", 0, self.n_units - 1)
        return units[starts[unit] : starts[unit + 1]]

    def distances(self, units: ArrayLike | None = None) -> Array:
        """The distances from one unit, from several, or from all, to every unit."""
        chosen = slice(None) if units is None else as_numbers(units, "units")
        return self.table.spelt_out(self.table.levels, chosen)

    def _positions(self) -> Array:
        raise NotImplementedError

    def _edges(self) -> Array:
        raise NotImplementedError

    def _table(self) -> DistanceTable:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return Lattice.from_recipe, (self.recipe,)

    def __deepcopy__(self, memo: Any) -> Lattice:
        return self

    def __repr__(self) -> str:
        return f"<Lattice: {'x'.join(map(str, self.shape))} {self.cell or 'unit'}s>"

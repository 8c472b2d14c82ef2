"""The units within a radius, as runs of consecutive units, which a running sum adds up at once."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from neurocomp.core.checks import Array
from neurocomp.core.grid import Grid
from neurocomp.core.lattice import Lattice

BLOCK_PAIRS = 1 << 22


class Runs(NamedTuple):
    """Places in the running sums of a field's lines, each with a margin on both sides.

    A span is consecutive units that share their runs: a grid's line, or elsewhere a single unit.
    Where discs are squares, the sums run instead down the columns, over each square's width.
    """

    spans: Array  # each span's first run, the run after its last, and its first unit's place
    ends: Array  # where each run starts and stops, counted from the unit's place
    discs: Array  # which radius each run belongs to
    n_lines: int
    margin: int
    size: int  # the count of sums
    squares: Array | None = None  # how far each square reaches from its middle


@lru_cache(maxsize=4)
def runs_within(lattice: Lattice, radii: tuple[float, float]) -> Runs:
    recipe = lattice.recipe
    if recipe.get("distance") == "square" and not any(recipe["wrap"]) and len(lattice.shape) == 2:
        return _squares(lattice.shape[0], lattice.shape[1], radii)
    table, n_units = lattice.table, lattice.n_units
    reaches = np.searchsorted(table.levels, np.multiply(radii, 1 + 1e-9), side="right")
    row, disc, ends = _find_runs(table.index, reaches)
    if not isinstance(lattice, Grid):
        edges = np.searchsorted(row, np.arange(n_units + 1))
        spans = np.column_stack([edges[:-1], edges[1:], np.zeros(n_units, np.intp)])
        return Runs(spans, ends, disc, 1, 0, n_units + 1)
    # The table holds offsets, and each line sees a window of its rows.
    lines, length = np.arange(lattice.rows), lattice.cols
    tops = table.origins[::length] // table.index.shape[1]
    ends -= length - 1
    margin = int(np.abs(ends).max())
    pitch = length + 1 + 2 * margin
    down = row % (2 * len(lines) - 1) - (len(lines) - 1)
    windows = np.searchsorted(row, np.column_stack([tops, tops + len(lines)]))
    spans = np.column_stack([windows, lines * pitch + margin])
    return Runs(spans, ends + pitch * down[:, None], disc, len(lines), margin, len(lines) * pitch)


def _squares(rows: int, cols: int, radii: tuple[float, float]) -> Runs:
    reach = np.minimum(np.multiply(radii, 1 + 1e-9), max(rows, cols)).astype(np.intp)
    lines, discs = np.arange(rows), np.arange(2)
    tops, bottoms = lines[:, None] - reach, lines[:, None] + reach + 1
    ends = np.stack([tops, bottoms], axis=2).clip(0, rows) + (rows + 1) * discs[:, None]
    spans = np.column_stack([2 * lines, 2 * lines + 2, 0 * lines])
    across = np.minimum(reach, cols)
    layout = rows, int(across[1]), 2 * (rows + 1) * cols, across
    return Runs(spans, cols * ends.reshape(-1, 2), np.tile(discs, rows), *layout)


def _find_runs(index: Array, reaches: Array) -> tuple[Array, Array, Array]:
    """The row, the reach and the (start, stop) of each run of levels below a reach, by row."""
    step, found = max(1, BLOCK_PAIRS // index.shape[1]), []
    for first in range(0, len(index), step):
        inside = index[first : first + step, None] < reaches[:, None]
        row, disc, column = np.nonzero(np.diff(inside, prepend=False, append=False))
        found.append((first + row[::2], disc[::2], column.reshape(-1, 2)))
    row, disc, ends = map(np.concatenate, zip(*found, strict=True))
    return row, disc, ends

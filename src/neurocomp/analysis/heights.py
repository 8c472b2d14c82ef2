"""U-matrices: how far apart neighbouring units lie in the data."""

import numpy as np

from neurocomp.analysis.space import check_pair, with_distances
from neurocomp.core.checks import Array
from neurocomp.core.codebook import Codebook
from neurocomp.core.grid import Grid
from neurocomp.core.lattice import Lattice


def umatrix(lattice: Lattice, codebook: Codebook) -> Array:
    """Each unit's mean distance to its neighbours, in the lattice's shape."""
    check_pair(lattice, codebook)
    ends = lattice.edges.ravel()
    lengths = np.repeat(with_distances(codebook).between(lattice.edges), 2)
    totals = np.bincount(ends, lengths, lattice.n_units)
    counts = np.bincount(ends, minlength=lattice.n_units)
    return (totals / np.maximum(counts, 1)).reshape(lattice.shape)


def expanded_umatrix(lattice: Lattice, codebook: Codebook) -> Array:
    """The U-matrix at even indices, and between them the distance between the two units.

    A side of n units has 2n - 1 cells, or 2n if it wraps round. Among four squares stands the
    mean of the two diagonals over sqrt(2), so that an even slope looks even.
    """
    check_pair(lattice, codebook)
    if not isinstance(lattice, Grid):
        raise ValueError("Only a grid, a line or a ring has an expanded U-matrix.")
    rows, cols = lattice.rows, lattice.cols
    i, j = np.indices((2 * rows - 1 + lattice.wrap_rows, 2 * cols - 1 + lattice.wrap_cols))
    above, below = i // 2 * cols, (i + 1) // 2 % rows * cols
    left, right = j // 2, (j + 1) // 2 % cols
    falling, rising = (
        with_distances(codebook).between(np.stack(ends, axis=-1).reshape(-1, 2)).reshape(i.shape)
        for ends in [(above + left, below + right), (above + right, below + left)]
    )
    if lattice.hexagonal:
        heights = np.where(i % 4 == 1, rising, falling)
    else:
        heights = (falling + rising) / np.where(i & j & 1, 2 * np.sqrt(2), 2)
    heights[::2, ::2] = umatrix(lattice, codebook)
    return heights if len(lattice.shape) == 2 else heights[0]

"""The batch map's cooperation: each unit takes its neighbours' sums, weighted by h."""

import numpy as np

from neurocomp._ext import kernels
from neurocomp.core.checks import Array
from neurocomp.core.lattice import DistanceTable
from neurocomp.core.threads import run


def smooth(
    lattice: DistanceTable, shares: Array, sums: Array, n_jobs: int | None, overwrite: bool = False
) -> Array:
    """out[u] = sum over v of h(u, v) * sums[v], given h at each of the lattice's levels."""
    wide = kernels(np.float64)
    if lattice.n_lines > 1:
        by_axis = wide.Separating(lattice.index, lattice.n_lines, shares)
        if by_axis.applies:
            out = sums if overwrite else np.empty(sums.shape)
            run(by_axis.on(sums, out), n_jobs)
            return out
    sums, out = np.ascontiguousarray(sums), np.empty(sums.shape)
    run(wide.Spreading(lattice.neighbourhood(np.float64), shares, sums, out), n_jobs)
    return out

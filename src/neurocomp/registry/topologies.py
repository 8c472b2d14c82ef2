"""The built-in topologies."""

import math
from functools import lru_cache, partial

from neurocomp.core.lattice import Lattice, Shape, check_shape
from neurocomp.registry.hooks import Topology, hookimpl

grid = lru_cache(maxsize=4)(Lattice.grid)  # lattices are immutable, so repeated fits share one


def chain(shape: Shape, closed: bool) -> Lattice:
    return grid(math.prod(check_shape(shape)), wrap=(False, closed))


@hookimpl
def neurocomp_topologies() -> dict[str, Topology]:
    return {
        "hexagonal": partial(grid, cell="hexagon"),
        "rectangular": grid,
        "rectangular-square": partial(grid, distance="square"),
        "rectangular-diamond": partial(grid, distance="diamond"),
        "line": partial(chain, closed=False),
        "ring": partial(chain, closed=True),
        "cylinder": partial(grid, wrap=(False, True)),
        "torus": partial(grid, wrap=(True, True)),
        "hexagonal-cylinder": partial(grid, cell="hexagon", wrap=(False, True)),
        "hexagonal-torus": partial(grid, cell="hexagon", wrap=(True, True)),
    }

"""A three-dimensional grid."""

from typing import Any

import numpy as np

import neurocomp as nc


def cube(shape: Any) -> nc.Lattice:
    """`shape` is (layers, rows, cols); any other gives the cube with about as many units."""
    sides = shape if np.size(shape) == 3 else (max(2, round(np.prod(shape) ** (1 / 3))),) * 3
    return nc.Lattice.from_positions(np.indices(sides).reshape(3, -1).T[:, ::-1], shape=sides)


@nc.hookimpl
def neurocomp_topologies() -> dict[str, Any]:
    return {"cube": cube}

"""A geodesic sphere: a map with no border, on which every unit has five or six neighbours."""

from itertools import product
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull

import neurocomp as nc


def sphere(shape: Any) -> nc.Lattice:
    """An icosahedron with its edges cut in n has 10 n² + 2 units: the nearest to `shape`."""
    n = max(1, round(np.sqrt(np.prod(shape) / 10)))
    golden = (1 + 5**0.5) / 2
    rectangle = [(0, y, z) for y, z in product((-1, 1), (-golden, golden))]
    corners = np.concatenate([np.roll(rectangle, turn, axis=1) for turn in range(3)])
    shares = np.array([(a, b, n - a - b) for a in range(n + 1) for b in range(n + 1 - a)])
    points = (shares @ corners[ConvexHull(corners).simplices]).reshape(-1, 3)
    points = points[np.unique(points.round(6), axis=0, return_index=True)[1]]
    points *= n / np.linalg.norm(points, axis=1, keepdims=True)
    triangles = ConvexHull(points).simplices
    return nc.Lattice.from_edges(
        len(points), triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), points
    )


@nc.hookimpl
def neurocomp_topologies() -> dict[str, Any]:
    return {"sphere": sphere}

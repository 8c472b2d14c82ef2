"""A Möbius strip: a sheet whose last column joins the first upside down."""

from typing import Any

import numpy as np

import neurocomp as nc


def mobius(shape: Any) -> nc.Lattice:
    rows, cols = (1, shape) if isinstance(shape, int) else shape
    units = np.arange(rows * cols).reshape(rows, cols)
    right = np.column_stack([units[:, 1:], units[::-1, 0]])
    pairs = [
        (units, right),
        (units[:-1], units[1:]),
        (units[:-1], right[1:]),
        (units[1:], right[:-1]),
    ]
    edges = np.concatenate([np.column_stack([a.ravel(), b.ravel()]) for a, b in pairs])
    positions = np.column_stack([units.ravel() % cols, units.ravel() // cols])
    return nc.Lattice.from_edges(units.size, edges, positions, (rows, cols))


@nc.hookimpl
def neurocomp_topologies() -> dict[str, Any]:
    return {"mobius": mobius}

"""Where rows lie within their units."""

from typing import Any

import numpy as np
from scipy import sparse

from neurocomp.analysis.space import blocks, check_pair, coordinates, indexable, inner_edges
from neurocomp.core.checks import Array
from neurocomp.core.codebook import Codebook
from neurocomp.core.lattice import Lattice


def locate(lattice: Lattice, codebook: Codebook, X: Any, *, n_jobs: int | None = None) -> Array:
    """Each row's position on the map, moved from its winner's toward the neighbours it resembles.

    A row is projected on the net's tangent plane at its winner, and the offset is eased so that
    it stays in the winner's cell. A row without a winner gets NaN.
    """
    from scipy.spatial import KDTree

    check_pair(lattice, codebook)
    table, positions = indexable(X), lattice.positions
    units = codebook.winners(table, n_jobs=n_jobs)
    points = coordinates(codebook, codebook.weights)
    projections = _projections(lattice, points)
    radii = np.full(lattice.n_units, 0.5)
    if lattice.cell is None and lattice.n_units > 1:
        radii = np.maximum(KDTree(positions).query(positions, [2])[0][:, 0] / 2, 1e-300)
    places = np.empty((len(units), positions.shape[1]))
    for rows in blocks(len(units), projections[0].size):
        won = units[rows]
        residuals = coordinates(codebook, table[rows]) - points[won]
        residuals[np.isnan(residuals)] = 0
        offsets = np.einsum("nad,nd->na", projections[won], residuals)
        lengths = offsets if lattice.cell == "square" else np.linalg.norm(offsets, axis=1)[:, None]
        places[rows] = positions[won] + offsets * radii[won, None] / np.hypot(
            radii[won, None], lengths
        )
    places[units < 0] = np.nan
    return places


def _projections(lattice: Lattice, points: Array) -> Array:
    """For each unit, the matrix that turns a small step in the data into one on the map."""
    edges, m = inner_edges(lattice), lattice.n_units
    sources, targets = np.concatenate([edges, edges[:, ::-1]]).T
    steps = lattice.positions[targets] - lattice.positions[sources]
    spreads = np.zeros((m, steps.shape[1], steps.shape[1]))
    squares = steps[:, :, None] * steps[:, None]
    np.add.at(spreads, sources, squares)
    centred, slopes = points - points.mean(axis=0), []
    for along in steps.T:
        graph = sparse.csr_array((along, (sources, targets)), (m, m))
        slopes.append(graph @ centred - np.bincount(sources, along, m)[:, None] * centred)
    # The least-squares tangents; a ring's slight bend must not pass for a second dimension.
    tangents = np.linalg.pinv(spreads, 0.05, hermitian=True) @ np.stack(slopes, axis=1)
    return np.linalg.pinv(tangents @ tangents.transpose(0, 2, 1), 1e-6, hermitian=True) @ tangents

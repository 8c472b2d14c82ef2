"""The regions of the plane that each unit wins."""

import numpy as np
from numpy.typing import ArrayLike

from neurocomp.core.checks import LARGEST_VALUE, Array, as_numbers, as_table, refuse_values

type Point = tuple[float, float]


def voronoi_cells(sites: ArrayLike, box: ArrayLike) -> list[Array]:
    """The part of a box that is nearest to each site, as a polygon.

    Parameters
    ----------
    sites : array of shape (n_sites, 2)
    box : (left, bottom, right, top) or ((left, bottom), (right, top))

    Returns
    -------
    list of arrays of shape (n_corners, 2)
        Corners run anticlockwise. A cell outside the box has none, and nor has the cell of a site
        that repeats an earlier one.
    """
    from scipy.spatial import KDTree

    points = as_table(sites, "sites").astype(np.float64)
    if points.shape[1] != 2:
        raise ValueError(f"sites must have 2 columns, not {points.shape[1]}.")
    if not np.abs(points).max() <= LARGEST_VALUE:
        refuse_values(points, "sites")
    low, high = _check_box(box)
    # Working in a box of about unit size at the origin keeps offset and tiny data exact enough.
    size = 2.0 ** np.ceil(np.log2((high - low).max()))
    distinct, owners = np.unique((points - low) / size, axis=0, return_index=True)
    width, height = ((high - low) / size).tolist()
    cells = [[(0.0, 0.0), (width, 0.0), (width, height), (0.0, height)]] * len(distinct)
    tree, places = KDTree(distinct), distinct.tolist()
    used = [{site} for site in range(len(distinct))]
    rivals = dict(enumerate(tree.query(distinct, range(1, 1 + min(9, len(distinct))))[1].tolist()))
    # A cell is convex, so it is finished when no other site is nearer to any of its corners.
    while rivals:
        for site, others in rivals.items():
            for other in others:
                if other not in used[site]:
                    used[site].add(other)
                    cells[site] = _clip(cells[site], places[site], places[other])
        corners = [(site, corner) for site in rivals for corner in cells[site]]
        nearest = tree.query(np.reshape([corner for _, corner in corners], (-1, 2)))[1].tolist()
        rivals = {}
        for (site, _), other in zip(corners, nearest, strict=True):
            if other not in used[site]:
                rivals.setdefault(site, []).append(other)
    polygons = [np.empty((0, 2)) for _ in points]
    for owner, cell in zip(owners, cells, strict=True):
        polygons[owner] = low + size * np.reshape(cell, (-1, 2))
    return polygons


def _check_box(box: ArrayLike) -> Array:
    corners = as_numbers(box, "box").astype(np.float64)
    if corners.size == 4 and np.abs(corners).max() <= LARGEST_VALUE:
        corners = corners.reshape(2, 2)
        if np.all(corners[0] < corners[1]):
            return corners
    raise ValueError(f"box must be finite (left, bottom, right, top) with some area, not {box!r}.")


def _clip(polygon: list[Point], site: Point, other: Point) -> list[Point]:
    """The part of a convex polygon that is at least as near to `site` as to `other`."""
    dx, dy = other[0] - site[0], other[1] - site[1]
    middle_x, middle_y = site[0] + dx / 2, site[1] + dy / 2
    beyond = [(x - middle_x) * dx + (y - middle_y) * dy for x, y in polygon]
    kept = []
    for i, (x, y) in enumerate(polygon):
        if beyond[i] < 0 < beyond[i - 1] or beyond[i - 1] < 0 < beyond[i]:
            share, (last_x, last_y) = beyond[i] / (beyond[i] - beyond[i - 1]), polygon[i - 1]
            kept.append((x + share * (last_x - x), y + share * (last_y - y)))
        if beyond[i] <= 0:
            kept.append((x, y))
    return kept if len(kept) > 2 else []

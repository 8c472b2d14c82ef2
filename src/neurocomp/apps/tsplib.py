"""TSPLIB's coordinate files, and the ways to measure a tour."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurocomp.core.checks import LARGEST_VALUE, Array, as_table, check_choice, refuse_values

ON_A_GLOBE = ("great-circle", "GEO")


class Problem(NamedTuple):
    """A TSPLIB file's cities, in the file's order, and its EDGE_WEIGHT_TYPE."""

    cities: Array
    metric: str


def read_tsplib(path: str | os.PathLike[str]) -> Problem:
    """Read a symmetric problem that gives its cities' coordinates."""
    from vrplib.parse import parse_vrplib  # type: ignore[import-untyped]

    # Free text may hold what the parser takes for the end of the file or the start of a section.
    lines = Path(path).read_text("utf-8-sig", "replace").splitlines()
    text = "\n".join(line for line in lines if not line.lstrip().startswith(("COMMENT", "NAME")))
    try:
        if "EDGE_WEIGHT_SECTION" in text:
            raise ValueError("it gives its distances as a matrix, and a ring needs coordinates")
        fields = parse_vrplib(text, compute_edge_weights=False)
        if not str(kind := fields.get("type", "TSP")).startswith("TSP"):
            raise ValueError(f"its TYPE is {kind}, not TSP")
        if "fixed_edges" in fields:
            raise ValueError("it has fixed edges, which a ring cannot keep")
        if "node_coord" not in fields:
            raise ValueError("it has no NODE_COORD_SECTION")
        if not isinstance(cities := fields["node_coord"], np.ndarray) or cities.dtype.kind == "U":
            raise ValueError("each city's line must hold its number and its coordinates")
        if len(cities) != fields.get("dimension", len(cities)):
            raise ValueError(f"its DIMENSION is {fields['dimension']}, but it lists {len(cities)}")
        metric = check_choice(fields.get("edge_weight_type", "EUC_2D"), "EDGE_WEIGHT_TYPE", METRICS)
        return Problem(check_cities(cities, metric), metric)
    except RuntimeError:
        raise ValueError(f"{os.fspath(path)}: it is not a TSPLIB file") from None
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def tour_length(cities: ArrayLike, order: ArrayLike, metric: str = "euclidean") -> float:
    """The length of the round trip through the cities in this order."""
    points, order = check_cities(cities, metric), np.asarray(order)
    if order.dtype.kind not in "iu" or not np.array_equal(np.sort(order), np.arange(len(points))):
        raise ValueError(f"order must hold each number from 0 to {len(points) - 1} once.")
    stops = in_space(points, metric)[order]
    return float(METRICS[metric](stops - np.roll(stops, 1, axis=0)).sum()) * (len(stops) > 1)


def check_cities(cities: ArrayLike, metric: str) -> Array:
    check_choice(metric, "metric", METRICS)
    points = as_table(cities, "cities").astype(np.float64)
    if not np.abs(points).max() <= LARGEST_VALUE:
        refuse_values(points, "cities")
    if metric in ON_A_GLOBE and (points.shape[1] != 2 or np.abs(points[:, 0]).max() > 90):
        raise ValueError(f"{metric} needs two columns: latitude, from -90 to 90, then longitude.")
    return points


def in_space(cities: Array, metric: str) -> Array:
    """The cities as points whose straight distances rise with the metric's."""
    if metric not in ON_A_GLOBE:
        return cities
    angles = np.radians(cities)
    if metric == "GEO":  # degrees.minutes, with TSPLIB's own value of pi
        angles = 3.141592 / 180 * (np.trunc(cities) + 5 / 3 * (cities - np.trunc(cities)))
    (cos_lat, cos_lon), (sin_lat, sin_lon) = np.cos(angles.T), np.sin(angles.T)
    return np.column_stack([cos_lat * cos_lon, cos_lat * sin_lon, sin_lat])


def _straight(legs: Array) -> Array:
    return np.linalg.norm(legs, axis=1)


def _arcs(chords: Array) -> Array:
    return 2 * np.arcsin(np.minimum(_straight(chords) / 2, 1))


def _rounded(power: float) -> Callable[[Array], Array]:
    return lambda legs: np.floor(np.linalg.norm(legs, power, axis=1) + 0.5)


METRICS: dict[str, Callable[[Array], Array]] = {
    "euclidean": _straight,
    "great-circle": lambda chords: 6371.009 * _arcs(chords),
    "EUC_2D": _rounded(2),
    "EUC_3D": _rounded(2),
    "MAN_2D": _rounded(1),
    "MAN_3D": _rounded(1),
    "MAX_2D": _rounded(np.inf),
    "MAX_3D": _rounded(np.inf),
    "CEIL_2D": lambda legs: np.ceil(_straight(legs)),
    "ATT": lambda legs: np.ceil(np.sqrt(np.square(legs).sum(axis=1) / 10)),
    "GEO": lambda chords: np.floor(6378.388 * _arcs(chords) + 1),
}

"""Take over a map that another tool has trained."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomp.core.checks import as_numbers
from neurocomp.core.lattice import Shape

if TYPE_CHECKING:
    from neurocomp.networks.som import SOM

_MINISOM_METRICS = {
    f"_{name}_distance": name for name in ("euclidean", "cosine", "manhattan", "chebyshev")
}
_SOMOCLU_TOPOLOGIES = {
    ("rectangular", "planar"): "rectangular",
    ("rectangular", "toroid"): "torus",
    ("hexagonal", "planar"): "hexagonal",
    ("hexagonal", "toroid"): "hexagonal-torus",
}


def from_weights(
    weights: ArrayLike,
    shape: Shape | None = None,
    topology: Any = "rectangular",
    *,
    feature_names: Sequence[str] | None = None,
    **parameters: Any,
) -> SOM:
    """A fitted map with these prototypes.

    Parameters
    ----------
    weights : array of shape (rows, cols, n_features), or (n_units, n_features) with `shape`
    shape : (rows, cols) or int, optional
    topology : str or Lattice
    feature_names : sequence of str, optional
    **parameters
        Others of `SOM`, such as `metric`. A `scale` must be the divisors themselves.
    """
    from neurocomp.networks.som import SOM

    grid = np.array(as_numbers(weights, "weights"))
    if grid.ndim == 3 and shape is None:
        shape = grid.shape[:2]
    if grid.ndim not in (2, 3) or (shape is None and isinstance(topology, str)):
        raise ValueError(
            f"weights must be (rows, cols, n_features), or come with a shape; got {grid.shape}."
        )
    if isinstance(parameters.get("scale"), str):
        raise ValueError("scale must be one divisor for each feature: there is no data to measure.")
    if feature_names is not None and len(feature_names) != grid.shape[-1]:
        raise ValueError(f"{len(feature_names)} names are given for {grid.shape[-1]} features.")
    if not np.isfinite(grid).all():
        raise ValueError("A prototype has a missing or infinite value.")
    som = SOM(shape, topology, init=grid, **parameters)
    untrained = {"n_epochs": 0, "n_steps": None}
    schedule = {name: getattr(som, name) for name in untrained}
    som.set_params(**untrained).fit(grid.reshape(-1, grid.shape[-1])).set_params(**schedule)
    if feature_names is not None:
        som.feature_names_in_ = np.array(feature_names, object)
    return som


def from_minisom(minisom: Any, feature_names: Sequence[str] | None = None) -> SOM:
    """The map of a `MiniSom`, with its winners and neighbours.

    Its unit (i, j) becomes row i, column j; on hexagons, row y - 1 - j, column i.
    """
    metric = _MINISOM_METRICS.get(getattr(minisom._activation_distance, "__name__", ""))
    if metric is None:
        raise ValueError("This MiniSom has a distance function of its own; use from_weights.")
    weights = minisom.get_weights()
    if minisom.topology == "hexagonal":
        # MiniSom staggers along its second index, counting from the last.
        weights = weights.swapaxes(0, 1)[::-1]
    return from_weights(weights, None, minisom.topology, feature_names=feature_names, metric=metric)


def from_somoclu(somoclu: Any, feature_names: Sequence[str] | None = None) -> SOM:
    """The map of a trained `Somoclu`, with its rows and columns."""
    if np.ndim(somoclu.codebook) != 3:
        raise ValueError("This Somoclu has not been trained.")
    power = getattr(somoclu, "_vect_distance", "euclidean").removeprefix("norm-")
    named = {"euclidean": "euclidean", "inf": "chebyshev"}
    return from_weights(
        somoclu.codebook,
        topology=_SOMOCLU_TOPOLOGIES[somoclu._grid_type, somoclu._map_type],
        feature_names=feature_names,
        metric=named.get(power, "minkowski"),
        p=2 if power in named else float(power),
    )

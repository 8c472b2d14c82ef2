"""Matplotlib views, which each take the axes to draw on and return them, and the HTML report."""

from neurocomp.plot.charts import field, field_history, relevances, training_curve
from neurocomp.plot.data_space import net, voronoi
from neurocomp.plot.maps import (
    class_shares,
    cluster_borders,
    clusters,
    component_planes,
    hits,
    profiles,
    trajectory,
    umatrix,
    unit_values,
)
from neurocomp.plot.page import report

__all__ = [
    "class_shares",
    "cluster_borders",
    "clusters",
    "component_planes",
    "field",
    "field_history",
    "hits",
    "net",
    "profiles",
    "relevances",
    "report",
    "training_curve",
    "trajectory",
    "umatrix",
    "unit_values",
    "voronoi",
]

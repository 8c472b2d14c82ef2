"""Measures of a trained map, as functions of arrays, a Codebook and a Lattice."""

from neurocomp.analysis.clusters import cluster
from neurocomp.analysis.heights import expanded_umatrix, umatrix
from neurocomp.analysis.order import (
    kaski_lagus_error,
    topographic_error,
    topographic_product,
    trustworthiness_and_continuity,
)
from neurocomp.analysis.places import locate
from neurocomp.analysis.quality import distortion, explained_variance
from neurocomp.analysis.units import (
    aggregate,
    exemplars,
    hits,
    label_counts,
    members,
    purity,
    unit_labels,
)
from neurocomp.analysis.voronoi import voronoi_cells

__all__ = [
    "aggregate",
    "cluster",
    "distortion",
    "exemplars",
    "expanded_umatrix",
    "explained_variance",
    "hits",
    "kaski_lagus_error",
    "label_counts",
    "locate",
    "members",
    "purity",
    "topographic_error",
    "topographic_product",
    "trustworthiness_and_continuity",
    "umatrix",
    "unit_labels",
    "voronoi_cells",
]

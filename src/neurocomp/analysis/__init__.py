"""Measures of a trained map, as functions of arrays and a Lattice."""

from neurocomp.analysis.quality import topographic_error, umatrix

__all__ = ["topographic_error", "umatrix"]

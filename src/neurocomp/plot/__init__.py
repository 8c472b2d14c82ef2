"""Matplotlib views of a trained map. Each takes the axes to draw on, and returns them."""

from neurocomp.plot.maps import umatrix

__all__ = ["umatrix"]

"""The classic applications: tours, image compression and document maps."""

from neurocomp.apps.documents import DocumentMap, Matches
from neurocomp.apps.images import CompressedImage, compress_image, psnr, reduce_colours
from neurocomp.apps.tours import Tour, solve_tsp
from neurocomp.apps.tsplib import Problem, read_tsplib, tour_length

__all__ = [
    "CompressedImage",
    "DocumentMap",
    "Matches",
    "Problem",
    "Tour",
    "compress_image",
    "psnr",
    "read_tsplib",
    "reduce_colours",
    "solve_tsp",
    "tour_length",
]

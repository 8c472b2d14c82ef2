# Every kernel. setup.py compiles this once per instruction set and float type.

cimport cython
from cython cimport view
from libc.float cimport DBL_EPSILON, FLT_EPSILON, FLT_MAX
from libc.math cimport INFINITY, NAN, fabs, fabsf, frexp, isfinite, ldexp, pow, sqrt, sqrtf
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcmp, memcpy, memset

from neurocomp._ext.crew cimport Source, Task, observe, publish, sched_yield

include "pack.pxi"
include "ranking.pxi"
include "tiling.pxi"
include "index.pxi"
include "building.pxi"
include "search.pxi"
include "lengthwise.pxi"
include "glance.pxi"
include "lookup.pxi"
include "sources.pxi"
include "team.pxi"
include "layer.pxi"
include "linear.pxi"
include "moments.pxi"
include "batch.pxi"
include "neighbourhood.pxi"
include "smoothing.pxi"
include "shuffle.pxi"
include "rounds.pxi"
include "forecast.pxi"
include "online.pxi"
include "sparse.pxi"
include "embedding.pxi"
include "graph.pxi"
include "lvq.pxi"
include "glvq.pxi"
include "local_linear.pxi"
include "quantization.pxi"
include "gas.pxi"
include "inhibition.pxi"
include "hamming.pxi"
include "hebbian.pxi"
include "resonance.pxi"
include "paths.pxi"
include "ring.pxi"
include "ward.pxi"

# neurocomp.h for Cython: `from neurocomp.capi cimport neurocomp_map, neurocomp_open`.
# Compile with `neurocomp.get_include()` among the include directories.

from libc.stdint cimport int64_t, uint32_t


cdef extern from "neurocomp.h":
    enum:
        NEUROCOMP_ABI_VERSION
    const char* NEUROCOMP_CAPSULE

    ctypedef struct neurocomp_map:
        uint32_t version
        uint32_t size
        int64_t n_units
        int64_t n_features
        int64_t (*winner_f64)(const neurocomp_map*, const double*, double*) noexcept nogil
        int64_t (*winner_f32)(const neurocomp_map*, const float*, double*) noexcept nogil
        int64_t (*update_f64)(const neurocomp_map*, const double*, double) noexcept nogil
        int64_t (*update_f32)(const neurocomp_map*, const float*, double) noexcept nogil
        void* context[2]

    const neurocomp_map* neurocomp_open(object capsule) except NULL

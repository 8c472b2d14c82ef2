# The operations of pack.h that the kernels use.

cdef extern from "pack.h" nogil:
    ctypedef double real  # float or double, by the build
    enum:
        REAL_BITS
        LANES "REAL_LANES"
        ROWS
        WIDE
        PART_LANES

    int lowest_bit(unsigned long long bits)
    void prefetch(const void* p)

    ctypedef struct vf:
        pass
    const float* vf_numbers  # 0, 1, 2, ...
    vf vf_all(float x)
    vf vf_load(const float* p)
    vf vf_load_some(const float* p, int n)
    void vf_store(float* p, vf a)
    vf vf_add(vf a, vf b)
    vf vf_sub(vf a, vf b)
    vf vf_mul(vf a, vf b)
    vf vf_fma(vf a, vf b, vf c)  # a * b + c
    vf vf_min(vf a, vf b)
    vf vf_max(vf a, vf b)
    vf vf_abs(vf a)
    vf vf_if_less(vf a, vf b, vf then, vf otherwise)
    unsigned vf_at_most(vf a, vf b)  # a bit for each lane in which a <= b
    vf vf_sqrt(vf a)
    vf vf_tagged(vf a, int room, int tag)
    int tag_of(float a, int room)
    float vf_least(vf a)
    float vf_sum(vf a)
    void vf_transpose(vf* sixteen)
    vf vf_sums(vf* sixteen)  # lane i is the sum of pack i
    vf vf_leasts(vf* sixteen)

    ctypedef struct vf_part:
        pass
    vf_part part_zeros()
    vf_part part_load(const float* p)
    vf_part part_fma(vf_part a, vf_part b, vf_part c)
    void add_four_sums(float* out, const vf_part* four)

    ctypedef struct vd:
        pass
    vd vd_all(double x)
    vd vd_load(const double* p)
    vd vd_load_some(const double* p, int n)  # the other lanes are 0
    vd vd_load_reals(const real* p)
    vd vd_load_some_reals(const real* p, int n)
    void vd_store(double* p, vd a)
    void vd_store_floats(float* p, vd a)
    void vd_store_some(double* p, vd a, int n)
    vd vd_add(vd a, vd b)
    vd vd_sub(vd a, vd b)
    vd vd_mul(vd a, vd b)
    vd vd_fma(vd a, vd b, vd c)
    vd vd_div(vd a, vd b)
    vd vd_if_less(vd a, vd b, vd then, vd otherwise)
    vd vd_min(vd a, vd b)
    vd vd_max(vd a, vd b)
    vd vd_abs(vd a)
    vd vd_if_known(vd a, vd then)  # 0 where a is NaN
    unsigned vd_at_most(vd a, vd b)
    double vd_sum(vd a)

    ctypedef struct vr:
        pass
    const real* vr_numbers
    vr vr_all(real x)
    vr vr_load(const real* p)
    vr vr_load_some(const real* p, int n)
    void vr_store(real* p, vr a)
    void vr_store_floats(float* p, vr a)
    void vr_transpose(vr* as_many_as_lanes)
    void vr_store_some(real* p, vr a, int n)
    vr vr_add(vr a, vr b)
    vr vr_sub(vr a, vr b)
    vr vr_mul(vr a, vr b)
    vr vr_div(vr a, vr b)
    vr vr_fma(vr a, vr b, vr c)
    vr vr_min(vr a, vr b)
    vr vr_max(vr a, vr b)
    vr vr_abs(vr a)
    vr vr_sqrt(vr a)
    vr vr_if_less(vr a, vr b, vr then, vr otherwise)
    vr vr_if_known(vr a, vr then)
    unsigned vr_at_most(vr a, vr b)
    real vr_least(vr a)
    real vr_sum(vr a)


cdef extern from * nogil:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    #define ask_for_huge_pages(p, n) madvise((void *)((size_t)(p) & -4096), n, MADV_HUGEPAGE)
    #else
    #define ask_for_huge_pages(p, n)
    #endif
    """
    void ask_for_huge_pages(void* start, size_t size)  # as NumPy does; first touches then cost less

cdef enum:
    SPARE = 192  # bytes: a link, alignment, and a pack at the end, so that loops can round up


cdef inline Py_ssize_t round_up(Py_ssize_t n, Py_ssize_t multiple) noexcept nogil:
    return (n + multiple - 1) // multiple * multiple


cdef inline vr load_part(const real* p, Py_ssize_t n) noexcept nogil:
    """A pack of the next `n` values, or of as many as fit."""
    return vr_load(p) if n >= LANES else vr_load_some(p, <int>n)


cdef inline vd load_doubles(const real* p, Py_ssize_t n) noexcept nogil:
    return vd_load_reals(p) if n >= 8 else vd_load_some_reals(p, <int>n)


cdef inline void store_reals(real* p, vd a, Py_ssize_t n) noexcept nogil:
    cdef float values[16]
    if REAL_BITS == 64:
        vd_store_some(<double*>p, a, <int>min(n, 8))
    elif n >= 8:
        vd_store_floats(<float*>p, a)
    else:
        vd_store_floats(values, a)
        memcpy(p, values, n * sizeof(float))


cdef inline bint all_finite(const real* x, Py_ssize_t d) noexcept nogil:
    cdef Py_ssize_t f
    cdef vr total = vr_all(0)
    for f from 0 <= f < d by LANES:
        total = vr_fma(load_part(x + f, d - f), vr_all(0), total)
    return vr_sum(total) == 0


cdef inline bint all_missing(const real* x, Py_ssize_t d) noexcept nogil:
    cdef Py_ssize_t f
    for f in range(d):
        if x[f] == x[f]:
            return False
    return True


cdef inline double gain_for(double size) noexcept nogil:
    """A power of two, which scales without rounding, that brings `size` near 1."""
    cdef int exponent
    frexp(size, &exponent)
    return ldexp(1, -max(exponent, -1000))


@cython.final
cdef class Arena:
    """Zeroed buffers, aligned to a pack, that live as long as this object."""

    cdef void* newest  # each buffer starts with the address of the one before

    cdef void* take(self, Py_ssize_t count, Py_ssize_t size) except NULL:
        return self.keep(<void**>calloc(count * size + SPARE, 1), count * size)

    cdef void* take_unzeroed(self, Py_ssize_t count, Py_ssize_t size) except NULL:
        return self.keep(<void**>malloc(count * size + SPARE), count * size)

    cdef void* keep(self, void** buffer, Py_ssize_t size) except NULL:
        if buffer == NULL:
            raise MemoryError(f"Could not allocate {size:,} bytes.")
        if size > 1 << 22:
            ask_for_huge_pages(buffer, size)
        buffer[0] = self.newest
        self.newest = buffer
        return <void*>((<size_t>(buffer + 1) + 63) & ~<size_t>63)

    def __dealloc__(self):
        cdef void* buffer
        while self.newest != NULL:
            buffer = self.newest
            self.newest = (<void**>buffer)[0]
            free(buffer)

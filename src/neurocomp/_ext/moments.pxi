# Passes over rows. Sums are float64 whatever the rows are.

@cython.final
cdef class Ranging(Task):
    """Stretches each column's range over the rows, passing over NaN."""

    cdef Arena arena
    cdef const real[:, ::1] rows
    cdef real[::1] low, high
    cdef real* ranges  # for each thread: lows, highs, and zeros that NaN or infinity spoils
    cdef Py_ssize_t padded, n_ranges
    cdef readonly bint is_finite

    def __cinit__(self, rows, low, high):
        self.arena, self.rows, self.low, self.high = Arena(), rows, low, high
        self.padded = round_up(self.rows.shape[1], LANES)
        self.measure(self.rows.shape[0], 1 + 2 * self.padded / LANES, 1)

    cdef int prepare(self, Py_ssize_t n_threads) except -1:
        cdef Py_ssize_t rank, f
        self.ranges = <real*>self.arena.take(3 * n_threads * self.padded, sizeof(real))
        self.n_ranges = n_threads
        for rank in range(n_threads):
            for f in range(self.padded):
                self.ranges[3 * rank * self.padded + f] = INFINITY
                self.ranges[(3 * rank + 1) * self.padded + f] = -INFINITY
        return 0

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        cdef Py_ssize_t row, f, d = self.rows.shape[1], padded = self.padded
        cdef Py_ssize_t step = max(8, 4096 // d)
        cdef real* own = self.ranges + 3 * rank * padded
        cdef const real* rows = &self.rows[0, 0]
        cdef vr x, low, high, poison
        while start < stop:
            for f from 0 <= f < d by LANES:
                low, high = vr_load(own + f), vr_load(own + padded + f)
                poison = vr_load(own + 2 * padded + f)
                for row in range(start, min(start + step, stop)):
                    x = load_part(rows + row * d + f, d - f)
                    prefetch(rows + (row + step) * d + f)
                    low, high = vr_min(x, low), vr_max(x, high)
                    poison = vr_add(poison, vr_sub(x, x))
                vr_store(own + f, low)
                vr_store(own + padded + f, high)
                vr_store(own + 2 * padded + f, poison)
            start += step

    cdef void finish(self) noexcept nogil:
        cdef Py_ssize_t rank, f
        cdef const real* own
        self.is_finite = True
        for rank in range(self.n_ranges):
            own = self.ranges + 3 * rank * self.padded
            for f in range(self.rows.shape[1]):
                # Adding 0 turns -0 into 0: which of the two came first depends on the threads.
                self.low[f] = min(self.low[f], own[f]) + 0
                self.high[f] = max(self.high[f], own[self.padded + f]) + 0
                self.is_finite &= own[2 * self.padded + f] == 0


def count_gappy_rows(const real[:, :] rows, Py_ssize_t count):
    """How many of `count` scattered rows have a NaN, in up to 64 of their columns."""
    cdef Py_ssize_t i, row, f, n_gappy = 0
    cdef bint is_gappy
    for i in range(count):
        row, is_gappy = <Py_ssize_t>(scramble(i) % <uint64_t>rows.shape[0]), False
        for f in range(0, rows.shape[1], 1 + rows.shape[1] // 64):
            is_gappy |= rows[row, f] != rows[row, f]
        n_gappy += is_gappy
    return n_gappy


def add_moments(
    const real[:, ::1] rows, const double[::1] weights, const double[::1] centre,
    const double[::1] factors, double[:, ::1] moments,
):
    """Add the weighted sums of 1, y and y * y, for y = (rows - centre) * factors, skipping NaN."""
    cdef Py_ssize_t row, f, d = rows.shape[1]
    cdef double* sums = &moments[0, 0]
    cdef Py_ssize_t width = moments.shape[1]  # a whole number of packs
    cdef vd x, y, weight
    with nogil:
        for row in range(rows.shape[0]):
            for f in range(0, d, 8):
                x = load_doubles(&rows[row, f], d - f)
                y = vd_sub(x, vd_load_some(&centre[f], min(8, d - f)))
                y = vd_if_known(x, vd_mul(y, vd_load_some(&factors[f], min(8, d - f))))
                weight = vd_if_known(x, vd_all(1 if weights is None else weights[row]))
                add_to(sums + f, weight, vd_all(1))
                add_to(sums + width + f, weight, y)
                add_to(sums + 2 * width + f, weight, vd_mul(y, y))


cdef inline void add_to(double* total, vd weight, vd x) noexcept nogil:
    vd_store(total, vd_fma(weight, x, vd_load(total)))

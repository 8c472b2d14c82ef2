# The two ends of a batch epoch: sums by unit, and their means.

cdef double LEAST_MASS = 1e-100  # below this, the sums may have underflowed


cdef inline void add_row(
    double* total, const real* x, Py_ssize_t d, vd weight, vd one_hot, Py_ssize_t second_half,
    const real* coming,
) noexcept nogil:
    """With a `second_half`, skip NaN, and keep each feature's weight that many columns on."""
    cdef Py_ssize_t f = 0
    cdef vd values
    while True:
        if f + 8 <= d:
            values = vd_load_reals(x + f)
        else:
            values = vd_add(vd_load_some_reals(x + f, d % 8), one_hot)
        if coming != NULL:
            prefetch(coming + f)
        add_to(total + f, weight, vd_if_known(values, values) if second_half else values)
        if second_half:
            add_to(total + second_half + f, weight, vd_if_known(values, vd_all(1)))
        f += 8
        if f > d:
            return


@cython.final
cdef class Adding(Task):
    """Adds each weighted row to its unit's sums, in an order that the threads do not change.

    `sums` has a column for each feature and one for the weight, rounded up to a whole pack.
    For rows with gaps it has as many again, for the weight behind each feature's sum.

    With a `part_size`, the items are rows, and each part of them has sums of its own. Otherwise
    they are `n_shares` shares of the units, each of which reads through all the rows' units.
    """

    cdef Arena arena
    cdef const real[:, ::1] rows
    cdef const double[::1] weights
    cdef const Py_ssize_t[::1] units
    cdef double[:, ::1] sums
    cdef double* parts
    cdef Py_ssize_t size, second_half
    cdef double one_hot[8]

    def __cinit__(
        self, rows, weights, units, sums, double cost, Py_ssize_t part_size, Py_ssize_t n_shares
    ):
        self.rows, self.weights, self.units, self.sums = rows, weights, units, sums
        cdef Py_ssize_t n = self.rows.shape[0], d = self.rows.shape[1]
        self.size = self.sums.shape[0] * self.sums.shape[1]
        self.second_half, self.one_hot[d % 8] = self.sums.shape[1] - d // 8 * 8 - 8, 1
        if part_size:
            self.arena = Arena()
            self.parts = <double*>self.arena.take((n // part_size + 1) * self.size, sizeof(double))
            self.measure(n, cost, part_size)
        else:
            self.measure(n_shares, n * cost / n_shares, 1)

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        if self.second_half:
            self.add(start, stop, self.second_half)
        else:
            self.add(start, stop, 0)

    cdef inline void add(
        self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t second_half
    ) noexcept nogil:
        cdef Py_ssize_t first, i, row, count, n = self.rows.shape[0], d = self.rows.shape[1]
        cdef Py_ssize_t width = self.sums.shape[1], lead = 1 + 1024 // d
        cdef const real* rows = &self.rows[0, 0]
        cdef const Py_ssize_t* units = &self.units[0]
        cdef const double* weights = NULL if self.weights is None else <double*>&self.weights[0]
        cdef double* sums = &self.sums[0, 0]
        cdef vd one_hot = vd_load(self.one_hot)
        cdef int32_t chosen[512]
        while self.parts != NULL and start < stop:
            i = start // self.multiple
            sums, count = self.parts + i * self.size, min(stop, (i + 1) * self.multiple)
            for row in range(start, count):
                if units[row] < 0:
                    continue
                add_row(
                    sums + units[row] * width, rows + row * d, d,
                    vd_all(1 if weights == NULL else weights[row]), one_hot, second_half, NULL,
                )
            start = count
        start, stop = self.sums.shape[0] * start // self.n, self.sums.shape[0] * stop // self.n
        for first in range(0, n if start < stop else 0, 512):
            count = 0
            for row in range(first, min(first + 512, n)):
                chosen[count] = <int32_t>(row - first)
                count += <size_t>(units[row] - start) < <size_t>(stop - start)
            for i in range(count):
                row = first + chosen[i]
                add_row(
                    sums + units[row] * width, rows + row * d, d,
                    vd_all(1 if weights == NULL else weights[row]), one_hot, second_half,
                    rows + d * (first + chosen[i + lead] if i + lead < count else row + 2 * lead),
                )

    cdef void finish(self) noexcept nogil:
        cdef Py_ssize_t part, i
        for part in range(0 if self.parts == NULL else (self.n - 1) // self.multiple + 1):
            for i in range(0, self.size, 8):
                add_to(&self.sums[0, 0] + i, vd_all(1), vd_load(self.parts + part * self.size + i))


@cython.final
cdef class Averaging(Task):
    """Gives each unit its sums over their mass, or where there is no mass its `weights`.

    After the features' sums comes one mass for them all, or one for each. A mean lies in the rows'
    range, so clipping to that only undoes rounding.
    """

    cdef const double[:, ::view.contiguous] sums
    cdef const double[::1] low, high
    cdef const real[:, ::1] weights
    cdef real[:, ::1] out

    def __cinit__(self, sums, low, high, weights, out):
        self.sums, self.low, self.high, self.weights, self.out = sums, low, high, weights, out
        self.measure(self.out.shape[0], 10 + self.out.shape[1], 1)

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        cdef Py_ssize_t unit, f, d = self.out.shape[1], whole = d // 8 * 8
        for unit in range(start, stop):
            for f in range(0, whole, 8):
                self.average(unit, f, 8)
            if whole < d:
                self.average(unit, whole, d % 8)

    cdef inline void average(self, Py_ssize_t unit, Py_ssize_t f, int n) noexcept nogil:
        cdef Py_ssize_t d = self.out.shape[1]
        cdef const double* sums = &self.sums[unit, 0]
        cdef bint each = self.sums.shape[1] > d + 1
        cdef vd mass = vd_load_some(sums + d + f, n) if each else vd_all(sums[d])
        cdef vd mean = vd_div(vd_load_some(sums + f, n), mass)
        mean = vd_min(vd_max(mean, vd_load_some(&self.low[f], n)), vd_load_some(&self.high[f], n))
        if vd_at_most(mass, vd_all(LEAST_MASS)):
            mean = vd_if_less(vd_all(LEAST_MASS), mass, mean, load_doubles(&self.weights[unit, f], n))
        store_reals(&self.out[unit, f], mean, n)

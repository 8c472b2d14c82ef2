# The two ends of a batch epoch: sums by unit, and their means.

cdef double LEAST_MASS = 1e-100  # below this, the sums may have underflowed


cdef inline void add_pack(double* total, vd weight, vd x, Py_ssize_t second_half) noexcept nogil:
    """With a `second_half`, skip NaN, and keep each feature's weight that many columns on."""
    add_to(total, weight, vd_if_known(x, x) if second_half else x)
    if second_half:
        add_to(total + second_half, weight, vd_if_known(x, vd_all(1)))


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
        cdef Py_ssize_t part, end, n = self.rows.shape[0], m = self.sums.shape[0]
        if self.parts == NULL:
            self.add(&self.sums[0, 0], 0, n, m * start // self.n, m * stop // self.n)
            return
        for part in range(start // self.multiple, (stop - 1) // self.multiple + 1):
            end = min(stop, (part + 1) * self.multiple)
            self.add(self.parts + part * self.size, start, end, 0, m)
            start = end

    cdef void add(
        self, double* sums, Py_ssize_t start, Py_ssize_t stop, size_t first_unit, size_t last_unit
    ) noexcept nogil:
        """Add those rows in a range whose units are in a range."""
        cdef Py_ssize_t first, row, count
        cdef const Py_ssize_t* units = &self.units[0]
        cdef int32_t chosen[512]
        for first in range(start, stop, 512):
            count = 0
            for row in range(first, min(first + 512, stop)):
                chosen[count] = <int32_t>(row - first)
                count += <size_t>units[row] - first_unit < last_unit - first_unit
            if self.second_half:
                self.add_chosen(sums, first, chosen, count, self.second_half)
            else:
                self.add_chosen(sums, first, chosen, count, 0)

    cdef inline void add_chosen(
        self, double* sums, Py_ssize_t first, const int32_t* chosen, Py_ssize_t count,
        Py_ssize_t second_half,
    ) noexcept nogil:
        cdef Py_ssize_t i, f, d = self.rows.shape[1], width = self.sums.shape[1]
        cdef Py_ssize_t whole = d // 8 * 8, lead = 1 + 1024 // d
        cdef const real* rows = &self.rows[first, 0]
        cdef const Py_ssize_t* units = &self.units[first]
        cdef const double* weights = NULL if self.weights is None else <double*>&self.weights[first]
        cdef const real* x
        cdef const real* coming
        cdef double* total
        cdef vd weight, last, one_hot = vd_load(self.one_hot)
        for i in range(count):
            x, total = rows + chosen[i] * d, sums + units[chosen[i]] * width
            coming = rows + d * (chosen[i + lead] if i + lead < count else chosen[i] + 2 * lead)
            weight = vd_all(1 if weights == NULL else weights[chosen[i]])
            for f in range(0, whole, 8):
                prefetch(coming + f)
                add_pack(total + f, weight, vd_load_reals(x + f), second_half)
            last = vd_add(vd_load_some_reals(x + whole, d % 8), one_hot)
            add_pack(total + whole, weight, last, second_half)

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
        self.measure(self.out.shape[0], 10 + 1.5 * self.out.shape[1], 1)

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        cdef Py_ssize_t unit, f, d = self.out.shape[1]
        for unit in range(start, stop):
            for f in range(0, d - 7, 8):
                self.average(unit, f, 8)
            if d % 8:
                self.average(unit, d // 8 * 8, d % 8)

    cdef inline void average(self, Py_ssize_t unit, Py_ssize_t f, int n) noexcept nogil:
        cdef Py_ssize_t d = self.out.shape[1]
        cdef const double* sums = &self.sums[unit, 0]
        cdef bint each = self.sums.shape[1] > d + 1
        cdef vd mass = vd_load_some(sums + d + f, n) if each else vd_all(sums[d])
        cdef vd mean = vd_div(vd_load_some(sums + f, n), mass)
        mean = vd_min(vd_max(mean, vd_load_some(&self.low[f], n)), vd_load_some(&self.high[f], n))
        if vd_at_most(mass, vd_all(LEAST_MASS)):
            mean = vd_if_less(
                vd_all(LEAST_MASS), mass, mean, load_doubles(&self.weights[unit, f], n)
            )
        store_reals(&self.out[unit, f], mean, n)

# Passes over rows. Sums are float64 whatever the rows are.

def widen_range(const real[:, ::1] rows, real[::1] low, real[::1] high):
    """Stretch each column's range over the rows, passing over NaN; return whether all is finite."""
    cdef Py_ssize_t block, row, f, d = rows.shape[1], step = max(16, 4096 // d)
    cdef int n
    cdef vr x, lowest, highest, poison = vr_all(0)
    with nogil:
        block = 0
        while block < rows.shape[0]:
            for f from 0 <= f < d by LANES:
                n = <int>min(LANES, d - f)
                lowest, highest = vr_load_some(&low[f], n), vr_load_some(&high[f], n)
                for row in range(block, min(block + step, rows.shape[0])):
                    x = load_part(&rows[row, f], n)
                    lowest, highest = vr_min(x, lowest), vr_max(x, highest)
                    poison = vr_add(poison, vr_sub(x, x))
                vr_store_some(&low[f], lowest, n)
                vr_store_some(&high[f], highest, n)
            block += step
    return vr_sum(poison) == 0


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


cdef inline void add_known(double* total, Py_ssize_t width, vd weight, vd x) noexcept nogil:
    """With a `width`, skip NaN, and keep each feature's weight that many columns on."""
    add_to(total, weight, vd_if_known(x, x) if width else x)
    if width:
        add_to(total + width, weight, vd_if_known(x, vd_all(1)))


def add_by_unit(
    const real[:, ::1] rows, const double[::1] weights, const Py_ssize_t[::1] units,
    double[:, ::1] sums, size_t start, size_t stop,
):
    """Add the weighted rows of the units from `start` to `stop` to those units' sums.

    `sums` has a column for each feature and one for the weight, rounded up to a whole pack.
    For rows with gaps it has as many again, for the weight behind each feature's sum.
    """
    cdef Py_ssize_t first, i, row, count, f
    cdef Py_ssize_t n = rows.shape[0], d = rows.shape[1], whole = d // 8 * 8
    cdef Py_ssize_t second_half = sums.shape[1] - whole - 8
    cdef int32_t chosen[512]
    cdef double one_hot[8]
    cdef double* total
    cdef Py_ssize_t lead = 1 + 1024 // d  # rows fetched before they are needed
    cdef const real* x
    cdef const real* coming
    cdef vd weight, last
    for f in range(8):
        one_hot[f] = f == d % 8
    with nogil:
        for first in range(0, n, 512):
            count = 0
            for row in range(first, min(first + 512, n)):
                chosen[count] = <int32_t>(row - first)
                count += <size_t>units[row] - start < stop - start
            for i in range(count):
                row = first + chosen[i]
                x, total = &rows[row, 0], &sums[units[row], 0]
                coming = x + d * (chosen[i + lead] - chosen[i] if i + lead < count else 2 * lead)
                weight = vd_all(1 if weights is None else weights[row])
                for f in range(0, whole, 8):
                    prefetch(coming + f)
                    add_known(total + f, second_half, weight, vd_load_reals(x + f))
                last = vd_add(vd_load_some_reals(x + whole, d % 8), vd_load(one_hot))
                add_known(total + whole, second_half, weight, last)


def move_to_means(
    const double[:, ::1] sums, const double[::1] low, const double[::1] high,
    const real[:, ::1] weights, real[:, ::1] out, Py_ssize_t start, Py_ssize_t stop,
):
    """Give each unit its sums over their mass, or where there is no mass its `weights`.

    After the features' sums comes one mass for them all, or one for each. A mean lies in the rows'
    range, so clipping to that only undoes rounding.
    """
    cdef Py_ssize_t unit, f, d = weights.shape[1]
    cdef bint each = sums.shape[1] > d + 1
    cdef int n
    cdef vd mass, mean
    with nogil:
        for unit in range(start, stop):
            for f in range(0, d, 8):
                n = <int>min(8, d - f)
                mass = vd_load_some(&sums[unit, d + f], n) if each else vd_all(sums[unit, d])
                mean = vd_div(vd_load_some(&sums[unit, f], n), mass)
                mean = vd_min(vd_max(mean, vd_load_some(&low[f], n)), vd_load_some(&high[f], n))
                # Below this mass, the sums may have underflowed.
                mean = vd_if_less(vd_all(1e-100), mass, mean, load_doubles(&weights[unit, f], n))
                store_reals(&out[unit, f], mean, n)


def to_directions(const real[:, ::1] rows, const double[::1] factors, double[:, ::1] out):
    """Write the scaled rows at length 1 into the first columns of `out`; count the zero rows."""
    cdef Py_ssize_t row, f, d = rows.shape[1], n_zero = 0
    cdef const real* x
    cdef double length, largest, gain
    with nogil:
        for row in range(rows.shape[0]):
            x, gain = &rows[row, 0], 1
            length = scale_row(x, &factors[0], gain, d, NULL)
            if not 1e-200 < length < 1e200:
                largest = 0
                for f in range(d):
                    largest = max(largest, fabs(x[f] * factors[f]))
                gain = gain_for(largest)
                length = scale_row(x, &factors[0], gain, d, NULL)
            n_zero += length == 0
            scale_row(x, &factors[0], gain / sqrt(length) if length else 0, d, &out[row, 0])
    return n_zero


cdef inline double scale_row(
    const real* x, const double* factors, double gain, Py_ssize_t d, double* out
) noexcept nogil:
    """The squared length of x * factors * gain, which is also stored if there is an `out`."""
    cdef Py_ssize_t f, whole = d // 8 * 8
    cdef vd y, total = vd_all(0)
    for f in range(0, whole, 8):
        y = vd_mul(vd_mul(vd_load_reals(x + f), vd_load(factors + f)), vd_all(gain))
        total = vd_fma(y, y, total)
        if out != NULL:
            vd_store(out + f, y)
    if whole < d:
        y = vd_mul(vd_load_some_reals(x + whole, d % 8), vd_load_some(factors + whole, d % 8))
        y = vd_mul(y, vd_all(gain))
        total = vd_fma(y, y, total)
        if out != NULL:
            vd_store_some(out + whole, y, d % 8)
    return vd_sum(total)

# Rows in another layout or form than a search reads.

@cython.final
cdef class Columns(Source):
    """A table that is stored by column, as a data frame is. It is given transposed."""

    cdef const real[:, ::view.contiguous] columns

    def __cinit__(self, columns):
        self.columns = columns
        self.n_rows, self.row_bytes = self.columns.shape[1], self.columns.shape[0] * sizeof(real)

    cdef void read(self, Py_ssize_t start, Py_ssize_t n, void* out) noexcept nogil:
        cdef Py_ssize_t block, f, count, d = self.columns.shape[0]
        for block in range(0, n, 256):
            count = min(256, n - block)
            for f from 0 <= f <= d - LANES by LANES:
                self.copy(f, LANES, start + block, count, <real*>out + block * d)
            if d % LANES:
                self.copy(d - d % LANES, d % LANES, start + block, count, <real*>out + block * d)

    cdef inline void copy(
        self, Py_ssize_t f, int width, Py_ssize_t start, Py_ssize_t n, real* out
    ) noexcept nogil:
        cdef Py_ssize_t row, i, d = self.columns.shape[0]
        cdef Py_ssize_t pitch = self.columns.strides[0] // <Py_ssize_t>sizeof(real)
        cdef const real* source = &self.columns[f, start]
        cdef Py_ssize_t ahead = LANES * pitch if f + LANES < d else n - f * pitch  # the next copy
        cdef vr packs[LANES]
        for row from 0 <= row < n by LANES:
            for i in range(LANES):
                prefetch(source + i * pitch + row + ahead)
                packs[i] = load_part(source + min(i, width - 1) * pitch + row, n - row)
            vr_transpose(packs)
            for i in range(LANES):
                if row + i < n:
                    vr_store_some(out + (row + i) * d + f, packs[i], width)

    def fill(self, real[:, ::1] out, Py_ssize_t start, Py_ssize_t stop):
        with nogil:
            self.read(start, stop - start, &out[start, 0])


@cython.final
cdef class Directions(Source):
    """Scaled rows at length 1, in float64, padded with zeros to `width`.

    Half the squared distance between two of them is 1 - cosine, and keeps small angles.
    """

    cdef const real[:, ::1] rows
    cdef const double[::1] factors
    cdef Py_ssize_t width

    def __cinit__(self, rows, factors, Py_ssize_t width):
        self.rows, self.factors, self.width = rows, factors, width
        self.n_rows, self.row_bytes = self.rows.shape[0], width * sizeof(double)

    cdef void read(self, Py_ssize_t start, Py_ssize_t n, void* out) noexcept nogil:
        cdef Py_ssize_t first, i, count, d = self.rows.shape[1], width = self.width
        cdef const double* factors = &self.factors[0]
        cdef const real* rows
        cdef double lengths[16]
        cdef double gains[16]
        # The lengths of several rows are taken first, since each is a long wait.
        for first in range(0, n, 16):
            rows, count = &self.rows[start + first, 0], min(16, n - first)
            for i in range(count):
                lengths[i] = scale_row(rows + i * d, factors, 1, d, NULL)
            for i in range(count):
                gains[i] = 1 / sqrt(lengths[i])
            for i in range(count):
                if not 1e-200 < lengths[i] < 1e200:
                    gains[i] = extreme_gain(rows + i * d, factors, d)
                scale_row(rows + i * d, factors, gains[i], d, <double*>out + (first + i) * width)
            for i in range(count if width > d else 0):
                (<double*>out)[(first + i) * width + d] = 0

    cdef void amend(
        self, const void* rows, Py_ssize_t n, Py_ssize_t k, Py_ssize_t* units, double* distances
    ) noexcept nogil:
        cdef Py_ssize_t row, i, f
        cdef const double* direction
        for i in range(0 if distances == NULL else n * k):
            distances[i] *= distances[i] / 2
        for row in range(n):
            direction, f = <const double*>rows + row * self.width, 0
            while f < self.width and direction[f] == 0:
                f += 1
            for i in range(k if f == self.width else 0):  # at right angles to every unit
                units[row * k + i] = i
                if distances != NULL:
                    distances[row * k + i] = 1

    def fill(self, double[:, ::1] out):
        with nogil:
            self.read(0, self.n_rows, &out[0, 0])


cdef double extreme_gain(const real* x, const double* factors, Py_ssize_t d) noexcept nogil:
    """What brings a row to length 1 when its square is out of range; 0 for a row of zeros."""
    cdef Py_ssize_t f
    cdef double largest = 0
    for f in range(d):
        largest = max(largest, fabs(x[f] * factors[f]))
    cdef double gain = gain_for(largest), length = scale_row(x, factors, gain, d, NULL)
    return gain / sqrt(length) if length else 0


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
            prefetch(x + 32 * d + f)
    if whole < d:
        y = vd_mul(vd_load_some_reals(x + whole, d % 8), vd_load_some(factors + whole, d % 8))
        y = vd_mul(y, vd_all(gain))
        total = vd_fma(y, y, total)
        if out != NULL:
            vd_store_some(out + whole, y, d % 8)
    return vd_sum(total)

# Matrix products. BLAS is avoided because its idle threads spin on the cores that the next search
# needs, and because its sums depend on its thread count.

cdef inline Py_ssize_t list_columns(
    const real** rows, Py_ssize_t start, Py_ssize_t stop, int32_t* columns
) noexcept nogil:
    """List the columns from `start` to `stop` in which any of ROWS rows is not zero."""
    cdef Py_ssize_t first, r, count = 0
    cdef int n
    cdef vr largest
    for first from start <= first < stop by LANES:
        n, largest = <int>min(LANES, stop - first), vr_all(0)
        for r in range(ROWS):
            largest = vr_max(largest, vr_abs(load_part(rows[r] + first, n)))
        count += list_bits(~vr_at_most(largest, vr_all(0)), first, n, columns + count)
    return count


cdef inline Py_ssize_t list_bits(
    unsigned bits, Py_ssize_t first, int n, int32_t* columns
) noexcept nogil:
    cdef Py_ssize_t lane, count = 0
    if bits & ((1 << n) - 1):
        for lane in range(n):
            columns[count] = <int32_t>(first + lane)
            count += bits >> lane & 1
    return count


cdef inline void combine_strip(
    const real** rows, const int32_t* columns, Py_ssize_t count, const real* b, Py_ssize_t width,
    real* out, Py_ssize_t out_width, Py_ssize_t n_rows, int n,
) noexcept nogil:
    cdef vr totals[ROWS]
    cdef vr strip
    cdef Py_ssize_t i, r, column
    for r in range(ROWS):
        totals[r] = vr_all(0)
    for i in range(count):
        column = columns[i]
        strip = load_part(b + column * width, n)
        for r in range(ROWS):
            totals[r] = vr_fma(vr_all(rows[r][column]), strip, totals[r])
    for r in range(ROWS):
        if r < n_rows and n == LANES:
            vr_store(out + r * out_width, totals[r])
        elif r < n_rows:
            vr_store_some(out + r * out_width, totals[r], n)


cdef void combine(
    const real** rows, const int32_t* columns, Py_ssize_t count, const real* b, Py_ssize_t width,
    real* out, Py_ssize_t n_rows, Py_ssize_t start, Py_ssize_t stop,
) noexcept nogil:
    """out[r, start:stop] = sum over the listed c of rows[r][c] * b[c, start:stop], r < n_rows."""
    while start + LANES <= stop:
        combine_strip(rows, columns, count, b + start, width, out + start, width, n_rows, LANES)
        start += LANES
    if start < stop:
        combine_strip(
            rows, columns, count, b + start, width, out + start, width, n_rows, stop - start
        )


@cython.final
cdef class Product(Task):
    """out = a @ b. An item is ROWS rows of a panel of columns, few enough to stay in the cache."""

    cdef Arena arena
    cdef const real[:, ::view.contiguous] a
    cdef const real[:, ::1] b
    cdef real[:, ::1] out
    cdef int32_t* columns
    cdef Py_ssize_t panel, n_groups

    def __cinit__(self, a, b, out):
        self.arena, self.a, self.b, self.out = Arena(), a, b, out
        cdef Py_ssize_t i, depth = self.b.shape[0], width = self.b.shape[1]
        self.columns = <int32_t*>self.arena.take(depth, sizeof(int32_t))
        for i in range(depth):
            self.columns[i] = <int32_t>i
        self.panel = min(round_up(max(1, width), 16), 16 * max(1, min(16, 2000 // max(1, depth))))
        self.n_groups = round_up(self.a.shape[0], ROWS) // ROWS
        self.measure(
            self.n_groups * (round_up(width, self.panel) // self.panel),
            0.6 * ROWS * depth * self.panel / LANES, 1,
        )

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        cdef Py_ssize_t at, left, row, r, n, width = self.b.shape[1]
        cdef const real* rows[ROWS]
        for at in range(start, stop):
            left, row = at // self.n_groups * self.panel, at % self.n_groups * ROWS
            n = min(ROWS, self.a.shape[0] - row)
            for r in range(ROWS):
                rows[r] = &self.a[row + min(r, n - 1), 0]
            combine(
                rows, self.columns, self.b.shape[0], &self.b[0, 0], width, &self.out[row, 0], n,
                left, min(left + self.panel, width),
            )


cdef inline double dot_doubles(const double* a, const double* b, Py_ssize_t d) noexcept nogil:
    cdef Py_ssize_t t, f = 0
    cdef vd totals[4]
    for t in range(4):
        totals[t] = vd_all(0)
    while f + 32 <= d:
        for t in range(4):
            totals[t] = vd_fma(vd_load(a + f), vd_load(b + f), totals[t])
            f += 8
    while f < d:
        t = min(8, d - f)
        totals[0] = vd_fma(vd_load_some(a + f, t), vd_load_some(b + f, t), totals[0])
        f += 8
    return vd_sum(vd_add(vd_add(totals[0], totals[1]), vd_add(totals[2], totals[3])))


def orthonormalise(double[:, ::1] rows, Py_ssize_t start):
    """Gram-Schmidt on the rows from `start` on. A row that adds no direction becomes zero."""
    cdef Py_ssize_t i, j, f, d = rows.shape[1], whole = d // 8 * 8
    cdef double* row
    cdef const double* earlier
    cdef double along, length, before
    cdef vd part
    cdef int _pass
    with nogil:
        for i in range(start, rows.shape[0]):
            row = &rows[i, 0]
            before = length = dot_doubles(row, row, d)
            for _pass in range(2):  # the second pass removes what rounding left in the first
                for j in range(i):
                    earlier = &rows[j, 0]
                    along = dot_doubles(row, earlier, d)
                    for f in range(0, whole, 8):
                        part = vd_mul(vd_all(along), vd_load(earlier + f))
                        vd_store(row + f, vd_sub(vd_load(row + f), part))
                    for f in range(whole, d):
                        row[f] -= along * earlier[f]
                length = dot_doubles(row, row, d)
                if length > 1e-4 * before:
                    break
            along = 1 / sqrt(length) if length > 1e-20 * before + 1e-280 else 0
            for f in range(d):
                row[f] *= along


def centre_sample(
    const real[:, ::1] rows, const Py_ssize_t[::1] numbers, const double[::1] factors,
    float[:, ::1] out,
):
    """Some rows, centred and scaled so that their squares add up to 1; or else zeros."""
    cdef Py_ssize_t i, f, n = numbers.shape[0], d = rows.shape[1]
    cdef Arena arena = Arena()
    cdef real* mean = <real*>arena.take(d, sizeof(real))
    cdef real* scale = <real*>arena.take(d, sizeof(real))
    cdef const real* row
    cdef const real* first = &rows[numbers[0], 0]
    cdef vr gap
    cdef double spread = 0, gain
    with nogil:
        for i in range(n):
            row = &rows[numbers[i], 0]
            for f from 0 <= f < d by LANES:
                gap = vr_sub(load_part(row + f, d - f), load_part(first + f, d - f))
                vr_store(mean + f, vr_fma(gap, vr_all(1.0 / n), vr_load(mean + f)))
                vr_store(scale + f, vr_max(vr_load(scale + f), vr_abs(gap)))
        for f in range(d):
            spread = max(spread, scale[f] * factors[f])
        for f in range(d):
            scale[f] = <real>(factors[f] / spread)
        for i in range(n):
            row = &rows[numbers[i], 0]
            for f in range(d):
                out[i, f] = <float>((row[f] - first[f] - mean[f]) * scale[f])
        gain = 1 / sqrt(sum_of_squares(&out[0, 0], n * d))
        for i in range(n):
            for f in range(d):
                out[i, f] = out[i, f] * <float>gain if 0 < gain < INFINITY else 0


cdef inline float sum_of_squares(const float* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    cdef vf values, total = vf_all(0)
    for i from 0 <= i < n by 16:
        values = vf_load_some(x + i, <int>min(16, n - i))
        total = vf_fma(values, values, total)
    return vf_sum(total)

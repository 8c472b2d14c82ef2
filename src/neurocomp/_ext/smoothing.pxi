# out[u] = sum over all units v of h(u, v) * sums[v], given h at each of a lattice's levels.

cdef double NEGLIGIBLE = 1e-120  # the product of two larger shares is not denormal


@cython.final
cdef class Spreading(Task):
    """For any lattice and neighbourhood. Its items are units."""

    cdef Arena arena
    cdef Neighbourhood neighbourhood
    cdef const real[:, ::1] sums
    cdef real[:, ::1] out
    cdef Py_ssize_t room
    cdef real* shares
    cdef int32_t* columns

    def __cinit__(self, Neighbourhood neighbourhood, const double[::1] h, sums, out):
        self.arena, self.neighbourhood, self.sums, self.out = Arena(), neighbourhood, sums, out
        cdef Py_ssize_t m = self.sums.shape[0]
        neighbourhood.set_table(&h[0], NEGLIGIBLE, m)
        self.room = round_up(m, LANES) + LANES
        self.measure(m, m * (1 + self.sums.shape[1] / 12.0), ROWS)

    cdef int prepare(self, Py_ssize_t n_threads) except -1:
        self.shares = <real*>self.arena.take(n_threads * ROWS * self.room, sizeof(real))
        self.columns = <int32_t*>self.arena.take(n_threads * self.room, sizeof(int32_t))
        return 0

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        cdef Py_ssize_t first, r, line, count, width = self.sums.shape[1]
        cdef Py_ssize_t length = self.neighbourhood.length, stride = self.neighbourhood.stride
        cdef real* shares = self.shares + rank * ROWS * self.room
        cdef int32_t* columns = self.columns + rank * self.room
        cdef const real* rows[ROWS]
        cdef Py_ssize_t origins[ROWS]
        cdef Py_ssize_t tops[ROWS]
        cdef bint active
        for first from start <= first < stop by ROWS:
            count = 0
            for r in range(ROWS):
                rows[r] = shares + r * self.room
                origins[r] = self.neighbourhood.origins[min(first + r, stop - 1)]
                tops[r] = origins[r] // stride
            for line in range(self.neighbourhood.n_lines):
                active = not self.neighbourhood.is_expanded
                for r in range(0 if active else ROWS):
                    active |= self.neighbourhood.active[tops[r] + line]
                if not active:
                    continue
                for r in range(ROWS):
                    self.neighbourhood.copy_shares(
                        shares + r * self.room + line * length, origins[r] + line * stride, length
                    )
                count += list_columns(rows, line * length, (line + 1) * length, columns + count)
            combine(
                rows, columns, count, &self.sums[0, 0], width, &self.out[first, 0], stop - first,
                0, width,
            )


cdef struct Factor:
    const real* values  # by offset, which may be negative
    Py_ssize_t reach  # beyond which they are 0


cdef inline Factor factor_of(const real* values, Py_ssize_t side) noexcept nogil:
    cdef Py_ssize_t reach = side - 1
    values += side - 1
    while reach and values[reach] == 0 and values[-reach] == 0:
        reach -= 1
    return Factor(<real*>values, reach)


cdef inline void convolve(
    Factor factor, const int32_t* places, Py_ssize_t count, const real* source, Py_ssize_t width,
    real* out, Py_ssize_t out_width, Py_ssize_t first, Py_ssize_t side, Py_ssize_t step, int n,
) noexcept nogil:
    """out[i] = sum over listed j of factor[j - i] * source[j], in `n` lanes, every `step`."""
    cdef const real* rows[ROWS]
    cdef Py_ssize_t r, n_rows, low = 0, high = 0
    while first < side:
        n_rows = min(ROWS, (side - first + step - 1) // step)
        for r in range(ROWS):
            rows[r] = factor.values - first - min(r, n_rows - 1) * step
        while low < count and places[low] < first - factor.reach:
            low += 1
        while high < count and places[high] < first + ROWS * step + factor.reach:
            high += 1
        combine_strip(
            rows, places + low, high - low, source, width, out + first * out_width,
            step * out_width, n_rows, n,
        )
        first += ROWS * step


@cython.final
cdef class Separating(Task):
    """For a grid on which h is a function of the row offset times one of the column offset.

    A Gaussian is. On hexagons both depend on the parity of the unit's row, and the second on the
    offset's too. The items are packs of columns of the sums, so `out` may be `sums` itself.
    """

    cdef Arena arena
    cdef const real[:, ::view.contiguous] sums
    cdef real[:, ::view.contiguous] out
    cdef Py_ssize_t n_rows, n_cols, n_parities
    cdef Factor down[2]
    cdef Factor across[2][2]
    cdef readonly bint applies
    cdef real* halfway
    cdef int32_t* places

    def __cinit__(self, const int32_t[:, ::1] index, Py_ssize_t n_rows, const double[::1] h):
        cdef Py_ssize_t parity, i, j, height = 2 * n_rows - 1, width = index.shape[1]
        cdef real* down
        cdef real* across
        cdef double middle, value, error
        self.arena, self.n_rows, self.n_cols = Arena(), n_rows, width // 2 + 1
        self.n_parities, self.applies = index.shape[0] // height, True
        for parity in range(self.n_parities):
            down = <real*>self.arena.take(height + 2 * width, sizeof(real))
            for i in range(height):
                down[i] = felt(h[index[parity * height + i, width // 2]])
            self.down[parity] = factor_of(down, n_rows)
            for i in range(self.n_parities):
                across, middle = down + height + i * width, down[n_rows - 1 + i]
                for j in range(width):
                    value = felt(h[index[parity * height + n_rows - 1 + i, j]])
                    across[j] = value / middle if middle else value
                self.across[parity][i] = factor_of(across, self.n_cols)
            for i in range(height):
                across = down + height + (i + n_rows - 1) % self.n_parities * width
                for j in range(width):
                    value = h[index[parity * height + i, j]]
                    error = fabs(down[i] * across[j] - value)
                    self.applies &= error <= 1e-11 * fabs(value) + 2 * NEGLIGIBLE
                if not self.applies:
                    return

    def on(self, sums, out):
        self.sums, self.out = sums, out
        self.measure(
            round_up(self.sums.shape[1], LANES) // LANES,
            self.sums.shape[0] * (15 + 0.6 * (self.n_rows + self.n_parities * self.n_cols)), 1,
        )
        return self

    cdef int prepare(self, Py_ssize_t n_threads) except -1:
        cdef Py_ssize_t size = n_threads * self.n_parities * self.sums.shape[0]
        self.halfway = <real*>self.arena.take(size, sizeof(vr))
        self.places = <int32_t*>self.arena.take(n_threads * (self.n_rows + self.n_cols + 16), 4)
        return 0

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        cdef Py_ssize_t f, width = self.sums.shape[1]
        for f from start * LANES <= f < stop * LANES by LANES:
            if f + LANES <= width:
                self.smooth(f, LANES, rank)
            else:
                self.smooth(f, <int>(width - f), rank)

    cdef inline void smooth(self, Py_ssize_t f, int n, Py_ssize_t rank) noexcept nogil:
        cdef Py_ssize_t row, col, parity, count, n_filled = 0
        cdef Py_ssize_t n_rows = self.n_rows, n_cols = self.n_cols, n_parities = self.n_parities
        cdef Py_ssize_t width = self.sums.strides[0] // sizeof(real)
        cdef Py_ssize_t out_width = self.out.strides[0] // sizeof(real)
        cdef Py_ssize_t size = n_rows * n_cols * LANES
        cdef real* halfway = self.halfway + rank * n_parities * size  # (parity, col, row)
        cdef int32_t* filled_rows = self.places + rank * (n_rows + n_cols + 16)
        cdef int32_t* filled = filled_rows + n_rows
        cdef const real* line
        for row in range(n_rows):
            line, count = &self.sums[row * n_cols, f], 0
            for col in range(n_cols):
                prefetch(line + col * width + LANES)
                filled[count] = <int32_t>col
                count += vr_at_most(vr_abs(load_part(line + col * width, n)), vr_all(0)) + 1 != (
                    1 << LANES
                )
            filled_rows[n_filled] = <int32_t>row
            n_filled += count > 0
            for parity in range(n_parities if count else 0):
                convolve(
                    self.across[parity][(row + parity) % n_parities], filled, count, line, width,
                    halfway + parity * size + row * LANES, n_rows * LANES, 0, n_cols, 1, n,
                )
        for col in range(n_cols):
            for parity in range(n_parities):
                convolve(
                    self.down[parity], filled_rows, n_filled,
                    halfway + parity * size + col * n_rows * LANES, LANES, &self.out[col, f],
                    n_cols * out_width, parity, n_rows, n_parities, n,
                )


cdef inline double felt(double share) noexcept nogil:
    return share if fabs(share) >= NEGLIGIBLE else 0

# Turns a neighbourhood, tabulated over a lattice's distinct distances, into a share for each unit.
#
# The units lie in lines of equal length. From unit u, the distances to line i are the levels named
# by index[origins[u] + i * stride:][:length]. On a regular lattice `index` is one small table of
# offsets that all units share; on any other there is one line, and a row of `index` for each unit.

@cython.final
cdef class Neighbourhood:
    cdef Arena arena
    cdef const int32_t[:, ::1] index
    cdef const Py_ssize_t[::1] origins
    cdef Py_ssize_t n_lines, length, stride, n_levels
    cdef real* table
    cdef real* expanded  # table[index], when it is used often enough to repay looking it all up
    cdef uint8_t* active  # whether a row of `expanded` has anything but zeros
    cdef bint is_expanded

    def __init__(
        self, const int32_t[:, ::1] index, const Py_ssize_t[::1] origins, Py_ssize_t n_lines,
        Py_ssize_t n_levels,
    ):
        self.arena = Arena()
        self.index, self.origins, self.n_lines, self.n_levels = index, origins, n_lines, n_levels
        self.length, self.stride = origins.shape[0] // n_lines, index.shape[1]
        self.table = <real*>self.arena.take(n_levels, sizeof(real))
        if index.shape[0] * self.stride <= max(8 * origins.shape[0], 1 << 16):
            self.expanded = <real*>self.arena.take(index.shape[0] * self.stride, sizeof(real))
            self.active = <uint8_t*>self.arena.take(index.shape[0], 1)

    cdef void set_table(self, const double* table, double floor, Py_ssize_t n_uses) noexcept nogil:
        """Take a value for each level. Those below `floor` become 0, which keeps denormals out."""
        cdef Py_ssize_t i, j, size = self.index.shape[0] * self.stride
        cdef real* row
        cdef uint8_t active
        for i in range(self.n_levels):
            self.table[i] = <real>(table[i] if fabs(table[i]) >= floor else 0)
        self.is_expanded = self.expanded != NULL and size < n_uses * self.origins.shape[0]
        for i in range(self.index.shape[0] if self.is_expanded else 0):
            row, active = self.expanded + i * self.stride, False
            look_up(self.table, &self.index[i, 0], self.stride, row)
            for j in range(self.stride):
                active |= row[j] != 0
            self.active[i] = active

    cdef inline void fill_line(self, real* shares, Py_ssize_t at) noexcept nogil:
        """Write one line's shares, and up to a pack of others after them."""
        cdef Py_ssize_t j
        cdef const real* source = self.expanded + at
        if self.is_expanded:
            for j from 0 <= j < self.length by LANES:
                vr_store(shares + j, vr_load(source + j))
        else:
            look_up(self.table, &self.index[0, 0] + at, self.length, shares)

    cdef inline void fill(self, real* shares, Py_ssize_t winner) noexcept nogil:
        cdef Py_ssize_t line
        for line in range(self.n_lines):
            self.fill_line(shares + line * self.length, self.origins[winner] + line * self.stride)
        vr_store(shares + self.origins.shape[0], vr_all(0))

    def use(self, const double[::1] table):
        """Set the table for `spread`."""
        self.set_table(&table[0], 0, self.origins.shape[0])

    def spread(self, const real[:, ::1] sums, real[:, ::1] out, Py_ssize_t start, Py_ssize_t stop):
        """out[u] = sum over all units v of h(u, v) * sums[v], for u from `start` to `stop`."""
        cdef Py_ssize_t first, r, line, count, room = self.origins.shape[0] + LANES
        cdef Arena arena = Arena()
        cdef real* shares = <real*>arena.take(ROWS * room, sizeof(real))
        cdef int32_t* columns = <int32_t*>arena.take(room, sizeof(int32_t))
        cdef const real* rows[ROWS]
        cdef Py_ssize_t origins[ROWS]
        cdef Py_ssize_t tops[ROWS]
        cdef bint active
        with nogil:
            for first from start <= first < stop by ROWS:
                count = 0
                for r in range(ROWS):
                    rows[r], origins[r] = shares + r * room, self.origins[min(first + r, stop - 1)]
                    tops[r] = origins[r] // self.stride
                for line in range(self.n_lines):
                    active = not self.is_expanded
                    for r in range(ROWS if self.is_expanded else 0):
                        active |= self.active[tops[r] + line]
                    if not active:
                        continue
                    for r in range(ROWS):
                        self.fill_line(
                            shares + r * room + line * self.length, origins[r] + line * self.stride
                        )
                    count += list_columns(
                        rows, line * self.length, (line + 1) * self.length, columns + count
                    )
                combine(
                    rows, columns, count, &sums[0, 0], sums.shape[1], &out[first, 0], stop - first
                )


cdef inline void look_up(
    const real* table, const int32_t* index, Py_ssize_t n, real* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = table[index[i]]

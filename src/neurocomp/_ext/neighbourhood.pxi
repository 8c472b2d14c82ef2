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
    cdef real* shares  # one for each unit, and zeros to the end of a Layer's tiles
    cdef real* expanded  # table[index], when it is used often enough to repay looking it all up
    cdef uint8_t* active  # whether a row of `expanded` may have anything but zeros
    cdef int32_t* nearest  # each row's lowest level
    cdef int32_t* twins  # for each row, an earlier one that equals it, or itself
    cdef bint is_expanded

    def __init__(
        self, const int32_t[:, ::1] index, const Py_ssize_t[::1] origins, Py_ssize_t n_lines,
        Py_ssize_t n_levels,
    ):
        self.arena = Arena()
        self.index, self.origins, self.n_lines, self.n_levels = index, origins, n_lines, n_levels
        self.length, self.stride = origins.shape[0] // n_lines, index.shape[1]
        self.table = <real*>self.arena.take(n_levels, sizeof(real))
        self.shares = <real*>self.arena.take(origins.shape[0] + 3 * LANES, sizeof(real))
        if index.shape[0] * self.stride <= max(8 * origins.shape[0], 1 << 16):
            self.expanded = <real*>self.arena.take(index.shape[0] * self.stride, sizeof(real))
            self.active = <uint8_t*>self.arena.take(index.shape[0], 1)
            self.nearest = <int32_t*>self.arena.take(index.shape[0], sizeof(int32_t))
            self.twins = <int32_t*>self.arena.take(index.shape[0], sizeof(int32_t))
            self.survey_rows()

    cdef void survey_rows(self) noexcept nogil:
        cdef Py_ssize_t i, j, twin, height = 2 * self.n_lines - 1
        for i in range(self.index.shape[0]):
            self.nearest[i] = self.index[i, 0]
            for j in range(self.stride):
                self.nearest[i] = min(self.nearest[i], self.index[i, j])
            twin = min(i, i - i % height + height - 1 - i % height)  # as far up as this is down
            j = memcmp(&self.index[i, 0], &self.index[twin, 0], self.stride * sizeof(int32_t))
            self.twins[i] = <int32_t>(i if j else twin)

    cdef void set_table(self, const double* table, double floor, Py_ssize_t n_uses) noexcept nogil:
        """Take a value for each level. Those below `floor` become 0, which keeps denormals out."""
        cdef Py_ssize_t i, reach = self.n_levels, size = self.index.shape[0] * self.stride
        cdef real* row
        for i in range(self.n_levels):
            self.table[i] = <real>(table[i] if fabs(table[i]) >= floor else 0)
        while reach and self.table[reach - 1] == 0:
            reach -= 1
        self.is_expanded = self.expanded != NULL and size < n_uses * self.origins.shape[0]
        for i in range(self.index.shape[0] if self.is_expanded else 0):
            row = self.expanded + i * self.stride
            if self.nearest[i] >= reach:
                memset(row, 0, self.active[i] * self.stride * sizeof(real))
            elif self.twins[i] < i:
                memcpy(row, self.expanded + self.twins[i] * self.stride, self.stride * sizeof(real))
            else:
                look_up(self.table, &self.index[i, 0], self.stride, row)
            self.active[i] = self.nearest[i] < reach

    cdef inline Py_ssize_t enter_stage(
        self, Py_ssize_t step, Py_ssize_t stage, const double[:, ::1] tables,
        const Py_ssize_t[::1] stage_ends,
    ) noexcept nogil:
        """Set the table in force at `step`, given the last step's stage or -1; return the stage."""
        if stage < 0 or step >= stage_ends[stage]:
            stage += 1
            while step >= stage_ends[stage]:
                stage += 1
            self.set_table(&tables[stage, 0], EPSILON / 4, stage_ends[stage] - step)
        return stage

    cdef inline void copy_shares(self, real* shares, Py_ssize_t at, Py_ssize_t n) noexcept nogil:
        """Write `n` shares from a place in `index`, and up to a pack of others after them."""
        cdef Py_ssize_t j
        cdef const real* source = self.expanded + at
        if self.is_expanded:
            for j from 0 <= j < n by LANES:
                vr_store(shares + j, vr_load(source + j))
        else:
            look_up(self.table, &self.index[0, 0] + at, n, shares)

    cdef inline void fill(self, Py_ssize_t winner, Py_ssize_t unit, Py_ssize_t stop) noexcept nogil:
        """Set the shares of the units from `unit` to `stop`."""
        cdef Py_ssize_t n, length = self.length, column = unit % length
        cdef Py_ssize_t at = self.origins[winner] + unit // length * self.stride
        stop = min(stop, self.origins.shape[0])
        while unit < stop:
            n = min(length - column, stop - unit)
            self.copy_shares(self.shares + unit, at + column, n)
            unit, at, column = unit + n, at + self.stride, 0
        vr_store(self.shares + self.origins.shape[0], vr_all(0))

    def use(self, const double[::1] table):
        self.set_table(&table[0], 0, self.origins.shape[0])


cdef inline void look_up(
    const real* table, const int32_t* index, Py_ssize_t n, real* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = table[index[i]]

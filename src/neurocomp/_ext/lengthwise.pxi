# Scores wide rows on a few units, with the features in the lanes. Then no row is turned, which
# would cost more than its scores, and no lane is idle.

cdef enum:
    ABREAST = 4  # rows, whose sums for three units fill the registers
    STRETCH = 768  # features, so that those rows and units stay in the first-level cache


cdef inline bint lengthwise_pays(Py_ssize_t m, Py_ssize_t d) noexcept:
    """Each score ends in a sum across lanes, and takes a quarter longer than it does in a tile."""
    return m * (ROWS + 3) <= d and (m < 28 or 5 * m < 4 * round_up(m, TILE))


cdef inline void multiply_lengthwise(
    const float* points, const float* units, int n_units, Py_ssize_t stride, Py_ssize_t length,
    float* out, const char** ahead, Py_ssize_t ahead_step,
) noexcept nogil:
    """Add to out[unit * TILE + row] the product of their points. Meanwhile, fetch what is ahead."""
    cdef Py_ssize_t f, row, unit
    cdef vf_part totals[3][ABREAST]
    cdef vf_part w[3]
    cdef vf_part x
    for unit in range(n_units):
        for row in range(ABREAST):
            totals[unit][row] = part_zeros()
    for f from 0 <= f < length by PART_LANES:
        prefetch(ahead[0])
        ahead[0] += ahead_step
        for unit in range(n_units):
            w[unit] = part_load(units + unit * stride + f)
        for row in range(ABREAST):
            x = part_load(points + row * stride + f)
            for unit in range(n_units):
                totals[unit][row] = part_fma(x, w[unit], totals[unit][row])
    for unit in range(n_units):
        add_four_sums(out + unit * TILE, totals[unit])


@cython.final
cdef class Lengthwise:
    cdef Index index
    cdef float* points  # of the rows abreast
    cdef float* squares  # for each of 16 rows, a pack that adds up to its squared length
    cdef float* products  # for each unit, a pack with a row in each lane

    def __cinit__(self, Index index, Arena arena):
        self.index = index
        self.points = <float*>arena.take(ABREAST * index.stride, sizeof(float))
        self.squares = <float*>arena.take(TILE + index.n_units + 1, sizeof(vf))
        self.products = self.squares + TILE * TILE

    cdef Lowest compete(self, const real* rows, Py_ssize_t n) noexcept nogil:
        """Consider every unit for up to 16 rows."""
        cdef Lowest lowest = no_scores()
        cdef Py_ssize_t first, unit, d = self.index.n_features
        memset(self.products, 0, (self.index.n_units + 1) * sizeof(vf))
        for first from 0 <= first < n by ABREAST:
            self.index.centre(
                rows + first * d, min(ABREAST, n - first), d, self.points, self.index.stride,
                self.squares + first * TILE,
            )
            self.multiply(self.products + first, <const char*>(rows + (first + ABREAST) * d))
        for unit in range(self.index.n_units):
            consider(&lowest, vf_fma(
                vf_load(self.products + unit * TILE), vf_all(-2),
                vf_all(lane_of(self.index.tiles, d, unit)[0]),
            ), vf_all(unit))
        return lowest

    cdef inline void multiply(self, float* products, const char* ahead) noexcept nogil:
        cdef Py_ssize_t f, unit, length, m = self.index.n_units, stride = self.index.stride
        cdef Py_ssize_t step = ABREAST * PART_LANES * sizeof(real) // ((m + 2) // 3) + 1
        cdef const float* rows
        cdef const float* units
        cdef float* out
        for f from 0 <= f < stride by STRETCH:
            rows, unit, length = self.points + f, 0, min(STRETCH, stride - f)
            while unit < m:
                units, out = self.index.points + unit * stride + f, products + unit * TILE
                if m - unit == 3 or m - unit > 4:  # a last unit on its own would wait for its sums
                    multiply_lengthwise(rows, units, 3, stride, length, out, &ahead, step)
                    unit += 3
                else:
                    multiply_lengthwise(rows, units, 2, stride, length, out, &ahead, step)
                    unit += 2

# A codebook prepared for Euclidean search. docs/performance.md proves the bounds.
#
# Rows and units become float32 *points*: centred, scaled, and with axes given, reduced to their
# coordinates on the axes and the length of what is left. A *tile* holds 16 points, one a lane:
# a pack of biases, then a pack for each dimension. A row's *score* on a lane plus the row's
# *offset* is never above the squared distance that `exact` gives, rounding included.

cdef double UNIT_ROUNDOFF = FLT_EPSILON / 2
cdef double UNDERFLOW = 1e-30  # more than float32 can lose near 0
cdef double OVERFLOW = 1e30  # a longer point could overflow a score


cdef inline void score_rows(
    const float* tile, Py_ssize_t dims, const float** rows, vf* scores, int n_rows
) noexcept nogil:
    cdef Py_ssize_t f, r
    cdef vf column
    for r in range(n_rows):
        scores[r] = vf_load(tile)
    for f in range(dims):
        column = vf_load(tile + (f + 1) * TILE)
        for r in range(n_rows):
            scores[r] = vf_fma(vf_all(rows[r][f]), column, scores[r])


cdef void score_all(
    const float* tiles, Py_ssize_t n_tiles, Py_ssize_t dims,
    const float* points, Py_ssize_t stride, Py_ssize_t n, float* out,
) noexcept nogil:
    """Score every point on every tile. Both buffers have room for `n` rounded up to ROWS."""
    cdef const float* rows[ROWS]
    cdef vf scores[ROWS]
    cdef Py_ssize_t first, tile, r
    for first from 0 <= first < n by ROWS:
        for r in range(ROWS):
            rows[r] = points + (first + r) * stride
        for tile in range(n_tiles):
            score_rows(tiles + tile * (dims + 1) * TILE, dims, rows, scores, ROWS)
            for r in range(ROWS):
                vf_store(out + ((first + r) * n_tiles + tile) * TILE, scores[r])


cdef inline float* lane_of(float* tiles, Py_ssize_t dims, Py_ssize_t slot) noexcept nogil:
    return tiles + slot // TILE * (dims + 1) * TILE + slot % TILE


@cython.final
cdef class Index:
    """Finds the units nearest to rows by the Euclidean distance with a factor on each feature.

    `axes` are 16 j - 1 orthonormal or zero rows. `tiled` groups near units, which pruning needs.
    """

    cdef Arena arena
    cdef const real[:, ::1] weights
    cdef Py_ssize_t n_units, n_features, n_tiles, n_balls, dims, stride
    cdef double gain  # a power of two that brings the codebook's spread near 1
    cdef double slack  # bounds a score's error, as a share of the two squared lengths
    cdef double projection_error
    cdef double* centre
    cdef double* factors
    cdef float* axes
    cdef float* tiles
    cdef int32_t* units  # the unit in each lane of each tile
    cdef float* balls  # the tiles' centres, as tiles; n_balls is n_tiles rounded up
    cdef float* radii
    cdef float* residuals  # the most that a tile's units lie off the axes

    def __init__(
        self, const real[:, ::1] weights, const double[::1] factors, const double[:, ::1] axes,
        bint tiled,
    ):
        cdef Py_ssize_t axis, f, m = weights.shape[0], d = weights.shape[1]
        cdef Arena scratch = Arena()
        self.arena = Arena()
        self.weights, self.n_units, self.n_features = weights, m, d
        self.dims = d if axes is None else axes.shape[0] + 1
        self.stride = round_up(self.dims, TILE)
        self.n_tiles = round_up(m, TILE) // TILE
        self.n_balls = round_up(self.n_tiles, TILE)
        self.centre = <double*>self.arena.take(d, sizeof(double))
        self.factors = <double*>self.arena.take(d, sizeof(double))
        self.tiles = <float*>self.arena.take(self.n_tiles * (self.dims + 1), sizeof(vf))
        self.units = <int32_t*>self.arena.take(self.n_tiles * TILE, sizeof(int32_t))
        if axes is not None:
            self.axes = <float*>self.arena.take(self.stride * (d + 1), sizeof(float))
            for axis in range(axes.shape[0]):
                for f in range(d):
                    lane_of(self.axes, d, axis)[(f + 1) * TILE] = <float>axes[axis, f]
            self.projection_error = 3.6 * sqrt(self.dims) * (d + 2) * UNIT_ROUNDOFF
        self.slack = (2.5 * self.dims + 24) * UNIT_ROUNDOFF + 2 * self.projection_error
        if tiled:
            self.balls = <float*>self.arena.take(self.n_balls * (self.dims + 1), sizeof(float))
            self.radii = <float*>self.arena.take(self.n_balls, sizeof(float))
            self.residuals = <float*>self.arena.take(self.n_tiles, sizeof(float))

        # Without tiling, a unit's point is needed only until it is in its lane.
        cdef Py_ssize_t block = m if tiled else TILE
        cdef float* points = <float*>scratch.take((block + ROWS) * self.stride, sizeof(float))
        cdef double* lengths = <double*>scratch.take(block, sizeof(double))
        cdef Placed* order = <Placed*>scratch.take(block, sizeof(Placed))
        cdef float* spare = <float*>scratch.take(3 * ROWS * round_up(d, TILE), sizeof(float))
        cdef Py_ssize_t first = 0, count, i
        with nogil:
            self.set_frame(&factors[0])
            while first < m:
                count = min(block, m - first)
                self.embed(&weights[first, 0], count, points, lengths, spare)
                for i in range(count):
                    order[i].unit = <int32_t>i
                if tiled:
                    order_in_tiles(points, self.stride, order, m, spare)
                    self.enclose_tiles(points, lengths, order, spare)
                for i in range(count):
                    self.units[first + i] = <int32_t>first + order[i].unit
                    self.fill_lane(
                        self.tiles, first + i, points + order[i].unit * self.stride,
                        lengths[order[i].unit],
                    )
                first += count
            for i in range(m, self.n_tiles * TILE):
                lane_of(self.tiles, self.dims, i)[0] = INFINITY

    cdef void set_frame(self, const double* factors) noexcept nogil:
        """Put the origin at the codebook's mean, and choose the gain."""
        cdef Py_ssize_t unit, f, d = self.n_features
        cdef const real* w
        cdef double* reach = self.factors
        cdef double spread = 0, size = 0
        for unit in range(self.n_units):
            w = &self.weights[unit, 0]
            for f in range(d):
                self.centre[f] += w[f]
                reach[f] = max(reach[f], fabs(<double>w[f] - self.weights[0, f]))
        for f in range(d):
            self.centre[f] = self.centre[f] / self.n_units if reach[f] else self.weights[0, f]
            spread = max(spread, reach[f] * factors[f])
            size = max(size, fabs(self.centre[f]) * factors[f])
        self.gain = gain_for(spread if spread else size)
        for f in range(d):
            self.factors[f] = factors[f] * self.gain

    cdef inline double exact(self, const real* x, Py_ssize_t unit) noexcept nogil:
        """The squared distance by direct differences in float64: what defines a winner."""
        cdef const real* w = &self.weights[unit, 0]
        cdef Py_ssize_t f = 0, d = self.n_features
        cdef vd gap, other, total = vd_all(0), other_total = vd_all(0)
        while f + 16 <= d:
            gap = vd_sub(vd_load_reals(x + f), vd_load_reals(w + f))
            gap = vd_mul(gap, vd_load(self.factors + f))
            total = vd_fma(gap, gap, total)
            other = vd_sub(vd_load_reals(x + f + 8), vd_load_reals(w + f + 8))
            other = vd_mul(other, vd_load(self.factors + f + 8))
            other_total = vd_fma(other, other, other_total)
            f += 16
        while f < d:
            gap = vd_sub(load_rest(x, f, d), load_rest(w, f, d))
            gap = vd_mul(gap, vd_load(self.factors + f))
            total = vd_fma(gap, gap, total)
            f += 8
        return vd_sum(vd_add(total, other_total))

    cdef inline double to_frame(self, const real* x, float* point) noexcept nogil:
        """Centre and scale a row; return its squared length."""
        cdef Py_ssize_t f, d = self.n_features
        cdef const double* centre = self.centre
        cdef const double* factors = self.factors
        cdef vd y, total = vd_all(0)
        for f in range(0, d, 8):
            y = vd_mul(vd_sub(load_rest(x, f, d), vd_load(centre + f)), vd_load(factors + f))
            vd_store_floats(point + f, y)
            total = vd_fma(y, y, total)
        return vd_sum(total)

    cdef void embed(
        self, const real* rows, Py_ssize_t n, float* points, double* lengths, float* spare
    ) noexcept nogil:
        """Make the rows' points and squared lengths. `spare` has room for ROWS padded rows."""
        cdef Py_ssize_t i, first, count, d = self.n_features, padded = round_up(d, TILE)
        cdef float* point
        if self.axes == NULL:
            for i in range(n):
                lengths[i] = self.to_frame(rows + i * d, points + i * self.stride)
            return
        for first from 0 <= first < n by ROWS:
            count = min(ROWS, n - first)
            for i in range(count):
                lengths[first + i] = self.to_frame(rows + (first + i) * d, spare + i * padded)
            score_all(
                self.axes, self.stride // TILE, d, spare, padded, count,
                points + first * self.stride,
            )
        for i in range(n):
            point = points + i * self.stride
            lengths[i] *= 1 + self.projection_error
            point[self.dims - 1] = sqrtf(
                <float>(max(0, lengths[i] - dot_floats(point, point, self.stride)) + UNDERFLOW)
            )

    cdef inline void fill_lane(
        self, float* tiles, Py_ssize_t slot, const float* point, double length
    ) noexcept nogil:
        cdef float* lane = lane_of(tiles, self.dims, slot)
        cdef Py_ssize_t f
        lane[0] = <float>((1 - self.slack) * length)
        for f in range(self.dims):
            lane[(f + 1) * TILE] = -2 * point[f]

    cdef void enclose_tiles(
        self, const float* points, const double* lengths, const Placed* order, float* centre
    ) noexcept nogil:
        """Put a ball round each tile."""
        cdef Py_ssize_t tile, i, count, unit, stride = self.stride
        cdef double widest, longest
        for tile in range(self.n_tiles):
            count = min(TILE, self.n_units - tile * TILE)
            find_mean(points, stride, order + tile * TILE, count, 1, centre)
            widest = longest = 0
            for i in range(count):
                unit = order[tile * TILE + i].unit
                widest = max(widest, squared_gap(points + unit * stride, centre, stride))
                longest = max(longest, lengths[unit])
                if self.axes != NULL:
                    self.residuals[tile] = max(
                        self.residuals[tile], points[unit * stride + self.dims - 1]
                    )
            self.fill_lane(self.balls, tile, centre, dot_floats(centre, centre, stride))
            self.radii[tile] = <float>(
                (1 + self.slack) * (sqrt(widest + UNDERFLOW) + sqrt(self.slack * longest))
            )
        for tile in range(self.n_tiles, self.n_balls):
            lane_of(self.balls, self.dims, tile)[0] = INFINITY

    def search(
        self, const real[:, ::1] rows, Py_ssize_t[:, ::1] units, double[:, ::1] distances,
        bint prune,
    ):
        """Fill in each row's nearest units, and their distances unless that is None.

        A row with no finite distance gets -1. Returns the count of such rows, and the work done
        in rough processor cycles, which depends on the data alone.
        """
        cdef Search search = Search(self, rows.shape[0], units.shape[1], prune)
        cdef Py_ssize_t count, first = 0
        with nogil:
            while first < rows.shape[0]:
                count = min(search.capacity, rows.shape[0] - first)
                search.run(
                    &rows[first, 0], count, &units[first, 0],
                    NULL if distances is None else &distances[first, 0],
                )
                first += count
        return search.n_failed, search.work(rows.shape[0])


cdef inline vd load_rest(const real* row, Py_ssize_t f, Py_ssize_t d) noexcept nogil:
    """Up to 8 of a row's `d` values from `f` on, as doubles."""
    return vd_load_reals(row + f) if f + 8 <= d else vd_load_some_reals(row + f, <int>(d - f))


cdef inline double gain_for(double size) noexcept nogil:
    """A power of two, which scales without rounding, that brings `size` near 1."""
    cdef int exponent
    frexp(size, &exponent)
    return ldexp(1, -max(exponent, -1000))

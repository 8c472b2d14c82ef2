# A codebook prepared for Euclidean search. docs/performance.md proves the bounds.
#
# Rows and units become float32 *points*: centred, scaled, and with axes given, reduced to their
# coordinates on the axes and the length of what is left. A *tile* holds 16 points, one a lane:
# a pack of biases, then a pack for each dimension. A row's *score* on a lane is its squared
# distance to that unit, less a constant of the row's, to within a known error.
#
# For rows with gaps, a point has a second half: a row's says which features it has, and a unit's
# holds its squares, so that their product leaves the missing features out of the unit's length.

cdef double UNIT_ROUNDOFF = FLT_EPSILON / 2
cdef float UNDERFLOW = 1e-30  # more than float32 can lose near 0
cdef float OVERFLOW = 1e30  # a longer point could overflow a score
cdef float NO_UNIT = 3e38  # the score of a lane that is only padding
cdef float NO_LIMIT = 1e38


cdef inline void score(
    const float* tiles, int n_tiles, Py_ssize_t dims, const float** points, const float* biases,
    int n_points, vf* scores,
) noexcept nogil:
    """scores[p * n_tiles + t] = both biases plus the product of points[p] and tile t."""
    cdef Py_ssize_t f, p, t, size = (dims + 1) * TILE
    cdef vf columns[PAIR]
    cdef vf value
    for p in range(n_points):
        for t in range(n_tiles):
            scores[p * n_tiles + t] = vf_add(vf_load(tiles + t * size), vf_all(biases[p]))
    for f in range(dims):
        for t in range(n_tiles):
            columns[t] = vf_load(tiles + t * size + (f + 1) * TILE)
        for p in range(n_points):
            value = vf_all(points[p][f])
            for t in range(n_tiles):
                scores[p * n_tiles + t] = vf_fma(value, columns[t], scores[p * n_tiles + t])


cdef inline void score_into(
    const float* tiles, int n_tiles, Py_ssize_t dims, const float** points, const float* biases,
    float* out, Py_ssize_t width,
) noexcept nogil:
    cdef vf scores[ROWS * PAIR]
    cdef Py_ssize_t p, t
    score(tiles, n_tiles, dims, points, biases, ROWS, scores)
    for p in range(ROWS):
        for t in range(n_tiles):
            vf_store(out + p * width + t * TILE, scores[p * n_tiles + t])


cdef void score_all(
    const float* tiles, Py_ssize_t n_tiles, Py_ssize_t dims,
    const float* points, const float* biases, Py_ssize_t stride, Py_ssize_t n, float* out,
) noexcept nogil:
    """Score every point on every tile. The buffers have room for `n` rounded up to ROWS."""
    cdef const float* group[ROWS]
    cdef Py_ssize_t first, tile, p, width = n_tiles * TILE, size = (dims + 1) * TILE
    cdef float* target
    for first from 0 <= first < n by ROWS:
        for p in range(ROWS):
            group[p] = points + (first + p) * stride
        tile = 0
        while tile < n_tiles:
            target = out + first * width + tile * TILE
            if ROWS == 8 and tile + PAIR <= n_tiles:
                score_into(tiles + tile * size, PAIR, dims, group, biases + first, target, width)
                tile += PAIR
            else:
                score_into(tiles + tile * size, 1, dims, group, biases + first, target, width)
                tile += 1


cdef inline float* lane_of(float* tiles, Py_ssize_t dims, size_t slot) noexcept nogil:
    return tiles + slot // TILE * (dims + 1) * TILE + slot % TILE


cdef inline void fill_lane(
    float* tiles, Py_ssize_t dims, Py_ssize_t slot, const float* point, float bias, float factor
) noexcept nogil:
    cdef float* lane = lane_of(tiles, dims, slot)
    cdef Py_ssize_t f
    lane[0] = bias
    for f in range(dims):
        lane[(f + 1) * TILE] = factor * point[f]


cdef inline vd add_square(vd total, vd x, vd w, const double* factors, bint gaps) noexcept nogil:
    cdef vd gap = vd_mul(vd_sub(x, w), vd_load(factors))
    gap = vd_if_known(x, gap) if gaps else gap
    return vd_fma(gap, gap, total)


cdef inline double squared_distance(
    const real* x, const real* w, const double* factors, Py_ssize_t d, bint gaps
) noexcept nogil:
    """By direct differences in float64: what defines a winner."""
    cdef Py_ssize_t t, f = 0
    cdef vd totals[2]
    totals[0] = totals[1] = vd_all(0)
    while f + 16 <= d:
        for t in range(2):
            totals[t] = add_square(
                totals[t], vd_load_reals(x + f), vd_load_reals(w + f), factors + f, gaps
            )
            f += 8
    while f < d:
        totals[0] = add_square(
            totals[0], load_doubles(x + f, d - f), load_doubles(w + f, d - f), factors + f, gaps
        )
        f += 8
    return vd_sum(vd_add(totals[0], totals[1]))


@cython.final
cdef class Index:
    """Finds the units nearest to rows by the Euclidean distance with a factor on each feature.

    `axes`, if any, are orthonormal or zero rows. `tiled` groups near units, which pruning needs.
    With `gaps`, which rules out axes, features that are NaN in a row are left out.
    """

    cdef Arena arena
    cdef const real[:, ::1] weights
    cdef Py_ssize_t n_units, n_features, n_tiles, n_balls, dims, stride
    cdef bint gaps
    cdef double gain  # a power of two that brings the codebook's spread near 1
    cdef double* factors
    cdef real* rough_factors
    cdef real* origin
    cdef float slack  # bounds a score's error, as a share of the two squared lengths
    cdef float projection_error
    cdef float* axes
    cdef float* tiles
    cdef int32_t* units  # the unit in each lane of each tile
    cdef float radius  # the longest unit's length
    # One of each for a pair of tiles.
    cdef float* longest  # squared length
    cdef float* residuals  # the most that its units lie off the axes
    cdef float* centres  # of a ball round its units
    cdef float* centre_biases
    cdef float* radii

    def __init__(
        self, const real[:, ::1] weights, const double[::1] factors, const double[:, ::1] axes,
        bint tiled, bint gaps,
    ):
        cdef Py_ssize_t axis, f, m = weights.shape[0], d = weights.shape[1]
        cdef Arena arena = Arena(), scratch = Arena()
        self.arena, self.weights, self.n_units, self.n_features = arena, weights, m, d
        self.gaps, self.dims = gaps, d * (1 + gaps) if axes is None else axes.shape[0] + 1
        self.stride = round_up(self.dims, TILE)
        self.n_tiles, self.n_balls = round_up(m, TILE) // TILE, round_up(m, BALL) // BALL
        self.factors = <double*>arena.take(d, sizeof(double))
        self.rough_factors = <real*>arena.take(d, sizeof(real))
        self.origin = <real*>arena.take(d, sizeof(real))
        self.tiles = <float*>arena.take(self.n_balls * PAIR * (self.dims + 1), sizeof(vf))
        self.units = <int32_t*>arena.take(self.n_balls * BALL, sizeof(int32_t))
        self.longest = <float*>arena.take(self.n_balls, sizeof(float))
        self.residuals = <float*>arena.take(self.n_balls, sizeof(float))
        if axes is not None:
            self.axes = <float*>arena.take(self.stride * (d + 1), sizeof(float))
            for axis in range(axes.shape[0]):
                for f in range(d):
                    lane_of(self.axes, d, axis)[(f + 1) * TILE] = <float>axes[axis, f]
            self.projection_error = <float>(3.6 * sqrt(self.dims) * (d + 4) * UNIT_ROUNDOFF)
        self.slack = <float>((2.5 * self.dims + 32) * UNIT_ROUNDOFF + 2 * self.projection_error)
        if tiled:
            self.centres = <float*>arena.take((self.n_balls + ROWS) * self.stride, sizeof(float))
            self.centre_biases = <float*>arena.take(self.n_balls, sizeof(float))
            self.radii = <float*>arena.take(self.n_balls, sizeof(float))

        # Without tiling, a unit's point is needed only until it is in its lane.
        cdef Py_ssize_t block = m if tiled else TILE
        cdef float* points = <float*>scratch.take((block + ROWS) * self.stride, sizeof(float))
        cdef float* lengths = <float*>scratch.take(block, sizeof(float))
        cdef Balls balls = Balls(m, self.stride) if tiled else None
        cdef float* spare = <float*>scratch.take(ROWS * round_up(d, TILE), sizeof(float))
        cdef double* sums = <double*>scratch.take(d, sizeof(double))
        cdef Py_ssize_t first, count, i, member
        cdef float* point
        with nogil:
            self.set_frame(&factors[0], sums)
            for first from 0 <= first < m by block:
                count = min(block, m - first)
                if gaps:
                    memset(points, 0, count * self.stride * sizeof(float))
                self.embed(&weights[first, 0], count, points, lengths, spare)
                if tiled:
                    balls.gather(points, self.centres, self.radii)
                for i in range(count):
                    member = balls.members[i].unit if tiled else i
                    point = points + member * self.stride
                    self.place(first + i, first + member, point, lengths[member])
            if tiled:
                self.allow_for_rounding()
            for i in range(m, self.n_balls * BALL):
                lane_of(self.tiles, self.dims, i)[0] = NO_UNIT

    cdef void set_frame(self, const double* factors, double* sums) noexcept nogil:
        """Put the origin at the codebook's mean, and choose the gain."""
        cdef Py_ssize_t unit, f, d = self.n_features
        cdef const real* first = &self.weights[0, 0]
        cdef double* reach = self.factors
        cdef double spread = 0, size = 0
        cdef vd gap
        cdef bint in_range = True
        for unit in range(self.n_units):
            for f in range(0, d, 8):
                gap = load_doubles(first + unit * d + f, d - f)
                gap = vd_sub(gap, load_doubles(first + f, d - f))
                vd_store(sums + f, vd_add(vd_load(sums + f), gap))
                vd_store(reach + f, vd_max(vd_load(reach + f), vd_abs(gap)))
        for f in range(d):
            self.origin[f] = <real>(first[f] + sums[f] / self.n_units)
            spread = max(spread, reach[f] * factors[f])
            size = max(size, fabs(first[f]) * factors[f])
            in_range &= reach[f] < 1e37
        self.gain = gain_for(spread if spread else size)
        for f in range(d):
            self.factors[f] = factors[f] * self.gain
            self.rough_factors[f] = <real>self.factors[f]
            in_range &= 1e-37 < self.factors[f] < 1e37
        if REAL_BITS == 32 and not in_range or self.slack > 0.1:
            self.slack = 1  # scores can say nothing: every unit will be measured
            memset(self.origin, 0, d * sizeof(real))
            memset(self.rough_factors, 0, d * sizeof(real))

    cdef inline double exact(self, const real* x, Py_ssize_t unit) noexcept nogil:
        cdef const real* w = &self.weights[0, 0] + unit * self.n_features
        if self.gaps:
            return squared_distance(x, w, self.factors, self.n_features, True)
        return squared_distance(x, w, self.factors, self.n_features, False)

    cdef inline real rough(self, const real* x, const real* w, float* point) noexcept nogil:
        """The squared distance in the rows' precision; `point`, if any, gets the differences."""
        cdef Py_ssize_t t, f = 0, d = self.n_features
        cdef const real* factors = self.rough_factors
        cdef vr gap
        cdef vr totals[4]
        for t in range(4):
            totals[t] = vr_all(0)
        while f + 4 * LANES <= d:
            for t in range(4):
                gap = vr_mul(vr_sub(vr_load(x + f), vr_load(w + f)), vr_load(factors + f))
                totals[t] = vr_fma(gap, gap, totals[t])
                if point != NULL:
                    vr_store_floats(point + f, gap)
                f += LANES
        if f:
            totals[0] = vr_add(vr_add(totals[0], totals[1]), vr_add(totals[2], totals[3]))
        while f < d:
            gap = vr_sub(load_part(x + f, d - f), load_part(w + f, d - f))
            gap = vr_mul(gap, vr_load(factors + f))
            totals[0] = vr_fma(gap, gap, totals[0])
            if point != NULL:
                vr_store_floats(point + f, gap)
            f += LANES
        return vr_sum(totals[0])

    cdef void embed(
        self, const real* rows, Py_ssize_t n, float* points, float* lengths, float* spare
    ) noexcept nogil:
        """Make the rows' points and squared lengths. `spare` has room for ROWS padded rows."""
        cdef Py_ssize_t i, first, count, d = self.n_features, padded = round_up(d, TILE)
        cdef Py_ssize_t stride = self.stride
        cdef float* point
        cdef float no_biases[ROWS]
        if self.axes == NULL:
            for i in range(n):
                lengths[i] = <float>self.rough(rows + i * d, self.origin, points + i * stride)
            return
        memset(no_biases, 0, sizeof(no_biases))
        for first from 0 <= first < n by ROWS:
            count = min(ROWS, n - first)
            for i in range(count):
                lengths[first + i] = <float>self.rough(
                    rows + (first + i) * d, self.origin, spare + i * padded
                )
            point = points + first * stride
            score_all(self.axes, stride // TILE, d, spare, no_biases, padded, count, point)
        for i in range(n):
            point = points + i * stride
            lengths[i] *= 1 + self.projection_error
            point[self.dims - 1] = lengths[i] - dot_floats(point, point, stride)
        for i in range(n):
            point = points + i * stride + self.dims - 1
            point[0] = sqrtf(max(0, point[0]) + UNDERFLOW)

    cdef void embed_with_gaps(
        self, const real* rows, Py_ssize_t n, float* points, float* lengths
    ) noexcept nogil:
        cdef Py_ssize_t i, f, d = self.n_features
        cdef const real* row
        cdef vr x, y, total
        for i in range(n):
            row, total = rows + i * d, vr_all(0)
            for f from 0 <= f < d by LANES:
                x = load_part(row + f, d - f)
                y = vr_mul(vr_sub(x, vr_load(self.origin + f)), vr_load(self.rough_factors + f))
                y = vr_if_known(x, y)
                vr_store_floats(points + i * self.stride + f, y)
                total = vr_fma(y, y, total)
            # What this writes past the point's end, the next point overwrites or nothing reads.
            for f from 0 <= f < d by LANES:
                y = vr_if_known(load_part(row + f, d - f), vr_all(1))
                vr_store_floats(points + i * self.stride + d + f, y)
            lengths[i] = <float>vr_sum(total)
            if lengths[i] == 0 and all_missing(row, d):
                lengths[i] = NAN

    cdef inline float bias(self, float* point, float length) noexcept nogil:
        """A unit's or centre's part in a score. With gaps, most of it goes into the point."""
        cdef Py_ssize_t f, d = self.n_features
        for f in range(d if self.gaps else 0):
            point[d + f] = point[f] * point[f] / -2
        return (1 - self.gaps - self.slack) * length

    cdef inline void place(
        self, Py_ssize_t slot, Py_ssize_t unit, float* point, float length
    ) noexcept nogil:
        cdef Py_ssize_t ball = slot // BALL
        self.units[slot] = <int32_t>unit
        fill_lane(self.tiles, self.dims, slot, point, self.bias(point, length), -2)
        self.longest[ball] = max(self.longest[ball], length)
        self.radius = max(self.radius, sqrtf(length))
        if self.axes != NULL:
            self.residuals[ball] = max(self.residuals[ball], point[self.dims - 1])

    cdef void allow_for_rounding(self) noexcept nogil:
        cdef Py_ssize_t ball
        cdef float* centre
        for ball in range(self.n_balls):
            centre = self.centres + ball * self.stride
            self.centre_biases[ball] = self.bias(centre, dot_floats(centre, centre, self.stride))
            self.radii[ball] = (1 + self.slack) * (
                sqrtf(self.radii[ball] + UNDERFLOW) + sqrtf(self.slack * self.longest[ball])
            )

    def search(
        self, const real[:, ::1] rows, Py_ssize_t[:, ::1] units, double[:, ::1] distances,
        bint prune,
    ):
        """Fill in each row's nearest units, and their distances unless that is None.

        A row with no finite distance gets -1. Returns the count of such rows, and the work done
        in rough processor cycles, which depends on the data alone.
        """
        cdef Search search = Search(self, rows.shape[0], units.shape[1], prune)
        cdef Py_ssize_t first
        with nogil:
            for first from 0 <= first < rows.shape[0] by search.capacity:
                search.run(
                    &rows[first, 0], min(search.capacity, rows.shape[0] - first), &units[first, 0],
                    NULL if distances is None else &distances[first, 0],
                )
        return search.n_failed, search.work

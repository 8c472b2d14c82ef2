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


cdef inline void fill_tile(
    float* tile, Py_ssize_t dims, const float* points, Py_ssize_t stride, vf biases
) noexcept nogil:
    """Put 16 points, times -2, in the lanes."""
    cdef Py_ssize_t f, i
    cdef vf packs[TILE]
    vf_store(tile, biases)
    for f from 0 <= f < dims by TILE:
        for i in range(TILE):
            packs[i] = vf_load(points + i * stride + f)
        vf_transpose(packs)
        for i in range(TILE):
            if f + i < dims:
                vf_store(tile + (f + i + 1) * TILE, vf_mul(packs[i], vf_all(-2)))


cdef inline vf sum_each(const float* sixteen) noexcept nogil:
    cdef vf packs[TILE]
    cdef Py_ssize_t i
    for i in range(TILE):
        packs[i] = vf_load(sixteen + i * TILE)
    return vf_sums(packs)


cdef inline vf off_the_axes(vf lengths, vf along) noexcept nogil:
    return vf_sqrt(vf_add(vf_max(vf_sub(lengths, along), vf_all(0)), vf_all(UNDERFLOW)))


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

    `axes`, if any, are orthonormal or zero rows. `prune` sorts the units into balls,
    starting from those of an `earlier` index of as many units, if there is one.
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
    cdef float* points  # the units' again, one after another, if they are few and wide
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
        bint prune, bint gaps, Index earlier, Py_ssize_t n_threads,
    ):
        cdef Py_ssize_t axis, f, ball, m = weights.shape[0], d = weights.shape[1]
        cdef Arena arena = Arena()
        self.arena, self.weights, self.n_units, self.n_features = arena, weights, m, d
        self.gaps, self.dims = gaps, d * (1 + gaps) if axes is None else axes.shape[0] + 1
        self.stride = round_up(self.dims, TILE)
        self.n_tiles, self.n_balls = round_up(m, TILE) // TILE, round_up(m, BALL) // BALL
        self.factors = <double*>arena.take(d, sizeof(double))
        self.rough_factors = <real*>arena.take(d + TILE, sizeof(real))
        self.origin = <real*>arena.take(d + TILE, sizeof(real))
        self.tiles = <float*>arena.take(self.n_balls * PAIR * (self.dims + 1), sizeof(vf))
        self.units = <int32_t*>arena.take(self.n_balls * BALL, sizeof(int32_t))
        self.longest = <float*>arena.take(2 * self.n_balls, sizeof(float))
        self.residuals = self.longest + self.n_balls
        if axes is not None:
            self.axes = <float*>arena.take(self.stride * (d + 1), sizeof(float))
            for axis in range(axes.shape[0]):
                for f in range(d):
                    lane_of(self.axes, d, axis)[(f + 1) * TILE] = <float>axes[axis, f]
            self.projection_error = <float>(3.6 * sqrt(self.dims) * (d + 4) * UNIT_ROUNDOFF)
        self.slack = <float>((2.5 * self.dims + 32) * UNIT_ROUNDOFF + 2 * self.projection_error)
        if prune:
            self.centres = <float*>arena.take((self.n_balls + ROWS) * self.stride, sizeof(float))
            self.centre_biases = <float*>arena.take(self.n_balls, sizeof(float))
            self.radii = <float*>arena.take(self.n_balls, sizeof(float))
        elif axes is None and not gaps and lengthwise_pays(m, d):
            self.points = <float*>arena.take(self.n_balls * BALL * self.stride, sizeof(float))
        self.set_frame(&factors[0])
        Building(self).build(earlier, n_threads)
        for ball in range(self.n_balls):
            self.radius = max(self.radius, sqrtf(self.longest[ball]))

    cdef void set_frame(self, const double* factors) noexcept nogil:
        """Put the origin at the codebook's mean, and choose the gain."""
        cdef Py_ssize_t unit, f, d = self.n_features
        cdef const real* first = &self.weights[0, 0]
        cdef real* reach = self.rough_factors
        cdef double spread = 0, size = 0
        cdef vr gap, share = vr_all(1.0 / self.n_units)
        cdef bint in_range = True
        for unit in range(self.n_units):
            for f from 0 <= f < d by LANES:
                gap = vr_sub(load_part(first + unit * d + f, d - f), load_part(first + f, d - f))
                vr_store(self.origin + f, vr_fma(gap, share, vr_load(self.origin + f)))
                vr_store(reach + f, vr_max(vr_load(reach + f), vr_abs(gap)))
        for f in range(d):
            self.origin[f] += first[f]
            spread = max(spread, (reach[f] if isfinite(reach[f]) else FLT_MAX) * factors[f])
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

    cdef inline double embedding_cost(self) noexcept nogil:
        cdef double cost = 10 + self.n_features / 4.0
        return cost if self.axes == NULL else cost + 5 + self.n_features * self.stride / 28.0

    cdef inline double glance_cost(self) noexcept nogil:
        cdef double n_axes = 0 if self.axes == NULL else round_up(self.dims - 1, 8)
        return 4 + self.n_features * (6 + n_axes) / 28 + self.n_units * (self.dims + 2) / 28.0

    cdef inline double exact(self, const real* x, Py_ssize_t unit) noexcept nogil:
        cdef const real* w = &self.weights[0, 0] + unit * self.n_features
        if self.gaps:
            return squared_distance(x, w, self.factors, self.n_features, True)
        return squared_distance(x, w, self.factors, self.n_features, False)

    cdef inline vr rough(
        self, const real* x, const real* w, Py_ssize_t d, float* point
    ) noexcept nogil:
        """Lanes that add up to the squared distance; `point`, if any, gets the differences."""
        cdef Py_ssize_t t, f = 0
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
        return totals[0]

    cdef inline vr rough_with_gaps(self, const real* row, float* point) noexcept nogil:
        cdef Py_ssize_t f, d = self.n_features
        cdef vr x, y, total = vr_all(0), known = vr_all(0)
        for f from 0 <= f < d by LANES:
            x = load_part(row + f, d - f)
            y = vr_mul(vr_sub(x, vr_load(self.origin + f)), vr_load(self.rough_factors + f))
            y = vr_if_known(x, y)
            vr_store_floats(point + f, y)
            total = vr_fma(y, y, total)
        # What this writes past the point's end, the next point overwrites or nothing reads.
        for f from 0 <= f < d by LANES:
            y = vr_if_known(load_part(row + f, d - f), vr_all(1))
            vr_store_floats(point + d + f, y)
            known = vr_max(known, vr_if_less(vr_load(vr_numbers), vr_all(d - f), y, vr_all(0)))
        return total if vr_at_most(vr_all(1), known) else vr_all(NAN)

    cdef vf embed(
        self, const real* rows, Py_ssize_t n, float* points, float* spare, bint gaps
    ) noexcept nogil:
        """Make up to 16 rows' points, and return their squared lengths.

        `spare` holds 16 packs, then if there are axes, 16 padded rows.
        """
        cdef Py_ssize_t i, d = self.n_features, stride = self.stride
        cdef Py_ssize_t step = stride if self.axes == NULL else round_up(d, TILE)
        cdef float* centred = points if self.axes == NULL else spare + TILE * TILE
        cdef vr squares
        if gaps:
            for i in range(n):
                squares = self.rough_with_gaps(rows + i * d, points + i * stride)
                vr_store_floats(spare + i * TILE, squares)
        elif d < LANES:  # the compiler then drops the loops over features
            self.centre(rows, n, d, centred, step, spare)
        else:
            self.centre(rows, n, d, centred, step, spare)
        if self.axes == NULL:
            return sum_each(spare)
        return self.project(centred, n, points, sum_each(spare))

    cdef inline void centre(
        self, const real* rows, Py_ssize_t n, Py_ssize_t d, float* points, Py_ssize_t stride,
        float* squares,
    ) noexcept nogil:
        cdef Py_ssize_t i
        cdef const real* origin = self.origin
        for i in range(n):
            vr_store_floats(
                squares + i * TILE, self.rough(rows + i * d, origin, d, points + i * stride)
            )

    cdef inline vf project(
        self, const float* centred, Py_ssize_t n, float* points, vf lengths
    ) noexcept nogil:
        cdef Py_ssize_t i, d = self.n_features, stride = self.stride
        cdef float lanes[TILE]
        cdef vf packs[TILE]
        vf_store(lanes, vf_all(0))
        score_all(self.axes, stride // TILE, d, centred, lanes, round_up(d, TILE), n, points)
        for i in range(TILE):
            packs[i] = products(points + i * stride, points + i * stride, stride)
        lengths = self.widened(lengths)
        vf_store(lanes, off_the_axes(lengths, vf_sums(packs)))
        for i in range(n):
            points[i * stride + self.dims - 1] = lanes[i]
        return lengths

    cdef inline vf widened(self, vf lengths) noexcept nogil:
        return vf_mul(lengths, vf_all(1 + self.projection_error))

    cdef inline vf extents(self, vf lengths) noexcept nogil:
        """A bound on the rows' part in the terms of a score."""
        return vf_min(lengths, vf_mul(vf_sqrt(lengths), vf_all(2 * self.radius)))

    cdef inline vf errors(self, vf lengths) noexcept nogil:
        # Far enough away, even exact distances round to a tie, and scores must not break it.
        cdef vf least = vf_fma(
            lengths, vf_all((self.n_features + 8) * DBL_EPSILON), vf_all(UNDERFLOW)
        )
        return vf_fma(self.extents(lengths), vf_all(self.slack), least)

    cdef inline unsigned can_score(self, vf lengths) noexcept nogil:
        return vf_at_most(lengths, vf_all(OVERFLOW if self.slack < 1 else -1))

    cdef float* make_spare(self, Arena arena) except NULL:
        cdef Py_ssize_t padded = 0 if self.axes == NULL else round_up(self.n_features, TILE)
        return <float*>arena.take(TILE * (TILE + padded), sizeof(float))

    cdef inline float bias(self, float* point, float length) noexcept nogil:
        """A unit's or centre's part in a score. With gaps, most of it goes into the point."""
        cdef Py_ssize_t f, d = self.n_features
        for f in range(d if self.gaps else 0):
            point[d + f] = point[f] * point[f] / -2
        return (1 - self.gaps - self.slack) * length

# A codebook with one unit in each lane, which measures a row against every unit by direct
# differences in any metric, and moves units in the same pass. A *key* rises with the distance.

cdef enum Metric:  # in the order of core.metric.METRICS
    EUCLIDEAN
    COSINE
    DOT
    MANHATTAN
    CHEBYSHEV
    MINKOWSKI
    TANIMOTO

cdef enum:
    GROUP = 4  # tiles swept side by side, to hide the latency of their sums

cdef real EPSILON = FLT_EPSILON if REAL_BITS == 32 else DBL_EPSILON
cdef real TINY = <real>(1e-37 if REAL_BITS == 32 else 1e-300)


cdef inline vr raise_to(vr base, double power) noexcept nogil:
    cdef real lanes[LANES]
    cdef Py_ssize_t lane
    cdef unsigned bits = <unsigned>min(power, 1e9)
    cdef vr result = vr_all(1)
    if bits != power:
        vr_store(lanes, base)
        for lane in range(LANES):
            lanes[lane] = <real>pow(lanes[lane], power)
        return vr_load(lanes)
    while bits:
        if bits & 1:
            result = vr_mul(result, base)
        base = vr_mul(base, base)
        bits >>= 1
    return result


@cython.final
cdef class Layer:
    """`size` is about the largest scaled difference, or for an angular metric the largest value."""

    cdef Arena arena
    cdef Py_ssize_t n_units, n_features, n_tiles
    cdef Metric metric
    cdef double power, gain
    cdef bint plain  # the factors are all 1
    cdef real* factors
    cdef real* tiles  # (n_tiles, n_features, LANES)
    cdef real* keys
    cdef real* shares  # how far each unit moves in the next sweep, before the rate

    def __init__(
        self, const real[:, ::1] weights, const double[::1] factors, Metric metric, double power,
        double size,
    ):
        cdef Py_ssize_t unit, f, m = weights.shape[0], d = weights.shape[1]
        self.arena = Arena()
        self.n_units, self.n_features, self.metric, self.power = m, d, metric, power
        self.n_tiles = round_up(m, 2 * LANES) // LANES
        self.gain = 1 if 1e-6 < size < 1e6 else gain_for(size)
        self.factors = <real*>self.arena.take(d, sizeof(real))
        self.tiles = <real*>self.arena.take(self.n_tiles * d, sizeof(vr))
        self.keys = <real*>self.arena.take(self.n_tiles, sizeof(vr))
        self.shares = <real*>self.arena.take(self.n_tiles + 1, sizeof(vr))
        self.plain = True
        for f in range(d):
            self.factors[f] = <real>(factors[f] * self.gain)
            self.plain &= self.factors[f] == 1
        for unit in range(m):
            for f in range(d):
                self.lane(unit)[f * LANES] = weights[unit, f]

    def copy_weights(self, real[:, ::1] out):
        cdef Py_ssize_t unit, f
        for unit in range(self.n_units):
            for f in range(self.n_features):
                out[unit, f] = self.lane(unit)[f * LANES]

    cdef inline real* lane(self, Py_ssize_t unit) noexcept nogil:
        return self.tiles + unit // LANES * self.n_features * LANES + unit % LANES

    cdef inline void sweep_tiles(
        self, Py_ssize_t first, int n, const real* target, const vr* steps, const real* x,
        real* keys, Metric metric, bint plain, bint move,
    ) noexcept nogil:
        """Move `n` tiles their `steps` toward `target`, and measure them against `x`."""
        cdef Py_ssize_t f, t, d = self.n_features
        cdef real* tiles = self.tiles + first * d * LANES
        cdef const real* factors = self.factors
        cdef vr total[GROUP]
        cdef vr other[GROUP]
        cdef vr w, gap, goal, value, scaled, factor
        for t in range(n):
            total[t] = other[t] = vr_all(0)
        for f in range(d):
            value, factor = vr_all(x[f]), vr_all(1 if plain else factors[f])
            scaled = vr_mul(value, factor)
            goal = vr_all(target[f] if move else 0)
            for t in range(n):
                w = vr_load(tiles + (t * d + f) * LANES)
                if move:
                    w = vr_fma(steps[t], vr_sub(goal, w), w)
                    vr_store(tiles + (t * d + f) * LANES, w)
                gap = vr_mul(vr_sub(value, w), factor)
                w = vr_mul(w, factor)
                if metric == EUCLIDEAN or metric == TANIMOTO:
                    total[t] = vr_fma(gap, gap, total[t])
                elif metric == MANHATTAN:
                    total[t] = vr_add(total[t], vr_abs(gap))
                elif metric == CHEBYSHEV or metric == MINKOWSKI:
                    total[t] = vr_max(total[t], vr_abs(gap))
                elif metric == COSINE:
                    total[t] = vr_fma(w, w, total[t])
                if metric == COSINE or metric == DOT or metric == TANIMOTO:
                    other[t] = vr_fma(scaled, w, other[t])
        for t in range(n):
            if metric == COSINE:  # minus the signed square of the row's projection on the unit
                w = vr_div(other[t], vr_max(total[t], vr_all(TINY)))
                total[t] = vr_sub(vr_all(0), vr_mul(w, vr_abs(other[t])))
            elif metric == DOT:
                total[t] = vr_sub(vr_all(0), other[t])
            elif metric == TANIMOTO:
                total[t] = vr_div(total[t], vr_max(vr_add(total[t], other[t]), vr_all(TINY)))
            elif metric == MINKOWSKI:
                total[t] = self.minkowski(first + t, x, vr_max(total[t], vr_all(TINY)))
                total[t] = vr_if_less(total[t], vr_all(2 * TINY), vr_all(0), total[t])
            vr_store(keys + (first + t) * LANES, total[t])

    cdef vr minkowski(self, Py_ssize_t tile, const real* x, vr widest) noexcept nogil:
        # Powers of gaps relative to the widest neither overflow nor all vanish, whatever p is.
        cdef const real* w = self.tiles + tile * self.n_features * LANES
        cdef vr gap, total = vr_all(0), shrink = vr_div(vr_all(1), widest)
        cdef Py_ssize_t f
        for f in range(self.n_features):
            gap = vr_mul(vr_sub(vr_all(x[f]), vr_load(w + f * LANES)), vr_all(self.factors[f]))
            gap = vr_min(vr_mul(vr_abs(gap), shrink), vr_all(1))
            total = vr_add(total, raise_to(gap, self.power))
        return vr_mul(widest, raise_to(total, 1 / self.power))

    cdef inline void sweep_group(
        self, Py_ssize_t first, int n, const real* target, real rate, const real* x, real* keys,
        Metric metric, bint plain,
    ) noexcept nogil:
        cdef vr steps[GROUP]
        cdef vr step, rounding = vr_all(EPSILON / 2), longest = vr_all(0)
        cdef int t
        if target != NULL:
            for t in range(n):
                step = vr_mul(vr_load(self.shares + (first + t) * LANES), vr_all(rate))
                steps[t] = vr_if_less(vr_abs(step), rounding, vr_all(0), step)
                longest = vr_max(longest, vr_abs(step))
            if vr_at_most(rounding, longest):
                self.sweep_tiles(first, n, target, steps, x, keys, metric, plain, True)
                return
        self.sweep_tiles(first, n, NULL, NULL, x, keys, metric, plain, False)

    cdef inline void sweep_as(
        self, const real* target, real rate, const real* x, real* keys, bint backward,
        Metric metric, bint plain,
    ) noexcept nogil:
        cdef int n = GROUP if ROWS == 8 and (metric == EUCLIDEAN or metric == COSINE) else 2
        cdef Py_ssize_t i, n_groups = self.n_tiles // n
        for i in range(n_groups):
            self.sweep_group(
                (n_groups - 1 - i if backward else i) * n, n, target, rate, x, keys, metric, plain
            )
        if n > 2 and self.n_tiles % n:
            self.sweep_group(n_groups * n, 2, target, rate, x, keys, metric, plain)

    cdef void sweep(
        self, const real* target, real rate, const real* x, real* keys, bint backward
    ) noexcept nogil:
        """Move each unit `rate` times its share toward `target`, if any; then fill in x's keys.

        Alternating `backward` starts each sweep on the tiles that are still in the cache.
        """
        cdef Py_ssize_t lane
        if self.metric == EUCLIDEAN and self.plain:
            self.sweep_as(target, rate, x, keys, backward, EUCLIDEAN, True)
        elif self.metric == EUCLIDEAN:
            self.sweep_as(target, rate, x, keys, backward, EUCLIDEAN, False)
        elif self.metric == COSINE and self.plain:
            self.sweep_as(target, rate, x, keys, backward, COSINE, True)
        elif self.metric == COSINE:
            self.sweep_as(target, rate, x, keys, backward, COSINE, False)
        elif self.metric == DOT:
            self.sweep_as(target, rate, x, keys, backward, DOT, False)
        elif self.metric == MANHATTAN:
            self.sweep_as(target, rate, x, keys, backward, MANHATTAN, False)
        elif self.metric == CHEBYSHEV:
            self.sweep_as(target, rate, x, keys, backward, CHEBYSHEV, False)
        elif self.metric == MINKOWSKI:
            self.sweep_as(target, rate, x, keys, backward, MINKOWSKI, False)
        else:
            self.sweep_as(target, rate, x, keys, backward, TANIMOTO, False)
        for lane from self.n_units // LANES * LANES <= lane < self.n_tiles * LANES by LANES:
            vr_store(keys + lane, vr_if_less(
                vr_load(vr_numbers), vr_all(self.n_units - lane), vr_load(keys + lane),
                vr_all(INFINITY),
            ))

    cdef void normalise(self) noexcept nogil:
        """Give every unit but a zero one a scaled length of 1."""
        cdef Py_ssize_t tile, f, d = self.n_features
        cdef real* w
        cdef vr value, total, factor
        for tile in range(self.n_tiles):
            w, total = self.tiles + tile * d * LANES, vr_all(0)
            for f in range(d):
                value = vr_mul(vr_load(w + f * LANES), vr_all(self.factors[f]))
                total = vr_fma(value, value, total)
            factor = vr_div(vr_all(self.gain), vr_sqrt(total))
            factor = vr_if_less(vr_all(0), total, factor, vr_all(1))
            for f in range(d):
                vr_store(w + f * LANES, vr_mul(vr_load(w + f * LANES), factor))

    cdef inline Entry winner(self, const real* x) noexcept nogil:
        """The best unit by the keys of the last sweep, with its distance; -1 if none is finite."""
        cdef Entry best = lowest_key(self.keys, self.n_tiles)
        if self.metric == COSINE and best.unit >= 0:
            return self.closest_direction(x, best)
        return Entry(self.distance(best.key), best.unit)

    cdef inline double distance(self, double key) noexcept nogil:
        if self.metric == EUCLIDEAN:
            return sqrt(key) / self.gain
        if self.metric == DOT:
            return key / self.gain / self.gain
        return key if self.metric == TANIMOTO else key / self.gain

    cdef Entry closest_direction(self, const real* x, Entry best) noexcept nogil:
        """Dot products cancel at small angles, so measure the close calls by differences."""
        cdef Py_ssize_t first, unit, n_close = 0
        cdef double cosine, length = self.length(x, 1)
        cdef vr limit = vr_all(<real>(best.key + 4 * (self.n_features + 8) * EPSILON * length**2))
        cdef unsigned close
        for first from 0 <= first < self.n_units by LANES:
            close = vr_at_most(vr_load(self.keys + first), limit)
            n_close += (close != 0) + (close & (close - 1) != 0)
        if n_close == 1 and length > 0:
            cosine = sqrt(fabs(best.key)) / length
            return Entry(max(0, 1 - cosine if best.key < 0 else 1 + cosine), best.unit)
        clear_ranking(&best, 1)
        for first from 0 <= first < self.n_units by LANES:
            close = vr_at_most(vr_load(self.keys + first), limit)
            while close:
                unit = first + lowest_bit(close)
                close &= close - 1
                offer(&best, 1, self.cosine_distance(x, length, self.lane(unit)), unit)
        return best

    cdef inline double length(self, const real* x, Py_ssize_t step) noexcept nogil:
        cdef Py_ssize_t f
        cdef double total = 0
        for f in range(self.n_features):
            total += (<double>x[f * step] * self.factors[f]) ** 2
        return sqrt(total)

    cdef double cosine_distance(self, const real* x, double length, const real* w) noexcept nogil:
        cdef Py_ssize_t f
        cdef double total = 0, other = self.length(w, LANES)
        if length == 0 or other == 0:
            return 1
        for f in range(self.n_features):
            total += ((x[f] / length - w[f * LANES] / other) * self.factors[f]) ** 2
        return total / 2

    def measure_pairs(
        self, const real[:, ::1] rows, const Py_ssize_t[:, ::1] pairs, double[::1] out
    ):
        """Measure between pairs of rows, by putting one of each in this layer's only unit."""
        cdef Py_ssize_t i, f
        with nogil:
            for i in range(pairs.shape[0]):
                if i == 0 or pairs[i, 0] != pairs[i - 1, 0]:
                    for f in range(self.n_features):
                        self.tiles[f * LANES] = rows[pairs[i, 0], f]
                if self.metric == COSINE:
                    out[i] = self.cosine_distance(
                        &rows[pairs[i, 1], 0], self.length(&rows[pairs[i, 1], 0], 1), self.tiles
                    )
                else:
                    self.sweep(NULL, 0, &rows[pairs[i, 1], 0], self.keys, False)
                    out[i] = self.distance(self.keys[0])

    def search(
        self, const real[:, ::1] rows, Py_ssize_t[:, ::1] units, double[:, ::1] distances
    ):
        """As `Index.search`, by measuring every unit; returns the count of rows that got -1."""
        cdef Py_ssize_t row, i, first, k = units.shape[1], n_failed = 0
        cdef Arena arena = Arena()
        cdef real* keys = <real*>arena.take(self.n_tiles, sizeof(vr))
        cdef Entry* ranking = <Entry*>arena.take(k, sizeof(Entry))
        cdef unsigned close
        with nogil:
            for row in range(rows.shape[0]):
                clear_ranking(ranking, k)
                if all_finite(&rows[row, 0], self.n_features):
                    self.sweep(NULL, 0, &rows[row, 0], keys, row & 1)
                    if k == 1:
                        ranking[0] = lowest_key(keys, self.n_tiles)
                    for first from 0 <= first < (self.n_units if k > 1 else 0) by LANES:
                        close = vr_at_most(vr_load(keys + first), vr_all(ranking[0].key))
                        while close:
                            i = first + lowest_bit(close)
                            close &= close - 1
                            offer(ranking, k, keys[i], i)
                n_failed += ranking[0].unit < 0
                sort_ranking(ranking, k)
                for i in range(k):
                    units[row, i] = ranking[i].unit
                    if distances is not None:
                        distances[row, i] = self.distance(ranking[i].key)
        return n_failed


cdef inline Entry lowest_key(const real* keys, Py_ssize_t n_tiles) noexcept nogil:
    """Winner-take-all over an even number of packs, with ties to the lowest index."""
    cdef Py_ssize_t tile, t
    cdef vr lowest[2]
    cdef vr where[2]
    cdef vr key, infinity = vr_all(INFINITY), units = vr_load(vr_numbers)
    for t in range(2):
        lowest[t] = where[t] = infinity
    for tile in range(0, n_tiles, 2):
        for t in range(2):
            key = vr_load(keys + (tile + t) * LANES)
            where[t] = vr_if_less(key, lowest[t], units, where[t])
            lowest[t] = vr_min(key, lowest[t])
        units = vr_add(units, vr_all(2 * LANES))
    cdef real least = vr_least(vr_min(lowest[0], lowest[1]))
    if not isfinite(least):
        return Entry(INFINITY, -1)
    for t in range(2):
        where[t] = vr_if_less(vr_all(least), lowest[t], infinity, where[t])
    return Entry(least, <Py_ssize_t>vr_least(vr_min(where[0], vr_add(where[1], vr_all(LANES)))))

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

cdef enum Form:
    PLAIN  # every factor is 1
    SCALED
    GENERAL  # rows may have gaps too

cdef enum:
    GROUP = 4  # tiles swept side by side, to hide the latency of their sums

cdef real EPSILON = FLT_EPSILON if REAL_BITS == 32 else DBL_EPSILON
cdef real TINY = <real>(1e-37 if REAL_BITS == 32 else 1e-300)


cdef struct Sweep:
    # Over the tiles from `first` to `stop`: move each unit `rate` times its share of the way to
    # `target`, if there is one, and then put its key for the row `x` in `keys`.
    Py_ssize_t first, stop
    const real* target
    const real* shares
    real rate
    const real* x
    real* keys
    const real* factors  # the layer's, with 0 for the features that `x` lacks
    const real* known  # for each feature, 1 if `target` has it, or else 0 here and in `target`
    bint backward  # alternates, so that a sweep starts on the tiles that are still in the cache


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
    cdef public bint meets_gaps  # whether the rows that it learns from may have NaN
    cdef real* factors
    cdef real* ones
    cdef real* tiles  # (n_tiles, n_features, LANES)
    cdef real* keys  # room for two sweeps', so that a team can read one while it writes the next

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
        self.keys = <real*>self.arena.take(2 * self.n_tiles, sizeof(vr))
        self.ones = <real*>self.arena.take(d, sizeof(real))
        self.plain = True
        for f in range(d):
            self.ones[f] = 1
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
        self, const Sweep* sweep, Py_ssize_t first, int n, const vr* steps, Metric metric,
        Form form, bint move, int n_ways,
    ) noexcept nogil:
        """Euclidean keys can be summed in `n_ways` strands, which shortens the wait for them."""
        cdef Py_ssize_t start, way, into, f, t, d = self.n_features
        cdef const real* x = sweep.x
        cdef const real* target = sweep.target
        cdef real* tiles = self.tiles + first * d * LANES
        cdef const real* factors = sweep.factors
        cdef const real* known = sweep.known
        cdef vr total[GROUP]
        cdef vr other[GROUP]
        cdef vr w, gap, goal, value, scaled, factor
        for t in range(n * n_ways):
            total[t] = other[t] = vr_all(0)
        for start from 0 <= start < d by n_ways:
            for way in range(n_ways):
                f = start + way
                if way and f >= d:
                    continue
                value, factor = vr_all(x[f]), vr_all(1 if form == PLAIN else factors[f])
                scaled = vr_mul(value, factor)
                goal = vr_all(target[f] if move else 0)
                for t in range(n):
                    w = vr_load(tiles + (t * d + f) * LANES)
                    if move:
                        gap = vr_sub(goal, vr_mul(w, vr_all(known[f])) if form == GENERAL else w)
                        w = vr_fma(steps[t], gap, w)
                        vr_store(tiles + (t * d + f) * LANES, w)
                    gap = vr_mul(vr_sub(value, w), factor)
                    w = vr_mul(w, factor)
                    if metric == EUCLIDEAN or metric == TANIMOTO:
                        total[way * n + t] = vr_fma(gap, gap, total[way * n + t])
                    elif metric == MANHATTAN:
                        total[t] = vr_add(total[t], vr_abs(gap))
                    elif metric == CHEBYSHEV or metric == MINKOWSKI:
                        total[t] = vr_max(total[t], vr_abs(gap))
                    else:
                        total[t] = vr_fma(w, w, total[t])
                    if metric == COSINE or metric == DOT or metric == TANIMOTO:
                        other[t] = vr_fma(scaled, w, other[t])
        for way in range(n_ways - 1, 0, -1):
            for t in range(n):
                into = (way & way - 1) * n + t  # in pairs
                total[into] = vr_add(total[into], total[way * n + t])
        for t in range(n):
            if metric == COSINE:  # minus the signed square of the row's projection on the unit
                w = vr_div(other[t], vr_max(total[t], vr_all(TINY)))
                total[t] = vr_sub(vr_all(0), vr_mul(w, vr_abs(other[t])))
            elif metric == DOT:
                if move:  # units keep length 1, or the longest would win every row
                    factor = vr_div(vr_all(self.gain), vr_sqrt(total[t]))
                    factor = vr_if_less(vr_all(0), total[t], factor, vr_all(1))
                    factor = vr_if_less(vr_all(0), vr_abs(steps[t]), factor, vr_all(1))
                    self.stretch(first + t, factor)
                    self.remeasure(sweep, first + t)
                    continue
                total[t] = vr_sub(vr_all(0), other[t])
            elif metric == TANIMOTO:
                total[t] = vr_div(total[t], vr_max(vr_add(total[t], other[t]), vr_all(TINY)))
            elif metric == MINKOWSKI:
                total[t] = self.minkowski(sweep, first + t, vr_max(total[t], vr_all(TINY)))
                total[t] = vr_if_less(total[t], vr_all(2 * TINY), vr_all(0), total[t])
            vr_store(sweep.keys + (first + t) * LANES, total[t])

    cdef vr minkowski(self, const Sweep* sweep, Py_ssize_t tile, vr widest) noexcept nogil:
        # Powers of gaps relative to the widest neither overflow nor all vanish, whatever p is.
        cdef const real* w = self.tiles + tile * self.n_features * LANES
        cdef vr gap, total = vr_all(0), shrink = vr_div(vr_all(1), widest)
        cdef Py_ssize_t f
        for f in range(self.n_features):
            gap = vr_sub(vr_all(sweep.x[f]), vr_load(w + f * LANES))
            gap = vr_mul(gap, vr_all(sweep.factors[f]))
            gap = vr_min(vr_mul(vr_abs(gap), shrink), vr_all(1))
            total = vr_add(total, raise_to(gap, self.power))
        return vr_mul(widest, raise_to(total, 1 / self.power))

    cdef void remeasure(self, const Sweep* sweep, Py_ssize_t tile) noexcept nogil:
        self.sweep_tiles(sweep, tile, 1, NULL, DOT, GENERAL, False, 1)

    cdef void stretch(self, Py_ssize_t tile, vr factors) noexcept nogil:
        cdef real* w = self.tiles + tile * self.n_features * LANES
        cdef Py_ssize_t f
        for f in range(self.n_features):
            vr_store(w + f * LANES, vr_mul(vr_load(w + f * LANES), factors))

    cdef inline void sweep_group(
        self, const Sweep* sweep, Py_ssize_t first, int n, Metric metric, Form form, int n_ways
    ) noexcept nogil:
        cdef vr steps[GROUP]
        cdef vr step, rounding = vr_all(EPSILON / 2), longest = vr_all(0)
        cdef int t
        if sweep.target != NULL:
            for t in range(n):
                step = vr_mul(vr_load(sweep.shares + (first + t) * LANES), vr_all(sweep.rate))
                steps[t] = vr_if_less(vr_abs(step), rounding, vr_all(0), step)
                longest = vr_max(longest, vr_abs(step))
            if vr_at_most(rounding, longest):
                self.sweep_tiles(sweep, first, n, steps, metric, form, True, n_ways)
                return
        self.sweep_tiles(sweep, first, n, NULL, metric, form, False, n_ways)

    cdef inline void sweep_as(self, Sweep sweep, Metric metric, Form form) noexcept nogil:
        cdef int n = GROUP if ROWS == 8 and (metric == EUCLIDEAN or metric == COSINE) else 2
        cdef Py_ssize_t i, group, n_groups = (sweep.stop - sweep.first) // n
        if metric == EUCLIDEAN and form != GENERAL and self.n_units <= 2 * LANES:
            if self.n_units <= LANES:
                self.sweep_group(&sweep, 0, 1, metric, form, GROUP)
            else:
                self.sweep_group(&sweep, 0, 2, metric, form, GROUP // 2)
            return
        for i in range(n_groups):
            group = n_groups - 1 - i if sweep.backward else i
            self.sweep_group(&sweep, sweep.first + group * n, n, metric, form, 1)
        if n > 2 and (sweep.stop - sweep.first) % n:
            self.sweep_group(&sweep, sweep.stop - 2, 2, metric, form, 1)

    cdef inline Sweep share_of_sweep(self, Py_ssize_t rank, Py_ssize_t size) noexcept nogil:
        """A sweep of one of `size` even parts of the layer, for the caller to fill in."""
        cdef Py_ssize_t pairs = self.n_tiles // 2
        return Sweep(
            pairs * rank // size * 2, pairs * (rank + 1) // size * 2, NULL, NULL, 0, NULL,
            self.keys, self.factors, self.ones, False,
        )

    cdef inline void aim(self, Sweep* sweep, const real* row, real* room) noexcept nogil:
        """Make a row with gaps the sweep's `x`.

        `room` takes 3 padded rows: the values, the factors, and the row's `known`.
        """
        cdef Py_ssize_t f, d = self.n_features, padded = round_up(d, LANES)
        cdef vr x
        for f from 0 <= f < d by LANES:
            x = load_part(row + f, d - f)
            vr_store(room + f, vr_if_known(x, x))
            vr_store(room + padded + f, vr_if_known(x, vr_load(self.factors + f)))
            vr_store(room + 2 * padded + f, vr_if_known(x, vr_all(1)))
        sweep.x, sweep.factors = room, room + padded

    cdef void run(self, Sweep* sweep) noexcept nogil:
        cdef Py_ssize_t lane
        cdef bint is_whole = sweep.factors == self.factors
        if self.metric == EUCLIDEAN and is_whole and self.plain:
            self.sweep_as(sweep[0], EUCLIDEAN, PLAIN)
        elif self.metric == EUCLIDEAN and is_whole:
            self.sweep_as(sweep[0], EUCLIDEAN, SCALED)
        elif self.metric == EUCLIDEAN:
            self.sweep_as(sweep[0], EUCLIDEAN, GENERAL)
        elif self.metric == COSINE and is_whole and self.plain:
            self.sweep_as(sweep[0], COSINE, PLAIN)
        elif self.metric == COSINE:
            self.sweep_as(sweep[0], COSINE, GENERAL)
        elif self.metric == DOT:
            self.sweep_as(sweep[0], DOT, GENERAL)
        elif self.metric == MANHATTAN:
            self.sweep_as(sweep[0], MANHATTAN, GENERAL)
        elif self.metric == CHEBYSHEV:
            self.sweep_as(sweep[0], CHEBYSHEV, GENERAL)
        elif self.metric == MINKOWSKI:
            self.sweep_as(sweep[0], MINKOWSKI, GENERAL)
        else:
            self.sweep_as(sweep[0], TANIMOTO, GENERAL)
        sweep.backward = not sweep.backward
        for lane from self.n_units // LANES * LANES <= lane < sweep.stop * LANES by LANES:
            vr_store(sweep.keys + lane, vr_if_less(
                vr_load(vr_numbers), vr_all(self.n_units - lane), vr_load(sweep.keys + lane),
                vr_all(INFINITY),
            ))

    cdef inline Entry winner(self, const Sweep* sweep, Member* me) noexcept nogil:
        """The best unit of a finished sweep, with its distance; -1 if no key is finite."""
        cdef Entry best = best_of_team(me, lowest_key(sweep.keys, sweep.first, sweep.stop))
        if self.metric == COSINE and best.unit >= 0:
            return self.closest_direction(sweep, me, best)
        return Entry(self.distance(best.key), best.unit)

    cdef inline double distance(self, double key) noexcept nogil:
        if self.metric == EUCLIDEAN:
            return sqrt(key) / self.gain
        if self.metric == DOT:
            return key / self.gain / self.gain
        return key if self.metric == TANIMOTO else key / self.gain

    cdef inline double to_distortions(self, const Sweep* sweep) noexcept nogil:
        """Make the keys proportional to the squared Euclidean distance, to 1 - cosine, or to the
        distance in another metric. Returns the square root of the factor."""
        cdef Py_ssize_t i
        cdef double key, length = 0
        if self.metric == EUCLIDEAN:
            return self.gain
        if self.metric != COSINE and self.metric != DOT:
            return 1 if self.metric == TANIMOTO else sqrt(self.gain)
        for i in range(self.n_features):
            length += (<double>sweep.x[i] * self.factors[i]) ** 2
        length = 1 / sqrt(length) if length else 0
        for i in range(sweep.first * LANES, min(sweep.stop * LANES, self.n_units)):
            key = sweep.keys[i]
            if self.metric == DOT:
                key /= self.gain
            else:
                key = -sqrt(-key) if key < 0 else sqrt(key)
            sweep.keys[i] = <real>max(0, 1 + key * length)
        return 1

    cdef Entry closest_direction(self, const Sweep* sweep, Member* me, Entry best) noexcept nogil:
        """Dot products cancel at small angles, so measure any close calls by differences."""
        cdef Py_ssize_t first, unit, d = self.n_features
        cdef double cosine, length
        cdef Entry rival = Entry(INFINITY, -1)
        cdef vr x, limit = vr_all(0)
        cdef unsigned close
        for first from 0 <= first < d by LANES:
            x = vr_mul(load_part(sweep.x + first, d - first), vr_load(sweep.factors + first))
            limit = vr_fma(x, x, limit)
        length = sqrt(vr_sum(limit))
        limit = vr_all(<real>(best.key + 3 * (d + 8) * EPSILON * length**2 + TINY))
        for first from sweep.first * LANES <= first < sweep.stop * LANES by LANES:
            close = vr_at_most(vr_load(sweep.keys + first), limit)
            while close:
                unit = first + lowest_bit(close)
                close &= close - 1
                if unit != best.unit:
                    offer(&rival, 1, self.cosine_distance(sweep, unit), unit)
        rival = best_of_team(me, rival)
        if rival.unit < 0:
            cosine = sqrt(fabs(best.key)) / length if length else 0
            return Entry(max(0, 1 - cosine if best.key < 0 else 1 + cosine), best.unit)
        if sweep.first * LANES <= best.unit < sweep.stop * LANES:
            offer(&rival, 1, self.cosine_distance(sweep, best.unit), best.unit)
        return best_of_team(me, rival)

    cdef double cosine_distance(self, const Sweep* sweep, Py_ssize_t unit) noexcept nogil:
        cdef const real* x = sweep.x
        cdef const real* w = self.lane(unit)
        cdef Py_ssize_t f
        cdef double a = 0, b = 0, total = 0
        for f in range(self.n_features):
            a += (<double>x[f] * sweep.factors[f]) ** 2
            b += (<double>w[f * LANES] * sweep.factors[f]) ** 2
        if a == 0 or b == 0:
            return 1
        a, b = 1 / sqrt(a), 1 / sqrt(b)
        for f in range(self.n_features):
            total += ((x[f] * a - w[f * LANES] * b) * sweep.factors[f]) ** 2
        return total / 2

    def measure_pairs(
        self, const real[:, ::1] rows, const Py_ssize_t[:, ::1] pairs, double[::1] out
    ):
        """Measure between pairs of rows, by putting one of each in this layer's only unit."""
        cdef Py_ssize_t i, f
        cdef Sweep sweep = self.share_of_sweep(0, 1)
        with nogil:
            for i in range(pairs.shape[0]):
                if i == 0 or pairs[i, 0] != pairs[i - 1, 0]:
                    for f in range(self.n_features):
                        self.tiles[f * LANES] = rows[pairs[i, 0], f]
                sweep.x = &rows[pairs[i, 1], 0]
                if self.metric == COSINE:
                    out[i] = self.cosine_distance(&sweep, 0)
                else:
                    self.run(&sweep)
                    out[i] = self.distance(self.keys[0])

    cdef inline void rank(self, const Sweep* sweep, Entry* ranking, Py_ssize_t k) noexcept nogil:
        """Fill a cleared ranking with the best `k` of a finished sweep, and their distances."""
        cdef Py_ssize_t first, unit
        cdef unsigned close
        if k == 1:
            ranking[0] = self.winner(sweep, NULL)
        elif self.metric == COSINE:
            for unit in range(self.n_units):
                offer(ranking, k, self.cosine_distance(sweep, unit), unit)
        else:
            for first from 0 <= first < self.n_units by LANES:
                close = vr_at_most(vr_load(sweep.keys + first), vr_all(ranking[0].key))
                while close:
                    unit = first + lowest_bit(close)
                    close &= close - 1
                    offer(ranking, k, sweep.keys[unit], unit)
        sort_ranking(ranking, k)
        if k > 1 and self.metric != COSINE:
            for unit in range(k):
                ranking[unit].key = self.distance(ranking[unit].key)

    def search(
        self, const real[:, ::1] rows, Py_ssize_t[:, ::1] units, double[:, ::1] distances,
        bint gaps,
    ):
        """As `Index.search`, by measuring every unit; returns the count of rows that got -1."""
        cdef Py_ssize_t row, i, k = units.shape[1], d = self.n_features, n_failed = 0
        cdef Arena arena = Arena()
        cdef Entry* ranking = <Entry*>arena.take(k, sizeof(Entry))
        cdef real* room = <real*>arena.take(3 * round_up(d, LANES), sizeof(real))
        cdef Sweep sweep = self.share_of_sweep(0, 1)
        sweep.keys = <real*>arena.take(self.n_tiles, sizeof(vr))
        with nogil:
            for row in range(rows.shape[0]):
                clear_ranking(ranking, k)
                sweep.x = &rows[row, 0]
                if gaps:
                    self.aim(&sweep, sweep.x, room)
                if all_finite(sweep.x, d) and not all_missing(&rows[row, 0], d):
                    self.run(&sweep)
                    self.rank(&sweep, ranking, k)
                n_failed += ranking[k - 1].unit < 0
                for i in range(k):
                    units[row, i] = ranking[i].unit
                    if distances is not None:
                        distances[row, i] = ranking[i].key
        return n_failed


cdef inline Entry lowest_key(const real* keys, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    """Winner-take-all over an even number of packs, with ties to the lowest index."""
    cdef Py_ssize_t tile, t
    cdef vr lowest[2]
    cdef vr where[2]
    cdef vr key, infinity = vr_all(INFINITY), tiles = vr_all(first)
    cdef real places[2 * LANES]
    for t in range(2):
        lowest[t], where[t] = vr_min(vr_load(keys + (first + t) * LANES), infinity), tiles
    for tile in range(first + 2, stop, 2):
        tiles = vr_add(tiles, vr_all(2))
        for t in range(2):
            key = vr_load(keys + (tile + t) * LANES)
            where[t] = vr_if_less(key, lowest[t], tiles, where[t])
            lowest[t] = vr_min(key, lowest[t])
    cdef real least = vr_least(vr_min(lowest[0], lowest[1]))
    if not isfinite(least):
        return Entry(INFINITY, -1)
    cdef unsigned lanes = 0
    for t in range(2):
        lanes |= vr_at_most(lowest[t], vr_all(least)) << t * LANES
        vr_store(places + t * LANES, where[t])
    if stop == first + 2:
        return Entry(least, first * LANES + lowest_bit(lanes))
    cdef Py_ssize_t unit = stop * LANES
    while lanes:
        t = lowest_bit(lanes)
        unit, lanes = min(unit, <Py_ssize_t>places[t] * LANES + t), lanes & (lanes - 1)
    return Entry(least, unit)

# The quick way to a winner without pruning: a row in each lane, so that nothing is done row by
# row, and no lane is wasted on a small codebook. Rows that it leaves in doubt go to a Search.

cdef enum:
    MOST_HELD = 32


cdef inline void score_lanes(
    const float* columns, Py_ssize_t dims, const float* lanes, int n, vf* scores
) noexcept nogil:
    """scores[i * WIDE + t] = the score of tile t of the columns on the i-th of `n` lanes."""
    cdef Py_ssize_t f, i, t
    for i in range(n):
        for t in range(WIDE):
            scores[i * WIDE + t] = vf_all(lanes[i])
    for f in range(dims):
        for i in range(n):
            for t in range(WIDE):
                scores[i * WIDE + t] = vf_fma(
                    vf_all(lanes[(f + 1) * TILE + i]), vf_load(columns + (f * WIDE + t) * TILE),
                    scores[i * WIDE + t],
                )


@cython.final
cdef class Glance:
    cdef Index index
    cdef Search search
    cdef Lengthwise lengthwise
    cdef float* columns  # (features, WIDE, TILE)
    cdef float* points  # the same, or the coordinates on the axes
    cdef float longest, residual
    cdef Py_ssize_t n_rows, n_doubtful, n_held
    cdef real* held
    cdef Py_ssize_t numbers[MOST_HELD]

    def __cinit__(self, Search search):
        cdef Index index = search.index
        cdef Py_ssize_t ball, d = index.n_features
        self.index, self.search = index, search
        if index.points != NULL:
            self.lengthwise = Lengthwise(index, search.arena)
        else:
            self.columns = <float*>search.arena.take_unzeroed(
                d + index.dims + ROWS, WIDE * sizeof(vf)
            )
            self.points = self.columns + (0 if index.axes == NULL else d * WIDE * TILE)
        self.held = <real*>search.arena.take_unzeroed(search.capacity * d, sizeof(real))
        for ball in range(index.n_balls):
            self.longest = max(self.longest, index.longest[ball])
            self.residual = max(self.residual, index.residuals[ball])

    cdef void run(
        self, const real* rows, Py_ssize_t n, Py_ssize_t* units, double* distances
    ) noexcept nogil:
        cdef Py_ssize_t first, count, row, d = self.index.n_features
        cdef double loss = 1 / self.index.gain
        cdef unsigned doubtful
        for first from 0 <= first < n by WIDE * TILE:
            count = min(WIDE * TILE, n - first)
            if 5 * self.n_doubtful > self.n_rows + 100:  # glances are wasted on these rows
                self.search.run(
                    rows + first * d, count, units + first,
                    NULL if distances == NULL else distances + first,
                )
                continue
            self.n_rows += count
            self.search.work += count * self.index.glance_cost()
            doubtful = self.look(rows + first * d, count, units + first)
            for row in range(first, first if distances == NULL else first + count):
                distances[row] = sqrt(self.index.exact(rows + row * d, units[row])) * loss
            while doubtful:
                row = first + lowest_bit(doubtful)
                doubtful &= doubtful - 1
                memcpy(self.held + self.n_held * d, rows + row * d, d * sizeof(real))
                self.numbers[self.n_held] = row
                self.n_held += 1
                if self.n_held == MOST_HELD:
                    self.settle(units, distances)
        if self.n_held:
            self.settle(units, distances)

    cdef void settle(self, Py_ssize_t* units, double* distances) noexcept nogil:
        cdef Py_ssize_t i
        cdef Py_ssize_t found[MOST_HELD]
        cdef double lengths[MOST_HELD]
        self.search.run(self.held, self.n_held, found, NULL if distances == NULL else &lengths[0])
        for i in range(self.n_held):
            units[self.numbers[i]] = found[i]
            if distances != NULL:
                distances[self.numbers[i]] = lengths[i]
        self.n_doubtful, self.n_held = self.n_doubtful + self.n_held, 0

    cdef inline vf turn(self, const real* rows, Py_ssize_t n, float* columns) noexcept nogil:
        """Put `n` centred rows in the lanes, and return their squared lengths."""
        cdef Py_ssize_t f, i, part, d = self.index.n_features
        cdef const real* row
        cdef const real* origin = self.index.origin
        cdef const real* factors = self.index.rough_factors
        cdef float values[TILE * TILE]
        cdef vf packs[TILE]
        cdef vf lengths[2]
        lengths[0] = lengths[1] = vf_all(0)
        for f from 0 <= f < d by TILE:
            for i in range(TILE):
                row = rows + min(i, n - 1) * d
                for part from f <= part < f + TILE by LANES:
                    prefetch(row + WIDE * TILE * d + part)
                    vr_store_floats(values + i * TILE + part - f, vr_mul(
                        vr_sub(
                            vr_load_some(row + part, <int>max(0, min(LANES, d - part))),
                            vr_load(origin + part),
                        ),
                        vr_load(factors + part),
                    ))
            for i in range(TILE):
                packs[i] = vf_load(values + i * TILE)
            vf_transpose(packs)
            for i in range(TILE):
                if f + i < d:
                    vf_store(columns + (f + i) * WIDE * TILE, packs[i])
                    lengths[i % 2] = vf_fma(packs[i], packs[i], lengths[i % 2])
        return vf_add(lengths[0], lengths[1])

    cdef inline void project(self, vf* lengths, vf* residuals) noexcept nogil:
        cdef Py_ssize_t axis, i, t, d = self.index.n_features, n_axes = self.index.dims - 1
        cdef vf along[ROWS * WIDE]
        for t in range(WIDE):
            residuals[t] = vf_all(0)
        for axis from 0 <= axis < n_axes by ROWS:
            score_lanes(self.columns, d, lane_of(self.index.axes, d, axis), ROWS, along)
            for i in range(ROWS * WIDE):
                vf_store(self.points + (axis * WIDE + i) * TILE, along[i])
                residuals[i % WIDE] = vf_fma(along[i], along[i], residuals[i % WIDE])
        for t in range(WIDE):
            lengths[t] = self.index.widened(lengths[t])
            residuals[t] = off_the_axes(lengths[t], residuals[t])
            vf_store(self.points + (n_axes * WIDE + t) * TILE, residuals[t])

    cdef inline void compete(self, Py_ssize_t unit, int n, Lowest* lowest) noexcept nogil:
        cdef Py_ssize_t i, t, dims = self.index.dims
        cdef vf scores[ROWS * WIDE]
        cdef vf where = vf_all(unit)
        score_lanes(self.points, dims, lane_of(self.index.tiles, dims, unit), n, scores)
        for i in range(n):
            for t in range(WIDE):
                consider(lowest + t, scores[i * WIDE + t], vf_add(where, vf_all(i)))

    cdef inline void turn_and_compete(
        self, const real* rows, Py_ssize_t n, vf* lengths, vf* residuals, Lowest* lowest
    ) noexcept nogil:
        cdef Py_ssize_t t, unit = 0, m = self.index.n_units, d = self.index.n_features
        for t in range(round_up(n, TILE) // TILE):
            if n >= (t + 1) * TILE:
                lengths[t] = self.turn(rows + t * TILE * d, TILE, self.columns + t * TILE)
            else:
                lengths[t] = self.turn(rows + t * TILE * d, n % TILE, self.columns + t * TILE)
        if self.index.axes != NULL:
            self.project(lengths, residuals)
        while unit + ROWS // 2 < m:
            self.compete(unit, ROWS, lowest)
            unit += ROWS
        if unit < m:
            self.compete(unit, ROWS // 2, lowest)

    cdef unsigned look(self, const real* rows, Py_ssize_t n, Py_ssize_t* units) noexcept nogil:
        """Fill in the unit with each row's lowest score; return a bit for each that is in doubt."""
        cdef Py_ssize_t t, m = self.index.n_units, d = self.index.n_features
        cdef vf lengths[WIDE]
        cdef vf residuals[WIDE]
        cdef Lowest lowest[WIDE]
        cdef float winners[WIDE * TILE]
        cdef vf doubts
        cdef unsigned clear = 0
        for t in range(WIDE):
            lengths[t] = residuals[t] = vf_all(0)
            lowest[t] = no_scores()
        if self.lengthwise is None:
            self.turn_and_compete(rows, n, lengths, residuals, lowest)
        else:
            for t in range(WIDE):
                if t * TILE < n:
                    lowest[t] = self.lengthwise.compete(
                        rows + t * TILE * d, min(TILE, n - t * TILE)
                    )
                    lengths[t] = sum_each(self.lengthwise.squares)
        for t in range(WIDE):
            doubts = vf_fma(
                residuals[t], vf_all(2 * self.residual), vf_all(self.index.slack * self.longest)
            )
            doubts = vf_add(doubts, self.index.errors(lengths[t]))
            doubts = vf_fma(doubts, vf_all(2), lowest[t].best)
            clear |= (
                ~vf_at_most(lowest[t].second, doubts) & self.index.can_score(lengths[t])
            ) << t * TILE
            vf_store(winners + t * TILE, vf_min(lowest[t].where, vf_all(m - 1)))
        for t in range(n):
            units[t] = <int>winners[t]
        return ~clear & <unsigned>((1ULL << n) - 1)

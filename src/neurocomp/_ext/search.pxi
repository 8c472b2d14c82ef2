# One thread's search of an Index, a few hundred rows at a time.
#
# 1. Shortlist: for each tile, list the rows that its ball cannot rule out.
# 2. Track: score each tile's rows, and keep every row's lowest two scores in each lane.
# 3. Settle: measure exactly the lanes' best units whose scores leave them a chance.
# 4. For the few rows where another unit may have a chance too, go round again and measure those.

cdef enum:
    MOST_ROWS = 240  # so that a row's number, and the filler after it, fit in a byte
    SCRATCH_BYTES = 400_000  # stays in the second-level cache
    BEST = 0
    SECOND = TILE
    BEST_TILE = 2 * TILE
    TRACK = 3 * TILE


cdef inline vf without_lane(vf scores, int lane) noexcept nogil:
    cdef vf away = vf_abs(vf_sub(vf_load(vf_numbers), vf_all(lane)))
    return vf_if_less(away, vf_all(1), vf_all(INFINITY), scores)


cdef inline int lowest_lane(vf scores) noexcept nogil:
    return lowest_bit(vf_at_most(scores, vf_all(vf_least(scores))))


@cython.final
cdef class Search:
    cdef Arena arena
    cdef Index index
    cdef Py_ssize_t capacity, k, n_failed, n_scored, n_measured
    cdef bint prune
    cdef const real* rows
    cdef float* spare
    # One of each for a row. Row `capacity` is a filler that pads the lists.
    cdef float* points
    cdef double* lengths
    cdef double* offsets
    cdef float* limits  # a unit with a higher score is of no interest
    cdef float* tracks
    cdef Entry* rankings
    cdef float* ball_scores
    cdef int32_t* homes
    cdef uint8_t* open_rows
    # One of each for a tile.
    cdef uint8_t* shortlists
    cdef int32_t* counts

    def __cinit__(self, Index index, Py_ssize_t n_rows, Py_ssize_t k, bint prune):
        cdef Arena arena = Arena()
        self.arena, self.index, self.k = arena, index, k
        self.prune = prune and index.balls != NULL and k <= TILE
        cdef Py_ssize_t row_bytes = 4 * index.stride + 16 * k + 5 * index.n_balls * self.prune
        self.capacity = min(n_rows, MOST_ROWS, max(48, SCRATCH_BYTES // row_bytes // 8 * 8))
        cdef Py_ssize_t n = self.capacity + ROWS
        if index.axes != NULL:
            self.spare = <float*>arena.take(ROWS * round_up(index.n_features, TILE), sizeof(float))
        self.points = <float*>arena.take(n * index.stride, sizeof(float))
        self.lengths = <double*>arena.take(n, sizeof(double))
        self.offsets = <double*>arena.take(n, sizeof(double))
        self.limits = <float*>arena.take(n, sizeof(float))
        self.limits[self.capacity] = NAN  # no score is below it
        self.tracks = <float*>arena.take(n * TRACK, sizeof(float))
        self.rankings = <Entry*>arena.take(self.capacity * k, sizeof(Entry))
        self.open_rows = <uint8_t*>arena.take(n, 1)
        if self.prune:
            self.ball_scores = <float*>arena.take(n * index.n_balls, sizeof(float))
            self.homes = <int32_t*>arena.take(n, sizeof(int32_t))
            self.shortlists = <uint8_t*>arena.take(n * index.n_tiles, 1)
            self.counts = <int32_t*>arena.take(index.n_tiles, sizeof(int32_t))

    cdef double work(self, Py_ssize_t n_rows) noexcept:
        cdef double d = self.index.n_features, dims = self.index.dims, per_row = 40 + d / 4
        if self.index.axes != NULL:
            per_row += d * dims / 28
        if self.prune:
            per_row += 40 + 1.5 * dims + self.index.n_balls / <double>TILE * (dims / 2 + 6)
        return (
            n_rows * per_row
            + self.n_scored * (dims / 2 + (10 if self.prune else 3))
            + self.n_measured * (30 + d / 3)
        )

    cdef void run(
        self, const real* rows, Py_ssize_t n, Py_ssize_t* units, double* distances
    ) noexcept nogil:
        cdef Py_ssize_t i, n_open = n
        cdef double loss = 1 / self.index.gain
        self.rows = rows
        self.start(n)
        if self.prune:
            self.guess_limits(n)
        self.visit_tiles(n, False)
        n_open = self.settle(n, 1) if self.k == 1 else self.settle(n, self.k)
        if n_open:
            self.visit_tiles(n_open, True)
        for i in range(n):
            self.n_failed += self.rankings[i * self.k].unit < 0
            sort_ranking(self.rankings + i * self.k, self.k)
        for i in range(n * self.k):
            units[i] = self.rankings[i].unit
        if distances != NULL:
            for i in range(n * self.k):
                distances[i] = sqrt(self.rankings[i].key) * loss

    cdef void start(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t row, stride = self.index.stride
        cdef double slack = self.index.slack
        self.index.embed(self.rows, n, self.points, self.lengths, self.spare)
        clear_ranking(self.rankings, n * self.k)
        for row in range(n):
            self.offsets[row] = (1 - slack) * self.lengths[row] - UNDERFLOW
            if not (self.lengths[row] < OVERFLOW and slack < 0.25):
                # Scores say nothing here: measure every unit, or none if the row is not finite.
                memset(self.points + row * stride, 0, stride * sizeof(float))
                self.offsets[row] = -OVERFLOW if isfinite(self.lengths[row]) else OVERFLOW
                self.lengths[row] = 0
            self.limits[row] = FLT_MAX
            self.open_rows[row] = <uint8_t>row
            vf_store(self.tracks + row * TRACK + BEST, vf_all(INFINITY))
            vf_store(self.tracks + row * TRACK + SECOND, vf_all(INFINITY))

    cdef void guess_limits(self, Py_ssize_t n) noexcept nogil:
        """Bound each row's k-th distance by the units in the tile with the nearest centre."""
        cdef Py_ssize_t row, i, home, dims = self.index.dims, n_balls = self.index.n_balls
        cdef const float* point
        cdef vf scores, lowest, tiles
        cdef double limit
        score_all(
            self.index.balls, n_balls // TILE, dims, self.points, self.index.stride, n,
            self.ball_scores,
        )
        for row in range(n):
            lowest, tiles = vf_all(INFINITY), vf_all(0)
            for i from 0 <= i < n_balls by TILE:
                scores = vf_load(self.ball_scores + row * n_balls + i)
                tiles = vf_if_less(scores, lowest, vf_all(i), tiles)
                lowest = vf_min(scores, lowest)
            tiles = vf_add(tiles, vf_load(vf_numbers))
            self.homes[row] = <int32_t>vf_least(
                vf_if_less(vf_all(vf_least(lowest)), lowest, vf_all(INFINITY), tiles)
            )
        for row in range(n):
            home, point = self.homes[row], self.points + row * self.index.stride
            score_rows(self.index.tiles + home * (dims + 1) * TILE, dims, &point, &scores, 1)
            for i in range(1, self.k):
                scores = without_lane(scores, lowest_lane(scores))
            limit = vf_least(scores)
            limit += 8 * self.index.slack * (2 * self.lengths[row] + fabs(limit))
            limit += 4 * point[dims - 1] * self.index.residuals[home]
            self.limits[row] = <float>min(limit, FLT_MAX)

    cdef void shortlist(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i, row, tile, first, block, n_balls = self.index.n_balls
        cdef Py_ssize_t room = self.capacity + ROWS
        cdef double slack = self.index.slack
        cdef const float* radii = self.index.radii
        cdef const float* scores
        cdef uint8_t* shortlists = self.shortlists
        cdef int32_t* counts = self.counts
        cdef unsigned long long near
        cdef vf reach, offset, bound
        memset(counts, 0, self.index.n_tiles * sizeof(int32_t))
        for i in range(n):
            row = self.open_rows[i]
            scores = self.ball_scores + row * n_balls
            offset = vf_all(<float>-self.offsets[row])
            reach = vf_all(sqrtf(<float>min(1e37, (1 + 2 * slack) * (
                max(0, self.limits[row] + self.offsets[row]) + slack * self.lengths[row]
            ))))
            for block in range(0, n_balls, 64):
                near = 0
                for first from block <= first < min(block + 64, n_balls) by TILE:
                    bound = vf_add(reach, vf_load(radii + first))
                    near |= <unsigned long long>vf_at_most(
                        vf_load(scores + first), vf_fma(bound, bound, offset)
                    ) << (first - block)
                while near:
                    tile = block + lowest_bit(near)
                    near &= near - 1
                    shortlists[tile * room + counts[tile]] = <uint8_t>row
                    counts[tile] += 1

    cdef inline void visit_tiles(self, Py_ssize_t n, bint measure) noexcept nogil:
        """Score the first `n` open rows on the tiles, to track the scores or to act on them."""
        cdef Py_ssize_t tile, first, r, count = n
        cdef Py_ssize_t dims = self.index.dims, stride = self.index.stride
        cdef uint8_t* listed = self.open_rows
        cdef const float* points = self.points
        cdef float* tracks = self.tracks
        cdef const float* rows[ROWS]
        cdef vf scores[ROWS]
        cdef vf best
        cdef float* track
        cdef unsigned lanes[ROWS]
        if self.prune:
            self.shortlist(n)
        else:
            memset(listed + count, <int>self.capacity, ROWS)
        for tile in range(self.index.n_tiles):
            if self.prune:
                listed, count = self.shortlists + tile * (self.capacity + ROWS), self.counts[tile]
                memset(listed + count, <int>self.capacity, ROWS)
            self.n_scored += count
            for first from 0 <= first < count by ROWS:
                for r in range(ROWS):
                    rows[r] = points + listed[first + r] * stride
                score_rows(self.index.tiles + tile * (dims + 1) * TILE, dims, rows, scores, ROWS)
                if measure:
                    for r in range(ROWS):
                        lanes[r] = vf_at_most(scores[r], vf_all(self.limits[listed[first + r]]))
                    for r in range(ROWS):
                        if lanes[r]:
                            self.measure_lanes(listed[first + r], tile, lanes[r])
                    continue
                for r in range(ROWS):
                    track = tracks + listed[first + r] * TRACK
                    best = vf_load(track + BEST)
                    vf_store(
                        track + BEST_TILE,
                        vf_if_less(scores[r], best, vf_all(tile), vf_load(track + BEST_TILE)),
                    )
                    vf_store(
                        track + SECOND, vf_min(vf_load(track + SECOND), vf_max(best, scores[r]))
                    )
                    vf_store(track + BEST, vf_min(best, scores[r]))

    cdef inline float measure(self, Py_ssize_t row, Py_ssize_t slot, Py_ssize_t k) noexcept nogil:
        """Rank one unit by its exact distance; return the row's new limit."""
        cdef Py_ssize_t unit = self.index.units[slot]
        cdef Entry* ranking = self.rankings + row * k
        self.n_measured += 1
        offer(ranking, k, self.index.exact(self.rows + row * self.index.n_features, unit), unit)
        return <float>min(FLT_MAX, ranking[0].key * (1 + 1e-6) - self.offsets[row])

    cdef inline Py_ssize_t settle(self, Py_ssize_t n, Py_ssize_t k) noexcept nogil:
        """Measure the tracked units that could win; return how many rows stay open."""
        cdef Py_ssize_t row, n_open = 0
        cdef const float* track
        cdef vf best
        cdef float limit
        cdef int lane
        for row in range(n):
            if self.offsets[row] == OVERFLOW:
                continue
            track, limit = self.tracks + row * TRACK, FLT_MAX
            best = vf_load(track + BEST)
            while vf_at_most(best, vf_all(limit)):
                lane = lowest_lane(best)
                best = without_lane(best, lane)
                limit = self.measure(row, <Py_ssize_t>track[BEST_TILE + lane] * TILE + lane, k)
            # Tiles were pruned by a guess, so a limit above that guess also calls for a second look.
            if vf_at_most(vf_load(track + SECOND), vf_all(limit)) or limit > self.limits[row]:
                self.open_rows[n_open] = <uint8_t>row
                n_open += 1
            self.limits[row] = limit
        return n_open

    cdef void measure_lanes(self, Py_ssize_t row, Py_ssize_t tile, unsigned lanes) noexcept nogil:
        cdef const float* track = self.tracks + row * TRACK
        cdef int lane
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            if track[BEST_TILE + lane] != tile or track[BEST + lane] == INFINITY:
                self.limits[row] = self.measure(row, tile * TILE + lane, self.k)

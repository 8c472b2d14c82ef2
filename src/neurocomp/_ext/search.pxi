# One thread's search of an Index, a chunk of rows at a time.
#
# 1. Prune: score each row on the tile with the nearest centre, its *home*. That bounds its
#    distance, and each other tile lists the rows for which its ball is within that bound.
# 2. Track: score each tile's rows, and keep every row's lowest two scores in each lane, with the
#    tile's number in their low bits.
# 3. Settle: a lowest score that stands clear of the rest names the winner. Otherwise the lanes'
#    best units are measured exactly, for as long as their scores leave them a chance.
# 4. For the few rows where a lane's second has a chance too, visit the tiles again.
#
# Each step is its own loop over the rows, since short loops without branches overlap best.

cdef enum:
    MOST_ROWS = 240  # so that a row's number, and the filler after it, fit in a byte
    SECOND = TILE
    TRACK = 2 * TILE

# For each byte, the positions of its set bits, one a byte, and their count.
cdef uint64_t SET_BITS[256]
cdef uint8_t N_SET_BITS[256]
for _byte in range(256):
    _positions = bytes([_bit for _bit in range(8) if _byte >> _bit & 1])
    memcpy(&SET_BITS[_byte], <const char*>_positions, len(_positions))
    N_SET_BITS[_byte] = len(_positions)


cdef inline uint8_t* append_rows(uint8_t* rows, uint8_t bits, uint64_t first) noexcept nogil:
    """Append `first` + each set bit's position; return the new end. Writes 8 bytes."""
    cdef uint64_t numbers = SET_BITS[bits] + first * 0x0101010101010101ULL
    memcpy(rows, &numbers, 8)
    return rows + N_SET_BITS[bits]


cdef inline vf without_lane(vf scores, int lane) noexcept nogil:
    cdef vf away = vf_abs(vf_sub(vf_load(vf_numbers), vf_all(lane)))
    return vf_if_less(away, vf_all(1), vf_all(FLT_MAX), scores)


cdef inline int lowest_lane(vf scores) noexcept nogil:
    return lowest_bit(vf_at_most(scores, vf_all(vf_least(scores))))


@cython.final
cdef class Search:
    cdef Arena arena
    cdef Index index
    cdef Py_ssize_t capacity, k, n_failed, n_scored, n_measured
    cdef bint prune
    cdef int tag_room
    cdef float widening  # covers what tags and rounding do to a score, as a factor
    cdef const real* rows
    cdef float* spare
    # One of each for a row. Row `capacity` is a filler that pads the lists.
    cdef float* points
    cdef float* lengths
    cdef float* biases
    cdef float* margins  # how far a distance may be above its widened score
    cdef float* limits  # a unit with a higher score is of no interest
    cdef float* tracks
    cdef Entry* rankings
    cdef uint8_t* open_rows
    # For pruning.
    cdef float* row_tiles  # the points again, one a lane
    cdef float* homes
    cdef float* ball_scores  # (tiles, rows)
    cdef uint8_t* shortlists
    cdef uint8_t* counts

    def __cinit__(self, Index index, Py_ssize_t n_rows, Py_ssize_t k, bint prune):
        cdef Arena arena = Arena()
        self.arena, self.index, self.k = arena, index, k
        self.prune = prune and index.centres != NULL and k <= TILE and index.slack < 1
        while self.tag_room < index.n_tiles - 1:
            self.tag_room = 2 * self.tag_room + 1
        self.widening = (1 + 5 * index.slack) * (1 + 3 * (self.tag_room + 1) * FLT_EPSILON)
        # Pruning needs many rows to fill its lists. Without it, the first-level cache holds all.
        cdef Py_ssize_t wanted = 100_000 // index.n_tiles if self.prune else 64
        wanted = min(wanted, 100_000 // index.n_features, 100_000 // k)
        self.capacity = min(n_rows, MOST_ROWS, max(3 * TILE, wanted // TILE * TILE))
        cdef Py_ssize_t n = round_up(self.capacity + ROWS, TILE)
        if index.axes != NULL:
            self.spare = <float*>arena.take(ROWS * round_up(index.n_features, TILE), sizeof(float))
        self.points = <float*>arena.take(n * (index.stride + TRACK + 4), sizeof(float))
        self.tracks = self.points + n * index.stride
        self.lengths = self.tracks + n * TRACK
        self.biases, self.margins = self.lengths + n, self.lengths + 2 * n
        self.limits = self.lengths + 3 * n
        self.rankings = <Entry*>arena.take(self.capacity * k, sizeof(Entry))
        self.open_rows = <uint8_t*>arena.take(n, 1)
        if self.prune:
            self.row_tiles = <float*>arena.take(n * (index.dims + 1), sizeof(float))
            self.homes = <float*>arena.take(n, sizeof(float))
            self.ball_scores = <float*>arena.take(n * (index.n_tiles + ROWS), sizeof(float))
            self.shortlists = <uint8_t*>arena.take(index.n_tiles, self.capacity + ROWS + 8)
            self.counts = <uint8_t*>arena.take(index.n_tiles, 1)

    cdef double work(self, Py_ssize_t n_rows) noexcept:
        cdef double d = self.index.n_features, dims = self.index.dims, per_row = 20 + d / 4
        if self.index.axes != NULL:
            per_row += d * dims / 28
        if self.prune:
            per_row += 25 + 2.5 * dims + self.index.n_tiles / <double>TILE * (dims / 2 + 7)
        return (
            n_rows * per_row
            + self.n_scored * (0.7 * dims + 5 if self.prune else dims / 2 + 2)
            + self.n_measured * (50 + d / 4)
        )

    cdef void run(
        self, const real* rows, Py_ssize_t n, Py_ssize_t* units, double* distances
    ) noexcept nogil:
        cdef Py_ssize_t i, n_open = n, k = self.k
        cdef double loss = 1 / self.index.gain
        self.rows = rows
        self.start(n)
        if self.prune:
            self.visit_homes(n)
            self.shortlist_all(n)
        self.track(n)
        if k == 1:
            n_open = self.take_clear_winners(n, distances != NULL)
        n_open = self.settle(n_open)
        if n_open:
            self.revisit(n_open, n)
        for i in range(n if k > 1 else 0):
            sort_ranking(self.rankings + i * k, k)
        for i in range(n * k):
            units[i] = self.rankings[i].unit
        if distances != NULL:
            for i in range(n * k):
                distances[i] = sqrt(self.rankings[i].key) * loss
        for i in range(n):
            self.n_failed += units[i * k + k - 1] < 0

    cdef void start(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t row, stride = self.index.stride
        cdef float slack = self.index.slack
        cdef vf lengths
        cdef unsigned wild
        self.index.embed(self.rows, n, self.points, self.lengths, self.spare)
        for row from 0 <= row < n by TILE:
            lengths = vf_load(self.lengths + row)
            vf_store(self.biases + row, vf_fma(lengths, vf_all(1 - slack), vf_all(-UNDERFLOW)))
            vf_store(self.margins + row, vf_fma(lengths, vf_all(12 * slack), vf_all(4 * UNDERFLOW)))
            wild = ~vf_at_most(lengths, vf_all(OVERFLOW if slack < 1 else -1))
            wild &= (1 << min(TILE, n - row)) - 1
            while wild:
                self.give_up_scoring(row + lowest_bit(wild))
                wild &= wild - 1
        for row in range(n):
            self.open_rows[row] = <uint8_t>row

    cdef void give_up_scoring(self, Py_ssize_t row) noexcept nogil:
        """Make every score of a row useless, so that all units are measured."""
        memset(self.points + row * self.index.stride, 0, self.index.stride * sizeof(float))
        self.lengths[row], self.biases[row], self.margins[row] = 0, -OVERFLOW, NO_UNIT / 2

    cdef inline float ceiling(self, Py_ssize_t row, float lowest, float residual) noexcept nogil:
        """A score that no unit nearer than one with this score and residual exceeds."""
        cdef float own_residual = self.points[row * self.index.stride + self.index.dims - 1]
        return self.widening * (max(lowest, 0) + self.margins[row] + 4 * own_residual * residual)

    cdef void visit_homes(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t row, i, home, tile, width = round_up(n, TILE)
        cdef Py_ssize_t dims = self.index.dims, stride = self.index.stride
        cdef const float* point
        cdef vf scores, lowest, nearest
        for row in range(n):
            fill_lane(self.row_tiles, dims, row, self.points + row * stride, self.biases[row], -2)
        score_all(
            self.row_tiles, width // TILE, dims, self.index.centres, self.index.centre_biases,
            stride, self.index.n_tiles, self.ball_scores,
        )
        for row from 0 <= row < n by TILE:
            lowest = vf_all(FLT_MAX)
            for tile in range(self.index.n_tiles):
                scores = vf_load(self.ball_scores + tile * width + row)
                lowest = vf_min(lowest, vf_tagged(scores, self.tag_room, <int>tile))
            vf_store(self.homes + row, lowest)
        for row in range(n):
            home, point = tag_of(self.homes[row], self.tag_room), self.points + row * stride
            self.ball_scores[home * width + row] = NAN  # so that it is not listed again
            score(
                self.index.tiles + home * (dims + 1) * TILE, 1, dims, &point, self.biases + row, 1,
                &scores,
            )
            vf_store(self.tracks + row * TRACK, vf_tagged(scores, self.tag_room, <int>home))
            vf_store(self.tracks + row * TRACK + SECOND, vf_all(FLT_MAX))
        for row in range(n):
            home, nearest = tag_of(self.homes[row], self.tag_room), vf_load(self.tracks + row * TRACK)
            for i in range(1, self.k):
                nearest = without_lane(nearest, lowest_lane(nearest))
            self.limits[row] = self.ceiling(row, vf_least(nearest), self.index.residuals[home])

    cdef inline void find_reaches(self, Py_ssize_t n) noexcept nogil:
        """How near a row's point must be to a unit's for it to matter. Reuses `homes`."""
        cdef Py_ssize_t row
        cdef vf limits, slack = vf_all(self.index.slack)
        for row from 0 <= row < n by TILE:
            limits = vf_fma(vf_load(self.lengths + row), slack, vf_load(self.limits + row))
            vf_store(self.homes + row, vf_sqrt(vf_fma(limits, slack, limits)))

    cdef void shortlist_all(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t row, tile, width = round_up(n, TILE), room = self.capacity + ROWS + 8
        cdef const float* reaches = self.homes
        cdef const float* scores = self.ball_scores
        cdef uint8_t* end
        cdef unsigned near
        cdef vf radius, bound
        self.find_reaches(n)
        for row in range(n, width):
            self.homes[row] = NAN
        for tile in range(self.index.n_tiles):
            end, radius = self.shortlists + tile * room, vf_all(self.index.radii[tile])
            for row from 0 <= row < width by TILE:
                bound = vf_add(vf_load(reaches + row), radius)
                near = vf_at_most(vf_load(scores + tile * width + row), vf_mul(bound, bound))
                end = append_rows(append_rows(end, <uint8_t>near, row), near >> 8, row + 8)
            memset(end, <int>self.capacity, ROWS)
            self.counts[tile] = <uint8_t>(end - self.shortlists - tile * room)

    cdef inline void score_listed(
        self, Py_ssize_t tile, int n_tiles, const uint8_t* listed, vf* scores
    ) noexcept nogil:
        cdef const float* points[ROWS]
        cdef float biases[ROWS]
        cdef Py_ssize_t r, dims = self.index.dims
        for r in range(ROWS):
            points[r], biases[r] = self.points + listed[r] * self.index.stride, self.biases[listed[r]]
        score(self.index.tiles + tile * (dims + 1) * TILE, n_tiles, dims, points, biases, ROWS, scores)

    cdef inline void track_tiles(
        self, Py_ssize_t tile, int n_tiles, const uint8_t* listed, Py_ssize_t count
    ) noexcept nogil:
        cdef Py_ssize_t first, r, t
        cdef vf scores[ROWS * PAIR]
        cdef vf best, second, tagged
        cdef float* tracks = self.tracks
        cdef float* track
        cdef int tag_room = self.tag_room
        self.n_scored += count * n_tiles
        for first from 0 <= first < count by ROWS:
            self.score_listed(tile, n_tiles, listed + first, scores)
            for r in range(ROWS):
                track = tracks + listed[first + r] * TRACK
                best, second = vf_load(track), vf_load(track + SECOND)
                for t in range(n_tiles):
                    tagged = vf_tagged(scores[r * n_tiles + t], tag_room, <int>(tile + t))
                    second = vf_min(second, vf_max(best, tagged))
                    best = vf_min(best, tagged)
                vf_store(track, best)
                vf_store(track + SECOND, second)

    cdef void track(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i, tile = 0, n_tiles = self.index.n_tiles
        # The next chunk's rows are fetched while this one's are scored.
        cdef const char* ahead = <const char*>(self.rows + n * self.index.n_features)
        cdef Py_ssize_t lines = n * self.index.n_features * sizeof(real) // 64 // n_tiles + 1
        cdef int step
        if not self.prune:
            for i in range(2 * n):
                vf_store(self.tracks + i * TILE, vf_all(FLT_MAX))
            memset(self.open_rows + n, <int>self.capacity, ROWS)
        while tile < n_tiles:
            step = PAIR if ROWS == 8 and not self.prune and tile + PAIR <= n_tiles else 1
            for i in range(tile * lines, (tile + step) * lines):
                prefetch(ahead + 64 * i)
            if step == PAIR:
                self.track_tiles(tile, PAIR, self.open_rows, n)
            elif self.prune:
                self.track_tiles(
                    tile, 1, self.shortlists + tile * (self.capacity + ROWS + 8), self.counts[tile]
                )
            else:
                self.track_tiles(tile, 1, self.open_rows, n)
            tile += step

    cdef Py_ssize_t take_clear_winners(self, Py_ssize_t n, bint with_distances) noexcept nogil:
        """Give each row the unit with its lowest score; list the rows where that is in doubt."""
        cdef Py_ssize_t row, lane, n_open = 0, d = self.index.n_features
        cdef const float* track
        cdef unsigned lanes, seconds
        cdef vf limit
        for row in range(n):
            self.limits[row] = self.ceiling(
                row, vf_least(vf_load(self.tracks + row * TRACK)), self.index.largest_residual
            )
        for row in range(n):
            track, limit = self.tracks + row * TRACK, vf_all(self.limits[row])
            lanes, seconds = vf_at_most(vf_load(track), limit), vf_at_most(vf_load(track + SECOND), limit)
            lane = lowest_bit(lanes)
            self.rankings[row].unit = self.index.units[tag_of(track[lane], self.tag_room) * TILE + lane]
            self.open_rows[n_open] = <uint8_t>row
            n_open += ((lanes & (lanes - 1) | seconds) != 0) | (self.biases[row] == -OVERFLOW)
        if with_distances and n_open < n:
            for row in range(n):
                self.rankings[row].key = self.index.exact(self.rows + row * d, self.rankings[row].unit)
        return n_open

    cdef inline void measure(self, Py_ssize_t row, Py_ssize_t slot) noexcept nogil:
        """Rank one unit by its exact distance, and tighten the row's limit."""
        cdef Py_ssize_t unit = self.index.units[slot], d = self.index.n_features
        cdef const real* x = self.rows + row * d
        cdef Entry* ranking = self.rankings + row * self.k
        self.n_measured += 1
        if REAL_BITS == 32 and d >= 128 and self.limits[row] < OVERFLOW:
            # Most long candidates lose by more than float32's rounding.
            if self.limits[row] * (1 + d * FLT_EPSILON) < self.index.rough(
                x, &self.index.weights[unit, 0], NULL
            ) < OVERFLOW:
                return
        offer(ranking, self.k, self.index.exact(x, unit), unit)
        self.limits[row] = <float>min(NO_UNIT / 2, ranking[0].key * self.widening + UNDERFLOW)

    cdef Py_ssize_t settle(self, Py_ssize_t n_open) noexcept nogil:
        """Measure the tracked units that could win; return how many rows stay open."""
        cdef Py_ssize_t i, row, still_open = 0, d = self.index.n_features
        cdef const float* track
        cdef vf best
        cdef int lane
        for i in range(n_open):
            row = self.open_rows[i]
            clear_ranking(self.rankings + row * self.k, self.k)
            if self.biases[row] == -OVERFLOW and not all_finite(self.rows + row * d, d):
                continue
            track, self.limits[row] = self.tracks + row * TRACK, NO_UNIT / 2
            best = vf_load(track)
            while vf_at_most(best, vf_all(self.limits[row])):
                lane = lowest_lane(best)
                best = without_lane(best, lane)
                self.measure(row, tag_of(track[lane], self.tag_room) * TILE + lane)
            self.open_rows[still_open] = <uint8_t>row
            still_open += vf_at_most(vf_load(track + SECOND), vf_all(self.limits[row])) != 0
        return still_open

    cdef void revisit(self, Py_ssize_t n_open, Py_ssize_t n) noexcept nogil:
        """Measure every unit that could win an open row, but those that `settle` has seen."""
        cdef Py_ssize_t tile, first, r, row, lane, count = n_open, width = round_up(n, TILE)
        cdef uint8_t* listed = self.shortlists if self.prune else self.open_rows
        cdef vf scores[ROWS]
        cdef unsigned lanes[ROWS]
        cdef float best
        if self.prune:
            self.find_reaches(n)
        for tile in range(self.index.n_tiles):
            if self.prune:
                count = 0
                for r in range(n_open):
                    row = listed[count] = self.open_rows[r]
                    count += not self.ball_scores[tile * width + row] > (
                        self.homes[row] + self.index.radii[tile]
                    ) ** 2
            memset(listed + count, <int>self.capacity, ROWS)
            self.n_scored += count
            for first from 0 <= first < count by ROWS:
                self.score_listed(tile, 1, listed + first, scores)
                for r in range(ROWS):
                    lanes[r] = vf_at_most(scores[r], vf_all(self.limits[listed[first + r]]))
                for r in range(min(ROWS, count - first)):
                    row = listed[first + r]
                    while lanes[r]:
                        lane = lowest_bit(lanes[r])
                        lanes[r] &= lanes[r] - 1
                        best = self.tracks[row * TRACK + lane]
                        if best == FLT_MAX or tag_of(best, self.tag_room) != tile:
                            self.measure(row, tile * TILE + lane)

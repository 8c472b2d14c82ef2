# One thread's search of an Index, a chunk of rows at a time.
#
# 1. Prune: score each row in the ball with the nearest centre, its *home*. That bounds its
#    distance, and each other ball lists the rows for which it is within that bound.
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
cdef uint8_t EVERY_ROW[256]
cdef int _byte, _bit
for _byte in range(256):
    EVERY_ROW[_byte] = _byte
    for _bit in range(8):
        if _byte >> _bit & 1:
            SET_BITS[_byte] |= <uint64_t>_bit << 8 * N_SET_BITS[_byte]
            N_SET_BITS[_byte] += 1


cdef inline uint8_t* append_rows(uint8_t* rows, unsigned bits, uint64_t first) noexcept nogil:
    """Append `first` + the position of each set bit of 16; return the new end. Writes past it."""
    cdef uint64_t half, numbers
    for half in range(2):
        numbers = SET_BITS[bits >> 8 * half & 255] + (first + 8 * half) * 0x0101010101010101ULL
        memcpy(rows, &numbers, 8)
        rows += N_SET_BITS[bits >> 8 * half & 255]
    return rows


cdef inline unsigned first_lanes(Py_ssize_t n) noexcept nogil:
    return (1 << min(TILE, n)) - 1


cdef struct Lowest:
    vf best, second, where


cdef inline Lowest no_scores() noexcept nogil:
    cdef Lowest lowest
    lowest.best = lowest.second = vf_all(FLT_MAX)
    lowest.where = vf_all(0)
    return lowest


cdef inline void consider(Lowest* lowest, vf scores, vf where) noexcept nogil:
    lowest.where = vf_if_less(scores, lowest.best, where, lowest.where)
    lowest.second = vf_min(lowest.second, vf_max(lowest.best, scores))
    lowest.best = vf_min(lowest.best, scores)


@cython.final
cdef class Search:
    cdef Arena arena
    cdef Index index
    cdef Py_ssize_t capacity, k, n_failed
    cdef double work  # in rough cycles
    cdef bint prune
    cdef int tag_room
    cdef float tag_error  # three times the share of a score that its tag can change
    cdef const real* rows
    cdef const char* ahead
    cdef const char* ahead_end
    cdef Py_ssize_t ahead_step
    cdef float* spare
    # One of each for a row. Row `capacity` is a filler that pads the lists.
    cdef float* points
    cdef float* lengths
    cdef float* biases  # added to all its scores, to bring the lowest near 0, where tags cost least
    cdef float* errors  # the row's part in a score's error
    cdef float* doubts  # the part of the unit that sets the limit
    cdef float* limits  # a unit with a higher score is of no interest
    cdef float* seconds
    cdef float* lanes  # of the lowest score
    cdef float* tracks
    cdef Entry* rankings
    cdef uint8_t* doubtful
    cdef uint8_t* open_rows
    # For pruning.
    cdef float* row_tiles  # the points again, one a lane
    cdef float* homes
    cdef float* reaches
    cdef float* ball_scores  # (balls, rows)
    cdef uint8_t* shortlists
    cdef uint8_t* counts

    def __cinit__(self, Index index, Py_ssize_t n_rows, Py_ssize_t k):
        cdef Arena arena = Arena()
        self.arena, self.index, self.k = arena, index, k
        self.prune = index.centres != NULL and k <= TILE and index.slack < 1
        while self.tag_room < index.n_balls * PAIR - 1:
            self.tag_room = 2 * self.tag_room + 1
        self.tag_error = 3 * (self.tag_room + 1) * FLT_EPSILON
        # Pruning needs many rows to fill its lists. Without it, the first-level cache holds all.
        cdef Py_ssize_t wanted = 100_000 // index.n_balls if self.prune else 64
        wanted = min(wanted, 30_000 // index.n_features, 100_000 // k)
        self.capacity = min(n_rows, MOST_ROWS, max(3 * TILE, wanted // TILE * TILE))
        cdef Py_ssize_t n = round_up(self.capacity + ROWS, TILE)
        self.spare = index.make_spare(arena)
        self.points = <float*>arena.take_unzeroed(n * index.stride, sizeof(float))
        self.tracks = <float*>arena.take(n * (TRACK + 7), sizeof(float))
        self.lengths = self.tracks + n * TRACK
        self.biases, self.errors = self.lengths + n, self.lengths + 2 * n
        self.doubts, self.limits = self.lengths + 3 * n, self.lengths + 4 * n
        self.seconds, self.lanes = self.lengths + 5 * n, self.lengths + 6 * n
        self.rankings = <Entry*>arena.take(self.capacity * k, sizeof(Entry))
        self.doubtful = <uint8_t*>arena.take(2, n + TILE)
        self.open_rows = self.doubtful + n + TILE
        if self.prune:
            self.row_tiles = <float*>arena.take(n * (index.dims + 1), sizeof(float))
            self.homes = <float*>arena.take(n, sizeof(float))
            self.reaches = <float*>arena.take(n, sizeof(float))
            self.ball_scores = <float*>arena.take(n * (index.n_balls + ROWS), sizeof(float))
            self.shortlists = <uint8_t*>arena.take(index.n_balls, self.capacity + ROWS + 8)
            self.counts = <uint8_t*>arena.take(index.n_balls, 1)

    cdef void run(
        self, const real* rows, Py_ssize_t n, Py_ssize_t* units, double* distances
    ) noexcept nogil:
        cdef Py_ssize_t i, at, row, n_doubtful = n, n_open, k = self.k
        self.rows = rows
        self.start(n)
        if self.prune:
            self.visit_homes(n)
            self.shortlist_all(n)
        self.track(n)
        if k == 1:
            n_doubtful = self.take_clear_winners(n, units, distances)
        else:
            memcpy(self.doubtful, EVERY_ROW, n)
        n_open = self.settle(n_doubtful)
        if n_open:
            self.revisit(n_open, n)
        for i in range(n_doubtful):
            row = self.doubtful[i]
            sort_ranking(self.rankings + row * k, k)
            for at in range(row * k, (row + 1) * k):
                units[at] = self.rankings[at].unit
                if distances != NULL:
                    distances[at] = self.rankings[at].key
        cdef double loss = 1 / self.index.gain
        for i in range(0 if distances == NULL else n * k):
            distances[i] = sqrt(distances[i]) * loss

    cdef void start(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t row, count, d = self.index.n_features
        cdef vf lengths
        cdef unsigned wild
        self.work += n * (10 + self.index.embedding_cost())
        for row from 0 <= row < n by TILE:
            count = min(TILE, n - row)
            vf_store(self.lengths + row, self.index.embed(
                self.rows + row * d, count, self.points + row * self.index.stride, self.spare,
                self.index.gaps,
            ))
        for row from 0 <= row < n by TILE:
            lengths = vf_load(self.lengths + row)
            vf_store(self.biases + row, self.index.extents(lengths))
            vf_store(self.errors + row, self.index.errors(lengths))
            vf_store(self.limits + row, vf_all(NO_LIMIT))
            wild = ~self.index.can_score(lengths) & first_lanes(n - row)
            while wild:
                self.give_up_scoring(row + lowest_bit(wild))
                wild &= wild - 1

    cdef void give_up_scoring(self, Py_ssize_t row) noexcept nogil:
        """Have every unit measured; or none, marked by a length of -1, if no distance is finite."""
        cdef const real* x = self.rows + row * self.index.n_features
        cdef int is_hopeless = (
            not self.index.exact(x, 0) < 1e300 or all_missing(x, self.index.n_features)
        )
        memset(self.points + row * self.index.stride, 0, self.index.stride * sizeof(float))
        self.lengths[row], self.biases[row], self.errors[row] = -is_hopeless, 0, OVERFLOW

    cdef inline void note_doubt(self, Py_ssize_t row, size_t ball) noexcept nogil:
        cdef float residual = self.points[row * self.index.stride + self.index.dims - 1]
        self.doubts[row] = (
            self.index.slack * self.index.longest[ball] + 2 * residual * self.index.residuals[ball]
        )

    cdef inline vf ceilings(self, Py_ssize_t row, vf scores) noexcept nogil:
        """The highest score of a unit as near as the one with this score and the noted doubt."""
        cdef vf doubts = vf_add(vf_load(self.errors + row), vf_load(self.doubts + row))
        doubts = vf_add(doubts, doubts)
        scores = vf_fma(vf_add(vf_abs(scores), doubts), vf_all(self.tag_error), scores)
        return vf_min(vf_add(scores, doubts), vf_all(NO_LIMIT))

    cdef void find_homes(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t row, ball, width = round_up(n, TILE)
        cdef Py_ssize_t dims = self.index.dims, stride = self.index.stride
        cdef vf lowest, scores
        for row from 0 <= row < n by TILE:
            fill_tile(
                lane_of(self.row_tiles, dims, row), dims, self.points + row * stride, stride,
                vf_mul(vf_load(self.lengths + row), vf_all(1 - self.index.slack)),
            )
        score_all(
            self.row_tiles, width // TILE, dims, self.index.centres, self.index.centre_biases,
            stride, self.index.n_balls, self.ball_scores,
        )
        for row from 0 <= row < n by TILE:
            lowest = vf_all(FLT_MAX)
            for ball in range(self.index.n_balls):
                scores = vf_load(self.ball_scores + ball * width + row)
                lowest = vf_min(lowest, vf_tagged(scores, self.tag_room, <int>ball))
            vf_store(self.homes + row, lowest)

    cdef void visit_homes(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t row, i, home, width = round_up(n, TILE)
        cdef Py_ssize_t dims = self.index.dims, stride = self.index.stride
        cdef int room = self.tag_room
        cdef const float* point
        cdef float* track
        cdef vf scores[PAIR]
        cdef vf packs[TILE]
        cdef vf lowest
        self.work += n * (20 + 2 * dims + self.index.n_balls * (dims / 2.0 + 7) / TILE)
        self.find_homes(n)
        for row in range(n):
            home, point = tag_of(self.homes[row], room), self.points + row * stride
            self.ball_scores[home * width + row] = NAN  # so that it is not listed again
            score(
                self.index.tiles + home * (dims + 1) * BALL, PAIR, dims, &point, self.biases + row,
                1, scores,
            )
            vf_store(self.tracks + row * TRACK, scores[0])
            vf_store(self.tracks + row * TRACK + SECOND, scores[1])
            self.note_doubt(row, home)
        for row from 0 <= row < n by TILE:
            for i in range(TILE):
                track = self.tracks + (row + i) * TRACK
                packs[i] = vf_min(vf_load(track), vf_load(track + SECOND))
            lowest = vf_leasts(packs)
            vf_store(self.seconds + row, lowest)
            lowest = vf_sub(vf_load(self.biases + row), lowest)
            vf_store(self.biases + row, lowest)
            lowest = vf_fma(vf_abs(lowest), vf_all(self.index.slack), vf_load(self.errors + row))
            vf_store(self.errors + row, lowest)
        for row in range(n):
            home, track = tag_of(self.homes[row], room), self.tracks + row * TRACK
            for i in range(PAIR):
                lowest = vf_sub(vf_load(track + i * SECOND), vf_all(self.seconds[row]))
                scores[i] = vf_tagged(lowest, room, <int>(home * PAIR + i))
            vf_store(track, vf_min(scores[0], scores[1]))
            vf_store(track + SECOND, vf_max(scores[0], scores[1]))
        for row in range(n if self.k > 1 else 0):
            lowest = vf_load(self.tracks + row * TRACK)
            for i in range(1, self.k):
                lowest = without_lane(lowest, lowest_lane(lowest))
            self.limits[row] = vf_least(lowest)
        for row from 0 <= row < n by TILE:
            lowest = vf_load(self.limits + row) if self.k > 1 else vf_all(0)
            vf_store(self.limits + row, self.ceilings(row, lowest))

    cdef inline void find_reaches(self, Py_ssize_t n) noexcept nogil:
        """How near a row's point must be to a unit's for it to matter."""
        cdef Py_ssize_t row
        cdef vf square, growth = vf_all(1 + 2 * self.index.slack)
        for row from 0 <= row < n by TILE:
            square = vf_sub(vf_load(self.limits + row), vf_load(self.biases + row))
            square = vf_max(vf_fma(vf_load(self.lengths + row), growth, square), vf_all(0))
            square = vf_if_less(vf_load(self.lengths + row), vf_all(0), vf_all(NAN), square)
            vf_store(self.reaches + row, vf_sqrt(vf_mul(square, growth)))
        for row in range(n, round_up(n, TILE)):
            self.reaches[row] = NAN

    cdef void shortlist_all(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t row, ball, width = round_up(n, TILE), room = self.capacity + ROWS + 8
        cdef const float* reaches = self.reaches
        cdef const float* scores = self.ball_scores
        cdef uint8_t* end
        cdef unsigned near
        cdef vf radius, bound
        self.find_reaches(n)
        for ball in range(self.index.n_balls):
            end, radius = self.shortlists + ball * room, vf_all(self.index.radii[ball])
            for row from 0 <= row < width by TILE:
                bound = vf_add(vf_load(reaches + row), radius)
                near = vf_at_most(vf_load(scores + ball * width + row), vf_mul(bound, bound))
                end = append_rows(end, near, row)
            memset(end, <int>self.capacity, ROWS)
            self.counts[ball] = <uint8_t>(end - self.shortlists - ball * room)

    cdef inline void score_listed(
        self, Py_ssize_t tile, int n_tiles, const uint8_t* listed, int n, vf* scores
    ) noexcept nogil:
        cdef const float* points[ROWS]
        cdef float biases[ROWS]
        cdef Py_ssize_t r, dims = self.index.dims
        for r in range(n):
            points[r] = self.points + listed[r] * self.index.stride
            biases[r] = self.biases[listed[r]]
        score(self.index.tiles + tile * (dims + 1) * TILE, n_tiles, dims, points, biases, n, scores)

    cdef inline void track_rows(
        self, Py_ssize_t tile, int n_tiles, const uint8_t* listed, int n
    ) noexcept nogil:
        cdef Py_ssize_t r, t
        cdef vf scores[ROWS * PAIR]
        cdef vf best, second, tagged
        cdef float* tracks = self.tracks
        cdef float* track
        cdef int room = self.tag_room
        if self.ahead < self.ahead_end:
            for r in range(self.ahead_step):
                prefetch(self.ahead + 64 * r)
            self.ahead += 64 * self.ahead_step
        self.score_listed(tile, n_tiles, listed, n, scores)
        for r in range(n):
            track = tracks + listed[r] * TRACK
            best, second = vf_load(track), vf_load(track + SECOND)
            for t in range(n_tiles):
                tagged = vf_tagged(scores[r * n_tiles + t], room, <int>(tile + t))
                second = vf_min(second, vf_max(best, tagged))
                best = vf_min(best, tagged)
            vf_store(track, best)
            vf_store(track + SECOND, second)

    cdef void track(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i, ball, tile, count = n, n_scored = 0
        cdef const uint8_t* listed = self.open_rows
        # The next chunk's rows are fetched, a few lines at a time, while this one's are scored.
        cdef Py_ssize_t size = n * self.index.n_features * sizeof(real)
        cdef Py_ssize_t n_groups = self.index.n_balls * (1 if self.prune else n // ROWS + 1)
        self.ahead = <const char*>self.rows + size
        self.ahead_end, self.ahead_step = self.ahead + size, size // 64 // n_groups + 1
        if not self.prune:
            for i in range(2 * n):
                vf_store(self.tracks + i * TILE, vf_all(FLT_MAX))
            memcpy(self.open_rows, EVERY_ROW, n)
            memset(self.open_rows + n, <int>self.capacity, ROWS)
        for ball in range(self.index.n_balls):
            if self.prune:
                listed = self.shortlists + ball * (self.capacity + ROWS + 8)
                count = self.counts[ball]
            n_scored += count * min(PAIR, self.index.n_tiles - ball * PAIR)
            if ROWS == 8 and (ball + 1) * PAIR <= self.index.n_tiles:
                for i from 0 <= i < count - 4 by ROWS:
                    self.track_rows(ball * PAIR, PAIR, listed + i, ROWS)
                if 0 < count % ROWS <= 4:
                    self.track_rows(ball * PAIR, PAIR, listed + count // ROWS * ROWS, 4)
                continue
            for tile in range(ball * PAIR, min((ball + 1) * PAIR, self.index.n_tiles)):
                for i from 0 <= i < count by ROWS:
                    self.track_rows(tile, 1, listed + i, ROWS)
        self.work += n_scored * (self.index.dims / 2.0 + (4 if self.prune else 2))

    cdef inline void find_lowest_two(self, Py_ssize_t row) noexcept nogil:
        """For 16 rows: the lowest score, as the limit, and its lane, and the next lowest."""
        cdef Py_ssize_t i
        cdef vf packs[TILE]
        cdef Lowest lowest = no_scores()
        for i in range(TILE):
            packs[i] = vf_load(self.tracks + (row + i) * TRACK + SECOND)
        lowest.second = vf_leasts(packs)
        for i in range(TILE):
            packs[i] = vf_load(self.tracks + (row + i) * TRACK)
        vf_transpose(packs)
        for i in range(TILE):
            consider(&lowest, packs[i], vf_all(i))
        vf_store(self.limits + row, lowest.best)
        vf_store(self.lanes + row, lowest.where)
        vf_store(self.seconds + row, lowest.second)

    cdef Py_ssize_t take_clear_winners(
        self, Py_ssize_t n, Py_ssize_t* units, double* squares
    ) noexcept nogil:
        """Give each row the unit with its lowest score; list the rows where that is in doubt."""
        cdef Py_ssize_t row, d = self.index.n_features
        cdef size_t tile
        cdef uint8_t* end = self.doubtful
        cdef const uint8_t* passed = self.doubtful
        cdef unsigned close
        cdef vf limits
        for row from 0 <= row < n by TILE:
            self.find_lowest_two(row)
        for row in range(n):
            tile = tag_of(self.limits[row], self.tag_room)
            units[row] = self.index.units[tile * TILE + <int>self.lanes[row]]
            self.note_doubt(row, tile // PAIR)
        for row from 0 <= row < n by TILE:
            limits = self.ceilings(row, vf_load(self.limits + row))
            vf_store(self.limits + row, limits)
            close = vf_at_most(vf_load(self.seconds + row), limits)
            close |= vf_at_most(vf_all(OVERFLOW), vf_load(self.errors + row))
            end = append_rows(end, close & first_lanes(n - row), row)
        for row in range(0 if squares == NULL else n):
            if passed < end and passed[0] == row:
                passed += 1
            else:
                squares[row] = self.index.exact(self.rows + row * d, units[row])
        return end - self.doubtful

    cdef inline void measure(self, Py_ssize_t row, Py_ssize_t slot) noexcept nogil:
        """Rank one unit by its exact distance, and tighten the row's limit."""
        cdef Py_ssize_t unit = self.index.units[slot], d = self.index.n_features
        cdef const real* x = self.rows + row * d
        cdef const real* w = &self.index.weights[unit, 0]
        cdef Entry* ranking = self.rankings + row * self.k
        cdef double limit
        self.work += 70 + d / 2.5
        if REAL_BITS == 32 and d >= 128 and ranking[0].key < OVERFLOW:
            # Most long candidates lose by more than float32's rounding. A gap gives NaN here.
            limit = ranking[0].key * (1 + d * FLT_EPSILON) + UNDERFLOW
            if limit < vr_sum(self.index.rough(x, w, d, NULL)) < OVERFLOW:
                return
        offer(ranking, self.k, self.index.exact(x, unit), unit)
        limit = ranking[0].key - (1 - self.index.slack) * self.lengths[row]
        limit += <double>self.biases[row] + self.errors[row]
        self.limits[row] = <float>min(limit + self.tag_error * fabs(limit), self.limits[row])

    cdef Py_ssize_t settle(self, Py_ssize_t n_doubtful) noexcept nogil:
        """Measure the tracked units that could win; return how many rows stay open."""
        cdef Py_ssize_t i, row, still_open = 0
        cdef const float* track
        cdef vf best
        cdef int lane
        for i in range(n_doubtful):
            row = self.doubtful[i]
            clear_ranking(self.rankings + row * self.k, self.k)
            if self.lengths[row] < 0:
                self.n_failed += 1
                continue
            track = self.tracks + row * TRACK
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
            self.work += 2 * n_open * self.index.n_balls
        for tile in range(self.index.n_tiles):
            if self.prune and tile % PAIR == 0:
                count = 0
                for r in range(n_open):
                    row = listed[count] = self.open_rows[r]
                    count += not self.ball_scores[tile // PAIR * width + row] > (
                        self.reaches[row] + self.index.radii[tile // PAIR]
                    ) ** 2
            memset(listed + count, <int>self.capacity, ROWS)
            self.work += count * (0.6 * self.index.dims + 4)
            for first from 0 <= first < count by ROWS:
                self.score_listed(tile, 1, listed + first, ROWS, scores)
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

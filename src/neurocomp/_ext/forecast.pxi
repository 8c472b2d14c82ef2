# The online map, several steps to a pass over the codebook, under the Euclidean metric.
#
# A pass measures a *round* of coming rows. When a unit then moves a share `a` of the way to row i,
# its squared distance D to a later row j follows from the distance G between the two rows:
#
#     D[j] += a * (G[i, j] - (1 - a) * D[i] - D[j])
#
# So the moves can wait for the next pass, which makes them one after another in registers. Such a
# forecast only picks the winner, and where rounding leaves a doubt the contenders are measured.
# The weights and distances have the bits that a pass for each step gives.

cdef enum:
    LONGEST_ROUND = ROWS
    SHORT_ROUND = ROWS // WIDE

cdef real FAR = 1e37  # the key of a lane that is only padding


cdef inline bint forecasts_pay(Layer layer) noexcept:
    """They spare the trips of a codebook that is too large for the first-level cache."""
    return (
        layer.metric == EUCLIDEAN and not layer.meets_gaps and LONGEST_ROUND >= 4
        and layer.n_features >= 12 and layer.n_tiles > max(2, 600 // layer.n_features)
    )


@cython.final
cdef class Forecast:
    """For one thread's tiles. Every step must be a share of the way from 0 to 1."""

    cdef Arena arena
    cdef Layer layer
    cdef Py_ssize_t first, stop, pitch, length, n_waiting
    cdef real* keys  # for each place in the round, the units' keys; once it is past, their steps
    cdef const real* rows[LONGEST_ROUND]
    cdef Py_ssize_t winners[LONGEST_ROUND]
    cdef Py_ssize_t spans[LONGEST_ROUND][2]  # the tiles that each step may move
    cdef real between[LONGEST_ROUND][LONGEST_ROUND]
    cdef real* measured
    cdef real* spare  # a tile
    cdef double rounding  # bounds the error in a key that is measured,
    cdef double error, drift  # in one that is forecast, and what a step adds to that
    cdef bint is_crowded  # whether so many tiles were in doubt that forecasts do not pay

    def __cinit__(self, Layer layer, Py_ssize_t first, Py_ssize_t stop):
        self.arena, self.layer, self.first = Arena(), layer, first
        self.stop = min(stop, round_up(layer.n_units, LANES) // LANES)
        self.pitch = (layer.n_tiles + 1) * LANES
        self.length = LONGEST_ROUND if layer.n_features >= 32 else SHORT_ROUND
        self.keys = <real*>self.arena.take((self.length + 1) * self.pitch, sizeof(real))
        self.measured = self.keys + self.length * self.pitch
        self.spare = <real*>self.arena.take(layer.n_features, sizeof(vr))
        vr_store(self.measured + self.stop * LANES, vr_all(FAR))

    cdef inline Py_ssize_t list_moves(
        self, Py_ssize_t tile, int n_tiles, Move* moves, bint* has_winner
    ) noexcept nogil:
        cdef Py_ssize_t place, count = 0
        cdef const real* steps
        cdef unsigned still
        cdef bint wins
        has_winner[0] = False
        for place in range(self.n_waiting):
            if not self.spans[place][0] <= tile < self.spans[place][1]:
                continue
            steps = self.keys + place * self.pitch + tile * LANES
            still = vr_at_most(
                vr_max(vr_load(steps), vr_load(steps + (n_tiles - 1) * LANES)), vr_all(0)
            )
            wins = <size_t>(self.winners[place] - tile * LANES) < <size_t>n_tiles * LANES
            moves[count].row, moves[count].steps = self.rows[place], steps
            moves[count].place = place
            count += (still + 1 != 1 << LANES) | wins
            has_winner[0] |= wins
        return count

    cdef inline vr of_units(self, Py_ssize_t tile, vr keys, real otherwise) noexcept nogil:
        cdef Py_ssize_t count = self.layer.n_units - tile * LANES
        if count >= LANES:
            return keys
        return vr_if_less(vr_load(vr_numbers), vr_all(count), keys, vr_all(otherwise))

    cdef inline void catch_up(
        self, Py_ssize_t tile, int n_tiles, const real* factors, double* distances
    ) noexcept nogil:
        """Make some tiles' waiting moves, and fill in the distances of the winners among them."""
        cdef Py_ssize_t j, d = self.layer.n_features
        cdef real* weights = self.layer.tiles + tile * d * LANES
        cdef Move moves[LONGEST_ROUND]
        cdef vr keys[LONGEST_ROUND * WIDE]
        cdef bint has_winner
        cdef size_t lane
        cdef Py_ssize_t n_moves = self.list_moves(tile, n_tiles, moves, &has_winner)
        if has_winner:
            for j in range(self.length * WIDE):
                keys[j] = vr_all(0)
            move_tiles(weights, d, n_tiles, moves, n_moves, factors, keys)
            for j in range(n_moves):
                lane = self.winners[moves[j].place] - tile * LANES
                if lane < <size_t>n_tiles * LANES:
                    distances[moves[j].place] = self.layer.distance(
                        (<real*>(keys + j * WIDE))[lane]
                    )
        elif n_moves:
            move_tiles(weights, d, n_tiles, moves, n_moves, NULL, NULL)

    cdef inline vr measure(
        self, Py_ssize_t tile, int n_tiles, const real** rows, int n_rows, const real* factors
    ) noexcept nogil:
        """Fill in some tiles' keys for the round, and return the largest in each lane."""
        cdef Py_ssize_t j, t, d = self.layer.n_features
        cdef real* out = self.keys + tile * LANES
        cdef vr keys[LONGEST_ROUND * WIDE]
        cdef vr key, largest = vr_all(0)
        measure_round(self.layer.tiles + tile * d * LANES, d, n_tiles, rows, n_rows, factors, keys)
        for t in range(n_tiles):
            for j in range(n_rows):
                largest = vr_max(largest, self.of_units(tile + t, keys[j * n_tiles + t], 0))
                key = self.of_units(tile + t, keys[j * n_tiles + t], FAR)
                vr_store(out + j * self.pitch + t * LANES, key)
        return largest

    cdef inline real sweep(
        self, const real** rows, const real* factors, double* distances
    ) noexcept nogil:
        cdef Py_ssize_t tile = self.first
        cdef vr largest = vr_all(0)
        while tile + WIDE <= self.stop:
            self.catch_up(tile, WIDE, factors, distances)
            if self.length < LONGEST_ROUND:
                largest = vr_max(largest, self.measure(tile, WIDE, rows, SHORT_ROUND, factors))
            else:
                largest = vr_max(largest, self.measure(tile, WIDE, rows, LONGEST_ROUND, factors))
            tile += WIDE
        if WIDE > 1 and tile < self.stop:
            self.catch_up(tile, 1, factors, distances)
            if self.length < LONGEST_ROUND:
                largest = vr_max(largest, self.measure(tile, 1, rows, SHORT_ROUND, factors))
            else:
                largest = vr_max(largest, self.measure(tile, 1, rows, LONGEST_ROUND, factors))
        return -vr_least(vr_sub(vr_all(0), largest))

    cdef void start_round(
        self, const real* first, Py_ssize_t n_rows, double* distances
    ) noexcept nogil:
        """Make the waiting moves, fill in their `distances`, and measure the rows from `first`."""
        cdef Py_ssize_t i, j, d = self.layer.n_features
        cdef const real* rows[LONGEST_ROUND]
        cdef const real* factors = self.layer.factors
        cdef double largest
        for j in range(LONGEST_ROUND):
            rows[j] = first + min(j, n_rows - 1) * d
        if self.layer.plain or factors == NULL:  # never NULL, as the compiler must learn
            largest = self.sweep(rows, NULL, distances)
        else:
            largest = self.sweep(rows, factors, distances)
        for j in range(self.length):
            self.rows[j] = rows[j]
            for i in range(j):
                self.between[i][j] = self.squared_gap(rows[i], rows[j])
                largest = max(largest, self.between[i][j])
        self.n_waiting = 0
        # docs/performance.md derives these bounds.
        self.error = self.rounding = (d + 8) * EPSILON / 2 * largest + TINY * d
        cdef double size = self.squared_gap(first, NULL)
        self.drift = EPSILON * (6 * largest + 1.1 * sqrt(largest * size) + 5 * EPSILON * size)

    cdef inline real squared_gap(self, const real* a, const real* b) noexcept nogil:
        cdef Py_ssize_t f, d = self.layer.n_features
        cdef vr gap, total = vr_all(0)
        for f from 0 <= f < d by LANES:
            gap = load_part(a + f, d - f)
            gap = gap if b == NULL else vr_sub(gap, load_part(b + f, d - f))
            gap = vr_mul(gap, vr_load(self.layer.factors + f))
            total = vr_fma(gap, gap, total)
        return vr_sum(total)

    cdef inline Py_ssize_t winner(self, Member* me) noexcept nogil:
        """For the round's next row."""
        cdef Py_ssize_t tile
        cdef const real* keys = self.keys + self.n_waiting * self.pitch
        cdef vr key, best = vr_load(keys + self.first * LANES), second = vr_all(FAR)
        cdef vr tiles = vr_all(self.first), where = tiles
        for tile in range(self.first + 1, self.stop):
            key, tiles = vr_load(keys + tile * LANES), vr_add(tiles, vr_all(1))
            where = vr_if_less(key, best, tiles, where)
            second, best = vr_min(second, vr_max(best, key)), vr_min(best, key)
        cdef real lanes[LANES]
        cdef real least = vr_least(best)
        cdef int lane = lowest_bit(vr_at_most(best, vr_all(least)))
        vr_store(lanes, where)
        key = vr_abs(vr_sub(vr_load(vr_numbers), vr_all(lane)))
        me.second = vr_least(vr_if_less(key, vr_all(1), second, best))
        me.doubt = 2 * (self.error + self.rounding)
        cdef Entry found = best_of_team(me, Entry(least, <Py_ssize_t>lanes[lane] * LANES + lane))
        if me.second > found.key + me.doubt or found.unit < 0:
            return found.unit
        return self.measure_contenders(me, <real>((found.key + me.doubt) * (1 + EPSILON)))

    cdef Py_ssize_t measure_contenders(self, Member* me, real limit) noexcept nogil:
        cdef Py_ssize_t tile, n_moves, n_measured = 0, d = self.layer.n_features
        cdef Move moves[LONGEST_ROUND]
        cdef bint has_winner
        cdef vr keys
        for tile in range(self.first, self.stop):
            keys = vr_load(self.keys + self.n_waiting * self.pitch + tile * LANES)
            if self.n_waiting and vr_at_most(keys, vr_all(limit)):
                n_moves, n_measured = self.list_moves(tile, 1, moves, &has_winner), n_measured + 1
                memcpy(self.spare, self.layer.tiles + tile * d * LANES, d * sizeof(vr))
                move_tiles(self.spare, d, 1, moves, n_moves, NULL, NULL)
                measure_round(
                    self.spare, d, 1, self.rows + self.n_waiting, 1, self.layer.factors, &keys
                )
            vr_store(self.measured + tile * LANES, self.of_units(tile, keys, FAR))
        # The meeting spreads the largest doubt, so it can tell all if any member is crowded.
        me.doubt = 4 * n_measured > self.stop - self.first + 8
        cdef Entry found = lowest_key(self.measured, self.first, round_up(self.stop, 2))
        found = best_of_team(me, found)
        self.is_crowded = me.doubt > 0
        return found.unit

    cdef inline void move(
        self, Py_ssize_t winner, real rate, Neighbourhood neighbourhood
    ) noexcept nogil:
        """Note the units' steps toward the round's next row, and forecast the later rows' keys."""
        cdef Py_ssize_t tile, later, place = self.n_waiting, pitch = self.pitch
        cdef Py_ssize_t first = self.first, stop = self.stop, n_later = self.length - place
        neighbourhood.narrow(winner, &first, &stop)
        cdef const real* shares = neighbourhood.shares_of(winner, first, stop)
        cdef const real* between = self.between[place] + place
        cdef real* keys
        cdef vr steps, left, key
        for tile in range(first, stop):
            keys = self.keys + place * pitch + tile * LANES
            steps = vr_mul(vr_load(shares + tile * LANES), vr_all(rate))
            steps = vr_if_less(steps, vr_all(EPSILON / 2), vr_all(0), steps)
            left = vr_mul(vr_load(keys), vr_sub(vr_all(1), steps))
            vr_store(keys, steps)
            for later in range(1, n_later):
                key = vr_load(keys + later * pitch)
                key = vr_fma(steps, vr_sub(vr_sub(vr_all(between[later]), key), left), key)
                vr_store(keys + later * pitch, key)
        self.winners[place], self.spans[place][0], self.spans[place][1] = winner, first, stop
        self.n_waiting += 1
        rate = min(rate, 0.5)
        self.error += rate * (1 - rate) * self.error + self.drift

# Keys for rules that move one unit a step, or none. How a key is summed depends on the layer's
# shape alone, so no result depends on where a call begins, or on which thread has which tiles.

cdef enum:
    CACHED_BYTES = 40_000  # most of a first-level cache


cdef inline void measure_tiles(
    Layer layer, const Sweep* sweep, Py_ssize_t first, int n, bint plain
) noexcept nogil:
    cdef Py_ssize_t f, t, half, d = layer.n_features
    cdef const real* tiles = layer.tiles + first * d * LANES
    cdef vr totals[2][GROUP]
    cdef vr gap
    for t in range(n):
        totals[0][t] = totals[1][t] = vr_all(0)
    for f from 0 <= f < d by 2:
        for half in range(2):
            if half and f + 1 == d:
                break
            for t in range(n):
                gap = vr_sub(vr_all(sweep.x[f + half]), vr_load(tiles + (t * d + f + half) * LANES))
                if not plain:
                    gap = vr_mul(gap, vr_all(layer.factors[f + half]))
                totals[half][t] = vr_fma(gap, gap, totals[half][t])
    for t in range(n):
        vr_store(sweep.keys + (first + t) * LANES, vr_add(totals[0][t], totals[1][t]))


cdef inline void measure_row_as(Layer layer, Sweep sweep, bint plain) noexcept nogil:
    cdef int n = GROUP if ROWS == 8 else 2
    cdef Py_ssize_t stop = min(sweep.stop, (layer.n_units + LANES - 1) // LANES)
    cdef Py_ssize_t i, n_groups = (stop - sweep.first) // n, n_left = (stop - sweep.first) % n
    for i in range(n_groups):
        measure_tiles(layer, &sweep, sweep.first + i * n, n, plain)
    if n_left == 3:
        measure_tiles(layer, &sweep, stop - 3, 3, plain)
    elif n_left == 2:
        measure_tiles(layer, &sweep, stop - 2, 2, plain)
    elif n_left == 1:
        measure_tiles(layer, &sweep, stop - 1, 1, plain)


cdef void measure_row(Layer layer, const Sweep* sweep) noexcept nogil:
    """A Euclidean sweep that moves nothing. With no stores to overlap, the layer's own would wait
    on its sums; this one adds up the odd and the even features apart."""
    cdef Py_ssize_t tile
    if layer.plain:
        measure_row_as(layer, sweep[0], True)
    else:
        measure_row_as(layer, sweep[0], False)
    for tile in range(layer.n_units // LANES, sweep.stop):
        store_keys(layer, sweep.keys, tile, vr_load(sweep.keys + tile * LANES))


cdef inline void store_keys(Layer layer, real* keys, Py_ssize_t tile, vr found) noexcept nogil:
    """The lanes that hold no unit get infinity."""
    cdef vr n_left = vr_all(layer.n_units - tile * LANES)
    vr_store(keys + tile * LANES, vr_if_less(vr_load(vr_numbers), n_left, found, vr_all(INFINITY)))


cdef inline void move_unit(Layer layer, Py_ssize_t unit, const real* x, real rate) noexcept nogil:
    cdef real* w = layer.lane(unit)
    cdef Py_ssize_t f
    for f in range(layer.n_features):
        w[f * LANES] += rate * (x[f] - w[f * LANES])


@cython.final
cdef class Lookahead:
    """Reads a Euclidean layer once for ROWS rows; after a move, that unit's tile is measured again.

    If the rule `moves` units, a small layer is sooner read for each row.
    """

    cdef Arena arena
    cdef Layer layer
    cdef const real[:, ::1] rows
    cdef const real* ahead[ROWS]
    cdef real* keys  # (ROWS, the layer's lanes)
    cdef Py_ssize_t first_step, step
    cdef bint backward, by_row

    def __cinit__(self, Layer layer, const real[:, ::1] rows, bint moves=False):
        self.arena, self.layer, self.rows, self.first_step = Arena(), layer, rows, -ROWS
        self.keys = <real*>self.arena.take(ROWS * layer.n_tiles, sizeof(vr))
        self.by_row = layer.metric != EUCLIDEAN or (
            moves and layer.n_units * layer.n_features * sizeof(real) <= CACHED_BYTES
        )

    cdef inline void fetch(self, Sweep* sweep, Py_ssize_t step) noexcept nogil:
        """Give the sweep this step's row and its keys. Steps must not go back."""
        cdef Py_ssize_t r
        sweep.x, sweep.keys, self.step = &self.rows[step, 0], self.keys, step
        if self.layer.metric != EUCLIDEAN:
            self.layer.run(sweep)
        elif self.by_row:
            measure_row(self.layer, sweep)
        else:
            if step >= self.first_step + ROWS:
                self.first_step = step
                for r in range(ROWS):
                    self.ahead[r] = &self.rows[min(step + r, self.rows.shape[0] - 1), 0]
                self.measure_all(sweep.first, sweep.stop)
            sweep.keys += (step - self.first_step) * self.layer.n_tiles * LANES

    cdef void measure_all(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t i, t, tile
        self.backward = not self.backward
        for i in range((stop - first) // WIDE):
            tile = stop - (i + 1) * WIDE if self.backward else first + i * WIDE
            if (tile + WIDE - 1) * LANES < self.layer.n_units:
                self.measure(tile, WIDE, 0)
            else:
                for t in range(WIDE):
                    self.measure(tile + t, 1, 0)

    cdef inline void measure(self, Py_ssize_t tile, int n, int first) noexcept nogil:
        """The keys of `n` tiles, for the rows from `first` on."""
        cdef const real* weights = self.layer.lane(tile * LANES)
        cdef Py_ssize_t r, t, d = self.layer.n_features if tile * LANES < self.layer.n_units else 0
        cdef vr keys[ROWS * WIDE]
        cdef real* out
        if self.layer.plain:
            measure_round(weights, d, n, self.ahead + first, ROWS - first, NULL, keys)
        else:
            measure_round(weights, d, n, self.ahead + first, ROWS - first, self.layer.factors, keys)
        for r in range(ROWS - first):
            out = self.keys + (first + r) * self.layer.n_tiles * LANES
            for t in range(n):
                store_keys(self.layer, out, tile + t, keys[r * n + t])

    cdef inline void move(self, Py_ssize_t unit, const real* x, real rate) noexcept nogil:
        """w += rate * (x - w)."""
        if self.by_row:
            move_unit(self.layer, unit, x, rate)
        else:
            self.move_in_tile(unit, x, rate)

    cdef void move_in_tile(self, Py_ssize_t unit, const real* x, real rate) noexcept nogil:
        """Stores whole packs, which can be measured without waiting for them to reach the cache."""
        cdef real steps[LANES]
        cdef Move move = Move(x, &steps[0], 0)
        cdef vr away = vr_abs(vr_sub(vr_load(vr_numbers), vr_all(unit % LANES)))
        vr_store(steps, vr_if_less(away, vr_all(1), vr_all(rate), vr_all(0)))
        move_tiles(
            self.layer.lane(unit - unit % LANES), self.layer.n_features, 1, &move, 1, NULL, NULL
        )
        self.measure_again(unit // LANES)

    cdef void measure_again(self, Py_ssize_t tile) noexcept nogil:
        """Only the rows that are still to come need new keys."""
        cdef Py_ssize_t n_done = self.step - self.first_step + 1
        if n_done < ROWS // 2:
            self.measure(tile, 1, 1)
        elif n_done < ROWS:
            self.measure(tile, 1, ROWS // 2)

    cdef void turn(self, Py_ssize_t unit, const real* x, double keep, double rate) noexcept nogil:
        """w = keep * w + rate * x, at length 1. A unit that would vanish stays as it is."""
        cdef real* w = self.layer.lane(unit)
        cdef Py_ssize_t f
        cdef double length = 0
        for f in range(self.layer.n_features):
            length += ((keep * w[f * LANES] + rate * x[f]) * self.layer.factors[f]) ** 2
        if length > 0:
            length = self.layer.gain / sqrt(length)
            for f in range(self.layer.n_features):
                w[f * LANES] = <real>((keep * w[f * LANES] + rate * x[f]) * length)
            if not self.by_row:
                self.measure_again(unit // LANES)

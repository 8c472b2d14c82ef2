# Keys for rules that move one unit a step, or none. A Euclidean layer is read once for ROWS rows,
# and after a move only that unit's tile is measured again. The keys are those of `Layer.run`.

@cython.final
cdef class Lookahead:
    cdef Arena arena
    cdef Layer layer
    cdef const real[:, ::1] rows
    cdef const real* ahead[ROWS]
    cdef real* keys  # (ROWS, the layer's lanes)
    cdef Py_ssize_t first_step, step
    cdef bint backward

    def __cinit__(self, Layer layer, const real[:, ::1] rows):
        self.arena, self.layer, self.rows, self.first_step = Arena(), layer, rows, -ROWS
        self.keys = <real*>self.arena.take(ROWS * layer.n_tiles, sizeof(vr))

    cdef void fetch(self, Sweep* sweep, Py_ssize_t step) noexcept nogil:
        """Give the sweep this step's row and its keys. Steps must not go back."""
        cdef Py_ssize_t r
        sweep.x, sweep.keys, self.step = &self.rows[step, 0], self.keys, step
        if self.layer.metric != EUCLIDEAN:
            self.layer.run(sweep)
            return
        if step >= self.first_step + ROWS:
            self.first_step = step
            for r in range(ROWS):
                self.ahead[r] = &self.rows[min(step + r, self.rows.shape[0] - 1), 0]
            self.measure_all(sweep.first, sweep.stop)
        sweep.keys += (step - self.first_step) * self.layer.n_tiles * LANES

    cdef void measure_all(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t i
        self.backward = not self.backward
        for i in range(stop - first):
            self.measure(stop - 1 - i if self.backward else first + i)

    cdef void measure(self, Py_ssize_t tile) noexcept nogil:
        if self.layer.plain:
            self.measure_as(tile, True, False, NULL, vr_all(0), 0)
        else:
            self.measure_as(tile, False, False, NULL, vr_all(0), 0)

    cdef inline void measure_as(
        self, Py_ssize_t tile, bint plain, bint move, const real* x, vr steps, int first
    ) noexcept nogil:
        cdef real* weights = self.layer.lane(tile * LANES)
        cdef const real* factors = self.layer.factors
        cdef const real* ahead[ROWS]
        cdef Py_ssize_t f, r, n_left = self.layer.n_units - tile * LANES
        cdef vr totals[ROWS]
        cdef vr w, gap, factor
        w = vr_if_less(vr_load(vr_numbers), vr_all(n_left), vr_all(0), vr_all(INFINITY))
        for r in range(first, ROWS):
            totals[r], ahead[r] = w, self.ahead[r]
        for f in range(self.layer.n_features if n_left > 0 else 0):
            w, factor = vr_load(weights + f * LANES), vr_all(1 if plain else factors[f])
            if move:
                w = vr_fma(steps, vr_sub(vr_all(x[f]), w), w)
                vr_store(weights + f * LANES, w)
            for r in range(first, ROWS):
                gap = vr_mul(vr_sub(vr_all(ahead[r][f]), w), factor)
                totals[r] = vr_fma(gap, gap, totals[r])
        for r in range(first, ROWS):
            vr_store(self.keys + (r * self.layer.n_tiles + tile) * LANES, totals[r])

    cdef void move(self, Py_ssize_t unit, const real* x, real rate) noexcept nogil:
        """w += rate * (x - w)."""
        cdef real* w = self.layer.lane(unit)
        cdef vr away = vr_abs(vr_sub(vr_load(vr_numbers), vr_all(unit % LANES)))
        cdef vr steps = vr_if_less(away, vr_all(1), vr_all(rate), vr_all(0))
        cdef Py_ssize_t f
        if self.layer.metric != EUCLIDEAN:
            for f in range(self.layer.n_features):
                w[f * LANES] += rate * (x[f] - w[f * LANES])
        elif self.layer.plain:
            self.move_as(unit // LANES, True, x, steps)
        else:
            self.move_as(unit // LANES, False, x, steps)

    cdef inline void move_as(
        self, Py_ssize_t tile, bint plain, const real* x, vr steps
    ) noexcept nogil:
        """Only the rows that are still to come need new keys."""
        cdef Py_ssize_t n_done = self.step - self.first_step + 1
        if n_done == ROWS:
            self.measure_as(tile, plain, True, x, steps, ROWS)
        elif n_done >= ROWS // 2:
            self.measure_as(tile, plain, True, x, steps, ROWS // 2)
        else:
            self.measure_as(tile, plain, True, x, steps, 1)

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
            if self.layer.metric == EUCLIDEAN:
                self.measure(unit // LANES)

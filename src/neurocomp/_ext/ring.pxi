# A ring-shaped map in few dimensions. Consecutive units lie close together, so a tree of boxes
# round ever longer stretches of the ring finds the exact winner in logarithmic time.

cdef enum:
    MOST_LEVELS = 16


@cython.final
cdef class Ring:
    """Level 0 has a box for each unit, and each level above one for each pack of the last.

    A pack of boxes holds, for each feature, their lower ends and then their negated upper ends.
    """

    cdef Arena arena
    cdef Py_ssize_t n_units, n_features, top
    cdef real* levels[MOST_LEVELS]

    def __init__(self, const real[:, ::1] weights):
        cdef Py_ssize_t i, f, count = weights.shape[0], d = weights.shape[1]
        self.arena, self.n_units, self.n_features, self.top = Arena(), count, d, -1
        while self.top < 0 or count > 1:
            count, self.top = (count + LANES - 1) // LANES, self.top + 1
            self.levels[self.top] = <real*>self.arena.take(2 * d * count, sizeof(vr))
            for i in range(2 * d * count * LANES):
                self.levels[self.top][i] = INFINITY
        for i in range(self.n_units):
            for f in range(d):
                self.box(0, i)[2 * f * LANES] = weights[i, f]
                self.box(0, i)[(2 * f + 1) * LANES] = -weights[i, f]
        self.refit(0, self.n_units - 1)

    def copy_weights(self, real[:, ::1] out):
        cdef Py_ssize_t unit, f
        for unit in range(self.n_units):
            for f in range(self.n_features):
                out[unit, f] = self.box(0, unit)[2 * f * LANES]

    cdef inline real* box(self, Py_ssize_t level, size_t i) noexcept nogil:
        return self.levels[level] + i // LANES * 2 * self.n_features * LANES + i % LANES

    cdef void refit(self, size_t first, size_t last) noexcept nogil:
        """Redraw the boxes above these units."""
        cdef Py_ssize_t level, end
        cdef size_t i
        cdef const real* inner
        cdef real* outer
        for level in range(self.top):
            first, last = first // LANES, last // LANES
            for i in range(first, last + 1):
                inner, outer = self.box(level, i * LANES), self.box(level + 1, i)
                for end in range(2 * self.n_features):
                    outer[end * LANES] = vr_least(vr_load(inner + end * LANES))

    cdef void search(
        self, const real* x, Py_ssize_t level, Py_ssize_t first, Entry* best
    ) noexcept nogil:
        """Look into a pack of boxes, the nearest first, while any could hold a nearer unit."""
        cdef const real* ends = self.box(level, first)
        cdef Py_ssize_t f, lane
        cdef vr gap, keys = vr_all(0)
        for f in range(self.n_features):
            gap = vr_max(
                vr_sub(vr_load(ends + 2 * f * LANES), vr_all(x[f])),
                vr_add(vr_load(ends + (2 * f + 1) * LANES), vr_all(x[f])),
            )
            gap = vr_max(gap, vr_all(0))
            keys = vr_fma(gap, gap, keys)
        cdef real least = vr_least(keys)
        while least < best.key:
            lane = lowest_bit(vr_at_most(keys, vr_all(least)))
            if level == 0:
                best[0] = Entry(least, first + lane)
                return
            self.search(x, level - 1, (first + lane) * LANES, best)
            gap = vr_abs(vr_sub(vr_load(vr_numbers), vr_all(lane)))
            keys = vr_if_less(gap, vr_all(1), vr_all(INFINITY), keys)
            least = vr_least(keys)

    cdef inline Py_ssize_t winner(self, const real* x) noexcept nogil:
        cdef Entry best = Entry(INFINITY, 0)
        self.search(x, self.top, 0, &best)
        return best.unit

    cdef void pull(
        self, const real* x, Py_ssize_t first, Py_ssize_t stop, const real* steps
    ) noexcept nogil:
        """Move a stretch of units, each by its step. LANES zeros come before the steps."""
        cdef Py_ssize_t f, unit
        cdef real* ends
        cdef vr w, step
        for unit from first - first % LANES <= unit < stop by LANES:
            ends, step = self.box(0, unit), load_part(steps + unit - first, stop - unit)
            for f in range(self.n_features):
                w = vr_load(ends + 2 * f * LANES)
                w = vr_fma(step, vr_sub(vr_all(x[f]), w), w)
                store_part(ends + 2 * f * LANES, w, stop - unit)
                store_part(ends + (2 * f + 1) * LANES, vr_sub(vr_all(0), w), stop - unit)
        self.refit(first, stop - 1)

    def train(self, const real[:, ::1] rows, const real[::1] steps):
        """Move the units round each row's winner. `steps` is no longer than the ring, and its
        middle is the winner's."""
        cdef Py_ssize_t row, first, stop, n = steps.shape[0], m = self.n_units
        cdef Arena arena = Arena()
        cdef real* padded = <real*>arena.take(LANES + n, sizeof(real)) + LANES
        memcpy(padded, &steps[0], n * sizeof(real))
        with nogil:
            for row in range(rows.shape[0]):
                first = self.winner(&rows[row, 0]) - n // 2
                first += m * (first < 0)
                stop = min(first + n, m)
                self.pull(&rows[row, 0], first, stop, padded)
                if stop < first + n:
                    self.pull(&rows[row, 0], 0, first + n - m, padded + m - first)

    def winners(self, const real[:, ::1] rows, Py_ssize_t[::1] out):
        cdef Py_ssize_t row
        with nogil:
            for row in range(rows.shape[0]):
                out[row] = self.winner(&rows[row, 0])


cdef inline void store_part(real* p, vr a, Py_ssize_t n) noexcept nogil:
    if n >= LANES:
        vr_store(p, a)
    else:
        vr_store_some(p, a, <int>n)

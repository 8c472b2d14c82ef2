# Fritzke's growing neural gas, with his utility criterion.

@cython.final
cdef class Growth:
    """Uses the first `n_units` of the layer, and grows into the rest.

    `scores` has a row of errors and a row of utilities, each as long as the layer.
    """

    cdef Layer layer
    cdef Edges edges
    cdef double[:, ::1] scores
    cdef double* errors
    cdef double* utilities
    cdef Py_ssize_t max_units, interval
    cdef double neighbour_rate, max_age, split_decay, error_decay, utility

    def __init__(
        self, Layer layer, Edges edges, double[:, ::1] scores, Py_ssize_t n_units,
        Py_ssize_t max_units, Py_ssize_t interval, double neighbour_rate, double max_age,
        double split_decay, double error_decay, double utility,
    ):
        self.layer, self.edges, self.scores = layer, edges, scores
        self.errors, self.utilities = &scores[0, 0], &scores[1, 0]
        self.max_units, self.interval = min(max_units, scores.shape[1]), interval
        self.neighbour_rate, self.max_age, self.utility = neighbour_rate, max_age, utility
        self.split_decay, self.error_decay = split_decay, error_decay
        layer.n_units = n_units

    def train(
        self, const real[:, ::1] rows, const double[::1] rates, const double[::1] weights,
        double[::1] distances, Py_ssize_t first_step,
    ):
        """Present the rows. Returns the count of units, or -1 on divergence."""
        cdef Layer layer = self.layer
        cdef Edges edges = self.edges
        cdef Sweep sweep = layer.share_of_sweep(0, 1)
        cdef real* shares = <real*>edges.arena.take(layer.n_tiles, sizeof(vr))
        cdef Py_ssize_t step, n = rows.shape[0], wait = self.interval - first_step % self.interval
        cdef double weight, nearest, gain
        cdef Entry winner = Entry(0, 0), second = Entry(0, 0)
        with nogil:
            sweep.x, sweep.shares, sweep.rate = &rows[0, 0], shares, 1
            self.measure(&sweep)
            gain = layer.to_distortions(&sweep)
            self.scale_scores(gain)  # to the units of the keys; the gain's square could overflow
            self.scale_scores(gain)
            self.measure(&sweep)
            for step in range(n):
                winner, weight = layer.winner(&sweep, NULL), 1 if weights is None else weights[step]
                if winner.unit < 0:
                    break
                layer.to_distortions(&sweep)
                nearest, sweep.keys[winner.unit] = sweep.keys[winner.unit], INFINITY
                second = lowest_key(sweep.keys, 0, sweep.stop)
                if second.unit < 0:
                    break
                distances[step] = winner.key
                self.errors[winner.unit] += weight * nearest
                self.utilities[winner.unit] += weight * (second.key - nearest)
                edges.learn(
                    winner.unit, second.unit, self.max_age, shares,
                    <real>weighted_rate(self.neighbour_rate, weight),
                )
                shares[winner.unit] = <real>weighted_rate(rates[step], weight)
                sweep.target, sweep.x = sweep.x, &rows[min(step + 1, n - 1), 0]
                layer.run(&sweep)
                memset(shares, 0, sweep.stop * sizeof(vr))
                wait -= 1
                if edges.has_orphans or wait == 0:
                    self.remove_orphans()
                    if wait == 0:
                        wait = self.interval
                        self.renew()
                    self.measure(&sweep)
                self.scale_scores(self.error_decay)
            self.scale_scores(1 / gain)
            self.scale_scores(1 / gain)
        return -1 if min(winner.unit, second.unit) < 0 else layer.n_units

    cdef void measure(self, Sweep* sweep) noexcept nogil:
        sweep.target, sweep.stop = NULL, round_up(self.layer.n_units, 2 * LANES) // LANES
        self.layer.run(sweep)

    cdef inline void scale_scores(self, double factor) noexcept nogil:
        cdef double* errors = self.errors
        cdef double* utilities = self.utilities
        cdef Py_ssize_t unit
        for unit in range(self.layer.n_units):
            errors[unit] *= factor
            utilities[unit] *= factor

    cdef void remove_orphans(self) noexcept nogil:
        cdef Py_ssize_t unit
        for unit in range(self.layer.n_units - 1 if self.edges.has_orphans else -1, -1, -1):
            if self.edges.heads[unit] < 0:
                self.remove(unit)
        self.edges.has_orphans = False

    cdef void remove(self, Py_ssize_t unit) noexcept nogil:
        cdef Py_ssize_t f
        self.edges.remove_unit(unit, self.layer.n_units)
        self.layer.n_units -= 1
        for unit in range(unit, self.layer.n_units):
            self.errors[unit] = self.errors[unit + 1]
            self.utilities[unit] = self.utilities[unit + 1]
            for f in range(self.layer.n_features):
                self.layer.lane(unit)[f * LANES] = self.layer.lane(unit + 1)[f * LANES]

    cdef void renew(self) noexcept nogil:
        """Remove a unit that is of little use, and add one where the error is largest."""
        cdef Py_ssize_t unit, idlest = 0, worst = -1
        cdef double largest = 0
        for unit in range(self.layer.n_units):
            # An idle unit's scores would decay into denormals, which are slow.
            self.errors[unit] *= self.errors[unit] > 1e-200
            self.utilities[unit] *= self.utilities[unit] > 1e-200
            largest = max(largest, self.errors[unit])
            idlest = unit if self.utilities[unit] < self.utilities[idlest] else idlest
        if self.utility and self.layer.n_units > 2:
            if largest > self.utility * self.utilities[idlest]:
                self.remove(idlest)
        largest = 0
        for unit in range(self.layer.n_units if self.layer.n_units < self.max_units else 0):
            if self.edges.heads[unit] >= 0 and self.errors[unit] > largest:
                worst, largest = unit, self.errors[unit]
        if worst >= 0:
            self.split(worst)

    cdef void split(self, Py_ssize_t q) noexcept nogil:
        """Put a new unit r halfway between q and f, its neighbour with the largest error."""
        cdef Link* links = self.edges.links
        cdef int32_t link = self.edges.heads[q], chosen = link
        cdef Py_ssize_t i, f = links[link].to, r = self.layer.n_units
        while link >= 0:
            i = links[link].to
            if beats(Entry(-self.errors[i], i), Entry(-self.errors[f], f)):
                f, chosen = i, link
            link = links[link].next
        for i from 0 <= i < self.layer.n_features * LANES by LANES:
            self.layer.lane(r)[i] = (self.layer.lane(q)[i] + self.layer.lane(f)[i]) / 2
        self.layer.n_units += 1
        self.edges.add(q, r)
        self.edges.add(f, r)
        self.edges.cut(chosen)
        self.errors[q] *= self.split_decay
        self.errors[f] *= self.split_decay
        self.errors[r] = self.errors[q]
        self.utilities[r] = (self.utilities[q] + self.utilities[f]) / 2

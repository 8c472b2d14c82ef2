# Competitive learning, in which only the winner moves, and the k-means++ start.

cdef enum Cure:  # in the order of networks.quantization.CURES
    NO_CURE
    CONSCIENCE
    FREQUENCY
    SHUT_OFF


@cython.final
cdef class Contest:
    """Who wins and how it learns. `wins` and `usage`, the recent share of wins, are updated."""

    cdef Layer layer
    cdef double[::1] wins, usage
    cdef Cure cure
    cdef double usage_rate
    cdef bint normalize, add

    def __init__(
        self, Layer layer, double[::1] wins, double[::1] usage, Cure cure, double usage_rate,
        bint normalize, bint add,
    ):
        self.layer, self.wins, self.usage, self.cure = layer, wins, usage, cure
        self.usage_rate, self.normalize, self.add = usage_rate, normalize, add

    cdef Py_ssize_t handicapped_winner(
        self, const Sweep* sweep, Member* me, Py_ssize_t nearest, double level, double weight
    ) noexcept nogil:
        cdef Py_ssize_t j, winner, first = sweep.first * LANES
        cdef Py_ssize_t stop = min(sweep.stop * LANES, self.layer.n_units)
        cdef double gain = self.layer.to_distortions(sweep)
        cdef double fair = 1.0 / self.layer.n_units
        cdef const double* usage = &self.usage[0]
        cdef const double* wins = &self.wins[0]
        cdef real* keys = sweep.keys
        if self.cure == CONSCIENCE:
            self.note_usage(first, stop, nearest, weight)
            level = level * gain * gain
            for j in range(first, stop):
                keys[j] += <real>(level * (usage[j] - fair))
        elif self.cure == FREQUENCY:
            for j in range(first, stop):
                keys[j] *= <real>(1 + wins[j])
        else:
            for j in range(first, stop):
                keys[j] += <real>(INFINITY if usage[j] > level else 0)
        winner = best_of_team(me, lowest_key(keys, sweep.first, sweep.stop)).unit
        winner = nearest if winner < 0 else winner
        if self.cure == SHUT_OFF:
            self.note_usage(first, stop, winner, weight)
        return winner

    cdef void note_usage(
        self, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t winner, double weight
    ) noexcept nogil:
        cdef double rate = weighted_rate(self.usage_rate, weight)
        cdef double* usage = &self.usage[0]
        cdef Py_ssize_t j
        for j in range(first, stop):
            usage[j] = usage[j] * (1 - rate) + 1e-200  # which keeps denormals out
        if first <= winner < stop:
            usage[winner] += rate

    def train(
        self, const real[:, ::1] rows, const double[::1] rates, const double[::1] levels,
        const double[::1] weights, double[::1] distances, Py_ssize_t step, Team team,
        Py_ssize_t rank,
    ):
        """As `train_map`. Without `rates`, each unit stays at the mean of the rows it has won."""
        cdef Layer layer = self.layer
        cdef Member me = join(team, rank)
        cdef Sweep sweep = layer.share_of_sweep(rank, team.size)
        cdef Lookahead lookahead = Lookahead(layer, rows, True)
        cdef Py_ssize_t unit, n = rows.shape[0]
        cdef double rate, weight
        cdef Entry nearest
        with nogil:
            while step < n and not me.leaving:
                lookahead.fetch(&sweep, step)
                nearest = layer.winner(&sweep, &me)
                if nearest.unit < 0:
                    step = -1
                    break
                if rank == 0:
                    distances[step] = nearest.key
                unit, weight = nearest.unit, 1 if weights is None else weights[step]
                if self.cure != NO_CURE:
                    unit = self.handicapped_winner(&sweep, &me, unit, levels[step], weight)
                if sweep.first * LANES <= unit < sweep.stop * LANES:
                    self.wins[unit] += weight
                    if rates is None:
                        rate = weight / self.wins[unit] if weight else 0
                    elif self.add:
                        rate = rates[step] * weight
                    else:
                        rate = weighted_rate(rates[step], weight)
                    if self.normalize:
                        lookahead.turn(unit, sweep.x, 1 if self.add else 1 - rate, rate)
                    else:
                        lookahead.move(unit, sweep.x, <real>rate)
                step += 1
        return step


cdef inline double weighted_rate(double rate, double weight) noexcept nogil:
    """The rate at which one step does what `weight` steps on the same row would."""
    return rate if weight == 1 else 1 - pow(1 - rate, weight)


@cython.final
cdef class Seeding:
    """Greedy k-means++ among `rows`, which `layer` holds as its units."""

    cdef Arena arena
    cdef Layer layer
    cdef Lookahead lookahead
    cdef real* masses
    cdef real* costs  # each row's mass times its squared distance to the nearest seed
    cdef real* best
    cdef real* trial
    cdef double* totals  # of the costs, up to and including each tile
    cdef bint is_first

    def __init__(self, Layer layer, const real[:, ::1] rows, const real[::1] masses):
        cdef Py_ssize_t size = layer.n_tiles * LANES
        self.arena, self.layer, self.is_first = Arena(), layer, True
        self.lookahead = Lookahead(layer, rows)
        self.masses = <real*>self.arena.take(4 * size, sizeof(real))
        self.costs, self.best = self.masses + size, self.masses + 2 * size
        self.trial = self.masses + 3 * size
        self.totals = <double*>self.arena.take(layer.n_tiles, sizeof(double))
        memcpy(self.masses, &masses[0], layer.n_units * sizeof(real))
        memcpy(self.costs, self.masses, size * sizeof(real))

    cdef Py_ssize_t draw(self, double uniform) noexcept nogil:
        cdef Py_ssize_t row, tile = 0, n = self.layer.n_units, last = (n - 1) // LANES
        cdef double left = uniform * self.totals[last]
        if not self.totals[last] > 0:  # every row is a seed already
            return <Py_ssize_t>(uniform * n)
        while tile < last and self.totals[tile] <= left:
            tile += 1
        left -= self.totals[tile - 1] if tile else 0
        for row in range(tile * LANES, min(n, (tile + 1) * LANES)):
            if self.costs[row] > 0 and left >= 0:
                last, left = row, left - self.costs[row]
        return last

    cdef double try_seed(self, const real* keys) noexcept nogil:
        """Put the costs with one more seed, at these distances, in `trial`; return their sum."""
        cdef Py_ssize_t i
        cdef vr cost, mass
        cdef vd total = vd_all(0)
        for i from 0 <= i < self.layer.n_tiles * LANES by LANES:
            mass = vr_load(self.masses + i)
            cost = vr_if_less(vr_all(0), mass, vr_mul(mass, vr_load(keys + i)), mass)
            cost = cost if self.is_first else vr_min(cost, vr_load(self.costs + i))
            vr_store(self.trial + i, cost)
            total = vd_add(total, vd_load_reals(self.trial + i))
            if LANES > 8:
                total = vd_add(total, vd_load_reals(self.trial + i + 8))
        return vd_sum(total)

    def add(self, const double[::1] uniforms):
        """Draw a row for each number in [0, 1); keep and return the one that lowers costs most."""
        cdef Py_ssize_t drawn[ROWS]
        cdef Py_ssize_t i, r, chosen = 0, n = uniforms.shape[0], n_tiles = self.layer.n_tiles
        cdef double total = 0, lowest = INFINITY
        with nogil:
            for i in range(n_tiles):
                total += vr_sum(vr_load(self.costs + i * LANES))
                self.totals[i] = total
            for i in range(n):
                if i % ROWS == 0:
                    for r in range(ROWS):
                        drawn[r] = self.draw(uniforms[i + r]) if i + r < n else 0
                        self.lookahead.ahead[r] = &self.lookahead.rows[drawn[r], 0]
                    self.lookahead.measure_all(0, n_tiles)
                total = self.try_seed(self.lookahead.keys + i % ROWS * n_tiles * LANES)
                if total < lowest:
                    chosen, lowest = drawn[i % ROWS], total
                    self.best, self.trial = self.trial, self.best
            self.costs, self.best, self.is_first = self.best, self.costs, False
        return chosen

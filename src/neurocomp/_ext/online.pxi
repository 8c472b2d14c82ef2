# Kohonen's online rule.

cdef enum:
    PAUSE = 500  # steps without forecasts, after they have failed to pay


@cython.final
cdef class Lesson:
    """One thread's part in presenting rows to a map."""

    cdef Layer layer
    cdef Neighbourhood neighbourhood
    cdef const real[:, ::1] rows
    cdef const double[::1] rates
    cdef const double[:, ::1] tables
    cdef const Py_ssize_t[::1] stage_ends
    cdef double[::1] distances
    cdef Py_ssize_t step, stage
    cdef Member me

    cdef inline bint goes_on(self, Py_ssize_t stop) noexcept nogil:
        """Whether there is another step to take, whose table is then in force."""
        if not 0 <= self.step < stop or self.me.leaving:
            return False
        self.stage = self.neighbourhood.enter_stage(
            self.step, self.stage, self.tables, self.stage_ends
        )
        return True

    cdef void step_by_step(self, Sweep sweep, Py_ssize_t stop, real* rooms) noexcept nogil:
        cdef Py_ssize_t padded = round_up(self.rows.shape[1], LANES)
        cdef Entry winner
        sweep.x = &self.rows[self.step, 0]
        if self.layer.meets_gaps:
            self.layer.aim(&sweep, sweep.x, rooms + (self.step & 1) * 3 * padded)
        self.layer.run(&sweep)
        while self.goes_on(stop):
            winner = self.layer.winner(&sweep, &self.me)
            if winner.unit < 0:
                self.step = -1
                return
            if self.me.rank == 0:
                self.distances[self.step] = winner.key
            sweep.shares = self.neighbourhood.shares_of(winner.unit, sweep.first, sweep.stop)
            # One pass over the codebook both adapts to this row and measures the next.
            sweep.target, sweep.rate = sweep.x, <real>self.rates[self.step]
            self.step += 1
            sweep.x = &self.rows[min(self.step, stop - 1), 0]
            if self.layer.meets_gaps:
                sweep.known = sweep.target + 2 * padded
                self.layer.aim(&sweep, sweep.x, rooms + (self.step & 1) * 3 * padded)
            self.layer.run(&sweep)

    cdef void in_rounds(self, Forecast forecast) noexcept nogil:
        """Take steps for as long as forecasts are possible, and pay."""
        cdef Py_ssize_t winner, start = self.step, n = self.rows.shape[0]
        forecast.is_crowded = False
        while self.goes_on(n) and self.neighbourhood.is_convex and not forecast.is_crowded:
            if forecast.n_waiting % forecast.length == 0:
                forecast.start_round(
                    &self.rows[self.step, 0], n - self.step, &self.distances[start]
                )
                start = self.step
            winner = forecast.winner(&self.me)
            if winner < 0:
                self.step = -1
                return
            forecast.move(winner, <real>self.rates[self.step], self.neighbourhood)
            self.step += 1
        if forecast.n_waiting:
            forecast.start_round(&self.rows[start, 0], 1, &self.distances[start])


def train_map(
    Layer layer, Neighbourhood neighbourhood, rows, rates, tables, stage_ends, distances,
    Py_ssize_t step, Team team, Py_ssize_t rank,
):
    """Present the rows from `step` on, with tables[i] in force up to the row stage_ends[i].

    Fills in each row's distance to its winner. Returns the step reached, or -1 on divergence.
    """
    cdef Lesson lesson = Lesson()
    lesson.layer, lesson.neighbourhood, lesson.me = layer, neighbourhood, join(team, rank)
    lesson.rows, lesson.rates, lesson.distances = rows, rates, distances
    lesson.tables, lesson.stage_ends, lesson.step, lesson.stage = tables, stage_ends, step, -1
    cdef Sweep sweep = layer.share_of_sweep(rank, team.size)
    cdef Py_ssize_t n = lesson.rows.shape[0], d = layer.n_features
    cdef Arena arena = Arena()
    cdef real* rooms = <real*>arena.take(6 * round_up(d, LANES), sizeof(real))  # for two rows' gaps
    cdef Forecast forecast = None
    if forecasts_pay(layer) and n - step > 2 * LONGEST_ROUND:
        forecast = Forecast(layer, sweep.first, sweep.stop)
    with nogil:
        while lesson.goes_on(n):
            if forecast is not None:
                lesson.in_rounds(forecast)
            if lesson.goes_on(n):
                lesson.step_by_step(
                    sweep, n if forecast is None else min(n, lesson.step + PAUSE), rooms
                )
    return lesson.step

# Competition through fixed weights. Each row of `fields` is a field of its own, changed in place.

cdef inline real kth_largest(
    const real* x, Py_ssize_t m, Entry* heap, Py_ssize_t k
) noexcept nogil:
    cdef Py_ssize_t first, unit
    cdef unsigned hopeful
    cdef vr largest = vr_all(x[0])
    if k == 1:
        for first from 0 <= first <= m - LANES by LANES:
            largest = vr_max(largest, vr_load(x + first))
        for unit in range(m - m % LANES, m):
            largest = vr_max(largest, vr_all(x[unit]))
        return -vr_least(vr_sub(vr_all(0), largest))
    clear_ranking(heap, k)
    for first from 0 <= first < m by LANES:
        hopeful = ~vr_at_most(load_part(x + first, m - first), vr_all(<real>-heap[0].key))
        hopeful &= (1 << min(LANES, m - first)) - 1
        while hopeful:
            unit = first + lowest_bit(hopeful)
            offer(heap, k, -x[unit], unit)
            hopeful &= hopeful - 1
    return <real>-heap[0].key


def mark_winners(
    const real[:, ::1] fields, const real[:] floors, Py_ssize_t k, bint keep_values,
    real[:, ::1] out,
):
    """Mark each field's k largest in `out`. `floors` may give the k-th largest.

    Returns whether the fields are finite.
    """
    cdef Arena arena = Arena()
    cdef Entry* heap = <Entry*>arena.take(k, sizeof(Entry))
    cdef Py_ssize_t row, first, unit, n_tied, m = fields.shape[1]
    cdef unsigned reaching
    cdef const real* x
    cdef real floor
    cdef bint finite = True
    with nogil:
        for row in range(fields.shape[0]):
            x, n_tied = &fields[row, 0], k
            if not all_finite(x, m):
                finite = False
                break
            memset(&out[row, 0], 0, m * sizeof(real))
            floor = kth_largest(x, m, heap, k) if floors is None else floors[row]
            for first from 0 <= first < (m if k > 1 else 0) by LANES:
                reaching = ~vr_at_most(load_part(x + first, m - first), vr_all(floor))
                n_tied -= count_bits(reaching & ((1 << min(LANES, m - first)) - 1))
            for first from 0 <= first < m by LANES:
                reaching = vr_at_most(vr_all(floor), load_part(x + first, m - first))
                reaching &= (1 << min(LANES, m - first)) - 1
                while reaching:
                    unit = first + lowest_bit(reaching)
                    n_tied -= x[unit] == floor
                    if x[unit] > floor or n_tied >= 0:
                        out[row, unit] = x[unit] if keep_values else 1
                    reaching &= reaching - 1
    return finite


def run_maxnet(
    double[:, ::1] fields, double inhibition, Py_ssize_t[::1] steps, uint8_t[::1] settled,
    Py_ssize_t n_steps, Py_ssize_t start, Py_ssize_t stop,
):
    """Step each field until its active units are all equal, `n_steps` times at most.

    A silenced unit never recovers, so only the active ones are visited.
    """
    cdef Py_ssize_t row, i, n, kept, step, m = fields.shape[1]
    cdef Arena arena = Arena()
    cdef double* active = <double*>arena.take(m, sizeof(double))
    cdef Py_ssize_t* units = <Py_ssize_t*>arena.take(m, sizeof(Py_ssize_t))
    cdef double a, total, next_total
    with nogil:
        for row in range(start, stop):
            if settled[row]:
                continue
            n, total, step = 0, 0, 0
            for i in range(m):
                active[n], units[n], fields[row, i] = fields[row, i], i, 0
                total += active[n]
                n += active[n] > 0
            while step < n_steps and not all_equal(active, n):
                kept, next_total = 0, 0
                for i in range(n):
                    a = active[i] - inhibition * (total - active[i])
                    if a > 0:
                        active[kept], units[kept] = a, units[i]
                        next_total += a
                        kept += 1
                n, total, step = kept, next_total, step + 1
            for i in range(n):
                fields[row, units[i]] = active[i]
            steps[row] += step
            settled[row] = all_equal(active, n)


cdef inline bint all_equal(const double* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(1, n):
        if values[i] != values[0]:
            return False
    return True


@cython.final
cdef class Hat:
    """Lateral weights as core/runs.py lays them out, with room for `depth` interleaved fields.

    A depth of LANES puts a field in each lane, which makes the running sums vector operations.
    """

    cdef Arena arena
    cdef const Py_ssize_t[:, ::1] spans, ends
    cdef const Py_ssize_t[::1] squares
    cdef const real[::1] strengths
    cdef Py_ssize_t n_lines, length, margin, depth
    cdef real* sums
    cdef real* line

    def __init__(self, runs, const real[::1] strengths, Py_ssize_t n_units, Py_ssize_t depth):
        self.spans, self.ends, self.squares = runs.spans, runs.ends * depth, runs.squares
        self.n_lines, self.margin = runs.n_lines, runs.margin
        self.arena, self.strengths, self.depth = Arena(), strengths, depth
        self.length = n_units // self.n_lines
        self.sums = <real*>self.arena.take(runs.size * depth + 4 * LANES, sizeof(real))
        self.line = <real*>self.arena.take(
            self.length + 1 + 2 * self.margin, depth * sizeof(real)
        )

    cdef void sum_along(self, const real* values, real* sums) noexcept nogil:
        """After a margin of zeros, the sums of a line's first 0, 1, 2, ... values."""
        cdef Py_ssize_t i, n = self.length
        cdef real total = 0
        cdef vr totals = vr_all(0)
        sums += (self.margin + 1) * self.depth
        if self.depth == 1:
            for i in range(n):
                total += values[i]
                sums[i] = total
            for i in range(n, n + self.margin):
                sums[i] = total
        else:
            for i in range(n + self.margin):
                if i < n:
                    totals = vr_add(totals, vr_load(values + i * LANES))
                vr_store(sums + i * LANES, totals)

    cdef void sum_up(self, const real* state) noexcept nogil:
        cdef Py_ssize_t i, disc, f, width = self.length * self.depth
        cdef Py_ssize_t pitch = width + (1 + 2 * self.margin) * self.depth
        cdef const real* left
        cdef const real* right
        cdef real* above
        for i in range(self.n_lines):
            if self.squares is None:
                self.sum_along(state + i * width, self.sums + i * pitch)
                continue
            self.sum_along(state + i * width, self.line)
            for disc in range(2):
                left = self.line + (self.margin - self.squares[disc]) * self.depth
                right = self.line + (self.margin + self.squares[disc] + 1) * self.depth
                above = self.sums + (disc * (self.n_lines + 1) + i) * width
                for f in range(width):
                    above[width + f] = above[f] + (right[f] - left[f])

    cdef void step(self, real* state, const real* drive, vr ceiling) noexcept nogil:
        cdef Py_ssize_t span, first, at, i, t, n
        cdef Py_ssize_t width = self.n_lines * self.length // self.spans.shape[0] * self.depth
        cdef const real* origin
        cdef vr totals[4]
        cdef vr part
        self.sum_up(state)
        for span in range(self.spans.shape[0]):
            for first from 0 <= first < width by 4 * LANES:
                origin = self.sums + self.spans[span, 2] * self.depth + first
                for t in range(4):
                    totals[t] = vr_all(0)
                for i in range(self.spans[span, 0], self.spans[span, 1]):
                    for t in range(4):
                        # Differences come first, so that silence sums to exactly 0.
                        part = vr_sub(
                            vr_load(origin + self.ends[i, 1] + t * LANES),
                            vr_load(origin + self.ends[i, 0] + t * LANES),
                        )
                        totals[t] = vr_fma(vr_all(self.strengths[i]), part, totals[t])
                        if width <= LANES:
                            break
                for t in range(4):
                    n, at = width - first - t * LANES, span * width + first + t * LANES
                    if n <= 0:
                        break
                    part = vr_add(totals[t], load_part(drive + at, n)) if drive else totals[t]
                    part = vr_min(vr_max(part, vr_all(0)), ceiling)
                    if n >= LANES:
                        vr_store(state + at, part)
                    else:
                        vr_store_some(state + at, part, <int>n)


def run_mexican_hat(
    real[:, ::1] fields, const real[:, ::1] drive, const real[::1] ceilings, runs,
    const real[::1] strengths, Py_ssize_t n_steps, Py_ssize_t start, Py_ssize_t stop,
):
    """s = clip(drive + K s, 0, ceiling)."""
    cdef Py_ssize_t row, lane, unit, n, _step, m = fields.shape[1]
    cdef bint by_lane = stop - start >= LANES // 2 and m <= 4096
    cdef Hat hat = Hat(runs, strengths, m, LANES if by_lane else 1)
    cdef real* state = <real*>hat.arena.take(2 * m * LANES * by_lane, sizeof(real))
    cdef real* inputs = NULL if drive is None else state + m * LANES * by_lane
    with nogil:
        for row in range(start, start if by_lane else stop):
            for _step in range(n_steps):
                hat.step(&fields[row, 0], &drive[row, 0] if inputs else NULL, vr_all(ceilings[row]))
        for row from start <= row < (stop if by_lane else start) by LANES:
            n = min(LANES, stop - row)
            for lane in range(n):
                for unit in range(m):
                    state[unit * LANES + lane] = fields[row + lane, unit]
                for unit in range(m if inputs else 0):
                    inputs[unit * LANES + lane] = drive[row + lane, unit]
            for _step in range(n_steps):
                hat.step(state, inputs, load_part(&ceilings[row], n))
            for lane in range(n):
                for unit in range(m):
                    fields[row + lane, unit] = state[unit * LANES + lane]


def run_resource_sharing(
    real[:, ::1] fields, const real[:, ::1] inputs, const real[:, ::1] weights,
    const real[:, ::1] transposed, real time_step, real decay, Py_ssize_t n_steps,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Each input shares itself among the units in proportion to weight times activation."""
    cdef Py_ssize_t first, n, r, i, _step, m = weights.shape[0], d = weights.shape[1]
    cdef Arena arena = Arena()
    cdef real* claims = <real*>arena.take(ROWS * d, sizeof(real))
    cdef real* gains = <real*>arena.take(ROWS * m, sizeof(real))
    cdef int32_t* columns = <int32_t*>arena.take(max(m, d), sizeof(int32_t))
    cdef const real* activations[ROWS]
    cdef const real* portions[ROWS]
    cdef real* a
    cdef vr claim
    with nogil:
        for i in range(max(m, d)):
            columns[i] = <int32_t>i
        for first from start <= first < stop by ROWS:
            n, a = min(ROWS, stop - first), &fields[first, 0]
            for r in range(ROWS):
                activations[r], portions[r] = a + min(r, n - 1) * m, claims + r * d
            for _step in range(n_steps):
                combine(activations, columns, m, &weights[0, 0], d, claims, n, 0, d)
                for i from 0 <= i < n * d by LANES:
                    claim = vr_load(claims + i)
                    vr_store(claims + i, vr_if_less(
                        vr_all(0), claim,
                        vr_div(load_part(&inputs[first, 0] + i, n * d - i), claim), vr_all(0),
                    ))
                combine(portions, columns, d, &transposed[0, 0], m, gains, n, 0, m)
                for i in range(n * m):
                    a[i] += time_step * (gains[i] - decay) * a[i]

# Kohonen's rules for prototypes with labels. Each fills in every row's distance to its nearest
# prototype, and returns whether the distances stayed finite.

cdef inline void measure_tiles(
    Layer layer, const real* x, Py_ssize_t first, int n, bint plain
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
                gap = vr_sub(vr_all(x[f + half]), vr_load(tiles + (t * d + f + half) * LANES))
                if not plain:
                    gap = vr_mul(gap, vr_all(layer.factors[f + half]))
                totals[half][t] = vr_fma(gap, gap, totals[half][t])
    for t in range(n):
        vr_store(layer.keys + (first + t) * LANES, vr_add(totals[0][t], totals[1][t]))


cdef inline void measure_as(Layer layer, const real* x, bint backward, bint plain) noexcept nogil:
    cdef int n = GROUP if ROWS == 8 else 2
    cdef Py_ssize_t i, used = (layer.n_units + LANES - 1) // LANES, n_groups = used // n
    for i in range(n_groups):
        measure_tiles(layer, x, (n_groups - 1 - i if backward else i) * n, n, plain)
    if used % n == 3:
        measure_tiles(layer, x, used - 3, 3, plain)
    elif used % n == 2:
        measure_tiles(layer, x, used - 2, 2, plain)
    elif used % n == 1:
        measure_tiles(layer, x, used - 1, 1, plain)


cdef void measure(Layer layer, const real* x, bint backward) noexcept nogil:
    """A Euclidean sweep that moves nothing. With no stores to overlap, the layer's own would wait
    on its sums; this one adds up the odd and the even features apart."""
    if layer.plain:
        measure_as(layer, x, backward, True)
    else:
        measure_as(layer, x, backward, False)
    cdef Py_ssize_t lane
    for lane from layer.n_units // LANES * LANES <= lane < layer.n_tiles * LANES by LANES:
        vr_store(layer.keys + lane, vr_if_less(
            vr_load(vr_numbers), vr_all(layer.n_units - lane), vr_load(layer.keys + lane),
            vr_all(INFINITY),
        ))


cdef inline void move_unit(Layer layer, Py_ssize_t unit, const real* x, real rate) noexcept nogil:
    cdef real* w = layer.lane(unit)
    cdef Py_ssize_t f
    for f in range(layer.n_features):
        w[f * LANES] += rate * (x[f] - w[f * LANES])


cdef inline Entry nearest_left(Layer layer) noexcept nogil:
    """Take the lowest key out of the last sweep's, so that the next call finds the runner-up."""
    cdef Entry best = lowest_key(layer.keys, 0, layer.n_tiles)
    if best.unit >= 0:
        layer.keys[best.unit] = INFINITY
    return best


def train_lvq1(
    Layer layer, const Py_ssize_t[::1] unit_labels, const real[:, ::1] rows,
    const Py_ssize_t[::1] labels, const double[::1] rates, double[::1] distances,
):
    """Attract the winner if its label is the row's, and repel it if not."""
    cdef const real* x
    cdef Py_ssize_t step
    cdef Entry winner = Entry(0, 0)
    cdef double sign
    with nogil:
        for step in range(rows.shape[0]):
            x = &rows[step, 0]
            measure(layer, x, step & 1)
            winner = nearest_left(layer)
            if winner.unit < 0:
                break
            distances[step] = layer.distance(winner.key)
            sign = 1 if unit_labels[winner.unit] == labels[step] else -1
            move_unit(layer, winner.unit, x, <real>(sign * rates[step]))
    return winner.unit >= 0


def train_olvq1(
    Layer layer, const Py_ssize_t[::1] unit_labels, const real[:, ::1] rows,
    const Py_ssize_t[::1] labels, const double[::1] weights, double first_rate,
    double[::1] unit_rates, double[::1] distances,
):
    """LVQ1 with a rate for each unit, which falls when it is right and rises when it is wrong."""
    cdef const real* x
    cdef Py_ssize_t step
    cdef Entry winner = Entry(0, 0)
    cdef double sign, rate, divisor
    with nogil:
        for step in range(rows.shape[0]):
            x = &rows[step, 0]
            measure(layer, x, step & 1)
            winner = nearest_left(layer)
            if winner.unit < 0:
                break
            distances[step] = layer.distance(winner.key)
            sign = 1 if unit_labels[winner.unit] == labels[step] else -1
            rate = unit_rates[winner.unit]
            divisor = 1 + sign * rate * (1 if weights is None else weights[step])
            unit_rates[winner.unit] = min(first_rate, rate / divisor) if divisor > 0 else first_rate
            if weights is not None:
                rate = 1 - pow(1 - rate, weights[step])
            move_unit(layer, winner.unit, x, <real>(sign * rate))
    return winner.unit >= 0


def train_lvq3(
    Layer layer, const Py_ssize_t[::1] unit_labels, const real[:, ::1] rows,
    const Py_ssize_t[::1] labels, const double[::1] rates, double window, double epsilon,
    double[::1] distances,
):
    """Shift the border between the two nearest units. With an `epsilon` of 0 this is LVQ2.1."""
    cdef const real* x
    cdef Py_ssize_t step
    cdef Entry first, second = Entry(0, 0)
    cdef bint first_is_right, second_is_right
    cdef double rate, least_ratio = ((1 - window) / (1 + window)) ** 2  # the keys are squares
    with nogil:
        for step in range(rows.shape[0]):
            x = &rows[step, 0]
            measure(layer, x, step & 1)
            first = nearest_left(layer)
            second = nearest_left(layer)
            if second.unit < 0:
                break
            distances[step] = layer.distance(first.key)
            first_is_right = unit_labels[first.unit] == labels[step]
            second_is_right = unit_labels[second.unit] == labels[step]
            if first_is_right and second_is_right and epsilon > 0:
                move_unit(layer, first.unit, x, <real>(epsilon * rates[step]))
                move_unit(layer, second.unit, x, <real>(epsilon * rates[step]))
            elif first_is_right != second_is_right and first.key > least_ratio * second.key:
                rate = rates[step] if first_is_right else -rates[step]
                move_unit(layer, first.unit, x, <real>rate)
                move_unit(layer, second.unit, x, <real>-rate)
    return second.unit >= 0

# Kohonen's rules for prototypes with labels. Each fills in every row's distance to its nearest
# prototype, and returns whether the distances stayed finite.

cdef inline void move_unit(Layer layer, Py_ssize_t unit, const real* x, real rate) noexcept nogil:
    cdef real* w = layer.lane(unit)
    cdef Py_ssize_t f
    for f in range(layer.n_features):
        w[f * LANES] += rate * (x[f] - w[f * LANES])


cdef Entry nearest_left(Layer layer) noexcept nogil:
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
    cdef Sweep sweep = layer.share_of_sweep(0, 1)
    cdef Py_ssize_t step
    cdef Entry winner = Entry(0, 0)
    cdef double sign
    with nogil:
        for step in range(rows.shape[0]):
            sweep.x = &rows[step, 0]
            layer.run(&sweep)
            winner = nearest_left(layer)
            if winner.unit < 0:
                break
            distances[step] = layer.distance(winner.key)
            sign = 1 if unit_labels[winner.unit] == labels[step] else -1
            move_unit(layer, winner.unit, sweep.x, <real>(sign * rates[step]))
    return winner.unit >= 0


def train_olvq1(
    Layer layer, const Py_ssize_t[::1] unit_labels, const real[:, ::1] rows,
    const Py_ssize_t[::1] labels, const double[::1] weights, double first_rate,
    double[::1] unit_rates, double[::1] distances,
):
    """LVQ1 with a rate for each unit, which falls when it is right and rises when it is wrong."""
    cdef Sweep sweep = layer.share_of_sweep(0, 1)
    cdef Py_ssize_t step
    cdef Entry winner = Entry(0, 0)
    cdef double sign, rate, divisor
    with nogil:
        for step in range(rows.shape[0]):
            sweep.x = &rows[step, 0]
            layer.run(&sweep)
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
            move_unit(layer, winner.unit, sweep.x, <real>(sign * rate))
    return winner.unit >= 0


def train_lvq3(
    Layer layer, const Py_ssize_t[::1] unit_labels, const real[:, ::1] rows,
    const Py_ssize_t[::1] labels, const double[::1] rates, double window, double epsilon,
    double[::1] distances,
):
    """Shift the border between the two nearest units. With an `epsilon` of 0 this is LVQ2.1."""
    cdef Sweep sweep = layer.share_of_sweep(0, 1)
    cdef Py_ssize_t step
    cdef Entry first, second = Entry(0, 0)
    cdef bint first_is_right, second_is_right
    cdef double rate, least_ratio = ((1 - window) / (1 + window)) ** 2  # the keys are squares
    with nogil:
        for step in range(rows.shape[0]):
            sweep.x = &rows[step, 0]
            layer.run(&sweep)
            first = nearest_left(layer)
            second = nearest_left(layer)
            if second.unit < 0:
                break
            distances[step] = layer.distance(first.key)
            first_is_right = unit_labels[first.unit] == labels[step]
            second_is_right = unit_labels[second.unit] == labels[step]
            if first_is_right and second_is_right and epsilon > 0:
                move_unit(layer, first.unit, sweep.x, <real>(epsilon * rates[step]))
                move_unit(layer, second.unit, sweep.x, <real>(epsilon * rates[step]))
            elif first_is_right != second_is_right and first.key > least_ratio * second.key:
                rate = rates[step] if first_is_right else -rates[step]
                move_unit(layer, first.unit, sweep.x, <real>rate)
                move_unit(layer, second.unit, sweep.x, <real>-rate)
    return second.unit >= 0

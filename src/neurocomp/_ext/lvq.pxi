# Kohonen's rules for prototypes with labels. Each fills in every row's distance to its nearest
# prototype, and returns whether the distances stayed finite.

include "lookahead.pxi"


cdef inline Entry take_lowest(real* keys, Py_ssize_t n_tiles) noexcept nogil:
    """Take the lowest key out, so that the next call finds the runner-up."""
    cdef Entry best = lowest_key(keys, 0, n_tiles)
    if best.unit >= 0:
        keys[best.unit] = INFINITY
    return best


cdef inline Entry nearest_left(Layer layer) noexcept nogil:
    return take_lowest(layer.keys, layer.n_tiles)


def train_lvq1(
    Layer layer, const Py_ssize_t[::1] unit_labels, const real[:, ::1] rows,
    const Py_ssize_t[::1] labels, const double[::1] rates, double[::1] distances,
):
    """Attract the winner if its label is the row's, and repel it if not."""
    cdef Lookahead ahead = Lookahead(layer, rows, True)
    cdef Sweep sweep = layer.share_of_sweep(0, 1)
    cdef Py_ssize_t step
    cdef Entry winner = Entry(0, 0)
    cdef double sign
    with nogil:
        for step in range(rows.shape[0]):
            ahead.fetch(&sweep, step)
            winner = take_lowest(sweep.keys, sweep.stop)
            if winner.unit < 0:
                break
            distances[step] = layer.distance(winner.key)
            sign = 1 if unit_labels[winner.unit] == labels[step] else -1
            ahead.move(winner.unit, sweep.x, <real>(sign * rates[step]))
    return winner.unit >= 0


def train_olvq1(
    Layer layer, const Py_ssize_t[::1] unit_labels, const real[:, ::1] rows,
    const Py_ssize_t[::1] labels, const double[::1] weights, double first_rate,
    double[::1] unit_rates, double[::1] credits, double fee, double[::1] distances,
):
    """LVQ1 with a rate for each unit, which falls when it is right and rises when it is wrong.

    A unit earns 1 of its `credits` when it is attracted, and is repelled only if it can pay `fee`.
    """
    cdef Lookahead ahead = Lookahead(layer, rows, True)
    cdef Sweep sweep = layer.share_of_sweep(0, 1)
    cdef Py_ssize_t step
    cdef Entry winner = Entry(0, 0)
    cdef double sign, rate, divisor, weight, earned
    with nogil:
        for step in range(rows.shape[0]):
            ahead.fetch(&sweep, step)
            winner = take_lowest(sweep.keys, sweep.stop)
            if winner.unit < 0:
                break
            distances[step] = layer.distance(winner.key)
            sign = 1 if unit_labels[winner.unit] == labels[step] else -1
            rate, weight = unit_rates[winner.unit], 1 if weights is None else weights[step]
            earned = weight if sign > 0 else -fee * weight
            if credits[winner.unit] + earned < 0:
                continue
            credits[winner.unit] += earned
            divisor = 1 + sign * rate * weight
            unit_rates[winner.unit] = min(first_rate, rate / divisor) if divisor > 0 else first_rate
            ahead.move(winner.unit, sweep.x, <real>(sign * weighted_rate(rate, weight)))
    return winner.unit >= 0


def train_lvq3(
    Layer layer, const Py_ssize_t[::1] unit_labels, const real[:, ::1] rows,
    const Py_ssize_t[::1] labels, const double[::1] rates, double window, double epsilon,
    double[::1] distances,
):
    """Shift the border between the two nearest units. With an `epsilon` of 0 this is LVQ2.1."""
    cdef Lookahead ahead = Lookahead(layer, rows, True)
    cdef Sweep sweep = layer.share_of_sweep(0, 1)
    cdef Py_ssize_t step
    cdef Entry first, second = Entry(0, 0)
    cdef bint first_is_right, second_is_right
    cdef double rate, least_ratio = ((1 - window) / (1 + window)) ** 2  # the keys are squares
    with nogil:
        for step in range(rows.shape[0]):
            ahead.fetch(&sweep, step)
            first = take_lowest(sweep.keys, sweep.stop)
            second = take_lowest(sweep.keys, sweep.stop)
            if second.unit < 0:
                break
            distances[step] = layer.distance(first.key)
            first_is_right = unit_labels[first.unit] == labels[step]
            second_is_right = unit_labels[second.unit] == labels[step]
            if first_is_right and second_is_right and epsilon > 0:
                ahead.move(first.unit, sweep.x, <real>(epsilon * rates[step]))
                ahead.move(second.unit, sweep.x, <real>(epsilon * rates[step]))
            elif first_is_right != second_is_right and first.key > least_ratio * second.key:
                rate = rates[step] if first_is_right else -rates[step]
                ahead.move(first.unit, sweep.x, <real>rate)
                ahead.move(second.unit, sweep.x, <real>-rate)
    return second.unit >= 0

# Hebbian rules, on float64 weights. A rule sees (row - centre) * factor.
#
# Without `levels`, `rates` are the rule's own. With them, each is divided by a running level of the
# unit's activity, which makes a rate mean the same whatever the data's size.

cdef inline void take_input(
    const real* row, const double* centre, double factor, Py_ssize_t d, double* x
) noexcept nogil:
    cdef Py_ssize_t f
    for f in range(0, d, 8):
        vd_store(x + f, vd_mul(
            vd_sub(load_doubles(row + f, d - f), vd_load_some(centre + f, <int>min(8, d - f))),
            vd_all(factor),
        ))


def train_neuron(
    const real[:, ::1] rows, const double[::1] centre, double factor, const double[::1] rates,
    double[:, ::1] weights, double[::1] levels, double[::1] outputs, bint by_output, double gain,
    double forgetting, int power, bint normalise,
):
    """w += rate * (gain * s^by_output * x - forgetting * s^power * w), where s = w . x.

    The row of `weights` is padded with zeros to whole packs.
    """
    cdef Py_ssize_t step, f, width = weights.shape[1]
    cdef Arena arena = Arena()
    cdef double* x = <double*>arena.take(width, sizeof(double))
    cdef double* w = &weights[0, 0]
    cdef double s, rate, growth, loss, slope, xx, ww, activity, steepest
    with nogil:
        for step in range(rows.shape[0]):
            take_input(&rows[step, 0], &centre[0], factor, rows.shape[1], x)
            s, rate = dot_doubles(w, x, width), rates[step]
            growth = gain * s if by_output else gain
            slope = forgetting * s if power == 2 else forgetting
            loss = slope * s if power else forgetting
            if levels is not None:
                xx, ww = dot_doubles(x, x, width), dot_doubles(w, w, width)
                activity = max(fabs(loss), gain * s * s / ww if by_output and ww > 0 else 0)
                levels[0] += rate * (activity - levels[0])
                # No step may overshoot, however far this row lies from the others.
                steepest = by_output * gain * xx + fabs(loss) + power * fabs(slope) * sqrt(xx * ww)
                steepest = max(levels[0], rate * steepest)
                rate = rate / steepest if steepest > 1e-300 else 0
            for f in range(0, width, 8):
                vd_store(w + f, vd_fma(
                    vd_all(rate * growth), vd_load(x + f),
                    vd_mul(vd_all(1 - rate * loss), vd_load(w + f)),
                ))
            if normalise:
                ww = dot_doubles(w, w, width)
                ww = 1 / sqrt(ww) if ww < INFINITY else NAN
                for f in range(0, width, 8):
                    vd_store(w + f, vd_mul(vd_all(ww), vd_load(w + f)))
            outputs[step] = s


def train_sanger(
    const real[:, ::1] rows, const double[::1] centre, double factor, const double[::1] rates,
    double[:, ::1] weights, double[::1] levels, double[::1] outputs,
):
    """w_i += rate * y_i * (x - the sum of y_j w_j for j up to i), where y = W x.

    With `levels`, y_i is taken from what the earlier units leave of x. The resting points are the
    same, but a large component cannot then drown a small one in the output that learns it.
    The rows of `weights` are padded with zeros to whole packs.
    """
    cdef Py_ssize_t step, i, m = weights.shape[0], width = weights.shape[1]
    cdef Arena arena = Arena()
    cdef double* x = <double*>arena.take(width, sizeof(double))
    cdef double* remainder = <double*>arena.take(width, sizeof(double))
    cdef double rate, y
    with nogil:
        for step in range(rows.shape[0]):
            take_input(&rows[step, 0], &centre[0], factor, rows.shape[1], x)
            memcpy(remainder, x, width * sizeof(double))
            y = dot_doubles(&weights[0, 0], x, width)
            for i in range(m):
                rate, outputs[step] = rates[step], y
                if levels is not None:
                    # The level holds this step's own share, so rate * y^2 stays below 1.
                    levels[i] += rate * (y * y - levels[i])
                    rate /= levels[i] + 1e-28  # a unit that sees only rounding stays put
                y = deflate(
                    &weights[i, 0], y, rate, remainder, width, &weights[min(i + 1, m - 1), 0],
                    x if levels is None else remainder,
                )


cdef inline double deflate(
    double* unit, double y, double rate, double* remainder, Py_ssize_t width,
    const double* next_unit, const double* next_input,
) noexcept nogil:
    """Take a unit's part out of the remainder and move the unit. The same pass, which hides the
    wait for the next unit's weights, finds that one's output."""
    cdef Py_ssize_t f
    cdef vd w, rest, total = vd_all(0), other = vd_all(0)
    for f in range(0, width, 8):
        w = vd_load(unit + f)
        rest = vd_fma(vd_all(-y), w, vd_load(remainder + f))
        vd_store(remainder + f, rest)
        vd_store(unit + f, vd_fma(vd_all(rate * y), rest, w))
        total, other = other, vd_fma(vd_load(next_unit + f), vd_load(next_input + f), total)
    return vd_sum(vd_add(total, other))


def measure_energies(
    const real[:, ::1] rows, const double[::1] centre, double factor, const double[:, ::1] axes,
    double[::1] out,
):
    """Add up the inputs' squares along each padded axis, and last their squared lengths."""
    cdef Py_ssize_t first, n, i, r, f, m = axes.shape[0], width = axes.shape[1]
    cdef Arena arena = Arena()
    cdef double* x = <double*>arena.take(4 * width, sizeof(double))
    cdef vd totals[4]
    with nogil:
        for first in range(0, rows.shape[0], 4):  # four rows to a reading of the axes
            n = min(4, rows.shape[0] - first)
            for r in range(n):
                take_input(&rows[first + r, 0], &centre[0], factor, rows.shape[1], x + r * width)
            out[m] += dot_doubles(x, x, n * width)
            for i in range(m):
                for r in range(4):
                    totals[r] = vd_all(0)
                for f in range(0, width, 8):
                    for r in range(4):
                        totals[r] = vd_fma(
                            vd_load(&axes[i, f]), vd_load(x + r * width + f), totals[r]
                        )
                for r in range(4):
                    out[i] += vd_sum(totals[r]) ** 2 if r < n else 0


def weigh_deviations(
    const real[:, ::1] rows, const double[::1] shares, double total, double[::1] mean,
    double[:, ::1] out,
):
    """Set `mean` to the rows' weighted mean, and `out` to (row - mean) * sqrt(share)."""
    cdef Py_ssize_t first, row, f, n = rows.shape[0], d = rows.shape[1], heaviest = 0
    cdef Py_ssize_t step = 1 + 64 // d  # narrow rows are summed in registers
    cdef Arena arena = Arena()
    cdef double* anchor = <double*>arena.take(d, sizeof(double))
    cdef double* offset = <double*>arena.take(d, sizeof(double))
    cdef double largest = 0, share = 0, root = 0
    cdef vd x, centre, summed
    with nogil:
        for row in range(n):
            if shares[row] > largest:
                heaviest, largest = row, shares[row]
        for f in range(d):  # offsets from one row lose nothing to a large mean
            anchor[f] = rows[heaviest, f]
        for first from 0 <= first < n by step:
            for f in range(0, d, 8):
                centre, summed = vd_load(anchor + f), vd_all(0)
                for row in range(first, min(first + step, n)):
                    x = vd_sub(load_doubles(&rows[row, f], d - f), centre)
                    summed = vd_fma(vd_all(shares[row]), x, summed)
                vd_store(offset + f, vd_add(summed, vd_load(offset + f)))
        for f in range(d):
            mean[f] = anchor[f] = anchor[f] + offset[f] / total
        for row in range(n):
            if shares[row] != share:
                share, root = shares[row], sqrt(shares[row])
            for f in range(0, d, 8):
                x = vd_sub(load_doubles(&rows[row, f], d - f), vd_load(anchor + f))
                vd_store_some(&out[row, f], vd_mul(vd_all(root), x), <int>min(8, d - f))

# Generalized LVQ: descend f((d+ - d-) / (d+ + d-)), where d+ and d- are the squared distances to
# the nearest right and the nearest wrong unit. The units of class c are starts[c]:starts[c + 1].
# Rows are centred and of about size 1. The kernels return whether the distances stayed finite.

from libc.math cimport exp


cdef struct Duel:
    Py_ssize_t right, wrong  # `wrong` is -1 after divergence
    double pull, push  # the slopes of the cost in d+ and, negated, in d-
    double distance


cdef Duel hold_duel(
    Layer layer, const real* x, const Py_ssize_t* own, double slope, double weight, double most
) noexcept nogil:
    """Close to both units the slopes grow without bound, so their sum is held to `most`."""
    cdef Entry wrong, right = Entry(INFINITY, -1)
    cdef Py_ssize_t unit
    cdef double total, falloff, gain = 2 * weight
    cdef Sweep sweep = layer.share_of_sweep(0, 1)
    sweep.x = x
    measure_row(layer, &sweep)
    for unit in range(own[0], own[1]):
        if layer.keys[unit] < right.key:
            right = Entry(layer.keys[unit], unit)
        layer.keys[unit] = INFINITY
    wrong = nearest_left(layer)
    total = right.key + wrong.key
    if not EPSILON * EPSILON < total < INFINITY:
        return Duel(0, wrong.unit, 0, 0, sqrt(min(right.key, wrong.key)))
    if slope > 0:
        falloff = exp(-slope * fabs(right.key - wrong.key) / total)
        gain *= slope * falloff / ((1 + falloff) * (1 + falloff))
    gain = min(gain / total, most) / total
    return Duel(
        right.unit, wrong.unit, gain * wrong.key, gain * right.key, sqrt(min(right.key, wrong.key))
    )


def train_glvq(
    Layer layer, const Py_ssize_t[::1] starts, const real[:, ::1] rows,
    const Py_ssize_t[::1] labels, const double[::1] weights, const double[::1] rates, double slope,
    double[::1] distances,
):
    cdef Py_ssize_t step
    cdef const real* x
    cdef Duel c = Duel(0, 0, 0, 0, 0)
    with nogil:
        for step in range(rows.shape[0]):
            x = &rows[step, 0]
            c = hold_duel(
                layer, x, &starts[labels[step]], slope, weights[step], 0.5 / rates[step]
            )
            if c.wrong < 0:
                break
            distances[step] = c.distance
            move_unit(layer, c.right, x, <real>(2 * rates[step] * c.pull))
            move_unit(layer, c.wrong, x, <real>(-2 * rates[step] * c.push))
    return c.wrong >= 0


def train_grlvq(
    Layer layer, const Py_ssize_t[::1] starts, const real[:, ::1] rows,
    const Py_ssize_t[::1] labels, const double[::1] weights, const double[::1] rates, double slope,
    real[::1] relevances, const double[::1] relevance_rates, double[::1] distances,
):
    """GLVQ under a relevance for each feature. The layer's factors are kept at their roots."""
    cdef Py_ssize_t step, f, d = layer.n_features
    cdef Arena arena = Arena()
    cdef real* changed = <real*>arena.take(d, sizeof(real))
    cdef real* current = <real*>arena.take(d, sizeof(real))
    cdef real* right
    cdef real* wrong
    cdef const real* x
    cdef real u, v, pull, push, rate, relevance_rate, total
    cdef vr sums, lowest
    cdef Duel c = Duel(0, 0, 0, 0, 0)
    memcpy(current, &relevances[0], d * sizeof(real))
    layer.plain = False
    with nogil:
        for step in range(rows.shape[0]):
            x, lowest, sums = &rows[step, 0], vr_all(0), vr_all(0)
            for f from 0 <= f < d by LANES:
                vr_store(layer.factors + f, vr_sqrt(vr_load(current + f)))
                lowest = vr_min(lowest, vr_sub(vr_all(0), vr_load(current + f)))
            c = hold_duel(
                layer, x, &starts[labels[step]], slope, weights[step],
                0.5 / rates[step] / -vr_least(lowest),
            )
            if c.wrong < 0:
                break
            distances[step] = c.distance
            right, wrong = layer.lane(c.right), layer.lane(c.wrong)
            pull, push = <real>c.pull, <real>c.push
            rate, relevance_rate = <real>(2 * rates[step]), <real>relevance_rates[step]
            for f in range(d):
                u, v = x[f] - right[f * LANES], x[f] - wrong[f * LANES]
                right[f * LANES] += rate * pull * current[f] * u
                wrong[f * LANES] -= rate * push * current[f] * v
                changed[f] = current[f] - relevance_rate * (pull * u * u - push * v * v)
            for f from 0 <= f < d by LANES:
                # Clip at 0, and keep denormals out.
                lowest = vr_load(changed + f)
                vr_store(changed + f, vr_if_less(lowest, vr_all(TINY), vr_all(0), lowest))
                sums = vr_add(sums, vr_load(changed + f))
            total = vr_sum(sums)
            for f from 0 <= f < (d if 0 < total < INFINITY else 0) by LANES:
                vr_store(current + f, vr_div(vr_load(changed + f), vr_all(total)))
    memcpy(&relevances[0], current, d * sizeof(real))
    return c.wrong >= 0


cdef void product(
    const real* a, const real* b, real* out, Py_ssize_t height, Py_ssize_t inner, Py_ssize_t width,
    int32_t* columns,
) noexcept nogil:
    """out = a @ b, for contiguous matrices. `columns` is room for `inner` numbers."""
    cdef const real* rows[ROWS]
    cdef Py_ssize_t first, r, count
    for first from 0 <= first < height by ROWS:
        for r in range(ROWS):
            rows[r] = a + min(first + r, height - 1) * inner
        count = list_columns(rows, 0, inner, columns)
        combine(rows, columns, count, b, width, out + first * width, height - first, 0, width)


def train_gmlvq(
    Layer layer, const Py_ssize_t[::1] starts, const real[:, ::1] rows,
    const Py_ssize_t[::1] labels, const double[::1] weights, const double[::1] rates, double slope,
    real[:, ::1] units, real[:, ::1] omega, const double[::1] omega_rates, Py_ssize_t batch_size,
    double[::1] distances,
):
    """GLVQ between projections x @ omega, with the steps of `batch_size` rows taken together.

    `layer` is room for the projected units. With the units and a batch's rows stacked as `points`,
    each point's projection has a gradient, and omega's is points.T @ those.
    """
    cdef Py_ssize_t m = units.shape[0], d = units.shape[1], rank = omega.shape[1]
    cdef Py_ssize_t first, n, i, f, step, room = m + batch_size
    cdef Arena arena = Arena()
    cdef real* points = <real*>arena.take(room * d, sizeof(real))
    cdef real* images = <real*>arena.take(room * rank, sizeof(real))
    cdef real* gradients = <real*>arena.take(room * rank, sizeof(real))
    cdef real* turned = <real*>arena.take(max(room, d) * rank, sizeof(real))
    cdef real* change = <real*>arena.take(max(m, rank) * d, sizeof(real))
    cdef int32_t* columns = <int32_t*>arena.take(max(room, d) + LANES, sizeof(int32_t))
    cdef real* image
    cdef real rate, pull, push
    cdef double most
    cdef Duel c = Duel(0, 0, 0, 0, 0)
    memcpy(points, &units[0, 0], m * d * sizeof(real))
    with nogil:
        for first from 0 <= first < rows.shape[0] by batch_size:
            n = min(batch_size, rows.shape[0] - first)
            memcpy(points + m * d, &rows[first, 0], n * d * sizeof(real))
            product(points, &omega[0, 0], images, m + n, d, rank, columns)
            for i from 0 <= i < m by LANES:
                turn_over(images + i * rank, min(LANES, m - i), rank, layer.lane(i), LANES)
            memset(gradients, 0, m * rank * sizeof(real))
            rate, most = <real>rates[first], 0.5 * d / rates[first]
            for step in range(first, first + n):
                i = m + step - first
                image = images + i * rank
                c = hold_duel(layer, image, &starts[labels[step]], slope, weights[step], most)
                if c.wrong < 0:
                    break
                distances[step] = c.distance
                for f in range(rank):
                    pull = <real>(2 * c.pull) * (image[f] - images[c.right * rank + f])
                    push = <real>(2 * c.push) * (image[f] - images[c.wrong * rank + f])
                    gradients[i * rank + f] = pull - push
                    gradients[c.right * rank + f] -= pull
                    gradients[c.wrong * rank + f] += push
            if c.wrong < 0:
                break
            turn_over(gradients, m + n, rank, turned, m + n)
            product(turned, points, change, rank, m + n, d, columns)
            turn_over(&omega[0, 0], d, rank, turned, d)
            descend(turned, change, <real>omega_rates[first], d, rank, &omega[0, 0])
            product(gradients, turned, change, m, rank, d, columns)
            for i in range(m * d):
                points[i] -= rate * change[i]
    memcpy(&units[0, 0], points, m * d * sizeof(real))
    return c.wrong >= 0


cdef void turn_over(
    const real* a, Py_ssize_t height, Py_ssize_t width, real* out, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t first, i, j
    for first from 0 <= first < height by LANES:  # a cache line of `out` at a time
        for j in range(width):
            for i in range(first, min(first + LANES, height)):
                out[j * stride + i] = a[i * width + j]


cdef void descend(
    const real* turned, real* gradient, real rate, Py_ssize_t d, Py_ssize_t rank, real* omega
) noexcept nogil:
    """Set omega.T to turned - rate * gradient at norm 1, unless that has no norm."""
    cdef Py_ssize_t i, size = d * rank
    cdef vr part, squares = vr_all(0)
    for i in range(size):
        gradient[i] = turned[i] - rate * gradient[i]
    for i from 0 <= i < size by LANES:
        part = load_part(gradient + i, size - i)
        squares = vr_fma(part, part, squares)
    cdef real shrink = <real>(1 / sqrt(vr_sum(squares)))
    if 0 < shrink < INFINITY:
        for i in range(size):
            # A direction that has died out would otherwise shrink on into the denormals.
            gradient[i] = gradient[i] * shrink if fabs(gradient[i]) > EPSILON * EPSILON else 0
        turn_over(gradient, rank, d, omega, rank)

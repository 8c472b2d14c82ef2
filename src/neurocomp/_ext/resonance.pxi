# Adaptive resonance. Trying categories by falling choice value until one passes vigilance finds the
# best choice among those that pass, so nothing is sorted.
#
# A `learn_` kernel has `count` categories in `weights`, may fill the rest of it, writes each row's
# category or -1, and returns the new count.

cdef enum:
    REFUSED = -1
    CONFLICT = -2  # an equal row has another label

cdef double SLACK = 1e-12  # a match that equals the vigilance passes, whatever the rounding


cdef struct Choice:
    Py_ssize_t category
    double value, miss


def complement_code(const real[:, ::1] rows, const double[:, ::1] bounds, double[:, ::1] out):
    """Write (x, 1 - x), where x is the row brought into [0, 1]."""
    cdef Py_ssize_t row, f, d = rows.shape[1]
    cdef double* code
    cdef vd low, span, value
    cdef int n
    with nogil:
        for row in range(rows.shape[0]):
            code = &out[row, 0]
            for f in range(0, d, 8):
                n = <int>min(8, d - f)
                low = vd_load_some(&bounds[0, f], n)
                span = vd_sub(vd_load_some(&bounds[1, f], n), low)
                span = vd_if_less(vd_all(0), span, span, vd_all(INFINITY))
                value = vd_div(vd_sub(load_doubles(&rows[row, f], n), low), span)
                value = vd_min(vd_max(value, vd_all(0)), vd_all(1))
                vd_store_some(code + f, value, n)
                vd_store_some(code + d + f, vd_sub(vd_all(1), value), n)


cdef inline vd excess(vd x, vd w) noexcept nogil:
    return vd_max(vd_sub(x, w), vd_all(0))


cdef inline double fuzzy_miss(
    const double* x, const double* w, Py_ssize_t width, double limit
) noexcept nogil:
    """|x| - |x ^ w|, which is exactly 0 for equals; or any value above `limit` if it is that."""
    cdef Py_ssize_t t, f = 0
    cdef vd even = vd_all(0), odd = vd_all(0)
    while f + 64 <= width:
        for t in range(4):
            even = vd_add(even, excess(vd_load(x + f), vd_load(w + f)))
            odd = vd_add(odd, excess(vd_load(x + f + 8), vd_load(w + f + 8)))
            f += 16
        # Near the end, finishing costs less than a branch that is hard to predict.
        if f + 64 < width and vd_sum(vd_add(even, odd)) > limit:
            return INFINITY
    while f + 8 <= width:
        even = vd_add(even, excess(vd_load(x + f), vd_load(w + f)))
        f += 8
    if f < width:
        odd = vd_add(odd, excess(vd_load_some(x + f, width % 8), vd_load_some(w + f, width % 8)))
    return vd_sum(vd_add(even, odd))


cdef inline Choice choose_fuzzy(
    const double* x, const double* weights, const double* sizes, Py_ssize_t count,
    Py_ssize_t width, double vigilance, double least,
) noexcept nogil:
    """The best category that passes and is worth at least `least`. `sizes` are choice + |w|."""
    cdef Py_ssize_t j
    cdef double limit, miss, value, n = width // 2, allowed = (1 - vigilance + SLACK) * n
    cdef Choice best = Choice(REFUSED, least, 0)
    for j in range(count):
        limit = min(allowed, n * (1 + SLACK) - best.value * sizes[j])
        miss = fuzzy_miss(x, weights + j * width, width, limit)
        if miss <= limit:
            value = max(n - miss, 0.0) / sizes[j]
            if value > best.value or (value == least and best.category < 0):
                best = Choice(j, value, miss)
    return best


cdef inline double fuzzy_size(const double* w, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t f
    cdef vd total = vd_all(0)
    for f in range(0, width, 8):
        total = vd_add(total, vd_load_some(w + f, <int>min(8, width - f)))
    return vd_sum(total)


cdef double* fuzzy_sizes(
    Arena arena, const double[:, ::1] weights, Py_ssize_t count, double choice
) except NULL:
    cdef double* sizes = <double*>arena.take(weights.shape[0], sizeof(double))
    cdef Py_ssize_t j
    with nogil:
        for j in range(count):
            sizes[j] = choice + fuzzy_size(&weights[j, 0], weights.shape[1])
    return sizes


cdef inline void grow_box(double* w, const double* x, Py_ssize_t width, double rate) noexcept nogil:
    """w = rate * (x ^ w) + (1 - rate) * w, in a form that rounding never lets rise or overshoot."""
    cdef Py_ssize_t f
    cdef vd old, goal
    cdef int n
    for f in range(0, width, 8):
        n = <int>min(8, width - f)
        old = vd_load_some(w + f, n)
        goal = vd_min(old, vd_load_some(x + f, n))
        vd_store_some(w + f, vd_min(old, vd_fma(vd_all(1 - rate), vd_sub(old, goal), goal)), n)


def learn_fuzzy(
    const double[:, ::1] rows, double[:, ::1] weights, Py_ssize_t count, Py_ssize_t[::1] out,
    double vigilance, double choice, const double[::1] rates, const Py_ssize_t[::1] labels=None,
    Py_ssize_t[::1] category_labels=None, double tracking=0,
):
    """Fuzzy ART, or with labels Fuzzy ARTMAP."""
    cdef Arena arena = Arena()
    cdef double* sizes = fuzzy_sizes(arena, weights, count, choice)
    cdef Py_ssize_t row, j, width = rows.shape[1]
    cdef double demand, fresh, n = width // 2
    cdef double* x = <double*>arena.take(width, sizeof(double))
    cdef Choice best
    with nogil:
        for row in range(rows.shape[0]):
            memcpy(x, &rows[row, 0], width * sizeof(double))  # aligned, it is read faster
            demand, j = vigilance, CONFLICT
            fresh = n / (choice + width) if count < weights.shape[0] else 0
            while demand <= 1:
                best = choose_fuzzy(x, &weights[0, 0], sizes, count, width, demand, fresh)
                if labels is None or best.category < 0 or (
                    category_labels[best.category] == labels[row]
                ):
                    j = best.category
                    break
                demand = 1 - best.miss / n + tracking
            if j >= 0:
                grow_box(&weights[j, 0], x, width, rates[row])
            elif j == REFUSED and count < weights.shape[0]:
                j, count = count, count + 1
                memcpy(&weights[j, 0], x, width * sizeof(double))
                if labels is not None:
                    category_labels[j] = labels[row]
            if j >= 0:
                sizes[j] = choice + fuzzy_size(&weights[j, 0], width)
            out[row] = j
    return count


def match_fuzzy(
    const double[:, ::1] rows, const double[:, ::1] weights, Py_ssize_t[::1] out, double vigilance,
    double choice, double[::1] values=None,
):
    """Each row's category, and its choice value if asked for."""
    cdef Py_ssize_t row, count = weights.shape[0]
    cdef Arena arena = Arena()
    cdef double* sizes = fuzzy_sizes(arena, weights, count, choice)
    cdef Choice best
    with nogil:
        for row in range(rows.shape[0]):
            best = choose_fuzzy(
                &rows[row, 0], &weights[0, 0], sizes, count, rows.shape[1], vigilance, 0
            )
            out[row] = best.category
            if values is not None:
                values[row] = best.value


cdef inline Py_ssize_t count_shared(
    const uint64_t* a, const uint64_t* b, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t w, total = 0
    for w in range(width):
        total += count_bits(a[w] & b[w])
    return total


cdef inline Py_ssize_t choose_binary(
    const uint64_t* x, const uint64_t* templates, Py_ssize_t count, Py_ssize_t width,
    double vigilance, double choice, double least,
) noexcept nogil:
    """The best category that passes and is worth at least `least`; `choice` is L - 1."""
    cdef Py_ssize_t j, shared, best = REFUSED, size = count_shared(x, x, width)
    cdef Py_ssize_t needed = <Py_ssize_t>((vigilance - SLACK) * size + 1)
    cdef const uint64_t* t
    cdef double value
    for j in range(count if size else 0):
        t = templates + j * width
        shared = count_shared(x, t, width)
        if shared >= needed:
            value = (1 + choice) * shared / (choice + count_shared(t, t, width))
            if value > least or (value == least and best < 0):
                best, least = j, value
    return best


def learn_binary(
    const uint64_t[:, ::1] rows, uint64_t[:, ::1] weights, Py_ssize_t count, Py_ssize_t[::1] out,
    double vigilance, double choice, Py_ssize_t n_bits,
):
    """ART1 with fast learning, on packed bits."""
    cdef Py_ssize_t row, j, w, size, width = rows.shape[1]
    cdef const uint64_t* x
    cdef double fresh
    with nogil:
        for row in range(rows.shape[0]):
            x = &rows[row, 0]
            size = count_shared(x, x, width)
            # Even a full network turns away a row that shares no bit: it would erase a template.
            fresh = size / (1.0 + n_bits) if count < weights.shape[0] else SLACK
            j = choose_binary(x, &weights[0, 0], count, width, vigilance, choice, fresh)
            if j >= 0:
                for w in range(width):
                    weights[j, w] &= x[w]
            elif size and count < weights.shape[0]:
                j, count = count, count + 1
                memcpy(&weights[j, 0], x, width * sizeof(uint64_t))
            out[row] = j
    return count


def match_binary(
    const uint64_t[:, ::1] rows, const uint64_t[:, ::1] weights, Py_ssize_t[::1] out,
    double vigilance, double choice,
):
    cdef Py_ssize_t row
    with nogil:
        for row in range(rows.shape[0]):
            out[row] = choose_binary(
                &rows[row, 0], &weights[0, 0], weights.shape[0], rows.shape[1], vigilance, choice, 0
            )


cdef inline void to_unit_length(double* x, Py_ssize_t d) noexcept nogil:
    cdef Py_ssize_t f
    cdef double length = sqrt(dot_doubles(x, x, d)), factor = 1 / length if length else 0
    for f in range(d):
        x[f] *= factor


def suppress_noise(double[:, ::1] rows, double threshold):
    """Zero the components no larger than `threshold`, and bring the rows back to length 1."""
    cdef Py_ssize_t row, f
    with nogil:
        for row in range(rows.shape[0]):
            for f in range(rows.shape[1]):
                rows[row, f] = rows[row, f] if fabs(rows[row, f]) > threshold else 0
            to_unit_length(&rows[row, 0], rows.shape[1])


cdef struct Eight:
    # Eight rows, one in each lane, without the features that are 0 in all of them.
    double* columns
    Py_ssize_t* features
    Py_ssize_t count


cdef inline void take_eight(
    const double* rows, Py_ssize_t n, Py_ssize_t d, Eight* eight
) noexcept nogil:
    cdef Py_ssize_t f, lane, count = 0
    cdef bint is_used
    for f in range(d):
        is_used = False
        for lane in range(n):
            eight.columns[8 * count + lane] = rows[lane * d + f]
            is_used |= rows[lane * d + f] != 0
        eight.features[count] = f
        count += is_used
    eight.count = count


cdef inline void score_categories(
    const double* weights, Py_ssize_t n, Eight eight, Py_ssize_t d, double* scores
) noexcept nogil:
    """The dot products of `n` categories, ROWS at most, with the rows."""
    cdef Py_ssize_t i, r
    cdef vd totals[ROWS]
    cdef vd column
    cdef const double* w
    for r in range(n):
        totals[r] = vd_all(0)
    for i in range(eight.count):
        w, column = weights + eight.features[i], vd_load(eight.columns + 8 * i)
        for r in range(n):
            totals[r] = vd_fma(vd_all(w[r * d]), column, totals[r])
    for r in range(n):
        vd_store(scores + 8 * r, totals[r])


def learn_directions(
    const double[:, ::1] rows, double[:, ::1] weights, Py_ssize_t count, Py_ssize_t[::1] out,
    double vigilance, double choice, double threshold, double rate,
):
    """ART2-A, on rows of length 1.

    One reading of the weights scores 8 rows; the one category that a row changes is scored again.
    """
    cdef Py_ssize_t row, lane, f, j, d = rows.shape[1]
    cdef Arena arena = Arena()
    cdef double* shared = <double*>arena.take(d, sizeof(double))
    cdef Eight eight = Eight(
        <double*>arena.take(d, sizeof(vd)), <Py_ssize_t*>arena.take(d, sizeof(Py_ssize_t)), 0
    )
    cdef double* scores = <double*>arena.take(8 * weights.shape[0], sizeof(double))
    cdef const double* x
    cdef double* w
    cdef double length, best, fresh
    with nogil:
        for row in range(rows.shape[0]):
            if row % 8 == 0:
                take_eight(&rows[row, 0], min(8, rows.shape[0] - row), d, &eight)
                for j from 0 <= j <= count - ROWS by ROWS:
                    score_categories(&weights[j, 0], ROWS, eight, d, scores + 8 * j)
                for j in range(count - count % ROWS, count):
                    score_categories(&weights[j, 0], 1, eight, d, scores + 8 * j)
            x, lane, best, fresh, j = &rows[row, 0], row % 8, -INFINITY, 0, REFUSED
            for f in range(d if count < weights.shape[0] else 0):
                fresh += fabs(x[f])
            for f in range(count):
                if scores[8 * f + lane] > best:
                    best, j = scores[8 * f + lane], f
            if best + SLACK >= max(vigilance, choice * fresh):
                w = &weights[j, 0]
                for f in range(d):
                    shared[f] = x[f] if fabs(w[f]) > threshold else 0
                length = sqrt(dot_doubles(shared, shared, d))
                if length:
                    for f in range(d):
                        w[f] = rate / length * shared[f] + (1 - rate) * w[f]
                    to_unit_length(w, d)
            elif count < weights.shape[0]:
                j, count = count, count + 1
                memcpy(&weights[j, 0], x, d * sizeof(double))
            else:
                j = REFUSED
            if j >= 0:
                score_categories(&weights[j, 0], 1, eight, d, scores + 8 * j)
            out[row] = j
    return count

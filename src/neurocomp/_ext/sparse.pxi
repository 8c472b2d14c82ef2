# Sparse rows, at a cost that follows their non-zeros. The codebook is held by feature, so a row's
# products with all units are a few contiguous sums, in float64. Those only screen: close calls
# are settled by direct differences.

@cython.final
cdef class SparseRows:
    """Compressed rows, with no column twice in a row."""

    cdef const double[::1] values
    cdef const int32_t[::1] columns
    cdef const Py_ssize_t[::1] starts
    cdef Py_ssize_t n

    def __cinit__(self, arrays):
        self.values, self.columns, self.starts = arrays
        self.n = self.starts.shape[0] - 1

    cdef inline double multiply(
        self, Py_ssize_t row, const real* by_feature, Py_ssize_t width, const double* factors,
        double* products,
    ) noexcept nogil:
        """Fill in the row's scaled product with each unit; return its own squared length."""
        cdef Py_ssize_t i, unit
        cdef const real* posting
        cdef double value, length = 0
        memset(products, 0, width * sizeof(double))
        for i in range(self.starts[row], self.starts[row + 1]):
            value = self.values[i] * factors[self.columns[i]]
            length += value * value
            value *= factors[self.columns[i]]
            posting = by_feature + self.columns[i] * width
            for unit in range(0, width, 8):
                add_to(products + unit, vd_all(value), vd_load_reals(posting + unit))
        return length

    cdef inline void scatter(self, Py_ssize_t row, real* dense, bint erase) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.starts[row], self.starts[row + 1]):
            dense[self.columns[i]] = 0 if erase else <real>self.values[i]


cdef void transpose(
    const real* source, Py_ssize_t source_width, real* target, Py_ssize_t target_width,
    Py_ssize_t n_rows, Py_ssize_t n_columns,
) noexcept nogil:
    cdef Py_ssize_t block, first, row, column
    for block in range(0, n_columns, 256):
        for first in range(0, n_rows, 16):
            for column in range(block, min(block + 256, n_columns)):
                for row in range(first, min(first + 16, n_rows)):
                    target[column * target_width + row] = source[row * source_width + column]


cdef class ByFeature:
    cdef Arena arena
    cdef Py_ssize_t n_units, n_features, width
    cdef double gain, slack
    cdef double* factors
    cdef real* postings  # (n_features, width)
    cdef double* lengths  # squared and scaled
    cdef real* zeros

    def __init__(self, const real[:, ::1] weights, const double[::1] factors, double size):
        cdef Py_ssize_t f, m = weights.shape[0], d = weights.shape[1]
        self.arena, self.n_units, self.n_features, self.width = Arena(), m, d, round_up(m, 8)
        self.gain, self.slack = gain_for(size), 4 * (d + 16) * DBL_EPSILON
        self.factors = <double*>self.arena.take(d, sizeof(double))
        self.postings = <real*>self.arena.take(d * self.width, sizeof(real))
        self.lengths = <double*>self.arena.take(self.width, sizeof(double))
        self.zeros = <real*>self.arena.take(d, sizeof(real))
        for f in range(d):
            self.factors[f] = factors[f] * self.gain

    cdef void take(
        self, const real[:, ::1] weights, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil:
        cdef Py_ssize_t unit, d = self.n_features
        transpose(&weights[start, 0], d, self.postings + start, self.width, stop - start, d)
        for unit in range(start, stop):
            self.lengths[unit] = squared_distance(
                &weights[unit, 0], self.zeros, self.factors, d, False
            )


@cython.final
cdef class Postings(ByFeature):
    """The Euclidean search for sparse rows. Ready once `fill` has covered every unit."""

    cdef const real[:, ::1] weights

    def __init__(self, const real[:, ::1] weights, const double[::1] factors, double size):
        ByFeature.__init__(self, weights, factors, size)
        self.weights = weights

    def fill(self, Py_ssize_t start, Py_ssize_t stop):
        with nogil:
            self.take(self.weights, start, stop)

    def search(self, arrays, Py_ssize_t[:, ::1] units, double[:, ::1] distances):
        """As `Index.search`; returns the count of rows that got -1."""
        cdef SparseRows rows = SparseRows(arrays)
        cdef Py_ssize_t row, unit, i, k = units.shape[1], m = self.n_units, n_failed = 0
        cdef Arena arena = Arena()
        cdef double* keys = <double*>arena.take(self.width, sizeof(double))
        cdef real* dense = <real*>arena.take(self.n_features, sizeof(real))
        cdef Entry* ranking = <Entry*>arena.take(k + 1, sizeof(Entry))
        cdef double length, error, limit, longest = 0
        cdef bint is_clear
        with nogil:
            for unit in range(m):
                longest = max(longest, self.lengths[unit])
            for row in range(rows.n):
                length = rows.multiply(row, self.postings, self.width, self.factors, keys)
                clear_ranking(ranking, k + 1)
                for unit in range(m):
                    keys[unit] = self.lengths[unit] - 2 * keys[unit] + length
                    offer(ranking, k + 1, keys[unit], unit)
                sort_ranking(ranking, k + 1)
                error = self.slack * (length + longest)
                is_clear = distances is None or ranking[0].key > 1e6 * error
                for i in range(k):
                    is_clear &= ranking[i].key + 2 * error < ranking[i + 1].key
                if not is_clear and ranking[k - 1].unit >= 0:
                    limit = ranking[k - 1].key + 2 * error
                    clear_ranking(ranking, k)
                    rows.scatter(row, dense, False)
                    for unit in range(m):
                        if keys[unit] <= limit:
                            offer(ranking, k, squared_distance(
                                dense, &self.weights[unit, 0], self.factors, self.n_features, False
                            ), unit)
                    rows.scatter(row, dense, True)
                    sort_ranking(ranking, k)
                n_failed += ranking[k - 1].unit < 0
                for i in range(k):
                    units[row, i] = ranking[i].unit
                    if distances is not None:
                        distances[row, i] = sqrt(ranking[i].key) / self.gain
        return n_failed


def add_sparse_by_unit(
    arrays, const double[::1] weights, const Py_ssize_t[::1] units, double[:, ::1] sums,
    Py_ssize_t start, Py_ssize_t stop,
):
    """As `add_by_unit`; the weight goes in the last column of `sums`."""
    cdef SparseRows rows = SparseRows(arrays)
    cdef Py_ssize_t row, i
    cdef double weight
    with nogil:
        for row in range(rows.n):
            if start <= units[row] < stop:
                weight = 1 if weights is None else weights[row]
                for i in range(rows.starts[row], rows.starts[row + 1]):
                    sums[units[row], rows.columns[i]] += weight * rows.values[i]
                sums[units[row], sums.shape[1] - 1] += weight


@cython.final
cdef class SparseLayer(ByFeature):
    """A codebook that learns from sparse rows, in float64 builds only.

    A unit is its posting times its stretch, so shrinking all its features is one multiplication.
    """

    cdef bint by_angle
    cdef double* stretches
    cdef double* products
    cdef double* keys
    cdef double* steps
    cdef real* row
    cdef real* unit

    def __init__(
        self, const real[:, ::1] weights, const double[::1] factors, double size, bint by_angle
    ):
        ByFeature.__init__(self, weights, factors, size)
        cdef Py_ssize_t unit
        self.by_angle = by_angle
        self.stretches = <double*>self.arena.take(4 * self.width, sizeof(double))
        self.products, self.keys = self.stretches + self.width, self.stretches + 2 * self.width
        self.steps = self.stretches + 3 * self.width
        self.row = <real*>self.arena.take(self.n_features, sizeof(real))
        self.unit = <real*>self.arena.take(self.n_features, sizeof(real))
        self.take(weights, 0, self.n_units)
        for unit in range(self.width):
            self.stretches[unit] = 1

    def copy_weights(self, real[:, ::1] out):
        cdef Py_ssize_t unit, f, d = self.n_features
        transpose(self.postings, self.width, &out[0, 0], d, d, self.n_units)
        for unit in range(self.n_units):
            for f in range(d):
                out[unit, f] *= <real>self.stretches[unit]

    cdef double exact(self, Py_ssize_t unit, double length) noexcept nogil:
        """The key by direct differences from `self.row`, whose squared length is given."""
        cdef Py_ssize_t f, d = self.n_features
        cdef double stretch = self.stretches[unit]
        if self.by_angle:
            if length == 0 or self.lengths[unit] == 0:
                return 1
            stretch *= sqrt(length / self.lengths[unit])
        for f in range(d):
            self.unit[f] = <real>(self.postings[f * self.width + unit] * stretch)
        return squared_distance(self.row, self.unit, self.factors, d, False) / (
            2 * length if self.by_angle else 1
        )

    cdef Entry winner(self, SparseRows rows, Py_ssize_t row, double length) noexcept nogil:
        cdef Py_ssize_t unit, n_close = 0
        cdef double limit, both, longest = 0
        cdef Entry best
        clear_ranking(&best, 1)
        for unit in range(self.n_units):
            self.products[unit] *= self.stretches[unit]
            longest = max(longest, self.lengths[unit])
            if self.by_angle:
                both = max(length * self.lengths[unit], 1e-300)
                self.keys[unit] = 1 - self.products[unit] / sqrt(both)
            else:
                self.keys[unit] = self.lengths[unit] - 2 * self.products[unit] + length
            offer(&best, 1, self.keys[unit], unit)
        limit = best.key + 2 * self.slack * (2 if self.by_angle else length + longest)
        for unit in range(self.n_units):
            n_close += self.keys[unit] <= limit
        if n_close > 1:
            clear_ranking(&best, 1)
            rows.scatter(row, self.row, False)
            for unit in range(self.n_units):
                if self.keys[unit] <= limit:
                    offer(&best, 1, self.exact(unit, length), unit)
            rows.scatter(row, self.row, True)
        best.key = max(0, best.key) if self.by_angle else sqrt(max(0, best.key)) / self.gain
        return best

    cdef void move(
        self, SparseRows rows, Py_ssize_t row, double length, const real* shares, double rate
    ) noexcept nogil:
        """w = (1 - c) w + c x, where c is the rate times each unit's share."""
        cdef Py_ssize_t unit, i, first = self.width, stop = 0
        cdef double c, kept
        cdef real* posting
        for unit in range(self.n_units):
            c = rate * shares[unit]
            kept = 1 - c
            self.lengths[unit] = max(
                0, kept * (kept * self.lengths[unit] + 2 * c * self.products[unit]) + c * c * length
            )
            self.stretches[unit] *= kept
            self.steps[unit] = c
            if c:
                first, stop = min(first, unit), unit + 1
        for unit in range(first, stop):
            if not 1e-120 < fabs(self.stretches[unit]) < 1e120:
                self.unstretch(unit // 8 * 8)
        for unit in range(first, stop):
            self.steps[unit] /= self.stretches[unit]
        for i in range(rows.starts[row], rows.starts[row + 1]):
            posting, c = self.postings + rows.columns[i] * self.width, rows.values[i]
            for unit in range(first, stop):
                posting[unit] += <real>(c * self.steps[unit])

    cdef void unstretch(self, Py_ssize_t first) noexcept nogil:
        """Fold the stretches of 8 units into their postings, before one leaves float64's range."""
        cdef Py_ssize_t f, unit
        cdef real* posting
        for f in range(self.n_features):
            posting = self.postings + f * self.width
            for unit in range(first, first + 8):
                posting[unit] *= <real>self.stretches[unit]
        for unit in range(first, first + 8):
            self.stretches[unit] = 1


def train_sparse_map(
    SparseLayer layer, Neighbourhood neighbourhood, arrays, const double[::1] rates,
    const double[:, ::1] tables, const Py_ssize_t[::1] stage_ends, double[::1] distances,
    Py_ssize_t step, Team team, Py_ssize_t rank,
):
    """As `train_map`, on one thread."""
    cdef SparseRows rows = SparseRows(arrays)
    cdef Py_ssize_t stage = -1
    cdef double length
    cdef Entry winner
    with nogil:
        while step < rows.n:
            stage = neighbourhood.enter_stage(step, stage, tables, stage_ends)
            length = rows.multiply(step, layer.postings, layer.width, layer.factors, layer.products)
            winner = layer.winner(rows, step, length)
            if winner.unit < 0:
                step = -1
                break
            distances[step] = winner.key
            neighbourhood.fill(winner.unit, 0, layer.n_units)
            layer.move(rows, step, length, neighbourhood.shares, rates[step])
            step += 1
    return step

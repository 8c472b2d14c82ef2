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

    cdef inline void multiply_strip(
        self, Py_ssize_t row, const real* matrix, Py_ssize_t width, const double* factors,
        double* out, int n_packs, Py_ssize_t n,
    ) noexcept nogil:
        cdef Py_ssize_t i, t, column
        cdef vd totals[ROWS]
        cdef double value
        for t in range(n_packs):
            totals[t] = vd_all(0)
        for i in range(self.starts[row], self.starts[row + 1]):
            column, value = self.columns[i], self.values[i]
            if factors != NULL:
                value = value * factors[column] * factors[column]
            for t in range(n_packs * REAL_BITS // 64):  # the next strip
                prefetch(<const char*>(matrix + column * width + 8 * n_packs) + 64 * t)
            for t in range(n_packs):
                totals[t] = vd_fma(
                    vd_all(value), load_doubles(matrix + column * width + 8 * t, n), totals[t]
                )
        for t in range(n_packs):
            vd_store(out + 8 * t, totals[t])

    cdef void multiply(
        self, Py_ssize_t row, const real* matrix, Py_ssize_t width, const double* factors,
        double* out,
    ) noexcept nogil:
        """out = (row * factors ** 2) @ matrix, rounded up to a whole pack."""
        cdef Py_ssize_t at = 0
        while at + 8 * ROWS <= width:
            self.multiply_strip(row, matrix + at, width, factors, out + at, ROWS, 8)
            at += 8 * ROWS
        while at < width:
            self.multiply_strip(row, matrix + at, width, factors, out + at, 1, width - at)
            at += 8

    cdef inline void scatter(self, Py_ssize_t row, real* dense, bint erase) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.starts[row], self.starts[row + 1]):
            dense[self.columns[i]] = 0 if erase else <real>self.values[i]


def multiply_sparse(
    arrays, const real[:, ::1] matrix, const double[::1] low, const double[::1] high,
    real[:, ::1] out, Py_ssize_t start, Py_ssize_t stop,
):
    """out = rows @ matrix, for the rows from `start` to `stop`, each clipped to its range."""
    cdef SparseRows rows = SparseRows(arrays)
    cdef Py_ssize_t row, i, width = matrix.shape[1]
    cdef Arena arena = Arena()
    cdef double* totals = <double*>arena.take(width, sizeof(double))
    cdef vd total
    with nogil:
        for row in range(start, stop):
            rows.multiply(row, &matrix[0, 0], width, NULL, totals)
            for i in range(0, width, 8):
                total = vd_min(vd_max(vd_load(totals + i), vd_all(low[row])), vd_all(high[row]))
                store_reals(&out[row, i], total, min(8, width - i))


@cython.final
cdef class Scratch:
    """What one thread needs to rank the units for a sparse row."""

    cdef Arena arena
    cdef double length  # the row's, squared and scaled
    cdef double* products
    cdef double* keys
    cdef real* row
    cdef real* unit
    cdef Entry* ranking

    def __cinit__(self, Py_ssize_t n_units, Py_ssize_t n_features, Py_ssize_t k):
        self.arena = Arena()
        self.products = <double*>self.arena.take(n_units, sizeof(double))
        self.keys = <double*>self.arena.take(n_units, sizeof(double))
        self.row = <real*>self.arena.take(n_features, sizeof(real))
        self.unit = <real*>self.arena.take(n_features, sizeof(real))
        self.ranking = <Entry*>self.arena.take(k + 1, sizeof(Entry))


@cython.final
cdef class SparseLayer:
    """A codebook by feature, under the Euclidean or the cosine metric. It shares its array.

    A unit is its column times its *stretch*, so that shrinking a unit is one multiplication.
    Ready once `measure_units` has covered them all. Only float64 builds learn.
    """

    cdef Arena arena
    cdef const real[:, ::1] by_feature
    cdef Py_ssize_t n_units, n_features
    cdef bint by_angle
    cdef double gain
    cdef double* factors
    cdef double* lengths  # squared and scaled
    cdef double* stretches

    def __init__(
        self, const real[:, ::1] by_feature, const double[::1] factors, double size, bint by_angle
    ):
        cdef Py_ssize_t i, d = by_feature.shape[0], m = by_feature.shape[1]
        self.arena, self.by_feature, self.n_units, self.n_features = Arena(), by_feature, m, d
        self.gain, self.by_angle = gain_for(size), by_angle
        self.factors = <double*>self.arena.take(d, sizeof(double))
        self.lengths = <double*>self.arena.take(m, sizeof(double))
        self.stretches = <double*>self.arena.take(m, sizeof(double))
        for i in range(d):
            self.factors[i] = factors[i] * self.gain
        for i in range(m):
            self.stretches[i] = 1

    def measure_units(self, Py_ssize_t start, Py_ssize_t stop):
        """`start` is a multiple of 8."""
        cdef Py_ssize_t f, unit
        cdef vd w
        with nogil:
            for f in range(self.n_features):
                for unit in range(start, stop, 8):
                    prefetch(&self.by_feature[f, unit] + 8 * self.n_units)
                    w = load_doubles(&self.by_feature[f, unit], stop - unit)
                    w = vd_mul(w, vd_all(self.factors[f]))
                    add_to(self.lengths + unit, w, w)

    cdef double exact(self, Scratch scratch, Py_ssize_t unit) noexcept nogil:
        cdef Py_ssize_t f, d = self.n_features
        cdef double gap, total = 0, stretch = self.stretches[unit]
        if not self.by_angle:
            for f in range(d):
                scratch.unit[f] = <real>(self.by_feature[f, unit] * stretch)
            return squared_distance(scratch.row, scratch.unit, self.factors, d, False)
        if scratch.length == 0 or self.lengths[unit] == 0:
            return 1
        stretch *= sqrt(scratch.length / self.lengths[unit])
        for f in range(d):
            gap = (scratch.row[f] - self.by_feature[f, unit] * stretch) * self.factors[f]
            total += gap * gap
        return total / (2 * scratch.length)

    cdef void rank(
        self, SparseRows rows, Py_ssize_t row, Scratch scratch, Py_ssize_t k, bint with_distances
    ) noexcept nogil:
        """Put the row's nearest units and their distances in `scratch.ranking`."""
        cdef Py_ssize_t i, unit, m = self.n_units
        cdef Entry* ranking = scratch.ranking
        cdef double* products = scratch.products
        cdef double* keys = scratch.keys
        cdef double error, limit, length = 0, longest = 0
        cdef bint is_clear
        for i in range(rows.starts[row], rows.starts[row + 1]):
            length += (rows.values[i] * self.factors[rows.columns[i]]) ** 2
        scratch.length = length
        rows.multiply(row, &self.by_feature[0, 0], m, self.factors, products)
        for unit in range(m):
            products[unit] *= self.stretches[unit]
            keys[unit] = self.lengths[unit] - 2 * products[unit] + length
        for unit in range(m if self.by_angle else 0):
            keys[unit] = 1 - products[unit] / sqrt(max(length * self.lengths[unit], 1e-300))
        clear_ranking(ranking, k + 1)
        for unit in range(m if isfinite(length) else 0):
            longest = max(longest, self.lengths[unit])
            if keys[unit] < ranking[0].key:
                offer(ranking, k + 1, keys[unit], unit)
        sort_ranking(ranking, k + 1)
        error = (self.n_features + 16) * DBL_EPSILON * (2 if self.by_angle else length + longest)
        is_clear = not with_distances or ranking[0].key > 1e4 * error
        for i in range(k):
            is_clear &= ranking[i].key + 4 * error < ranking[i + 1].key
        if not is_clear and ranking[k - 1].unit >= 0:
            limit = ranking[k - 1].key + 4 * error
            clear_ranking(ranking, k)
            rows.scatter(row, scratch.row, False)
            for unit in range(m):
                if keys[unit] <= limit:
                    offer(ranking, k, self.exact(scratch, unit), unit)
            rows.scatter(row, scratch.row, True)
            sort_ranking(ranking, k)
        for i in range(k):
            ranking[i].key = max(0, ranking[i].key)
            if not self.by_angle:
                ranking[i].key = sqrt(ranking[i].key) / self.gain

    def search(self, arrays, Py_ssize_t[:, ::1] units, double[:, ::1] distances):
        """As `Index.search`; returns the count of rows that got -1."""
        cdef SparseRows rows = SparseRows(arrays)
        cdef Py_ssize_t row, i, k = units.shape[1], n_failed = 0
        cdef Scratch scratch = Scratch(self.n_units, self.n_features, k)
        with nogil:
            for row in range(rows.n):
                self.rank(rows, row, scratch, k, distances is not None)
                n_failed += scratch.ranking[k - 1].unit < 0
                for i in range(k):
                    units[row, i] = scratch.ranking[i].unit
                    if distances is not None:
                        distances[row, i] = scratch.ranking[i].key
        return n_failed

    cdef void move(
        self, SparseRows rows, Py_ssize_t row, Scratch scratch, const real* shares, double rate
    ) noexcept nogil:
        """w = (1 - c) w + c x, where c is the rate times each unit's share."""
        cdef Py_ssize_t unit, i, first = self.n_units, stop = 0
        cdef double* steps = scratch.keys
        cdef double c, kept
        cdef real* w
        for unit in range(self.n_units):
            c = steps[unit] = rate * shares[unit]
            kept = 1 - c
            self.stretches[unit] *= kept
            self.lengths[unit] = max(0, (
                kept * (kept * self.lengths[unit] + 2 * c * scratch.products[unit])
                + c * c * scratch.length
            ))
            if c:
                first, stop = min(first, unit), unit + 1
        for unit in range(first, stop):
            if not 1e-120 < fabs(self.stretches[unit]) < 1e120:
                self.unstretch(unit // 8 * 8, min(unit // 8 * 8 + 8, self.n_units))
        for unit in range(first, stop):
            steps[unit] /= self.stretches[unit]
        for i in range(rows.starts[row], rows.starts[row + 1]):
            w, c = <real*>&self.by_feature[rows.columns[i], 0], rows.values[i]
            for unit in range(first, stop):
                w[unit] += <real>(c * steps[unit])

    cdef void unstretch(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Fold some units' stretches into their columns, before one leaves float64's range."""
        cdef Py_ssize_t f, unit
        cdef real* w
        for f in range(self.n_features):
            w = <real*>&self.by_feature[f, 0]
            for unit in range(start, stop):
                w[unit] *= <real>self.stretches[unit]
        for unit in range(start, stop):
            self.stretches[unit] = 1

    def copy_weights(self, real[:, ::1] out):
        self.unstretch(0, self.n_units)
        Columns(self.by_feature).fill(out, 0, self.n_units)


def train_sparse_map(
    SparseLayer layer, Neighbourhood neighbourhood, arrays, const double[::1] rates,
    const double[:, ::1] tables, const Py_ssize_t[::1] stage_ends, double[::1] distances,
    Py_ssize_t step, Team team, Py_ssize_t rank,
):
    """As `train_map`, on one thread."""
    cdef SparseRows rows = SparseRows(arrays)
    cdef Scratch scratch = Scratch(layer.n_units, layer.n_features, 1)
    cdef Py_ssize_t stage = -1
    with nogil:
        while step < rows.n:
            stage = neighbourhood.enter_stage(step, stage, tables, stage_ends)
            layer.rank(rows, step, scratch, 1, False)
            if scratch.ranking[0].unit < 0:
                step = -1
                break
            distances[step] = scratch.ranking[0].key
            neighbourhood.fill(scratch.ranking[0].unit, 0, layer.n_units)
            layer.move(rows, step, scratch, neighbourhood.shares, rates[step])
            step += 1
    return step

# Puts a sweep's nearest units in order, when there may be too many of them for a heap.

cdef enum:
    FEW_RANKS = 4  # up to here, it is quickest to take the lowest key again and again
    MOST_COUNTED = 14  # packs; beyond this, a radix sort beats comparing every pair


cdef inline Py_ssize_t count_up_to(const real* keys, Py_ssize_t n, real limit) noexcept nogil:
    cdef Py_ssize_t i, t
    cdef vr above[2]
    above[0] = above[1] = vr_all(0)
    for i from 0 <= i < n by 2 * LANES:
        for t in range(2):
            above[t] = count_less(vr_all(limit), vr_load(keys + i + t * LANES), above[t])
    return n - <Py_ssize_t>vr_sum(vr_add(above[0], above[1]))


cdef inline vr count_less(vr a, vr b, vr count) noexcept nogil:
    return vr_if_less(a, b, vr_add(count, vr_all(1)), count)


@cython.final
cdef class Ranker:
    cdef Arena arena
    cdef Py_ssize_t n_units, size
    cdef int32_t* order  # the result
    cdef int32_t* units  # the shortlist, in the order of the units
    cdef real* keys
    cdef uint64_t* codes

    def __cinit__(self, Layer layer):
        self.arena, self.n_units, self.size = Arena(), layer.n_units, layer.n_tiles * LANES
        self.order = <int32_t*>self.arena.take(self.size, sizeof(int32_t))
        self.units = <int32_t*>self.arena.take(self.size, sizeof(int32_t))
        self.keys = <real*>self.arena.take(self.size + 4 * LANES, sizeof(real))
        self.codes = <uint64_t*>self.arena.take(2 * self.size, sizeof(uint64_t))

    cdef void rank(self, const real* keys, Py_ssize_t winner, Py_ssize_t k) noexcept nogil:
        """List at least the `k` nearest units in `order`, with ties to the lowest index."""
        cdef Py_ssize_t i, n = self.n_units
        if k <= FEW_RANKS:
            self.order[0] = <int32_t>winner
            memcpy(self.keys, keys, self.size * sizeof(real) if k > 1 else 0)
            for i in range(1, k):
                self.keys[self.order[i - 1]] = INFINITY
                self.order[i] = <int32_t>max(0, lowest_key(self.keys, 0, self.size // LANES).unit)
            return
        if n > k + k // 2 + 3 * LANES:
            n = self.shortlist(keys, self.limit_for(keys, keys[winner], k))
        else:
            memcpy(self.keys, keys, self.size * sizeof(real))
            for i in range(n):
                self.units[i] = <int32_t>i
        if n <= MOST_COUNTED * LANES:
            self.sort_by_counting(n)
        else:
            self.sort_by_radix(n, keys[winner])

    cdef real limit_for(self, const real* keys, real low, Py_ssize_t k) noexcept nogil:
        """By bisection, a limit that `k` keys, and not many more, are within."""
        cdef Py_ssize_t i, count
        cdef vr negated = vr_all(-low)
        for i from 0 <= i < k by LANES:
            negated = vr_min(negated, vr_sub(vr_all(0), vr_load(keys + i)))
        cdef real middle, high = -vr_least(negated)
        for i in range(16):
            middle = low + (high - low) * <real>0.4
            count = count_up_to(keys, self.size, middle)
            low, high = middle if count < k else low, high if count < k else middle
            if <size_t>(count - k) <= <size_t>(k // 4 + LANES):
                break
        return high

    cdef Py_ssize_t shortlist(self, const real* keys, real limit) noexcept nogil:
        cdef Py_ssize_t first, unit, t, n = 0
        cdef uint64_t close
        for first from 0 <= first < self.size by 64:
            close = 0
            for t from 0 <= t < min(64, self.size - first) by LANES:
                close |= <uint64_t>vr_at_most(vr_load(keys + first + t), vr_all(limit)) << t
            while close:
                unit = first + lowest_bit(close)
                close &= close - 1
                self.units[n], self.keys[n] = <int32_t>min(unit, self.n_units - 1), keys[unit]
                n += 1
        return n

    cdef void sort_by_counting(self, Py_ssize_t n) noexcept nogil:
        """A unit's rank is the count of lower keys, plus that of equal ones before it."""
        cdef real ranks[(MOST_COUNTED + 4) * 16]
        cdef uint8_t n_tied[MOST_COUNTED * 16]
        cdef vr counts[4]
        cdef vr own[4]
        cdef Py_ssize_t first, i, t, rank, width = ROWS // 2
        for first from 0 <= first < n by ROWS // 2 * LANES:
            for t in range(width):
                own[t], counts[t] = vr_load(self.keys + first + t * LANES), vr_all(0)
            for i in range(n):
                for t in range(width):
                    counts[t] = count_less(vr_all(self.keys[i]), own[t], counts[t])
            for t in range(width):
                vr_store(ranks + first + t * LANES, counts[t])
        memset(n_tied, 0, sizeof(n_tied))
        for i in range(n):
            rank = <Py_ssize_t>ranks[i]
            self.order[rank + n_tied[rank]] = self.units[i]
            n_tied[rank] += 1

    cdef void sort_by_radix(self, Py_ssize_t n, real lowest) noexcept nogil:
        """Sort by the leading 24 bits of each key's float, then settle the rest by insertion."""
        cdef int32_t starts[3][256]
        cdef int32_t totals[3]
        cdef uint64_t* codes = self.codes
        cdef uint64_t* spare = self.codes + self.size
        cdef Py_ssize_t i, j, digit, value
        cdef int32_t bits, at
        cdef float excess
        memset(starts, 0, sizeof(starts))
        memset(totals, 0, sizeof(totals))
        for i in range(n):
            excess = <float>(self.keys[i] - lowest)
            memcpy(&bits, &excess, 4)
            codes[i] = <uint64_t>(bits >> 7) << 32 | <uint64_t>i
        for i in range(n):
            for digit in range(3):
                starts[digit][codes[i] >> (32 + 8 * digit) & 255] += 1
        for value in range(256):
            for digit in range(3):
                at = totals[digit]
                totals[digit] += starts[digit][value]
                starts[digit][value] = at
        for digit in range(3):
            for i in range(n):
                value = codes[i] >> (32 + 8 * digit) & 255
                spare[starts[digit][value]] = codes[i]
                starts[digit][value] += 1
            codes, spare = spare, codes
        for i in range(n):
            at, j = <int32_t>codes[i], i
            while j and self.keys[self.order[j - 1]] > self.keys[at]:
                self.order[j] = self.order[j - 1]
                j -= 1
            self.order[j] = at
        for i in range(n):
            self.order[i] = self.units[self.order[i]]


def rank_units(Layer layer, const real[:, ::1] rows, int32_t[:, ::1] units, double[:, ::1] out):
    """For each row, every unit and its distance, nearest first. The rows must be finite."""
    cdef Ranker ranker = Ranker(layer)
    cdef Lookahead lookahead = Lookahead(layer, rows)
    cdef Sweep sweep = layer.share_of_sweep(0, 1)
    cdef Py_ssize_t row, i, m = layer.n_units
    with nogil:
        for row in range(rows.shape[0]):
            lookahead.fetch(&sweep, row)
            for i in range(m if layer.metric == COSINE else 0):  # its keys cancel at small angles
                sweep.keys[i] = <real>layer.cosine_distance(&sweep, i)
            ranker.rank(sweep.keys, max(0, lowest_key(sweep.keys, 0, sweep.stop).unit), m)
            for i in range(m):
                units[row, i], out[row, i] = ranker.order[i], sweep.keys[ranker.order[i]]
            for i in range(0 if layer.metric == COSINE else m):
                out[row, i] = layer.distance(out[row, i])

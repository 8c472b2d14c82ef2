# The order of presentation. It depends only on the seed and the step at which an epoch begins, so
# a run that is saved and resumed sees the rows as an unbroken one does.

cdef inline uint64_t scramble(uint64_t z) noexcept nogil:
    """The output function of SplitMix64."""
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


def shuffle(
    Py_ssize_t[::1] order, Py_ssize_t n_rows, Py_ssize_t count, uint64_t seed, uint64_t step
):
    """Draw `count` rows, epoch after epoch, into `order`, which has room for whole epochs."""
    cdef Py_ssize_t first, i, j
    cdef uint64_t state
    with nogil:
        for first from 0 <= first < count by n_rows:
            state = scramble(scramble(seed) + step + first)
            for i in range(n_rows):
                order[first + i] = i
            for i in range(first, min(first + n_rows, count)):
                state += 0x9E3779B97F4A7C15ULL
                j = i + <Py_ssize_t>(scramble(state) % <uint64_t>(first + n_rows - i))
                order[i], order[j] = order[j], order[i]


def gather(const real[:, ::1] table, const Py_ssize_t[::1] numbers, real[:, ::1] out):
    """out = table[numbers], with the coming rows fetched meanwhile."""
    cdef Py_ssize_t i, f, n = numbers.shape[0], d = table.shape[1], lead = 2 + 512 // (d + 16)
    cdef const real* coming
    with nogil:
        for i in range(n):
            coming = &table[numbers[min(i + lead, n - 1)], 0]
            prefetch(coming + d - 1)
            for f from 0 <= f < d by LANES:
                prefetch(coming + f)
                if d - f < LANES:
                    vr_store_some(&out[i, f], load_part(&table[numbers[i], f], d - f), <int>(d - f))
                else:
                    vr_store(&out[i, f], vr_load(&table[numbers[i], f]))

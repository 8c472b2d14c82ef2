# Nearest patterns by Hamming distance, on bits packed 64 to a word.

cdef extern from * nogil:
    """
    #ifdef __GNUC__
    #define count_bits(word) __builtin_popcountll(word)
    #else
    #define count_bits(word) ((int)__popcnt64(word))
    #endif
    """
    int count_bits(uint64_t word)
    unsigned vd_at_most(vd a, vd b)


cdef struct Recall:
    Py_ssize_t pattern, distance, n_tied


include "slices.pxi"


cdef inline Py_ssize_t count_differences(
    const uint64_t* pattern, const uint64_t* x, const uint64_t* known, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t w, total = 0
    for w in range(width):
        total += count_bits((pattern[w] ^ x[w]) & known[w])
    return total


cdef inline Recall scan_patterns(
    const uint64_t* patterns, Py_ssize_t n, const uint64_t* x, const uint64_t* known,
    Py_ssize_t width,
) noexcept nogil:
    cdef Recall best = Recall(0, 64 * width, 0)
    cdef Py_ssize_t j, distance
    for j in range(n):
        distance = count_differences(patterns + j * width, x, known, width)
        if distance <= best.distance:
            if distance < best.distance:
                best = Recall(j, distance, 0)
            best.n_tied += 1
    return best


cdef inline uint64_t high_bit_first(uint64_t word) noexcept nogil:
    """Reverse each byte, to the order of `numpy.packbits`."""
    word = (word & 0x0F0F0F0F0F0F0F0FULL) << 4 | (word >> 4 & 0x0F0F0F0F0F0F0F0FULL)
    word = (word & 0x3333333333333333ULL) << 2 | (word >> 2 & 0x3333333333333333ULL)
    return (word & 0x5555555555555555ULL) << 1 | (word >> 1 & 0x5555555555555555ULL)


cdef Py_ssize_t pack_row(
    const real* x, const double* threshold, Py_ssize_t d, uint64_t* on, uint64_t* known
) noexcept nogil:
    """Mark the cells above their thresholds, and those not at them; return the count of those."""
    cdef Py_ssize_t first, f, n_known = 0
    cdef uint64_t above, below
    cdef vd cells, limits
    for first in range(0, d, 64):
        above = below = 0
        for f in range(first, min(first + 64, d), 8):
            cells = load_doubles(x + f, d - f)
            limits = vd_load_some(threshold + f, <int>min(8, d - f))
            above |= <uint64_t>(vd_at_most(cells, limits) ^ 255) << (f - first)
            below |= <uint64_t>(vd_at_most(limits, cells) ^ 255) << (f - first)
        on[first >> 6], known[first >> 6] = high_bit_first(above), high_bit_first(above | below)
        n_known += count_bits(above | below)
    return n_known


def pack_bits(const real[:, ::1] rows, const double[::1] threshold, uint64_t[:, ::1] out):
    cdef Arena arena = Arena()
    cdef uint64_t* known = <uint64_t*>arena.take(out.shape[1], 8)
    cdef Py_ssize_t row
    with nogil:
        for row in range(rows.shape[0]):
            pack_row(&rows[row, 0], &threshold[0], rows.shape[1], &out[row, 0], known)


def match_patterns(
    const uint64_t[:, ::1] patterns, const real[:, ::1] rows, const double[::1] threshold,
    Py_ssize_t[::1] nearest, double[::1] agreements, Py_ssize_t[::1] n_tied, Py_ssize_t first,
):
    """From place `first` on: each row's first best pattern, its agreement, and how many tie."""
    cdef Py_ssize_t row, at, n = rows.shape[0], d = rows.shape[1]
    cdef Py_ssize_t m = patterns.shape[0], width = patterns.shape[1]
    cdef const uint64_t* stored = &patterns[0, 0]
    cdef Arena arena = Arena()
    cdef uint64_t* on = <uint64_t*>arena.take(2 * n * width, 8)
    cdef uint64_t* known = on + n * width
    cdef Recall* best = <Recall*>arena.take(n, sizeof(Recall))
    # Fewer would not repay the cutting of slices, and wider ones would leave the cache.
    cdef bint by_slices = n >= 8 and m >= 100 and width <= 1024
    with nogil:
        for row in range(n):
            at = row * width
            agreements[first + row] = d + pack_row(
                &rows[row, 0], &threshold[0], d, on + at, known + at
            )
            if by_slices:
                best[row] = Recall(0, 64 * width + 1, 0)
            elif width == 1:
                best[row] = scan_patterns(stored, m, on + at, known + at, 1)
            elif width == 4:
                best[row] = scan_patterns(stored, m, on + at, known + at, 4)
            else:
                best[row] = scan_patterns(stored, m, on + at, known + at, width)
    if by_slices:
        scan_slices(patterns, on, known, n, best)
    for row in range(n):
        nearest[first + row], n_tied[first + row] = best[row].pattern, best[row].n_tied
        agreements[first + row] = agreements[first + row] / 2 - best[row].distance


def count_agreements(
    const uint64_t[:, ::1] patterns, const real[:, ::1] rows, const double[::1] threshold,
    double[:, ::1] out, Py_ssize_t first,
):
    """The bits that each row shares with each pattern, an unknown one counting as half."""
    cdef Py_ssize_t row, j, d = rows.shape[1], width = patterns.shape[1]
    cdef Arena arena = Arena()
    cdef uint64_t* on = <uint64_t*>arena.take(2 * width, 8)
    cdef double most
    with nogil:
        for row in range(rows.shape[0]):
            most = (d + pack_row(&rows[row, 0], &threshold[0], d, on, on + width)) / 2.0
            for j in range(patterns.shape[0]):
                out[first + row, j] = most - count_differences(
                    &patterns[j, 0], on, on + width, width
                )

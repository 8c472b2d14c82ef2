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


def nearest_patterns(
    const uint64_t[:, ::1] patterns, const uint64_t[:, ::1] rows, const uint64_t[:, ::1] known,
    Py_ssize_t[:, ::1] out,
):
    """For each row: the first nearest pattern, its distance in known bits, and how many tie."""
    cdef Py_ssize_t row, m = patterns.shape[0], width = rows.shape[1]
    cdef const uint64_t* stored = &patterns[0, 0]
    cdef Recall* best = <Recall*>&out[0, 0]
    # Fewer would not repay the cutting of slices, and wider ones would leave the cache.
    if rows.shape[0] >= 8 and m >= 100 and width <= 1024:
        for row in range(rows.shape[0]):
            best[row] = Recall(0, 64 * width + 1, 0)
        scan_slices(patterns, rows, known, best)
        return
    with nogil:
        for row in range(rows.shape[0]):
            if width == 1:
                best[row] = scan_patterns(stored, m, &rows[row, 0], &known[row, 0], 1)
            elif width == 4:
                best[row] = scan_patterns(stored, m, &rows[row, 0], &known[row, 0], 4)
            else:
                best[row] = scan_patterns(stored, m, &rows[row, 0], &known[row, 0], width)


def pattern_distances(
    const uint64_t[:, ::1] patterns, const uint64_t[:, ::1] rows, const uint64_t[:, ::1] known,
    double[:, ::1] out,
):
    """The count of known bits in which each row differs from each pattern."""
    cdef Py_ssize_t row, j, width = rows.shape[1]
    with nogil:
        for row in range(rows.shape[0]):
            for j in range(patterns.shape[0]):
                out[row, j] = count_differences(
                    &patterns[j, 0], &rows[row, 0], &known[row, 0], width
                )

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


cdef inline Py_ssize_t count_differences(
    const uint64_t* pattern, const uint64_t* x, const uint64_t* known, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t w, t, whole = width // 4 * 4, total = 0
    for w in range(0, whole, 4):
        for t in range(4):
            total += count_bits(
                (pattern[w + t] ^ x[w + t]) & (known[w + t] if known != NULL else ~0ULL)
            )
    for w in range(whole, width):
        total += count_bits((pattern[w] ^ x[w]) & (known[w] if known != NULL else ~0ULL))
    return total


cdef inline void scan_patterns(
    const uint64_t* patterns, Py_ssize_t start, Py_ssize_t stop, const uint64_t* x,
    const uint64_t* known, Py_ssize_t width, Recall* out,
) noexcept nogil:
    cdef Recall best = out[0]
    cdef Py_ssize_t j, t, distance, least
    for j in range(start, stop, 8):
        if j + 8 <= stop:  # most groups hold nothing as near as the best: one branch passes them
            least = 0
            for t in range(8):
                distance = count_differences(patterns + (j + t) * width, x, known, width)
                least |= distance - best.distance - 1
            if least >= 0:
                continue
        for t in range(j, min(j + 8, stop)):
            distance = count_differences(patterns + t * width, x, known, width)
            if distance < best.distance:
                best = Recall(t, distance, 0)
            best.n_tied += distance == best.distance
    out[0] = best


def nearest_patterns(
    const uint64_t[:, ::1] patterns, const uint64_t[:, ::1] rows, const uint64_t[:, ::1] known,
    Py_ssize_t[:, ::1] out,
):
    """For each row: the first nearest pattern, its distance in known bits, and how many tie."""
    cdef Py_ssize_t first, stop, row, width = rows.shape[1], cacheful = 8 + 4096 // width // 8 * 8
    cdef const uint64_t* stored = &patterns[0, 0]
    cdef const uint64_t* x
    cdef Recall* best = <Recall*>&out[0, 0]
    with nogil:
        for row in range(rows.shape[0]):
            best[row] = Recall(0, 64 * width, 0)
        for first from 0 <= first < patterns.shape[0] by cacheful:
            stop = min(first + cacheful, patterns.shape[0])
            for row in range(rows.shape[0]):
                x = &rows[row, 0]
                if known is not None:
                    scan_patterns(stored, first, stop, x, &known[row, 0], width, best + row)
                elif width == 1:
                    scan_patterns(stored, first, stop, x, NULL, 1, best + row)
                elif width == 2:
                    scan_patterns(stored, first, stop, x, NULL, 2, best + row)
                elif width == 4:
                    scan_patterns(stored, first, stop, x, NULL, 4, best + row)
                else:
                    scan_patterns(stored, first, stop, x, NULL, width, best + row)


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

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


cdef inline void count_differences(
    const uint64_t* patterns, Py_ssize_t n, const uint64_t* x, const uint64_t* known,
    Py_ssize_t width, Py_ssize_t* out,
) noexcept nogil:
    """The known bits in which x differs from each of `n` patterns."""
    cdef Py_ssize_t w, t
    cdef uint64_t word, mask
    for t in range(n):
        out[t] = 0
    for w in range(width):
        word, mask = x[w], known[w] if known != NULL else ~0ULL
        for t in range(n):
            out[t] += count_bits((patterns[t * width + w] ^ word) & mask)


cdef inline void scan_patterns(
    const uint64_t* patterns, Py_ssize_t start, Py_ssize_t stop, const uint64_t* x,
    const uint64_t* known, Py_ssize_t width, Recall* out,
) noexcept nogil:
    cdef Recall best = out[0]
    cdef Py_ssize_t j, t, distance, signs
    cdef Py_ssize_t group[4]
    for j in range(start, stop, 4):
        if j + 4 <= stop:  # most groups hold nothing as near as the best: one branch passes them
            count_differences(patterns + j * width, 4, x, known, width, group)
            signs = 0
            for t in range(4):
                signs |= group[t] - best.distance - 1
            if signs >= 0:
                continue
        for t in range(j, min(j + 4, stop)):
            count_differences(patterns + t * width, 1, x, known, width, &distance)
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
    cdef Py_ssize_t row, j, count, width = rows.shape[1]
    with nogil:
        for row in range(rows.shape[0]):
            for j in range(patterns.shape[0]):
                count_differences(&patterns[j, 0], 1, &rows[row, 0], &known[row, 0], width, &count)
                out[row, j] = count

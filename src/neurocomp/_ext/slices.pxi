# Hamming distances to many patterns at once. A *slice* is a register that holds one bit of each
# pattern, and a distance is held as one slice for each of its binary digits. Adding up slices then
# takes two or three logical operations each, and no instruction that counts bits.

cdef extern from "slices.h" nogil:
    ctypedef unsigned long long Slice "bit_slice"
    enum:
        SLICE_WORDS
    Slice slice_of(uint64_t word)  # that word in every lane
    Slice sum_of(Slice a, Slice b, Slice c)
    Slice carry_of(Slice a, Slice b, Slice sum)
    bint any_bit(Slice a)


cdef void cut_slices(
    const uint64_t* patterns, Py_ssize_t n, Py_ssize_t width, Slice* slices
) noexcept nogil:
    """For each bit of up to 64 * SLICE_WORDS patterns, its slice; then all their complements."""
    cdef Py_ssize_t w, j, step
    cdef uint64_t mask
    cdef Slice swapped
    cdef Slice* square
    for j in range(n):
        for w in range(width):
            memcpy(<uint64_t*>(slices + 64 * w + (j & 63)) + (j >> 6), patterns + j * width + w, 8)
    for w in range(width):
        square, step, mask = slices + 64 * w, 32, 0xFFFFFFFFULL
        while step:  # transposes 64 by 64 bits in each lane, by swapping ever smaller quarters
            j = 0
            while j < 64:
                swapped = ((square[j] >> step) ^ square[j + step]) & slice_of(mask)
                square[j] ^= swapped << step
                square[j + step] ^= swapped
                j = (j + step + 1) & ~step
            step >>= 1
            mask ^= mask << step
        for j in range(64):
            square[64 * width + j] = ~square[j]


cdef inline Slice add_two(Slice* digit, Slice a, Slice b) noexcept nogil:
    """A full adder: `digit` keeps the sum, and the carry is returned."""
    digit[0] = sum_of(digit[0], a, b)
    return carry_of(a, b, digit[0])


cdef inline Slice add_four(Slice* digits, const char* slices, const int32_t* at) noexcept nogil:
    cdef Slice carry = add_two(digits, (<Slice*>(slices + at[0]))[0], (<Slice*>(slices + at[1]))[0])
    cdef Slice other = add_two(digits, (<Slice*>(slices + at[2]))[0], (<Slice*>(slices + at[3]))[0])
    return add_two(digits + 1, carry, other)


cdef inline Slice add_eight(Slice* digits, const char* slices, const int32_t* at) noexcept nogil:
    cdef Slice carry = add_four(digits, slices, at)
    return add_two(digits + 2, carry, add_four(digits, slices, at + 4))


cdef inline Slice add_sixteen(Slice* digits, const char* slices, const int32_t* at) noexcept nogil:
    cdef Slice carry = add_eight(digits, slices, at)
    return add_two(digits + 3, carry, add_eight(digits, slices, at + 8))


cdef inline void add_slices(
    const char* slices, const int32_t* chosen, Py_ssize_t n, Slice* digits, int n_digits
) noexcept nogil:
    """Sum the slices at `n` offsets, a multiple of 64, by Harley and Seal's tree of adders."""
    cdef Slice low[6]
    cdef Slice halves[2]
    cdef Slice carry
    cdef Py_ssize_t i
    cdef int digit, half
    for digit in range(6):
        low[digit] = slice_of(0)
    for digit in range(6, n_digits):
        digits[digit] = slice_of(0)
    for i from 0 <= i < n by 64:
        for half in range(2):
            carry = add_sixteen(low, slices, chosen + i + 32 * half)
            halves[half] = add_two(
                low + 4, carry, add_sixteen(low, slices, chosen + i + 32 * half + 16)
            )
        carry = add_two(low + 5, halves[0], halves[1])
        for digit in range(6, n_digits):
            carry = add_two(digits + digit, carry, slice_of(0))
    for digit in range(6):
        digits[digit] = low[digit]


cdef inline void note_nearest(
    const Slice* digits, int n_digits, Slice rivals, Py_ssize_t first, Recall* best
) noexcept nogil:
    """Let the patterns in `rivals`, whose numbers start at `first`, challenge the best so far."""
    cdef Slice lower, within = rivals
    cdef uint64_t words[SLICE_WORDS]
    cdef Py_ssize_t digit, distance = 0
    cdef int i
    for i in range(n_digits):
        lower = slice_of(-(best.distance >> i & 1))
        within = (within & lower) | (~digits[i] & (within | lower))
    if not any_bit(within & rivals):
        return
    for i in range(n_digits - 1, -1, -1):  # from the top, a 0 beats a 1
        digit = not any_bit(rivals & ~digits[i])
        rivals &= ~digits[i] | slice_of(-digit)
        distance |= digit << i
    memcpy(words, &rivals, sizeof(Slice))
    if distance < best.distance:
        best[0] = Recall(-1, distance, 0)
    for i in range(SLICE_WORDS):
        best.n_tied += count_bits(words[i])
    for i in range(SLICE_WORDS if best.pattern < 0 else 0):
        if words[i]:
            best.pattern = first + 64 * i + lowest_bit(words[i])
            break


cdef inline void choose_slices(
    const uint64_t* x, const uint64_t* known, Py_ssize_t width, int32_t* chosen
) noexcept nogil:
    """For each bit, the offset of the slice of patterns that differ from x; if unknown, of 0."""
    cdef Py_ssize_t half
    cdef int32_t bit, first, n = <int32_t>(64 * width)
    cdef unsigned on, seen
    for half in range(2 * width):
        on = <unsigned>(x[half >> 1] >> 32 * (half & 1))
        seen = <unsigned>(known[half >> 1] >> 32 * (half & 1))
        first = <int32_t>(32 * half)
        for bit in range(32):
            chosen[32 * half + bit] = <int32_t>sizeof(Slice) * (
                (first + bit + (n & -<int32_t>(on >> bit & 1))) if seen >> bit & 1 else 2 * n
            )


cdef int scan_slices(
    const uint64_t[:, ::1] patterns, const uint64_t* rows, const uint64_t* known, Py_ssize_t count,
    Recall* best,
) except -1:
    cdef Py_ssize_t top, row, first, j, n, width = patterns.shape[1], n_bits = 64 * width
    cdef Py_ssize_t n_rows = min(count, 16 + 2048 // width)  # that share a cutting
    cdef Arena arena = Arena()
    cdef Slice* slices = <Slice*>arena.take(2 * n_bits + 1, sizeof(Slice))
    cdef Slice* digits = <Slice*>arena.take(64, sizeof(Slice))
    cdef int32_t* chosen = <int32_t*>arena.take(n_rows * n_bits, sizeof(int32_t))
    cdef uint64_t words[SLICE_WORDS]
    cdef Slice present
    cdef int n_digits = 1
    while (n_bits + 1) >> n_digits:
        n_digits += 1
    with nogil:
        for top from 0 <= top < count by n_rows:
            for row in range(min(n_rows, count - top)):
                j = (top + row) * width
                choose_slices(rows + j, known + j, width, chosen + row * n_bits)
            for first from 0 <= first < patterns.shape[0] by 64 * SLICE_WORDS:
                n = min(64 * SLICE_WORDS, patterns.shape[0] - first)
                cut_slices(&patterns[first, 0], n, width, slices)
                for j in range(SLICE_WORDS):
                    words[j] = ~0ULL if n >= 64 * (j + 1) else (1ULL << max(0, n - 64 * j)) - 1
                memcpy(&present, words, sizeof(Slice))
                for row in range(min(n_rows, count - top)):
                    add_slices(<char*>slices, chosen + row * n_bits, n_bits, digits, n_digits)
                    note_nearest(digits, n_digits, present, first, best + top + row)
    return 0

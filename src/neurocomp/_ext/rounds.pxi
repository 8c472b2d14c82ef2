# Several rows' worth of work on a Layer's tiles while they are in registers. The arithmetic is
# that of the layer's own Euclidean sweep, to the bit. `factors` is NULL if they are all 1.

cdef struct Move:
    const real* row
    const real* steps
    Py_ssize_t place  # in the round


cdef inline void move_features(
    real* weights, Py_ssize_t size, int n_tiles, Py_ssize_t f, int n, const Move* moves,
    Py_ssize_t n_moves, const real* factors, vr* keys,
) noexcept nogil:
    """Make the moves in `n` features from `f` on, adding to any `keys` from before each move."""
    cdef Py_ssize_t i, j, t
    cdef const real* row
    cdef vr w[WIDE][ROWS]
    cdef vr gap, steps, key
    weights += f * LANES
    for t in range(n_tiles):
        for i in range(n):
            w[t][i] = vr_load(weights + t * size + i * LANES)
    for j in range(n_moves):
        row = moves[j].row + f
        for t in range(n_tiles):
            steps = vr_load(moves[j].steps + t * LANES)
            key = vr_all(0) if keys == NULL else keys[j * WIDE + t]
            for i in range(n):
                gap = vr_sub(vr_all(row[i]), w[t][i])
                w[t][i] = vr_fma(steps, gap, w[t][i])
                gap = gap if factors == NULL else vr_mul(gap, vr_all((factors + f)[i]))
                key = vr_fma(gap, gap, key)
            if keys != NULL:
                keys[j * WIDE + t] = key
    for t in range(n_tiles):
        for i in range(n):
            vr_store(weights + t * size + i * LANES, w[t][i])


cdef inline void move_tiles(
    real* weights, Py_ssize_t d, int n_tiles, const Move* moves, Py_ssize_t n_moves,
    const real* factors, vr* keys,
) noexcept nogil:
    cdef Py_ssize_t f = 0
    while f + ROWS <= d:
        move_features(weights, d * LANES, n_tiles, f, ROWS, moves, n_moves, factors, keys)
        f += ROWS
    if ROWS > 4 and f + 4 <= d:
        move_features(weights, d * LANES, n_tiles, f, 4, moves, n_moves, factors, keys)
        f += 4
    while f < d:
        move_features(weights, d * LANES, n_tiles, f, 1, moves, n_moves, factors, keys)
        f += 1


cdef inline void measure_round(
    const real* weights, Py_ssize_t d, int n_tiles, const real** rows, int n_rows,
    const real* factors, vr* keys,
) noexcept nogil:
    cdef Py_ssize_t f, j, t
    cdef vr gap
    for j in range(n_rows * n_tiles):
        keys[j] = vr_all(0)
    for f in range(d):
        for t in range(n_tiles):
            for j in range(n_rows):
                gap = vr_sub(vr_all(rows[j][f]), vr_load(weights + (t * d + f) * LANES))
                gap = gap if factors == NULL else vr_mul(gap, vr_all(factors[f]))
                keys[j * n_tiles + t] = vr_fma(gap, gap, keys[j * n_tiles + t])

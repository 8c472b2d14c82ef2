# Orders points so that each run of 16 is compact, by halving along the axis of greatest spread.
# A point is `stride` floats, a whole number of packs.

cdef enum:
    TILE = 16


cdef struct Placed:
    float position
    int32_t unit


cdef inline float dot_floats(const float* a, const float* b, Py_ssize_t stride) noexcept nogil:
    cdef vf total = vf_all(0)
    cdef Py_ssize_t f
    for f from 0 <= f < stride by TILE:
        total = vf_fma(vf_load(a + f), vf_load(b + f), total)
    return vf_sum(total)


cdef inline float squared_gap(const float* a, const float* b, Py_ssize_t stride) noexcept nogil:
    cdef vf gap, total = vf_all(0)
    cdef Py_ssize_t f
    for f from 0 <= f < stride by TILE:
        gap = vf_sub(vf_load(a + f), vf_load(b + f))
        total = vf_fma(gap, gap, total)
    return vf_sum(total)


cdef inline void add_floats(
    float* total, float share, const float* point, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t f
    for f from 0 <= f < stride by TILE:
        vf_store(total + f, vf_fma(vf_all(share), vf_load(point + f), vf_load(total + f)))


cdef void find_mean(
    const float* points, Py_ssize_t stride, const Placed* members, Py_ssize_t n, Py_ssize_t step,
    float* mean,
) noexcept nogil:
    cdef Py_ssize_t i
    memset(mean, 0, stride * sizeof(float))
    for i in range(n):
        add_floats(mean, <float>1 / n, points + members[i * step].unit * stride, stride)


cdef void find_long_axis(
    const float* points, Py_ssize_t stride, const Placed* members, Py_ssize_t n, float* axis
) noexcept nogil:
    """One power iteration on a sample, from its farthest point. `axis` has room for 3 points."""
    cdef float* mean = axis + stride
    cdef float* start = axis + 2 * stride
    cdef const float* point
    cdef Py_ssize_t i, farthest = 0, step = max(1, n // 32), count = n // step
    cdef float gap, along, middle, widest = 0, total = 0
    find_mean(points, stride, members, count, step, mean)
    for i in range(count):
        gap = squared_gap(points + members[i * step].unit * stride, mean, stride)
        farthest = i if gap > widest else farthest
        widest = max(gap, widest)
    memcpy(start, points + members[farthest * step].unit * stride, stride * sizeof(float))
    add_floats(start, -1, mean, stride)
    middle = dot_floats(mean, start, stride)
    memset(axis, 0, stride * sizeof(float))
    for i in range(count):
        point = points + members[i * step].unit * stride
        along = dot_floats(point, start, stride) - middle
        total += along
        add_floats(axis, along, point, stride)
    add_floats(axis, -total, mean, stride)


cdef inline Py_ssize_t partition(
    Placed* members, Py_ssize_t n, float pivot, bint or_equal
) noexcept nogil:
    cdef Placed member
    cdef Py_ssize_t i, below = 0
    for i in range(n):
        member = members[i]
        members[i] = members[below]
        members[below] = member
        below += member.position <= pivot if or_equal else member.position < pivot
    return below


cdef void split_at(Placed* members, Py_ssize_t n, Py_ssize_t cut) noexcept nogil:
    """Quickselect: move the `cut` lowest positions to the front."""
    cdef Py_ssize_t below
    cdef float a, b, pivot
    while 0 < cut < n:
        a, b = members[n // 4].position, members[3 * n // 4].position
        pivot = max(min(a, b), min(max(a, b), members[n // 2].position))
        below = partition(members, n, pivot, False)
        if below == 0:
            below = min(cut, max(1, partition(members, n, pivot, True)))
        if cut <= below:
            n = below
        else:
            members, n, cut = members + below, n - below, cut - below


cdef void order_in_tiles(
    const float* points, Py_ssize_t stride, Placed* members, Py_ssize_t n, float* axis
) noexcept nogil:
    cdef Py_ssize_t i, cut = round_up(n // 2, TILE)
    if n <= TILE:
        return
    find_long_axis(points, stride, members, n, axis)
    for i in range(n):
        members[i].position = dot_floats(points + members[i].unit * stride, axis, stride)
    split_at(members, n, cut)
    order_in_tiles(points, stride, members, cut, axis)
    order_in_tiles(points, stride, members + cut, n - cut, axis)

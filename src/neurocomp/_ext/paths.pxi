# Shortest paths along a net's edges, by A*. Two units are at least as far apart as their distances
# to any landmark differ, and that bound steers the search toward its goal.

cdef struct Frontier:  # a heap, with the most promising unit on top
    Entry* entries
    Py_ssize_t size


cdef inline void push(Frontier* frontier, Entry entry) noexcept nogil:
    cdef Py_ssize_t at = frontier.size
    frontier.size += 1
    while at and entry.key < frontier.entries[(at - 1) >> 1].key:
        frontier.entries[at] = frontier.entries[(at - 1) >> 1]
        at = (at - 1) >> 1
    frontier.entries[at] = entry


cdef inline Entry pop(Frontier* frontier) noexcept nogil:
    cdef Entry* heap = frontier.entries
    cdef Py_ssize_t at = 0, child = 1
    frontier.size -= 1
    cdef Entry top = heap[0], last = heap[frontier.size]
    while child < frontier.size:
        child += heap[child + 1].key < heap[child].key
        if last.key <= heap[child].key:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = last
    return top


cdef inline real least_way(const real* a, const real* b, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    cdef vr gap, negated = vr_all(0)
    for i from 0 <= i < n by LANES:
        gap = vr_sub(vr_load(a + i), vr_load(b + i))
        negated = vr_min(negated, vr_sub(vr_all(0), vr_abs(gap)))
    return -vr_least(negated)


def measure_paths(
    const int32_t[::1] starts, const int32_t[::1] neighbours, const real[::1] lengths,
    const real[:, ::1] landmarks, const Py_ssize_t[:, ::1] pairs, real[::1] out,
):
    """The length of the shortest path between each pair, in a connected graph.

    `landmarks` has each unit's distances to them, in whole packs. Consecutive pairs that start at
    one unit share a search, so that they never cost more than settling every unit once.
    """
    cdef Py_ssize_t i, j, unit, other, goal, count, source = -1, search = 0
    cdef Py_ssize_t m = landmarks.shape[0], width = landmarks.shape[1]
    cdef Arena arena = Arena()
    cdef Frontier frontier = Frontier(<Entry*>arena.take(lengths.shape[0] + 1, sizeof(Entry)), 0)
    cdef real* ways = <real*>arena.take(m, sizeof(real))
    cdef Py_ssize_t* marks = <Py_ssize_t*>arena.take(m, sizeof(Py_ssize_t))
    cdef const real* aim
    cdef real way
    with nogil:
        for i in range(pairs.shape[0]):
            if pairs[i, 0] != source:  # a mark of `search` means reached, and one more settled
                source, search, frontier.size = pairs[i, 0], search + 2, 0
                ways[source], marks[source] = 0, search
                push(&frontier, Entry(0, source))
            goal, aim = pairs[i, 1], &landmarks[pairs[i, 1], 0]
            if marks[goal] <= search:
                count, frontier.size = frontier.size, 0
                for j in range(count):
                    unit = frontier.entries[j].unit
                    if marks[unit] == search:
                        way = ways[unit] + least_way(&landmarks[unit, 0], aim, width)
                        push(&frontier, Entry(way, unit))
            while marks[goal] <= search and frontier.size:
                unit = pop(&frontier).unit
                if marks[unit] > search:
                    continue
                marks[unit] = search + 1
                for j in range(starts[unit], starts[unit + 1]):
                    other, way = neighbours[j], ways[unit] + lengths[j]
                    if marks[other] < search or (marks[other] == search and way < ways[other]):
                        ways[other], marks[other] = way, search
                        way += least_way(&landmarks[other, 0], aim, width)
                        push(&frontier, Entry(way, other))
            out[i] = ways[goal]

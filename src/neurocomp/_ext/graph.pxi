# Distances on a graph.

def count_hops(
    const Py_ssize_t[::1] starts, const int32_t[::1] neighbours, int32_t[:, ::1] hops,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Breadth-first search from each unit from `start` to `stop`; -1 where there is no path."""
    cdef Py_ssize_t source, head, tail, unit, edge, m = hops.shape[1]
    cdef Arena arena = Arena()
    cdef int32_t* queue = <int32_t*>arena.take(m, sizeof(int32_t))
    cdef int32_t* row
    with nogil:
        for source in range(start, stop):
            row = &hops[source, 0]
            memset(row, -1, m * sizeof(int32_t))
            row[source], queue[0], head, tail = 0, <int32_t>source, 0, 1
            while head < tail:
                unit = queue[head]
                head += 1
                for edge in range(starts[unit], starts[unit + 1]):
                    if row[neighbours[edge]] < 0:
                        row[neighbours[edge]] = row[unit] + 1
                        queue[tail] = neighbours[edge]
                        tail += 1

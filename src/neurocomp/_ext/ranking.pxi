# Winner-take-all for the best k: a heap with the worst of them on top.

cdef struct Entry:
    double key
    Py_ssize_t unit


cdef inline bint beats(Entry a, Entry b) noexcept nogil:
    return (a.key < b.key) | ((a.key == b.key) & (a.unit < b.unit))


cdef inline void clear_ranking(Entry* heap, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(k):
        heap[i] = Entry(INFINITY, -1)


cdef inline void replace_worst(Entry* heap, Py_ssize_t k, Entry entry) noexcept nogil:
    cdef Py_ssize_t at = 0, child = 1
    while child < k:
        child += child + 1 < k and beats(heap[child], heap[child + 1])
        if not beats(entry, heap[child]):
            break
        heap[at] = heap[child]
        at = child
        child = 2 * at + 1
    heap[at] = entry


cdef inline void offer(Entry* heap, Py_ssize_t k, double key, Py_ssize_t unit) noexcept nogil:
    """Keep the unit if it is among the best k so far. A key that is not finite never is."""
    if beats(Entry(key, unit), heap[0]):
        replace_worst(heap, k, Entry(key, unit))


cdef inline void sort_ranking(Entry* heap, Py_ssize_t k) noexcept nogil:
    """Turn the heap into a list, best first."""
    cdef Entry last
    while k > 1:
        k -= 1
        last = heap[k]
        heap[k] = heap[0]
        replace_worst(heap, k, last)

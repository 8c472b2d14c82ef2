# Ward's method on a graph. Each cluster keeps a chain of the ends of its edges; end e belongs to
# edge e // 2, and e ^ 1 is the other end.

from cpython.exc cimport PyErr_CheckSignals


cdef inline double ward_cost(
    const double[:, ::1] means, const double* sizes, Py_ssize_t a, Py_ssize_t b
) noexcept nogil:
    cdef Py_ssize_t f
    cdef vd gap, total = vd_all(0)
    cdef int n
    for f in range(0, means.shape[1], 8):
        n = <int>min(8, means.shape[1] - f)
        gap = vd_sub(vd_load_some(&means[a, f], n), vd_load_some(&means[b, f], n))
        total = vd_fma(gap, gap, total)
    return vd_sum(total) / (1 / sizes[a] + 1 / sizes[b])


def join_clusters(
    double[:, ::1] means, double[::1] sizes, Py_ssize_t[::1] ends, Py_ssize_t[:, ::1] merges
):
    """Fill `merges`, cheapest first, from a connected graph. The other arrays are overwritten."""
    cdef Py_ssize_t i, f, a, b, end, following, side, m = means.shape[0], n = ends.shape[0] // 2
    cdef Arena arena = Arena()
    cdef Frontier offers = Frontier(<Entry*>arena.take(3 * n, sizeof(Entry)), 2 * n)
    cdef double* costs = <double*>arena.take(n, sizeof(double))  # negative once an edge is gone
    cdef Py_ssize_t* heads = <Py_ssize_t*>arena.take(2 * (m + n), sizeof(Py_ssize_t))
    cdef Py_ssize_t* met = heads + m  # the last merge that had each cluster as a neighbour
    cdef Py_ssize_t* links = heads + 2 * m
    cdef Py_ssize_t chains[2]
    cdef Py_ssize_t work = 0  # rough cycles since the last look for Ctrl-C
    cdef Entry offer
    with nogil:
        memset(heads, -1, 2 * m * sizeof(Py_ssize_t))
        for end in range(2 * n):
            links[end], heads[ends[end]] = heads[ends[end]], end
        for i in range(n):
            costs[i] = ward_cost(means, &sizes[0], ends[2 * i], ends[2 * i + 1])
        for i in range(m - 1):
            if work > 50_000_000:
                with gil:
                    work = PyErr_CheckSignals()
            if offers.size >= 2 * n:  # at first, and when most offers are out of date
                offers.size = 0
                for f in range(n):
                    if costs[f] >= 0:
                        push(&offers, Entry(costs[f], f))
            offer = pop(&offers)
            while offer.key != costs[offer.unit] and offers.size:
                offer = pop(&offers)
            a, b = ends[2 * offer.unit], ends[2 * offer.unit + 1]
            merges[i, 0], merges[i, 1], met[a], met[b] = a, b, i, i
            sizes[a] += sizes[b]
            for f in range(means.shape[1]):
                means[a, f] += (means[b, f] - means[a, f]) * (sizes[b] / sizes[a])
            chains[0], chains[1], heads[a] = heads[a], heads[b], -1
            for side in range(2):
                following = chains[side]
                while following >= 0:
                    end, following = following, links[following]
                    if costs[end >> 1] < 0 or met[ends[end ^ 1]] == i:
                        costs[end >> 1] = -1
                        continue
                    ends[end], met[ends[end ^ 1]] = a, i
                    links[end], heads[a] = heads[a], end
                    costs[end >> 1] = ward_cost(means, &sizes[0], a, ends[end ^ 1])
                    push(&offers, Entry(costs[end >> 1], end >> 1))
                    work += 200 + means.shape[1]

@cython.final
cdef class Lookup(Task):
    """Fills in each row's nearest units, and their distances unless that is None.

    A row with no finite distance gets -1. The work is counted from the data, not by a clock.
    """

    cdef Index index
    cdef const real[:, ::1] rows
    cdef Py_ssize_t[:, ::1] units
    cdef double[:, ::1] distances
    cdef bint by_glance
    cdef list searches, runners  # one of each for a thread
    cdef void** addresses  # of the runners, which can be read without the GIL

    def __cinit__(self, Index index, rows, units, distances, double cost):
        self.index, self.rows, self.units, self.distances = index, rows, units, distances
        self.measure(self.rows.shape[0], cost, 2 * TILE)

    cdef int prepare(self, Py_ssize_t n_threads) except -1:
        cdef Py_ssize_t rank, k = self.units.shape[1], d = self.index.n_features
        # Turning wide rows costs more than the lanes that a large codebook would leave idle.
        self.by_glance = k == 1 and self.index.centres == NULL and not self.index.gaps and (
            d < 200 or self.index.n_units < 28
        )
        cdef Py_ssize_t n_rows = min(self.n, MOST_HELD) if self.by_glance else self.n
        self.runners = self.searches = [Search(self.index, n_rows, k) for _ in range(n_threads)]
        cdef Search first = self.searches[0]
        self.grain = first.capacity
        if self.by_glance:
            self.runners = [Glance(search) for search in self.searches]
            self.grain = MOST_HELD * (1 + 1000 // (d + 8))
        self.addresses = <void**>first.arena.take(n_threads, sizeof(void*))
        for rank in range(n_threads):
            self.addresses[rank] = <void*>self.runners[rank]
        return 0

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        cdef Py_ssize_t n
        cdef const real* rows
        cdef double* distances
        while start < stop:
            n, rows = min(self.grain, stop - start), &self.rows[start, 0]
            distances = NULL if self.distances is None else &self.distances[start, 0]
            if self.by_glance:
                (<Glance>self.addresses[rank]).run(rows, n, &self.units[start, 0], distances)
            else:
                (<Search>self.addresses[rank]).run(rows, n, &self.units[start, 0], distances)
            start += n

    def outcome(self):
        """The count of rows that got -1, and the work done."""
        cdef Search search
        cdef Py_ssize_t n_failed = 0
        cdef double work = 0
        for search in self.searches:
            n_failed, work = n_failed + search.n_failed, work + search.work
        return n_failed, work


@cython.final
cdef class Measuring(Task):
    """Fills in the distance from each numbered row to its unit."""

    cdef Index index
    cdef const real[:, ::1] rows
    cdef const Py_ssize_t[::1] numbers, units
    cdef double[::1] out

    def __cinit__(self, Index index, rows, numbers, units, out):
        self.index, self.rows, self.numbers, self.units, self.out = index, rows, numbers, units, out
        self.measure(self.numbers.shape[0], 30 + index.n_features, 1)

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        cdef Py_ssize_t i, row
        for i in range(start, stop):
            row = self.numbers[i]
            self.out[i] = sqrt(self.index.exact(&self.rows[row, 0], self.units[row]))
            self.out[i] *= 1 / self.index.gain

@cython.final
cdef class Lookup(Task):
    """Fills in each row's nearest units, and their distances unless that is None.

    `rows` is a table or a Source. A row with no finite distance gets -1.
    """

    cdef Index index
    cdef const real[:, ::1] rows
    cdef Source source
    cdef char* converted  # for each thread
    cdef Py_ssize_t[:, ::1] units
    cdef double[:, ::1] distances
    cdef bint by_glance
    cdef list searches, runners  # one of each for a thread
    cdef void** addresses  # of the runners, which can be read without the GIL

    def __cinit__(self, Index index, rows, units, distances, double cost):
        self.index, self.units, self.distances = index, units, distances
        if isinstance(rows, Source):
            self.source = rows
        else:
            self.rows = rows
        self.measure(self.units.shape[0], cost, 2 * TILE)

    cdef int prepare(self, Py_ssize_t n_threads) except -1:
        cdef Py_ssize_t rank, k = self.units.shape[1], d = self.index.n_features
        # Turning wide rows costs more than the lanes that a large codebook would leave idle.
        self.by_glance = k == 1 and self.index.centres == NULL and not self.index.gaps and (
            d < 200 or self.index.n_units < 28 or self.index.points != NULL
        )
        cdef Py_ssize_t n_rows = min(self.n, MOST_HELD) if self.by_glance else self.n
        self.runners = self.searches = [Search(self.index, n_rows, k) for _ in range(n_threads)]
        cdef Search first = self.searches[0]
        self.grain = first.capacity
        if self.by_glance:
            self.runners = [Glance(search) for search in self.searches]
            self.grain = MOST_HELD * (1 + 1000 // (d + 8))
        if self.source is not None:
            self.grain = min(self.grain, self.n)
            self.converted = <char*>first.arena.take_unzeroed(
                n_threads * self.grain, self.source.row_bytes
            )
        self.addresses = <void**>first.arena.take(n_threads, sizeof(void*))
        for rank in range(n_threads):
            self.addresses[rank] = <void*>self.runners[rank]
        return 0

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        cdef Py_ssize_t n
        cdef const real* rows
        cdef Py_ssize_t* units
        cdef double* distances
        while start < stop:
            n, units = min(self.grain, stop - start), &self.units[start, 0]
            distances = NULL if self.distances is None else &self.distances[start, 0]
            if self.source is None:
                rows = &self.rows[start, 0]
            else:
                rows = <real*>(self.converted + rank * self.grain * self.source.row_bytes)
                self.source.read(start, n, <void*>rows)
            if self.by_glance:
                (<Glance>self.addresses[rank]).run(rows, n, units, distances)
            else:
                (<Search>self.addresses[rank]).run(rows, n, units, distances)
            if self.source is not None:
                self.source.amend(rows, n, self.units.shape[1], units, distances)
            start += n

    def outcome(self):
        """The count of rows that got -1, and the work done, as counted from the data."""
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

# The edges of a gas, which age as their ends win. Each is two links, one in each end's list.

cdef struct Link:
    int32_t to, next  # links 2e and 2e + 1 make edge e; -1 ends a list


@cython.final
cdef class Edges:
    """Has room for `n_more` edges than it starts with."""

    cdef Arena arena
    cdef Link* links
    cdef Py_ssize_t* ages
    cdef int32_t* heads
    cdef int32_t n_links, unused  # `unused` heads the list of cut edges
    cdef readonly Py_ssize_t n_edges
    cdef bint has_orphans  # a unit may have no edge

    def __init__(
        self, const Py_ssize_t[:, ::1] pairs, const Py_ssize_t[::1] ages, Py_ssize_t n_units,
        Py_ssize_t n_more,
    ):
        cdef Py_ssize_t edge, room = pairs.shape[0] + n_more
        self.arena, self.unused, self.has_orphans = Arena(), -1, True
        self.links = <Link*>self.arena.take(2 * room, sizeof(Link))
        self.ages = <Py_ssize_t*>self.arena.take(room, sizeof(Py_ssize_t))
        self.heads = <int32_t*>self.arena.take(n_units, sizeof(int32_t))
        memset(self.heads, -1, n_units * sizeof(int32_t))
        for edge in range(pairs.shape[0]):
            self.add(pairs[edge, 0], pairs[edge, 1])
            self.ages[edge] = ages[edge]

    def copy_to(self, Py_ssize_t[:, ::1] pairs, Py_ssize_t[::1] ages):
        cdef Py_ssize_t edge, a, b, n = 0
        for edge in range(self.n_links // 2):
            a, b = self.links[2 * edge].to, self.links[2 * edge + 1].to
            if a >= 0:
                pairs[n, 0], pairs[n, 1], ages[n] = min(a, b), max(a, b), self.ages[edge]
                n += 1

    cdef void add(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        cdef int32_t link = self.unused
        if link < 0:
            link = self.n_links
            self.n_links += 2
        else:
            self.unused = self.links[link].next
        self.links[link] = Link(<int32_t>b, self.heads[a])
        self.links[link + 1] = Link(<int32_t>a, self.heads[b])
        self.heads[a], self.heads[b], self.ages[link >> 1] = link, link + 1, 0
        self.n_edges += 1

    cdef void cut(self, int32_t link) noexcept nogil:
        cdef int32_t side, unit, first = link & ~1
        cdef int32_t* at
        for side in range(first, first + 2):
            unit = self.links[side ^ 1].to
            at = self.heads + unit
            while at[0] != side:
                at = &self.links[at[0]].next
            at[0] = self.links[side].next
            self.has_orphans |= self.heads[unit] < 0
        self.links[first], self.unused = Link(-1, self.unused), first
        self.n_edges -= 1

    cdef inline void learn(
        self, Py_ssize_t winner, Py_ssize_t second, double max_age, real* shares, real share
    ) noexcept nogil:
        """Age the winner's edges, renew the one to `second`, and cut those that are too old.

        Any `shares` get `share` for each unit that was the winner's neighbour before that.
        """
        cdef int32_t following, link = self.heads[winner]
        cdef bint is_other, is_new = True
        while link >= 0:
            if shares != NULL:
                shares[self.links[link].to] = share
            is_other, following = self.links[link].to != second, self.links[link].next
            is_new &= is_other
            self.ages[link >> 1] = (self.ages[link >> 1] + 1) * is_other
            if self.ages[link >> 1] > max_age:
                self.cut(link)
            link = following
        if is_new:
            self.add(winner, second)

    cdef void remove_unit(self, Py_ssize_t unit, Py_ssize_t n_units) noexcept nogil:
        """Cut its edges, and move the later units down by one."""
        cdef Py_ssize_t i
        while self.heads[unit] >= 0:
            self.cut(self.heads[unit])
        for i in range(unit, n_units):
            self.heads[i] = self.heads[i + 1] if i + 1 < n_units else -1
        for i in range(self.n_links):
            self.links[i].to -= self.links[i].to > unit

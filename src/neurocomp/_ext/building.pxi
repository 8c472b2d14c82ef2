# Makes an Index from its weights.

@cython.final
cdef class Building(Task):
    """Fills an index's tiles. Its items are balls, and it is run twice if they must be sorted."""

    cdef Arena arena
    cdef Index index
    cdef Balls balls
    cdef float* points  # of all units, if they are to be sorted
    cdef float* lengths
    cdef float** rooms  # for each thread: 16 points, and `embed`'s spare

    def __cinit__(self, Index index):
        self.arena, self.index = Arena(), index

    cdef int build(self, Index earlier, Py_ssize_t n_threads) except -1:
        cdef Index index = self.index
        cdef Py_ssize_t rank, size = index.n_balls * BALL
        cdef double placing = 200 + index.stride * TILE
        self.rooms = <float**>self.arena.take(2 * n_threads, sizeof(float*))
        for rank in range(n_threads):
            self.rooms[2 * rank] = <float*>self.arena.take(TILE * index.stride, sizeof(float))
            self.rooms[2 * rank + 1] = index.make_spare(self.arena)
        self.measure(index.n_balls, BALL * index.embedding_cost() + placing, 1)
        if index.centres != NULL:
            self.points = <float*>self.arena.take(size * index.stride, sizeof(float))
            self.lengths = <float*>self.arena.take(size, sizeof(float))
            self.run(n_threads)
            self.balls = Balls(index.n_units, index.stride)
            self.balls.gather(
                self.points, index.centres, NULL if earlier is None else earlier.units, n_threads
            )
            self.measure(index.n_balls, 1000 + 3 * placing, 1)
        self.run(n_threads)
        return 0

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        cdef Py_ssize_t first, n, i, stride = self.index.stride
        cdef float* room = self.rooms[2 * rank]
        cdef float lengths[TILE]
        for first from start * BALL <= first < stop * BALL by TILE:
            n = max(0, min(TILE, self.index.n_units - first))
            if n < TILE or self.index.gaps:
                memset(room, 0, TILE * stride * sizeof(float))
            if self.points == NULL:
                self.embed(first, n, room, lengths, rank)
                for i in range(first, first + n):
                    self.index.units[i] = <int32_t>i
                self.place(first, n, room, lengths)
            elif self.balls is None:
                self.embed(first, n, self.points + first * stride, self.lengths + first, rank)
            else:
                self.fetch_members(first, n, room, lengths)
                self.place(first, n, room, lengths)
                if first % BALL:
                    self.enclose(first // BALL)

    cdef inline void fetch_members(
        self, Py_ssize_t first, Py_ssize_t n, float* points, float* lengths
    ) noexcept nogil:
        cdef Py_ssize_t i, unit, stride = self.index.stride
        for i in range(n):
            unit = self.index.units[first + i] = self.balls.members[first + i].unit
            memcpy(points + i * stride, self.points + unit * stride, stride * sizeof(float))
            lengths[i] = self.lengths[unit]

    cdef inline void embed(
        self, Py_ssize_t first, Py_ssize_t n, float* points, float* lengths, Py_ssize_t rank
    ) noexcept nogil:
        cdef const real* units = &self.index.weights[0, 0] + first * self.index.n_features
        vf_store(lengths, self.index.embed(units, n, points, self.rooms[2 * rank + 1], False))

    cdef inline void place(
        self, Py_ssize_t first, Py_ssize_t n, float* points, const float* lengths
    ) noexcept nogil:
        cdef Py_ssize_t i, ball = first // BALL, dims = self.index.dims, stride = self.index.stride
        cdef float biases[TILE]
        cdef float longest = self.index.longest[ball], residual = self.index.residuals[ball]
        vf_store(biases, vf_all(NO_UNIT))
        for i in range(n):
            biases[i] = self.index.bias(points + i * stride, lengths[i])
            longest = max(longest, lengths[i])
            residual = max(residual, points[i * stride + dims - 1])
        if self.index.points != NULL:
            memcpy(self.index.points + first * stride, points, n * stride * sizeof(float))
        self.index.longest[ball] = longest
        self.index.residuals[ball] = 0 if self.index.axes == NULL else residual
        fill_tile(lane_of(self.index.tiles, dims, first), dims, points, stride, vf_load(biases))

    cdef inline void enclose(self, Py_ssize_t ball) noexcept nogil:
        """Find the ball's centre and radius, allowing for rounding."""
        cdef float slack = self.index.slack, radius = sqrtf(self.balls.shrink(ball) + UNDERFLOW)
        cdef float* centre = self.index.centres + ball * self.index.stride
        cdef float length = vf_sum(products(centre, centre, self.index.stride))
        self.index.centre_biases[ball] = self.index.bias(centre, length)
        self.index.radii[ball] = (1 + slack) * (radius + sqrtf(slack * self.index.longest[ball]))

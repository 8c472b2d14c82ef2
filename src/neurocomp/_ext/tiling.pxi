# Sorts points into balls of 32 that are as small as a little work can make them: the tighter the
# balls, the more of them a search rules out. A point is `stride` floats, a whole number of packs.

cdef enum:
    TILE = 16
    PAIR = 2  # tiles that share a ball, and are scored at once where the registers allow
    BALL = 32


cdef struct Placed:
    float position
    int32_t unit


cdef inline vf products(const float* a, const float* b, Py_ssize_t stride) noexcept nogil:
    cdef vf total = vf_mul(vf_load(a), vf_load(b))
    cdef Py_ssize_t f
    for f from TILE <= f < stride by TILE:
        total = vf_fma(vf_load(a + f), vf_load(b + f), total)
    return total


cdef inline vf without_lane(vf scores, int lane) noexcept nogil:
    cdef vf away = vf_abs(vf_sub(vf_load(vf_numbers), vf_all(lane)))
    return vf_if_less(away, vf_all(1), vf_all(FLT_MAX), scores)


cdef inline int lowest_lane(vf scores) noexcept nogil:
    return lowest_bit(vf_at_most(scores, vf_all(vf_least(scores))))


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


@cython.final
cdef class Balls(Task):
    """As a task, its items are the two halves of the points."""

    cdef Arena arena
    cdef const float* points
    cdef Py_ssize_t n_points, n_balls, stride, middle
    cdef Placed* members  # ball after ball
    cdef float* centres
    cdef float* spares  # three points for each half

    def __cinit__(self, Py_ssize_t n_points, Py_ssize_t stride):
        self.arena, self.n_points, self.stride = Arena(), n_points, stride
        self.n_balls = round_up(n_points, BALL) // BALL
        self.members = <Placed*>self.arena.take(n_points, sizeof(Placed))
        self.spares = <float*>self.arena.take(6 * stride, sizeof(float))

    cdef int gather(
        self, const float* points, float* centres, const int32_t* order, Py_ssize_t n_threads
    ) except -1:
        """Sort the members, or mend an `order` that once was good, and find the balls' means."""
        cdef Py_ssize_t i, ball
        self.points, self.centres = points, centres
        for i in range(self.n_points):
            self.members[i].unit = <int32_t>i if order == NULL else order[i]
        if order == NULL and self.n_balls > 1:
            self.middle = self.bisect(self.members, self.n_points, self.spares)
            self.measure(2, self.n_points * (50 + self.stride), 1)
            self.run(n_threads)
        with nogil:
            for ball in range(self.n_balls):
                self.centre_on_mean(ball)
            for i in range(3 if order == NULL else 1):
                for ball in range(self.n_balls):
                    self.trade(ball)
        return 0

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        if start == 0:
            self.sort(self.members, self.middle, self.spares)
        if stop == 2:
            self.sort(
                self.members + self.middle, self.n_points - self.middle,
                self.spares + 3 * self.stride,
            )

    cdef inline const float* point(self, Placed member) noexcept nogil:
        return self.points + member.unit * self.stride

    cdef inline Py_ssize_t size(self, Py_ssize_t ball) noexcept nogil:
        return min(BALL, self.n_points - ball * BALL)

    cdef inline void find_mean(
        self, const Placed* members, Py_ssize_t n, float* mean
    ) noexcept nogil:
        cdef Py_ssize_t f, i
        cdef vf total
        for f from 0 <= f < self.stride by TILE:
            total = vf_all(0)
            for i in range(n):
                total = vf_add(total, vf_load(self.point(members[i]) + f))
            vf_store(mean + f, vf_mul(total, vf_all(<float>1 / n)))

    cdef inline void centre_on_mean(self, Py_ssize_t ball) noexcept nogil:
        cdef float* centre = self.centres + ball * self.stride
        self.find_mean(self.members + ball * BALL, self.size(ball), centre)

    cdef inline vf against(
        self, const float** points, const float* other, bint by_gap
    ) noexcept nogil:
        """16 points' squared distances from another, or their products with it."""
        cdef vf totals[TILE]
        cdef vf x, y
        cdef Py_ssize_t f, i
        for i in range(TILE):
            totals[i] = vf_all(0)
        for f from 0 <= f < self.stride by TILE:
            y = vf_load(other + f)
            for i in range(TILE):
                x = vf_sub(vf_load(points[i] + f), y) if by_gap else vf_load(points[i] + f)
                totals[i] = vf_fma(x, x if by_gap else y, totals[i])
        return vf_sums(totals)

    cdef inline vf members_against(
        self, const Placed* members, Py_ssize_t n, const float* other, bint by_gap
    ) noexcept nogil:
        """Lanes beyond `n` repeat the last member."""
        cdef const float* points[TILE]
        cdef Py_ssize_t i
        for i in range(TILE):
            points[i] = self.point(members[min(i, n - 1)])
        return self.against(points, other, by_gap)

    cdef Placed farthest(
        self, const Placed* members, Py_ssize_t n, const float* centre
    ) noexcept nogil:
        cdef Py_ssize_t first, chosen = 0
        cdef vf gaps
        cdef float gap, widest = 0
        for first from 0 <= first < n by TILE:
            gaps = vf_sub(vf_all(0), self.members_against(members + first, n - first, centre, True))
            gap = -vf_least(gaps)
            chosen = first + lowest_lane(gaps) if gap > widest else chosen
            widest = max(gap, widest)
        return Placed(widest, members[chosen].unit)

    cdef float line_up(
        self, Placed* members, Py_ssize_t n, const float* start, const float* end, float* axis
    ) noexcept nogil:
        """Place the members along the line from `start` to `end`; return where its middle is."""
        cdef Py_ssize_t first, i, stride = self.stride
        cdef float positions[TILE]
        for i from 0 <= i < stride by TILE:
            vf_store(axis + i, vf_sub(vf_load(end + i), vf_load(start + i)))
        for first from 0 <= first < n by TILE:
            vf_store(positions, self.members_against(members + first, n - first, axis, False))
            for i in range(min(TILE, n - first)):
                members[first + i].position = positions[i]
        return vf_sum(vf_add(products(start, axis, stride), products(end, axis, stride))) / 2

    cdef Py_ssize_t bisect(self, Placed* members, Py_ssize_t n, float* spares) noexcept nogil:
        """Split in two by 2-means on a sample, at a whole number of balls; return where."""
        cdef Placed sample[2 * BALL]
        cdef Py_ssize_t i, cut, count = min(n, 2 * BALL)
        cdef float* start = spares
        cdef float* end = spares + self.stride
        cdef float* axis = spares + 2 * self.stride
        cdef float middle
        for i in range(count):
            sample[i] = members[i * n // count]
        self.find_mean(sample, count, start)
        self.line_up(sample, count, start, self.point(self.farthest(sample, count, start)), axis)
        middle = vf_sum(products(start, axis, self.stride))
        for i in range(3):
            cut = min(count - 1, max(1, partition(sample, count, middle, False)))
            self.find_mean(sample, cut, start)
            self.find_mean(sample + cut, count - cut, end)
            middle = self.line_up(sample, count if i < 2 else 0, start, end, axis)
        self.line_up(members, n, start, end, axis)
        cut = min(max(partition(members, n, middle, False), n // 8), n - n // 8)
        cut = min(max(BALL, (cut + BALL // 2) // BALL * BALL), (n - 1) // BALL * BALL)
        split_at(members, n, cut)
        return cut

    cdef void sort(self, Placed* members, Py_ssize_t n, float* spares) noexcept nogil:
        cdef Py_ssize_t cut
        if n > BALL:
            cut = self.bisect(members, n, spares)
            self.sort(members, cut, spares)
            self.sort(members + cut, n - cut, spares)

    cdef Py_ssize_t nearest_other(self, Py_ssize_t ball, const float* point) noexcept nogil:
        """Among the balls listed close to this one, which are mostly close in space."""
        cdef const float* centres[TILE]
        cdef Py_ssize_t first, i, other = ball, last = min(self.n_balls, ball + 96) - 1
        cdef float gap, narrowest = FLT_MAX
        cdef vf gaps
        for first from max(0, ball - 96) <= first <= last by TILE:
            for i in range(TILE):
                centres[i] = self.centres + min(first + i, last) * self.stride
            gaps = without_lane(self.against(centres, point, True), <int>(ball - first))
            gaps = vf_if_less(vf_all(last - first), vf_load(vf_numbers), vf_all(FLT_MAX), gaps)
            gap = vf_least(gaps)
            other = first + lowest_lane(gaps) if gap < narrowest else other
            narrowest = min(gap, narrowest)
        return other

    cdef void trade(self, Py_ssize_t ball) noexcept nogil:
        """Share members anew with the ball that is nearest to this one's worst outlier."""
        cdef Placed pooled[2 * BALL]
        cdef Py_ssize_t n = self.size(ball), stride = self.stride
        cdef const float* centre = self.centres + ball * stride
        cdef Placed outlier = self.farthest(self.members + ball * BALL, n, centre)
        cdef Py_ssize_t other = self.nearest_other(ball, self.point(outlier))
        if other == ball:
            return
        memcpy(pooled, self.members + ball * BALL, n * sizeof(Placed))
        memcpy(pooled + n, self.members + other * BALL, self.size(other) * sizeof(Placed))
        self.line_up(
            pooled, n + self.size(other), centre, self.centres + other * stride, self.spares
        )
        split_at(pooled, n + self.size(other), n)
        memcpy(self.members + ball * BALL, pooled, n * sizeof(Placed))
        memcpy(self.members + other * BALL, pooled + n, self.size(other) * sizeof(Placed))
        self.centre_on_mean(ball)
        self.centre_on_mean(other)

    cdef float shrink(self, Py_ssize_t ball) noexcept nogil:
        """Edge the centre toward the smallest enclosing ball's; return the squared radius."""
        cdef const Placed* members = self.members + ball * BALL
        cdef float* centre = self.centres + ball * self.stride
        cdef const float* outlier
        cdef Py_ssize_t step, f
        cdef vf at
        for step in range(5, 12):
            outlier = self.point(self.farthest(members, self.size(ball), centre))
            for f from 0 <= f < self.stride by TILE:
                at = vf_load(centre + f)
                at = vf_fma(vf_sub(vf_load(outlier + f), at), vf_all(1.0 / step), at)
                vf_store(centre + f, at)
        return self.farthest(members, self.size(ball), centre).position

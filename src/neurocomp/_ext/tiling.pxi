# Sorts points into balls of 32 that are as small as a little work can make them: the tighter the
# balls, the more of them a search rules out. A point is `stride` floats, a whole number of packs.

cdef enum:
    TILE = 16
    PAIR = 2  # tiles that share a ball, and are scored at once where the registers allow
    BALL = 32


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
cdef class Balls:
    cdef Arena arena
    cdef const float* points
    cdef Py_ssize_t n_points, n_balls, stride
    cdef Placed* members  # ball after ball
    cdef float* centres
    cdef float* ends  # two spare points
    cdef float* axis

    def __cinit__(self, Py_ssize_t n_points, Py_ssize_t stride):
        self.arena, self.n_points, self.stride = Arena(), n_points, stride
        self.n_balls = round_up(n_points, BALL) // BALL
        self.members = <Placed*>self.arena.take(n_points, sizeof(Placed))
        self.ends = <float*>self.arena.take(3 * stride, sizeof(float))
        self.axis = self.ends + 2 * stride

    cdef void gather(self, const float* points, float* centres, float* radii) noexcept nogil:
        """Order the members, and find each ball's centre and squared radius."""
        cdef Py_ssize_t i, ball
        self.points, self.centres = points, centres
        for i in range(self.n_points):
            self.members[i].unit = <int32_t>i
        self.bisect(self.members, self.n_points)
        for ball in range(self.n_balls):
            self.centre_on_mean(ball)
        for i in range(3 if self.n_balls > 1 else 0):
            for ball in range(self.n_balls):
                self.trade(ball)
        for ball in range(self.n_balls):
            radii[ball] = self.shrink(ball)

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

    cdef inline Placed farthest(
        self, const Placed* members, Py_ssize_t n, const float* centre
    ) noexcept nogil:
        cdef Py_ssize_t i, chosen = 0
        cdef float gap, widest = 0
        for i in range(n):
            gap = squared_gap(self.point(members[i]), centre, self.stride)
            chosen = i if gap > widest else chosen
            widest = max(gap, widest)
        return Placed(widest, members[chosen].unit)

    cdef inline float line_up(
        self, Placed* members, Py_ssize_t n, const float* start, const float* end
    ) noexcept nogil:
        """Place the members along the line from `start` to `end`; return where its middle is."""
        cdef Py_ssize_t i, stride = self.stride
        for i from 0 <= i < stride by TILE:
            vf_store(self.axis + i, vf_sub(vf_load(end + i), vf_load(start + i)))
        for i in range(n):
            members[i].position = dot_floats(self.point(members[i]), self.axis, stride)
        return (dot_floats(start, self.axis, stride) + dot_floats(end, self.axis, stride)) / 2

    cdef void bisect(self, Placed* members, Py_ssize_t n) noexcept nogil:
        """Split in two by 2-means on a sample, at a whole number of balls, and go on in each."""
        cdef Placed sample[2 * BALL]
        cdef Py_ssize_t i, cut, count = min(n, 2 * BALL)
        cdef float* start = self.ends
        cdef float* end = self.ends + self.stride
        cdef float middle
        if n <= BALL:
            return
        for i in range(count):
            sample[i] = members[i * n // count]
        self.find_mean(sample, count, start)
        self.line_up(sample, count, start, self.point(self.farthest(sample, count, start)))
        middle = dot_floats(start, self.axis, self.stride)
        for i in range(3):
            cut = min(count - 1, max(1, partition(sample, count, middle, False)))
            self.find_mean(sample, cut, start)
            self.find_mean(sample + cut, count - cut, end)
            middle = self.line_up(sample, count if i < 2 else 0, start, end)
        self.line_up(members, n, start, end)
        cut = min(max(partition(members, n, middle, False), n // 8), n - n // 8)
        cut = min(max(BALL, (cut + BALL // 2) // BALL * BALL), (n - 1) // BALL * BALL)
        split_at(members, n, cut)
        self.bisect(members, cut)
        self.bisect(members + cut, n - cut)

    cdef void trade(self, Py_ssize_t ball) noexcept nogil:
        """Share members anew with the ball that is nearest to this one's worst outlier."""
        cdef Placed pooled[2 * BALL]
        cdef Py_ssize_t i, other = ball, n = self.size(ball), stride = self.stride
        cdef const float* centre = self.centres + ball * stride
        cdef const float* outlier = self.point(self.farthest(self.members + ball * BALL, n, centre))
        cdef float gap, narrowest = FLT_MAX
        for i in range(max(0, ball - 100), min(self.n_balls, ball + 100)):
            gap = squared_gap(outlier, self.centres + i * stride, stride) if i != ball else FLT_MAX
            other = i if gap < narrowest else other
            narrowest = min(gap, narrowest)
        if other == ball:
            return
        memcpy(pooled, self.members + ball * BALL, n * sizeof(Placed))
        memcpy(pooled + n, self.members + other * BALL, self.size(other) * sizeof(Placed))
        self.line_up(pooled, n + self.size(other), centre, self.centres + other * stride)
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

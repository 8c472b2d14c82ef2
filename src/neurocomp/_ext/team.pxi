# Threads that share one online run, each sweeping its own tiles. They meet at every step, which
# is too often to sleep, so they spin. If the machine is too busy for that, they give up together.

cdef enum:
    PATIENCE = 400_000  # looks at a teammate's note, about 0.1 ms, before a wait counts as a stall


cdef struct Note:
    Entry entry
    Py_ssize_t meeting
    Py_ssize_t wants_out
    char _own_cache_line[96]


@cython.final
cdef class Team:
    """Its members leave together after `n_meetings`, of which a step has one or a few."""

    cdef Arena arena
    cdef readonly Py_ssize_t size
    cdef Py_ssize_t n_meetings, disbanded
    cdef Note* notes  # two for each member, as one may be a meeting ahead of another

    def __init__(self, Py_ssize_t size, Py_ssize_t n_meetings):
        self.arena, self.size, self.n_meetings = Arena(), size, n_meetings
        self.notes = <Note*>self.arena.take(2 * size, sizeof(Note))

    def disband(self):
        """Release the members that wait for one that will never come."""
        publish(&self.disbanded, 1)


cdef struct Member:
    Note* notes
    Py_ssize_t* disbanded
    Py_ssize_t rank, size, last_meeting, meeting, n_stalls
    bint leaving  # agreed by all at the last meeting


cdef inline Member join(Team team, Py_ssize_t rank) noexcept:
    return Member(team.notes, &team.disbanded, rank, team.size, team.n_meetings, 0, 0, False)


cdef inline Entry best_of_team(Member* me, Entry best) noexcept nogil:
    """The best of the entries that the members bring. `me` is NULL for a thread on its own."""
    cdef Py_ssize_t rank, looks
    cdef Note* note
    if me == NULL:
        return best
    me.meeting += 1
    me.leaving |= me.meeting == me.last_meeting
    if me.size == 1:
        return best
    note = me.notes + 2 * me.rank + (me.meeting & 1)
    note.entry, note.wants_out = best, me.n_stalls > 8 + me.meeting // 256
    publish(&note.meeting, me.meeting)
    for rank in range(me.size):
        note, looks = me.notes + 2 * rank + (me.meeting & 1), 0
        while observe(&note.meeting) != me.meeting:
            looks += 1
            if looks >= PATIENCE:
                me.n_stalls += looks == PATIENCE
                sched_yield()
                if observe(me.disbanded):
                    return Entry(INFINITY, -1)
        best = note.entry if beats(note.entry, best) else best
        me.leaving |= note.wants_out
    return best

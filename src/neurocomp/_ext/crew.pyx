"""Threads that share out the pieces of a task. Work is counted in rough processor cycles.

Waking a thread takes as long as a small task, so one that runs out of work stays awake for about
0.2 ms, and tasks written in Cython change hands without the GIL.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock, PyThread_type_lock,
)
from libc.stdlib cimport free, malloc

import os
import threading

cdef extern from * nogil:
    """
    #ifdef _WIN32
    #include <time.h>
    static double seconds(void)
        { struct timespec t; timespec_get(&t, TIME_UTC); return t.tv_sec + t.tv_nsec / 1e9; }
    #else
    #include <sys/time.h>
    static double seconds(void)
        { struct timeval now; gettimeofday(&now, NULL); return now.tv_sec + now.tv_usec / 1e6; }
    #endif
    """
    double seconds()

cpdef enum:
    SHORTEST_PIECE = 30_000
    SHORTEST_CALL = 500_000  # a piece that takes the GIL may have to sleep for it
    LONGEST_PIECE = 60_000_000  # Ctrl-C is noticed between pieces

cdef double PATIENCE = 2e-4  # seconds


cdef enum:
    QUIET
    RUNG
    SLEEPER


@cython.final
cdef class Bell:
    """One thread rings, and one waits."""

    cdef Py_ssize_t state
    cdef PyThread_type_lock lock

    def __cinit__(self):
        self.lock = PyThread_allocate_lock()
        if self.lock == NULL:
            raise MemoryError
        PyThread_acquire_lock(self.lock, WAIT_LOCK)

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    cdef void ring(self) noexcept nogil:
        if not swap_if(&self.state, QUIET, RUNG):
            publish(&self.state, RUNG)
            PyThread_release_lock(self.lock)

    cdef bint silence(self) noexcept nogil:
        """Take the ring, unless the other thread has."""
        return observe(&self.state) == RUNG and swap_if(&self.state, RUNG, QUIET)

    cdef void wait(self) noexcept nogil:
        cdef double since = seconds()
        while not self.silence():
            if 0 <= seconds() - since < PATIENCE:
                sched_yield()
            elif swap_if(&self.state, QUIET, SLEEPER):
                PyThread_acquire_lock(self.lock, WAIT_LOCK)
                since = seconds()


@cython.final
cdef class Helper:
    cdef Bell called, done
    cdef Task task
    cdef Py_ssize_t rank

    def __init__(self):
        self.called, self.done = Bell(), Bell()
        threading.Thread(target=self.serve, name="neurocomp", daemon=True).start()

    def serve(self):
        with nogil:
            while True:
                self.called.wait()
                self.task.work_through(self.rank)
                self.done.ring()


cdef list idle = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=idle.clear)


cdef list hire(Py_ssize_t count):
    cdef list helpers = []
    try:
        while len(helpers) < count:
            helpers.append(idle.pop() if idle else Helper())
    except RuntimeError:  # no more threads can start, as when the interpreter is closing
        pass
    return helpers


cdef class Task:
    """Work on `n` items, of `cost` cycles each, in pieces that begin at a `multiple`.

    The edges of the pieces depend on the thread count, so a task's results must not.
    """

    cdef void measure(self, Py_ssize_t n, double cost, Py_ssize_t multiple) noexcept:
        self.n, self.cost, self.shortest = n, max(cost, 1), SHORTEST_PIECE
        self.multiple = self.grain = multiple

    cdef int prepare(self, Py_ssize_t n_threads) except -1:
        """Make whatever each thread needs for itself."""
        return 0

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        pass

    cdef void finish(self) noexcept nogil:
        pass

    cdef void fail(self, error) noexcept:
        if self.error is None:
            self.error = error
        publish(&self.is_over, True)

    cdef Py_ssize_t take(self, Share* share, Py_ssize_t* stop) noexcept nogil:
        """Claim a share's next piece; return its start, or -1."""
        cdef Py_ssize_t start = observe(&share.start), size
        cdef double work
        while start < share.stop and not observe(&self.is_over):
            # Pieces shrink toward the end, so that the threads finish together.
            work = (share.stop - start) * self.cost / (1 if self.n_threads == 1 else 2)
            work = min(max(work, self.shortest), <double>LONGEST_PIECE)
            size = self.multiple * (1 + <Py_ssize_t>(work / self.cost / self.multiple))
            stop[0] = min(start + size, share.stop)
            if swap_if(&share.start, start, stop[0]):
                return start
            start = observe(&share.start)
        return -1

    cdef void work_through(self, Py_ssize_t rank) noexcept nogil:
        """Its own share first, which the last task may have left in its cache; then the others'."""
        cdef Py_ssize_t start, stop, turn = 0
        cdef double unchecked = 0
        while turn < self.n_threads:
            start = self.take(self.shares + (rank + turn) % self.n_threads, &stop)
            if start < 0:
                turn += 1
                continue
            self.do(start, stop, rank)
            unchecked += (stop - start) * self.cost
            if rank == 0 and unchecked > LONGEST_PIECE:
                unchecked = 0
                with gil:
                    try:
                        PyErr_CheckSignals()
                    except BaseException as error:
                        self.fail(error)

    cpdef run(self, Py_ssize_t n_threads):
        """Do all of the task, on the calling thread and on others."""
        cdef Helper helper
        cdef Py_ssize_t rank, stop, n_steps = (self.n + self.multiple - 1) // self.multiple
        cdef list helpers = hire(min(n_threads, n_steps) - 1)
        try:
            self.n_threads = n_threads = len(helpers) + 1
            self.is_over, self.shares = False, <Share*>malloc(n_threads * sizeof(Share))
            if self.shares == NULL:
                raise MemoryError
            for rank in range(n_threads):
                self.shares[rank].start = n_steps * rank // n_threads * self.multiple
                stop = n_steps * (rank + 1) // n_threads * self.multiple
                self.shares[rank].stop = min(self.n, stop)
            self.prepare(n_threads)
            for rank, helper in enumerate(helpers, 1):
                helper.task, helper.rank = self, rank
                helper.called.ring()
            with nogil:
                self.work_through(0)
            for helper in helpers:
                if not helper.called.silence():
                    with nogil:
                        helper.done.wait()
                helper.task = None
        finally:
            free(self.shares)
            idle.extend(reversed(helpers))
        error, self.error = self.error, None
        if error is not None:
            raise error
        with nogil:
            self.finish()


cdef class Call(Task):
    """Calls `function(start, stop)` for each piece."""

    cdef object function

    def __init__(self, function, Py_ssize_t n, double cost, Py_ssize_t multiple):
        self.measure(n, cost, multiple)
        self.function, self.shortest = function, SHORTEST_CALL

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        with gil:
            try:
                self.function(start, stop)
            except BaseException as error:
                self.fail(error)


@cython.final
cdef class Together(Call):
    """Makes `n` calls that wait for each other, or none if there are too few threads for that.

    `release()` must free the others when one has failed.
    """

    cdef object release

    def __init__(self, function, Py_ssize_t n, release):
        Call.__init__(self, function, n, 2.0 * LONGEST_PIECE, 1)
        self.release = release

    cdef int prepare(self, Py_ssize_t n_threads) except -1:
        self.is_over = n_threads < self.n
        return 0

    cdef void fail(self, error) noexcept:
        Call.fail(self, error)
        self.release()


@cython.final
cdef class Chain(Task):
    """Two tasks on the same items, taken in turns while those are in the cache."""

    cdef Task first, second

    def __init__(self, Task first, Task second):
        self.measure(second.n, first.cost + second.cost, second.multiple)
        self.first, self.second = first, second

    cdef int prepare(self, Py_ssize_t n_threads) except -1:
        self.first.prepare(n_threads)
        return self.second.prepare(n_threads)

    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil:
        cdef Py_ssize_t end
        while start < stop:
            end = min(stop, start + self.first.grain)
            self.first.do(start, end, rank)
            self.second.do(start, end, rank)
            start = end

    cdef void finish(self) noexcept nogil:
        self.first.finish()
        self.second.finish()


cdef class Source:
    """Rows that a search converts as it goes. The two may be kernels of different float types."""

    cdef void read(self, Py_ssize_t start, Py_ssize_t n, void* out) noexcept nogil:
        pass

    cdef void amend(
        self, const void* rows, Py_ssize_t n, Py_ssize_t k, Py_ssize_t* units, double* distances
    ) noexcept nogil:
        """Turn the answers for the converted `rows` into those for the rows as they were."""

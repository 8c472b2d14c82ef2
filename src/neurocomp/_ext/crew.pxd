cdef extern from * nogil:
    """
    #ifdef _WIN32
    #include <windows.h>
    #define observe(p) ReadAcquire64(p)
    #define publish(p, value) WriteRelease64(p, value)
    #define swap_if(p, old, new) (InterlockedCompareExchange64(p, new, old) == (old))
    #define sched_yield SwitchToThread
    #else
    #include <sched.h>
    #define observe(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
    #define publish(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)
    #define swap_if(p, old, new) __sync_bool_compare_and_swap(p, old, new)
    #endif
    """
    Py_ssize_t observe(Py_ssize_t* p)
    void publish(Py_ssize_t* p, Py_ssize_t value)
    bint swap_if(Py_ssize_t* p, Py_ssize_t old, Py_ssize_t new)
    int sched_yield()


cdef struct Share:
    Py_ssize_t start, stop
    char _own_cache_line[112]


cdef class Task:
    cdef readonly Py_ssize_t n, multiple
    cdef readonly double cost
    cdef Py_ssize_t grain  # how many items it works on at once
    cdef Py_ssize_t n_threads, is_over
    cdef Share* shares
    cdef double shortest
    cdef object error

    cdef void measure(self, Py_ssize_t n, double cost, Py_ssize_t multiple) noexcept
    cdef int prepare(self, Py_ssize_t n_threads) except -1
    cdef void do(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t rank) noexcept nogil
    cdef void finish(self) noexcept nogil
    cdef void fail(self, error) noexcept
    cdef Py_ssize_t take(self, Share* share, Py_ssize_t* stop) noexcept nogil
    cdef void work_through(self, Py_ssize_t rank) noexcept nogil
    cpdef run(self, Py_ssize_t n_threads)


cdef class Source:
    cdef Py_ssize_t n_rows, row_bytes

    cdef void read(self, Py_ssize_t start, Py_ssize_t n, void* out) noexcept nogil
    cdef void amend(
        self, const void* rows, Py_ssize_t n, Py_ssize_t k, Py_ssize_t* units, double* distances
    ) noexcept nogil

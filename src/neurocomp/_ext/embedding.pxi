# One row at a time, with no allocation: the functions behind neurocomp.h and `Codebook.winner`.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
from cpython.pycapsule cimport PyCapsule_GetContext, PyCapsule_New, PyCapsule_SetContext
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdint cimport int64_t

from neurocomp.capi cimport NEUROCOMP_ABI_VERSION, NEUROCOMP_CAPSULE, neurocomp_map

ctypedef int64_t (*FindDoubles)(const neurocomp_map*, const double*, double*) noexcept nogil
ctypedef int64_t (*FindFloats)(const neurocomp_map*, const float*, double*) noexcept nogil

cdef enum:
    STACK_KEYS = 1024
    STACK_FEATURES = 4096


@cython.final
cdef class Finder:
    """Finds one row's winner, with all scratch on the stack. Float32 builds are Euclidean only."""

    cdef Arena arena
    cdef Layer layer
    cdef const real[:, ::1] weights
    cdef double* factors

    def __init__(self, Layer layer, const real[:, ::1] weights, const double[::1] factors):
        cdef Py_ssize_t f
        self.arena, self.layer, self.weights = Arena(), layer, weights
        self.factors = <double*>self.arena.take(layer.n_features, sizeof(double))
        for f in range(layer.n_features):
            self.factors[f] = factors[f] * layer.gain

    cdef inline int64_t find(self, const real* x, double* distance) noexcept nogil:
        cdef real keys[STACK_KEYS]
        cdef Sweep sweep = self.layer.share_of_sweep(0, 1)
        cdef Py_ssize_t first, n_tiles = sweep.stop
        cdef Entry best = Entry(INFINITY, -1), found
        cdef bint needs_distances = distance != NULL or n_tiles * LANES > STACK_KEYS
        if not all_finite(x, self.layer.n_features):
            return -1
        sweep.x = x
        for first from 0 <= first < n_tiles by STACK_KEYS // LANES:
            sweep.first, sweep.stop = first, min(first + STACK_KEYS // LANES, n_tiles)
            sweep.keys = keys - first * LANES
            self.layer.run(&sweep)
            if self.layer.metric == EUCLIDEAN:
                self.settle(&sweep, &best)
                continue
            found = self.layer.winner(&sweep, NULL)
            if self.layer.metric == COSINE and found.unit >= 0 and needs_distances:
                found.key = self.layer.cosine_distance(&sweep, found.unit)
            offer(&best, 1, found.key, found.unit)
        if distance != NULL:
            distance[0] = best.key
            if self.layer.metric == EUCLIDEAN:
                distance[0] = self.layer.distance(best.key)
        return best.unit

    cdef inline void measure(self, const real* x, Py_ssize_t unit, Entry* best) noexcept nogil:
        cdef Py_ssize_t d = self.layer.n_features
        offer(best, 1, squared_distance(x, &self.weights[unit, 0], self.factors, d, False), unit)

    cdef inline void settle(self, const Sweep* sweep, Entry* best) noexcept nogil:
        """The keys were summed in another order or precision, so the close calls are measured."""
        cdef Entry lowest = lowest_key(sweep.keys, sweep.first, sweep.stop)
        cdef Py_ssize_t first, unit
        cdef double growth = 1 + (self.layer.n_features + 8) * EPSILON
        cdef unsigned close
        if lowest.unit >= 0 and lowest.key > best.key * growth + 1e3 * TINY:
            return
        if lowest.unit >= 0:
            self.measure(sweep.x, lowest.unit, best)
        cdef vr limit = vr_all(<real>(best.key * growth + 1e3 * TINY))
        for first from sweep.first * LANES <= first < sweep.stop * LANES by LANES:
            close = vr_at_most(vr_load(sweep.keys + first), limit)
            while close:
                unit = first + lowest_bit(close)
                close &= close - 1
                if unit != lowest.unit and unit < self.layer.n_units:
                    self.measure(sweep.x, unit, best)


cdef int64_t find_in_finder(
    const neurocomp_map* map, const real* x, double* distance
) noexcept nogil:
    return (<Finder>map.context[REAL_BITS == 32]).find(x, distance)


@cython.final
cdef class Learner:
    """Kohonen's rule, a step a call. Float64 builds only."""

    cdef Arena arena
    cdef Layer layer
    cdef Neighbourhood neighbourhood
    cdef real* row
    cdef readonly Py_ssize_t n_steps

    def __init__(self, Layer layer, Neighbourhood neighbourhood):
        self.arena, self.layer, self.neighbourhood = Arena(), layer, neighbourhood
        self.row = <real*>self.arena.take(layer.n_features, sizeof(real))

    cdef inline const real* widen(self, const float* x) noexcept nogil:
        cdef Py_ssize_t f
        for f in range(self.layer.n_features):
            self.row[f] = x[f]
        return self.row

    cdef int64_t step(self, const real* x, double rate, double* distance) noexcept nogil:
        cdef Sweep sweep = self.layer.share_of_sweep(0, 1)
        cdef Entry winner
        if not (0 <= rate <= 1 and all_finite(x, self.layer.n_features)):
            return -1
        sweep.x = x
        self.layer.run(&sweep)
        winner = self.layer.winner(&sweep, NULL)
        if distance != NULL:
            distance[0] = winner.key
        if rate and winner.unit >= 0:
            self.neighbourhood.fill(winner.unit, 0, self.layer.n_units)
            sweep.target, sweep.shares, sweep.rate = x, self.neighbourhood.shares, <real>rate
            self.layer.run(&sweep)
            self.n_steps += 1
        return winner.unit


cdef int64_t find_in_learner(
    const neurocomp_map* map, const double* x, double* distance
) noexcept nogil:
    return (<Learner>map.context[0]).step(<const real*>x, 0, distance)


cdef int64_t update(const neurocomp_map* map, const double* x, double rate) noexcept nogil:
    return (<Learner>map.context[0]).step(<const real*>x, rate, NULL)


cdef int64_t update_widened(const neurocomp_map* map, const float* x, double rate) noexcept nogil:
    return update(map, <const double*>(<Learner>map.context[0]).widen(x), rate)


cdef int64_t find_widened(
    const neurocomp_map* map, const float* x, double* distance
) noexcept nogil:
    cdef double stack[STACK_FEATURES]
    cdef double* row = stack
    cdef int64_t f, unit
    stack[0] = 0
    if map.n_features > STACK_FEATURES:
        row = <double*>calloc(map.n_features, sizeof(double))
    if row == NULL:
        return -1
    for f in range(map.n_features):
        row[f] = x[f]
    unit = map.winner_f64(map, row, distance)
    if row != stack:
        free(row)
    return unit


cdef void release_owner(object capsule) noexcept:
    Py_DECREF(<object>PyCapsule_GetContext(capsule))


def finder_function():
    return <size_t>find_in_finder


@cython.final
cdef class Port:
    """The table of functions over a Finder or a Learner. Float64 builds only.

    A float32 build's Finder, with its `finder_function()`, serves float32 rows without widening.
    """

    cdef neurocomp_map map
    cdef tuple owned

    def __init__(self, wide, narrow=None, size_t narrow_function=0):
        cdef Layer layer = (<Finder>wide).layer if type(wide) is Finder else (<Learner?>wide).layer
        self.owned = wide, narrow
        self.map.version, self.map.size = NEUROCOMP_ABI_VERSION, sizeof(neurocomp_map)
        self.map.n_units, self.map.n_features = layer.n_units, layer.n_features
        self.map.context[0], self.map.context[1] = <void*>wide, <void*>narrow
        self.map.winner_f64, self.map.winner_f32 = <FindDoubles>find_in_finder, find_widened
        if narrow is not None:
            self.map.winner_f32 = <FindFloats>narrow_function
        if type(wide) is Learner:
            self.map.winner_f64 = find_in_learner
            self.map.update_f64, self.map.update_f32 = update, update_widened

    def capsule(self):
        capsule = PyCapsule_New(&self.map, NEUROCOMP_CAPSULE, release_owner)
        Py_INCREF(self)
        PyCapsule_SetContext(capsule, <void*>self)
        return capsule

    cdef inline Py_ssize_t call(self, x, double rate, bint learn):
        """-1 also if `x` is not a contiguous row of floats, for the caller to sort out."""
        cdef Py_buffer row
        cdef Py_ssize_t unit = -1
        cdef char kind
        try:
            PyObject_GetBuffer(x, &row, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
        except (BufferError, TypeError, ValueError):
            return -1
        kind = row.format[0] if row.ndim == 1 and row.shape[0] == self.map.n_features else 0
        if kind == b"d" and learn:
            unit = self.map.update_f64(&self.map, <double*>row.buf, rate)
        elif kind == b"f" and learn:
            unit = self.map.update_f32(&self.map, <float*>row.buf, rate)
        elif kind == b"d":
            unit = self.map.winner_f64(&self.map, <double*>row.buf, NULL)
        elif kind == b"f":
            unit = self.map.winner_f32(&self.map, <float*>row.buf, NULL)
        PyBuffer_Release(&row)
        return unit

    def winner(self, x, /):
        return self.call(x, 0, False)

    def update(self, x, double rate, /):
        return self.call(x, rate, True)

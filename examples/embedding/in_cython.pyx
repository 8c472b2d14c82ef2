"""A GIL-free loop over neurocomp's functions, in Cython."""

from neurocomp.capi cimport neurocomp_map, neurocomp_open


def label(capsule, const float[:, ::1] rows, long long[::1] units):
    cdef const neurocomp_map* book = neurocomp_open(capsule)
    cdef Py_ssize_t i
    if rows.shape[1] != book.n_features or units.shape[0] != rows.shape[0]:
        raise ValueError("The shapes do not fit the map.")
    with nogil:
        for i in range(rows.shape[0]):
            units[i] = book.winner_f32(book, &rows[i, 0], NULL)


def learn(capsule, const float[:, ::1] rows, double rate):
    cdef const neurocomp_map* live = neurocomp_open(capsule)
    cdef Py_ssize_t i
    if live.update_f32 == NULL or rows.shape[1] != live.n_features:
        raise ValueError("This needs a LiveMap with as many features as the rows.")
    with nogil:
        for i in range(rows.shape[0]):
            live.update_f32(live, &rows[i, 0], rate)

/* neurocomp's C interface: lookup and online update, one row at a time.
 *
 * Python hands over a capsule, from `Codebook.capsule()` or `LiveMap.capsule()`, and
 * `neurocomp_open` turns it into a table of functions. There is nothing to link against. The
 * functions need no GIL. They allocate nothing, except that a Codebook's winner_f32 may for a row
 * of more than 4,096 values, and returns -1 if it cannot. Keep a reference to the capsule while
 * using them.
 *
 * Within a version, fields are only ever added at the end; `size` says how many there are. */
#ifndef NEUROCOMP_H
#define NEUROCOMP_H

#include <stdint.h>

#define NEUROCOMP_ABI_VERSION 1
#define NEUROCOMP_CAPSULE "neurocomp.map"

typedef struct neurocomp_map neurocomp_map;

struct neurocomp_map {
    uint32_t version;
    uint32_t size; /* of this struct, in bytes */
    int64_t n_units;
    int64_t n_features;

    /* The unit nearest to the n_features values at x, or -1 if they are not all finite. The
     * distance is stored unless that pointer is NULL. A Codebook's may be called from many threads
     * at once. */
    int64_t (*winner_f64)(const neurocomp_map *map, const double *x, double *distance);
    int64_t (*winner_f32)(const neurocomp_map *map, const float *x, double *distance);

    /* One step of Kohonen's rule at a rate from 0 to 1. Returns the winner, or -1, changing nothing,
     * if the row or the rate is unusable. NULL for a Codebook. One thread at a time. */
    int64_t (*update_f64)(const neurocomp_map *map, const double *x, double rate);
    int64_t (*update_f32)(const neurocomp_map *map, const float *x, double rate);

    void *context[2]; /* private */
};

#ifdef Py_PYTHON_H
/* Needs the GIL. Returns NULL, with a Python error set, for anything but a capsule of this ABI. */
static inline const neurocomp_map *neurocomp_open(PyObject *capsule)
{
    const neurocomp_map *map =
        (const neurocomp_map *)PyCapsule_GetPointer(capsule, NEUROCOMP_CAPSULE);
    if (map && (map->version != NEUROCOMP_ABI_VERSION || map->size < sizeof(neurocomp_map))) {
        PyErr_SetString(PyExc_RuntimeError, "Compiled for another neurocomp ABI: rebuild it.");
        return NULL;
    }
    return map;
}
#endif

#endif

/* A GIL-free loop over neurocomp's functions, in C: count the rows that are far from every unit. */
#include <Python.h>
#include <neurocomp.h>

static PyObject *count_novel(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    Py_buffer rows; /* float64, row after row */
    double threshold, distance;
    Py_ssize_t count = 0;
    if (!PyArg_ParseTuple(arguments, "Oy*d", &capsule, &rows, &threshold))
        return NULL;
    const neurocomp_map *book = neurocomp_open(capsule);
    if (book) {
        const double *x = rows.buf;
        Py_BEGIN_ALLOW_THREADS
        for (Py_ssize_t n = rows.len / sizeof *x / book->n_features; n--; x += book->n_features)
            count += book->winner_f64(book, x, &distance) < 0 || distance > threshold;
        Py_END_ALLOW_THREADS
    }
    PyBuffer_Release(&rows);
    return book ? PyLong_FromSsize_t(count) : NULL;
}

static PyMethodDef methods[] = {{"count_novel", count_novel, METH_VARARGS, NULL}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "in_c", NULL, 0, methods};

PyMODINIT_FUNC PyInit_in_c(void) { return PyModule_Create(&module); }

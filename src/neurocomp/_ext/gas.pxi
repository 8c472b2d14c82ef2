# Neural gas: every unit learns, by a share that falls with its rank in distance.

from libc.math cimport exp, log

include "ranker.pxi"
include "edges.pxi"
include "growing_gas.pxi"


cdef inline Py_ssize_t ranks_within(double radius, double depth, Py_ssize_t m) noexcept nogil:
    """How many ranks get a share of at least exp(-depth)."""
    return <Py_ssize_t>min(<double>m, 1 + radius * depth)


def train_gas(
    Layer layer, Edges edges, const real[:, ::1] rows, const double[::1] rates,
    const double[::1] radii, const double[::1] max_ages, double[::1] distances, Py_ssize_t step,
    Team team, Py_ssize_t rank,
):
    """As `train_map`, with a radius and a greatest edge age for each step."""
    cdef Member me = join(team, rank)
    cdef Sweep sweep = layer.share_of_sweep(rank, team.size)
    cdef Ranker ranker = Ranker(layer)
    cdef real* shares = <real*>ranker.arena.take(layer.n_tiles, sizeof(vr))
    cdef Py_ssize_t i, k, n = rows.shape[0], m = layer.n_units
    cdef double share, ratio, depth = -log(EPSILON / 2)
    cdef Entry winner
    with nogil:
        sweep.x, sweep.shares = &rows[step, 0], shares
        layer.run(&sweep)
        while step < n and not me.leaving:
            winner = layer.winner(&sweep, &me)
            if winner.unit < 0:
                step = -1
                break
            k = ranks_within(radii[step], depth, m)
            ranker.rank(sweep.keys, winner.unit, min(m, max(2, k)))
            if rank == 0:
                distances[step] = winner.key
                if m > 1 and ranker.order[0] != ranker.order[1]:
                    edges.learn(ranker.order[0], ranker.order[1], max_ages[step], NULL, 0)
            share, ratio = 1, exp(-1 / radii[step]) if k > 1 else 0
            for i in range(k):
                shares[ranker.order[i]] = <real>share
                share *= ratio
            sweep.target, sweep.rate = sweep.x, <real>rates[step]
            step += 1
            sweep.x = &rows[min(step, n - 1), 0]
            sweep.keys = layer.keys + (ranker.size if sweep.keys == layer.keys else 0)
            layer.run(&sweep)
            for i in range(k):
                shares[ranker.order[i]] = 0
    return step


def add_by_rank(
    Layer layer, const real[:, ::1] rows, const double[::1] weights, const double[::1] shares,
    double[:, ::1] sums,
):
    """Add each row, times shares[k], to the sums of its unit of rank k, as `add_by_unit` does.

    Returns the weighted sum of the winning distances, or NaN if a row had no winner.
    """
    cdef Ranker ranker = Ranker(layer)
    cdef Sweep sweep = layer.share_of_sweep(0, 1)
    cdef Py_ssize_t row, i, f, d = rows.shape[1], width = sums.shape[1]
    cdef double* x = <double*>ranker.arena.take(width, sizeof(double))
    cdef double* total
    cdef double weight, error = 0
    cdef vd share
    cdef Entry winner
    sweep.keys, x[d] = <real*>ranker.arena.take(layer.n_tiles, sizeof(vr)), 1
    with nogil:
        for row in range(rows.shape[0]):
            sweep.x, weight = &rows[row, 0], 1 if weights is None else weights[row]
            for f in range(d):
                x[f] = sweep.x[f]
            layer.run(&sweep)
            winner = layer.winner(&sweep, NULL)
            if winner.unit < 0:
                error = NAN
                break
            error += weight * winner.key
            ranker.rank(sweep.keys, winner.unit, shares.shape[0])
            for i in range(shares.shape[0]):
                total, share = &sums[ranker.order[i], 0], vd_all(weight * shares[i])
                for f in range(0, width, 8):
                    vd_store(total + f, vd_fma(share, vd_load(x + f), vd_load(total + f)))
    return error

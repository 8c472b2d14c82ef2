# Neural gas: every unit learns, by a share that falls with its rank in distance.

from libc.math cimport exp, log

include "ranker.pxi"
include "edges.pxi"
include "growing_gas.pxi"
include "paths.pxi"
include "ring.pxi"
include "ward.pxi"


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
    cdef Lookahead lookahead = Lookahead(layer, rows)
    cdef Sweep sweep = layer.share_of_sweep(0, 1)
    cdef Py_ssize_t row, slot, i, n = rows.shape[0], d = rows.shape[1], width = sums.shape[1]
    cdef Py_ssize_t m = layer.n_units
    # Rows are added 64 at a time, so that a unit's sums stay in registers for all of them.
    cdef double* batch = <double*>ranker.arena.take(64 * width, sizeof(double))
    cdef int32_t* ranks = <int32_t*>ranker.arena.take(64 * m, sizeof(int32_t))
    cdef uint64_t* slots = <uint64_t*>ranker.arena.take(m, sizeof(uint64_t))  # a bit for each row
    cdef double weight, error = 0
    cdef Entry winner
    with nogil:
        for row in range(n):
            lookahead.fetch(&sweep, row)
            winner = layer.winner(&sweep, NULL)
            if winner.unit < 0:
                error = NAN
                break
            slot, weight = row % 64, weights[row]
            error += weight * winner.key
            for i in range(d):
                batch[slot * width + i] = weight * sweep.x[i]
            batch[slot * width + d] = weight
            ranker.rank(sweep.keys, winner.unit, shares.shape[0])
            for i in range(shares.shape[0]):
                ranks[slot * m + ranker.order[i]] = <int32_t>i
                slots[ranker.order[i]] |= <uint64_t>1 << slot
            if slot == 63 or row == n - 1:
                add_batch(batch, width, ranks, slots, m, &shares[0], &sums[0, 0])
                memset(slots, 0, m * sizeof(uint64_t))
    return error


cdef void add_batch(
    const double* batch, Py_ssize_t width, const int32_t* ranks, const uint64_t* slots,
    Py_ssize_t m, const double* shares, double* sums,
) noexcept nogil:
    cdef Py_ssize_t first, unit, slot, t, n_packs
    cdef uint64_t left
    cdef vd totals[ROWS]
    cdef vd share
    for first from 0 <= first < width by 8 * ROWS:
        n_packs = (width - first) // 8
        for unit in range(m):
            left = slots[unit]
            if not left:
                continue
            for t in range(ROWS):
                totals[t] = vd_load(sums + unit * width + first + 8 * min(t, n_packs - 1))
            while left:
                slot = lowest_bit(left)
                left &= left - 1
                share = vd_all(shares[ranks[slot * m + unit]])
                for t in range(ROWS):
                    if t < n_packs:
                        totals[t] = vd_fma(
                            share, vd_load(batch + slot * width + first + 8 * t), totals[t]
                        )
            for t in range(ROWS):
                if t < n_packs:
                    vd_store(sums + unit * width + first + 8 * t, totals[t])

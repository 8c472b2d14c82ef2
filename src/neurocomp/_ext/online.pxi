# Kohonen's online rule.

def train_map(
    Layer layer, Neighbourhood neighbourhood, const real[:, ::1] rows, const double[::1] rates,
    const double[:, ::1] tables, const Py_ssize_t[::1] stage_ends, double[::1] distances,
    Py_ssize_t step, Team team, Py_ssize_t rank,
):
    """Present the rows from `step` on, with tables[i] in force up to the row stage_ends[i].

    Fills in each row's distance to its winner. Returns the step reached, or -1 on divergence.
    """
    cdef Member me = join(team, rank)
    cdef Sweep sweep = layer.share_of_sweep(rank, team.size)
    cdef Py_ssize_t stage = -1, n = rows.shape[0], padded = round_up(rows.shape[1], LANES)
    cdef Arena arena = Arena()
    cdef real* rooms = <real*>arena.take(6 * padded, sizeof(real))  # for this row and the next
    cdef Entry winner
    with nogil:
        sweep.x, sweep.shares = &rows[step, 0], neighbourhood.shares
        if layer.meets_gaps:
            layer.aim(&sweep, sweep.x, rooms + (step & 1) * 3 * padded)
        layer.run(&sweep)
        while step < n and not me.leaving:
            stage = neighbourhood.enter_stage(step, stage, tables, stage_ends)
            winner = layer.winner(&sweep, &me)
            if winner.unit < 0:
                step = -1
                break
            if rank == 0:
                distances[step] = winner.key
            neighbourhood.fill(winner.unit, sweep.first * LANES, sweep.stop * LANES)
            # One pass over the codebook both adapts to this row and measures the next.
            sweep.target, sweep.rate = sweep.x, <real>rates[step]
            step += 1
            sweep.x = &rows[min(step, n - 1), 0]
            if layer.meets_gaps:
                sweep.known = sweep.target + 2 * padded
                layer.aim(&sweep, sweep.x, rooms + (step & 1) * 3 * padded)
            layer.run(&sweep)
    return step

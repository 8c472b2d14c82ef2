# Kohonen's online rule.

def train_map(
    Layer layer, Neighbourhood neighbourhood, const real[:, ::1] rows, const double[::1] rates,
    const double[:, ::1] tables, const Py_ssize_t[::1] stage_ends, double[::1] distances,
):
    """Present the rows in order, with tables[i] in force up to the row stage_ends[i].

    Fills in each row's distance to its winner. Returns False if the weights diverged.
    """
    cdef Py_ssize_t stage, step = 0, last = rows.shape[0] - 1
    cdef const real* following
    cdef Entry winner
    with nogil:
        layer.sweep(NULL, 0, &rows[0, 0], layer.keys, True)
        for stage in range(tables.shape[0]):
            neighbourhood.set_table(&tables[stage, 0], EPSILON / 4, stage_ends[stage] - step)
            while step < stage_ends[stage]:
                winner = layer.winner(&rows[step, 0])
                if winner.unit < 0:
                    break
                distances[step] = winner.key
                neighbourhood.fill(layer.shares, winner.unit)
                # One pass over the codebook both adapts to this row and measures the next.
                following = &rows[min(step + 1, last), 0]
                layer.sweep(&rows[step, 0], <real>rates[step], following, layer.keys, step & 1)
                if layer.metric == DOT:
                    layer.normalise()
                    layer.sweep(NULL, 0, following, layer.keys, not step & 1)
                step += 1
    return step > last

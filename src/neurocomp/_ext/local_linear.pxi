# Maps whose units each hold a linear model.

def add_products_by_unit(
    const double[:, ::1] rows, const double[::1] weights, const Py_ssize_t[::1] units,
    double[:, :, ::1] sums,
):
    """Add each row's weighted outer product with itself to its unit's sums."""
    cdef Py_ssize_t row, i, j, d = rows.shape[1]
    cdef const double* x
    cdef double* total
    cdef double factor
    with nogil:
        for row in range(rows.shape[0]):
            x = &rows[row, 0]
            for i in range(d):
                factor = x[i] if weights is None else x[i] * weights[row]
                total = &sums[units[row], i, 0]
                for j in range(d):
                    total[j] += factor * x[j]


def train_by_feedback(
    Layer layer, Neighbourhood neighbourhood, const real[:, ::1] targets, const double[::1] rates,
    const double[:, ::1] tables, double[:, :, ::1] models, const double[::1] model_rates,
    double[::1] command, const double[::1] seen, observe, double size, double[::1] distances,
):
    """Ritter, Martinetz and Schulten's rule. models[unit, i] is command i, then its slopes.

    `observe()` carries out `command` and fills in `seen`. `size` is the layer's. Fills in how far
    the first move misses each target, and returns whether the layer stayed finite.
    """
    cdef Py_ssize_t k = models.shape[1], d = layer.n_features, step, unit, winner, i, f
    cdef Arena arena = Arena()
    cdef double* better = <double*>arena.take(k * (d + 1), sizeof(double))
    cdef double* miss = <double*>arena.take(d, sizeof(double))
    cdef double* moved = <double*>arena.take(d, sizeof(double))
    cdef double* model
    cdef double length, correction, surprise, share
    cdef Sweep sweep = layer.share_of_sweep(0, 1)
    sweep.x, sweep.shares = &targets[0, 0], neighbourhood.shares
    layer.run(&sweep)
    for step in range(targets.shape[0]):
        winner = nearest_left(layer).unit
        if winner < 0:
            return False
        memcpy(better, &models[winner, 0, 0], k * (d + 1) * sizeof(double))
        for f in range(d):
            miss[f] = sweep.x[f] - layer.lane(winner)[f * LANES]
        for i in range(k):
            command[i] = better[i * (d + 1)] + dot_doubles(better + i * (d + 1) + 1, miss, d)
        observe()  # the coarse move
        length = 0
        for f in range(d):
            miss[f], moved[f] = sweep.x[f] - seen[f], -seen[f]
            length += (miss[f] * layer.factors[f]) ** 2
        distances[step] = layer.distance(length)
        for i in range(k):
            command[i] += dot_doubles(better + i * (d + 1) + 1, miss, d)
        observe()  # the fine move
        length = 0
        for f in range(d):
            moved[f] += seen[f]
            length += (moved[f] * layer.factors[f]) ** 2
        for i in range(k):
            model = better + i * (d + 1)
            correction = dot_doubles(model + 1, miss, d)
            surprise = correction - dot_doubles(model + 1, moved, d)
            model[0] += correction
            for f in range(d if length > 1e-18 * (size * layer.gain) ** 2 else 0):
                model[1 + f] += moved[f] * layer.factors[f] / length * surprise * layer.factors[f]
        neighbourhood.set_table(&tables[step, 0], EPSILON / 4, 1)
        neighbourhood.fill(winner, 0, layer.n_units)
        for unit in range(layer.n_units):
            share, model = model_rates[step] * neighbourhood.shares[unit], &models[unit, 0, 0]
            for i in range(k * (d + 1) if share else 0):
                model[i] += share * (better[i] - model[i])
        sweep.target, sweep.rate = sweep.x, <real>rates[step]
        sweep.x = &targets[min(step + 1, targets.shape[0] - 1), 0]
        layer.run(&sweep)
    return True

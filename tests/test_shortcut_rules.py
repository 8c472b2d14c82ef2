"""Training's shortcuts against the long way round. CI runs this under each instruction set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import distances, sheet

import neurocomp as nc
from neurocomp.core.batch import DenseSums
from neurocomp.core.smoothing import smooth
from neurocomp.registry import available
from neurocomp.registry.checked import Shares, make_lattice

ROWS = {
    "smooth": lambda rng, n, d: sheet(rng, n, d),
    "noise": lambda rng, n, d: rng.normal(size=(n, d)),
    "ties": lambda rng, n, d: rng.integers(2, size=(9, d))[rng.integers(9, size=n)],
    "offset": lambda rng, n, d: sheet(rng, n, d) + 1e5,
    "far clusters": lambda rng, n, d: sheet(rng, n, d) + 1e3 * rng.integers(2, size=(n, 1)),
    "tiny": lambda rng, n, d: sheet(rng, n, d) * 1e-20,
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", ROWS)
def test_forecasts_give_the_bits_of_single_steps(kind, dtype):
    rng = np.random.default_rng(list(ROWS).index(kind))
    for d, shape in [(13, (30, 31)), (45, (14, 19)), (150, (10, 9))]:
        X = ROWS[kind](rng, 400, d).astype(dtype)
        options = {
            "topology": rng.choice(["hexagonal", "torus", "rectangular-diamond"]),
            "neighbourhood": rng.choice(["gaussian", "gaussian", "bubble", "mexican-hat"]),
            "learning_rate": (rng.choice([1, 0.5, 0.1]), 0.01),
            "radius": (rng.choice([1, 8]), 0.5),
            "scale": rng.uniform(0.5, 2, d) if rng.random() < 0.5 else None,
            "init": X[rng.integers(len(X), size=np.prod(shape))],
        }
        som = nc.SOM(shape, algorithm="online", shuffle=False, n_steps=len(X), **options)
        whole, history = som.fit(X).weights_, som.history_
        som.set_params(n_steps=0).fit(X).set_params(n_steps=len(X))
        for few in np.split(X, 50):  # too few rows for a forecast
            som.partial_fit(few)
        assert_array_equal(som.weights_, whole)
        assert_allclose(som.history_.mean(), history[0], rtol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("d", [3, 120])
def test_an_inherited_plan_gives_the_bits_of_a_new_one(rng, metric, d):
    X = sheet(rng, 4000, d).astype(np.float32)
    som = nc.SOM((30, 30), metric=metric, n_epochs=12, radius=(2, 1), random_state=0)
    inherited = som.fit(X).weights_
    assert_array_equal(som.fit(X, callback=lambda som: None).weights_, inherited)


def test_a_long_tables_error_is_measured_on_a_fair_sample(rng):
    X = sheet(rng, 30_000, 5)
    som = nc.SOM((3, 3), init=X[:9], n_epochs=1).fit(X)
    assert_allclose(som.history_[0], distances(X, X[:9]).min(axis=1).mean(), rtol=0.05)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(("n", "m", "d"), [(50, 70, 1), (9000, 5, 8), (9000, 900, 21)])
def test_sums_by_unit(rng, n, m, d, gaps):
    X, weights, units = rng.normal(size=(n, d)), rng.random(n), rng.integers(m, size=n)
    X[rng.random(X.shape) < 0.2 * gaps] = np.nan
    columns = [np.nan_to_num(X), *[~np.isnan(X)] * gaps, np.ones(n)]
    expected = (np.arange(m)[:, None] == units) @ (np.column_stack(columns) * weights[:, None])
    totals = []
    for n_jobs in (1, 2, 7):
        sums = DenseSums(m, d, gaps)
        sums.add(X, weights, units, n_jobs)
        totals.append(sums.total())
        assert_array_equal(totals[-1], totals[0])
    assert_allclose(totals[0], expected, atol=1e-11)


@pytest.mark.parametrize("topology", sorted(available("topologies")))
@pytest.mark.parametrize("neighbourhood", ["gaussian", "bubble", "mexican-hat"])
def test_smoothing(rng, topology, neighbourhood):
    for shape, width, radius in [((2, 1), 1, 1), ((12, 9), 19, 2.5), ((4, 40), 8, 0.3)]:
        is_flat = topology in ("line", "ring")
        lattice = make_lattice(topology, int(np.prod(shape)) if is_flat else shape)
        h = Shares(neighbourhood, lattice)(np.array([radius]))[0]
        sums = rng.normal(size=(lattice.n_units, 24)) * (rng.random((lattice.n_units, 1)) < 0.4)
        expected = lattice.table.spelt_out(h) @ sums[:, :width]
        for overwrite in (False, True):
            shared = smooth(lattice.table, h, sums[:, :width], 2, overwrite)
            assert_allclose(shared, expected, atol=1e-12)

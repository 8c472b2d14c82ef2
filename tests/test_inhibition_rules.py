"""Fixed-weight competition against worked examples and plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import neurocomp as nc
from neurocomp.competition import k_winners, maxnet, mexican_hat, share_resources

EXEMPLARS = np.array([[1, -1, -1, -1], [-1, -1, -1, 1]])
SUSTAINED = {"n_steps": 15, "sustained": True, "ceiling": 10}


def test_exactly_k_win_and_ties_go_to_the_lowest():
    field = [0.2, 0.9, 0.9, 0.4]
    assert [np.flatnonzero(k_winners(field, k)).tolist() for k in (1, 2, 3)] == [
        [1],
        [1, 2],
        [1, 2, 3],
    ]
    assert_array_equal(k_winners(field, 2, keep_values=True), [0, 0.9, 0.9, 0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("m", "k"), [(1, 1), (7, 7), (16, 1), (37, 1), (37, 5), (2001, 4)])
def test_k_winners_is_a_stable_sort(rng, dtype, m, k):
    fields = rng.integers(-m // 3 - 2, -1 + m % 2 * 3, (2, 20, m)).astype(dtype)
    ranks = np.argsort(np.argsort(-fields, kind="stable"))
    assert_array_equal(k_winners(fields, k), (ranks < k).astype(dtype), strict=True)
    assert_array_equal(k_winners(fields, k, keep_values=True), fields * (ranks < k))


def test_maxnet_on_fausetts_example():
    result = maxnet([0.2, 0.4, 0.6, 0.8], 0.2, trajectory=True)
    states = [
        [0.2, 0.4, 0.6, 0.8],
        [0, 0.08, 0.32, 0.56],
        [0, 0, 0.192, 0.48],
        [0, 0, 0.096, 0.4416],
        [0, 0, 0.00768, 0.4224],
        [0, 0, 0, 0.420864],
    ]
    assert_allclose(result.activations, states, atol=1e-12)
    assert result[:3] == (3, "winner", 5)


def test_maxnet_says_how_it_ended():
    assert maxnet([0.2, 0.4, 0.6, 0.8], 0.7)[:3] == (-1, "no winner", 1)
    assert maxnet([-1, 0])[:3] == (-1, "no winner", 0)
    assert maxnet([-1, 2], trajectory=True).activations.tolist() == [[0, 2]]
    assert maxnet([0.2, 0.4, 0.6, 0.8], 0.2, max_steps=4)[:3] == (-1, "unfinished", 4)
    tie = maxnet([0.5, 0.5, 0.1], 0.2, max_steps=50)
    assert tie[:2] == (0, "tie")
    assert_allclose(tie.activations, [0.38, 0.38, 0])
    assert maxnet([1, 1 + 1e-12, 0.5])[:2] == (1, "winner")


@pytest.mark.parametrize("size", [1e-100, 1, 1e100])
def test_maxnet_on_a_batch(rng, size):
    fields = rng.normal(1, 1, (30, 23)) * size
    result, a, steps = maxnet(fields), np.maximum(fields, 0), np.zeros(30)
    while (going := (a > 0).sum(axis=1) > 1).any():
        a, steps = np.maximum(a - (a.sum(axis=1, keepdims=True) - a) / 46, 0), steps + going
    assert_allclose(result.activations, a, rtol=1e-9)
    assert_array_equal(result.n_steps, steps)
    assert_array_equal(result.winner, fields.argmax(axis=1))


def test_mexican_hat_on_fausetts_example():
    start = [0, 0.5, 0.8, 1, 0.8, 0.5, 0]
    states = [start, [0, 0.38, 1.06, 1.16, 1.06, 0.38, 0], [0, 0.4, 1.136, 1.664, 1.136, 0.4, 0]]
    assert_allclose(mexican_hat(start, n_steps=2, trajectory=True), states, atol=1e-12)


def test_a_sustained_input_on_a_line():
    inputs = np.sin(np.pi * np.arange(50) / 49)
    strong, weak = (
        mexican_hat(inputs, (5, 15), 0.1, 0.05, gain=gain, **SUSTAINED) for gain in (1.5, 0.75)
    )
    assert_array_equal(np.flatnonzero(strong == 10), np.r_[22:28])
    assert_array_equal(np.flatnonzero(strong), np.r_[:4, 17:33, 46:50])
    assert_array_equal(np.flatnonzero(weak), np.r_[5:45])
    found = [strong.sum(), weak.sum(), weak.max(), weak[21], weak[28]]
    assert_allclose(found, [111.200963, 37.037725] + [1.364929] * 3, atol=1e-6, rtol=0)


def test_a_sustained_input_on_a_plane():
    inputs = np.exp(-((np.indices((30, 30)) - 14.5) ** 2).sum(axis=0) / 50)
    strong, weak = (
        mexican_hat(inputs, (3, 9), 0.025, 0.005, gain=gain, lattice=(30, 30), **SUSTAINED)
        for gain in (1.5, 0.75)
    )
    assert [(strong == 10).sum(), (strong > 1).sum(), (weak > 1).sum()] == [24, 112, 76]
    found = [strong.sum(), weak.max(), weak.sum()]
    assert_allclose(found, [654.064527, 2.325065, 171.8418], atol=1e-6, rtol=0)


@pytest.mark.parametrize("radii", [(0, 0), (1, 2.5), (2, 1000)])
@pytest.mark.parametrize(
    "lattice",
    [
        nc.Lattice.grid(1),
        nc.Lattice.grid(75),
        nc.Lattice.grid(9, wrap=(False, True)),
        nc.Lattice.grid((7, 1)),
        nc.Lattice.grid((3, 41), distance="diamond"),
        nc.Lattice.grid((7, 5), "hexagon"),
        nc.Lattice.grid((11, 3), distance="square"),
        nc.Lattice.grid((4, 37), distance="square"),
        nc.Lattice.grid((6, 7), distance="square", wrap=(True, False)),
        nc.Lattice.grid((6, 9), "hexagon", wrap=(True, True)),
        nc.Lattice.from_edges(15, [(i, (i - 1) // 2) for i in range(1, 15)]),
        nc.Lattice.from_positions(np.random.default_rng(0).uniform(0, 6, (40, 2))),
    ],
    ids=repr,
)
def test_mexican_hat_on_any_lattice(rng, lattice, radii):
    distances, inputs = lattice.distances(), rng.uniform(-0.3, 1, (11, lattice.n_units))
    kernel = np.select([distances <= radii[0], distances <= radii[1]], [0.3, -0.05])
    for sustained in (False, True):
        state = inputs * (not sustained)
        for _ in range(4):
            state = np.clip(inputs * sustained + state @ kernel, 0, 3)
        options = {"n_steps": 4, "sustained": sustained, "ceiling": 3, "lattice": lattice}
        batch = mexican_hat(inputs, radii, 0.3, 0.05, **options)
        assert_allclose(batch, state, atol=1e-10)
        assert_array_equal(mexican_hat(inputs[9], radii, 0.3, 0.05, **options), batch[9])


def test_rounding_wakes_no_silent_unit_on_a_long_line():
    inputs = np.zeros(50_000, np.float32)
    inputs[10:13] = 0.1, 0.7, 0.3
    state = mexican_hat(inputs, n_steps=300)
    assert state.dtype == np.float32
    assert state[:400].any()
    assert not state[700:].any()


def test_resource_sharing_on_worked_examples():
    states = share_resources([1], [[0.6], [0.4]], [0.5, 0.5], trajectory=True)
    assert_allclose(states[[1, 500]], [[0.51, 0.49], [1, 0]], atol=1e-6)
    weights, starts = [[1, 0.5, 0], [0, 0.5, 1]], [[0.5, 0.5], [0.5, 0.2]]
    found = share_resources([[1, 1, 0], [1, 1, 1]], weights, starts)
    assert_allclose(found, [[2, 0], [1.5, 1.5]], atol=1e-6)


@pytest.mark.parametrize(("n", "m", "d"), [(1, 3, 2), (11, 19, 13), (16, 8, 24)])
def test_resource_sharing_follows_its_rule(rng, n, m, d):
    inputs, weights = rng.random((n, d)), rng.random((m, d))
    weights[:, 0] = 0  # an input that reaches no unit sends nothing
    a = np.repeat(inputs.sum(axis=1, keepdims=True) / m, m, axis=1)
    for _ in range(30):
        claims = weights[:, 1:] * a[:, :, None]
        net = (inputs[:, None, 1:] * claims / claims.sum(axis=1, keepdims=True)).sum(axis=2)
        a = a + 0.2 * (net - 0.5 * a)
    assert_allclose(share_resources(inputs, weights, n_steps=30, time_step=0.2, decay=0.5), a)


@pytest.mark.parametrize(
    "compete",
    [
        lambda x, **options: k_winners(x, 3, **options),
        lambda x, **options: maxnet(x, **options).activations,
        mexican_hat,
        lambda x, **options: share_resources(x, x[:5], n_steps=5, **options),
    ],
)
def test_threads_change_nothing_and_the_input_is_left_alone(rng, compete):
    fields = rng.random((5001, 60))
    fields.flags.writeable = False
    assert_array_equal(compete(fields, n_jobs=1), compete(fields, n_jobs=3))
    with pytest.raises(ValueError, match="NaN"):
        compete(np.array([[1, np.nan, 2, 3]]))
    with pytest.raises(ValueError, match="at least one field"):
        compete(np.empty((0, 4)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: k_winners([1, 2], 3), "k must be"),
        (lambda: k_winners([1, 2], 0), "k must be"),
        (lambda: maxnet([1, 2], 0), "inhibition must be"),
        (lambda: mexican_hat([1, 2], (2, 1)), "far radius"),
        (lambda: mexican_hat([1, 2], 2), "radii must be"),
        (lambda: mexican_hat(np.ones((3, 5)), lattice=(5, 3)), "the lattice has"),
        (lambda: share_resources([1], [[1, 1]]), "2 columns"),
        (lambda: share_resources([-1], [[1]]), "negative"),
        (lambda: share_resources([1], [[1]], 0), "above 0"),
        (lambda: share_resources([1], [[1]], [1, 1]), "start has shape"),
        (lambda: share_resources([1], [[1]], time_step=1), "below 1"),
        (lambda: share_resources([1e100], [[1]], 1e-300), "overflowed"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("code", [lambda x: x, lambda x: (x + 1) // 2, lambda x: x > 0])
def test_the_hamming_net_on_fausetts_example(code):
    net = nc.HammingNet().fit(code(EXEMPLARS))
    rows = np.array([[1, 1, -1, -1], *EXEMPLARS, [-1, -1, 1, 1], [1, -1, -1, 1]])
    nets = net.agreements(code(rows))
    assert_array_equal(nets, [[3, 1], [4, 2], [2, 4], [1, 3], [3, 3]])
    assert_array_equal(net.match(code(rows)), [[0, 0, 1, 1, 0], [3, 4, 4, 3, 3], [1, 1, 1, 1, 2]])
    assert_array_equal(net.recall(code(rows)), code(EXEMPLARS)[[0, 0, 1, 1, 0]])
    first = maxnet(nets[0], 0.2)
    assert_allclose(first.activations, [2.72, 0])
    assert first.n_steps == 2


def test_a_lone_pattern_is_recalled_from_its_complement():
    pattern = np.tile(EXEMPLARS[:1], 16)
    net = nc.HammingNet().fit(pattern)
    assert_array_equal(net.match(-pattern), [[0], [0], [1]])
    assert_array_equal(net.recall(-pattern), pattern)


@pytest.mark.parametrize("unknown", [0, 0.2])
@pytest.mark.parametrize(
    ("d", "m", "dtype"),
    [
        (3, 9, np.int8),
        (64, 5000, np.int8),
        (100, 77, np.float32),
        (256, 30, int),
        (333, 900, float),
        (3, 513, np.int16),
        (128, 100, np.float16),
        (2050, 129, np.int8),
    ],
)
def test_the_hamming_net_is_a_dot_product(rng, d, m, dtype, unknown):
    stored = rng.choice([-1, 1], (m, d))
    rows = rng.choice([-1, 1], (50, d)) * (rng.random((50, d)) >= unknown)
    net = nc.HammingNet().fit(stored[:4].astype(dtype)).partial_fit(stored[4:].astype(dtype))
    nets = rows @ stored.T.astype(float) / 2 + d / 2
    best = nets.max(axis=1)
    assert_array_equal(net.agreements(rows.astype(dtype)), nets)
    expected = nets.argmax(axis=1), best, (nets == best[:, None]).sum(axis=1)
    assert_array_equal(net.match(rows.astype(dtype)), expected)
    assert_array_equal(net.predict(rows), expected[0])
    assert_array_equal(net.match(rows[:3]), np.array(expected)[:, :3])  # too few for slices
    packed = np.packbits(stored > 0, axis=1)
    assert_array_equal(net.patterns_.view(np.uint8)[:, : packed.shape[1]], packed)

"""The local linear map's two ways to learn, against worked examples and plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import neurocomp as nc


def arm(angles):
    turns = np.cumsum(angles)
    return np.array([np.cos(turns).sum(), np.sin(turns).sum()])


def test_feedback_worked_example():
    commands = []

    def observe(command):
        commands.append(command[0])
        return 2 * command

    model = nc.LocalLinearMap((1, 1), init=[[0]], n_steps=1, learning_rate=0, feedback_rate=1)
    model.fit_feedback([[1.0]], observe, [0], spread=0, slopes=0.25)
    assert commands == [0.25, 0.375]
    assert (model.unit_slopes_.item(), model.unit_outputs_.item()) == (0.5, 0.125)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("shape", "n_joints"), [((1, 3), 2), ((5, 7), 3)])
def test_feedback_equals_plain_numpy(rng, shape, n_joints, dtype):
    m, X = np.prod(shape), rng.uniform(0.5, 1, (60, 2)).astype(dtype)
    w, theta = rng.uniform(0.5, 1, (m, 2)), rng.uniform(0.7, 1.3, (m, n_joints))
    A = rng.uniform(-0.5, 0.5, (m, n_joints, 2))
    model = nc.LocalLinearMap(shape, init=w, n_epochs=1, shuffle=False, radius=(2, 0.5))
    model.fit_feedback(X, arm, theta, spread=0, slopes=A)
    schedules = np.geomspace(2, 0.5, 60), np.geomspace(0.5, 0.05, 60)
    for u, sigma, rate in zip(X, *schedules, strict=True):
        j = np.linalg.norm(u - w, axis=1).argmin()
        coarse = theta[j] + A[j] @ (u - w[j])
        correction = A[j] @ (u - arm(coarse))
        moved = arm(coarse + correction) - arm(coarse)
        better = A[j] + np.outer(correction - A[j] @ moved, moved) / (moved @ moved)
        h = np.exp(-(model.lattice_.distances(j) ** 2) / (2 * sigma**2))[:, None]
        w += rate * h * (u - w)
        theta += 0.5 * h * (theta[j] + correction - theta)
        A += 0.5 * h[:, None] * (better - A)
    for found, expected in [
        (model.weights_, w),
        (model.unit_outputs_, theta),
        (model.unit_slopes_, A),
    ]:
        assert_allclose(found, expected, atol=1e-9 if dtype == np.float64 else 1e-3)


@pytest.mark.parametrize("as_published", [True, False])
def test_the_arm_learns_to_reach(rng, as_published):
    targets = rng.uniform([0.5, 0.3], [1.3, 1.1], (4200, 2))
    model, slopes = nc.LocalLinearMap((6, 6), random_state=0), None
    if as_published:
        model.set_params(topology="rectangular", init="random", radius=(3, 0.3))
        slopes = rng.uniform(-0.5, 0.5, (36, 2, 2))
    model.fit_feedback(targets[:4000], arm, [0, 1.8], slopes=slopes)
    assert model.reach(targets[4000:], arm, 0)[1].mean() < 0.01
    commands, misses = model.reach(targets[4000:], arm)
    assert misses.mean() < 0.001
    assert_allclose(np.linalg.norm([*map(arm, commands)] - targets[4000:], axis=1), misses)
    assert model.reach([[3, 0]], arm, 3)[1] >= 1  # the arm is 2 long


@pytest.mark.parametrize(("d", "k"), [(1, 1), (3, 2), (9, 1)])
def test_planes_equal_weighted_least_squares(rng, d, k):
    X, weights = rng.normal(5, 2, size=(300, d)), rng.uniform(0, 2, 300)
    Y = np.sin(X @ rng.normal(size=(d, k)))
    model = nc.LocalLinearMap((3, 4), smoothing=0.8).fit(X, Y, weights)
    shares = np.exp(-0.5 * (model.lattice_.distances(model.encode(X)) / 0.8) ** 2)
    for unit, centre in enumerate(model.weights_):
        roots = np.sqrt(weights * shares[:, unit])[:, None]
        plane = np.linalg.lstsq(roots * np.c_[np.ones(300), X - centre], roots * Y, rcond=None)[0]
        assert_allclose(model.unit_outputs_[unit], plane[0], atol=1e-6)
        assert_allclose(model.unit_slopes_[unit], plane[1:].T, atol=1e-6)

"""Every network under threads, a fork and Ctrl-C."""

import itertools
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import copy

import numpy as np
import pytest
from harness import NETWORKS, examples, in_a_child, linux_only, make, questions
from numpy.testing import assert_equal

import neurocomp as nc

STREAMING = [name for name, network in NETWORKS.items() if hasattr(network, "partial_fit")]


def answers(model, X):
    return [getattr(model, question)(X) for question in questions(model)]


def trained(name, n_rows=300, n_features=8):
    model = make(name, n_epochs=1, random_state=0, n_jobs=2)
    return model.fit(*examples(model, n_rows, n_features))


@pytest.mark.parametrize("name", NETWORKS)
def test_many_threads_ask_one_model(name):
    shared, alone = trained(name), trained(name)
    tables = [examples(shared, 2000, 8, seed)[0] for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda X: answers(shared, X), tables))
    assert_equal(found, [answers(alone, X) for X in tables])


@linux_only
@pytest.mark.parametrize("name", NETWORKS)
def test_a_fork_after_threads_trains_and_answers_alike(name):
    nc.Codebook(np.eye(200)).winners(np.ones((5000, 200)), n_jobs=2)  # starts the threads
    X = examples(model := trained(name, 500, 16), 4000, 16)[0]
    expected = answers(model, X)
    assert in_a_child(lambda: assert_equal(answers(trained(name, 500, 16), X), expected)) == 0


def interleave(task, other):
    """Run `task`, and `other` each time that one of our functions returns, as a thread might."""

    def switch(frame, event, _):
        if event == "return" and frame.f_globals.get("__name__", "").startswith("neurocomp.net"):
            other()

    sys.setprofile(switch)
    try:
        return task()
    finally:
        sys.setprofile(None)


def is_among(answer, *allowed):
    return any(repr(np.array(answer).tolist()) == repr(np.array(a).tolist()) for a in allowed)


@pytest.mark.parametrize("name", STREAMING)
def test_partial_fit_during_a_question_leaves_the_answer_whole(name):
    X, y = examples(before := trained(name, 40, 4), 40, 4, seed=1)
    piece = X**3, y - 1  # other rows, and a class that sorts before the earlier ones
    after = copy(before).partial_fit(*piece)
    for question in questions(before):
        allowed = [getattr(model, question)(piece[0]) for model in (before, after)]
        for moment in itertools.count():
            model, clock = copy(before), itertools.count()
            answer = interleave(
                lambda: getattr(model, question)(piece[0]),  # noqa: B023
                lambda: next(clock) == moment and model.partial_fit(*piece),  # noqa: B023
            )
            assert is_among(answer, *allowed), question
            if next(clock) <= moment:
                break


@linux_only
@pytest.mark.parametrize("name", NETWORKS)
def test_ctrl_c_ends_a_long_fit_and_keeps_the_model(name):
    def interrupted():
        model = trained(name)
        X = examples(model, 50, 8)[0]
        state, expected = dict(vars(model)), answers(model, X)
        # Rows that take no memory, for the networks that make one pass.
        n_rows = 20_000 if "n_epochs" in state and "vigilance" not in state else 2_000_000
        rows = np.lib.stride_tricks.sliding_window_view(examples(model, n_rows, 1)[0][:, 0], 200)
        targets = np.resize(examples(model, 50, 8)[1], len(rows))
        if "n_epochs" in state:
            model.n_epochs = state["n_epochs"] = 10**6
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            model.fit(rows, targets)
        assert vars(model).keys() == state.keys()
        assert all(vars(model)[key] is value for key, value in state.items())
        assert_equal(answers(model, X), expected)

    assert in_a_child(interrupted) == 0


@linux_only
def test_ctrl_c_ends_a_seeding_that_would_take_minutes():
    def interrupted():
        X = np.random.default_rng(0).random((2_000_000, 2))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        with pytest.raises(KeyboardInterrupt):
            nc.CompetitiveLearning(200_000, init="k-means++").fit(X)

    assert in_a_child(interrupted) == 0

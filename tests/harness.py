"""Every network, and a child process to put one under stress in."""

import multiprocessing
import signal
import sys
import traceback
import warnings

import numpy as np
import pytest
from sklearn.base import is_classifier

from neurocomp.registry import available, resolve

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")

NETWORKS = {name: resolve("networks", name) for name in available("networks")}
QUESTIONS = (
    *("predict", "transform", "predict_proba", "decision_function", "score_samples"),
    *("familiarity", "encode", "match", "recall", "agreements", "locate", "impute"),
)


def make(name, **wishes):
    """The network, with those of the parameters that it has."""
    model = NETWORKS[name]()
    known = model.get_params()
    return model.set_params(**{key: value for key, value in wishes.items() if key in known})


def examples(model, n_rows, n_features, seed=0):
    X = np.random.default_rng(seed).random((n_rows, n_features))
    return X, (3 * X[:, 0]).astype(int) if is_classifier(model) else X[:, 0] ** 2


def questions(model):
    return [name for name in QUESTIONS if hasattr(model, name)]


def in_a_child(task):
    """The exit code of a forked process that runs `task`. An error in it fails the test."""
    context = multiprocessing.get_context("fork")
    errors = context.SimpleQueue()

    def run():
        try:
            task()
        except BaseException:
            signal.alarm(0)
            errors.put(traceback.format_exc()[-4000:])

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        (child := context.Process(target=run)).start()
    child.join(60)
    code = child.exitcode
    child.kill()
    assert errors.empty(), errors.get()
    assert code is not None, "the child hangs"
    return code

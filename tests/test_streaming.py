"""What holds for every network that learns without a codebook."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits

import neurocomp as nc
from neurocomp.registry import name_of_network

UNMET_CHECKS = {
    nc.ART2A: {"check_estimators_dtypes": "Its integer data has a row of zeros: no direction."},
    nc.FuzzyARTMAP: {
        "check_sample_weight_equivalence_on_dense_data": "It reorders the rows, and order matters."
    },
}

X, Y = load_digits(return_X_y=True)
NETWORKS = [
    nc.RunningMoments(),
    nc.HebbianNeuron(learning_rate=(1e-5, 1e-6), n_epochs=2, random_state=0),
    nc.Sanger(3, n_epochs=2, random_state=0),
    nc.HammingNet(),
    nc.ART1(0.5, shuffle=True, random_state=0),
    nc.ART2A(),
    nc.FuzzyART(0.6),
    nc.FuzzyARTMAP(0.6),
]
each_network = pytest.mark.parametrize("network", NETWORKS, ids=lambda each: type(each).__name__)


def answer(model, rows):
    return model.predict(rows) if hasattr(model, "predict") else model.transform(rows)


@each_network
def test_saving_midstream_and_threads_change_nothing(tmp_path, network):
    unbroken = clone(network).set_params(n_jobs=1).partial_fit(X[:900], Y[:900])
    nc.save(unbroken, tmp_path / "model.ncz")
    resumed = nc.load(tmp_path / "model.ncz").set_params(n_jobs=3)
    answers = [answer(each.partial_fit(X[900:], Y[900:]), X) for each in (unbroken, resumed)]
    assert_array_equal(*answers)


@each_network
def test_answering_and_failing_leave_the_model_alone(network):
    model, spoilt = clone(network).fit(X[:200], Y[:200]), X[:5].copy()
    before, spoilt[3, 2] = pickle.dumps(model), np.nan
    assert_array_equal(answer(model, X), answer(model, X))
    for call in (model.fit, model.partial_fit, lambda rows, y: answer(model, rows)):
        with pytest.raises(ValueError, match=r"NaN .* row 3, column 2"):
            call(spoilt, Y[:5])
    assert pickle.dumps(model) == before


@each_network
def test_a_file_whose_arrays_do_not_fit_is_refused(tmp_path, network):
    model = clone(network).fit(X[:50], Y[:50])
    arrays = {key: value for key, value in vars(model).items() if isinstance(value, np.ndarray)}
    arrays.pop("labels_", None)  # a record, which nothing reads
    for name, array in arrays.items():
        setattr(model, name, array[..., :-1])
        nc.save(model, tmp_path / "model.ncz")
        with pytest.raises(nc.ModelFileError):
            nc.load(tmp_path / "model.ncz")
        setattr(model, name, array)


@each_network
def test_a_file_of_format_1_still_opens(network):
    """Each was fitted on [[0, 1], [0, 1], [1, 0], [1, 0]], labelled a, a, b, b."""
    name = name_of_network(type(network))
    model = nc.load(Path(__file__).parent / "data" / "format1" / f"{name}.ncz")
    found = answer(model, np.array([[1, 0], [0, 1]]))
    if name in ("moments", "hebbian", "sanger"):
        values = {"moments": [[1, -1], [-1, 1]], "hebbian": [[0.6], [0.8]], "sanger": [[-1], [1]]}
        assert_allclose(found * (np.sqrt(2) if name == "sanger" else 1), values[name])
    else:
        assert found.tolist() == (["b", "a"] if hasattr(model, "classes_") else [1, 0])


@pytest.mark.parametrize("network", [nc.ART1, nc.ART2A, nc.FuzzyART, nc.FuzzyARTMAP, nc.HammingNet])
def test_pieces_of_a_stream_teach_what_the_whole_does(rng, network):
    rows, labels = rng.integers(0, 2, (5000, 40)), rng.integers(0, 3, 5000)
    stream = network()
    for piece in np.split(np.arange(5000), [100, 101, 3000]):
        stream.partial_fit(rows[piece], labels[piece])
    assert_array_equal(stream.predict(rows[::9]), network().fit(rows, labels).predict(rows[::9]))


@pytest.mark.parametrize("network", [nc.HammingNet, nc.FuzzyARTMAP])
@pytest.mark.parametrize(
    "labels",
    [
        [9, 3, 7, 1],
        ["pear", "fig", "a longer name", "b"],
        [True, True, False, False],
        [4.0, 2.0, 3.0, 1.0],
        pd.Series(list("zyxw"), dtype="category"),
        [f"class {i}" for i in range(346)],
        np.arange(346.0),
    ],
)
def test_any_labels_may_turn_up_at_any_time(tmp_path, network, labels):
    rows = np.eye(len(labels))
    model = network()
    nc.save(model.fit(rows[:2], labels[:2]), tmp_path / "model.ncz")
    model = nc.load(tmp_path / "model.ncz").partial_fit(rows[2:], labels[2:])
    assert model.predict(rows).tolist() == list(labels)


@pytest.mark.parametrize("network", [nc.HammingNet, nc.FuzzyARTMAP])
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1], "1 rows"),
        (["a", None], "missing"),
        (["a", np.nan], "missing"),
        (["a", 1], "one type"),
        ([0.5, 1.5], "continuous"),
        (["a", "b"], "mix"),
    ],
)
def test_bad_labels_are_named(network, labels, message):
    with pytest.raises(ValueError, match=message):
        network().fit(np.eye(2), [1, 2]).partial_fit(np.eye(2), labels)


def test_the_hamming_net_recalls_measurements_as_their_ends():
    net = nc.HammingNet().fit([[10, 200], [30, 100]])
    assert_array_equal(net.recall([[12, 160], [20, 90]]), [[10, 200], [30, 100]])

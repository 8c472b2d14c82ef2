"""What holds for every built-in network: its names, its state, and what importing costs."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier, is_regressor
from sklearn.datasets import make_blobs

import neurocomp as nc
from neurocomp.registry import available, resolve

ROOT = Path(__file__).parents[1]
NAMES = [name for name, plugin in available("networks").items() if plugin == "built-in"]
NETWORKS = [resolve("networks", name) for name in NAMES]
X, Y = make_blobs(120, 3, random_state=0)

SIZES = {"shape", "n_units", "max_units", "n_prototypes", "n_components", "vigilance"}
ORDER = [
    *("topology", "neighbourhood", "algorithm", "n_epochs", "n_steps", "radius", "learning_rate"),
    *("schedule", "metric", "p", "scale", "init", "shuffle", "random_state", "n_jobs", "verbose"),
    "device",
]
DEFAULTS = {
    **dict.fromkeys(["shape", "n_prototypes", "n_steps", "radius", "max_categories"]),
    **dict.fromkeys(["random_state", "n_jobs", "device"]),
    **{"topology": "hexagonal", "neighbourhood": "gaussian", "metric": "euclidean", "p": 2},
    "verbose": False,
}


def each(networks):
    return pytest.mark.parametrize("network", networks, ids=lambda network: network.__name__)


def seeded(network):
    return network(random_state=0) if "random_state" in network().get_params() else network()


def answer(model, rows):
    return model.predict(rows) if hasattr(model, "predict") else model.transform(rows)


@pytest.mark.parametrize("name", NAMES)
def test_a_network_is_public_saved_and_in_the_guide(name):
    network = resolve("networks", name)
    assert getattr(nc, network.__name__) is network
    assert type(nc.load(ROOT / f"tests/data/format1/{name}.ncz")) is network
    assert f"| `{name}` |" in (ROOT / "docs/choosing-a-network.md").read_text()


@each(NETWORKS)
def test_shared_parameters_agree(network):
    parameters = inspect.signature(network).parameters
    names = list(parameters)
    assert names[0] in SIZES or not SIZES & set(names)
    assert [name for name in names if name in ORDER] == [name for name in ORDER if name in names]
    assert all(parameters[name].default == DEFAULTS[name] for name in DEFAULTS if name in names)
    assert all(
        parameters[n].kind is parameters[n].KEYWORD_ONLY for n in names[1:] if n in ORDER[2:]
    )
    assert "n_jobs" in names
    assert ("shuffle" in names) == ("random_state" in names) == ("verbose" in names)


@each(NETWORKS)
def test_fitted_attributes_agree(network):
    model = seeded(network).fit(X, Y)
    parameters = model.get_params()
    expected = {
        "seed_": "random_state" in parameters,
        "codebook_": "scale" in parameters,
        "history_": "scale" in parameters,
        "lattice_": "shape" in parameters,
        "classes_": is_classifier(model),
        "unit_outputs_": is_regressor(model),
        "n_steps_seen_": "n_epochs" in parameters and hasattr(model, "partial_fit"),
    }
    assert {name: hasattr(model, name) for name in expected} == expected
    documented = re.findall(r"\b\w+_\b", network.__doc__.partition("Attributes\n")[2])
    assert [name for name in documented if not hasattr(model, name)] == []
    if expected["codebook_"]:
        assert_array_equal(
            model.decode(model.encode(X)), model.weights_[model.codebook_.winners(X)]
        )


@each(NETWORKS)
def test_the_defaults_suit_any_magnitude_and_offset(network):
    expected = answer(seeded(network).fit(X, Y), X)
    measures_from_zero = network in (nc.ART2A, nc.HebbianNeuron)
    for factor, offset in [(2.0**-200, 0), (2.0**200, 0), (1, 0 if measures_from_zero else 2**20)]:
        rows = X * factor + offset
        found = answer(seeded(network).fit(rows, Y), rows)
        found = found / factor if network in (nc.HebbianNeuron, nc.Sanger) else found
        assert_allclose(found, expected, atol=1e-5)


@each([network for network in NETWORKS if hasattr(network, "partial_fit")])
def test_training_is_seen_all_at_once(network):
    """At every call inside `partial_fit`, another thread would see the state before or after."""
    model, seen = seeded(network).partial_fit(X[Y > 0], Y[Y > 0]), []
    before = dict(vars(model))
    sys.setprofile(lambda *event: seen.append(dict(vars(model))))
    try:
        model.partial_fit(X, Y)
    finally:
        sys.setprofile(None)
    states = {tuple(map(id, state.values())) for state in seen}
    assert states == {tuple(map(id, state.values())) for state in (before, vars(model))}


@each([network for network in NETWORKS if hasattr(network, "partial_fit")])
def test_an_answer_comes_from_one_state(network):
    """Training ends, as if in another thread, at each call inside the answer in turn."""
    model = seeded(network).partial_fit(X[Y > 0], Y[Y > 0])
    before, expected = vars(model), [answer(model, X).tolist()]
    after = vars(model.partial_fit(np.tile(X, (9, 1)), np.tile(Y, 9)))
    expected.append(answer(model, X).tolist())

    def end_training(*event):
        if next(countdown, None) is None:
            model.__dict__ = after

    for n_events in range(0, 1000, 5):
        model.__dict__, countdown = before, iter(range(n_events))
        sys.setprofile(end_training)
        try:
            found = answer(model, X)
        finally:
            sys.setprofile(None)
        assert found.tolist() in expected


def test_a_callback_sees_the_model_itself_and_a_failure_undoes_that():
    som, lengths = nc.SOM((3, 3), n_epochs=2).fit(X), []
    weights = som.weights_

    def watch(model):
        lengths.append((model is som, len(som.history_)))
        if len(lengths) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        som.fit(-X, callback=watch)
    assert lengths == [(True, 1), (True, 2)]
    assert som.weights_ is weights


@each([nc.SOMClassifier, nc.SOMRegressor, nc.LocalLinearMap])
def test_a_supervised_map_s_som_can_be_saved_and_served(network, tmp_path):
    model = network((3, 4)).fit(X, Y)
    nc.save(model.som_, tmp_path / "map.ncz")
    assert_array_equal(nc.load(tmp_path / "map.ncz").predict(X), model.encode(X))
    assert nc.LiveMap(model.som_, 1).update(X[0], 0.1) == model.encode(X)[0]


@pytest.mark.parametrize("model", [nc.SOM(learning_rate=0.1), nc.GLVQ(batch_size=3)], ids=repr)
def test_an_ignored_option_is_reported_at_the_caller(model):
    with pytest.warns(UserWarning, match="learning_rate|batch_size") as caught:
        model.fit(X, Y)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("code", "allowed"),
    [
        ("import neurocomp", set()),
        ("from neurocomp import Codebook, Lattice", {"numpy"}),
        ("from neurocomp.cli import main; main(['--help'])", set()),
    ],
)
def test_starting_loads_no_large_library(code, allowed):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    large = {"matplotlib", "numpy", "pandas", "pluggy", "scipy", "sklearn"}
    assert large & set(loaded) == allowed

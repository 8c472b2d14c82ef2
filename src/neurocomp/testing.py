"""Contract checks for plugin authors. Each raises an error that says what is wrong."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from neurocomp import registry
from neurocomp.core.lattice import Lattice, Shape
from neurocomp.errors import PluginError
from neurocomp.io.models import load, save
from neurocomp.networks.som import SOM
from neurocomp.registry.checked import Decay, Shares, make_lattice

__all__ = [
    "check_neighbourhood",
    "check_network",
    "check_plugin",
    "check_schedule",
    "check_topology",
]


def check_topology(topology: Any, shapes: Iterable[Shape] = (12, (4, 6), (8, 3))) -> None:
    """It gives the same lattice each time, every unit has a neighbour, and a map on it works."""
    for shape in shapes:
        lattice, again = make_lattice(topology, shape), make_lattice(topology, shape)
        _require(
            np.array_equal(lattice.distances(), again.distances()),
            f"The topology gives a different lattice each time for the shape {shape}.",
        )
        _require(
            lattice.n_units == 1 or len(np.unique(lattice.edges)) == lattice.n_units,
            f"For the shape {shape}, some unit has no neighbour.",
        )
        _check_map(shape=shape, topology=topology)


def check_neighbourhood(neighbourhood: Any) -> None:
    """It works value by value, gives the winner the most and at most 1, and trains a map."""
    shares, radii = Shares(neighbourhood, Lattice.grid((5, 7))), np.array([0.3, 1, 2.5, 40])
    table = shares(radii)
    _require(
        np.allclose(table, np.concatenate([shares(radius[None]) for radius in radii]))
        and np.allclose(table[:, :2], shares.nearest(radii)),
        "A share must depend only on its own distance and radius.",
    )
    _require(np.all(np.abs(table) <= table[:, :1] + 1e-12), "No unit may get more than the winner.")
    _require(table.max() <= 1 + 1e-12, "A share above 1 makes online training overshoot.")
    _check_map(shape=(4, 5), neighbourhood=neighbourhood)


def check_schedule(schedule: Any) -> None:
    """It works value by value, runs from its start to its end, 0 included, and trains a map."""
    progress = np.linspace(0, 1, 9)
    for span in [(5, 0.5), (0.5, 0), (2, 2), (0, 0)]:
        decay = Decay(schedule, span, "the value")
        values = decay(progress)
        _require(np.allclose(values[[0, -1]], span), f"Over {span} it gives {values[[0, -1]]}.")
        _require(
            np.allclose(values, np.concatenate([decay(np.array([step])) for step in progress])),
            "A value must depend only on its own progress.",
        )
    _check_map(shape=(4, 5), schedule=schedule)


def check_network(network: type) -> None:
    """A registered class needs no arguments, repeats with a seed, and survives saving."""
    model = network()
    _check_model(
        model.set_params(random_state=0) if "random_state" in model.get_params() else model
    )


def check_plugin(name: str) -> None:
    """Check all that a plugin offers, given its entry point's name or its registered one."""
    checks = {
        "topologies": check_topology,
        "neighbourhoods": check_neighbourhood,
        "schedules": check_schedule,
        "networks": lambda offered: check_network(registry.resolve("networks", offered)),
    }
    offers = [
        (kind, offered)
        for kind in checks
        for offered, plugin in registry.available(kind).items()
        if name in plugin.split(", ")
    ]
    _require(offers, f"No plugin named {name!r} offers anything. Is it installed?")
    for kind, offered in offers:
        checks[kind](offered)  # type: ignore[operator]


def _check_map(**options: Any) -> None:
    for algorithm in ("batch", "online"):
        _check_model(SOM(algorithm=algorithm, n_epochs=5, random_state=0, **options))


def _check_model(model: Any) -> None:
    X, y = np.random.default_rng(0).random((60, 4)), np.arange(60) % 3

    def answers(fitted: Any) -> Any:
        return fitted.predict(X) if hasattr(fitted, "predict") else fitted.transform(X)

    expected = answers(model.fit(X, y))
    _require(np.array_equal(answers(model), expected), "Predicting changes the model.")
    _require(
        np.array_equal(answers(clone(model).fit(X, y)), expected), "A seed does not repeat a fit."
    )
    with tempfile.TemporaryDirectory() as folder:
        save(model, Path(folder, "model.ncz"))
        loaded = load(Path(folder, "model.ncz"))
    _require(
        np.array_equal(answers(loaded), expected), "The model answers differently once loaded."
    )


def _require(holds: Any, problem: str) -> None:
    if not holds:
        raise PluginError(problem)

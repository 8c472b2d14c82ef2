"""A case for each public name. A required parameter takes the input that has its name."""

import copy
import inspect
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from matplotlib import pyplot

import neurocomp as nc
from benchmarks.everything import files
from benchmarks.everything.files import Case, path_of
from benchmarks.everything.inputs import Inputs
from neurocomp import analysis, apps, competition, io, plot

# Results, errors, and functions that take no data. `files` has the cases of the last three.
LEFT_OUT = {
    *("MaxnetResult", "Matches", "Problem", "DivergenceError", "ModelFileError", "PluginError"),
    *("get_include", "hookimpl", "instruction_set", "register", "unregister"),
    *("load", "read_table", "save"),
}
OPTIONAL = {"X", "y", "texts", "shape", "n_codes", "n_colours", "random_state"}  # given anyway

# What the methods of a class other than a network are called on.
OWNERS: dict[str, Callable[[Inputs], Any]] = {
    "Codebook": lambda d: d.codebook,
    "CompressedImage": lambda d: d.compressed,
    "DocumentMap": lambda d: d.document_map,
    "Lattice": lambda d: nc.Lattice.grid(d.shape, cell="hexagon"),
    "LiveMap": lambda d: nc.LiveMap(d.som, 1),
    "Table": lambda d: nc.read_table(path_of(d, "rows.csv"), label="x0"),
    "Tour": lambda d: apps.solve_tsp(d.cities, d.seed),
}


def _minisom(d: Inputs) -> Any:
    def _euclidean_distance() -> None: ...

    return SimpleNamespace(
        _activation_distance=_euclidean_distance,
        topology="rectangular",
        get_weights=lambda: d.weights.reshape(*d.shape, -1),
    )


def _somoclu(d: Inputs) -> Any:
    weights = d.weights.reshape(*d.shape, -1)
    return SimpleNamespace(codebook=weights, _grid_type="rectangular", _map_type="planar")


def _with_gaps(d: Inputs) -> dict[str, Any]:
    return {"X": np.where(d.random(*d.X.shape) < 0.1, np.nan, d.X)}


def _practice(d: Inputs) -> dict[str, Any]:
    """Python is called for each row, so there are a tenth as many."""
    return {"X": d.X[: d.n_rows // 10], "observe": np.positive, "start": d.X[0]}


# Arguments that their names do not settle, by the call's whole name or by its last part.
ARGUMENTS: dict[str, Callable[[Inputs], dict[str, Any]]] = {
    "Codebook.load": lambda d: {"path": path_of(d, "map.ncz")},
    "Codebook.nearest": lambda d: {"k": 5},
    "CompressedImage.load": lambda d: {"path": path_of(d, "image.ncq")},
    "CompressedImage.save": lambda d: {"path": path_of(d, "out.ncq")},
    "CounterPropagation.predict_inverse": lambda d: {"y": d.values},
    "Lattice.distances": lambda d: {"units": np.arange(10)},
    "Lattice.from_recipe": lambda d: {"recipe": d.lattice.recipe},
    "Lattice.neighbours": lambda d: {"unit": 0},
    "LiveMap.set_radius": lambda d: {"radius": 2},
    "LiveMap.update": lambda d: {"rate": 0.1},
    "Sanger.inverse_transform": lambda d: {"X": d.X[:, :4]},
    "analysis.voronoi_cells": lambda d: {"box": (0, 0, 1, 1)},
    "apps.psnr": lambda d: {"copy": d.image[::-1]},
    "apps.read_tsplib": lambda d: {"path": path_of(d, "cities.tsp")},
    "competition.share_resources": lambda d: (
        {"inputs": d.random(d.n_rows // 100, 16)} | {"weights": d.random(d.n_units, 16)}
    ),
    "io.from_minisom": lambda d: {"minisom": _minisom(d)},
    "io.from_somoclu": lambda d: {"somoclu": _somoclu(d)},
    "io.read_wts": lambda d: {"path": path_of(d, "map.wts")},
    "plot.net": lambda d: {"model": d.flat_map, "X": d.X[:, :2]},
    "plot.relevances": lambda d: {"model": d.fitted("GLVQ")},
    "plot.trajectory": lambda d: {"X": d.X[: d.n_rows // 100]},
    "plot.unit_values": lambda d: {"values": d.activity},
    "plot.voronoi": lambda d: {"model": d.flat_map, "X": d.X[:, :2]},
    "fit_feedback": _practice,
    "SOM.impute": _with_gaps,
    "reach": _practice,
}


def _bind(name: str, function: Any, d: Inputs, given: dict[str, Any]) -> Callable[[], Any]:
    if special := ARGUMENTS.get(name) or ARGUMENTS.get(name.rpartition(".")[2]):
        given = given | special(d)
    arguments = {}
    for key, parameter in inspect.signature(function).parameters.items():
        is_needed = parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD
        if key in given:
            arguments[key] = given[key]
        elif is_needed or (key in OPTIONAL and hasattr(Inputs, key)):
            arguments[key] = getattr(d, key)
    job = partial(function, **arguments)
    return partial(_draw, job) if "plot" in name.split(".") and name != "plot.report" else job


def _draw(job: Callable[[], Any]) -> None:
    """Matplotlib does most of its work when the pixels are asked for."""
    figure = np.ravel(job())[0].figure
    figure.canvas.draw()
    pyplot.close(figure)


def _method(owner: str, method: str, d: Inputs) -> Callable[[], Any]:
    given = {}
    if owner in OWNERS:
        target = OWNERS[owner](d)
    elif method.startswith("fit"):
        target, given = d.network(owner), d.training_set(owner)
        if method == "fit":  # which the other cases of this network then need not repeat
            d.fitted_networks[owner] = target
        elif method == "fit_feedback":
            target.set_params(n_epochs=1)
    else:
        target, given = d.fitted(owner), d.training_set(owner)
        if method == "predict_inverse":
            target = d.network(owner).set_params(full=True).fit(**given)
        elif method == "reach":
            target = d.network(owner).fit(d.X, d.X)
        elif method == "partial_fit":
            target = copy.deepcopy(target)
        else:
            given["X"] = d.rows_for(owner)
            given["y"] = np.resize(given["y"], d.n_rows)
    member = inspect.getattr_static(target, method)
    if isinstance(member, property | cached_property):
        return partial(getattr(member, "fget", None) or member.func, target)
    return _bind(f"{owner}.{method}", getattr(target, method), d, given)


def _members(owner: type) -> list[str]:
    """The methods and computed attributes that this package defines, `fit` first."""
    found = {
        name
        for base in owner.__mro__
        if base.__module__.startswith("neurocomp")
        for name, member in vars(base).items()
        if isinstance(member, property | cached_property | classmethod | staticmethod)
        or inspect.isfunction(member)
    }
    return sorted(
        (name for name in found if name[0] != "_"), key=lambda name: (name != "fit", name)
    )


def cases() -> Iterator[tuple[str, Case]]:
    for module in (nc, analysis, competition, io, plot, apps):
        for name in sorted(set(module.__all__) - LEFT_OUT):
            if inspect.isclass(public := getattr(module, name)):
                for method in _members(public):
                    yield f"{name}.{method}", partial(_method, name, method)
            else:
                whole = f"{module.__name__}.{name}".removeprefix("neurocomp.")
                yield whole, partial(_bind, whole, public, given={})
    yield from files.cases()

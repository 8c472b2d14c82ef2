import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import batch_map

import neurocomp as nc
from neurocomp.registry import available, resolve


def offering(**kinds):
    def hook(offered):
        return nc.hookimpl(lambda: offered)

    return SimpleNamespace(
        **{f"neurocomp_{kind}": hook(offered) for kind, offered in kinds.items()}
    )


def cauchy(distance, radius):
    return 1 / (1 + (distance / radius) ** 2)


def star(n_units):
    return nc.Lattice.from_edges(n_units, [(0, unit) for unit in range(1, n_units)])


@pytest.mark.parametrize(
    ("name", "middle"), [("linear", 0.2525), ("exponential", 0.05), ("inverse", 0.009901)]
)
def test_known_schedule_values(name, middle):
    assert_allclose(resolve("schedules", name)(0.5, 0.005, np.array([0.5])), middle, atol=1e-6)


@pytest.mark.parametrize("name", sorted(available("schedules")))
@pytest.mark.parametrize("span", [(8, 0.5), (8, 0), (0, 0), (0, 3), (2, 2)])
def test_schedules_run_steadily_from_start_to_end(name, span):
    values = resolve("schedules", name)(*span, np.linspace(0, 1, 50))
    assert_allclose(values[[0, -1]], span)
    assert np.all(np.diff(values) * np.sign(span[1] - span[0]) >= 0)


def test_a_plugin_trains_and_its_map_predicts_without_it(rng, tmp_path):
    root = {"root": lambda start, end, progress: start + (end - start) * progress**0.5}
    plugin = offering(topologies={"star": star}, neighbourhoods={"cauchy": cauchy}, schedules=root)
    X, W = rng.normal(size=(50, 2)), rng.normal(size=(5, 2))
    nc.register(plugin, "stars")
    try:
        assert available("topologies")["star"] == "stars"
        som = nc.SOM(5, "star", "cauchy", schedule="root", radius=(2, 1), n_epochs=3, init=W).fit(X)
    finally:
        nc.unregister(plugin)
    radii = [2, 2 - 0.5**0.5, 1]
    assert_allclose(som.weights_, batch_map(X, W, star(5).distances(), radii, cauchy))
    nc.save(som, tmp_path / "star.ncz")
    loaded = nc.load(tmp_path / "star.ncz")
    assert_array_equal(loaded.transform(X), som.transform(X))
    assert loaded.topographic_error(X) == som.topographic_error(X)
    with pytest.raises(ValueError, match="Unknown neighbourhood 'cauchy'"):
        loaded.partial_fit(X)


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (offering(topologies={"ring": star}), "'ring' is claimed by both 'built-in' and 'mine'"),
        (offering(topologies=[star]), "dict of callables"),
        (offering(topologies={"star": 3}), "dict of callables"),
        (offering(topology={"star": star}), "neurocomp_topology"),
        (SimpleNamespace(neurocomp_topologies=dict), "hookimpl"),
    ],
)
def test_a_faulty_plugin_is_refused_and_changes_nothing(plugin, message):
    before = available("topologies")
    with pytest.raises(nc.PluginError, match=message):
        nc.register(plugin, "mine")
    assert available("topologies") == before


@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize(
    ("option", "function", "message"),
    [
        ("topology", lambda shape: [shape], "returned a list, not a Lattice"),
        ("topology", lambda shape: nc.Lattice.from_edges(2, [(0, 5)]), "out of range"),
        ("neighbourhood", lambda distance, radius: np.ones(999), "numbers of shape"),
        ("neighbourhood", lambda distance, radius: radius / distance, "NaN or infinity"),
        ("neighbourhood", lambda distance, radius: distance, "above 0 at distance 0"),
        ("neighbourhood", lambda distance, radius: None, "NaN or infinity"),
        ("neighbourhood", lambda distance: 1, "failed"),
        ("neighbourhood", lambda distance, radius: distance.fill(0), "read-only"),
        ("schedule", lambda start, end, progress: progress - 1, "outside"),
        ("schedule", lambda start, end, progress: "fast", "only numbers"),
    ],
)
def test_what_a_plugin_returns_is_checked(rng, algorithm, option, function, message):
    with pytest.raises(nc.PluginError, match=f"The {option} '<lambda>'.*{message}"):
        nc.SOM(4, algorithm=algorithm, **{option: function}).fit(rng.random((9, 2)))


def test_a_broken_installed_plugin_warns_and_stops_no_other(tmp_path):
    hook = "import neurocomp as nc\n@nc.hookimpl\ndef neurocomp_schedules():\n    return {}\n"
    modules = {
        "a_broken": "raise ImportError('no such thing')",
        "b_failing": hook.format("1 / 0"),
        "c_good": hook.format("{'flat': max, 'twice': max}"),
        "d_rival": hook.format("{'twice': min}"),
    }
    (info := tmp_path / "sample-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: sample\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[neurocomp]\n" + "".join(f"{n} = {n}\n" for n in modules)
    )
    for name, source in modules.items():
        (tmp_path / f"{name}.py").write_text(source)
    script = """from neurocomp.registry import resolve
print(resolve("schedules", "flat"))
resolve("schedules", "twice")"""
    path = os.pathsep.join([str(tmp_path), *sys.path])
    run = subprocess.run(
        [sys.executable, "-c", script],
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert "function max" in run.stdout
    assert "'a_broken' could not be loaded" in run.stderr
    assert "'b_failing' failed to list its schedules" in run.stderr
    assert "claimed by both 'c_good' and 'd_rival'" in run.stderr


def test_registering_a_name_by_mistake_removes_nothing():
    with pytest.raises(nc.PluginError, match="no function marked"):
        nc.register("neurocomp.registry.schedules")
    assert "linear" in nc.registry.available("schedules")


def test_a_plugin_can_be_removed_before_any_is_used():
    script = """import neurocomp as nc
nc.unregister("neurocomp.registry.schedules")
assert "linear" not in nc.registry.available("schedules")"""
    subprocess.run([sys.executable, "-c", script], check=True)

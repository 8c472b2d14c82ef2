"""Memory maps, totals taken a block at a time, and checkpoints."""

import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import neurocomp as nc
from neurocomp.core import rows
from neurocomp.networks import lookups

X = np.random.default_rng(0).normal(50, [1, 2, 3, 4], (3000, 4))


def in_blocks(monkeypatch, n_rows):
    monkeypatch.setattr(rows, "BLOCK_ROWS", n_rows)
    monkeypatch.setattr(rows, "COPY_BYTES", 0)
    monkeypatch.setattr(lookups, "BLOCK_ROWS", n_rows)


def test_a_memory_map_is_never_held_whole(tmp_path, monkeypatch):
    table = np.random.default_rng(1).normal(size=(1_000_000, 4)).astype(np.float32)
    np.save(tmp_path / "rows.npy", table)
    mapped = np.load(tmp_path / "rows.npy", "r")
    in_blocks(monkeypatch, 10_000)
    expected = nc.SOM((4, 4), n_epochs=2, scale="std").fit(table)
    tracemalloc.start()
    som = nc.SOM((4, 4), n_epochs=2, scale="std").fit(mapped)
    som.quantization_error(mapped), som.topographic_error(mapped), som.aggregate(mapped, mapped)
    assert som.hits(mapped).sum() == len(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(table)  # half of one number for each row
    assert_array_equal(som.weights_, expected.weights_)


@pytest.mark.parametrize("weighted", [False, True])
def test_totals_do_not_depend_on_the_blocks(monkeypatch, weighted):
    gappy, rng = X.copy(), np.random.default_rng(2)
    gappy[rng.random(X.shape) < 0.1] = gappy[700:1400] = np.nan
    weights = rng.random(len(X)) * (np.arange(len(X)) >= 700) if weighted else None
    som = nc.SOM((9, 9), n_epochs=3).fit(X)

    def totals():
        found = [
            f(gappy, weights) for f in (som.quantization_error, som.topographic_error, som.hits)
        ]
        found += [som.aggregate(gappy, gappy, how, weights) for how in ("mean", "sum", "count")]
        return found + [som.aggregate(gappy, gappy[:, 0], how) for how in ("min", "max", "std")]

    whole = totals()
    in_blocks(monkeypatch, 700)
    for found, expected in zip(totals(), whole, strict=True):
        assert_allclose(found, expected, rtol=1e-12)
    gappy[2900, 1] = np.inf
    with pytest.raises(ValueError, match="infinity in row 2900, column 1"):
        som.hits(gappy)


def assert_same_state(model, expected):
    for name in ("weights_", "history_", "n_steps_seen_", "seed_"):
        assert_array_equal(getattr(model, name), getattr(expected, name))


@pytest.mark.parametrize(
    "model",
    [
        nc.SOM((5, 6), n_epochs=8, scale="std"),
        nc.SOM((5, 6), n_epochs=8, algorithm="online", neighbourhood=lambda d, r: 1.0 * (d <= r)),
        nc.CompetitiveLearning(9, algorithm="batch", tol=0.02),
        nc.CompetitiveLearning(9, cure="conscience", n_steps=20_000),
        nc.NeuralGas(9, n_epochs=6),
    ],
    ids=["batch", "online", "k-means", "conscience", "gas"],
)
def test_a_resumed_fit_has_the_bits_of_an_unbroken_one(tmp_path, model):
    path, weights = tmp_path / "fit.ncz", np.arange(len(X)) % 3
    options = {"sample_weight": weights, "checkpoint": path}
    model.set_params(random_state=3)
    model.fit(X, callback=lambda model: len(model.history_) == 3, **options)
    assert len(nc.load(path).history_) == 3
    epochs = []
    model.set_params(n_jobs=1).fit(X, callback=lambda m: epochs.append(len(m.history_)), **options)
    expected = type(model)(**model.get_params()).fit(X, sample_weight=weights)
    assert epochs == list(range(4, len(expected.history_) + 1))
    assert_same_state(model, expected)
    assert_same_state(model.fit(X, **options), expected)  # a finished fit does no more


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs kill -9")
def test_a_fit_survives_kill_9(tmp_path):
    np.save(tmp_path / "rows.npy", X)
    script = (
        "import numpy as np, neurocomp as nc\n"
        "nc.SOM((9, 9), n_epochs=2000, init='sample', random_state=1).fit(np.load('rows.npy', 'r'),"
        " checkpoint='fit.ncz', callback=lambda som: print('.' * 4000, flush=True))"
    )
    # The child blocks once the pipe is full, so it cannot finish before the signal.
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdout=-1) as child:
        for _ in range(3):
            child.stdout.readline()
        child.send_signal(signal.SIGKILL)
    assert child.returncode == -signal.SIGKILL
    assert 3 <= len(nc.load(tmp_path / "fit.ncz").history_) < 2000
    som = nc.SOM((9, 9), n_epochs=2000, init="sample", random_state=1)

    def stop(som):
        return len(som.history_) == 300

    expected = nc.SOM(**som.get_params()).fit(X, callback=stop)
    assert_same_state(som.fit(X, checkpoint=tmp_path / "fit.ncz", callback=stop), expected)


@pytest.mark.parametrize("form", [np.array, np.float32, sparse.csr_array])
def test_another_fits_checkpoint_is_refused(tmp_path, form):
    path, table = tmp_path / "fit.ncz", np.eye(40)[np.arange(200) % 40]
    nc.SOM((3, 3), n_epochs=2).fit(form(table), checkpoint=path)
    before, changed = path.read_bytes(), table.copy()
    changed[150, 30] = -1
    for other in (changed, table[::-1], table[:, ::-1]):
        with pytest.raises(nc.ModelFileError, match="differs in its rows"):
            nc.SOM((3, 3), n_epochs=2).fit(form(other), checkpoint=path)
    with pytest.raises(nc.ModelFileError, match="differs in its n_epochs, shape"):
        nc.SOM((3, 4), n_epochs=3).fit(form(table), checkpoint=path)
    assert path.read_bytes() == before
    nc.save(nc.load(path), path)
    with pytest.raises(nc.ModelFileError, match="not a checkpoint"):
        nc.SOM((3, 3), n_epochs=2).fit(form(table), checkpoint=path)

"""Dask rows, on a cluster of worker processes that these tests start on loopback."""

import os
import signal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import neurocomp as nc
from neurocomp.cli import main

distributed = pytest.importorskip("distributed")

import dask.array as da  # noqa: E402
import dask.dataframe as dd  # noqa: E402

X = np.random.default_rng(0).normal(100, [1, 2, 3, 4], (20_000, 4))
FRAME = pd.DataFrame(X, columns=list("abcd"))


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **options,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def som(**options):
    return nc.SOM((5, 6), n_epochs=3, scale="std", random_state=0, **options)


def k_means():
    return nc.CompetitiveLearning(7, algorithm="batch", n_epochs=3, random_state=0)


def assert_alike(model, expected):
    assert_allclose(model.weights_, expected.weights_, rtol=1e-11)
    assert_allclose(model.history_, expected.history_, rtol=1e-9)


@pytest.mark.parametrize("make", [som, k_means])
@pytest.mark.parametrize("chunks", [-1, (1900, 3), ((1, 0, 19_998, 1), 4)], ids=str)
def test_any_chunking_gives_one_machines_result(client, make, chunks):
    assert_alike(make().fit(da.from_array(X, chunks)), make().fit(X))


def test_a_frame_with_gaps_and_weights(client):
    frame = FRAME[:4000].copy()
    frame.iloc[::9, 1] = frame.iloc[1000:2000] = np.nan
    weights = pd.Series(np.arange(4000) % 3 * (np.arange(4000) >= 1000))
    parts, shares = dd.from_pandas(frame, 4), dd.from_pandas(weights, 4)
    model, expected = (
        som().fit(parts, sample_weight=shares),
        som().fit(frame, sample_weight=weights),
    )
    assert_alike(model, expected)
    assert list(model.feature_names_in_) == list("abcd")
    assert_alike(model.partial_fit(parts), expected.partial_fit(frame))
    for measure in (model.quantization_error, model.topographic_error, model.hits):
        assert_allclose(measure(parts, weights.to_numpy()), measure(frame, weights))
    assert_allclose(model.aggregate(parts, parts["b"]), model.aggregate(frame, frame["b"]))
    assert_array_equal(model.predict(parts).compute(), model.predict(frame))


def test_rows_stay_on_the_workers_and_answers_are_lazy(client):
    here = os.getpid()

    def read(block):
        assert os.getpid() != here
        return block

    rows = da.from_array(X, (5000, 4)).map_blocks(read, meta=X[:0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("neurocomp.core.cluster.ClusterRows.pick", None)
        model = som().fit(rows)
        k_means().fit(rows)
    for method in (model.predict, model.transform, model.score_samples):
        answers = method(rows)
        assert isinstance(answers, da.Array)
        assert_array_equal(answers.compute(), method(X))
    unread = model.predict(rows.map_blocks(lambda block: 1 / 0, meta=X[:0]))
    assert unread.shape == (len(X),)


def test_a_checkpoint_does_not_depend_on_the_chunks(client, tmp_path):
    path = tmp_path / "fit.ncz"
    som().fit(da.from_array(X, (7000, 4)), checkpoint=path, callback=lambda model: True)
    assert_alike(som().fit(X, checkpoint=path), som().fit(X))


def test_what_dask_cannot_do_is_an_error(client):
    rows, bad = da.from_array(X, (5000, 4)), X.copy()
    bad[5001, 2] = np.inf
    with pytest.raises(ValueError, match=r"cannot run on Dask\. Use algorithm='batch'"):
        nc.CompetitiveLearning().fit(rows)
    with pytest.raises(TypeError, match="SOM and CompetitiveLearning"):
        nc.NeuralGas(algorithm="batch").fit(rows)
    with pytest.raises(TypeError, match="fetch whole"):
        som().fit(X).aggregate(rows, X, "median")
    with pytest.raises(ValueError, match="Part 1 of X contains infinity in row 1, column 2"):
        som().fit(da.from_array(bad, (5000, 4)))
    with pytest.raises(ValueError, match="The column 'e' must hold only numbers"):
        som().fit(dd.from_pandas(FRAME[:9].assign(e="text"), 2))
    with pytest.raises(ValueError, match="5 values, but X has 20,000 rows"):
        som().fit(rows, sample_weight=np.ones(5))


def test_the_command_trains_on_a_folder_of_parquet_files(client, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = FRAME[:3000].assign(w=np.arange(3000) % 3, note="text")
    frame.iloc[::50, 0] = np.nan
    frame.to_parquet("whole.parquet")
    os.mkdir("parts")
    for start in range(0, 3000, 1000):
        frame[start : start + 1000].to_parquet(f"parts/{start}.parquet", index=False)
    options = ["--shape", "4x5", "--epochs", "2", "--weight", "w", "--drop-incomplete"]
    cluster = ["--scheduler", client.scheduler.address]
    assert main(["fit", "whole.parquet", "-o", "here.ncz", *options]) == 0
    errors = capsys.readouterr().out.splitlines()[-3:-1]
    assert main(["fit", "parts", "-o", "there.ncz", *options, *cluster]) == 0
    assert capsys.readouterr().out.splitlines()[-3:-1] == errors
    assert_alike(nc.load("there.ncz"), nc.load("here.ncz"))
    assert main(["fit", "here.ncz", "-o", "x.ncz", *cluster]) == 1
    assert "takes a Parquet file" in capsys.readouterr().err


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs kill -9")
def test_a_fit_survives_the_loss_of_a_worker(client):
    rows, killed = da.from_array(X, (2000, 4)), []
    expected = som().fit(rows)

    def kill_a_worker(model):
        if not killed:
            held = client.has_what()
            killed.append(client.run(os.getpid)[max(held, key=lambda worker: len(held[worker]))])
            os.kill(killed[0], signal.SIGKILL)

    assert_array_equal(som().fit(rows, callback=kill_a_worker).weights_, expected.weights_)
    client.wait_for_workers(2)
    assert killed[0] not in client.run(os.getpid).values()

"""Fits on a cluster, against the same fits in one process."""

import os
from pathlib import Path

import dask
import dask.bag
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from trellium import HMM, Classifier, Counts, Tagger
from trellium.dask import _cluster, count, fit

DATASETS = Path(__file__).parents[3] / "datasets"
RANDOM = np.random.default_rng(0)
BLOCKS = (DATASETS / "names/train.txt").read_text("utf-8").split("\n\n")[:120]
ROWS = [[line.split() for line in block.splitlines()] for block in BLOCKS]
WORDS, LABELS = ([[row[at] for row in s] for s in ROWS] for at in (0, -1))
LEVELS = np.repeat(RANDOM.integers(3, size=3000), 20)
FRAMES = np.column_stack([RANDOM.normal(3 * LEVELS), RANDOM.poisson(1 + 4 * LEVELS)])


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # Even without a dashboard, the scheduler has a port for HTTP.
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, scheduler_kwargs=http, **options) as cluster,
        Client(cluster) as own,
    ):
        yield own


def cut(parts, *arrays):
    ends = np.linspace(0, len(arrays[0]), parts + 1).astype(int)
    pieces = (tuple(array[a:b] for array in arrays) for a, b in zip(ends, ends[1:], strict=False))
    return [dask.delayed(piece, traverse=False) for piece in pieces]


def test_a_crf_reaches_the_same_minimum_through_a_tree_of_two_levels(client):
    expected = Tagger("crf", tolerance=1e-7).fit(WORDS, LABELS)
    found = fit(Tagger("crf"), cut(10, WORDS, LABELS), client)
    assert found.objective_ == pytest.approx(expected.objective_, rel=1e-5)
    assert found.predict(WORDS) == expected.predict(WORDS)


def test_a_table_with_gaps_texts_and_wild_units_reaches_the_same_minimum(client):
    table = pd.DataFrame(
        {
            "time": 1e9 + 1e6 * FRAMES[:300, 0],
            "count": np.where(RANDOM.random(300) < 0.1, np.nan, FRAMES[:300, 1]),
            "town": RANDOM.choice(list("abc"), 300),
            "text": [" ".join(words) for words in WORDS * 3][:300],
            "label": LEVELS[:300],
        }
    )
    settings = {"text": ["text"], "balance": True}
    expected = Classifier(tolerance=1e-10, **settings).fit(table.iloc[:, :-1], table["label"])
    found = fit(Classifier(**settings), dask.dataframe.from_pandas(table, 3), client)
    assert found.objective_ == pytest.approx(expected.objective_, rel=1e-5)
    assert found.predict(table).tolist() == expected.predict(table).tolist()


@pytest.mark.parametrize(
    "family",
    [None, "gaussian", "t", "categorical", "poisson", "negative-binomial", "gamma", "von-mises"],
)
def test_em_takes_the_same_steps_from_the_same_start(client, family):
    X = FRAMES if family in (None, "gaussian", "t") else FRAMES[:, 1:]
    X = X / 9 - 1 if family == "von-mises" else X
    start = HMM(3, family=family, iterations=1, restarts=1).fit(X)
    settings = {"start": start, "iterations": 3, "tolerance": 0}
    expected = HMM(**settings).fit(X, [20_000] * 3)
    found = fit(HMM(**settings), dask.bag.from_sequence(np.split(X, 3), npartitions=3), client)
    assert found.objective_ == pytest.approx(expected.objective_, rel=1e-9)
    assert found.means_ == pytest.approx(expected.means_, rel=1e-7)


def test_a_symbol_that_the_sample_would_miss_is_kept(client):
    X = FRAMES[:, 1:].copy()
    X[40_333] = 7.5
    expected = HMM(3, family="categorical").fit(X, [20_000] * 3)
    found = fit(HMM(3, family="categorical"), cut(3, X), client)
    assert found.objective_ == pytest.approx(expected.objective_, rel=1e-4)


def test_counts_are_the_same_bytes(client, tmp_path):
    lines = (DATASETS / "text.txt").read_text("utf-8").split("\n\n")
    paths = [tmp_path / f"{at}.txt" for at in range(10)]
    for at, path in enumerate(paths):
        path.write_text("\n\n".join(lines[at::10]) + "\nthe end\n", "utf-8")
    assert (
        count(paths, client, window=2)._model.to_bytes()
        == Counts(window=2).fit(tmp_path)._model.to_bytes()
    )


def test_faults_name_their_cause(client, tmp_path):
    for name, cell in ("good.csv", "4"), ("bad.csv", "n.a.?"):
        (tmp_path / name).write_text(f"level\n1.5\n2.5\n{cell}\n")
    with pytest.raises(ValueError, match=r"shard 1: .*bad.csv:4"):
        fit(HMM(), [tmp_path / "good.csv", tmp_path / "bad.csv"], client)
    with pytest.raises(ValueError, match="use the CRF"):
        fit(Tagger(), cut(2, WORDS, LABELS), client)


def test_a_fit_goes_on_from_its_checkpoint(client, tmp_path):
    shards, path = cut(2, WORDS, LABELS), tmp_path / "checkpoint"
    first, second = (fit(Tagger("crf", epochs=5), shards, client, path) for _ in range(2))
    assert second.objective_ < 0.9 * first.objective_
    with pytest.raises(ValueError, match="no checkpoint of these shards"):
        fit(Tagger("crf"), shards[:1], client, path)


def test_a_worker_that_dies_costs_only_time(client, monkeypatch):
    shards, killed = cut(4, WORDS, LABELS), []
    expected = fit(Tagger("crf", epochs=12), shards, client)._model.to_bytes()

    def kill(cluster, iteration, *_):
        if iteration == 5:
            holder = client.who_has(cluster.shards[:1])[cluster.shards[0].key][0]
            killed.append(client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], 9)

    monkeypatch.setattr(_cluster.Cluster, "reached", kill)
    assert fit(Tagger("crf", epochs=12), shards, client)._model.to_bytes() == expected
    assert killed

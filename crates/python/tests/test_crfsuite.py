"""The CRFsuite stand-ins against python-crfsuite and sklearn-crfsuite themselves."""

import pickle
import subprocess
import sys
from pathlib import Path

import pycrfsuite as peer
import pytest
import sklearn_crfsuite
from trellium import Tagger
from trellium.compat import pycrfsuite as ours
from trellium.compat.sklearn_crfsuite import CRF, metrics

TEXT = (Path(__file__).parents[3] / "datasets/pos/train.txt").read_text("utf-8")
ROWS = [[line.split() for line in block.splitlines()] for block in TEXT.split("\n\n")[:260]]
X = [
    [
        {"w": w.lower(), "end": {"2": w[-2:], "3": [w[-3:]]}, "up": w.istitle(), "n": len(w) / 8}
        for w, _ in s
    ]
    for s in ROWS
]
Y = [[tag[0] for _, tag in s] for s in ROWS]


def train(module, path, algorithm="lbfgs", params=None):
    trainer = module.Trainer(algorithm, params, verbose=False)
    for at, (items, labels) in enumerate(zip(X, Y, strict=True)):
        trainer.append(items, labels, int(at >= 200))
    trainer.train(str(path), holdout=1)
    return trainer.logparser


@pytest.mark.parametrize(
    "params",
    [{}, {"c1": 0.1, "c2": 0.1, "feature.possible_transitions": True}, {"feature.minfreq": 2}],
)
def test_the_weights_and_the_minimum_are_the_peers(params, tmp_path):
    expected, found = (train(module, tmp_path / "m", params=params) for module in (peer, ours))
    assert found.featgen_num_features == pytest.approx(expected.featgen_num_features, abs=1)
    assert found.last_iteration["loss"] == pytest.approx(expected.last_iteration["loss"], rel=2e-4)


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "ap", "pa", "arow"])
def test_each_algorithm_does_as_well_on_the_held_out_group(algorithm, tmp_path):
    logs = [
        train(module, tmp_path / "m", algorithm, {"max_iterations": 30}) for module in (peer, ours)
    ]
    expected, found = (log.last_iteration for log in logs)
    assert found["item_accuracy_float"] > expected["item_accuracy_float"] - 0.02
    assert found["scores"]["N"].ref == expected["scores"]["N"].ref
    if algorithm == "l2sgd":
        assert found["loss"] < 1.02 * expected["loss"]


@pytest.mark.parametrize("writer", [peer, ours])
def test_either_side_reads_the_others_file(writer, tmp_path):
    train(writer, tmp_path / "m")
    theirs, own = peer.Tagger(), ours.Tagger()
    theirs.open(str(tmp_path / "m"))
    with own.open(tmp_path / "m"):
        for items in X[200:]:
            labels = theirs.tag(items)
            assert own.tag(ours.ItemSequence(items)) == labels
            assert own.probability(labels) == pytest.approx(theirs.probability(labels), rel=1e-3)
            assert own.marginal("N", 0) == pytest.approx(theirs.marginal("N", 0), abs=1e-5)
        assert own.info().state_features == pytest.approx(theirs.info().state_features, abs=2e-6)
    assert Tagger.load(tmp_path / "m").predict(X) == [theirs.tag(items) for items in X]


def test_a_pickle_of_the_peer_opens_once_the_stand_ins_are_installed():
    model = sklearn_crfsuite.CRF(max_iterations=20).fit(X[:50], Y[:50], X[50:60], Y[50:60])
    program = """
import pickle, sys, trellium.compat
trellium.compat.install()
model, X, expected = pickle.load(sys.stdin.buffer)
assert type(model).__module__.startswith("trellium") and model.predict(X).tolist() == expected
"""
    data = pickle.dumps((model, X, model.predict(X).tolist()))
    subprocess.run([sys.executable, "-c", program], input=data, check=True)


def test_features_that_sum_below_zero_are_kept():
    model = CRF(c2=0.01).fit([[{"x": -1.0}], [{"x": -1.0}], [{"y": 1.0}]], [["a"], ["a"], ["b"]])
    assert pickle.loads(pickle.dumps(model)).state_features_["x", "a"] < 0
    assert metrics.flat_f1_score([["a"]], model.predict([[{"x": -1.0}]]), average="micro") == 1


def test_faults_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="folder"):
        ours.Trainer().train(tmp_path / "absent" / "m")
    with pytest.raises(ValueError, match='"x" is NaN'):
        ours.Trainer().append([{"x": float("nan")}], ["a"])
    with pytest.raises(ValueError, match="2 items and 1 labels"):
        ours.Trainer().append([["x"], ["y"]], ["a"])

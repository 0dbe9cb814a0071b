"""The package against scikit-learn, enumeration and published fits."""

import itertools
import multiprocessing
import pickle
import re
import signal
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator
from trellium import HMM, Classifier, Counts, Tagger, chain

ROOT = Path(__file__).parents[3]
WORDS = [["We", "left", "New", "York", "."], ["Rain", "fell", "on", "Oslo", "."]] * 6
LABELS = [["O", "O", "B-LOC", "I-LOC", "O"], ["O", "O", "O", "B-LOC", "O"]] * 6


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manual_runs(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", Path(page).read_text("utf-8"), re.S)
    assert blocks
    exec("".join(blocks), {})


@pytest.mark.filterwarnings("ignore:.*does not inherit")
def test_the_classifier_keeps_the_protocol():
    results = check_estimator(Classifier(), on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_a_given_penalty_is_that_of_scikit_learn(form):
    X, y = load_iris(return_X_y=True)
    expected = LogisticRegression(C=0.5, tol=1e-10, max_iter=9999).fit(X, y).predict_proba(X)
    assert Classifier(l2=2).fit(form(X), y).predict_proba(form(X)) == pytest.approx(
        expected, abs=1e-4
    )


def test_texts_and_mixed_frames_keep_their_rows(tmp_path):
    model = Classifier().fit(["so good", "so bad", "", 'a "good",\nday'] * 3, [1, 0, 0, 1] * 3)
    assert model.predict(["good", "", "bad"]).tolist() == [1, 0, 0]
    frame = pd.DataFrame({"town": ["a", "b", None, "b"] * 6, "age": [1.0, None, 3.0, 4.0] * 6})
    Classifier().fit(frame, list("xyxy") * 6).save(tmp_path / "m")
    assert "".join(Classifier.load(tmp_path / "m").predict(frame[["age", "town"]][:4])) == "xyxy"


def test_spans_are_slices_of_the_string():
    tagger = pickle.loads(pickle.dumps(Tagger().fit(WORDS, LABELS)))
    text = "🌧 We left New  York.\n\nRain fell on Oslo."
    found = [(span.start, span.text) for span in tagger.spans(text)]
    assert found[-2:] == [(10, "New  York"), (35, "Oslo")]
    with pytest.raises(TypeError, match="expected a list"):
        tagger.predict(["We left"])


def test_a_tagger_goes_on_from_another_and_keeps_its_best_iteration():
    first = Tagger().fit(WORDS, LABELS)
    more = [["Ann", "left", "."]] * 6, [["B-PER", "O", "O"]] * 6
    second = Tagger(start=first).fit(*more, dev=more)
    assert set(second.classes_) == {"O", "B-LOC", "I-LOC", "B-PER"}
    assert second.predict(more[0][:1]) == more[1][:1]


def test_slips_are_named():
    table = pd.DataFrame({"note": ["good fun", "dull film"] * 4, "mood": ["up", "down"] * 4})
    assert Classifier(label="mood").fit(table).predict(table[:2]).tolist() == ["up", "down"]
    with pytest.raises(ValueError, match="in a list"):
        Classifier().fit(table.note, table.mood).predict("good fun")
    with pytest.raises(ValueError, match="states is '2'"):
        HMM(states="2").fit(np.arange(9.0))
    with pytest.raises(TypeError, match="expected one string"):
        Tagger().fit(WORDS, LABELS).spans(["Oslo"])
    with pytest.raises(ValueError, match="l1 applies only to the algorithm crf"):
        Tagger(l1=1).fit(WORDS, LABELS)
    with pytest.warns(match="lower min_count"):
        assert Counts().fit(["new york"]).pairs() == []


def test_feature_dicts_go_through_a_grid_search():
    X = [[{"w": w, "n": {"size": len(w)}, "up": w.istitle(), "k": ["a"]} for w in s] for s in WORDS]
    search = GridSearchCV(Tagger("crf"), {"l2": [1e6, 0.1]}, cv=2).fit(X, LABELS)
    assert search.best_params_ == {"l2": 0.1}
    assert search.predict(X) == LABELS


def test_the_earthquakes_give_the_published_likelihood():
    path = ROOT / "datasets/earthquakes.csv"
    counts = pd.read_csv(path).iloc[:, -1].to_numpy()
    for X in counts, path:
        model = HMM(3, family="poisson", prior=0, tolerance=1e-10, iterations=5000).fit(X)
        assert model.score(X) == pytest.approx(-328.5275, abs=1e-3)
    assert model.filter(counts)[-1] == pytest.approx(model.predict_proba(counts)[-1])


def test_a_data_frame_is_read_as_its_file_is(tmp_path):
    for name in "earthquakes.csv", "economy.csv":
        path = ROOT / "datasets" / name
        frame, expected = pd.read_csv(path), HMM().fit(path)
        found = HMM().fit(frame)
        assert found.families_ == expected.families_
        assert found.predict(frame).tolist() == expected.predict(path).tolist()
    with pytest.raises(ValueError, match="oldest first"):
        found.predict(frame[::-1])
    frame[::-1].to_csv(tmp_path / "newest-first.csv", index=False)
    assert found.filter(tmp_path / "newest-first.csv") == pytest.approx(found.filter(frame)[::-1])


def test_data_frames_keep_their_sequences():
    frame = pd.DataFrame({"unit": np.repeat(["a", "b"], 40), "level": np.sin(np.arange(80))})
    model = HMM(sequence="unit").fit(frame)
    assert model.score(frame) == pytest.approx(model.score(frame[["level"]].to_numpy(), [40, 40]))
    assert HMM().fit(frame, [40, 40]).objective_ == pytest.approx(model.objective_)


def test_the_chain_agrees_with_enumeration():
    scores, steps = np.split(np.random.default_rng(0).normal(size=(7, 3)), [4])
    paths = list(itertools.product(range(3), repeat=4))
    totals = np.array([scores[range(4), p].sum() + steps[p[:-1], p[1:]].sum() for p in paths])
    assert tuple(chain.viterbi(scores, steps)[0]) == paths[totals.argmax()]
    marginals, log_partition = chain.marginals(scores, steps)
    assert log_partition == pytest.approx(np.logaddexp.reduce(totals))
    assert marginals[0, 0] == pytest.approx(np.exp(totals[:27] - log_partition).sum())


def best_pair(texts):
    return Counts().fit(texts).pairs(min_count=2)[0]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
def test_a_forked_process_has_threads_of_its_own():
    texts = ["New York is big.", "She is in New York.", "He is new.", "It is big."]
    assert best_pair(texts) == ("new", "york", 2, pytest.approx(np.log2(11 / 2)))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(best_pair, [texts]).get(60) == best_pair(texts)


def test_ctrl_c_stops_a_fit():
    # A job that a shell starts in the background ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    endless = HMM(6, iterations=10**4, tolerance=0, restarts=1)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        endless.fit(np.random.default_rng(0).normal(size=(200_000, 2)))


def test_faults_are_ordinary_exceptions(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        Tagger.load(tmp_path / "absent")
    (tmp_path / "junk").write_bytes(b"junk")
    with pytest.raises(ValueError, match="junk"):
        HMM.load(tmp_path / "junk")
    with pytest.raises(ValueError, match="expected"):
        HMM().fit([1.0, 2.0, 3.0], [2, 2])
    assert "&lt;b&gt;" in Tagger().fit([["a", "b"]], [["<b>", "x"]])._repr_html_()

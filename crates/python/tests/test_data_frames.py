"""Data frames and lists give the models that the same data gives in a file."""

import numpy as np
import pandas as pd
import pytest
from trellium import HMM, Classifier, Counts, Tagger


@pytest.fixture
def saved(tmp_path):
    def save(frame):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return tmp_path / "table.csv"

    return save


def test_ids_are_no_features():
    age = np.random.default_rng(0).permutation(40) + 20
    frame = pd.DataFrame({"customer_id": range(5000, 5040), "age": age, "churned": age > 40})
    model = Classifier(label="churned").fit(frame)
    assert [name for name, _ in model.strongest()["True"]] == ["age"]
    assert model.predict(pd.DataFrame({"age": [21, 58]})).tolist() == [False, True]
    assert model.score(frame) > 0.9


def test_an_hmm_models_words(saved):
    days = (["sun"] * 9 + ["cloud"] + ["rain"] * 10) * 5
    frame = pd.DataFrame({"weather": days})
    for data in (saved(frame), frame, days):
        model = HMM(2, family="categorical").fit(data)
        assert [sorted(words) for words in model.symbols_.values()] == [["cloud", "rain", "sun"]]
        states = model.predict(data)
        assert len(states) == 100
        assert states[0] == states[25] != states[15]


def test_an_hmm_reads_amounts():
    amounts = np.random.default_rng(0).normal(2000, 300, 60).round(2)
    frame = pd.DataFrame({"revenue": [f"${amount:,.2f}" for amount in amounts]})
    model = HMM(1).fit(frame)
    assert model.means_.item() == pytest.approx(amounts.mean())
    assert model.score(frame) == pytest.approx(model.score(amounts))


def test_counts_take_a_column_or_lists_of_words(saved):
    frame = pd.DataFrame({"title": ["An old tale", "A new one"], "body": ["red wine", "red wine"]})
    for data in (frame, saved(frame), [["red", "wine"]] * 2):
        pairs = Counts(text="body").fit(data).pairs(min_count=1)
        assert [pair[:3] for pair in pairs] == [("red", "wine", 2)]
    with pytest.raises(ValueError, match="text="):
        Counts().fit(frame)


def test_a_tagger_takes_pairs_or_a_token_a_row():
    pairs = [[("the", "D"), ("dog", "N"), ("barks", "V")], [("a", "D"), ("cat", "N")]] * 5
    rows = [(number, *pair) for number, sentence in enumerate(pairs) for pair in sentence]
    for data in (pairs, pd.DataFrame(rows, columns=["sentence", "word", "tag"])):
        assert Tagger().fit(data).predict([["a", "dog", "barks"]]) == [["D", "N", "V"]]
    with pytest.raises(ValueError, match="labels as y"):
        Tagger().fit([["the", "dog"]])


def test_every_type_of_column_reaches_the_model_whole(saved):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": np.where(random.random(5000) < 0.1, np.nan, random.normal(size=5000)),
            "count": pd.array(random.choice([1, 2, 30, None], 5000), dtype="Int64"),
            "town": random.choice(['a, "b"', "#c", "d\ne", None], 5000),
            "kind": pd.Categorical(random.choice(["x", "y"], 5000)),
            "label": random.choice(["+", "-"], 5000),
        }
    )
    ours, file = Classifier(label="label").fit(frame), Classifier().fit(saved(frame))
    assert ours.objective_ == pytest.approx(file.objective_, rel=1e-9)
    np.testing.assert_allclose(ours.predict_proba(frame), file.predict_proba(saved(frame)), 1e-5)
    with pytest.raises(ValueError, match="label has 3 rows, expected 5000"):
        Classifier().fit(frame.drop(columns="label"), ["+", "-", "+"])

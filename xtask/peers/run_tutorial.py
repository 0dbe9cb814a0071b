"""sklearn-crfsuite and underthesea-core, with the features and settings of the first's tutorial."""

from pathlib import Path
from typing import Any

from sklearn_crfsuite import CRF

from inputs import rows
from timing import Labels, Result, accuracy, main, timed

Item = dict[str, str | float]


def item(sentence: list[list[str]], at: int) -> Item:
    word = sentence[at][0]
    found: Item = {
        "bias": 1.0,
        "word[-3:]": word[-3:],
        "word[-2:]": word[-2:],
        "word.isdigit()": word.isdigit(),
    }
    for prefix, place, edge in ("", at, ""), ("-1:", at - 1, "BOS"), ("+1:", at + 1, "EOS"):
        if not 0 <= place < len(sentence):
            found[edge] = True
            continue
        word, tag, _ = sentence[place]
        own = {
            "word.lower()": word.lower(),
            "word.istitle()": word.istitle(),
            "word.isupper()": word.isupper(),
            "postag": tag,
            "postag[:2]": tag[:2],
        }
        found.update((prefix + name, value) for name, value in own.items())
    return found


def read(path: str) -> tuple[list[list[Item]], Labels]:
    sentences = rows(Path(path))
    return [[item(s, at) for at in range(len(s))] for s in sentences], [
        [row[-1] for row in s] for s in sentences
    ]


def fit(path: str, model: str) -> Result:
    data = read(path)
    crf = CRF(
        c1=0.1, c2=0.1, max_iterations=100, all_possible_transitions=True, model_filename=model
    )
    return timed(lambda: crf.fit(*data), lambda crf: crf.training_log_.last_iteration["loss"])


def fit_and_score(path: str, test: str, model: str) -> Result:
    sentences, gold = read(test)
    return fit(path, model)[0], CRF(model_filename=model).score(sentences, gold)


def predict(path: str, model: str) -> Result:
    (sentences, gold), crf = read(path), CRF(model_filename=model)
    return timed(lambda: crf.predict(sentences), lambda labels: accuracy(labels, gold))


def marginals(path: str, model: str) -> Result:
    (sentences, _), crf = read(path), CRF(model_filename=model)
    return timed(
        lambda: crf.predict_marginals(sentences),
        lambda found: sum(token["O"] for s in found for token in s),
    )


def names(sentences: list[list[Item]]) -> list[list[list[str]]]:
    """underthesea-core takes lists of names, which are made before the clock starts."""
    return [
        [[f"{key}={value}" for key, value in token.items() if value] for token in s]
        for s in sentences
    ]


def rival(path: str, test: str, model: str) -> Result:
    from underthesea_core import CRFTagger, CRFTrainer

    (sentences, labels), (held_out, gold) = read(path), read(test)
    lists = names(sentences)

    def score(fitted: Any) -> float:  # noqa: ANN401
        fitted.save(model)
        return accuracy(list(map(CRFTagger.from_model(fitted).tag, names(held_out))), gold)

    return timed(lambda: CRFTrainer("lbfgs", 0.1, 0.1, verbose=0).train(lists, labels), score)


def rival_predict(path: str, model: str) -> Result:
    from underthesea_core import CRFTagger

    (sentences, gold), tagger = read(path), CRFTagger()
    lists = names(sentences)
    tagger.load(model)
    return timed(lambda: list(map(tagger.tag, lists)), lambda labels: accuracy(labels, gold))


main(fit, fit_and_score, predict, marginals, rival, rival_predict)

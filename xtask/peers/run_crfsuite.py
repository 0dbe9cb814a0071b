"""python-crfsuite, on items that are already in memory."""

from collections.abc import Sequence
from pathlib import Path

import pycrfsuite

from inputs import features, rows
from timing import Labels, Result, accuracy, main, timed


def items(path: str) -> tuple[list[list[list[str]]], Labels]:
    sentences = rows(Path(path))
    return [[row[1:] for row in s] for s in sentences], [[row[0] for row in s] for s in sentences]


def words(path: str) -> tuple[Labels, Labels]:
    sentences = rows(Path(path))
    return [[row[0] for row in s] for s in sentences], [[row[1] for row in s] for s in sentences]


def load(model: str) -> pycrfsuite.Tagger:
    tagger = pycrfsuite.Tagger()
    tagger.open(model)
    return tagger


def train(
    data: tuple[Sequence[Labels], Labels], model: str, algorithm: str, **settings: float
) -> pycrfsuite.Trainer:
    trainer = pycrfsuite.Trainer(algorithm, settings, verbose=False)
    for sentence, labels in zip(*data, strict=True):
        trainer.append(sentence, labels)
    trainer.train(model)
    return trainer


def crf(path: str, model: str, c1: str, c2: str) -> Result:
    data = items(path)
    return timed(
        lambda: train(data, model, "lbfgs", c1=float(c1), c2=float(c2)),
        lambda trainer: trainer.logparser.last_iteration["loss"],
    )


def perceptron(path: str, test: str, model: str, epochs: str) -> Result:
    data, (sentences, gold) = items(path), items(test)
    return timed(
        lambda: train(data, model, "ap", max_iterations=int(epochs), epsilon=0.0),
        lambda _: accuracy(list(map(load(model).tag, sentences)), gold),
    )


def tag(path: str, model: str) -> Result:
    sentences, gold = items(path)
    return timed(lambda: list(map(load(model).tag, sentences)), lambda tags: accuracy(tags, gold))


def marginals(path: str, model: str) -> Result:
    sentences, gold = items(path)

    def work() -> list[list[tuple[str, float]]]:
        tagger = load(model)
        tagged = map(tagger.tag, sentences)
        return [[(y, tagger.marginal(y, at)) for at, y in enumerate(tags)] for tags in tagged]

    return timed(work, lambda tagged: accuracy([[y for y, _ in s] for s in tagged], gold))


def tag_words(training: str, path: str, model: str) -> Result:
    """Features are made in Python while the clock runs, as users make them."""
    if not Path(model).exists():
        known, labels = words(training)
        train((list(map(features, known)), labels), model, "ap", max_iterations=5)
    tagger, (sentences, gold) = load(model), words(path)
    return timed(
        lambda: [tagger.tag(features(s)) for s in sentences], lambda tags: accuracy(tags, gold)
    )


main(crf, perceptron, tag, marginals, tag_words)

"""Sequence taggers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trellium import _native, _tables
from trellium._estimator import Estimator, Path, progress

Sentences = Iterable[Iterable[Any]]


class Span(NamedTuple):
    """An entity: `text` is the slice `start:end` of the string that it was found in."""

    start: int
    end: int
    type: str
    text: str
    confidence: float | None


@dataclass(eq=False, repr=False)
class Tagger(Estimator[_native.Tagger]):
    """Labels each token of a sentence.

    A token is a word, a dict of features, or a list of their names. In a dict, a number is the
    feature's value and a string is part of its name.

    Parameters
    ----------
    algorithm : {"ssvm", "crf", "perceptron"}
        The trainer.
    features : path, optional
        A file of templates, in place of the default features of words.
    l1, l2 : float, optional
        The penalties.
    epochs : int, optional
        The most iterations.
    tolerance : float, optional
        The figure in the trainer's stopping rule.
    min_count : int
        Leaves out features that occur less often.
    gazetteer : list of paths, optional
        Files with a phrase a line.
    vectors : path, optional
        A file of word vectors.
    partial : bool
        With the CRF: ``_`` and ``?`` are unknown labels, and ``A|B`` is either.
    recall : float
        Added to the log odds of every span when predicting.
    label : str, optional
        The column of labels in a file.
    seed : int
        The seed of the order of sentences.
    start : Tagger or path, optional
        A fitted tagger to go on from. It brings its own features.

    Attributes
    ----------
    objective_ : float
        The penalised loss that training reached.
    classes_ : list of str
        The labels.
    """

    algorithm: str = "ssvm"
    features: Path | None = None
    l1: float | None = None
    l2: float | None = None
    epochs: int | None = None
    tolerance: float | None = None
    min_count: int = 1
    gazetteer: Sequence[Path] | None = None
    vectors: Path | None = None
    partial: bool = False
    recall: float = 0.0
    label: str | None = None
    seed: int = 0
    start: "Tagger | Path | None" = None

    _native_type = _native.Tagger

    def _adopt(self, model: _native.Tagger, objective: float | None = None) -> Self:
        self.classes_ = model.labels()
        return super()._adopt(model, objective)

    def _summary(self) -> dict[str, object]:
        return {"labels": " ".join(self.classes_)}

    def _labelled(
        self, X: Sentences | Path, y: Sentences | None = None, like: _native.Tagger | None = None
    ) -> _native.Corpus:
        if isinstance(X, str | PathLike):
            return _native.Corpus.read(X, self.label, self.partial, like)
        if hasattr(X, "columns") and y is None:
            return _native.Corpus.read(_tables.frame_csv(X), self.label, self.partial, like)
        sentences = _lists(X)
        if y is None:
            if not all(_is_pair(token) for tokens in sentences for token in tokens):
                raise ValueError("pass the labels as y, or each token as (word, label)")
            y = [[label for _, label in pairs] for pairs in sentences]
            sentences = [[token for token, _ in pairs] for pairs in sentences]
        labels = [[_spelling(label) for label in own] for own in _lists(y)]
        if len(sentences) != len(labels):
            raise ValueError(
                f"there are {len(sentences)} sentences and {len(labels)} lists of labels"
            )
        return _native.Corpus(sentences, labels)

    def fit(
        self,
        X: Sentences | Path,
        y: Sentences | None = None,
        dev: tuple[Sentences, Sentences] | Path | None = None,
    ) -> Self:
        """Train on sentences and their lists of labels.

        Without `y`, `X` is a corpus file, a data frame with a token a row, or sentences of
        (word, label) pairs. With held-out data in `dev`, the best iteration on it is kept.
        """
        first = Tagger.load(self.start) if isinstance(self.start, str | PathLike) else self.start
        start = None if first is None else first._model
        corpus = self._labelled(X, y, start)
        if isinstance(dev, str | PathLike):
            held_out: _native.Corpus | None = corpus.held_out(dev, self.label)
        else:
            held_out = None if dev is None else self._labelled(*dev)
        with progress() as show:
            return self._adopt(*_native.Tagger.fit(corpus, self, start, held_out, show))

    def predict(self, X: Sentences) -> list[list[str]]:
        """The labels of each sentence of tokens. For raw text, see `split` and `spans`."""
        return self._model.predict(_lists(X), self.recall)

    def predict_proba(self, X: Sentences) -> list[NDArray[np.float32]]:
        """For each sentence, the probability of each of `classes_` at each token."""
        found = self._model.marginals(_lists(X))
        return [each.reshape(-1, len(self.classes_)) for each in found]

    def score(self, X: Sentences | Path, y: Sentences | None = None) -> float:
        """Span F1 if the labels mark spans, and otherwise accuracy."""
        return self._model.score(self._labelled(X, y, self._model), self.recall)

    def split(self, text: str) -> list[list[str]]:
        """The sentences and words of raw text, split as the training data was."""
        return self._model.split(_text(text))

    def spans(self, text: str, confidence: bool = False) -> list[Span]:
        """The entities in raw text. If the labels mark no spans, each word is one."""
        found = self._model.spans(_text(text), self.recall, confidence)
        return [Span(start, end, kind, text[start:end], sure) for start, end, kind, sure in found]


def _text(text: object) -> str:
    if not isinstance(text, str):
        found = type(text).__name__
        raise TypeError(f"found a {found}, expected one string; for tokens, see Tagger.predict")
    return text


def _spelling(label: object) -> object:
    return str(label) if isinstance(label, int | np.integer) else label


def _is_pair(token: object) -> bool:
    return isinstance(token, tuple) and len(token) == 2


def _lists(sentences: Sentences) -> list[list[Any]]:
    """A string would pass for a list of characters."""
    lists = []
    for sentence in [sentences] if isinstance(sentences, str) else sentences:
        if isinstance(sentence, str):
            raise TypeError(
                f"found the string {sentence[:40]!r}, expected a list of sentences that are each"
                " a list of tokens; see Tagger.split"
            )
        lists.append(list(sentence))
    return lists

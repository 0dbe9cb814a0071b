"""Co-occurrence counts."""

import warnings
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trellium import _native
from trellium._estimator import Estimator


class Pair(NamedTuple):
    """Two words, how often they occur together, and their association."""

    first: str
    second: str
    occurrences: int
    score: float


@dataclass(eq=False, repr=False)
class Counts(Estimator[_native.Counts]):
    """Exact counts of pairs of words.

    Parameters
    ----------
    window : int
        Pairs words up to so many places apart, within a sentence.
    symmetric : bool
        Counts each pair in both orders.
    tokens : bool
        Splits at white space only, and keeps case and punctuation.
    text : str, optional
        The column of texts in a table or a data frame.
    """

    window: int = 1
    symmetric: bool = False
    tokens: bool = False
    text: str | None = None

    _native_type = _native.Counts

    def _summary(self) -> dict[str, object]:
        found = self._model.rank("pmi", 5, 10, None)
        return {f"{first} {second}": f"{score:.2f}" for first, second, _, score in found}

    def fit(self, X: Any, y: None = None) -> Self:
        """Count texts, lists of words, a data frame's texts, or the file or folder at a path."""
        texts, paths = ([], [X]) if isinstance(X, str | PathLike) else (self._texts(X), [])
        settings = (self.text, self.window, self.symmetric, self.tokens)
        return self._adopt(_native.Counts.count(texts, paths, *settings))

    def _texts(self, X: Any) -> list[str]:
        if hasattr(X, "columns"):
            name = self.text or (X.columns[0] if len(X.columns) == 1 else "text")
            if name not in X.columns:
                raise ValueError(f"X has the columns {list(X.columns)}; name the texts with text=")
            X = X[name]
        texts = X.dropna() if hasattr(X, "dropna") else X
        return [text if isinstance(text, str) else " ".join(text) for text in texts]

    def merge(self, other: "Counts") -> Self:
        """A new table: what counting the texts of both at once would give."""
        return type(self)(**self.get_params())._adopt(self._model.merge(other._model))

    def pairs(
        self, measure: str = "pmi", min_count: int = 5, top: int = 20, word: str | None = None
    ) -> list[Pair]:
        """The highest pairs by one of the command's measures, or only those with `word`."""
        found = self._model.rank(measure, min_count, top, word)
        if not found and top and self._model.rank(measure, 1, 1, word):
            warnings.warn(f"no pair occurs {min_count} times; lower min_count", stacklevel=2)
        return [Pair(*pair) for pair in found]

    def vectors(
        self, dimensions: int = 100, min_count: int = 3
    ) -> tuple[list[str], NDArray[np.float32]]:
        """The common words, and a row for each: its positive PMI, factorised."""
        words, values = self._model.vectors(dimensions, min_count)
        return words, values.reshape(len(words), -1)

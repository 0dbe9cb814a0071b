"""Softmax regression on text, numbers and categories."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from types import SimpleNamespace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trellium import _native, _tables
from trellium._estimator import Estimator, Path, progress


@dataclass(eq=False, repr=False)
class Classifier(Estimator[_native.Classifier]):
    """Softmax regression.

    `X` is an array, a SciPy sparse matrix, a list of texts, a pandas data frame or a file's path.
    NaN is a missing value. Columns need no scaling.

    Parameters
    ----------
    l2 : float or "auto", optional
        The penalty, on the weights as they stand. By default it is 1, in units of each column's
        spread; "auto" chooses it by cross-validation.
    l1 : float, optional
        The penalty that drops features.
    balance : bool
        Makes every class count as much as any other.
    ngrams : int
        The most words in one feature of a text.
    presence : bool
        Takes only the presence of words and their runs.
    vectors : path, optional
        A file of word vectors.
    iterations : int
        The most iterations.
    tolerance : float, optional
        The share of the objective that is not worth gaining.
    label : str, optional
        The column of labels in a file, or in a data frame that comes without `y`.
    text, categorical, ignore : list of str
        Columns of a data frame or a file whose use is not to be detected from their contents.
    seed : int
        The seed of the order of rows.

    Attributes
    ----------
    objective_ : float
        The penalised loss that training reached.
    classes_ : ndarray
        The labels.
    """

    l2: float | Literal["auto"] | None = None
    l1: float | None = None
    balance: bool = False
    ngrams: int = 2
    presence: bool = False
    vectors: Path | None = None
    iterations: int = 5000
    tolerance: float | None = None
    label: str | None = None
    text: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    seed: int = 0

    _native_type = _native.Classifier

    def _adopt(self, model: _native.Classifier, objective: float | None = None) -> Self:
        self.classes_: NDArray[Any] = np.array(model.labels())
        vars(self).pop("n_features_in_", None)
        return super()._adopt(model, objective)

    def _summary(self) -> dict[str, object]:
        return {
            label: ", ".join(name for name, _ in own) for label, own in self.strongest(5).items()
        }

    def fit(
        self, X: Any, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train on rows and their labels, or on a file or a data frame that holds both."""
        X, y = self._labelled(X, y)
        arguments, classes, width = self._training_data(X, y, sample_weight)
        if classes is not None and len(classes) == 1:
            raise ValueError("y has one class, expected two or more")
        with progress() as show:
            self._adopt(*_native.Classifier.fit(*arguments, show))
        return self._with_inputs(classes, width)

    def _labelled(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The rows and their labels, which may be a column of a data frame."""
        if y is not None or self.label is None or not hasattr(X, "columns"):
            return X, y
        if self.label not in X.columns:
            raise ValueError(f"X has no column {self.label!r}, only {list(X.columns)}")
        return X.drop(columns=self.label), X[self.label]

    def _settings(self) -> SimpleNamespace:
        settings = SimpleNamespace(**self.get_params(), weight=None, numeric=[])
        settings.l2 = np.nan if self.l2 == "auto" else self.l2
        return settings

    def _training_data(
        self, X: Any, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> tuple[tuple[Any, list[str], list[float], object], NDArray[Any] | None, int | None]:
        """The library's arguments; and the distinct labels and the width, unless `X` is a path."""
        settings = self._settings()
        if isinstance(X, str | PathLike):
            return (X, [], [], settings), None, None
        width, rows = self._rows(X, settings)
        distinct, labels = _tables.classes(y)
        weights = np.ones(len(labels)) if sample_weight is None else _tables.numbers(sample_weight)
        if weights.shape != (len(labels),) or not weights.any():
            raise ValueError(f"sample_weight must have {len(labels)} weights, not all zero")
        if isinstance(rows, dict):
            settings.label = "(label)" if "label" in rows else "label"
            settings.weight, settings.ignore = "(weight)", [*self.ignore, _tables.ROW]
            rows = _tables.to_csv(rows | {settings.label: labels, settings.weight: weights})
        return (rows, labels, weights.tolist(), settings), distinct, width

    def _with_inputs(self, classes: NDArray[Any] | None, width: int | None) -> Self:
        if classes is not None:
            self.classes_ = classes
        if width is not None:
            self.n_features_in_ = width
        return self

    def _rows(self, X: Any, settings: SimpleNamespace) -> tuple[int | None, Any]:
        """The width of `X`, and a matrix or a dict of columns. Their uses go in `settings`."""
        if hasattr(X, "tocsr"):
            _tables.check_shape(X.shape)
            return X.shape[1], _tables.compressed(X)
        if _tables.is_texts(X):
            settings.text = ["text"]
            return None, {"text": list(X)}
        if hasattr(X, "columns"):
            given = {*self.text, *self.categorical, *self.ignore}
            numeric = [name for name in X.columns if _is_measurement(X, name)]
            settings.numeric = [str(name) for name in numeric if name not in given]
            if len(settings.numeric) < X.shape[1]:
                return X.shape[1], _tables.cells(X)
        array = _tables.numbers(X)
        _tables.check_shape(array.shape)
        settings.numeric = settings.numeric or [str(at + 1) for at in range(array.shape[1])]
        if np.isnan(array).any():
            return array.shape[1], dict(zip(settings.numeric, array.T, strict=True))
        return array.shape[1], array

    def _rows_to_predict(self, X: Any) -> Any:
        columns = dict(self._model.columns())
        if isinstance(X, str) and list(columns.values()) == ["text"] and not os.path.exists(X):
            raise ValueError(f"there is no file {X[:40]!r}; put a single text in a list")
        if isinstance(X, str | PathLike):
            return X
        if hasattr(X, "columns") and columns and columns.keys() <= set(map(str, X.columns)):
            X = X.rename(columns=str)[list(columns)]
            if set(columns.values()) != {"numeric"}:
                return _tables.to_csv(_tables.cells(X))
        elif hasattr(X, "columns") and columns and "1" not in columns:
            raise ValueError(f"X lacks the columns {sorted(columns.keys() - set(X.columns))}")
        elif list(columns.values()) == ["text"] and _tables.is_texts(X):
            return _tables.to_csv(dict.fromkeys(columns, list(X)))
        if set(columns.values()) - {"numeric"}:
            raise ValueError(f"the model reads a data frame with the columns {list(columns)}")
        X = X if hasattr(X, "tocsr") else _tables.numbers(X)
        _tables.check_shape(X.shape)
        expected = len(columns) or getattr(self, "n_features_in_", X.shape[1])
        if X.shape[1] != expected:
            wanted = f"Classifier is expecting {expected} features as input"
            raise ValueError(f"X has {X.shape[1]} features, but {wanted}")
        if hasattr(X, "tocsr"):
            return _tables.compressed(X)
        has_gaps = columns and np.isnan(X).any()
        return _tables.to_csv(dict(zip(columns, X.T, strict=True))) if has_gaps else X

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each of `classes_`, for each row."""
        found = self._model.probabilities(self._rows_to_predict(X))
        found = found.reshape(-1, len(self._model.labels()))
        places = self._model.classes([str(label) for label in self.classes_.tolist()])
        # A class whose rows all had a weight of 0 is never predicted.
        return np.column_stack(
            [np.zeros(len(found)) if at is None else found[:, at] for at in places]
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable label of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def score(
        self, X: Any, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The share of rows whose label is predicted."""
        X, y = self._labelled(X, y)
        if y is None:
            raise ValueError("pass the true labels as y, or name their column with label=")
        weights = None if sample_weight is None else _tables.numbers(sample_weight)
        return float(np.average(self.predict(X) == np.ravel(y), weights=weights))

    def strongest(self, top: int = 10) -> dict[str, list[tuple[str, float]]]:
        """For each label, the features that speak most for it, with their weights."""
        return dict(zip(self._model.labels(), self._model.strongest(top), strict=True))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def _is_measurement(X: Any, name: Any) -> bool:
    """Whole numbers that all differ may be ids, so the library judges them as in a file."""
    kind = X[name].dtype.kind
    return kind == "f" or (kind in "iu" and not (X.shape[1] > 1 and X[name].is_unique))

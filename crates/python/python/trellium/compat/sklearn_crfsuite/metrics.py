"""Scores of lists of labellings. All but the accuracies are scikit-learn's, over all tokens."""

from collections.abc import Callable, Sequence
from typing import Any

from trellium.compat.sklearn_crfsuite.utils import flatten

Labellings = Sequence[Sequence[Any]]


def flat_accuracy_score(y_true: Labellings, y_pred: Labellings) -> float:
    """The share of tokens with the right label."""
    return _share(flatten(y_true), flatten(y_pred))


def sequence_accuracy_score(y_true: Labellings, y_pred: Labellings) -> float:
    """The share of sequences with no wrong label."""
    return _share([list(labels) for labels in y_true], [list(labels) for labels in y_pred])


def _share(true: list[Any], predicted: list[Any]) -> float:
    return sum(bool(a == b) for a, b in zip(true, predicted, strict=True)) / max(len(true), 1)


def _over_tokens(name: str, positional: str) -> Callable[..., Any]:
    def score(y_true: Labellings, y_pred: Labellings, *first: Any, **options: Any) -> Any:
        from sklearn import metrics

        options.update(zip([positional], first, strict=bool(first)))
        return getattr(metrics, name)(flatten(y_true), flatten(y_pred), **options)

    score.__name__ = score.__qualname__ = f"flat_{name}"
    score.__doc__ = f"`sklearn.metrics.{name}` over all tokens."
    return score


flat_precision_score = _over_tokens("precision_score", "labels")
flat_recall_score = _over_tokens("recall_score", "labels")
flat_f1_score = _over_tokens("f1_score", "labels")
flat_fbeta_score = _over_tokens("fbeta_score", "beta")
flat_classification_report = _over_tokens("classification_report", "labels")

"""Scorers for scikit-learn's searches."""

from typing import Any

from trellium.compat.sklearn_crfsuite import metrics


def flat_accuracy(estimator: Any, X: Any, y: metrics.Labellings) -> float:
    """The share of tokens that `estimator` labels rightly."""
    return metrics.flat_accuracy_score(y, estimator.predict(X))


def sequence_accuracy(estimator: Any, X: Any, y: metrics.Labellings) -> float:
    """The share of sequences that it labels with no mistake."""
    return metrics.sequence_accuracy_score(y, estimator.predict(X))

"""A stand-in for sklearn-crfsuite."""

from trellium.compat.sklearn_crfsuite import metrics, scorers
from trellium.compat.sklearn_crfsuite.estimator import CRF

__all__ = ["CRF", "metrics", "scorers"]

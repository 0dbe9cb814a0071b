"""Fast classical models of text and sequences, as scikit-learn estimators."""

from trellium import chain
from trellium._classifier import Classifier
from trellium._counts import Counts, Pair
from trellium._hmm import HMM
from trellium._tagger import Span, Tagger

__all__ = ["HMM", "Classifier", "Counts", "Pair", "Span", "Tagger", "chain"]

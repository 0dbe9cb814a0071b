"""The models."""

from trellium.compat.hmmlearn._discrete import CategoricalHMM, MultinomialHMM, PoissonHMM
from trellium.compat.hmmlearn._gaussian import COVARIANCE_TYPES, GMMHMM, GaussianHMM
from trellium.compat.hmmlearn.base import BaseHMM

__all__ = [
    "COVARIANCE_TYPES",
    "GMMHMM",
    "BaseHMM",
    "CategoricalHMM",
    "GaussianHMM",
    "MultinomialHMM",
    "PoissonHMM",
]

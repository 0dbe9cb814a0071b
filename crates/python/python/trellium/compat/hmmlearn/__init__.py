"""A stand-in for hmmlearn, less its variational models."""

from trellium.compat.hmmlearn import base, hmm, utils

__version__ = "0.3.3"

__all__ = ["base", "hmm", "utils"]

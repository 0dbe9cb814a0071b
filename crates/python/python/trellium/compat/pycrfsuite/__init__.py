"""A stand-in for python-crfsuite. It reads and writes CRFsuite's model files."""

from trellium._native import ItemSequence
from trellium.compat.pycrfsuite._tagger import Tagger
from trellium.compat.pycrfsuite._trainer import BaseTrainer, CRFSuiteError, Trainer

CRFSUITE_VERSION = "0.12.2"

__all__ = ["CRFSUITE_VERSION", "BaseTrainer", "CRFSuiteError", "ItemSequence", "Tagger", "Trainer"]

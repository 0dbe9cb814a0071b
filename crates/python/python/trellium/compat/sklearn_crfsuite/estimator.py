"""The CRF as a scikit-learn estimator."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from trellium import _native
from trellium._estimator import Parameters, sklearn_exception
from trellium.compat import pycrfsuite
from trellium.compat.pycrfsuite._tagger import ModelInfo
from trellium.compat.sklearn_crfsuite._fileresource import FileResource
from trellium.compat.sklearn_crfsuite.metrics import Labellings, flat_accuracy_score
from trellium.compat.sklearn_crfsuite.trainer import LinePerIterationTrainer

# The parameters that the trainer spells otherwise, and those that are not the trainer's.
_RENAMED = {
    "min_freq": "feature.minfreq",
    "all_possible_states": "feature.possible_states",
    "all_possible_transitions": "feature.possible_transitions",
    "pa_type": "type",
}
_OWN = {"algorithm", "verbose", "model_filename", "keep_tempfiles", "trainer_cls"}


@dataclass(eq=False, repr=False)
class CRF(Parameters):
    """A linear-chain CRF on lists of feature dicts.

    The parameters are those of `pycrfsuite.Trainer`, whose `help` explains each. None is the
    algorithm's default. With `model_filename`, the model is written to that file, or read from it.

    Examples
    --------
    >>> X = [[{"word": "dogs"}, {"word": "bark"}]]
    >>> CRF(c2=0.1).fit(X, [["NOUN", "VERB"]]).predict_single(X[0])
    ['NOUN', 'VERB']
    """

    algorithm: str | None = None
    min_freq: float | None = None
    all_possible_states: bool | None = None
    all_possible_transitions: bool | None = None
    c1: float | None = None
    c2: float | None = None
    max_iterations: int | None = None
    num_memories: int | None = None
    epsilon: float | None = None
    period: int | None = None
    delta: float | None = None
    linesearch: str | None = None
    max_linesearch: int | None = None
    calibration_eta: float | None = None
    calibration_rate: float | None = None
    calibration_samples: int | None = None
    calibration_candidates: int | None = None
    calibration_max_trials: int | None = None
    pa_type: int | None = None
    c: float | None = None
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: float | None = None
    gamma: float | None = None
    verbose: bool = False
    model_filename: str | None = None
    keep_tempfiles: bool = False
    trainer_cls: type[pycrfsuite.Trainer] | None = None

    def __post_init__(self) -> None:
        self.modelfile = FileResource(self.model_filename, self.keep_tempfiles)
        self.training_log_: Any = None
        self._tagger: pycrfsuite.Tagger | None = None

    def _get_trainer(self) -> pycrfsuite.Trainer:
        params = {
            _RENAMED.get(name, name.replace("calibration_", "calibration.")): getattr(self, name)
            for name in CRF._defaults()
            if name not in _OWN and getattr(self, name) is not None
        }
        trainer = self.trainer_cls or LinePerIterationTrainer
        return trainer(algorithm=self.algorithm, params=params, verbose=self.verbose)

    def fit(self, X: Iterable[Any], y: Iterable[Any], X_dev: Any = None, y_dev: Any = None) -> Self:
        """Train. `X_dev` and `y_dev` are scored after each iteration, in `training_log_`."""
        if (X_dev is None) != (y_dev is None):
            raise ValueError("pass both X_dev and y_dev, or neither")
        trainer = self._get_trainer()
        for group, data in enumerate([(X, y)] if X_dev is None else [(X, y), (X_dev, y_dev)]):
            for items, labels in zip(*data, strict=True):
                trainer.append(items, labels, group)
        file = FileResource(self.model_filename, self.keep_tempfiles)
        trainer.train(file.ensure_name(), holdout=-1 if X_dev is None else 1)
        self.modelfile, self.training_log_, self._tagger = file, trainer.logparser, None
        vars(self).pop("_info", None)
        return self

    @property
    def tagger_(self) -> pycrfsuite.Tagger | None:
        """The tagger, if there is a model."""
        if self._tagger is None and self.modelfile.name is not None:
            tagger = pycrfsuite.Tagger()
            tagger.open(self.modelfile.name)
            self._tagger = tagger
        return self._tagger

    @property
    def _model(self) -> _native.Tagger:
        if self.tagger_ is None:
            raise sklearn_exception("NotFittedError", ValueError)("this CRF is not fitted yet")
        return self.tagger_._open_model()[0]

    def predict(self, X: Iterable[Any]) -> NDArray[np.object_]:
        """The labels of each sequence."""
        return np.array(self._model.predict(X, 0), dtype=object)

    def predict_single(self, xseq: Any) -> list[str]:
        """The labels of one sequence."""
        return self._model.predict([xseq], 0)[0]

    def predict_marginals(self, X: Iterable[Any]) -> NDArray[np.object_]:
        """For each token of each sequence, a dict of each label's probability."""
        return np.array(self._model.marginal_dicts(X), dtype=object)

    def predict_marginals_single(self, xseq: Any) -> list[dict[str, float]]:
        """The same for one sequence."""
        return self._model.marginal_dicts([xseq])[0]

    def score(self, X: Iterable[Any], y: Labellings) -> float:
        """The share of tokens with the right label."""
        return flat_accuracy_score(y, self._model.predict(X, 0))

    @cached_property
    def _info(self) -> ModelInfo | None:
        return self.tagger_.info() if self.tagger_ else None

    @property
    def size_(self) -> int | None:
        """The model's size in bytes."""
        return None if self.modelfile.name is None else os.path.getsize(self.modelfile.name)

    @property
    def classes_(self) -> list[str] | None:
        """The labels."""
        return self.tagger_.labels() if self.tagger_ else None

    @property
    def attributes_(self) -> list[str] | None:
        """The names of the features that have a weight."""
        return list(self._info.attributes) if self._info else None

    @property
    def num_attributes_(self) -> int | None:
        """Their number."""
        return len(self._info.attributes) if self._info else None

    @property
    def state_features_(self) -> dict[tuple[str, str], float] | None:
        """The weight of each (attribute, label)."""
        return self._info.state_features if self._info else None

    @property
    def transition_features_(self) -> dict[tuple[str, str], float] | None:
        """The weight of each (label, next label)."""
        return self._info.transitions if self._info else None

    def __sklearn_is_fitted__(self) -> bool:
        return self.modelfile.name is not None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_info"} | {
            "_tagger": None
        }

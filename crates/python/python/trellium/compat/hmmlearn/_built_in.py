"""Models whose emissions the library knows, so that whole E steps and decodings run there."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trellium import _native
from trellium._tables import numbers
from trellium.compat.hmmlearn.base import BaseHMM, States, Statistics, draw_seed, generator
from trellium.compat.hmmlearn.utils import Floats

_SCORING = ("_compute_log_likelihood", "_compute_likelihood")
_FITTING = (
    "_initialize_sufficient_statistics",
    "_accumulate_sufficient_statistics",
    "_estep_begin",
    "_do_estep",
    "_do_mstep",
)
# The library's score for a value that a state cannot emit is far below this.
_IMPOSSIBLE = -1e150


# Each estimator's attributes when they were last checked, and the library's model of them.
_CHECKED: WeakKeyDictionary[BaseHMM, tuple[list[object], _native.Hmm]] = WeakKeyDictionary()


def _or_impossible(log_probability: float) -> float:
    return log_probability if log_probability > _IMPOSSIBLE else -np.inf


class BuiltIn(BaseHMM):
    """Where a subclass overrides a step, that step goes through its methods, as in `BaseHMM`."""

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store the `locals()` of a subclass's `__init__`."""
        shared = BaseHMM._defaults()
        BaseHMM.__init__(self, **{name: arguments[name] for name in shared})
        for name in arguments.keys() - shared.keys() - {"self"}:
            setattr(self, name, arguments[name])

    def _model(self, start: Floats, transitions: Floats) -> _native.Hmm:
        """The library's model of these emissions, on the given chain."""
        raise NotImplementedError

    def _statistics(self, sums: list[Floats]) -> Statistics:
        """The entries for `_do_mstep`, from the library's three moments and other sums."""
        raise NotImplementedError

    def _values(self, X: Any) -> Floats:
        """The frames, checked, as the library reads them."""
        self._check_and_set_n_features(X)
        return numbers(X)

    def _offsets(self, X: Any) -> Any:
        """What the library's log-probability of each frame lacks, if anything."""
        return 0.0

    def _offset(self, X: Any) -> float:
        offsets = self._offsets(X)
        return offsets if isinstance(offsets, float) else float(np.sum(offsets))

    def _whole(self) -> _native.Hmm:
        return self._model(numbers(self.startprob_), numbers(self.transmat_))

    def _state(self) -> list[object]:
        """The attributes by value, since a program may change an array in place."""
        return [
            (value.shape, value.tobytes()) if type(value) is np.ndarray else repr(value)
            for name, value in vars(self).items()
            if name not in ("monitor_", "random_state")
        ]

    def _check_fitted(self) -> None:
        """Also sets `_fitted`. On a short sequence, doing either anew would take most of a call."""
        if self not in _CHECKED or _CHECKED[self][0] != self._state():
            _CHECKED.pop(self, None)
            super()._check_fitted()
            if not self._overrides(*_SCORING):
                _CHECKED[self] = (self._state(), self._whole())

    def _fitted(self) -> _native.Hmm:
        return _CHECKED[self][1] if self in _CHECKED else self._whole()

    def _emitter(self, start: Floats | None = None) -> _native.Hmm:
        """The model on a chain that never moves."""
        still = np.eye(self.n_components)
        return self._model(still[0] if start is None else start, still)

    def _compute_log_likelihood(self, X: Any) -> Floats:
        X = np.asarray(X)
        scores = self._emitter().emission_scores((self._values(X), [len(X)])).reshape(len(X), -1)
        return np.where(
            scores > _IMPOSSIBLE, scores + np.reshape(self._offsets(X), (-1, 1)), -np.inf
        )

    def _log_likelihood(self, X: Any, lengths: list[int]) -> float:
        if self._overrides(*_SCORING):
            return super()._log_likelihood(X, lengths)
        found = self._fitted().log_likelihood((self._values(X), lengths))
        return _or_impossible(found + self._offset(X))

    def _posteriors(self, X: Any, lengths: list[int]) -> Floats:
        if self._overrides(*_SCORING):
            return super()._posteriors(X, lengths)
        return self._fitted().posteriors((self._values(X), lengths)).reshape(len(X), -1)

    def _best_paths(self, X: Any, lengths: list[int]) -> tuple[float, States]:
        if self._overrides(*_SCORING):
            return super()._best_paths(X, lengths)
        states, score = self._fitted().decode((self._values(X), lengths))
        return _or_impossible(score + self._offset(X)), states

    def filter_proba(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """As `predict_proba`, given only the frames so far: what a backtest may know."""
        frames, sizes = self._ready(X, lengths)
        return self._fitted().filter((self._values(frames), sizes)).reshape(len(frames), -1)

    def _expecter(self, X: Any, lengths: list[int]) -> Callable[[], tuple[Statistics, float]]:
        if self._overrides(*_SCORING, *_FITTING):
            return super()._expecter(X, lengths)
        shard, offset = (
            _native.HmmShard.of((self._values(X), lengths)),
            self._offset(X),
        )

        def expect() -> tuple[Statistics, float]:
            log_likelihood, (start, steps, *sums) = shard.expectations(self._whole())
            chain = {"nobs": len(lengths), "start": start, "trans": steps.reshape(len(start), -1)}
            return chain | self._statistics(sums), _or_impossible(log_likelihood + offset)

        return expect

    def _sample(self, count: int, start: Floats, random: Any) -> tuple[NDArray[Any], States]:
        if self._overrides("_generate_sample_from_state"):
            return super()._sample(count, start, random)
        return self._draw(self._model(start, numbers(self.transmat_)), count, random)

    def _generate_sample_from_state(self, state: int, random_state: Any = None) -> Any:
        model = self._emitter(np.eye(self.n_components)[state])
        return self._draw(model, 1, generator(random_state))[0][0]

    def _draw(self, model: _native.Hmm, count: int, random: Any) -> tuple[NDArray[Any], States]:
        values, states = model.sample(count, draw_seed(random))
        return values.reshape(count, len(model.columns())), states.astype(np.int64)

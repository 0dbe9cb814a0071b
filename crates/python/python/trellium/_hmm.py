"""Hidden Markov models."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from os import PathLike
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trellium import _native, _tables
from trellium._estimator import Estimator, Path, progress

Floats = NDArray[np.float64]


class Chart(str):
    """The text of an SVG image."""

    def _repr_svg_(self) -> str:
        return str(self)


@dataclass(eq=False, repr=False)
class HMM(Estimator[_native.Hmm]):
    """A hidden Markov model, with a family for each column that suits how it was recorded.

    `X` has a row for each frame: an array, a data frame, or a file's path. `lengths` cuts it into
    sequences. NaN is a missing value. Dates, ids and clocks in a table are not modelled.

    Parameters
    ----------
    states, mixtures : int or range
        The states, and the Gaussians in each. From a range, BIC chooses.
    covariance : {"full", "diag", "tied", "spherical"}
        The form of the covariances.
    family : str, optional
        The family of every column, such as "gaussian", "t" or "poisson".
    lags : int
        Makes each state's mean linear in so many earlier frames.
    left_to_right : bool
        Starts in state 0, and only stays or moves to the next.
    first_state : {"learnt", "stationary", "uniform"}
        Where the probabilities of the first state come from.
    prior, floor : float, optional
        The pseudo-counts in each row of probabilities, and the least variance.
    iterations, tolerance, restarts, seed
        The most steps, the least gain a frame, the starts to try, and their seed.
    columns : list of str
        The columns of a file or data frame to model; by default, all measurements.
    sequence : str, optional
        The column of a file or data frame that names each row's sequence.
    start : HMM or path, optional
        A fitted model to go on from, by textbook EM. It sets the sizes and the families.

    Attributes
    ----------
    objective_ : float
        The log-likelihood of the training data.
    start_, transitions_ : ndarray
        The probabilities of the first state, and of each state after each.
    weights_, means_, covariances_ : ndarray
        By state, and then by component.
    families_ : dict
        The family of each column.
    symbols_ : dict
        For each column of words, those words. `sample` gives their places in that list.
    """

    states: int | range = 2
    mixtures: int | range = 1
    covariance: str = "full"
    family: str | None = None
    lags: int = 0
    left_to_right: bool = False
    first_state: str = "learnt"
    prior: float | None = None
    floor: float | None = None
    iterations: int = 300
    tolerance: float = 1e-5
    restarts: int = 5
    seed: int = 0
    columns: Sequence[str] = ()
    sequence: str | None = None
    start: "HMM | Path | None" = None

    _native_type = _native.Hmm

    def _adopt(self, model: _native.Hmm, objective: float | None = None) -> Self:
        if model.has_classes():
            raise ValueError("the file holds a model for each class; use the trellium command")
        self.start_, transitions, weights, means, covariances = model.parameters()
        self.families_ = dict(zip(model.columns(), model.families(), strict=False))
        self.symbols_ = dict(model.symbols())
        self.transitions_ = transitions.reshape(len(self.start_), -1)
        self.weights_ = weights.reshape(len(self.start_), -1)
        self.means_ = means.reshape(*self.weights_.shape, -1)
        self.covariances_ = covariances.reshape(*self.means_.shape, -1)
        return super()._adopt(model, objective)

    def _summary(self) -> dict[str, object]:
        return {
            "families": self.families_,
            "transitions": self.transitions_.round(3),
            "means": self.means_.squeeze(),
        }

    def fit(self, X: Any, lengths: ArrayLike | None = None) -> Self:
        """Fit by EM. What was unusual about the data is given as warnings."""
        return self._finish(*self._fit(X, lengths))

    def _finish(self, model: _native.Hmm, objective: float, notes: list[str]) -> Self:
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return self._adopt(model, objective)

    def _settings(self) -> SimpleNamespace:
        settings = SimpleNamespace(**self.get_params())
        settings.states, settings.mixtures = (
            _ends("states", self.states),
            _ends("mixtures", self.mixtures),
        )
        start = HMM.load(self.start) if isinstance(self.start, str | PathLike) else self.start
        settings.start = None if start is None else start._model.to_bytes()
        return settings

    def _measurements(self, X: Any, lengths: ArrayLike | None, columns: Sequence[str]) -> Any:
        """A data frame without what the command would leave out, judged by its first rows."""
        if len(X) < 3 or not all(isinstance(name, str) for name in X.columns):
            return X
        named = self.sequence if lengths is None and self.sequence in X.columns else None
        csv = _tables.frame_csv(X.head(20_000))
        kept, sequence, is_in_order = _native.Hmm.layout(csv, list(columns), named)
        if lengths is None and sequence is not None and named is None:
            raise ValueError(f"{sequence!r} names several sequences; pass sequence={sequence!r}")
        if lengths is None and not is_in_order:
            raise ValueError("the rows are out of order; sort them by sequence, oldest first")
        return X[[name for name in X.columns if name.strip() in kept or name == named]]

    def _runs(self, X: Any) -> list[int]:
        """The lengths of a data frame's sequences."""
        return [len(list(run)) for _, run in groupby(X[self.sequence])]

    def _training_data(self, X: Any, lengths: ArrayLike | None = None) -> tuple[Any, Sequence[str]]:
        """The frames for the library, and the names of their columns."""
        columns = self.columns or (["symbol"] if _tables.is_texts(X) else [])
        if self.family == "categorical" and (table := _words(X, lengths, columns)):
            return table, columns
        if hasattr(X, "columns"):
            X = self._measurements(X, lengths, self.columns)
            if table := _words(X, lengths, [name for name in X.columns if name != self.sequence]):
                return table, self.columns
            if self.sequence is not None and lengths is None:
                X, lengths = X.drop(columns=self.sequence), self._runs(X)
        frames = _frames(X, lengths, self.columns)
        if self.columns or not isinstance(frames, tuple):
            return frames, self.columns
        return frames, [
            str(name) for name in getattr(X, "columns", range(1, frames[0].shape[1] + 1))
        ]

    def _fit(self, X: Any, lengths: ArrayLike | None) -> tuple[_native.Hmm, float, list[str]]:
        settings = self._settings()
        frames, settings.columns = self._training_data(X, lengths)
        with progress() as show:
            return _native.Hmm.fit(frames, settings, show)

    def _frames(self, X: Any, lengths: ArrayLike | None) -> Any:
        columns = self._model.columns()
        if table := _words(X, lengths, columns):
            return table
        is_named = hasattr(X, "columns") and (columns[0] != "1" or "1" in map(str, X.columns))
        if is_named:
            self._measurements(X, lengths, columns)
        if lengths is None and self.sequence in list(getattr(X, "columns", ())):
            lengths = self._runs(X)
        frames = _frames(X, lengths, columns if is_named else ())
        if isinstance(frames, tuple) and frames[0].shape[1] != len(columns):
            raise ValueError(f"X has {frames[0].shape[1]} columns, expected {len(columns)}")
        return frames

    def predict(self, X: Any, lengths: ArrayLike | None = None) -> NDArray[np.int64]:
        """The states on the most probable path."""
        return self._model.decode(self._frames(X, lengths))[0]

    def predict_proba(self, X: Any, lengths: ArrayLike | None = None) -> Floats:
        """The probability of each state at each frame, given the whole of its sequence."""
        return self._model.posteriors(self._frames(X, lengths)).reshape(-1, len(self.start_))

    def filter(self, X: Any, lengths: ArrayLike | None = None) -> Floats:
        """As `predict_proba`, given only the frames so far: what a backtest may know."""
        return self._model.filter(self._frames(X, lengths)).reshape(-1, len(self.start_))

    def score(self, X: Any, lengths: ArrayLike | None = None) -> float:
        """The log-likelihood of all the sequences."""
        return self._model.log_likelihood(self._frames(X, lengths))

    def plot(self, X: Any, lengths: ArrayLike | None = None) -> Chart:
        """The frames, on a background that shows their states. A notebook displays it."""
        return Chart(self._model.plot(self._frames(X, lengths)))

    def sample(self, frames: int, seed: int = 0) -> tuple[Floats, NDArray[np.int64]]:
        """The frames and the states of one random sequence."""
        values, states = self._model.sample(frames, seed)
        return values.reshape(-1, len(self._model.columns())), states.astype(np.int64)


def _ends(name: str, sizes: int | range) -> tuple[int, int]:
    options = sizes if isinstance(sizes, range) else [sizes]
    if not options or not isinstance(min(options), int | np.integer) or min(options) < 1:
        raise ValueError(f"{name} is {sizes!r}, expected a number from 1 up, or a range of them")
    return min(options), max(options)


def _words(X: Any, lengths: ArrayLike | None, columns: Sequence[str]) -> bytes | None:
    """`X` as a file, if it has strings to model: symbols, or numbers such as "$1,200"."""
    if lengths is not None or isinstance(X, str):
        return None
    if _tables.is_texts(X):
        return _tables.to_csv({columns[0]: list(X)})
    own = [name for name in getattr(X, "columns", ()) if not columns or name in columns]
    return None if all(X[name].dtype.kind in "biuf" for name in own) else _tables.frame_csv(X)


def _frames(X: Any, lengths: ArrayLike | None, columns: Sequence[str]) -> Any:
    if isinstance(X, str | PathLike):
        if lengths is not None:
            raise ValueError("a file names its own sequences; pass sequence= in place of lengths")
        return X
    if columns and hasattr(X, "columns"):
        X = X.rename(columns=str)[list(columns)]
    array = _tables.numbers(X)
    array = array[:, None] if array.ndim == 1 else array
    _tables.check_shape(array.shape)
    return array, [len(array)] if lengths is None else np.ravel(lengths).tolist()

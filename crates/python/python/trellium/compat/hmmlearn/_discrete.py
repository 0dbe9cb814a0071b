"""Emissions that are symbols or counts."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trellium import _native
from trellium._tables import numbers
from trellium.compat.hmmlearn._built_in import BuiltIn
from trellium.compat.hmmlearn.base import States, Statistics, dirichlet_mode, generator
from trellium.compat.hmmlearn.utils import Floats


def _check_counts(X: Any) -> None:
    """NaN is a missing value."""
    wrong = X[(X < 0) | (X % 1 > 0)] if X.dtype.kind == "f" else X[X < 0]
    if wrong.size:
        raise ValueError(f"X holds {wrong[0]}, expected whole numbers from 0")


class _Discrete(BuiltIn):
    """Each state has a row of a table, and its statistics are a row of totals."""

    # The attribute that holds the table.
    _table = "emissionprob_"
    emissionprob_: Floats

    def _model(self, start: Floats, transitions: Floats) -> _native.Hmm:
        return _native.discrete_hmm(
            [start, transitions, numbers(getattr(self, self._table))], False
        )

    def _check(self) -> None:
        super()._check()
        setattr(self, self._table, np.atleast_2d(getattr(self, self._table)))
        self.n_features = getattr(self, "n_features", None) or getattr(self, self._table).shape[1]
        self._check_shape(self._table, self.n_components, self.n_features)

    def _check_and_set_n_features(self, X: Any) -> None:
        super()._check_and_set_n_features(X)
        _check_counts(X)

    def _init_rows(self) -> None:
        if self._needs_init("e", "emissionprob_"):
            rows = generator(self.random_state).random((self.n_components, self.n_features))
            self.emissionprob_ = rows / rows.sum(axis=1, keepdims=True)

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        size = self.n_components * self.n_features
        own = {"l": size} if self._table == "lambdas_" else {"e": size - self.n_components}
        return super()._get_n_fit_scalars_per_param() | own

    def _statistics(self, sums: list[Floats]) -> Statistics:
        seen, totals, _ = sums[3].reshape(self.n_features, self.n_components, -1).T
        return {"post": sums[0], "seen": seen, "obs": totals}

    def _initialize_sufficient_statistics(self) -> Statistics:
        own = {
            "post": np.zeros(self.n_components),
            "obs": np.zeros((self.n_components, self.n_features)),
        }
        return super()._initialize_sufficient_statistics() | own

    def _accumulate_sufficient_statistics(
        self,
        stats: Statistics,
        X: Any,
        lattice: Floats,
        posteriors: Floats,
        fwdlattice: None,
        bwdlattice: None,
    ) -> None:
        super()._accumulate_sufficient_statistics(stats, X, lattice, posteriors, None, None)
        stats["post"] += posteriors.sum(axis=0)
        self._add_totals(stats["obs"], X, posteriors)

    def _add_totals(self, totals: Floats, X: Any, posteriors: Floats) -> None:
        totals += posteriors.T @ X

    def _draw(self, model: _native.Hmm, count: int, random: Any) -> tuple[NDArray[Any], States]:
        values, states = super()._draw(model, count, random)
        return values.astype(np.int64), states


class CategoricalHMM(_Discrete):
    """Each state emits one of `n_features` symbols, numbered from 0, as a column of integers.

    `emissionprob_prior` is a Dirichlet prior on each row of `emissionprob_`, whose letter is "e".
    The other parameters are those of `BaseHMM`.
    """

    emissionprob_prior: ArrayLike

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        *,
        emissionprob_prior: ArrayLike = 1.0,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _model(self, start: Floats, transitions: Floats) -> _native.Hmm:
        return _native.discrete_hmm([start, transitions, numbers(self.emissionprob_)], True)

    def _check_and_set_n_features(self, X: Any) -> None:
        if X.dtype.kind not in "iub":
            raise ValueError(f"X holds {X.dtype}, expected symbols as integers")
        _check_counts(X)
        highest = int(X.max())
        self.n_features = self.n_features or highest + 1
        if highest >= self.n_features:
            raise ValueError(f"X holds the symbol {highest}, but the model has {self.n_features}")

    def _values(self, X: Any) -> Floats:
        if X.shape[1] != 1:
            raise ValueError(
                f"X has {X.shape[1]} columns, expected one of symbols. Reshape your data"
            )
        return super()._values(X)

    def _init(self, X: Any, lengths: Any = None) -> None:
        if "e" not in self.init_params and hasattr(self, "emissionprob_"):
            self.n_features = self.n_features or np.shape(self.emissionprob_)[-1]
        super()._init(X, lengths)
        self._init_rows()

    def _check(self) -> None:
        super()._check()
        self._check_sum_1("emissionprob_")

    def _statistics(self, sums: list[Floats]) -> Statistics:
        return {"obs": sums[3].reshape(self.n_components, -1)[:, 1:]}

    def _add_totals(self, totals: Floats, X: Any, posteriors: Floats) -> None:
        np.add.at(totals.T, X[:, 0], posteriors)

    def _do_mstep(self, stats: Statistics) -> None:
        super()._do_mstep(stats)
        if "e" in self.params:
            self.emissionprob_ = dirichlet_mode(
                self.emissionprob_, stats["obs"], self.emissionprob_prior
            )


class MultinomialHMM(_Discrete):
    """Each frame counts how often each of `n_features` symbols came in `n_trials` draws.

    By default a frame has as many trials as its counts add up to. The letter of `emissionprob_` is
    "e". The other parameters are those of `BaseHMM`.
    """

    n_trials: Any

    def __init__(
        self,
        n_components: int = 1,
        n_trials: Any = None,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _check_and_set_n_features(self, X: Any) -> None:
        super()._check_and_set_n_features(X)
        trials = X.sum(axis=1)
        if self.n_trials is None:
            self.n_trials = trials
        elif np.ptp(self.n_trials) == 0 and not np.all(trials == np.max(self.n_trials)):
            raise ValueError(f"the counts of each frame must add up to n_trials, {self.n_trials}")

    def _offsets(self, X: Any) -> Any:
        """A multinomial is independent Poisson counts, given their total."""
        total = _native.discrete_hmm([np.ones(1)] * 3, False)
        return -total.emission_scores((numbers(X.sum(axis=1, keepdims=True)), [len(X)]))

    def _init(self, X: Any, lengths: Any = None) -> None:
        super()._init(X, lengths)
        self._init_rows()

    def _check(self) -> None:
        super()._check()
        self._check_sum_1("emissionprob_")

    def _do_mstep(self, stats: Statistics) -> None:
        super()._do_mstep(stats)
        if "e" in self.params:
            self.emissionprob_ = dirichlet_mode(self.emissionprob_, stats["obs"], 1.0)

    def _draw(self, model: _native.Hmm, count: int, random: Any) -> tuple[NDArray[Any], States]:
        trials = np.unique([0, 1] if self.n_trials is None else self.n_trials)
        if len(trials) != 1:
            raise ValueError("to sample, n_trials must be one number")
        states = super()._draw(model, count, random)[1]
        frames = np.zeros((count, self.n_features), np.int64)
        for state, row in enumerate(self.emissionprob_):
            frames[states == state] = random.multinomial(
                int(trials[0]), row, np.sum(states == state)
            )
        return frames, states


class PoissonHMM(_Discrete):
    """Each state emits an independent Poisson count in each column. NaN is a missing value.

    `lambdas_prior` and `lambdas_weight` are the shape and the rate of a gamma prior on the rates
    `lambdas_`, whose letter is "l". The other parameters are those of `BaseHMM`.
    """

    _table = "lambdas_"
    lambdas_: Floats
    lambdas_prior: ArrayLike
    lambdas_weight: ArrayLike

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        lambdas_prior: ArrayLike = 0.0,
        lambdas_weight: ArrayLike = 0.0,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "stl",
        init_params: str = "stl",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _init(self, X: Any, lengths: Any = None) -> None:
        super()._init(X, lengths)
        if self._needs_init("l", "lambdas_"):
            # Draws from the gamma distribution with the counts' mean and variance.
            mean, variance = max(np.nanmean(X), 1e-3), max(np.nanvar(X), 1e-6)
            size = (self.n_components, self.n_features)
            rates = generator(self.random_state).gamma(mean**2 / variance, variance / mean, size)
            self.lambdas_ = np.maximum(rates, 1e-6 * mean)

    def _do_mstep(self, stats: Statistics) -> None:
        super()._do_mstep(stats)
        if "l" in self.params:
            # As in hmmlearn, the prior is weighed against all the frames, not the state's own.
            seen, frames = stats.get("seen", stats["post"][:, None]), stats["post"].sum()
            means = np.divide(stats["obs"], seen, out=numbers(self.lambdas_).copy(), where=seen > 0)
            self.lambdas_ = (self.lambdas_prior + frames * means) / (self.lambdas_weight + frames)

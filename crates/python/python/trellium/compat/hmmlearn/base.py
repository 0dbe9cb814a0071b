"""What every model shares: the chain, inference, and the loop of EM."""

import logging
import string
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trellium import _native, chain
from trellium._estimator import Parameters, sklearn_exception
from trellium._tables import numbers
from trellium.compat.hmmlearn._monitor import ConvergenceMonitor
from trellium.compat.hmmlearn.utils import Floats

__all__ = ["DECODER_ALGORITHMS", "BaseHMM", "ConvergenceMonitor"]

DECODER_ALGORITHMS = frozenset({"viterbi", "map"})
Statistics = dict[str, Any]
States = NDArray[np.int64]
log = logging.getLogger("hmmlearn.base")


def generator(seed: Any) -> Any:
    """A NumPy source of random numbers: the global one for None."""
    if isinstance(seed, np.random.RandomState | np.random.Generator):
        return seed
    return np.random.mtrand._rand if seed in (None, np.random) else np.random.RandomState(seed)


def draw_seed(random: Any) -> int:
    """A seed for the library."""
    return int(random.random() * 2**53)


def dirichlet_mode(rows: ArrayLike, counts: Floats, prior: ArrayLike) -> Floats:
    """The M step of `rows` of probabilities."""
    arrays = [numbers(np.broadcast_to(array, counts.shape)) for array in (rows, counts, prior)]
    return _native.dirichlet_mode(arrays, counts.shape[-1]).reshape(counts.shape)


class BaseHMM(Parameters):
    """A hidden Markov model whose emissions a subclass defines.

    A subclass writes `_compute_log_likelihood` and `_generate_sample_from_state`. To be fitted, it
    extends `_init`, `_check`, `_initialize_sufficient_statistics`,
    `_accumulate_sufficient_statistics` and `_do_mstep`.

    Parameters
    ----------
    n_components : int
        The number of states.
    startprob_prior, transmat_prior : array_like
        Dirichlet priors; 1 is none.
    algorithm : {"viterbi", "map"}
        Decodes the best path, or the best state of each frame.
    random_state : int or RandomState, optional
        The seed.
    n_iter, tol : int, float
        The most steps, and the gain in log-likelihood below which they stop.
    verbose : bool
        Prints each step.
    params, init_params : str
        The letters of the parameters that EM updates, and that `fit` first sets: "s" for the
        start, "t" for the transitions, and those of the subclass.
    implementation : {"log", "scaling"}
        Without effect: the library scales, and turns to logarithms where it must.
    """

    startprob_: Floats
    transmat_: Floats
    n_features: Any

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = string.ascii_letters,
        init_params: str = string.ascii_letters,
        implementation: str = "log",
    ) -> None:
        self.n_components, self.algorithm = n_components, algorithm
        self.startprob_prior, self.transmat_prior = startprob_prior, transmat_prior
        self.random_state, self.implementation = random_state, implementation
        self.n_iter, self.tol, self.verbose = n_iter, tol, verbose
        self.params, self.init_params = params, init_params
        self.monitor_ = ConvergenceMonitor(tol, n_iter, verbose)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in ("n_iter", "tol", "verbose") and "monitor_" in vars(self):
            setattr(self.monitor_, name, value)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "startprob_")

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The log-likelihood of the sequences that `lengths` cuts the rows of `X` into."""
        return self._log_likelihood(*self._ready(X, lengths))

    def predict_proba(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """The probability of each state at each frame, given the whole of its sequence."""
        return self._posteriors(*self._ready(X, lengths))

    def score_samples(self, X: ArrayLike, lengths: ArrayLike | None = None) -> tuple[float, Floats]:
        """Both `score` and `predict_proba`."""
        data = self._ready(X, lengths)
        return self._log_likelihood(*data), self._posteriors(*data)

    def decode(
        self, X: ArrayLike, lengths: ArrayLike | None = None, algorithm: str | None = None
    ) -> tuple[float, States]:
        """A score, which for "viterbi" is the paths' log-probability, and each frame's state."""
        algorithm = algorithm or self.algorithm
        if algorithm not in DECODER_ALGORITHMS:
            raise ValueError(f"algorithm is {algorithm!r}, expected 'viterbi' or 'map'")
        if algorithm == "viterbi":
            return self._best_paths(*self._ready(X, lengths))
        posteriors = self.predict_proba(X, lengths)
        return float(posteriors.max(axis=1).sum()), posteriors.argmax(axis=1)

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None) -> States:
        """The states of `decode`."""
        return self.decode(X, lengths)[1]

    def sample(
        self, n_samples: int = 1, random_state: Any = None, currstate: int | None = None
    ) -> tuple[NDArray[Any], States]:
        """The frames and the states of a random sequence. It starts in `currstate`, if given."""
        self._check_fitted()
        random = generator(self.random_state if random_state is None else random_state)
        start = self.startprob_ if currstate is None else np.eye(self.n_components)[currstate]
        return self._sample(n_samples, numbers(start), random)

    def fit(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Self:
        """Set the parameters in `init_params`, and improve those in `params` by EM."""
        frames, sizes = _sequences(X, lengths)
        self._init(frames, sizes)
        self._check()
        self._check_and_set_n_features(frames)
        self.monitor_._reset()
        expect = self._expecter(frames, sizes)
        for _ in range(self.n_iter):
            statistics, log_likelihood = expect()
            self._do_mstep(statistics)
            self.monitor_.report(log_likelihood)
            if self.monitor_.converged:
                break
        return self

    def aic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion: lower is better."""
        return 2 * self._free_parameters() - 2 * self.score(X, lengths)

    def bic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion: lower is better."""
        return float(np.log(np.shape(X)[0])) * self._free_parameters() - 2 * self.score(X, lengths)

    def get_stationary_distribution(self) -> Floats:
        """The share of time that the chain spends in each state in the long run."""
        return _native.stationary(numbers(self.transmat_))

    # What a subclass writes or extends.

    def _compute_log_likelihood(self, X: Any) -> Floats:
        """ln p(frame | state), as frames × states."""
        if not self._overrides("_compute_likelihood"):
            raise NotImplementedError("a subclass must define _compute_log_likelihood")
        with np.errstate(divide="ignore"):
            return np.log(self._compute_likelihood(X))

    def _compute_likelihood(self, X: Any) -> Floats:
        return np.exp(self._compute_log_likelihood(X))

    def _generate_sample_from_state(self, state: int, random_state: Any) -> Any:
        return ()

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        return {"s": self.n_components - 1, "t": self.n_components * (self.n_components - 1)}

    def _needs_init(self, code: str, name: str) -> bool:
        if code in self.init_params and hasattr(self, name):
            log.warning("%s is set, but will be overwritten: init_params holds %r", name, code)
        return code in self.init_params or not hasattr(self, name)

    def _init(self, X: Any, lengths: Any = None) -> None:
        self._check_and_set_n_features(X)
        random, count = generator(self.random_state), self.n_components
        if self._needs_init("s", "startprob_"):
            self.startprob_ = self._first_rows(random, 1)[0]
        if self._needs_init("t", "transmat_"):
            self.transmat_ = self._first_rows(random, count)
        if (free := self._free_parameters()) > X.size:
            log.warning("%d parameters from %d values give a degenerate solution", free, X.size)

    def _first_rows(self, random: Any, rows: int) -> Floats:
        return numbers(random.dirichlet(np.full(self.n_components, 1 / self.n_components), rows))

    def _check_and_set_n_features(self, X: Any) -> None:
        if getattr(self, "n_features", None) not in (None, X.shape[1]):
            raise ValueError(f"X has {X.shape[1]} columns, expected {self.n_features}")
        self.n_features = X.shape[1]

    def _check(self) -> None:
        self._check_shape("startprob_", self.n_components)
        self._check_sum_1("startprob_")
        self._check_shape("transmat_", self.n_components, self.n_components)
        self._check_sum_1("transmat_")

    def _check_shape(self, name: str, *shape: int) -> None:
        array = np.asarray(getattr(self, name))
        if array.shape != shape:
            raise ValueError(f"{name} has the shape {array.shape}, expected {shape}")
        setattr(self, name, array)

    def _check_sum_1(self, name: str) -> None:
        totals = getattr(self, name).sum(axis=-1)
        if not abs(totals - 1).max() <= 1e-5:
            raise ValueError(f"{name} must sum to 1 in each row, and sums to {totals}")

    def _initialize_sufficient_statistics(self) -> Statistics:
        count = self.n_components
        return {"nobs": 0, "start": np.zeros(count), "trans": np.zeros((count, count))}

    def _accumulate_sufficient_statistics(
        self,
        stats: Statistics,
        X: Any,
        lattice: Floats,
        posteriors: Floats,
        fwdlattice: None,
        bwdlattice: None,
    ) -> None:
        """Add one sequence. Its expected transitions are in `stats` already."""
        stats["nobs"] += 1
        stats["start"] += posteriors[0]

    def _estep_begin(self) -> None:
        pass

    def _do_estep(self, X: Any, lengths: list[int]) -> tuple[Statistics, float]:
        statistics, total = self._initialize_sufficient_statistics(), 0.0
        self._estep_begin()
        for frames, arrays in self._lattices(X, lengths):
            posteriors, steps, log_likelihood = _native.marginals(arrays, True)
            statistics["trans"] += steps.reshape(self.n_components, -1)
            posteriors, total = posteriors.reshape(len(frames), -1), total + log_likelihood
            self._accumulate_sufficient_statistics(
                statistics, frames, arrays[0], posteriors, None, None
            )
        return statistics, total

    def _do_mstep(self, stats: Statistics) -> None:
        """What is impossible stays so, whatever the prior."""
        for code, name, key in ("s", "startprob", "start"), ("t", "transmat", "trans"):
            if code in self.params:
                rows = getattr(self, f"{name}_")
                prior = np.where(rows == 0, 1.0, getattr(self, f"{name}_prior"))
                setattr(self, f"{name}_", dirichlet_mode(rows, stats[key], prior))

    # Inference through those methods. The built-in models have a quicker way.

    def _overrides(self, *names: str) -> bool:
        """Whether the program has put a method of its own under one of these names."""
        homes = (getattr(getattr(self, name), "__module__", "") for name in names)
        return not all(home.startswith(__package__ or "") for home in homes)

    def _free_parameters(self) -> int:
        return sum(
            count
            for code, count in self._get_n_fit_scalars_per_param().items()
            if code in self.params
        )

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise sklearn_exception("NotFittedError", ValueError)(
                f"this {type(self).__name__} is not fitted yet"
            )
        self._check()

    def _ready(self, X: ArrayLike, lengths: ArrayLike | None) -> tuple[Any, list[int]]:
        self._check_fitted()
        return _sequences(X, lengths)

    def _lattices(self, X: Any, lengths: list[int]) -> Iterator[tuple[Any, list[Floats]]]:
        """Each sequence, and its arrays for `chain`."""
        with np.errstate(divide="ignore"):
            steps, start = np.log(self.transmat_), np.log(self.startprob_)
        for frames in filter(len, np.split(X, np.cumsum(lengths)[:-1])):
            yield frames, chain._arrays(self._compute_log_likelihood(frames), steps, start, None)

    def _log_likelihood(self, X: Any, lengths: list[int]) -> float:
        lattices = [arrays for _, arrays in self._lattices(X, lengths)]
        try:
            return sum(chain.marginals(*arrays)[1] for arrays in lattices)
        except _native.Impossible:
            return -np.inf

    def _posteriors(self, X: Any, lengths: list[int]) -> Floats:
        return np.vstack([chain.marginals(*arrays)[0] for _, arrays in self._lattices(X, lengths)])

    def _best_paths(self, X: Any, lengths: list[int]) -> tuple[float, States]:
        paths = [chain.viterbi(*arrays) for _, arrays in self._lattices(X, lengths)]
        return sum(score for _, score in paths), np.concatenate([states for states, _ in paths])

    def _expecter(self, X: Any, lengths: list[int]) -> Callable[[], tuple[Statistics, float]]:
        return lambda: self._do_estep(X, lengths)

    def _sample(self, count: int, start: Floats, random: Any) -> tuple[NDArray[Any], States]:
        states = self._sample_states(count, start, random)
        frames = [self._generate_sample_from_state(state, random_state=random) for state in states]
        return np.atleast_2d(frames), states

    def _sample_states(self, count: int, start: Floats, random: Any) -> States:
        silent = _native.discrete_hmm([start, numbers(self.transmat_), np.ones(len(start))], True)
        return silent.sample(count, draw_seed(random))[1].astype(np.int64)


def _sequences(X: ArrayLike, lengths: ArrayLike | None) -> tuple[NDArray[Any], list[int]]:
    frames = np.asarray(X)
    if frames.ndim != 2 or not frames.size:
        raise ValueError(
            f"X has the shape {frames.shape}, expected frames × columns. Reshape your data"
        )
    sizes = [len(frames)] if lengths is None else np.ravel(lengths).astype(int).tolist()
    if sum(sizes) != len(frames) or min(sizes) < 0:
        raise ValueError(f"the lengths add up to {sum(sizes)}, but X has {len(frames)} frames")
    return frames, sizes

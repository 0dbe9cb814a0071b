"""Gaussian emissions, and mixtures of them."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trellium import HMM, _native
from trellium._tables import numbers
from trellium.compat.hmmlearn._built_in import BuiltIn
from trellium.compat.hmmlearn.base import Statistics, dirichlet_mode, draw_seed, generator, log
from trellium.compat.hmmlearn.utils import Floats, fill_covars

COVARIANCE_TYPES = frozenset({"spherical", "diag", "full", "tied"})
_DEFAULT_PRIOR = 1e-2
# The frames that are clustered for a start.
_SAMPLE = 4000


class _Gaussians(BuiltIn):
    """The library has a mean and a covariance for each component of each state."""

    covariance_type: str
    min_covar: float
    means_: Floats
    # The means' shape, less the columns.
    _leading: tuple[int, ...]

    def _components(self) -> list[Floats]:
        """The weights and the covariances, in any shape that `_spread` fills out."""
        raise NotImplementedError

    @property
    def _has_matrices(self) -> bool:
        return self.covariance_type in ("full", "tied")

    @property
    def _form(self) -> str:
        return self.covariance_type

    def _spread(self, values: Any, axes: int) -> Floats:
        """`values` for each component, and for so many more axes of columns."""
        return numbers(np.broadcast_to(values, self._leading + (self.n_features,) * axes))

    def _arrays(self, start: Floats, transitions: Floats) -> list[Floats]:
        weights, covariances = self._components()
        means = numbers(self.means_).reshape(self.n_components, -1, self.n_features)
        return [
            start,
            transitions,
            self._spread(weights, 0),
            means,
            self._spread(covariances, 1 + self._has_matrices),
        ]

    def _model(self, start: Floats, transitions: Floats) -> _native.Hmm:
        return _native.gaussian_hmm(
            self._arrays(start, transitions), "full" if self._has_matrices else "diag"
        )

    def _first_rows(self, random: Any, rows: int) -> Floats:
        return np.full((rows, self.n_components), 1 / self.n_components)

    def _first_means(self, X: Any) -> Floats:
        """By k-means on a sorted sample, so that the order of sequences matters little."""
        sample, seed = numbers(X[:: len(X) // _SAMPLE | 1]), draw_seed(generator(self.random_state))
        mixtures = int(np.prod(self._leading[1:]))
        start = HMM(
            self.n_components, mixtures, "diag", "gaussian", iterations=0, restarts=1, seed=seed
        )
        means = start._fit(sample[np.lexsort(sample.T[:3])], None)[0].parameters()[3]
        return means.reshape(*self._leading, -1)

    def _first_covariance(self, X: Any) -> Floats:
        """That of all the frames, in the shape of one component's."""
        values = numbers(X)
        with warnings.catch_warnings(action="ignore"):
            if np.isnan(values).any():
                values = np.where(np.isnan(values), np.nan_to_num(np.nanmean(values, 0)), values)
            spread = np.cov(values.T) if self._has_matrices else np.diag(values.var(0, ddof=1))
        matrix = np.nan_to_num(np.atleast_2d(spread))
        variances = matrix.diagonal()
        is_constant = variances <= (1e-12 * values[0]) ** 2
        for column in np.flatnonzero(is_constant):
            log.warning("column %d of X is constant, and so tells the states nothing", column)
        extra = np.where(is_constant, self.min_covar, np.minimum(self.min_covar, variances / 100))
        if self._has_matrices:
            return numbers(matrix + np.diag(extra))
        return numbers(
            (variances + extra).mean() if self.covariance_type == "spherical" else variances + extra
        )

    def _check(self) -> None:
        super()._check()
        if self.covariance_type not in COVARIANCE_TYPES:
            raise ValueError(
                f"covariance_type is {self.covariance_type!r}, "
                "expected full, diag, tied or spherical"
            )
        self.n_features = np.shape(self.means_)[-1]
        self._check_shape("means_", *self._leading, self.n_features)

    def _statistics(self, sums: list[Floats]) -> Statistics:
        return {"moments": sums[:3]}

    def _initialize_sufficient_statistics(self) -> Statistics:
        keys = {"post": 0, "obs": 1, "obs**2": 1} | ({"obs*obs.T": 2} if self._has_matrices else {})
        zeros = {key: self._spread(0.0, axes).copy() for key, axes in keys.items()}
        return super()._initialize_sufficient_statistics() | zeros

    def _add_sums(self, stats: Statistics, X: Any, weights: Floats) -> None:
        stats["post"] += weights.sum(axis=0)
        stats["obs"] += np.einsum("t...,ti->...i", weights, X)
        stats["obs**2"] += np.einsum("t...,ti->...i", weights, X**2)
        if self._has_matrices:
            stats["obs*obs.T"] += np.einsum("t...,ti,tj->...ij", weights, X, X, optimize=True)

    def _moments(self, stats: Statistics) -> list[Floats]:
        """Each component's frames, and their mean and covariance."""
        if "moments" in stats:
            return list(stats["moments"])
        counts = np.maximum(stats["post"], 1e-300)[..., None]
        means = stats["obs"] / counts
        if self._has_matrices:
            spread = stats["obs*obs.T"] / counts[..., None] - means[..., None] * means[..., None, :]
        else:
            spread = stats["obs**2"] / counts - means**2
        return [numbers(stats["post"]), numbers(means), numbers(spread)]

    def _maximise(self, stats: Statistics, prior: list[Any], is_scaled: bool = False) -> Floats:
        """Update the means under the library's `GaussianPrior`, and return the covariances."""
        axes = [1, 1, 1 + self._has_matrices, 1]
        arrays = self._arrays(numbers(self.startprob_), numbers(self.transmat_))
        means, covariances = _native.gaussian_mode(
            (arrays, self._form),
            self._moments(stats),
            (list(map(self._spread, prior, axes)), is_scaled),
            ["m" in self.params, "c" in self.params],
        )
        if "m" in self.params:
            self.means_ = means.reshape(*self._leading, -1)
        return covariances.reshape(arrays[4].shape)

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        size, count = self.n_features, int(np.prod(self._leading))
        matrix, groups = size * (size + 1) // 2, count // self._leading[-1]
        each = {
            "spherical": count,
            "diag": count * size,
            "full": count * matrix,
            "tied": groups * matrix,
        }
        own = {
            "m": count * size,
            "c": each.get(self.covariance_type, 0),
            "w": count - self.n_components,
        }
        return super()._get_n_fit_scalars_per_param() | own


class GaussianHMM(_Gaussians):
    """Each state emits one Gaussian. NaN is a missing value.

    Parameters
    ----------
    covariance_type : {"diag", "full", "tied", "spherical"}
        The form of the covariances.
    min_covar : float
        Added to the first variances, up to 1% of each.
    means_prior, means_weight : array_like
        Where the means are drawn to, and by how many imagined frames.
    covars_prior, covars_weight : array_like
        What is added to the sums of squares, and the prior's degrees of freedom.

    The others are those of `BaseHMM`, with "m" for the means and "c" for the covariances.

    Examples
    --------
    >>> model = GaussianHMM(2).fit([[0.1], [-0.1], [0.0], [5.2], [4.8], [5.0], [0.2]])
    >>> model.means_.round()
    array([[0.],
           [5.]])
    """

    means_prior: Any
    means_weight: Any
    covars_prior: Any
    covars_weight: Any

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float = 0.001,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0,
        means_weight: ArrayLike = 0,
        covars_prior: ArrayLike = _DEFAULT_PRIOR,
        covars_weight: ArrayLike = 1,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    @property
    def _leading(self) -> tuple[int, ...]:  # type: ignore[override]
        return (self.n_components,)

    @property
    def covars_(self) -> Floats:
        """A matrix for each state. Assign them in the shape of the `covariance_type`."""
        size = getattr(self, "n_features", None) or np.shape(self.means_)[-1]
        return fill_covars(self._covars_, self.covariance_type, self.n_components, size)

    @covars_.setter
    def covars_(self, covars: ArrayLike) -> None:
        given, form = np.array(covars, dtype=float), self.covariance_type
        axes = {"diag": 2, "tied": 2, "full": 3}.get(form, max(given.ndim, 1))
        if given.ndim != axes or (form != "tied" and len(given) != self.n_components):
            raise ValueError(f"covars_ has the shape {given.shape}, which does not suit {form!r}")
        if not (np.linalg.eigvalsh(given) if self._has_matrices else given).min(initial=1) > 0:
            raise ValueError("covars_ must be positive definite")
        self._covars_ = given

    def _components(self) -> list[Floats]:
        own = self._covars_
        return [np.ones(1), own if self._has_matrices else np.reshape(own, (self.n_components, -1))]

    def _set_covariances(self, covariances: Floats) -> None:
        self._covars_ = np.array(covariances[0] if self.covariance_type == "tied" else covariances)

    def _init(self, X: Any, lengths: Any = None) -> None:
        super()._init(X, lengths)
        if self._needs_init("m", "means_"):
            self.means_ = self._first_means(X)
        if self._needs_init("c", "covars_"):
            self._set_covariances(self._spread(self._first_covariance(X), 1 + self._has_matrices))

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
        self._add_sums(stats, numbers(X), posteriors)

    def _do_mstep(self, stats: Statistics) -> None:
        super()._do_mstep(stats)
        scatter = numbers(self.covars_prior)
        is_default = scatter.size == 1 and scatter.item() == _DEFAULT_PRIOR
        frames = np.maximum(
            self.covars_weight - np.int64(self.n_features if self._has_matrices else 1), 0
        )
        # The states that share a covariance share its prior.
        share = self.n_components if self.covariance_type == "tied" else 1
        prior = [self.means_prior, self.means_weight, scatter / share, frames / share]
        covariances = self._maximise(stats, prior, is_default)
        if "c" in self.params:
            self._set_covariances(covariances)


class GMMHMM(_Gaussians):
    """Each state emits a mixture of `n_mix` Gaussians. A tied covariance is shared within a state.

    Parameters
    ----------
    weights_prior : array_like
        A Dirichlet prior on the components' weights.
    covars_prior, covars_weight : array_like, optional
        For matrices, the scale and the degrees of freedom of an inverse Wishart prior; otherwise
        the shape and the scale of an inverse gamma. By default there is none.

    The others are those of `GaussianHMM`, with "w" for the weights.
    """

    n_mix: int
    weights_: Floats
    covars_: Floats
    weights_prior: Any
    means_prior: Any
    means_weight: Any
    covars_prior: Any
    covars_weight: Any

    def __init__(
        self,
        n_components: int = 1,
        n_mix: int = 1,
        min_covar: float = 0.001,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        weights_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0.0,
        means_weight: ArrayLike = 0.0,
        covars_prior: ArrayLike | None = None,
        covars_weight: ArrayLike | None = None,
        algorithm: str = "viterbi",
        covariance_type: str = "diag",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "stmcw",
        init_params: str = "stmcw",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    @property
    def _leading(self) -> tuple[int, ...]:  # type: ignore[override]
        return (self.n_components, self.n_mix)

    @property
    def _form(self) -> str:
        # With one component a state, the library would tie the states.
        return "full" if self._has_matrices and self.n_mix == 1 else self.covariance_type

    def _components(self) -> list[Floats]:
        missing_axes = {"spherical": (2,), "tied": (1,)}.get(self.covariance_type, ())
        return [self.weights_, np.expand_dims(self.covars_, missing_axes)]

    def _set_covariances(self, covariances: Floats) -> None:
        own = {"spherical": covariances[:, :, 0], "tied": covariances[:, 0]}
        self.covars_ = np.array(own.get(self.covariance_type, covariances))

    def _init(self, X: Any, lengths: Any = None) -> None:
        super()._init(X, lengths)
        if self._needs_init("w", "weights_"):
            self.weights_ = np.full(self._leading, 1 / self.n_mix)
        if self._needs_init("m", "means_"):
            self.means_ = self._first_means(X)
        if self._needs_init("c", "covars_"):
            self._set_covariances(self._spread(self._first_covariance(X), 1 + self._has_matrices))

    def _check(self) -> None:
        super()._check()
        self._check_shape("weights_", *self._leading)
        self._check_sum_1("weights_")
        states, mixtures, size = self.means_.shape
        shapes = {
            "spherical": [mixtures],
            "diag": [mixtures, size],
            "tied": [size, size],
            "full": [mixtures, size, size],
        }
        self._check_shape("covars_", states, *shapes[self.covariance_type])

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
        # A component's share of its state is its posterior in a model that draws each frame anew.
        _, _, weights, means, covariances = self._arrays(self.startprob_, self.transmat_)
        form, shares = "full" if self._has_matrices else "diag", []
        for own, mean, covariance in zip(weights, means, covariances, strict=True):
            arrays = [
                own,
                np.tile(own, (self.n_mix, 1)),
                np.ones(self.n_mix),
                mean[:, None],
                covariance,
            ]
            shares.append(
                _native.gaussian_hmm(arrays, form)
                .posteriors((numbers(X), [len(X)]))
                .reshape(len(X), -1)
            )
        self._add_sums(stats, numbers(X), posteriors[..., None] * np.stack(shares, axis=1))

    def _covariance_prior(self) -> list[Any]:
        """What is added to each component's sum of squares, and to its number of frames."""
        size, shape, scale = self.n_features, self.covars_prior, self.covars_weight
        if self.covariance_type == "full":
            frames = 0 if scale is None else self._spread(scale, 0)[..., None] + size + 2
            return [0 if shape is None else shape, frames]
        if self.covariance_type == "tied":
            scatter = np.broadcast_to(
                0 if shape is None else shape, (self.n_components, size, size)
            )
            frames = 0 if scale is None else np.reshape(scale, (-1, 1, 1)) + self.n_mix + size + 1
            return [scatter[:, None] / self.n_mix, frames / self.n_mix]
        shape, scale = (
            None if shape is None else numbers(shape),
            numbers(0 if scale is None else scale),
        )
        if self.covariance_type == "diag":
            return [2 * scale, 0 if shape is None else 2 * shape + 3]
        frames = 0 if shape is None else 1 + (2 * self._spread(shape, 0)[..., None] + 2) / size
        return [2 * self._spread(scale, 0)[..., None] / size, frames]

    def _do_mstep(self, stats: Statistics) -> None:
        super()._do_mstep(stats)
        pulls = [self.means_prior, self._spread(self.means_weight, 0)[..., None]]
        covariances = self._maximise(stats, [*pulls, *self._covariance_prior()])
        if "c" in self.params:
            self._set_covariances(covariances)
        if "w" in self.params:
            counts = self._moments(stats)[0].reshape(self._leading)
            self.weights_ = dirichlet_mode(self.weights_, counts, self.weights_prior)

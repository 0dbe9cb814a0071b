"""Helpers on arrays, for subclasses and for setting parameters by hand."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def normalize(a: Floats, axis: int | None = None) -> None:
    """Scale `a` in place, so that it sums to 1 along `axis`. Rows of zeros stay."""
    totals = a.sum(axis, keepdims=True)
    a /= np.where(totals == 0, 1, totals)


def log_normalize(a: Floats, axis: int | None = None) -> None:
    """As `normalize`, for the logarithms of the numbers."""
    a -= np.logaddexp.reduce(a, axis, keepdims=True)


def fill_covars(
    covars: Any, covariance_type: str = "full", n_components: int = 1, n_features: int = 1
) -> Floats:
    """A matrix for each state, from covariances in the shape of their type."""
    given, shape = np.asarray(covars), (n_components, n_features, n_features)
    if covariance_type == "full":
        return given
    if covariance_type == "tied":
        return np.broadcast_to(given, shape).copy()
    return np.asarray(given.reshape(n_components, 1, -1) * np.eye(n_features))

"""Exact inference on a chain of labels, from arrays of scores.

`scores` is positions × labels and `transitions` is labels × labels, from the row's label to the
column's. `start` and `end` score the first and the last label. A score of -inf forbids.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trellium import _native
from trellium._tables import numbers

__all__ = ["marginals", "viterbi"]


def _arrays(
    scores: ArrayLike, transitions: ArrayLike, *ends: ArrayLike | None
) -> list[NDArray[np.float64]]:
    own, steps = numbers(scores), numbers(transitions)
    if own.ndim != 2 or steps.shape != (own.shape[1],) * 2:
        raise ValueError(f"scores of shape {own.shape} do not go with transitions of {steps.shape}")
    return [own, steps, *(np.zeros(len(steps)) if end is None else numbers(end) for end in ends)]


def viterbi(
    scores: ArrayLike,
    transitions: ArrayLike,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> tuple[NDArray[np.int64], float]:
    """The best labels, and their score."""
    labels, score = _native.viterbi(_arrays(scores, transitions, start, end))
    return labels.astype(np.int64), score


def marginals(
    scores: ArrayLike,
    transitions: ArrayLike,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> tuple[NDArray[np.float64], float]:
    """The probability of each label at each position, and log Z."""
    arrays = _arrays(scores, transitions, start, end)
    found, _, log_partition = _native.marginals(arrays, False)
    return found.reshape(arrays[0].shape), log_partition

"""pomegranate's dense HMM, on PyTorch."""

import copy

import numpy as np
import torch
from pomegranate.distributions import Normal
from pomegranate.hmm import DenseHMM

from timing import Result, arrays, main, timed


def em(path: str) -> Result:
    """One step for a Gaussian in each state, on sequences of one length."""
    model, frames = arrays(path)
    means, covariances = (np.array(model[key])[:, 0] for key in ("means", "covariances"))
    if model["covariance"] == "diag":
        covariances = np.einsum("kdd->kd", covariances).copy()
    torch.set_default_dtype(torch.float64)
    states = [
        Normal(torch.tensor(mean), torch.tensor(covariance), model["covariance"])
        for mean, covariance in zip(means, covariances, strict=True)
    ]
    peer = DenseHMM(states, model["transitions"], model["start"], [1 / len(states)] * len(states))
    # The likelihood has no probability of ending.
    peer.ends.zero_()
    batch = torch.tensor(frames).reshape(len(model["lengths"]), -1, frames.shape[1])

    def step() -> float:
        own = copy.deepcopy(peer)
        likelihood = own.summarize(batch).sum()
        own.from_summaries()
        return float(likelihood)

    return timed(step, float)


main(em)

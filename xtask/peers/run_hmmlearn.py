"""hmmlearn: its C++ kernels, and its models in the faster, scaled implementation."""

import copy
from typing import Any

import numpy as np
from hmmlearn import hmm

from timing import Array, Result, arrays, main, timed


def chain(path: str) -> tuple[Array, Array, list[Array]]:
    model, scores = arrays(path)
    transitions = np.exp(model["transitions"])
    sequences = np.split(scores, np.cumsum(model["lengths"])[:-1])
    return np.ones(len(transitions)), transitions, sequences


def viterbi(path: str) -> Result:
    from hmmlearn import _hmmc

    start, transitions, sequences = chain(path)
    return timed(lambda: sum(_hmmc.viterbi(start, transitions, s)[0] for s in sequences), float)


def forward_backward(path: str) -> Result:
    from hmmlearn import _hmmc

    start, transitions, sequences = chain(path)
    likelihoods = [np.exp(scores) for scores in sequences]

    def passes(frames: Array) -> Any:  # noqa: ANN401
        log_partition, _, scales = _hmmc.forward_scaling(start, transitions, frames)
        _hmmc.backward_scaling(start, transitions, frames, scales)
        return log_partition

    return timed(lambda: sum(map(passes, likelihoods)), float)


def gaussian(model: dict[str, Any]) -> Any:  # noqa: ANN401
    weights, means, covariances = (np.array(model[k]) for k in ("weights", "means", "covariances"))
    if model["covariance"] == "diag":
        covariances = np.einsum("kmdd->kmd", covariances).copy()
    states, mixtures = weights.shape
    settings = {"covariance_type": model["covariance"], "implementation": "scaling", "n_iter": 1}
    if mixtures == 1:
        peer = hmm.GaussianHMM(states, **settings)
        peer.means_, peer.covars_ = means[:, 0], covariances[:, 0]
    else:
        peer = hmm.GMMHMM(states, mixtures, **settings)
        peer.weights_, peer.means_, peer.covars_ = weights, means, covariances
    return peer


def discrete(model: dict[str, Any]) -> Any:  # noqa: ANN401
    parameters = np.array([column["parameters"] for column in model["families"]])
    states, symbols = parameters.shape[1:]
    if model["families"][0]["family"] == "poisson":
        peer = hmm.PoissonHMM(states, implementation="scaling", n_iter=1)
        peer.lambdas_ = parameters[:, :, 0].T
    else:
        peer = hmm.CategoricalHMM(states, n_features=symbols, implementation="scaling", n_iter=1)
        peer.emissionprob_ = parameters[0]
    return peer


def given(path: str) -> tuple[Any, Array, list[int]]:
    """The model of a file, with its frames and their lengths."""
    model, frames = arrays(path)
    peer = discrete(model) if "families" in model else gaussian(model)
    frames = frames.astype(int) if "families" in model else frames
    peer.startprob_, peer.transmat_ = np.array(model["start"]), np.array(model["transitions"])
    peer.n_features = getattr(peer, "n_features", None) or frames.shape[1]
    # Even with every parameter given, GMMHMM would run k-means before its first iteration.
    peer._init = lambda *_: None
    return peer, frames, model["lengths"]


def em(path: str, steps: str = "1") -> Result:
    peer, frames, lengths = given(path)
    peer.n_iter, peer.monitor_.n_iter, peer.monitor_.tol = int(steps), int(steps), -np.inf
    return timed(
        lambda: copy.deepcopy(peer).fit(frames, lengths), lambda fit: fit.monitor_.history[0]
    )


def decode(path: str) -> Result:
    peer, frames, lengths = given(path)
    return timed(lambda: peer.predict(frames, lengths), np.sum)


def calls(path: str) -> Result:
    """A call for every ten frames."""
    peer, frames, _ = given(path)
    runs = np.split(frames, len(frames) // 10)
    return timed(lambda: [peer.predict(run) for run in runs], np.sum)


def score_csv(path: str, table: str) -> Result:
    import pandas

    peer, _, _ = given(path)
    return timed(lambda: peer.score(pandas.read_csv(table).to_numpy()), float)


def posteriors_csv(path: str, table: str, output: str) -> Result:
    import pandas

    peer, _, _ = given(path)

    def work() -> int:
        posteriors = peer.predict_proba(pandas.read_csv(table).to_numpy())
        pandas.DataFrame(posteriors).to_csv(output)
        return len(posteriors) + 1

    return timed(work, float)


main(viterbi, forward_backward, em, decode, calls, score_csv, posteriors_csv)

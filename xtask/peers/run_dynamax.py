"""dynamax in f64, compiled before the clock starts."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from dynamax import hidden_markov_model as hmm

from timing import Array, Result, arrays, main, timed

jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]


def gaussian(model: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    weights, means, covariances = (jnp.array(model[k]) for k in ("weights", "means", "covariances"))
    states, mixtures, dimensions = means.shape
    emissions = {"emission_weights": weights, "emission_means": means}
    if mixtures == 1:
        peer = hmm.GaussianHMM(states, dimensions)
        emissions = {"emission_means": means[:, 0], "emission_covariances": covariances[:, 0]}
    elif model["covariance"] == "diag":
        peer = hmm.DiagonalGaussianMixtureHMM(states, mixtures, dimensions)
        emissions["emission_scale_diags"] = jnp.sqrt(jnp.diagonal(covariances, 0, 2, 3))
    else:
        peer = hmm.GaussianMixtureHMM(states, mixtures, dimensions)
        emissions["emission_covariances"] = covariances
    return peer, emissions


def discrete(model: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    parameters = jnp.array([column["parameters"] for column in model["families"]]).swapaxes(0, 1)
    states, columns, symbols = parameters.shape
    if model["families"][0]["family"] == "poisson":
        return hmm.PoissonHMM(states, columns), {"emission_rates": parameters[:, :, 0]}
    return hmm.CategoricalHMM(states, columns, symbols), {"emission_probs": parameters}


def given(path: str) -> tuple[Any, Any, Any, Array, list[int]]:
    """The model of a file, its parameters and their properties, the frames and their lengths."""
    model, frames = arrays(path)
    peer, emissions = discrete(model) if "families" in model else gaussian(model)
    frames = frames.astype(int) if "emission_probs" in emissions else frames
    start, transitions = jnp.array(model["start"]), jnp.array(model["transitions"])
    parameters, properties = peer.initialize(
        initial_probs=start, transition_matrix=transitions, **emissions
    )
    return peer, parameters, properties, frames, model["lengths"]


def em(path: str) -> Result:
    """The step of `fit_em`, which would itself compile anew at every call."""
    peer, parameters, properties, frames, lengths = given(path)
    # A batch must be of one length, so the frames are cut anew at the mean length.
    length = len(frames) // len(lengths)
    batch = jnp.array(frames[: len(frames) // length * length]).reshape(-1, length, frames.shape[1])
    state = peer.initialize_m_step_state(parameters, properties)

    def step(parameters: object, batch: jax.Array) -> object:
        statistics, likelihoods = jax.vmap(partial(peer.e_step, parameters))(batch)
        return peer.m_step(parameters, properties, statistics, state), likelihoods.sum()

    @jax.jit
    def likelihood(frames: jax.Array, is_last: jax.Array) -> Any:  # noqa: ANN401
        """Of the true sequences, as one chain that starts again after each."""
        start, transitions, scores = peer._inference_args(parameters, frames, None)
        steps = jnp.where(is_last[:-1, None, None], start, transitions)
        return hmm.hmm_filter(start, steps, scores).marginal_loglik

    is_last = np.isin(np.arange(1, len(frames) + 1), np.cumsum(lengths))
    compiled = jax.jit(step).lower(parameters, batch).compile()
    return timed(
        lambda: jax.tree.map(np.asarray, compiled(parameters, batch)),
        lambda _: likelihood(frames, is_last),
    )


def filtering(path: str) -> Result:
    peer, parameters, _, frames, _ = given(path)
    series = jnp.array(frames)
    compiled = jax.jit(peer.filter).lower(parameters, series).compile()
    return timed(
        lambda: np.asarray(compiled(parameters, series).filtered_probs),
        lambda beliefs: beliefs[:, 0].sum(),
    )


main(em, filtering)

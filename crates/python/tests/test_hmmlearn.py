"""The hmmlearn stand-in against hmmlearn itself, and on inputs where that is wrong."""

import copy

import numpy as np
import pytest
from hmmlearn import hmm as peer
from trellium.compat.hmmlearn import hmm as ours

RANDOM = np.random.RandomState(0)
LEVELS = np.repeat(RANDOM.randint(3, size=30), 10)
REAL = RANDOM.normal(size=(300, 2)) + 3 * LEVELS[:, None]
COUNTS = RANDOM.poisson(np.array([[1, 4, 2], [5, 1, 1], [9, 6, 0.2]])[LEVELS])
LENGTHS = [100, 1, 199]
CHAIN = {"startprob_prior": np.array([2, 1.5, 3]), "transmat_prior": 2.0}
FORMS = ["spherical", "diag", "tied", "full"]


def both(name, X, settings, kind=None):
    """The two models, each fitted from one start of the peer's."""
    start = getattr(peer, name)(3, random_state=1, n_iter=2, **CHAIN, **settings).fit(X, LENGTHS)
    for module in peer, ours:
        own = getattr(module, name)
        model = (kind(own) if kind else own)(
            3, init_params="", n_iter=4, tol=-np.inf, **CHAIN, **settings
        )
        learnt = {
            key: value
            for key, value in vars(start).items()
            if key.endswith("_") and key != "monitor_"
        }
        vars(model).update(copy.deepcopy(learnt))
        yield model.fit(X, LENGTHS)


def assert_same(expected, found, X):
    assert list(found.monitor_.history) == pytest.approx(list(expected.monitor_.history), rel=1e-9)
    assert found.score(X, LENGTHS) == pytest.approx(expected.score(X, LENGTHS), rel=1e-9)
    assert found.decode(X)[0] == pytest.approx(expected.decode(X)[0], rel=1e-9)
    assert found.predict_proba(X) == pytest.approx(expected.predict_proba(X), abs=1e-7)


def with_own_step(base):
    class Subclass(base):
        def _do_mstep(self, stats):
            super()._do_mstep(stats)
            self.startprob_ = np.full(3, 1 / 3)

    return Subclass


@pytest.mark.parametrize("kind", [None, with_own_step])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "prior", [{}, {"means_prior": 1.0, "means_weight": 3, "covars_prior": 0.5, "covars_weight": 6}]
)
def test_gaussian_steps_are_the_peers(form, prior, kind):
    expected, found = both("GaussianHMM", REAL, {"covariance_type": form} | prior, kind)
    assert_same(expected, found, REAL)
    assert found.bic(REAL) == pytest.approx(expected.bic(REAL))


@pytest.mark.parametrize("kind", [None, with_own_step])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("params", ["stmw", "stcw"])
@pytest.mark.parametrize(
    "prior", [{}, {"weights_prior": 2, "means_weight": 2, "covars_prior": 0.7, "covars_weight": 5}]
)
def test_mixture_steps_are_the_peers_while_the_means_or_the_covariances_stay(
    form, params, prior, kind
):
    settings = {"n_mix": 2, "covariance_type": form, "params": params} | prior
    assert_same(*both("GMMHMM", REAL, settings, kind), REAL)


@pytest.mark.parametrize("kind", [None, with_own_step])
@pytest.mark.parametrize(
    ("name", "X", "settings"),
    [
        ("CategoricalHMM", COUNTS[:, 1:2], {"emissionprob_prior": 1.5}),
        ("PoissonHMM", COUNTS, {"lambdas_prior": 2.0, "lambdas_weight": 3.0}),
        ("MultinomialHMM", COUNTS, {}),
    ],
)
def test_discrete_steps_are_the_peers(name, X, settings, kind):
    assert_same(*both(name, X, settings, kind), X)


@pytest.mark.parametrize("form", FORMS)
def test_small_and_shifted_units_give_the_same_variances(form):
    plain, small = (
        ours.GaussianHMM(3, form, random_state=0).fit(X) for X in (REAL, 1e4 + REAL / 1e3)
    )
    assert small.covars_ * 1e6 == pytest.approx(plain.covars_, abs=0.03)


def test_degenerate_data_gives_a_valid_model(caplog):
    X = np.column_stack([REAL[:, 0], REAL[:, 0], np.ones(300)])
    model = ours.GMMHMM(3, 40, covariance_type="full", random_state=0).fit(X, [1] * 300)
    assert np.isfinite(model.score(X)) and model.transmat_.sum(axis=1) == pytest.approx(1)
    assert "column 2 of X is constant" in caplog.text


def test_a_missing_column_is_marginalised():
    whole, part = (
        ours.GaussianHMM(3, "full", n_iter=2, tol=0).fit(REAL),
        peer.GaussianHMM(3, "full"),
    )
    part.startprob_, part.transmat_ = whole.startprob_, whole.transmat_
    part.means_, part.covars_ = whole.means_[:, :1], whole.covars_[:, :1, :1]
    assert whole.score(REAL * [1, np.nan]) == pytest.approx(part.score(REAL[:, :1]))
    assert whole.monitor_.stopped == "iteration limit"


def test_a_change_in_place_is_seen_by_the_next_call():
    theirs, own = both("GaussianHMM", REAL, {})
    for model in theirs, own:
        model.score(REAL)
        model.means_[0] += 1
    assert own.score(REAL) == pytest.approx(theirs.score(REAL))
    own.transmat_[0, 0] += 1
    with pytest.raises(ValueError, match="sum to 1"):
        own.score(REAL)

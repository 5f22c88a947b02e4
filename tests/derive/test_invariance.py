import numpy as np
import pytest
import sympy
from scipy import stats

import lawley as lw

POSITIVE, REAL = "(0, oo)", "(-oo, oo)"
load = lw.Model.load
DATA = np.array([1.2, 0.4, 3.1, 2.2, 0.9])


@pytest.fixture(scope="module")
def normal():
    return lw.invariance(load("normal").reparametrize({"v": "sigma^2"}, {"mu": REAL, "sigma": POSITIVE}))


MODELS = {
    "location": (lambda: load("cauchy").fix(sigma=2), "location", []),
    "exponential": (lambda: load("exponential"), "scale", []),
    "gev": (lambda: load("gev"), "location-scale", ["xi"]),
    "inverse gaussian": (lambda: load("inverse_gaussian"), "scale", ["lam/mu"]),
    "weibull": (lambda: load("weibull"), "location-scale of log(x)", []),
    "hazard": (
        lambda: lw.Model(hazard="r*k*x^(k - 1)", support={"x": POSITIVE}, params={"r": POSITIVE, "k": POSITIVE}),
        "location-scale of log(x)",
        [],
    ),
    "uniform": (
        lambda: lw.Model(pdf="1/(b - a)", support={"x": "(a, b)"}, params={"a": REAL, "b": "(a, oo)"}),
        "location-scale",
        [],
    ),
    "off centre": (lambda: load("normal").fix(mu=3), "scale about 3", []),
    "curved": (lambda: load("normal").reparametrize({"v": "mu^2"}, {"mu": POSITIVE}), "scale", []),
    "positive mean": (lambda: load("normal").reparametrize({}, {"mu": POSITIVE, "v": POSITIVE}), "scale", ["v/mu**2"]),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_group_carries_the_model_into_itself(name):
    build, group, shape = MODELS[name]
    model, draw = build(), np.random.default_rng(11)
    found = lw.invariance(model)
    assert (found.group, list(map(str, found.shape)), found.is_ancillary) == (group, shape, not shape)
    at = dict(zip(model.params, np.sort(draw.uniform(0.3, 2, len(model.params))), strict=True))
    g = {name: draw.uniform(0.5, 2) for name in ("shift", "scale") if name in found.action.domain.names}
    x, moved = model.sample(6, at, seed=0), dict(zip(model.params, found.action(at | g), strict=True))
    y, up, down = (found.transformation(g, x=x * (1 + step))[:, 0] for step in (0, 1e-6, -1e-6))
    np.testing.assert_allclose(model.logpdf(moved, x=y) + np.log((up - down) / (2e-6 * x)), model.logpdf(at, x=x), 1e-6)
    np.testing.assert_allclose(found.maximal_invariant(y), found.maximal_invariant(x), 1e-9)
    np.testing.assert_allclose(found.reference(moved), found.reference(at), 1e-9)


def test_the_standardized_sample_is_maximal(normal):
    """The sample comes back from it, by the transformation that its mean and standard deviation give."""
    invariant = normal.maximal_invariant(DATA)
    np.testing.assert_allclose(invariant, stats.zscore(DATA))
    np.testing.assert_allclose(normal.transformation(x=invariant, shift=DATA.mean(), scale=DATA.std())[:, 0], DATA)
    with pytest.raises(lw.DataError, match="no spread"):
        normal.maximal_invariant([2, 2, 2])


def test_the_mean_and_standard_deviation_are_equivariant(normal):
    assert normal.is_equivariant(np.mean).of == (sympy.Symbol("mu"),)
    assert normal.is_equivariant(np.std, "sigma")
    assert normal.is_equivariant(lambda x: (np.median(x), np.ptp(x)))
    assert normal.is_equivariant(lambda x: {"sigma": np.std(x)})
    assert normal.is_equivariant(np.max, "mu + 2*sigma")


@pytest.mark.parametrize("estimator", [lambda x: 0.99 * x.mean(), lambda x: x.mean() + 1, np.var, lambda x: 1.0])
def test_others_are_not(normal, estimator):
    verdict = normal.is_equivariant(estimator)
    assert not verdict
    assert "became" in repr(verdict)


def test_a_target_needs_an_action_of_its_own(normal):
    with pytest.raises(lw.ModelError, match="No action"):
        normal.is_equivariant(np.mean, "mu*sigma")


def test_equivariance_after_taking_logs():
    found = lw.invariance(load("weibull"))
    assert found.is_equivariant(lambda x: 1 / np.log(x).std(), "k")
    assert found.is_equivariant(stats.gmean, "lam")
    assert not found.is_equivariant(np.mean, "lam")


def test_risk_agrees_with_theory(normal):
    mean = normal.risk(np.mean, 5, draws=4000)
    assert abs(mean.value - 1 / 5) < 4 * mean.se < 0.02
    variance = normal.risk(np.std, 5, "sigma", loss="(estimate^2/sigma^2 - 1)^2", draws=4000)
    assert abs(variance.value - 9 / 25) < 4 * variance.se < 0.06


def test_risk_depends_on_the_shape():
    found = lw.invariance(load("gamma_mean_shape"))
    risk = found.risk(np.mean, 4, "mu", at={"a": 5}, draws=4000)
    assert abs(risk.value - 1 / 20) < 4 * risk.se < 0.01
    with pytest.raises(lw.DomainError, match="value of a"):
        found.risk(np.mean, 4, "mu")


def test_risk_is_refused_where_it_is_not_constant_or_finite(normal):
    with pytest.raises(lw.ModelError, match="changes when"):
        normal.risk(np.mean, 5, loss="(estimate - mu)^2")
    with pytest.raises(lw.ModelError, match="Only an equivariant"):
        normal.risk(lambda x: x.mean() / 2, 5)
    with pytest.raises(lw.ConvergenceError, match="infinite"):
        lw.invariance(load("cauchy")).risk(np.mean, 5, draws=4000)


def test_a_jump_that_stays_put_is_seen():
    model = lw.Model(
        pdf="Piecewise((2*exp(-x/s), x < 1), (exp(-x/s), True))/(s*(2 - exp(-1/s)))",
        support={"x": POSITIVE},
        params={"s": POSITIVE},
    )
    with pytest.raises(lw.ModelError, match="No location or scale"):
        lw.invariance(model)


@pytest.mark.parametrize("name", ["poisson", "beta", "von_mises"])
def test_other_models_are_refused(name):
    with pytest.raises(lw.ModelError, match="location or scale"):
        lw.invariance(load(name))


def test_an_estimator_that_fails_only_far_away():
    location = lw.invariance(lw.Model.load("normal").fix(v=1))
    assert not location.is_equivariant(lambda x: np.clip(np.mean(x), -100, 100))

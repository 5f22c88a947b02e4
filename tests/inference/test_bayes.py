"""Evidence, posterior means and the integrated likelihood, against conjugate results and quadrature."""

from functools import cache

import numpy as np
import pytest
from scipy import special, stats

import lawley as lw

load = cache(lw.Model.load)
HOURS = np.array([3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487.0])
LOGS = np.log(HOURS)


def test_a_gamma_prior_gives_stirlings_series():
    found = lw.fit(load("exponential"), HOURS).evidence({"lam": "100^2*lam*exp(-100*lam)"})
    exact = 2 * np.log(100) + special.gammaln(14) - 14 * np.log(100 + HOURS.sum())
    assert found.correction == pytest.approx(1 / (12 * 14), rel=1e-9)
    assert found.log - exact == pytest.approx(1 / (360 * 14**3), rel=0.01)
    assert found.error == pytest.approx(1 / (360 * 14**3), rel=1e-6)
    assert float(found) == pytest.approx(np.exp(exact), rel=2e-6)


def test_a_beta_prior_as_a_model():
    fit, prior = lw.fit(load("bernoulli"), [1] * 4 + [0] * 11), {"p": load("beta").fix(a=2, b=3)}
    assert fit.evidence(prior).log == pytest.approx(special.betaln(6, 14) - special.betaln(2, 3), abs=2e-5)
    assert fit.posterior_mean("p", prior).value == pytest.approx(6 / 20, rel=1e-5)
    odds = fit.posterior_mean("log(p/(1 - p))", prior)
    assert abs(odds.value - special.digamma(6) + special.digamma(14)) == pytest.approx(odds.error, rel=0.02)


def test_the_error_falls_as_the_square_of_n_and_is_estimated():
    errors = []
    for copies in (1, 4):
        y, n = np.tile(LOGS, copies), 12 * copies
        exact = special.gammaln((n - 1) / 2) - (n - 1) / 2 * np.log(np.pi * n * y.var()) - np.log(n) / 2
        found = lw.fit(load("normal"), y).evidence("1/v")
        errors.append(abs(found.log - exact))
        assert errors[-1] == pytest.approx(found.error, rel=0.1)
    assert errors[0] / errors[1] == pytest.approx(16, rel=0.1)


def regression(rows=30):
    generator = np.random.default_rng(1)
    year, z = 1990 + np.arange(rows), generator.normal(size=rows)
    return {"x": 0.1 * (year - 2000) + z + generator.normal(size=rows), "year": year, "z": z}


def test_a_linear_model_of_known_variance_is_exact():
    data = regression()
    fit = lw.fit(load("normal").fix(v=1), data, formulas="mu ~ year + z")
    variances = np.array([1e4, 1, 1e-4])  # the last is far tighter than the likelihood
    prior = {name: load("normal").fix(mu=0, v=v) for name, v in zip(fit.params, variances, strict=True)}
    design = np.column_stack([np.ones(30), data["year"], data["z"]])
    marginal = design * variances @ design.T + np.eye(30)
    assert fit.evidence(prior).log == pytest.approx(stats.multivariate_normal(cov=marginal).logpdf(data["x"]), abs=1e-6)
    mean = variances * (design.T @ np.linalg.solve(marginal, data["x"]))
    assert fit.posterior_mean("mu.year", prior).value == pytest.approx(mean[1], rel=1e-6)


def test_against_quadrature():
    k, lam = np.meshgrid(np.geomspace(0.05, 5, 300), np.geomspace(0.5, 1e4, 300))
    weights = stats.weibull_min.pdf(HOURS[:, None, None], k, scale=lam).prod(axis=0) * np.exp(-k - lam / 100) / 100
    weights *= k * lam * np.log(100) * np.log(2e4) / 299**2
    fit, prior = lw.fit(load("weibull"), HOURS), {"k": "exp(-k)", "lam": "exp(-lam/100)/100"}
    found = fit.evidence(prior)
    assert abs(found.log - np.log(weights.sum())) < abs(found.correction) / 10
    for text, g in [("k", k), ("log(lam)", np.log(lam)), ("k*lam", k * lam)]:
        found = fit.posterior_mean(text, prior)
        assert found.value == pytest.approx((g * weights).sum() / weights.sum(), abs=0.01 * found.sd)


def test_a_ridge_is_followed_along_a_moving_support():
    x = stats.genpareto(0.1).ppf((np.arange(80) + 0.5) / 80)
    model = load("generalized_pareto")
    sigma, xi = np.meshgrid(np.linspace(0.4, 2.4, 81), np.linspace(-0.45, 1.15, 81))
    weights = stats.genpareto.pdf(x[:, None, None], xi, scale=sigma).prod(axis=0) * np.exp(-(xi**2)) / sigma
    found = lw.fit(model, x).evidence("exp(-xi^2)/sigma")
    assert abs(found.log - np.log(weights.sum() * 0.025 * 0.02)) < 2 * found.error < abs(found.correction)


def test_integrating_out_the_variance_gives_students_likelihood():
    profile, mu = lw.fit(load("normal"), LOGS).profile("mu", prior="1/v"), np.array([2.0, 3.5, 6.0])
    exact = special.gammaln(6) - 6 * np.log(np.pi * ((LOGS[:, None] - mu) ** 2).sum(axis=0))
    assert profile(mu) == pytest.approx(exact, abs=2e-5)


def test_integrating_out_coefficients_gives_the_restricted_likelihood():
    data = regression()
    fit = lw.fit(load("normal"), data, formulas="mu ~ year + z")
    design = np.column_stack([np.ones(30), data["year"], data["z"]])
    squares = np.linalg.lstsq(design, data["x"])[1][0]
    assert fit.profile("v", "integrated", prior="1").maximum == pytest.approx(squares / 27, rel=1e-6)
    rest = design[:, [0, 2]]
    squares = np.linalg.lstsq(rest, data["x"] - 0.12 * data["year"])[1][0]
    exact = special.gammaln(14) - 14 * np.log(np.pi * squares) - np.linalg.slogdet(rest.T @ rest)[1] / 2
    remainder = 1 / (2 * 15**2) + 119 / (360 * 15**3)  # of Stirling's series for log gamma(15 - 1), after its 1/15 term
    assert fit.profile("mu.year", prior="1/v")(0.12) == pytest.approx(exact - remainder, abs=1e-5)


@pytest.mark.parametrize(
    ("g", "message"),
    [("exp(mu)", "grows faster"), ("v^6", "grows faster"), ("1/mu", "passes through 0"), ("log(mu)", "undefined")],
)
def test_a_mean_that_does_not_exist_is_refused(g, message):
    with pytest.raises(lw.NonRegularError, match=message):
        lw.fit(load("normal"), LOGS).posterior_mean(g, "1/v")


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ("v^5", "improper"),
        ("exp(-abs(mu))/v", "kink"),
        ("-log(v)", "not its log"),
        ({"v": "exp(-v)"}, "no density for mu"),
        ({"mu": "exp(-mu^2/2)", "v": "exp(-v)"}, "integrates to 2.50"),
        (lambda mu, v: 1, "must be a formula"),
        (None, "A prior is"),
    ],
)
def test_priors_that_are_refused(prior, message):
    with pytest.raises(lw.LawleyError, match=message):
        lw.fit(load("normal"), LOGS).evidence(prior)


def test_a_series_that_shrinks_too_slowly_is_refused():
    with pytest.raises(lw.NonRegularError, match="too far from normal"):
        lw.fit(load("normal"), [0, 1, 3, 5, 8]).posterior_mean("mu^2", "1/v")


def test_several_modes_and_an_edge_are_refused():
    with pytest.raises(lw.NonRegularError, match="several modes"):
        lw.fit(load("cauchy").fix(sigma=1), [-5, -5.2, 5, 5.1]).evidence("1")
    with pytest.raises(lw.NonRegularError, match="several modes"):
        lw.fit(load("normal").fix(v=1), [2.5]).evidence("exp(-mu^2/200) + 1e4*exp(-1e6*(mu - 0.3)^2/2)")
    # The posterior is exactly normal, so no term of the series shows that the range of m cuts off 7% of it.
    model = lw.Model(pdf="exp(-(x - m)^2/2)/sqrt(2*pi)", support={"x": "(-oo, oo)"}, params={"m": "(0, oo)"})
    with pytest.raises(lw.NonRegularError, match="cut off"):
        lw.fit(model, [0, 0.5, 1, 1.5], formulas="m ~ 1").evidence("1")

"""Estimates, against closed forms, SciPy and statsmodels."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, stats

import lawley as lw
from lawley.inference.fit import estimate

HOURS = np.array([3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487.0])
load = lw.Model.load


def values(mapping):
    return np.array(list(mapping.values()))


def test_normal_in_closed_form():
    fit, v, n = lw.fit(load("normal"), HOURS), HOURS.var(), len(HOURS)
    assert_allclose(values(fit.params), [HOURS.mean(), v], rtol=1e-12)
    assert_allclose(values(fit.se), [np.sqrt(v / n), v * np.sqrt(2 / n)], rtol=1e-8)
    assert_allclose(fit.loglik, stats.norm.logpdf(HOURS, HOURS.mean(), np.sqrt(v)).sum(), rtol=1e-13)


@pytest.mark.parametrize(
    ("name", "peer", "fixed"),
    [
        ("weibull", stats.weibull_min(1.7), {"floc": 0}),
        ("gumbel", stats.gumbel_r(3, 2), {}),
        ("student_t", stats.t(3), {}),
        ("gev", stats.genextreme(-0.2), {}),
        ("generalized_pareto", stats.genpareto(0.3), {"floc": 0}),
    ],
)
def test_agrees_with_scipy_in_any_units(name, peer, fixed):
    x, model = peer.rvs(120, random_state=1), load(name)
    theirs = peer.dist.logpdf(x, *peer.dist.fit(x, **fixed)).sum()
    for unit in (1, 1e-11, 1e13):
        shift = 0 if fixed else 1e4 * unit
        assert -1e-8 < lw.fit(model, shift + unit * x).loglik + len(x) * np.log(unit) - theirs < 1e-4


def test_finds_the_highest_of_several_maxima():
    full, model = load("cauchy"), load("cauchy").fix(sigma=1)
    for seed in range(15):
        x = 3 * np.random.default_rng(seed).standard_cauchy(6)
        grid = (x[:, None] + np.linspace(-2, 2, 2001)).ravel()
        best = stats.cauchy.logpdf(x[:, None] - grid).sum(axis=0).max()
        assert_allclose(lw.fit(model, x).loglik, best, atol=1e-5)
        fit = lw.fit(full, x)
        assert_allclose(fit.test({"sigma": 1}, bartlett=None, rstar=False).lr, 2 * (fit.loglik - best), atol=1e-4)


@pytest.mark.filterwarnings("ignore:The .* link function does not respect")
@pytest.mark.parametrize(
    ("name", "link", "family"),
    [
        ("bernoulli", "logit(p)", sm.families.Binomial()),
        ("bernoulli", "probit(p)", sm.families.Binomial(sm.families.links.Probit())),
        ("bernoulli", "cloglog(p)", sm.families.Binomial(sm.families.links.CLogLog())),
        ("poisson", "log(lam)", sm.families.Poisson()),
        ("poisson", "sqrt(lam)", lambda: sm.families.Poisson(sm.families.links.Sqrt())),
        ("poisson", "lam", lambda: sm.families.Poisson(sm.families.links.Identity())),
        ("poisson", "inverse(lam)", lambda: sm.families.Poisson(sm.families.links.InversePower(), check_link=False)),
    ],
)
def test_every_link_agrees_with_statsmodels(name, link, family):
    rng = np.random.default_rng(2)
    z, group = rng.uniform(size=150), rng.choice(["a", "b"], 150)
    x = rng.random(150) < 0.2 + z / 2 if name == "bernoulli" else rng.poisson(4 + 3 * z)
    fit = lw.fit(load(name), {"x": x, "z": z, "g": group}, formulas=f"{link} ~ z + g")
    design = np.column_stack([np.ones(150), z, group == "b"])
    peer = sm.GLM(1.0 * x, design, family() if name == "poisson" and "log" not in link else family).fit(tol=1e-13)
    assert_allclose(values(fit.params), peer.params, rtol=1e-5)
    observed = -peer.model.hessian(peer.params, observed=True)
    assert_allclose(fit.covariance, np.linalg.inv(observed), rtol=1e-5, atol=1e-9)


def test_offset_and_large_sample():
    rng = np.random.default_rng(3)
    z, time = rng.normal(size=20_000), rng.uniform(1, 9, 20_000)
    x = rng.poisson(time * np.exp(0.3 * z))
    fit = lw.fit(load("poisson"), {"x": x, "z": z, "t": time}, formulas="log(lam) ~ z + offset(log(t))")
    peer = sm.GLM(x, sm.add_constant(z), sm.families.Poisson(), exposure=time).fit(tol=1e-13)
    assert_allclose([values(fit.params), values(fit.se)], [peer.params, peer.bse], rtol=1e-6)


def test_a_year_and_its_powers_cost_no_digits():
    year = np.arange(1990, 2020)
    x = np.random.default_rng(4).normal(size=30)
    raw = lw.fit(load("normal"), {"x": x, "t": year * 1000}, formulas="mu ~ t + I(t^2) + I(t^3)")
    assert_allclose(raw.params["mu.I(t ** 3)"] * 1e9, np.polyfit(year - 2005, x, 3)[0], rtol=1e-6)


def test_probabilities_that_underflow():
    rng = np.random.default_rng(5)
    z = np.append(rng.normal(size=60), [-200, 200])
    x = rng.normal(size=62) < z
    fit, core = (lw.fit(load("bernoulli"), {"x": x[:n], "z": z[:n]}, formulas="probit(p) ~ z") for n in (62, 60))
    assert_allclose(values(fit.params), values(core.params), rtol=1e-8)


def test_nonlinear_mean_is_least_squares():
    model = lw.Model(
        logpdf="-log(2*pi*v)/2 - (x - a/(1 + exp((m - t)/b)))^2/(2*v)",
        support={"x": "(-oo, oo)"},
        params={"a": "(-oo, oo)", "m": "(-oo, oo)", "b": "(0, oo)", "v": "(0, oo)"},
        known={"t": "(0, oo)"},
    )

    def curve(t, a, m, b):
        return a / (1 + np.exp((m - t) / b))

    t = np.linspace(100, 1600, 21)
    x = np.random.default_rng(6).normal(curve(t, 190, 700, 350), 8)
    expected = optimize.curve_fit(curve, t, x, [190, 700, 350], xtol=1e-14, ftol=1e-14)[0]
    assert_allclose(values(lw.fit(model, {"x": x, "age": t}, columns={"t": "age"}).params)[:3], expected, rtol=1e-6)


def test_a_mixture_is_fitted_away_from_its_spikes():
    model = lw.Model(
        pdf="(w*exp(-(x - a)^2/(2*s^2))/s + (1 - w)*exp(-(x - b)^2/(2*t^2))/t)/sqrt(2*pi)",
        support={"x": "(-oo, oo)"},
        params={"w": "(0, 1)", "a": "(-oo, oo)", "b": "(-oo, oo)", "s": "(0, oo)", "t": "(0, oo)"},
    )
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x = np.append(rng.normal(54, 6, 60), rng.normal(80, 6, 120))
        shares = np.array([x < 67, x >= 67], dtype=float)
        for _ in range(200):  # EM
            means = (shares @ x / shares.sum(axis=1))[:, None]
            spreads = np.sqrt((shares * (x - means) ** 2).sum(axis=1) / shares.sum(axis=1))[:, None]
            parts = shares.mean(axis=1)[:, None] * stats.norm.pdf(x, means, spreads)
            shares = parts / parts.sum(axis=0)
        assert_allclose(lw.fit(model, x).loglik, np.log(parts.sum(axis=0)).sum(), rtol=1e-10)


def test_numbers_held_as_objects_are_not_categories():
    table = pd.DataFrame({"x": [1, 2, 4, 3], "z": pd.Series([1, 2, 3, 4], dtype=object)})
    assert_allclose(lw.fit(load("normal"), table, formulas="mu ~ z").params["mu.z"], 0.8)


def test_corrected_estimates_in_closed_form():
    rng = np.random.default_rng(7)
    data = {"x": rng.normal(size=15), "z": rng.normal(size=15)}
    ml, corrected, firth = (
        lw.fit(load("normal"), data, formulas="mu ~ z", method=method) for method in ("ml", "bias-corrected", "firth")
    )
    assert_allclose(corrected.params["v"], ml.params["v"] * (1 + 2 / 15), rtol=1e-10)
    assert_allclose(firth.params["v"], ml.params["v"] * 15 / 13, rtol=1e-9)
    assert firth.test({"v": 1}).lr == ml.test({"v": 1}).lr


def test_firth_maximizes_jeffreys_penalized_logistic_likelihood():
    z = np.linspace(-1, 1, 12)
    design, x = sm.add_constant(z), z > 0

    def penalized(beta):
        p = 1 / (1 + np.exp(-design @ beta))
        return -stats.bernoulli.logpmf(x, p).sum() - np.linalg.slogdet(design.T * (p * (1 - p)) @ design)[1] / 2

    fit = lw.fit(load("bernoulli"), {"x": x, "z": z}, formulas="logit(p) ~ z", method="firth")
    assert_allclose(values(fit.params), optimize.minimize(penalized, [0, 1], tol=1e-9).x, atol=1e-4)
    with pytest.raises(lw.NonRegularError, match="separated"):
        fit.test({"p.z": 0})


@pytest.mark.parametrize(("name", "peer"), [("weibull", stats.weibull_min), ("gamma", stats.gamma)])
def test_censored_fit_agrees_with_scipy(name, peer):
    x, failed = np.minimum(HOURS, 95), HOURS < 95
    shape, _, scale = peer.fit(stats.CensoredData.right_censored(x, ~failed), floc=0)
    theirs = np.where(failed, peer.logpdf(x, shape, 0, scale), peer.logsf(x, shape, 0, scale)).sum()
    assert -1e-9 < lw.fit(load(name), x, event=failed).loglik - theirs < 1e-6


def test_censored_counts_are_past_their_time():
    x, failed = np.array([0, 1, 3, 3, 2, 3]), np.array([1, 1, 0, 1, 1, 0])
    best = optimize.minimize_scalar(
        lambda lam: -np.where(failed, stats.poisson.logpmf(x, lam), stats.poisson.logsf(x, lam)).sum(), (1, 3)
    )
    assert_allclose(lw.fit(load("poisson"), x, event=failed, censoring=3).params["lam"], best.x, rtol=1e-6)


def test_dropping_incomplete_rows():
    table = pd.DataFrame({"x": [1, 2, None, 4, 3, 7], "g": pd.Categorical(["a", "a", "c", "b", None, "b"])})
    fit = lw.fit(load("normal"), table, formulas="mu ~ g", missing="drop")
    assert fit.params == pytest.approx({"mu.Intercept": 1.5, "mu.g[T.b]": 4, "v": 1.25})
    assert "2 incomplete" in fit.summary()


def test_derivatives_against_differences():
    rng = np.random.default_rng(8)
    data = {"x": rng.gamma(3, size=25), "z": rng.normal(size=25)}
    fit = lw.fit(load("gamma"), data, formulas="log(b) ~ z")
    step, point = 1e-5 * rng.normal(size=3), fit.point + 0.1
    here, ahead, behind = (fit.likelihood.derivatives(point + side * step, 4) for side in (0, 1, -1))
    for order in range(4):
        assert_allclose(here[order + 1] @ step, (ahead[order] - behind[order]) / 2, rtol=1e-6)


def test_refitting_a_simulated_response_and_pickling():
    fit = pickle.loads(pickle.dumps(lw.fit(load("exponential"), HOURS)))
    sample = fit.likelihood.simulate(fit.point, seed=0)
    assert_allclose(estimate(sample, start=fit.point).params["lam"], 1 / sample.data.values["x"].mean(), rtol=1e-12)

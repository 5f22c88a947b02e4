"""Tests and intervals, against exact distributions and the symbolic derivations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import digamma

import lawley as lw

HOURS = np.array([3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487.0])
load = lw.Model.load
GAMMA, NORMAL, EXPONENTIAL = load("gamma"), load("normal"), load("exponential")


def linear_fit(seed, n, p):
    rng = np.random.default_rng(seed)
    data = {f"z{j}": rng.normal(50 * j, 10.0**-j, n) for j in range(p - 1)}
    return lw.fit(NORMAL, data | {"x": rng.normal(size=n)}, formulas="mu ~ " + " + ".join(data))


@pytest.mark.parametrize(("n", "p", "q"), [(10, 2, 1), (14, 5, 3), (30_000, 4, 2)])
def test_bartlett_factor_of_a_linear_model(n, p, q):
    # E[W] = n (digamma((n - p + q)/2) - digamma((n - p)/2)), whatever the design.
    result = linear_fit(n, n, p).test({f"mu.z{j}": 0 for j in range(q)})
    assert_allclose((result.bartlett_factor - 1) * n, (2 * p - q + 2) / 2, rtol=1e-8)
    assert result.method == ("rstar" if q == 1 else "bartlett")


@pytest.mark.parametrize("left", ["lam", "log(lam)", "inverse(lam)", "sqrt(lam)"])
def test_k_samples_under_any_link(left):
    sizes = np.array([4, 7, 12])
    data = {"x": np.random.default_rng(0).exponential(size=23), "g": np.repeat(list("abc"), sizes)}
    result = lw.fit(EXPONENTIAL, data, formulas=f"{left} ~ g").test({"lam.g[T.b]": 0, "lam.g[T.c]": 0})
    means = np.array([data["x"][data["g"] == name].mean() for name in "abc"])
    assert_allclose(result.lr, 2 * sizes @ np.log(data["x"].mean() / means), rtol=1e-9)
    assert_allclose(result.bartlett_factor, 1 + ((1 / sizes).sum() - 1 / 23) / 12, rtol=1e-10)


def test_probability_links_agree_on_two_samples():
    data = {"x": [3, 9], "m": [11, 14], "g": [0, 1]}
    logit, *others = (
        lw.fit(load("binomial"), data, formulas=f"{left} ~ g").test({"p.g": 0})
        for left in ("logit(p)", "probit(p)", "cloglog(p)", "p")
    )
    p = 12 / 25
    assert_allclose(logit.bartlett_factor - 1, (1 / (p * (1 - p)) - 1) * (1 / 11 + 1 / 14 - 1 / 25) / 6, rtol=1e-9)
    for other in others:
        assert_allclose([other.bartlett_factor, other.rstar], [logit.bartlett_factor, logit.rstar], rtol=1e-8)
    assert "only the mean" in repr(logit)


@pytest.mark.parametrize("seed", range(3))
def test_a_curved_restriction_is_a_parameter_of_another_model(seed):
    x = np.random.default_rng(seed).gamma(3, size=12)
    other = GAMMA.reparametrize({"b": "sqrt(a/v)"}, params={"a": "(0, oo)", "v": "(0, oo)"})
    curved, plain = lw.fit(GAMMA, x).test({"a/b^2": 5}), lw.fit(other, x).test({"v": 5})
    assert_allclose([curved.lr, curved.rstar], [plain.lr, plain.rstar], rtol=1e-8)
    assert_allclose((curved.bartlett_factor - 1) * 12, lw.bartlett(other, "v")(plain.null_params), rtol=1e-8)


def test_a_curved_restriction_in_a_regression():
    rng = np.random.default_rng(1)
    data = {"x": rng.poisson(6, 20), "z": rng.normal(size=20)}
    tied = lw.Model(
        logpdf="x*(a + (c + a^2)*z) - exp(a + (c + a^2)*z) - loggamma(x + 1)",
        support={"x": "{0..oo}"},
        params={"a": "(-oo, oo)", "c": "(-oo, oo)"},
        known={"z": "(-oo, oo)"},
    )
    curved = lw.fit(load("poisson"), data, formulas="log(lam) ~ z").test({"lam.z - lam.Intercept^2": -3})
    plain = lw.fit(tied, data).test({"c": -3})
    assert_allclose([curved.bartlett_factor - 1, curved.rstar], [plain.bartlett_factor - 1, plain.rstar], rtol=1e-7)


@pytest.mark.parametrize("ratio", [0.3, 0.7, 0.99, 1, 1.0001, 1.5, 3])
def test_rstar_is_close_to_an_exact_tail(ratio):
    result = lw.fit(EXPONENTIAL, HOURS[:5]).test({"lam": ratio / HOURS[:5].mean()})
    assert_allclose(result.rstar, stats.norm.isf(stats.gamma.cdf(5 * ratio, 5)), atol=1.5e-3)


def test_rstar_of_a_mean_in_closed_form_through_the_estimate():
    fit, n = lw.fit(NORMAL, HOURS), len(HOURS)
    for d in [-0.9, -0.03, -0.02, -1e-3, 0.01, 0.028, 0.03, 0.4]:
        r, u = np.sign(d) * np.sqrt(n * np.log1p(d * d)), np.sqrt(n) * d / (1 + d * d)
        assert_allclose(fit.test({"mu": HOURS.mean() - d * HOURS.std()}).rstar, r + np.log(u / r) / r, atol=1e-8)


def test_integrated_covariances_agree_across_a_change_of_variable():
    x = np.random.default_rng(2).logistic(size=12)
    plain = lw.fit(load("logistic"), x).test({"sigma": 2})
    other = lw.fit(load("log_logistic"), np.exp(x)).test({"k": 0.5})
    assert_allclose([plain.rstar, plain.bartlett_factor], [-other.rstar, other.bartlett_factor], rtol=1e-7)


@pytest.mark.parametrize("method", ["rstar", "bartlett", "lr", "wald"])
@pytest.mark.parametrize("of", ["a", "a/b"])
def test_an_interval_inverts_its_test(of, method):
    fit = lw.fit(GAMMA, HOURS)
    for end in fit.interval(of, level=0.9, method=method):
        assert_allclose(fit.test({of: end}).pvalues[method], 0.1, rtol=1e-6)


def test_an_interval_reaches_the_end_of_the_range():
    x = stats.t.ppf((np.arange(40) + 0.5) / 40, 4)
    fit = lw.fit(load("student_t"), x)
    assert 2 * (fit.loglik - lw.fit(NORMAL, x).loglik) < 3.84
    assert fit.interval("nu", method="lr")[1] == np.inf


def test_a_tail_probability_has_the_interval_of_its_log():
    fit = lw.fit(load("weibull"), HOURS)
    assert_allclose(np.log(fit.interval("exp(-(2000/lam)^k)")), fit.interval("-(2000/lam)^k"), rtol=1e-6)


def test_a_ratio_has_fiellers_interval():
    z, x = np.arange(6.0), np.array([1, 2, 1.5, 3, 1, 2])
    fit = lw.fit(NORMAL, {"x": x, "z": z}, formulas="mu ~ z")
    low, high = fit.interval("mu.Intercept/mu.z", method="lr")
    residual = np.linalg.lstsq((low + z)[:, None], x)[1][0]
    assert_allclose(6 * np.log(residual / 6 / fit.params["v"]), stats.chi2.isf(0.05, 1), rtol=1e-7)
    assert high == np.inf


def test_a_null_fit_in_a_limit_of_the_model():
    x = np.random.default_rng(4).standard_t(6, 40)
    fit = lw.fit(load("student_t"), x)
    result = fit.test({"mu": 3})
    assert_allclose(result.lr, 2 * (fit.loglik - lw.fit(NORMAL.fix(mu=3), x).loglik), atol=1e-4)
    assert result.method == "lr" and "end of its range" in result.notes[0]


def test_a_null_at_a_removable_singularity():
    x = stats.genextreme.rvs(-0.2, size=40, random_state=0)
    fit = lw.fit(load("gev"), x)
    result = fit.test({"xi": 0})
    assert_allclose(result.lr, 2 * (fit.loglik - stats.gumbel_r.logpdf(x, *stats.gumbel_r.fit(x)).sum()), atol=1e-7)
    assert result.rstar is None and result.method == "bartlett" and "support moves" in result.notes[0]


def test_nearly_collinear_estimates_keep_their_digits():
    x = np.random.default_rng(5).gamma(1e6, size=20)
    result, orthogonal = (lw.fit(model, x).test({"a": 1e6}) for model in (GAMMA, load("gamma_mean_shape")))
    assert_allclose((result.bartlett_factor - 1) * 20, 11 / 6, rtol=1e-5)
    assert_allclose(result.rstar, orthogonal.rstar, rtol=1e-6)


def test_censoring_times_give_the_censored_coefficient():
    x, failed = np.minimum(HOURS, 95), HOURS < 95
    null = {"lam": np.log(2) / 95}
    result = lw.fit(EXPONENTIAL, x, event=failed, censoring=95).test(null)
    assert_allclose((result.bartlett_factor - 1) * 12, 0.443462694602761, rtol=1e-8)
    stated = lw.fit(EXPONENTIAL.censored(right="c"), {"x": x, "c": 95}).test(null)
    assert_allclose([stated.lr, stated.rstar], [result.lr, result.rstar], rtol=1e-9)
    without = lw.fit(EXPONENTIAL, x, event=failed)
    first = without.test(null)
    assert (first.lr, first.method, first.rstar, first.bartlett_factor) == (pytest.approx(result.lr), "lr", None, None)
    assert "censoring=" in first.notes[0]
    assert without.interval("lam") == without.interval("lam", method="lr")
    with pytest.raises(lw.DataError, match="censoring="):
        without.interval("lam", method="rstar")
    with pytest.raises(lw.DataError, match="censoring="):
        lw.fit(EXPONENTIAL, x, event=failed, method="firth")


def test_censored_counts_against_the_exact_mean_of_w():
    # Counts of 0, 1 or more than 1: few enough outcomes to sum over.
    n, null, counts = 200, 1.2, np.indices((201, 201)).reshape(2, -1)
    counts = np.vstack([counts, n - counts.sum(axis=0)]).T
    counts = counts[(counts > 0).all(axis=1)]

    def cells(lam):
        return np.stack([stats.poisson.pmf(0, lam), stats.poisson.pmf(1, lam), stats.poisson.sf(1, lam)], axis=-1)

    low, high = np.full(len(counts), 1e-3), np.full(len(counts), 30.0)
    for _ in range(40):
        lam = (low + high) / 2
        rising = (counts * np.stack([-1 + 0 * lam, 1 / lam - 1, lam / (np.exp(lam) - 1 - lam)], axis=-1)).sum(1) > 0
        low, high = np.where(rising, lam, low), np.where(rising, high, lam)
    mean = stats.multinomial.pmf(counts, n, cells(null)) @ (2 * (counts * np.log(cells(lam) / cells(null))).sum(1))
    x, failed = np.repeat([0, 1, 1], [60, 70, 70]), np.arange(n) < 130
    result = lw.fit(load("poisson"), x, event=failed, censoring=1).test({"lam": null})
    assert_allclose(result.bartlett_factor - 1, mean - 1, rtol=0.02)


def test_simulated_factor_is_the_exact_mean():
    result = lw.fit(NORMAL, HOURS[:4]).test({"v": 30}, bartlett="simulation", draws=500, seed=1)
    exact = 4 * (np.log(2) - digamma(1.5)) - 1
    assert abs(result.bartlett_factor - exact) < 3 * result.bartlett_error < (exact - 1) / 1.5


def test_a_factor_that_is_not_positive_is_not_used():
    model, x = load("skew_normal"), stats.skewnorm.ppf((np.arange(20) + 0.5) / 20, 2)
    result = lw.fit(model, x).test({"alpha": 0.3}, rstar=False)
    assert_allclose(result.bartlett_factor, 1 + lw.bartlett(model, "alpha")(result.null_params) / 20, rtol=1e-6)
    assert result.bartlett_factor < 0
    assert result.lr_bartlett is None and result.method == "lr" and "not positive" in result.notes[0]


@pytest.mark.parametrize(
    ("null", "error", "words"),
    [
        ({"a": 0}, lw.NonRegularError, "boundary"),
        ({"a/b": 0}, lw.NonRegularError, "boundary"),
        ({"a": -1}, lw.DomainError, "outside its range"),
        ({"a^2": -1}, lw.ConvergenceError, "no maximum"),
        ({"aa": 1}, lw.ParseError, "Did you mean a"),
        ({"a": 1, "2*a": 2}, lw.NonRegularError, "not independent"),
        ({"abs(a - 1)": 1}, lw.NonRegularError, "smooth"),
        ({"2": 2}, lw.DomainError, "does not depend"),
        ({}, lw.DomainError, "null hypothesis"),
    ],
)
def test_bad_nulls(null, error, words):
    with pytest.raises(error, match=words):
        lw.fit(GAMMA, HOURS).test(null)

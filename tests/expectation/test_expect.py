"""Expectations, with extra symbols, kinks, copies and conditioning, against known values."""

import pickle

import numpy as np
import pytest
import scipy.special
import scipy.stats
import sympy
from reference import POSITIVE, REAL, assert_close, load, model

import lawley as lw

STANDARD = {"mu": 0, "v": 1}
T = {"symbols": {"t": REAL}}
PHI = scipy.stats.norm


@pytest.mark.parametrize(
    ("name", "integrand", "options", "at", "expected"),
    [
        ("gamma", "log(x)^2", {}, {"a": 1, "b": 1}, np.euler_gamma**2 + np.pi**2 / 6),
        ("gamma", "exp(t*x)", T, {"a": 2.5, "b": 3, "t": 1}, 1.5**2.5),
        ("gamma", "1/x^2", {}, {"a": 4, "b": 3}, 1.5),
        ("beta", "x^2", {}, {"a": 2, "b": 3}, 0.2),
        ("binomial", "x^3", {}, {"m": 5, "p": 0.3}, scipy.stats.binom(5, 0.3).moment(3)),
        ("geometric", "2^x", {}, {"p": 0.75}, 1.5),
        ("student_t", "x^4", {}, {"mu": 0, "sigma": 1, "nu": 6}, 13.5),
        ("normal", "abs(x - mu)^t", T, STANDARD | {"t": 3}, 2 * np.sqrt(2 / np.pi)),
        ("normal", "Max(x - t, 0)", T, STANDARD | {"t": 1}, PHI.pdf(1) - PHI.sf(1)),
        ("normal", "Phi(x)", {}, {"mu": 1, "v": 3}, PHI.cdf(0.5)),
        ("normal", "x > 8", {}, STANDARD, PHI.sf(8)),
        ("normal", "abs(x1 - x2)", {"copies": 2}, {"mu": 5, "v": 4}, 4 / np.sqrt(np.pi)),
        ("exponential", "abs(x1 - x2)", {"copies": 2, "over": "x2"}, {"lam": 1, "x1": 2}, 1 + 2 * np.exp(-2)),
        ("uniform", "Max(x1, x2)", {"copies": 2}, {"theta": 3}, 2),
        ("poisson", "(x1 - x2)^2/2", {"copies": 2}, {"lam": 3}, 3),
        ("dirichlet", "x", {"over": "x"}, {"a": 1, "b": 2, "c": 3, "y": 0.2}, 0.2),
    ],
)
def test_closed(name, integrand, options, at, expected):
    mean = lw.expect(load(name), integrand, **options)
    assert mean.closed_form
    assert_close(mean(at), expected)
    assert_close(
        complex(mean.expr.subs({sympy.Symbol(k): sympy.nsimplify(v) for k, v in at.items()}).n(30)).real, expected
    )


@pytest.mark.parametrize(
    ("name", "integrand", "options", "at", "expected"),
    [
        ("normal", "abs(x1 - x2)*abs(x1 - x3)", {"copies": 3}, STANDARD, 1 / 3 + 2 * np.sqrt(3) / np.pi),
        ("logistic", "abs(x1 - x2)", {"copies": 2}, {"mu": 3, "sigma": 2}, 4),
        ("poisson", "x1 == x2", {"copies": 2}, {"lam": 3}, scipy.special.ive(0, 6)),
        ("zeta", "x", {}, {"s": 2.5}, scipy.special.zeta(1.5) / scipy.special.zeta(2.5)),
        ("logistic", "x > 80", {}, {"mu": 0, "sigma": 1}, np.exp(-80)),
        ("poisson", "x > 60", {}, {"lam": 3}, scipy.stats.poisson.sf(60, 3)),
        ("poisson", "x > 10000", {}, {"lam": 1e4}, scipy.stats.poisson.sf(10**4, 1e4)),
        ("normal", "x^3 + x > 2", {}, STANDARD, PHI.sf(1)),
        ("exponential", "floor(x)", {}, {"lam": 2}, 1 / np.expm1(2)),
        ("exponential", "abs(sin(x))", {}, {"lam": 3}, 3 / 10 / np.tanh(1.5 * np.pi)),
        ("cauchy", "exp(-(x - 1000)^2)", {}, {"mu": 0, "sigma": 1}, scipy.special.wofz(1000 + 1j).real),
        (
            "cauchy",
            "1/(1 + x^2) + exp(-1e6*(x - 7)^2)",
            {},
            {"mu": 0, "sigma": 1},
            0.5 + scipy.special.wofz(7e3 + 1e3j).real,
        ),
    ],
)
def test_numerical(name, integrand, options, at, expected):
    assert_close(lw.expect(load(name), integrand, **options)(at), expected)


@pytest.mark.parametrize(
    ("name", "integrand", "condition"),
    [("student_t", "x^2", "nu > 2"), ("gamma", "1/x^2", "a > 2"), ("gev", "x", "xi < 1"), ("pareto", "x^2", "a > 2")],
)
def test_conditions(name, integrand, condition):
    assert str(lw.expect(load(name), integrand).conditions) == condition


def test_what_does_not_exist_is_refused():
    with pytest.raises(lw.NonRegularError, match="infinite"):
        lw.expect(load("cauchy"), "x")
    with pytest.raises(lw.DomainError, match="infinite"):
        lw.expect(load("zeta"), "x")(s=1.5)
    with pytest.raises(lw.DomainError, match="not a real number"):
        lw.expect(load("normal"), "log(x)")
    with pytest.raises(lw.DomainError):
        lw.expect(load("normal"), "x*log(mu)")(mu=-1, v=1)
    with pytest.raises(lw.LawleyError):
        lw.expect(load("exponential"), "log(x + t)", symbols={"t": REAL})(lam=1, t=-1)


def test_bad_options():
    with pytest.raises(lw.ModelError, match="declared twice"):
        lw.expect(load("normal"), "x", symbols={"mu": POSITIVE})
    with pytest.raises(lw.ModelError, match="not a variable"):
        lw.expect(load("normal"), "x", over="mu")
    with pytest.raises(lw.ModelError, match="copies"):
        lw.expect(load("normal"), "x", copies=0)


def test_a_whole_power_of_a_negative_number_keeps_its_sign():
    assert_close(lw.expect(load("poisson"), "(-1)^x")(lam=1), np.exp(-2))
    assert_close(lw.expect(load("poisson"), "t^x", symbols={"t": "[-1, 1]"})(lam=1, t=-0.5), np.exp(-1.5))
    assert_close(lw.information(model("{0..1}", pdf="(1 + (-1)^x*t)/2", t="(-1, 1)"))(t=0.5), [[4 / 3]])
    lagged = model(REAL, pdf="phi(x/sqrt(1 - r^(2*k)) - r^k)/sqrt(1 - r^(2*k))", r="(-1, 1)", known={"k": "{1..oo}"})
    assert_close(lw.expect(lagged, "x")(r=-0.5, k=3), -np.sqrt(1 - 1 / 64) / 8)


@pytest.mark.parametrize(
    ("name", "integrand", "at"),
    [
        ("weibull", "exp(x/1000)", {"k": 0.9, "lam": 1}),
        ("lognormal", "x + exp(x)", {"mu": 0, "sigma": 0.1}),
        ("normal", "exp(x^4/10^6)", STANDARD),
        ("normal", "1/x", {"mu": 50, "v": 1}),
        ("poisson", "x!", {"lam": 1.01}),
        ("poisson", "1/x", {"lam": 100}),
        ("poisson", "1/(x - 500)^2", {"lam": 3}),
    ],
)
def test_divergence_where_the_density_is_negligible(name, integrand, at):
    mean = lw.expect(load(name), integrand)
    for formula in (mean, 2 * mean, pickle.loads(pickle.dumps(mean))):
        with pytest.raises(lw.DomainError, match="infinite"):
            formula(at)


def test_what_only_looks_divergent():
    assert_close(lw.expect(load("poisson"), "x!")(lam=0.5), 2 * np.exp(-0.5))
    assert_close(lw.expect(load("exponential"), "sin(x)/x")(lam=1), np.pi / 4)
    k = np.arange(1, 40)
    assert_close(lw.expect(load("poisson"), "x*log(x)")(lam=2), (k * np.log(k)) @ scipy.stats.poisson.pmf(k, 2))


def test_a_model_without_parameters():
    assert lw.expect(load("normal").fix(STANDARD), "x^4").expr == 3


def test_a_narrow_peak_far_from_the_first_terms():
    assert_close(lw.expect(load("zero_inflated_poisson"), "1/(x + 1)")(lam=1e5, w=0.3), 0.3 + 0.7e-5)

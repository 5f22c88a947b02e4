"""Stating, checking and transforming a model."""

import pickle

import numpy as np
import pytest
import scipy.stats
import sympy
from reference import COUNTS, POSITIVE, REAL, UNIT, assert_close, load, model

import lawley as lw

X = np.array([0.3, 1.0, 4.5])


@pytest.mark.parametrize(
    "keywords",
    [
        {"pdf": "k/s*(x/s)^(k - 1)*exp(-(x/s)^k)"},
        {"cdf": "1 - exp(-(x/s)^k)"},
        {"hazard": "k*x^(k - 1)/s^k"},
        {"logpdf": "(k - 1)*log(x) - (x/s)^k", "normalize": True},
        {"cdf": 1 - sympy.exp(-((sympy.Symbol("x", positive=True) / sympy.Symbol("s")) ** sympy.Symbol("k")))},
    ],
)
def test_every_form_gives_the_same_density(keywords):
    weibull = model(k=POSITIVE, s=POSITIVE, **keywords)
    assert weibull.logpdf.closed_form
    assert_close(weibull.logpdf(x=X, k=1.7, s=2), scipy.stats.weibull_min.logpdf(X, 1.7, scale=2))


@pytest.mark.parametrize("form", [{"cdf": "1 - q^((x + 1)^b)"}, {"hazard": "1 - q^((x + 1)^b - x^b)"}])
def test_discrete_forms(form):
    x = np.arange(4)
    stated = model(COUNTS, q=UNIT, b=POSITIVE, **form)
    assert_close(stated.logpdf(x=x, q=0.6, b=1.5), np.log(0.6**x**1.5 - 0.6 ** (x + 1) ** 1.5))
    assert_close(lw.information(stated)(q=0.6, b=1)[0, 0], 1 / (0.6 * 0.4**2))


def test_a_constant_with_no_closed_form_is_an_integral():
    circular = model("(-pi, pi)", logpdf="kappa*cos(x - mu)", mu=REAL, kappa=POSITIVE, normalize=True)
    assert_close(lw.bartlett(circular, "kappa")(mu=1, kappa=3), lw.bartlett(load("von_mises"), "kappa")(kappa=3))


def test_normalizing_finds_both_of_two_narrow_peaks():
    wells = model(REAL, logpdf="b*x^2 - x^4 + t*x", b=POSITIVE, t=REAL, normalize=True)
    assert_close(lw.expect(wells, "x > 0")(b=2e4, t=0), 0.5)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"pdf": "exp(-a*x)", "a": POSITIVE}, r"integrates to 0\.7299\d*, not 1, at a = 1\.37"),
        ({"x": COUNTS, "pdf": "2^(-x)"}, "sums to 2, not 1"),
        ({"x": REAL, "pdf": "0.3989*exp(-x^2/2)"}, r"integrates to 0\.99989"),
        ({"pdf": "a*exp(-a*x)", "a": REAL}, "negative or undefined at a = -"),
        ({"cdf": "exp(-a*x)", "a": POSITIVE}, "negative"),
        ({"x": REAL, "logpdf": "a*x", "a": POSITIVE, "normalize": True}, "cannot be normalized"),
        ({"x": "(0, 100)", "pdf": "a*exp(-a*x)", "a": POSITIVE}, "integrates to 0.12"),
        ({"x": "{0..100}", "pdf": "a^x*exp(-a)/x!", "a": POSITIVE}, "not 1"),
        ({"pdf": "phi((x - m)/s)/s", "m": "(100, oo)", "s": POSITIVE}, "not 1"),
        ({"x": "(-1, 1)", "pdf": "(1 + a*x/5)/2", "a": REAL}, "negative"),
        ({"pdf": "exp(-x)", "cdf": "1 - exp(-x)"}, "exactly one"),
        ({"pdf": "a*exp(-a*x)", "a": POSITIVE, "known": {"a": POSITIVE}}, "declared twice"),
        ({"pdf": "a*exp(-a*x)", "a": "(0, b)", "b": "(a, oo)"}, "circle"),
    ],
)
def test_what_is_no_density_is_refused(keywords, message):
    with pytest.raises(lw.ModelError, match=message):
        model(**keywords)


def test_too_many_parameters():
    with pytest.raises(lw.ParseError, match="limit"):
        model(pdf="exp(-x)", **{f"a{k}": REAL for k in range(100)})


@pytest.mark.parametrize("name", ["lambda", "gamma", "E", "I", "e", "n", "σ", "limit"])
def test_any_name(name):
    stated = lw.Model(pdf=f"{name}*exp(-{name}*x)", support={"x": POSITIVE}, params={name: POSITIVE})
    assert lw.information(stated)({name: 4}) == [[1 / 16]]


def test_fixing_takes_the_limit_at_a_removable_singularity():
    at = {"mu": 1, "sigma": 2}
    assert_close(load("gev").fix(xi=0).logpdf(x=X, **at), scipy.stats.gumbel_r.logpdf(X, 1, 2))


def test_fixing_checks_and_narrows_ranges():
    with pytest.raises(lw.DomainError, match="outside its range"):
        load("weibull").fix(k=-1)
    with pytest.raises(lw.ModelError, match="Did you mean lam"):
        load("weibull").fix(lamb=1)
    assert str(model(pdf="(b - a)*exp(-(b - a)*x)", a="(0, b)", b=POSITIVE).fix(a=1).params["b"]) == "(1, oo)"


def test_reparametrizing_transforms_the_information():
    by_log = load("gamma").reparametrize({"b": "exp(t)"}, params={"t": REAL, "a": POSITIVE})
    jacobian = np.array([[0, 1], [np.e, 0]])
    assert_close(lw.information(by_log)(t=1, a=2), jacobian.T @ lw.information(load("gamma"))(a=2, b=np.e) @ jacobian)
    with pytest.raises(lw.ModelError, match="outside the old"):
        load("gamma").reparametrize({"b": "t"}, params={"t": REAL, "a": POSITIVE})


def test_a_special_value_must_be_the_limit():
    pieces = "Piecewise(({}, t == 0), (t*exp(t*x)/(exp(t) - 1), True))"
    assert_close(lw.information(model(UNIT, pdf=pieces.format("1"), t=REAL))(t=0), [[1 / 12]])
    with pytest.raises(lw.ModelError, match="not the limit"):
        model(UNIT, pdf=pieces.format("2*x"), t=REAL)


def test_censoring():
    censored, at = load("exponential").censored(right="c"), {"lam": 1, "c": np.log(2)}
    assert_close(lw.bartlett(censored, "lam")(at), 0.443462694602761)
    assert_close(lw.information(censored)(at), [[0.5]])
    assert_close(lw.expect(censored, "x")(at), 0.5)
    assert_close(lw.expect(censored.fix(c=2), "x == 2")(lam=1), np.exp(-2))
    with pytest.raises(lw.DomainError):
        censored.logpdf(x=0.8, **at)


@pytest.mark.parametrize(
    ("name", "at", "survival"),
    [
        ("lognormal", {"mu": 0, "sigma": 2}, scipy.stats.lognorm.sf(3, 2)),
        ("gamma", {"a": 2.5, "b": 1}, scipy.stats.gamma.sf(3, 2.5)),
        ("gumbel", {"mu": 1, "sigma": 2}, scipy.stats.gumbel_r.sf(3, 1, 2)),
        ("poisson", {"lam": 2}, scipy.stats.poisson.sf(2, 2)),
    ],
)
def test_a_censored_observation_has_the_probability_of_the_tail(name, at, survival):
    assert_close(load(name).censored(right="c").logpdf(x=3, c=3, **at), np.log(survival))


def test_pickle():
    assert lw.bartlett(pickle.loads(pickle.dumps(load("normal"))), "v").expr == sympy.Rational(11, 6)


def test_huge_and_awkward_values_are_not_expanded():
    assert_close(lw.information(load("gamma").fix(a=10**7))(b=2), [[2.5e6]])
    assert_close(float(lw.information(load("gamma"))[0, 0].subs(a=10**20 + 0.0).expr), 1e-20)
    assert_close(
        model(UNIT, pdf="s^k*exp(-s^k*x)/(1 - exp(-s^k))", k=UNIT, s=POSITIVE).fix(s=24, k=0.999999999).logpdf(x=0.5),
        np.log(24) - 12,
        tolerance=1e-8,
    )


@pytest.mark.parametrize(
    ("x", "kernel", "condition"),
    [
        (COUNTS, "(a/20)^x", "a < 20"),
        (REAL, "exp(a*x^2/100 - x^2/2)", "a < 50"),
        (POSITIVE, "exp(x/50 - x/a)", "a < 50"),
        (POSITIVE, "x^(a - 1)/(1 + x)^20", "a < 20"),
    ],
)
def test_a_supplied_constant_brings_its_condition(x, kernel, condition):
    stated = model(x, pdf=kernel, a=POSITIVE, normalize=True)
    assert str(lw.information(stated).conditions) == str(stated.logpdf.conditions) == condition
    with pytest.raises(lw.DomainError):
        stated.fix(a=60)


def test_normalizing_finds_a_component_that_another_hides():
    pdf = "exp(-(x - a)^4) + exp(-(x - b)^4/s^4 - (x - b)^2)/s"
    stated = model(REAL, pdf=pdf, a=REAL, b=REAL, s=POSITIVE, normalize=True)
    t = np.linspace(-6, 6, 2001)
    masses = [np.trapezoid(np.exp(-(t**4)) + np.exp(-(t**4) - (s * t) ** 2), t) for s in (1, 0.1, 0.01)]
    assert_close(stated.logpdf(x=-30, a=-30, b=30, s=[1, 0.1, 0.01]), -np.log(masses))

"""Where the theory does not apply there is a reason, never a number."""

import numpy as np
import pytest
import scipy.stats
from literature import MODELS
from reference import POSITIVE, REAL, UNIT, assert_close, load, model

import lawley as lw

TWO_PIECE = "sqrt(2/pi)/(a + b)*exp(-(x - m)^2/(2*Piecewise((a^2, x < m), (b^2, True))))"


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"x": "(0, t)", "pdf": "1/t", "t": POSITIVE}, "does not fall to zero"),
        ({"x": "(t - 1, t + 1)", "logpdf": "-(x - t)^2", "t": REAL, "normalize": True}, "does not fall to zero"),
        ({"x": "(t, oo)", "pdf": "(x - t)*exp(t - x)", "t": REAL}, "infinite"),
        ({"x": UNIT, "pdf": "Piecewise((1/(2*t), x < t), (1/(2*(1 - t)), True))", "t": UNIT}, "density jumps"),
        ({"x": "{1..t}", "pdf": "1/t", "t": "{1..oo}"}, "whole values"),
    ],
)
def test_no_information(keywords, reason):
    with pytest.raises(lw.NonRegularError, match=reason):
        lw.information(model(**keywords))


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"x": REAL, "pdf": "exp(-abs(x - m))/2", "m": REAL}, "first derivative in m jumps"),
        ({"x": REAL, "pdf": TWO_PIECE, "m": REAL, "a": POSITIVE, "b": POSITIVE}, "second derivative"),
        ({"x": "(m, oo)", "pdf": "(x - m)^2*exp(m - x)/2", "m": REAL}, "infinite"),
        (
            {"pdf": "m*a*b*exp(-m*a*b*x)", "m": POSITIVE, "a": POSITIVE, "b": POSITIVE},
            "m, a, b affect it only together",
        ),
        ({"pdf": "m*exp(-m*x)", "m": POSITIVE, "b": POSITIVE}, "b does not affect it"),
    ],
)
def test_information_but_no_higher_order(keywords, reason):
    stated = model(**keywords)
    assert lw.information(stated).closed_form
    with pytest.raises(lw.NonRegularError, match=reason):
        lw.bias(stated)
    with pytest.raises(lw.NonRegularError, match=reason):
        lw.bartlett(stated, "m")


def test_a_kink_that_stands_still_is_regular():
    assert lw.bartlett(load("laplace").fix(mu=3), "b").expr == lw.bartlett(load("exponential"), "lam").expr


def test_hubers_density_has_information_without_its_constant():
    rho = "Piecewise((((x - m)/s)^2/2, abs(x - m) < s), (abs(x - m)/s - 1/2, True))"
    huber = model(REAL, logpdf=f"-{rho}", m=REAL, s=POSITIVE, normalize=True)
    middle = 2 * scipy.stats.norm.cdf(1) - 1
    assert_close(lw.information(huber)(m=5, s=2)[0, 0], middle / (middle + 2 * scipy.stats.norm.pdf(1)) / 4)


@pytest.mark.parametrize(
    ("stated", "conditions"),
    [
        (lambda: load("gev"), ["True", "xi > -1/3", "xi > -1/4"]),
        (lambda: load("kumaraswamy"), ["True"] * 3),
        (lambda: lw.Model(**MODELS["weibull3"][0]), ["k > 2", "k > 3", "k > 4"]),
        (lambda: lw.Model(**MODELS["exp_power"][0]), ["p > 1/2", "p > 2", "p > 3"]),
    ],
)
def test_conditions_come_from_the_ends_of_the_support(stated, conditions):
    stated = stated()
    formulas = [lw.information(stated), lw.bias(stated), lw.bartlett(stated, next(iter(stated.params)))]
    assert [str(formula.conditions) for formula in formulas] == conditions


def test_a_point_where_the_information_is_singular():
    with pytest.raises(lw.DomainError, match="singular"):
        lw.bartlett(load("beta_binomial"), "a")(a=1, b=2, m=1)
    cubic = model(REAL, logpdf="-log(2*pi)/2 - (x - t^3)^2/2", t=REAL)
    with pytest.raises(lw.DomainError):
        lw.bias(cubic)(t=np.array([1.0, 0.0]))


@pytest.mark.parametrize(
    ("keywords", "at"),
    [
        ({"pdf": "phi(x - a^2)", "a": REAL}, {"a": 0}),
        ({"pdf": "phi(x - abs(a))", "a": REAL}, {"a": 0}),
        ({"pdf": "phi(x/a - 1)/abs(a)", "a": REAL}, {"a": 0}),
        ({"pdf": "phi(x - a*z)", "a": REAL, "known": {"z": REAL}}, {"a": 1, "z": 0}),
        ({"x": {"x": REAL, "y": REAL}, "pdf": "phi(x - m)*phi(y - a*m)", "a": REAL, "m": REAL}, {"a": 1, "m": 0}),
        ({"pdf": "(1 + a*x)^2/(1 + a^2)*phi(x)", "a": REAL}, {"a": 0.05}),
    ],
)
def test_an_irregular_point_that_leaves_no_trace_in_the_result(keywords, at):
    with pytest.raises(lw.DomainError):
        lw.bartlett(model(**{"x": REAL} | keywords), "a")(at)

"""Information, bias, b and cumulants against reference values and exact results."""

import mpmath
import numpy as np
import pytest
import sympy
from reference import POSITIVE, REAL, assert_close, each, floats, load, model, model_of

import lawley as lw


def check(case):
    stated = model_of(case)
    for point in case["points"]:
        at, full, bias = floats(point["at"]), np.array(point["information"], float), np.array(point["bias"], float)
        root = np.sqrt(np.diag(full))
        assert_close(lw.information(stated)(at), full, np.outer(root, root))
        assert_close(lw.bias(stated)(at), bias, abs(bias) + 1 / root)
        for entry in (point["bartlett"][0], point["bartlett"][-1]):
            b = lw.bartlett(stated, entry["interest"])
            assert b.closed_form == case["closed_form"]
            assert_close(b(at), entry["b"], max(1, abs(float(entry["b"]))))
    return stated


@each("models")
def test_reference_values(case):
    stated, point = check(case), case["points"][0]
    full = np.array(point["information"], float)
    efficient = lw.information_blocks(stated, next(iter(case["params"]))).efficient
    assert_close(efficient(floats(point["at"])), [[1 / np.linalg.inv(full)[0, 0]]])


@each("extremes")
def test_extreme_points(case):
    check(case)


@each("published_bias")
def test_published_bias(case):
    assert_close(lw.bias(model_of(case))(case["at"]) / case["n"], case["bias"], tolerance=2e-3)


def test_normal_variance_agrees_with_the_exact_mean_of_the_likelihood_ratio():
    b = lw.bartlett(load("normal"), "v").expr
    assert b == sympy.Rational(11, 6)
    with mpmath.workdps(80):
        n = mpmath.mpf(10) ** 20
        assert abs((n * (mpmath.log(n / 2) - mpmath.digamma((n - 1) / 2)) - 2) * n - b) < 1e-18


def test_b_does_not_depend_on_how_the_nuisance_is_parametrized():
    by_mean = load("weibull").reparametrize({"lam": "m/gamma(1 + 1/k)"}, params={"m": POSITIVE, "k": POSITIVE})
    assert lw.bartlett(by_mean, "k").expr == lw.bartlett(load("weibull"), "k").expr


def test_ten_parameters_are_two_groups_of_five():
    def group(x, y, k):
        u, v = f"({x} - a{k})/s{k}", f"({y} - b{k})/t{k}"
        return f"-log(2*pi*s{k}*t{k}) - log(1 - r{k}^2)/2 - (({u})^2 - 2*r{k}*{u}*{v} + ({v})^2)/(2*(1 - r{k}^2))"

    ranges = {"a": REAL, "b": REAL, "s": POSITIVE, "t": POSITIVE, "r": "(-1, 1)"}
    params = {f"{name}{k}": extent for k in (1, 2) for name, extent in ranges.items()}
    both = model(dict.fromkeys("wxyz", REAL), logpdf=group("w", "x", 1) + group("y", "z", 2), **params)
    assert_close(lw.bartlett(both, "r1")(r1=0.6), lw.bartlett(load("bivariate_normal"), "rho")(rho=0.6))


def test_cumulants_add_over_independent_variables_that_need_quadrature():
    term = "log(1 + a*(2*{0} - 1))"
    one = model("(0, 1)", logpdf=term.format("x"), a="(-1, 1)")
    four = model(dict.fromkeys("wxyz", "(0, 1)"), logpdf="+".join(map(term.format, "wxyz")), a="(-1, 1)")
    assert_close(lw.information(one)(a=0.5), [[(np.arctanh(0.5) - 0.5) / 0.5**3]])
    assert_close(lw.information(four)(a=0.5), 4 * lw.information(one)(a=0.5))
    assert_close(lw.bartlett(four, "a")(a=0.5), lw.bartlett(one, "a")(a=0.5) / 4, 1)


@pytest.mark.parametrize("name", ["gamma", "weibull", "cauchy", "negative_binomial", "skew_normal"])
def test_third_bartlett_identity(name):
    stated = load(name)
    r, s = next(iter(stated.params)), list(stated.params)[-1]
    at = lw.information(stated).domain.generic[0]
    groups = [[(r, s, s)], [(r, s), s], [(r, s), s], [(s, s), r], [r, s, s]]
    terms = [lw.cumulant(stated, *group)(at) for group in groups]
    assert abs(sum(terms)) <= 1e-9 * (sum(map(abs, terms)) + lw.cumulant(stated, s, s)(at))


def test_cumulants_of_any_order():
    assert lw.cumulant(load("gamma"), *["a"] * 8).expr == sympy.polygamma(7, sympy.Symbol("a"))
    with pytest.raises(lw.ModelError, match="from 1 to"):
        lw.cumulant(load("gamma"), *["a"] * 40)


def test_score_and_observed_information():
    k, lam, x = 1.5, 2.0, 3.0
    z, log = (x / lam) ** k, np.log(x / lam)
    assert_close(lw.score(load("weibull"))(x=x, k=k, lam=lam), [1 / k + log - z * log, k * (z - 1) / lam])
    assert_close(lw.observed_information(load("weibull"))(x=x, k=k, lam=lam)[0, 0], 1 / k**2 + z * log**2)
    with pytest.raises(lw.DomainError, match="support"):
        lw.score(load("gev"))(x=-9, mu=0, sigma=1, xi=0.5)


def test_orthogonality():
    assert lw.information_blocks(load("negative_binomial"), "k").orthogonal
    assert not lw.information_blocks(load("gamma"), "a").orthogonal
    assert not lw.information_blocks(load("skew_normal"), "mu").orthogonal
    symmetric = model(REAL, logpdf="-(x - m)^2/s^2 - (x - m)^4/s^4", m=REAL, s=POSITIVE, normalize=True)
    assert lw.information_blocks(symmetric, "m").orthogonal


@pytest.mark.parametrize(("interest", "message"), [("sigm", "sigma"), (["mu", "mu"], "twice"), ([], "at least one")])
def test_bad_interest(interest, message):
    with pytest.raises(lw.ModelError, match=message):
        lw.bartlett(load("gumbel"), interest)

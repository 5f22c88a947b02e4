import numpy as np
import pytest
import sympy
from scipy import integrate, special, stats

import lawley as lw

POSITIVE, REAL = "(0, oo)", "(-oo, oo)"
load = lw.Model.load
x, mu, eta1, eta2 = sympy.symbols("x mu eta1 eta2")


@pytest.fixture(scope="module")
def tied():
    return load("normal").reparametrize({"v": "mu^2"}, {"mu": POSITIVE})


def test_the_normal_with_its_mean_as_standard_deviation(tied):
    family = lw.curved_family(tied)
    assert family.is_curved
    assert family.statistic.entries == [x, x**2]
    assert family.natural.entries == [1 / mu, -1 / (2 * mu**2)]
    assert family.constraints == (sympy.Eq(eta2, -(eta1**2) / 2),)
    assert list(map(str, family.sufficient)) == ["sum(x)", "sum(x**2)"]
    assert family.information.entries == [3 / mu**2]
    assert lw.curvature(tied).expr == sympy.Rational(2, 27)
    assert family.information.verify(points=1)
    assert family.score.verify(points=1)


def test_the_cumulant_function_holds_off_the_surface(tied):
    family = lw.curved_family(tied)
    mass = integrate.quad(lambda x: np.exp(family.base(x=x) - 0.7 * x - 0.2 * x * x), -40, 40)[0]
    assert family.cumulant_function.closed_form
    assert family.cumulant_function(eta1=-0.7, eta2=-0.2) == pytest.approx(np.log(mass), rel=1e-9)
    with pytest.raises(lw.DomainError):
        family.cumulant_function(eta1=1, eta2=0.2)


MODELS = {
    "gamma": (lambda: load("gamma"), False),
    "affine gamma": (lambda: load("gamma").fix(b="2*a"), False),
    "curved gamma": (lambda: load("gamma").fix(b="a^2"), True),
    "inverse gaussian": (lambda: load("inverse_gaussian"), False),
    "circle": (lambda: load("von_mises").fix(kappa=2), True),
    "correlation": (lambda: load("bivariate_normal").fix(mu1=0, mu2=0, s1=1, s2=1), True),
    "inflated": (lambda: load("zero_inflated_poisson"), False),
    "finite": (lambda: load("beta_binomial").fix(m=4), True),
    "saturated": (lambda: load("beta_binomial").fix(m=2), False),
    "normalized": (
        lambda: lw.Model(logpdf="-a*x^4 - a^2*x^2", support={"x": REAL}, params={"a": POSITIVE}, normalize=True),
        True,
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_parts_give_back_the_model(name):
    build, curved = MODELS[name]
    model, draw = build(), np.random.default_rng(5)
    family = lw.curved_family(model)
    at = {p: draw.uniform(0.3, 0.8) for p in model.params}
    point = at | {v: np.array([0, 1, 2]) if r.integer else draw.uniform(0.2, 2, 3) for v, r in model.support.items()}
    eta = dict(zip(family.names, family.natural(at), strict=True))
    rebuilt = family.statistic(point) @ family.natural(at) - family.cumulant_function(eta) + family.base(point)
    assert family.is_curved == curved
    np.testing.assert_allclose(rebuilt, model.logpdf(point), 1e-8)
    np.testing.assert_allclose(family.score(point), lw.score(model)(point), 1e-8)
    np.testing.assert_allclose(family.information(at), lw.information(model)(at), 1e-8, 1e-12)
    if name != "finite":
        assert len(family.constraints) == len(eta) - len(at)
    for rule in family.constraints or ():
        assert abs((rule.lhs - rule.rhs).subs(eta)) < 1e-10


def test_statistics_that_coincide_on_the_support_are_counted_once():
    model = lw.Model(logpdf="a*x + a^2*x^2 - log(1 + exp(a + a^2))", support={"x": "{0..1}"}, params={"a": POSITIVE})
    assert not lw.curved_family(model).is_curved


@pytest.mark.parametrize(("name", "reason"), [("weibull", r"x\^k"), ("uniform", "support")])
def test_other_models_are_refused(name, reason):
    with pytest.raises(lw.ModelError, match=reason):
        lw.curved_family(load(name))


@pytest.mark.parametrize("nu", [1, 3, 10])
def test_curvature_of_student_s_location(nu):
    """Against quadrature of the derivatives written out by hand."""

    def mean(g):
        return stats.t(nu).expect(g, epsabs=1e-12)

    def second(x):
        return -(nu + 1) * (nu - x * x) / (nu + x * x) ** 2

    information = -mean(second)
    expected = (mean(lambda x: second(x) ** 2) - information**2) / information**2
    assert lw.curvature(load("student_t").fix(sigma=1, nu=nu))(mu=0) == pytest.approx(expected, rel=1e-8)


def test_curvature_by_summation_is_free_of_the_parametrization():
    model, k = load("yule_simon"), np.arange(1.0, 2e5)
    weights = 6 * special.beta(k, 7)
    derivatives = [special.polygamma(order, 7 + k) for order in (0, 1)]
    covariance = np.cov(derivatives, aweights=weights, ddof=0)
    expected = np.linalg.det(covariance) / covariance[0, 0] ** 3
    assert lw.curvature(model)(rho=6) == pytest.approx(expected, rel=1e-8)
    moved = model.reparametrize({"rho": "exp(t)"}, {"t": REAL})
    assert lw.curvature(moved)(t=np.log(6)) == pytest.approx(expected, rel=1e-8)


def test_curvature_is_verified_and_refused():
    assert lw.curvature(load("half_cauchy")).verify(points=1)
    assert lw.curvature(load("poisson")).expr == 0
    with pytest.raises(lw.ModelError, match="one parameter"):
        lw.curvature(load("normal"))
    with pytest.raises(lw.NonRegularError):
        lw.curvature(load("laplace").fix(b=1))

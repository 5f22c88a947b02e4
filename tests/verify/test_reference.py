"""The recomputation against values known exactly or to nineteen digits."""

import json
from math import e, erfc, exp, log, pi, sqrt
from pathlib import Path

import numpy as np
import pytest
import sympy
from scipy import special
from verify.fakes import (
    COUNTS,
    EXPONENTIAL,
    NORMAL,
    POSITIVE,
    REAL,
    UNIT,
    density,
    derived,
    estimate,
    expect,
    parse,
    value,
)

from lawley.density import Quantity
from lawley.errors import ConvergenceError

MODELS = json.loads(Path(__file__).with_name("models.json").read_text())
GAMMA = density("a*log(b) - loggamma(a) + (a - 1)*log(x) - b*x", {"x": POSITIVE}, {"a": POSITIVE, "b": POSITIVE})
LAPLACE = density("-log(2*s) - Abs(x - t)/s", {"x": REAL}, {"t": REAL, "s": POSITIVE})
POISSON = density("x*log(lam) - lam - log(factorial(x))", {"x": COUNTS}, {"lam": POSITIVE})
PARETO = density(
    "-log(s) - (1 + 1/xi)*log(1 + xi*x/s)",
    {"x": REAL},
    {"s": POSITIVE, "xi": REAL},
    constraint="(x > 0) & (1 + xi*x/s > 0)",
)


def close(found, expected):
    np.testing.assert_allclose(found, np.array(expected, float), rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("case", MODELS, ids=lambda case: case["name"])
def test_information_bias_and_b(case):
    model = density(case["logpdf"], case["support"], case["params"])
    close(value(derived("information", model), **case["at"]), case["information"])
    close(value(derived("bias", model), **case["at"]), case["bias"])
    close(value(derived("bartlett", model, *case["bartlett"]["interest"]), **case["at"]), case["bartlett"]["b"])


@pytest.mark.parametrize(("mu", "v"), [(10**9, "1/1000000"), (-3, 10**30)])
def test_units_do_not_matter(mu, v):
    close(value(derived("bartlett", NORMAL, "v"), mu=mu, v=v), 11 / 6)


def test_rounding_is_noticed_where_the_information_is_almost_singular():
    case = next(case for case in MODELS if case["name"] == "negative_binomial")
    model = density(case["logpdf"], case["support"], case["params"])
    close(value(derived("bartlett", model, "mu", "k"), mu=3, k=100000), 1.2962658354433637432)


def test_pointwise_derivatives():
    close(value(derived("score", NORMAL), x=3, mu=1, v=2), [1, 1 / 4])
    close(value(derived("observed_information", NORMAL), x=3, mu=1, v=2), [[1 / 2, 1 / 2], [1 / 2, 3 / 8]])


def test_cumulants():
    a, mu, v = sympy.symbols("a mu v")
    close(value(Quantity("cumulant", ((a,),) * 5, GAMMA), a=2, b=3), special.polygamma(4, 2))
    close(value(Quantity("cumulant", ((mu, v), (mu,)), NORMAL), mu=1, v=2), -1 / 4)
    close(value(Quantity("cumulant", ((mu, mu, mu),), NORMAL), mu=1, v=2), 0)


def test_efficient_information():
    close(value(derived("efficient_information", GAMMA, "a"), a=2, b=3), [[special.polygamma(1, 2) - 1 / 2]])


def test_endpoint_singularities():
    beta = density("(a - 1)*log(x) + (b - 1)*log(1 - x) - log(beta(a, b))", {"x": UNIT}, {"a": POSITIVE, "b": POSITIVE})
    both = special.polygamma(1, 0.45)
    close(value(derived("information", beta), a="1/5", b="1/4"), np.diag(special.polygamma(1, [0.2, 0.25])) - both)


def test_cancellation_inside_the_density():
    model = density("log(a) - x + (a - 1)*log(1 - exp(-x))", {"x": POSITIVE}, {"a": POSITIVE})
    close(value(derived("information", model), a="1/5"), [[25]])


@pytest.mark.parametrize("xi", [-0.45, 0.5, 0])
def test_support_given_by_inequalities(xi):
    close(
        value(derived("information", PARETO), s=1, xi=xi),
        np.array([[1, 1 / (1 + xi)], [1 / (1 + xi), 2 / (1 + xi)]]) / (1 + 2 * xi),
    )


def test_a_divergent_expectation_is_refused():
    with pytest.raises(ConvergenceError, match="diverges"):
        value(derived("bartlett", PARETO, "xi"), s=1, xi="-3/10")
    with pytest.raises(ConvergenceError, match="diverges"):
        value(expect(density("-log(pi*(1 + x**2))", {"x": REAL}), "x"))


def test_a_kink_has_information_but_no_b():
    close(value(derived("information", LAPLACE), t=1, s=2), np.eye(2) / 4)
    with pytest.raises(ConvergenceError):
        value(derived("bartlett", LAPLACE, "s"), t=1, s=2)


@pytest.mark.parametrize(
    ("integrand", "expected"),
    [
        ("Abs(x - c)", 1 + 2 * exp(-2)),
        ("sqrt((x - c)**2)", 1 + 2 * exp(-2)),
        ("Min(x, c)", 1 - exp(-2)),
        ("sign(x**2 - c)", 2 * exp(-sqrt(2)) - 1),
        ("Heaviside(x - 20*c)*exp(40)", 1),
        ("Piecewise((1, x**2 - 10*x + 24.9999 < 0), (0, True))", exp(-4.99) - exp(-5.01)),
        ("floor(x/c)", 1 / (e**2 - 1)),
        ("log(Abs(x - c))", log(2) - exp(-2) * special.expi(2)),
    ],
)
def test_kinks_in_an_integrand(integrand, expected):
    close(value(expect(EXPONENTIAL, integrand), lam=1, c=2), expected)


def test_an_integrand_that_lives_in_the_tail():
    close(value(expect(NORMAL, "exp(15*x - 225/2)"), mu=0, v=1), 1)


def test_distant_components_of_a_mixture():
    text = "log(p*exp(-x**2/2) + (1 - p)*100*exp(-(100*(x - 700))**2/2)) - log(2*pi)/2"
    close(value(derived("information", density(text, {"x": REAL}, {"p": UNIT})), p="1/4"), [[16 / 3]])
    text = "log(p*2**x*exp(-2) + (1 - p)*900**x*exp(-900)) - loggamma(x + 1)"
    close(value(expect(density(text, {"x": COUNTS}, {"p": UNIT}), "x"), p="1/4"), 675.5)


def test_heavy_and_long_sums():
    zeta = density("-s*log(x) - log(zeta(s))", {"x": "{1..oo}"}, {"s": "(1, oo)"})
    close(value(expect(zeta, "x"), s="9/4"), special.zeta(1.25) / special.zeta(2.25))
    for identity in estimate(derived("bartlett", zeta, "s"), s="5/4").identities:
        close([float(entry.value / entry.size) for entry in identity.entries.values()], identity.target)
    close(value(derived("bartlett", POISSON, "lam"), lam=10**6) * 10**6, 1 / 6)
    close(value(expect(POISSON, "(-1)**x"), lam=2), exp(-4))
    close(value(expect(POISSON, "Piecewise((1, Eq(x, 3)), (0, True))"), lam=2), exp(-2) * 8 / 6)
    binomial = density("log(binomial(m, x)*p**x*(1 - p)**(m - x))", {"x": "{0..m}"}, {"p": UNIT}, {"m": COUNTS})
    close(value(derived("information", binomial), p="1/4", m=3000), [[16000]])


@pytest.mark.parametrize(
    "logpdf",
    [
        "-lam*x - log(Integral(exp(-lam*t), (t, 0, oo)))",
        "-lam*x - log(Integral(exp(-t), (t, 0, 1))*Integral(1, (t, 0, 1/lam))/(1 - exp(-1)))",
        "log(lam) - Integral(lam, (t, 0, x))",
    ],
)
def test_integrals_inside_the_density(logpdf):
    close(value(derived("bartlett", density(logpdf, {"x": POSITIVE}, {"lam": POSITIVE}), "lam"), lam=2), 1 / 6)


def test_a_sum_inside_the_density():
    text = "x*log(lam) - loggamma(x + 1) - log(Sum(lam**j/factorial(j), (j, 0, oo)))"
    close(value(derived("bartlett", density(text, {"x": COUNTS}, {"lam": POSITIVE}), "lam"), lam=2), 1 / 12)


def test_coupled_variables():
    triangle = density("log(2)", {"x": POSITIVE, "y": POSITIVE}, constraint="x + y < 1")
    close(value(expect(triangle, "x")), 1 / 3)
    text = "log(binomial(3, x)) + x*log(p) + (3 - x)*log(1 - p) - (y - x)**2/2 - log(2*pi)/2"
    mixed = density(text, {"x": "{0..3}", "y": REAL}, {"p": UNIT})
    close(value(expect(mixed, "y**2 + Abs(y - x)"), p="1/2"), 4 + sqrt(2 / pi))


def test_conditional_expectations():
    pair = density("x - y - log(4)", {"x": "{0..3}", "y": "(x, oo)"})
    close(value(expect(pair, "y", over="y"), x=2), 3)
    close(value(expect(pair, "x*y", over="x"), y=1.5), 1.5 * e / (1 + e))


def test_independent_blocks():
    support = dict.fromkeys("xyz", REAL)
    three = density(
        "log(exp(-((x - mu)**2 + (y - mu)**2 + (z - mu)**2)/(2*v))/(2*pi*v)**(3/2))",
        support,
        {"mu": REAL, "v": POSITIVE},
    )
    close(value(derived("bartlett", three, "v"), mu=1, v=2), 11 / 18)
    close(value(expect(three, "(x + y + z)**2 + Heaviside(x - 2)*y*z"), mu=1, v=2), 15 + erfc(1 / 2) / 2)
    with pytest.raises(ConvergenceError, match="x, y, z must be integrated jointly"):
        value(expect(three, "Abs(x + y + z)"), mu=1, v=2)


def test_composition():
    information = derived("information", GAMMA)
    matrix = np.array([[pi**2 / 6 - 1, -1 / 3], [-1 / 3, 2 / 9]])
    inverse, two = Quantity("inverse", (information,)), Quantity("expression", (sympy.Integer(2),))
    row = Quantity("entries", (information, 0))
    for quantity, expected in [
        (inverse, np.linalg.inv(matrix)),
        (Quantity("@", (inverse, Quantity("transpose", (information,)))), np.eye(2)),
        (Quantity("@", (row, information)), matrix[0] @ matrix),
        (Quantity("-", (information, row)), matrix - matrix[0]),
        (Quantity("+", (two, Quantity("/", (row, two)))), 2 + matrix[0] / 2),
        (Quantity("*", (row, Quantity("**", (row, two)))), matrix[0] ** 3),
    ]:
        close(value(quantity, a=2, b=3), expected)
    swapped = Quantity("subs", (information, {parse("a"): parse("b"), parse("b"): parse("a")}))
    close(value(swapped, a=3, b=2), matrix)


def test_limits():
    def limit(quantity, name, target, **at):
        return value(Quantity("subs", (quantity, {parse(name): parse(target)})), **at)

    close(limit(derived("bias", PARETO), "xi", "0", s=2), [6, -3])
    close(limit(Quantity("expression", (parse("(1 + a/m)**m"),)), "m", "oo", a=1), e)
    close(limit(Quantity("expression", (parse("sin(3*a - 1)/(3*a - 1)"),)), "a", "1/3"), 1)
    close(limit(Quantity("expression", (parse("(1 - cos(a))/a"),)), "a", "0"), 0)
    for text in ("1/a**2", "Abs(a)/a"):
        with pytest.raises(ConvergenceError, match="no finite limit"):
            limit(Quantity("expression", (parse(text),)), "a", "0")

"""Laplace expansions against exact series, quadrature and Wick's theorem."""

import json
import pickle
from fractions import Fraction
from itertools import combinations_with_replacement, product
from pathlib import Path

import mpmath
import numpy as np
import pytest
import sympy
from click.testing import CliRunner

import lawley as lw
from lawley.cli.main import main
from lawley.derive.laplace import terms
from lawley.derive.laplace.expansion import covariance, series

REAL, POSITIVE = "(-oo, oo)", "(0, oo)"
CASES = json.loads(Path(__file__).with_name("test_laplace_cases.json").read_text())


def exact(result):
    return [c.expr for c in result.corrections]


def gamma_series(factors, order):
    """c1, c2, ... of the product of gamma(a n + b)^power, from the Bernoulli polynomials."""
    logs = [
        sum(p * (-1) ** (k + 1) * sympy.bernoulli(k + 1, b) / (k * (k + 1) * sympy.S(a) ** k) for a, b, p in factors)
        for k in range(1, order + 1)
    ]
    c = [1]
    for k in range(1, order + 1):
        c.append(sum(j * logs[j - 1] * c[k - j] for j in range(1, k + 1)) / k)
    return c[1:]


def extrapolated(h, g, result, count, **at):
    """c1, c2, ... by Richardson extrapolation of the integral over the line, by the trapezoid rule."""
    with mpmath.workdps(50):
        mode, sizes, ratios = result.mode.evalf(50, **at)[0], [1024 * 2**k for k in range(8)], []
        for n in sizes:
            step = 1 / (8 * mpmath.sqrt(n))
            integral = step * sum(g(x) * mpmath.exp(n * h(x)) for x in (mode + j * step for j in range(-130, 131)))
            ratios.append(integral / result.leading.evalf(50, n=n, **at))
        powers = mpmath.matrix([[mpmath.mpf(n) ** -k for k in range(len(sizes))] for n in sizes])
        return [float(c) for c in mpmath.lu_solve(powers, ratios)[: count + 1]]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_cases(case):
    result = lw.laplace(case["h"], case["support"], g=case["g"], order=3)
    assert exact(result) == [sympy.Rational(c) for c in case["corrections"]]
    assert result.leading(n=7) == pytest.approx(case["leading_at_7"], rel=1e-9)


def test_stirling_to_high_order():
    assert exact(lw.laplace("log(x) - x", {"x": POSITIVE}, order=12)) == gamma_series([(1, 1, 1)], 12)


def test_beta_integral_with_symbolic_parameters():
    a, b, s = sympy.symbols("a b s")
    params = dict.fromkeys("abs", POSITIVE)
    result = lw.laplace("a*log(x) + b*log(1 - x)", {"x": "(0, 1)"}, g="x^s", order=3, params=params)
    expected = gamma_series([(a, s + 1, 1), (b, 1, 1), (a + b, s + 2, -1)], 3)
    for point in ({a: 2, b: 7, s: sympy.Rational(1, 3)}, {a: sympy.Rational(5, 11), b: 1, s: 4}):
        assert [c.subs(point) for c in exact(result)] == [c.subs(point) for c in expected]
    assert sympy.cancel(result.mode.expr[0] - a / (a + b)) == 0
    assert result.approximation(a=2, b=3, s=0.5, n=200) == pytest.approx(
        float(mpmath.beta(401.5, 601)), rel=1e-9, abs=0
    )


def test_twenty_coupled_dimensions():
    """A Dirichlet integral in logits, every one of whose derivatives is non-zero."""
    names = [f"x{i}" for i in range(20)]
    h = f"{' + '.join(names)} - 21*log(1 + {' + '.join(f'exp({x})' for x in names)})"
    result = lw.laplace(h, dict.fromkeys(names, REAL), order=1)
    assert exact(result) == gamma_series([(1, 0, 21), (21, 0, -1)], 1)
    expected = 21 * mpmath.loggamma(10**6) - mpmath.loggamma(21 * 10**6)
    assert result.log_approximation(n=10**6) == pytest.approx(float(expected), rel=1e-9)


def test_independent_variables_cost_little():
    names = [f"x{i}" for i in range(20)]
    result = lw.laplace(" + ".join(f"log({x}) - {x}" for x in names), dict.fromkeys(names, POSITIVE), "x3*x5", 4)
    assert exact(result) == gamma_series([(1, 1, 18), (1, 2, 2)], 4)


def test_generic_first_correction():
    g, g1, g2, h2, h3, h4, h, n = sympy.symbols("g g_x g_xx h_xx h_xxx h_xxxx h n")
    result, big = lw.laplace("h(x)", {"x": REAL}, g=sympy.Function("g")(sympy.Symbol("x")), order=1), -h2
    expected = g2 / (2 * g * big) + g1 * h3 / (2 * g * big**2) + h4 / (8 * big**2) + 5 * h3**2 / (24 * big**3)
    assert sympy.cancel(result.corrections[0].expr - expected) == 0
    leading = g * sympy.exp(n * h) * sympy.sqrt(2 * sympy.pi / n) / sympy.sqrt(big)
    point = {"g": 3, "h": -1, "h_xx": -2, "n": 5}
    assert result.leading(point) == pytest.approx(float(leading.subs(point)), rel=1e-12)


def test_generic_leading_term_in_two_dimensions():
    result, point = (
        lw.laplace("h(x, y)", {"x": REAL, "y": REAL}, "g(x, y)", 0),
        {"g": 2, "h": 0, "h_xx": -2, "h_yy": -3},
    )
    assert result.leading(point, h_xy=1, n=4) == pytest.approx(2 * (2 * np.pi / 4) / np.sqrt(5), rel=1e-12)
    with pytest.raises(lw.DomainError, match="condition"):
        result.leading(point, h_xy=3, n=4)


def test_evidence_is_likelihood_times_prior_times_volume():
    """Poisson counts with mean m under a unit exponential prior; j is the observed information."""
    result = lw.laplace("m*log(t) - t", {"t": POSITIVE}, g="exp(-t)", params={"m": POSITIVE})
    n, m = 40, 2.5
    j, evidence = n / m, mpmath.loggamma(n * m + 1) - (n * m + 1) * mpmath.log(n + 1)
    assert result.log_leading(n=n, m=m) == pytest.approx(n * (m * np.log(m) - m) - m + np.log(2 * np.pi / j) / 2)
    assert result.log_approximation(n=n, m=m) == pytest.approx(float(evidence), abs=1e-4)
    c1 = m / 2 - 1 + 1 / (12 * m)  # from Stirling's series, and (1 + 1/n)^-(n m + 1)
    assert result.corrections[0](m=m) == pytest.approx(c1, rel=1e-12)


def test_g_that_vanishes_at_the_mode():
    square = lw.laplace("-x^2/2", {"x": REAL}, g="x^6")
    assert square.approximation(n=4) == pytest.approx(15 * np.sqrt(2 * np.pi) / 4**3.5, rel=1e-12)
    odd = lw.laplace("log(x) - x", {"x": POSITIVE}, g="x - 1", order=3)  # gamma(n + 1)/n^(n + 2)
    assert exact(odd) == gamma_series([(1, 1, 1)], 3)
    assert odd.approximation(n=100) == pytest.approx(float(mpmath.gamma(101) / 100**102), rel=1e-9, abs=0)


def test_g_that_vanishes_at_a_numerical_mode():
    result = lw.laplace("-x^2/2 - exp(x)", {"x": REAL}, g="x*(x + exp(x))")  # -x h', so by parts it is 1/n
    plain = lw.laplace("-x^2/2 - exp(x)", {"x": REAL})
    assert result.approximation(n=9) == pytest.approx(plain.approximation(n=9) / 9, rel=1e-9)


def test_removable_singularity_at_the_mode():
    assert exact(lw.laplace("log(sin(x)/x)", {"x": "(-pi, pi)"})) == [Fraction(-3, 20), Fraction(-13, 1120)]


@pytest.mark.parametrize("seed", range(4))
def test_numerical_mode_against_quadrature(seed):
    b, c, d = (int(k) for k in np.random.default_rng(seed).integers(1, 4, 3))
    h, g = f"a*x - x^2/2 - exp(x/{b}) + sin(x)/{c + 1}", f"cosh(x)/({d} + x^2)"
    result, a = lw.laplace(h, {"x": REAL}, g, 3, {"a": REAL}), mpmath.mpf(seed) / 4
    expected = extrapolated(
        lambda x: a * x - x**2 / 2 - mpmath.exp(x / b) + mpmath.sin(x) / (c + 1),
        lambda x: mpmath.cosh(x) / (d + x**2),
        result,
        3,
        a=a,
    )
    assert not result.mode.closed_form
    assert [1, *(term(a=float(a)) for term in result.corrections)] == pytest.approx(expected, rel=1e-8)


def test_numerical_mode_to_any_precision():
    result = pickle.loads(pickle.dumps(lw.laplace("a*x - x^2/2 - exp(x)", {"x": REAL}, params={"a": REAL})))
    with mpmath.workdps(220):
        third = mpmath.mpf(1) / 3
        assert abs(result.mode.evalf(200, a="1/3")[0] - (third - mpmath.lambertw(mpmath.exp(third)))) < 1e-199
    a = np.linspace(-1, 2, 30)
    expected = [2 * x - float(mpmath.lambertw(np.exp(2 * x)).real) for x in a]
    assert result.mode.subs(a="2*a")(a=a)[:, 0] == pytest.approx(expected, rel=1e-9)


def test_a_given_mode_is_used_and_checked():
    result = lw.laplace("-x^2/2 - exp(x)", {"x": REAL}, mode="-LambertW(1)")
    assert result.mode.expr[0] == -sympy.LambertW(1) and result.corrections[0].closed_form
    assert lw.laplace("log(x) - x", {"x": POSITIVE}, mode={"x": 1.01}).mode.expr[0] == 1
    with pytest.raises(lw.NonRegularError, match=r"highest at x = 1\.0"):
        lw.laplace("x/10 - (x^2 - 1)^2", {"x": REAL}, mode=-1)


def test_modes_of_circular_functions_are_recognised():
    result = lw.laplace("log(sin(x)) + 3*log(cos(x))", {"x": "(0, pi/2)"})  # a beta function
    half = sympy.S.Half
    assert result.mode.expr[0] == sympy.pi / 6
    assert exact(result) == gamma_series([(half, half, 1), (3 * half, half, 1), (2, 1, -1)], 2)
    bessel = lw.laplace("k*cos(x - m)", {"x": "(m - pi, m + pi)"}, params={"k": POSITIVE, "m": REAL})
    assert [str(f) for f in (bessel.mode, *bessel.corrections)] == ["[m]", "1/(8*k)", "9/(128*k^2)"]


def test_closed_form_on_part_of_the_range():
    result = lw.laplace("a*x - exp(x)", {"x": REAL}, params={"a": REAL})
    assert result.mode.expr[0] == sympy.log(sympy.Symbol("a"))
    assert result.corrections[0](a=2) == pytest.approx(1 / 24)
    with pytest.raises(lw.LawleyError):
        result.corrections[0](a=-2)


def test_the_program_route_agrees_with_the_algebra(monkeypatch):
    monkeypatch.setattr(terms, "BUDGET", 0)
    case = CASES[-1]
    result = lw.laplace(case["h"], case["support"], g=case["g"])
    assert [c() for c in result.corrections] == pytest.approx([float(Fraction(c)) for c in case["corrections"][:2]])


@pytest.mark.parametrize("seed", range(5))
def test_float_tensors_against_the_textbook_contraction(seed):
    generator, size = np.random.default_rng(seed), 1 + seed

    def symmetric(rank):
        table = {index: generator.normal() for index in combinations_with_replacement(range(size), rank)}
        full = np.reshape([table[tuple(sorted(index))] for index in product(range(size), repeat=rank)], (size,) * rank)
        return table, full

    (t3, h3), (t4, h4), (s1, g1), (s2, g2) = map(symmetric, (3, 4, 1, 2))
    root = generator.normal(size=(size, size + 2))
    bend = root @ root.T
    h = {(i, j): -bend[i, j] for i, j in combinations_with_replacement(range(size), 2)} | t3 | t4
    spread, pivots = covariance(h, size)
    s = np.linalg.inv(bend)
    trace = np.einsum("ijk,jk", h3, s)
    pure = np.einsum("ijkl,ij,kl", h4, s, s) / 8 + trace @ s @ trace / 8
    pure += np.einsum("ijk,lmn,il,jm,kn", h3, h3, s, s, s) / 12
    expected = [2, 2 * pure + np.sum(g2 * s) / 2 + g1 @ s @ trace / 2]
    assert series(h, {(): 2.0} | s1 | s2, spread, 1) == pytest.approx(expected, rel=1e-10)
    assert np.prod(pivots) == pytest.approx(np.linalg.det(bend), rel=1e-10)


def test_printing():
    result = lw.laplace("a*log(x) - x", {"x": POSITIVE}, params={"a": REAL})
    assert {"mode      x = a", "c1        1/(12*a)", "for       a > 0"} <= set(repr(result).splitlines())
    assert r"\frac{1}{288 a^{2}}" in result._repr_latex_()
    assert "x = xhat = -0.5671432904" in repr(lw.laplace("-x^2/2 - exp(x)", {"x": REAL}))
    with pytest.raises(lw.ConvergenceError, match="laplace"):
        result.corrections[0].verify()


def run(*arguments):
    return CliRunner().invoke(main, ["laplace", *arguments])


def test_command():
    text = run("-x + log(x)", "--support", "x=(0,oo)", "--order", "3", "--at", "n=10")
    assert text.exit_code == 0 and "-139/51840" in text.stdout
    data = json.loads(run("-cosh(x)", "--support", "x=(-oo,oo)", "--at", "n=1000", "--format", "json").stdout)
    assert [c["expression"] for c in data["corrections"]] == ["-1/8", "9/128"]
    expected = 2 * mpmath.besselk(0, 1000)
    assert abs(mpmath.mpf(data["approximation"]["value"]) / expected - 1) < 1e-9
    assert data["log_approximation"]["value"] == pytest.approx(float(mpmath.log(expected)), abs=1e-9)
    refused = run("-x^4", "--support", "x=(-oo,oo)")
    assert refused.exit_code == 2 and "flat top" in refused.stderr and not refused.stdout

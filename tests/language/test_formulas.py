import math
from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy import special, stats

from lawley.errors import ParseError
from lawley.language import check_name, condition, expression
from lawley.language.functions import SPELLINGS

NAMES = ["x", "y", "a", "sigma"]
x, y, a, sigma = sympy.symbols(NAMES)
X, Y = 0.3, 1.7


def value(formula):
    return float(formula.subs({x: sympy.Rational(3, 10), y: sympy.Rational(17, 10)}).doit().evalf(20))


VALUES = {
    "-x^2": -(X**2),
    "y^-x^2": Y ** -(X**2),
    "2^3^2 + 2**3!": 512 + 64,
    "x/y/2*3 - x - -y": X / Y / 2 * 3 - X + Y,
    "-(x - y)/y": (Y - X) / Y,
    "[x + y]*e^{-x}": (X + Y) * math.exp(-X),
    "−x²\u00a0×\ny⁻¹·π": -(X**2) / Y * math.pi,
    "1.5e-3 + .5 + 2. + 1E2": 102.5015,
    "y! + EulerGamma + E": math.gamma(Y + 1) + np.euler_gamma + math.e,
    "(x < y) + 2*(x ≥ y) + 4*(0 < x <= 0.3) + 8*(x != 0.3)": 5,
    "Piecewise((1, x > 1 or not y > 1), (2, x > 0 & ~(y == 1)), (3, True))": 2,
    "Piecewise((1, And(Gt(x, 0), Not(Ne(y, 1)))), (2, Or(Lt(x, 0), Ge(y, 1))))": 2,
    "Piecewise((1, x > 0 | x > 1 & x > 2), (2, True)) + ifelse(x > y, 10, 20)": 21,
    "ln(y) + log10(x) + log2(y) + log(x, y)": math.log(Y) + math.log10(X) + math.log2(Y) + math.log(X, Y),
    "log1p(x) + expm1(y) + sqrt(x) + cbrt(y) + pow(x, y)": math.log1p(X) + math.expm1(Y) + X**0.5 + Y ** (1 / 3) + X**Y,
    "lgamma(x) + Gamma(y) + lfactorial(y)": math.lgamma(X) + math.gamma(Y) + math.lgamma(Y + 1),
    "psi(x) + trigamma(y) + polygamma(2, x)": special.psi(X) + special.polygamma(1, Y) + special.polygamma(2, X),
    "choose(y, x) + lchoose(5, 2)": special.binom(Y, X) + math.log(10),
    "Beta(x, y) + lbeta(y, 2)": special.beta(X, Y) + special.betaln(Y, 2),
    "Phi(x) + dnorm(y)": stats.norm.cdf(X) + stats.norm.pdf(Y),
    "logit(x) + expit(y)": special.logit(X) + special.expit(Y),
    "besselI(y, 0) + besselk(1, y) + BesselJ(x, y)": special.i0(Y) + special.k1(Y) + special.jv(X, Y),
    "arcsin(x) + arctan(y) + arccosh(y) + sech(x)": math.asin(X) + math.atan(Y) + math.acosh(Y) + 1 / math.cosh(X),
    "abs(x - y) + max(x, y, 1) + min(x, 1) + sign(-y) + ceil(y) + Heaviside(x)": Y - X + Y + X - 1 + 2 + 1,
    "lowergamma(y, x) + expint(2, y)": special.gammainc(Y, X) * math.gamma(Y) + special.expn(2, Y),
    "betainc_regularized(2, y, 0, x) + zeta(y, x)": special.betainc(2, Y, X) + special.zeta(Y, X),
    "rf(y, 3) + LambertW(y) + polylog(2, x)": special.poch(Y, 3) + special.lambertw(Y).real + special.spence(1 - X),
    "Sum(x^j/j!, (j, 0, oo))": math.exp(X),
    "Sum(i*j, (i, 1, j), (j, 1, 3))": 1 + 6 + 18,
    "x*Integral(x^2, (x, 0, x))": X**4 / 3,
    "1/exp(x - (x + y)^6)^2 + ((x + y)^(7/2))^2": math.exp(2 * (64 - X)) + 128,
    "1/((x + y + 1)^9)^2": 3.0**-18,
}


@pytest.mark.parametrize("text", VALUES)
def test_text_has_the_value_people_mean(text):
    formula = expression(text, NAMES)
    for again in (formula, expression(str(formula), NAMES), expression(formula, NAMES)):
        assert value(again) == pytest.approx(VALUES[text], rel=1e-12, abs=0)


def test_an_ordinary_density_is_what_sympy_would_build():
    expected = a * sympy.log(a / sigma) - sympy.loggamma(a) + (a - 1) * sympy.log(x) - (x / sigma) ** a / 2
    assert expression("a*log(a/sigma) - lgamma(a) + (a - 1)*log(x) - 0.5*(x/sigma)^a", NAMES) == expected


@pytest.mark.parametrize("name", ["lambda", "gamma", "E", "e", "I", "n", "σ", "pi", "oo", "order", "not_x", "S"])
def test_a_declared_name_is_a_symbol(name):
    check_name(name)
    symbol = sympy.Symbol(name)
    assert expression(f"{name}^x*gamma({name})", [name, "x"]) == symbol**x * sympy.gamma(symbol)


@pytest.mark.parametrize("name", ["and", "True", "2x", "a b", "", "x²", "a.b", "a·b", 3])
def test_a_name_that_cannot_be_written_is_refused(name):
    with pytest.raises(ParseError, match="cannot be a name"):
        check_name(name)


def test_numbers_are_exact():
    for source in ("0.1", 0.1, np.float32(0.1), Fraction(1, 10), sympy.Float(0.1), sympy.Float("0.1", 40)):
        assert expression(source, []) == sympy.Rational(1, 10)
    assert expression(sympy.Float(0.1 + 0.2), []) == sympy.Rational(30000000000000004, 10**17)
    assert expression(-math.inf, []) is -sympy.oo


def test_assumptions_are_dropped_and_bound_names_scoped():
    t = sympy.Symbol("t")
    assert expression(0.5 * sympy.Symbol("x", positive=True), NAMES) == x / 2
    integral = expression(sympy.Integral(sympy.exp(-(t**2)), (t, 0, x)), NAMES)
    assert integral.free_symbols == {x}
    assert isinstance(integral.variables[0], sympy.Dummy)


def test_rewrites_for_complex_symbols_are_kept_out():
    assert not expression("abs(exp(x)) + abs(2^x) + sqrt(1/(x + y)^2)", NAMES).has(sympy.re, sympy.arg)
    tail = sympy.lambdify(x, expression("log(Phi(x))", NAMES), "math")
    assert tail(-20) == pytest.approx(stats.norm.logcdf(-20), rel=1e-12)


def test_a_branch_may_be_impossible():
    assert expression("Piecewise((log(0), x < 0), (-x, True))", NAMES) == sympy.Piecewise(
        (-sympy.oo, x < 0), (-x, True)
    )


def test_conditions():
    assert condition("x >= 0 and not y > a", NAMES) == (x >= 0) & (y <= a)
    assert condition(sympy.Symbol("x", real=True) > 0.5, NAMES) == (x > sympy.S.Half)
    assert condition("1 < pi", []) is sympy.true
    with pytest.raises(ParseError, match="a condition is needed"):
        condition("x + 1", NAMES)


@pytest.mark.parametrize(
    ("text", "under", "message"),
    [
        ("1 + 2x", "x", r"write \* for a product"),
        ("1 + a(x + 1)", "a(", r"write a\*\("),
        ("(a)(x)", "(x", r"write \* for a product"),
        ("x/sigm", "sigm", "did you mean 'sigma'"),
        ("1 - ax", "ax", r"did you mean a\*x"),
        ("x +\n loggama(a)", "loggama", "did you mean 'loggamma'"),
        ("log(a - a*x", "(a", "never closed"),
        ("x + a)", ")", "closes nothing"),
        ("x + * a", "*", "cannot stand here"),
        ("1 + |x|", "|x", r"abs\(x\)"),
        ("Piecewise((1, x = 0))", "=", "write =="),
        ("Piecewise((1, x), (0, True))", "x", "a condition is needed"),
        ("Piecewise(1, x > 0)", "1", "a branch is written"),
        ("1 if x > 0 else 0", "if", "Piecewise"),
        ("a*x.simplify()", ".", "plain names"),
        ("__import__('os')", "'", "no meaning"),
        ("1 + dnorm(x, 0, 1)", "dnorm", r"3 arguments, but is called as dnorm\(x\)"),
        ("besselI(0, x)", "besselI", "order last"),
        ("x!!", "!", "double factorial"),
        ("Sum(x^j, (j, 0, 3)) - j", "j", "not declared"),
        ("Sum(x, (j, 5, 1))", "Sum", "reversed"),
        ("Integral(x, x)", "x)", "definite limits"),
        ("a + x/0", "/", "no value"),
        ("x + sqrt(-1)", "sqrt", "not a real number"),
        ("x + log(-2)", "log", "not a real number"),
        ("x + asin(2)", "asin", "not a real number"),
        ("x + gamma(0)", "gamma", "no value"),
        ("x + lowergamma(0.1, -7)", "lowergamma", "negative"),
        ("oo - oo", "oo", "no value"),
        ("x*I", "I", "not declared"),
        pytest.param("x + " * 100 + "$" + " + x" * 100, "$", "no meaning", id="long"),
    ],
)
def test_an_error_points_at_the_place(text, under, message):
    with pytest.raises(ParseError, match=message) as caught:
        expression(text, NAMES, what="the log density")
    heading, line, caret = str(caught.value).split("\n")
    assert "the log density" in heading
    assert line[caret.index("^") :].startswith(under)


@pytest.mark.parametrize(
    "source",
    [
        *(None, [1], math.nan, sympy.zoo, sympy.I * x, sympy.Symbol("z"), sympy.Function("gamma")(x), sympy.re(x)),
        *(sympy.Matrix([x]), sympy.Integral(x, x), sympy.LambertW(x, -1), sympy.harmonic(x, 2), (x + 1) ** 100_000),
    ],
    ids=str,
)
def test_objects_meet_the_same_checks(source):
    with pytest.raises(ParseError):
        expression(source, NAMES)


def test_every_function_is_documented(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "language.md").read_text(encoding="utf-8")
    words = page.translate(str.maketrans("`(),", "    ")).split()
    assert set(SPELLINGS) - set(words) == set()

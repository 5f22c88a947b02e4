"""Taylor arithmetic against SymPy's own differentiation and evaluation."""

import numpy as np
import pytest
import sympy
from mpmath import mp
from verify.fakes import parse, value

from lawley.density import Quantity
from lawley.errors import ConvergenceError
from lawley.precision import working_precision
from lawley.verify.arrays import Array
from lawley.verify.graph import Reader
from lawley.verify.integrals import scope_at

a, b = sympy.symbols("a b")
OF_ONE = "exp log sin cos tan cot sinh cosh tanh sech asin acos atan asinh atanh gamma loggamma factorial erf erfc Ei"
TEXTS = [f"{name}(a*b)" for name in [*OF_ONE.split(), "LambertW"]] + [
    "a**b/sqrt(a + b)",
    "Abs(a - b)**3",
    "atan2(a, b)",
    "polygamma(1, a*b)",
    "beta(a, b)",
    "binomial(a, b)",
    "besseli(1/3, a*b) + besselj(2, a*b) + besselk(1/3, a*b)",
    "lowergamma(1/3, a*b) + 2*uppergamma(1/3, a*b)",
    "expint(1/3, a*b)",
    "polylog(3, a*b)",
    "zeta(3, a*b)",
]
REWRITTEN = {
    "rf(a, b)": "gamma(a + b)/gamma(a)",
    "ff(a, b)": "gamma(a + 1)/gamma(a - b + 1)",
    "harmonic(a*b)": "polygamma(0, a*b + 1) + EulerGamma",
    "Max(a, b)**2*Min(a, b)": "a*b**2",
    "betainc(a, 1, 0, b)": "b**a/a",
    "betainc_regularized(1, a, 0, b)": "1 - (1 - b)**a",
    "Integral(t**a, (t, a, b))": "(b**(a + 1) - a**(a + 1))/(a + 1)",
    "Integral(exp(-b*t), (t, a, oo))": "exp(-a*b)/b",
    "Sum((a*b)**j, (j, 1, oo))": "1/(1 - a*b) - 1",
}


@pytest.mark.parametrize("text", TEXTS + list(REWRITTEN))
def test_derivatives(text):
    with working_precision(112):
        jet = scope_at({"a": mp.mpf(0.625), "b": mp.mpf(0.75)}, 112, ("a", "b")).jet(Reader()(parse(text)), 4)
    plain = parse((REWRITTEN | {"Abs(a - b)**3": "(b - a)**3"}).get(text, text))
    once = plain.diff(a)
    for found, expected in [
        (jet.value, plain),
        (jet.derivative((0,)), once),
        (jet.derivative((0, 0, 1, 1)), once.diff(a, b, b)),
    ]:
        expected = complex(expected.evalf(20, subs={a: 0.625, b: 0.75}))
        assert complex(found) == pytest.approx(expected, rel=1e-12, abs=1e-18)


def test_zeta():
    with working_precision(112):
        jet = scope_at({"a": mp.mpf(2)}, 112, ("a",)).jet(Reader()(sympy.zeta(a)), 1)
    expected = mp.pi**2 / 6 * (mp.euler + mp.log(2 * mp.pi) - 12 * mp.log(mp.glaisher))
    assert float(jet.derivative((0,))) == pytest.approx(float(expected), rel=1e-13)


def test_unevaluated_derivatives():
    # ∂K_ν(x)/∂ν at ν = 1 is K₀(x)/x.
    shown = sympy.Subs(sympy.Derivative(sympy.besselk(a, b), a), a, 1 / a)
    assert value(Quantity("expression", (shown,)), a=1, b=2) == pytest.approx(float(sympy.besselk(0, 2) / 2), rel=1e-13)


def test_a_shared_subexpression_is_visited_once():
    expression = a
    for _ in range(1500):
        expression = sympy.Mul(sympy.S.Half, sympy.Add(expression, expression, evaluate=False), evaluate=False)
    assert value(Quantity("expression", (expression,)), a=3) == 3


def test_cancellation_is_made_up_for():
    assert value(Quantity("expression", (parse("(exp(a) - 1 - a)/a**2"),)), a=2.0**-200) == 0.5


def test_an_unknown_function_is_refused():
    with pytest.raises(ConvergenceError, match="no rule for airyai"):
        value(Quantity("expression", (sympy.airyai(a),)), a=1)


@pytest.mark.parametrize(
    "index",
    [
        -1,
        (1, 2),
        np.s_[:, 1],
        np.s_[::-1, 1:],
        np.s_[..., 0],
        np.s_[None, 1],
        np.s_[:, [2, 0]],
        np.s_[[0, 1], [2, 0]],
        np.s_[1, None, [2, 0]],
        np.ix_([1], [0, 2]),
        np.ix_([0], []),
        np.array([[True, False, True], [False, True, False]]),
        np.s_[np.int64(1), [True, False, True]],
    ],
    ids=str,
)
def test_indexing_is_numpys(index):
    numbers = np.arange(6).reshape(2, 3)
    assert Array.nested(numbers)[index] == Array.nested(numbers[index])

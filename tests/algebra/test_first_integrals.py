import random

import pytest
import sympy

from lawley.algebra.antiderivative import primitive
from lawley.algebra.convert import Reader, Writer
from lawley.algebra.first_integrals import first_integrals
from lawley.algebra.ring import NoClosedFormError
from lawley.algebra.tidy import field_for
from lawley.density import Range
from lawley.derive.coordinates import are_independent
from lawley.program.symbolic import to_sympy
from lawley.program.translate import translate

t, y, z, a = sympy.symbols("t y z a")
RANGES = dict.fromkeys((t, y, z, a), Range(sympy.S.Zero))
AT = {t: sympy.Rational(7, 10), y: sympy.Rational(13, 10), z: sympy.Rational(9, 4), a: sympy.Rational(5, 3)}


def slope(expression, name):
    """By a difference, so that SymPy need not know what is real."""
    step = sympy.Rational(1, 10**15)
    ends = [expression.subs(AT | {name: AT[name] + side * step}).evalf(50) for side in (1, -1)]
    return float((ends[0] - ends[1]) / (2 * step))


def check_primitive(integrand):
    field = field_for(RANGES)
    (found,) = to_sympy([Writer(field)(primitive(field, Reader(field)(translate(integrand)), "t"))])
    assert slope(found, t) == pytest.approx(float(integrand.subs(AT)), rel=1e-12)


@pytest.mark.parametrize(
    "integrand",
    [
        "1/(t*(t + 1))",
        "(t**3 + a)/((t + a)**2*(2*t + 1))",
        "1/(t**2 + a)",
        "1/(t**2 - 2)",
        "t**2*exp(-a*t)",
        "t*log(t)**2",
        "t*polygamma(1, t)",
        "polygamma(0, 1/t)/t**2",
        "t*cos(t)",
        "1/(exp(t) - 1)",
    ],
)
def test_primitives(integrand):
    check_primitive(sympy.sympify(integrand))


def test_random_rational_functions():
    draw = random.Random(1)
    for _ in range(15):
        below = sympy.prod((t + draw.randint(0, 4)) ** draw.randint(1, 2) for _ in range(2)) * (t**2 + t + 1)
        check_primitive(sum(draw.randint(1, 5) * t**power for power in range(draw.randint(1, 7))) / below)


@pytest.mark.parametrize("integrand", ["exp(t**2)", "1/log(t)", "Abs(t - 1)"])
def test_no_primitive_is_invented(integrand):
    with pytest.raises(NoClosedFormError):
        check_primitive(sympy.sympify(integrand))


def integrals(rates):
    field = field_for(RANGES)
    read, write = Reader(field), Writer(field)
    flow = {name: read(translate(sympy.sympify(rate))) for name, rate in rates.items()}
    found = first_integrals(field, {"t": flow}, lambda found: are_independent(list(map(write, found)), rates, RANGES))
    return to_sympy(list(map(write, found)))


@pytest.mark.parametrize(
    "rates",
    [
        {"y": "y*(1 + y)/(t*(t + a))"},
        {"y": "y + t"},
        {"y": "y/t + t*y**2"},
        {"y": "y*(log(y) + t)"},
        {"y": "y/(t + y**3)"},
        {"y": "(y - t)/(y + 2*t)"},
        {"y": "z/t**2", "z": "z/t"},
        {"y": "y + z", "z": "a*z"},
    ],
    ids=["separable", "linear", "bernoulli", "linear in log", "linear in time", "homogeneous", "triangular", "chain"],
)
def test_first_integrals_are_constant_and_independent(rates):
    found, names = integrals(rates), sympy.symbols(list(rates))
    jacobian = sympy.Matrix([[slope(integral, name) for name in names] for integral in found])
    drift = jacobian * sympy.Matrix([sympy.sympify(rate).subs(AT) for rate in rates.values()])
    assert abs(jacobian.det()) > 1e-4
    assert list(map(float, drift)) == pytest.approx([-slope(integral, t) for integral in found], rel=1e-10)


def test_a_riccati_equation_is_refused():
    with pytest.raises(NoClosedFormError):
        integrals({"y": "y**2 + t"})

"""The field against plain evaluation, on random expressions."""

import random
from fractions import Fraction

import numpy as np
import pytest
import sympy

from lawley.algebra.convert import Reader, Writer
from lawley.algebra.ring import NoClosedFormError
from lawley.algebra.tensors import invert, scaled_inverse
from lawley.algebra.tidy import field_for
from lawley.density import Range
from lawley.language import expression, value_range
from lawley.precision import working_precision
from lawley.program.arithmetic import Balls
from lawley.program.derivative import Differentiator
from lawley.program.graph import call, number, symbol
from lawley.program.symbolic import to_sympy
from lawley.program.translate import translate
from lawley.quadrature.integrate import approximate

RANGES = {
    sympy.Symbol(name): value_range(text, [])
    for name, text in {"a": "(0, oo)", "b": "(-oo, oo)", "p": "(0, 1)"}.items()
}
POINTS = {
    "a": np.array([0.37, 2.9, 1.3, 6.1]),
    "b": np.array([-1.7, 0.6, -0.21, 3.3]),
    "p": np.array([0.11, 0.83, 0.47, 0.3]),
}


def random_node(rng, depth):
    if not depth:
        return rng.choice(
            [*map(symbol, "aabbp"), number(Fraction(rng.randint(1, 5), rng.choice([1, 1, 2]))), call("euler")]
        )
    left, right = random_node(rng, depth - 1), random_node(rng, rng.randrange(depth))
    choices = [left + right, left - right, left * right, left / right] * 3
    choices += [call(name, left) for name in ("exp", "log", "sqrt", "abs", "sin", "cos", "cosh", "erfc", "gamma")]
    choices += [call("polygamma", 0, left) - call("polygamma", 0, left + number(Fraction(1, 2))), left**right]
    choices += [call("besseli", 3, left), call("loggamma", left + 2), call("log", left) - call("log", right)]
    return rng.choice(choices)


def values(nodes):
    with working_precision(300):
        value, error = approximate(nodes, POINTS, Balls(100))
    return np.where(error <= 1e-20 * (1 + abs(value)), value, np.nan)


@pytest.mark.parametrize("seed", range(6))
def test_reading_writing_and_differentiating_keep_the_value(seed):
    rng, compared = random.Random(seed), 0
    for _ in range(120):
        node, field = random_node(rng, 3), field_for(RANGES)
        try:
            with field.budget(300_000):
                element, write = Reader(field)(node), Writer(field)
                forms = [write(element), write(field.diff(element, "a"))]
                sign = field.signs.of(element)
        except NoClosedFormError:
            continue
        plain, slope, written, exact_slope, printed = values(
            [node, Differentiator()(node, "a"), *forms, translate(to_sympy(forms[:1])[0])]
        )
        real = np.isfinite([plain, slope, written, exact_slope, printed]).all(axis=0)
        np.testing.assert_allclose([written[real], printed[real]], [plain[real]] * 2, rtol=1e-12, atol=1e-20)
        np.testing.assert_allclose(exact_slope[real], slope[real], rtol=1e-12, atol=1e-20)
        assert np.all(sign * plain[real] >= 0)
        compared += real.sum()
    assert compared > 200


@pytest.mark.parametrize(
    "zero",
    [
        "cosh(b/2)^2 - (1 + cosh(b))/2",
        "log(a^p*4) - p*log(a) - 2*log(2)",
        "gamma(a + 2) - a*(a + 1)*gamma(a)",
        "trigamma(1/2) - pi^2/2",
        "sin(a + b)^2 + cos(a + b)^2 - 1",
        "sqrt(a^2*b^2) - a*abs(b)",
        "besseli(0, a) - besseli(2, a) - 2*besseli(1, a)/a",
    ],
)
def test_identities_are_seen(zero):
    assert not Reader(field_for(RANGES))(translate(expression(zero, "abp")))


@pytest.mark.parametrize(
    ("text", "sign"), [("1 - p^2", 1), ("exp(-a) - 1", -1), ("a - 100", 0), ("b^2 + a", 1), ("b + 9", 0)]
)
def test_a_sign_is_claimed_only_where_it_is_proved(text, sign):
    field = field_for(RANGES)
    assert field.signs.of(Reader(field)(translate(expression(text, "abp")))) == sign


def test_work_past_the_budget_is_refused_before_it_starts():
    field = field_for({sympy.Symbol(name): Range() for name in "abcdef"})
    with pytest.raises(NoClosedFormError), field.budget(10**6):
        field.sum(map(field.symbol, "abcdef")) ** 200


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_inverses(size):
    root = np.random.default_rng(size).normal(size=(size, size))
    matrix = root @ root.T + np.eye(size)
    inverse, divisor = scaled_inverse(lambda i, j: matrix[i, j], range(size))
    np.testing.assert_allclose(np.reshape(list(inverse.values()), matrix.shape) / divisor, np.linalg.inv(matrix))
    np.testing.assert_allclose(invert(root.tolist()), np.linalg.inv(root))

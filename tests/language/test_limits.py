"""No input hangs, overflows the stack, or escapes as anything but a ParseError."""

import math
import random
import time
from contextlib import contextmanager, suppress

import pytest
import sympy

from lawley.errors import ParseError
from lawley.language import expression, support
from lawley.language.functions import HEADS, SIGNATURES

NAMES = ["x", "y"]
x, y = sympy.symbols(NAMES)
LEAVES = ["x", "y", "x", "y", "0", "1", "2", "-1", "0.5", "-2.5", "24", "100", "999", "1e-9", "1e300", "pi", "e", "oo"]
STRUCTURE = (sympy.Add, sympy.Mul, sympy.Pow, sympy.Piecewise, sympy.Sum, sympy.Integral, sympy.Tuple)
LOGIC = (sympy.Rel, sympy.And, sympy.Or, sympy.Not)
CALLS = [name for name in SIGNATURES if name not in ("Piecewise", "Sum", "Integral")]


@contextmanager
def promptly(text):
    start = time.process_time()
    yield
    assert time.process_time() - start < 3, text[:200]


def nested(pattern, times, core="x"):
    for _ in range(times):
        core = pattern.replace("#", core)
    return core


@pytest.mark.parametrize(
    "text",
    [
        *("9**9**9", "1e999999", "1e-999999", "1e" + "9" * 5000, "9" * 5000, "(x+1)^100000", "((x+1)^999)^999"),
        *("factorial(10^9)", "(10^9)!", "gamma(10^8)", "gamma(10^8 + 1/2)", "loggamma(10^8)", "harmonic(10^7)"),
        *("binomial(10^9, 10^8)", "binomial(x, 10^8)", "polygamma(10^6, x)", "digamma(10^8)", "zeta(10^6)"),
        *("zeta(2, 10^8)", "lowergamma(10^5, x)", "uppergamma(10^5, x)", "expint(-10^5, x)", "rf(x, 10^6)"),
        *("exp(10^9*log(2))", "e^(10^9*log(2))", "exp(x*(10^9*log(2) + 1))", "exp(x*log(2))^(10^9/x)"),
        *("(2^x)^(10^9/x)", "2^(x + 10^9)", "(1e300*x)^9999", "24^0.999999999", "2^0.999999999*12^0.999999999"),
        *("sqrt(10^3000 + 1)", "floor(exp(exp(100)))", "exp(exp(exp(exp(9))))", "pi^pi^pi^pi^pi", "x^" + "9" * 3000),
        *("(1000003*1000033*4)^(577/601)", "polylog(pi, oo)", "besselj(2, oo)", "exp(999!)", "sin(1e999*zeta(3.5))"),
        "besselk(999, 999)",
        "*".join(["1e3000"] * 2000),
        "+".join(f"1/(1e3000 + {k})" for k in range(900)),
        "x+" * 10_001 + "x",
        "-" * 10_000 + "x",
        "not " * 4000 + "x > 0",
        "x^" * 5000 + "x",
        nested("(#)", 61),
        nested("logit(#)", 40),
        nested("2*sin(1 + #)", 40, "1"),
    ],
    ids=lambda text: text[:30],
)
def test_past_a_limit_is_refused_at_once(text):
    with promptly(text), pytest.raises(ParseError, match="limit"):
        expression(text, NAMES)


@pytest.mark.parametrize(
    "text",
    [
        *("binomial(100000, x)*y^x*(1 - y)^(100000 - x)", "1000!", "1e-300*x", "(x/120)^1.2345", "2^0.123456789"),
        *("sqrt(1/(x + y)^9999)", "log(tanh((x + y)^9999))", "log(1 + Sum(1/j^1.01, (j, 1, oo)))", "polylog(2, x)"),
        "+".join(f"log(x + {k})" for k in range(1000)),
        "max(" + ",".join(f"x + {k}*y" for k in range(500)) + ")",
        "Integral(" + "*".join(f"(t > {k})" for k in range(50)) + ", (t, 0, x))",
        *(nested(pattern, 30) for pattern in ("tanh(y + #)", "exp(-#)", "sqrt(1 + #)", "1/(1 + #)", "abs(y - #)")),
        *(nested(pattern, 30) for pattern in ("log(1 + #)", "1 + x*(#)", "Piecewise((#, x > y), (0, True))")),
    ],
    ids=lambda text: text[:30],
)
def test_large_but_honest_text_is_read(text):
    with promptly(text):
        assert expression(text, NAMES).free_symbols <= {x, y}


def test_a_deep_or_shared_sympy_expression_is_refused():
    deep = shared = x
    for _ in range(200):
        deep = sympy.Pow(deep, y, evaluate=False)
    for _ in range(18):
        shared = sympy.Pow(shared, shared, evaluate=False)
    for source in (deep, shared):
        with pytest.raises(ParseError, match="limit"):
            expression(source, NAMES)


def random_formula(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(LEAVES)
    if rng.random() < 0.5:
        operator = rng.choice(["+", "-", "*", "/", "^", "+", "*", "<"])
        return f"({random_formula(rng, depth - 1)}){operator}({random_formula(rng, depth - 1)})"
    name = rng.choice(CALLS)
    return f"{name}({', '.join(random_formula(rng, depth - 1) for _ in range(SIGNATURES[name].fewest))})"


def test_random_formulas_hold_only_known_heads():
    rng, accepted = random.Random(0), 0
    for _ in range(500):
        text = random_formula(rng, 3)
        with promptly(text), suppress(ParseError):
            formula = expression(text, NAMES)
            accepted += 1
            assert not formula.has(sympy.I, sympy.nan, sympy.zoo), text
            for node in sympy.preorder_traversal(formula):
                assert node.is_Atom or isinstance(node, (*STRUCTURE, *LOGIC, *HEADS.values())), text
    assert accepted > 150


def test_random_characters_are_read_or_refused():
    rng, refused = random.Random(1), 0
    pieces = [*"xy012.,()[]{}+-*/^!<>=&|~ ²e\\\0é", "..", "log(", "Sum(", "Piecewise(", " and ", "oo", "True"]
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 7)))
        for read in (expression, lambda source, names: support(f"({source})", "x", names)):
            try:
                read(text, NAMES)
            except ParseError as error:
                refused += 1
                assert str(error).endswith("^")
    assert 0 < refused < 4000


def random_positive(rng, depth):
    """Text and its value at x = 0.7, y = 1.3, computed side by side in floats."""
    if depth == 0:
        return rng.choice([("x", 0.7), ("y", 1.3), ("2", 2.0), ("0.5", 0.5)])
    (left, a), (right, b) = random_positive(rng, depth - 1), random_positive(rng, rng.randrange(depth))
    return rng.choice(
        [
            (f"({left} + {right})", a + b),
            (f"({left}*{right})", a * b),
            (f"({left}/{right})", a / b),
            (f"({left}^-2)", a**-2),
            (f"sqrt({left})", math.sqrt(a)),
            (f"({left}^tanh({right}))", a ** math.tanh(b)),
            (f"exp(atan({left}) - atan({right}))", math.exp(math.atan(a) - math.atan(b))),
            (f"log(2 + {left})", math.log(2 + a)),
        ]
    )


def test_random_formulas_keep_their_value_through_printing():
    rng = random.Random(2)
    for _ in range(60):
        text, expected = random_positive(rng, 4)
        formula = expression(text, NAMES)
        for again in (formula, expression(str(formula), NAMES)):
            assert sympy.lambdify([x, y], again, "math")(0.7, 1.3) == pytest.approx(expected, rel=1e-11), text

import pytest
import sympy
from sympy import S, oo

from lawley.density import Range
from lawley.errors import ParseError
from lawley.language import support, value_range

NAMES = ["x", "m", "xi"]
x, m, xi = sympy.symbols(NAMES)


def integers(low, high):
    return Range(S(low), S(high), low != -oo, high != oo, integer=True)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("(0, oo)", Range(S(0), oo)),
        ("[−∞, inf]", Range(-oo, oo)),
        ("[0, 0.5)", Range(S(0), S.Half, True, False)),
        ("(-pi, pi]", Range(-sympy.pi, sympy.pi, False, True)),
        ("((m + 1)/2, max(m, 1 - x))", Range((m + 1) / 2, sympy.Max(m, 1 - x))),
        ("{0..oo}", integers(0, oo)),
        ("{-oo..-1}", integers(-oo, -1)),
        ("{1...5}", integers(1, 5)),
        ("{0..m - x}", integers(0, m - x)),
        ("{0, 1}", integers(0, 1)),
        ("{3}", integers(3, 3)),
        ("{1, 2, ...}", integers(1, oo)),
        ("{0, 1, …, m}", integers(0, m)),
        ((0.1, "m"), Range(sympy.Rational(1, 10), m)),
        ((0, float("inf")), Range(S(0), oo)),
        (sympy.Interval.Lopen(0, 1), Range(S(0), S(1), False, True)),
        (Range(S(0), S(4), integer=True), integers(0, 4)),
    ],
    ids=str,
)
def test_ranges_are_read_and_print_back(source, expected):
    assert value_range(source, NAMES) == expected
    assert value_range(str(expected), NAMES) == expected
    assert support(source, "y", NAMES) == (expected, sympy.true)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("(1, 0)", "empty"),
        ("(oo, oo)", "empty"),
        ("(m + 1, m)", "empty"),
        ("{3..2}", "empty"),
        ("[1, 1]", "ends are equal"),
        ("{0.5..3}", "must be integers"),
        ("{0, 2}", "consecutive"),
        ("{0, 2, ..., 10}", "consecutive"),
        ("{0, 1, 2, ..., 1}", "consecutive"),
        ("{..., 1}", "consecutive"),
        ("(0, m*oo)", "alone"),
        ("(0, mm)", "not declared"),
        ("positive", "a range is written"),
        ("0..5", "a range is written"),
        ("(0, 1, 2)", "a range is written"),
        ([0, 1], "of type list"),
    ],
    ids=str,
)
def test_bad_ranges_are_refused(source, message):
    with pytest.raises(ParseError, match=message):
        value_range(source, NAMES)


@pytest.mark.parametrize(
    ("source", "extent", "rest"),
    [
        ("x > 0 and 1 + xi*x > 0", "(0, oo)", 1 + xi * x > 0),
        ("(1 + xi*x > 0)", "(-oo, oo)", 1 + xi * x > 0),
        ("0 ≤ x < m", "[0, m)", sympy.true),
        ("-oo < x < oo", "(-oo, oo)", sympy.true),
        ("x >= 1 and x > 0 and x > 1 and x <= 3 and x < 4", "(1, 3]", sympy.true),
        ("x > m and x > 0", "(0, oo)", x > m),
        ("x > x^2 and x != 0.5", "(-oo, oo)", (x > x**2) & sympy.Ne(x, S.Half)),
        ("x < -1 or x > 1", "(-oo, oo)", (x < -1) | (x > 1)),
        ((x > 0) & (x <= m), "(0, m]", sympy.true),
    ],
    ids=str,
)
def test_plain_bounds_go_into_the_range(source, extent, rest):
    assert support(source, "x", ["m", "xi"]) == (value_range(extent, NAMES), rest)


@pytest.mark.parametrize(
    ("source", "message"),
    [("(0, x)", "itself"), ("m > 0", "nothing of x"), ("x > 1 and x < 0", "empty"), ("x > ", "too soon")],
)
def test_bad_supports_are_refused(source, message):
    with pytest.raises(ParseError, match=message):
        support(source, "x", NAMES)

"""Laplace's method is refused wherever one of its conditions fails, and only there."""

from itertools import pairwise

import numpy as np
import pytest

import lawley as lw

REAL, POSITIVE = "(-oo, oo)", "(0, oo)"
PLANE, DISC = {"x": REAL, "y": REAL}, {"x": REAL, "y": "x^2 + y^2 < 1"}


def expand(h, support=REAL, g="1", **options):
    return lw.laplace(h, support if isinstance(support, dict) else {"x": support}, g, **options)


@pytest.mark.parametrize(
    ("h", "support", "g", "reason"),
    [
        ("-x", POSITIVE, "1", "boundary"),
        ("-x^2", "[0, 1]", "1", "boundary"),
        ("-x^2 + x^3", "(-1, 1)", "1", "boundary"),
        ("-x^2 + x^3/10^9", REAL, "1", "boundary"),
        ("-exp(-x)", REAL, "1", "boundary"),
        ("-(x - 2)^2 - y^2", DISC, "1", "boundary"),
        ("-x^2 - y^2 + x^2*y^2/100", PLANE, "1", "boundary"),
        ("-x^4", REAL, "1", "flat"),
        ("5 - (x - 1/3)^6", REAL, "1", "flat"),
        ("-(x - y)^2 - (x + y)^4", PLANE, "1", "flat"),
        ("-(x^2 + y^2 - 1)^2", PLANE, "1", "flat"),
        ("-(x^2 - 1)^2", REAL, "1", "several modes"),
        ("cos(x)", REAL, "1", "several modes"),
        ("-x^2*(x - 1/1000)^2", REAL, "1", "several modes"),
        ("log(exp(-x^2) + exp(-(x - 50)^2))", REAL, "1", "several modes"),
        ("-(x*y - 1)^2 - (x - y)^2", PLANE, "1", "several modes"),
        ("-abs(x)", REAL, "1", "not smooth"),
        ("-x^2 - abs(x)^3", REAL, "1", "not smooth"),
        ("-x^2", REAL, "abs(x)", "not smooth"),
        ("-x^2/(1 + x^2)", REAL, "1", "not integrable"),
        ("-log(log(3 + x^2))", REAL, "1", "not integrable"),
        ("-x^2", REAL, "exp(x^4)", "not integrable"),
        ("-(x - 1)^2", POSITIVE, "1/x", "not integrable"),
        ("-x^2", REAL, "1/(x - 3)", "not integrable near x = 3"),
        ("-x^2", REAL, "1/(x^2 - 10*x + 25)", "not integrable near x = 5"),
        ("-x^2 - y^2", PLANE, "1/((x - 1)^2 + (y - 2)^2)^2", "not integrable near x = 1, y = 2"),
        ("-x^2 - y^2", DISC, "1/(1 - x^2 - y^2)", "not integrable"),
        ("-x^2 - log(abs(x - 5))/1000", REAL, "1", "without bound"),
        ("-(x - y^2)^2 - y^2/(1 + y^2)", PLANE, "1", "ridge"),
        ("-x^2", REAL, "x", "all vanish"),
        ("-x^2 - y^2", PLANE, "sin(x)/x", "0/0"),
    ],
)
def test_refusals(h, support, g, reason):
    with pytest.raises(lw.NonRegularError, match=reason):
        expand(h, support, g)


@pytest.mark.parametrize(
    ("h", "support", "g", "mode"),
    [
        ("-log(1 + x^2)", REAL, "x^4*cos(x)", [0]),
        ("-x^2", REAL, "exp(x^2)/sqrt(abs(x - 3))", [0]),
        ("-x^2/(1 + x^2)", REAL, "1/(1 + x^2)", [0]),
        ("-10^8*(x - 10^6)^2", REAL, "1", [1e6]),
        ("10^12 - (x - 1)^2/10^20", REAL, "1", [1]),
        ("log(x) - 10^9*x", POSITIVE, "1/x^3", [1e-9]),
        ("-x^2/2 + 30*exp(-10^8*(x - 5)^2)", REAL, "1", [5]),
        ("-100*(y - x^2)^2 - (1 - x)^2", PLANE, "1", [1, 1]),
        ("-y^2/2 - x^2*exp(-y)/2", PLANE, "1", [0, 0]),
        ("log(x)/2 + log(y)/3 + log(1 - x - y)/6", {"x": "x > 0", "y": "y > 0 and x + y < 1"}, "1", [1 / 2, 1 / 3]),
    ],
)
def test_awkward_but_regular(h, support, g, mode):
    assert expand(h, support, g, order=1).mode() == pytest.approx(mode, rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(12))
def test_the_highest_of_several_peaks_is_found(seed):
    generator = np.random.default_rng(seed)
    size = 1 + seed % 4
    names = ["x", "y", "z", "w"][:size]
    centres, rates = generator.integers(-40, 40, (4, size)), generator.choice([1, 30, 1000], 4)
    bumps = [" + ".join(f"({x} - ({c}))^2" for x, c in zip(names, row, strict=True)) for row in centres]
    h = " + ".join(f"{k + 5}*exp(-{rate}*({bump}))" for k, (rate, bump) in enumerate(zip(rates, bumps, strict=True)))
    result = expand(f"log({h})", dict.fromkeys(names, REAL), order=0)
    assert result.mode() == pytest.approx(centres[-1], abs=0.05)


@pytest.mark.parametrize(
    ("h", "support", "g", "extent", "good", "bad"),
    [
        ("a*x - (x^2 - 1)^2 - 2", REAL, "1", REAL, -1, 0),
        ("-x^2/2 + a*x^3/10 - x^4", REAL, "1", "(0, 20)", 3, 200**0.5),
        ("-x^2 + (a/20)^3*x^3", "(-1, 1)", "1", POSITIVE, 3, 21),
        ("a*x^2/2 - x^4", REAL, "1", REAL, -1, 0),
        ("-a^2*x^2 - x^4", REAL, "1", REAL, -1, 0),
        ("-a*x^2 - x^4", REAL, "1", "[0, oo)", 1, 0),
        ("-(x - a^2)^2", POSITIVE, "1", REAL, 1, 0),
        ("-(x - 1)^2", POSITIVE, "x^a", REAL, -0.99, -1),
        ("-(x - a)^2", REAL, "abs(x)", REAL, 1, 0),
        ("log(x) - a*x", POSITIVE, "x - 1", POSITIVE, 2, 1),
        ("log(a) - x^2", REAL, "1", REAL, 1, -1),
        ("-sqrt(a)*x^2", REAL, "1", REAL, 1, -1),
    ],
)
def test_each_value_of_a_parameter_is_checked(h, support, g, extent, good, bad):
    result = expand(h, support, g, params={"a": extent})
    for formula in (result.leading, result.approximation, *result.corrections):
        assert np.isfinite(formula(a=good, n=5000))
        for refused in (lambda f: f(a=bad, n=50), lambda f: f(a=[good, bad], n=5000), lambda f: f.subs(a=bad).expr):
            with pytest.raises(lw.LawleyError):
                refused(2 * formula)


@pytest.mark.parametrize(("h", "support"), [("x/1000 - (x^2 - 1)^2", REAL), ("-x^2 + x^3", "(-1, 0.999)")])
def test_a_nearly_equal_peak_holds_back_the_approximation(h, support):
    result = expand(h, support)
    with pytest.raises(lw.NonRegularError, match="second peak"):
        result.approximation(n=400)
    assert result.approximation(n=20000) == pytest.approx(result.leading(n=20000), rel=1e-3)
    assert "second peak" in repr(result)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"h": "-n*x^2", "params": {"n": POSITIVE}}, lw.ModelError, "Rename"),
        ({"h": "-n^2", "support": {"n": REAL}}, lw.ModelError, "Rename"),
        ({"h": "-n*x^2"}, lw.ModelError, "free of n"),
        ({"h": "log(x) - x"}, lw.ModelError, "not a real number"),
        ({"h": "-x^2", "support": "{0..oo}"}, lw.ModelError, "interval"),
        ({"h": "-x^2", "g": "0"}, lw.ModelError, "g is 0"),
        ({"h": "-x^2", "mode": [0, 1]}, lw.ModelError, "one value"),
        ({"h": "-x^2", "order": 21}, lw.ParseError, "from 0 to 20"),
        ({"h": "h(2*x)"}, lw.ParseError, "variables themselves"),
        ({"h": "h(x)", "params": {"h_xx": REAL}}, lw.ModelError, "Rename"),
        ({"h": "h(x, y, z, w)", "support": dict.fromkeys("xyzw", REAL), "order": 20}, lw.ParseError, "limit"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        expand(**arguments)


@pytest.mark.parametrize("seed", range(10))
def test_mirrored_peaks_are_never_taken_for_one(seed):
    """h is even, and higher at some point than at the origin, so its modes come in pairs."""
    generator = np.random.default_rng(seed)
    names = [f"x{i}" for i in range(2 + seed % 5)]
    forms = [
        " + ".join(f"({c})*{x}" for c, x in zip(row, names, strict=True))
        for row in generator.integers(-3, 4, (len(names), len(names))) + 20 * np.eye(len(names), dtype=int)
    ]
    h = f"-(({forms[0]})^2 - {10 ** (seed % 4)})^2 - " + " - ".join(f"cosh({form})" for form in forms[1:])
    with pytest.raises(lw.NonRegularError, match="several modes"):
        expand(h, dict.fromkeys(names, REAL))


@pytest.mark.parametrize(("shift", "sign"), [(0, "-"), (3, "+")])
def test_twin_peaks_among_a_million_lower_ones(shift, sign):
    """Twenty coupled double wells, which are highest when all agree or all alternate."""
    names = [f"x{i}" for i in range(20)]
    moved = [f"({x} - {shift})" for x in names]
    h = "".join(f"-({x}^2 - 1)^2" for x in moved) + "".join(f"-({a} {sign} {b})^2" for a, b in pairwise(moved))
    with pytest.raises(lw.NonRegularError, match="several modes"):
        expand(h, dict.fromkeys(names, REAL), order=0)

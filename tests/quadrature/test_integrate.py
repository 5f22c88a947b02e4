"""Each rule's value, and the honesty of its error, on integrals that are known exactly."""

import mpmath
import numpy as np
import pytest

from lawley.language import expression
from lawley.precision import working_precision
from lawley.program.arithmetic import Balls, Tracked
from lawley.program.region import Axis, Region
from lawley.program.translate import translate
from lawley.quadrature.extended import Extended
from lawley.quadrature.integrate import approximate

# The log density, the ends, whether it is a sum, an integrand, its mean, and the log10 ranges of a and b.
CASES = {
    "normal": ("-log(2*pi*b)/2 - (x - a)^2/(2*b)", "-oo", "oo", False, "x^2", lambda a, b: a**2 + b, (-9, 3), (-4, 40)),
    "gamma": (
        "a*log(b) - loggamma(a) + (a - 1)*log(x) - b*x",
        "0",
        "oo",
        False,
        "x",
        lambda a, b: a / b,
        (-2, 6),
        (-30, 30),
    ),
    "beta": (
        "log(x^(a - 1)*(1 - x)^(b - 1)/beta(a, b))",
        "0",
        "1",
        False,
        "x",
        lambda a, b: a / (a + b),
        (-1, 5),
        (0, 5),
    ),
    "cauchy": (
        "log(b/pi/(b^2 + (x - a)^2))",
        "-oo",
        "oo",
        False,
        "log(abs(x))",
        lambda a, b: mpmath.log(a**2 + b**2) / 2,
        (-3, 3),
        (-3, 3),
    ),
    "mixture": (
        "log(phi(x - a)/4 + 3*phi(x + b)/4)",
        "-oo",
        "oo",
        False,
        "x + b",
        lambda a, b: (a + b) / 4,
        (-1, 4),
        (-1, 4),
    ),
    "poisson": ("x*log(a) - a - log(x!)", "0", "oo", True, "x^2*b", lambda a, b: (a + a**2) * b, (-6, 9), (0, 1)),
    "zeta": (
        "-(1 + a)*log(x) - log(zeta(1 + a))",
        "1",
        "oo",
        True,
        "1/x",
        lambda a, b: mpmath.zeta(2 + a) / mpmath.zeta(1 + a),
        (-1, 1),
        (0, 1),
    ),
}


@pytest.mark.parametrize("arithmetic", [Tracked, Extended, lambda: Balls(60)], ids=["double", "long", "arb"])
@pytest.mark.parametrize("name", CASES)
def test_the_true_value_is_within_the_error(name, arithmetic):
    logpdf, low, high, integer, integrand, mean, *ranges = CASES[name]
    logpdf, low, high, integrand = (translate(expression(text, "xab")) for text in (logpdf, low, high, integrand))
    region = Region([Axis("x", low, high, integer)], logpdf, kinked=[integrand], regular=True)
    rng, arithmetic = np.random.default_rng(1), arithmetic()
    a, b = (10 ** rng.uniform(*extent, 12) for extent in ranges)
    with working_precision(200):
        values, errors = approximate([region.logmass, region.mean(integrand)], {"a": a, "b": b}, arithmetic)
        exact = np.array([[0, mean(*map(mpmath.mpf, point))] for point in zip(a, b, strict=True)], dtype=float).T
    assert not np.any(abs(values - exact) > errors + 3e-16 * abs(exact))
    good = errors < 1e-9 * (abs(exact) + np.array([[1], [0]]))
    assert good.all() if isinstance(arithmetic, Balls) else good.mean() > 0.5

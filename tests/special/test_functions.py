"""Each function's float64 and double-double routines, against Arb: the stated error must be a true bound."""

import numpy as np
import pytest
from flint import arb

from lawley.precision import working_precision
from lawley.program.arithmetic import FLOATS, ROUNDING, Tracked
from lawley.program.doubled import DOUBLED, ROUTINES
from lawley.special.portable.wide import Wide, wide
from lawley.special.table import TABLE, absolute_floor, roundings

COUNT = 60


def spread(low, high):
    return lambda rng: np.exp(rng.uniform(np.log(low), np.log(high), COUNT))


def signed(low, high):
    return lambda rng: spread(low, high)(rng) * rng.choice([-1, 1], COUNT)


def even(low, high):
    return lambda rng: rng.uniform(low, high, COUNT)


def fixed(value):
    return lambda rng: np.float64(value)


CASES = [
    *((name, [signed(1e-12, 300)]) for name in ("exp", "expm1", "sinh", "cosh", "tanh", "abs", "floor", "step")),
    *((name, [signed(1e-9, 1e4)]) for name in ("sin", "cos", "tan", "atan", "asinh")),
    *((name, [spread(1e-200, 1e200)]) for name in ("log", "sqrt", "log1p")),
    *((name, [even(-1, 1)]) for name in ("asin", "acos", "atanh", "log1p")),
    *((name, [even(-6, 24)]) for name in ("erf", "erfc", "gamma", "loggamma", "Ei")),
    *(("polygamma", [fixed(order), x]) for order in range(7) for x in (spread(1e-6, 1e9), even(0.2, 12))),
    *(("besselie", [fixed(order), signed(1e-5, 1e7)]) for order in (0, 1, 2, 5)),
    ("polygamma", [fixed(2), even(-8, 0)]),
    ("pi", []),
    ("euler", []),
    ("erf", [signed(1e-20, 4)]),
    ("acosh", [even(1, 50)]),
    ("pow", [spread(1e-5, 1e5), even(-30, 30)]),
    ("gamma", [spread(1e-9, 160)]),
    ("loggamma", [spread(1e-9, 1e12)]),
    ("zeta", [even(1.001, 15), spread(0.1, 100)]),
    ("besselie", [even(0, 30), spread(1e-3, 1e4)]),
    ("besseli", [even(0, 50), spread(1e-3, 600)]),
    ("besselj", [even(-3, 8), even(0, 12)]),
    ("besselk", [even(-12, 12), spread(1e-3, 300)]),
    ("lowergamma", [spread(0.05, 80), spread(1e-3, 300)]),
    ("uppergamma", [even(-4, 40), spread(1e-3, 300)]),
    ("expint", [fixed(1), spread(1e-6, 300)]),
    ("betainc", [spread(0.1, 30), spread(0.1, 30), even(0, 1)]),
    ("polylog", [even(-2, 4), even(-0.6, 0.8)]),
    ("LambertW", [even(-0.35, 5)]),
    ("LambertW", [spread(1e-9, 1e30)]),
]


def each_case(wanted):
    cases = [(name, makers) for name, makers in CASES if wanted(name)]
    return pytest.mark.parametrize(("name", "makers"), cases, ids=[name for name, _ in cases])


@pytest.fixture(autouse=True)
def quiet_and_precise():
    with np.errstate(all="ignore"), working_precision(1400):
        yield


def draw(makers):
    rng = np.random.default_rng(5)
    return [make(rng) for make in makers]


def exactly(name, arguments):
    return np.array([TABLE[name].ball(*map(arb, point)) for _, *point in np.broadcast(0, *arguments)])


def distance(exact, *parts):
    return np.array([float(abs(x - sum(map(arb, rest))).mid()) for x, *rest in np.broadcast(exact, *parts)])


def test_every_routine_has_a_case():
    assert set(ROUTINES) - {name for name, _ in CASES} == {"inf", "nan", "where"}


@each_case(lambda name: name in ROUTINES)
def test_double_double_balls_hold_the_truth_and_are_tight(name, makers):
    arguments = draw(makers)
    ball, exact = DOUBLED.call(name, *map(wide, arguments)), exactly(name, arguments)
    assert np.all(distance(exact, ball.hi, ball.lo) <= ball.rad)
    assert np.all(ball.rad <= 1e-22 * abs(ball.hi))


@each_case(lambda name: name in ROUTINES and name not in ("pi", "euler", "step", "floor"))
def test_an_argument_s_radius_is_carried(name, makers):
    *others, x = draw(makers)
    for share in (1e-13, 1e-3):
        radius = share * abs(x)
        ball = DOUBLED.call(name, *map(wide, others), Wide(x, 0.0, radius))
        tracked = Tracked()
        rounded = (
            tracked.call(name, *map(tracked.exact, others), tracked.join(x, radius)) if TABLE[name].floats else None
        )
        exact = exactly(name, [*others, x + 0.99 * radius])
        assert not np.any(distance(exact, ball.hi, ball.lo) > ball.rad)
        assert np.isfinite(ball.rad).mean() > 0.5
        assert rounded is None or not np.any(distance(exact, rounded.value) > rounded.error)


@each_case(lambda name: TABLE[name].floats)
def test_float_errors_are_within_the_table_s(name, makers):
    arguments = draw(makers)
    first = arguments[0] if arguments else 0
    value = FLOATS.call(name, *arguments)
    allowed = roundings(name, first) * ROUNDING * (abs(value) + absolute_floor(name, first))
    assert not np.any(distance(exactly(name, arguments), value) > allowed)
    assert np.isfinite(value).mean() > 0.5 or (name, np.all(arguments[-1] < 0)) == ("polygamma", True)


def test_exact_operations_leave_no_radius():
    result = (wide(0.75) * 4.0 - 1.0) / 8.0 - 0.25
    assert (result.hi, result.rad) == (0, 0)


def test_underflow_is_not_taken_for_zero():
    assert (wide(1e-200) * 1e-200).rad > 0
    assert (wide(1e-200) / 1e200).rad > 0

"""Balls in mpmath, which generated Python puts in the place of double-double ones at the hardest points."""

import math
from collections.abc import Callable
from typing import Any

import mpmath

mp = mpmath.mp.clone()


class Ball:
    """A number and a radius. Where nothing is known, both are NaN."""

    __array_ufunc__ = None

    def __init__(self, hi: Any, rad: Any = 0) -> None:
        self.hi, self.rad = mp.mpf(hi), mp.mpf(rad)

    def __neg__(self) -> Any:
        return Ball(-self.hi, self.rad)

    def __add__(self, other: Any) -> Any:
        other = as_ball(other)
        exact = not (self.rad or other.rad) and mp.isint(self.hi) and mp.isint(other.hi)
        return after_rounding(self.hi + other.hi, self.rad + other.rad, exact)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __mul__(self, other: Any) -> Any:
        other = as_ball(other)
        exact = not (self.rad or other.rad) and mp.isint(self.hi) and mp.isint(other.hi)
        return after_rounding(
            self.hi * other.hi, (abs(self.hi) + self.rad) * other.rad + abs(other.hi) * self.rad, exact
        )

    def __truediv__(self, other: Any) -> Any:
        other = as_ball(other)
        least = abs(other.hi) - other.rad
        if not least > 0:
            return Ball(mp.nan, mp.nan)
        value = self.hi / other.hi
        return after_rounding(value, (self.rad + abs(value) * other.rad) / least, False)

    def __rtruediv__(self, other: Any) -> Any:
        return Ball(other) / self

    __radd__, __rmul__ = __add__, __mul__


def as_ball(x: Any) -> Any:
    return x if isinstance(x, Ball) else Ball(x)


def after_rounding(value: Any, radius: Any, whole: bool) -> Any:
    """Arithmetic on whole numbers is exact while they fit."""
    error = mp.ldexp(abs(value), 1 - mp.prec)
    return Ball(value, radius if whole and error < 1 else radius + error)


def on_balls(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of balls, whose radius comes from its values at either end of each argument's."""

    def real(*arguments: Any) -> Any:
        # mpmath's time and memory grow with an argument's exponent.
        if not all(mp.isfinite(x) and (not x or -(10**5) < mp.mag(x) < 2000) for x in arguments):
            return mp.nan
        try:
            value = function(*arguments)
        except (ArithmeticError, ValueError, mp.NoConvergence):
            return mp.nan
        return value if isinstance(value, mp.mpf) else mp.nan

    def ball(*arguments: Any) -> Any:
        balls = [as_ball(x) for x in arguments]
        centres = [x.hi for x in balls]
        value = real(*centres)
        radius = 0 if value == -mp.inf else mp.ldexp(abs(value), 6 - mp.prec)  # the log of zero is exact
        for place, x in enumerate(balls):
            if x.rad > 0.125 * max(abs(x.hi), 1):
                return Ball(mp.nan, mp.nan)
            for end in (x.hi - 2 * x.rad, x.hi + 2 * x.rad) if x.rad else ():
                radius += abs(real(*centres[:place], end, *centres[place + 1 :]) - value)
        return Ball(value, radius)

    return ball


def multiple_precision(functions: dict[str, Callable[..., Any]]) -> dict[str, Any]:
    """What replaces the runtime's own names, so that it runs in mpmath, one lane at a time."""

    def same(x: Any) -> Any:
        return x

    return {name: on_balls(function) for name, function in functions.items()} | {
        "wide": Ball,
        "widen": lambda x, error: Ball(x.hi, x.rad + error),
        "choose": lambda condition, then, otherwise: then if condition else otherwise,
        "wide_total": same,
        "total": same,
        "largest": same,
        "floor": mp.floor,
        "log": lambda x: math.log(x) if x > 0 else -math.inf,
        "exp": mp.exp,
        "power_of_two": lambda exponent: 2.0 ** float(exponent),
        "lanes": lambda start, step, count: [start + step * k for k in range(int(max(count, 0)))],
        "BITS": mp.prec / 3,
    }

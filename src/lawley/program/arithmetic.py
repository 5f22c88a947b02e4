"""The three kinds of number that a program runs on, each scalar or array: plain float64, float64 with a bound on
its error, and Arb balls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from flint import arb, fmpq

from lawley.special.polygamma import polygammas
from lawley.special.table import absolute_floor, derivative, function, roundings, through_arb

ROUNDING = 2.0**-53
UNDERFLOW = 1e-307


def is_exact(value: int | Fraction) -> bool:
    """Whether float64 holds this number exactly."""
    return abs(value.numerator) < 2**53 and value.denominator.bit_count() == 1 and value.denominator < 2**1000


class Floats:
    """Plain float64."""

    def number(self, value: int | Fraction) -> Any:
        return np.float64(float(arb(fmpq(value.numerator, value.denominator))) if not is_exact(value) else value)

    def call(self, name: str, *args: Any) -> Any:
        if name == "where":
            return np.where(np.isnan(args[0]), np.nan, np.where(args[0] > 0, args[1], args[2]))
        row = function(name)
        return row.floats(*args) if row.floats else through_arb(row.ball, *args)

    def polygammas(self, orders: Sequence[int], x: Any) -> list[Any]:
        return polygammas(orders, x)


FLOATS = Floats()


class Approx:
    """A float64 value with a bound on its error, carried forward through each operation."""

    __slots__ = ("error", "size", "value")

    def __init__(self, value: Any, carried: Any, ulps: float = 1) -> None:
        self.value, self.size = value, abs(value)
        self.error = carried + ulps * ROUNDING * self.size if ulps else carried

    def __add__(self, other: Approx) -> Approx:
        return Approx(self.value + other.value, self.error + other.error)

    def __sub__(self, other: Approx) -> Approx:
        return Approx(self.value - other.value, self.error + other.error)

    def __neg__(self) -> Approx:
        return Approx(-self.value, self.error, 0)

    def __mul__(self, other: Approx) -> Approx:
        carried = (self.size + self.error) * other.error + other.size * self.error
        return Approx(self.value * other.value, carried + UNDERFLOW)

    def __truediv__(self, other: Approx) -> Approx:
        value = self.value / other.value
        least = np.maximum(other.size - other.error, 0.0)
        return Approx(value, (self.error + abs(value) * other.error) / least + UNDERFLOW)


class Tracked:
    """Float64 with error bounds. Integrals are refined to `bits`."""

    def __init__(self, bits: int = 46) -> None:
        self.bits, self.diverged = bits, False

    def rough(self) -> Tracked:
        return Tracked(16)

    def number(self, value: int | Fraction) -> Approx:
        return Approx(FLOATS.number(value), 0.0, 0 if is_exact(value) else 1)

    def exact(self, values: Any) -> Approx:
        return Approx(np.asarray(values, dtype=float), 0.0, 0)

    def split(self, x: Approx) -> tuple[Any, Any]:
        """Values and float errors."""
        return x.value, x.error

    def join(self, values: Any, errors: Any) -> Approx:
        return Approx(values, errors, 0)

    def call(self, name: str, *args: Approx) -> Approx:
        values = [arg.value for arg in args]
        value = FLOATS.call(name, *values)
        if name == "where":
            return Approx(value, np.where(values[0] > 0, args[1].error, args[2].error), 0)
        if name in ("step", "floor"):
            gap = args[0].size if name == "step" else abs(values[0] - np.round(values[0]))
            return Approx(np.where((gap <= args[0].error) & (gap > 0), np.nan, value), 0.0, 0)
        return self._bounded(name, value, args)

    def polygammas(self, orders: Sequence[int], x: Approx) -> list[Approx]:
        pairs = zip(orders, polygammas(orders, x.value), strict=True)
        return [self._bounded("polygamma", value, (self.number(order), x)) for order, value in pairs]

    def _bounded(self, name: str, value: Any, args: Sequence[Approx]) -> Approx:
        row, values = function(name), [arg.value for arg in args]
        first = values[0] if args else 0
        ulps = roundings(name, first)
        carried = ulps * ROUNDING * absolute_floor(name, first) + UNDERFLOW
        for index, arg in enumerate(args):
            if not np.any(arg.error):
                continue
            if name in ("abs", "greater"):
                slope: Any = 1.0
            elif name in ("log", "log1p"):
                slope = 1 / np.maximum(abs(arg.value + (name == "log1p")) - arg.error, 0.0)
            elif name == "exp":
                carried = carried + np.where(arg.error < 1, 2 * value * arg.error, np.exp(arg.value + arg.error))
                continue
            elif row.slope and index == len(args) - 1:
                slope = np.where(arg.error <= 0.03 * arg.size, row.slope(value, *values), np.inf)
            else:
                slope = _steepest(name, index, value, values, arg.error)
            carried = carried + 1.5 * abs(slope) * arg.error
        return Approx(value, carried, ulps)


def _steepest(name: str, index: int, value: Any, values: Sequence[Any], error: Any) -> Any:
    """The size of a partial derivative, to within a half, anywhere within the argument's error."""
    size = abs(values[index])
    if name in ("erf", "erfc", "tanh"):  # far out on either side these are flat, however uncertain the argument
        least = np.maximum(size - error, 0.0)
        return np.cosh(least) ** -2.0 if name == "tanh" else 1.2 * np.exp(-least * least)
    if name in ("sin", "cos"):
        return 1.0
    slope = abs(derivative(name, index, FLOATS.call, value, *values))
    # The distance over which the slope changes; for most functions only a cautious one is known.
    reach = 1e-5 * size
    if name in ("sqrt", "loggamma"):
        reach, slope = size, slope + (name == "loggamma") * 2 * error / size
    elif name in ("sinh", "cosh", "expm1"):
        reach, slope = np.maximum(1.0, (name == "expm1") * (-values[0] - 40)), slope + (name == "cosh") * error
    elif name in ("atan", "asinh"):
        reach = 1 + size
    elif name in ("asin", "acos", "acosh", "atanh"):
        reach = abs(1 - size)
    elif name == "tan":
        reach = abs(np.cos(values[0]))
    elif name == "pow":
        reach = size / (1 + abs(values[1])) if index == 0 else 1 / abs(np.log(values[0]))
    return np.where(error <= 0.125 * reach, slope, np.inf)


def _choose(truth: arb, then: arb, otherwise: arb) -> arb:
    return then if truth > 0 else otherwise if truth.is_zero() else arb.nan()


@cache
def _on_balls(name: str, count: int) -> Callable[..., Any]:
    ball = _choose if name == "where" else function(name).ball
    return np.frompyfunc(ball, count, 1) if count else ball


_ball = np.frompyfunc(arb, 1, 1)
_middle = np.frompyfunc(arb.mid, 1, 1)
_radius = np.frompyfunc(lambda x: float(x.rad()) + 5e-324 if not x.is_exact() else 0.0, 1, 1)
_widened = np.frompyfunc(lambda x, error: arb(x) + arb(0, error) if error < np.inf else arb.nan(), 2, 1)


class Balls:
    """Arb balls at the working precision. Integrals are refined to `bits`."""

    def __init__(self, bits: int) -> None:
        self.bits, self.diverged = bits, False

    def rough(self) -> Balls:
        return Balls(16)

    def number(self, value: int | Fraction) -> arb:
        return arb(fmpq(value.numerator, value.denominator))

    def exact(self, values: Any) -> Any:
        return _ball(np.asarray(values, dtype=float))

    def split(self, x: Any) -> tuple[Any, Any]:
        """Midpoints and float radii."""
        return np.asarray(_middle(x), dtype=object), np.asarray(_radius(x), dtype=float)

    def join(self, values: Any, errors: Any) -> Any:
        return _widened(values, errors)

    def call(self, name: str, *args: Any) -> Any:
        return _on_balls(name, len(args))(*args)

    def polygammas(self, orders: Sequence[int], x: Any) -> list[Any]:
        return [self.call("polygamma", arb(order), x) for order in orders]


Bounded = Tracked | Balls

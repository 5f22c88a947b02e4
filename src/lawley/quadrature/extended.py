"""Integrals in the processor's long double, for when float64's error bound is a little too wide.

The bound is about a thousand times the true error, so ordinary points often miss it, and Arb costs thirty times as
much. Errors are linear in the unit of rounding: they are carried in float64's units, and scaled on the way out.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, fmpq

from lawley.precision import working_precision
from lawley.program.arithmetic import Approx, Tracked, is_exact
from lawley.special.table import function

GAIN = max(float(np.finfo(np.longdouble).eps / np.finfo(float).eps), 2.0**-11)
AVAILABLE = GAIN < 1  # on some platforms a long double is a double
_NATIVE = frozenset({"exp", "log", "log1p", "expm1", "sqrt", "pow", "abs", "sin", "cos", "sinh", "cosh", "tanh"})


def _from_ball(ball: arb) -> np.longdouble:
    if ball.rel_accuracy_bits() < 66 or not np.isfinite(high := float(ball)):
        return np.longdouble(np.nan)
    return np.longdouble(high) + float(ball - high)


def _to_ball(value: np.longdouble) -> arb:
    return arb(high := float(value)) + float(value - high)


class Extended(Tracked):
    def __init__(self) -> None:
        super().__init__(53)

    def number(self, value: int | Fraction) -> Approx:
        with working_precision(96):
            rounded = _from_ball(arb(fmpq(value.numerator, value.denominator)))
        return Approx(rounded, 0.0, 0 if is_exact(value) else 2)

    def exact(self, values: Any) -> Approx:
        return Approx(np.asarray(values, dtype=np.longdouble), 0.0, 0)

    def split(self, x: Approx) -> tuple[Any, Any]:
        return x.value, np.asarray(x.error * GAIN, dtype=float)

    def join(self, values: Any, errors: Any) -> Approx:
        return Approx(np.asarray(values, dtype=np.longdouble), errors / GAIN, 0)

    def rough(self) -> Tracked:
        return _Rough()

    def call(self, name: str, *args: Approx) -> Approx:
        if name in _NATIVE or name in ("where", "step", "floor", "inf", "nan"):
            return super().call(name, *args)
        ball = function(name).ball
        with working_precision(128):
            each = np.frompyfunc(lambda _, *values: _from_ball(ball(*map(_to_ball, values))), 1 + len(args), 1)
            value = np.asarray(each(0, *(arg.value for arg in args)), dtype=np.longdouble)
        bound = super().call(name, *(Approx(arg.value.astype(float), arg.error, 0) for arg in args))
        return Approx(value, bound.error, 2)

    def polygammas(self, orders: Sequence[int], x: Approx) -> list[Approx]:
        return [self.call("polygamma", self.number(order), x) for order in orders]

    def rounded(self, x: Approx) -> Approx:
        """As float64, with its true error."""
        value, error = self.split(x)
        return Approx(np.asarray(value, dtype=float), error)


class _Rough(Tracked):
    """Float64, taking long doubles in."""

    def __init__(self) -> None:
        super().__init__(16)

    def join(self, values: Any, errors: Any) -> Approx:
        return Approx(np.asarray(values, dtype=float), errors)

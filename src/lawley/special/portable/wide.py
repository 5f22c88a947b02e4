"""Double-double balls: hi + lo, to about 32 digits, and a radius within which the true value lies.

Every operation adds its own rounding to the radius, and none where it is exact, so a function built from them need
bound only what it truncates. A radius that is infinite or NaN means that nothing is known.
"""

from __future__ import annotations

import numpy as np

from lawley.special.portable.primitives import INF, NAN, Real, Truth, anywhere, fabs, floor, product_error, where

UNIT = 1.2e-16
SMALL = 1e-270  # below this, the low part of a product may underflow
TINY = 1e-302


class Wide:
    __slots__ = ("hi", "lo", "rad")
    __array_ufunc__ = None

    def __init__(self, hi: Real, lo: Real, rad: Real) -> None:
        self.hi, self.lo, self.rad = hi, lo, rad

    def __neg__(self) -> Wide:
        return wide_negative(self)

    def __add__(self, other: Wide | float) -> Wide:
        return wide_add(self, other if isinstance(other, Wide) else wide(other))

    def __sub__(self, other: Wide | float) -> Wide:
        return self + -other

    def __rsub__(self, other: float) -> Wide:
        return -self + other

    def __mul__(self, other: Wide | float) -> Wide:
        return wide_multiply(self, other if isinstance(other, Wide) else wide(other))

    def __truediv__(self, other: Wide | float) -> Wide:
        return wide_divide(self, other if isinstance(other, Wide) else wide(other))

    def __rtruediv__(self, other: float) -> Wide:
        return wide_divide(wide(other), self)

    __radd__, __rmul__ = __add__, __mul__


def wide(x: Real) -> Wide:
    return Wide(np.float64(x), 0.0, 0.0)


def wide_total(x: Wide) -> Wide:
    """The sum over the lanes, in pairs."""
    parts = np.array(np.broadcast_arrays(x.hi, x.lo, x.rad)).reshape(3, -1)
    while parts.shape[1] > 1:
        parts = np.hstack([parts, np.zeros((3, parts.shape[1] % 2))])
        x = Wide(*parts[:, ::2]) + Wide(*parts[:, 1::2])
        parts = np.array([x.hi, x.lo, x.rad])
    return Wide(*parts[:, 0])


def wide_negative(x: Wide) -> Wide:
    return Wide(-x.hi, -x.lo, x.rad)


def wide_add(a: Wide, b: Wide) -> Wide:
    head = a.hi + b.hi
    taken = head - a.hi
    tails = a.lo + b.lo
    tail = ((a.hi - (head - taken)) + (b.hi - taken)) + tails
    hi = head + tail
    return Wide(hi, tail - (hi - head), a.rad + b.rad + UNIT * (fabs(tails) + fabs(tail)))


def wide_subtract(a: Wide, b: Wide) -> Wide:
    return wide_add(a, wide_negative(b))


def wide_multiply(a: Wide, b: Wide) -> Wide:
    head = a.hi * b.hi
    left = a.hi * b.lo
    right = a.lo * b.hi
    tail = product_error(a.hi, b.hi, head) + (left + right)
    rad = magnitude(a) * b.rad + fabs(b.hi) * a.rad + 4.0 * UNIT * (fabs(left) + fabs(right) + fabs(tail))
    if anywhere(fabs(head) < SMALL):
        rad = rad + where((magnitude(a) > 0.0) & (magnitude(b) > 0.0), TINY, 0.0)
    hi = head + tail
    return Wide(hi, tail - (hi - head), rad)


def wide_divide(a: Wide, b: Wide) -> Wide:
    head = a.hi / b.hi
    product = head * b.hi
    excess = head * b.lo
    tail = ((((a.hi - product) - product_error(head, b.hi, product)) + a.lo) - excess) / b.hi
    least = fabs(b.hi) - 1.001 * b.rad
    rad = (a.rad + fabs(head) * b.rad + 4.0 * UNIT * (fabs(a.lo) + fabs(excess))) / least + 4.0 * UNIT * fabs(tail)
    if anywhere((fabs(head) < SMALL) | (fabs(product) < SMALL)):
        rad = rad + where(magnitude(a) > 0.0, TINY + TINY / least, 0.0)
    hi = head + tail
    return Wide(hi, tail - (hi - head), where(least > 0.0, rad, NAN))


def magnitude(x: Wide) -> Real:
    """The most that |x| can be."""
    return fabs(x.hi) + x.rad


def widen(x: Wide, error: Real) -> Wide:
    return Wide(x.hi, x.lo, x.rad + error)


def choose(condition: Truth, then: Wide, otherwise: Wide) -> Wide:
    hi = where(condition, then.hi, otherwise.hi)
    return Wide(hi, where(condition, then.lo, otherwise.lo), where(condition, then.rad, otherwise.rad))


def wide_nan() -> Wide:
    return widen(wide(NAN), NAN)


def wide_inf() -> Wide:
    return wide(INF)


def wide_abs(x: Wide) -> Wide:
    return choose(x.hi < 0.0, -x, x)


def wide_step(x: Wide) -> Wide:
    return choose(x.hi > 2.0 * x.rad, wide(1.0), choose(x.hi <= -2.0 * x.rad, wide(0.0), wide_nan()))


def wide_floor(x: Wide) -> Wide:
    whole = wide(floor(x.hi))
    below = wide_step(whole - x)  # the low part may take x under a whole number
    return choose(fabs(x.hi) < 1e15, whole - below + (1.0 - wide_step(whole + 1.0 - x)), wide_nan())


def wide_where(condition: Wide, then: Wide, otherwise: Wide) -> Wide:
    return choose(condition.hi > 0.5, then, choose(condition.hi < 0.5, otherwise, wide_nan()))


def wide_between(better: Wide, worse: Wide) -> Wide:
    """The better of two estimates, with their difference for its error."""
    return widen(better, magnitude(better - worse))

"""Bessel functions of double-double balls."""

from lawley.special.portable.elementary import wide_exp, wide_pi, wide_pow, wide_sqrt
from lawley.special.portable.gamma import wide_gamma
from lawley.special.portable.incomplete import MOST_TERMS, still_counts, with_rest
from lawley.special.portable.primitives import INF, Truth, anywhere, exp, fabs, floor, sqrt
from lawley.special.portable.wide import Wide, choose, magnitude, wide, wide_abs, wide_nan, widen


def bessel_series(order: Wide, x: Wide, sign: float) -> Wide:
    """I (sign 1) or J (sign -1) of x >= 0, by the power series."""
    square = x * x * (0.25 * sign)
    term = choose(x.hi < 680.0, wide(1.0), wide_nan())
    series = term
    ratio = square
    for n in range(1, MOST_TERMS):
        ratio = square / ((order + n) * n)
        term = term * ratio
        series = series + term
        if not anywhere(still_counts(term, series) | (order.hi + n < 1.0)):
            break
    return with_rest(series, term, magnitude(ratio)) * (wide_pow(x * 0.5, order) / wide_gamma(order + 1.0))


def parity(order: Wide, negative: Truth) -> Wide:
    """(-1)^order where `negative` holds, which needs a whole order; elsewhere 1."""
    half = floor(order.hi * 0.5)
    sign = choose(magnitude(order - 2.0 * half) <= 0.0, wide(1.0), wide_nan())
    sign = choose(magnitude(order - (2.0 * half + 1.0)) <= 0.0, wide(-1.0), sign)
    return choose(negative, sign, wide(1.0))


def is_negative_whole(order: Wide) -> Truth:
    return (order.hi < 0.0) & (magnitude(order - floor(order.hi)) <= 0.0)


def hankel_series(order: Wide, x: Wide) -> Wide:
    """I(order, x) exp(-x) for x above 40 and order^2/2, where the terms fall from the first."""
    term = wide(1.0)
    series = term
    for n in range(1, 80):
        term = term * ((2.0 * n - 1.0) * (2.0 * n - 1.0) - order * order * 4.0) / (x * (8.0 * n))
        series = series + term
        if not anywhere(still_counts(term, series)):
            break
    return widen(series, 100.0 * magnitude(term) + 10.0 * exp(-2.0 * x.hi)) / wide_sqrt(wide_pi() * x * 2.0)


def wide_besselie(order: Wide, x: Wide) -> Wide:
    sign = parity(order, x.hi < 0.0)
    order = choose(is_negative_whole(order), -order, order)
    x = wide_abs(x)
    switch = 40.0 + 0.5 * order.hi * order.hi
    value = wide_nan()
    if anywhere(x.hi > switch):
        value = hankel_series(order, choose(x.hi > switch, x, wide_nan()))
    if anywhere(x.hi <= switch):
        near = choose(x.hi <= switch, x, wide(0.0))
        value = choose(x.hi <= switch, bessel_series(order, near, 1.0) * wide_exp(-near), value)
    return value * sign


def wide_besselj(order: Wide, x: Wide) -> Wide:
    turned = is_negative_whole(order)
    sign = parity(order, x.hi < 0.0) * parity(order, turned)
    return bessel_series(choose(turned, -order, order), wide_abs(x), -1.0) * sign


def wide_besselk(order: Wide, x: Wide) -> Wide:
    """The integral of exp(-x cosh t) cosh(order t) over t > 0, by the trapezoid rule.

    The rule's error squares as its step is halved, so that of every other node bounds it.
    """
    step = wide(0.3 / sqrt(36.0 + fabs(x.hi) + 2.0 * fabs(order.hi)))
    growth = wide_exp(step)
    rise = wide_exp(order * step)
    position = wide(1.0)
    power = wide(1.0)
    series = choose((x.hi > 1e-30) & (x.hi < INF), wide(0.5), wide_nan())
    alternating = series
    term = series
    sign = 1.0
    for _ in range(MOST_TERMS):
        position = position * growth
        power = power * rise
        term = wide_exp(x * (1.0 - (position + 1.0 / position) * 0.5)) * (power + 1.0 / power) * 0.5
        sign = -sign
        series = series + term
        alternating = alternating + term * sign
        going = still_counts(term, series)
        if not anywhere(going):
            break
        growth = choose(going, growth, wide(1.0))  # lanes that have finished stand still, and do not overflow
        rise = choose(going, rise, wide(1.0))
    return widen(series, magnitude(alternating) + MOST_TERMS * magnitude(term)) * step * wide_exp(-x)

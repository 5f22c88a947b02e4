"""Functions of Arb balls that Arb lacks, or defines differently from the table."""

from collections.abc import Callable, Sequence
from itertools import product
from math import comb, prod

import flint
from flint import acb, arb

from lawley.precision import working_precision


def real(value: acb) -> arb:
    return value.real if value.imag.contains(0) else arb.nan()


def step(x: arb) -> arb:
    return arb(1) if x > 0 else arb(0) if x <= 0 else arb.nan()


def log(x: arb) -> arb:
    return arb.neg_inf() if x.is_zero() else x.log()


def loggamma(x: arb) -> arb:
    """log|Gamma(x)|, which is infinite at the poles."""
    if x > 0:
        return x.lgamma()
    return arb.pos_inf() if x.is_integer() else acb(x).lgamma().real


def polygamma(order: arb, x: arb) -> arb:
    return x.digamma() if order.is_zero() else real(acb(x).polygamma(acb(order)))


def scaled_besseli(order: arb, x: arb) -> arb:
    """I(order, x) exp(-|x|)."""
    return x.bessel_i(order, scaled=True) if x > 0 else x.bessel_i(order) * (-abs(x)).exp()


def partial(function: Callable[..., arb], orders: Sequence[int], *arguments: arb) -> arb:
    """A partial derivative that has no closed form, by central differences at enough extra precision.

    Differencing would blow up the arguments' radii, so it is done at their centres and again at their upper ends.
    """
    if not all(argument.is_finite() for argument in arguments):
        return arb.nan()
    bits = flint.ctx.prec

    def difference(point: Sequence[arb]) -> arb:
        widths = [(abs(x) if 0 < abs(x) < 1 else arb(1)).mid() * arb(2) ** (-bits // 2 - 16) for x in point]
        total = arb(0)
        for offsets in product(*(range(order + 1) for order in orders)):
            weight = prod((-1) ** j * comb(order, j) for order, j in zip(orders, offsets, strict=True))
            moves = zip(point, widths, orders, offsets, strict=True)
            total += weight * function(*(x + width * (order - 2 * j) if order else x for x, width, order, j in moves))
        return total / prod((2 * width) ** order for width, order in zip(widths, orders, strict=True))

    with working_precision(bits + 32 + (bits // 2 + 24) * sum(orders)):
        value = difference([argument.mid() for argument in arguments])
        error = abs(value) * arb(2) ** -bits
        if not all(argument.is_exact() for argument in arguments):
            error += 4 * abs(difference([argument.upper() for argument in arguments]) - value)
    return value + arb(0, error.upper()) if error.is_finite() else arb.nan()

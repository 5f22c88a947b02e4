"""Every needed order of the polygamma function of one float64 argument, in one pass.

The recurrence psi_k(x) = psi_k(x + 1) + (-1)^(k+1) k!/x^(k+1) moves the argument up by SHIFT, where the asymptotic
series is good to the last bit. The orders share the reciprocals, which is where the time goes.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from math import factorial
from typing import Any

import flint
import numpy as np

SHIFT = 9
HIGHEST_ORDER = 5  # above it the series at SHIFT turns before it reaches the last bit


@cache
def _series(order: int) -> list[Fraction]:
    """B_2j (2j + k - 1)!/(2j)! for j = 1, 2, ..., until a term at SHIFT is lost in rounding."""
    coefficients: list[Fraction] = []
    while True:
        j = len(coefficients) + 1
        bernoulli = flint.fmpq.bernoulli(2 * j)
        coefficient = Fraction(int(bernoulli.p) * factorial(2 * j + order - 1), int(bernoulli.q) * factorial(2 * j))
        if abs(coefficient) / SHIFT ** (2 * j) < 2e-16 * factorial(max(order - 1, 0)):
            return coefficients
        coefficients.append(coefficient)


@cache
def _float_series(order: int) -> list[float]:
    return [float(coefficient) for coefficient in _series(order)]


def shifted_series(orders: Sequence[int], x: Any, shift: int, log: Callable[[Any], Any]) -> list[Any]:
    """psi_k(x) for each k in `orders`, where x + shift is at least SHIFT. x is an array of floats, or a node."""
    series = _float_series if isinstance(x, np.ndarray) else _series
    top = max(orders)
    sums: dict[int, Any] = dict.fromkeys(orders, 0)
    for step in reversed(range(shift)):  # the small terms first
        power = reciprocal = 1 / (x + step)
        for order in range(top + 1):
            if order:
                power = power * reciprocal
            if order in sums:
                sums[order] += power
    moved = x + shift
    reciprocal = 1 / moved
    square = reciprocal * reciprocal
    power = 1
    for order in range(top + 1):
        if order in sums:
            *lower, last = series(order)
            tail = last * square
            for coefficient in reversed(lower):
                tail += coefficient
                tail *= square
            tail += type(last)(factorial(order)) / 2 * reciprocal
            if order == 0:
                sums[0] = log(moved) - tail - sums[0]
            else:
                tail += factorial(order - 1)
                tail *= power
                tail += factorial(order) * sums[order]
                sums[order] = tail if order % 2 else -tail
        power = power * reciprocal
    return [sums[order] for order in orders]


def polygammas(orders: Sequence[int], x: Any) -> list[Any]:
    """psi_k(x) for each k in `orders`; NaN where x is not positive, which leaves such points to more digits."""
    x = np.asarray(x, dtype=float)
    least = x.min(initial=np.inf)
    if not least > 0:
        x, least = np.where(x > 0, x, np.nan), 0.0
    return shifted_series(orders, x, SHIFT - int(least) if least < SHIFT else 0, np.log)

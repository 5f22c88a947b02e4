"""Every needed order of the polygamma function of one float64 argument, in one pass.

The recurrence psi_k(x) = psi_k(x + 1) + (-1)^(k+1) k!/x^(k+1) moves the argument up by SHIFT, where the asymptotic
series is good to the last bit. The orders share the reciprocals, which is where the time goes.
"""

from collections.abc import Sequence
from functools import cache
from math import factorial
from typing import Any

import flint
import numpy as np

SHIFT = 9
HIGHEST_ORDER = 5  # above it the series at SHIFT turns before it reaches the last bit


@cache
def _series(order: int) -> list[float]:
    """B_2j (2j + k - 1)!/(2j)! for j = 1, 2, ..., until a term at SHIFT is lost in rounding."""
    coefficients: list[float] = []
    while True:
        j = len(coefficients) + 1
        coefficient = float(flint.fmpq.bernoulli(2 * j) * factorial(2 * j + order - 1) / factorial(2 * j))
        if abs(coefficient) / SHIFT ** (2 * j) < 2e-16 * factorial(max(order - 1, 0)):
            return coefficients
        coefficients.append(coefficient)


def polygammas(orders: Sequence[int], x: Any) -> list[Any]:
    """psi_k(x) for each k in `orders`; NaN where x is not positive, which leaves such points to Arb."""
    x = np.asarray(x, dtype=float)
    least = x.min(initial=np.inf)
    if not least > 0:
        x, least = np.where(x > 0, x, np.nan), 0.0
    top = max(orders)
    shift = int(max(0.0, SHIFT - np.floor(least))) if least < SHIFT else 0
    sums: dict[int, Any] = dict.fromkeys(orders, 0.0)
    for step in range(shift):
        power = reciprocal = 1 / (x + step)
        for order in range(top + 1):
            if order:
                power = power * reciprocal
            if order in sums:
                sums[order] += power
    moved = x + shift
    reciprocal = 1 / moved
    square = reciprocal * reciprocal
    power = 1.0
    for order in range(top + 1):
        if order in sums:
            *lower, tail = _series(order)
            tail = tail * square
            for coefficient in reversed(lower):
                tail += coefficient
                tail *= square
            tail += factorial(order) / 2 * reciprocal
            if order == 0:
                sums[0] = np.log(moved) - tail - sums[0]
            else:
                total = (tail + factorial(order - 1)) * power + factorial(order) * sums[order]
                sums[order] = total if order % 2 else -total
        power = power * reciprocal
    return [sums[order] for order in orders]

"""What each language supplies in its own way. These are NumPy's."""

from typing import Any

import numpy as np

Real = Any
Truth = Any

INF = np.inf
NAN = np.nan
fabs = abs
floor = np.floor
sqrt = np.sqrt
exp = np.exp
log = np.log
log1p = np.log1p
sinh = np.sinh
atan = np.arctan


def where(condition: Truth, then: Real, otherwise: Real) -> Real:
    if isinstance(condition, np.ndarray):
        return np.where(condition, then, otherwise)
    return then if condition else otherwise


def anywhere(condition: Truth) -> bool:
    return bool(condition.any() if isinstance(condition, np.ndarray) else condition)


def power_of_two(exponent: Real) -> Real:
    return np.ldexp(1.0, np.clip(np.nan_to_num(exponent), -2000, 2000).astype(np.int32))


def product_error(a: Real, b: Real, product: Real) -> Real:
    """a b - product, exactly, by Dekker's splitting into halves whose products are exact."""
    a_head, b_head = 134217729.0 * a, 134217729.0 * b
    a_head, b_head = a_head - (a_head - a), b_head - (b_head - b)
    a_tail, b_tail = a - a_head, b - b_head
    return ((a_head * b_head - product) + a_head * b_tail + a_tail * b_head) + a_tail * b_tail


def lanes(start: float, step: float, count: float) -> list[Real]:
    """A loop over equally spaced values that NumPy takes in one turn. `total` and `largest` gather its results."""
    return [start + step * np.arange(int(count))] if count >= 1 else []


def total(values: Real) -> Real:
    return np.sum(values)


def largest(values: Real) -> Real:
    return np.max(values)


def row(length: int) -> list[Any]:
    return [None] * length


reals = row

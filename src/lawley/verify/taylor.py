"""Truncated multivariate Taylor series with mpmath coefficients, which is how the check differentiates."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import factorial, inf, prod
from typing import Any

from mpmath import mp

Number = Any  # mpmath's mpf, or an mpc on the way to one
Index = tuple[int, ...]  # positions of parameters in ascending order: (0, 0, 2) is ∂³/∂θ₀²∂θ₂
Terms = dict[Index, Number]


class Undefined(ArithmeticError):
    """An expression has no real value at a point, though it may have a limit there."""


def magnitude(value: Number) -> float:
    """About log₂|value|. Infinities count as 0, since more bits would not improve them."""
    try:
        _, mantissa, exponent, length = value._mpf_
    except AttributeError:
        return max(magnitude(value.real), magnitude(value.imag))
    if mantissa:
        return exponent + length
    return 0 if exponent else -inf


def real(value: Number) -> Number:
    """The value without an imaginary part that is only rounding."""
    if isinstance(value, mp.mpc):
        if magnitude(value.imag) > magnitude(value.real) - mp.prec // 2:
            raise Undefined("a value is not real")
        value = value.real
    if mp.isnan(value):
        raise Undefined("a value is indeterminate")
    return value


class Jet:
    """A value with its non-zero Taylor coefficients. Rounding has moved the value by about 2^(scale − precision)."""

    __slots__ = ("scale", "terms", "value")

    def __init__(self, value: Number, terms: Terms | None = None, scale: float | None = None) -> None:
        self.value = value
        self.terms = terms or {}
        self.scale = magnitude(value) if scale is None else scale

    def derivative(self, index: Index) -> Number:
        return self.terms[index] * multiplicity(index) if index in self.terms else mp.zero


@lru_cache(maxsize=4096)
def multiplicity(index: Index) -> int:
    """The ratio of a derivative to its Taylor coefficient."""
    return prod(map(factorial, Counter(index).values()))


def add(jets: Sequence[Jet]) -> Jet:
    terms: Terms = {}
    for jet in jets:
        for index, coefficient in jet.terms.items():
            terms[index] = terms[index] + coefficient if index in terms else coefficient
    return Jet(mp.fsum([jet.value for jet in jets]), terms, max([jet.scale for jet in jets]))


def multiply(left: Jet, right: Jet, order: int) -> Jet:
    if left.terms and right.terms:
        terms = _convolve({(): left.value, **left.terms}, {(): right.value, **right.terms}, order)
    else:
        factor, varying = (right.value, left.terms) if left.terms else (left.value, right.terms)
        terms = {index: factor * coefficient for index, coefficient in varying.items()}
    scale = -inf
    for first, second in ((left, right), (right, left)):
        if second.value:
            scale = max(scale, first.scale + magnitude(second.value) - 1)
    return Jet(left.value * right.value, terms, scale)


def compose(coefficients: Sequence[Number], inner: Jet, order: int) -> Terms:
    """The terms of Σ cₖ(inner − its value)ᵏ, for k from 1."""
    pairs: dict[Index, list[tuple[Number, Number]]] = {}
    power = inner.terms
    for degree, coefficient in enumerate(coefficients):
        if degree:
            power = _convolve(power, inner.terms, order)
        for index, term in power.items():
            pairs.setdefault(index, []).append((coefficient, term))
    return {index: mp.fdot(products) for index, products in pairs.items()}


def compose_several(coefficients: Terms, inner: Sequence[Jet], order: int) -> Terms:
    """The terms of a series in several arguments, whose indices are positions in `inner`."""
    powers: dict[Index, Terms] = {(): {(): mp.one}}
    terms: Terms = {}
    for positions in sorted(coefficients, key=len):
        powers[positions] = _convolve(powers[positions[:-1]], inner[positions[-1]].terms, order)
        for index, term in powers[positions].items():
            terms[index] = terms.get(index, 0) + coefficients[positions] * term
    return terms


def _convolve(left: Terms, right: Terms, order: int) -> Terms:
    a, b = list(left.values()), list(right.values())
    return {
        index: mp.fdot([(a[i], b[j]) for i, j in pairs]) if len(pairs) > 1 else a[pairs[0][0]] * b[pairs[0][1]]
        for index, pairs in _pairings(tuple(left), tuple(right), order).items()
    }


@lru_cache(maxsize=1024)
def _pairings(left: tuple[Index, ...], right: tuple[Index, ...], order: int) -> dict[Index, list[tuple[int, int]]]:
    """Which terms meet in each term of a product, the constant aside. It is the same at every node of a rule."""
    pairings: dict[Index, list[tuple[int, int]]] = {}
    for i, first in enumerate(left):
        for j, second in enumerate(right):
            if 0 < len(first) + len(second) <= order:
                pairings.setdefault(tuple(sorted(first + second)), []).append((i, j))
    return pairings

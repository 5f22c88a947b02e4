"""The gamma and beta kernels: the mean of any product of their powers and logs, and when it exists.

E[y^s log(y)^i] is the i-th derivative in s of a ratio of gamma functions. One term alone may diverge where a sum of
them does not, so each term is given its analytic continuation, or at a pole its finite part, and existence is decided
from the whole sum's behaviour at each end.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from math import comb, factorial

from lawley.algebra.field import Field
from lawley.algebra.identities import constant_term
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.algebra.series import Series, series_call

DEEPEST_CANCELLATION = 12


@dataclass(frozen=True)
class Term:
    """coefficient * exp(sum of rates times the basis functions) * product of the counted generators to `counts`."""

    coefficient: Element
    rates: tuple[Element, ...]
    counts: tuple[int, ...]


def decompose(element: Element, name: str, basis: Sequence[Element], counted: Sequence[Element]) -> list[Term]:
    """An element as Terms in the variable `name`. The basis functions are monomials."""
    field: Field = element.ring
    generators, coefficients, divisor = field.split(element, name)
    places = {generator.generator: place for place, generator in enumerate(counted)}

    def rates(factor: Element) -> list[Element]:
        key = (factor.key, *(function.key for function in basis))
        if key not in field.rates:
            field.rates[key] = new_rates(factor)
        return field.rates[key]

    def new_rates(factor: Element) -> list[Element]:
        exponent, found = field.call("log", factor), []
        for function in basis:
            slots, parts, rest = field.split(exponent, name)
            powers = tuple(int(function.numerator.degrees()[field.last - index]) for index in slots)
            usable = not rest.denominator and set(function.generators) <= set(slots)
            found.append(parts.get(powers, field.zero) if usable else field.zero)
            exponent = exponent - found[-1] * function
        if exponent:
            raise NoClosedFormError
        return found

    def oriented(factor: Element) -> int:
        if not (sign := field.signs.of(factor)):
            raise NoClosedFormError
        return sign

    shared, sign = [field.zero] * len(basis), 1
    for factor, power in divisor.denominator.items():
        shared = [total - rate * power for total, rate in zip(shared, rates(field.factors[factor]), strict=True)]
        sign *= oriented(field.factors[factor]) ** power
    each = {index: rates(field.generator(index)) for index in generators if index not in places}
    if any(oriented(field.generator(index)) < 0 for index in each):
        raise NoClosedFormError
    terms = []
    for powers, coefficient in coefficients.items():
        present = dict(zip(generators, powers, strict=True))
        total = [field.sum([shared[k], *(each[i][k] * present[i] for i in each)]) for k in range(len(basis))]
        terms.append(Term(coefficient * sign, tuple(total), tuple(present.get(index, 0) for index in places)))  # type: ignore[arg-type]
    return terms


def gamma_series(z: Element) -> Series:
    """Gamma(z + t) as a Laurent series in t."""
    field: Field = z.ring
    t = Series.variable(field)
    if z.rational is not None and z.rational <= 0 and z.rational.denominator == 1:
        return gamma_series(z + 1) / (t + z)

    value = field.call("gamma", z)

    @cache
    def relative(k: int) -> Element:
        terms = (field.call("polygamma", j, z) * relative(k - 1 - j) / factorial(j) for j in range(k))
        return field.sum(terms) / k if k else field.one

    return Series(field, 0, lambda k: relative(k) * value)


def _orders(shape: Element, terms: Sequence[Term], side: int, smooth: Callable[[Term], Series]) -> list[Element]:
    """What must be positive for t^(shape - 1) times the terms to be integrable at t = 0.

    There a term is t^rates[side] log(t)^counts[side] times its `smooth` part. Only terms with equal logs and with
    powers a whole number apart can cancel.
    """
    field: Field = shape.ring
    classes: dict[tuple, list[tuple[int, Element, Term]]] = {}
    for term in terms:
        whole = constant_term(field, term.rates[side]) // 1
        rest = term.rates[side] - whole
        classes.setdefault((rest.key, term.counts[side]), []).append((whole, rest, term))
    found = []
    for members in classes.values():
        least = min(whole for whole, _, _ in members)
        order = shape + members[0][1] + least
        expansions = [
            (whole - least, term.coefficient, cache(lambda term=term: smooth(term))) for whole, _, term in members
        ]
        for k in range(DEEPEST_CANCELLATION):
            if field.signs.of(order) > 0 or field.sum(
                c * series()[k - lag] for lag, c, series in expansions if lag <= k
            ):
                break
            order += 1
        found.append(order)
    return found


class GammaKernel:
    """y^(shape - 1) exp(-y) on the positive numbers."""

    def __init__(self, name: str, shape: Element) -> None:
        self.name, self.shapes, self.field = name, (shape,), shape.ring
        self._y = self.field.symbol(name)
        self._log = self.field.call("log", self._y)
        self._series: dict[tuple, Series] = {}

    @cached_property
    def logpdf(self) -> Element:
        return (self.shapes[0] - 1) * self._log - self._y - self.field.call("loggamma", *self.shapes)

    def conditions(self, element: Element) -> list[Element]:
        terms = decompose(element, self.name, [self._log, self._y], [self._log])
        t = Series.variable(self.field)
        at_zero = _orders(self.shapes[0], terms, 0, lambda term: series_call(self.field, "exp", t * term.rates[1]))
        return at_zero + [1 - term.rates[1] for term in terms if term.rates[1]]

    def mean(self, element: Element) -> Element:
        terms = decompose(element, self.name, [self._log, self._y], [self._log])
        return self.field.sum(term.coefficient * self._moment(term) for term in terms)

    def _moment(self, term: Term) -> Element:
        (power, rate), (logs,) = term.rates, term.counts
        field, key = self.field, (power.key, rate.key)
        if key not in self._series:
            z, divisor = self.shapes[0] + power, field.call("gamma", *self.shapes)
            series = gamma_series(z) * (1 / divisor)
            if rate:
                logs_series = series_call(field, "exp", Series.variable(field) * -field.call("log", 1 - rate))
                series = series * field.call("pow", 1 - rate, -z) * logs_series
            self._series[key] = series
        return self._series[key][logs] * factorial(logs)


class BetaKernel:
    """y^(a - 1) (1 - y)^(b - 1) between 0 and 1."""

    def __init__(self, name: str, a: Element, b: Element) -> None:
        self.name, self.shapes, self.field = name, (a, b), a.ring
        y = self.field.symbol(name)
        self._logs = [self.field.call("log", y), self.field.call("log", 1 - y)]
        self._series: dict[tuple, Series] = {}
        self._moments: dict[tuple, Element] = {}

    @cached_property
    def logpdf(self) -> Element:
        (a, b), call = self.shapes, self.field.call
        constant = call("loggamma", a) + call("loggamma", b) - call("loggamma", a + b)
        return (a - 1) * self._logs[0] + (b - 1) * self._logs[1] - constant

    def conditions(self, element: Element) -> list[Element]:
        field = self.field
        terms = decompose(element, self.name, self._logs, self._logs)
        log = Series(field, 1, lambda k: field.number(Fraction(-1, k)))

        def smooth(term: Term, other: int) -> Series:
            series = series_call(field, "exp", log * term.rates[other])
            for _ in range(term.counts[other]):
                series = series * log
            return series

        at_zero = _orders(self.shapes[0], terms, 0, lambda term: smooth(term, 1))
        return at_zero + _orders(self.shapes[1], terms, 1, lambda term: smooth(term, 0))

    def mean(self, element: Element) -> Element:
        terms = decompose(element, self.name, self._logs, self._logs)
        return self.field.sum(term.coefficient * self._moment(term) for term in terms)

    def _ratio(self, shape: Element, shift: Element, *, inverted: bool = False) -> Series:
        key = (shape.key, shift.key, inverted)
        if key not in self._series:
            series = gamma_series(shape + shift) * (1 / self.field.call("gamma", shape))
            self._series[key] = 1 / series if inverted else series
        return self._series[key]

    def _moment(self, term: Term) -> Element:
        """i! j! times the coefficient of s^i t^j in B(a + p + s, b + q + t)/B(a, b)."""
        (p, q), (i, j) = term.rates, term.counts
        key, (a, b) = (p.key, q.key, i, j), self.shapes
        if key not in self._moments:
            left, right, below = self._ratio(a, p), self._ratio(b, q), self._ratio(a + b, p + q, inverted=True)
            self._moments[key] = (factorial(i) * factorial(j)) * self.field.sum(
                left[i - m] * right[j - n] * below[m + n] * comb(m + n, m)
                for m in range(i - left.low + 1)
                for n in range(j - right.low + 1)
            )
        return self._moments[key]

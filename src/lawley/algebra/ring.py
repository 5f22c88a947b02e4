"""Rational functions over the rationals: a flint polynomial over a product of irreducible polynomials.

Generators are added as they are needed. A later one is more significant in the monomial order, so dividing by a
relation such as r^2 - p lowers the degree in r.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from math import comb, gcd, lcm
from typing import Any

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx
from flint.utils.flint_exceptions import DomainError as InexactDivision

Denominator = dict[int, int]  # the power of each of the ring's factors
MOST_GENERATORS = 384
LARGEST_FACTORED = 1500
OVERHEAD = 60  # what any operation costs, in products of two terms


class NoClosedFormError(Exception):
    """The algebra cannot do this, or not within its budget. The caller gives way to numbers."""


class OverBudgetError(NoClosedFormError):
    pass


class Ring:
    def __init__(self) -> None:
        self.count = 0
        self._left = float("inf")
        self._resize(16)
        self.factors: list[Element] = []
        self._factor_numbers: dict[str, int] = {}
        self._factorizations: dict[str, tuple[fmpq, Denominator]] = {}
        self._relations: dict[int, tuple[int, Element]] = {}
        self._radicands: dict[int, Element] = {}
        self.zero, self.one = self.number(0), self.number(1)

    def _resize(self, size: int) -> None:
        self.context = fmpq_mpoly_ctx.get(tuple(f"g{index}" for index in reversed(range(size))), "lex")
        self.last = size - 1

    def new_generator(self) -> int:
        if self.count > self.last:
            if self.count >= MOST_GENERATORS:
                raise NoClosedFormError
            self._resize(self.count * 3 // 2)
        self.count += 1
        return self.count - 1

    def generator(self, index: int) -> Element:
        return Element(self, self.context.gen(self.last - index), {})

    def relate(self, index: int, degree: int, value: Element, *, radical: bool) -> None:
        """Declare generator^degree = value. A radical is also kept out of denominators."""
        relation = self.generator(index).numerator ** degree - value.numerator
        self._relations[index] = degree, Element(self, relation, {})
        if radical:
            self._radicands[index] = value

    def number(self, value: int | Fraction | fmpq) -> Element:
        value = fmpq(value.numerator, value.denominator) if isinstance(value, Fraction) else value
        return Element(self, self.context.constant(value), {})

    @contextmanager
    def budget(self, work: int) -> Iterator[None]:
        """Allow this much work, apart from any budget outside. flint cannot be interrupted, so each product's size is
        charged beforehand."""
        outer, self._left = self._left, work
        try:
            yield
        finally:
            self._left = outer

    def charge(self, work: int) -> None:
        if work + OVERHEAD > self._left:
            raise OverBudgetError
        self._left -= work + OVERHEAD

    def times(self, a: fmpq_mpoly, b: fmpq_mpoly) -> fmpq_mpoly:
        self.charge(len(a) * len(b))
        return a * b

    def raised(self, base: fmpq_mpoly, exponent: int) -> fmpq_mpoly:
        if exponent == 1:
            return base
        terms = len(base)
        if not terms:
            return base
        self.charge(terms * min(comb(terms + exponent - 1, exponent), (terms * exponent) ** 2) + exponent)
        return base**exponent

    def expand(self, numerator: fmpq_mpoly, powers: Iterable[tuple[int, int]]) -> fmpq_mpoly:
        for factor, power in powers:
            if power:
                numerator = self.times(numerator, self.raised(self.factors[factor].numerator, power))
        return numerator

    def cancel(self, numerator: fmpq_mpoly, denominator: Denominator) -> tuple[fmpq_mpoly, Denominator]:
        if numerator.is_zero():
            return numerator, {}
        if not denominator or numerator.is_constant():
            return numerator, denominator
        left, common = {}, None
        for factor, power in denominator.items():
            divisor = self.factors[factor].numerator
            if len(divisor) == 1:  # a generator, whose power can be read off without a trial
                common = common or numerator.term_content().degrees()
                if times := min(power, int(common[self.last - self.factors[factor].generators[0]])):
                    numerator = numerator / divisor**times
                if power > times:
                    left[factor] = power - times
                continue
            while power and len(divisor) <= 2 * len(numerator):
                self.charge(len(numerator))
                try:
                    numerator = numerator / divisor
                except InexactDivision:
                    break
                power -= 1
            if power:
                left[factor] = power
        return numerator, left

    def reduce(self, numerator: fmpq_mpoly) -> fmpq_mpoly | None:
        """The numerator with the relations applied, or None if none applies."""
        if not self._relations:
            return None
        degrees, changed = numerator.degrees(), False
        for index, (degree, relation) in reversed(self._relations.items()):
            if degrees[self.last - index] >= degree:
                steps = int(degrees[self.last - index]) // degree
                self.charge(len(numerator) * (len(relation.numerator) - 1) ** min(steps, 6) * steps)
                numerator, changed = numerator % relation.numerator, True
                degrees = numerator.degrees()
        return numerator if changed else None

    def normal(self, numerator: fmpq_mpoly, denominator: Denominator) -> Element:
        reduced = self.reduce(numerator)
        return Element(self, *self.cancel(numerator if reduced is None else reduced, denominator))

    def sum(self, terms: Iterable[Element]) -> Element:
        terms = [term for term in terms if term]
        if len(terms) < 2:
            return terms[0] if terms else self.zero
        common: Denominator = {}
        for term in terms:
            for factor, power in term.denominator.items():
                if power > common.get(factor, 0):
                    common[factor] = power
        total = self.zero.numerator
        for term in terms:
            own = term.denominator
            missing = [] if own == common else [(factor, n - own.get(factor, 0)) for factor, n in common.items()]
            total = total + self.expand(term.numerator, missing)
        self.charge(len(total))
        return self.normal(total, common)

    def factorize(self, polynomial: fmpq_mpoly) -> tuple[fmpq, Denominator]:
        """A number, and the powers of irreducible factors. A very large polynomial is taken as irreducible."""
        if polynomial.is_zero():
            raise NoClosedFormError
        key = str(polynomial)
        if key not in self._factorizations:
            if key in self._factor_numbers:
                return fmpq(1), {self._factor_numbers[key]: 1}
            monomial = polynomial.term_content()
            rest = polynomial / monomial
            found = [(self.context.gen(place), int(power)) for place, power in enumerate(monomial.degrees()) if power]
            if rest.is_constant():
                content = rest.leading_coefficient()
            elif rest.total_degree() == 1:
                content = _content(rest)
                found.append((rest / content, 1))
            elif len(rest) > LARGEST_FACTORED or rest.total_degree() > 200:
                content, found = fmpq(1), [*found, (rest, 1)]
            else:
                self.charge(1000 + 40 * len(rest))
                content, others = rest.factor()
                found += others
            self._factorizations[key] = content, {self._factor_number(factor): int(n) for factor, n in found}
        return self._factorizations[key]

    def _factor_number(self, factor: fmpq_mpoly) -> int:
        number = self._factor_numbers.setdefault(str(factor), len(self.factors))
        if number == len(self.factors):
            self.factors.append(Element(self, factor, {}))
        return number

    def reciprocal(self, element: Element) -> Element:
        if not element:
            raise NoClosedFormError
        content, powers = self.factorize(element.numerator)
        radicals = {f: n for f, n in powers.items() if self.factors[f].generator in self._radicands}
        numerator = self.expand(self.context.constant(1 / content), element.denominator.items())
        result = self.normal(numerator, {f: n for f, n in powers.items() if f not in radicals})
        for factor, power in radicals.items():
            radical = self.factors[factor]
            index = radical.generators[0]
            result = result * (radical ** (self._relations[index][0] - 1) / self._radicands[index]) ** power
        return result

    def collect(self, polynomial: fmpq_mpoly, generators: Sequence[int]) -> dict[tuple[int, ...], fmpq_mpoly]:
        """The polynomial's coefficients, by the exponents of the given generators."""
        groups: dict[tuple[int, ...], fmpq_mpoly] = {(): polynomial}
        for index in generators:
            variable, split = self.context.gen(self.last - index), {}
            for exponents, rest in groups.items():
                power = 0
                while not rest.is_zero():
                    self.charge(len(rest))
                    rest, coefficient = divmod(rest, variable)
                    if not coefficient.is_zero():
                        split[*exponents, power] = coefficient
                    power += 1
            groups = split
        return groups


def _content(polynomial: fmpq_mpoly) -> fmpq:
    """What leaves whole, coprime coefficients and a positive leading one, as in flint's factors."""
    coefficients = polynomial.coeffs()
    content = fmpq(gcd(*(int(c.p) for c in coefficients)), lcm(*(int(c.q) for c in coefficients)))
    return content if coefficients[0] > 0 else -content


class Element:
    """numerator / product of the ring's factors to the powers in `denominator`, in lowest terms."""

    __slots__ = ("_generators", "_key", "_numerator", "denominator", "ring")

    def __init__(self, ring: Any, numerator: fmpq_mpoly, denominator: Denominator) -> None:
        self.ring, self._numerator, self.denominator = ring, numerator, denominator
        self._generators: tuple[int, ...] | None = None
        self._key: tuple | None = None

    @property
    def numerator(self) -> fmpq_mpoly:
        if self._numerator.context() is not self.ring.context:
            self._numerator = self._numerator.project_to_context(self.ring.context)
        return self._numerator

    @property
    def generators(self) -> tuple[int, ...]:
        """Those that occur, in order."""
        if self._generators is None:
            found = {self.ring.last - place for place, degree in enumerate(self.numerator.degrees()) if degree > 0}
            for factor in self.denominator:
                found.update(self.ring.factors[factor].generators)
            self._generators = tuple(sorted(found))
        return self._generators

    @property
    def generator(self) -> int | None:
        """Which generator this is, if it is one."""
        numerator = self.numerator
        bare = len(numerator) == 1 and numerator.total_degree() == 1 and numerator.leading_coefficient() == 1
        return self.generators[0] if bare and not self.denominator else None

    @property
    def rational(self) -> Fraction | None:
        """Which number this is, if it is one."""
        if self.denominator or not self._numerator.is_constant():
            return None
        value = self._numerator.leading_coefficient() if self else fmpq(0)
        return Fraction(int(value.p), int(value.q))

    @property
    def key(self) -> tuple:
        if self._key is None:
            self._key = str(self._numerator), *sorted(self.denominator.items())
        return self._key

    @property
    def size(self) -> int:
        return len(self._numerator) + sum(len(self.ring.factors[factor].numerator) for factor in self.denominator)

    def factorize(self) -> tuple[Fraction, list[tuple[Element, int]]]:
        """A number, and irreducible polynomials with their signed powers."""
        content, above = self.ring.factorize(self.numerator)
        powers = [*above.items(), *((factor, -power) for factor, power in self.denominator.items())]
        return Fraction(int(content.p), int(content.q)), [(self.ring.factors[f], power) for f, power in powers]

    def _lift(self, other: Scalar) -> Element:
        return other if isinstance(other, Element) else self.ring.number(other)

    def __bool__(self) -> bool:
        return not self._numerator.is_zero()

    def __neg__(self) -> Element:
        return Element(self.ring, -self._numerator, self.denominator)

    def __add__(self, other: Scalar) -> Element:
        return self.ring.sum((self, self._lift(other)))

    def __sub__(self, other: Scalar) -> Element:
        return self + -other

    def __rsub__(self, other: Scalar) -> Element:
        return -self + other

    def __mul__(self, other: Scalar) -> Element:
        ring = self.ring
        if not (self and other):
            return ring.zero
        if not isinstance(other, Element):
            return Element(ring, self._numerator * fmpq(other.numerator, other.denominator), self.denominator)
        a, below_b = ring.cancel(self.numerator, other.denominator)
        b, below_a = ring.cancel(other.numerator, self.denominator)
        below = {**below_a, **{factor: power + below_a.get(factor, 0) for factor, power in below_b.items()}}
        numerator = ring.times(a, b)
        reduced = ring.reduce(numerator)
        return Element(ring, numerator, below) if reduced is None else Element(ring, *ring.cancel(reduced, below))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Scalar) -> Element:
        return self * (self.ring.reciprocal(other) if isinstance(other, Element) else 1 / Fraction(other))

    def __rtruediv__(self, other: Scalar) -> Element:
        return self.ring.reciprocal(self) * other

    def __pow__(self, exponent: int) -> Element:
        if exponent < 2:
            return self.ring.reciprocal(self) ** -exponent if exponent < 0 else self if exponent else self.ring.one
        below = {factor: power * exponent for factor, power in self.denominator.items()}
        return self.ring.normal(self.ring.raised(self.numerator, exponent), below)

    def __repr__(self) -> str:
        below = "".join(f"/({self.ring.factors[f].numerator})^{power}" for f, power in self.denominator.items())
        return f"({self._numerator}){below}"


Scalar = Element | int | Fraction

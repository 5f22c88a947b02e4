"""The exponential-family route, which integrates nothing.

Take the combinations T = c + A score of 1 and the scores that are free of the parameters. Since the score has mean
zero, E[T] = c, and for any g free of the parameters E[T g] = c E[g] + A dE[g]/dtheta. That gives every moment of T.
In a full family the T span all the log density's derivatives; otherwise, as in the negative binomial, some of them.
The route trusts that the density has mass 1 and that its support stands still.
"""

from collections.abc import Sequence
from itertools import product
from math import ceil

from lawley.algebra.field import Field, Substitution
from lawley.algebra.ring import Element, NoClosedFormError

Monomial = tuple[tuple[int, int], ...]  # generators and their powers, which may be negative
Vector = dict[Monomial | str | None, Element]  # a function of the variables; under str keys its A, under None its c
Polynomial = dict[tuple[int, ...], Element]  # the coefficient of each product of statistics
MOST_SPECIAL_VALUES = 24
HIGHEST_DEGREE = 24


class ExponentialFamily:
    def __init__(
        self, field: Field, logpdf: Element, variables: Sequence[str], params: Sequence[str], least: dict[str, int]
    ) -> None:
        """`least` has the first value of each integer variable for which that is a number."""
        self.field, self._variables, self._params, self._least = field, variables, params, least
        for index in (index for name in variables for index in field.nested(logpdf, name)):
            atom = field.atoms[index]
            if atom.kind in ("sign", "step", "floor") and not atom.symbols.isdisjoint(params):
                raise NoClosedFormError
        scores = {name: with_deltas(field, field.diff(logpdf, name), least) for name in params}
        divisors = {name: field.split(score, *variables)[2] for name, score in scores.items()}
        scores = {name: score for name, score in scores.items() if not field.holding(divisors[name], *params)}
        powers: dict[int, int] = {}
        for name in scores:
            for factor, power in divisors[name].denominator.items():
                if field.factors[factor].generator is None:
                    powers[factor] = max(power, powers.get(factor, 0))
        self._multiplier = Element(field, field.expand(field.one.numerator, powers.items()), {})
        rows = [self._vector(field.one) | {None: field.one}]
        rows += [self._vector(score) | {name: field.one} for name, score in scores.items()]
        self._statistics = {pivot: row for pivot, row in self._echelon(rows).items() if self._is_fixed(row)}
        if len(self._statistics) < 2:
            raise NoClosedFormError
        self._pivots = list(self._statistics)
        self._functions: dict[Monomial, Vector] = {
            pivot: {key: value for key, value in row.items() if isinstance(key, tuple)}
            for pivot, row in self._statistics.items()
        }
        self._moments: Polynomial = {(): field.one}

    def _vector(self, element: Element) -> Vector:
        field = self.field
        generators, coefficients, divisor = field.split(element * self._multiplier, *self._variables)
        below = {field.factors[factor].generator: -power for factor, power in divisor.denominator.items()}
        if None in below:
            raise NoClosedFormError
        vector: Vector = {}
        for powers, coefficient in coefficients.items():
            vector[_times(tuple(zip(generators, powers, strict=True)), tuple(below.items()))] = coefficient
        return vector

    def _moves(self, monomial: Monomial) -> bool:
        return any(not self.field.atoms[index].symbols.isdisjoint(self._params) for index, _ in monomial)

    def _is_fixed(self, row: Vector) -> bool:
        parts = ((key, value) for key, value in row.items() if isinstance(key, tuple))
        return not any(self._moves(key) or self.field.holding(value, *self._params) for key, value in parts)

    def _echelon(self, rows: list[Vector]) -> dict[Monomial, Vector]:
        """The reduced row echelon form, in which what depends on the parameters is eliminated first."""
        done: dict[Monomial, Vector] = {}
        for row in rows:
            for pivot, other in done.items():
                row = _eliminate(row, pivot, other)
            monomials = [key for key in row if isinstance(key, tuple)]
            if monomials:
                pivot = max(monomials, key=lambda monomial: (self._moves(monomial), monomial))
                scale = 1 / row[pivot]
                row = {key: value * scale for key, value in row.items()}
                done = {key: _eliminate(other, pivot, row) for key, other in done.items()} | {pivot: row}
        return done

    def _polynomial(self, element: Element) -> Polynomial:
        """An element in terms of the statistics."""
        vector = self._vector(with_deltas(self.field, element, self._least))
        result: Polynomial = {}
        for place, pivot in enumerate(self._pivots):
            if pivot in vector:
                result[(place,) if pivot or self._multiplier.rational is None else ()] = vector[pivot]
                vector = _eliminate(vector, pivot, self._functions[pivot])
        for key, coefficient in vector.items():
            if isinstance(key, tuple):
                if self._multiplier.rational is None or self.field.holding(coefficient, *self._variables):
                    raise NoClosedFormError
                result[self._factorize(key)] = coefficient
        return result

    def _factorize(self, monomial: Monomial) -> tuple[int, ...]:
        """A product of statistics that equals the monomial."""
        simple = [(place, key) for place, key in enumerate(self._pivots) if key and len(self._functions[key]) == 1]
        found: dict[Monomial, tuple[int, ...]] = {monomial: ()}
        for _ in range(HIGHEST_DEGREE):
            found = {
                rest: (*places, place)
                for (left, places), (place, pivot) in product(found.items(), simple)
                if _degree(rest := _times(left, tuple((index, -power) for index, power in pivot))) < _degree(left)
            }
            self.field.charge(100 * len(found))
            if () in found:
                return tuple(sorted(found[()]))
        raise NoClosedFormError

    def _moment(self, places: tuple[int, ...]) -> Element:
        if places not in self._moments:
            rest, row = self._moment(places[1:]), self._statistics[self._pivots[places[0]]]
            terms = [row[name] * self.field.diff(rest, name) for name in self._params if name in row and places[1:]]
            self._moments[places] = self.field.sum([*terms, row.get(None, self.field.zero) * rest])
        return self._moments[places]

    def mean(self, factors: Sequence[Element]) -> Element:
        """The mean of a product."""
        field = self.field
        total: Polynomial = {(): field.one}
        for factor in factors:
            terms: dict[tuple[int, ...], list[Element]] = {}
            for (left, a), (right, b) in product(total.items(), self._polynomial(factor).items()):
                terms.setdefault(tuple(sorted(left + right)), []).append(a * b)
            total = {places: field.sum(parts) for places, parts in terms.items()}
        return field.sum(coefficient * self._moment(places) for places, coefficient in total.items() if coefficient)


def with_deltas(field: Field, element: Element, first: dict[str, int]) -> Element:
    """Write a piecewise function of an integer as its last piece plus a correction at each earlier value."""
    for name, least in first.items():
        last, steps = least, {}
        for index in field.nested(element, name):
            atom = field.atoms[index]
            line = field.coefficients(atom.args[0], name) if atom.kind == "step" else None
            if line and len(line) == 2 and line[0].rational is not None and line[1].rational is not None:
                steps[index] = field.number(int(line[1].rational > 0))
                last = max(last, ceil(-line[0].rational / line[1].rational))
        if not steps:
            continue
        if last - least > MOST_SPECIAL_VALUES:
            raise NoClosedFormError
        general, corrections = Substitution(field, {name: field.symbol(name)}, steps)(element), []
        for value in range(least, last + 1):
            at = Substitution(field, {name: value})
            if correction := at(element - general):
                corrections.append(field.call("delta", field.symbol(name) - value) * correction)
        element = general + field.sum(corrections)
    return element


def _times(a: Monomial, b: tuple) -> Monomial:
    powers = dict(a)
    for index, power in b:
        powers[index] = powers.get(index, 0) + power
    return tuple(sorted((index, power) for index, power in powers.items() if power))


def _degree(monomial: Monomial) -> int:
    return sum(abs(power) for _, power in monomial)


def _eliminate(row: Vector, pivot: Monomial, other: Vector) -> Vector:
    if pivot not in row:
        return row
    multiple = row[pivot]
    changed = {key: row[key] - value * multiple if key in row else -value * multiple for key, value in other.items()}
    return {key: value for key, value in (row | changed).items() if value}

"""Linear algebra on functions: which elements are combinations of others, with coefficients free of some symbols."""

from collections.abc import Sequence
from typing import Any

from lawley.algebra.field import Field
from lawley.algebra.ring import Element
from lawley.algebra.tensors import Matrix, summed

Combination = dict[int, Element]  # the coefficient of each element, by its place


def combinations_of(field: Field, elements: Sequence[Element], names: Sequence[str]) -> list[Combination]:
    """Each element in terms of the independent ones before it. One that is independent of them is {its place: 1}.

    >>> field = Field()
    >>> x = field.symbol("x")
    >>> found = combinations_of(field, [field.one, x / (1 + x), 1 / (1 + x)], ["x"])
    >>> {place: int(weight.rational) for place, weight in sorted(found[2].items())}
    {0: 1, 1: -1}
    """
    common: dict[int, int] = {}
    for element in elements:
        for factor, power in element.denominator.items():
            if field.holding(field.factors[factor], *names):
                common[factor] = max(power, common.get(factor, 0))
    multiple = Element(field, field.expand(field.one.numerator, common.items()), {})
    pivots: list[tuple[tuple, dict, Combination]] = []
    result = []
    for place, element in enumerate(elements):
        generators, coefficients, _ = field.split(element * multiple, *names)
        vector = {
            tuple((index, power) for index, power in zip(generators, powers, strict=True) if power): coefficient
            for powers, coefficient in coefficients.items()
        }
        removed: Combination = {}
        for pivot, row, weights in pivots:
            if pivot in vector:
                ratio = vector[pivot] / row[pivot]
                vector, removed = _plus(vector, row, -ratio), _plus(removed, weights, ratio)
        if vector:
            simplest = min(vector, key=lambda monomial: vector[monomial].size)
            pivots.append((simplest, vector, _plus({place: field.one}, removed, -field.one)))
        result.append({place: field.one} if vector else removed)
    return result


def _plus(a: dict, b: dict, weight: Element) -> dict:
    changed = {key: a[key] + value * weight if key in a else value * weight for key, value in b.items()}
    return {key: value for key, value in (a | changed).items() if value}


def relations(field: Field, elements: Sequence[Element], names: Sequence[str]) -> list[Combination]:
    """A basis of the combinations that vanish."""
    found = combinations_of(field, elements, names)
    return [_plus({place: field.one}, own, -field.one) for place, own in enumerate(found) if place not in own]


def terms_in(field: Field, element: Element, names: Sequence[str]) -> list[tuple[Element, Element]]:
    """Pairs of a coefficient free of the names and a monomial in what holds them, over their common divisor."""
    generators, coefficients, divisor = field.split(element, *names)
    terms = []
    for powers in sorted(coefficients, key=lambda powers: (sum(powers), [-power for power in powers])):
        monomial = divisor
        for index, power in zip(generators, powers, strict=True):
            monomial = monomial * field.generator(index) ** power
        terms.append((coefficients[powers], monomial))
    return terms


def folded(
    field: Field, terms: Sequence[tuple[Element, Element]], names: Sequence[str]
) -> tuple[Element, list[tuple[Element, Element]]]:
    """Rewrite the sum of a*b over pairs as c + the sum of a*b with 1 and the b independent functions of the names."""
    functions = [field.one, *(b for _, b in terms)]
    totals: Combination = {}
    for (a, _), weights in zip(terms, combinations_of(field, functions, names)[1:], strict=True):
        totals = _plus(totals, weights, a)
    return totals.pop(0, field.zero), [(totals[place], functions[place]) for place in sorted(totals)]


def determinant(matrix: Matrix) -> Any:
    """Of elements or nodes, by minors, which divides by nothing."""
    minors: dict[frozenset[int], Any] = {frozenset(): 1}
    for row in matrix:
        terms: dict[frozenset[int], list] = {}
        for used, minor in minors.items():
            for column, entry in enumerate(row):
                if entry and column not in used:
                    sign = (-1) ** sum(other > column for other in used)
                    terms.setdefault(used | {column}, []).append(entry * minor * sign)
        minors = {used: value for used, parts in terms.items() if (value := summed(parts))}
    return minors.get(frozenset(range(len(matrix))), 0)

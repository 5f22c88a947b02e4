"""From elements that must be positive to the few inequalities that say the same."""

from collections.abc import Iterable

import sympy

from lawley.algebra.convert import Writer
from lawley.algebra.field import Field
from lawley.algebra.ring import Element
from lawley.program.symbolic import to_sympy


class DivergentError(Exception):
    """An expectation is infinite for every value of the symbols."""


def _open_part(field: Field, element: Element) -> Element:
    """The element without its factors of known sign."""
    if not element:
        raise DivergentError
    content, factors = element.factorize()
    result = field.number(1 if content > 0 else -1)
    for factor, power in factors:
        if power % 2:
            result *= field.signs.of_factor(factor) or factor
    if result.rational == -1:
        raise DivergentError
    return result


def _implies(field: Field, a: Element, b: Element) -> bool:
    """Whether b exceeds a positive multiple of a, tried with the multiples that cancel one term."""
    ours, theirs = a.numerator.to_dict(), b.numerator.to_dict()
    multiples = {theirs[powers] / value for powers, value in ours.items() if powers in theirs}
    return any(field.signs.of(b - a * field.number(multiple)) > 0 for multiple in multiples if multiple > 0)


def simplify(field: Field, positive: Iterable[Element]) -> list[Element]:
    parts = [_open_part(field, element) for element in {element.key: element for element in positive}.values()]
    kept: list[Element] = []
    for part in {part.key: part for part in parts if part.rational is None}.values():
        if not any(_implies(field, other, part) for other in kept):
            kept = [other for other in kept if not _implies(field, part, other)] + [part]
    return kept


def inequality(write: Writer, positive: Element) -> sympy.Basic:
    """As a bound on its symbol where it is linear in just one; otherwise with the positive terms on the left."""
    field = write.field
    names = field.symbols(positive)
    line = field.coefficients(positive, *names) if len(names) == 1 else None
    if line and len(line) == 2 and field.signs.of(line[1]):
        relation = sympy.Gt if field.signs.of(line[1]) > 0 else sympy.Lt
        return relation(sympy.Symbol(*names), to_sympy([write(-line[0] / line[1])])[0], evaluate=False)
    terms = sympy.Add.make_args(to_sympy([write(positive)])[0])
    right = [term for term in terms if term.could_extract_minus_sign()] if len(terms) > 1 else []
    return sympy.Gt(sympy.Add(*(term for term in terms if term not in right)), -sympy.Add(*right), evaluate=False)

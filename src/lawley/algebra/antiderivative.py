"""Antiderivatives by inspection: guess from the integrand's own parts, and check by differentiating."""

from collections.abc import Iterator
from contextlib import suppress

from lawley.algebra.convert import Reader
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.program.graph import Node, terms_of, walk


def antiderivative(read: Reader, integrand: Node, name: str) -> Element:
    """Of a sum of terms that are each u' times a power, the exponential or the reciprocal of some part u."""
    field = read.field
    read(integrand, asserting=True)
    parts = [read(node) for node in walk([integrand], lambda node: name not in node.symbols) if name in node.symbols]
    if any(
        field.atoms[index].kind in ("sign", "step", "floor") for part in parts for index in field.holding(part, name)
    ):
        raise NoClosedFormError  # a guess could be right on each piece, and jump between them
    parts = list({part.key: part for part in [field.symbol(name), *parts]}.values())

    def one(term: Element) -> Element:
        for guess in _guesses(term, parts, name):
            with suppress(NoClosedFormError):
                if not field.holding(multiple := term / field.diff(guess, name), name):
                    return multiple * guess
        raise NoClosedFormError

    with suppress(NoClosedFormError):
        return field.sum(one(read(term)) for term in terms_of(integrand))
    with suppress(NoClosedFormError):
        return one(read(integrand))
    generators, coefficients, divisor = field.split(read(integrand), name)
    terms = []
    for powers, term in coefficients.items():
        for index, power in zip(generators, powers, strict=True):
            term = term * field.generator(index) ** power
        terms.append(one(term * divisor))
    return field.sum(terms)


def _guesses(term: Element, parts: list[Element], name: str) -> Iterator[Element]:
    field = term.ring
    for part in parts:
        if slope := field.diff(part, name):
            yield term * part / slope
            yield term / slope
            yield field.call("log", part)

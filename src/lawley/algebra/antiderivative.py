"""Antiderivatives by inspection: guess from the integrand's own parts, and check by differentiating."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from math import prod

from lawley.algebra.convert import Reader
from lawley.algebra.field import Field
from lawley.algebra.linear import combinations_of, terms_in
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.program.graph import Node, terms_of, walk

MOST_TRIAL_TERMS = 120


def antiderivative(read: Reader, integrand: Node, name: str) -> Element:
    """As `primitive`, but guessing from the parts and terms as they were written."""
    field = read.field
    read(integrand, asserting=True)
    parts = [read(node) for node in walk([integrand], lambda node: name not in node.symbols) if name in node.symbols]
    _refuse_pieces(field, parts, name)
    with suppress(NoClosedFormError):
        return field.sum(_by_inspection(read(term), parts, name) for term in terms_of(integrand))
    return primitive(field, read(integrand), name, parts)


def primitive(field: Field, integrand: Element, name: str, parts: Sequence[Element] = ()) -> Element:
    """An element whose derivative is the integrand. Logs are of absolute values.

    >>> field = Field()
    >>> x = field.symbol("x")
    >>> found = primitive(field, 1 / (x * (x + 1)), "x")
    >>> bool(found - field.call("log", x / (x + 1)))
    False
    """
    if not field.holding(integrand, name):
        return integrand * field.symbol(name)
    own = [field.generator(index) for index in field.holding(integrand, name)]
    own += [field.factors[f] for f in integrand.denominator if field.holding(field.factors[f], name)]
    parts = [*parts, *own]
    _refuse_pieces(field, parts, name)
    with suppress(NoClosedFormError):
        return _by_inspection(integrand, parts, name)
    with suppress(NoClosedFormError):
        return _by_trial_terms(field, integrand, name)
    return field.sum(a * _by_inspection(b, parts, name) for a, b in terms_in(field, integrand, [name]))


def _refuse_pieces(field: Field, parts: Sequence[Element], name: str) -> None:
    """A guess could be right on each piece, and jump between them."""
    if any(field.atoms[i].kind in ("sign", "step", "floor") for part in parts for i in field.holding(part, name)):
        raise NoClosedFormError


def _by_inspection(term: Element, parts: Sequence[Element], name: str) -> Element:
    """Of u' times a power, the exponential or the reciprocal of some part u."""
    field = term.ring
    for guess in _guesses(term, list({part.key: part for part in [field.symbol(name), *parts]}.values()), name):
        with suppress(NoClosedFormError):
            if not field.holding(multiple := term / field.diff(guess, name), name):
                return multiple * guess
    raise NoClosedFormError


def _guesses(term: Element, parts: list[Element], name: str) -> Iterator[Element]:
    field = term.ring
    for part in parts:
        if slope := field.diff(part, name):
            yield term * part / slope
            yield term / slope
            yield field.call("log", part)


def _by_trial_terms(field: Field, integrand: Element, name: str) -> Element:
    """Undetermined coefficients. This covers partial fractions, and integration by parts."""
    trials = [*_logarithmic_terms(field, integrand, name), *_rational_terms(field, integrand, name)]
    if len(trials) > MOST_TRIAL_TERMS:
        raise NoClosedFormError
    weights = combinations_of(field, [*(field.diff(trial, name) for trial in trials), integrand], [name])[-1]
    if len(trials) in weights:
        raise NoClosedFormError
    return field.sum(trials[place] * weight for place, weight in weights.items())


def _logarithmic_terms(field: Field, integrand: Element, name: str) -> Iterator[Element]:
    """What each pole contributes: a log, and for a quadratic with no real root an arctangent."""
    for factor in (field.factors[number] for number in integrand.denominator):
        if field.holding(factor, name):
            yield field.call("log", factor)
            if (quadratic := field.coefficients(factor, name)) and len(quadratic) == 3:
                c, b, a = quadratic
                slope, gap = field.diff(factor, name), 4 * a * c - b**2
                root = field.call("sqrt", gap)
                if field.signs.of(gap) > 0:
                    yield field.call("atan", slope / root)
                elif field.signs.of(gap) < 0:
                    yield field.call("log", (slope - root) / (slope + root))


def _rational_terms(field: Field, integrand: Element, name: str) -> Iterator[Element]:
    """Monomials up to one degree higher, over poles of one order lower."""
    x = field.symbol(name)
    generators, coefficients, divisor = field.split(integrand, name)
    kinds = [field.atoms[index].kind for index in generators]
    lowered = field.one
    for number, power in divisor.denominator.items():
        atom = field.atom_of(field.factors[number])
        lowered = lowered / field.factors[number] ** (power if atom and atom.kind == "exp" else power - 1)
    tops = [max(column) + (kind == "log") for kind, column in zip(kinds, zip(*coefficients, strict=True), strict=True)]
    others = [
        (field.generator(i), top) for i, kind, top in zip(generators, kinds, tops, strict=True) if kind != "symbol"
    ]
    degree = 1 + sum(top for kind, top in zip(kinds, tops, strict=True) if kind == "symbol")
    antecedents = [field.one]
    for index in generators:
        atom = field.atoms[index]
        if atom.kind == "polygamma":
            antecedents += [field.call("polygamma", k, atom.args[1]) for k in range(int(atom.args[0].rational or 0))]
            antecedents.append(field.call("loggamma", atom.args[1]))
        elif atom.kind in ("sin", "cos"):
            antecedents.append(field.call("cos" if atom.kind == "sin" else "sin", atom.args[0]))
    if prod(top + 1 for _, top in others) * (degree + 1) > MOST_TRIAL_TERMS:
        raise NoClosedFormError
    powers = product(*([base**power for power in range(top + 1)] for base, top in others))
    for monomial in [*(prod(choice, start=field.one) for choice in powers), *antecedents[1:]]:
        yield from (monomial * lowered * x**power for power in range(degree + 1))

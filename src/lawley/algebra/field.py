"""The differential field: the ring, with an atom behind each generator, and differentiation."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lawley.algebra import identities
from lawley.algebra.ring import Element, NoClosedFormError, Ring, Scalar
from lawley.algebra.signs import Signs
from lawley.special.table import derivative, function


@dataclass(frozen=True)
class Atom:
    """A symbol (`data` is its name), or a function of elements.

    Beside the table's functions there are "root" (of a positive polynomial; `data` is the degree), "sign" and
    "delta" (1 where an integer is 0). "log" is that of the absolute value, so it splits over any product.
    """

    kind: str
    args: tuple[Element, ...]
    data: Any
    symbols: frozenset[str]


class Field(Ring):
    """Atoms are treated as independent. Where two are not, a zero may go unnoticed, but no identity is invented."""

    def __init__(self) -> None:
        super().__init__()
        self.atoms: list[Atom] = []
        self.signs = Signs(self)
        self.continuous: set[str] = set()  # random variables, whose ties have no probability
        self.whole: set[str] = set()  # symbols that take whole values
        self.representatives: dict[tuple, Element] = {}
        self.rates: dict[tuple, list[Element]] = {}  # of a factor's log, in the basis functions of a kernel
        self._atom_elements: dict[tuple, Element] = {}
        self._slopes: dict[tuple, Element] = {}

    def atom(self, kind: str, *args: Element, data: Any = None) -> Element:
        key = (kind, data, *(arg.key for arg in args))
        if key not in self._atom_elements:
            index = self.new_generator()
            symbols = frozenset([data]) if kind == "symbol" else frozenset().union(*map(self.symbols, args))
            self.atoms.append(Atom(kind, args, data, symbols))
            element = self._atom_elements[key] = self.generator(index)
            if kind in ("root", "sign"):
                self.relate(index, data or 2, args[0] if kind == "root" else self.one, radical=True)
            elif kind == "step":
                self.relate(index, 2, element, radical=False)
        return self._atom_elements[key]

    def has_atom(self, kind: str, arg: Element) -> bool:
        return (kind, None, arg.key) in self._atom_elements

    def symbol(self, name: str) -> Element:
        return self.atom("symbol", data=name)

    def atom_of(self, element: Element) -> Atom | None:
        index = element.generator
        return None if index is None else self.atoms[index]

    def symbols(self, element: Element) -> frozenset[str]:
        return frozenset().union(*(self.atoms[index].symbols for index in element.generators))

    def holding(self, element: Element, *names: str) -> list[int]:
        """The element's generators that depend on any of the names."""
        return [index for index in element.generators if not self.atoms[index].symbols.isdisjoint(names)]

    def may_be_whole(self, exponent: Element) -> bool:
        """Whether a power with this exponent can be real for a negative base."""
        atoms = [self.atoms[index] for index in exponent.generators]
        return bool(atoms) and all(
            a.kind in ("floor", "step", "sign", "delta") or a.symbols <= self.whole for a in atoms
        )

    def nested(self, element: Element, name: str) -> list[int]:
        """The generators that depend on the name, in the element or at any depth inside its atoms."""
        found: dict[int, None] = {}
        pending = self.holding(element, name)
        while pending:
            index = pending.pop()
            if index not in found:
                found[index] = None
                pending += [inner for arg in self.atoms[index].args for inner in self.holding(arg, name)]
        return list(found)

    def call(self, name: str, *operands: Scalar) -> Element:
        """A function of the table, reduced to as few atoms as the identities allow."""
        args = [operand if isinstance(operand, Element) else self.number(operand) for operand in operands]
        if name in ("inf", "nan"):
            raise NoClosedFormError
        if name in identities.RULES:
            return identities.RULES[name](self, *args)
        elementary = function(name).elementary
        return elementary(self.call, *args) if elementary else self.atom(name, *args)

    def diff(self, element: Element, name: str) -> Element:
        terms = []
        numerator = element.numerator
        for index in self.holding(element, name):
            slope = self._atom_slope(index, name)
            part = element.numerator.derivative(self.last - index)
            if slope and not part.is_zero():
                terms.append(Element(self, part, {}) * slope)
        if element.denominator:
            relative = self.sum(self._log_slope(factor, name) * -power for factor, power in element.denominator.items())
            terms.append(Element(self, numerator, {}) * relative)
            return self.sum(terms) * Element(self, self.one.numerator, element.denominator)
        return self.sum(terms)

    def _log_slope(self, factor: int, name: str) -> Element:
        key = ("factor", factor, name)
        if key not in self._slopes:
            self._slopes[key] = self.diff(self.factors[factor], name) * Element(self, self.one.numerator, {factor: 1})
        return self._slopes[key]

    def _atom_slope(self, index: int, name: str) -> Element:
        if (index, name) not in self._slopes:
            atom, value = self.atoms[index], self.generator(index)
            inner = [self.diff(arg, name) for arg in atom.args]
            if atom.kind in ("symbol", "sign", "delta"):
                slope = self.one if atom.kind == "symbol" else self.zero
            elif atom.kind == "root":
                slope = value * inner[0] / (atom.args[0] * atom.data)
            else:
                moving = [(place, rate) for place, rate in enumerate(inner) if rate]
                slope = self.sum(rate * derivative(atom.kind, i, self.call, value, *atom.args) for i, rate in moving)
            self._slopes[index, name] = slope
        return self._slopes[index, name]

    def split(self, element: Element, *names: str) -> tuple[list[int], dict[tuple[int, ...], Element], Element]:
        """Write an element as a sum of monomials in the generators that hold the names, over a divisor that does.

        Returns those generators, the coefficient of each tuple of exponents, and the divisor's reciprocal.
        """
        moving = {f: power for f, power in element.denominator.items() if self.holding(self.factors[f], *names)}
        fixed = {f: power for f, power in element.denominator.items() if f not in moving}
        generators = self.holding(Element(self, element.numerator, {}), *names)
        groups = self.collect(element.numerator, generators) if element else {}
        coefficients = {powers: Element(self, *self.cancel(part, fixed)) for powers, part in groups.items()}
        return generators, coefficients, Element(self, self.one.numerator, moving)

    def coefficients(self, element: Element, name: str) -> list[Element] | None:
        """Those of a polynomial in one symbol, lowest first; None if it is not one."""
        if any(self.atoms[index].kind != "symbol" for index in self.holding(element, name)):
            return None
        _, groups, divisor = self.split(element, name)
        if divisor.denominator:
            return None
        by_degree = {sum(powers): coefficient for powers, coefficient in groups.items()}
        return [by_degree.get(degree, self.zero) for degree in range(max(by_degree, default=0) + 1)]


class Substitution:
    """Puts elements in place of symbols, inside atoms too. `atoms` gives some generators' images outright."""

    def __init__(self, field: Field, values: Mapping[str, Scalar], atoms: Mapping[int, Element] | None = None) -> None:
        self.field, self.values = field, values
        self._powers: dict[tuple[int, int], Element] = {(index, 1): image for index, image in (atoms or {}).items()}
        self._reciprocals: dict[int, Element] = {}

    def __call__(self, element: Element) -> Element:
        field = self.field
        if not field.holding(element, *self.values):
            return element
        generators, coefficients, divisor = field.split(element, *self.values)
        result = self._horner(generators, coefficients)
        for factor, power in divisor.denominator.items():
            if factor not in self._reciprocals:
                self._reciprocals[factor] = 1 / self(field.factors[factor])
            result = result * self._reciprocals[factor] ** power
        return result

    def _horner(self, generators: list[int], coefficients: dict[tuple[int, ...], Element]) -> Element:
        if not generators:
            return coefficients.get((), self.field.zero)
        groups: dict[int, dict] = {}
        for (*rest, power), coefficient in coefficients.items():
            groups.setdefault(power, {})[tuple(rest)] = coefficient
        # An atom whose multiplier vanishes is not looked at: it may be undefined off its own piece.
        parts = ((self._horner(generators[:-1], group), power) for power, group in groups.items())
        return self.field.sum(part * self._power(generators[-1], n) if n else part for part, n in parts if part)

    def _power(self, index: int, power: int) -> Element:
        if (index, power) not in self._powers:
            self._powers[index, power] = self._image(index) if power == 1 else self._power(index, 1) ** power
        return self._powers[index, power]

    def _image(self, index: int) -> Element:
        field, atom = self.field, self.field.atoms[index]
        if atom.kind == "symbol":
            return field.one * self.values[atom.data]
        args = [self(arg) for arg in atom.args]
        if atom.kind == "root":
            return field.call("pow", args[0], field.one / atom.data)
        return field.call(atom.kind, *args)

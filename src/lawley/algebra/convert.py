"""Between program nodes and field elements."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import combinations
from math import prod

from lawley.algebra.field import Field
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.program.graph import ARITHMETIC, INTEGRALS, ONE, Node, call, number, product, symbol, total, walk
from lawley.program.symbolic import tree_sizes

LARGEST_FACTORED = 300
LARGEST_APART = 60


class Reader:
    """Nodes to elements. `given` nodes have set values."""

    def __init__(self, field: Field, given: dict[Node, Element] | None = None) -> None:
        self.field = field
        self._done: dict[Node, Element] = dict(given or {})

    def __call__(self, output: Node, *, asserting: bool = False) -> Element:
        """With `asserting`, whatever has its log or a power taken is henceforth known to be positive."""
        done = self._done
        for node in walk([output], lambda node: node in done or node.op == "where" or node.op in INTEGRALS):
            if node not in done:
                done[node] = self._read(node, asserting)
        return done[output]

    def alias(self, node: Node, element: Element) -> None:
        self._done[node] = element

    def _read(self, node: Node, asserting: bool) -> Element:
        field = self.field
        if node.op in INTEGRALS:
            raise NoClosedFormError
        if node.op == "where":
            truth = self(node.args[0])
            if truth.rational is not None:
                return self(node.args[1 if truth else 2])
            return truth * self(node.args[1]) + (1 - truth) * self(node.args[2])
        args = [self._done[arg] for arg in node.args]
        if node.op in ARITHMETIC:
            return ARITHMETIC[node.op](*args)
        if node.op in ("symbol", "number"):
            return field.symbol(node.data) if node.op == "symbol" else field.number(node.data)
        if asserting and (
            node.op in ("log", "log1p", "sqrt") or (node.op == "pow" and not field.may_be_whole(args[1]))
        ):
            field.signs.assume(args[0] + 1 if node.op == "log1p" else args[0])
        return field.call(node.op, *args)


class Writer:
    """Elements to nodes, as a paper would print them: factored, and collected by their transcendental parts."""

    def __init__(self, field: Field, atoms: dict[int, Node] | None = None, plain: Writer | None = None) -> None:
        """Some `atoms` may stand for other nodes; inside any atom's arguments, the `plain` writer is used."""
        self.field, self._plain = field, plain or self
        self._atoms = atoms or {}
        self._polynomials: dict[tuple, Node] = {}

    def __call__(self, element: Element) -> Node:
        if element.rational is not None:
            return number(element.rational)
        field = self.field
        if len(element.numerator) > LARGEST_FACTORED:
            below = [(field.factors[factor], -power) for factor, power in element.denominator.items()]
            return self._product(Fraction(1), [(Element(field, element.numerator, {}), 1), *below])
        factored = self._product(*element.factorize())
        if (apart := self._apart(element)) is None:
            return factored
        sizes = tree_sizes([factored, apart])
        return apart if sizes[apart] < sizes[factored] else factored

    def alias(self, generator: Element, node: Node) -> None:
        self._atoms[generator.generators[0]] = node

    def _special(self, generators: Sequence[int]) -> list[int]:
        """Those that terms are collected by: the functions of symbols, or failing them the constants."""
        atoms = self.field.atoms
        special = [index for index in generators if atoms[index].kind != "symbol" and atoms[index].symbols]
        if not special and any(atoms[index].symbols for index in generators):
            return [index for index in generators if not atoms[index].symbols]
        return special

    def _apart(self, element: Element) -> Node | None:
        """With each transcendental term over its own denominator, where that is a product of simple factors."""
        field = self.field
        if not element.denominator or len(element.numerator) > LARGEST_APART:
            return None
        numerator = Element(field, element.numerator, {})
        special = self._special(numerator.generators)
        below = [field.factors[factor] for factor in element.denominator]
        if not special or any(f.generator is None and not set(f.generators).isdisjoint(special) for f in below):
            return None
        writer, numerator = self._differenced(numerator, special)
        if writer is not self and any(f.generator in special for f in below):
            return None
        terms = []
        for powers, part in field.collect(numerator.numerator, special).items():
            monomial = prod((field.generator(i) ** n for i, n in zip(special, powers, strict=True)), start=field.one)
            term = field.normal(part, element.denominator) * monomial
            terms.append(writer._product(*term.factorize()))
        return total(terms)

    def _differenced(self, polynomial: Element, special: Sequence[int]) -> tuple[Writer, Element]:
        """Where two atoms occur only as their sum or difference, a writer that takes that for the first of them."""
        field, merged = self.field, {}
        atoms = [index for index in special if field.atoms[index].kind in ("polygamma", "erf", "log")]
        atoms += [index for index in polynomial.generators if field.atoms[index].kind == "euler" and index not in atoms]
        numerator = polynomial.numerator
        slopes = {index: numerator.derivative(field.last - index) for index in atoms} if len(atoms) > 1 else {}
        for first, second in combinations(slopes, 2):
            if first not in merged and not slopes[first].is_zero() and len(slopes[first]) == len(slopes[second]):
                for sign in (1, -1):
                    if slopes[first] == slopes[second] * sign:
                        merged[first] = self._atom(first) + sign * self._atom(second)
                        numerator = numerator.subs({field.last - second: 0})
                        slopes = {index: numerator.derivative(field.last - index) for index in atoms}
                        break
        if not merged:
            return self, polynomial
        return Writer(field, self._atoms | merged, self._plain), Element(field, numerator, {})

    def _product(self, content: Fraction, factors: Iterable[tuple[Element, int]]) -> Node:
        field, factors = self.field, list(factors)
        kinds = [atom.kind if (atom := field.atom_of(factor)) else None for factor, _ in factors]
        signed = {
            field.atoms[f.generators[0]].args[0].key for (f, _), k in zip(factors, kinds, strict=True) if k == "sign"
        }
        absolute = signed & {factor.key for factor, power in factors if power % 2 and self._plain is self}
        above: list[Node] = []
        below: list[Node] = []
        exponents = []
        unsigned = [f for (f, power), kind in zip(factors, kinds, strict=True) if kind is None and power % 2]
        unsigned = [factor for factor in unsigned if not self._sign(factor) and factor.key not in absolute]
        negative = (
            content * prod(self._sign(f) or 1 for (f, n), k in zip(factors, kinds, strict=True) if n % 2 and not k) < 0
        )
        turned = unsigned[0] if negative and unsigned else None  # which takes up a leading minus sign
        for (factor, power), kind in zip(factors, kinds, strict=True):
            args = field.atoms[factor.generators[0]].args
            if kind == "sign" and args[0].key in absolute:
                continue
            if kind == "exp" or (kind == "root" and (base := field.atom_of(args[0])) and base.kind == "exp"):
                exponents.append(field.call("log", factor) * power)
                continue
            if factor.key in absolute:
                node = call("abs", self._polynomial(factor))
            elif kind is None and (factor is turned or self._sign(factor) < 0):
                node, content = self._polynomial(-factor), content * (-1) ** (power % 2)
            else:
                node = self._polynomial(factor)
            (above if power > 0 else below).append(node ** abs(power))
        if exponents:
            above.append(self._plain._exponential(field.sum(exponents)))
        return number(content) * (product(above) / product(below))

    def _sign(self, factor: Element) -> int:
        return self.field.signs.of_factor(factor) if len(factor.numerator) <= 8 else 0

    def _exponential(self, exponent: Element) -> Node:
        """exp, with each multiple of a log written as a power."""
        field, powers = self.field, []
        for index in exponent.generators:
            if field.atoms[index].kind != "log" or index not in exponent.generators:
                continue
            groups = field.collect(exponent.numerator, [index])
            in_divisor = any(index in field.factors[factor].generators for factor in exponent.denominator)
            if max(groups) == (1,) and not in_divisor:
                multiple = field.normal(groups[1,], exponent.denominator)
                powers.append(self._magnitude(field.atoms[index].args[0]) ** self(multiple))
                exponent = exponent - multiple * field.generator(index)
        return product(powers) * call("exp", self(exponent))

    def _polynomial(self, element: Element) -> Node:
        key = element.key
        if key not in self._polynomials:
            self._polynomials[key] = self._collected(element)
        return self._polynomials[key]

    def _collected(self, element: Element) -> Node:
        field = self.field
        if element.generator is not None:
            return self._atom(element.generator)
        special = self._special(element.generators)
        writer, merged = self._differenced(element, special)
        if writer is not self:
            return writer._collected(merged)
        if special and len(special) < len(element.generators):
            groups = field.collect(element.numerator, special).items()
            parts = [(powers, Element(field, part, {})) for powers, part in groups]
            return total([self(part) * self._monomial(special, powers) for powers, part in parts])
        euler = next((index for index in element.generators if field.atoms[index].kind == "euler"), None)
        if (
            euler is not None and self._atom(euler).op == "euler"
        ):  # these constants come from digamma(2), which is 1 - EulerGamma
            gens = list(field.context.gens())
            gens[field.last - euler] = 1 - gens[field.last - euler]
            if len(other := element.numerator.compose(*gens)) < len(element.numerator):
                return Writer(field, self._atoms | {euler: 1 - call("euler")}, self._plain)._collected(
                    Element(field, other, {})
                )
        places, terms = [field.last - index for index in element.generators], list(element.numerator.terms())
        return total(
            [
                Fraction(int(c.p), int(c.q)) * self._monomial(element.generators, [int(powers[p]) for p in places])
                for powers, c in terms
            ]
        )

    def _monomial(self, generators: Iterable[int], powers: Iterable[int]) -> Node:
        present = [(index, power) for index, power in zip(generators, powers, strict=True) if power]
        if sum(self.field.atoms[index].kind in ("exp", "root") for index, _ in present) > 1:
            return self._product(Fraction(1), [(self.field.generator(index), power) for index, power in present])
        return product(self._atom(index) ** power for index, power in present)

    def _atom(self, index: int) -> Node:
        if index not in self._atoms:
            self._atoms[index] = self._new_atom(index)
        return self._atoms[index]

    def _magnitude(self, element: Element) -> Node:
        sign = self.field.signs.of(element)
        return self._plain(element * sign) if sign else call("abs", self._plain(element))

    def _new_atom(self, index: int) -> Node:
        if self._plain is not self:
            return self._plain._atom(index)
        atom = self.field.atoms[index]
        if atom.kind == "symbol":
            return symbol(atom.data)
        if atom.kind == "exp":
            return self._exponential(atom.args[0])
        if atom.kind == "log":
            inner = self._magnitude(atom.args[0])
            return call("loggamma", *inner.args) if inner.op == "gamma" else call("log", inner)
        args = [self(arg) for arg in atom.args]
        if atom.kind == "root":
            return args[0] ** Fraction(1, atom.data)
        if atom.kind == "sign":
            return args[0] / call("abs", args[0])
        if atom.kind == "delta":
            return ONE - call("step", args[0]) - call("step", -args[0])
        return call(atom.kind, *args)

"""Between program nodes and field elements."""

from collections.abc import Iterable
from fractions import Fraction

from lawley.algebra.field import Field
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.program.graph import INTEGRALS, ONE, Node, call, number, product, symbol, total, walk

LARGEST_FACTORED = 300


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
        match node.op:
            case "symbol":
                return field.symbol(node.data)
            case "number":
                return field.number(node.data)
            case "add":
                return args[0] + args[1]
            case "sub":
                return args[0] - args[1]
            case "mul":
                return args[0] * args[1]
            case "div":
                return args[0] / args[1]
            case "neg":
                return -args[0]
        if asserting and node.op in ("log", "log1p", "sqrt", "pow"):
            field.signs.assume(args[0] + 1 if node.op == "log1p" else args[0])
        return field.call(node.op, *args)


class Writer:
    """Elements to nodes, as a paper would print them: factored, and collected by their transcendental parts."""

    def __init__(self, field: Field) -> None:
        self.field = field
        self._atoms: dict[int, Node] = {}
        self._polynomials: dict[tuple, Node] = {}

    def __call__(self, element: Element) -> Node:
        if element.rational is not None:
            return number(element.rational)
        field = self.field
        if len(element.numerator) > LARGEST_FACTORED:
            below = [(field.factors[factor], -power) for factor, power in element.denominator.items()]
            return self._product(Fraction(1), [(Element(field, element.numerator, {}), 1), *below])
        return self._product(*element.factorize())

    def _product(self, content: Fraction, factors: Iterable[tuple[Element, int]]) -> Node:
        field, factors = self.field, list(factors)
        kinds = [atom.kind if (atom := field.atom_of(factor)) else None for factor, _ in factors]
        signed = {
            field.atoms[f.generators[0]].args[0].key for (f, _), k in zip(factors, kinds, strict=True) if k == "sign"
        }
        absolute = signed & {factor.key for factor, power in factors if power % 2}
        above, below, exponents = [], [], []
        for (factor, power), kind in zip(factors, kinds, strict=True):
            args = field.atoms[factor.generators[0]].args
            if kind == "sign" and args[0].key in absolute:
                continue
            if kind == "exp" or (kind == "root" and (base := field.atom_of(args[0])) and base.kind == "exp"):
                exponents.append(field.call("log", factor) * power)
                continue
            if factor.key in absolute:
                node = call("abs", self._polynomial(factor))
            elif kind is None and self._reads_negative(factor):
                node, content = self._polynomial(-factor), content * (-1) ** (power % 2)
            else:
                node = self._polynomial(factor)
            (above if power > 0 else below).append(node ** abs(power))
        if exponents:
            above.append(self._exponential(field.sum(exponents)))
        return number(content) * (product(above) / product(below))

    def _reads_negative(self, factor: Element) -> bool:
        return len(factor.numerator) <= 8 and self.field.signs.of_factor(factor) < 0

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
                powers.append(self._atom(index).args[0] ** self(multiple))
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
        special = [i for i in element.generators if field.atoms[i].kind != "symbol" and field.atoms[i].symbols]
        if not special and any(field.atoms[i].symbols for i in element.generators):
            special = [i for i in element.generators if not field.atoms[i].symbols]
        if special and len(special) < len(element.generators):
            groups = field.collect(element.numerator, special).items()
            parts = [(powers, Element(field, part, {})) for powers, part in groups]
            return total([self(part) * self._monomial(special, powers) for powers, part in parts])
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

    def _new_atom(self, index: int) -> Node:
        field, atom = self.field, self.field.atoms[index]
        if atom.kind == "symbol":
            return symbol(atom.data)
        if atom.kind == "exp":
            return self._exponential(atom.args[0])
        if atom.kind == "log":
            sign = field.signs.of(atom.args[0])
            inner = self(atom.args[0] * (sign or 1))
            return call("log", inner if sign else call("abs", inner))
        args = [self(arg) for arg in atom.args]
        if atom.kind == "root":
            return args[0] ** Fraction(1, atom.data)
        if atom.kind == "sign":
            return args[0] / call("abs", args[0])
        if atom.kind == "delta":
            return ONE - call("step", args[0]) - call("step", -args[0])
        return call(atom.kind, *args)

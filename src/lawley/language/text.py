"""From a parse tree to SymPy: what each name, operator and call means."""

import difflib
import unicodedata
from collections.abc import Collection, Mapping
from fractions import Fraction

import sympy
from lark import Token, Tree

from lawley.errors import ParseError
from lawley.language import limits
from lawley.language.builder import Builder
from lawley.language.functions import COMPOSITES, CONSTANTS, HEADS, RELATIONS, SIGNATURES, SPELLINGS
from lawley.language.grammar import RAISED, pointing
from lawley.language.limits import Refusal

Node = Tree | Token
_LOWERED = str.maketrans(RAISED + "⁺⁻", "0123456789+-")
_OPERATORS = {"≤": "<=", "≥": ">=", "≠": "!="}


def decimal(text: str) -> sympy.Rational:
    """The exact value of a number such as 0.1 or 2.5e-3."""
    mantissa, _, exponent = text.lower().partition("e")
    limits.check_digits(len(text))
    limits.check_digits(len(mantissa) + abs(int(exponent or 0)))
    value = Fraction(text)
    return sympy.Rational(value.numerator, value.denominator)


def nearest(name: str, choices: Collection[str]) -> str | None:
    """The choice most like a name, ignoring case and look-alike letters, or None if none is close."""

    def folded(word: str) -> str:
        return unicodedata.normalize("NFKC", word[:100]).casefold()

    originals = {folded(choice): choice for choice in sorted(choices)}
    close = difflib.get_close_matches(folded(name), originals, n=1, cutoff=0.5)
    return originals[close[0]] if close else None


def undeclared(name: str, names: Collection[str]) -> Refusal:
    """The refusal of a name, with the likeliest remedy."""
    if name in SPELLINGS:
        usage = f"{name}({SIGNATURES[SPELLINGS[name]].arguments})"
        advice = f"declare it, or call the function as {usage}"
    else:
        advice = "declare it, or correct it"
    product = next((first for first in names if name.startswith(first) and name[len(first) :] in names), None)
    if product:
        advice = f"did you mean {product}*{name[len(product) :]}? If not, {advice}"
    elif close := nearest(name, names) or nearest(name, ["pi", "inf", "EulerGamma"]):
        advice = f"did you mean {close!r}? If not, {advice}"
    declared = f"the declared names are {', '.join(names)}" if names else "no name can be used here"
    return Refusal(f"{name[:100]!r} is not declared ({declared}); {advice}")


class TextReader:
    """Reads the trees of one text."""

    def __init__(self, text: str, names: Collection[str], what: str) -> None:
        self.text = text
        self.what = what
        self.build = Builder()
        self.scope: Mapping[str, sympy.Symbol] = {name: sympy.Symbol(name) for name in names}
        self.depth = 0

    def number(self, node: Node) -> sympy.Expr:
        return self.build.as_number(self.read(node))

    def condition(self, node: Node) -> sympy.Basic:
        try:
            return self.build.as_condition(self.read(node))
        except Refusal as refusal:
            raise self.error(node, str(refusal)) from None

    def read(self, node: Node) -> sympy.Basic:
        self.depth += 1
        try:
            if self.depth > limits.MAX_HEIGHT:
                raise Refusal(limits.TOO_DEEP)
            if isinstance(node, Token):
                return self._token(node)
            return getattr(self, f"_{node.data}")(*node.children)
        except Refusal as refusal:
            raise self.error(node, str(refusal)) from None
        finally:
            self.depth -= 1

    def error(self, node: Node, reason: str) -> ParseError:
        while isinstance(node, Tree):
            node = node.children[0]
        return pointing(self.text, node.start_pos or 0, self.what, reason)

    def _token(self, token: Token) -> sympy.Basic:
        if token.type == "NUMBER":
            return decimal(token.value)
        if token.type != "NAME":
            return sympy.true if token.type == "TRUE" else sympy.false
        if token.value in self.scope:
            return self.scope[token.value]
        if token.value in CONSTANTS:
            return CONSTANTS[token.value]
        raise undeclared(token.value, self.scope)

    def _either(self, *parts: Node) -> sympy.Basic:
        return self.build.connect(sympy.Or, *[self.condition(part) for part in parts[::2]])

    def _both(self, *parts: Node) -> sympy.Basic:
        return self.build.connect(sympy.And, *[self.condition(part) for part in parts[::2]])

    def _opposite(self, _: Token, operand: Node) -> sympy.Basic:
        return self.build.connect(sympy.Not, self.condition(operand))

    def _comparison(self, *parts: Node) -> sympy.Basic:
        sides = [self.number(part) for part in parts[::2]]
        operators = [_OPERATORS.get(str(operator), str(operator)) for operator in parts[1::2]]
        links = [self.build.compare(*link) for link in zip(sides, operators, sides[1:], strict=False)]
        return links[0] if len(links) == 1 else self.build.connect(sympy.And, *links)

    def _sum(self, *parts: Node) -> sympy.Expr:
        terms = [self.number(parts[0])]
        for operator, part in zip(parts[1::2], parts[2::2], strict=True):
            term = self.number(part)
            terms.append(-term if operator == "-" else term)
        return self.build.add(*terms)

    def _product(self, *parts: Node) -> sympy.Expr:
        first, factors = parts[0], []
        if isinstance(first, Tree) and first.data == "signed" and first.children[0] == "-":
            # The sign of -(x - mu)/sigma belongs to the product, and is not multiplied into the bracket.
            first, factors = first.children[1], [sympy.S.NegativeOne]
        factors.append(self.number(first))
        for operator, part in zip(parts[1::2], parts[2::2], strict=True):
            factor = self.number(part)
            try:
                factors.append(self.build.power(factor, sympy.S.NegativeOne) if operator == "/" else factor)
            except Refusal as refusal:
                raise self.error(operator, str(refusal)) from None
        return self.build.multiply(*factors)

    def _signed(self, sign: Token, operand: Node) -> sympy.Expr:
        return -self.number(operand) if sign == "-" else self.number(operand)

    def _power(self, base: Node, _: Token, exponent: Node) -> sympy.Expr:
        return self.build.power(self.number(base), self.number(exponent))

    def _raised(self, base: Node, exponent: Token) -> sympy.Expr:
        return self.build.power(self.number(base), decimal(exponent.translate(_LOWERED)))

    def _factorial(self, operand: Node, mark: Token) -> sympy.Expr:
        if self.text[: mark.start_pos].rstrip().endswith("!"):
            raise self.error(mark, "the double factorial is not supported; write it with gamma")
        return self.build.call(sympy.factorial, self.number(operand))

    def _group(self, *_: Node) -> sympy.Basic:
        raise Refusal("a list in brackets belongs only in Piecewise, Sum or Integral; write decimals with a point")

    def _call(self, spelling: Token, *arguments: Node) -> sympy.Basic:
        name = self._function(spelling.value, len(arguments))
        if name in ("And", "Or", "Not"):
            return self.build.connect(getattr(sympy, name), *[self.condition(argument) for argument in arguments])
        if name in ("Sum", "Integral"):
            return self._accumulation(name, *arguments)
        if name == "Piecewise":
            pairs = [self._members(argument, 2, "a branch is written (value, condition)") for argument in arguments]
            return self.build.piecewise([(self.number(value), self.condition(rule)) for value, rule in pairs])
        if name == "ifelse":
            rule, yes, no = arguments
            return self.build.piecewise([(self.number(yes), self.condition(rule)), (self.number(no), sympy.true)])
        values = [self.number(argument) for argument in arguments]
        if name in RELATIONS:
            return self.build.compare(values[0], RELATIONS[name], values[1])
        if name in ("besselI", "besselK", "besselJ") and values[0].is_Number and not values[1].is_Number:
            raise Refusal(f"{name}(x, order) takes the order last, as in R; write {name.lower()}(order, x) instead")
        if name in COMPOSITES:
            return self.build.checked(COMPOSITES[name](self.build, *values))
        return self.build.call(HEADS[name], *values)

    def _function(self, spelling: str, count: int) -> str:
        product = f"for a product, write {spelling}*(...)"
        if spelling not in SPELLINGS:
            if spelling in self.scope or spelling in CONSTANTS:
                raise Refusal(f"{spelling!r} is not a function; {product}")
            close = nearest(spelling, SPELLINGS)
            advice = f"did you mean {close!r}? If not, write" if close else "write"
            raise Refusal(f"{spelling[:100]!r} is not a known function; {advice} it out with the known ones")
        signature = SIGNATURES[SPELLINGS[spelling]]
        if not signature.fewest <= count <= (signature.most or count):
            given = f"{count} argument{'' if count == 1 else 's'}"
            advice = f"; {product}" if spelling in self.scope else ""
            raise Refusal(f"{spelling} was given {given}, but is called as {spelling}({signature.arguments}){advice}")
        return SPELLINGS[spelling]

    def _members(self, node: Node, count: int, usage: str) -> list[Node]:
        if not (isinstance(node, Tree) and node.data == "group" and len(node.children) == count + 1):
            raise self.error(node, usage)
        return node.children[1:]

    def _accumulation(self, name: str, body: Node, *ranges: Node) -> sympy.Expr:
        """As in SymPy the last range is the outermost, so the earlier ones may use its name."""
        usage = f"{name} needs definite limits, written (name, low, high)"
        outside, bound = self.scope, []
        for extent in reversed(ranges):
            label, low, high = self._members(extent, 3, usage)
            if not (isinstance(label, Token) and label.type == "NAME"):
                raise self.error(label, usage)
            index = sympy.Dummy(label.lstrip("_") or "t")
            bound.append((index, self.number(low), self.number(high)))
            self.scope = {**self.scope, label.value: index}
        result = self.number(body)
        self.scope = outside
        for index, start, stop in reversed(bound):
            result = self.build.accumulate(getattr(sympy, name), result, index, start, stop)
        return result

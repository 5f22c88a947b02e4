"""Python numbers and SymPy expressions, rebuilt under the same rules as text."""

import math
import numbers
from collections.abc import Collection, Mapping

import sympy

from lawley.language import limits
from lawley.language.builder import Builder
from lawley.language.functions import CONSTANTS, HEADS, SIGNATURES
from lawley.language.limits import Refusal
from lawley.language.text import decimal, undeclared

Bound = Mapping[sympy.Symbol, sympy.Dummy]


def exact(number: object) -> sympy.Basic:
    """A Python or NumPy number in SymPy; a float is the shortest decimal that rounds to it."""
    if isinstance(number, bool):
        return sympy.true if number else sympy.false
    if isinstance(number, numbers.Rational):
        return sympy.Rational(int(number.numerator), int(number.denominator))
    if not isinstance(number, numbers.Real):
        raise Refusal(f"it is of type {type(number).__name__}; give text, a number or a SymPy expression")
    if math.isnan(number):
        raise Refusal("it is NaN; give a number")
    if math.isinf(number):
        return -sympy.oo if number < 0 else sympy.oo
    return decimal(str(number))


class ObjectReader:
    """Reads one SymPy expression."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names
        self.build = Builder()
        self.visits = 0

    def read(self, node: sympy.Basic, bound: Bound, depth: int = 0) -> sympy.Basic:
        self.visits += 1
        if depth > limits.MAX_HEIGHT:
            raise Refusal(limits.TOO_DEEP)
        if self.visits > limits.MAX_NODES:
            raise Refusal(f"written out, it has more than the limit of {limits.MAX_NODES:,} parts; shorten it")
        if not node.args:
            return self._atom(node, bound)
        build, head, depth = self.build, node.func, depth + 1
        if head in (sympy.Sum, sympy.Integral):
            return self._accumulation(node, bound, depth)
        if head is sympy.Piecewise:
            pairs = [[self.read(part, bound, depth) for part in branch.args] for branch in node.args]
            return build.piecewise([(build.as_number(value), build.as_condition(rule)) for value, rule in pairs])
        if head in (sympy.And, sympy.Or, sympy.Not):
            return build.connect(head, *[build.as_condition(self.read(part, bound, depth)) for part in node.args])
        name = type(node).__name__
        if not (head in (sympy.Add, sympy.Mul, sympy.Pow) or isinstance(node, sympy.Rel) or HEADS.get(name) is head):
            raise Refusal(f"it holds {name}, which is not supported; write it out with the known functions")
        values = [build.as_number(self.read(part, bound, depth)) for part in node.args]
        if isinstance(node, sympy.Rel):
            return build.compare(values[0], node.rel_op, values[1])
        if name not in HEADS:
            return {sympy.Add: build.add, sympy.Mul: build.multiply, sympy.Pow: build.power}[head](*values)
        if len(values) > (SIGNATURES[name].most or len(values)):
            raise Refusal(f"{name} is supported only as {name}({SIGNATURES[name].arguments}); write it another way")
        if head is sympy.log and len(values) == 2:
            return build.divide(build.call(head, values[0]), build.call(head, values[1]))
        return build.call(head, *values)

    def _atom(self, node: sympy.Basic, bound: Bound) -> sympy.Basic:
        if isinstance(node, sympy.Symbol):
            if node in bound:
                return bound[node]
            if node.name not in self.names:
                raise undeclared(node.name, self.names)
            return sympy.Symbol(node.name)
        if node.is_Float:
            limits.check_digits(abs(node.num.exp) * 3 // 10)
            is_double = node._prec == 53 and 1e-300 < abs(float(node)) < 1e300
            return decimal(repr(float(node)) if is_double else str(node))
        if node.is_Rational or node in (*CONSTANTS.values(), -sympy.oo, sympy.true, sympy.false):
            return self.build.checked(node)
        raise Refusal(f"it holds {self.build.checked(node)}, which is not supported; write it another way")

    def _accumulation(self, node: sympy.Basic, bound: Bound, depth: int) -> sympy.Expr:
        ranges = []
        for extent in reversed(node.limits):
            if len(extent) != 3 or not isinstance(extent[0], sympy.Symbol):
                raise Refusal(f"{type(node).__name__} needs definite limits, written (name, low, high)")
            index = sympy.Dummy(extent[0].name)
            ranges.append((index, *[self.build.as_number(self.read(end, bound, depth)) for end in extent[1:]]))
            bound = {**bound, extent[0]: index}
        result = self.build.as_number(self.read(node.function, bound, depth))
        for index, low, high in reversed(ranges):
            result = self.build.accumulate(node.func, result, index, low, high)
        return result

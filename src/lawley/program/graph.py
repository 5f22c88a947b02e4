"""The graph of operations. Equal nodes are one object, so common subexpressions are shared as they are built.

Operations are "symbol", "number", "add", "sub", "mul", "div", "neg", "where", the functions of the table, and the
integrals of `program.integrals`. A truth value is the number 0 or 1, built from the function "step".
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import Any
from weakref import WeakValueDictionary
from zlib import crc32

INTEGRALS = frozenset({"logmass", "mean", "size"})
_NO_SYMBOLS: frozenset[str] = frozenset()
_NODES: WeakValueDictionary[tuple, Node] = WeakValueDictionary()


class Node:
    """An operation on earlier nodes.

    `symbols` are the free names below it and `depth` counts nested integrals. `rank` is a hash of its structure
    that is the same in every process, so operands are ordered the same way whatever was derived before.
    """

    __slots__ = ("__weakref__", "args", "data", "depth", "op", "rank", "symbols")
    op: str
    args: tuple[Node, ...]
    data: Any
    symbols: frozenset[str]
    depth: int
    rank: int
    __array_priority__ = 1

    def __add__(self, other: Operand) -> Node:
        return add(self, lift(other))

    def __sub__(self, other: Operand) -> Node:
        return subtract(self, lift(other))

    def __rsub__(self, other: Operand) -> Node:
        return subtract(lift(other), self)

    def __mul__(self, other: Operand) -> Node:
        return multiply(self, lift(other))

    def __truediv__(self, other: Operand) -> Node:
        return divide(self, lift(other))

    def __rtruediv__(self, other: Operand) -> Node:
        return divide(lift(other), self)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Node:
        if self.op == "number":
            return number(-self.data)
        return self.args[0] if self.op == "neg" else make("neg", (self,))

    def __pow__(self, exponent: Operand) -> Node:
        return call("pow", self, exponent)

    def __bool__(self) -> bool:
        return self is not ZERO

    def __repr__(self) -> str:
        return f"<{self.op} {self.data}>" if self.data is not None else f"<{self.op}>"


Operand = Node | int | Fraction


@cache
def _code(text: str) -> int:
    return crc32(text.encode())


def make(op: str, args: tuple[Node, ...], data: Any = None) -> Node:
    """The node for this operation, with no simplification."""
    key = (op, args, data)
    node = _NODES.get(key)
    if node is None:
        node = Node()
        node.op, node.args, node.data = key
        symbols, depth, rank = _NO_SYMBOLS, 0, _code(op)
        for arg in args:
            if not arg.symbols <= symbols:
                symbols = arg.symbols if symbols <= arg.symbols else symbols | arg.symbols
            if arg.depth > depth:
                depth = arg.depth
            rank = hash((rank, arg.rank))
        if op == "symbol":
            symbols, rank = frozenset((data,)), crc32(data.encode())
        elif op == "number":
            rank = hash(data)
        elif op in INTEGRALS:
            symbols, depth = symbols - {args[0].data.variable}, depth + 1
        node.symbols, node.depth, node.rank = symbols, depth, rank
        _NODES[key] = node
    return node


def symbol(name: str) -> Node:
    return make("symbol", (), name)


def number(value: int | Fraction) -> Node:
    if type(value) is not int and value.denominator == 1:
        value = int(value.numerator)
    return make("number", (), value)


def lift(value: Operand) -> Node:
    return value if isinstance(value, Node) else number(value)


ZERO, ONE = number(0), number(1)
INFINITY, NAN = make("inf", ()), make("nan", ())


def add(a: Node, b: Node) -> Node:
    if a is ZERO or b is ZERO:
        return b if a is ZERO else a
    if a.op == b.op == "number":
        return number(a.data + b.data)
    if a is b:
        return multiply(number(2), a)
    if b.op == "neg":
        return subtract(a, b.args[0])
    if a.op == "neg":
        return subtract(b, a.args[0])
    return make("add", (a, b) if a.rank < b.rank else (b, a))


def subtract(a: Node, b: Node) -> Node:
    if a is b:
        return ZERO
    if a is ZERO or b.op in ("number", "neg"):
        return add(a, -b)
    if a.op == "neg":
        return -add(a.args[0], b)
    return make("sub", (a, b))


def multiply(a: Node, b: Node) -> Node:
    if a.op == "neg":
        return -multiply(a.args[0], b)
    if b.op == "neg":
        return -multiply(a, b.args[0])
    if b.op == "number":
        a, b = b, a
    if a.op != "number":
        return make("mul", (a, b) if a.rank < b.rank else (b, a))
    if a is ZERO or a is ONE:
        return b if a is ONE else ZERO
    if b.op == "number":
        return number(a.data * b.data)
    if a.data < 0:
        return -multiply(-a, b)
    if b.op == "mul" and b.args[0].op == "number":
        return multiply(number(a.data * b.args[0].data), b.args[1])
    return make("mul", (a, b))


def divide(a: Node, b: Node) -> Node:
    if b is ZERO:
        return NAN
    if b.op == "number":
        return multiply(number(1 / Fraction(b.data)), a)
    if a is ZERO or a is b:
        return ZERO if a is ZERO else ONE
    if a.op == "neg":
        return -divide(a.args[0], b)
    if b.op == "neg":
        return -divide(a, b.args[0])
    return make("div", (a, b))


def _whole_power(base: Node, exponent: int) -> Node:
    if exponent < 2:
        return divide(ONE, _whole_power(base, -exponent)) if exponent < 0 else base if exponent else ONE
    half = _whole_power(base, exponent // 2)
    return multiply(multiply(half, half), base) if exponent % 2 else multiply(half, half)


def call(name: str, *operands: Operand) -> Node:
    """A function of the table, or "where"(condition, then, otherwise)."""
    args = tuple(map(lift, operands))
    first = args[0] if args else NAN
    if name == "where" and (first is ONE or first is ZERO or args[1] is args[2]):
        return args[2] if first is ZERO else args[1]
    if name == "pow" and args[1].op == "number" and abs(args[1].data) <= 4096:
        if args[1].data.denominator == 1:
            return _whole_power(first, args[1].data)
        if args[1].data.denominator == 2:
            return _whole_power(call("sqrt", first), args[1].data.numerator)
    if name == "pow" and first is ZERO:
        return call("where", call("step", args[1]), ZERO, call("where", call("step", -args[1]), INFINITY, ONE))
    if first.op == "number":
        if name in ("step", "abs", "floor"):
            return number({"step": int(first.data > 0), "abs": abs(first.data), "floor": first.data // 1}[name])
        if (name, first.data) in (("exp", 0), ("sqrt", 1), ("pow", 1)):
            return ONE
        if (name, first.data) == ("log", 1):
            return ZERO
    if name == "log" and first.op == "exp":
        return first.args[0]
    return make(name, args)


def total(terms: Sequence[Node]) -> Node:
    """A sum as a balanced tree, which keeps both the graph shallow and the rounding error small."""
    if len(terms) < 2:
        return terms[0] if terms else ZERO
    return add(total(terms[: len(terms) // 2]), total(terms[len(terms) // 2 :]))


def product(factors: Iterable[Node]) -> Node:
    result = ONE
    for factor in factors:
        result = multiply(result, factor)
    return result


def terms_of(node: Node) -> list[Node]:
    """The terms of a sum."""
    if node.op == "add":
        return terms_of(node.args[0]) + terms_of(node.args[1])
    if node.op == "sub":
        return terms_of(node.args[0]) + [-term for term in terms_of(node.args[1])]
    return [-term for term in terms_of(node.args[0])] if node.op == "neg" else [node]


# The operations that any kind of scalar does by its own operators.
ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
}


def rebuild(node: Node, args: Sequence[Node]) -> Node:
    """The same operation on other operands."""
    if node.op in ARITHMETIC:
        return ARITHMETIC[node.op](*args)
    if node.data is not None or node.op in INTEGRALS:
        return make(node.op, tuple(args), node.data)
    return call(node.op, *args)


def walk(outputs: Iterable[Node], stop: Callable[[Node], bool] | None = None) -> list[Node]:
    """Every node below the outputs, each after its operands. Where `stop` holds, the node is listed but not entered."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack = [(node, False) for node in reversed(list(outputs))]
    while stack:
        node, ready = stack.pop()
        if ready:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            if stop is None or not stop(node):
                stack += [(arg, False) for arg in node.args if arg not in seen]
    return order


def substitute(outputs: Sequence[Node], values: Mapping[str, Node]) -> list[Node]:
    """Put nodes in place of free symbols. An integral's own variable is renamed where it would clash."""
    taken = set(values).union(*(value.symbols for value in values.values()))

    def untouched(node: Node) -> bool:
        return node.symbols.isdisjoint(values)

    def clashes(node: Node) -> bool:
        return node.op in INTEGRALS and node.args[0].data.variable in taken

    done: dict[Node, Node] = {}
    for node in walk(outputs, lambda node: untouched(node) or clashes(node)):
        if untouched(node):
            done[node] = node
        elif node.op == "symbol":
            done[node] = values[node.data]
        elif clashes(node):
            measure, *integrand = node.args
            renamed = measure.data._replace(variable=measure.data.variable + "'")
            while renamed.variable in taken:
                renamed = renamed._replace(variable=renamed.variable + "'")
            parts = substitute([*measure.args, *integrand], {**values, measure.data.variable: symbol(renamed.variable)})
            count = len(measure.args)
            done[node] = make(node.op, (make("measure", tuple(parts[:count]), renamed), *parts[count:]))
        else:
            done[node] = rebuild(node, [done[arg] for arg in node.args])
    return [done[node] for node in outputs]


def flatten(outputs: Sequence[Node]) -> tuple[list[tuple], list[int]]:
    """Plain steps that pickle without recursion, and the outputs' places among them."""
    order = walk(outputs)
    place = {node: index for index, node in enumerate(order)}
    return [(node.op, [place[arg] for arg in node.args], node.data) for node in order], [place[n] for n in outputs]


def restore(steps: Sequence[tuple], places: Sequence[int]) -> list[Node]:
    nodes: list[Node] = []
    for op, args, data in steps:
        nodes.append(make(op, tuple(nodes[index] for index in args), data))
    return [nodes[place] for place in places]

"""A SymPy expression as a graph in which each subexpression occurs once and knows its free symbols."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations, groupby
from typing import Any

import sympy

BINDERS = ("Integral", "Sum", "Subs")
RELATIONS = ("Equality", "Unequality", "StrictLessThan", "LessThan", "StrictGreaterThan", "GreaterThan")
STEPS = ("floor", "ceiling")


class Node:
    """`head` is the name of the SymPy class. A binder's first argument is its body, and `data` the name it binds."""

    __slots__ = ("arguments", "data", "free", "head")

    def __init__(self, head: str, arguments: Sequence["Node"] = (), data: Any = None) -> None:
        self.head, self.arguments, self.data = head, tuple(arguments), data
        parts = [argument.free for argument in arguments]
        if head in BINDERS:
            parts[0] = parts[0] - {data}
        self.free: frozenset[Hashable] = frozenset([data] if head == "Symbol" else []).union(*parts)


def name_of(symbol: sympy.Symbol) -> Hashable:
    """Symbols of one name are the same, whatever their assumptions; dummies are all different."""
    return symbol if symbol.is_Dummy else symbol.name


def number(value: int) -> Node:
    return Node("Rational", data=(value, 1))


def difference(left: Node, right: Node) -> Node:
    return Node("Add", [left, Node("Mul", [number(-1), right])])


def substitute(body: Node, name: Hashable, value: Node) -> Node:
    return Node("Subs", [body, value], name)


class Reader:
    """Reads expressions without recursion, and without asking SymPy anything that would walk a whole tree.

    Products are regrouped so that the factors free of the later `variables` are multiplied once, not at every node.
    """

    def __init__(self, variables: Iterable[sympy.Symbol] = ()) -> None:
        self._depths = {name_of(variable): depth for depth, variable in enumerate(variables, 1)}
        self._nodes: dict[tuple[Any, ...], Node] = {}
        # The expression is kept beside its node so that its id is not reused.
        self._seen: dict[int, tuple[sympy.Basic, Node]] = {}

    def __call__(self, expression: sympy.Basic) -> Node:
        expression = sympy.sympify(expression, strict=True)
        pending = [expression]
        while pending:
            top = pending[-1]
            if id(top) in self._seen:
                pending.pop()
            elif missing := [part for part in top.args if id(part) not in self._seen]:
                pending.extend(missing)
            else:
                self._seen[id(top)] = top, self._read(top, [self._seen[id(part)][1] for part in top.args])
        return self._seen[id(expression)][1]

    def _read(self, expression: sympy.Basic, parts: list[Node]) -> Node:
        head = type(expression).__name__
        if expression.is_Symbol:
            return self._make("Symbol", data=name_of(expression))
        if expression.is_Rational or expression.is_Float:
            exact = sympy.Rational(expression)
            return self._make("Rational", data=(exact.p, exact.q))
        if head == "Mul":
            staged: list[Node] = []
            for _, factors in groupby(sorted(parts, key=self._depth), key=self._depth):
                staged += factors
                staged = [self._make("Mul", staged)] if len(staged) > 1 else staged
            return staged[0]
        if head in ("Integral", "Sum") and all(len(limit.arguments) == 3 for limit in parts[1:]):
            body = parts[0]
            for variable, low, high in (limit.arguments for limit in parts[1:]):
                body = self._make(head, [body, low, high], variable.data)
            return body
        if head in ("Integral", "Sum"):
            return self._make(f"an indefinite {head}", parts)
        if head == "Subs":
            # The values are bound to fresh names first, because the substitutions are simultaneous.
            body, variables, values = parts[0], parts[1].arguments, parts[2].arguments
            for variable in variables:
                body = substitute(body, variable.data, Node("Symbol", data=(variable.data,)))
            for variable, value in zip(variables, values, strict=True):
                body = substitute(body, (variable.data,), value)
            return body
        return self._make(head, parts)

    def _depth(self, node: Node) -> int:
        return max((self._depths.get(name, 0) for name in node.free), default=0)

    def _make(self, head: str, arguments: Sequence[Node] = (), data: Any = None) -> Node:
        key = (head, data, *arguments)
        if key not in self._nodes:
            self._nodes[key] = Node(head, arguments, data)
        return self._nodes[key]


def descend(roots: Iterable[Node], closed: Sequence[str] = ()) -> Iterator[Node]:
    """Every node once, arguments first, without looking inside those whose head is `closed`."""
    seen: set[Node] = set()
    pending = [(root, False) for root in roots]
    while pending:
        node, finished = pending.pop()
        if finished:
            yield node
        elif node not in seen:
            seen.add(node)
            pending.append((node, True))
            if node.head not in closed:
                pending.extend((argument, False) for argument in node.arguments)


def is_linear(node: Node, name: Hashable) -> bool:
    """Whether it is a + b·name as written."""
    if name not in node.free or node.head == "Symbol":
        return True
    varying = [argument for argument in node.arguments if name in argument.free]
    shaped = node.head == "Add" or (node.head == "Mul" and len(varying) == 1)
    return shaped and all(is_linear(argument, name) for argument in varying)


def linear_root(node: Node, name: Hashable) -> Node:
    """Where a linear expression is zero."""
    intercept = substitute(node, name, number(0))
    fall = difference(intercept, substitute(node, name, number(1)))
    return Node("Mul", [intercept, Node("Pow", [fall, number(-1)])])


def switches(roots: Iterable[Node]) -> list[Node]:
    """Expressions whose changes of sign are the only kinks and jumps, and the floors and ceilings themselves."""
    found: list[Node] = []
    for node in descend(roots):
        if node.head in ("Abs", "sign", "Heaviside"):
            found += _factors(node.arguments[0])
        elif node.head in ("Max", "Min", "KroneckerDelta", *RELATIONS):
            found += [difference(left, right) for left, right in combinations(node.arguments, 2)]
        elif node.head in STEPS:
            found.append(node)
        elif node.head == "log" or (node.head == "Pow" and not _is_integer(node.arguments[1])):
            found += _squared(node.arguments[0])
        elif node.head in ("Integral", "Sum"):
            body, *ends = node.arguments
            inner = [switch for switch in switches([body]) if node.data in switch.free]
            found += [substitute(switch, node.data, end) for switch in inner for end in ends]
    return [node for node in dict.fromkeys(found) if node.free]


def _is_integer(node: Node) -> bool:
    return node.head == "Rational" and node.data[1] == 1


def _factors(node: Node) -> list[Node]:
    if node.head == "Mul":
        return [factor for argument in node.arguments for factor in _factors(argument)]
    return _factors(node.arguments[0]) if node.head == "Pow" else [node]


def _squared(node: Node) -> list[Node]:
    """The u of each factor u² or u⁴, which under a root or a logarithm is |u| in disguise."""
    if node.head == "Mul":
        return [base for argument in node.arguments for base in _squared(argument)]
    if node.head == "Pow" and _is_integer(node.arguments[1]) and node.arguments[1].data[0] % 2 == 0:
        return _factors(node.arguments[0])
    return []

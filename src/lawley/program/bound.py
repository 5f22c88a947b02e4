"""Error bounds in reverse mode, as more nodes.

Each operation's rounding is multiplied by the output's derivative with respect to that operation's result. Unlike a
bound carried forward, this sees that an error which enters twice may cancel, so it flags far fewer good points.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction

from lawley.program.arithmetic import is_exact
from lawley.program.graph import INTEGRALS, ONE, ZERO, Node, call, total, walk
from lawley.special.table import absolute_floor, derivative, function

_UNIT = Fraction(1, 2**53)
_SCALING = ("mul", "div", "neg")


def _is_leaf(node: Node) -> bool:
    return node.op in INTEGRALS


def is_smooth(outputs: Sequence[Node]) -> bool:
    """Whether a first-order bound applies: a decision can go wrong in a way that no derivative shows."""
    return not any(node.op in ("step", "floor", "where") for node in walk(outputs, _is_leaf))


def _roundings(node: Node) -> int:
    """The operation's own relative error, in units of 2^-53."""
    if node.op == "number":
        return 0 if is_exact(node.data) else 1
    if node.op in ("symbol", "neg") or _is_leaf(node):
        return 0
    if node.op == "mul" and node.args[0].op == "number" and is_exact(node.args[0].data):
        return int(node.args[0].data.numerator.bit_count() != 1)
    return 1 if node.op in ("add", "sub", "mul", "div") else int(function(node.op).ulps)


def _magnitude(node: Node) -> Node:
    return call("abs", node.args[0] if node.op == "neg" else node)


def error_bound(output: Node, errors: Mapping[Node, Node]) -> Node:
    """A first-order bound on the output's float64 error; `errors` has a node for that of each integral."""
    order = walk([output], _is_leaf)
    uses = Counter(arg for node in order if not _is_leaf(node) for arg in node.args)
    inexact: set[Node] = set()
    for node in order:
        if _is_leaf(node) or _roundings(node) or not inexact.isdisjoint(node.args):
            inexact.add(node)
    # A node's sensitivity is its adjoint times its value. Along a chain of products it does not change, so the
    # chain's roundings are counted together and its adjoints are never formed.
    adjoints: dict[Node, list[Node]] = defaultdict(list, {output: [ONE]})
    inherited: dict[Node, Node] = {}
    counts: Counter[Node] = Counter()
    absolute = []
    for node in reversed(order):
        if node not in inexact:
            continue
        adjoint = total(adjoints.pop(node, []))
        if _is_leaf(node):
            absolute.append(_magnitude(adjoint) * errors[node])
            continue
        sensitivity = inherited.get(node) or adjoint * node
        counts[_magnitude(sensitivity)] += _roundings(node)
        if node.args and node.op not in (*_SCALING, "add", "sub"):
            floor = absolute_floor(node.op, node.args[0].data)
            counts[_magnitude(adjoint)] += int(floor * _roundings(node))
        for index, arg in enumerate(node.args):
            if arg not in inexact:
                continue
            if node.op in _SCALING and arg.op == "number":
                counts[_magnitude(sensitivity)] += 1
                continue
            if node.op in _SCALING and uses[arg] == 1:
                inherited[arg] = sensitivity
            adjoints[arg].append(_passed(node, index, adjoint))
    by_count = defaultdict(list)
    for magnitude, count in counts.items():
        by_count[count].append(magnitude)
    return total([count * total(terms) for count, terms in by_count.items() if count]) * _UNIT + total(absolute)


def _passed(node: Node, index: int, adjoint: Node) -> Node:
    """What the node's adjoint adds to that of one operand."""
    match node.op:
        case "add":
            return adjoint
        case "sub":
            return -adjoint if index else adjoint
        case "neg":
            return -adjoint
        case "mul":
            return adjoint * node.args[1 - index]
        case "div":
            share = adjoint / node.args[1]
            return -share * node if index else share
        case "abs":
            return adjoint * node / node.args[0]
    slope = function(node.op).slope
    if slope and index == len(node.args) - 1:
        return adjoint * slope(node, *node.args)
    return adjoint * derivative(node.op, index, call, node, *node.args)


def divisors(outputs: Sequence[Node]) -> list[Node]:
    """The differences that are divided by. A first-order bound holds only while these keep their leading digits."""
    found: dict[Node, None] = {}
    for node in walk(outputs, _is_leaf):
        stack = [node.args[1]] if node.op == "div" else [node.args[0]] if node.op in ("log", "sqrt", "pow") else []
        while stack:
            factor = stack.pop()
            if factor.op in _SCALING:
                stack += set(factor.args)
            elif (
                _is_leaf(factor)
                or (factor.op in ("add", "sub") and any(map(_roundings, factor.args)))
                or (factor.op in ("add", "sub") and any(arg.args for arg in factor.args))
            ):
                found[factor] = None
    return [node for node in found if node is not ZERO]

"""Error bounds in reverse mode, as more nodes.

Each operation's rounding is multiplied by the output's derivative with respect to that operation's result. Unlike a
bound carried forward, this sees that an error which enters twice may cancel, so it flags far fewer good points.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction

from lawley.program.arithmetic import is_exact
from lawley.program.graph import INTEGRALS, ONE, ZERO, Node, call, total, walk
from lawley.special.table import absolute_floor, derivative, roundings

_UNIT = Fraction(1, 2**53)
_SCALING = ("mul", "div", "neg")
_DECISIONS = ("step", "floor")
_VANISHING_AT_ZERO = ("abs", "sqrt", "log1p", "expm1", "sinh", "tanh", "asin", "atan", "asinh", "atanh", "erf")


def _is_leaf(node: Node) -> bool:
    return node.op in INTEGRALS


def is_smooth(outputs: Sequence[Node]) -> bool:
    """Whether the outputs take no decision, which can go wrong in a way that no derivative shows."""
    return not any(node.op in ("step", "floor", "where") for node in walk(outputs, _is_leaf))


def _roundings(node: Node) -> int:
    """The operation's own relative error, in units of 2^-53."""
    if node.op == "number":
        return 0 if is_exact(node.data) else 1
    if node.op in ("symbol", "neg", "where") or _is_leaf(node):
        return 0
    if node.op == "mul" and node.args[0].op == "number" and is_exact(node.args[0].data):
        return int(node.args[0].data.numerator.bit_count() != 1)
    if node.op in ("add", "sub", "mul", "div"):
        return 1
    return int(roundings(node.op, node.args[0].data if node.args else None))


def _magnitude(node: Node) -> Node:
    return call("abs", node.args[0] if node.op == "neg" else node)


def _inexact(order: Sequence[Node]) -> set[Node]:
    """The nodes that may carry an error. A decision carries none: it is checked to have gone the right way."""
    found: set[Node] = set()
    for node in order:
        if node.op not in _DECISIONS and (_is_leaf(node) or _roundings(node) or not found.isdisjoint(node.args)):
            found.add(node)
    return found


def error_bound(output: Node, errors: Mapping[Node, Node]) -> Node:
    """A first-order bound on the output's float64 error; `errors` has a node for that of each integral."""
    order = walk([output], _is_leaf)
    uses = Counter(arg for node in order if not _is_leaf(node) for arg in node.args)
    inexact = _inexact(order)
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
        if node.args and node.op not in (*_SCALING, "add", "sub", "where"):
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
            return call("where", call("step", node.args[0]), adjoint, -adjoint)
        case "where":
            return call("where", node.args[0], *((adjoint, ZERO) if index == 1 else (ZERO, adjoint))) if index else ZERO
    return adjoint * derivative(node.op, index, call, node, *node.args)


def _cancelling(order: Sequence[Node]) -> dict[Node, frozenset[Node]]:
    """For each node, its factors that may have lost every digit: sums of inexact terms, and their like."""
    inexact = _inexact(order)
    factors: dict[Node, frozenset[Node]] = {}
    for node in order:
        if node.op == "mul":
            factors[node] = factors[node.args[0]] | factors[node.args[1]]
        elif node.op in ("div", "neg", "pow", *_VANISHING_AT_ZERO):
            factors[node] = factors[node.args[0]]
        elif _is_leaf(node) or (node.op != "exp" and not inexact.isdisjoint(node.args)):
            has_roots = node.op not in ("gamma", "cosh", "besselie", *_DECISIONS)
            has_roots &= node.op != "polygamma" or node.args[0] is ZERO
            factors[node] = frozenset([node] if has_roots and node.symbols else [])
        else:
            factors[node] = frozenset()
    return factors


def divisors(outputs: Sequence[Node]) -> list[Node]:
    """The differences that are divided by. A first-order bound holds only while these keep their leading digits."""
    order = walk(outputs, _is_leaf)
    factors = _cancelling(order)
    places = {"div": 1, "log": 0, "sqrt": 0, "pow": 0}
    found = {factor for node in order if node.op in places for factor in factors[node.args[places[node.op]]]}
    found.update(1 + node.args[0] for node in order if node.op == "log1p" and node.args[0].args)
    return sorted(found, key=lambda node: node.rank)


def squared(outputs: Sequence[Node]) -> list[Node]:
    """Differences that must not come out as exactly zero.

    If both factors of a product cancel to zero, each hides the other's error from a first-order bound.
    """
    order = walk(outputs, _is_leaf)
    factors = _cancelling(order)
    found = set(divisors(outputs))
    known = set(found)
    for node in order:
        if node.op == "mul":
            found |= min((factors[arg] - found for arg in node.args), key=len)
    return [node for node in order if node in found and node not in known]


def decisions(outputs: Sequence[Node]) -> list[tuple[Node, Node]]:
    """Each inexact node that a decision rests on, and how far it is from changing that decision."""
    order = walk(outputs, _is_leaf)
    inexact, found = _inexact(order), []
    for node in order:
        if node.op in _DECISIONS and node.args[0] in inexact:
            (argument,) = node.args
            gap = argument if node.op == "step" else (argument - node) * (node + 1 - argument)
            found.append((argument, call("abs", gap)))
    return found

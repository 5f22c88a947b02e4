"""Divergence that quadrature cannot see, because it sets in where the density is already negligible.

An integral converges at a pole, an end or infinity only if |integrand| * density * distance falls on the way there.
That is tested in logs at two distances far beyond float64's range, so that only its direction matters, not its size.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

from lawley.program.graph import INFINITY, NAN, Node, call, number, substitute, terms_of, walk
from lawley.program.roots import poles

_NEAR = ((150, 1200), (200, 1300))  # in bits below a point's own size, and below 1 where the point is 0
_FAR = ((1200, 1300), (40_000, 41_000))
_EXPLOSIVE = frozenset({"exp", "gamma", "pow", "cosh", "sinh", "expm1"})


def _log_size(node: Node, done: dict[Node, Node]) -> Node:
    """log|node|, without forming any exponential; of a sum of exponentials, that of its largest term."""
    if node not in done:
        first = node.args[0] if node.args else node
        if node.op in ("mul", "div"):
            left, right = (_log_size(arg, done) for arg in node.args)
            result = left + right if node.op == "mul" else left - right
        elif node.op in ("neg", "abs"):
            result = _log_size(first, done)
        elif node.op in ("exp", "gamma", "cosh"):
            result = {"exp": first, "gamma": call("loggamma", first), "cosh": call("abs", first)}[node.op]
        elif node.op == "pow":
            result = node.args[1] * _log_size(first, done)
        elif node.op == "where":
            result = call("where", first, *(_log_size(arg, done) for arg in node.args[1:]))
        elif node.op in ("add", "sub") and any(part.op in _EXPLOSIVE for part in walk([node])):
            sizes = [_log_size(term, done) for term in terms_of(node)]
            result = reduce(lambda a, b: call("where", call("step", a - b), a, b), sizes)
        else:
            result = call("log", call("abs", node))
        done[node] = result
    return done[node]


def growths(measure: Node, integrands: Sequence[Node], *, everywhere: bool) -> list[Node]:
    """Nodes that are negative, or undefined, if the integrands have finite means under the measure.

    Unless `everywhere`, only those of the density's own zeros that move are looked at.
    """
    name, (logweight, inside, low, high) = measure.data.variable, measure.args[:4]
    integrands = [node for node in integrands if not node.depth and name in node.symbols]
    if logweight.depth or not integrands:
        return []
    two, found = number(2), []

    def growth(size: Node, near: Node, nearer: Node, distances: Sequence[Node]) -> Node:
        first, second = (substitute([size], {name: x})[0] for x in (near, nearer))
        return second - first + call("log", distances[1] / distances[0]) + Fraction(1, 10**6)

    def within(x: Node, node: Node) -> Node:
        for gap in (x - low if low is not -INFINITY else two, high - x if high is not INFINITY else two):
            node = call("where", call("step", gap), node, NAN)
        return call("where", substitute([inside], {name: x})[0], node, NAN)

    points = [] if measure.data.integer else poles([logweight, *(integrands if everywhere else ())], name)
    points = [point for point in points if everywhere or point.symbols]
    if everywhere and not measure.data.integer:
        points += [end for end in (low, high) if end not in (INFINITY, -INFINITY)]
    done: dict[Node, Node] = {}
    for integrand in integrands:
        direct = logweight + call("log", call("abs", integrand))
        for point in dict.fromkeys(points):
            size = call("abs", point)
            gaps = [call("where", call("step", size), size / two**a, 1 / two**b) for a, b in _NEAR]
            for side in (1, -1):
                near, nearer = (point + side * gap for gap in gaps)
                found.append(within(near, growth(direct, near, nearer, gaps)))
        for side, end in ((1, high), (-1, -low)) if everywhere else ():
            for pair in _FAR if end is INFINITY else ():
                reach = [call("exp", number(bits)) for bits in pair]
                size = logweight + _log_size(integrand, done)
                found.append(within(side * reach[0], growth(size, side * reach[0], side * reach[1], reach)))
    return [node for node in found if node is not NAN]

"""The comparisons that certify a float64 result, as nodes: the library runs them and the generators print them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from lawley.program.bound import decisions, divisors, error_bound, squared
from lawley.program.graph import INTEGRALS, ZERO, Node, call, walk

LOOSE = Fraction(1, 16)  # of a divisor or a natural size, only the leading digit matters
MODERATE_BITS = 100
_WIDEST_BITS = 800
_UNDERFLOWING = ("exp", "pow", "erfc", "gamma", "besseli", "besselie", "besselk", "lowergamma", "uppergamma", "expint")


@dataclass(frozen=True)
class Targets:
    """What is wanted: `values`, each to some digits of the greater of itself and its entry in `sizes`.

    In each pair of `guards`, the first must vanish to nine digits of the second. `regular` must stay finite and away
    from zero wherever a limit is taken.
    """

    values: tuple[Node, ...]
    sizes: tuple[Node, ...]
    guards: tuple[tuple[Node, Node], ...] = ()
    regular: tuple[Node, ...] = ()

    @property
    def nodes(self) -> list[Node]:
        """Each value and its size, each guard and its size, then the regular nodes."""
        pairs = [*zip(self.values, self.sizes, strict=True), *self.guards]
        return [*(node for pair in pairs for node in pair), *self.regular]

    def like(self, nodes: Sequence[Node]) -> "Targets":
        """The targets whose `nodes` are these."""
        first, second = 2 * len(self.values), len(nodes) - len(self.regular)
        guards = tuple(zip(nodes[first:second:2], nodes[first + 1 : second : 2], strict=True))
        return Targets(tuple(nodes[:first:2]), tuple(nodes[1:first:2]), guards, tuple(nodes[second:]))


def natural_size(a: Node, b: Node) -> Node:
    """sqrt|a b|, without forming a product that may overflow."""
    a, b = call("abs", a), call("abs", b)
    return a if a is b else call("sqrt", a) * call("sqrt", b) if a and b else ZERO


@dataclass(frozen=True)
class Screen:
    """Float64 values are certified where nothing underflowed, and all of these hold.

    In each pair of `below` the first is less than the second, which is finite; in each of `within` it is no greater.
    No node of `nonzero` is zero.
    """

    below: tuple[tuple[Node, Node], ...]
    within: tuple[tuple[Node, Node], ...]
    nonzero: tuple[Node, ...]


def screen(targets: Targets, tolerance: Node, errors: Mapping[Node, Node]) -> Screen:
    """`errors` has a node for the error of each integral."""
    pairs = dict.fromkeys([*zip(targets.values, targets.sizes, strict=True), *targets.guards])
    outputs = list(dict.fromkeys(node for pair in pairs for node in pair))
    below = [
        (error_bound(value, errors), tolerance * _greater(value, size)) for value, size in pairs if value.op != "number"
    ]
    certified = {value for value, size in pairs if size in (ZERO, natural_size(value, value))}
    for node in dict.fromkeys([*(part for _, size in pairs for part in _under_roots(size)), *divisors(outputs)]):
        if node.symbols and node.args and node not in certified:
            below.append((error_bound(node, errors), LOOSE * call("abs", node)))
    within = [(2 * error_bound(node, errors), gap) for node, gap in decisions(outputs)]
    within += [(call("abs", zero), call("abs", size) * Fraction(1, 10**9)) for zero, size in targets.guards]
    return Screen(tuple(below), tuple(within), tuple(squared(outputs)))


def _greater(value: Node, size: Node) -> Node:
    value = call("abs", value)
    return value if size is ZERO or size is value else call("greater", value, size)


def _under_roots(size: Node) -> list[Node]:
    if size.op == "mul" and all(arg.op == "sqrt" for arg in size.args):
        return [part for arg in size.args for part in _under_roots(arg)]
    return _under_roots(size.args[0]) if size.op in ("sqrt", "abs") else [size]


def watched(outputs: Sequence[Node]) -> dict[Node, bool]:
    """Nodes whose being within 2^MODERATE_BITS of 1 rules out underflow anywhere; and whether each may be zero.

    This is for languages that cannot ask the processor. Each node has limits, in bits, on how small it can be without
    being zero and how large; where a product's would be too wide, its operands are watched and start afresh.
    """
    found: dict[Node, bool] = {}
    limits: dict[Node, tuple[float, float]] = {}

    def watch(node: Node) -> None:
        if node.symbols:
            found[node], limits[node] = node.op not in _UNDERFLOWING, (MODERATE_BITS, MODERATE_BITS)

    def reach(node: Node) -> tuple[float, float]:
        (small, large), other = limits[node.args[0]], limits[node.args[1]]
        return (small + other[0], large + other[1]) if node.op == "mul" else (small + other[1], large + other[0])

    for node in walk(outputs, lambda node: node.op in INTEGRALS):
        if node.op == "number":
            bits = abs(node.data.numerator).bit_length() - node.data.denominator.bit_length()
            limits[node] = (1 - bits, 1 + bits)
        elif node.op in ("add", "sub"):
            # Cancellation leaves at least the last bit of a term, and a longer sum has no finer bits than that.
            small = max(
                limits[arg][0] + (0 if arg.op in ("add", "sub") and arg not in found else 53) for arg in node.args
            )
            limits[node] = (small, max(limits[arg][1] for arg in node.args) + 1)
        elif node.op in ("mul", "div"):
            for arg in sorted(node.args, key=lambda arg: -max(limits[arg])):
                if max(reach(node)) > _WIDEST_BITS:
                    watch(arg)
            limits[node] = reach(node)
        elif node.op in ("neg", "abs"):
            limits[node] = limits[node.args[0]]
        elif node.op in _UNDERFLOWING and node.symbols:
            watch(node)
        else:
            limits[node] = (float("inf"),) * 2 if node.symbols else (MODERATE_BITS, MODERATE_BITS)
    return found

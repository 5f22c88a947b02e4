"""A form of a formula that loses fewer digits, found for any model.

A formula in lowest terms divides by some small difference P, such as a psi'(a) - 1, and its numerator hides powers of
P among terms that cancel. Written in P and P's derivatives instead of the functions inside them, it has to cancel
only once. The new form is kept if its error bound is clearly less.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from lawley.algebra.tidy import tidy
from lawley.density import Ranges
from lawley.program.bound import divisors, error_bound, is_smooth
from lawley.program.derivative import Differentiator
from lawley.program.graph import ZERO, Node, substitute, symbol, walk
from lawley.program.rewriting import rewrite
from lawley.quadrature.integrate import estimate
from lawley.quadrature.points import generic_points

LARGEST = 400  # nodes; larger formulas are staged already
MOST_DERIVATIVES = 4
_ARITHMETIC = ("symbol", "add", "sub", "mul", "div", "neg")


def _functions(nodes: Sequence[Node]) -> list[Node]:
    outermost = walk(nodes, lambda node: node.op not in _ARITHMETIC)
    return [node for node in outermost if node.symbols and node.op not in _ARITHMETIC]


def _replaced(nodes: Sequence[Node], replacements: Mapping[Node, Node]) -> list[Node]:
    return rewrite(nodes, replacements.get)


def _solved(equation: Node, function: Node, value: Node) -> Node | None:
    """The function for which the equation has that value, if it is linear in it."""
    unknown = symbol("#unknown")
    (linear,) = _replaced([equation], {function: unknown})
    slope = Differentiator()(linear, unknown.data)
    if unknown.data in slope.symbols or not slope or _functions([slope]):
        return None
    return (value - substitute([linear], {unknown.data: ZERO})[0]) / slope


def _centred(nodes: Sequence[Node], divisor: Node, name: str, ranges: Ranges) -> list[Node]:
    """The nodes in terms of the divisor and its derivatives in one symbol."""
    wanted, differentiate = _functions(nodes), Differentiator()
    solutions: dict[Node, Node] = {}
    meanings: dict[str, Node] = {}
    seen: set[Node] = set()
    for order in range(MOST_DERIVATIVES):
        new = [function for function in _functions([divisor]) if function in wanted and function not in seen]
        stand_in = symbol(f"#divisor{order}")
        solution = _solved(_replaced([divisor], solutions)[0], new[0], stand_in) if new else None
        if solution is None:
            break
        seen.update(new)
        solutions[new[0]], meanings[stand_in.data] = solution, divisor
        (divisor,) = tidy([differentiate(divisor, name)], ranges)
    return substitute(tidy(_replaced(nodes, solutions), ranges), meanings) if solutions else list(nodes)


def better_form(nodes: Sequence[Node], ranges: Ranges) -> list[Node]:
    """The same values by the form with the least error bound at generic points."""
    best, size = list(nodes), len(walk(nodes))
    if size > LARGEST or not is_smooth(nodes) or any(node.depth for node in nodes):
        return best
    small = [node for node in divisors(nodes) if len(node.symbols) == 1 and _functions([node])]
    if not small or not frozenset().union(*(node.symbols for node in nodes)) <= {name.name for name in ranges}:
        return best
    points = generic_points(ranges)

    def loss(form: Sequence[Node]) -> float:
        return float(np.log(estimate([error_bound(node, {}) for node in form], points) + 1e-300).mean())

    least = loss(best) - np.log(1.25)
    for divisor in small[:2]:
        form = _centred(nodes, divisor, min(divisor.symbols), ranges)
        if len(walk(form)) <= 2 * size and loss(form) < least:
            best, least = form, loss(form)
    return best

"""Derivatives of programs, which keep the structure that the user typed and share all that they can."""

from collections.abc import Sequence

from lawley.errors import NonRegularError
from lawley.program.graph import INTEGRALS, ONE, ZERO, Node, call, terms_of, total, walk
from lawley.program.integrals import mean
from lawley.program.region import boundaries
from lawley.special.table import derivative


class Differentiator:
    """Differentiates nodes, remembering what it has done."""

    def __init__(self) -> None:
        self._known: dict[str, dict[Node, Node]] = {}

    def __call__(self, node: Node, names: str | Sequence[str]) -> Node:
        for name in [names] if isinstance(names, str) else names:
            node = self._once(node, name)
        return node

    def _once(self, output: Node, name: str) -> Node:
        known = self._known.setdefault(name, {})
        for node in walk([output], lambda node: node in known or name not in node.symbols or node.op in INTEGRALS):
            if node in known:
                continue
            if name not in node.symbols:
                known[node] = ZERO
            elif node.op in INTEGRALS:
                known[node] = self._integral(node, name)
            else:
                known[node] = _chain(node, [known[arg] for arg in node.args])
        return known[output]

    def _integral(self, node: Node, name: str) -> Node:
        """d log mass = E[w'] and d E[g] = E[g' + g w'] - E[g] E[w'], where w is the log weight."""
        measure = node.args[0]
        logweight, region = measure.args[0], boundaries(measure)
        if not measure.data.regular and any(name in part.symbols for part in region):
            raise NonRegularError(
                f"An integral over {measure.data.variable.rstrip('#0123456789')} has no closed form, and its ends or "
                f"kinks move with {name}, so it cannot be differentiated under the integral sign. Write it out, or "
                "change its variable so that they stand still."
            )
        slope = self._once(logweight, name)
        slope = total([term for term in terms_of(slope) if measure.data.variable in term.symbols or node.op != "mean"])
        if node.op == "logmass":
            return mean(measure, slope)
        integrand = node.args[1]
        return mean(measure, self._once(integrand, name) + integrand * slope) - node * mean(measure, slope)


def _chain(node: Node, slopes: list[Node]) -> Node:
    match node.op:
        case "symbol":
            return ONE
        case "add":
            return slopes[0] + slopes[1]
        case "sub":
            return slopes[0] - slopes[1]
        case "neg":
            return -slopes[0]
        case "mul":
            return slopes[0] * node.args[1] + node.args[0] * slopes[1]
        case "div":
            return (slopes[0] - node * slopes[1]) / node.args[1]
        case "log":
            return slopes[0] / node.args[0]
        case "where":
            return call("where", node.args[0], slopes[1], slopes[2])
    return total(
        [slope * derivative(node.op, index, call, node, *node.args) for index, slope in enumerate(slopes) if slope]
    )

"""The mean of any node under a law: exact if a route fits, else numerical."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from lawley.algebra.ring import Element, NoClosedFormError
from lawley.expectation.cumulants import NUMERICAL
from lawley.expectation.divergence import growths
from lawley.expectation.law import MEAN_BUDGET, Law
from lawley.program.graph import ONE, ZERO, Node, terms_of, total, walk


@dataclass(frozen=True)
class Mean:
    """`size` is the mean of the integrand's absolute value, where the mean is numerical."""

    value: Node
    size: Node
    conditions: list[Element]
    routes: list[str]
    growths: tuple[Node, ...] = ()


def mean_of(law: Law, integrand: Node, over: Sequence[str]) -> Mean:
    """The mean over some variables, given the others."""
    conditions: list[Element] = []
    routes: list[str] = []
    with suppress(NoClosedFormError), law.field.budget(MEAN_BUDGET):
        if law.exact is not None and _is_real(law, integrand, over):
            closed, left = law.reduced(law.read(integrand), over)
            if len(left) < len(over) and not any(law.field.holding(c, *law.variables) for c in closed.conditions):
                value, conditions, routes = closed.written(), closed.conditions, [closed.route] * bool(closed.route)
                if not left:
                    return Mean(value, ZERO, conditions, routes)
                integrand, over = value, left
    parts = [integrand] if len(law.blocks) == 1 else _separate(law, integrand)
    means, sizes = zip(*(_numerical(law, part, over) for part in parts), strict=True)
    hidden = [
        growth
        for part in parts
        if len(names := _touched(law, part) & set(over)) == 1
        for growth in growths(law.region(names).measures[0], [part], everywhere=True)
    ]
    return Mean(total(means), total(sizes), conditions, [*routes, NUMERICAL], tuple(hidden))


def _is_real(law: Law, integrand: Node, over: Sequence[str]) -> bool:
    """Whether every log and root of the variables is of something proved positive, which the algebra assumes."""
    below = walk([integrand], lambda node: node.symbols.isdisjoint(over))
    bases = [node.args[0] + int(node.op == "log1p") for node in below if node.op in ("log", "log1p", "sqrt", "pow")]
    bases = [base for base in bases if base.op != "abs" and not base.symbols.isdisjoint(over)]
    return all(law.field.signs.of(law.read(base)) > 0 for base in bases)


def _touched(law: Law, node: Node) -> frozenset[str]:
    return frozenset().union(*(group for group, _ in law.blocks if group & node.symbols))


def _separate(law: Law, integrand: Node) -> list[Node]:
    """Sums of the terms that touch the same independent blocks."""
    groups: dict[frozenset[str], list[Node]] = {}
    for term in terms_of(integrand):
        groups.setdefault(_touched(law, term), []).append(term)
    return [total(terms) for terms in groups.values()]


def _numerical(law: Law, integrand: Node, over: Sequence[str]) -> tuple[Node, Node]:
    if integrand.op == "mul" and _touched(law, integrand.args[0]).isdisjoint(_touched(law, integrand.args[1])):
        value = size = ONE
        for factor in integrand.args:
            mean, scale = _numerical(law, factor, over)
            value, size = value * mean, size * scale
        return value, size
    region = law.affordable(_touched(law, integrand) & set(over), kinked=[integrand])
    return region.mean(integrand), region.size(integrand)

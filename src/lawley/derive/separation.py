"""A log density as a sum of products: functions of the parameters times statistics of the observation."""

from collections.abc import Sequence
from dataclasses import dataclass

from lawley.algebra.linear import folded, terms_in
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.expectation.exponential import with_deltas
from lawley.expectation.law import MEAN_BUDGET, Law
from lawley.formula.display import plain
from lawley.program.graph import ONE, ZERO, Node, call
from lawley.program.symbolic import to_sympy

MOST_TERMS = 60


@dataclass(frozen=True)
class Separation:
    """`constant` + the sum of coefficient * statistic. A statistic may still hold parameters."""

    constant: Element
    terms: Sequence[tuple[Element, Element]]


def kernel_of(law: Law) -> Element:
    """The log density without its constant terms, which need no closed form."""
    law.exact  # noqa: B018  (reading it tells the field what the support implies)
    with law.field.budget(MEAN_BUDGET):
        return law.read(law.kernel, asserting=True)


def separate(law: Law, element: Element) -> Separation:
    """With the statistics and 1 linearly independent as written."""
    field = law.field
    least = {axis.name: axis.low.data for axis in law.axes if axis.integer and axis.low.op == "number"}
    with field.budget(MEAN_BUDGET):
        terms = terms_in(field, with_deltas(field, element, least), law.variables)
        if len(terms) > MOST_TERMS:
            raise NoClosedFormError
        return Separation(*folded(field, terms, law.variables))


def statistic_node(law: Law, statistic: Element) -> Node:
    """An indicator is written as one."""
    atom, node = law.field.atom_of(statistic), law.write(statistic)
    return call("where", node, ONE, ZERO) if atom and atom.kind == "delta" else node


def quoted(law: Law, statistics: Sequence[Element]) -> str:
    """The shortest of them, for a message."""
    text = min(map(plain, to_sympy([law.write(statistic) for statistic in statistics])), key=len)
    return text if len(text) <= 60 else text[:57] + "..."

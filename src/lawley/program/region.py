"""From a log weight on a region to one measure for each variable, with the breakpoints that it needs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

from lawley.errors import ModelError
from lawley.program.graph import INFINITY, NAN, ZERO, Node, call, product, substitute, symbol, terms_of, total, walk
from lawley.program.integrals import Binding, logmass, mean, measure, size
from lawley.program.roots import MOST_ROOTS, UnsolvedError, landmarks, mixtures, poles, roots, switches


@dataclass(frozen=True)
class Axis:
    """A variable and its ends, which may hold the variables of earlier axes."""

    name: str
    low: Node = -INFINITY
    high: Node = INFINITY
    integer: bool = False


def _solved(expressions: Sequence[Node], name: str) -> list[Node]:
    found: list[Node] = []
    for expression in expressions:
        # An unsolved kink slows the rule's convergence, which its error estimate then shows.
        with suppress(UnsolvedError):
            found += roots(expression, name)
    return [root for root in dict.fromkeys(found) if root is not NAN]


def boundaries(of: Node) -> list[Node]:
    """A measure's ends, condition and kinks. Its other breaks only guide the rule to a peak."""
    name = of.data.variable
    return [*of.args[1:4], *_solved(switches([of.args[0]], name), name)]


def _edges(conditions: Sequence[Node], name: str) -> list[Node]:
    try:
        return [root for switch in switches(list(conditions), name) for root in roots(switch, name)]
    except UnsolvedError:
        raise ModelError(
            f"The support's inequalities cannot be solved for {name}. Give its ends as a range, such as (0, b/a)."
        ) from None


def exact_at_least(logweight: Node, axes: Sequence[Axis]) -> Node:
    """With each integer's least value as a piece of its own, in the terms where it gives 0^b or 0 log 0."""

    def split(term: Node, axis: Axis) -> Node:
        bases = [n.args[0] for n in walk([term]) if n.op in ("pow", "log") and axis.name in n.args[0].symbols]
        first, *bases = substitute([term, *bases], {axis.name: axis.low})
        return call("where", call("step", symbol(axis.name) - axis.low), term, first) if ZERO in bases else term

    for axis in axes:
        terms = terms_of(logweight) if axis.integer and axis.low.op == "number" else []
        if (pieces := [split(term, axis) for term in terms]) != terms:
            logweight = total(pieces)
    return logweight


class Region:
    """The weight exp(logweight) on the axes, where all the conditions hold. `kinked` are the integrands to come."""

    def __init__(
        self,
        axes: Sequence[Axis],
        logweight: Node,
        conditions: Sequence[Node] = (),
        kinked: Sequence[Node] = (),
        *,
        regular: bool = False,
    ) -> None:
        self.measures: list[Node] = []
        terms = terms_of(logweight)
        crossings: list[Node] = []
        for axis in reversed(axes):
            name = axis.name
            weight = total([term for term in terms if name in term.symbols])
            own = [condition for condition in conditions if name in condition.symbols]
            conditions = [condition for condition in conditions if name not in condition.symbols]
            kinks = [*switches([weight, *kinked], name), *crossings]
            inner = {other.data.variable for other in self.measures}
            breaks = [] if axis.integer else _edges(own, name)
            breaks += _solved([kink for kink in kinks if kink.symbols.isdisjoint(inner)], name)
            ends = [end for end in (axis.low, axis.high, *breaks) if end not in (INFINITY, -INFINITY)]
            # An inner integral has a kink wherever two of its breakpoints meet.
            crossings += [a - b for a, b in combinations(dict.fromkeys(ends), 2)]
            bumps = [*mixtures(weight, name), *kinked]
            peaks = _solved([mark for bump in bumps for mark in landmarks(bump, name)], name)
            breaks = list(
                dict.fromkeys(breaks + [peak for peak in peaks if peak.symbols.isdisjoint(inner)][:MOST_ROOTS])
            )
            breaks += [pole for pole in poles(list(kinked), name) if axis.integer and pole.symbols.isdisjoint(inner)]
            binding = Binding(name, axis.integer, regular)
            self.measures.insert(0, measure(binding, weight, product(own), axis.low, axis.high, breaks))
            terms = [term for term in terms if name not in term.symbols] + [logmass(self.measures[0])]
        self.logmass = call("where", product(conditions), total(terms), -INFINITY)

    def mean(self, integrand: Node) -> Node:
        for inner in reversed(self.measures):
            integrand = mean(inner, integrand)
        return integrand

    def size(self, integrand: Node) -> Node:
        """The mean of |integrand|, roughly."""
        for inner in reversed(self.measures):
            integrand = size(inner, integrand)
        return integrand

"""A density made ready for integration, and the choice of route for each expectation under it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
import sympy

from lawley.algebra.convert import Reader, Writer
from lawley.algebra.field import Field, Substitution
from lawley.algebra.ring import Element, NoClosedFormError, OverBudgetError
from lawley.algebra.solve import never_zero
from lawley.algebra.tidy import field_for
from lawley.density import Density, Ranges, in_order
from lawley.errors import ModelError
from lawley.expectation.exponential import ExponentialFamily
from lawley.expectation.pivot import Pivot
from lawley.program.derivative import Differentiator
from lawley.program.graph import NAN, ZERO, Node, call, product, symbol, terms_of, total, walk
from lawley.program.region import Axis, Region, exact_at_least
from lawley.program.roots import switches
from lawley.program.translate import translate
from lawley.quadrature.points import Points, generic_points, support_points

MOST_COUPLED = 3
READING_BUDGET = 500_000
MEAN_BUDGET = 24_000_000


@dataclass(frozen=True)
class Closed:
    """An exact mean, the elements that must be positive for it to exist, and how it was found."""

    value: Element
    conditions: list[Element]
    route: str

    def written(self) -> Node:
        """Without the absolute values that its conditions make needless."""
        field = self.value.ring
        with field.signs.assuming(self.conditions):
            names = field.symbols(self.value) if self.conditions else ()
            return Writer(field)(Substitution(field, {name: field.symbol(name) for name in names})(self.value))


class Law:
    """`extra` are further symbols that integrands may hold, and `field` one to share with other laws."""

    def __init__(self, density: Density, extra: Ranges | None = None, field: Field | None = None) -> None:
        self.density = density
        self.ranges: Ranges = in_order(density.known | density.params | (extra or {}))
        self.params = [name.name for name in density.params]
        self.variables = [name.name for name in density.variables]
        self.whole_symbols = [name for name, extent in (self.ranges | density.variables).items() if extent.integer]
        self.logpdf = translate(density.logpdf, self.whole_symbols)
        self.axes = [Axis(x.name, translate(r.low), translate(r.high), r.integer) for x, r in density.variables.items()]
        self.constraints = [
            translate(rule) for rule in sympy.And.make_args(density.constraint) if rule is not sympy.true
        ]
        self.logpdf = exact_at_least(self.logpdf, self.axes)
        self._allowance = MEAN_BUDGET
        self.differentiate = Differentiator()
        self._shared_field = field
        self._pivots: dict[tuple[str, ...], Pivot] = {}

    # The numerical side

    def region(self, over: Collection[str], logweight: Node | None = None, kinked: Sequence[Node] = ()) -> Region:
        """The weight on some variables, given the others."""
        conditions = list(self.constraints)
        for axis in self.axes:
            if axis.name not in over:  # its range may restrict an earlier variable that is integrated out
                x = symbol(axis.name)
                conditions += [1 - call("step", gap) for gap in (axis.low - x, x - axis.high)]
        conditions = [condition for condition in conditions if not condition.symbols.isdisjoint(over)]
        axes = [axis for axis in self.axes if axis.name in over]
        return Region(axes, self.logpdf if logweight is None else logweight, conditions, kinked, regular=True)

    @cached_property
    def whole(self) -> Region:
        return self.region(self.variables)

    @cached_property
    def blocks(self) -> list[tuple[frozenset[str], Node]]:
        """The groups of variables that are independent of each other, each with its terms of the log density."""
        if len(self.variables) == 1:
            return [(frozenset(self.variables), self.logpdf)]
        terms = terms_of(self.logpdf)
        groups = [frozenset({name}) for name in self.variables]
        ties = [node.symbols for node in terms + self.constraints]
        for tie in ties + [{axis.name} | axis.low.symbols | axis.high.symbols for axis in self.axes]:
            joined = frozenset().union(*(group for group in groups if group & tie))
            groups = [group for group in groups if not group & tie] + ([joined] if joined else [])
        own = [total([term for term in terms if term.symbols & group]) for group in groups]
        own[0] += total([term for term in terms if term.symbols.isdisjoint(self.variables)])
        return list(zip(groups, own, strict=True))

    def affordable(self, over: Collection[str], logweight: Node | None = None, kinked: Sequence[Node] = ()) -> Region:
        if len(over) > MOST_COUPLED:
            raise ModelError(
                f"This needs a numerical integral over {', '.join(sorted(over))} together, and the limit is "
                f"{MOST_COUPLED} variables. Write the density in independent or standard conditional parts."
            )
        return self.region(over, logweight, kinked)

    @cached_property
    def logmass(self) -> Node:
        """The log of the total mass, with as many integrals done exactly as it takes to be affordable."""
        if max(len(group) for group, _ in self.blocks) < MOST_COUPLED:
            return total([self.region(group, terms).logmass for group, terms in self.blocks])
        pivot = self.pivot(self.variables)
        left = self.variables[: len(self.variables) - len(pivot.steps)] if pivot else self.variables
        return self.affordable(left, self.write(pivot.marginals[-1]) if pivot and pivot.steps else None).logmass

    @cached_property
    def points(self) -> Points:
        """Generic values of everything but the variables."""
        return generic_points(self.ranges)

    @cached_property
    def samples(self) -> tuple[Points, np.ndarray]:
        """Points of the support at those values, and which of them each belongs to."""
        valid = call("where", product(self.constraints), ZERO, NAN) + self.kernel
        each = (12 + 4 * len(self.params)) * (4 ** min(len(self.variables), 3) if self.constraints else 1)
        return support_points(self.whole.measures, valid, self.points, each)

    @cached_property
    def kernel(self) -> Node:
        """The log density without its constant terms."""
        return total([term for term in terms_of(self.logpdf) if not term.symbols.isdisjoint(self.variables)])

    @cached_property
    def support_moves(self) -> bool:
        parts = [*self.constraints, *(end for axis in self.axes for end in (axis.low, axis.high))]
        return any(not part.symbols.isdisjoint(self.params) for part in parts)

    @cached_property
    def is_smooth(self) -> bool:
        """Whether no end and no kink moves with the parameters."""
        kinks = [switch for name in self.variables for switch in switches([self.logpdf], name)]
        return not self.support_moves and all(kink.symbols.isdisjoint(self.params) for kink in kinks)

    # The exact side

    @cached_property
    def field(self) -> Field:
        field = self._shared_field or field_for(self.ranges | self.density.variables)
        field.continuous |= {axis.name for axis in self.axes if not axis.integer}
        return field

    @cached_property
    def read(self) -> Reader:
        return Reader(self.field)

    @cached_property
    def write(self) -> Writer:
        return Writer(self.field)

    @cached_property
    def exact(self) -> Element | None:
        """The log density as an element, if it is one."""
        with suppress(NoClosedFormError), self.field.budget(READING_BUDGET):
            for rule in sympy.And.make_args(self.density.constraint):
                if isinstance(rule, sympy.Gt | sympy.Ge | sympy.Lt | sympy.Le):
                    self.field.signs.assume(self.read(translate(rule.gts) - translate(rule.lts)))
            return self.read(self.logpdf, asserting=True)
        return None

    @cached_property
    def family(self) -> ExponentialFamily | None:
        if self.exact is not None and not self.support_moves:
            least = {axis.name: axis.low.data for axis in self.axes if axis.integer and axis.low.op == "number"}
            with suppress(NoClosedFormError), self.field.budget(MEAN_BUDGET):
                return ExponentialFamily(self.field, self.exact, self.variables, self.params, least)
        return None

    def pivot(self, over: Collection[str]) -> Pivot | None:
        """The route that takes these variables first."""
        key = tuple(name for name in self.variables if name in over)
        if key not in self._pivots and self.exact is not None:
            samples, owner = self.samples
            few = np.concatenate([np.flatnonzero(owner == point)[:2] for point in range(4)])
            if len(few):
                few_samples = {name: values[few] for name, values in samples.items()}
                self._pivots[key] = Pivot(self.read, self.exact, self.region(key).measures, few_samples)
        return self._pivots.get(key)

    @cached_property
    def exact_logmass(self) -> Element | None:
        pivot = self.pivot(self.variables)
        return pivot.marginals[-1] if pivot and pivot.complete else None

    @cached_property
    def mass_conditions(self) -> list[Element]:
        """What must be positive for the exact mass to be finite."""
        pivot = self.pivot(self.variables)
        needed = [condition for _, step in (pivot.steps if pivot else ()) for condition in step.conditions]
        return [condition for condition in needed if not self.field.holding(condition, *self.variables)]

    def positive_parts(self, output: Node) -> list[Node]:
        return positive_parts(output, self.variables, {name.name for name in self.whole_symbols})

    @cached_property
    def parameter_kinks(self) -> list[Node]:
        """Expressions in the parameters, such as the a of |a|, at whose zeros the density has no derivative."""
        kinks = [kink for name in self.params for kink in switches([self.logpdf], name)]
        return [kink for kink in kinks if kink.symbols.isdisjoint(self.variables) and not self.is_nonzero(kink)]

    def is_nonzero(self, node: Node) -> bool:
        with suppress(NoClosedFormError), self.field.budget(READING_BUDGET):
            return never_zero(self.field, self.read(node))
        return False

    def given(self, read: Reader) -> list[Element]:
        """What the density's own conditions say is positive."""
        return [read(translate(rule.gts) - translate(rule.lts)) for rule in self.density.conditions]

    def unproved(self, nodes: Sequence[Node]) -> list[Node]:
        """Those of the nodes that the ranges and the density's conditions do not show to be positive."""
        positive = {name.name for name, extent in self.ranges.items() if extent.low.is_nonnegative}
        left = [node for node in dict.fromkeys(nodes) if not is_plainly_positive(node, positive)]
        if not left:
            return []
        read = Reader(field_for(self.ranges))  # the law's own field has taken them for granted

        def proved(node: Node) -> bool:
            field = read.field
            with suppress(NoClosedFormError), field.budget(READING_BUDGET), field.signs.assuming(self.given(read)):
                return field.signs.of(read(node)) > 0
            return False

        return [node for node in left if not proved(node)]

    def reduced(self, element: Element, over: Collection[str]) -> tuple[Closed, list[str]]:
        """The exact mean over as many of the variables as have one, and those that are left."""
        closed = self.closed([element], over)
        return (closed, []) if closed else (Closed(element, [], ""), list(over))

    def closed(self, factors: Sequence[Element], over: Collection[str] | None = None) -> Closed | None:
        """The exact mean of a product over some variables, or all, given the others."""
        over = self.variables if over is None else over
        if not any(self.field.holding(factor, *over) for factor in factors):
            return Closed(prod(factors, start=self.field.one), [], "")
        if len(over) == len(self.variables) and self.family:
            with suppress(NoClosedFormError), self.field.budget(MEAN_BUDGET):
                return Closed(self.family.mean(factors), [], "the moments of an exponential family's statistics")
        pivot = self.pivot(over)
        if pivot and pivot.complete:
            try:
                with self.field.budget(self._allowance):
                    value, conditions = pivot.mean(prod(factors, start=self.field.one), len(over))
                return Closed(value, conditions, "; ".join(step.description for _, step in pivot.steps))
            except OverBudgetError:
                self._allowance //= 2  # a table of hundreds of entries must not run out on each in turn
            except NoClosedFormError:
                pass
        return None


def is_plainly_positive(node: Node, positive: Collection[str]) -> bool:
    if node.op == "mul" and node.args[0] is node.args[1]:
        return True
    if node.op in ("add", "mul", "div"):
        return all(is_plainly_positive(arg, positive) for arg in node.args)
    return node.data > 0 if node.op == "number" else node.data in positive or node.op in ("pi", "exp", "cosh", "erfc")


def positive_parts(output: Node, variables: Collection[str], whole: Collection[str] = ()) -> list[Node]:
    """What a node takes for granted to be positive, in symbols other than the variables."""
    found = []
    for node in walk([output], lambda node: node.op in ("where", "measure")):
        if node.op in ("log", "log1p", "sqrt") or (node.op == "pow" and not _is_whole(node.args[1], whole)):
            found.append(node.args[0] + int(node.op == "log1p"))
    return [node for node in found if node.symbols and node.symbols.isdisjoint(variables) and not node.depth]


def _is_whole(exponent: Node, whole: Collection[str]) -> bool:
    return bool(exponent.symbols) and all(name in whole for name in exponent.symbols)

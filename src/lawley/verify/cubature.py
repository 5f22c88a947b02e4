"""Integrals and sums over a few variables of many products of the same factors, all on one set of nodes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from math import inf
from operator import gt
from typing import Any, Protocol

from mpmath import mp

from lawley.errors import ConvergenceError
from lawley.precision import working_precision
from lawley.verify import graph, survey
from lawley.verify.functions import CIRCULAR
from lawley.verify.graph import Node
from lawley.verify.rules import MOST_BITS, Rule, Series, Site, Trapezoid, enough
from lawley.verify.scope import Scope
from lawley.verify.taylor import Jet, Number, Undefined, magnitude

Product = tuple[Any, ...]  # the keys of its factors
Leaves = list[tuple[Number, dict[Any, Number]]]  # the weight and the factors at each node
SHORT = 128  # a sum of no more terms is taken whole
_MOST_NODES = 100_000
_MOST_PROBES = 400_000


@dataclass(frozen=True)
class Axis:
    name: Hashable
    low: Node
    high: Node
    integer: bool = False


class Integrand(Protocol):
    """A weight and some factors. `graphs` are searched for kinks and for likely places of a peak."""

    @property
    def graphs(self) -> Sequence[Node]: ...

    def guide(self, scope: Scope) -> Number:
        """The logarithm of what the nodes should be centred on."""

    def sample(self, scope: Scope) -> tuple[Number, dict[Any, Number], float]:
        """The weight, the factors that are not zero, and how many bits were lost in finding them."""


class Totals:
    """The integrals of products of factors by one rule."""

    def __init__(self, leaves: Leaves) -> None:
        self._rows = [row for weight, row in leaves if weight]
        self._present = set().union(*self._rows)
        self._weighted: dict[Product, list[Number]] = {(): [weight for weight, _ in leaves if weight]}
        self._columns: dict[Any, list[Number]] = {}

    def integral(self, product: Product) -> Number:
        if not self._present.issuperset(product):
            return mp.zero
        return mp.fdot(self._terms(product[:-1]), self._column(product[-1])) if product else mp.fsum(self._terms(()))

    def absolute(self, product: Product) -> Number:
        return mp.fsum(self._terms(product), absolute=True)

    def _column(self, key: Any) -> list[Number]:
        if key not in self._columns:
            self._columns[key] = [row.get(key, mp.zero) for row in self._rows]
        return self._columns[key]

    def _terms(self, product: Product) -> list[Number]:
        if product not in self._weighted:
            pairs = zip(self._terms(product[:-1]), self._column(product[-1]), strict=True)
            self._weighted[product] = [term * factor for term, factor in pairs]
        return self._weighted[product]


class Cubature:
    """Iterated rules, whose tails are followed until every one of `products` is negligible."""

    def __init__(
        self, axes: Sequence[Axis], scope: Scope, integrand: Integrand, products: Sequence[Product], bits: int
    ) -> None:
        self.axes, self.integrand, self.bits = axes, integrand, bits
        self.products = products
        self._keys = {key for product in products for key in product}
        self._peaks = [-inf] * len(products)
        self._nodes = self._probes = 0
        self.switches = _switches(axes, integrand.graphs, scope)
        parts = list(graph.descend(integrand.graphs))
        self.hints = [_hints(parts, axes, depth, scope) for depth in range(len(axes))]
        self.smooth = [not any(_is_rough(part, axis.name) for part in parts) for axis in axes]
        self._scope = scope
        self._root: _Line | None = None

    def totals(self, level: int) -> Totals:
        if not self.axes:
            return Totals([self.sample(self._scope, 0, mp.prec).content])
        self._root = self._root or _Line(self, 0, self._scope, 0, mp.prec)
        return Totals(self._root.leaves(level))

    def are_close(self, first: Sequence[Number], second: Sequence[Number], offset: float, level: int) -> bool:
        """Whether two values of an inner integral differ by too little to matter in the whole."""
        depth = 0.4 * self.bits + 2 * level + offset
        return all(magnitude(a - b) <= peak - depth for a, b, peak in zip(first, second, self._peaks, strict=True))

    def guide(self, scope: Scope) -> Number:
        self._probes += 1
        try:
            height = self.integrand.guide(scope)
        except (Undefined, ConvergenceError):
            # The search strays far outside the mass. A failure that matters happens again at a node.
            height = mp.ninf
        if self._probes > _MOST_PROBES:
            raise ConvergenceError("the search for the mass of the density is too long")
        return height if mp.isfinite(height) else mp.ninf

    def sample(self, scope: Scope, offset: float, start: int) -> Site:
        self._nodes += 1
        if self._nodes > _MOST_NODES:
            raise ConvergenceError(f"an integral needs more than {_MOST_NODES} nodes")
        bits, blind = start, min(MOST_BITS, 8 * start)
        while True:
            try:
                with working_precision(bits):
                    weight, row, lost = self.integrand.sample(scope)
            except Undefined:
                if 2 * bits > blind:
                    raise
                bits *= 2
                continue
            # An infinite loss is the logarithm of a difference that came out as zero, as it may truly be.
            if not lost > bits - self.bits + 24 or (lost == inf and 2 * bits > blind):
                break
            bits = 2 * bits if lost == inf else max(enough(self.bits, lost), bits + 64)
            if bits > 2 * MOST_BITS:
                raise ConvergenceError("the integrand is lost to cancellation")
        if not weight:
            return Site([-inf] * len(self.products), (weight, {}))
        sizes = dict.fromkeys(self._keys, -inf) | {key: magnitude(value) for key, value in row.items()}
        base = offset + magnitude(weight)
        terms = [sum(map(sizes.__getitem__, product), base) for product in self.products]
        if max(terms) > 1e15:
            raise ConvergenceError("an integral diverges")
        self._peaks = list(map(max, self._peaks, terms))
        return Site(terms, (weight, row))

    def negligible(self, site: Site, previous: Site, level: int, margin: float) -> bool:
        depth = 0.45 * self.bits + 4 * level + margin
        if any(size > peak - depth for size, peak in zip(site.sizes, self._peaks, strict=True)):
            return False
        # A small term that is still growing may lead to a large one. The coarsest rule looks for that.
        return level > 0 or not any(map(gt, site.sizes, [max(size + 2, -1e300) for size in previous.sizes]))


class _Line:
    """The rules along one axis, for given values of the earlier variables."""

    def __init__(self, cubature: Cubature, depth: int, scope: Scope, offset: float, bits: int) -> None:
        self._cubature, self._depth, self._scope, self._offset, self.bits = cubature, depth, scope, offset, bits
        self._axis = cubature.axes[depth]
        self.is_last = depth + 1 == len(cubature.axes)
        self._rules: list[Rule] = []
        self._hills: list[survey.Hill] = []
        self._integers: list[Number] = []
        self._known: dict[int, list[Number]] = {}
        low, high = survey.located(scope, self._axis.low), survey.located(scope, self._axis.high)
        if self._axis.integer:
            self._lay_sums(mp.ceil(low()), mp.floor(high()))
        elif low() < high():
            for left, right in pairwise([low, *self._cuts(low, high), high]):
                self._hills += survey.hills(left, right, self._guide, self._hints)
            self._rules += [Trapezoid(hill, self) for hill in self._hills]

    def leaves(self, level: int) -> Leaves:
        nodes = [node for rule in self._rules for node in rule.nodes(level)]
        if self.is_last:
            return [(weight * site.content[0], site.content[1]) for weight, site in nodes]
        return [(weight * inner, row) for weight, site in nodes for inner, row in site.content.sufficient(level)]

    def sufficient(self, level: int) -> Leaves:
        """The leaves of an inner line, which often settles several levels before the outer one does."""
        for lower in range(1, level if level > 2 else 0):
            if self._cubature.are_close(self._integrals(lower - 1), self._integrals(lower), self._offset, level):
                return self.leaves(lower)
        return self.leaves(level)

    def _integrals(self, level: int) -> list[Number]:
        if level not in self._known:
            self._known[level] = list(map(Totals(self.leaves(level)).integral, self._cubature.products))
        return self._known[level]

    def visit(self, x: Number, slope: Number, bits: int) -> Site:
        scope, offset = self._scope.bind(self._axis.name, Jet(x)), self._offset + magnitude(slope)
        if self.is_last:
            return self._cubature.sample(scope, offset, bits)
        line = _Line(self._cubature, self._depth + 1, scope, offset, bits)
        sizes = [site.sizes for rule in line._rules for _, site in rule.nodes(0)]
        return Site(list(map(max, zip(*sizes, strict=True))) or [-inf] * len(self._cubature.products), line)

    def negligible(self, site: Site, previous: Site, level: int, margin: float = 0) -> bool:
        return self._cubature.negligible(site, previous, level, margin)

    def _guide(self, x: Number) -> Number:
        scope = self._scope.bind(self._axis.name, Jet(x))
        if self.is_last:
            return self._cubature.guide(scope)
        try:
            line = _Line(self._cubature, self._depth + 1, scope, 0, self.bits)
        except Undefined:
            return mp.ninf
        masses = [hill.height + mp.log(hill.width) for hill in line._hills] + list(map(line._guide, line._integers))
        top = max(masses, default=mp.ninf)
        return top if mp.isinf(top) else top + mp.log(mp.fsum(mp.exp(m - top) for m in masses if m > top - 50))

    @cached_property
    def _hints(self) -> list[Number]:
        found = [survey.attempt(survey.located(self._scope, hint)) for hint in self._cubature.hints[self._depth]]
        return [hint for hint in found if hint is not None]

    def _cuts(self, low: survey.End, high: survey.End) -> list[survey.End]:
        switches = self._cubature.switches[self._depth]
        if self._axis.integer:
            switches = [switch for switch in switches if switch.head not in graph.STEPS]
        return survey.cuts(self._scope, self._axis.name, switches, survey.Chart(low, high), self._guide, self._hints)

    def _lay_sums(self, low: Number, high: Number) -> None:
        stretches = [(low, high)]
        if high - low >= SHORT:
            # The integer nearest to a cut stands alone, so it does not matter on which side it falls.
            alone = {mp.nint(cut()) for cut in self._cuts(survey.fixed(low - 1), survey.fixed(high + 1))}
            marks = sorted(x for x in alone if low <= x <= high)
            stretches = [(x, x) for x in marks] + [(a + 1, b - 1) for a, b in pairwise([low - 1, *marks, high + 1])]
        for first, last in stretches:
            if last - first < SHORT:
                self._rules.append(Series((first, last), None, self))
                self._integers += [mp.mpf(x) for x in range(int(first), int(last) + 1)]
                continue
            for start, centre, stop in survey.integer_hills(first, last, self._guide, self._hints):
                integral = self._integral if self._cubature.smooth[self._depth] else None
                self._rules.append(Series((start, stop), centre, self, integral))
                self._integers.append(centre)

    def _integral(self, low: Number, high: Number) -> list[Trapezoid]:
        hills = survey.hills(survey.fixed(low), survey.fixed(high), self._guide, self._hints)
        return [Trapezoid(hill, self) for hill in hills]


def _available(node: Node, axes: Sequence[Axis], depth: int, scope: Scope) -> bool:
    """Whether it varies along an axis, and has a value before the later variables do."""
    names = [axis.name for axis in axes]
    known = all(name in names[: depth + 1] if name in names else name in scope for name in node.free)
    return known and names[depth] in node.free


def _switches(axes: Sequence[Axis], graphs: Sequence[Node], scope: Scope) -> list[list[Node]]:
    """For each axis, its switches. An inner integral has a kink where two of its ends and cuts meet."""
    found = graph.switches([*graphs, *[end for axis in axes for end in (axis.low, axis.high)]])
    by_axis: list[list[Node]] = []
    for depth, axis in reversed(list(enumerate(axes))):
        own = [switch for switch in found if _available(switch, axes, depth, scope)]
        by_axis.insert(0, own)
        if depth:
            ends = [end for end in (axis.low, axis.high) if "Infinity" not in end.head]
            marks = ends + [
                graph.linear_root(switch, axis.name) for switch in own if graph.is_linear(switch, axis.name)
            ]
            curved = [switch for switch in own if not graph.is_linear(switch, axis.name)]
            found += [graph.difference(a, b) for a, b in combinations(marks, 2)]
            found += [
                graph.substitute(switch, axis.name, mark) for switch in curved for mark in [*marks, graph.number(0)]
            ]
    return by_axis


def _hints(parts: Sequence[Node], axes: Sequence[Axis], depth: int, scope: Scope) -> list[Node]:
    """The μ of each x − μ: a narrow peak far from the others is at one of these, if it is anywhere obvious."""
    name = axes[depth].name
    sums = [part for part in parts if part.head == "Add" and _available(part, axes, depth, scope)]
    return [graph.linear_root(part, name) for part in sums if graph.is_linear(part, name)]


def _is_rough(part: Node, name: Hashable) -> bool:
    """Whether it may oscillate or step between one integer value of `name` and the next."""
    if part.head == "Sum":
        return any(name in end.free for end in part.arguments[1:])
    if part.head == "Pow":
        base, exponent = part.arguments
        return name in exponent.free and base.head == "Rational" and base.data[0] < 0
    return name in part.free and part.head in (*CIRCULAR, *graph.STEPS)

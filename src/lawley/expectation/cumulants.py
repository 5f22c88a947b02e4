"""The table of likelihood cumulants that every theorem is a function of.

kappa(r, s, t) is the mean of the log density's derivative in parameters r, s and t, and kappa(r, s, by=(t,)) is the
derivative of kappa(r, s) in parameter t. Each entry is a field element if it has a closed form, else a program node.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import combinations
from typing import Any

from lawley.algebra.ring import Element, NoClosedFormError
from lawley.algebra.tensors import summed
from lawley.expectation.divergence import growths
from lawley.expectation.law import MEAN_BUDGET, Law
from lawley.program.graph import Node, lift, product, total
from lawley.program.region import Region

Index = tuple[int, ...]
Entry = Element | Node
NUMERICAL = "numerical integration"


def joint_cumulant(indices: tuple[Index, ...], moment: Callable[[tuple[Index, ...]], Any]) -> Any:
    """From joint moments: a moment is the sum, over the groups that hold the first factor, of the group's cumulant
    times the moment of the rest."""

    @cache
    def cumulant(group: tuple[Index, ...]) -> Any:
        others, terms = range(1, len(group)), []
        for size in range(len(group) - 1):
            for chosen in combinations(others, size):
                rest = tuple(group[place] for place in others if place not in chosen)
                terms.append(cumulant((group[0], *(group[place] for place in chosen))) * moment(rest))
        return moment(group) - summed(terms)

    return cumulant(indices)


class Cumulants:
    """Everything that has been derived of one law. `use()` gives a view that records what a theorem relies on."""

    def __init__(self, law: Law) -> None:
        self.law = law
        self._derivatives: dict[Index, Element | None] = {}
        self._moments: dict[tuple[Index, ...], Any] = {}
        self._entries: dict[tuple, Entry] = {}
        self._nodes: dict[int, tuple[Element, Node]] = {}

    def use(self) -> Table:
        return Table(self)

    def derivative(self, index: Index) -> Element | None:
        """A derivative of the log density, exactly."""
        if index not in self._derivatives:
            lower = self.derivative(index[:-1]) if index else self.law.exact
            self._derivatives[index] = lower if not index else None
            if index and lower is not None:
                with suppress(NoClosedFormError), self.law.field.budget(MEAN_BUDGET):
                    self._derivatives[index] = self.law.field.diff(lower, self.law.params[index[-1]])
        return self._derivatives[index]

    def closed_moment(self, indices: tuple[Index, ...]) -> Any:
        if indices not in self._moments:
            factors = [factor for index in indices if (factor := self.derivative(index)) is not None]
            self._moments[indices] = self.law.closed(factors) if len(factors) == len(indices) else None
        return self._moments[indices]

    @cached_property
    def _regions(self) -> list[tuple[Region, Node]]:
        return [(self.law.affordable(group, terms), terms) for group, terms in self.law.blocks]

    def _factors(self, terms: Node, indices: tuple[Index, ...]) -> Node:
        return product(self.law.differentiate(terms, [self.law.params[r] for r in index]) for index in indices)

    def numerical(self, indices: tuple[Index, ...]) -> Node:
        """Cumulants add over independent blocks of variables."""
        return total(
            [
                joint_cumulant(indices, lambda group, r=region, t=terms: r.mean(self._factors(t, group)))  # type: ignore[misc]
                for region, terms in self._regions
            ]
        )

    def numerical_product(self, indices: tuple[Index, ...]) -> Node:
        """The mean of a product, where the variables are one block."""
        ((region, terms),) = self._regions
        return region.mean(self._factors(terms, indices))

    def growths(self, groups: Sequence[tuple[Index, ...]]) -> list[Node]:
        """Tests of the groups' means at the density's zeros. Of equal order, those in one parameter diverge first."""
        top = max((sum(map(len, group)) for group in groups), default=0)
        worst = [group for group in groups if sum(map(len, group)) == top]
        worst = [group for group in worst if len({r for index in group for r in index}) == 1] or worst
        return [
            growth
            for region, terms in (self._regions if worst else ())
            if len(region.measures) == 1
            for growth in growths(region.measures[0], [self._factors(terms, g) for g in worst], everywhere=False)
        ]

    def size(self, indices: tuple[Index, ...]) -> Node:
        """The mean absolute size of the product, which is the natural size of its cumulant."""
        return total([region.size(self._factors(terms, indices)) for region, terms in self._regions])

    def slope(self, key: tuple, entry: Entry, by: Index) -> Entry:
        for count in range(1, len(by) + 1):
            if (key, by[:count]) not in self._entries:
                name = self.law.params[by[count - 1]]
                if isinstance(entry, Element):
                    with suppress(NoClosedFormError), self.law.field.budget(MEAN_BUDGET):
                        self._entries[key, by[:count]] = self.law.field.diff(entry, name)
                if (key, by[:count]) not in self._entries:
                    self._entries[key, by[:count]] = self.law.differentiate(self.node(entry), name)
            entry = self._entries[key, by[:count]]
        return entry

    def node(self, entry: Any) -> Node:
        if not isinstance(entry, Element):
            return lift(entry)
        if id(entry) not in self._nodes:
            self._nodes[id(entry)] = entry, self.law.write(entry)
        return self._nodes[id(entry)][1]


class Table:
    """Gives entries, and keeps the conditions and routes of those that it gave."""

    def __init__(self, source: Cumulants) -> None:
        self.source = source
        self.conditions: list[Element] = []
        self.routes: dict[str, None] = {}
        self.numerical: list[tuple[Index, ...]] = []
        self.given: dict[tuple[tuple[Index, ...], Index], Entry] = {}

    def cumulant(self, indices: Sequence[Index], by: Index = ()) -> Entry:
        """The joint cumulant of some log-density derivatives, or a derivative of it."""
        group, by = tuple(sorted(tuple(sorted(index)) for index in indices)), tuple(sorted(by))
        if (group, by) not in self.given:
            self.given[group, by] = self.source.slope(group, self.cumulant(group), by) if by else self._derive(group)
        return self.given[group, by]

    def kappa(self, *index: int, by: Index = ()) -> Entry:
        return self.cumulant([index], by)

    def information(self, r: int, s: int) -> Entry:
        """E[l_r l_s], for a law whose scores have mean zero."""
        source, pair = self.source, (min(r, s), max(r, s))
        if source.closed_moment(((pair[0],), (pair[1],))) is not None or len(source.law.blocks) > 1:
            return self.cumulant([(r,), (s,)])
        if source.law.is_smooth and source.closed_moment((pair,)) is not None:
            return -self.kappa(r, s)
        self.routes[NUMERICAL] = None
        self.numerical.append(((pair[0],), (pair[1],)))
        return source.numerical_product(self.numerical[-1])

    def kappa_node(self, *index: int, by: Index = ()) -> Node:
        return self.source.node(self.cumulant([index], by))

    def _derive(self, group: tuple[Index, ...]) -> Entry:
        used = []

        def moment(indices: tuple[Index, ...]) -> Element:
            if (closed := self.source.closed_moment(indices)) is None:
                raise NoClosedFormError
            used.append(closed)
            return closed.value

        try:
            value = moment(group) if len(group) == 1 else self._joint(group, moment)
        except NoClosedFormError:
            self.routes[NUMERICAL] = None
            self.numerical.append(group)
            return self.source.numerical(group)
        for closed in used:
            self.conditions += closed.conditions
            self.routes.update({closed.route: None} if closed.route else {})
        return value

    def _joint(self, group: tuple[Index, ...], moment: Callable[[tuple[Index, ...]], Element]) -> Element:
        moment(group)  # the likeliest to fail, so first
        with self.source.law.field.budget(MEAN_BUDGET):
            return joint_cumulant(group, moment)

"""The log likelihood of a sample in terms of n and sample sums, and its maxima."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import sympy

from lawley.algebra.field import Substitution
from lawley.algebra.linear import determinant, terms_in
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.algebra.solve import rationalized, solve
from lawley.algebra.tidy import BUDGET
from lawley.density import Range, Ranges
from lawley.derive.coordinates import gaps, renamed, unused
from lawley.derive.separation import kernel_of, separate, statistic_node
from lawley.expectation.conditions import inequality, simplify
from lawley.expectation.law import Law
from lawley.model.model import Model
from lawley.program.graph import Node, call, symbol, terms_of, total
from lawley.quadrature.integrate import estimate


@dataclass(frozen=True)
class Maximum:
    """Some parameters' fitted values, and where they are the only local maximum inside the ranges."""

    values: dict[str, Element]
    conditions: list[sympy.Basic]


def fitted(element: Element, values: Mapping[str, Element]) -> Element:
    return rationalized(Substitution(element.ring, values)(element))


class Likelihood:
    """`statistics` has what each sum's symbol adds up. `hats` name the estimates and `trials` a second parameter."""

    def __init__(self, model: Model) -> None:
        self.model, params = model, model.density.params
        self._taken = [*model.params, *model.known, *model.support]
        self.hats = {name: unused(f"{name}_hat", self._taken) for name in model.params}
        self.trials = {name: f"{name}#trial" for name in model.params}
        self.ranges: Ranges = {sympy.Symbol("n"): Range(sympy.S.One, low_closed=True, integer=True)}
        self.estimates = renamed(params, self.hats)
        self.law = law = Law(model.density, self.ranges | self.estimates | renamed(params, self.trials))
        self.field, self.n = law.field, law.field.symbol("n")
        self.statistics: dict[str, Element] = {}
        self._centres = len(model.support) > 1
        constants = [term for term in terms_of(law.logpdf) if term.symbols.isdisjoint(law.variables)]
        self.unread = symbol("n") * total([term for term in constants if term.depth])
        kernel = kernel_of(law)
        constant = law.read(total([term for term in constants if not term.depth]), asserting=True)
        self.value = self.summed(kernel, law.params) + self.n * constant

    def summed(self, element: Element, needed: Sequence[str] | None = None) -> Element:
        """The sum over the sample of a function of one observation, without terms that hold no `needed` symbol."""
        field, parts = self.field, separate(self.law, element)
        terms = [
            (a, t) for a, t in parts.terms if needed is None or field.holding(a, *needed) + field.holding(t, *needed)
        ]
        if self._centres:
            terms.sort(key=lambda term: (term[1].numerator.total_degree(), term[1].generators))
        return self.n * parts.constant + field.sum(a * self._sum(t) for a, t in terms)

    def _sum(self, statistic: Element) -> Element:
        """With several variables, products are summed about their means, which makes every formula far shorter."""
        field = self.field
        plain = [(name, t) for name, t in self.statistics.items() if self._centres and t.generator is not None]
        for (a, first), (b, second) in combinations_with_replacement(plain, 2):
            if not statistic - first * second and not field.holding(statistic, *self.law.params):
                means = [field.symbol(a) / self.n, field.symbol(b) / self.n]
                centred = self._symbol((first - means[0]) * (second - means[1]))
                return (self._as_square(centred) if a == b else centred) + self.n * means[0] * means[1]
        return self._symbol(statistic)

    def _as_square(self, sum_of_squares: Element) -> Element:
        """As the square of a symbol of its own, so that expressions in its root still factor."""
        field, (name,) = self.field, self.field.symbols(sum_of_squares)
        field.signs.bound(f"{name}#root", field.zero, None)
        root = field.symbol(f"{name}#root")
        self.law.write.alias(root, call("sqrt", symbol(name)))
        self.law.read.alias(symbol(name), root**2)
        return root**2

    def _symbol(self, statistic: Element) -> Element:
        field = self.field
        for name, other in self.statistics.items():
            if not other - statistic:
                return field.symbol(name)
        name, sign = unused(f"S{len(self.statistics) + 1}", self._taken), field.signs.of(statistic)
        self.statistics[name] = statistic
        field.signs.bound(name, field.zero if sign > 0 else None, field.zero if sign < 0 else None)
        self.ranges[sympy.Symbol(name)] = {
            1: Range(sympy.S.Zero, low_closed=True),
            -1: Range(high=sympy.S.Zero, high_closed=True),
        }.get(sign, Range())
        return field.symbol(name)

    def nodes(self) -> dict[str, Node]:
        return {name: statistic_node(self.law, statistic) for name, statistic in self.statistics.items()}

    def moving(self, names: Sequence[str]) -> list[str]:
        """The names, and the sums that depend on them."""
        return [*names, *(name for name, t in self.statistics.items() if self.field.holding(t, *names))]

    def varying(self, element: Element, names: Sequence[str]) -> Element:
        """Without the terms that are free of the names."""
        moving = self.moving(names)
        return self.field.sum(a * b for a, b in terms_in(self.field, element, moving) if self.field.holding(b, *moving))

    def information(self, names: Sequence[str]) -> list[list[Element]]:
        return [[-self.field.diff(self.field.diff(self.value, a), b) for b in names] for a in names]

    def _on_trial_samples(self, elements: Sequence[Element]) -> np.ndarray:
        """A column for each of a few samples of the support, at generic parameters."""
        samples, owner = self.model.law.samples
        rows = np.unique(owner)
        sums: dict[str, np.ndarray] = {"n": np.bincount(owner) * 1.0}
        for name, node in self.nodes().items():
            sums[name] = np.bincount(owner, estimate([node], samples | {k: v[owner] for k, v in sums.items()})[0])
        point = {name: column[rows] for name, column in (self.model.law.points | sums).items()}
        return estimate(list(map(self.law.write, elements)), point)

    def maximum(self, names: Sequence[str]) -> Maximum:
        """Sums obey inequalities that the algebra does not know, such as n S2 > S1^2. Trial samples suggest those that
        are needed, and each becomes a condition of the result."""
        law, field, presumed = self.law, self.field, []

        def presume(value: Element) -> None:
            if not field.holding(value, *names):
                signs = np.sign(self._on_trial_samples([value])[0])
                if abs(signs.sum()) == len(signs):
                    presumed.append(value * int(signs[0]))
                    field.signs.assume(presumed[-1])

        solutions = solve(field, [field.diff(self.value, name) for name in names], names, presume=presume)
        ends = [law.read(gap) for gap in gaps(law.density.params, {name: symbol(name) for name in names})]
        margins = [list(map(Substitution(field, solution), ends)) for solution in solutions]

        def is_seen(own: list[Element]) -> bool:
            return len(solutions) == 1 or bool((self._on_trial_samples(own) > 0).all(axis=0).any())

        for solution, own in zip(solutions, margins, strict=True):
            if is_seen(own):  # the second derivatives are costly, so only those in range get them
                j = [[fitted(entry, solution) for entry in row] for row in self.information(names)]
                own += [field.one * determinant([row[:size] for row in j[:size]]) for size in range(1, len(j) + 1)]
        seen = list(map(is_seen, margins))
        if sum(seen) != 1:
            raise NoClosedFormError
        values = solutions[seen.index(True)]
        for value in margins.pop(seen.index(True)):
            if not value or field.signs.of(value) < 0:
                raise NoClosedFormError
            if not field.signs.of(value):
                presumed.append(value)
                field.signs.assume(value)
        plain = Law(law.density, self.ranges)  # a field that has presumed nothing
        with plain.field.budget(BUDGET):
            needed = simplify(plain.field, [plain.read(law.write(value)) for value in presumed])
        rivals = [
            sympy.Or(*(inequality(law.write, -margin) for margin in own))
            for own in margins
            if not any(field.signs.of(margin) < 0 for margin in own)
        ]
        return Maximum(values, [inequality(plain.write, value) for value in needed] + rivals)

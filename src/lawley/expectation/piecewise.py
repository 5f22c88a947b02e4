"""Weights and integrands that are, between kinks whose order is known, sums of powers times exponentials."""

from functools import cmp_to_key
from itertools import pairwise
from math import perm

from lawley.algebra.field import Field, Substitution
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.expectation.kernels import decompose


class Pieces:
    """Integrates each piece by parts. An end that is None is infinite."""

    def __init__(self, logweight: Element, name: str, low: Element | None, high: Element | None) -> None:
        self.field: Field = logweight.ring
        self._logweight, self._name, self._low, self._high = logweight, name, low, high
        self._mass, self.conditions = self._integral(self.field.one)
        self.logmass = self.field.call("log", self._mass)
        self.description = f"each piece in {name} is a sum of powers times exponentials"

    def mean(self, element: Element) -> tuple[Element, list[Element]]:
        value, conditions = self._integral(element)
        return value / self._mass, conditions

    def _compare(self, a: Element, b: Element) -> int:
        if a - b and not self.field.signs.of(a - b):
            raise NoClosedFormError
        return self.field.signs.of(a - b)

    def _integral(self, element: Element) -> tuple[Element, list[Element]]:
        field, name = self.field, self._name
        kinks = {}
        for index in (*field.nested(element, name), *field.nested(self._logweight, name)):
            if field.atoms[index].kind == "sign":
                line = field.coefficients(field.atoms[index].args[0], name)
                if line is None or len(line) != 2:
                    raise NoClosedFormError
                kinks[index] = -line[0] / line[1], field.call("sign", line[1])
        inside = [
            root
            for root, _ in kinks.values()
            if (self._low is None or self._compare(root, self._low) > 0)
            and (self._high is None or self._compare(root, self._high) < 0)
        ]
        breaks = sorted({root.key: root for root in inside}.values(), key=cmp_to_key(self._compare))
        parts, conditions = [], []
        for start, stop in pairwise([self._low, *breaks, self._high]):
            past = {index: start is not None and self._compare(start, root) >= 0 for index, (root, _) in kinks.items()}
            sides = {index: slope if past[index] else -slope for index, (_, slope) in kinks.items()}
            here = Substitution(field, {name: field.symbol(name)}, sides)
            x = field.symbol(name)
            for term in decompose(here(element) * field.call("exp", here(self._logweight)), name, [x], [x]):
                (rate,), (power,) = term.rates, term.counts
                for end, side in ((stop, 1), (start, -1)):
                    if end is None:
                        conditions.append(rate * -side)
                    else:
                        parts.append(term.coefficient * self._primitive(power, rate, end) * side)
        if not all(conditions):
            raise NoClosedFormError
        return field.sum(parts), conditions

    def _primitive(self, power: int, rate: Element, x: Element) -> Element:
        """An antiderivative of x^power exp(rate x)."""
        if not rate:
            return x ** (power + 1) / (power + 1)
        terms = (x ** (power - k) * ((-1) ** k * perm(power, k)) / rate ** (k + 1) for k in range(power + 1))
        return self.field.sum(terms) * self.field.call("exp", rate * x)

"""The Gaussian kernel: the mean of a power, times the exponential of a quadratic, times one kink or error function.

All follow from Stein's identity, E[y g] = m E[g] + v E[g'].
"""

from __future__ import annotations

from functools import cached_property

from lawley.algebra.field import Field, Substitution
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.expectation.kernels import Term, decompose


class GaussianKernel:
    def __init__(self, name: str, centre: Element, variance: Element) -> None:
        self.name, self.centre, self.variance, self.shapes = name, centre, variance, (variance,)
        self.field: Field = centre.ring
        self._y = self.field.symbol(name)
        self._moments: dict[tuple, Element] = {}

    @cached_property
    def logpdf(self) -> Element:
        call = self.field.call
        return -((self._y - self.centre) ** 2 / self.variance + call("log", 2 * call("pi") * self.variance)) / 2

    def _terms(self, element: Element) -> list[tuple[Term, int | None]]:
        """Each term, with the generator that is its kink or error function."""
        field, y = self.field, self._y
        odd = [index for index in field.holding(element, self.name) if field.atoms[index].kind in ("sign", "erf")]
        terms = decompose(element, self.name, [y, y * y], [y, *map(field.generator, odd)])
        if any(sum(term.counts[1:]) > 1 for term in terms):
            raise NoClosedFormError
        return [(term, odd[term.counts.index(1, 1) - 1] if any(term.counts[1:]) else None) for term in terms]

    def conditions(self, element: Element) -> list[Element]:
        if all(self.field.atoms[index].kind == "symbol" for index in self.field.holding(element, self.name)):
            return []
        return [1 - 2 * term.rates[1] * self.variance for term, _ in self._terms(element) if term.rates[1]]

    def mean(self, element: Element) -> Element:
        return self.field.sum(term.coefficient * self._tilted(term, odd) for term, odd in self._terms(element))

    def _tilted(self, term: Term, odd: int | None) -> Element:
        linear, quadratic = term.rates
        if not (linear or quadratic):
            return self._moment(term.counts[0], odd)
        variance = self.variance / (1 - 2 * quadratic * self.variance)
        other = GaussianKernel(self.name, (self.centre / self.variance + linear) * variance, variance)
        scale = self.field.call("exp", (other.centre**2 / variance - self.centre**2 / self.variance) / 2)
        return scale * self.field.call("sqrt", variance / self.variance) * other._moment(term.counts[0], odd)

    def _moment(self, power: int, odd: int | None) -> Element:
        if (power, odd) not in self._moments:
            if power:
                slope = self._moment(power - 2, odd) * (power - 1) if power > 1 else self.field.zero
                slope += self.field.zero if odd is None else self._odd(odd, power - 1)
                self._moments[power, odd] = self.centre * self._moment(power - 1, odd) + self.variance * slope
            else:
                self._moments[power, odd] = self.field.one if odd is None else self._odd(odd, None)
        return self._moments[power, odd]

    def _odd(self, index: int, power: int | None) -> Element:
        """The mean of H = sign(a y + b) or erf(a y + b); or, with a power, that of y^power H'."""
        field, atom = self.field, self.field.atoms[index]
        line = field.coefficients(atom.args[0], self.name)
        if line is None or len(line) != 2:
            raise NoClosedFormError
        b, a = line
        if power is None:
            spread = 2 * a * a * self.variance + int(atom.kind == "erf")
            return field.call("erf", (a * self.centre + b) / field.call("sqrt", spread))
        if atom.kind == "erf":
            return self.mean(self._y**power * field.diff(field.generator(index), self.name))
        height = field.call("exp", Substitution(field, {self.name: -b / a})(self.logpdf))
        return 2 * field.call("sign", a) * (-b / a) ** power * height

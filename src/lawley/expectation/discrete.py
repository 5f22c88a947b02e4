"""Sums over one integer variable: a short one term by term, or a Poisson, binomial or negative binomial kernel."""

from math import comb

from lawley.algebra.field import Field, Substitution
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.expectation.kernels import decompose

LONGEST_SUM = 64


class FiniteSum:
    def __init__(self, logweight: Element, name: str, values: range) -> None:
        self.field: Field = logweight.ring
        if len(values) > LONGEST_SUM:
            raise NoClosedFormError
        self.description = f"a sum over the {len(values)} values of {name}"
        self.values = values
        self._places = [Substitution(self.field, {name: value}) for value in values]
        weights = [self.field.call("exp", at(logweight)) for at in self._places]
        mass = self.field.sum(weights)
        self.weights = [weight / mass for weight in weights]
        self.logmass = self.field.call("log", mass)
        self.conditions: list[Element] = []

    def mean(self, element: Element) -> tuple[Element, list[Element]]:
        return self.field.sum(at(element) * weight for at, weight in zip(self._places, self.weights, strict=True)), []


class RatioKernel:
    """Weights with w(k + 1)/w(k) = (a + b k)/(k + 1), where k counts from the least value.

    Their sum is w(0) (1 - b)^(-a/b), and E[k^(n + 1)] = E[(a + b k)(k + 1)^n] gives the moments.
    """

    def __init__(self, logweight: Element, name: str, low: Element, high: Element | None) -> None:
        field = self.field = logweight.ring
        self.name, self._k = name, field.symbol(name)
        self.description = f"{name} has a Poisson, binomial or negative binomial kernel"
        self._shift = Substitution(field, {name: self._k + low})
        logweight = self._shift(logweight)
        step = Substitution(field, {name: self._k + 1})(logweight) - logweight
        line = field.coefficients(field.call("exp", step) * (self._k + 1), name)
        if line is None or len(line) > 2:
            raise NoClosedFormError
        self.a, self.b = [*line, field.zero][:2]
        self.low, self.high, self._finite = low, high, high is not None
        if high is not None and self.a + self.b * (high - low):
            raise NoClosedFormError
        self.conditions = [] if self._finite else [1 - self.b]
        self.logmass = Substitution(field, {name: 0})(logweight) + self._log_sum(self.a, self.b)

    def _log_sum(self, a: Element, b: Element) -> Element:
        return -a / b * self.field.call("log", 1 - b) if b else a

    def mean(self, element: Element) -> tuple[Element, list[Element]]:
        field, parts, conditions = self.field, [], []
        for term in decompose(self._shift(element), self.name, [self._k], [self._k]):
            tilt = field.call("exp", term.rates[0])
            a, b = self.a * tilt, self.b * tilt
            moments = [field.call("exp", self._log_sum(a, b) - self._log_sum(self.a, self.b))]
            for n in range(term.counts[0]):
                lower = field.sum(
                    moments[j] * (a * comb(n, j) + (b * comb(n, j - 1) if j else 0)) for j in range(n + 1)
                )
                moments.append(lower / (1 - b))
            parts.append(term.coefficient * moments[-1])
            conditions += [] if self._finite else [1 - b]
        return field.sum(parts), conditions

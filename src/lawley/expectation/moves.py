"""The substitutions that a log weight's own atoms suggest, each with an explicit inverse."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from math import gcd, lcm

from lawley.algebra.field import Field
from lawley.algebra.ring import Element, NoClosedFormError

Stages = tuple[tuple[str, Element], ...]  # substitutions to make in turn


@dataclass(frozen=True)
class State:
    """The original variable and the log weight in terms of `name`, whose domain is "real", "positive" or "unit".

    `ends` are where the support may end, `positive` what earlier moves took to be so, and `last` the last move's kind.
    """

    name: str
    domain: str
    x: Element
    logweight: Element
    ends: tuple[Element, ...]
    positive: tuple[Element, ...] = ()
    depth: int = 0
    last: str = ""
    stages: Stages = ()


@dataclass(frozen=True)
class Move:
    """The old variable on each branch, and the support's ends, in terms of a new variable."""

    kind: str
    domain: str
    inverses: list[Element]
    ends: tuple[Element, ...] = ()


class Moves:
    """The moves from one state, likeliest first. `new` gives the next variable for a domain."""

    def __init__(self, state: State, slope: Element, new: Callable[[str], Element]) -> None:
        self.field: Field = slope.ring
        self._state, self._slope, self._new, self._call = state, slope, new, self.field.call

    def __iter__(self) -> Iterator[Move]:
        field, state, call = self.field, self._state, self._call
        atoms = [field.atoms[index] for index in field.nested(state.logweight, state.name)]
        kinds = {atom.kind for atom in atoms}
        inner = [(atom.kind, atom.args[0]) for atom in atoms if atom.kind in ("log", "root", "sign")]
        inner += [("pole", field.factors[factor]) for factor in field.split(self._slope, state.name)[2].denominator]
        inner += [("pole", field.symbol(state.name))] if state.domain == "positive" else []
        shapes = [(kind, p.key, line) for kind, p in inner if (line := field.coefficients(p, state.name))]
        lines = {key: line for _, key, line in shapes if len(line) == 2}
        if kink := next((line for kind, _, line in shapes if kind == "sign" and len(line) == 2), None):
            yield self._logarithm(*kink)
        elif "cos" in kinds:
            for turn in (0, 1):
                yield Move("angle", "real", [2 * call("atan", self._new("real")) + call("pi") * turn])
        elif "atan" not in kinds:
            if state.last != "logarithm" or "exp" in kinds:
                yield from self._exponentials()
            rooted = any(kind == "root" and len(line) == 3 for kind, _, line in shapes)
            for c, b, a in {key: line for _, key, line in shapes if len(line) == 3}.values():
                centre = -b / (2 * a)
                if rooted:
                    width = call("sqrt", c / a - centre**2)
                    yield Move("sinh", "real", [centre + width * call("sinh", self._new("real"))])
                yield self._square(centre)
            polynomial = field.coefficients(self._slope, state.name)
            if polynomial and len(polynomial) % 2 == 0:
                yield self._square(-polynomial[-2] / (polynomial[-1] * (len(polynomial) - 1)))
            for line in lines.values():
                if line[0] or state.last != "exponential":
                    yield self._logarithm(*line)
            for (p0, p1), (q0, q1) in combinations(lines.values(), 2):
                odds = self._new("positive")
                yield Move("odds", "positive", [(q0 * u - p0) / (p1 - q1 * u) for u in (odds, -odds)])

    def _images(self, function: str, constant: Element | int, slope: Element) -> tuple[Element, ...]:
        """function(constant + slope * end) for each end at which it is finite."""
        images = []
        for end in self._state.ends:
            with suppress(NoClosedFormError):
                images.append(self._call(function, constant + slope * end))
        return tuple(images)

    def _logarithm(self, constant: Element, slope: Element) -> Move:
        size = self._call("exp", self._new("real"))
        inverses = [(size * side - constant) / slope for side in (1, -1)]
        return Move("logarithm", "real", inverses, self._images("log", constant, slope))

    def _square(self, centre: Element) -> Move:
        root = self._call("sqrt", self._new("positive"))
        ends = tuple((end - centre) ** 2 for end in self._state.ends)
        return Move("square", "positive", [centre + root, centre - root], ends)

    def _exponentials(self) -> Iterator[Move]:
        """u = exp(c t) or its reciprocal, where the slope's exponentials are all whole powers of exp(c t)."""
        field, name, slope = self.field, self._state.name, self._slope
        growth = {}
        for index in field.holding(slope, name):
            if field.atoms[index].kind in ("exp", "root"):
                rate = field.diff(self._call("log", field.generator(index)), name)
                growth[index] = field.zero if field.holding(rate, name) else rate
        differences, overall = [], field.zero
        for factor, power in [(slope, 1), *((field.factors[f], -n) for f, n in slope.denominator.items())]:
            rates = [
                field.sum(rate * n for rate, n in zip(growth.values(), powers, strict=True))
                for powers in field.collect(factor.numerator, list(growth))
            ]
            differences += [rate - rates[0] for rate in rates]
            overall += rates[0] * power if rates else 0
        differences = [rate for rate in [*differences, overall] if rate]
        ratios = [ratio for rate in differences if (ratio := (rate / differences[0]).rational) is not None]
        if ratios and len(ratios) == len(differences):
            unit = Fraction(gcd(*(r.numerator for r in ratios)), lcm(*(r.denominator for r in ratios)))
            for rate in (differences[0] * unit, differences[0] * -unit):
                inverse = self._call("log", self._new("positive")) / rate
                yield Move("exponential", "positive", [inverse], self._images("exp", 0, rate))

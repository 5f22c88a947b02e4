"""The search for a change of variable that turns a density into a gamma, beta or Gaussian kernel.

The search peels the density from the inside: each move is a substitution with an explicit inverse that the density's
own atoms suggest (a log, an exponential, a square, a half-angle). It stops when the log density's slope is a rational
function of a kernel's form. A move that is two-to-one, such as a square, leaves a branch for each side.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations
from math import gcd, lcm

from lawley.algebra.field import Field, Substitution
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.expectation.gaussian import GaussianKernel
from lawley.expectation.kernels import BetaKernel, GammaKernel

Kernel = GammaKernel | BetaKernel | GaussianKernel
# Whether x, written in a variable of the named range, is ever in the support, and whether it always is while the
# given elements stay positive.
Judge = Callable[[Element, str, str, Sequence[Element]], tuple[bool, bool]]

Stages = tuple[tuple[str, Element], ...]  # substitutions to make in turn

DEEPEST = 4
MOST_STATES = 48
_PEELABLE = {"symbol", "log", "exp", "root", "sign", "sin", "cos", "atan"}


@dataclass(frozen=True)
class State:
    """The original variable and the log weight in terms of `name`, which is "real", "positive" or in the "unit"."""

    name: str
    domain: str
    x: Element
    logweight: Element
    ends: tuple[Element, ...]
    positive: tuple[Element, ...] = ()
    depth: int = 0
    undoes: str = ""
    stages: Stages = ()


@dataclass(frozen=True)
class Move:
    """The old variable in terms of the new one, on each branch; and the new one in terms of the old."""

    kind: str
    domain: str
    inverse: Callable[[Element], list[Element]]
    forward: Callable[[Element], Element] | None = None


@dataclass(frozen=True)
class Branch:
    x: Element
    kernel: Kernel
    logmass: Element
    stages: Stages


class Search:
    def __init__(self, field: Field, variable: str, judge: Judge, *, gaussian: bool) -> None:
        self.field, self._variable, self._judge = field, variable, judge
        self._states, self._gaussian = 0, gaussian

    def branches(self, state: State) -> list[Branch] | None:
        """Branches that together cover the state, or None."""
        field = self.field
        self._states += 1
        atoms = [field.atoms[index] for index in field.holding(state.logweight, state.name)]
        if self._states > MOST_STATES or any(atom.kind not in _PEELABLE for atom in atoms):
            return None
        slope = field.diff(state.logweight, state.name)
        if not any(atom.kind == "sign" for atom in atoms):
            for branch in self._kernels(state, slope):
                return [branch]
        for move in self._moves(state, slope) if state.depth < DEEPEST else ():
            with suppress(NoClosedFormError):
                if found := self._follow(state, move):
                    return found
        return None

    def _follow(self, state: State, move: Move) -> list[Branch] | None:
        name = f"{self._variable}#{state.depth}{move.domain}"
        found: list[Branch] = []
        for inverse in move.inverse(self._declare(name, move.domain)):
            put = Substitution(self.field, {state.name: inverse})
            if not self._judge(put(state.x), name, move.domain, ())[0]:
                continue
            ends = []
            for end in state.ends if move.forward else ():
                with suppress(NoClosedFormError):
                    ends.append(move.forward(end))  # type: ignore[misc]
            after = replace(self._changed(state, name, move.domain, inverse, put), ends=tuple(ends), undoes=move.kind)
            if not (more := self.branches(after)):
                return None
            found += more
        return found

    def _declare(self, name: str, domain: str) -> Element:
        field = self.field
        field.signs.bound(name, None if domain == "real" else field.zero, field.one if domain == "unit" else None)
        field.continuous.add(name)
        return field.symbol(name)

    def _changed(self, state: State, name: str, domain: str, inverse: Element, put: Substitution) -> State:
        logweight = put(state.logweight) + self.field.call("log", self.field.diff(inverse, name))
        positive = [*map(put, state.positive), *([inverse] if state.domain == "positive" else [])]
        positive = [element for element in positive if self.field.signs.of(element) <= 0]
        if not state.stages or state.undoes == "angle":  # a half-angle's denominators cancel only before a root enters
            stages = (*state.stages, (state.name, inverse))
        else:
            stages = (*state.stages[:-1], (state.stages[-1][0], put(state.stages[-1][1])))
        return State(name, domain, put(state.x), logweight, (), tuple(positive), state.depth + 1, stages=stages)

    def _kernels(self, state: State, slope: Element) -> Iterator[Branch]:
        field = self.field
        divisor = field.split(slope, state.name)[2]
        lines = [field.coefficients(field.factors[factor], state.name) for factor in divisor.denominator]
        top = field.coefficients(slope / divisor, state.name)
        if top is None or len(lines) > 2 or any(power > 1 for power in divisor.denominator.values()):
            return
        if any(line is None or len(line) != 2 for line in lines):
            return
        poles = [-line[0] / line[1] for line in lines if line]
        anchors = [*([field.zero] if state.domain == "positive" else []), *state.ends]
        anchors = list({end.key: end for end in anchors if all(end - pole for pole in poles)}.values())
        if not poles and len(top) == 2:
            kernel = GaussianKernel(state.name, -top[0] / top[1], -1 / top[1])
            yield from self._accept(
                replace(state, domain="real"), kernel, self._gaussian and state.domain != "positive"
            )
        elif len(top) == len(poles) + 1 <= 2 and top[-1]:
            rate = top[-1] / lines[0][1] if lines and lines[0] else top[-1]
            for anchor in poles or anchors:
                yield from self._standard(state, "positive", lambda y, anchor=anchor: anchor - y / rate)  # type: ignore[misc]
        elif len(top) <= len(poles) or not slope:
            for extra in combinations(anchors, 2 - len(poles)):
                a, b = *poles, *extra
                for inverse in (
                    lambda y: a + (b - a) * y,
                    lambda y: a + (a - b) * y / (1 - y),
                    lambda y: b + (b - a) * y / (1 - y),
                ):
                    yield from self._standard(state, "unit", inverse)

    def _standard(self, state: State, domain: str, inverse: Callable[[Element], Element]) -> Iterator[Branch]:
        """The branch, if this last substitution leaves exactly a gamma or beta kernel."""
        field, name = self.field, f"{self._variable}#{domain}"
        y = self._declare(name, domain)
        put = Substitution(field, {state.name: inverse(y)})
        try:
            if not self._judge(put(state.x), name, domain, [inverse(y)] if state.domain == "positive" else [])[1]:
                return
            state = self._changed(state, name, domain, inverse(y), put)
            line = field.coefficients(
                field.diff(state.logweight, name) * (y if domain == "positive" else y - y * y), name
            )
        except NoClosedFormError:
            return
        if line is not None and len(line) <= 2:
            a, b = line[0] + 1, 1 - field.sum(line)
            yield from self._accept(
                state, GammaKernel(name, a) if domain == "positive" else BetaKernel(name, a, b), True
            )

    def _accept(self, state: State, kernel: Kernel, possible: bool) -> Iterator[Branch]:
        if not possible or not all(kernel.shapes):
            return
        if self._judge(state.x, state.name, state.domain, [*state.positive, *kernel.shapes])[1]:
            logmass = state.logweight - kernel.logpdf
            if not self.field.holding(logmass, state.name):
                yield Branch(state.x, kernel, logmass, state.stages)

    def _moves(self, state: State, slope: Element) -> Iterator[Move]:
        field, name, call = self.field, state.name, self.field.call
        atoms = [field.atoms[index] for index in field.nested(state.logweight, name)]
        inner = [(atom.kind, atom.args[0]) for atom in atoms if atom.kind in ("log", "root", "sign")]
        inner += [("pole", field.factors[factor]) for factor in field.split(slope, name)[2].denominator]
        inner += [("pole", field.symbol(name))] if state.domain == "positive" else []
        shapes = [(kind, p, line) for kind, p in inner if (line := field.coefficients(p, name))]
        lines = {p.key: line for _, p, line in sorted(shapes, key=lambda s: s[0] != "sign") if len(line) == 2}
        if any(kind == "sign" and len(line) == 2 for kind, _, line in shapes):
            yield _logarithm(*next(iter(lines.values())))
            return
        if any(atom.kind == "cos" for atom in atoms):
            for turn in (0, 1):
                yield Move("angle", "real", lambda u, turn=turn: [2 * call("atan", u) + call("pi") * turn])  # type: ignore[misc]
            return
        if any(atom.kind == "atan" for atom in atoms):
            return
        if state.undoes != "logarithm" or any(atom.kind == "exp" for atom in atoms):
            yield from self._exponentials(slope, name)
        for kind, _, (c, b, a) in {s[1].key: s for s in shapes[::-1] if len(s[2]) == 3}.values():
            centre = -b / (2 * a)
            if any(other == "root" and len(line) == 3 for other, _, line in shapes) and kind != "sign":
                width = call("sqrt", c / a - centre**2)
                yield Move("sinh", "real", lambda u, m=centre, w=width: [m + w * call("sinh", u)])  # type: ignore[misc]
            yield _square(centre)
        polynomial = field.coefficients(slope, name)
        if polynomial and len(polynomial) % 2 == 0:
            yield _square(-polynomial[-2] / (polynomial[-1] * (len(polynomial) - 1)))
        for line in lines.values():
            if line[0] or state.undoes != "exponential":
                yield _logarithm(*line)
        for (p0, p1), (q0, q1) in combinations(lines.values(), 2):
            yield Move(
                "odds",
                "positive",
                lambda u, e=(p0, p1, q0, q1): [(e[2] * r - e[0]) / (e[1] - e[3] * r) for r in (u, -u)],
            )  # type: ignore[misc]

    def _exponentials(self, slope: Element, name: str) -> Iterator[Move]:
        """u = exp(c t) or its reciprocal, where the slope's exponentials are all whole powers of exp(c t)."""
        field, call = self.field, self.field.call
        growth = {}
        for index in field.holding(slope, name):
            if field.atoms[index].kind in ("exp", "root"):
                rate = field.diff(call("log", field.generator(index)), name)
                growth[index] = field.zero if field.holding(rate, name) else rate
        differences, overall = [], field.zero
        for factor, power in [
            (slope.numerator, 1),
            *((field.factors[f].numerator, -n) for f, n in slope.denominator.items()),
        ]:
            factor = Element(field, factor, {}).numerator
            rates = [
                field.sum(rate * n for rate, n in zip(growth.values(), powers, strict=True))
                for powers in field.collect(factor, list(growth))
            ]
            differences += [rate - rates[0] for rate in rates]
            overall += rates[0] * power if rates else 0
        differences = [rate for rate in [*differences, overall] if rate]
        ratios = [(rate / differences[0]).rational for rate in differences]
        if not ratios:
            return
        whole = [ratio for ratio in ratios if ratio is not None]
        unit = Fraction(gcd(*(r.numerator for r in whole)), lcm(*(r.denominator for r in whole)))
        if len(whole) == len(ratios):
            for rate in (differences[0] * unit, differences[0] * -unit):
                yield Move(
                    "exponential",
                    "positive",
                    lambda u, c=rate: [call("log", u) / c],
                    lambda t, c=rate: call("exp", c * t),
                )  # type: ignore[misc]


def _logarithm(constant: Element, slope: Element) -> Move:
    call = slope.ring.call
    return Move(
        "logarithm",
        "real",
        lambda u: [(call("exp", u) * side - constant) / slope for side in (1, -1)],
        lambda t: call("log", constant + slope * t),
    )


def _square(centre: Element) -> Move:
    call = centre.ring.call
    return Move(
        "square",
        "positive",
        lambda u: [centre + call("sqrt", u), centre - call("sqrt", u)],
        lambda t: (t - centre) ** 2,
    )

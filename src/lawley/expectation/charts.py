"""The search for a change of variable that turns a density into a gamma, beta or Gaussian kernel.

The search peels the density from the inside, by the moves that its atoms suggest (a log, an exponential, a square, a
half-angle). It stops when the log density's slope is a rational function of a kernel's form. A move that is
two-to-one, such as a square, leaves a branch for each side.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

from lawley.algebra.field import Field, Substitution
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.expectation.gaussian import GaussianKernel
from lawley.expectation.kernels import BetaKernel, GammaKernel
from lawley.expectation.moves import Move, Moves, Stages, State

Kernel = GammaKernel | BetaKernel | GaussianKernel
# Whether x, written in a variable of the named domain, is ever in the support, and whether it always is while the
# given elements stay positive.
Judge = Callable[[Element, str, str, Sequence[Element]], tuple[bool, bool]]

DEEPEST = 4
MOST_STATES = 48
_PEELABLE = {"symbol", "log", "exp", "root", "sign", "sin", "cos", "atan"}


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
        kinds = {field.atoms[index].kind for index in field.holding(state.logweight, state.name)}
        if self._states > MOST_STATES or not kinds <= _PEELABLE:
            return None
        slope = field.diff(state.logweight, state.name)
        if "sign" not in kinds and (branch := next(self._kernels(state, slope), None)):
            return [branch]
        if state.depth < DEEPEST:
            for move in Moves(state, slope, lambda domain: self._declare(self._name(domain, state.depth), domain)):
                with suppress(NoClosedFormError):
                    if found := self._follow(state, move):
                        return found
        return None

    def _name(self, domain: str, depth: int | str = "") -> str:
        return f"{self._variable}#{depth}{domain}"

    def _declare(self, name: str, domain: str) -> Element:
        field = self.field
        field.signs.bound(name, None if domain == "real" else field.zero, field.one if domain == "unit" else None)
        field.continuous.add(name)
        return field.symbol(name)

    def _follow(self, state: State, move: Move) -> list[Branch] | None:
        name = self._name(move.domain, state.depth)
        found: list[Branch] = []
        for inverse in move.inverses:
            put = Substitution(self.field, {state.name: inverse})
            if self._judge(put(state.x), name, move.domain, ())[0]:
                after = replace(self._changed(state, name, move.domain, inverse, put), ends=move.ends, last=move.kind)
                if not (more := self.branches(after)):
                    return None
                found += more
        return found

    def _changed(self, state: State, name: str, domain: str, inverse: Element, put: Substitution) -> State:
        logweight = put(state.logweight) + self.field.call("log", self.field.diff(inverse, name))
        positive = [*map(put, state.positive), *([inverse] if state.domain == "positive" else [])]
        positive = [element for element in positive if self.field.signs.of(element) <= 0]
        if not state.stages or state.last == "angle":  # a half-angle's denominators cancel only before a root enters
            stages = (*state.stages, (state.name, inverse))
        else:
            stages = (*state.stages[:-1], (state.stages[-1][0], put(state.stages[-1][1])))
        return State(name, domain, put(state.x), logweight, (), tuple(positive), state.depth + 1, stages=stages)

    def _kernels(self, state: State, slope: Element) -> Iterator[Branch]:
        """A Gaussian's slope is a line; a gamma's a constant and a pole; a beta's two poles. A pole may be missing."""
        field = self.field
        divisor = field.split(slope, state.name)[2]
        factors = (field.coefficients(field.factors[factor], state.name) for factor in divisor.denominator)
        lines = [line for line in factors if line and len(line) == 2]
        top = field.coefficients(slope / divisor, state.name)
        if top is None or len(lines) > 2 or len(lines) < sum(divisor.denominator.values()):
            return
        poles = [-line[0] / line[1] for line in lines]
        anchors = [*([field.zero] if state.domain == "positive" else []), *state.ends]
        anchors = list({end.key: end for end in anchors if all(end - pole for pole in poles)}.values())
        if not poles and len(top) == 2:
            if self._gaussian and state.domain == "real":
                yield from self._accept(state, GaussianKernel(state.name, -top[0] / top[1], -1 / top[1]))
        elif len(top) == len(poles) + 1 <= 2 and top[-1]:
            y = self._declare(self._name("positive"), "positive")
            rate = top[-1] / lines[0][1] if lines else top[-1]
            for anchor in poles or anchors:
                yield from self._standard(state, "positive", anchor - y / rate)
        elif len(top) <= len(poles) or not slope:
            y = self._declare(self._name("unit"), "unit")
            for extra in combinations(anchors, 2 - len(poles)):
                a, b = *poles, *extra
                for inverse in (a + (b - a) * y, a + (a - b) * y / (1 - y), b + (b - a) * y / (1 - y)):
                    yield from self._standard(state, "unit", inverse)

    def _standard(self, state: State, domain: str, inverse: Element) -> Iterator[Branch]:
        """The branch, if this last substitution leaves exactly a gamma or beta kernel."""
        field, name = self.field, self._name(domain)
        y, put = field.symbol(name), Substitution(field, {state.name: inverse})
        try:
            if not self._judge(put(state.x), name, domain, [inverse] if state.domain == "positive" else [])[1]:
                return
            state = self._changed(state, name, domain, inverse, put)
            slope = field.diff(state.logweight, name)
            line = field.coefficients(slope * (y if domain == "positive" else y - y * y), name)
        except NoClosedFormError:
            return
        if line is not None and len(line) <= 2:
            a, b = line[0] + 1, 1 - field.sum(line)
            yield from self._accept(state, GammaKernel(name, a) if domain == "positive" else BetaKernel(name, a, b))

    def _accept(self, state: State, kernel: Kernel) -> Iterator[Branch]:
        if all(kernel.shapes) and self._judge(state.x, state.name, state.domain, [*state.positive, *kernel.shapes])[1]:
            logmass = state.logweight - kernel.logpdf
            if not self.field.holding(logmass, state.name):
                yield Branch(state.x, kernel, logmass, state.stages)

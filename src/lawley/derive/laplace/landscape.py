"""h over its support, in coordinates u that are free of bounds, and the float search for its high points.

A variable on the whole line is its own u; on a half-line u is the log of the distance from the end, and on an
interval the logit.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import arb

from lawley.derive.laplace.problem import Problem, is_undefined
from lawley.program.arithmetic import FLOATS, Balls, Tracked
from lawley.program.derivative import Differentiator
from lawley.program.graph import INFINITY, ONE, Node, call, product, substitute, symbol, terms_of, total, walk
from lawley.program.steps import Program
from lawley.program.translate import translate

STEPS = np.array([1, 0.5, 2, 8, 64, 0.125, 2.0**-6, 2.0**-10, 2.0**-16, 2.0**-26])
MOST_LANDMARKS = 48


class Ends(NamedTuple):
    """Where some climbs ended; `settled` says that a climb stopped at a strict local peak."""

    points: np.ndarray
    heights: np.ndarray
    settled: np.ndarray


class Zero(NamedTuple):
    """A point at which a divisor vanishes, and the direction of its gradient."""

    divisor: Routine
    point: np.ndarray
    across: np.ndarray


class Routine:
    """Nodes as a function of some variables, along the last axis of an array, and of the parameters."""

    def __init__(self, outputs: Sequence[Node], variables: Sequence[str], parameters: Sequence[str]) -> None:
        self._program = Program(outputs, [symbol(name) for name in (*variables, *parameters)])

    def floats(self, points: np.ndarray, values: Sequence[float]) -> np.ndarray:
        results = self._program.run(FLOATS, [*np.moveaxis(points, -1, 0), *map(np.float64, values)])
        table = np.empty((*points.shape[:-1], len(results)))
        for place, result in enumerate(results):
            table[..., place] = result
        return table

    def bounded(self, points: np.ndarray, values: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        """The first output, and a bound on its rounding error."""
        tracked = Tracked()
        result = self._program.run(tracked, [tracked.exact(x) for x in (*np.moveaxis(points, -1, 0), *values)])[0]
        return np.broadcast_to(result.value, points.shape[:-1]), np.broadcast_to(result.error, points.shape[:-1])

    def balls(self, point: Sequence[Any], values: Sequence[Any]) -> list[arb]:
        """At one point, at the working precision."""
        return self._program.run(Balls(0), [arb(x) for x in (*point, *values)])


def divisors(node: Node, names: Sequence[str]) -> list[Node]:
    """Expressions in the variables at whose zeros the node may be infinite."""
    found = []
    for part in walk([node], lambda part: part.symbols.isdisjoint(names)):
        if part.op in ("div", "pow", "log"):
            found += _factors(part.args[part.op == "div"])
        elif part.op == "tan":
            found.append(call("cos", part.args[0]))
        elif part.op in ("gamma", "loggamma", "polygamma"):
            found.append(1 / call("gamma", part.args[-1]))
    return [part for part in dict.fromkeys(found) if not part.symbols.isdisjoint(names) and part.op != "exp"]


def _factors(node: Node) -> list[Node]:
    below = node.op in ("mul", "neg", "abs", "sqrt")
    return [factor for part in dict.fromkeys(node.args) for factor in _factors(part)] if below else [node]


class Landscape:
    def __init__(self, problem: Problem) -> None:
        self.names, self.parameters = problem.names, problem.used
        self.free = [f"{name}#free" for name in self.names]
        self.h, self.g = translate(problem.h), ONE if is_undefined(problem.g) else translate(problem.g)
        self.on_line = np.array([e.low == -sympy.oo and e.high == sympy.oo for e in problem.support.values()])
        self._furthest = np.where(self.on_line, 1e150, 700)
        chart, inverse, stretches, rooms = self._chart(problem)
        # A large constant term would only cost digits.
        self.varying = total([term for term in terms_of(self.h) if not term.symbols.isdisjoint(self.names)])
        h, g, allowed = substitute([self.varying, self.g, translate(problem.constraint)], chart)
        height = call("where", product([allowed, *rooms]), h, -INFINITY)
        self.height = self._in_free([height])
        self.integrand = self._in_free([height, call("log", call("abs", g)) + total(stretches)])
        self.place, self.position = self._in_free(list(chart.values())), Routine(inverse, self.names, self.parameters)

        differentiate = Differentiator()
        self._upper = np.triu_indices(len(self.names))
        slopes = [differentiate(h, name) for name in self.free]
        bends = [differentiate(slopes[i], self.free[j]) for i, j in zip(*self._upper, strict=True)]
        self._shape = self._in_free(slopes + bends)
        poles, others = self._landmarks()
        marks = [[m, *(differentiate(m, u) for u in self.free)] for m in substitute([*poles, *others], chart)]
        self._count, self._marks = len(marks), self._in_free([part for mark in marks for part in mark])
        self.poles = [self._in_free(mark) for mark in marks[: len(poles)]]  # each divisor, and its gradient

    def _in_free(self, outputs: Sequence[Node]) -> Routine:
        return Routine(outputs, self.free, self.parameters)

    def _chart(self, problem: Problem) -> tuple[dict[str, Node], list[Node], list[Node], list[Node]]:
        """x(u), u(x), the logs of dx/du, and whether each interval has room."""
        chart: dict[str, Node] = {}
        inverse, stretches, rooms = [], [], []
        for name, free, extent in zip(self.names, self.free, problem.support.values(), strict=True):
            x, u, ends = symbol(name), symbol(free), [translate(extent.low), translate(extent.high)]
            low, high = substitute(ends, chart)
            above, below = call("log", x - ends[0]), -call("log", ends[1] - x)
            if extent.low == -sympy.oo and extent.high == sympy.oo:
                chart[name], back, stretch = u, x, total([])
            elif extent.high == sympy.oo:
                chart[name], back, stretch = low + call("exp", u), above, u
            elif extent.low == -sympy.oo:
                chart[name], back, stretch = high - call("exp", -u), below, -u
            else:
                chart[name], back = low + (high - low) / (1 + call("exp", -u)), above + below
                stretch = call("log", high - low) - 2 * call("log", 2 * call("cosh", u / 2))
                rooms.append(call("step", high - low))
            inverse.append(back)
            stretches.append(stretch)
        return chart, inverse, stretches, rooms

    def _landmarks(self) -> tuple[list[Node], list[Node]]:
        """Expressions whose zeros no sample would hit: those of poles, and those of jumps and narrow peaks."""
        poles = list(dict.fromkeys([*divisors(self.g, self.names), *divisors(self.varying, self.names)]))
        inner = [
            part.args[0]
            for part in walk([self.varying], lambda part: part.symbols.isdisjoint(self.names))
            if part.op in ("exp", "cosh", "step", "abs") or (part.op == "mul" and part.args[0] is part.args[1])
        ]
        others = [
            mark for mark in dict.fromkeys(inner) if mark not in poles and not mark.symbols.isdisjoint(self.names)
        ]
        return poles, others[:MOST_LANDMARKS]

    def stretched(self, spread: np.ndarray) -> np.ndarray:
        """Offsets in u that are logarithmic in the distance in x, on the whole line too."""
        return np.where(self.on_line, np.sinh(spread), spread)

    def heights(self, points: np.ndarray, values: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        """The least that h can be, given rounding, so that noise far out never passes for a peak; and that noise."""
        value, error = self.height.bounded(points, values)
        least = value - error
        return np.where(np.isfinite(least), least, -np.inf), error

    def shape(self, points: np.ndarray, values: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and minus the Hessian, in u."""
        table, size = self._shape.floats(points, values), len(self.names)
        table = np.where(np.isfinite(table), table, 0)
        bend = np.empty((len(points), size, size))
        bend[:, *self._upper] = bend[:, *self._upper[::-1]] = -table[:, size:]
        return table[:, :size], bend

    def climb(self, starts: np.ndarray, values: Sequence[float], held: Any = False, rounds: int = 60) -> Ends:
        """Newton's method from every start at once, made to go uphill. `held` marks coordinates that stay put."""
        points, moving = starts.copy(), ~np.broadcast_to(held, starts.shape)
        (heights, noise), settled = self.heights(points, values), np.zeros(len(points), dtype=bool)
        noise, active = noise.copy(), np.flatnonzero(heights > -np.inf)
        for _ in range(rounds):
            if not len(active):
                break
            step, gain, concave = self._step(points[active], moving[active], values)
            trials = np.clip(points[active, None] + STEPS[:, None] * step[:, None], -self._furthest, self._furthest)
            reached, errors = self.heights(trials, values)
            # Once rounding hides the gain, one more full step finds the top as well as the gradient can.
            arrived = concave & (gain <= 8 * noise[active] + 1e-24)
            rows, best = np.arange(len(active)), np.where(arrived, 0, reached.argmax(axis=1))
            taken = reached[rows, best] > heights[active] - np.where(arrived, 8 * noise[active], 0)
            moved = active[taken]
            points[moved], heights[moved], noise[moved] = (a[rows, best][taken] for a in (trials, reached, errors))
            settled[active] = arrived
            active = active[taken & ~arrived]
        return Ends(points, heights, settled)

    def _step(self, points: np.ndarray, moving: np.ndarray, values: Sequence[float]) -> tuple[np.ndarray, ...]:
        slope, bend = self.shape(points, values)
        scale = np.sqrt(np.abs(np.diagonal(bend, axis1=1, axis2=2)))
        scale = np.where(scale > 1e-150, scale, 1)
        slope = slope * moving / scale
        bend = np.where(
            moving[:, None] & moving[:, :, None], bend / scale[:, None] / scale[:, :, None], np.eye(len(self.names))
        )
        bends, axes = np.linalg.eigh(np.clip(bend, -1e100, 1e100))
        step = np.einsum("pij,pj->pi", axes, np.einsum("pij,pi->pj", axes, slope) / np.maximum(np.abs(bends), 1e-15))
        return self._shortened(step * moving / scale, points), np.sum(step * slope, axis=1), bends[:, 0] > 0

    def _shortened(self, step: np.ndarray, points: np.ndarray) -> np.ndarray:
        reach = np.where(self.on_line, 1e3 * np.maximum(np.abs(points).max(axis=1, keepdims=True), 1), 6)
        step = np.nan_to_num(step, posinf=1e300, neginf=-1e300)
        return step / np.maximum(np.max(np.abs(step) / reach, axis=1, keepdims=True), 1)

    def landmarks(self, starts: np.ndarray, values: Sequence[float]) -> tuple[np.ndarray, list[Zero]]:
        """The point nearest a zero of each landmark that Newton's method reaches from each start; and the distinct
        zeros of the divisors."""
        which, size = np.repeat(np.arange(self._count), len(starts)), len(self.names)
        points = np.tile(starts, (self._count, 1))
        closest, least = points.copy(), np.full(len(points), np.inf)
        across, is_zero, active = np.zeros_like(points), np.zeros(len(points), dtype=bool), np.arange(len(points))
        for _ in range(45):
            if not len(active):
                break
            table = self._marks.floats(points[active], values).reshape(len(active), self._count, size + 1)
            value, slope = np.split(table[np.arange(len(active)), which[active]], [1], axis=1)
            nearer = np.abs(value[:, 0]) < least[active]
            closest[active[nearer]], least[active[nearer]] = points[active[nearer]], np.abs(value[nearer, 0])
            length = np.linalg.norm(slope, axis=1, keepdims=True)
            usable = (length[:, 0] > 0) & np.isfinite(length[:, 0] + value[:, 0])
            across[active[usable]] = (slope / length)[usable]
            step = self._shortened(-value / length * across[active], points[active])
            is_zero[active] = usable & np.all(np.abs(step) <= 1e-11 * np.maximum(np.abs(points[active]), 1), axis=1)
            points[active] += step
            inland = np.all(self.on_line | (np.abs(points[active]) < 25), axis=1)
            is_zero[active] &= inland
            active = active[usable & inland & ~is_zero[active]]
        zeros = {
            (which[row], *np.round(points[row], 6)): Zero(self.poles[which[row]], points[row], across[row])
            for row in np.flatnonzero(is_zero & (which < len(self.poles)))
        }
        return np.where(is_zero[:, None], points, closest), list(zeros.values())

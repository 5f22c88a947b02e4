"""Certified evaluation: float64 with an error bound, then Arb for the points that it flags, then a limit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from lawley.errors import ConvergenceError, DomainError, LawleyError
from lawley.precision import working_precision
from lawley.program.arithmetic import FLOATS, Balls, Tracked
from lawley.program.bound import divisors, error_bound, is_smooth
from lawley.program.graph import INTEGRALS, ZERO, Node, symbol, walk
from lawley.program.steps import Program
from lawley.quadrature.integrate import integrate

TOLERANCE = 5e-10
LOOSE = 0.05
BLOCK = 8192
FEW = 24  # below this many points, Arb is quicker than building the error bound
FLOAT_BITS = 31
BALLS_AT_ONCE = 512

Inputs = Callable[[Balls, np.ndarray], list[Any]]  # some points' inputs, at the working precision


class Guard(NamedTuple):
    """`zero` must vanish to nine digits of `scale`; if not, the message is raised, with {value} filled in."""

    zero: Node
    scale: Node
    error: type[LawleyError]
    message: str


class PointError(Exception):
    """A refusal at the point with this index. The caller adds which point that is."""

    def __init__(self, index: int, error: type[LawleyError], message: str) -> None:
        self.index, self.error, self.message = index, error, message


class Evaluator:
    """Evaluates `values`, each to nine digits of the greater of itself and sqrt|a b| for its pair (a, b) in `scales`.

    `regular` are nodes that must stay finite and away from zero wherever a limit is taken.
    """

    def __init__(
        self,
        names: Sequence[str],
        values: Sequence[Node],
        scales: Sequence[tuple[Node, Node]],
        guards: Sequence[Guard] = (),
        regular: Sequence[Node] = (),
        whole: frozenset[str] = frozenset(),
    ) -> None:
        self._symbols = [symbol(name) for name in names]
        self._movable = [name not in whole for name in names]
        self._values, self._guards, self._regular = values, guards, regular
        pairs = [*zip(values, scales, strict=True), *((guard.zero, (guard.scale, guard.scale)) for guard in guards)]
        self._nodes = list(dict.fromkeys(node for value, scale in pairs for node in (value, *scale)))
        place = {node: index for index, node in enumerate(self._nodes)}
        self._targets = [(place[value], place[a], place[b]) for value, (a, b) in pairs]
        self._strict = list(dict.fromkeys(self._targets))
        exempt = {value for value, _, _ in self._targets}
        self._loose = [i for i, node in enumerate(self._nodes) if i not in exempt and node.op != "number"]
        self.numerical = any(node.depth for node in self._nodes)

    @cached_property
    def _whole(self) -> Program:
        return Program(self._nodes, self._symbols)

    @cached_property
    def _integrals(self) -> list[Node]:
        return [node for node in walk(self._nodes, lambda node: node.op in INTEGRALS) if node.op in INTEGRALS]

    @cached_property
    def _integrating(self) -> Program:
        return Program(self._integrals, self._symbols)

    @cached_property
    def _forward(self) -> Program:
        return Program(self._nodes, self._symbols + self._integrals)

    @cached_property
    def _reverse(self) -> Program | None:
        """The nodes and their divisors, then a bound for each."""
        if not is_smooth(self._nodes):
            return None
        errors = {node: symbol(f"#error{index}") for index, node in enumerate(self._integrals)}
        nodes = self._nodes + [node for node in divisors(self._nodes) if node not in self._nodes]
        bounds = [error_bound(node, errors) for node in nodes]
        return Program(nodes + bounds, self._symbols + self._integrals + list(errors.values()))

    def _passes(self, values: Sequence[Any], errors: Sequence[Any]) -> Any:
        good: Any = True
        for value, a, b in self._strict:
            if self._nodes[value].op != "number":
                size = np.maximum(abs(values[value]), _mean_size(values[a], values[b], a == b))
                good = good & (errors[value] < TOLERANCE * size) & (size < np.inf)
        for index in (*self._loose, *range(len(self._nodes), len(values))):
            good = good & (errors[index] < LOOSE * abs(values[index]))
        for value, scale, _ in self._targets[len(self._values) :]:
            good = good & (abs(values[value]) <= 2 * TOLERANCE * abs(values[scale]))
        return good

    def _in_floats(self, columns: list[Any], out: np.ndarray) -> np.ndarray:
        """Fill one block, and return which of its points are certified."""
        tracked = Tracked()
        inputs = [tracked.exact(column) for column in columns]
        integrals = self._integrating.run(tracked, inputs, integrate) if self.numerical else []

        def forward() -> tuple[list[Any], Any]:
            results = self._forward.run(tracked, inputs + integrals)
            values = [result.value for result in results]
            return values, self._passes(values, [result.error for result in results])

        def reverse() -> tuple[list[Any], Any]:
            if self._reverse is None:
                return [], False
            given = [*columns, *(part.value for part in integrals), *(part.error for part in integrals)]
            try:
                with np.errstate(under="raise"):  # the bound knows only of relative errors
                    results = self._reverse.run(FLOATS, given)
            except FloatingPointError:
                return [], False
            half = len(results) // 2
            return results[:half], self._passes(results[:half], results[half:])

        good = np.zeros(len(out), dtype=bool)
        for method in (forward, reverse) if self.numerical else (reverse, forward):
            values, passes = method()
            if values:
                for column, (value, _, _) in enumerate(self._targets[: len(self._values)]):
                    np.copyto(out[:, column], values[value], where=~good if good.any() else True)
                good |= passes
                if not self.numerical or good.all():
                    break
        return good

    def floats(self, columns: Sequence[np.ndarray], count: int) -> np.ndarray:
        """A row of values for each point. A column has `count` entries, or is one number for all."""
        out, good = np.empty((count, len(self._values))), np.zeros(count, dtype=bool)
        with np.errstate(all="ignore"):
            if self.numerical or count > FEW:
                for start in range(0, count, BLOCK):
                    block = slice(start, start + BLOCK)
                    good[block] = self._in_floats([c[block] if c.ndim else c[()] for c in columns], out[block])

            def inputs(balls: Balls, index: np.ndarray) -> list[Any]:
                return [balls.exact(column[index] if column.ndim else column) for column in columns]

            flagged = np.flatnonzero(~good)
            for start in range(0, len(flagged), BALLS_AT_ONCE):
                index = flagged[start : start + BALLS_AT_ONCE]
                balls = self.balls(inputs, index, FLOAT_BITS)
                out[index] = balls.astype(float)
                for row, column in zip(*np.nonzero(np.isinf(out[index])), strict=True):
                    if balls[row, column].is_finite():
                        raise PointError(index[row], ConvergenceError, "it is too large for a float; use .evalf()")
        return out

    def _schedule(self, bits: int) -> list[tuple[int, int]]:
        """The accuracy of integrals and the working precision, for each attempt."""
        if self.numerical:
            return [(bits + more, 2 * bits + extra) for more, extra in ((26, 96), (64, 320), (140, 900), (300, 2000))]
        return [(bits, bits + extra) for extra in (96, 352, 1200, 4800)]

    def balls(self, inputs: Inputs, index: np.ndarray, bits: int) -> np.ndarray:
        """A row of Arb midpoints for each of the points `index`, each good to `bits` of its size."""
        with np.errstate(all="ignore"):
            result, undefined = self._settle(self._whole, inputs, index, bits)
            for row in np.flatnonzero(undefined):
                result[row] = self._limit(inputs, index[row], bits)[: len(self._nodes)]
        for guard, (value, scale, _) in zip(self._guards, self._targets[len(self._values) :], strict=True):
            for point, row in zip(index, result, strict=True):
                if abs(row[value]) > 2 * TOLERANCE * abs(row[scale]):
                    message = guard.message.format(value=float(row[value]), exp=float(row[value].exp()))
                    raise PointError(point, guard.error, message)
        result = result[:, [value for value, _, _ in self._targets[: len(self._values)]]]
        return np.frompyfunc(lambda ball: arb(0) if ball.contains(0) else ball.mid(), 1, 1)(result)

    def _is_settled(self, row: Sequence[arb], bits: int, last: bool) -> bool:
        tolerance = arb(2) ** -bits
        # An exact zero never settles, but once it is far below the least float it is as good as one.
        negligible = arb(2) ** -(1100 if bits == FLOAT_BITS else bits + 4000 if last else 10**9)
        for value, a, b in self._strict:
            ball = row[value]
            size = abs(ball).lower().max((abs(row[a] * row[b]).lower().max(arb(0))).sqrt())
            if not (ball.rad() <= tolerance * size or abs(ball) < negligible or _is_infinite(ball)):
                return False
        return all(ball.rel_accuracy_bits() > 10 for ball in row[len(self._nodes) :])

    def _settle(self, program: Program, inputs: Inputs, index: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
        """The program's balls, at rising precision; and the points at which it is undefined."""
        result, undefined = np.empty((0, 0), dtype=object), np.zeros(len(index), dtype=bool)
        pending, schedule = np.arange(len(index)), self._schedule(bits)
        for attempt, (accuracy, precision) in enumerate(schedule):
            balls, last = Balls(accuracy), attempt == len(schedule) - 1
            with working_precision(precision):
                outputs = program.run(balls, inputs(balls, index[pending]), integrate)
                if not attempt:
                    result = np.empty((len(index), len(outputs)), dtype=object)
                for column, output in enumerate(outputs):
                    result[pending, column] = output
                pending = pending[[not self._is_settled(result[row], bits, last) for row in pending]]
            if not len(pending):
                return result, undefined
            if balls.diverged and attempt:
                raise PointError(index[pending[0]], DomainError, "an expectation that it needs is infinite there")
        undefined[pending] = [not all(ball.is_finite() for ball in result[row]) for row in pending]
        if not undefined[pending].all():
            point = index[pending[~undefined[pending]][0]]
            raise PointError(point, ConvergenceError, f"its digits did not settle at {precision} bits")
        return result, undefined

    @cached_property
    def _near(self) -> Program:
        return Program([*self._nodes, *self._regular], self._symbols)

    def _limit(self, inputs: Inputs, point: int, bits: int) -> np.ndarray:
        """The value at a removable singularity: that just either side, if two step sizes agree."""

        def beside(balls: Balls, trials: np.ndarray) -> list[Any]:
            steps = np.array(
                [arb((-1) ** int(trial)) * arb(2) ** -(bits + 24 + 8 * int(trial // 2)) for trial in trials]
            )
            moved = []
            for place, (value, movable) in enumerate(zip(inputs(balls, np.array([point])), self._movable, strict=True)):
                value = np.ravel(value)[0]
                size = arb(1) if value.is_zero() else abs(value).mid()
                moved.append(value + steps * size * (1 + arb(place * place + place) / 64) if movable else value)
            return moved

        try:
            trials, undefined = self._settle(self._near, beside, np.arange(4), bits + 4)
        except PointError as failure:
            raise PointError(point, failure.error, failure.message) from None
        trials = trials[~undefined]
        with working_precision(2 * bits + 200):
            merged = trials[-1].copy() if len(trials) >= 2 else None
            for row in trials[:-1] if merged is not None else ():
                merged = np.array([a.union(b) for a, b in zip(merged, row, strict=True)])
            if merged is not None and self._is_settled(merged, bits, last=True):
                return merged
            if merged is not None and self._vanishes(trials, merged, bits):
                return merged
        reason = "it is infinite or undefined there" + (", or the information is singular" if self._regular else "")
        raise PointError(point, DomainError, reason)

    def _vanishes(self, trials: np.ndarray, merged: np.ndarray, bits: int) -> bool:
        """Whether all is settled once the values that shrink with the step are taken as zero."""
        for column in range(len(self._nodes)):
            if abs(trials[-1, column]) * 200 < abs(trials[0, column]):
                merged[column] = arb(0)
        return self._is_settled(merged, bits, last=True)


def _mean_size(a: Any, b: Any, same: bool) -> Any:
    return abs(a) if same else np.sqrt(abs(a)) * np.sqrt(abs(b))


def _is_infinite(ball: arb) -> bool:
    return not ball.is_finite() and not ball.is_nan() and ball.rad().is_finite()


NO_SCALE = (ZERO, ZERO)

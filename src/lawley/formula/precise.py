"""Evaluation in Arb balls at rising precision, and as a limit where the program is undefined."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from lawley.errors import ConvergenceError, DomainError, LawleyError
from lawley.precision import working_precision
from lawley.program.arithmetic import Balls
from lawley.program.graph import Node, symbol
from lawley.program.steps import Program
from lawley.quadrature.integrate import integrate

GUARD_TOLERANCE = 1e-9
MOST_FLOAT_BITS = 39  # a request for no more than this ends as a float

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


class Precise:
    """Evaluates `values` to any number of bits of the greater of each and sqrt|a b|, for its (a, b) in `scales`."""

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
        self.numerical = any(node.depth for node in self._nodes)

    @cached_property
    def _whole(self) -> Program:
        return Program(self._nodes, self._symbols)

    def _schedule(self, bits: int) -> list[tuple[int, int]]:
        """The accuracy of integrals and the working precision, for each attempt."""
        if self.numerical:
            return [(bits + more, 2 * bits + extra) for more, extra in ((26, 96), (64, 320), (140, 900), (300, 2000))]
        return [(bits, bits + extra) for extra in (96, 352, 1200, 4800)]

    def balls(self, inputs: Inputs, index: np.ndarray, bits: int) -> np.ndarray:
        """For each of the points `index`, Arb midpoints of each value and the two parts of its scale."""
        with np.errstate(all="ignore"):
            result, undefined = self._settle(self._whole, inputs, index, bits)
            for row in np.flatnonzero(undefined):
                result[row] = self._limit(inputs, index[row], bits)[: len(self._nodes)]
        for guard, (value, scale, _) in zip(self._guards, self._targets[len(self._values) :], strict=True):
            for point, row in zip(index, result, strict=True):
                if abs(row[value]) > GUARD_TOLERANCE * abs(row[scale]):
                    message = guard.message.format(value=float(row[value]), exp=float(row[value].exp()))
                    raise PointError(point, guard.error, message)
        result = result[:, self._targets[: len(self._values)]]
        return np.frompyfunc(lambda ball: arb(0) if ball.contains(0) else ball.mid(), 1, 1)(result)

    def _is_settled(self, row: np.ndarray, bits: int, last: bool) -> bool:
        tolerance = arb(2) ** -bits
        # An exact zero never settles, but once it is far below the least float it is as good as one.
        negligible = arb(2) ** -(1100 if bits <= MOST_FLOAT_BITS else bits + 4000 if last else 10**9)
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
                raise PointError(
                    index[pending[0]],
                    DomainError,
                    "an expectation that it needs is infinite there, or converges too slowly to tell",
                )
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
            if len(trials) >= 2:
                merged = np.array([reduce(arb.union, column) for column in trials.T])
                if self._is_settled(merged, bits, last=True) or self._vanishes(trials, merged, bits):
                    return merged
        reason = "it is infinite or undefined there" + (", or the information is singular" if self._regular else "")
        if len(trials) < 2:  # so it is no isolated pole, and the precision may be at fault
            reason += ", or cancels beyond the greatest working precision"
        raise PointError(point, DomainError, reason)

    def _vanishes(self, trials: np.ndarray, merged: np.ndarray, bits: int) -> bool:
        """Whether all is settled once the values that shrink with the step are taken as zero."""
        for column in range(len(self._nodes)):
            if abs(trials[-1, column]) * 200 < abs(trials[0, column]):
                merged[column] = arb(0)
        return self._is_settled(merged, bits, last=True)


def _is_infinite(ball: arb) -> bool:
    return not ball.is_finite() and not ball.is_nan() and ball.rad().is_finite()

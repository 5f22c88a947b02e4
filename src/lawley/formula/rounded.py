"""Evaluation in float64, with a verdict on each point from a bound on its error."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lawley.formula.precise import GUARD_TOLERANCE
from lawley.program.arithmetic import Approx, Tracked
from lawley.program.bound import is_smooth
from lawley.program.graph import INTEGRALS, Node, symbol, walk
from lawley.program.rewriting import fold_constants
from lawley.program.screen import Targets, screen
from lawley.program.steps import Program
from lawley.quadrature.extended import Extended
from lawley.quadrature.integrate import integrate

Attempt = tuple[list[Any], Any]  # the values then their natural sizes, and which points are certified


def judge(targets: Targets, values: Sequence[Any], errors: Sequence[Any], tolerance: float) -> Attempt:
    """The verdict on the values of `targets.nodes`, given a true bound on the error of each."""
    good: Any = True
    count = len(targets.values)
    sizes = [np.fmax(values[place] - errors[place], 0.0) for place in range(1, 2 * (count + len(targets.guards)), 2)]
    for place, size in enumerate(sizes):
        value, error = abs(values[2 * place]), errors[2 * place]
        good = good & (error <= tolerance * np.maximum(value, size)) & (error < np.inf) & (size < np.inf)
        if place >= count:
            good = good & (value <= GUARD_TOLERANCE * size)
    return [*values[: 2 * count : 2], *sizes[:count]], good


class Rounded:
    def __init__(self, symbols: Sequence[Node], targets: Targets) -> None:
        self._symbols, self._targets = list(symbols), targets
        if not any(node.depth for node in targets.nodes):
            self._targets = targets.like(fold_constants(targets.nodes))
        below = walk(targets.nodes, lambda node: node.op in INTEGRALS)
        self._integrals = [node for node in below if node.op in INTEGRALS]

    @cached_property
    def _integrating(self) -> Program:
        return Program(self._integrals, self._symbols)

    @cached_property
    def _forward(self) -> Program:
        return Program(self._targets.nodes, self._symbols + self._integrals)

    @cached_property
    def _reverse(self) -> tuple[Program, int, int] | None:
        """The values, their sizes and the screen's nodes; and how many of those are `below` and `within`."""
        if not is_smooth(self._targets.nodes):
            return None
        errors = {node: symbol(f"#error{index}") for index, node in enumerate(self._integrals)}
        tolerance = symbol("#tolerance")
        checks = screen(self._targets, tolerance, errors)
        compared = [node for pair in (*checks.below, *checks.within) for node in pair]
        outputs = [*self._targets.values, *self._targets.sizes, *compared, *checks.nonzero]
        inputs = [*self._symbols, *self._integrals, *errors.values(), tolerance]
        return Program(outputs, inputs), len(checks.below), len(checks.within)

    def _by_forward_bound(self, columns: Sequence[Any], integrals: list[Approx], tolerance: float) -> Attempt:
        tracked = Tracked()
        results = self._forward.run(tracked, [*map(tracked.exact, columns), *integrals])
        return judge(self._targets, [part.value for part in results], [part.error for part in results], tolerance)

    def _by_reverse_bound(self, columns: Sequence[Any], integrals: list[Approx], tolerance: float) -> Attempt | None:
        if self._reverse is None:
            return None
        program, below, within = self._reverse
        parts = [*columns, *(part.value for part in integrals), *(part.error for part in integrals), tolerance]
        given = [np.asarray(part) for part in parts]
        try:
            with np.errstate(under="raise", over="raise"):  # the bound knows only of relative errors
                results = program.run_in_place(given, max(part.size for part in given))
        except FloatingPointError:
            return None
        start = 2 * len(self._targets.values)
        rest = iter(results[start:])
        good: Any = np.True_
        for _ in range(below):
            good = good & (next(rest) < (limit := next(rest))) & (limit < np.inf)
        for _ in range(within):
            good = good & (next(rest) <= next(rest))
        for value in rest:
            good = good & (value != 0)
        return results[:start], good

    def __call__(self, columns: Sequence[Any], tolerance: float) -> Attempt:
        if not self._integrals:
            attempt = self._by_reverse_bound(columns, [], tolerance)
            return attempt or self._by_forward_bound(columns, [], tolerance)
        # Beside the integrals a bound costs little, and the forward one needs no building.
        tracked = Tracked()
        integrals = self._integrating.run(tracked, list(map(tracked.exact, columns)), integrate)
        return self._with_integrals(columns, integrals, tolerance)

    def extended(self, columns: Sequence[Any], tolerance: float) -> Attempt:
        """With the integrals taken in long double."""
        long = Extended()
        integrals = self._integrating.run(long, list(map(long.exact, columns)), integrate)
        return self._with_integrals(columns, list(map(long.rounded, integrals)), tolerance)

    def _with_integrals(self, columns: Sequence[Any], integrals: list[Approx], tolerance: float) -> Attempt:
        values, good = self._by_forward_bound(columns, integrals, tolerance)
        if not np.all(good) and (attempt := self._by_reverse_bound(columns, integrals, tolerance)):
            good = good | attempt[1]
        return values, good

"""Certified evaluation. Each point is served by the first of these that can vouch for nine digits of it:

1. float64 with a bound on its error;
2. where very many are left, a Taylor series at a removable singularity, or a Chebyshev series through certified points;
3. double-double balls;
4. Arb balls at rising precision, and there a limit.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from math import ceil, log2

import numpy as np
import sympy

from lawley.density import Ranges
from lawley.errors import ConvergenceError
from lawley.formula.conditioning import better_form
from lawley.formula.expansion import NEAR, singular_values, taylor
from lawley.formula.interpolation import MOST_AXES, Interpolator
from lawley.formula.precise import Guard, Inputs, PointError, Precise
from lawley.formula.rounded import Attempt, Rounded, judge
from lawley.program.arithmetic import Balls
from lawley.program.doubled import DOUBLED, OPERATIONS, can_double
from lawley.program.graph import ZERO, Node, symbol, walk
from lawley.program.rewriting import scale_bessels
from lawley.program.screen import Targets, natural_size
from lawley.program.steps import Program
from lawley.quadrature import extended
from lawley.special.table import function

__all__ = ["NO_SCALE", "TOLERANCE", "Evaluator", "Guard", "PointError"]

TOLERANCE = 5e-10
NO_SCALE = (ZERO, ZERO)
BLOCK = 8192
BALLS_AT_ONCE = 512
FEW = 24  # below this many points, Arb is quicker than building the error bound
FEW_DOUBLED = 150  # and below this many, than NumPy's overhead on double-double arithmetic
MANY = 2000  # from this many points that float64 cannot serve, a series is tried
MANY_INTEGRALS = 400
LONG = 10**8  # nodes times points, beyond which a series is tried even before float64

Columns = Sequence[np.ndarray]  # each has an entry for every point, or is one number for all


def _some(columns: Columns, index: np.ndarray | slice) -> list[np.ndarray]:
    return [column[index] if column.ndim else column[()] for column in columns]


class Evaluator:
    """Evaluates `values`, each to nine digits of the greater of itself and sqrt|a b| for its pair (a, b) in `scales`.

    `regular` are nodes that must stay finite and away from zero wherever a limit is taken.
    """

    def __init__(
        self,
        names: Sequence[str],
        values: Sequence[Node],
        scales: Sequence[tuple[Node, Node]],
        guards: Sequence[Guard],
        regular: Sequence[Node],
        ranges: Ranges,
    ) -> None:
        self._symbols, self._ranges = [symbol(name) for name in names], ranges
        whole = frozenset(name.name for name, extent in ranges.items() if extent.integer)
        self._whole = [name in whole for name in names]
        self._precise = Precise(names, values, scales, guards, regular, whole)
        self._stated = values, scales, guards, regular
        self.numerical = self._precise.numerical
        self._taylors: dict[tuple[str, int | Fraction], Rounded | None] = {}

    @cached_property
    def targets(self) -> Targets:
        """What is wanted, in the form that suits a fixed precision."""
        values, scales, guards, regular = self._stated
        forms = dict(zip(values, better_form(values, self._ranges), strict=True))
        sizes = tuple(natural_size(forms.get(a, a), forms.get(b, b)) for a, b in scales)
        vanishing = tuple((guard.zero, natural_size(guard.scale, guard.scale)) for guard in guards)
        targets = Targets(tuple(forms[value] for value in values), sizes, vanishing, tuple(regular))
        return targets.like(scale_bessels(targets.nodes))

    @cached_property
    def direct(self) -> Targets:
        return replace(self.targets, regular=())

    @cached_property
    def _rounded(self) -> Rounded:
        return Rounded(self._symbols, self.direct)

    @cached_property
    def _doubled(self) -> Program | None:
        return Program(self.direct.nodes, self._symbols) if can_double(self.direct.nodes) else None

    @cached_property
    def _used(self) -> list[bool]:
        names = frozenset().union(*(node.symbols for node in self.direct.nodes))
        return [node.data in names for node in self._symbols]

    @cached_property
    def _length(self) -> int:
        return len(walk(self.direct.nodes))

    @cached_property
    def _is_costly(self) -> bool:
        """Whether even float64 is slow: it holds an integral, or a function whose floats come from Arb."""
        functions = {node.op for node in walk(self.direct.nodes) if node.symbols} - OPERATIONS - {"where"}
        return self.numerical or any(function(name).floats is None for name in functions)

    @cached_property
    def _kinked(self) -> frozenset[str]:
        """The symbols in which the values may not be analytic."""
        found: set[str] = set()
        for node in walk(self._stated[0]):
            if node.op in ("step", "floor", "abs"):
                found |= node.symbols
            elif node.op == "measure" and node.data.integer:  # a sum jumps as its ends pass whole numbers
                found |= node.args[2].symbols | node.args[3].symbols
        return frozenset(found)

    def floats(self, columns: Columns, count: int) -> np.ndarray:
        """A row of values for each point."""
        out = np.empty((len(self._stated[0]), count))
        with np.errstate(all="ignore"):
            self._fill(columns, out, TOLERANCE, interpolate=True)
        return out.T if len(out) == 1 else np.ascontiguousarray(out.T)

    def balls(self, inputs: Inputs, index: np.ndarray, bits: int) -> np.ndarray:
        """A row of Arb midpoints for each of the points `index`, each good to `bits` of its size."""
        return self._precise.balls(inputs, index, bits)[..., 0]

    def _fill(self, columns: Columns, out: np.ndarray, tolerance: float, *, interpolate: bool) -> None:
        """`out` has a row for each value and, if it has room, for each natural size."""
        count = out.shape[1]
        left = np.arange(count)
        many = MANY_INTEGRALS if self.numerical else MANY
        early = interpolate and count >= many and (self._is_costly or count * self._length > LONG)
        if early:
            left = self._by_taylor(columns, left, out)
            left = self._by_series(columns, left, out) if len(left) >= many else left
        if self.numerical or len(left) > FEW:
            left = self._in_blocks(partial(self._rounded, tolerance=tolerance), columns, left, out)
        for by_series in (self._by_taylor, self._by_series) if interpolate and not early else ():
            if len(left) >= many:
                left = by_series(columns, left, out)
        if len(left) and self.numerical and extended.AVAILABLE:
            left = self._in_blocks(lambda some: self._rounded.extended(some, tolerance), columns, left, out)
        if len(left) > FEW_DOUBLED and (program := self._doubled) is not None:
            left = self._in_blocks(lambda some: self._in_doubled(program, some, tolerance), columns, left, out)
        if len(left):
            self._in_arb(columns, left, out, ceil(-log2(tolerance)))

    @staticmethod
    def _in_blocks(
        attempt: Callable[[Columns], Attempt], columns: Columns, left: np.ndarray, out: np.ndarray
    ) -> np.ndarray:
        """Fill the points `left`, and return those that were not certified."""
        good = np.empty(len(left), dtype=bool)
        for start in range(0, len(left), BLOCK):
            block = slice(start, start + BLOCK)
            index = block if len(left) == out.shape[1] else left[block]
            values, good[block] = attempt(_some(columns, index))
            for row, value in zip(out, values, strict=False):
                row[index] = value
        return left[~good]

    def _in_doubled(self, program: Program, columns: Columns, tolerance: float) -> Attempt:
        results = program.run(DOUBLED, [DOUBLED.exact(column) for column in columns])
        return judge(self.direct, [part.hi for part in results], [part.rad for part in results], 0.99 * tolerance)

    def _by_taylor(self, columns: Columns, left: np.ndarray, out: np.ndarray) -> np.ndarray:
        values, _, guards, regular = self._stated
        if self.numerical or guards or regular:  # a series does not show whether those hold
            return left
        for name, centre in singular_values(values):
            column = columns[self._symbols.index(symbol(name))]
            near = np.broadcast_to(abs(_some([column], left)[0] - float(centre)) < NEAR, left.shape)
            if near.sum() >= MANY and name not in self._kinked and self._is_inside(name, centre):
                if (name, centre) not in self._taylors:
                    series = taylor(values, name, centre, self._ranges)
                    self._taylors[name, centre] = Rounded(self._symbols, series) if series else None
                if rounded := self._taylors[name, centre]:
                    still = self._in_blocks(partial(rounded, tolerance=TOLERANCE), columns, left[near], out)
                    left = np.sort(np.concatenate([left[~near], still]))
        return left

    def _is_inside(self, name: str, value: int | Fraction) -> bool:
        """At an end of its range, a small symbol is more often a unit than a singularity."""
        extent = self._ranges.get(sympy.Symbol(name))
        return extent is not None and not extent.integer and value not in (extent.low, extent.high)

    def _by_series(self, columns: Columns, left: np.ndarray, out: np.ndarray) -> np.ndarray:
        given = _some(columns, left)
        varying = [place for place, column in enumerate(given) if column.ndim and self._used[place] and np.ptp(column)]
        if not 0 < len(varying) <= MOST_AXES:
            return left
        if any(self._whole[place] or self._symbols[place].data in self._kinked for place in varying):
            return left
        fixed = [np.asarray(np.ravel(column)[0]) for column in given]

        def sample(points: np.ndarray, tolerance: float) -> np.ndarray | None:
            moved = dict(zip(varying, points, strict=True))
            result = np.empty((2 * len(out), points.shape[1]))
            try:
                self._fill([moved.get(*pair) for pair in enumerate(fixed)], result, tolerance, interpolate=False)
            except PointError:
                return None
            return result

        values = np.empty((len(out), len(left)))
        done = Interpolator(sample, np.array([given[place] for place in varying]), values, TOLERANCE).done
        out[:, left] = values
        return left[~done]

    def _in_arb(self, columns: Columns, left: np.ndarray, out: np.ndarray, bits: int) -> None:
        def inputs(balls: Balls, index: np.ndarray) -> list:
            return [balls.exact(column) for column in _some(columns, index)]

        distinct, copies = left, np.arange(len(left))
        if len(left) > FEW and (varying := [column[left] for column in columns if column.ndim]):
            _, first, copies = np.unique(varying, axis=1, return_index=True, return_inverse=True)
            distinct = left[first]
        found = np.empty((len(distinct), len(self._stated[0]), 3))
        for start in range(0, len(distinct), BALLS_AT_ONCE):
            block = slice(start, start + BALLS_AT_ONCE)
            balls = self._precise.balls(inputs, distinct[block], bits)
            found[block] = balls.astype(float)
            for row, column in zip(*np.nonzero(np.isinf(found[block, :, 0])), strict=True):
                if balls[row, column, 0].is_finite():
                    raise PointError(
                        distinct[start + row], ConvergenceError, "it is too large for a float; use .evalf()"
                    )
        values, a, b = found[copies.ravel()].T
        out[:, left] = np.vstack([values, np.sqrt(abs(a)) * np.sqrt(abs(b))])[: len(out)]

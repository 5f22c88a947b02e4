"""From the values that a user gives to a formula's numbers: names, broadcasting, and symbols left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from math import ceil, log2
from typing import TYPE_CHECKING, Any

import mpmath
import numpy as np
import sympy

from lawley.errors import DomainError, LawleyError
from lawley.formula.domain import as_array, exact_value, point_text
from lawley.formula.evaluator import Evaluator, PointError
from lawley.formula.single import Single, compile_single
from lawley.formula.substitution import OFFSET
from lawley.precision import LOCK, working_precision
from lawley.program.arithmetic import Balls
from lawley.program.graph import ZERO
from lawley.program.steps import Program
from lawley.program.translate import translate
from lawley.quadrature.integrate import integrate

if TYPE_CHECKING:
    from lawley.formula.formula import Formula

MOST_DIGITS = 2000
WARM = 20  # calls at single points, after which it pays to compile a function for them


class Caller:
    def __init__(self, formula: Formula) -> None:
        self._formula, self.domain, self.shape = formula, formula.domain, formula.shape
        self._idle: dict[str, bool] = {}
        self._single: dict[tuple[str, ...], Single | None] = {}
        self._calls: Counter[tuple[str, ...]] = Counter()

    @cached_property
    def inputs(self) -> list[str]:
        nodes = [
            *self._formula.computing,
            *self._formula.regular,
            *(node for pair in self._formula.scales for node in pair),
        ]
        used = frozenset().union(
            *(node.symbols for node in nodes), *(g.zero.symbols | g.scale.symbols for g in self._formula.guards)
        )
        return [name for name in (*self.domain.names, OFFSET) if name in used]

    @cached_property
    def evaluator(self) -> Evaluator:
        formula = self._formula
        return Evaluator(
            self.inputs, formula.computing, formula.scales, formula.guards, formula.regular, self.domain.ranges
        )

    @cached_property
    def generic(self) -> list[dict[str, np.ndarray]]:
        """Some points at which the formula holds."""
        return self.domain.generic

    def _is_idle(self, name: str) -> bool:
        """Whether a symbol that the program uses cancels from its value, as a scale does from b."""
        if name not in self._idle:
            self._idle[name] = not any(name in node.symbols for node in self._formula.reading) or self._cancels(name)
        return self._idle[name]

    def _cancels(self, name: str) -> bool:
        if name in self.domain.needed or len({float(row[name]) for row in self.generic}) < 2:
            return False
        try:
            for row in self.generic[:2]:
                values = self._floats(row | {name: np.array([other[name] for other in self.generic])})
                if not np.allclose(values, values[0], rtol=2e-9, atol=0):
                    return False
        except LawleyError:
            return False
        return True

    def _fillers(self, given: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Values for the symbols that were left out and do not matter."""
        missing = [name for name in self.domain.names if name not in given]
        missing = [name for name in missing if name in self.inputs or name in self.domain.needed]
        if wanted := [name for name in missing if name in self.domain.needed or not self._is_idle(name)]:
            raise DomainError(f"This formula also needs a value of {' and of '.join(wanted)}.")
        return {name: self.generic[0][name] for name in missing}

    def _refusal(self, failure: PointError, point: Mapping[str, Any]) -> LawleyError:
        place = f" at {point_text(point)}" if point else ""
        return failure.error(f"{self._formula.derivation.name.plain} has no value{place}: {failure.message}.")

    def _floats(self, arrays: dict[str, np.ndarray]) -> np.ndarray:
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
        columns = {name: a if a.ndim == 0 else np.broadcast_to(a, shape).ravel() for name, a in arrays.items()}
        inputs = [columns[name] if name != OFFSET else np.zeros(()) for name in self.inputs]
        count = int(np.prod(shape))
        try:
            values = self.evaluator.floats(inputs, count if any(column.ndim for column in inputs) else min(count, 1))
        except PointError as failure:
            point = {name: column[failure.index] if column.ndim else column for name, column in columns.items()}
            raise self._refusal(failure, point) from None
        return (values if len(values) == count else np.repeat(values, count, axis=0)).reshape(shape + self.shape)

    def floats(self, values: Mapping[str, Any]) -> Any:
        names = tuple(values)
        if (single := self._single.get(names)) and (quick := single(*values.values())) is not None:
            return quick
        arrays = {name: as_array(name, value) for name, value in values.items()}
        try:
            np.broadcast_shapes(*(array.shape for array in arrays.values()))
        except ValueError:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
            raise DomainError(f"The arrays' shapes do not broadcast together: {shapes}.") from None
        self.domain.check(arrays)
        fillers = self._fillers(arrays)
        result = self._floats(arrays | fillers)
        if result.shape == self.shape and names not in self._single:
            self._calls[names] += 1
            if self._calls[names] >= WARM:
                fixed = {name: float(value) for name, value in fillers.items()} | {OFFSET: 0.0}
                self._single[names] = compile_single(self.evaluator, self.domain, names, fixed, self.shape)
        return result if result.ndim else float(result)

    def digits(self, digits: int, values: Mapping[str, Any]) -> Any:
        if not isinstance(digits, int) or not 1 <= digits <= MOST_DIGITS:
            raise DomainError(f"The number of digits must be a whole number from 1 to {MOST_DIGITS}, not {digits!r}.")
        with LOCK:
            given = {name: exact_value(value, (), name) for name, value in values.items()}
            arrays = {name: as_array(name, value) for name, value in given.items()}
        self.domain.check(arrays)
        given |= {name: sympy.Rational(float(value)) for name, value in self._fillers(arrays).items()}
        constants = Program([translate(given[name]) if name != OFFSET else ZERO for name in self.inputs], [])
        bits = max(ceil(digits * log2(10)) + 4, 40)

        def inputs(balls: Balls, index: np.ndarray) -> list[Any]:
            return constants.run(balls, [], integrate)

        try:
            (row,) = self.evaluator.balls(inputs, np.arange(1), bits)
        except PointError as failure:
            raise self._refusal(failure, arrays) from None
        with working_precision(bits):
            numbers = [mpmath.mpf(tuple(map(int, x.man_exp())) if x.is_finite() else float(x)) for x in row]
            return (
                mpmath.matrix(np.reshape(np.array(numbers, dtype=object), self.shape).tolist())
                if self.shape
                else numbers[0]
            )

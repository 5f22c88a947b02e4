"""The state that every rule shares: an integral's inputs, one row for each point, and its partial results."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lawley.program.arithmetic import Bounded
from lawley.program.steps import Integration, Integrator, Program

Column = tuple[np.ndarray, np.ndarray]  # values (floats or Arb midpoints) and their float errors


def as_floats(values: Any) -> np.ndarray:
    return np.asarray(values, dtype=float)


def stack(arithmetic: Bounded, results: Sequence[Any], shape: tuple[int, ...]) -> Column:
    """Several results, broadcast to one shape, along a new first axis."""
    parts = [arithmetic.split(result) for result in results]
    values = np.empty((len(parts), *shape), dtype=np.asarray(parts[0][0]).dtype)
    errors = np.empty(values.shape)
    for index, (value, error) in enumerate(parts):
        values[index, ...], errors[index, ...] = value, error
    return values, errors


@dataclass(frozen=True)
class Rows:
    """`inputs` has the shape (inputs, rows, 1), so that it broadcasts against nodes of the shape (rows, nodes)."""

    integration: Integration
    arithmetic: Bounded
    inputs: Column
    integrate: Integrator

    def __len__(self) -> int:
        return self.inputs[0].shape[1]

    def __getitem__(self, index: Any) -> Rows:
        return replace(self, inputs=(self.inputs[0][:, index], self.inputs[1][:, index]))

    def rough(self) -> Rows:
        return replace(self, arithmetic=self.arithmetic.rough())

    def run(self, program: Program, *variable: Any) -> list[Any]:
        inputs = [self.arithmetic.join(value, error) for value, error in zip(*self.inputs, strict=True)]
        return program.run(self.arithmetic, [*inputs, *variable], self.integrate)

    def least_log(self, logweight: Any, count: int) -> np.ndarray:
        """A log weight less its error, so that rounding noise far out is never taken for a peak."""
        (value,), (error,) = stack(self.arithmetic, [logweight], (len(self), count))
        least = as_floats(value) - error
        return np.where(np.isfinite(least), least, -np.inf)

    def terms(self, logweight: Any, integrands: Sequence[Any], peak: np.ndarray, count: int) -> Terms:
        """The weight relative to exp(peak), and its product with each integrand."""
        arithmetic, shape = self.arithmetic, (len(self), count)
        weight = arithmetic.call("exp", logweight - arithmetic.exact(peak[:, None]))
        weights, slack = stack(arithmetic, [weight], shape)
        values, errors = stack(arithmetic, [arithmetic.number(1), *integrands], shape)
        sizes, weight_sizes = abs(as_floats(values)), abs(as_floats(weights))
        errors = (weight_sizes + slack) * errors + slack * sizes
        values = values * weights
        sizes = sizes * weight_sizes
        if values.dtype == object:  # a huge integrand may meet a tiny weight, beyond the range of floats
            values, errors = stack(arithmetic, [weight, *(weight * integrand for integrand in integrands)], shape)
            sizes = abs(as_floats(values))
        valid = np.isfinite(sizes + errors) & (as_floats(arithmetic.split(logweight)[1]) < 0.5)
        return Terms(np.where(valid, values, 0), np.where(valid, errors, 0.0), np.where(valid, sizes, 0.0), valid)


@dataclass(frozen=True)
class Terms:
    """Arrays of the shape (1 + integrands, rows, nodes). A term that could not be computed is 0 and not `valid`."""

    values: np.ndarray
    errors: np.ndarray
    sizes: np.ndarray
    valid: np.ndarray

    def beside_gaps(self, *, ends: bool) -> np.ndarray:
        """The total size of the terms next to a missing one, which stands for what is missing there."""
        padded = np.full((*self.valid.shape[:2], self.valid.shape[2] + 2), not ends)
        padded[..., 1:-1] = self.valid
        return (self.sizes * ~(padded[..., :-2] & padded[..., 2:])).sum(axis=-1)


@dataclass
class Partial:
    """Integrals of the weight and of each weighted integrand, divided by exp(peak): shape (1 + integrands, rows).

    `peak` is -inf in a row with no mass, and NaN in one that failed.
    """

    peak: np.ndarray
    sums: np.ndarray
    errors: np.ndarray
    sizes: np.ndarray

    @classmethod
    def empty(cls, rows: Rows) -> Partial:
        shape = (1 + len(rows.integration.integrands), len(rows))
        zeros = rows.arithmetic.split(rows.arithmetic.exact(np.zeros(shape)))[0]
        return cls(np.full(len(rows), -np.inf), zeros, np.zeros(shape), np.zeros(shape))

    def __getitem__(self, index: Any) -> Partial:
        return Partial(self.peak[index], self.sums[:, index], self.errors[:, index], self.sizes[:, index])

    def add(self, index: np.ndarray, other: Partial, arithmetic: Bounded) -> None:
        """Add the other's rows to the rows `index`, which are distinct."""
        mine = self[index]
        if np.all(mine.peak == -np.inf):
            peak, sums, errors, sizes = other.peak, other.sums, other.errors, other.sizes
        else:
            peak = np.maximum(mine.peak, other.peak)
            sums = errors = sizes = np.zeros(1)
            for part in (mine, other):
                present = part.peak > -np.inf
                lower, upper = (arithmetic.exact(np.where(present, level, 0.0)) for level in (part.peak, peak))
                factor, slack = arithmetic.split(arithmetic.call("exp", lower - upper))
                scale = as_floats(factor) * present
                sums = sums + np.where(present, part.sums * factor, 0)
                errors = errors + part.errors * scale + part.sizes * slack * present
                sizes = sizes + part.sizes * scale
        self.peak[index], self.sums[:, index], self.errors[:, index], self.sizes[:, index] = peak, sums, errors, sizes

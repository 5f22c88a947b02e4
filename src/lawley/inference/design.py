"""How coefficients become each row's linear predictors, and how rows' derivatives add up to the coefficients'.

The work is done at a `point`: the coefficients in a basis in which each formula's columns are orthonormal, so that a
covariate such as a year and its square costs no digits. A parameter with no formula is its own coordinate.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, product
from typing import Any

import numpy as np
from scipy.linalg import block_diag, lapack

from lawley.errors import DataError
from lawley.inference.formulas import Regression

COLLINEAR = 1e-9
Entry = Callable[..., Any]  # from parameters' places to a number for every row, or one for all


@dataclass(frozen=True, eq=False)
class Block:
    """One parameter's coefficients, which are `basis` @ its coordinates. `matrix` has a row for each coordinate.

    A parameter with a `circle` may pass those two ends of its range, and comes in again at the other.
    """

    names: tuple[str, ...]
    basis: np.ndarray
    link: str = "identity"
    matrix: np.ndarray | None = None
    offset: np.ndarray | None = None
    formula: str | None = None
    circle: tuple[float, float] | None = None


def constant_block(name: str) -> Block:
    return Block((name,), np.ones((1, 1)))


def regression_block(regression: Regression, table: Mapping[str, Any], labels: Any) -> Block:
    names, matrix, offset = regression.matrix(table, labels)
    size, count = matrix.shape
    if size > count:
        raise DataError(f"The formula {regression.text!r} has {size} coefficients, and there are only {count} rows.")
    triangle = np.triu(lapack.dgeqrf(matrix.T)[0][:size])
    lengths = np.sqrt((triangle**2).sum(axis=0))
    for column in np.flatnonzero(abs(np.diag(triangle)) <= COLLINEAR * lengths)[:1]:
        shares = abs(np.linalg.solve(triangle[:column, :column], triangle[:column, column])) * lengths[:column]
        others = ", ".join(names[place] for place in np.flatnonzero(shares > 1e-6 * lengths[column]))
        what = f"is collinear with {others}" if others else "is zero in every row"
        raise DataError(f"In {regression.text!r}, the column {names[column]} {what}. Leave it out.")
    basis = np.linalg.inv(triangle) * np.sqrt(count)
    named = tuple(f"{regression.parameter}.{name}" for name in names)
    return Block(named, basis, regression.link, basis.T @ matrix, offset, regression.text)


@dataclass(frozen=True, eq=False)
class Design:
    """A block for each of the model's parameters, in their order, and the number of rows."""

    blocks: dict[str, Block]
    rows: int

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for block in self.blocks.values() for name in block.names)

    @cached_property
    def links(self) -> dict[str, str]:
        return {name: block.link for name, block in self.blocks.items()}

    @cached_property
    def places(self) -> list[slice]:
        ends = [0, *accumulate(len(block.names) for block in self.blocks.values())]
        return [slice(*ends[place : place + 2]) for place in range(len(self.blocks))]

    @cached_property
    def matrices(self) -> list[np.ndarray | None]:
        return [block.matrix for block in self.blocks.values()]

    @cached_property
    def is_constant(self) -> bool:
        return all(matrix is None for matrix in self.matrices)

    @cached_property
    def basis(self) -> np.ndarray:
        """The coefficients are basis @ point."""
        return block_diag(*(block.basis for block in self.blocks.values()))

    def coefficients(self, point: np.ndarray) -> np.ndarray:
        return self.basis @ point

    def point(self, coefficients: Any) -> np.ndarray:
        return np.linalg.solve(self.basis, np.asarray(coefficients, dtype=float))

    @cached_property
    def circles(self) -> dict[int, tuple[float, float]]:
        """The ends of each coordinate that is on a circle."""
        pairs = zip(self.blocks.values(), self.places, strict=True)
        return {place.start: block.circle for block, place in pairs if block.circle}

    def wrapped(self, point: np.ndarray) -> np.ndarray:
        """The same point, with each coordinate that is on a circle inside its range."""
        for place, (low, high) in self.circles.items():
            if not low < point[place] < high:
                point, turned = point.copy(), low + (point[place] - low) % (high - low)
                point[place] = np.clip(turned, np.nextafter(low, high), np.nextafter(high, low))
        return point

    def predictors(self, point: np.ndarray) -> list[Any]:
        """Each parameter on its link's scale: one number, or one for each row."""
        result, point = [], self.wrapped(point)
        for block, place in zip(self.blocks.values(), self.places, strict=True):
            value = point[place.start] if block.matrix is None else point[place] @ block.matrix
            result.append(value if block.offset is None else value + block.offset)
        return result

    def nearest(self, predictors: Sequence[float]) -> np.ndarray:
        """The point whose predictors are nearest to these constants."""
        parts = [
            [value]
            if block.matrix is None
            else block.matrix @ (np.full(self.rows, value) - (0 if block.offset is None else block.offset)) / self.rows
            for block, value in zip(self.blocks.values(), predictors, strict=True)
        ]
        return np.concatenate(parts)

    def take(self, rows: np.ndarray) -> Design:
        """The same coordinates on some of the rows."""
        blocks = {
            name: replace(
                block,
                matrix=None if block.matrix is None else block.matrix.take(rows, axis=1),
                offset=None if block.offset is None else block.offset[rows],
            )
            for name, block in self.blocks.items()
        }
        return Design(blocks, len(rows))

    def jacobian(self, rows: slice) -> np.ndarray:
        """The predictors' derivatives in the coordinates, with the axes row, parameter, coordinate."""
        result = np.zeros((len(range(self.rows)[rows]), len(self.blocks), len(self.names)))
        for parameter, (matrix, place) in enumerate(zip(self.matrices, self.places, strict=True)):
            result[:, parameter, place] = 1 if matrix is None else matrix[:, rows].T
        return result

    def total(self, entry: Entry, rank: int) -> np.ndarray:
        """The sum over rows of a tensor in the predictors, as a tensor in the coordinates."""
        result = np.empty((len(self.names),) * rank)
        done: dict[tuple, tuple[Any, np.ndarray]] = {}  # holding the weights keeps their id from being reused
        for index in product(range(len(self.blocks)), repeat=rank):
            weights, order = entry(*index), sorted(range(rank), key=index.__getitem__)
            key = (id(weights), *sorted(index))
            if key not in done:
                done[key] = weights, self._summed(weights, [self.matrices[index[axis]] for axis in order])
            back = sorted(range(rank), key=order.__getitem__)
            result[tuple(self.places[parameter] for parameter in index)] = done[key][1].transpose(back)
        return result

    def _summed(self, weights: Any, matrices: Sequence[np.ndarray | None]) -> np.ndarray:
        shape = [1 if matrix is None else len(matrix) for matrix in matrices]
        varying = [matrix for matrix in matrices if matrix is not None]
        if not varying:
            return np.reshape(weights.sum() if weights.ndim else weights * self.rows, shape)
        return _moments(weights if weights.ndim else np.full(self.rows, weights), varying).reshape(shape)


def _moments(weights: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    first, *others = matrices
    if len(others) < 2:
        return (first * weights) @ others[0].T if others else first @ weights
    return np.array([_moments(weights * row, others) for row in first])

"""The log likelihood of a model, a design and some observations, as a function of a point."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import Any

import numpy as np

from lawley.errors import DataError
from lawley.inference.design import Design
from lawley.inference.observations import EVENT, TIME, Observations
from lawley.inference.rows import RowModel, row_model
from lawley.model.model import Model

NO_TIMES = (
    "the censoring times are not known, and the bias, the Bartlett factor and r* depend on when each failure would "
    "have been censored. Pass them as censoring="
)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """`design.coefficients(point)` and `design.point(coefficients)` convert between points and coefficients.

    With `careful`, each row is computed to nine digits whatever cancels, which is far slower.
    """

    model: Model
    design: Design
    data: Observations
    careful: bool = False

    @cached_property
    def row(self) -> RowModel:
        return row_model(self.model, self.design.links, EVENT in self.data.values)

    @cached_property
    def columns(self) -> list[Any]:
        return [self.data.values[name] for name in self.row.columns]

    @cached_property
    def bounds(self) -> np.ndarray:
        """The low and high end of each coordinate. A formula's coefficients have none, nor has a circle."""
        pairs = zip(self.design.blocks.values(), self.row.ends, strict=True)
        return np.array(
            [
                end if block.matrix is None and not block.circle else (-np.inf, np.inf)
                for block, end in pairs
                for _ in block.names
            ]
        )

    def unrolled(self, point: np.ndarray) -> Likelihood:
        """The same likelihood, continued past the ends of each parameter in which it is periodic, as in an angle."""
        blocks = dict(self.design.blocks)
        for index, (name, place) in enumerate(zip(self.design.blocks, self.design.places, strict=True)):
            low, high = self.bounds[place.start]
            if np.isfinite(high - low) and self._joins(point, index, low, high):
                blocks[name] = replace(blocks[name], circle=(float(low), float(high)))
        design = replace(self.design, blocks=blocks)
        return self if design.circles == self.design.circles else replace(self, design=design)

    def _joins(self, point: np.ndarray, index: int, low: float, high: float) -> bool:
        """Whether the rows' log likelihoods and slopes agree at two ends. Mere symmetry gives opposite slopes."""
        rows, inputs = slice(0, None, 1 + self.design.rows // 200), [*self.design.predictors(point), *self.columns]
        inputs, sides = [value[rows] if np.ndim(value) else value for value in inputs], []
        for share in (1e-12, 1 - 1e-12, 0.37):
            inputs[index] = np.float64(low + share * (high - low))
            with np.errstate(all="ignore"):
                sides.append(
                    np.array(np.broadcast_arrays(*self.row.run(1, inputs))).reshape(len(self.row.ends) + 1, -1)
                )
        first, last, inner = sides
        if not np.isfinite(sides).all():
            return False
        return bool((abs(first - last).max(axis=1) <= 1e-8 * (abs(inner) + abs(first)).max(axis=1)).all())

    @property
    def is_lattice(self) -> bool:
        return any(extent.integer for extent in self.model.support.values())

    @property
    def lacks_times(self) -> bool:
        """Whether some rows are censored and the others' censoring times are not known."""
        return EVENT in self.data.values and TIME not in self.data.values

    def __call__(self, point: np.ndarray) -> float:
        """The log likelihood; -inf outside the ranges, or where a row is outside the support."""
        value = float(self.derivatives(point, 0)[0])
        return value if np.isfinite(value) else -np.inf

    def derivatives(self, point: np.ndarray, order: int = 2) -> list[Any]:
        """The log likelihood, its gradient, its Hessian and so on, as dense arrays. They are NaN outside."""
        design, count, indices = self.design, self.design.rows, self.row.indices(order)
        with np.errstate(all="ignore"):
            inputs = [*design.predictors(point), *self.columns]
            blocks = (
                [(slice(0, count), self.row.certified(order, inputs, count))]
                if self.careful
                else self.row.in_blocks(order, inputs, count)
            )
            if design.is_constant:
                sums = np.zeros(len(indices))
                for rows, values in blocks:
                    sums += [value.sum() if value.ndim else value * (rows.stop - rows.start) for value in values]
                return [sums[places] for places in _layout(len(point), order)]
            table = np.empty((len(indices), count))
            for rows, values in blocks:
                for row, value in zip(table, values, strict=True):
                    row[rows] = value
            entries = dict(zip(indices, table, strict=True))
            ranks = range(1, order + 1)
            return [table[0].sum(), *(design.total(lambda *index: entries[tuple(sorted(index))], r) for r in ranks)]

    def reliable(self, point: np.ndarray, value: float) -> float:
        """The log likelihood `value` at a point, computed again if its terms cancel so far that W would suffer."""
        with np.errstate(all="ignore"):
            error = np.mean(self.row.tracked(0, [*self.design.predictors(point), *self.columns])[0].error)
        if self.careful or not error > 1e-11 + 1e-8 / self.design.rows:
            return value
        better = replace(self, careful=True)(point)
        return better if np.isfinite(better) else value

    def is_noisy(self, point: np.ndarray) -> bool:
        """Whether rounding may have left fewer than four digits of the curvature in some parameter."""
        with np.errstate(all="ignore"):
            parts = self.row.tracked(2, [*self.design.predictors(point), *self.columns])
        own = [part for index, part in zip(self.row.indices(2), parts, strict=True) if index[:1] * 2 == index and index]
        return not self.careful and any(np.inf > np.mean(part.error) > 1e-4 * np.mean(part.size) for part in own)

    def parameters(self, point: np.ndarray) -> dict[str, Any]:
        """The model's parameters and known symbols: for each, one number or one for each row."""
        known = {name: self.data.values[name] for name in self.model.known}
        return self.row.parameters(self.design.predictors(point)) | known

    def with_response(self, response: Any) -> Likelihood:
        """The same design with other values of the variables: an array, or a mapping of columns. They are trusted."""
        given = response if isinstance(response, dict) else {self.row.columns[0]: response}
        values = {name: np.asarray(column, dtype=float) for name, column in given.items()}
        return replace(self, data=replace(self.data, values=self.data.values | values), careful=False)

    def simulate(self, point: np.ndarray, seed: Any = None) -> Likelihood:
        """The likelihood of a new response drawn at a point, with the same design and censoring times."""
        if self.lacks_times:
            raise DataError(f"New data cannot be simulated: {NO_TIMES}.")
        drawn = self.model.sample(self.design.rows, self.parameters(point), seed=seed)
        if TIME in self.data.values:
            times = self.data.values[TIME]
            drawn = {self.row.columns[0]: np.minimum(drawn, times), EVENT: drawn <= times}
        return self.with_response(drawn)

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model, "design": self.design, "data": self.data, "careful": self.careful}


@cache
def _layout(size: int, order: int) -> list[np.ndarray]:
    """For each rank, where a symmetric tensor's entries are in the list of distinct derivatives."""
    places: dict[tuple[int, ...], int] = {}
    return [
        np.reshape(
            [places.setdefault(tuple(sorted(index)), len(places)) for index in product(range(size), repeat=rank)],
            (size,) * rank,
        )
        for rank in range(order + 1)
    ]

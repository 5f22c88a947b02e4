"""Many costly points at once, from a Chebyshev series through a few that are certified.

A formula with no kink is analytic in its symbols, and also across its removable singularities, so the series converges
geometrically. Its error is estimated from its last coefficients and tested at some of the points themselves. A box in
which it does not settle is halved, and the points that are left go back to the caller.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

MOST_AXES = 4
SHARE = 8  # points served for each that is sampled, at the least
_COUNTS = (5, 10, 16, 24)
_LEBESGUE = 3.1  # how much interpolation on an axis can magnify its samples' errors
_WITNESSES = 6
_CHUNK = 2**18  # partial sums held at once
_STRIP = 128

# From points (a row for each axis) and a tolerance: a row for each value, then for each natural size; or None.
Sampler = Callable[[np.ndarray, float], np.ndarray | None]


@dataclass(frozen=True)
class _Axis:
    """An interval mapped onto [-1, 1], through the logarithm where it keeps clear of zero."""

    low: float
    high: float

    @property
    def _is_logarithmic(self) -> bool:
        return self.low > 0 or self.high < 0

    def unit(self, x: np.ndarray) -> np.ndarray:
        if self._is_logarithmic:
            return np.log(x / self.low) * (2 / np.log(self.high / self.low)) - 1
        return (x - self.low) * (2 / (self.high - self.low)) - 1 if self.high > self.low else np.zeros(len(x))

    def place(self, t: np.ndarray) -> np.ndarray:
        if self._is_logarithmic:
            return self.low * (self.high / self.low) ** ((t + 1) / 2)
        return self.low + (self.high - self.low) * (t + 1) / 2


@dataclass(frozen=True)
class _Series:
    """The values divided by exp(trend . (1, t)), which makes a power law flat and its relative error even."""

    coefficients: np.ndarray  # an axis for each symbol, then one for the values
    trend: np.ndarray
    error: np.ndarray
    floor: np.ndarray  # the least natural size

    def __call__(self, t: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values, the sizes on which their digits are counted, and which points are within the tolerance."""
        result = _along_first_axis(self.coefficients, t[0])
        for row, count in zip(t[1:], self.coefficients.shape[1:], strict=False):
            result = np.einsum("kjn,kn->jn", result.reshape(count, -1, len(row)), _basis(row, count))
        size = np.maximum(abs(result), self.floor[:, None])
        factor = _factor(self.trend, t)
        return result * factor, size * factor, (self.error[:, None] <= tolerance * size).all(axis=0)


def _basis(t: np.ndarray, count: int) -> np.ndarray:
    return chebvander(t, count - 1).T


def _factor(trend: np.ndarray, t: np.ndarray) -> np.ndarray:
    return np.exp(trend[0][:, None] + np.einsum("av,an->vn", trend[1:], t))


def _along_first_axis(coefficients: np.ndarray, t: np.ndarray) -> np.ndarray:
    """The series summed over its first axis: a row for each remaining coefficient, and a column for each point.

    It is done as many small products. BLAS would share a large one among threads, which on a busy machine is many
    times slower than one.
    """
    count, height = coefficients.shape[:2]
    basis = _basis(np.concatenate([t, np.zeros(-len(t) % _STRIP)]), count).reshape(count, -1, _STRIP)
    blocks = np.ascontiguousarray(coefficients.reshape(count, -1).T).reshape(-1, 1, height, count)
    result = np.empty((len(blocks), height, *basis.shape[1:]))
    np.matmul(blocks, basis.transpose(1, 0, 2), out=result.transpose(0, 2, 1, 3))
    return result.reshape(len(blocks) * height, -1)[:, : len(t)]


class Interpolator:
    """Fills `out`, a row for each value, at as many of the points as it can; `done` says which."""

    def __init__(self, sample: Sampler, points: np.ndarray, out: np.ndarray, tolerance: float) -> None:
        self._sample, self._points, self._out, self._tolerance = sample, points, out, tolerance
        self._budget = points.shape[1] // 2
        self.done = np.zeros(points.shape[1], dtype=bool)
        boxes = [np.arange(points.shape[1])]
        while boxes and self._budget > 0:
            boxes.sort(key=len)
            boxes += self._serve(boxes.pop())

    def _serve(self, index: np.ndarray) -> list[np.ndarray]:
        """Try one box, and return the boxes to try next."""
        if len(index) < SHARE * _COUNTS[0] ** len(self._points):
            return []
        points = self._points[:, index]
        axes = [_Axis(row.min(), row.max()) for row in points]
        if any(axis.low == axis.high for axis in axes):
            return []
        t = np.array([axis.unit(row) for axis, row in zip(axes, points, strict=True)])
        series, worst = self._fit(axes, len(index))
        if series is not None and self._agrees(series, points, t):
            step = _STRIP * int(np.clip(_CHUNK // series.coefficients[0].size // _STRIP, 1, 64))
            for start in range(0, len(index), step):
                part = slice(start, start + step)
                self._out[:, index[part]], _, self.done[index[part]] = series(t[:, part], self._tolerance)
            left = ~self.done[index]
            index, t = index[left], t[:, left]
        lower = t[worst] < 0
        halves = [index[lower], index[~lower]]
        return [half for half in halves if len(half) < points.shape[1]]

    def _agrees(self, series: _Series, points: np.ndarray, t: np.ndarray) -> bool:
        """Whether the series is right at the points furthest out, and at some others."""
        spread = np.linspace(0, t.shape[1] - 1, _WITNESSES).astype(int)
        witnesses = np.unique([*spread, *t.argmin(axis=1), *t.argmax(axis=1)])
        values, sizes, good = series(t[:, witnesses], self._tolerance)
        exact = self._sample(points[:, witnesses], self._tolerance / 4)
        return exact is not None and bool(
            (abs(values - exact[: len(values)]) <= self._tolerance * sizes)[:, good].all()
        )

    def _fit(self, axes: Sequence[_Axis], served: int) -> tuple[_Series | None, int]:
        """The series on a box, with more terms on each axis until it settles; and the axis that is least settled."""
        levels, accuracy = np.zeros(len(axes), dtype=int), self._tolerance / (4 * _LEBESGUE ** len(axes))
        worst = served % len(axes)
        while levels.max() < len(_COUNTS) and SHARE * prod(counts := [_COUNTS[level] for level in levels]) <= served:
            self._budget -= prod(counts)
            t = np.array(np.meshgrid(*map(chebpts1, counts), indexing="ij")).reshape(len(axes), -1)
            sampled = self._sample(np.array([axis.place(row) for axis, row in zip(axes, t, strict=True)]), accuracy)
            if sampled is None or not np.isfinite(sampled).all():
                break
            values, scales = np.split(sampled, 2)
            sizes = np.maximum(abs(values), scales)
            trend = _trend(t, sizes)
            factor = _factor(trend, t)
            coefficients = _coefficients((values / factor).T.reshape(*counts, -1))
            tails = np.array([_tail(coefficients, axis) for axis in range(len(axes))])
            largest = (sizes / factor).max(axis=1)
            unsettled = (tails / np.maximum(largest, 1e-300)).max(axis=1) * 8 * len(axes) / self._tolerance
            worst = int(unsettled.argmax())
            if unsettled[worst] <= 1:
                error = tails.sum(axis=0) + largest * self._tolerance / 4
                # The least size among the samples may be missed between them, but hardly by half.
                floor = (scales / factor).min(axis=1) / 2 ** bool(np.ptp(scales, axis=1).any())
                return _Series(coefficients, trend, error, floor), int(np.argmax(counts))
            levels += unsettled > 1
        return None, worst


def _trend(t: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    logs = np.log(np.where(sizes.min(axis=1, keepdims=True) > 0, sizes, 1.0))
    return np.linalg.lstsq(np.vstack([np.ones(t.shape[1]), t]).T, logs.T, rcond=None)[0]


def _coefficients(values: np.ndarray) -> np.ndarray:
    for axis, count in enumerate(values.shape[:-1]):
        transform = _basis(chebpts1(count), count) * (2 / count)
        transform[0] /= 2
        values = np.moveaxis(np.tensordot(transform, values, (1, axis)), 0, axis)
    return values


def _tail(coefficients: np.ndarray, axis: int) -> np.ndarray:
    """The size of the last two terms along an axis, since by symmetry one may vanish."""
    last = np.take(coefficients, [-2, -1], axis=axis)
    return np.asarray(abs(last).reshape(-1, coefficients.shape[-1]).sum(axis=0))

"""Generic points of some ranges, and of a support: where identities are tested and shapes are looked at."""

from collections.abc import Callable, Sequence

import numpy as np

from lawley.density import Ranges, in_order
from lawley.errors import ModelError
from lawley.program.arithmetic import Tracked
from lawley.program.graph import Node
from lawley.program.translate import translate
from lawley.quadrature.integrate import approximate, estimate

Points = dict[str, np.ndarray]

# Row by row these are moderate, small, large and mixed; no two columns are alike, and no value is special.
_SPREAD = np.array(
    [
        [1.37, 2.21, 0.83, 1.71, 2.63],
        [0.71, 0.59, 1.93, 0.77, 1.13],
        [5.3, 3.7, 2.9, 4.3, 0.67],
        [2.3, 1.19, 3.1, 6.1, 1.57],
    ]
)
_SIGNS = np.array([[1, 1, -1], [-1, 1, 1], [1, -1, 1], [-1, -1, -1]])


def _between(low: np.ndarray, high: np.ndarray, distance: np.ndarray, sign: np.ndarray) -> np.ndarray:
    """A point `distance` from a lone end; that share of the way between two; on the whole line, either side of 0."""
    inside = low + (high - low) * distance / (distance + 1.9)
    from_end = np.where(np.isfinite(low), low + distance, high - distance)
    finite = np.isfinite(low).astype(int) + np.isfinite(high)
    return np.choose(finite, [sign * distance / 2, from_end, inside])


def generic_points(ranges: Ranges, more: int = 0) -> Points:
    """Four points in the ranges, and `more` from further afield. A symbol whose range holds 0 takes both signs."""

    def draw(place: int) -> tuple[np.ndarray, np.ndarray]:
        distance, sign = _SPREAD[:, place % 5] + 0.043 * (place // 5), _SIGNS[:, place % 3]
        if more:
            draws = np.random.default_rng(place).normal(size=(2, more))
            distance = np.append(distance, np.exp(0.5 + draws[0] * np.linspace(1, 3, more)))
            sign = np.append(sign, np.sign(draws[1]))
        return distance, sign

    return _placed(ranges, draw)


def spread_points(ranges: Ranges) -> Points:
    """Points at which each symbol in turn is small and large, with either sign, while the others are moderate."""

    def draw(place: int) -> tuple[np.ndarray, np.ndarray]:
        distance, sign = np.full((len(ranges), 4), _SPREAD[0, place % 5]), np.ones((len(ranges), 4))
        distance[place], sign[place] = (0.0013, 37.0, 730.0, 730.0), (1, -1, 1, -1)
        return distance.ravel(), sign.ravel()

    return _placed(ranges, draw)


def _placed(ranges: Ranges, draw: Callable[[int], tuple[np.ndarray, np.ndarray]]) -> Points:
    """`draw` gives the distances and signs for the symbol in each place."""
    points: Points = {}
    for place, (symbol, extent) in enumerate(in_order(ranges).items()):
        ends = [translate(extent.low), translate(extent.high)]
        low, high = estimate(ends, points if extent.free_symbols else {}).reshape(2, -1)
        distance, sign = draw(place)
        with np.errstate(all="ignore"):
            if extent.integer:
                value = np.round(_between(low, high, 3 * distance, sign))
            else:
                value = _between(low, high, distance, sign)
                side = _between(np.where(sign > 0, 0, low), np.where(sign > 0, high, 0), distance / 2, sign)
                value = np.where((low < 0) & (high > 0), side, value)
        if not np.all((value >= low) & (value <= high)):
            raise ModelError(f"The range {extent} of {symbol} is empty for some values of the other symbols.")
        points[symbol.name] = value
    return points


def support_points(measures: Sequence[Node], valid: Node, points: Points, each: int) -> tuple[Points, np.ndarray]:
    """For each of the points, `each` values of the variables, spread over every cell, at which `valid` is finite.

    Also returns the index of the point that each belongs to.
    """
    generator = np.random.default_rng(0)
    count = len(next(iter(points.values()))) if points else 1
    owner = np.repeat(np.arange(count), each)
    points = {name: values[owner] for name, values in points.items()}
    rows = np.arange(len(owner))
    for measure in measures:
        ends = np.broadcast_to(estimate(measure.args[2:], points).T, (len(owner), len(measure.args) - 2))
        with np.errstate(all="ignore"):
            ends = np.sort(np.where((ends >= ends[:, :1]) & (ends <= ends[:, 1:2]), ends, np.nan))
            cell = (generator.random(len(owner)) * np.maximum(np.sum(~np.isnan(ends), axis=1) - 1, 1)).astype(int)
            low, high = ends[rows, cell], ends[rows, cell + 1]
            distance, sign = np.exp(generator.normal(0.3, 1.2, len(owner))), generator.choice([-1, 1], len(owner))
            if measure.data.integer:
                low, high, distance = ends[:, 0] - 0.5, np.fmax.reduce(ends, axis=1) + 0.5, 2 * distance
            values = _between(low, high, distance, sign)
        points[measure.data.variable] = np.round(values) if measure.data.integer else values
    keep = np.isfinite(approximate([valid], points, Tracked(16))[0][0])
    return {name: values[keep] for name, values in points.items()}, owner[keep]

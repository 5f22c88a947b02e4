"""Where to start climbing h, so that no high peak is missed."""

from collections.abc import Sequence

import numpy as np

from lawley.derive.laplace.landscape import Ends, Landscape, Zero

MOST_PASSES = 4


def scatter(land: Landscape) -> np.ndarray:
    """Points all over the support, on many scales; the same on every run."""
    spread = np.random.default_rng(0).normal(size=(2000, len(land.names)))
    return land.stretched(spread * np.resize([1, 0.3, 3, 10], (2000, 1)))


def explore(land: Landscape, given: Sequence[np.ndarray], values: Sequence[float]) -> tuple[Ends, list[Zero]]:
    """The ends of all the climbs, and the zeros of the divisors that were met on the way."""

    def highest(points: np.ndarray, count: int) -> np.ndarray:
        return points[np.argsort(-land.heights(points, values)[0])[:count]]

    def extended(starts: np.ndarray) -> Ends:
        return Ends(*map(np.concatenate, zip(ends, land.climb(starts, values), strict=True)))

    cloud, size = scatter(land), len(land.names)
    level = np.outer([-8, -2, -0.5, 0.5, 2, 8], np.ones(size))  # coupled variables tend to move together
    ends = land.climb(np.vstack([*given, level, cloud[:12], highest(cloud, 6)]), values)
    best = ends.points[ends.heights.argmax()]
    marks, zeros = land.landmarks(np.vstack([best + 0.01, cloud[: 8 if size < 4 else 2]]), values)
    ends = extended(highest(marks, 64 if size < 4 else 12))
    if size > 1 and ends.settled.any() and _is_above(ends.heights.max(), ends.heights[ends.settled].min()):
        ends = extended(cloud[12:200])  # there are several peaks, so there may be more
    for _ in range(MOST_PASSES):
        best, top = ends.points[ends.heights.argmax()], ends.heights.max()
        ends = extended(np.vstack([_images(best), _crests(land, best, values)]))
        if not _is_above(ends.heights.max(), top):
            break
    return ends, zeros


def _is_above(height: float, other: float) -> bool:
    return bool(height - other > 1e-8 * (1 + abs(height)))


def _images(point: np.ndarray) -> np.ndarray:
    """Where the commonest symmetries would put a peak's twins: changes of sign, and of labels."""
    turned = [point[::-1], np.roll(point, 1), np.roll(point, len(point) // 2)]
    for i in range(len(point) - 1):
        turned.append(point.copy())
        turned[-1][[i, i + 1]] = point[[i + 1, i]]
    return np.unique([-point, *turned], axis=0)


def _crests(land: Landscape, best: np.ndarray, values: Sequence[float]) -> np.ndarray:
    """The highest local maxima on lines through a point: along the axes, and where h bends least."""
    size, bend = len(best), land.shape(best[None], values)[1][0]
    softest = np.linalg.eigh(np.clip(bend, -1e100, 1e100))[1].T[: min(size, 3) if size > 1 else 0]
    directions = np.vstack([np.eye(size), softest])
    bends = np.einsum("pi,ij,pj->p", directions, bend, directions)
    spread = np.sinh(np.linspace(-4.4, 4.4, max(6000 // size, 300)))[:, None]
    # Distances in x grow geometrically either way: a coordinate on a half-line is a log already.
    linear = np.sinh(spread) / np.sqrt(np.maximum(bends, 1))
    distances = np.where(np.abs(directions) @ land.on_line > 0.5, linear, spread)
    lines = best + distances[..., None] * directions
    heights = land.heights(lines, values)[0]
    padded = np.pad(heights, ((1, 1), (0, 0)), constant_values=-np.inf)
    is_crest = (heights > padded[:-2]) & (heights >= padded[2:])
    if size > 1:
        is_crest[len(spread) // 2 - 1 : len(spread) // 2 + 1] = False  # the point itself, once on each line
    return lines[is_crest][np.argsort(-heights[is_crest])[:24]]

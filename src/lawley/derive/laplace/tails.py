"""Whether g exp(n h) is integrable for large n, judged along paths that run out to the ends and in to the poles.

Along a path, t is the log of the distance travelled (or of the reciprocal of the distance left), and the integrand
in t is exp(n h + b), where b = log|g dx/dt|. It is looked at where t doubles twice. The integral is finite for large
n if b falls at least linearly in t, or if h does and b grows no faster than h falls.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from flint import arb

from lawley.derive.laplace.landscape import Landscape, Zero
from lawley.precision import working_precision

BITS = 640
DOUBLING = (1, 2, 4)
UNBOUNDED = "h grows without bound {}, so it has no maximum"
DIVERGENT = "g*exp(n*h) is not integrable {} for any n"
UNKNOWN = "g*exp(n*h) cannot be evaluated {}, so the integral may diverge"


def _fault(path: Sequence[Sequence[arb]], start: float) -> str | None:
    """What is wrong with a path of three pairs (h, b), at t = start, 2 start and 4 start."""
    if any(value == arb.neg_inf() for value in path[-1]):
        return None
    if not all(value.is_finite() for pair in path for value in pair):
        return UNKNOWN
    (fall, rise), (later_fall, later_rise) = ((a[0] - b[0], b[1] - a[1]) for a, b in (path[:2], path[1:]))
    if later_fall < fall * 0.9 and later_fall < -1e-12 and fall < 0:
        return UNBOUNDED
    if later_rise < rise * 1.5 and later_rise < -1e-9 and rise < 0:
        return None
    if later_fall > fall * 1.5 > 0 and later_rise.max(2 * start) * fall < 1.3 * rise.max(start) * later_fall:
        return None
    return DIVERGENT


def _directions(size: int) -> Iterator[np.ndarray]:
    """Along each axis, then towards corners, at equal and unequal rates."""
    yield from np.vstack([np.eye(size), -np.eye(size)])
    if size == 2:
        yield from (np.array(rates) for rates in product((-1, -0.3, 0.3, 1), repeat=2) if max(map(abs, rates)) == 1)
    elif size > 2:
        yield from (np.ones(size), -np.ones(size))
        yield from (row for row in np.random.default_rng(0).choice([-1, -0.5, 0, 0.5, 1], (14, size)) if row.any())


def fault_at_ends(land: Landscape, peak: np.ndarray, values: Sequence[float]) -> tuple[str, np.ndarray] | None:
    """The first fault along rays from the peak, and the ray's direction."""

    def look(direction: np.ndarray, t: float) -> list[arb]:
        moves = [arb(float(rate * t) + 2.0**-100) for rate in direction]  # h or g may be 0/0 on the axis itself
        point = [
            u + (m.sinh() * max(abs(u), 1) if line else m)
            for u, m, line in zip(peak.tolist(), moves, land.on_line, strict=True)
        ]
        height, weight = land.integrand.balls(point, values)
        return [height, weight + t * float(np.abs(direction) @ land.on_line)]

    with working_precision(BITS):
        for direction in _directions(len(peak)):
            for start in (32, 4, 1):  # Arb cannot follow a tower of exponentials all the way
                fault = _fault([look(direction, start * k) for k in DOUBLING], start)
                if fault != UNKNOWN:
                    break
            if fault:
                return fault, direction
    return None


def _sharpened(zero: Zero, values: Sequence[float]) -> list[arb] | None:
    """The zero to 40 digits, by Newton's method. The ratio of the first two steps tells its multiplicity."""
    point, lengths, multiplicity = [arb(u) for u in zero.point.tolist()], [], 1
    for attempt in range(10):
        value, *slope = zero.divisor.balls(point, values)
        norm = sum((rate * rate for rate in slope), arb(0)).sqrt()
        lengths.append(abs(value / norm))
        if value.contains(0) or lengths[-1] < 1e-40:
            return point
        if attempt == 1 and 0.4 < lengths[1] / lengths[0] < 0.95:
            multiplicity = round(1 / (1 - float(lengths[1] / lengths[0])))
        point = [(u - multiplicity * value * rate / (norm * norm)).mid() for u, rate in zip(point, slope, strict=True)]
    return None


def fault_at_poles(land: Landscape, zeros: Sequence[Zero], values: Sequence[float]) -> tuple[str, np.ndarray] | None:
    """The first fault on either side of the divisors' zeros, and its place."""
    with working_precision(BITS):
        for zero in zeros:
            sharp = _sharpened(zero, values)
            centre, start = (sharp, 16) if sharp else ([arb(u) for u in zero.point.tolist()], 4)
            for side in (1, -1):
                path = []
                for t in (start * k for k in DOUBLING):
                    offsets = (side * np.exp(-t) * zero.across).tolist()
                    height, weight = land.integrand.balls(
                        [u + du for u, du in zip(centre, offsets, strict=True)], values
                    )
                    path.append([height, weight - t])
                if fault := _fault(path, start):
                    return fault, zero.point
    return None


def level_ridge(land: Landscape, peak: np.ndarray, widths: np.ndarray, top: float, values: Sequence[float]) -> Any:
    """Move each variable far out while the others keep h highest, which follows ridges that no ray does.

    Returns the direction in which h levels off while b rises, or None; and the points reached.
    """
    size = len(peak)
    axes = np.vstack([np.eye(size), -np.eye(size)])
    offsets = np.stack([land.stretched(3.0 * k * axes) * np.where(land.on_line, widths, 1) for k in DOUBLING])
    ends = land.climb(peak + offsets.reshape(-1, size), values, np.tile(axes != 0, (3, 1)), rounds=25)
    drops = (top - ends.heights).reshape(3, -1)
    weights = land.integrand.floats(ends.points, values)[:, 1].reshape(3, -1)
    rises = weights[2] - weights[1] + 6 * (np.abs(axes) @ land.on_line)
    level = (drops[2] < 1.05 * drops[1]) & (drops[2] < 1.5 * drops[0]) & (drops[2] > 0.5 * drops[0]) & (rises > 0)
    return (axes[level][0] if level.any() else None), ends

"""Newton's method in a trust region, which tells a maximum from a likelihood that only levels off.

Near a maximum the steps shrink quadratically and the Hessian settles. Under separation, or on the way to the end of a
range, the gain per step also vanishes but the Hessian keeps changing by a fixed share. So a maximum is declared only
when the Hessian has settled. Every test is in units of the Hessian, so the data's units do not enter.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import expit

MOST_STEPS = 300
SINGULAR = 1e-13
LONGEST_LOG_STEP = 4.0


@dataclass(frozen=True)
class Local:
    """A function at the free coordinates `at`, with its gradient and minus its Hessian. `state` is the caller's."""

    at: np.ndarray
    value: float
    gradient: np.ndarray
    curvature: np.ndarray
    state: Any = None

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.value + self.gradient.sum() + self.curvature.sum()))


@dataclass(frozen=True)
class Climb:
    """Where a search ended and why.

    At a maximum, `step` is the last Newton step, too small to need evaluating. Otherwise it is the way it was going.
    """

    outcome: Literal["maximum", "level", "rising"]
    end: Local
    step: np.ndarray


class Chart:
    """Coordinates with no ends: a log beside one end of a range, and a logit between two."""

    def __init__(self, bounds: np.ndarray) -> None:
        low, high = np.isfinite(bounds).T
        self.bounded = low | high
        self._between, self._beside = np.flatnonzero(low & high), np.flatnonzero(low ^ high)
        self._end = np.where(low, *bounds.T)[self._beside]
        self._side = np.where(low, 1.0, -1.0)[self._beside]
        self._low, self._high = bounds[self._between].T

    def free(self, point: np.ndarray) -> np.ndarray:
        z, inner = point.astype(float), point[self._between]
        with np.errstate(all="ignore"):
            z[self._beside] = np.log(self._side * (point[self._beside] - self._end))
            z[self._between] = np.log((inner - self._low) / (self._high - inner))
        return z

    def unfold(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The point, and its first and second derivatives in the free coordinates."""
        point, slope, bend = z.copy(), np.ones(len(z)), np.zeros(len(z))
        if len(self._beside):
            slope[self._beside] = bend[self._beside] = gap = self._side * np.exp(z[self._beside])
            point[self._beside] = self._end + gap
        if len(self._between):
            p, q, width = expit(z[self._between]), expit(-z[self._between]), self._high - self._low
            point[self._between] = self._low + width * p
            slope[self._between], bend[self._between] = width * p * q, width * p * q * (q - p)
        return point, slope, bend


def climb(
    evaluate: Callable[[np.ndarray, Local], Local],
    here: Local,
    logarithmic: np.ndarray,
    is_rounding: Callable[[Local, bool], bool],
    enough: Callable[[Local], bool] | None = None,
) -> Climb:
    """Maximize from a finite start. `evaluate` is also given the last accepted place.

    `logarithmic` marks the coordinates whose steps are capped. `is_rounding` says whether what looks like a maximum
    is made by rounding errors, and is told if it is suspiciously flat. The search ends early where `enough` holds.
    """
    size = len(here.at)
    if not size:
        return Climb("maximum", here, np.zeros(0))
    radius, flat, gains, before = np.inf, 0, 0.0, None
    scale, trail = np.zeros(size), [here]

    def way() -> np.ndarray:
        return here.at - next((place for place in reversed(trail) if place.value < here.value - 1e-3), trail[0]).at

    def is_gentle() -> bool:
        """A spike is not: there the function goes on rising in step with the log of a scale."""
        return abs(here.gradient[logarithmic]).max(initial=0) < 0.05

    def stopped() -> Climb:
        is_level = is_gentle() and slopes @ slopes < 0.0025 and (flat > 0 or gains < 1e-2)
        return Climb("level" if is_level else "rising", here, way())

    for _ in range(MOST_STEPS):
        own = np.sqrt(abs(here.curvature.diagonal()))
        is_drifting = len(trail) > 1 and gains < 1e-3 and own[logarithmic].min(initial=1) < 0.01
        if is_drifting and is_gentle() and is_rounding(here, True):
            return Climb("level", here, way())
        # A scale that may only halve keeps a coordinate from leaping where its curvature passes through zero.
        scale = np.maximum(own, scale / 2)
        scale = np.where(scale > 0, scale, np.where(here.gradient != 0, abs(here.gradient), 1.0))
        values, vectors = np.linalg.eigh(here.curvature / scale / scale[:, None])
        slopes = (here.gradient / scale) @ vectors
        concave, distance = values[0] > SINGULAR, np.inf
        if concave:
            distance = np.sqrt(slopes**2 @ (1 / values))
            if enough is not None and distance < 1 and enough(here):
                return Climb("maximum", here, np.zeros(size))
            if before is not None and distance < 1e-4:
                root = vectors / np.sqrt(values) / scale[:, None]
                change = abs(root.T @ (here.curvature - before[0]) @ root).max()
                stalled = distance > before[1] / 2 and change < 1e-5
                if change < 1e-2 and (change * distance <= 2e-9 * before[1] or stalled):
                    if is_rounding(here, (root[logarithmic] ** 2).sum(axis=1).max(initial=0) > 25):
                        return Climb("level", here, way())
                    return Climb("maximum", here, vectors @ (slopes / values) / scale)
        elif not np.isfinite(radius):
            radius = max(1.0, np.sqrt(slopes**2 @ (1 / np.maximum(abs(values), 0.1))))
        noise = 1e-13 * abs(here.value) + 1e-11
        for _ in range(60):
            move, whole = _within(values, slopes, radius)
            step = vectors @ move / scale
            if (longest := abs(step[logarithmic]).max(initial=0) / LONGEST_LOG_STEP) > 1:
                move, step, whole = move / longest, step / longest, False
            promised, length = slopes @ move - values @ move**2 / 2, np.sqrt(move @ move)
            there = evaluate(here.at + step, here)
            gain = there.value - here.value if there.is_finite else -np.inf
            # Close to the top, the gradient is a better guide than a difference of rounded values.
            if gain > 1e-4 * promised or (whole and distance < 1e-3 and gain > -1e-5 - noise):
                break
            radius = length / 4
            if promised < noise * 1e-3:
                return stopped()
        else:
            return stopped()
        if gain > 0.7 * promised or promised < noise:
            radius = max(radius, 3 * length)
        elif gain < 0.2 * promised:
            radius = length / 2
        flat, gains = flat + 1 if gain < 1e-8 + noise else 0, gain + gains / 2
        before, here = (here.curvature, distance) if whole else None, there
        trail.append(here)
        if flat > 6:
            break
    return stopped()


def _within(values: np.ndarray, slopes: np.ndarray, radius: float) -> tuple[np.ndarray, bool]:
    """Nearly the best step of a quadratic within a radius, along its axes, and whether it is Newton's own."""
    shift = 0.0 if values[0] > SINGULAR else 1e-10 - values[0] * (1 + 1e-8)
    for _ in range(40):
        move = slopes / (values + shift)
        length = np.sqrt(move @ move)
        if not length > 1.1 * radius:
            break
        shift += (length / radius - 1) / ((move / length) ** 2 @ (1 / (values + shift)))
    if values[0] < -1e-6 and length < radius / 2:  # at a saddle, the way up has no slope
        move[0] += np.copysign(radius / 2, slopes[0])
    return move, not shift

"""Confidence intervals: the values of one function of the parameters that a test does not reject."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from numbers import Real

import numpy as np
from scipy.special import ndtri

from lawley.algebra.dense import scaled_inv
from lawley.errors import ConvergenceError, DomainError, LawleyError, NonRegularError
from lawley.inference.expected import bartlett_factor
from lawley.inference.newton import Chart
from lawley.inference.restriction import Surfaces
from lawley.inference.roots import Roots

METHODS = ("rstar", "bartlett", "lr", "wald")
MOST_STEPS = 80
LONGEST_LOG_STEP = 2.0


class Scale:
    """A coordinate t for the function's values: 0 at the estimate, in standard errors there, and with no ends."""

    def __init__(self, surfaces: Surfaces, guess: bool = True) -> None:
        """An expression's ends are not declared. With `guess`, they are 0 or 1 if it seems never to pass those."""
        (function,), likelihood = surfaces.restriction.functions, surfaces.likelihood
        if circle := surfaces.circle:
            self.ends = surfaces.estimate[0] + (circle[1] - circle[0]) * np.array([-0.5, 0.5])
        elif function.is_Symbol:
            self.ends = likelihood.bounds[likelihood.design.names.index(function.name)]
        else:
            self.ends = _apparent_ends(surfaces) if guess else np.array([-np.inf, np.inf])
        self.is_guess = not function.is_Symbol and bool(np.isfinite(self.ends).any())
        self._chart = Chart(self.ends[None])
        self._origin = self._chart.free(surfaces.estimate)
        self._unit = float(surfaces.se[0] / self._chart.unfold(self._origin)[1][0])
        self.longest = (
            LONGEST_LOG_STEP * (1 + 4 * self.is_guess) / abs(self._unit) if self._chart.bounded[0] else np.inf
        )

    def __call__(self, t: float) -> float:
        if not np.isfinite(t):
            return float(self.ends[int(t > 0)])
        with np.errstate(over="ignore"):
            return float(self._chart.unfold(self._origin + t * self._unit)[0][0])


def _apparent_ends(surfaces: Surfaces) -> np.ndarray:
    chart, top = Chart(surfaces.likelihood.bounds), surfaces.top
    origin = chart.free(top.point)
    spread = np.sqrt(scaled_inv(top.information).diagonal()) / chart.unfold(origin)[1]
    with np.errstate(all="ignore"):
        moves = 8 * spread * np.random.default_rng(0).standard_normal((24, len(origin)))
        values = np.array([surfaces.restriction(chart.unfold(origin + move)[0])[0][0] for move in moves])
    estimate = surfaces.estimate[0]
    low = 0 if estimate > 0 and not (values < 0).any() else -np.inf
    highs = (end for end in (0, 1) if estimate < end and not (values > end).any() and (end == 0 or low == 0))
    return np.array([low, next(highs, np.inf)])


def limit(statistic: Callable[[float], float], surfaces: Surfaces, level: float) -> float:
    """The value at which a statistic takes a level, or the end of the range if it never does."""
    scale = Scale(surfaces)
    if scale.is_guess:
        with suppress(LawleyError):
            if np.isfinite(t := crossing(lambda t: statistic(scale(t)), scale, level)):
                return scale(t)
        scale = Scale(surfaces, guess=False)
    return scale(crossing(lambda t: statistic(scale(t)), scale, level))


def limits(statistic: Callable[[float], float], surfaces: Surfaces, z: float) -> tuple[float, float]:
    """Where a statistic is z and -z. On a circle they bound an arc, or are the range's ends if it is all of it."""
    low, high = limit(statistic, surfaces, z), limit(statistic, surfaces, -z)
    (function,), likelihood = surfaces.restriction.functions, surfaces.likelihood
    if not function.is_Symbol or not (reached := np.isin([low, high], Scale(surfaces).ends)).any():
        return low, high
    if (circle := surfaces.circle) and reached.all():
        return circle
    if likelihood.design.names.index(function.name) in likelihood.unrolled(surfaces.top.point).design.circles:
        raise NonRegularError(
            f"The likelihood is periodic in {function}, and one end of the arc could not be followed round the circle."
        )
    return low, high


def crossing(function: Callable[[float], float], scale: Scale, level: float, tolerance: float = 1e-8) -> float:
    """Where a function of t that falls at about unit rate from about 0 takes a level; infinite if it levels off first.

    It is the secant method, kept inside a bracket once there is one, and backing away from values that fail.
    """
    last, t = (0.0, -level), float(np.clip(-level, -scale.longest, scale.longest))
    below, above, failure = -np.inf, np.inf, None
    for _ in range(MOST_STEPS):
        try:
            gap = function(t) - level
        except LawleyError as error:
            failure = error
            if abs(t - last[0]) < 1e-3:
                raise
            below, above = (below, t) if t > last[0] else (t, above)
            t = (t + last[0]) / 2
            continue
        below, above = (t, above) if gap > 0 else (below, t)
        moved, change = t - last[0], gap - last[1]
        step = -gap * moved / change if moved * change < 0 else gap if not moved else np.sign(gap) * np.inf
        if abs(gap) < tolerance or (abs(gap) < 1e-5 and above - below < tolerance):
            return t + (step if abs(step) < 100 * tolerance else 0)
        is_far = abs(moved) > min(0.9 * scale.longest, 1e3) and moved * gap > 0 and not np.isfinite(above - below)
        if is_far and last[0] and abs(change) < 1e-3 * abs(gap):
            return _overlooked(function, level, t, tolerance)
        if above - below < 1e-12 or (failure and above - below < 1e-6 < abs(gap)):
            break
        reach = min(scale.longest, 2 + 2 * abs(t))
        last, t = (t, gap), t + float(np.clip(step, -reach, reach))
        if not below < t < above:
            t = (below + above) / 2
    raise failure or ConvergenceError(f"The statistic does not reach {level:.3g}: it was followed to {scale(t):.6g}.")


def _overlooked(function: Callable[[float], float], level: float, far: float, tolerance: float) -> float:
    """A crossing before `far` that long steps passed over, as they can for a ratio; or else infinity."""
    from scipy.optimize import brentq, minimize_scalar

    def short(t: float) -> float:
        return float(np.sign(far) * (function(t) - level))

    grid = np.sign(far) * np.append(0, np.geomspace(min(0.02, abs(far) / 100), min(abs(far), 30), 40))
    gaps = []
    for place, t in enumerate(grid):
        gaps.append(short(t))
        if place and gaps[-1] < 0 < gaps[-2]:
            return float(brentq(short, grid[place - 1], t, xtol=tolerance / 100))
    if 0 < (nearest := int(np.argmin(gaps))) < len(grid) - 1:
        peak = minimize_scalar(short, bounds=sorted(grid[[nearest - 1, nearest + 1]]))
        if peak.fun < 0:
            return float(brentq(short, grid[nearest - 1], peak.x, xtol=tolerance / 100))
    return float(np.sign(far) * np.inf)


def normal_quantile(level: float) -> float:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise DomainError(f"The level must be between 0 and 1, such as 0.95, not {level!r:.40}.")
    return float(-ndtri((1 - level) / 2))


def confidence_interval(surfaces: Surfaces, level: float, method: str) -> tuple[float, float]:
    if method not in METHODS:
        raise DomainError(f"The method must be one of {', '.join(METHODS)}, not {method!r:.40}.")
    z, roots = normal_quantile(level), Roots(surfaces)
    if method == "wald":
        return float(surfaces.estimate[0] - z * surfaces.se[0]), float(surfaces.estimate[0] + z * surfaces.se[0])
    multiple, power = surfaces.restriction.functions[0].as_coeff_Mul()
    if power.is_Pow and power.exp.is_even and power.exp > 0:
        # An even power folds back at zero, and its far end may come from either side of the fold.
        base = Surfaces(surfaces.likelihood, replace(surfaces.restriction, functions=(power.base,)), surfaces.top)
        ends = confidence_interval(base, level, method)
        values = [float(multiple * end**power.exp) for end in (*ends, float(np.clip(0, *ends)))]
        return min(values), max(values)

    def corrected(value: float) -> float:
        factor = bartlett_factor(surfaces.likelihood, surfaces.restriction, null := surfaces.at(value))
        if factor <= 0:
            raise NonRegularError(
                f"The Bartlett factor is not positive at {surfaces.restriction.describe(null.values)}."
            )
        return roots.r(value) / float(np.sqrt(factor))

    statistic = {"rstar": roots.rstar, "bartlett": corrected, "lr": roots.r}[method]
    try:
        low, high = limits(statistic, surfaces, z)
        if not low < high:
            raise NonRegularError("The statistic does not fall as the value rises.")
    except LawleyError as error:
        advice = " method='lr' needs no correction." * (method != "lr")
        raise type(error)(
            f"There is no {method} interval for {surfaces.restriction.labels[0]}. {error}{advice}"
        ) from None
    return low, high

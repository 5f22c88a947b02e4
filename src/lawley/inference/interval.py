"""Confidence intervals: the values of one function of the parameters that a test does not reject."""

from collections.abc import Callable
from numbers import Real

import numpy as np
from scipy.special import ndtri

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

    def __init__(self, surfaces: Surfaces) -> None:
        (function,), likelihood = surfaces.restriction.functions, surfaces.likelihood
        self.is_coefficient = function.is_Symbol
        everywhere = np.array([-np.inf, np.inf])
        self.ends = (
            likelihood.bounds[likelihood.design.names.index(function.name)] if function.is_Symbol else everywhere
        )
        self._chart = Chart(self.ends[None])
        self._origin = self._chart.free(surfaces.estimate)
        self._unit = float(surfaces.se[0] / self._chart.unfold(self._origin)[1][0])
        self.longest = LONGEST_LOG_STEP / abs(self._unit) if self._chart.bounded[0] else np.inf

    def __call__(self, t: float) -> float:
        if not np.isfinite(t):
            return float(self.ends[int(t > 0)])
        with np.errstate(over="ignore"):
            return float(self._chart.unfold(self._origin + t * self._unit)[0][0])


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
        if is_far and last[0] and abs(change) < 1e-3 * abs(gap) and scale.is_coefficient:
            return float(np.sign(gap) * np.inf)
        if above - below < 1e-12 or (failure and above - below < 1e-6 < abs(gap)):
            break
        reach = min(scale.longest, 2 + 2 * abs(t))
        last, t = (t, gap), t + float(np.clip(step, -reach, reach))
        if not below < t < above:
            t = (below + above) / 2
    raise failure or ConvergenceError(f"The statistic does not reach {level:.3g}: it was followed to {scale(t):.6g}.")


def normal_quantile(level: float) -> float:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise DomainError(f"The level must be between 0 and 1, such as 0.95, not {level!r:.40}.")
    return float(-ndtri((1 - level) / 2))


def confidence_interval(surfaces: Surfaces, level: float, method: str) -> tuple[float, float]:
    if method not in METHODS:
        raise DomainError(f"The method must be one of {', '.join(METHODS)}, not {method!r:.40}.")
    z, roots, scale = normal_quantile(level), Roots(surfaces), Scale(surfaces)
    if method == "wald":
        return float(surfaces.estimate[0] - z * surfaces.se[0]), float(surfaces.estimate[0] + z * surfaces.se[0])

    def corrected(value: float) -> float:
        factor = bartlett_factor(surfaces.likelihood, surfaces.restriction, null := surfaces.at(value))
        if factor <= 0:
            raise NonRegularError(
                f"The Bartlett factor is not positive at {surfaces.restriction.describe(null.values)}."
            )
        return roots.r(value) / float(np.sqrt(factor))

    statistic = {"rstar": roots.rstar, "bartlett": corrected, "lr": roots.r}[method]
    try:
        low, high = (scale(crossing(lambda t: statistic(scale(t)), scale, side * z)) for side in (1, -1))
        if not low < high:
            raise NonRegularError("The statistic does not fall as the value rises.")
    except LawleyError as error:
        advice = " method='lr' needs no correction." * (method != "lr")
        raise type(error)(
            f"There is no {method} interval for {surfaces.restriction.labels[0]}. {error}{advice}"
        ) from None
    return low, high

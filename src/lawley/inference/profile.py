"""The profile log likelihood l_p of one function psi of the parameters, plain or adjusted.

With j the observed information for the nuisance parameters at the maximum given psi:

- Cox and Reid's is l_p - log det(j)/2, in nuisance parameters orthogonal to psi. That depends on which are chosen.
  Here they are the declared ones where each orthogonal curve crosses the estimate of psi, so it needs no closed form.
- The modified one is Severini's, l_p + log det(j)/2 - log det cov(U(estimate), U(maximum given psi)), with U the
  nuisance parameters' score. It is the same in every parametrization.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lawley.algebra.dense import scaled_inv
from lawley.errors import ConvergenceError, DomainError, LawleyError, NonRegularError
from lawley.formula.domain import as_array
from lawley.inference.expected import Cumulants, score_covariances
from lawley.inference.interval import Scale, crossing, limits, normal_quantile
from lawley.inference.printout import Printed, Printout, figure
from lawley.inference.restriction import Constrained, Surfaces
from lawley.inference.roots import log_determinant
from lawley.inference.threads import one_thread

TITLES = {None: "Profile", "cox-reid": "Cox-Reid adjusted profile", "modified": "Modified profile"}


@dataclass(frozen=True, repr=False, eq=False)
class Profile(Printed):
    """Called with a value or an array of them, it gives the log likelihood. Adjustments are zero at the estimate."""

    surfaces: Surfaces
    adjustment: str | None = None

    def __post_init__(self) -> None:
        if self.adjustment not in (*TITLES,):
            raise DomainError(f"The adjustment must be 'modified', 'cox-reid' or None, not {self.adjustment!r:.40}.")
        self(self.surfaces.estimate[0])  # refuses now if the adjustment does not exist

    @property
    def name(self) -> str:
        return self.surfaces.restriction.labels[0]

    @property
    def title(self) -> str:
        return TITLES[self.adjustment]

    @one_thread()
    def __call__(self, values: Any) -> Any:
        array = as_array(self.name, values)
        if not np.isfinite(array).all():
            raise DomainError(f"The values of {self.name} must be finite.")
        result = np.empty(array.shape)
        for place in np.argsort(abs(array - self.surfaces.estimate[0]), axis=None):  # each starts from a neighbour
            found = self.surfaces.at(array.flat[place])
            result.flat[place] = found.loglik + self._adjustment(found) - self._origin
        return result if result.ndim else float(result)

    @cached_property
    def _origin(self) -> float:
        return self._adjustment(self.surfaces.summit)

    def _adjustment(self, found: Constrained) -> float:
        if self.adjustment is None or not found.information.size:
            return 0.0
        self.surfaces.check_regular(found)
        half = log_determinant(found.information)[1] / 2
        if self.adjustment == "cox-reid":
            return log_determinant(np.column_stack([found.normal, found.tangent]))[1] - half + self._stretch(found)
        summit = self.surfaces.summit
        covariance = score_covariances(self.surfaces.likelihood, summit.point, found.point)[0]
        sign, size = log_determinant(summit.tangent.T @ covariance @ found.tangent)
        turns = [log_determinant(np.column_stack([each.normal, each.tangent]))[0] for each in (summit, found)]
        if not sign * turns[0] * turns[1] > 0:
            raise NonRegularError(
                f"The modified profile is not defined at {self.surfaces.restriction.describe(found.values)}: the "
                "covariance of the nuisance scores has become singular on the way from the estimate."
            )
        return half - size

    def _stretch(self, found: Constrained) -> float:
        """The log Jacobian of the orthogonal nuisance parameters: by Liouville's formula, the integral of the
        divergence of the direction I^-1 g / (g' I^-1 g), with g the gradient of psi, from here to the estimate."""
        from scipy.integrate import solve_ivp

        surfaces, span = self.surfaces, self.surfaces.estimate[0] - found.values[0]
        spread = np.sqrt(scaled_inv(surfaces.top.information).diagonal())

        def rate(_: float, state: np.ndarray) -> np.ndarray:
            point = found.point + spread * state[:-1]
            if (
                span
                and ((point <= surfaces.likelihood.bounds[:, 0]) | (point >= surfaces.likelihood.bounds[:, 1])).any()
            ):
                return np.full(len(state), np.nan)  # the solver shortens its step
            table = Cumulants(surfaces.likelihood, point, 3)
            gradient, hessian = (part[0] for part in surfaces.restriction(point)[1:])
            covariance, slopes = scaled_inv(table.information), table.total(2, 1)
            along = covariance @ gradient
            variance, turning = gradient @ along, np.tensordot(along, slopes, 1) + hessian
            divergence = (covariance * turning).sum() - along @ (turning + hessian) @ along / variance
            return span * np.append(along / spread, divergence) / variance

        with np.errstate(all="ignore"):
            start = np.zeros(len(spread) + 1)
            first = min(1.0, surfaces.se[0] / abs(span)) if span else 1.0
            path = solve_ivp(rate, (0, 1), start, "DOP853", rtol=1e-9, atol=1e-10, first_step=first)
        if not (path.success and np.isfinite(path.y[-1, -1])):
            raise ConvergenceError(
                f"The orthogonal curve from {surfaces.restriction.describe(found.values)} leaves the parameters' "
                "ranges before it reaches the estimate. Use adjustment='modified'."
            )
        return float(path.y[-1, -1])

    @cached_property
    def _scale(self) -> Scale:
        return Scale(self.surfaces)

    @cached_property
    def _peak(self) -> float:
        if self.adjustment is None:
            return 0.0
        width = min(0.02, self._scale.longest / 100)

        def slope(t: float) -> float:
            return self([self._scale(t + width * k) for k in (-2, -1, 1, 2)]) @ [1, -8, 8, -1] / (12 * width)

        noise = 1e-14 * abs(self.surfaces.top.loglik) / width
        if not np.isfinite(t := crossing(slope, self._scale, 0.0, 1e-7 + noise)):
            raise ConvergenceError(f"This profile has no maximum: it rises towards {self.name} = {self._scale(t):g}.")
        return t

    @property
    def maximum(self) -> float:
        """The value at which it is highest."""
        return self._scale(self._peak) if self._peak else float(self.surfaces.estimate[0])

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The values at which twice its fall from the maximum is within the chi-squared quantile."""
        z, top = normal_quantile(level), self(self.maximum)

        def root(value: float) -> float:
            return float(np.copysign(np.sqrt(2 * max(0.0, top - self(value))), self.maximum - value))

        return limits(root, self.surfaces, z)

    def curve(self, drop: float = 4.0, points: int = 61) -> tuple[np.ndarray, np.ndarray]:
        """Values around the maximum, until it has fallen by `drop` or levels off, and the log likelihood at each."""
        top, ends = self(self.maximum), []
        for side in (-1, 1):
            end, before, stride = self.maximum, 0.0, min(0.2, self._scale.longest / 8)
            for count in range(1, 31):
                try:
                    fall = top - self(value := self._scale(self._peak + side * stride * count))
                except LawleyError:
                    break
                end, gain, before = value, fall - before, fall
                if fall > drop or (count > 8 and gain < 0.03 * fall):
                    break
            ends.append(end)
        values = np.union1d(np.linspace(ends[0], self.maximum, points // 3), np.linspace(ends[0], ends[1], points))
        return values, self(values)

    def plot(self, ax: Any = None, *, level: float = 0.95) -> Any:
        """Draw it, with the plain profile and the cutoff for an interval. Returns the matplotlib Axes."""
        from lawley.plots.profile import plot_profile

        return plot_profile(self, ax, level)

    def summary(self) -> Printout:
        rows = [("", self.name), ("maximum", figure(self.maximum))]
        rows += [("maximum likelihood", figure(self.surfaces.estimate[0]))] * (self.adjustment is not None)
        return Printout([f"{self.title} log likelihood"], rows)

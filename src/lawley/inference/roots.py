"""The likelihood root r for one function psi of the parameters, and Skovgaard's r* = r + log(u/r)/r.

With a hat at the estimate and a tilde at the maximum given psi, i and j the expected and observed information, T the
tangent of the surface on which psi is constant, S = cov(U^, U~) and q = cov(U^, l^ - l~),

    u = det[q, S T] sqrt(det j^) / (det i^ sqrt(det T' j~ T)),

where j~ takes in the surface's curvature. It is the same in every parametrization.
"""

from functools import cached_property

import numpy as np

from lawley.errors import NonRegularError
from lawley.inference.expected import score_covariances
from lawley.inference.restriction import Constrained, Surfaces

NEAR = 0.1  # standard errors; closer in, log(u/r)/r is a ratio of two small errors, and is interpolated


def likelihood_ratio(surfaces: Surfaces, null: Constrained) -> float:
    """W. Right beside the estimate, Wald's form has more digits of it than a difference of log likelihoods."""
    wald = wald_statistic(surfaces, null.values)
    return wald if wald < 1e-9 else max(0.0, 2 * float(surfaces.top.loglik - null.loglik))


def wald_statistic(surfaces: Surfaces, values: np.ndarray) -> float:
    gap = (surfaces.estimate - values) / surfaces.se
    return float(gap @ np.linalg.solve(surfaces.covariance / surfaces.se / surfaces.se[:, None], gap))


def log_determinant(matrix: np.ndarray) -> tuple[float, float]:
    """Its sign and log size, whatever the sizes of the rows and columns."""
    rows = abs(matrix).max(axis=1, initial=1e-300)
    sign, value = np.linalg.slogdet(matrix / rows[:, None])
    return float(sign), float(value + np.log(rows).sum())


class Roots:
    def __init__(self, surfaces: Surfaces, across_poles: bool = False) -> None:
        """With `across_poles`, r* is also given where a denominator has another sign than at the estimate."""
        self._across_poles = across_poles
        self.surfaces, self._estimate, self._se = surfaces, surfaces.estimate[0], surfaces.se[0]

    def r(self, value: float) -> float:
        size = np.sqrt(likelihood_ratio(self.surfaces, self.surfaces.at(value)))
        return float(-size if value > self._estimate else size)

    def rstar(self, value: float) -> float:
        r = self.r(value)
        if abs(value - self._estimate) < self._reach:
            return r + float(self._interpolant((value - self._estimate) / self._reach))
        return r + self._correction(value)

    @cached_property
    def _reach(self) -> float:
        """How far the interpolation goes: less where psi bends or ends within a standard error."""
        surfaces, reach = self.surfaces, NEAR * self._se
        move = surfaces.direction[:, 0]
        room = abs(surfaces.likelihood.bounds - surfaces.top.point[:, None]).min(axis=1)
        rate = max(abs(move @ surfaces.summit.hessians[0] @ move), (abs(move) / room).max())
        return min(reach, NEAR / rate) if rate else reach

    @cached_property
    def _interpolant(self) -> np.polynomial.Polynomial:
        nodes = np.array([-1.0, 1.0, -1.5, 1.5, -2.0, 2.0])
        values = [self._correction(self._estimate + node * self._reach) for node in nodes]
        return np.polynomial.Polynomial.fit(nodes, values, len(nodes) - 1)

    @cached_property
    def _constant(self) -> float:
        likelihood, top = self.surfaces.likelihood, self.surfaces.top
        expected = score_covariances(likelihood, top.point, top.point)[0]
        return log_determinant(top.information)[1] / 2 - log_determinant(expected)[1]

    def _correction(self, value: float) -> float:
        surfaces, r = self.surfaces, self.r(value)
        surfaces.check_regular(null := surfaces.at(value))
        s, q = score_covariances(surfaces.likelihood, surfaces.top.point, null.point)
        sign, size = log_determinant(np.column_stack([q, s @ null.tangent]))
        if self._across_poles and surfaces.restriction.fractions[0][1].free_symbols:
            # Beyond a pole psi grows the other way along the path from the estimate, which turns u against r.
            sign *= np.sign([surfaces.restriction.denominators(at.point) for at in (surfaces.summit, null)]).prod()
        if not sign * log_determinant(np.column_stack([null.normal, null.tangent]))[0] * r > 0:
            raise NonRegularError(
                f"Skovgaard's u has the opposite sign to r at {surfaces.restriction.describe(null.values)}, so r* is "
                "not defined there: the likelihood is too far from quadratic."
            )
        return (size + self._constant - log_determinant(null.information)[1] / 2 - float(np.log(abs(r)))) / r

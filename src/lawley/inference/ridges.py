"""Whether a posterior is one peak that holds nearly all of its integral, which the expansion at the peak cannot tell.

Each coefficient is moved out from the mode while the others stay at their best. Laplace's leading term then gives its
marginal density, in which a second mode, an edge or a tail that is too heavy shows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import sympy

from lawley.algebra.dense import scaled_inv
from lawley.errors import NonRegularError
from lawley.inference.newton import Chart, Local
from lawley.inference.posterior import Posterior
from lawley.inference.prior import derivatives, logarithm
from lawley.inference.roots import log_determinant

STEPS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 45, 64, 128, 256, 1e3, 4e3, 16e3, 64e3, 256e3, 1e6)  # in sds
SHORTEST = 0.02  # step, in sds
NEGLIGIBLE = -8.0  # the log of a share of the peak's height
UNDERFLOW = -700.0
MOST_CLIMBED = 20_000  # rows times coefficients; beyond it the peak is narrow, and straight lines stand for the ridges
FARTHEST_LOG, FARTHEST_LOGIT = 100.0, 30.0  # beyond these a parameter overflows its powers, or rounds onto an end


@dataclass(frozen=True)
class _Stop:
    """`height` is the log of the marginal density, as a share of that at the mode."""

    distance: float
    height: float
    coefficients: np.ndarray


def check_ridges(posterior: Posterior, mode: Local, g: sympy.Expr | None = None) -> None:
    """Refuse unless the posterior, and g times it, fall away on each side of each coefficient."""
    names = posterior.likelihood.design.names
    for place, side in product(range(len(names)), (-1, 1)):
        if place in posterior.held:
            continue
        name = names[place]
        stops: list[_Stop] = []
        for stop in _walk(posterior, mode, place, side):
            where = f"{name} = {stop.coefficients[place]:.4g}"
            if stop.height == -np.inf:
                if stops[-1].height > NEGLIGIBLE:
                    raise NonRegularError(
                        f"The posterior is cut off, or has no peak in the other parameters, before {where}, where it "
                        "is not yet negligible. Laplace's method does not apply: integrate numerically, or by sampling."
                    )
                break
            # A marginal peak lies beside the joint one, so only a rise after a fall is another mode.
            has_fallen = any(earlier.height > stops[-1].height for earlier in stops)
            if has_fallen and stop.height > max(stops[-1].height + 1e-6, NEGLIGIBLE):
                raise NonRegularError(
                    f"The posterior rises again towards {where}, so it has several modes or no finite integral, and "
                    "Laplace's method does not apply. Check that the prior is proper and agrees with the data."
                )
            stops.append(stop)
            if g is None and stop.height < UNDERFLOW:
                break
        if not _falls(stops, [0.0] * len(stops)):
            raise NonRegularError(
                f"The posterior does not fall fast enough towards {name} = {stops[-1].coefficients[place]:.4g} to have "
                "a finite integral near its peak. Use a proper prior, or one with lighter tails."
            )
        if g is not None:
            _check_function(posterior, g, stops, place)


def _walk(posterior: Posterior, mode: Local, place: int, side: int) -> Iterator[_Stop]:
    """It ends with a height of -inf where the ridge can be followed no further."""
    likelihood, covariance = posterior.likelihood, scaled_inv(mode.curvature)
    row, centre = posterior.loadings[place], posterior.coefficients(mode.at)
    chart, sd = Chart(likelihood.bounds[[place]]), np.sqrt(row @ covariance @ row)
    start, point = chart.free(centre[[place]]), posterior.point(mode.at)
    farthest = (np.inf, FARTHEST_LOG, FARTHEST_LOGIT)[np.isfinite(likelihood.bounds[place]).sum()]
    climbs = likelihood.design.rows * len(posterior) <= MOST_CLIMBED and not likelihood.row.loglik.depth
    top, last, pending = None, _Stop(0, 0.0, centre), [*reversed(STEPS), 0]
    while pending and ((distance := pending.pop()) * sd <= farthest or last.distance < 2):
        z = mode.at + side * distance * covariance @ row / sd
        if climbs:
            with np.errstate(all="ignore"):
                (value,), (slope,), _ = chart.unfold(start + side * distance * sd)
            section = Posterior(likelihood, posterior.log_prior, posterior.held | {place: value})
            height, coefficients = -np.inf, np.where(np.arange(len(centre)) == place, value, centre)
            if (found := section.mode(point) or section.mode(posterior.point(z))) is not None:
                half = log_determinant(found.curvature)[1] / 2 if len(section) else 0.0
                height, coefficients = found.value - half + np.log(abs(slope)), section.coefficients(found.at)
                point = section.point(found.at)
        else:
            height, coefficients = posterior.local(z).value, posterior.coefficients(z)
        if not np.isfinite(top := height if top is None else top):
            raise NonRegularError("The posterior's peak is lost in rounding. Centre the data, or change their units.")
        if not np.isfinite(height) and last.height > NEGLIGIBLE and distance - last.distance > SHORTEST:
            pending += [distance, (last.distance + distance) / 2]  # the leap may only have left a moving support
            continue
        yield (last := _Stop(distance, height - top if np.isfinite(height) else -np.inf, coefficients))


def _falls(stops: list[_Stop], weights: list[float]) -> bool:
    """Whether the mass in each doubling of the distance is small and shrinking at the end."""
    masses = [s.height + w + np.log(max(s.distance, 1)) for s, w in zip(stops, weights, strict=True)]
    return len(masses) < 2 or masses[-1] == -np.inf or masses[-1] < min(masses[-2] - 0.05, max(masses) - 3)


def _check_function(posterior: Posterior, g: sympy.Expr, stops: list[_Stop], place: int) -> None:
    names = posterior.likelihood.design.names

    def value(function: sympy.Expr, stop: _Stop) -> float:
        return float(derivatives(function, names, stop.coefficients, 0)[0])

    def refusal(reason: str, stop: _Stop) -> NonRegularError:
        return NonRegularError(
            f"{g} has no posterior mean that Laplace's method can give: {reason} {names[place]} = "
            f"{stop.coefficients[place]:.4g}. Take the mean of another function of the parameters, such as a log."
        )

    divisors = [power.base for power in g.atoms(sympy.Pow) if (power.exp + 1).is_nonpositive]
    for divisor in [*divisors, *(sympy.cos(*part.args) for part in g.atoms(sympy.tan))]:
        for stop in stops:
            if value(divisor, stop) * value(divisor, stops[0]) < 0:
                raise refusal(f"it divides by {divisor}, which passes through 0 on the way to", stop)
    sizes: list[float] = []
    for stop in stops:
        with np.errstate(all="ignore"):
            size = float(np.log(abs(value(g, stop))))
        for sign in (1, -1):
            if not size < np.inf:  # it may only have overflowed
                size = value(logarithm(sign * g), stop)
        if not size < np.inf:
            if stop.height > UNDERFLOW:
                raise refusal("it is infinite or undefined at", stop)
            break
        sizes.append(size)
    stops = stops[: len(sizes)]
    weights = np.logaddexp(sizes, max([*sizes[:2], UNDERFLOW])).tolist()  # a zero of g is not a fall
    if not _falls(stops, weights):
        raise refusal("it grows faster than the posterior falls towards", stops[-1])
    near = max(stop.height + weight for stop, weight in zip(stops[:4], weights, strict=False))
    for stop, before, weight, earlier in zip(stops[4:], stops[3:], weights[4:], weights[3:], strict=False):
        if stop.height + weight > max(before.height + earlier, near + NEGLIGIBLE):
            raise refusal("much of its integral lies far from the mode, towards", stop)

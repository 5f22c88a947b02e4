"""Whether a stated density is one. The exact routes trust its normalizing constant, so its mass is always computed."""

import numpy as np

from lawley.errors import ConvergenceError, ModelError
from lawley.expectation.law import Law
from lawley.formula.domain import point_text
from lawley.precision import working_precision
from lawley.program.arithmetic import Balls, Tracked
from lawley.program.graph import NAN, ZERO, call, product
from lawley.quadrature.integrate import approximate, estimate
from lawley.quadrature.points import support_points

TOLERANCE = 1e-9


def check_mass(law: Law) -> None:
    """Refuse unless the mass is 1 at each of several generic values of the parameters."""
    points = law.points
    (values,), (errors,) = (np.reshape(part, (1, -1)) for part in approximate([law.logmass], points, Tracked(36)))
    for row in np.flatnonzero(~(abs(values) + errors < TOLERANCE)):
        point, value, error = {name: column[row] for name, column in points.items()}, values[row], errors[row]
        diverged = False
        for precision in (160, 640):
            if error < TOLERANCE / 4 or abs(value) > 1e4 * error + 1e-3:
                break
            with working_precision(precision):
                balls = Balls(40)
                (value,), (error,) = approximate([law.logmass], point, balls)
            diverged = balls.diverged
        if not abs(value) + error < TOLERANCE:
            _refuse(law, point, value, error, diverged)


def _refuse(law: Law, point: dict, value: float, error: float, diverged: bool) -> None:
    place = f" at {point_text(point)}" if point else ""
    inside = call("where", product(law.constraints), ZERO, NAN)
    samples, _ = support_points(law.whole.measures, inside, {k: np.array([v]) for k, v in point.items()}, 64)
    with working_precision(160):
        bad = np.isnan(approximate([law.logpdf], samples, Balls(40))[0][0])
    if bad.any() and law.logpdf.depth and not np.isnan(estimate([law.kernel], samples)).any():
        raise ModelError(
            f"The density cannot be normalized{place}: its integral is infinite, or could not be computed."
        )
    if bad.any():
        where = point_text({name: column[bad][0] for name, column in samples.items()})
        raise ModelError(f"The density is negative or undefined at {where}. Check it, its support and the ranges.")
    verb = "sums" if all(axis.integer for axis in law.axes) else "integrates"
    if diverged:
        raise ModelError(f"The density {verb} to infinity{place}. Check it, its support and the ranges.")
    if abs(value) > 2 * error or value == -np.inf:
        digits = int(np.clip(6 - np.log10(abs(value)), 6, 12)) if np.isfinite(value) else 6
        raise ModelError(
            f"The density {verb} to {np.exp(min(value, 700)):.{digits}g}, not 1{place and ','}{place}. "
            "Check its constant, its support and the ranges, or pass normalize=True."
        )
    raise ConvergenceError(
        f"The density's mass could not be computed{place}, so it cannot be trusted. Check that it is finite, and "
        "state any kink or jump with Piecewise or abs."
    )

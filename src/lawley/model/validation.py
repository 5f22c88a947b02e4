"""Whether a stated density is one. The exact routes trust its normalizing constant, so its mass is always computed."""

import numpy as np

from lawley.errors import ConvergenceError, ModelError
from lawley.expectation.law import Law, is_plainly_positive
from lawley.formula.domain import point_text
from lawley.precision import working_precision
from lawley.program.arithmetic import Balls, Tracked
from lawley.program.graph import NAN, ONE, ZERO, Node, call, product, walk
from lawley.program.translate import translate
from lawley.quadrature.integrate import approximate, estimate
from lawley.quadrature.points import spread_points, support_points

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
    if max(len(group) for group, _ in law.blocks) < 3 and _may_fail_elsewhere(law):
        _check_afield(law)


def _doubtful_sums(law: Law) -> list[Node]:
    """The sums, in the variables and other symbols, that the density takes the log of."""
    below = walk([law.kernel], lambda node: node.op in ("where", "measure"))
    bases = [node.args[0] + int(node.op == "log1p") for node in below if node.op in ("log", "log1p", "sqrt")]
    mixed = [
        base for base in bases if not base.symbols <= set(law.variables) and not base.symbols.isdisjoint(law.variables)
    ]
    positive = {name.name for name, r in (law.ranges | law.density.variables).items() if r.low.is_nonnegative}
    return [base for base in mixed if not is_plainly_positive(base, positive)]


def _may_fail_elsewhere(law: Law) -> bool:
    """Points of about unit size miss a forgotten truncation at 100, or a 1 + a x/10 that turns negative."""
    ends = [translate(end) for r in (law.ranges | law.density.variables).values() for end in (r.low, r.high)]
    numbers = [abs(node.data) for node in walk([law.logpdf, *law.constraints, *ends]) if node.op == "number"]
    return any(size and not 1 / 6 <= size <= 6 for size in numbers) or bool(_doubtful_sums(law))


def _check_afield(law: Law) -> None:
    """Refuse a mass or a sign that is certainly wrong at some large or small values. Doubt there is no fault."""
    points = spread_points(law.ranges)
    if not points:
        return
    holds = estimate([ONE, *map(translate, law.density.conditions)], points).min(axis=0) > 0
    points = {name: column[holds] for name, column in points.items()}
    samples, owner = support_points(law.whole.measures, _inside(law), points, 24)
    values, errors = approximate([ONE, *_doubtful_sums(law)], samples, Tracked(16))
    suspects = set(owner[(values < -2 * errors).any(axis=0)])
    (values,), (errors,) = (
        np.broadcast_to(p, (1, holds.sum())) for p in approximate([law.logmass], points, Tracked(24))
    )
    for row in sorted(suspects | set(np.flatnonzero(abs(values) > 10 * errors + 1e-5))):
        point = {name: column[row] for name, column in points.items()}
        with working_precision(320):
            (value,), (error,) = approximate([law.logmass], point, Balls(24))
        if row in suspects or 10 * error + 1e-5 < abs(value):
            _refuse(law, point, value, error, diverged=False)


def _inside(law: Law) -> Node:
    return call("where", product(law.constraints), ZERO, NAN)


def _refuse(law: Law, point: dict, value: float, error: float, diverged: bool) -> None:
    place = f" at {point_text(point)}" if point else ""
    samples, _ = support_points(law.whole.measures, _inside(law), {k: np.array([v]) for k, v in point.items()}, 64)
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

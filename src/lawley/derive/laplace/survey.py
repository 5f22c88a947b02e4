"""The conditions of Laplace's method, checked at given values of the parameters.

h must have one highest point, inside the support; h and g must be smooth there and h'' negative definite; and the
integral must be finite for large n. Floats propose the high points and Arb judges them. It is a search, not a proof.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import flint
import numpy as np
from flint import arb, arb_mat

from lawley.algebra.tensors import SingularError
from lawley.derive.laplace import tails
from lawley.derive.laplace.expansion import Rows, covariance
from lawley.derive.laplace.landscape import Ends, Landscape, Routine, Zero
from lawley.derive.laplace.problem import Problem
from lawley.derive.laplace.search import explore, scatter
from lawley.errors import LawleyError, ModelError, NonRegularError
from lawley.formula.domain import point_text
from lawley.precision import working_precision
from lawley.program.derivative import Differentiator
from lawley.program.graph import call, terms_of, total, walk
from lawley.program.roots import switches
from lawley.program.translate import translate

BITS = 768
TIE = 1e-9  # peaks whose heights differ by less are taken as equal
Values = tuple[float, ...]


class Peak(NamedTuple):
    """The mode, its H and its height. The next highest peak is `gap` lower; its `mass` is log|g| - log(det H)/2."""

    point: list[arb]
    bend: arb_mat
    height: arb
    gap: float = np.inf
    mass: float = 0.0

    def distance(self, point: Sequence[arb]) -> arb:
        """In units of the peak's width at n = 1."""
        with working_precision(BITS):
            offset = arb_mat([[a - b] for a, b in zip(point, self.point, strict=True)])
            return abs((offset.transpose() * self.bend * offset)[0, 0]).upper().sqrt()


class Newton(NamedTuple):
    height: arb
    step: list[arb]
    bend: arb_mat
    spread: Rows
    pivots: list[arb]


class Survey:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.land = problem, Landscape(problem)
        land, names, differentiate = self.land, problem.names, Differentiator()
        self.slopes = [differentiate(land.h, name) for name in names]
        self._pairs = [(i, j) for i in range(len(names)) for j in range(i, len(names))]
        bends = [differentiate(self.slopes[i], names[j]) for i, j in self._pairs]
        self._local = Routine([land.varying, *self.slopes, *bends], names, problem.used)
        self._inside = Routine([translate(rule) for rule in problem.inequalities], names, problem.used)
        self._hint = Routine([translate(value) for value in problem.hint], (), problem.used)
        self._constant = Routine(
            [total([t for t in terms_of(land.h) if t.symbols.isdisjoint(names)])], (), problem.used
        )
        parts = walk([land.h, land.g], lambda node: node.symbols.isdisjoint(names))
        edges = [edge for name in names for edge in switches([land.h, land.g], name)]
        edges += [node.args[0] for node in parts if node.op in ("sqrt", "pow")]
        edges += [call("sin", call("pi") * node.args[0]) for node in parts if node.op == "floor"]
        self._edges = Routine([edge for edge in edges if not edge.symbols.isdisjoint(names)], names, problem.used)
        self._outcome = lru_cache(4096)(self._attempt)

    def __reduce__(self) -> tuple:
        return Survey, (self.problem,)

    def peak(self, values: Sequence[Any]) -> Peak:
        """The mode at these values of the parameters, or the reason why the method fails there."""
        outcome = self._outcome(tuple(map(float, values)))
        if isinstance(outcome, LawleyError):
            raise type(outcome)(*outcome.args)
        return outcome

    def _attempt(self, values: Values) -> Peak | LawleyError:
        try:
            with np.errstate(all="ignore"), working_precision(BITS):
                return self._examine(values)
        except LawleyError as error:
            return error.with_traceback(None)

    def refusal(self, reason: str, values: Sequence[Any], error: type[LawleyError] = NonRegularError) -> LawleyError:
        where = f" at {point_text(dict(zip(self.problem.used, values, strict=True)))}" if values else ""
        return error(f"Laplace's method does not apply{where}: {reason}.")

    def text(self, point: Sequence[Any]) -> str:
        rounded = [float(f"{float(x):.6g}") if abs(float(x)) > 1e-14 else 0 for x in point]
        return point_text(dict(zip(self.problem.names, rounded, strict=True)))

    def _where(self, free: np.ndarray, values: Values) -> str:
        return self.text(self.land.place.floats(free, values).tolist())

    def _towards(self, direction: np.ndarray) -> str:
        moves = zip(self.problem.support.items(), direction, strict=True)
        return "as " + ", ".join(f"{x} -> {e.high if rate > 0 else e.low}" for (x, e), rate in moves if rate)

    # The search

    def _examine(self, values: Values) -> Peak:
        land, size = self.land, len(self.land.names)
        hint = self._hint.floats(np.empty(0), values)
        self._check_real(values)
        ends, zeros = explore(land, [land.position.floats(hint, values)] if len(hint) else [], values)
        if ends.heights.max() == -np.inf:
            raise self.refusal("no point of the support was found at which h is finite; give one as `mode`", values)
        best = ends.points[ends.heights.argmax()]
        peak = self._refined(land.place.balls(best.tolist(), values), values)
        if peak is None:
            raise self.refusal(self._diagnosis(best, values), values)
        self._check_alone(peak, ends, values)
        if self._has_edge(peak.point, [2.0**-50 / peak.bend[i, i].sqrt() for i in range(size)], values):
            raise self.refusal(f"h or g is not smooth at the mode, {self.text(peak.point)}", values)
        if len(hint) and not peak.distance(self._hint.balls((), values)) < 0.1:
            reason = f"h is highest at {self.text(peak.point)}, not at {self.text(hint.tolist())}; leave `mode` out"
            raise self.refusal(reason, values)
        self._check_tails(peak, zeros, values)
        return self._with_runner_up(peak, ends, values)

    def _check_real(self, values: Values) -> None:
        cloud = scatter(self.land)
        if not self._constant.balls((), values)[0].is_finite():
            raise self.refusal("h is not a real number; narrow the ranges in `params`", values, ModelError)
        table = self.land.integrand.floats(cloud, values)
        suspects = cloud[np.isnan(table).any(axis=1) & (table[:, 0] != -np.inf)]
        for point in suspects[np.argsort(np.abs(suspects).max(axis=1))[:4]]:  # further out, floats overflow
            for name, value in zip("hg", self.land.integrand.balls(point.tolist(), values), strict=True):
                if value.is_nan():
                    reason = f"{name} is not a real number at {self._where(point, values)}; narrow the support"
                    raise self.refusal(reason, values, ModelError)

    # The peak

    def _newton(self, point: Sequence[arb], values: Sequence[Any]) -> Newton:
        size = len(point)
        height, *rest = self._local.balls(point, values)
        hessian, bend = dict(zip(self._pairs, rest[size:], strict=True)), arb_mat(size, size)
        for (i, j), value in hessian.items():
            bend[i, j] = bend[j, i] = -value
        spread, pivots = covariance({pair: value.mid() for pair, value in hessian.items() if not value.is_zero()}, size)
        step = [sum(value.mid() * rest[j] for j, value in row.items()) for row in spread]
        return Newton(height, step, bend, spread, pivots)

    def _refined(self, point: Sequence[arb], values: Values) -> Peak | None:
        """The regular interior peak to which Newton's method leads. On a flat top det H never settles."""
        before = arb(0)
        for _ in range(60):
            point = [x.mid() for x in point]
            try:
                here = self._newton(point, values)
            except SingularError:
                return None
            if not all(pivot > 0 for pivot in here.pivots):
                return None
            peak = Peak([(x + dx).mid() for x, dx in zip(point, here.step, strict=True)], here.bend, here.height)
            determinant = prod(here.pivots)
            if peak.distance(point) < 1e-25 and abs(before / determinant - 1) < 1e-8:
                box = [x + arb(0, 2.0**-70 / here.bend[i, i].sqrt()) for i, x in enumerate(peak.point)]
                return peak if all(truth > 0 for truth in self._inside.balls(box, values)) else None
            point, before = peak.point, determinant
        return None

    def enclosure(self, values: Sequence[arb]) -> list[arb]:
        """Balls that hold the mode, at the working precision, proved by Krawczyk's test; NaN if that fails."""
        peak, bits = self.peak(values), flint.ctx.prec
        point, size = peak.point, len(peak.point)
        for _ in range(max(bits // 64, 1).bit_length() + 2):
            here = self._newton(point, values)
            centre, point = point, [(x + dx).mid() for x, dx in zip(point, here.step, strict=True)]
        widths = [here.spread[i][i].sqrt().mid() for i in range(size)]
        reach = 4 * sum(abs(dx).upper() / width for dx, width in zip(here.step, widths, strict=True)) + arb(2) ** -bits
        offsets = [arb(0, (reach * width).upper()) for width in widths]
        bend = self._newton([x + dx for x, dx in zip(centre, offsets, strict=True)], values).bend
        inverse = arb_mat([[row.get(j, arb(0)).mid() for j in range(size)] for row in here.spread])
        column = arb_mat([[dx] for dx in offsets])
        moves = ((inverse * bend) ** 0 - inverse * bend) * column + arb_mat([[dx] for dx in here.step])
        proved = all(offset.contains_interior(moves[i, 0]) for i, offset in enumerate(offsets))
        return [x + moves[i, 0] if proved else arb.nan() for i, x in enumerate(centre)]

    def _has_edge(self, point: Sequence[arb], radii: Sequence[Any], values: Values) -> bool:
        box = [x + arb(0, radius) for x, radius in zip(point, radii, strict=True)]
        return not all(edge > 0 or edge < 0 for edge in self._edges.balls(box, values))

    def _diagnosis(self, free: np.ndarray, values: Values) -> str:
        """Why the highest point found is not a regular peak."""
        land, where = self.land, self._where(free, values)
        point = land.place.balls(free.tolist(), values)
        radii = [1e-6 * abs(x).max(1) for x in point]
        box = [x + arb(0, radius) for x, radius in zip(point, radii, strict=True)]
        # Floats stop climbing where h levels off, which may be well short of an end that it only tends to.
        here, beyond = land.heights(np.array([free, np.where(land.on_line, 1e3 * free, free)]), values)[0]
        if (far := np.abs(free) > np.where(land.on_line, 10 if beyond >= here else 1e12, 25)).any():
            where = self._towards(np.sign(free) * far)
        elif all(truth > 0 for truth in self._inside.balls(box, values)):
            if self._has_edge(point, radii, values):
                return f"h is not smooth at its highest point, {where}"
            if not land.height.balls([u + arb(0, 1e-9) for u in free.tolist()], values)[0].is_finite():
                return tails.UNBOUNDED.format(f"near {where}")
            return (
                f"h has a flat top at {where}: its Hessian is singular there, so the integrand is not nearly normal. "
                "Change the variables, or hold fixed one that h does not determine"
            )
        else:
            where = f"near {where}"
        return f"h is highest on the boundary of the support, {where}, and the method needs a peak inside it"

    def _check_alone(self, peak: Peak, ends: Ends, values: Values) -> None:
        close = ends.points[ends.heights > float(peak.height) - 1e-6 * (1 + abs(float(peak.height)))]
        for free in sorted(np.unique(close, axis=0), key=lambda free: np.abs(free).max()):
            point = self.land.place.balls(free.tolist(), values)
            (height,), distance = self.land.height.balls(free.tolist(), values), peak.distance(point)
            if distance > 1e-12 and peak.height - height < TIE * (distance * distance).min(1):
                other = self._refined(point, values)
                if other is None or peak.distance(other.point) < 1e-12:
                    raise self.refusal(self._diagnosis(free, values), values)
                raise self._several(peak, other, values)

    def _several(self, peak: Peak, other: Peak, values: Values) -> LawleyError:
        places = f"at {self.text(peak.point)} and at {self.text(other.point)}"
        return self.refusal(f"h has several modes, {places}. Split the support, and add the expansions", values)

    def _check_tails(self, peak: Peak, zeros: Sequence[Zero], values: Values) -> None:
        land = self.land
        free = np.array([float(u) for u in land.position.balls(peak.point, values)])
        if found := tails.fault_at_ends(land, free, values):
            raise self.refusal(found[0].format(self._towards(found[1])), values)
        if found := tails.fault_at_poles(land, zeros, values):
            raise self.refusal(found[0].format(f"near {self._where(found[1], values)}"), values)
        if len(free) > 1:
            spread = peak.bend.inv()
            widths = np.array([float(spread[i, i].sqrt()) for i in range(len(free))])
            direction, ends = tails.level_ridge(land, free, widths, float(peak.height), values)
            self._check_alone(peak, ends, values)
            if direction is not None:
                raise self.refusal(
                    f"h levels off along a ridge {self._towards(direction)}, so the integral may diverge", values
                )

    def _with_runner_up(self, peak: Peak, ends: Ends, values: Values) -> Peak:
        """With the highest of the other local maxima. One on the boundary is taken to be as wide as the mode."""
        land = self.land
        offsets = land.place.floats(ends.points, values) - [float(x) for x in peak.point]
        apart = np.einsum("pi,ij,pj->p", offsets, np.array(peak.bend.tolist(), dtype=float), offsets) > 1e-6
        inland = np.where(land.on_line, ends.points, np.clip(ends.points, -6, 6))
        at_end = (np.abs(ends.points - inland) > 12).any(axis=1) & (ends.heights > land.heights(inland, values)[0])
        rows = np.flatnonzero(apart & (ends.settled | at_end))
        for row in rows[np.argsort(-ends.heights[rows])][:8]:
            other = self._refined(land.place.balls(ends.points[row].tolist(), values), values)
            if other is None and at_end[row]:
                other = Peak(land.place.balls(inland[row].tolist(), values), peak.bend, arb(ends.heights[row]))
            if other is not None and peak.distance(other.point) > 1e-12:
                if peak.height - other.height < TIE:  # rounding in floats hid the tie
                    raise self._several(peak, other, values)
                (size,) = Routine([call("abs", land.g)], land.names, land.parameters).balls(other.point, values)
                mass = float(size.max(1e-300).log() - other.bend.det().log() / 2)
                return peak._replace(gap=float(peak.height - other.height), mass=mass)
        return peak

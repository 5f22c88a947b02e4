"""Smooth functions of the coefficients, and the maximum of a likelihood with them held at given values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy
from scipy.linalg import qr

from lawley.algebra.dense import scaled_inv
from lawley.errors import ConvergenceError, DomainError, LawleyError, NonRegularError, ParseError
from lawley.formula.domain import suggestion
from lawley.inference.likelihood import Likelihood
from lawley.inference.maximum import MOST_CAREFUL, MOST_SEARCHED, Maximum, constant_starts
from lawley.inference.newton import Chart, Local, climb
from lawley.language import expression
from lawley.program.arithmetic import FLOATS
from lawley.program.derivative import Differentiator
from lawley.program.graph import symbol, walk
from lawley.program.steps import Program
from lawley.program.translate import translate

MOST_STAGES = 60


def read_function(source: Any, names: Sequence[str]) -> sympy.Expr:
    """An expression in the coefficients, whose names may hold dots and brackets.

    >>> read_function("mu.C(g)[T.b] / mu.dose", ["mu.dose", "mu.C(g)[T.b]"])
    mu.C(g)[T.b]/mu.dose
    """
    if str(source).strip() in names:
        return sympy.Symbol(str(source).strip())
    aliases = {name: name if name.isidentifier() else f"coefficient_{place}" for place, name in enumerate(names)}
    if isinstance(source, str):
        pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        text = re.sub(rf"(?<![\w.])({pattern})(?![\w.])", lambda found: aliases[found[1]], source)
        if unknown := re.search(r"[^\W\d]\w*\.[^\s*/^+-]+", text) or re.fullmatch(r"(?!coefficient_)[^\W\d]\w*", text):
            raise ParseError(f"{unknown[0]} is not a coefficient of this fit. {suggestion(unknown[0], names)}")
        parsed = expression(text, list(aliases.values()), what=f"the function {source}")
    else:
        if isinstance(source, sympy.Basic):
            source = source.xreplace({s: sympy.Symbol(aliases.get(s.name, s.name)) for s in source.free_symbols})
        parsed = expression(source, list(aliases.values()), what="the function of the parameters")
    if not parsed.free_symbols:
        raise DomainError(f"{source} does not depend on the parameters, which are {', '.join(names)}.")
    return parsed.xreplace({sympy.Symbol(alias): sympy.Symbol(name) for name, alias in aliases.items()})


@lru_cache(maxsize=64)
def _compiled(functions: tuple[sympy.Expr, ...], used: tuple[str, ...]) -> Program:
    differentiate, nodes = Differentiator(), [translate(function) for function in functions]
    for function, node in zip(functions, nodes, strict=True):
        if node.depth or any(part.op in ("step", "floor", "abs") for part in walk([node])):
            raise NonRegularError(
                f"{function} is not a smooth function in closed form. Write it without kinks or jumps."
            )
    slopes = [differentiate(node, name) for node in nodes for name in used]
    bends = [differentiate(slope, name) for slope in slopes for name in used]
    return Program([*nodes, *slopes, *bends], [*map(symbol, used)])


@dataclass(frozen=True, eq=False)
class Restriction:
    """Some functions of the coefficients named `used`, which are `rows` @ point."""

    labels: tuple[str, ...]
    functions: tuple[sympy.Expr, ...]
    used: tuple[str, ...]
    rows: np.ndarray

    @classmethod
    def read(cls, sources: Sequence[Any], likelihood: Likelihood) -> Restriction:
        names = likelihood.design.names
        functions = tuple(read_function(source, names) for source in sources)
        present = {str(part) for function in functions for part in function.free_symbols}
        places = [place for place, name in enumerate(names) if name in present]
        used = tuple(names[place] for place in places)
        return cls(tuple(map(str, sources)), functions, used, likelihood.design.basis[places])

    def __len__(self) -> int:
        return len(self.functions)

    def __call__(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their values, gradients and Hessians."""
        q, size = len(self), len(self.used)
        with np.errstate(all="ignore"):
            flat = np.array(_compiled(self.functions, self.used).run(FLOATS, list(self.rows @ point)))
            slopes, bends = flat[q : q + q * size].reshape(q, size), flat[q + q * size :].reshape(q, size, size)
            return flat[:q], slopes @ self.rows, self.rows.T @ bends @ self.rows

    @cached_property
    def fractions(self) -> list[tuple[sympy.Expr, sympy.Expr]]:
        """Each function's numerator and denominator."""
        return [function.as_numer_denom() for function in self.functions]

    def denominators(self, point: np.ndarray) -> np.ndarray:
        return replace(self, functions=tuple(below for _, below in self.fractions))(point)[0]

    def describe(self, values: np.ndarray) -> str:
        return ", ".join(f"{label} = {value:.10g}" for label, value in zip(self.labels, values, strict=True))


@dataclass(frozen=True, eq=False)
class Constrained:
    """The maximum on the surface where a restriction has `values`.

    The surface is point + tangent @ t + bend[t, t]/2 to second order, and `information` is the observed information
    for t. `normal` has a column for each restriction, along which it alone grows at unit rate. If it is not
    `regular`, the likelihood only levels off towards `loglik` as some parameter goes to an end of its range.
    """

    values: np.ndarray
    point: np.ndarray
    loglik: float
    tangent: np.ndarray
    normal: np.ndarray
    hessians: np.ndarray
    information: np.ndarray
    full_information: np.ndarray
    regular: bool = True

    @property
    def bend(self) -> np.ndarray | None:
        """None where the surface is flat."""
        curves = self.tangent.T @ self.hessians @ self.tangent
        return -np.tensordot(self.normal, curves, 1) if curves.any() else None


class Surfaces:
    """The level surfaces of a restriction, each maximized from the nearest that has been, starting at the estimate."""

    def __init__(self, likelihood: Likelihood, restriction: Restriction, top: Maximum) -> None:
        self.likelihood, self.restriction, self.top = likelihood, restriction, top
        self._chart, self._covariance = Chart(likelihood.bounds), scaled_inv(top.information)
        self._spread = np.sqrt(self._covariance.diagonal())
        self.estimate, slopes, _ = restriction(top.point)
        self.covariance = slopes @ self._covariance @ slopes.T
        self.se = np.sqrt(self.covariance.diagonal())
        labels = ", ".join(restriction.labels)
        if not (np.isfinite(self.estimate + self.se).all() and (self.se > 0).all()):
            raise NonRegularError(f"{labels} must have a finite value and a slope other than zero at the estimate.")
        if np.linalg.eigvalsh(self.covariance / self.se / self.se[:, None])[0] < 1e-13:
            raise NonRegularError(
                f"The restrictions on {labels} are not independent. Leave out those that repeat others."
            )
        self.direction = self._covariance @ slopes.T @ scaled_inv(self.covariance)  # of the maximum, as values move
        loglik = likelihood.reliable(top.point, top.loglik)
        self._noisy, self.top = loglik != top.loglik, replace(top, loglik=loglik)
        self.summit = self._record(self.estimate, top.point, loglik, np.zeros(len(top.point)), -top.information)
        self._found = [self.summit]

    def _split(self, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coordinates that the restrictions are solved for, and the others."""
        scaled = slopes * self._spread
        if len(slopes) == 1:
            order = np.argsort(-abs(scaled[0]))
        else:
            order = qr(scaled / np.linalg.norm(scaled, axis=1, keepdims=True), pivoting=True, mode="r")[1]
        return order[: len(slopes)], order[len(slopes) :]

    def _record(
        self,
        values: np.ndarray,
        point: np.ndarray,
        loglik: float,
        gradient: np.ndarray,
        hessian: np.ndarray,
        split: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Constrained:
        _, slopes, bends = self.restriction(point)
        solved, free = split or self._split(slopes)
        normal, tangent = np.zeros((len(point), len(solved))), np.zeros((len(point), len(free)))
        normal[solved] = np.linalg.inv(slopes[:, solved])
        tangent[solved], tangent[free, np.arange(len(free))] = -normal[solved] @ slopes[:, free], 1
        lagrangian = (bends.T @ (gradient @ normal)) - hessian
        return Constrained(values, point, loglik, tangent, normal, bends, tangent.T @ lagrangian @ tangent, -hessian)

    def at(self, values: Any) -> Constrained:
        """Where one leap fails, the surface is approached in stages."""
        target = np.atleast_1d(np.asarray(values, dtype=float))
        for found in self._found:
            if (found.values == target).all():
                return found
        regular = (found for found in self._found if found.regular)
        last = min(regular, key=lambda found: np.abs((found.values - target) / self.se).sum())
        self._check_ranges(target)
        share, careful = 1.0, self.likelihood.design.rows <= MOST_CAREFUL
        limits: list[Constrained] = []
        for _ in range(MOST_STAGES):
            stage = target if share == 1 else last.values + share * (target - last.values)
            reached, is_near = (
                self._leap(self.likelihood, last, stage),
                np.abs((stage - last.values) / self.se).max() < 1,
            )
            if reached is None and share == 1 and careful and is_near:
                reached, careful = self._leap(replace(self.likelihood, careful=True), last, stage), False
            if reached is not None and not reached.regular:
                limits += [reached] if share == 1 else []
                if limits and is_near:  # the maximum has run off, and was not just missed by a long leap
                    return self._kept(max(limits, key=lambda limit: limit.loglik))
            if reached is None or not reached.regular:
                if (share := share / 2) < 1e-3 and is_near:
                    break
                continue
            last = self._kept(reached)
            if share == 1:
                return last
            share = min(1.0, 3 * share)
        if (reached := self._across_pole(target)) is not None:
            return self._kept(reached)
        raise ConvergenceError(
            f"The search found no maximum with {self.restriction.describe(target)} inside the parameters' ranges: the "
            f"likelihood could be followed from the estimate only to {self.restriction.describe(last.values)}."
        )

    def _across_pole(self, target: np.ndarray) -> Constrained | None:
        """No path of values leads across a pole, but the same surface with its denominators cleared has none."""
        fractions = self.restriction.fractions
        if not any(below.free_symbols for _, below in fractions):
            return None
        cleared = tuple(
            above - sympy.Rational(value) * below for (above, below), value in zip(fractions, target, strict=True)
        )
        if any(function.as_numer_denom()[1].free_symbols for function in cleared):
            return None
        try:
            found = Surfaces(self.likelihood, replace(self.restriction, functions=cleared), self.top).at(0 * target)
        except LawleyError:
            return None
        # Where a numerator and its denominator both vanish, the cleared form holds and the restriction does not.
        if not (found.regular and (abs(self.restriction(found.point)[0] - target) < 1e-6 * self.se).all()):
            return None
        return self._leap(self.likelihood, self.summit, target, found.point)

    @property
    def circle(self) -> tuple[float, float] | None:
        """The ends of the range, if the one function is a parameter on a circle."""
        design, (function,) = self.likelihood.design, self.restriction.functions
        return design.circles.get(design.names.index(function.name)) if function.is_Symbol else None

    def nearest(self, values: np.ndarray) -> np.ndarray:
        """The same values, with those of parameters on a circle moved by whole turns to lie nearest the estimate."""
        design, result = self.likelihood.design, values.copy()
        for row, function in enumerate(self.restriction.functions):
            if function.is_Symbol and (ends := design.circles.get(design.names.index(function.name))):
                turn = ends[1] - ends[0]
                if not ends[0] - turn <= values[row] <= ends[1] + turn:  # no arc reaches so far
                    extent = self.likelihood.model.params[function.name]
                    raise DomainError(f"{function} = {values[row]:.10g} is outside its range {extent}.")
                result[row] -= turn * np.round((values[row] - self.estimate[row]) / turn)
        return result

    def _kept(self, found: Constrained) -> Constrained:
        if self._noisy or not found.regular:
            found = replace(found, loglik=self.likelihood.reliable(found.point, found.loglik))
        if found.loglik > self.top.loglik + 1e-6 + 1e-11 * abs(self.top.loglik):
            raise ConvergenceError(
                f"The likelihood is higher with {self.restriction.describe(found.values)} than at the estimate, which "
                "is therefore only a local maximum. Fit again with start= near there."
            )
        self._found.insert(0, found)
        return found

    def searched(self, values: np.ndarray) -> Constrained:
        """The same as `at`, unless other starts lead to a higher maximum than the one that continues the estimate."""
        best, likelihood = self.at(values), self.likelihood
        if best.information.size and likelihood.design.rows <= MOST_SEARCHED and not likelihood.row.loglik.depth:
            good, crude = constant_starts(likelihood)
            for start in [*good[1:], *crude[:6]]:
                other = self._leap(likelihood, self.summit, values, start)
                if other is not None and other.loglik > best.loglik + 1e-5:
                    best = self._kept(other)
        return best

    def check_regular(self, found: Constrained) -> None:
        if not found.regular:
            raise NonRegularError(
                f"With {self.restriction.describe(found.values)}, the likelihood is highest as another parameter goes "
                "to an end of its range, where the expansions do not hold."
            )

    def _check_ranges(self, target: np.ndarray) -> None:
        names, restriction = self.likelihood.design.names, self.restriction
        for name in restriction.used:
            place = names.index(name)
            low, high = self.likelihood.bounds[place]
            for function, value in zip(restriction.functions, target, strict=True):
                if function.is_Symbol and function.name == name and not low <= value <= high:
                    raise DomainError(
                        f"{name} = {value:.10g} is outside its range {self.likelihood.model.params[name]}."
                    )
            for end in filter(np.isfinite, (low, high)):
                edge = np.where(np.arange(len(names)) == place, end, self.top.point)
                if (restriction(edge)[0] == target).any() and not self._is_inside(edge, place, target):
                    raise NonRegularError(
                        f"{restriction.describe(target)} puts {name} on the boundary of its range "
                        f"{self.likelihood.model.params[name]}, where the likelihood ratio is not chi-squared and no "
                        "correction applies. Test a value inside the range."
                    )

    def _is_inside(self, edge: np.ndarray, place: int, target: np.ndarray) -> bool:
        """Whether the restrictions that hold at an edge do so only by chance, and not all along it."""
        moved = np.where(np.arange(len(edge)) == place, edge, edge + 0.01 * self._spread)
        return not ((self.restriction(moved)[0] == target) & (self.estimate != target)).any()

    def _project(self, z: np.ndarray, solved: np.ndarray, target: np.ndarray) -> np.ndarray | None:
        """Newton's method for the coordinates that put a point on the surface."""
        z = z.copy()
        for count in range(40):
            point, slope, _ = self._chart.unfold(z)
            values, slopes, _ = self.restriction(point)
            gaps = target - values
            if count > 2:  # a tail probability is far nearer to linear in its log
                gaps = np.where(target / values > 0, values * np.log(target / values), gaps)
            step = np.linalg.solve(slopes[:, solved] * slope[solved], gaps)
            if not np.isfinite(step).all():
                return None
            bounded = self._chart.bounded[solved]
            z[solved] += step / max(1, abs(step[bounded]).max(initial=0) / 2)
            if (abs(step) <= 1e-8 * np.where(bounded, 1, self._spread[solved]) + 1e-15 * abs(z[solved])).all():
                return z
        return None

    def _leap(
        self, likelihood: Likelihood, last: Constrained, target: np.ndarray, start: np.ndarray | None = None
    ) -> Constrained | None:
        chart, size = self._chart, len(last.point)
        solved, free = self._split(self.restriction(last.point)[1])
        held = [
            (self.likelihood.design.names.index(function.name), value)
            for function, value in zip(self.restriction.functions, target, strict=True)
            if function.is_Symbol and function.name in likelihood.model.params
        ]
        nowhere = Local(np.zeros(len(free)), np.nan, np.zeros(1), np.zeros(1))

        def place(z: np.ndarray) -> np.ndarray | None:
            if len(held) < len(target):
                return self._project(z, solved, target)
            exact = last.point.copy()
            exact[[r for r, _ in held]] = [value for _, value in held]
            z[solved] = chart.free(exact)[solved]
            return z

        def evaluate(at: np.ndarray, near: Local) -> Local:
            z, direction = near.state[:2]
            z = z + direction @ (at - near.at)
            if (z := place(z)) is None:
                return nowhere
            point, slope, bend = chart.unfold(z)
            value, gradient, hessian = likelihood.derivatives(point)
            if not np.isfinite(value):
                return nowhere
            record = self._record(target, point, float(value), gradient, hessian, (solved, free))
            along = gradient @ record.tangent
            curvature = record.information * slope[free] * slope[free, None] - np.diag(along * bend[free])
            state = z, record.tangent * slope[free] / slope[:, None], record
            return Local(at, record.loglik, along * slope[free], curvature, state)

        def is_rounding(here: Local, is_flat: bool) -> bool:
            return is_flat and likelihood.is_noisy(here.state[2].point)

        with np.errstate(all="ignore"):
            origin = chart.free(last.point)
            # To first order the maximum moves along the normal, less the nuisance parameters' regression on it.
            move = last.normal @ (target - last.values)
            move -= last.tangent @ (scaled_inv(last.information) @ (last.tangent.T @ last.full_information @ move))
            move /= chart.unfold(origin)[1]
            predicted, limit = origin + move / max(1, abs(move[chart.bounded]).max(initial=0) / 2), None
            for z in (predicted, origin) if start is None else (chart.free(start),):
                with suppress(np.linalg.LinAlgError):
                    first = evaluate(z[free], Local(z[free], 0.0, z, z, (z, np.zeros((size, len(free))))))
                    if not first.is_finite:
                        continue
                    found = climb(evaluate, first, chart.bounded[free], is_rounding)
                    if found.outcome == "maximum":
                        rough = found.end.gradient @ found.step > 1e-20
                        final = evaluate(found.end.at + found.step, found.end) if rough else found.end
                        return (final if final.is_finite else found.end).state[2]
                    if found.outcome == "level" and (limit is None or found.end.value > limit.loglik):
                        limit = replace(found.end.state[2], regular=False)
        return limit

"""Estimators under a group: whether T(g x) = g T(x), and the risk, which is then constant on each orbit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from math import isqrt
from typing import Any

import numpy as np
import sympy

from lawley.algebra.convert import Reader, Writer
from lawley.algebra.field import Substitution
from lawley.algebra.ring import NoClosedFormError
from lawley.algebra.solve import solve
from lawley.algebra.tidy import BUDGET, field_for
from lawley.derive.coordinates import unused
from lawley.derive.invariance.group import Group
from lawley.errors import ConvergenceError, DomainError, ModelError
from lawley.formula.display import plain
from lawley.formula.domain import as_array, point_text
from lawley.language import expression
from lawley.model.model import Model
from lawley.precision import LOCK
from lawley.program.graph import Node, substitute, symbol, total
from lawley.program.translate import translate
from lawley.quadrature.integrate import estimate
from lawley.quadrature.points import generic_points

Estimator = Callable[[Any], Any]
Targets = tuple[sympy.Expr, ...]
_SIZES = (7, 12, 31)
_SHIFTS = np.array([0.9, -2.3, 37.0, -61.0, 4100.0, -37000.0])
_SCALES = np.array([1.7, 0.43, 0.031, 29.0, 1300.0, 0.0021])


@dataclass(frozen=True, repr=False)
class Equivariance:
    """True if every trial agreed, which is evidence and not proof. A `counterexample` does settle it."""

    holds: bool
    of: Targets
    counterexample: str | None = None

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        names = ", ".join(map(plain, self.of))
        if self.holds:
            return f"Equivariant for {names} in every trial."
        return f"Not equivariant for {names}: {self.counterexample}."


@dataclass(frozen=True, repr=False)
class Risk:
    """The mean loss over simulated samples at the parameter `at`, and its standard error."""

    value: float
    se: float
    at: dict[str, float]
    draws: int

    def __repr__(self) -> str:
        return (
            f"risk {self.value:.4g} (standard error {self.se:.2g}, from {self.draws} samples at {point_text(self.at)})"
        )


def _names(model: Model, count: int) -> list[str]:
    return [unused("estimate" + str(place + 1) * (count > 1), model.params) for place in range(count)]


def _induced(model: Model, group: Group, targets: Targets) -> list[Node] | None:
    """Where the group takes the targets, in terms of their own values; None if that needs more than those."""
    names, params = _names(model, len(targets)), list(model.params)
    nodes = [translate(target) for target in targets]
    for chosen in combinations(params, len(targets)):
        field = field_for(model.law.ranges | group.amounts)
        read = Reader(field)
        with LOCK, suppress(NoClosedFormError), field.budget(BUDGET):
            for name, node in zip(names, nodes, strict=True):
                field.signs.assume(field.symbol(name) * field.signs.of(read(node)))
            solutions = solve(
                field, [read(node - symbol(name)) for name, node in zip(names, nodes, strict=True)], chosen
            )
            if len(solutions) == 1:
                moved = [Substitution(field, solutions[0])(read(node)) for node in substitute(nodes, group.action)]
                if not any(field.holding(value, *params) for value in moved):
                    return list(map(Writer(field), moved))
    return None


def _trial_amounts(group: Group) -> dict[str, np.ndarray]:
    """Small moves and large ones; those of a log are kept moderate, so that nothing overflows."""
    amounts = {}
    for place, motion in enumerate(group.motions):
        shifts, scales = (np.arcsinh(_SHIFTS) / 2, _SCALES**0.15) if motion.logged else (_SHIFTS, _SCALES)
        amounts[motion.amount] = np.roll(shifts if motion.kind == "location" else scales, place)
    return amounts


def _samples(
    model: Model, point: Mapping[str, float], count: int, n: int, seed: Any
) -> Iterator[dict[str, np.ndarray]]:
    generator, rows = np.random.default_rng(seed), max(1, 10**6 // n)
    for start in range(0, count, rows):
        size = min(rows, count - start)
        drawn = model.sample(size * n, point, seed=generator)
        columns = drawn if len(model.support) > 1 else dict.fromkeys(model.support, drawn)
        yield from ({x: column[row * n :][:n] for x, column in columns.items()} for row in range(size))


def _applied(estimator: Estimator, columns: Mapping[str, np.ndarray]) -> Any:
    copies = {x: column.copy() for x, column in columns.items()}  # an estimator may sort its argument
    return estimator(copies if len(copies) > 1 else next(iter(copies.values())))


def _values(result: Any, targets: Targets) -> np.ndarray:
    if isinstance(result, Mapping):
        result = (
            [result[key] for key in map(str, targets)]
            if all(str(t) in result for t in targets)
            else list(result.values())
        )
    values = as_array("The estimator's result", result).ravel()
    if len(values) != len(targets):
        raise ModelError(
            f"The estimator returned {len(values)} values, for {', '.join(map(plain, targets))}. Say what it "
            "estimates with `of`, or return a mapping from parameters' names to estimates."
        )
    return values


def _candidates(model: Model, group: Group, of: Any, result: Any) -> list[Targets]:
    """What is estimated. A lone number may be meant for any parameter that the group moves."""
    if of is None and isinstance(result, Mapping):
        of = list(result)
    if of is not None:
        sources = of if isinstance(of, list | tuple) else [of]
        return [tuple(expression(source, model.params, what="what is estimated") for source in sources)]
    if np.size(result) > 1:
        return [tuple(model.density.params)]
    return [(sympy.Symbol(name),) for name, node in group.action.items() if node is not symbol(name)]


def equivariance(
    model: Model, group: Group, estimator: Estimator, of: Any, n: int | None, tolerance: float
) -> Equivariance:
    if not callable(estimator):
        raise ModelError(f"An estimator is a function of the data, such as numpy.median, not {estimator!r:.60}.")
    if model.known:
        raise ModelError(f"Trial samples need a value of {', '.join(model.known)}. Give it with model.fix().")
    if n is not None and not (isinstance(n, int | np.integer) and n > 0):
        raise DomainError(f"The sample size must be a whole number above 0, not {n!r}.")
    points, amounts, trials = generic_points(model.law.ranges), _trial_amounts(group), []
    for row, size in enumerate([n] * len(_SIZES) if n else _SIZES):
        (sample,) = _samples(model, {name: values[row] for name, values in points.items()}, 1, size, row)
        for place in range(len(_SHIFTS)):
            move = {name: values[place] for name, values in amounts.items()}
            moved = dict(zip(group.images, estimate(list(group.images.values()), sample | move), strict=True))
            trials.append((size, move, _applied(estimator, sample), _applied(estimator, moved)))
    candidates = _candidates(model, group, of, trials[0][2])
    verdicts = [
        _verdict(targets, _names(model, len(targets)), induced, trials, tolerance)
        for targets in candidates
        if (induced := _induced(model, group, targets))
    ]
    if not verdicts:
        raise ModelError(
            f"No action of the group on {', '.join(map(plain, candidates[0]))} alone was found: where it goes depends "
            "on other parameters. Estimate those with it."
        )
    if holding := [verdict for verdict in verdicts if verdict]:
        return holding[0]
    if len(verdicts) == 1:
        return verdicts[0]
    reasons = "; ".join(f"for {plain(verdict.of[0])}, {verdict.counterexample}" for verdict in verdicts)
    return Equivariance(False, tuple(verdict.of[0] for verdict in verdicts), reasons)


def _verdict(
    targets: Targets, names: Sequence[str], induced: Sequence[Node], trials: Sequence[tuple], tolerance: float
) -> Equivariance:
    for size, move, *results in trials:
        before, after = (_values(result, targets) for result in results)
        if not np.isfinite(before).all():
            raise ConvergenceError(f"The estimator returned {before} on a sample of {size} from the model.")
        expected = estimate(induced, move | dict(zip(names, before, strict=True)))
        if not np.all(abs(after - expected) <= tolerance * (abs(expected) + abs(expected - before))):
            old, got, due = (", ".join(f"{value:.7g}" for value in row) for row in (before, after, expected))
            return Equivariance(
                False, targets, f"with n = {size}, {point_text(move)}, the estimate {old} became {got}, not {due}"
            )
    return Equivariance(True, targets)


def _loss(model: Model, group: Group, targets: Targets, source: Any) -> Node:
    """The default is squared error at the reference, which invariance extends to the rest of the orbit."""
    names, nodes = _names(model, len(targets)), [translate(target) for target in targets]
    if source is None:
        return total([(symbol(name) - node) ** 2 for name, node in zip(names, nodes, strict=True)])
    given = expression(source, [*names, *model.params], what="the loss")
    loss, points = translate(given), generic_points(model.law.ranges)
    guesses = dict(zip(names, np.roll(estimate(nodes, points), 1, axis=1), strict=True))
    induced = dict(zip(names, _induced(model, group, targets) or (), strict=True))
    trial = points | guesses | {name: amounts[:4] for name, amounts in _trial_amounts(group).items()}
    before, after = estimate([loss, *substitute([loss], group.action | induced)], trial)
    if not np.allclose(before, after, rtol=1e-7, atol=1e-12):
        raise ModelError(
            f"The loss {plain(given)} changes when the group moves the estimate and the parameters together, so its "
            "risk is not constant. Measure the error in units of the scale."
        )
    return loss


def risk(
    model: Model,
    group: Group,
    estimator: Estimator,
    verdict: Equivariance,
    point: dict[str, float],
    n: int,
    loss: Any,
    draws: int,
    seed: Any,
) -> Risk:
    if not verdict:
        raise ModelError(f"Only an equivariant estimator has the same risk along an orbit. {verdict!r}")
    if not isinstance(draws, int | np.integer) or draws < 100:
        raise DomainError(f"`draws` must be a whole number of at least 100, not {draws!r}.")
    node, names = _loss(model, group, verdict.of, loss), _names(model, len(verdict.of))
    estimates = [_values(_applied(estimator, sample), verdict.of) for sample in _samples(model, point, draws, n, seed)]
    values = {name: np.asarray(value) for name, value in point.items()}
    (losses,) = estimate([node], values | dict(zip(names, np.transpose(estimates), strict=True)))
    if not np.isfinite(losses).all():
        raise ConvergenceError("The loss was not finite on some samples, so the risk may be infinite.")
    if _has_heavy_tail(losses):
        raise ConvergenceError(
            "A few samples dominate the mean loss, so the risk may be infinite and no standard error can be trusted. "
            "Use a loss that grows more slowly."
        )
    return Risk(float(losses.mean()), float(losses.std(ddof=1) / np.sqrt(draws)), point, draws)


def _has_heavy_tail(losses: np.ndarray) -> bool:
    """Hill's estimate of the reciprocal tail index, which is 1 or more where the mean is infinite."""
    largest = np.sort(abs(losses))[-isqrt(len(losses)) - 1 :]
    return bool(largest[0] > 0 and np.log(largest[1:] / largest[0]).mean() > 0.8)

"""The mode in closed form, where it has one; and a proof, where it is easy, that it is always the only peak."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import product

import numpy as np
import sympy
from flint import arb

from lawley.algebra.convert import Reader, Writer
from lawley.algebra.field import Field
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.algebra.series import limits
from lawley.algebra.solve import solve
from lawley.algebra.tensors import SingularError
from lawley.algebra.tidy import field_for
from lawley.derive.laplace.expansion import Polynomial, covariance
from lawley.derive.laplace.landscape import Routine, divisors
from lawley.derive.laplace.problem import is_undefined
from lawley.derive.laplace.survey import Survey, Values
from lawley.errors import LawleyError
from lawley.precision import working_precision
from lawley.program.graph import ONE, ZERO, Node, call, substitute, symbol, walk
from lawley.program.translate import translate
from lawley.quadrature.points import generic_points

BUDGET = 1_500_000
ZERO_BITS = 1024
MOST_TRIED = 24
_SMOOTH = frozenset(
    {"symbol", "add", "sub", "mul", "div", "neg", "exp", "expm1", "cosh", "log", "log1p", "sqrt", "pow"}
)


def references(survey: Survey) -> list[Values]:
    """A few values of the parameters at which the method applies. If there are none, the refusal at the first."""
    problem, refusals = survey.problem, []
    found: list[Values] = []
    points = generic_points(problem.params, MOST_TRIED - 4) if problem.used else {}
    rows = dict.fromkeys(zip(*(points[name].tolist() for name in problem.used), strict=True)) or [()]
    for place, values in enumerate(rows):
        if place >= 4 and len(found) >= 2:
            break
        try:
            survey.peak(values)
            found.append(values)
        except LawleyError as error:
            refusals.append(error)
    if not found:
        advice = f" It fails at all {len(rows)} values tried; if it holds at others, narrow the ranges in `params`."
        raise type(refusals[0])(f"{refusals[0]}{advice if problem.used else ''}")
    return found


def vanishing(nodes: Sequence[Node], names: Sequence[str], points: Sequence[Values]) -> list[bool]:
    """Which nodes are zero to 250 digits at all the points, as a zero that the algebra does not see is."""
    routine = Routine(nodes, (), names)
    with np.errstate(all="ignore"), working_precision(ZERO_BITS):
        columns = zip(*(routine.balls((), point) for point in points), strict=True)
        return [all(ball.contains(0) and abs(ball) < 1e-250 for ball in column) for column in columns]


def closed_form(survey: Survey, points: Sequence[Values]) -> list[Node] | None:
    """A root of h' that is the mode at all the points."""
    for candidate in _roots(survey, points):
        routine = Routine(candidate, (), survey.problem.used)
        with working_precision(ZERO_BITS):
            if all(survey.peak(values).distance(routine.balls((), values)) < 1e-20 for values in points):
                return candidate
    return None


def _roots(survey: Survey, points: Sequence[Values]) -> Iterator[list[Node]]:
    problem = survey.problem

    def is_root(point: Sequence[Node]) -> bool:
        slopes = substitute(survey.slopes, dict(zip(problem.names, point, strict=True)))
        return all(vanishing(slopes, problem.used, points))

    if (given := [translate(value) for value in problem.hint]) and is_root(given):
        yield given
    guess = [x for place in range(len(problem.names)) if (x := _guessed(survey, place, points)) is not None]
    if len(guess) == len(problem.names) and (_is_stationary(survey, guess) or is_root(guess)):
        yield guess
    field = field_for(problem.params | problem.support)
    roots = []

    def presume(element: Element) -> None:
        """Take the sign that it has at the points. Where it has the other, the guard on the mode refuses."""
        if field.symbols(element) <= set(problem.used):
            routine = Routine([Writer(field)(element)], (), problem.used)
            with np.errstate(all="ignore"):
                signs = {np.sign(routine.floats(np.empty(0), values)[0]) for values in points}
            if signs in ({1}, {-1}):
                field.signs.assume(element * int(signs.pop()))

    with suppress(NoClosedFormError), field.budget(BUDGET):
        read, write = Reader(field), Writer(field)
        read(survey.land.h, asserting=True)
        solutions = solve(field, [read(slope) for slope in survey.slopes], problem.names, presume=presume)
        roots = [[write(solution[name]) for name in problem.names] for solution in solutions]
    yield from roots


def _guessed(survey: Survey, place: int, points: Sequence[Values]) -> Node | None:
    """A fraction or a fraction of pi, perhaps plus a parameter, that has a coordinate's digits at all the points."""
    origins = [ZERO, *map(symbol, survey.problem.used)]
    with working_precision(ZERO_BITS):
        for (index, origin), (unit, size) in product(enumerate(origins), ((ONE, arb(1)), (call("pi"), arb.pi()))):
            multiples = [(survey.peak(values).point[place] - (0, *values)[index]) / size for values in points]
            ratio = Fraction(float(multiples[0])).limit_denominator(10**6)
            if all(abs(multiple - arb(ratio.numerator) / ratio.denominator) < 1e-30 for multiple in multiples):
                return origin + ratio * unit
    return None


def _is_stationary(survey: Survey, point: Sequence[Node]) -> bool:
    names, field = survey.problem.names, field_for(survey.problem.params)
    with suppress(NoClosedFormError), field.budget(BUDGET):
        if len(names) == 1:  # by a series, since h may be 0/0 there
            return not limits(field, substitute(survey.slopes, {names[0]: point[0] + symbol(names[0])}), names[0])[0]
        read = Reader(field, {symbol(name): Reader(field)(x) for name, x in zip(names, point, strict=True)})
        return not any(read(slope) for slope in survey.slopes)
    return False


def is_always_regular(survey: Survey, mode: Sequence[Node]) -> bool:
    """Whether h is proved smooth and concave on a convex support, and stationary at the mode; and g is a polynomial.

    Wherever the mode is inside the support and det H > 0, it is then the only peak, and the tails fall exponentially.
    """
    problem, land = survey.problem, survey.land
    field, names, parts = field_for(problem.params | problem.support), problem.names, walk([land.h, land.g])
    if problem.constraint is not sympy.true or not field.signs.attained.isdisjoint(problem.used):
        return False
    if not all(node.op in _SMOOTH for node in parts if node.symbols) or not _is_stationary(survey, mode):
        return False
    field.signs.attained.clear()
    with suppress(NoClosedFormError, SingularError), field.budget(BUDGET):
        read = Reader(field)
        bases = [read(n.args[0] + (n.op == "log1p")) for n in parts if n.op in ("log", "log1p", "sqrt", "pow")]
        poles = [read(node) for node in divisors(land.h, names)]
        ends = [read(translate(rule.lhs - rule.rhs)) for rule in problem.inequalities]
        if not all(field.signs.of(base) > 0 for base in bases) or not all(
            _has_no_zero(field, p) for p in bases + poles
        ):
            return False
        if any(field.holding(field.diff(end, name), *names) for end in ends for name in names):
            return False
        if not is_undefined(problem.g) and not problem.g.is_polynomial(*problem.support):
            return False
        slopes = [read(slope) for slope in survey.slopes]
        hessian: Polynomial = {(i, j): field.diff(slopes[i], names[j]) for j in range(len(names)) for i in range(j + 1)}
        return all(field.signs.of(pivot) > 0 for pivot in covariance(hessian, len(names))[1])
    return False


def _has_no_zero(field: Field, element: Element) -> bool:
    """A proof of sign ignores isolated zeros, but a factor that is linear in symbols and exponentials has none."""
    return all(
        field.signs.of_factor(factor)
        and factor.numerator.total_degree() == 1
        and all(field.atoms[index].kind in ("symbol", "exp", "pi") for index in factor.generators)
        for factor, _ in element.factorize()[1]
    )

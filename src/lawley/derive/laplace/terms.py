"""The derivatives of h and g at the mode, and the series from them: exact if that is affordable, else a program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations_with_replacement
from math import factorial, prod
from typing import Any

import sympy
from flint import fmpq

from lawley.algebra.convert import Reader, Writer
from lawley.algebra.field import Field
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.algebra.series import limits
from lawley.algebra.tidy import field_for
from lawley.density import Range, Ranges
from lawley.derive.laplace.expansion import Index, TooMuchWorkError, covariance, series
from lawley.derive.laplace.problem import Problem, is_undefined
from lawley.expectation.conditions import inequality, simplify
from lawley.program.derivative import Differentiator
from lawley.program.graph import Node, call, lift, product, substitute, symbol
from lawley.program.symbolic import to_sympy
from lawley.program.translate import translate

BUDGET = 40_000_000
MOST_DERIVATIVES = 30_000
MOST_FRACTIONS = 4_000_000  # products in the series, where all its scalars are fractions
MOST_PRODUCTS = 600_000
LARGEST_READ = 3000
HIGHEST_DEGREE = 40  # of h'' in its atoms; exp(-900) is a power of e, and proofs of sign in such powers are slow
MOST_UNSOLVED = 3  # with more coordinates of a numerical mode, lowest terms are too long to be worth having
Table = dict[Index, Any]


@dataclass(frozen=True)
class Terms:
    """h, det H and det(H)^(-1/2) at the mode, and a_0, a_1, ...

    `ratios(s)` gives a_(s+1)/a_s, a_(s+2)/a_s, ..., in lowest terms if the rest are `exact`.
    """

    height: Node
    determinant: Node
    width: Node
    coefficients: list[Node]
    ratios: Callable[[int], list[Node]]
    conditions: list[sympy.Basic]
    exact: bool


def _indices(function: sympy.Expr, problem: Problem, order: int) -> list[Index]:
    places = [place for place, variable in enumerate(problem.support) if variable in function.args]
    indices = []
    for degree in range(order + 1):
        for index in combinations_with_replacement(places, degree):
            indices.append(index)
            if len(indices) > MOST_DERIVATIVES:
                raise TooMuchWorkError
    return indices


def _unknowns(function: sympy.Expr, problem: Problem, order: int) -> dict[Index, str]:
    """The names of an undefined function's derivatives at the mode: g, g_x, g_xy, ..."""
    joint = "" if all(len(name) == 1 for name in problem.names) else "_"
    return {
        index: "_".join([function.name, joint.join(problem.names[i] for i in index)]) if index else function.name
        for index in _indices(function, problem, order)
    }


def unknown_ranges(problem: Problem, last: int) -> Ranges:
    """The symbols that stand for an undefined h or g at the mode, and for the mode of an undefined h."""
    ranges: Ranges = {}
    if is_undefined(problem.h):
        hats = dict(zip(problem.support, map(sympy.Symbol, problem.mode_names), strict=True))
        for variable, extent in problem.support.items():
            ranges[hats[variable]] = Range(extent.low.xreplace(hats), extent.high.xreplace(hats))
        for index, name in _unknowns(problem.h, problem, 2 * last + 2).items():
            if len(index) != 1:
                diagonal = len(index) == 2 and index[0] == index[1]
                ranges[sympy.Symbol(name)] = Range(high=sympy.S.Zero) if diagonal else Range()
    if is_undefined(problem.g):
        ranges |= {sympy.Symbol(name): Range() for name in _unknowns(problem.g, problem, 2 * last).values()}
    return ranges


def _derivatives(function: sympy.Expr, problem: Problem, order: int) -> dict[Index, Node]:
    """Those up to that order that are not plainly zero."""
    if is_undefined(function):
        return {index: symbol(name) for index, name in _unknowns(function, problem, order).items()}
    differentiate = Differentiator()
    table: dict[Index, Node] = {(): translate(function)}
    for degree in range(order):
        for index, node in [item for item in table.items() if len(item[0]) == degree]:
            for place in range(index[-1] if index else 0, len(problem.names)):
                if problem.names[place] in node.symbols and (slope := differentiate(node, problem.names[place])):
                    table[*index, place] = slope
            if len(table) > MOST_DERIVATIVES:
                raise TooMuchWorkError
    return table


def _by_series(function: sympy.Expr, problem: Problem, order: int, field: Field, point: Node) -> Table:
    """In one variable. This is quicker at high orders, and sees through 0/0 at the mode."""
    (name,) = problem.names
    taylor = limits(field, substitute([translate(function)], {name: point + symbol(name)}), name, order)
    return {(0,) * m: value * factorial(m) for m, value in enumerate(taylor)}


def expand(problem: Problem, mode: Sequence[Node], last: int, *, closed: bool) -> Terms:
    """To a_last. A mode that is not `closed` stays a symbol in the algebra, and is put in afterwards."""
    at_mode = dict(zip(problem.names, mode, strict=True))
    pairs = ((problem.h, 2 * last + 2), (problem.g, 2 * last))
    tables: dict[int, dict[Index, Node]] = {}

    def derivatives(which: int) -> dict[Index, Node]:
        if which not in tables:
            tables[which] = _derivatives(pairs[which][0], problem, pairs[which][1])
        return tables[which]

    with suppress(NoClosedFormError):
        field = field_for(problem.params | problem.support | unknown_ranges(problem, last))
        with field.budget(BUDGET if closed or len(mode) <= MOST_UNSOLVED else 0):
            point = mode if closed else [symbol(name) for name in problem.names]
            values = [Reader(field)(x, asserting=True) for x in point]
            read = Reader(field, dict(zip(map(symbol, problem.names), values, strict=True)))
            rules = [rule for rule in problem.inequalities if isinstance(rule, sympy.Gt | sympy.Lt)]
            inside = _assumed(field, [read(translate(rule.gts - rule.lts)) for rule in rules] if closed else [])
            h, g = (
                _by_series(function, problem, order, field, point[0])
                if len(point) == 1 and closed and not is_undefined(function)
                else {index: read(node) for index, node in derivatives(which).items()}
                for which, (function, order) in enumerate(pairs)
            )
            return _exactly(field, h, g, last, inside, {} if closed else at_mode, len(mode))
    h, g = (dict(zip(t, substitute(list(t.values()), at_mode), strict=True)) for t in map(derivatives, (0, 1)))
    spread, pivots = covariance(h, len(mode))
    a = series(h, g, spread, last, MOST_PRODUCTS)
    rules = [sympy.Gt(pivot, 0, evaluate=False) for pivot in to_sympy(pivots[1:] if is_undefined(problem.h) else [])]
    determinant = lift(prod(pivots))
    width = 1 / call("sqrt", determinant)
    return Terms(h[()], determinant, width, a, lambda s: [later / a[s] for later in a[s + 1 :]], rules, exact=False)


def _assumed(field: Field, positive: Sequence[Element]) -> list[sympy.Basic]:
    """The inequalities that say so, where it is not proved already. From here on the field takes it as proved."""
    unproved = simplify(field, [element for element in positive if field.symbols(element)])
    rules = [inequality(Writer(field), element) for element in unproved if field.symbols(element)]
    for element in positive:
        field.signs.assume(element)
    return rules


def _exactly(
    field: Field, h: Table, g: Table, last: int, inside: list[sympy.Basic], mode: dict[str, Node], size: int
) -> Terms:
    if any(value.numerator.total_degree() > HIGHEST_DEGREE for index, value in h.items() if len(index) == 2):
        raise NoClosedFormError
    height, h = h[()], {index: value for index, value in h.items() if len(index) > 1}
    if plain := all(value.rational is not None for value in (*h.values(), *g.values())):
        h, g = ({index: fmpq(*value.rational.as_integer_ratio()) for index, value in t.items()} for t in (h, g))
    spread, pivots = covariance(h, size)
    a = series(h, g, spread, last, MOST_FRACTIONS if plain else MOST_PRODUCTS)
    if plain:
        a, pivots = ([field.number(Fraction(int(x.p), int(x.q))) for x in row] for row in (a, pivots))
    elif max(value.size for value in a) > LARGEST_READ:
        raise NoClosedFormError
    # A pivot that holds a numerical mode cannot be stated as a condition; the survey checks it.
    conditions = inside + ([] if mode else [rule for pivot in pivots for rule in _assumed(field, [pivot])])
    write = Writer(field)

    def written(elements: Sequence[Element]) -> list[Node]:
        return substitute([write(_with_surds(field, element)) for element in elements], mode)

    def ratios(s: int) -> list[Node]:
        with suppress(NoClosedFormError), field.budget(BUDGET):
            return written([later / a[s] for later in a[s + 1 :]])
        return [later / coefficients[s] for later in coefficients[s + 1 :]]

    volume = prod(pivots, start=field.one)
    top, determinant, *coefficients = written([height, volume, *a])
    content, factors = volume.factorize()
    width = 1 / call("sqrt", determinant)
    if all(signs := [field.signs.of_factor(factor) for factor, _ in factors]):  # then each may have its own root
        bases = written([factor * sign for (factor, _), sign in zip(factors, signs, strict=True)])
        roots = (base ** Fraction(-power, 2) for base, (_, power) in zip(bases, factors, strict=True))
        width = product(roots) / call("sqrt", abs(content))
    return Terms(top, determinant, width, coefficients, ratios, conditions, exact=True)


def _with_surds(field: Field, element: Element) -> Element:
    """The field keeps cos(pi/6) as an atom; SymPy knows it as a root, which can cancel."""
    atoms = [field.atoms[index] for index in element.generators]
    angles = [atom.args[0] / field.call("pi") for atom in atoms if atom.kind in ("sin", "cos")]
    if not any(angle.rational is not None and 12 % angle.rational.denominator == 0 for angle in angles):
        return element
    return Reader(field)(translate(to_sympy([Writer(field)(element)])[0]))

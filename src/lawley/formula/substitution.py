"""Putting expressions in place of symbols, with the limit where the formula is singular there."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import sympy

from lawley.algebra.convert import Writer
from lawley.algebra.ring import NoClosedFormError
from lawley.algebra.series import limits
from lawley.algebra.tidy import field_for
from lawley.density import Ranges
from lawley.errors import DomainError
from lawley.formula.domain import Domain, unique
from lawley.precision import working_precision
from lawley.program.arithmetic import Balls, Tracked
from lawley.program.graph import Node, substitute, symbol
from lawley.program.translate import translate
from lawley.quadrature.integrate import approximate
from lawley.quadrature.points import Points, generic_points

OFFSET = "limit#"  # a symbol that is always 0, and that the evaluator moves to take a limit
LIMIT_BUDGET = 60_000_000

Values = Mapping[sympy.Symbol, sympy.Expr]


def substituted(domain: Domain, values: Values) -> Domain:
    """The domain of the remaining symbols. What the values must satisfy is checked now or becomes a condition."""
    kept = set(domain.ranges) - set(values) | {name for value in values.values() for name in value.free_symbols}
    ranges = {
        name: replace(extent, low=extent.low.xreplace(values), high=extent.high.xreplace(values))
        if name not in values
        else extent
        for name, extent in domain.ranges.items()
        if name in kept
    }
    numbers = {name.name: np.asarray(float(value)) for name, value in values.items() if not value.free_symbols}
    domain.check(numbers)
    implied = [
        rule
        for name in values
        for rule in domain.ranges[name].inequalities(name)
        if not {other.name for other in rule.free_symbols} <= set(numbers)
    ]

    def put(rules: Sequence[sympy.Basic]) -> tuple[sympy.Basic, ...]:
        results = []
        for rule in rules:
            try:
                results.append(rule.xreplace(values))
            except TypeError:  # SymPy refuses to compare something infinite or undefined
                results.append(sympy.false)
            if results[-1] is sympy.false:
                raise DomainError(f"{', '.join(f'{k} = {v}' for k, v in values.items())} does not satisfy {rule}.")
        return unique(results)

    growths = substitute(domain.growths, {name.name: translate(value) for name, value in values.items()})
    return Domain(ranges, put(domain.conditions), put([*domain.support, *implied]), tuple(growths))


def shifted(nodes: Sequence[Node], values: Values) -> list[Node]:
    """The nodes with each value moved off by a multiple of OFFSET."""
    offset = symbol(OFFSET)
    moves = {name.name: translate(value) + offset * (1 + place) for place, (name, value) in enumerate(values.items())}
    return substitute(nodes, moves)


def finite_at(nodes: Sequence[Node], points: Points) -> np.ndarray:
    """At which of the points all the nodes are finite."""
    with working_precision(256):
        arithmetic = Tracked(30) if any(node.depth for node in nodes) else Balls(50)
        values, errors = approximate(nodes, points | {OFFSET: np.zeros(1)}, arithmetic)
    return np.isfinite(values + errors).all(axis=0)


def is_singular(nodes: Sequence[Node], values: Values, ranges: Ranges) -> bool:
    return not finite_at(shifted(nodes, values), generic_points(ranges)).any()


def limit(nodes: Sequence[Node], values: Values, ranges: Ranges) -> list[Node] | None:
    """The limit in closed form, if the nodes have a Laurent series there with no pole."""
    field = field_for(ranges)
    try:
        with field.budget(LIMIT_BUDGET):
            write = Writer(field)
            return [write(element) for element in limits(field, shifted(nodes, values), OFFSET)]
    except NoClosedFormError:
        return None

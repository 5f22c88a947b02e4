"""Changes of coordinates: whether functions are independent, where their values lie, and their inverse."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy
from flint import arb_mat

from lawley.algebra.convert import Reader, Writer
from lawley.algebra.field import Field, Substitution
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.algebra.solve import solve
from lawley.algebra.tidy import BUDGET, field_for
from lawley.density import Range, Ranges, in_order
from lawley.precision import working_precision
from lawley.program.arithmetic import Balls
from lawley.program.derivative import Differentiator
from lawley.program.graph import Node, substitute, symbol
from lawley.program.steps import Program
from lawley.program.symbolic import to_sympy
from lawley.program.translate import translate
from lawley.quadrature.integrate import integrate
from lawley.quadrature.points import generic_points

RANK_BITS = 600


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def enclosures(nodes: Sequence[Node], values: Mapping[str, Any], bits: int = 100) -> np.ndarray:
    """Balls at the working precision around the nodes, along a new first axis. Values are floats or balls."""
    balls, shape = Balls(bits), np.broadcast_shapes(*map(np.shape, values.values()))
    inputs = [value if np.asarray(value).dtype == object else balls.exact(value) for value in values.values()]
    with np.errstate(all="ignore"):
        results = Program(nodes, [symbol(name) for name in values]).run(balls, inputs, integrate)
    table = np.empty((len(nodes), *shape), dtype=object)
    for place, result in enumerate(results):
        table[place] = result
    return table


def has_independent_rows(table: np.ndarray) -> bool:
    """Proved, by a Gram determinant that excludes zero. Columns that are not finite are left out."""
    table = table[:, [all(entry.is_finite() for entry in column) for column in table.T]]
    if table.shape[1] < len(table):
        return False
    matrix = arb_mat(table.tolist())
    return not (matrix * matrix.transpose()).det().contains(0)


def are_independent(nodes: Sequence[Node], names: Sequence[str], ranges: Ranges) -> bool:
    """Whether the nodes' Jacobian in the names has full row rank, at one generic point at least."""
    differentiate = Differentiator()
    slopes = [differentiate(node, name) for node in nodes for name in names]
    with working_precision(RANK_BITS):
        table = enclosures(slopes, generic_points(ranges)).reshape(len(nodes), len(names), -1)
        return any(has_independent_rows(table[..., point]) for point in range(table.shape[-1]))


def gaps(ranges: Ranges, values: Mapping[str, Node]) -> list[Node]:
    """What must be positive for the values given to some symbols to lie inside the ranges."""
    rules = [rule for name, extent in ranges.items() for rule in extent.inequalities(name)]
    nodes = [translate(rule.gts) - translate(rule.lts) for rule in rules]
    return substitute([node for node in nodes if not node.symbols.isdisjoint(values)], values)


def is_inside(read: Reader, values: Mapping[str, Element], ranges: Ranges) -> bool:
    """Whether values given to some symbols are proved to lie inside the ranges."""
    put = Substitution(read.field, values)
    return all(read.field.signs.of(put(read(gap))) > 0 for gap in gaps(ranges, {name: symbol(name) for name in values}))


def renamed(ranges: Ranges, names: Mapping[str, str]) -> Ranges:
    """A copy of some symbols' ranges, under other names."""
    new = {sympy.Symbol(old): sympy.Symbol(name) for old, name in names.items()}
    return {new[s]: replace(r, low=r.low.xreplace(new), high=r.high.xreplace(new)) for s, r in ranges.items()}


def image(node: Node, names: Sequence[str], ranges: Ranges) -> Range:
    """An interval proved to hold the node's values as the names vary. Its ends may hold the other symbols."""
    field = field_for(ranges)
    read = Reader(field)
    ends: dict[int, Element] = {}
    with suppress(NoClosedFormError), field.budget(BUDGET):
        value = read(node)
        for end in [field.zero, field.one, -field.one, *_end_values(read, value, names, ranges)]:
            side = 0 if field.holding(end, *names) else field.signs.of(value - end)
            if side and (side not in ends or field.signs.of(end - ends[side]) == side):
                ends[side] = end
    low, high = (to_sympy([Writer(field)(ends[side])])[0] if side in ends else -side * sympy.oo for side in (1, -1))
    return Range(low, high)


def _end_values(read: Reader, value: Element, names: Sequence[str], ranges: Ranges) -> list[Element]:
    """Its limits as one name reaches an end, where putting that end in gives them."""
    field, found = read.field, []
    for name in names:
        extent = ranges[sympy.Symbol(name)]
        for end in (extent.low, extent.high):
            with suppress(NoClosedFormError):
                if end.is_infinite:
                    turned = Substitution(field, {name: 1 / field.symbol(name)})(value)
                    found.append(Substitution(field, {name: 0})(turned))
                else:
                    found.append(Substitution(field, {name: read(translate(end))})(value))
    return found


@dataclass(frozen=True)
class Inverse:
    """Old coordinates in terms of new. With `onto`, every point of the new `ranges` is proved to be in the old."""

    old: dict[str, Node]
    ranges: Ranges
    onto: bool


def inverse(new: Mapping[str, Node], names: Sequence[str], ranges: Ranges) -> Inverse:
    """Solve for the names, given as many functions of them. Raises NoClosedFormError unless there is one solution."""
    images = {sympy.Symbol(name): image(node, names, ranges) for name, node in new.items()}
    field: Field = field_for(in_order(ranges | images))
    read, write = Reader(field), Writer(field)
    with field.budget(BUDGET):
        solutions = solve(field, [read(node) - field.symbol(name) for name, node in new.items()], names)
        if len(solutions) != 1:
            raise NoClosedFormError
        old = {name: write(value) for name, value in solutions[0].items()}
        return Inverse(old, images, is_inside(read, solutions[0], ranges))

"""Run programs that hold integrals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lawley.program.arithmetic import FLOATS, Bounded, Tracked
from lawley.program.graph import Node, symbol
from lawley.program.steps import Integration, Program
from lawley.quadrature.cells import split
from lawley.quadrature.cuts import refined
from lawley.quadrature.rows import Partial, Rows, as_floats, stack
from lawley.quadrature.sums import sum_rows
from lawley.quadrature.trapezoid import integrate_cells

MOST_ROWS = 128
MOST_TERMS = 8192  # rows times integrands, which bounds the memory


def rows_of(integration: Integration, arithmetic: Bounded, inputs: Sequence[Any]) -> tuple[Rows, tuple[int, ...]]:
    """A row for each point of the broadcast inputs, and the shape that they had."""
    shape = np.broadcast_shapes(*(np.shape(arithmetic.split(value)[0]) for value in inputs))
    values, errors = stack(arithmetic, [*inputs, arithmetic.number(0)], shape)
    columns = (values.reshape(len(values), -1, 1)[:-1], errors.reshape(len(values), -1, 1)[:-1])
    return Rows(integration, arithmetic, columns, integrate), shape


def _rows_at_once(rows: Rows) -> int:
    return max(1, min(MOST_ROWS, MOST_TERMS // (1 + len(rows.integration.integrands))))


def _integrate_rows(rows: Rows) -> Partial:
    if rows.integration.integer:
        return sum_rows(rows)
    result = Partial.empty(rows)
    cells, owner = split(rows)
    if len(cells):
        cells, owner, bulk = refined(cells, owner)
        turn, chunk = np.arange(len(owner)) - np.searchsorted(owner, owner), 4 * _rows_at_once(rows)
        for start in range(0, len(cells), chunk):
            some = slice(start, start + chunk)
            parts = integrate_cells(cells[some], bulk[some])
            for place in np.unique(turn[some]):
                result.add(owner[some][turn[some] == place], parts[turn[some] == place], rows.arithmetic)
    return result


def integrate(integration: Integration, arithmetic: Bounded, inputs: list[Any]) -> list[Any]:
    """The values of an Integration's results, with their errors."""
    rows, shape = rows_of(integration, arithmetic, inputs)
    result = Partial.empty(rows)
    (usable,) = np.nonzero(~np.isnan(as_floats(rows.inputs[0])).all(axis=(0, 2)) if inputs else np.ones(1))
    result.peak[:] = np.nan
    chunk = _rows_at_once(rows)
    for start in range(0, len(usable), chunk):
        index = usable[start : start + chunk]
        result.peak[index] = -np.inf
        result.add(index, _integrate_rows(rows[index]), arithmetic)

    def integral(index: int) -> Any:
        return arithmetic.join(result.sums[index].reshape(shape), result.errors[index].reshape(shape))

    mass = arithmetic.call(
        "where", arithmetic.exact(np.isnan(result.peak).reshape(shape)), arithmetic.call("nan"), integral(0)
    )
    place = {integrand: 1 + index for index, integrand in enumerate(integration.integrands)}
    values = []
    for node in integration.results:
        if node.op == "logmass":
            values.append(arithmetic.call("log", mass) + arithmetic.exact(result.peak.reshape(shape)))
        elif node.op == "mean":
            values.append(integral(place[node.args[1]]) / mass)
        else:
            values.append(arithmetic.exact((result.sizes[place[node.args[1]]] / result.sizes[0]).reshape(shape)))
    return values


def approximate(nodes: Sequence[Node], point: Mapping[str, Any], arithmetic: Bounded) -> tuple[np.ndarray, np.ndarray]:
    """Float values and errors of nodes at arrays of floats, along a new first axis."""
    inputs = [arithmetic.exact(value) for value in point.values()]
    with np.errstate(all="ignore"):
        results = Program(nodes, [symbol(name) for name in point]).run(arithmetic, inputs, integrate)
        values, errors = stack(arithmetic, results, np.broadcast_shapes(*map(np.shape, point.values())))
    return as_floats(values), errors


def estimate(nodes: Sequence[Node], point: Mapping[str, Any]) -> np.ndarray:
    """Plain float values, for decisions that a few digits settle."""
    if any(node.depth for node in nodes):
        return approximate(nodes, point, Tracked(30))[0]
    result = np.empty((len(nodes), *np.broadcast_shapes(*map(np.shape, point.values()))))
    with np.errstate(all="ignore"):
        values = Program(nodes, [symbol(name) for name in point]).run(FLOATS, list(point.values()))
    for index, value in enumerate(values):
        result[index] = value
    return result

"""Draws from a measure of mass 1, by inverting its distribution function numerically.

The function is tabulated once for each distinct set of values of the measure's symbols: in floats if their error
bound allows, and otherwise in Arb. That the table's mass comes to 1 shows that no peak or tail was missed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from flint import arb

from lawley.precision import working_precision
from lawley.program.arithmetic import Balls, Bounded, Tracked
from lawley.program.graph import ONE, Node, symbol
from lawley.program.steps import Integration, Program
from lawley.quadrature.cells import Cells, split
from lawley.quadrature.integrate import integrate, rows_of
from lawley.quadrature.locate import locate
from lawley.quadrature.panels import NODES, Panels, Quantiles, tabulate
from lawley.quadrature.rows import Rows, as_floats, stack
from lawley.quadrature.sums import runs
from lawley.quadrature.trapezoid import stretch

BLOCK = 8192
ROWS_AT_ONCE = 128
INTEGRAL_BITS = 32
# Arb's precision, and the side from which the values are approached: at a removable singularity, such as the
# generalized extreme value's xi = 0, the density is the limit of its neighbours.
ATTEMPTS = ((256, 0), (512, 1), (512, -1), (2400, 0))

_STRETCHED = np.array([-22, -10, -6, -3.5, -2, -1, 0, 1, 2, 3.5, 6, 10, 22])
_DOUBLING = np.append(0, NODES * 2.0 ** np.arange(59))  # up to 2^62, within int64

Values = Mapping[str, np.ndarray]


class InversionError(Exception):
    """The table failed for the draw with this index, having found this much mass."""

    def __init__(self, index: int, mass: float) -> None:
        self.index, self.mass = index, mass


def beside(arithmetic: Bounded, values: Values, side: int, movable: Collection[str]) -> list[Any]:
    """The values, with the movable ones each a different hair's breadth to one side."""
    inputs = [arithmetic.exact(column) for column in values.values()]
    for place, (name, column) in enumerate(values.items()):
        if side and name in movable:
            size = arithmetic.exact(np.where(column == 0, 2.0**-50, abs(column)))
            inputs[place] = inputs[place] + size * (arb(side * (64 + place * place + place)) * arb(2) ** -106)
    return inputs


class Intervals:
    """A continuous variable's cells, each stretched as for the trapezoid rule so that t covers it from -22 to 22."""

    def __init__(self, rows: Rows) -> None:
        cells, owner = split(rows)
        if len(cells):
            bulk = locate(cells)
            (held,) = np.nonzero(bulk.peak > -np.inf)
            cells, owner, self._bulk = cells[held], owner[held], bulk[held]
        self._cells, self.owner = cells, owner
        # A cell with only an upper end is mapped downward from it.
        self._direction = np.where(np.isinf(cells.bounds[0]) & np.isfinite(cells.bounds[1]), -1.0, 1.0)
        piece = np.repeat(np.arange(len(owner)), len(_STRETCHED) - 1)
        self.first = piece, np.tile(_STRETCHED[:-1], len(owner)), np.tile(np.diff(_STRETCHED), len(owner))

    def density(self, piece: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        arithmetic = self._cells.rows.arithmetic
        v, log_slope = stretch(arithmetic, self._bulk[piece], t * self._direction[piece, None])
        logweight = self._cells[piece].logweight(v)
        (logs,), (errors,) = stack(arithmetic, [logweight + log_slope], t.shape)
        return as_floats(logs), errors

    def place(self, piece: np.ndarray, t: np.ndarray) -> np.ndarray:
        floats, ends, t = Tracked(), self._cells.bounds[:, piece, None], t * self._direction[piece]
        rounded = Cells(replace(self._cells.rows, arithmetic=floats), (ends, np.zeros(ends.shape)))
        x = rounded.place(stretch(floats, self._bulk[piece], t[:, None])[0])[0]
        values, redo = x.value[:, 0], np.isnan(x.value[:, 0])
        # A table in floats has allowed for this rounding already; one in Arb has not.
        if isinstance(self._cells.rows.arithmetic, Balls):
            redo |= (x.error > 1e-12 * x.size + 1e-300)[:, 0]
        if redo.any():
            balls, cells = Balls(INTEGRAL_BITS), self._cells[piece[redo]]
            cells = replace(cells, rows=replace(cells.rows, arithmetic=balls))
            exact = cells.place(stretch(balls, self._bulk[piece[redo]], t[redo, None])[0])[0]
            values[redo] = as_floats(balls.split(exact)[0])[:, 0]
        return values


class Integers:
    """An integer variable's values, as offsets from an end or from 0. Each row is one piece."""

    def __init__(self, rows: Rows) -> None:
        (self._origin, _, self._above), (_, _, self._below) = runs(rows)
        self._rows, self.owner = rows, np.arange(len(rows))
        starts = np.concatenate([-_DOUBLING[:0:-1], _DOUBLING])
        piece, place = np.nonzero((starts[:-1] < self._above[:, None]) & (starts[1:] > -self._below[:, None]))
        self.first = piece, starts[place], np.diff(starts)[place]

    def density(self, piece: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, within = self._rows[piece], (offsets < self._above[piece, None]) & (offsets >= -self._below[piece, None])
        arithmetic, integration = rows.arithmetic, rows.integration
        x = arithmetic.exact(self.place(piece[:, None], offsets))
        if integration.measure.args[1] is not ONE:
            within &= as_floats(stack(arithmetic, rows.run(integration.inside, x), offsets.shape)[0][0]) > 0
        (logs,), (errors,) = stack(arithmetic, rows.run(integration.weight, x), offsets.shape)
        return np.where(within, as_floats(logs), -np.inf), errors

    def place(self, piece: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return self._origin[piece] + offsets


@dataclass(frozen=True)
class Table:
    """For each row, the mass that was found and whether the distribution function is `good`."""

    pieces: Intervals | Integers
    panels: Panels | None
    mass: np.ndarray
    good: np.ndarray


def _table(
    integration: Integration, arithmetic: Bounded, names: Collection[str], inputs: list[Any], count: int
) -> Table:
    given = Program(integration.inputs, [symbol(name) for name in names]).run(arithmetic, inputs, integrate)
    rows, _ = rows_of(integration, arithmetic, given)
    rows = rows[np.arange(count) % len(rows)]
    pieces = Integers(rows) if integration.integer else Intervals(rows)
    if not len(pieces.first[0]):
        return Table(pieces, None, np.zeros(count), np.zeros(count, dtype=bool))
    return Table(pieces, *tabulate(pieces.density, pieces.owner, count, pieces.first, integer=integration.integer))


def _groups(values: Values, size: int) -> Iterator[tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]]:
    """Some distinct rows of values at a time, the draws that belong to them, and the row of each."""
    varying = [column for column in values.values() if column.ndim]
    order, sample, row = np.arange(size), np.zeros(1, dtype=int), np.zeros(size, dtype=int)
    if varying:
        order = np.lexsort(varying)
        fresh = np.append(True, np.any([np.diff(column[order]) != 0 for column in varying], axis=0))
        sample, row = order[fresh], np.cumsum(fresh) - 1
    for start in range(0, len(sample), ROWS_AT_ONCE):
        low, high = np.searchsorted(row, [start, start + ROWS_AT_ONCE])
        index = sample[start : start + ROWS_AT_ONCE]
        yield (
            {name: np.broadcast_to(column, size)[index] for name, column in values.items()},
            order[low:high],
            row[low:high] - start,
        )


def invert(measure: Node, values: Values, levels: np.ndarray, movable: Collection[str]) -> np.ndarray:
    """The quantiles at `levels`. Each value is one number, or has one for each level; `movable` ones are not whole."""
    integration, result = Integration(measure, []), np.empty(len(levels))
    values = {name: column for name, column in values.items() if name in measure.symbols - {measure.data.variable}}
    for columns, draws, row in _groups(values, len(levels)):
        found = np.zeros(row.max() + 1)
        for precision, side in ((0, 0), *ATTEMPTS):
            arithmetic = Balls(INTEGRAL_BITS) if precision else Tracked(INTEGRAL_BITS + 4)
            with working_precision(precision or 128), np.errstate(all="ignore"):
                inputs = beside(arithmetic, columns, side, movable)
                table = _table(integration, arithmetic, columns, inputs, len(found))
                done = table.good[row]
                if table.panels is not None and done.any():
                    owner = table.pieces.owner
                    panels = table.panels[table.good[owner[table.panels.piece]]]
                    quantiles = Quantiles(panels, owner, len(found), integer=integration.integer)
                    for block in np.array_split(np.flatnonzero(done), done.sum() // BLOCK + 1):
                        result[draws[block]] = table.pieces.place(*quantiles(row[block], levels[draws[block]]))
            if done.all():
                break
            left = ~table.good
            found = np.where(table.mass > 0, table.mass, found)[left]
            columns = {name: column[left] for name, column in columns.items()}
            draws, row = draws[~done], (np.cumsum(left) - 1)[row[~done]]
        else:
            raise InversionError(draws[0], found[row[0]])
    return result

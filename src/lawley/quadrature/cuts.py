"""Further cuts in the cells, found by looking: between two peaks, and at kinks that could not be solved for."""

from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from lawley.program.graph import Node, call, symbol, walk
from lawley.program.roots import UnsolvedError, roots, switches
from lawley.program.steps import Integration, Program
from lawley.quadrature.cells import Cells
from lawley.quadrature.locate import Bulk, locate
from lawley.quadrature.rows import as_floats, stack
from lawley.quadrature.trapezoid import extent, stretch

MOST_ROUNDS = 4
MOST_CUTS = 400  # in one row, beyond which the rule is left to report that it does not converge
_SCAN = 1 / 64

_PIECES: WeakKeyDictionary[Integration, Program | None] = WeakKeyDictionary()


def _pieces(integration: Integration) -> Program | None:
    """A program whose outputs are constant between the kinks that are not among the breaks."""
    if integration not in _PIECES:
        name, nodes = integration.measure.data.variable, [integration.measure.args[0], *integration.integrands]
        below = walk(nodes, lambda node: name not in node.symbols or node.op == "measure")
        labels: list[Node] = [node for node in below if node.op == "floor" and name in node.symbols]
        for switch in switches(nodes, name):
            try:
                roots(switch, name)
            except UnsolvedError:
                labels.append(call("step", switch))
        _PIECES[integration] = None
        with suppress(KeyError):  # a kink inside an inner integral is that integral's affair
            _PIECES[integration] = Program(labels, [*integration.inputs, symbol(name)]) if labels else None
    return _PIECES[integration]


def _kinks(cells: Cells, bulk: Bulk, program: Program) -> tuple[np.ndarray, Any]:
    """The cell and the place of each change of piece, by bisection."""
    arithmetic = cells.rows.arithmetic
    start, stop = extent(cells, bulk)
    t = np.arange(start, stop + _SCAN, _SCAN)
    x = stack(arithmetic, [cells.place(stretch(arithmetic, bulk, t)[0])[0]], (len(cells), len(t)))[0][0]

    def labels(part: Cells, points: np.ndarray) -> np.ndarray:
        results = part.rows.run(program, arithmetic.join(points, np.zeros(points.shape)))
        return as_floats(stack(arithmetic, results, points.shape)[0])

    found, (low, high), place = labels(cells, x), cells.bounds[..., None], as_floats(x)
    clear = np.minimum(place - low, high - place) > 1e-9 * abs(place)  # of an end, which may be a kink already found
    changes = (abs(np.diff(found)) > 0).any(axis=0) & clear[:, 1:] & clear[:, :-1]
    which, step = np.nonzero(changes & (np.cumsum(changes, axis=1) <= MOST_CUTS))
    near, far, before = x[which, step, None], x[which, step + 1, None], found[:, which, step, None]
    for _ in range(arithmetic.bits + 20 if len(which) else 0):
        middle = arithmetic.split(arithmetic.join((near + far) / 2, np.zeros(near.shape)))[0]
        same = (labels(cells[which], middle) == before).all(axis=0)
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    return which, far[:, 0]


def _weighty(bulk: Bulk, owner: np.ndarray, bits: int) -> np.ndarray:
    """The cells worth searching. A far tail may hold kinks without end, and a row may have too many already."""
    highest = np.full(owner.max() + 1, -np.inf)
    np.maximum.at(highest, owner, bulk.peak)
    return np.flatnonzero((bulk.peak > highest[owner] - 0.7 * bits) & (np.bincount(owner)[owner] <= MOST_CUTS))


def _cut(cells: Cells, owner: np.ndarray, which: np.ndarray, places: np.ndarray) -> tuple[Cells, np.ndarray]:
    each = np.arange(len(cells))
    index = np.concatenate([each, which, each])
    values = np.concatenate([cells.ends[0][0, :, 0], places, cells.ends[0][1, :, 0]])
    errors = np.concatenate([cells.ends[1][0, :, 0], np.zeros(len(places)), cells.ends[1][1, :, 0]])
    order = np.lexsort((as_floats(values), index))
    index, values, errors = index[order], values[order], errors[order]
    (first,) = np.nonzero((index[:-1] == index[1:]) & (as_floats(values[:-1]) < as_floats(values[1:])))
    pairs = np.stack([first, first + 1])[..., None]
    return Cells(cells.rows[index[first]], (values[pairs], errors[pairs])), owner[index[first]]


def refined(cells: Cells, owner: np.ndarray) -> tuple[Cells, np.ndarray, Bulk]:
    """Cells that each hold one bulk and no kink, the row that each belongs to, and their bulks."""
    arithmetic, program = cells.rows.arithmetic, _pieces(cells.rows.integration)
    for _ in range(MOST_ROUNDS):
        bulk = locate(cells)
        (which,) = np.nonzero(~np.isnan(bulk.valley))
        if len(which):
            x, _ = cells[which].place(arithmetic.exact(bulk.valley[which, None]))
            places = stack(arithmetic, [x], (len(which), 1))[0].ravel()
        elif program is not None and (alive := _weighty(bulk, owner, arithmetic.bits)).size:
            which, places = _kinks(cells[alive], bulk[alive], program)
            which = alive[which]
        if not len(which):
            return cells, owner, bulk
        cells, owner = _cut(cells, owner, which, places)
    return cells, owner, locate(cells)

"""Sums over the integers: term by term where that is short, and otherwise partly as an integral.

A long sum is split by a smooth taper into the terms near its ends and a middle that varies slowly. By Poisson's
summation formula the middle's sum equals its integral, to within exp(-2 pi^2 s^2) for a taper of width s.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from lawley.program.graph import ONE
from lawley.quadrature.cells import Cells
from lawley.quadrature.locate import locate
from lawley.quadrature.rows import Partial, Rows, as_floats, stack
from lawley.quadrature.trapezoid import integrate_cells

FIRST_TERMS = 32
LONGEST_DIRECT = 4096
_PROBES = np.unique(np.floor(1.35 ** np.arange(0, 110)) - 1)


def ends_of(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest integer of each row."""
    low, high = as_floats(stack(rows.arithmetic, rows.run(rows.integration.ends)[:2], (len(rows), 1))[0])[..., 0]
    return np.ceil(low), np.floor(high)


def _within(rows: Rows, x: np.ndarray, mask: np.ndarray) -> np.ndarray:
    if rows.integration.measure.args[1] is ONE:
        return mask
    truth = rows.run(rows.integration.inside, rows.arithmetic.exact(x))
    return mask & (as_floats(stack(rows.arithmetic, truth, x.shape)[0][0]) > 0)


def heights(rows: Rows, x: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The log weights at the integers x, and -inf off the mask or the support."""
    (logweight,) = rows.run(rows.integration.weight, rows.arithmetic.exact(x))
    return np.where(_within(rows, x, mask), rows.least_log(logweight, x.shape[1]), -np.inf)


def _block(rows: Rows, x: np.ndarray, mask: np.ndarray, taper: Any = None) -> tuple[Partial, np.ndarray]:
    """The sum over the integers x under the mask, and the size of its last few terms."""
    arithmetic, mask = rows.arithmetic, _within(rows, x, mask)
    logweight, *integrands = rows.run(rows.integration.everything, arithmetic.exact(x))
    logweight = logweight if taper is None else logweight + taper
    peak = np.where(mask, rows.least_log(logweight, x.shape[1]), -np.inf).max(axis=1)
    terms = rows.terms(logweight, integrands, np.where(np.isfinite(peak), peak, 0.0), x.shape[1])
    levels = as_floats(stack(arithmetic, [logweight], x.shape)[0][0])
    if terms.values.dtype == object:  # in floats, a weight of zero may be an overflow in disguise
        mask = mask & (levels != -np.inf)
    terms.valid[:, ~mask] = True
    for part in (terms.values, terms.errors, terms.sizes):
        part[:, ~mask] = 0
    sizes = terms.sizes.sum(axis=-1)
    summation = 8 * 2.0**-53 * sizes if terms.values.dtype == float else 2.0 ** -(arithmetic.bits + 8) * sizes
    errors = terms.errors.sum(axis=-1) + summation + x.shape[1] * terms.beside_gaps(ends=False)
    # Where the weight is known, a term that is not may be a pole, however small its neighbours are.
    errors[(~terms.valid & terms.valid[0]).any(axis=-1)] = np.inf
    return Partial(peak, terms.values.sum(axis=-1), errors, sizes), terms.sizes[..., -8:].sum(axis=-1)


def _directly(rows: Rows, first: np.ndarray, direction: int, count: np.ndarray) -> tuple[Partial, np.ndarray]:
    """The sum of `count` terms from `first`, and the rows for which that takes too long."""
    result, bits = Partial.empty(rows), rows.arithmetic.bits
    needed = count.copy()
    if count.max() > 128:
        levels = heights(rows.rough(), first[:, None] + direction * _PROBES, count[:, None] > _PROBES)
        levels += np.log1p(_PROBES)
        counts = levels >= levels.max(axis=1, keepdims=True) - 0.7 * bits - 12
        # A narrow peak between two probes shows only as a rise, however low.
        counts[:, 1:] |= (levels[:, 1:] > levels[:, :-1] + 2) & (levels[:, :-1] > -np.inf)
        needed = np.minimum(count, 2 + 1.4 * (_PROBES * counts).max(axis=1))
    long = needed > LONGEST_DIRECT
    (active,), start = np.nonzero(~long & (count > 0)), 0
    stop = int(max(needed[active].max(initial=0), FIRST_TERMS))
    while len(active):
        offsets = np.arange(start, min(stop, count[active].max()))
        x, mask = first[active, None] + direction * offsets, offsets < count[active, None]
        block, last = _block(rows[active], x, mask)
        result.add(active, block, rows.arithmetic)
        rest = stop * last * np.nan_to_num(np.exp(block.peak - result.peak[active])) * (count[active] > stop)
        going = (rest > 2.0 ** -(bits + 4) * result.sizes[:, active]).any(axis=0)
        result.errors[:, active[~going]] += rest[:, ~going]
        active, start, stop = active[going], stop, 2 * stop
        if start > LONGEST_DIRECT:
            long[active] = True
            break
    return result, long


def _smoothly(rows: Rows, first: np.ndarray, direction: int, count: np.ndarray) -> Partial:
    arithmetic = rows.arithmetic
    call, exact = arithmetic.call, arithmetic.exact
    width = 0.25 * np.sqrt(arithmetic.bits + 8) + 0.5
    flank = int(width * np.sqrt(1.5 * (arithmetic.bits + 8))) + 1
    margin = 48  # terms kept whole, among which a model may have special values

    def share(inward: Any, side: int) -> Any:
        """The log of the middle's share (side = -1), or the end's, at a distance `inward` from the cell's end."""
        z = (inward - arithmetic.number(flank)) * exact(side / (width * np.sqrt(2)))
        return call("log", call("erfc", z) * arithmetic.number(Fraction(1, 2)))

    def taper(cells: Cells, x: Any) -> Any:
        total = arithmetic.number(0)
        for end, sign in zip(cells.bounds[..., None], (1, -1), strict=True):
            finite = np.isfinite(end)
            inward = (x - exact(np.where(finite, end, 0.0))) * arithmetic.number(sign)
            total = total + call("where", exact(finite), share(inward, -1), arithmetic.number(0))
        return total

    last = first + direction * (count - 1)
    ends = np.sort([first + direction * margin, last - direction * margin], axis=0)[..., None]
    cells = Cells(rows, (arithmetic.split(exact(ends))[0], np.zeros(ends.shape)), taper)
    bulk = locate(cells)
    result = integrate_cells(cells, bulk)
    x, log_slope = (
        as_floats(stack(arithmetic, [part], (len(rows), 1))[0]) for part in cells.place(exact(bulk.centre[:, None]))
    )
    narrow = (bulk.width * np.exp(log_slope.ravel()) < width) & (abs(ends - x).min(axis=0).ravel() > 2 * flank)
    result.peak[narrow | ~np.isnan(bulk.valley)] = np.nan
    offsets = np.arange(margin + 2 * flank)
    for end, sign in ((first, direction), (last, -direction)):
        (index,) = np.nonzero(np.isfinite(end))
        if len(index):
            x = end[index, None] + sign * offsets
            block, _ = _block(rows[index], x, np.ones(x.shape, dtype=bool), share(exact(offsets - margin), 1))
            result.add(index, block, arithmetic)
    return result


def runs(rows: Rows) -> list[tuple[np.ndarray, int, np.ndarray]]:
    """Each row's integers as an upward and a downward run: the first, the direction and how many."""
    low, high = ends_of(rows)
    start = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high + 1, 0.0))
    return [(start, 1, high - start + 1), (start - 1, -1, start - low)]


def _smooth_runs(rows: Rows) -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
    """The runs, started afresh at each break that their first terms do not reach."""
    breaks = as_floats(stack(rows.arithmetic, rows.run(rows.integration.ends), (len(rows), 1))[0])[2:, :, 0]
    for first, direction, count in runs(rows):
        offsets = np.ceil(direction * (breaks - first))
        offsets = np.where((offsets > FIRST_TERMS - 8) & (offsets < count), offsets, count)
        for start, stop in pairwise([np.zeros(len(rows)), *np.sort(offsets, axis=0), count]):
            yield first + direction * start, direction, np.where(start < stop, stop - start, 0)


def sum_rows(rows: Rows) -> Partial:
    result = Partial.empty(rows)
    for first, direction, count in _smooth_runs(rows):
        (index,) = np.nonzero(count > 0)
        if not len(index):
            continue
        part, long = _directly(rows[index], first[index], direction, count[index])
        result.add(index[~long], part[~long], rows.arithmetic)
        if long.any():
            index = index[long]
            part = _smoothly(rows[index], first[index], direction, count[index])
            if rows.integration.measure.args[1] is not ONE:
                part.peak[:] = np.nan
            result.add(index, part, rows.arithmetic)
    return result

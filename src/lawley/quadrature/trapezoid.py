"""The trapezoid rule after a double-exponential change of variable, refined until two steps agree.

A cell is mapped from v on the whole line, and v = centre + width * sinh(4 sinh(t/4)). The weight then falls doubly
exponentially in t whether its tails are light or heavy and whatever power it has at a finite end.
"""

from typing import Any

import numpy as np

from lawley.program.arithmetic import Bounded
from lawley.quadrature.cells import Cells
from lawley.quadrature.locate import Bulk
from lawley.quadrature.rows import Partial, Terms, as_floats

COARSE = 0.5
REACHES = (6, 22, 40)
MOST_NODES = 2**14
MOST_TERMS = 2**23  # in one pass, which bounds the memory


def stretch(arithmetic: Bounded, bulk: Bulk, t: np.ndarray) -> tuple[Any, Any]:
    """v at each t, and log dv/dt."""
    call, exact = arithmetic.call, arithmetic.exact
    quarter, width = exact(t / 4), exact(bulk.width[:, None])
    inner = arithmetic.number(4) * call("sinh", quarter)
    slope = call("log", call("cosh", inner) * call("cosh", quarter))
    return exact(bulk.centre[:, None]) + width * call("sinh", inner), slope + call("log", width)


def terms_at(cells: Cells, bulk: Bulk, t: np.ndarray) -> Terms:
    v, stretching = stretch(cells.rows.arithmetic, bulk, t)
    x, log_slope = cells.place(v)
    logweight, integrands = cells.evaluate(x, cells.rows.integration.everything)
    return cells.rows.terms(logweight + (log_slope + stretching), integrands, bulk.peak + np.log(bulk.width), len(t))


def extent(cells: Cells, bulk: Bulk) -> tuple[float, float]:
    """The range of t outside which no term of any row counts."""
    tolerance = 2.0 ** -(cells.rows.arithmetic.bits + 8)
    for reach in REACHES:
        t = np.arange(-reach, reach + COARSE, COARSE)
        terms = terms_at(cells, bulk, t)
        counts = (terms.sizes > tolerance * terms.sizes.sum(axis=-1, keepdims=True)) & (terms.sizes > terms.errors)
        (places,) = np.nonzero(counts.any(axis=(0, 1)) | (t == 0))
        if places[0] > 0 and places[-1] < len(t) - 1:
            break
    return t[places[0]] - COARSE, t[places[-1]] + COARSE


def integrate_cells(cells: Cells, bulk: Bulk) -> Partial:
    result = Partial.empty(cells.rows)
    (active,) = np.nonzero(bulk.peak > -np.inf)
    if not len(active):
        return result
    arithmetic = cells.rows.arithmetic
    accurate = np.array([True, *cells.rows.integration.accurate])
    start, stop = extent(cells[active], bulk[active])
    result.peak[active] = (bulk.peak + np.log(bulk.width))[active]
    step = COARSE / (2 if arithmetic.bits < 20 else 4 if arithmetic.bits < 40 else 8)
    t = np.arange(start, stop + step, step)
    terms = terms_at(cells[active], bulk[active], t)
    previous, sums = terms.values[..., ::2].sum(axis=-1) * (2 * step), terms.values.sum(axis=-1) * step
    rounding, sizes = terms.errors.sum(axis=-1) * step, terms.sizes.sum(axis=-1) * step
    while True:
        missing = terms.beside_gaps(ends=True)
        missing[~terms.valid.any(axis=-1)] = np.inf
        change = abs(as_floats(sums - previous))
        summation = 8 * 2.0**-53 * sizes if sums.dtype == float else 2.0 ** -(arithmetic.bits + 8) * sizes
        result.sums[:, active], result.sizes[:, active] = sums, sizes
        result.errors[:, active] = change + rounding + missing + summation
        arithmetic.diverged |= bool(np.any((missing > 0.05 * sizes) & (missing < np.inf) & (sizes > 1e3 * rounding)))
        going = (change > 2.0**-arithmetic.bits * sizes + rounding + missing)[accurate].any(axis=0)
        nodes = (stop - start) / step
        if not going.any() or nodes > min(MOST_NODES, 2 ** (arithmetic.bits // 2), MOST_TERMS / sums[:, going].size):
            return result
        active, previous, rounding, sizes = active[going], sums[:, going], rounding[:, going], sizes[:, going]
        terms = terms_at(cells[active], bulk[active], np.arange(start + step / 2, stop, step))
        step /= 2
        sums = previous / 2 + terms.values.sum(axis=-1) * step
        rounding, sizes = rounding / 2 + terms.errors.sum(axis=-1) * step, sizes / 2 + terms.sizes.sum(axis=-1) * step

"""Where a weight's bulk is and how wide, so that the nodes suit the density and its units do not matter."""

from dataclasses import dataclass

import numpy as np

from lawley.quadrature.cells import Cells

_OUTWARD = np.concatenate([2.0 ** np.arange(-1, 12), 2.0 ** np.arange(13, 64, 5), 2.0 ** np.arange(90, 1000, 130)])
_GRID = np.concatenate([-_OUTWARD[::-1], [0.0], _OUTWARD]) + 0.0703125  # off the round numbers, where 0/0 is likely
_ZOOM = np.linspace(0, 1, 17)
_WIDTHS = 2.0 ** np.concatenate([np.arange(0, 12), np.arange(12, 1000, 24)])
MOST_ZOOMS = 80
DEEP = 16


@dataclass(frozen=True)
class Bulk:
    """For each cell: the v at which the weight is greatest, the log weight there, and the scale on which it falls.

    `valley` is a v between that peak and another which the rule could overlook, or NaN.
    """

    centre: np.ndarray
    peak: np.ndarray
    width: np.ndarray
    valley: np.ndarray

    def __getitem__(self, index: np.ndarray | slice) -> "Bulk":
        return Bulk(self.centre[index], self.peak[index], self.width[index], self.valley[index])


def _heights(cells: Cells, v: np.ndarray) -> np.ndarray:
    logweight = cells.logweight(cells.rows.arithmetic.exact(v))
    return cells.rows.least_log(logweight, v.shape[1])


def _scan(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """A first grid. Only on the whole line can the bulk be beyond |v| = 2048."""
    grid = _GRID if np.isinf(cells.bounds).all(axis=0).any() else _GRID[abs(_GRID) < 3000]
    v = np.broadcast_to(grid, (len(cells), len(grid)))
    return v, _heights(cells, v)


def _valleys(v: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The deepest point of each row that has higher ground on both sides, if it is far below the highest."""
    walls = np.minimum(np.maximum.accumulate(heights, axis=1), np.maximum.accumulate(heights[:, ::-1], axis=1)[:, ::-1])
    deep = (walls - heights > 2 + 1e-3 * abs(heights)) & (heights < heights.max(axis=1, keepdims=True) - DEEP)
    best = np.where(deep, walls, -np.inf).argmax(axis=1)
    lowest = np.where(deep & (walls == walls[np.arange(len(v)), best, None]), heights, np.inf).argmin(axis=1)
    return np.where(deep.any(axis=1), v[np.arange(len(v)), lowest], np.nan)


def locate(cells: Cells) -> Bulk:
    """Zoom in on the highest point of a grid until its neighbours are nearly as high."""
    cells = cells.rough()
    centre, peak, width = np.zeros(len(cells)), np.zeros(len(cells)), np.ones(len(cells))
    flat, valley = np.zeros(len(cells), dtype=bool), np.full(len(cells), np.nan)
    active = np.arange(len(cells))
    v, heights = _scan(cells)
    for _ in range(MOST_ZOOMS):
        each, best = np.arange(len(active)), heights.argmax(axis=1)
        valley[active] = np.where(np.isnan(valley[active]), _valleys(v, heights), valley[active])
        left, right = np.maximum(best - 1, 0), np.minimum(best + 1, v.shape[1] - 1)
        low, high = v[each, left], v[each, right]
        centre[active], peak[active] = v[each, best], heights[each, best]
        drop = peak[active] - np.minimum(heights[each, left], heights[each, right])
        width[active] = (high - low) / 2 / np.sqrt(2 * np.clip(drop, 0.02, 2.0))
        flat[active] = drop < 0.02
        going = (drop > 2) & (high - low > 64 * np.spacing(abs(centre[active])))
        if not going.any():
            break
        active, v = active[going], low[going, None] + (high - low)[going, None] * _ZOOM
        heights = _heights(cells[active], v)
    while flat.any():  # the grid was finer than the bulk: look outward for where the weight falls
        (active,) = np.nonzero(flat)
        steps = width[active, None] * _WIDTHS
        heights = _heights(cells[active], centre[active, None] + np.hstack([-steps, steps]))
        level = np.minimum(*np.hsplit(heights, 2)) > peak[active, None] - 1
        last = np.maximum(np.logical_and.accumulate(level, axis=1).sum(axis=1) - 1, 0)
        width[active] = steps[np.arange(len(active)), last]
        flat[active] = (last > 10) & (last < len(_WIDTHS) - 1)
    return Bulk(centre, peak, width, valley)

"""The intervals on which an integrand is smooth, and the map of each from the whole line."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lawley.program.arithmetic import Bounded
from lawley.program.graph import ONE
from lawley.program.steps import Program
from lawley.quadrature.rows import Column, Rows, as_floats, stack

FAR = 1e3


@dataclass(frozen=True)
class Cells:
    """One interval in each row. `ends` has the shape (2, rows, 1); `taper` adds to the log weight."""

    rows: Rows
    ends: Column
    taper: Callable[[Cells, Any], Any] | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Cells:
        return Cells(self.rows[index], (self.ends[0][:, index], self.ends[1][:, index]), self.taper)

    def rough(self) -> Cells:
        return replace(self, rows=self.rows.rough())

    @property
    def bounds(self) -> np.ndarray:
        """The ends as floats, in the shape (2, rows)."""
        return as_floats(self.ends[0][..., 0])

    def place(self, v: Any) -> tuple[Any, Any]:
        """The point x for each v on the whole line, and log dx/dv: the identity, an exponential or a logistic."""
        arithmetic = self.rows.arithmetic
        finite = np.isfinite(self.bounds)[..., None]
        if not finite.any():
            return v, arithmetic.number(0)
        values, errors = (np.where(finite, part, 0.0) for part in self.ends)
        low, high = arithmetic.join(values[0], errors[0]), arithmetic.join(values[1], errors[1])
        distance = arithmetic.call("exp", v)
        both, neither = finite[0] & finite[1], ~(finite[0] | finite[1])
        x, log_slope = v, arithmetic.number(0)
        if not (both | neither).all():
            half_line = low + high + arithmetic.exact(np.where(finite[0], 1.0, -1.0)) * distance
            x, log_slope = _choose(arithmetic, ~neither, (half_line, v), (x, log_slope))
        if both.any():
            whole = arithmetic.number(1) + distance
            slope = arithmetic.call("log", (high - low) / whole * (distance / whole))
            x, log_slope = _choose(arithmetic, both, ((low + high * distance) / whole, slope), (x, log_slope))
        return x, log_slope

    def evaluate(self, x: Any, program: Program) -> tuple[Any, list[Any]]:
        """The log weight at x, and the program's other outputs."""
        logweight, *others = self.rows.run(program, x)
        return logweight + self.taper(self, x) if self.taper else logweight, others

    def logweight(self, v: Any) -> Any:
        """The log weight with respect to v."""
        x, log_slope = self.place(v)
        return self.evaluate(x, self.rows.integration.weight)[0] + log_slope


def _choose(arithmetic: Bounded, mask: np.ndarray, then: tuple, otherwise: tuple) -> tuple:
    if mask.all():
        return then
    return tuple(arithmetic.call("where", arithmetic.exact(mask), *pair) for pair in zip(then, otherwise, strict=True))


def split(rows: Rows) -> tuple[Cells, np.ndarray]:
    """The cells between the breaks that lie in the support, and the row that each belongs to."""
    arithmetic = rows.arithmetic
    values, errors = stack(arithmetic, [*rows.run(rows.integration.ends), arithmetic.number(0)], (len(rows), 1))
    points = as_floats(values).copy()
    low, high = points[0].copy(), points[1].copy()
    points[~((points >= low) & (points <= high))] = np.nan
    # Seen from a distant end, a bulk near the origin is too narrow to resolve: zero is then a break too.
    points[-1][~np.any((abs(points) > FAR) & np.isfinite(points), axis=0)] = np.nan
    order = np.argsort(points, axis=0)
    points, values, errors = (np.take_along_axis(part, order, axis=0)[..., 0] for part in (points, values, errors))
    owner, place = np.nonzero((points[:-1] < points[1:]).T)
    pairs = np.stack([place, place + 1]), owner
    cells = Cells(rows[owner], (values[pairs][..., None], errors[pairs][..., None]))
    if rows.integration.measure.args[1] is ONE or not len(cells):
        return cells, owner
    low, high = cells.bounds
    middle = np.where(np.isfinite(low), np.where(np.isfinite(high), low / 2 + high / 2, low + 1 + abs(low)), 0.37)
    middle = np.where(np.isfinite(high) & ~np.isfinite(low), high - 1 - abs(high), middle)
    truth = cells.rows.run(rows.integration.inside, arithmetic.exact(middle[:, None]))
    keep = as_floats(stack(arithmetic, truth, (len(cells), 1))[0])[0, :, 0] > 0
    return cells[keep], owner[keep]

"""Following the equations for orthogonal parameters numerically."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lawley.errors import ConvergenceError, DomainError, LawleyError
from lawley.formula.domain import as_array, by_name, point_text
from lawley.formula.formula import Formula

MOST_STEPS = 300
TOLERANCE = 1e-11


def follow(
    slope: Formula, interest: Sequence[str], nuisance: Sequence[str], psi_values: Any, start: Mapping[Any, Any]
) -> np.ndarray:
    """Several interest parameters move along straight lines, since their equations are compatible."""
    point = {name: as_array(name, value) for name, value in by_name(start, {}).items()}
    if missing := [name for name in (*interest, *nuisance) if name not in point or point[name].ndim]:
        raise DomainError(f"The start of a path needs one value of {' and of '.join(missing)}.")
    slope(point)  # refuses a start outside the ranges
    targets, count = as_array("psi_values", psi_values), len(interest)
    if (count > 1 and targets.shape[-1:] != (count,)) or targets.ndim > 1 + (count > 1):
        raise DomainError(f"psi_values must list values of ({', '.join(interest)}), and has the shape {targets.shape}.")
    targets = targets.reshape(-1, count)
    slope.domain.check({name: targets[:, place] for place, name in enumerate(interest)})
    variances = tuple(a for a, _ in slope.scales[::count])
    spread = np.sqrt(replace(slope, shape=(len(nuisance),), reading=variances, computing=(), scales=())(point))
    origin = np.array([point[name] for name in interest])
    rows = np.tile([point[name] for name in nuisance], (len(targets), 1))
    moves = targets - origin
    rays = [moves[:, 0] > 0, moves[:, 0] < 0] if count == 1 else list(np.diag(moves.any(axis=1)))
    for ray in filter(np.any, rays):
        lengths = np.linalg.norm(moves[ray], axis=1)
        curve = _Curve(slope, point, interest, nuisance, moves[ray][lengths.argmax()])
        rows[ray] = curve.at(lengths / lengths.max(), spread)
    return rows


class _Curve:
    """The nuisance parameters, as the interest makes the share t of a move."""

    def __init__(
        self, slope: Formula, start: dict[str, Any], interest: Sequence[str], nuisance: Sequence[str], move: np.ndarray
    ) -> None:
        self._slope, self._start, self._interest, self._nuisance, self._move = slope, start, interest, nuisance, move

    def _point(self, t: float, values: np.ndarray) -> dict[str, Any]:
        psi = {name: self._start[name] + t * step for name, step in zip(self._interest, self._move, strict=True)}
        return self._start | psi | dict(zip(self._nuisance, values, strict=True))

    def _rate(self, t: float, values: np.ndarray) -> np.ndarray:
        try:
            return self._slope(self._point(t, values)).reshape(len(values), -1) @ self._move
        except LawleyError:  # a trial step may leave the ranges; NaN makes the solver shorten it
            return np.full(len(values), np.nan)

    def at(self, shares: np.ndarray, spread: np.ndarray) -> np.ndarray:
        from scipy.integrate import DOP853  # slow to import, and most derivations follow no path

        first = np.array([self._start[name] for name in self._nuisance])
        rows = np.empty((len(shares), len(first)))
        with np.errstate(all="ignore"):
            solver = DOP853(self._rate, 0.0, first, 1.0, rtol=TOLERANCE, atol=1e-15 * spread, first_step=0.25)
            for _ in range(MOST_STEPS):
                solver.step()
                if solver.status == "failed":
                    break
                inside = (solver.t_old < shares) & (shares < solver.t)
                if inside.any():
                    rows[inside] = solver.dense_output()(shares[inside]).T
                rows[shares == solver.t] = solver.y
                if solver.status == "finished" and np.isfinite(rows).all():
                    return rows
                if solver.status == "finished" or solver.step_size < 1e-12 * solver.t:
                    break
        raise ConvergenceError(
            f"The path cannot be followed beyond {point_text(self._point(solver.t, solver.y))}: it leaves the "
            "parameters' ranges there, or turns too sharply. Ask for values nearer the start."
        )

"""Likelihood times prior as exp(h), in coordinates z with no ends.

z is a log beside one end of a range, and a logit between two. h takes in the Jacobian, so the integral of exp(h) over z
is that of likelihood times prior over the coefficients.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement, product
from math import comb, prod
from typing import Any

import numpy as np
import sympy
from numpy.polynomial import Polynomial
from scipy.linalg import qr

from lawley.inference.likelihood import Likelihood
from lawley.inference.newton import Chart, Local, climb
from lawley.inference.prior import derivatives

Table = dict[tuple[int, ...], float]  # derivatives, by sorted index


class Posterior:
    """The coefficients at the places in `held` stay at their values. The others are integrated over."""

    def __init__(self, likelihood: Likelihood, log_prior: sympy.Expr, held: Mapping[int, float] | None = None) -> None:
        self.likelihood, self.log_prior, self.held = likelihood, log_prior, dict(held or {})
        basis = likelihood.design.basis
        size, rows = len(basis), basis[list(self.held)]
        order = qr(rows, pivoting=True, mode="r")[1] if self.held else np.arange(size)
        solved, self._free = order[: len(rows)], np.sort(order[len(rows) :])
        self._origin, self._tangent = np.zeros(size), np.eye(size)[:, self._free]
        self._origin[solved] = np.linalg.solve(rows[:, solved], list(self.held.values()))
        self._tangent[solved] = -np.linalg.solve(rows[:, solved], rows[:, self._free])
        self._log_volume = np.linalg.slogdet(basis)[1] - np.linalg.slogdet(rows[:, solved])[1]
        self.loadings = basis @ self._tangent  # of the coefficients on the coordinates, before the chart
        self.chart = Chart(likelihood.bounds[self._free])

    def __len__(self) -> int:
        return len(self._free)

    def point(self, z: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self._origin + self._tangent @ self.chart.unfold(z)[0]

    def coefficients(self, z: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self.likelihood.design.coefficients(self.point(z))

    def coordinates(self, point: np.ndarray) -> np.ndarray:
        return self.chart.free(point[self._free])

    def local(self, z: np.ndarray, near: Local | None = None) -> Local:
        with np.errstate(all="ignore"):
            (_, slope, bend), (value, gradient, hessian) = self.chart.unfold(z), self._tensors(self.likelihood, z, 2)
            turn = bend / slope  # the derivative of the log Jacobian
            own = gradient * bend - np.where(self.chart.bounded, (1 - turn**2) / 2, 0)
            value = float(value + np.log(abs(slope)).sum() + self._log_volume)
            return Local(z, value, gradient * slope + turn, -hessian * slope * slope[:, None] - np.diag(own))

    def mode(self, start: np.ndarray) -> Local | None:
        """The peak of h that a point leads to, if there is one."""

        def is_rounding(here: Local, is_flat: bool) -> bool:
            return is_flat and self.likelihood.is_noisy(self.point(here.at))

        with np.errstate(all="ignore"):
            if not (first := self.local(self.coordinates(start))).is_finite:
                return None
            found = climb(self.local, first, self.chart.bounded, is_rounding)
        if found.outcome != "maximum":
            return None
        return last if (last := self.local(found.end.at + found.step)).is_finite else found.end

    def exponent(self, z: np.ndarray, order: int) -> Table:
        """The derivatives of h, from the first up to an order."""
        likelihood, point = self.likelihood, self.point(z)
        with np.errstate(all="ignore"):
            parts = likelihood.row.tracked(order, [*likelihood.design.predictors(point), *likelihood.columns])
        # High derivatives cancel badly beside a removable singularity, such as the GEV's at a shape of 0.
        own = [part for index, part in zip(likelihood.row.indices(order), parts, strict=True) if len(set(index)) == 1]
        if any(np.mean(part.error) > 1e-6 * np.mean(part.size) > 0 for part in own):
            likelihood = replace(likelihood, careful=True)
        table, (_, slope, bend) = self._charted(self._tensors(likelihood, z, order), z), self.chart.unfold(z)
        for place in np.flatnonzero(self.chart.bounded).tolist():
            term = Polynomial([0, 1])
            for rank in range(1, order + 1):
                table[(place,) * rank] += term(bend[place] / slope[place])
                term = _derivative(term)
        return table

    def function(self, g: sympy.Expr, z: np.ndarray, order: int) -> Table:
        """The derivatives of a function of the coefficients, from the first up to an order."""
        return self._charted(self._of_coefficients(g, z, order), z)

    def _of_coefficients(self, function: sympy.Expr, z: np.ndarray, order: int) -> list[np.ndarray]:
        tensors = derivatives(function, self.likelihood.design.names, self.coefficients(z), order)
        return [_along(tensor, self.loadings) for tensor in tensors]

    def _tensors(self, likelihood: Likelihood, z: np.ndarray, order: int) -> list[Any]:
        pairs = zip(
            likelihood.derivatives(self.point(z), order), self._of_coefficients(self.log_prior, z, order), strict=True
        )
        return [(_along(own, self._tangent) if self.held else own) + prior for own, prior in pairs]

    def _charted(self, tensors: Sequence[np.ndarray], z: np.ndarray) -> Table:
        """Faa di Bruno's formula, which is one sum for each coordinate since each is mapped on its own."""
        order, (_, slope, bend) = len(tensors) - 1, self.chart.unfold(z)
        bells = {
            place: _bell(slope[place], bend[place], order) for place in np.flatnonzero(self.chart.bounded).tolist()
        }
        table: Table = {}
        for rank in range(1, order + 1):
            for index in combinations_with_replacement(range(len(z)), rank):
                ways = [
                    [((place,) * k, bells[place][count, k]) for k in range(1, count + 1)]
                    if place in bells
                    else [((place,) * count, 1.0)]
                    for place, count in Counter(index).items()
                ]
                total = 0.0
                for way in product(*ways):
                    inner = tuple(place for part, _ in way for place in part)
                    total += tensors[len(inner)][inner] * prod(weight for _, weight in way)
                table[index] = float(total)
        return table


def _along(tensor: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    for _ in range(np.ndim(tensor)):
        tensor = np.tensordot(tensor, matrix, (0, 0))
    return tensor


def _derivative(term: Polynomial) -> Polynomial:
    """d/dz of a polynomial in u = bend/slope, for which du/dz = (u^2 - 1)/2 under both the log and the logit."""
    return term.deriv() * Polynomial([-0.5, 0, 0.5])


def _bell(slope: float, bend: float, order: int) -> np.ndarray:
    """The weight of a function's k-th derivative in the parameter in its m-th in z, at [m, k]."""
    rates, term = [], Polynomial([1])
    for _ in range(order):
        rates.append(slope * term(bend / slope))
        term = term * Polynomial([0, 1]) + _derivative(term)
    table = np.zeros((order + 1, order + 1))
    table[0, 0] = 1
    for m in range(1, order + 1):
        table[m, 1:] = sum(comb(m - 1, j) * rates[j] * table[m - 1 - j, :-1] for j in range(m))
    return table

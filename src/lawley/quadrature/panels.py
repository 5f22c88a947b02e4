"""A distribution function as a polynomial on each of some panels, for a density or for a mass function.

A panel is sampled at 16 nodes. With s running from -1 to 1 across it, its polynomial C has C(-1) = 0 and, at each
node, C'(s) in proportion to the density there; or, on the integers, C(s + h) - C(s) equal to the mass, h being one
step. Panels are halved until the last terms of C are negligible. Integer panels have a power of two as their length
and integers as their nodes, so the shortest, of 16, are exact, and the longest reach a heavy tail in a few steps.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from math import factorial

import numpy as np
from numpy.polynomial import chebyshev

NODES = 16
TOLERANCE = 1e-7  # on the distribution function as a whole
PANEL_TOLERANCE = 2e-10
MOST_ROUNDS = 70
MOST_PANELS = 1500  # in a row

# The log density and its error at some nodes, of the shape (panels, NODES), on the given pieces.
LogDensity = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_LOBATTO = (1 - np.cos(np.linspace(0, np.pi, NODES))) / 2
_TO_POWERS = np.array([np.pad(chebyshev.cheb2poly(row), (0, NODES - k)) for k, row in enumerate(np.eye(NODES + 1))])


@cache
def _rule(count: float) -> tuple[np.ndarray, np.ndarray]:
    """The nodes as shares of a panel of `count` integers (0 for an interval), and the matrix from values to C."""
    shares, step, order = _LOBATTO, 0.0, np.arange(NODES)
    if count:
        shares, step = np.clip(np.round(_LOBATTO * (count - 1)), order, count - NODES + order) / count, 2 / count
    basis = np.eye(NODES + 1)
    # The difference quotient is summed from Taylor's series, since a step of 2^-60 would cancel to nothing.
    quotient = sum(
        chebyshev.chebval(2 * shares - 1, chebyshev.chebder(basis, m)) * step ** (m - 1) / factorial(m)
        for m in range(1, NODES + 1)
    )
    return shares, np.linalg.inv(np.column_stack([quotient, chebyshev.chebval(-1.0, basis)]))[:NODES] / 2


@dataclass(frozen=True)
class Panels:
    """Each lies on one `piece` of a row's support. `series` is C in Chebyshev polynomials."""

    piece: np.ndarray
    start: np.ndarray
    length: np.ndarray
    logs: np.ndarray
    series: np.ndarray
    rounding: np.ndarray
    truncation: np.ndarray

    def __getitem__(self, index: np.ndarray) -> Panels:
        return Panels(*(getattr(self, part.name)[index] for part in fields(self)))

    def merged(self, other: Panels) -> Panels:
        """Both, in order along each piece."""
        both = Panels(*(np.concatenate([getattr(self, part.name), getattr(other, part.name)]) for part in fields(self)))
        return both[np.lexsort((both.start, both.piece))]

    @property
    def mass(self) -> np.ndarray:
        return np.maximum(self.series.sum(axis=1), 0)


def _sampled(density: LogDensity, piece: np.ndarray, start: np.ndarray, length: np.ndarray, integer: bool) -> Panels:
    counts = length if integer else np.zeros(len(length))
    groups = [(counts == count, *_rule(count)) for count in np.unique(counts)]
    nodes, series = np.empty((len(piece), NODES)), np.empty((len(piece), NODES + 1))
    for members, shares, _ in groups:
        nodes[members] = start[members, None] + length[members, None] * shares
    logs, errors = density(piece, nodes)
    # What cannot be computed counts as 0. If that was wrong, the total falls short of 1.
    valid = np.isfinite(logs) & (errors < 0.5)
    values = np.where(valid, np.exp(np.minimum(logs, 300)), 0) * length[:, None]
    for members, _, matrix in groups:
        series[members] = values[members] @ matrix
    rounding = np.where(valid, values * errors, 0).mean(axis=1)
    truncation = np.where(counts == NODES, 0, 4 * abs(series[:, -3:]).sum(axis=1))
    least = np.where(np.isfinite(logs - errors), logs - errors, -np.inf)
    return Panels(piece, start, length, least, series, rounding, truncation)


def _at_sharp_peaks(panels: Panels) -> np.ndarray:
    """The panels around a node that stands well above its neighbours, however low: a narrow peak may be near."""
    logs = panels.logs[:, :-1].ravel()
    before, after = np.append(-np.inf, logs[:-1]), np.append(logs[1:], -np.inf)
    sharp = ((logs >= before) & (logs >= after) & (logs > np.minimum(before, after) + 1)).reshape(-1, NODES - 1)
    return sharp.any(axis=1) | np.append(sharp[1:, 0], False)


def tabulate(
    density: LogDensity, owner: np.ndarray, count: int, first: tuple[np.ndarray, ...], *, integer: bool
) -> tuple[Panels, np.ndarray, np.ndarray]:
    """Panels for `count` rows, from the `first` ones' pieces, starts and lengths; `owner` is each piece's row.

    Also returns each row's total mass, and whether its distribution function is good to TOLERANCE.
    """
    panels = _sampled(density, first[0], first[1], first[2], integer)
    for _ in range(MOST_ROUNDS):
        row = owner[panels.piece]
        halve = panels.truncation > PANEL_TOLERANCE + 8 * panels.rounding
        mass, doubt, open_panels = (
            np.bincount(row, part, count) for part in (panels.mass, panels.rounding + panels.truncation, halve)
        )
        good = abs(mass - 1) + doubt < TOLERANCE
        searching = (open_panels == 0) & ~good & (doubt < TOLERANCE)
        if searching.any():
            halve |= searching[row] & _at_sharp_peaks(panels)
        halve &= (np.bincount(row, minlength=count) < MOST_PANELS)[row] & (panels.length > NODES * integer)
        if not halve.any():
            return panels, mass, good
        old = panels[halve]
        starts, lengths = np.concatenate([old.start, old.start + old.length / 2]), np.tile(old.length / 2, 2)
        previous, panels = (
            panels,
            panels[~halve].merged(_sampled(density, np.tile(old.piece, 2), starts, lengths, integer)),
        )
    return previous, mass, good


class Quantiles:
    """The inverse of the tabulated distribution functions."""

    def __init__(self, panels: Panels, owner: np.ndarray, count: int, *, integer: bool) -> None:
        self._panels = panels = panels[panels.mass > 1e-17]
        self._integer, row = integer, owner[panels.piece]
        self._powers, self._mass = (panels.series @ _TO_POWERS).T.copy(), panels.mass
        # The rows lie end to end, each of mass 1, so that one search serves them all.
        self._edges = np.append(0, np.cumsum(self._mass / np.bincount(row, self._mass, count)[row]))
        self._first = np.searchsorted(row, np.arange(count + 1))

    def __call__(self, row: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The piece, and the place on it, at which each row's distribution function reaches its level."""
        first, last = self._first[row], self._first[row + 1] - 1
        target = self._edges[first] + levels
        index = np.clip(np.searchsorted(self._edges, target, side="right") - 1, first, last)
        share = np.clip((target - self._edges[index]) / (self._edges[index + 1] - self._edges[index] + 1e-300), 0, 1)
        powers, length = self._powers[:, index], self._panels.length[index]
        powers[0] -= share * self._mass[index]
        offset = _whole_root(powers, length) if self._integer else (_root(powers, 2 * share - 1) + 1) / 2 * length
        return self._panels.piece[index], self._panels.start[index] + offset


def _value(powers: np.ndarray, s: np.ndarray) -> np.ndarray:
    value = powers[-1].copy()
    for coefficient in powers[-2::-1]:
        value *= s
        value += coefficient
    return value


def _whole_root(powers: np.ndarray, length: np.ndarray) -> np.ndarray:
    """The greatest whole offset at which each polynomial is not yet positive, by bisection."""
    result, active = np.zeros(len(length)), np.arange(len(length))
    step = length / 2
    while len(active):
        trial = result[active] + step
        result[active] += step * (_value(powers, 2 * trial / length - 1) <= 0)
        step = step / 2
        if not (going := step >= 1).all():
            active, powers, length, step = active[going], powers[:, going], length[going], step[going]
    return result


def _root(powers: np.ndarray, s: np.ndarray) -> np.ndarray:
    """Each polynomial's root in [-1, 1] by Newton's method, kept inside a bracket that also halves if it is slow."""
    result, active = s.copy(), np.arange(len(s))
    slopes, low, high = powers[1:] * np.arange(1, NODES + 1)[:, None], np.full(len(s), -1.0), np.ones(len(s))
    for turn in range(60):
        value = _value(powers, s)
        result[active], going = s, abs(value) > 1e-13
        if not going.any():
            break
        low, high = np.where(value < 0, s, low), np.where(value < 0, high, s)
        newton = s - value / _value(slopes, s)
        s = np.where(going, np.where((low < newton) & (newton < high) & (turn < 12), newton, (low + high) / 2), s)
        if going.mean() < 0.3:
            active, s, low, high = active[going], s[going], low[going], high[going]
            powers, slopes = powers[:, going], slopes[:, going]
    return result

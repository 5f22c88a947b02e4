"""Rules for one stretch of one axis. Each level halves the step, follows the tails further and uses more bits.

So the difference between two levels shows the errors of the step, of truncation and of rounding alike.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import count
from math import comb, log2
from typing import Any, Protocol

from mpmath import mp

from lawley.errors import ConvergenceError
from lawley.precision import working_precision
from lawley.verify.survey import Hill
from lawley.verify.taylor import Number, Undefined, magnitude

MOST_BITS = 8192
_BITS_A_LEVEL = 8
_DIRECT_TERMS = 96
_MOST_TERMS = 4000
_MARGIN = 64  # Gregory's formula is used no nearer than this to a peak or an end, where a summand may change fast


@dataclass
class Site:
    """What was found at a node, with log₂ of the size of each integrand's term there."""

    sizes: list[float]
    content: Any


Nodes = list[tuple[Number, Site]]


class Sampler(Protocol):
    """The axis that a rule belongs to."""

    bits: int
    is_last: bool

    def visit(self, x: Number, slope: Number, bits: int) -> Site: ...

    def negligible(self, site: Site, previous: Site, level: int, margin: float = 0) -> bool: ...


class Rule(Protocol):
    def nodes(self, level: int) -> Nodes: ...


def enough(bits: int, lost: float) -> int:
    """A precision that makes up for lost bits, from few enough choices that constants are seldom recomputed."""
    return bits if lost <= 24 else bits + (1 << max(6, int(min(lost, 2 * MOST_BITS)).bit_length()))


class Trapezoid:
    """The trapezoidal rule after a change of variable that makes the tails fall doubly exponentially."""

    def __init__(self, hill: Hill, sampler: Sampler) -> None:
        self._hill, self._sampler = hill, sampler
        self._sites: dict[float, tuple[Number, Site]] = {}
        self._reach = {1: 0.0, -1: 0.0}

    def nodes(self, level: int) -> Nodes:
        step = 2.0**-level
        found = [self._site(0.0, level)]
        for direction in (1, -1):
            previous, quiet = found[0][1], 0
            for k in count(1):
                try:
                    slope, site = self._site(direction * k * step, level)
                except (Undefined, ConvergenceError):
                    if quiet:
                        break
                    raise
                found.append((slope, site))
                if k * step > self._reach[direction] and self._sampler.negligible(site, previous, level):
                    quiet += 1
                else:
                    quiet, self._reach[direction] = 0, max(self._reach[direction], k * step)
                if quiet == 2:
                    break
                previous = site
        return [(mp.ldexp(slope, -level), site) for slope, site in found]

    def _site(self, t: float, level: int) -> tuple[Number, Site]:
        if t not in self._sites:
            bits = self._sampler.bits + _BITS_A_LEVEL * level
            with working_precision(bits):
                end, gap, slope = self._place(t)
            nearness = max(magnitude(end), magnitude(gap)) - magnitude(min(abs(gap) or slope, slope))
            if nearness > MOST_BITS:
                raise ConvergenceError("an integral diverges, or converges too slowly, at an end of the support")
            bits = enough(bits, max(nearness, min(magnitude(gap), 500)))
            with working_precision(bits):
                end, gap, slope = self._place(t)
                self._sites[t] = slope, self._sampler.visit(end + gap, slope, bits)
        return self._sites[t]

    def _place(self, t: float) -> tuple[Number, Number, Number]:
        hill = self._hill
        # A normal-shaped hill needs no stretching, and is cheapest on nodes that are almost evenly spaced.
        spread = 16 if hill.compact else 2
        rate = mp.mpf(1.25) / spread
        v = rate * t
        if not any(hill.chart.bounded):
            # On the whole line the chart does nothing for an algebraic tail, so it is stretched twice.
            v, rate = 3 * mp.sinh(v / 3), rate * mp.cosh(v / 3)
        if abs(v) > (14 + max(0, -magnitude(hill.width)) if any(hill.chart.bounded) else 1e5):
            raise ConvergenceError("an integral diverges, or converges too slowly, in a tail")
        u = hill.centre + spread * hill.width * mp.sinh(v)
        if any(hill.chart.bounded) and abs(u) > 1e6:
            raise ConvergenceError("an integral diverges, or converges too slowly, in a tail")
        end, gap, slope = hill.chart.place(u)
        return end, gap, slope * spread * hill.width * mp.cosh(v) * rate


class Series:
    """A sum over the integers from `low` to `high`, outwards from the largest term. Without a centre, all of them.

    If the terms fall slowly, long stretches become integrals with Gregory's end corrections. `integral` gives the
    rules for those, and is None for a summand that is not smooth between the integers.
    """

    def __init__(
        self,
        ends: tuple[Number, Number],
        centre: Number | None,
        sampler: Sampler,
        integral: Callable[[Number, Number], list[Trapezoid]] | None = None,
    ) -> None:
        (self._low, self._high), self._centre, self._sampler = ends, centre, sampler
        self._integral = cache(integral) if integral else None
        self._sites: dict[int, Site] = {}
        self._level = 0

    def nodes(self, level: int) -> Nodes:
        if level > self._level and self._sampler.is_last:
            # A sum gains few new terms, so the old ones are found again to show their rounding.
            self._sites, self._level = {}, level
        if self._centre is None:
            return self._terms(range(int(self._low), int(self._high) + 1))
        centre = int(self._centre)
        return self._terms(range(centre, centre + 1)) + self._side(centre, 1, level) + self._side(centre, -1, level)

    def _side(self, centre: int, direction: int, level: int) -> Nodes:
        end = self._high if direction > 0 else self._low
        length = abs(end - centre)
        long = self._integral is not None and length > 4 * _MARGIN
        quiet = 0
        for k in range(1, (_DIRECT_TERMS if long else _MOST_TERMS) + 1):
            x = centre + direction * k
            # Each level takes more terms than the last, or their agreement would say nothing.
            if k > length or quiet == 4 + 2 * level:
                return self._terms(range(centre + direction, x, direction))
            small = self._sampler.negligible(self._site(x), self._site(x - direction), level, log2(k))
            quiet = quiet + 1 if small else 0
        if self._integral is None:
            raise ConvergenceError(f"a sum whose terms are not smooth has not converged after {_MOST_TERMS} of them")
        first = centre + direction * _MARGIN
        found = self._terms(range(centre + direction, first, direction)) + self._correction(first, direction, level)
        last = end
        if mp.isfinite(end):
            last = int(end) - direction * _MARGIN
            found += self._terms(range(int(end), last, -direction)) + self._correction(last, -direction, level)
        rules = self._integral(*sorted([mp.mpf(first), mp.mpf(last)]))
        return found + [node for rule in rules for node in rule.nodes(level)]

    def _correction(self, start: int, direction: int, level: int) -> Nodes:
        weights = enumerate(_gregory(12 + 4 * level))
        return [(mp.mpf(w.numerator) / w.denominator, self._site(start + direction * k)) for k, w in weights]

    def _terms(self, points: range) -> Nodes:
        return [(mp.one, self._site(x)) for x in points]

    def _site(self, x: int) -> Site:
        if x not in self._sites:
            bits = enough(self._sampler.bits + _BITS_A_LEVEL * self._level, x.bit_length())
            with working_precision(bits):
                self._sites[x] = self._sampler.visit(mp.mpf(x), mp.one, bits)
        return self._sites[x]


@cache
def _gregory(terms: int) -> list[Fraction]:
    """Weights of f(0), f(1), … in Σ₀^∞ f − ∫₀^∞ f = (1/log(1 + Δ) − 1/Δ) f(0), cut off after `terms` powers of Δ."""
    series = [Fraction(1)]
    for n in range(1, terms + 1):
        series.append(-sum((series[n - k] * Fraction((-1) ** k, k + 1) for k in range(1, n + 1)), Fraction(0)))
    return [
        sum((series[j + 1] * (-1) ** (j - k) * comb(j, k) for j in range(k, terms)), Fraction(0)) for k in range(terms)
    ]

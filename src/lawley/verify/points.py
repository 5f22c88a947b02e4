"""Generic points at which to check a formula: dyadic, so that a float is exact, and the same on every machine."""

from collections.abc import Iterator, Mapping
from math import ceil, floor, frexp, isfinite, isinf, ldexp
from random import Random
from typing import Any

import sympy
from mpmath import mp

from lawley.density import Range, Ranges
from lawley.errors import DomainError
from lawley.precision import working_precision
from lawley.verify.graph import Reader, name_of
from lawley.verify.integrals import scope_at
from lawley.verify.reference import BITS
from lawley.verify.scope import Scope
from lawley.verify.taylor import Undefined

_ATTEMPTS = 900


class Region:
    """The points inside some ranges at which a condition holds. Later ranges may depend on earlier symbols."""

    def __init__(self, ranges: Ranges, conditions: sympy.Basic) -> None:
        self._read = Reader()
        self._ranges = {symbol.name: extent for symbol, extent in ranges.items()}
        self._symbols = {symbol.name: name_of(symbol) for symbol in ranges}
        self._conditions = self._read(conditions)

    def given(self, at: Mapping[Any, Any]) -> dict[str, float]:
        """A user's values as floats by name."""
        values = {}
        for key, value in at.items():
            name = getattr(key, "name", key)
            if name not in self._ranges:
                takes = ", ".join(self._ranges) or "no symbols"
                raise DomainError(f"at= names {name!r}, but the formula takes {takes}. Remove or rename it.")
            try:
                values[name] = float(value)
            except (TypeError, ValueError, OverflowError):
                values[name] = float("nan")
            if not isfinite(values[name]):
                raise DomainError(f"at= gives {name} the value {value!r}. Give one finite real number for each name.")
        return values

    def is_complete(self, values: Mapping[str, float]) -> bool:
        return len(values) == len(self._ranges)

    def exact(self, point: Mapping[str, float]) -> dict[Any, Any]:
        with working_precision(BITS):
            return {self._symbols[name]: mp.mpf(value) for name, value in point.items()}

    def candidates(self, given: Mapping[str, float], turn: int) -> Iterator[dict[str, float]]:
        """Completions of `given`, moderate ones first. From one `turn` to the next, signs alternate where they can."""
        random = Random(turn)
        for attempt in range(_ATTEMPTS):
            # Each third of the search asks for less: first the signs are given up, then most of the margin.
            stage, tries = divmod(attempt, _ATTEMPTS // 3)
            with working_precision(BITS):
                point = self._draw(given, random, min(tries / 3, 4 + tries / 30), None if stage else turn)
                suits = point is not None and self._is_roomy(point, given, 1 / 16 if stage < 2 else 1 / 1024)
            if point is not None and suits:
                yield point

    def _scope(self, point: Mapping[str, float]) -> Scope:
        return scope_at(self.exact(point), BITS)

    def _draw(
        self, given: Mapping[str, float], random: Random, spread: float, turn: int | None
    ) -> dict[str, float] | None:
        point = dict(given)
        for place, (name, extent) in enumerate(self._ranges.items()):
            try:
                low, high = self._ends(extent, point)
            except Undefined:
                return None
            if not low <= high:
                return None
            if name in given:
                value = given[name]
                above = low < value or (low == value and (extent.low_closed or extent.integer))
                below = value < high or (value == high and (extent.high_closed or extent.integer))
                if not (above and below) or (extent.integer and value != floor(value)):
                    return None
                continue
            is_positive = random.random() < 0.5 if turn is None else (turn + place) % 2 == 0
            if low < 0 < high:
                low, high = (0.0, high) if is_positive else (low, 0.0)
            value = _between(low, high, random, spread, extent.integer)
            if not (low <= value <= high if extent.integer else low < value < high and value not in point.values()):
                return None
            point[name] = value
        return {name: point[name] for name in self._ranges}

    def _ends(self, extent: Range, point: Mapping[str, float]) -> tuple[float, float]:
        scope = self._scope(point)
        return float(scope.value(self._read(extent.low))), float(scope.value(self._read(extent.high)))

    def _is_roomy(self, point: Mapping[str, float], given: Mapping[str, float], margin: float) -> bool:
        """Whether the conditions hold here and a little way off, where integrals would converge only slowly."""
        neighbours = [point]
        for name, value in point.items():
            if name not in given and not self._ranges[name].integer:
                low, high = self._ends(self._ranges[name], point)
                step = margin * max(1, abs(value))
                moved = (max(value - step, (value + low) / 2), min(value + step, (value + high) / 2))
                neighbours += [{**point, name: other} for other in moved]
        try:
            return all(self._scope(neighbour).holds(self._conditions) for neighbour in neighbours)
        except Undefined:
            return False


def _between(low: float, high: float, random: Random, spread: float, integer: bool) -> float:
    # Only random() is promised to repeat across versions of Python.
    share, octaves = random.random(), round(spread * (2 * random.random() - 1))
    if isinf(low) or isinf(high):
        distance = ldexp(3 + 6 * share if integer else 1.125 + 2.25 * share, octaves)
    else:
        distance = ldexp((high - low) * (0.2 + 0.6 * share), -abs(octaves))
        # The middle of a very long range is an extreme point.
        distance = min(distance, ldexp(4 + 8 * share, abs(octaves)))
    from_low = isinf(high) or (not isinf(low) and (abs(low) <= abs(high)) == (octaves <= 0))
    value = low + distance if from_low else high - distance
    if integer:
        return float(ceil(value) if from_low else floor(value))
    # An odd multiple of the unit is never a whole number or a half, where singularities like to be.
    unit = ldexp(1, min(frexp(distance)[1], 2) - 7)
    return (2 * floor(value / unit / 2) + 1) * unit

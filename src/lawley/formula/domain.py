"""The values that a formula is called with: their names, their types, and whether it holds there."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import mpmath
import numpy as np
import sympy

from lawley.density import Ranges
from lawley.errors import DomainError, ParseError
from lawley.language import expression
from lawley.precision import working_precision
from lawley.program.arithmetic import Balls
from lawley.program.graph import Node, call, flatten, restore
from lawley.program.translate import translate
from lawley.quadrature.integrate import approximate, estimate
from lawley.quadrature.points import generic_points


def by_name(mapping: Mapping[Any, Any] | None, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Values given as a mapping, whose keys may be symbols, and as keywords."""
    if mapping is None:
        return dict(keywords)
    if not hasattr(mapping, "keys"):
        raise DomainError(f"Give values by name, as in f(k=2) or f({{'k': 2}}), not as {mapping!r:.40}.")
    return {str(key): mapping[key] for key in mapping.keys()} | dict(keywords)  # noqa: SIM118


def suggestion(name: str, names: Collection[str]) -> str:
    close = difflib.get_close_matches(name, list(names), n=1, cutoff=0.5)
    if close:
        return f"Did you mean {close[0]}?"
    return f"The names are {', '.join(names)}." if names else "There are none."


def point_text(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {float(value):.10g}" for name, value in values.items())


def as_array(name: str, value: Any) -> np.ndarray:
    try:
        if np.iscomplexobj(value) or value is None:
            raise TypeError
        return np.asarray(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise DomainError(f"{name} must be a real number or an array of them, not {value!r:.60}.") from None


def exact_value(value: Any, names: Sequence[str], what: str) -> sympy.Expr:
    if isinstance(value, mpmath.mpf) and mpmath.isfinite(value):
        return sympy.Rational(*mpmath.libmp.to_rational(value._mpf_))
    result = expression(
        value.item() if isinstance(value, np.generic | np.ndarray) and value.size == 1 else value, names, what=what
    )
    if result.has(sympy.oo, -sympy.oo) and not result.free_symbols:
        raise ParseError(f"{what} must be finite.")
    return result


@dataclass(frozen=True)
class Domain:
    """`ranges` and `support` bind the symbols that are given; `conditions` must always be checked.

    Where one of the `growths` is certainly positive, an expectation is infinite.
    """

    ranges: Ranges
    conditions: tuple[sympy.Basic, ...] = ()
    support: tuple[sympy.Basic, ...] = ()
    growths: tuple[Node, ...] = ()

    @cached_property
    def names(self) -> list[str]:
        return [symbol.name for symbol in self.ranges]

    @cached_property
    def needed(self) -> frozenset[str]:
        return frozenset(symbol.name for condition in self.conditions for symbol in condition.free_symbols)

    @cached_property
    def _limits(self) -> dict[str, tuple[float, float, bool, bool, bool]]:
        """Each range's ends as floats; an end that holds symbols is left to the rules."""
        return {
            symbol.name: (
                -np.inf if extent.low.free_symbols else float(extent.low),
                np.inf if extent.high.free_symbols else float(extent.high),
                extent.low_closed and not extent.low.free_symbols,
                extent.high_closed and not extent.high.free_symbols,
                extent.integer,
            )
            for symbol, extent in self.ranges.items()
        }

    @cached_property
    def _rules(self) -> list[tuple[Node, str]]:
        rules = [
            (
                translate(sympy.And(*extent.inequalities(symbol), evaluate=False)),
                f"is outside {symbol}'s range {extent}",
            )
            for symbol, extent in self.ranges.items()
            if extent.free_symbols
        ]
        rules += [(translate(rule), f"is outside the support, where {rule}") for rule in self.support]
        return rules + [(translate(rule), f"is outside the formula's condition {rule}") for rule in self.conditions]

    def check_names(self, given: Collection[str]) -> None:
        for name in given:
            if name not in self._limits:
                raise DomainError(f"{name} is not a symbol of this formula. {suggestion(name, self.names)}")

    def check(self, values: Mapping[str, np.ndarray]) -> None:
        """Refuse the first point that is outside."""
        self.check_names(values)
        for name, array in values.items():
            low, high, low_closed, high_closed, integer = self._limits[name]
            if array.size and not (low < array.min() and array.max() < high and not integer):
                good = ((array > low) | (low_closed & (array == low))) & (
                    (array < high) | (high_closed & (array == high))
                )
                good = good & ((array == np.round(array)) | (not integer))
                if not good.all():
                    extent = self.ranges[sympy.Symbol(name)]
                    raise DomainError(f"{name} = {array[~good].flat[0]:.10g} is outside its range {extent}.")
        for rule, failure in self._rules:
            if rule.symbols <= values.keys():
                point = {name: values[name] for name in self.names if name in rule.symbols}
                bad = ~(estimate([rule], point)[0] > 0)
                if bad.any():
                    first = {name: np.broadcast_to(array, bad.shape)[bad].flat[0] for name, array in point.items()}
                    raise DomainError(f"{point_text(first) or 'Every point'} {failure}.")
        self._check_growths(values)

    def _check_growths(self, values: Mapping[str, np.ndarray]) -> None:
        """Refuse the first point at which an expectation diverges out of quadrature's sight."""
        known = [node for node in self.growths if node.symbols <= values.keys()]
        if not known:
            return
        used = frozenset().union(*(node.symbols for node in known))
        point = {name: values[name] for name in self.names if name in used}
        with working_precision(600):
            bad = (approximate([call("step", node) for node in known], point, Balls(40))[0] > 0).any(axis=0)
        if bad.any():
            first = {name: np.broadcast_to(array, bad.shape)[bad].flat[0] for name, array in point.items()}
            raise DomainError(f"An expectation that this needs is infinite{' at ' * bool(first)}{point_text(first)}.")

    def holds(self, values: Mapping[str, np.ndarray]) -> bool:
        try:
            self.check(values)
        except DomainError:
            return False
        return True

    @cached_property
    def generic(self) -> list[dict[str, np.ndarray]]:
        """Up to four points at which everything holds; if none is found, points in the ranges."""
        found: list[dict[str, np.ndarray]] = []
        for more in (0, 200):
            points = generic_points(self.ranges, more)
            rows = ({name: np.asarray(values[row]) for name, values in points.items()} for row in range(4 + more))
            if len(found := list(islice(filter(self.holds, rows), 4))) == 4:
                break
        return found or Domain(self.ranges).generic

    def joined(self, other: Domain) -> Domain:
        """Where both hold. A symbol with two ranges keeps the first, and the second becomes a condition."""
        extra = [
            rule
            for symbol, extent in other.ranges.items()
            if self.ranges.get(symbol, extent) != extent
            for rule in extent.inequalities(symbol)
        ]
        ranges = self.ranges | {symbol: extent for symbol, extent in other.ranges.items() if symbol not in self.ranges}
        conditions, support = [*self.conditions, *other.conditions], [*self.support, *other.support, *extra]
        return Domain(ranges, unique(conditions), unique(support), tuple(dict.fromkeys(self.growths + other.growths)))

    def __reduce__(self) -> tuple:
        return _restored, (self.ranges, self.conditions, self.support, flatten(self.growths))


def _restored(ranges: Ranges, conditions: tuple, support: tuple, growths: tuple) -> Domain:
    return Domain(ranges, conditions, support, tuple(restore(*growths)))


def unique(rules: Sequence[sympy.Basic]) -> tuple[sympy.Basic, ...]:
    return tuple(dict.fromkeys(rule for rule in rules if rule is not sympy.true))

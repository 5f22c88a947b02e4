"""The reference value of any Quantity at a point, refined until it has settled well past nine digits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import sympy
from mpmath import mp

from lawley.density import Quantity
from lawley.errors import ConvergenceError
from lawley.precision import working_precision
from lawley.verify import arrays, quantities
from lawley.verify.arrays import Array, Entry
from lawley.verify.graph import Reader, name_of
from lawley.verify.integrals import scope_at
from lawley.verify.quantities import Estimate, Point, Refinable
from lawley.verify.taylor import Undefined

BITS = 112
SETTLED = 1e-11  # between successive rules, on the natural size; the finer is then far better than that
_LEVELS = 9
_OFFSET = 56  # a limit is taken from 2^-56 away
# Four derivatives of a term in 1/ξ lose five times as many bits.
_LIMIT_BITS = 6 * _OFFSET


class _Unsettled(Exception):
    """Refinement alone did not give the digits; more bits may."""


def recompute(quantity: Quantity, point: Point, bits: int = BITS) -> Estimate:
    """Raises ConvergenceError, with a clause that says why, where the digits cannot be had."""
    for precision in (bits, 2 * bits):
        try:
            with working_precision(precision):
                return _settle(_or_limit(quantity, point, list(point), precision))
        except _Unsettled:
            continue
        except (Undefined, ZeroDivisionError) as error:
            raise ConvergenceError(f"it has no value there ({error or 'division by zero'})") from error
    raise ConvergenceError("successive rules do not agree to eleven digits")


def _settle(refine: Refinable) -> Estimate:
    before = refine(1)
    for level in range(2, _LEVELS):
        estimate = refine(level)
        if all(map(_agree, _entries(before), _entries(estimate))):
            return estimate
        before = estimate
    raise _Unsettled


def _entries(estimate: Estimate) -> list[Entry]:
    residuals = [entry for identity in estimate.identities for entry in identity.entries.values()]
    return [*estimate.array.items.values(), *residuals]


def _agree(first: Entry, second: Entry) -> bool:
    return bool(first.value == second.value or abs(first.value - second.value) <= SETTLED * second.size)


def _prepare(quantity: Quantity, point: Point, bits: int) -> Refinable:
    with working_precision(bits):
        refine = _compose(quantity, point, bits)

    @cache
    def at(level: int) -> Estimate:
        with working_precision(bits):
            return refine(level)

    return at


def _compose(quantity: Quantity, point: Point, bits: int) -> Refinable:
    kind, arguments = quantity.kind, quantity.arguments
    if kind == "expression":
        estimate = Estimate(_evaluate(arguments[0], point, bits))
        return lambda level: estimate
    if kind == "subs":
        # Extra bits keep ξ = 1/3 close enough to a singularity there for the value to be its limit.
        with working_precision(4 * bits):
            scope, read = scope_at(point, bits), Reader()
            values = {name_of(symbol): scope.value(read(value)) for symbol, value in arguments[1].items()}
        return _or_limit(arguments[0], {**point, **values}, list(values), bits)
    if kind in ("entries", "inverse", "transpose"):
        inner = _prepare(arguments[0], point, bits)
        change = {"entries": lambda a: a[arguments[1]], "inverse": arrays.inverted, "transpose": Array.transposed}[kind]
        return lambda level: replace(inner(level), array=change(inner(level).array))
    if kind in ("+", "-", "*", "/", "**", "@"):
        left, right = (_prepare(argument, point, bits) for argument in arguments)

        def combined(level: int) -> Estimate:
            a, b = left(level), right(level)
            return Estimate(arrays.combine(kind, a.array, b.array), a.identities + b.identities, a.notes + b.notes)

        return combined
    if quantity.density is None:
        raise quantities.NoRouteError(f"the check has no route to a quantity of kind {kind!r} without a density")
    return quantities.prepare(quantity, quantity.density, point)


def _evaluate(expression: Any, point: Point, bits: int) -> Array:
    is_array = isinstance(expression, sympy.MatrixBase | sympy.NDimArray)
    scope, read = scope_at(point, bits), Reader()

    def entry(*position: int) -> Entry:
        jet = scope.accurate(read(expression[position] if is_array else expression))
        if not mp.isfinite(jet.value):
            raise Undefined("a value is infinite")
        return Entry(jet.value, abs(jet.value) or mp.mpf(2) ** jet.scale)

    return Array.build(tuple(expression.shape) if is_array else (), entry)


def _or_limit(quantity: Quantity, point: Point, names: Sequence[Any], bits: int) -> Refinable:
    """The quantity at the point, or where it is undefined there, its limit as `names` approach their values."""
    try:
        if any(mp.isinf(point[name]) for name in names):
            raise Undefined("a symbol is infinite")
        refine = _prepare(quantity, point, bits)
        refine(1)
        return refine
    except Undefined:
        integers = {name_of(symbol) for symbol, extent in _ranges(quantity) if extent.integer}
        movable = [name for name in names if name not in integers or mp.isinf(point[name])]
        if not movable:
            raise
    bits += _LIMIT_BITS
    with working_precision(bits):
        for steps in ((1, -2), (1, 2), (-1, -2)):
            nearby = [_approach(point, movable, step) for step in steps]
            if all(_inside(quantity, other, movable) for other in nearby):
                break
    near, far = (_prepare(quantity, other, bits) for other in nearby)

    @cache
    def settled() -> Estimate:
        first, second = _settle(near), _settle(far)
        array = Array.build(first.array.shape, lambda *at: _limit(first.array.items[at], second.array.items[at]))
        return replace(first, array=array, notes=(*first.notes, "A removable singularity was taken as a limit."))

    return lambda level: settled()


def _approach(point: Point, names: Sequence[Any], step: int) -> Point:
    moved = dict(point)
    for place, name in enumerate(names):
        # The symbols move at different rates, so as to leave a singularity such as a = b.
        offset = mp.ldexp(step * (8 + place), -_OFFSET - 3)
        value = point[name]
        moved[name] = (
            mp.sign(value) * mp.nint(1 / abs(offset)) if mp.isinf(value) else value + offset * (abs(value) or 1)
        )
    return moved


def _ranges(quantity: Quantity) -> Iterator[tuple[sympy.Symbol, Any]]:
    if quantity.density is not None:
        yield from {**quantity.density.params, **quantity.density.known}.items()
    for argument in quantity.arguments:
        if isinstance(argument, Quantity):
            yield from _ranges(argument)


def _inside(quantity: Quantity, point: Point, names: Sequence[Any]) -> bool:
    scope, read = scope_at(point, mp.prec), Reader()
    rules = [read(rule) for s, extent in _ranges(quantity) if name_of(s) in names for rule in extent.inequalities(s)]
    return all(scope.holds(rule) for rule in rules if rule.free <= point.keys())


def _limit(near: Entry, far: Entry) -> Entry:
    if _agree(far, near):
        return near
    if abs(near.value) < abs(far.value) < SETTLED / 100:
        # It shrinks as the point is approached, so the limit is zero, and has no size of its own.
        return Entry(mp.zero, mp.one)
    raise Undefined("it has no finite limit")

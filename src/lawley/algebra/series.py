"""Laurent series whose coefficients are computed only when asked for, and limits at removable singularities."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from lawley.algebra.convert import Reader
from lawley.algebra.field import Field
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.program.graph import ARITHMETIC, INTEGRALS, Node, walk
from lawley.special.table import derivative

DEEPEST_ZERO = 24


class Series:
    """The sum of term(k) * t^k over k >= low."""

    def __init__(self, field: Field, low: int, term: Callable[[int], Element]) -> None:
        self.field, self.low, self._term = field, low, cache(term)

    def __getitem__(self, k: int) -> Element:
        return self._term(k) if k >= self.low else self.field.zero

    @classmethod
    def constant(cls, value: Element) -> Series:
        return cls(value.ring, 0, lambda k: value.ring.zero if k else value)

    @classmethod
    def variable(cls, field: Field) -> Series:
        return cls(field, 1, lambda k: field.number(int(k == 1)))

    def trimmed(self, until: int = 0) -> Series:
        """Skip leading zeros, so that poles which cancel are not expanded further."""
        while self.low < until and not self[self.low]:
            self.low += 1
        return self

    def _lift(self, other: Any) -> Series:
        return other if isinstance(other, Series) else Series.constant(self.field.one * other)

    def __add__(self, other: Any) -> Series:
        other = self._lift(other)
        return Series(self.field, min(self.low, other.low), lambda k: self[k] + other[k]).trimmed()

    def __neg__(self) -> Series:
        return Series(self.field, self.low, lambda k: -self[k])

    def __sub__(self, other: Any) -> Series:
        return self + -other

    def __rsub__(self, other: Any) -> Series:
        return -self + other

    def __mul__(self, other: Any) -> Series:
        other = self._lift(other)

        def term(k: int) -> Element:
            return self.field.sum(a * other[k - j] for j in range(self.low, k - other.low + 1) if (a := self[j]))

        return Series(self.field, self.low + other.low, term).trimmed()

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Series:
        divisor = self._lift(other).trimmed(DEEPEST_ZERO)
        order = divisor.low
        reciprocal = 1 / divisor[order]

        def term(k: int) -> Element:
            known = self.field.sum(quotient[j] * divisor[k + order - j] for j in range(quotient.low, k))
            return (self[k + order] - known) * reciprocal

        quotient = Series(self.field, self.low - order, term)
        return quotient.trimmed()

    def __rtruediv__(self, other: Any) -> Series:
        return self._lift(other) / self

    def __bool__(self) -> bool:
        return True


def series_call(field: Field, name: str, *operands: Any) -> Series:
    """A function's series, from its value at t = 0 and the table's rule for its derivative."""
    args = [arg if isinstance(arg, Series) else Series.constant(field.one * arg) for arg in operands]
    if name == "pow" and not (args[1].low == 0 and field.may_be_whole(args[1][0])):
        return series_call(field, "exp", args[1] * series_call(field, "log", args[0]))
    if any(arg.low < 0 for arg in args) or (name in ("step", "abs", "floor") and not args[0][0]):
        raise NoClosedFormError

    @cache
    def partial(index: int) -> Series:
        result = derivative(name, index, lambda *call: series_call(field, *call), value, *args)
        return value._lift(result)

    def term(k: int) -> Element:
        if k == 0:
            return field.call(name, *(arg[0] for arg in args))
        rates = [(index, j, arg[j] * j) for index, arg in enumerate(args) for j in range(1, k + 1) if arg[j]]
        if any(partial(index).low < 0 for index, _, _ in rates):
            raise NoClosedFormError
        return field.sum(rate * partial(index)[k - j] for index, j, rate in rates) / k

    value = Series(field, 0, term)
    return value


def limits(field: Field, outputs: Sequence[Node], name: str, degree: int = 0) -> list[Element]:
    """The outputs' limits as the symbol tends to 0, each followed by its Taylor coefficients up to `degree`."""
    read = Reader(field)
    done: dict[Node, Series] = {}
    try:
        for node in walk(outputs, lambda node: name not in node.symbols or node.op in INTEGRALS):
            if name not in node.symbols:
                done[node] = Series.constant(read(node))
            elif node.op in INTEGRALS:
                raise NoClosedFormError
            else:
                done[node] = _apply(field, node.op, [done[arg] for arg in node.args])
                done[node][0]  # in order, so that the recursion stays shallow
        if any(done[node].low < 0 for node in outputs):
            raise NoClosedFormError
        return [done[node][k] for node in outputs for k in range(degree + 1)]
    except RecursionError:
        raise NoClosedFormError from None


def _apply(field: Field, op: str, args: list[Series]) -> Series:
    if op in ARITHMETIC:
        return ARITHMETIC[op](*args)
    if op == "symbol":
        return Series.variable(field)
    if op == "where":
        return args[0] * args[1] + (1 - args[0]) * args[2]
    return series_call(field, op, *args)

"""What the survey finds, as functions of the parameters that a Formula's program can call."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from hashlib import sha256
from typing import Any

import flint
import sympy
from flint import arb

from lawley.derive.laplace.survey import Survey
from lawley.errors import LawleyError
from lawley.program.graph import ONE, Node, call, symbol
from lawley.special import balls
from lawley.special.table import Defined, Function


class Finding(Defined):
    """One of the survey's findings. The arguments are a 1, so that there is always one, and then the parameters.

    | what | value |
    |---|---|
    | a variable's place | that coordinate of the mode, differentiated `orders` times |
    | "gap", "mass" | those of the next highest peak |
    | "astray" | 0 if any further arguments are the mode, and 1 if not; it raises where the method does not apply |
    """

    survey: Survey
    what: int | str
    orders: tuple[int, ...]

    def __new__(cls, survey: Survey, what: int | str, orders: tuple[int, ...]) -> Finding:
        digest = sha256(repr((survey.problem, what, orders)).encode()).hexdigest()[:24]
        name = what if isinstance(what, str) else survey.problem.mode_names[what]
        name += "".join(f"_{used}" * order for used, order in zip(survey.problem.used, orders[1:], strict=False))
        self = super().__new__(cls, f"{name} (Laplace's method, problem {digest})")
        self.survey, self.what, self.orders = survey, what, orders
        ball = partial(balls.partial, self._value, orders) if any(orders) else self._value
        self.row = Function(
            partial(_symbolic, name), ball, tuple(partial(self._slope, place) for place in range(len(orders)))
        )
        return self

    def __reduce__(self) -> tuple:
        return Finding, (self.survey, self.what, self.orders)

    def _value(self, one: arb, *arguments: arb) -> arb:
        count = len(self.survey.problem.used)
        values, claimed = arguments[:count], arguments[count:]
        if not all(value.is_finite() for value in values):
            return arb.nan()
        if self.what == "astray":
            peak = self.survey.peak(values)
            # The parameters were rounded to floats on the way, which may move the mode's last digits.
            slack = [1e-7 / peak.bend[i, i].sqrt() + 1e-10 * abs(x) for i, x in enumerate(peak.point)]
            pairs = [(abs(a - b), room) for a, b, room in zip(claimed, peak.point, slack, strict=False)]
            return arb(0) if all(a < b for a, b in pairs) else arb(1) if any(a > b for a, b in pairs) else arb.nan()
        try:
            if isinstance(self.what, str):
                return arb(min(getattr(self.survey.peak(values), self.what), 1e200))
            key = tuple((value.mid().man_exp(), value.rad().man_exp()) for value in values)
            return _enclosure(self.survey, key, flint.ctx.prec)[self.what]
        except LawleyError:  # "astray" gives the reason
            return arb.nan()

    def _slope(self, place: int, f: Any, value: Any, *arguments: Any) -> Any:
        if isinstance(self.what, str) or not place:
            return 0
        orders = tuple(order + (index == place) for index, order in enumerate(self.orders))
        return f(Finding(self.survey, self.what, orders), *arguments)


def _symbolic(name: str, one: sympy.Expr, *arguments: sympy.Expr) -> sympy.Expr:
    return sympy.Function(name)(*arguments) if arguments else sympy.Symbol(name)


@lru_cache(16)
def _enclosure(survey: Survey, values: tuple, bits: int) -> list[arb]:
    """All the coordinates are found together, and then asked for in turn."""
    return survey.enclosure([arb(middle, radius) for middle, radius in values])


def finding(survey: Survey, what: int | str, more: Sequence[Node] = ()) -> Node:
    arguments = [ONE, *map(symbol, survey.problem.used), *more]
    return call(Finding(survey, what, (0,) * len(arguments)), *arguments)

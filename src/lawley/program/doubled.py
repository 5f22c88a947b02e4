"""Double-double balls as an arithmetic that a program runs on."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from lawley.program.graph import INTEGRALS, Node, walk
from lawley.special.portable import bessel, elementary, gamma, incomplete, wide
from lawley.special.portable.wide import Wide
from lawley.special.table import TABLE

MODULES = (wide, elementary, gamma, incomplete, bessel)
ROUTINES: dict[str, Callable[..., Wide]] = {
    name: getattr(module, f"wide_{name}")
    for name in (*TABLE, "where")
    for module in MODULES
    if hasattr(module, f"wide_{name}")
}
OPERATIONS = frozenset({"symbol", "number", "add", "sub", "mul", "div", "neg"})


def has_routine(node: Node) -> bool:
    if node.op == "polygamma":
        return node.args[0].op == "number" and node.args[0].data in range(100)
    return node.op in OPERATIONS or node.op in ROUTINES


def can_double(nodes: Sequence[Node]) -> bool:
    return all(map(has_routine, walk(nodes, lambda node: node.op in INTEGRALS)))


class Doubled:
    exact = staticmethod(wide.wide)

    def number(self, value: int | Fraction) -> Wide:
        if value and not 1e-280 < abs(Fraction(value)) < 1e300:
            return wide.wide_nan()
        low = value - Fraction(float(value))
        return wide.widen(wide.wide(float(value)) + float(low), 2 * float(abs(low - Fraction(float(low)))))

    def call(self, name: str, *args: Any) -> Wide:
        return ROUTINES[name](int(args[0].hi), args[1]) if name == "polygamma" else ROUTINES[name](*args)

    def polygammas(self, orders: Sequence[int], x: Wide) -> list[Wide]:
        return [gamma.wide_polygamma(order, x) for order in orders]


DOUBLED = Doubled()

"""An Integral or Sum inside an expression, such as a normalizing constant, as a Taylor series in the parameters."""

from collections.abc import Hashable, Mapping
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

from mpmath import mp

from lawley.errors import ConvergenceError
from lawley.verify.cubature import Axis, Cubature
from lawley.verify.graph import Node
from lawley.verify.scope import Scope
from lawley.verify.taylor import Jet, Number, Undefined, add, magnitude, multiply, real

_LEVELS = 9


def scope_at(point: Mapping[Any, Number], bits: int, varying: tuple[Hashable, ...] = ()) -> Scope:
    """A scope in which series are taken in the names `varying`, and integrals to an accuracy that suits `bits`."""
    bindings = {name: Jet(value) for name, value in point.items()}
    for position, name in enumerate(varying):
        bindings[name].terms = {(position,): mp.one}
    return Scope(bindings, partial(_integrate, bits=bits))


class _Body:
    """The integrand. Where the ends depend on the parameters, each node keeps its place between them as they move."""

    def __init__(self, node: Node, ends: list[Jet], order: int) -> None:
        self.graphs = node.arguments[:1]
        self._name, self._ends, self._order = node.data, ends, order

    def guide(self, scope: Scope) -> Number:
        return mp.log(abs(scope.value(self.graphs[0])))

    def sample(self, scope: Scope) -> tuple[Number, dict[Any, Number], float]:
        (low, high), order = self._ends, self._order
        stretch = Jet(mp.one)
        if low.terms or high.terms:
            x = scope.lookup(self._name).value
            shifts = [Jet(mp.zero, low.terms), Jet(mp.zero, high.terms)]
            if mp.isfinite(length := high.value - low.value):
                rates = [
                    multiply(Jet(sign / length), shift, order) for sign, shift in zip((-1, 1), shifts, strict=True)
                ]
                stretch = add([stretch, *rates])
                distances = (x - high.value, x - low.value)
                shifts = [multiply(Jet(distance), rate, order) for distance, rate in zip(distances, rates, strict=True)]
            scope = scope.bind(self._name, add([Jet(x), *shifts]))
        jet = multiply(scope.jet(self.graphs[0], order), stretch, order)
        row = {index: real(value) for index, value in {(): jet.value, **jet.terms}.items()}
        if not all(map(mp.isfinite, row.values())):
            raise Undefined("an integrand is infinite")
        return mp.one, row, min(jet.scale - magnitude(jet.value), 500) if jet.value else 0


def _integrate(node: Node, scope: Scope, order: int, bits: int) -> Jet:
    _, low, high = node.arguments
    is_sum, sign = node.head == "Sum", 1
    if not is_sum and scope.value(low) > scope.value(high):
        low, high, sign = high, low, -1
    ends = [scope.jet(end, 0 if is_sum else order) for end in (low, high)]
    varying = sorted({position for name in node.free for index in scope.lookup(name).terms for position in index})
    indices = [index for k in range(order + 1) for index in combinations_with_replacement(varying, k)]
    products = [(index,) for index in indices]
    cubature = Cubature([Axis(node.data, low, high, is_sum)], scope, _Body(node, ends, order), products, bits)
    before: list[Number] = []
    for level in range(_LEVELS):
        totals = cubature.totals(level)
        values = [totals.integral(product) for product in products]
        if level > 1:
            # The floor is for a coefficient that is zero but for rounding.
            floor = mp.ldexp(totals.absolute(((),)), -bits // 3)
            allowed = [mp.ldexp(totals.absolute(product) + floor, -2 * bits // 5) for product in products]
            if all(abs(a - b) <= limit for a, b, limit in zip(values, before, allowed, strict=True)):
                terms = {index: sign * value for index, value in zip(indices, values, strict=True)}
                return Jet(terms.pop(()), terms)
        before = values
    raise ConvergenceError(f"the {node.head.lower()} over {node.data} inside the expression does not settle")

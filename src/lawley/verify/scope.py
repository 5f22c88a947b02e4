"""Evaluates a graph as a Taylor series, each subexpression once for each value of the symbols that it holds."""

import operator
from collections.abc import Callable, Hashable, Mapping
from functools import reduce
from typing import Any

from mpmath import mp
from mpmath.libmp import NoConvergence

from lawley.errors import ConvergenceError
from lawley.precision import working_precision
from lawley.verify import functions
from lawley.verify.graph import BINDERS, RELATIONS, Node, descend
from lawley.verify.taylor import Jet, Number, Undefined, add, magnitude, multiply, real

_COMPARISONS = dict(
    zip(RELATIONS, (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge), strict=True)
)
_CONSTANTS = {
    "Pi": mp.pi,
    "Exp1": mp.e,
    "EulerGamma": mp.euler,
    "Catalan": mp.catalan,
    "GoldenRatio": mp.phi,
    "ImaginaryUnit": mp.j,
    "Infinity": mp.inf,
    "NegativeInfinity": mp.ninf,
    "NaN": mp.nan,
    "ComplexInfinity": mp.nan,
}
_LOGIC = ("BooleanTrue", "BooleanFalse", "And", "Or", "Not", "Xor", "Implies", "ITE", *RELATIONS)
_MOST_BITS = 4096

Integrator = Callable[[Node, "Scope", int], Jet]


class Scope:
    """Values for some names, inside the scope that holds the others. `integrate` evaluates an Integral or a Sum."""

    __slots__ = ("bindings", "integrate", "memo", "parent")

    def __init__(self, bindings: Mapping[Any, Jet], integrate: Integrator, parent: "Scope | None" = None) -> None:
        self.bindings, self.integrate, self.parent = bindings, integrate, parent
        self.memo: dict[tuple[Node, int, int], Jet] = {}

    def bind(self, name: Hashable, value: Jet) -> "Scope":
        return Scope({name: value}, self.integrate, self)

    def __contains__(self, name: Hashable) -> bool:
        return name in self.bindings or (self.parent is not None and name in self.parent)

    def lookup(self, name: Hashable) -> Jet:
        if name in self.bindings:
            return self.bindings[name]
        if self.parent is None:
            raise ConvergenceError(f"it holds {name}, which is not one of the formula's symbols")
        return self.parent.lookup(name)

    def value(self, node: Node) -> Number:
        return real(self.jet(node, 0).value)

    def jet(self, node: Node, order: int) -> Jet:
        owner = self
        while owner.parent is not None and node.free.isdisjoint(owner.bindings):
            owner = owner.parent
        # An integral is as accurate as its rule, whatever the precision it is asked for in.
        key = node, order, 0 if node.head in ("Integral", "Sum") else mp.prec
        jet = owner.memo.get(key)
        if jet is None:
            try:
                jet = owner.memo[key] = owner._compute(node, order)
            except (ZeroDivisionError, OverflowError, ValueError, NoConvergence) as error:
                raise Undefined(str(error).partition("\n")[0] or "division by zero") from error
        return jet

    def accurate(self, node: Node) -> Jet:
        """A value with half of the working precision's bits right, or else 0 with the scale of what cancelled."""
        wanted = bits = mp.prec
        while True:
            with working_precision(bits):
                # Filling the memo from the leaves keeps the recursion shallow on a deep graph.
                lazy = ("Piecewise", "Derivative", *BINDERS, *_LOGIC)
                for part in descend([node], closed=lazy):
                    jet = self.jet(part, 0)
                if jet.scale - bits <= magnitude(jet.value) - wanted // 2:
                    return Jet(real(jet.value))
            if bits >= _MOST_BITS:
                if not jet.scale < bits // 4:
                    raise Undefined("a value is lost to cancellation")
                return Jet(mp.zero, scale=jet.scale)
            bits *= 2

    def holds(self, node: Node) -> bool:
        parts = node.arguments
        match node.head:
            case "BooleanTrue" | "BooleanFalse":
                return node.head == "BooleanTrue"
            case "And":
                return self._connect(parts, decisive=False)
            case "Or":
                return self._connect(parts, decisive=True)
            case "Not":
                return not self.holds(parts[0])
            case "Xor":
                return sum(map(self.holds, parts)) % 2 == 1
            case "Implies":
                return not self.holds(parts[0]) or self.holds(parts[1])
            case "ITE":
                return self.holds(parts[1] if self.holds(parts[0]) else parts[2])
            case head if head in _COMPARISONS:
                return bool(_COMPARISONS[head](self.value(parts[0]), self.value(parts[1])))
        return bool(self.value(node))

    def _connect(self, parts: tuple[Node, ...], decisive: bool) -> bool:
        """SymPy reorders the parts, so one that guards another (x > 0 and log(x) < 1) may come after it."""
        failure = None
        for part in parts:
            try:
                if self.holds(part) == decisive:
                    return decisive
            except Undefined as error:
                failure = error
        if failure:
            raise failure
        return not decisive

    def _compute(self, node: Node, order: int) -> Jet:
        head, parts = node.head, node.arguments
        match head:
            case "Symbol":
                jet = self.lookup(node.data)
                return jet if order or not jet.terms else Jet(jet.value, scale=jet.scale)
            case "Add":
                return add([self.jet(part, order) for part in parts])
            case "Mul":
                return reduce(lambda a, b: multiply(a, b, order), [self.jet(part, order) for part in parts])
            case "Pow":
                return functions.power(self.jet(parts[0], order), self.jet(parts[1], order), order)
            case "exp":
                return functions.exp(self.jet(parts[0], order), order)
            case "log" if len(parts) == 1:
                return functions.log(self.jet(parts[0], order), order)
            case "Rational":
                return Jet(mp.mpf(node.data[0]) / node.data[1])
            case "Abs":
                jet = self.jet(parts[0], order)
                return multiply(Jet(-mp.one), jet, order) if real(jet.value) < 0 else jet
            case "sign":
                return Jet(mp.sign(self.value(parts[0])))
            case "Heaviside":
                x = self.value(parts[0])
                return Jet(mp.mpf(x > 0) if x else self.value(parts[1]))
            case "KroneckerDelta":
                return Jet(mp.mpf(self.value(parts[0]) == self.value(parts[1])))
            case "floor" | "ceiling":
                return Jet((mp.floor if head == "floor" else mp.ceil)(self.value(parts[0])))
            case "Max" | "Min":
                return self.jet((max if head == "Max" else min)(parts, key=self.value), order)
            case "Piecewise":
                for value, condition in (branch.arguments for branch in parts):
                    if self.holds(condition):
                        return self.jet(value, order)
                raise Undefined("no branch of a Piecewise applies")
            case "Subs":
                return self.bind(node.data, self.jet(parts[1], order)).jet(parts[0], order)
            case "Integral" | "Sum":
                return self.integrate(node, self, order)
            case "Derivative" if not order:
                return self._differentiate(node)
            case "UnevaluatedExpr":
                return self.jet(parts[0], order)
        if head in _CONSTANTS:
            return Jet(+_CONSTANTS[head])
        if head in _LOGIC:
            return Jet(mp.mpf(self.holds(node)))
        if head in functions.VALUES:
            return functions.apply(head, [self.jet(part, order) for part in parts], order)
        raise ConvergenceError(f"the check has no rule for {head}")

    def _differentiate(self, node: Node) -> Jet:
        body, *variables = node.arguments
        index: list[int] = []
        bindings = {name: Jet(self.lookup(name).value) for name in node.free}
        positions = {name: position for position, name in enumerate(bindings)}
        for variable, count in (pair.arguments for pair in variables):
            bindings[variable.data].terms = {(positions[variable.data],): mp.one}
            index += [positions[variable.data]] * int(self.value(count))
        return Jet(Scope(bindings, self.integrate).jet(body, len(index)).derivative(tuple(sorted(index))))

"""SymPy expressions and conditions to program nodes, choosing forms that lose the fewest digits."""

from collections.abc import Callable, Collection
from fractions import Fraction
from functools import reduce

import sympy

from lawley.errors import ModelError
from lawley.program.graph import INFINITY, NAN, ONE, ZERO, Node, call, number, product, symbol, total
from lawley.program.region import Axis, Region, exact_at_least
from lawley.special.table import TABLE

_CONSTANTS = {
    sympy.pi: call("pi"),
    sympy.EulerGamma: call("euler"),
    sympy.E: call("exp", 1),
    sympy.oo: INFINITY,
    -sympy.oo: -INFINITY,
    sympy.zoo: NAN,
    sympy.nan: NAN,
    sympy.true: ONE,
    sympy.false: ZERO,
}

# The positive functions that are ratios of gamma functions: (numerator's arguments, denominator's arguments).
_GAMMA_RATIOS: dict[str, Callable[..., tuple[list[Node], list[Node]]]] = {
    "gamma": lambda a: ([a], []),
    "factorial": lambda n: ([n + 1], []),
    "binomial": lambda n, k: ([n + 1], [k + 1, n - k + 1]),
    "beta": lambda a, b: ([a, b], [a + b]),
    "RisingFactorial": lambda a, k: ([a + k], [a]),
    "FallingFactorial": lambda a, k: ([a + 1], [a - k + 1]),
}


def _greater(a: Node, b: Node) -> Node:
    return call("step", a - b)


def _incomplete_beta(a: Node, b: Node, low: Node, high: Node) -> Node:
    return call("betainc", a, b, high) - (call("betainc", a, b, low) if low else ZERO)


def _gamma_ratio(above: list[Node], below: list[Node]) -> Node:
    return product(call("gamma", a) for a in above) / product(call("gamma", a) for a in below)


_REWRITES: dict[str, Callable[..., Node]] = {
    "Abs": lambda x: call("abs", x),
    "re": lambda x: x,
    "UnevaluatedExpr": lambda x: x,
    "im": lambda x: ZERO,
    "sign": lambda x: call("step", x) - call("step", -x),
    "Heaviside": lambda x, tie: call("step", x) + tie * (1 - call("step", x) - call("step", -x)),
    "ceiling": lambda x: -call("floor", -x),
    "Max": lambda *xs: reduce(lambda a, b: call("where", _greater(a, b), a, b), xs),
    "Min": lambda *xs: reduce(lambda a, b: call("where", _greater(a, b), b, a), xs),
    "cot": lambda x: call("cos", x) / call("sin", x),
    "sec": lambda x: 1 / call("cos", x),
    "csc": lambda x: 1 / call("sin", x),
    "coth": lambda x: 1 / call("tanh", x),
    "sech": lambda x: 1 / call("cosh", x),
    "csch": lambda x: 1 / call("sinh", x),
    "acot": lambda x: call("atan", 1 / x),
    "harmonic": lambda n: call("polygamma", 0, n + 1) + call("euler"),
    "zeta": lambda s, a=ONE: call("zeta", s, a),
    "betainc": _incomplete_beta,
    "betainc_regularized": lambda a, b, *ends: _incomplete_beta(a, b, *ends) / _gamma_ratio([a, b], [a + b]),
    "StrictGreaterThan": _greater,
    "StrictLessThan": lambda a, b: _greater(b, a),
    "GreaterThan": lambda a, b: 1 - _greater(b, a),
    "LessThan": lambda a, b: 1 - _greater(a, b),
    "Equality": lambda a, b: 1 - _greater(a, b) - _greater(b, a),
    "Unequality": lambda a, b: _greater(a, b) + _greater(b, a),
    "And": lambda *truths: reduce(lambda a, b: call("where", a, b, 0), truths),
    "Or": lambda *truths: reduce(lambda a, b: call("where", a, 1, b), truths),
    "Not": lambda truth: 1 - truth,
    "ITE": lambda truth, a, b: call("where", truth, a, b),
}


def name_of(variable: sympy.Symbol) -> str:
    """A Dummy's name is made distinct with a character that no declared name can hold."""
    return f"{variable.name}#" if variable.is_Dummy else variable.name


def translate(expression: sympy.Basic, whole: Collection[sympy.Symbol] = ()) -> Node:
    """A power whose exponent holds only `whole` symbols may have a negative base."""
    return _Translator(whole=whole).node(expression)


class _Translator:
    def __init__(self, names: dict[sympy.Symbol, str] | None = None, whole: Collection[sympy.Symbol] = ()) -> None:
        self._names, self._whole = names or {}, set(whole)
        self._done: dict[sympy.Basic, Node] = {}

    def node(self, expression: sympy.Basic) -> Node:
        if expression not in self._done:
            self._done[expression] = self._convert(expression)
        return self._done[expression]

    def _convert(self, e: sympy.Basic) -> Node:
        if e.is_Symbol:
            return symbol(self._names.get(e) or name_of(e))
        if e.is_Rational:
            return number(Fraction(e.p, e.q))
        if not e.args and e in _CONSTANTS:
            return _CONSTANTS[e]
        head = type(e).__name__
        match head:
            case "Add":
                return self._sum(e)
            case "Mul" | "Pow":
                return self._product(sympy.Mul.make_args(e))
            case "log":
                return self.log(e.args[0])
            case "Piecewise":
                return self._pieces(e, self.node)
            case "Integral" | "Sum":
                return call("exp", self._log_integral(e))
            case "Subs":
                return self._partial(e.expr, dict(zip(e.variables, e.point, strict=True)))
            case "Derivative":
                return self._partial(e, {})
        args = [self.node(arg) for arg in e.args]
        if head in _REWRITES:
            return _REWRITES[head](*args)
        if head in _GAMMA_RATIOS:
            return _gamma_ratio(*_GAMMA_RATIOS[head](*args))
        if head in TABLE and len(args) == len(TABLE[head].partials):
            return call(head, *args)
        raise ModelError(f"{e} cannot be computed: docs/language.md lists the functions that a formula may hold.")

    def _sum(self, e: sympy.Add) -> Node:
        complement = next((arg for arg in e.args if arg.is_Mul and isinstance(arg.args[-1], sympy.erfc)), None)
        if complement is not None and len(e.args) == len(complement.args) == 2 and e.args[0] == -2 * complement.args[0]:
            # SymPy turns erfc(-z) into 2 - erfc(z), which has no digits left in the tail.
            return self.node(e.args[0] / 2) * call("erfc", -self.node(complement.args[1].args[0]))
        if len(e.args) == 2 and e.args[0] in (1, -1):
            one, other = e.args
            negated = -one * other
            if isinstance(other, sympy.erf) or isinstance(-other, sympy.erf):
                inner = negated.args[0] if isinstance(negated, sympy.erf) else -(-negated).args[0]
                return int(one) * call("erfc", self.node(inner))
            if isinstance(negated, sympy.exp) or (negated.is_Pow and not negated.exp.free_symbols <= self._whole):
                return -int(one) * call("expm1", self.log(negated))
        return total([self.node(arg) for arg in e.args])

    def _product(self, factors: tuple[sympy.Expr, ...]) -> Node:
        above, below = [], []
        for factor in factors:
            if not factor.is_Pow:
                above.append(self.node(factor))
            elif factor.exp.is_Rational and factor.exp < 0:
                below.append(self.node(factor.base) ** self.node(-factor.exp))
            else:
                above.append(self.node(factor.base) ** self.node(factor.exp))
        return product(above) / product(below)

    def _pieces(self, e: sympy.Piecewise, convert: Callable[[sympy.Expr], Node]) -> Node:
        result = NAN
        for value, condition in reversed(e.args):
            result = call("where", self.node(condition), convert(value), result)
        return result

    def _partial(self, e: sympy.Derivative, point: dict[sympy.Symbol, sympy.Expr]) -> Node:
        counts, places = dict(e.variable_count), list(e.expr.args)
        if isinstance(e.expr, sympy.betainc):
            del places[2]
        elif isinstance(e.expr, sympy.zeta) and len(places) == 1:
            places.append(sympy.S.One)
        orders = ",".join(str(counts.get(place, 0)) for place in places)
        return call(f"{type(e.expr).__name__}@{orders}", *(self.node(place.xreplace(point)) for place in places))

    def log(self, e: sympy.Expr) -> Node:
        if e is sympy.S.Zero:
            return -INFINITY
        terms, rest = [], []
        for factor in sympy.Mul.make_args(e):
            term = self._log_of_positive(factor)
            if term is None:
                rest.append(factor)
            else:
                terms.append(term)
        if len(rest) == 1 and isinstance(rest[0], sympy.Piecewise):
            return total([*terms, self._pieces(rest[0], self.log)])
        if len(rest) == 1 and rest[0].is_Pow and rest[0].exp == -1:
            return total([*terms, -self.log(rest[0].base)])
        inside = self._product(tuple(rest))
        if len(rest) == 1 and rest[0].is_Add and rest[0].args[0] == 1 and inside.op != "erfc":
            small = total([self.node(arg) for arg in rest[0].args[1:]])
            if not (inside.op == "neg" and inside.args[0].op == "expm1"):
                return total([*terms, call("log1p", small)])
        return total([*terms, call("log", inside)])

    def _log_of_positive(self, factor: sympy.Expr) -> Node | None:
        """The log of a factor that is positive by its form, or None."""
        head = type(factor).__name__
        if head == "exp":
            return self.node(factor.args[0])
        if head in _GAMMA_RATIOS:
            above, below = _GAMMA_RATIOS[head](*map(self.node, factor.args))
            return total([call("loggamma", a) for a in above] + [-call("loggamma", a) for a in below])
        if head in ("Integral", "Sum"):
            return self._log_integral(factor)
        if factor.is_Pow:
            base = self._log_of_positive(factor.base) if factor.exp.is_Integer else self.log(factor.base)
            return None if base is None else self.node(factor.exp) * base
        return None

    def _log_integral(self, e: sympy.Integral | sympy.Sum) -> Node:
        """The integrand must be positive. A Piecewise that is otherwise 0 restricts the region."""
        names = {limit[0]: f"{limit[0].name}#{len(self._names) + index}" for index, limit in enumerate(e.limits)}
        inner = _Translator(self._names | names)
        integer = isinstance(e, sympy.Sum)
        axes = [Axis(names[name], inner.node(low), inner.node(high), integer) for name, low, high in e.limits]
        integrand, conditions = e.function, []
        if isinstance(integrand, sympy.Piecewise) and len(integrand.args) == 2 and integrand.args[1] == (0, True):
            integrand, condition = integrand.args[0]
            conditions = [inner.node(part) for part in sympy.And.make_args(condition)]
        return Region(axes[::-1], exact_at_least(inner.log(integrand), axes), conditions).logmass

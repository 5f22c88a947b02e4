"""SymPy's constructors, made safe for any input.

SymPy simplifies as it builds, and to do so asks questions (is this real? what is its sign?) whose cost can grow
exponentially. So a call or power that could be costly is built as it stands, and a placeholder takes its place
until `finish` puts it back. That also keeps rewrites meant for complex symbols out: |exp(x)| to exp(re(x)), or
erfc(-z) to 2 - erfc(z), which has no correct digit in the tail.
"""

import math
from collections.abc import Sequence
from functools import cmp_to_key

import mpmath
import sympy
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.logic.boolalg import BooleanAtom, BooleanFunction

from lawley.language import limits
from lawley.language.functions import ARGUMENT_LIMITS, ELEMENTARY, HEADS
from lawley.language.limits import Refusal, Shape

_LIGHT = 100  # the weight up to which SymPy is left to simplify
_SMALL = 30  # special functions of numbers up to this are given their exact values
_CANONICAL = cmp_to_key(sympy.Basic.compare)
_KNOWN = (sympy.Add, sympy.Mul, sympy.Pow, *HEADS.values())
_ANY_MAGNITUDE = (sympy.log, sympy.Abs, sympy.sign, sympy.Heaviside, sympy.Max, sympy.Min)
_AT_INFINITY = ((sympy.erf, 0), (sympy.erfc, 0), (sympy.uppergamma, 1))  # function, and place of the argument
_SLOW_BEYOND = {(sympy.polylog, 1): 1, (sympy.besselk, 0): limits.MAX_ORDER}  # for mpmath to evaluate
_NOT_REAL = "this is not a real number; check the signs under roots and logarithms"
_UNDEFINED = "this has no value (a division by zero, a pole, or a form such as oo - oo); correct or remove it"
_CONSTANT_ATOMS = (sympy.pi, sympy.E, sympy.EulerGamma, sympy.oo, -sympy.oo)


def is_condition(node: sympy.Basic) -> bool:
    return isinstance(node, sympy.Rel | BooleanFunction | BooleanAtom)


class Builder:
    """Builds one formula. Every method raises Refusal for what has no real value or is past a limit."""

    def __init__(self) -> None:
        self._shapes: dict[sympy.Basic, Shape] = {}
        self._placeholders: dict[sympy.Basic, sympy.Dummy] = {}
        self._hidden: dict[sympy.Dummy, sympy.Basic] = {}
        self._restored: dict[sympy.Basic, sympy.Basic] = {}

    def add(self, *terms: sympy.Expr) -> sympy.Expr:
        limits.check_sum(terms)
        return self.checked(sympy.Add(*terms))

    def multiply(self, *factors: sympy.Expr) -> sympy.Expr:
        limits.check_product(factors)
        return self.checked(sympy.Mul(*factors))

    def divide(self, numerator: sympy.Expr, denominator: sympy.Expr) -> sympy.Expr:
        return self.multiply(numerator, self.power(denominator, sympy.S.NegativeOne))

    def power(self, base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
        if base is sympy.E:
            return self.call(sympy.exp, exponent)
        if exponent is sympy.S.One:
            return base
        limits.check_power(base, exponent)
        below, above = self._shape(base), self._shape(exponent)
        if above.constant and exponent.is_finite and not exponent.is_Rational:
            limits.check_exponent(sympy.Integer(int(abs(self._value(exponent)))))
        if below.constant and above.constant:
            return self._constant(base**exponent)
        if exponent == 0:
            return sympy.S.One
        if exponent.is_Integer and base.is_Mul:
            return self.multiply(*(self.power(factor, exponent) for factor in base.args))
        if base == 0 or _power_weight(below.weight, exponent, above.weight) > _LIGHT:
            return self._hide(sympy.Pow(base, exponent, evaluate=False))
        return self.checked(base**exponent)

    def call(self, head: type, *arguments: sympy.Expr) -> sympy.Expr:
        shapes = [self._shape(argument) for argument in arguments]
        constant = all(shape.constant for shape in shapes)
        if head in ARGUMENT_LIMITS:
            return self._special(head, arguments, constant)
        if head is sympy.log and arguments[0] == 0:
            return -sympy.oo
        if head is sympy.exp:
            limits.check_exponential(arguments[0])
        if constant:
            if head not in _ANY_MAGNITUDE and limits.MAX_MAGNITUDE < abs(self._value(arguments[0])) < sympy.oo:
                raise Refusal(f"the argument of {head.__name__} is past the limit of 1e15; {limits.AS_SYMBOL}")
            return self._constant(head(*arguments))
        if head in (sympy.exp, sympy.log) and shapes[0].weight <= _LIGHT:
            return self.checked(head(*arguments))
        if head in ELEMENTARY and arguments[0].is_Symbol:
            return self._hide(head(*arguments))
        return self._hide(head(*arguments, evaluate=False))

    def _special(self, head: type, arguments: Sequence[sympy.Expr], constant: bool) -> sympy.Expr:
        largest = 0
        for place, (argument, limit) in enumerate(zip(arguments, ARGUMENT_LIMITS[head], strict=False)):
            if not self._shape(argument).constant:
                continue
            size = abs(self._value(argument))
            if size is sympy.oo and (head, place) in _AT_INFINITY:
                continue
            if constant:
                limit = _SLOW_BEYOND.get((head, place), limit or limits.MAX_ARGUMENT)
            if limit and size > limit:
                raise Refusal(f"an argument of {head.__name__} is past the limit of {limit:,}; {limits.AS_SYMBOL}")
            largest = max(largest, size)
        order = arguments[0]
        if head is sympy.polygamma and self._shape(order).constant and not (order.is_Integer and order >= 0):
            raise Refusal("the order of polygamma must be 0, 1, 2, ...; it comes first, as in polygamma(1, x)")
        if constant and head in (sympy.lowergamma, sympy.uppergamma) and self._value(arguments[1]) < 0:
            raise Refusal(f"the second argument of {head.__name__} is negative; correct its sign")
        node = _assemble(head, list(arguments))
        if not constant:
            return self._hide(node)
        factorials = head in (sympy.gamma, sympy.loggamma, sympy.factorial, sympy.binomial)
        plain = all(argument.is_Number for argument in arguments)
        if plain and head is not sympy.polylog and (largest <= _SMALL or factorials):
            exact = head(*arguments)
            if all(part.is_Atom or isinstance(part, _KNOWN) for part in sympy.preorder_traversal(exact)):
                node = exact
        return self._constant(node)

    def compare(self, left: sympy.Expr, operator: str, right: sympy.Expr) -> sympy.Basic:
        if any(self.finish(side).has(sympy.Piecewise) for side in (left, right)):
            raise Refusal("a comparison cannot hold another comparison or a Piecewise; join conditions with and, or")
        decidable = self._shape(left).constant and self._shape(right).constant
        return self.checked(sympy.Rel(left, right, operator, evaluate=decidable))

    def connect(self, head: type, *conditions: sympy.Basic) -> sympy.Basic:
        """And, Or or Not."""
        if head is sympy.Not and isinstance(conditions[0], sympy.Rel):
            return conditions[0].negated
        return self.checked(head(*conditions))

    def piecewise(self, branches: Sequence[tuple[sympy.Expr, sympy.Basic]]) -> sympy.Expr:
        reachable = []
        for value, condition in branches:
            if condition is not sympy.false:
                reachable.append((value, condition))
            if condition is sympy.true:
                break
        if not reachable:
            raise Refusal("no condition of this Piecewise can hold; end it with a branch (value, True)")
        if reachable[0][1] is sympy.true:
            return reachable[0][0]
        return self._hide(sympy.Piecewise(*reachable, evaluate=False))

    def accumulate(
        self, head: type, body: sympy.Expr, index: sympy.Dummy, low: sympy.Expr, high: sympy.Expr
    ) -> sympy.Expr:
        """A Sum or an Integral."""
        if head is sympy.Sum:
            if any(self._shape(end).constant and end.is_finite and not end.is_Integer for end in (low, high)):
                raise Refusal("the limits of a Sum must be integers or infinite; correct them")
            # SymPy gives a reversed sum the negative of the terms in between, where people expect zero.
            if low is sympy.oo or high is -sympy.oo or ((high - low).is_Number and high - low < -1):
                raise Refusal("the limits of this Sum are reversed; put the lower one first")
        return self._hide(_assemble(head, [body, sympy.Tuple(index, low, high)]))

    def as_number(self, node: sympy.Basic) -> sympy.Expr:
        """A condition used as a number is its indicator."""
        return self.piecewise([(sympy.S.One, node), (sympy.S.Zero, sympy.true)]) if is_condition(node) else node

    def as_condition(self, node: sympy.Basic) -> sympy.Basic:
        if not is_condition(node):
            raise Refusal("a condition is needed here, not a number; write a comparison such as x > 0")
        return node

    def checked(self, node: sympy.Basic) -> sympy.Basic:
        self._shape(node)
        return node

    def finish(self, node: sympy.Basic) -> sympy.Basic:
        """The expression with everything that placeholders stand for put back."""
        if not self._hidden or not (node.args or node in self._hidden):
            return node
        if node not in self._restored:
            if node in self._hidden:
                self._restored[node] = self.finish(self._hidden[node])
            else:
                parts = [self.finish(part) for part in node.args]
                same = all(new is old for new, old in zip(parts, node.args, strict=True))
                self._restored[node] = node if same else _assemble(node.func, parts)
        return self._restored[node]

    def _hide(self, node: sympy.Expr) -> sympy.Dummy:
        if node not in self._placeholders:
            shape = self._shape(node)
            placeholder = self._placeholders[node] = sympy.Dummy()
            self._hidden[placeholder] = node
            self._shapes[placeholder] = Shape(shape.height, shape.nodes, 1, False)
        return self._placeholders[node]

    def _shape(self, node: sympy.Basic) -> Shape:
        """Measure a tree, and check each part of it the first time that it is seen."""
        if node in self._shapes:
            return self._shapes[node]
        if node is sympy.I:
            raise Refusal(_NOT_REAL)
        if node.is_Rational:
            limits.check_digits(limits.digits(node))
        elif isinstance(node, sympy.AccumBounds) or node is sympy.nan or node is sympy.zoo:
            raise Refusal(_UNDEFINED)
        elif node.is_Function and not isinstance(node, (*_KNOWN, sympy.Piecewise, BooleanFunction)):
            raise Refusal(f"this leads to {node.func.__name__}, which is not supported; write it another way")
        elif node.is_Pow:
            limits.check_exponent(node.exp)
        parts = [self._shape(part) for part in node.args]
        weights = [part.weight for part in parts]
        if node.is_Pow:
            weight = _power_weight(weights[0], node.exp, weights[1])
        else:
            weight = math.prod(weights) if node.is_Mul else sum(weights) * (1 if node.is_Add else 4) or 1
        shape = Shape(
            height=1 + max((part.height for part in parts), default=0),
            nodes=1 + sum(part.nodes for part in parts),
            weight=min(float(weight), 1e6),
            constant=all(part.constant for part in parts) if parts else node.is_Rational or node in _CONSTANT_ATOMS,
        )
        if shape.height > (limits.MAX_CONSTANT_HEIGHT if shape.constant else limits.MAX_HEIGHT):
            raise Refusal(limits.TOO_DEEP)
        if shape.nodes > limits.MAX_NODES:
            raise Refusal(f"written out, it has more than the limit of {limits.MAX_NODES:,} parts; shorten it")
        self._shapes[node] = shape
        return shape

    def _constant(self, node: sympy.Expr) -> sympy.Expr:
        """A constant is real and of bounded size, so that SymPy can always evaluate what is built on it."""
        if not self.checked(node).is_Atom:
            value = self._value(node)
            if node.is_extended_real is False:
                raise Refusal(_UNDEFINED)
            if value.is_Float and value.num:
                limits.check_digits(abs(mpmath.mag(value.num)) * 3 // 10)
        return node

    def _value(self, node: sympy.Expr) -> sympy.Number:
        if node.is_Number:
            return node
        try:
            value = node.evalf(15)
        except (ArithmeticError, ValueError, mpmath.libmp.NoConvergence):
            raise Refusal(_UNDEFINED) from None
        if value.has(sympy.I):
            raise Refusal(_NOT_REAL)
        if not (value.is_Number and value.is_finite):
            raise Refusal(_UNDEFINED)
        return value


def _power_weight(base: float, exponent: sympy.Expr, weight: float) -> float:
    if exponent.is_Rational:
        return (1 if exponent.is_Integer else 4) * (2 * base) ** min(max(abs(exponent.p) // exponent.q, 1), 20)
    return 4 * (base + weight)


def _assemble(head: type, parts: list[sympy.Basic]) -> sympy.Basic:
    """A node from finished parts, in SymPy's order but without its simplifications."""
    if head in (sympy.Add, sympy.Mul):
        flat = [piece for part in parts for piece in (part.args if part.func is head else [part])]
        return head(*sorted(flat, key=lambda part: (not part.is_Number, _CANONICAL(part))), evaluate=False)
    if head is sympy.Pow and parts[1].is_Integer and (parts[0].is_Pow or isinstance(parts[0], sympy.exp)):
        return _raised_again(*parts)
    if head in (sympy.Sum, sympy.Integral):
        # Their constructors pull every Piecewise to the top, which doubles the branches with each one.
        body, *ranges = parts
        node = sympy.Expr.__new__(head, *(body.args if body.func is head else [body]), *ranges)
        node.is_commutative = True
        return node
    if head in (sympy.Tuple, ExprCondPair, sympy.And, sympy.Or, sympy.betainc_regularized):  # no `evaluate` to give
        return head(*parts)
    return head(*parts, evaluate=False)


def _raised_again(power: sympy.Expr, times: sympy.Integer) -> sympy.Expr:
    """(b^e)^n as b^(n*e), which holds for every integer n."""

    def scaled(term: sympy.Expr) -> sympy.Expr:
        coefficient, rest = term.as_coeff_Mul()
        factors = [factor for factor in (coefficient * times, rest) if factor != 1]
        return _assemble(sympy.Mul, factors)

    exponent = _assemble(sympy.Add, [scaled(term) for term in sympy.Add.make_args(power.exp)])
    limits.check_exponent(exponent)
    if not power.is_Pow:
        return sympy.exp(exponent, evaluate=False)
    return sympy.Pow(power.base, exponent, evaluate=False)

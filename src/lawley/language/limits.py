"""How large a formula may be, and forecasts of the exact arithmetic that SymPy would start on it.

Arithmetic on long integers cannot be interrupted, so every forecast is made before the operation.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sympy

MAX_LENGTH = 20_000
MAX_NESTING = 60
MAX_HEIGHT = 130
MAX_CONSTANT_HEIGHT = 12
MAX_NODES = 50_000
MAX_DIGITS = 4_000  # Python prints no integer of more than 4,300
MAX_ROOT_DIGITS = 400  # SymPy factorizes what stands under a root
MAX_EXPONENT = 10_000
MAX_ARGUMENT = 1_000
MAX_ORDER = 100
MAX_MAGNITUDE = 10**15  # sin or floor of a constant needs all its digits before the point

AS_SYMBOL = "declare the number as a known symbol and give its value when evaluating"
TOO_DEEP = "it nests past the limit; write it more flatly"


class Refusal(Exception):
    """Why one operation is refused. Whoever reads the formula adds where."""


class Shape(NamedTuple):
    """The measures of an expression tree. `weight` grows like its length once multiplied out."""

    height: int
    nodes: int
    weight: float
    constant: bool


def digits(number: sympy.Rational) -> float:
    return math.log10(max(abs(number.p), number.q))


def check_digits(count: float) -> None:
    if count > MAX_DIGITS:
        raise Refusal(f"a number here would pass the limit of {MAX_DIGITS:,} digits; rescale, or work with logarithms")


def check_sum(terms: Iterable[sympy.Expr]) -> None:
    """Like terms are added over a common denominator."""
    denominators: dict[sympy.Expr, int] = {}
    for term in terms:
        for part in sympy.Add.make_args(term):
            coefficient, rest = part.as_coeff_Mul(rational=True)
            if coefficient.is_Rational and coefficient.q > 1:
                denominators[rest] = math.lcm(denominators.get(rest, 1), coefficient.q)
                check_digits(math.log10(denominators[rest]))


def check_product(factors: Sequence[sympy.Expr]) -> None:
    """Coefficients are multiplied, and powers of numbers are merged."""
    parts = [part for factor in factors for part in sympy.Mul.make_args(factor)]
    check_digits(sum(math.log10(abs(part.p) or 1) for part in parts if part.is_Rational))
    check_digits(sum(math.log10(part.q) for part in parts if part.is_Rational))
    _check_numeric_powers([part.args for part in parts if part.is_Pow and part.base.is_Rational])


def check_power(base: sympy.Expr, exponent: sympy.Expr) -> None:
    """A power is taken of each factor of its base, multiplying any exponent already there."""
    check_exponent(exponent)
    numeric = []
    for factor in sympy.Mul.make_args(base):
        if factor.is_Rational:
            numeric.append((factor, exponent))
        elif isinstance(factor, sympy.exp):
            check_exponential(factor.exp * exponent)
        elif factor is sympy.E:
            check_exponential(exponent)
        elif factor.is_Pow:
            check_power(factor.base, factor.exp * exponent)
    _check_numeric_powers(numeric)


def check_exponent(exponent: sympy.Expr) -> None:
    if exponent.is_Rational and abs(exponent.p) > MAX_EXPONENT * exponent.q:
        raise Refusal(f"an exponent is past the limit of {MAX_EXPONENT:,}; work with logarithms")


def check_exponential(argument: sympy.Expr) -> None:
    """Anywhere inside exp, SymPy may turn c*log(b) into log(b^c)."""
    numeric = []
    for node in sympy.preorder_traversal(argument):
        if node.is_Mul and node.args[0].is_Rational:
            for factor in node.args:
                if isinstance(factor, sympy.log):
                    check_power(factor.args[0], node.args[0])
                    if factor.args[0].is_Rational:
                        numeric.append((factor.args[0], node.args[0]))
    _check_numeric_powers(numeric)


def _check_numeric_powers(powers: Sequence[tuple[sympy.Rational, sympy.Expr]]) -> None:
    total, degree, radicands = 0.0, 1, set()
    for base, exponent in powers:
        shift = exponent.as_coeff_Add(rational=True)[0]
        if shift.is_Rational and digits(base) > 0:
            total += digits(base) * (min(abs(shift.p), shift.q * 10**9) / shift.q)
            if shift.q > 1:
                degree = math.lcm(degree, shift.q)
                radicands |= {abs(base.p), base.q}
    check_digits(total)
    size = sum(map(math.log10, radicands))
    if size > MAX_ROOT_DIGITS:
        raise Refusal(f"a number under a root is past the limit of {MAX_ROOT_DIGITS} digits; rescale it")
    if size and degree > MAX_ROOT_DIGITS / size:
        # SymPy writes 24^(p/q) as the q-th root of one integer, which is short only if all primes occur equally often.
        # That integer has about half of degree*size digits, and is quick to factorize only if its primes are small.
        primes = sympy.factorint(math.prod(radicands), limit=2**15)
        if len(set(primes.values())) > 1 and (max(primes) > 1000 or degree > 2 * MAX_DIGITS / size):
            raise Refusal(f"the exact form of this fractional power is past the limit on digits; {AS_SYMBOL}")

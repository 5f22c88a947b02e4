"""The identities that bring a function's value to a standard form, so that two spellings of it are one element.

Logs split over irreducible factors, exponentials and sines over terms, and the gamma and Bessel functions are
shifted by their recurrences to one representative argument.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from math import ceil, factorial, floor, prod
from typing import TYPE_CHECKING

from flint import fmpq, fmpz

from lawley.algebra.ring import Element, NoClosedFormError

if TYPE_CHECKING:
    from lawley.algebra.field import Field

LONGEST_SHIFT = 64
HALF = Fraction(1, 2)


def _factors(field: Field, u: Element) -> list[tuple[Element, int]]:
    """The irreducible factors of |u|, primes included."""
    if not u:
        raise NoClosedFormError
    content, factors = u.factorize()
    for whole, sign in ((abs(content.numerator), 1), (content.denominator, -1)):
        primes = fmpz(whole).factor() if whole < 2**64 else [(whole, 1)]
        factors += [(field.number(int(prime)), sign * int(power)) for prime, power in primes]
    return factors


def _terms(field: Field, u: Element) -> list[tuple[Fraction, Element]]:
    """u as a sum of numbers times monomials, each over what it cannot cancel of the denominator."""
    whole, rest = divmod(u.numerator, field.expand(field.one.numerator, u.denominator.items()))
    if len(whole) + len(rest) > 64:
        raise NoClosedFormError
    return [
        (Fraction(int(number.p), int(number.q)), field.normal(field.context.term(1, powers), denominator))
        for part, denominator in ((whole, {}), (rest, u.denominator))
        for powers, number in part.terms()
    ]


def constant_term(field: Field, u: Element) -> Fraction:
    if u.rational is not None:
        return u.rational
    return next((number for number, monomial in _terms(field, u) if monomial.rational == 1), Fraction(0))


def _factor_sign(field: Field, factor: Element) -> Element:
    known, atom = field.signs.of_factor(factor), field.atom_of(factor)
    if known:
        return field.number(known)
    return factor if atom and atom.kind == "sign" else field.atom("sign", factor)


def sign(field: Field, u: Element) -> Element:
    if not u:
        return u
    content, factors = u.factorize()
    start = field.number(1 if content > 0 else -1)
    return prod((_factor_sign(field, factor) for factor, power in factors if power % 2), start=start)


def step(field: Field, u: Element) -> Element:
    if u.rational is not None:
        return field.number(int(u.rational > 0))
    if field.signs.of(u) and field.symbols(u).isdisjoint(field.signs.attained):
        return (1 + sign(field, u)) / 2
    may_be_flat = any(field.atoms[index].kind in ("sign", "step", "floor") for index in u.generators)
    if may_be_flat or field.symbols(u).isdisjoint(field.continuous):
        return field.atom("step", u)  # a tie matters here
    return (1 + sign(field, u)) / 2


def delta(field: Field, u: Element) -> Element:
    return field.atom("delta", u) if u.rational is None else field.number(int(not u))


def log(field: Field, u: Element) -> Element:
    def of_factor(factor: Element) -> Element:
        atom = field.atom_of(factor)
        if atom and atom.kind in ("exp", "sign"):
            return atom.args[0] if atom.kind == "exp" else field.zero
        if atom and atom.kind == "root":
            return log(field, atom.args[0]) / atom.data
        return field.atom("log", factor)

    return field.sum(of_factor(factor) * power for factor, power in _factors(field, u))


def _rational_power(field: Field, factor: Element, exponent: Fraction) -> Element:
    """|factor|^exponent."""
    atom = field.atom_of(factor)
    if atom and atom.kind == "sign":
        return field.one
    if atom and atom.kind == "root":
        return _rational_power(field, atom.args[0], exponent / atom.data)
    if exponent.denominator == 1 and exponent % 2 == 0:
        return factor ** int(exponent)
    base = factor * sign(field, factor)
    whole, rest = divmod(exponent.numerator, exponent.denominator)
    return base**whole * field.atom("root", base, data=exponent.denominator) ** rest if rest else base**whole


def _is_modest(number: Fraction) -> bool:
    return abs(number.numerator) <= 200 and number.denominator <= 24


def exp(field: Field, u: Element) -> Element:
    result = field.one
    for number, monomial in _terms(field, u):
        atom = field.atom_of(monomial)
        # exp(100 t) as a power would have exp(100 t) - 1 split into nine cyclotomic factors
        steep = abs(number) > 12 and not (atom and atom.kind == "log") and not field.has_atom("exp", monomial)
        if steep or not _is_modest(number):
            result *= field.atom("exp", monomial * abs(number)) ** (1 if number > 0 else -1)
        elif atom and atom.kind == "log":
            result *= _rational_power(field, atom.args[0], number)
        else:
            result *= _rational_power(field, field.atom("exp", monomial), number)
    return result


def power(field: Field, base: Element, exponent: Element) -> Element:
    number = exponent.rational
    if not base and field.signs.of(exponent) > 0:
        return base
    if number is not None and number.denominator == 1 and abs(number) <= 200:
        return base ** int(number)
    whole = field.may_be_whole(exponent) or (number is not None and number.denominator == 1)
    if whole and field.signs.of(base) <= 0:
        return field.atom("pow", base, exponent)  # a log would lose the sign
    if number is None or not _is_modest(number):
        return exp(field, exponent * log(field, base))
    return prod((_rational_power(field, factor, number * n) for factor, n in _factors(field, base)), start=field.one)


def _shifted(field: Field, u: Element) -> tuple[Element, int]:
    """u = representative + shift. The first argument met in each class, as the user wrote it, represents it."""
    shift = ceil(constant_term(field, u)) - 1
    standard = u - shift
    if u.rational is None:
        standard = field.representatives.setdefault(standard.key, u)
        shift = int((u - standard).rational or 0)
    if u.rational is not None and u.rational <= 0 and u.rational.denominator == 1:
        raise NoClosedFormError
    return (standard, shift) if abs(shift) <= LONGEST_SHIFT else (u, 0)


def _between(base: Element, shift: int) -> list[Element]:
    return [base + step for step in range(min(shift, 0), max(shift, 0))]


def gamma(field: Field, u: Element) -> Element:
    base, shift = _shifted(field, u)
    if base.rational in (1, HALF):
        value = field.one if base.rational == 1 else field.call("sqrt", field.call("pi"))
    else:
        value = field.atom("gamma", base)
    rising = prod(_between(base, shift), start=field.one)
    return value * rising if shift > 0 else value / rising


def loggamma(field: Field, u: Element) -> Element:
    base, shift = _shifted(field, u)
    rising = field.sum(log(field, factor) for factor in _between(base, shift))
    return log(field, gamma(field, base)) + (rising if shift > 0 else -rising)


def zeta(field: Field, s: Element, a: Element) -> Element:
    order = s.rational
    if a.rational == 1 and order is not None and order > 0 and order % 2 == 0:
        number = abs(fmpq.bernoulli(int(order))) * 2 ** int(order - 1) / factorial(int(order))
        return field.number(number) * field.call("pi") ** int(order)
    return field.atom("zeta", s, a)


def polygamma(field: Field, order: Element, u: Element) -> Element:
    if order.rational is None or order.rational.denominator != 1 or order.rational < 0:
        raise NoClosedFormError
    k = int(order.rational)
    base, shift = _shifted(field, u)
    if base.rational not in (1, HALF):
        value = field.atom("polygamma", order, base)
    elif k:
        value = zeta(field, order + 1, field.one) * ((-1) ** (k + 1) * factorial(k))
        value *= 1 if base.rational == 1 else 2 ** (k + 1) - 1
    else:
        value = -field.call("euler") - (0 if base.rational == 1 else 2 * field.call("log", 2))
    steps = field.sum(factor ** -(k + 1) for factor in _between(base, shift)) * ((-1) ** k * factorial(k))
    return value + steps if shift > 0 else value - steps


def _bessel(name: str, field: Field, order: Element, z: Element) -> Element:
    """Two neighbouring orders give the rest: F(n + 1) = a F(n - 1) + b (2n/z) F(n)."""
    if not z:
        if name == "besselk" or order.rational is None or order.rational < 0:
            raise NoClosedFormError
        return field.number(int(not order))
    a, b = {"besseli": (1, -1), "besselk": (1, 1), "besselj": (-1, 1)}[name]
    shift = floor(constant_term(field, order))
    if abs(shift) > LONGEST_SHIFT:
        return field.atom(name, order, z)
    n = order - shift
    lower, upper = field.atom(name, n, z), field.atom(name, n + 1, z)
    for _ in range(shift):
        n, lower, upper = n + 1, upper, lower * a + upper * (n + 1) * (2 * b) / z
    for _ in range(-shift):
        n, lower, upper = n - 1, (upper - lower * n * (2 * b) / z) * a, lower
    return lower


def _angle(field: Field, number: Fraction, monomial: Element) -> tuple[Element, Element, int]:
    """The cosine and sine of an angle of which number * monomial is a multiple, and that multiple."""
    atom = field.atom_of(monomial)
    if atom and atom.kind == "pi" and number.denominator <= 2:
        return field.zero, field.one, int(2 * number) % 4
    if atom and atom.kind == "atan" and number.denominator == 1:
        cosine = power(field, 1 + atom.args[0] ** 2, field.number(-HALF))
        return cosine, cosine * atom.args[0], number.numerator
    multiple = number.numerator if abs(number.numerator) <= 8 else 1 if number > 0 else -1
    angle = monomial * (number / multiple)
    cosine, sine = field.atom("cos", angle), field.atom("sin", angle)
    field.relate(sine.generators[0], 2, 1 - cosine**2, radical=False)
    return cosine, sine, multiple


def _circular(which: int, field: Field, u: Element) -> Element:
    x, y = field.one, field.zero
    for number, monomial in _terms(field, u):
        cosine, sine, multiple = _angle(field, number, monomial)
        sine = sine if multiple > 0 else -sine
        for _ in range(abs(multiple)):
            x, y = x * cosine - y * sine, x * sine + y * cosine
    return (x, y)[which]


def _odd(name: str, field: Field, u: Element) -> Element:
    if not u:
        return u
    return field.atom(name, u) if u.numerator.leading_coefficient() > 0 else -field.atom(name, -u)


def _floor(field: Field, u: Element) -> Element:
    return field.atom("floor", u) if u.rational is None else field.number(floor(u.rational))


RULES: dict[str, Callable[..., Element]] = {
    "sign": sign,
    "abs": lambda field, u: u * sign(field, u),
    "step": step,
    "delta": delta,
    "floor": _floor,
    "log": log,
    "exp": exp,
    "pow": power,
    "sqrt": lambda field, u: power(field, u, field.number(HALF)),
    "gamma": gamma,
    "loggamma": loggamma,
    "polygamma": polygamma,
    "zeta": zeta,
    "cos": partial(_circular, 0),
    "sin": partial(_circular, 1),
    **{name: partial(_bessel, name) for name in ("besseli", "besselk", "besselj")},
    **{name: partial(_odd, name) for name in ("erf", "atan", "asin")},
}

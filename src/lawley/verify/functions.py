"""Functions of Taylor series: by a known series where that is short, and otherwise by differences at high precision."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations_with_replacement, product
from math import comb, factorial, inf, prod
from typing import Any

from mpmath import mp

from lawley.precision import working_precision
from lawley.verify.taylor import (
    Jet,
    Number,
    Terms,
    add,
    compose,
    compose_several,
    magnitude,
    multiplicity,
    multiply,
    real,
)

# mpmath has no overflow, and would take for ever over exp(exp(1e20)).
_LARGEST_EXPONENT = 512

CIRCULAR = ("sin", "cos", "tan", "cot", "sec", "csc")
_ELEMENTARY = [f"{prefix}{name}{suffix}" for name in CIRCULAR for prefix in ("", "a") for suffix in ("", "h")]
_SPECIAL = "atan2 gamma factorial binomial beta erf erfc erfi erfinv expint besseli besselk besselj"

VALUES: dict[str, Callable[..., Number]] = {name: getattr(mp, name) for name in _ELEMENTARY + _SPECIAL.split()} | {
    "loggamma": mp.loggamma,
    "polygamma": lambda order, x: mp.psi(int(order), x) if mp.isint(order) and order >= 0 else mp.nan,
    "digamma": mp.digamma,
    "trigamma": lambda x: mp.psi(1, x),
    "harmonic": lambda n, power=1: mp.harmonic(n) if power == 1 else mp.zeta(power) - mp.zeta(power, n + 1),
    "RisingFactorial": mp.rf,
    "FallingFactorial": mp.ff,
    "Ei": mp.ei,
    "bessely": mp.bessely,
    "lowergamma": lambda a, x: mp.gammainc(a, 0, x),
    "uppergamma": lambda a, x: mp.gammainc(a, x),
    "betainc": mp.betainc,
    "betainc_regularized": lambda a, b, low, high: mp.betainc(a, b, low, high, regularized=True),
    "zeta": mp.zeta,
    "polylog": mp.polylog,
    "LambertW": lambda x, branch=0: mp.lambertw(x, int(branch)),
    "re": mp.re,
    "im": mp.im,
}

# Ratios of gamma functions: for each factor, its power, then its argument as a constant and multiples of the arguments.
_GAMMA_RATIOS = {
    "gamma": ((1, 0, 1),),
    "factorial": ((1, 1, 1),),
    "beta": ((1, 0, 1, 0), (1, 0, 0, 1), (-1, 0, 1, 1)),
    "binomial": ((1, 1, 1, 0), (-1, 1, 0, 1), (-1, 1, 1, -1)),
    "RisingFactorial": ((1, 0, 1, 1), (-1, 0, 1, 0)),
    "FallingFactorial": ((1, 1, 1, 0), (-1, 1, 1, -1)),
}


def exponential(x: Number) -> Number:
    if magnitude(x) > _LARGEST_EXPONENT:
        return mp.inf if x.real > 0 else mp.zero
    return mp.exp(x)


def exp(x: Jet, order: int) -> Jet:
    value = exponential(x.value)
    terms = compose([value / factorial(k) for k in range(1, order + 1)], x, order) if x.terms else None
    return Jet(value, terms, magnitude(value) + max(0, x.scale) if value else -inf)


def log(x: Jet, order: int) -> Jet:
    if not x.value:
        return Jet(mp.ninf, scale=0 if x.scale == -inf else inf)
    value = mp.log(x.value)
    terms = compose([-((-x.value) ** -k) / k for k in range(1, order + 1)], x, order) if x.terms else None
    return Jet(value, terms, max(magnitude(value), x.scale - magnitude(x.value)))


def power(base: Jet, exponent: Jet, order: int) -> Jet:
    x, p = base.value, exponent.value
    if not x and not base.terms and p.real > 0:
        return Jet(mp.zero, scale=base.scale)
    if exponent.terms or (magnitude(p) > 60 and x.real > 0):
        return exp(multiply(exponent, log(base, order), order), order)
    if not x and p.real < 0:
        raise ZeroDivisionError
    value, coefficients, binomial = x**p, [], mp.one
    for k in range(1, order + 1 if base.terms else 0):
        binomial = binomial * (p - k + 1) / k
        if not binomial:
            break
        coefficients.append(binomial * (value / x**k if x else x ** (p - k)))
    scale = magnitude(value) + max(0, base.scale - magnitude(x)) if x else base.scale
    return Jet(value, compose(coefficients, base, order), scale)


def apply(name: str, arguments: Sequence[Jet], order: int) -> Jet:
    """The function that SymPy calls `name`."""
    values = [argument.value for argument in arguments]
    if name in _ELEMENTARY and name[0] != "a" and magnitude(values[0]) > _LARGEST_EXPONENT:
        raise OverflowError(f"the argument of {name} is too large")
    value = VALUES[name](*values)
    if isinstance(value, mp.mpc) and magnitude(value.imag) < magnitude(value.real) - mp.prec + 8:
        value = value.real
    lost = max([0.0] + [argument.scale - magnitude(argument.value) for argument in arguments if argument.value])
    varying = any(argument.terms for argument in arguments)
    scale = magnitude(value) + lost if value else -inf
    return Jet(value, _terms(name, arguments, value, order) if varying else None, scale)


def _terms(name: str, arguments: Sequence[Jet], value: Number, order: int) -> Terms:
    *leading, last = arguments
    if not any(argument.terms for argument in leading):
        values = [argument.value for argument in arguments]
        derivatives = [d for k in range(1, order + 1) if (d := _derivative(name, k, values)) is not None]
        if derivatives:
            return compose([d / factorial(k) for k, d in enumerate(derivatives, 1)], last, order)
    if name in _GAMMA_RATIOS and (logarithm := _log_gamma_ratio(name, arguments, order)) is not None:
        return compose([value / factorial(k) for k in range(1, order + 1)], logarithm, order)
    return compose_several(_differences(VALUES[name], arguments, order), arguments, order)


def _derivative(name: str, k: int, values: Sequence[Number]) -> Number | None:
    """The k-th derivative in the last argument, where there is a short formula for it."""
    x = values[-1]
    match name:
        case "sin" | "cos":
            turns = k + (name == "cos")
            return (mp.cos(x) if turns % 2 else mp.sin(x)) * (-1) ** (turns // 2)
        case "sinh" | "cosh":
            return mp.cosh(x) if (k + (name == "cosh")) % 2 else mp.sinh(x)
        case "loggamma":
            return _costly(mp.psi, k - 1, x)
        case "polygamma":
            return _costly(mp.psi, int(values[0]) + k, x)
        case "zeta" if len(values) == 1:
            return _costly(mp.zeta, x, 1, k)
        case "erf" | "erfc":
            before, hermite = mp.zero, mp.one
            for degree in range(k - 1):
                before, hermite = hermite, 2 * (x * hermite - degree * before)
            return (-1) ** (k + (name == "erf")) * 2 / mp.sqrt(mp.pi) * hermite * exponential(-x * x)
        case "besseli" | "besselk" | "besselj":
            signs = [{"besseli": 1, "besselk": (-1) ** k, "besselj": (-1) ** j}[name] for j in range(k + 1)]
            neighbours = [_costly(VALUES[name], values[0] - k + 2 * j, x) for j in range(k + 1)]
            return mp.fdot([sign * comb(k, j) for j, sign in enumerate(signs)], neighbours) / 2**k
    return None


def _costly(function: Callable[..., Number], *arguments: Any) -> Number:
    """A node next to an end of the support may ask for thousands of bits, which cost seconds here and add nothing."""
    return _remembered(function, arguments, next((bits for bits in (144, 288) if mp.prec <= bits), 704))


@lru_cache(maxsize=256)
def _remembered(function: Callable[..., Number], arguments: tuple[Any, ...], bits: int) -> Number:
    with working_precision(bits):
        return function(*arguments)


def _log_gamma_ratio(name: str, arguments: Sequence[Jet], order: int) -> Jet | None:
    """The varying part of the logarithm, or None at a pole of one of the factors."""
    parts = []
    for sign, constant, *multiples in _GAMMA_RATIOS[name]:
        scaled = [multiply(Jet(mp.mpf(m)), jet, order) for m, jet in zip(multiples, arguments, strict=True) if m]
        x = add([Jet(mp.mpf(constant)), *scaled])
        if mp.isnpint(x.value):
            return None
        if x.terms:
            coefficients = [sign * _costly(mp.psi, k - 1, x.value) / factorial(k) for k in range(1, order + 1)]
            parts.append(Jet(mp.zero, compose(coefficients, x, order)))
    return add(parts)


def _differences(function: Callable[..., Number], arguments: Sequence[Jet], order: int) -> Terms:
    """Taylor coefficients from forward differences, with a step so small that first-order accuracy is enough."""
    varying = [position for position, argument in enumerate(arguments) if argument.terms]
    indices = [index for k in range(order + 1) for index in combinations_with_replacement(varying, k)]
    fineness = mp.prec - 24
    steps = [mp.ldexp(1, int(magnitude(jet.value) if jet.value else 0) - fineness) for jet in arguments]
    # Near zero a step in proportion to the argument changes a regular function by correspondingly less.
    smallness = max([0] + [-int(magnitude(arguments[i].value)) for i in varying if arguments[i].value])
    with working_precision(mp.prec + order * (fineness + min(smallness, mp.prec))):
        samples = {
            index: real(function(*[jet.value + index.count(i) * steps[i] for i, jet in enumerate(arguments)]))
            for index in indices
        }
        coefficients = {}
        for index in indices[1:]:
            counts, total = Counter(index), mp.zero
            for taken in product(*[range(count + 1) for count in counts.values()]):
                corner = tuple(i for i, times in zip(counts, taken, strict=True) for _ in range(times))
                total += (-1) ** (len(index) - len(corner)) * prod(map(comb, counts.values(), taken)) * samples[corner]
            coefficients[index] = total / mp.fprod(steps[i] for i in index) / multiplicity(index)
    return coefficients

"""The function table. A row's rules are generic: `f(name, *arguments)` applies a function in whatever arithmetic
is at hand (program nodes, ring elements or floats), and `v` is the function's own value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
import sympy
from flint import acb, arb

from lawley.precision import working_precision
from lawley.special import balls
from lawley.special.polygamma import HIGHEST_ORDER, polygammas

Rule = Callable[..., Any]


@dataclass(frozen=True)
class Function:
    """One row.

    `partials` has a rule (f, v, *arguments) for each argument, or None where the derivative has no closed form.
    `floats` is wrong by at most `ulps` roundings of |v| + `floor`; without it, float64 values come from Arb.
    `elementary` (f, *arguments) writes the function in the ones that the ring knows.
    `slope` (v, *arguments) bounds the last partial derivative's size, where that is cheaper than the derivative.
    """

    symbolic: Rule
    ball: Rule
    partials: tuple[Rule | None, ...] = ()
    floats: Rule | None = None
    ulps: float = 4
    floor: float = 0
    elementary: Rule | None = None
    slope: Rule | None = None


class Defined(str):
    """The name of a function with no closed form that a derivation defines for itself. It carries its own row."""

    row: Function


def _scipy(name: str) -> Rule:
    """SciPy's function, imported when first called: most derivations never need it."""
    return lambda *arguments: getattr(import_module("scipy.special"), name)(*arguments)


def through_arb(ball: Rule, *arguments: Any) -> Any:
    """Correctly rounded float64 values, one at a time."""

    def rounded(*values: float) -> float:
        for bits in (80, 320):
            with working_precision(bits):
                result = ball(*map(arb, values))
            if result.rel_accuracy_bits() >= 53:
                return float(result)
        return np.nan

    return np.asarray(np.frompyfunc(rounded, len(arguments), 1)(*arguments), dtype=float)[()]


def _float_polygamma(order: Any, x: Any) -> Any:
    if np.ndim(order) == 0 and order in range(HIGHEST_ORDER + 1):
        return polygammas([int(order)], x)[0]
    return through_arb(balls.polygamma, order, x)


def _float_scaled_besseli(order: Any, x: Any) -> Any:
    if np.ndim(order) == 0 and order in (0, 1):
        return _scipy("i1e" if order else "i0e")(x)
    return _float_bessel("ive", order, x)


def _float_bessel(name: str, order: Any, x: Any) -> Any:
    """SciPy's error grows with the order, and a negative one brings cancellation."""
    return np.where((order >= 0) & (order <= 50), _scipy(name)(order, x), np.nan)[()]


def _float_erfc(x: Any) -> Any:
    """SciPy's own rounds x^2 before taking its exponential, which costs x^2 roundings. A short head squares exactly."""
    far = np.clip(x, 1.0, 30.0)
    head = np.round(far * 2.0**20) / 2.0**20
    tail = _scipy("erfcx")(far) * np.exp((head - far) * (head + far)) * np.exp(-head * head)
    return np.where(x > 1, tail, _scipy("erfc")(np.minimum(x, 1.0)))[()]


def _float_loggamma(x: Any) -> Any:
    """Left of zero the reflection formula cancels, so those points are left to more digits."""
    return _scipy("gammaln")(np.where(x >= 0, x, np.nan))


def _flat(f: Rule, v: Any, *arguments: Any) -> int:
    return 0


def _gaussian(f: Rule, x: Any) -> Any:
    return 2 * f("exp", -x * x) / f("sqrt", f("pi"))


def _elementary(name: str, partial_: Rule, elementary: Rule | None = None) -> Function:
    floats = getattr(np, name.replace("a", "arc", 1) if name.startswith("a") else name)
    return Function(getattr(sympy, name), getattr(arb, name), (partial_,), floats, 8, elementary=elementary)


TABLE = {
    "pi": Function(lambda: sympy.pi, arb.pi, floats=lambda: np.float64(np.pi), ulps=1),
    "euler": Function(lambda: sympy.EulerGamma, arb.const_euler, floats=lambda: np.float64(np.euler_gamma), ulps=1),
    "inf": Function(lambda: sympy.oo, arb.pos_inf, floats=lambda: np.float64(np.inf)),
    "nan": Function(lambda: sympy.nan, arb.nan, floats=lambda: np.float64(np.nan)),
    "step": Function(lambda x: sympy.Heaviside(x, 0), balls.step, (_flat,), lambda x: np.heaviside(x, 0.0), ulps=0),
    "floor": Function(sympy.floor, arb.floor, (_flat,), np.floor, ulps=0),
    "abs": Function(sympy.Abs, abs, (lambda f, v, x: f("step", x) - f("step", -x),), np.abs, ulps=0),
    "greater": Function(sympy.Max, arb.max, (None, None), np.maximum, ulps=0),
    "exp": Function(sympy.exp, arb.exp, (lambda f, v, x: v,), np.exp),
    "log": Function(sympy.log, balls.log, (lambda f, v, x: 1 / x,), np.log),
    "sqrt": Function(sympy.sqrt, arb.sqrt, (lambda f, v, x: 1 / (2 * v),), np.sqrt, ulps=1),
    "pow": Function(sympy.Pow, pow, (lambda f, v, x, y: y * v / x, lambda f, v, x, y: v * f("log", x)), np.power),
    "log1p": Function(
        lambda x: sympy.log(1 + x),
        arb.log1p,
        (lambda f, v, x: 1 / (1 + x),),
        np.log1p,
        elementary=lambda f, x: f("log", 1 + x),
    ),
    "expm1": Function(
        lambda x: sympy.exp(x) - 1,
        arb.expm1,
        (lambda f, v, x: f("exp", x),),
        np.expm1,
        elementary=lambda f, x: f("exp", x) - 1,
    ),
    "sin": _elementary("sin", lambda f, v, x: f("cos", x)),
    "cos": _elementary("cos", lambda f, v, x: -f("sin", x)),
    "tan": _elementary("tan", lambda f, v, x: 1 + v * v, lambda f, x: f("sin", x) / f("cos", x)),
    "sinh": _elementary("sinh", lambda f, v, x: f("cosh", x), lambda f, x: (f("exp", x) - f("exp", -x)) / 2),
    "cosh": _elementary("cosh", lambda f, v, x: f("sinh", x), lambda f, x: (f("exp", x) + f("exp", -x)) / 2),
    "tanh": _elementary("tanh", lambda f, v, x: 1 - v * v, lambda f, x: 1 - 2 / (1 + f("exp", 2 * x))),
    "asin": _elementary("asin", lambda f, v, x: 1 / f("sqrt", 1 - x * x)),
    "acos": _elementary("acos", lambda f, v, x: -1 / f("sqrt", 1 - x * x), lambda f, x: f("pi") / 2 - f("asin", x)),
    "atan": _elementary("atan", lambda f, v, x: 1 / (1 + x * x)),
    "asinh": _elementary(
        "asinh", lambda f, v, x: 1 / f("sqrt", 1 + x * x), lambda f, x: f("log", x + f("sqrt", 1 + x * x))
    ),
    "acosh": _elementary(
        "acosh", lambda f, v, x: 1 / f("sqrt", x * x - 1), lambda f, x: f("log", x + f("sqrt", x * x - 1))
    ),
    "atanh": _elementary("atanh", lambda f, v, x: 1 / (1 - x * x), lambda f, x: f("log", (1 + x) / (1 - x)) / 2),
    "gamma": Function(sympy.gamma, arb.gamma, (lambda f, v, x: v * f("polygamma", 0, x),), _scipy("gamma"), 24),
    "loggamma": Function(
        sympy.loggamma, balls.loggamma, (lambda f, v, x: f("polygamma", 0, x),), _float_loggamma, 12, floor=1
    ),
    "polygamma": Function(
        sympy.polygamma,
        balls.polygamma,
        (None, lambda f, v, k, x: f("polygamma", k + 1, x)),
        _float_polygamma,
        ulps=16,
        slope=lambda v, k, x: (k + 1) * v / x if k else (1 + 1 / x) / x,
    ),
    "erf": Function(sympy.erf, arb.erf, (lambda f, v, x: _gaussian(f, x),), _scipy("erf"), 16),
    "erfc": Function(
        sympy.erfc,
        arb.erfc,
        (lambda f, v, x: -_gaussian(f, x),),
        _float_erfc,
        ulps=32,
        elementary=lambda f, x: 1 - f("erf", x),
    ),
    "Ei": Function(sympy.Ei, arb.ei, (lambda f, v, x: f("exp", x) / x,)),
    "expint": Function(sympy.expint, lambda s, x: x.expint(s), (None, lambda f, v, s, x: -f("expint", s - 1, x))),
    "besseli": Function(
        sympy.besseli,
        lambda n, x: x.bessel_i(n),
        (None, lambda f, v, n, x: f("besseli", n + 1, x) + n * v / x),
        partial(_float_bessel, "iv"),
        ulps=4096,
    ),
    "besselie": Function(
        lambda n, x: sympy.besseli(n, x) * sympy.exp(-sympy.Abs(x)),
        balls.scaled_besseli,
        (None, lambda f, v, n, x: f("besselie", n + 1, x) + v * (n / x - f("step", x) + f("step", -x))),
        _float_scaled_besseli,
        ulps=4096,
    ),
    "besselk": Function(
        sympy.besselk, lambda n, x: x.bessel_k(n), (None, lambda f, v, n, x: n * v / x - f("besselk", n + 1, x))
    ),
    "besselj": Function(
        sympy.besselj, lambda n, x: x.bessel_j(n), (None, lambda f, v, n, x: n * v / x - f("besselj", n + 1, x))
    ),
    "lowergamma": Function(
        sympy.lowergamma,
        lambda a, x: x.gamma_lower(a),
        (None, lambda f, v, a, x: f("exp", (a - 1) * f("log", x) - x)),
    ),
    "uppergamma": Function(
        sympy.uppergamma,
        lambda a, x: x.gamma_upper(a),
        (None, lambda f, v, a, x: -f("exp", (a - 1) * f("log", x) - x)),
    ),
    "betainc": Function(
        lambda a, b, x: sympy.betainc(a, b, 0, x),
        lambda a, b, x: x.beta_lower(a, b),
        (None, None, lambda f, v, a, b, x: f("pow", x, a - 1) * f("pow", 1 - x, b - 1)),
    ),
    "zeta": Function(
        lambda s, a: sympy.zeta(s) if a == 1 else sympy.zeta(s, a),
        lambda s, a: s.zeta(a),
        (None, lambda f, v, s, a: -s * f("zeta", s + 1, a)),
    ),
    "polylog": Function(
        sympy.polylog,
        lambda s, x: balls.real(acb(x).polylog(acb(s))),
        (None, lambda f, v, s, x: f("polylog", s - 1, x) / x),
    ),
    "LambertW": Function(sympy.LambertW, arb.lambertw, (lambda f, v, x: f("exp", -v) / (1 + v),)),
}


def _orders(name: str) -> tuple[str, tuple[int, ...]]:
    base, _, suffix = name.partition("@")
    return base, tuple(map(int, suffix.split(","))) if suffix else (0,) * len(TABLE[base].partials)


def _symbolic_partial(base: str, orders: tuple[int, ...], *arguments: sympy.Expr) -> sympy.Expr:
    """Subs(Derivative(...)), written with the argument itself where that is a symbol that occurs once."""
    places, moved = list(arguments), {}
    for index, (order, argument) in enumerate(zip(orders, arguments, strict=True)):
        if order and not (argument.is_Symbol and sum(other.has(argument) for other in arguments) == 1):
            places[index] = sympy.Dummy("t")
            moved[places[index]] = argument
    counts = [(place, order) for place, order in zip(places, orders, strict=True) if order]
    derivative = sympy.Derivative(TABLE[base].symbolic(*places), *counts, evaluate=False)
    return sympy.Subs(derivative, tuple(moved), tuple(moved.values())) if moved else derivative


@cache
def function(name: str) -> Function:
    """A row of the table, or one for its partial derivative: "besselk@2,0" is twice differentiated in the order."""
    if isinstance(name, Defined):
        return name.row
    if name in TABLE:
        return TABLE[name]
    base, orders = _orders(name)
    ball = partial(balls.partial, TABLE[base].ball, orders)
    return Function(partial(_symbolic_partial, base, orders), ball, (None,) * len(orders))


def derivative(name: str, index: int, f: Rule, value: Any, *arguments: Any) -> Any:
    """The partial derivative of a function in its argument number `index`."""
    rule = function(name).partials[index]
    if rule is not None:
        return rule(f, value, *arguments)
    base, orders = _orders(name)
    raised = ",".join(str(order + (place == index)) for place, order in enumerate(orders))
    return f(f"{base}@{raised}", *arguments)


def absolute_floor(name: str, first: Any) -> float:
    """The error floor of a function whose first argument is `first`: digamma has a root where nothing cancels."""
    return 1.0 if name == "polygamma" and np.any(first == 0) else function(name).floor


def roundings(name: str, first: Any) -> float:
    """A function's `ulps`, given its first argument: Bessel functions of orders 0 and 1 have better routines."""
    return 24 if name == "besselie" and np.ndim(first) == 0 and first in (0, 1) else function(name).ulps

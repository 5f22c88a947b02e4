"""The functions and constants that a formula may use, and the ways people spell them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import sympy

from lawley.language.limits import MAX_ARGUMENT, MAX_ORDER

if TYPE_CHECKING:
    from lawley.language.builder import Builder

CONSTANTS = {
    "pi": sympy.pi,
    "π": sympy.pi,
    "e": sympy.E,
    "E": sympy.E,
    "oo": sympy.oo,
    "inf": sympy.oo,
    "Inf": sympy.oo,
    "∞": sympy.oo,
    "EulerGamma": sympy.EulerGamma,
}


class Signature(NamedTuple):
    """How a function is called: its arguments as an error shows them, and how many it takes."""

    arguments: str = "x"
    fewest: int = 1
    most: int | None = 1


def _heads(names: str) -> list[type]:
    return [getattr(sympy, name) for name in names.split()]


ELEMENTARY = frozenset(
    _heads("exp log sin cos tan cot sec csc sinh cosh tanh coth sech csch asin acos atan asinh acosh atanh")
)
KINKED = frozenset(_heads("Abs sign floor ceiling Heaviside Max Min"))

# The largest number each argument of a special function may be while the call also holds a symbol. SymPy unrolls
# recurrences over these, if not here then at the first substitution. None is no limit.
ARGUMENT_LIMITS: dict[type, tuple[int | None, ...]] = {
    **dict.fromkeys(_heads("gamma loggamma factorial harmonic erf erfc Ei LambertW"), (None,)),
    **dict.fromkeys(_heads("polygamma expint lowergamma uppergamma polylog"), (MAX_ORDER, None)),
    **dict.fromkeys(_heads("besseli besselk besselj"), (MAX_ARGUMENT, None)),
    **dict.fromkeys(_heads("RisingFactorial FallingFactorial"), (None, MAX_ORDER)),
    **dict.fromkeys(_heads("betainc betainc_regularized"), (None,) * 4),
    sympy.zeta: (MAX_ORDER, MAX_ARGUMENT),
    sympy.binomial: (None, MAX_ARGUMENT),
    sympy.beta: (None, None),
}
HEADS = {head.__name__: head for head in sorted({*ELEMENTARY, *KINKED, *ARGUMENT_LIMITS}, key=str)}


def _logarithm(build: "Builder", x: sympy.Expr, base: sympy.Expr | None = None) -> sympy.Expr:
    if base is None:
        return build.call(sympy.log, x)
    if base.is_Number and not (base.is_positive and base != 1):
        return build.checked(sympy.nan)
    return build.divide(build.call(sympy.log, x), build.call(sympy.log, base))


def _log_beta(build: "Builder", a: sympy.Expr, b: sympy.Expr) -> sympy.Expr:
    first, second, both = (build.call(sympy.loggamma, z) for z in (a, b, build.add(a, b)))
    return build.add(first, second, -both)


def _log_choose(build: "Builder", n: sympy.Expr, k: sympy.Expr) -> sympy.Expr:
    return build.call(sympy.log, build.call(sympy.binomial, n, k))


def _normal_cdf(build: "Builder", z: sympy.Expr) -> sympy.Expr:
    return build.call(sympy.erfc, build.multiply(-1 / sympy.sqrt(2), z)) / 2


def _normal_pdf(build: "Builder", z: sympy.Expr) -> sympy.Expr:
    return build.call(sympy.exp, -build.power(z, sympy.Integer(2)) / 2) / sympy.sqrt(2 * sympy.pi)


# Functions that are written with the others.
COMPOSITES: dict[str, Callable[..., sympy.Expr]] = {
    "log": _logarithm,
    "log10": lambda build, x: _logarithm(build, x, sympy.Integer(10)),
    "log2": lambda build, x: _logarithm(build, x, sympy.Integer(2)),
    "log1p": lambda build, x: build.call(sympy.log, 1 + x),
    "expm1": lambda build, x: build.call(sympy.exp, x) - 1,
    "sqrt": lambda build, x: build.power(x, sympy.S.Half),
    "cbrt": lambda build, x: build.power(x, sympy.Rational(1, 3)),
    "pow": lambda build, x, y: build.power(x, y),
    "Rational": lambda build, p, q: build.divide(p, q),
    "digamma": lambda build, x: build.call(sympy.polygamma, sympy.S.Zero, x),
    "trigamma": lambda build, x: build.call(sympy.polygamma, sympy.S.One, x),
    "lfactorial": lambda build, x: build.call(sympy.loggamma, x + 1),
    "lchoose": _log_choose,
    "lbeta": _log_beta,
    "Phi": _normal_cdf,
    "phi": _normal_pdf,
    "logit": lambda build, p: build.add(build.call(sympy.log, p), -build.call(sympy.log, 1 - p)),
    "expit": lambda build, x: build.divide(sympy.S.One, 1 + build.call(sympy.exp, -x)),
    # R puts the order last, and Mathematica first.
    "besselI": lambda build, x, order: build.call(sympy.besseli, order, x),
    "besselK": lambda build, x, order: build.call(sympy.besselk, order, x),
    "besselJ": lambda build, x, order: build.call(sympy.besselj, order, x),
}

RELATIONS = {"Eq": "==", "Ne": "!=", "Lt": "<", "Le": "<=", "Gt": ">", "Ge": ">="}

SIGNATURES: dict[str, Signature] = {
    **dict.fromkeys([*HEADS, *COMPOSITES], Signature()),
    **dict.fromkeys([*RELATIONS, "beta", "lbeta", "pow", "Rational"], Signature("a, b", 2, 2)),
    **dict.fromkeys(["binomial", "lchoose"], Signature("n, k", 2, 2)),
    **dict.fromkeys(["RisingFactorial", "FallingFactorial"], Signature("x, k", 2, 2)),
    **dict.fromkeys(["polygamma", "expint", "polylog", "besseli", "besselk", "besselj"], Signature("order, x", 2, 2)),
    **dict.fromkeys(["besselI", "besselK", "besselJ"], Signature("x, order", 2, 2)),
    **dict.fromkeys(["lowergamma", "uppergamma"], Signature("a, x", 2, 2)),
    **dict.fromkeys(["betainc", "betainc_regularized"], Signature("a, b, low, high", 4, 4)),
    **dict.fromkeys(["Max", "Min"], Signature("a, b, ...", 2, None)),
    **dict.fromkeys(["And", "Or"], Signature("condition, condition, ...", 1, None)),
    **dict.fromkeys(["Sum", "Integral"], Signature("f, (name, low, high)", 2, None)),
    "Not": Signature("condition"),
    "Piecewise": Signature("(value, condition), ...", 1, None),
    "ifelse": Signature("condition, a, b", 3, 3),
    "log": Signature("x[, base]", 1, 2),
    "zeta": Signature("s[, a]", 1, 2),
    "Heaviside": Signature("x[, value at 0]", 1, 2),
}

_OTHER_SPELLINGS = {
    "Abs": "abs",
    "log": "ln",
    "sqrt": "√",
    "sign": "sgn",
    "ceiling": "ceil",
    "Max": "max pmax",
    "Min": "min pmin",
    "gamma": "Gamma Γ",
    "loggamma": "lgamma gammaln",
    "digamma": "psi ψ",
    "binomial": "choose",
    "beta": "Beta",
    "lbeta": "betaln",
    "RisingFactorial": "rf",
    "FallingFactorial": "ff",
    "Phi": "pnorm Φ",
    "phi": "dnorm φ ϕ",
    "logit": "qlogis",
    "expit": "plogis",
    "zeta": "ζ",
    "LambertW": "lambertw",
    "besseli": "BesselI",
    "besselk": "BesselK",
    "besselj": "BesselJ",
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}
SPELLINGS = {name: name for name in SIGNATURES} | {
    spelling: name for name, spellings in _OTHER_SPELLINGS.items() for spelling in spellings.split()
}

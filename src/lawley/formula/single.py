"""One point at a time, as an optimizer or a sampler asks: the float64 program and its error bound in Python floats."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from lawley.formula.admission import admission
from lawley.formula.domain import Domain
from lawley.formula.evaluator import TOLERANCE, Evaluator
from lawley.program.graph import symbol
from lawley.program.listing import rounded_listing
from lawley.special.portable import ranges
from lawley.special.spellings import SPELLINGS
from lawley.special.table import TABLE

Single = Callable[..., Any]  # the result, or None where a slower route must answer or refuse


def _quietly(function: Callable[..., Any]) -> Callable[..., float]:
    def quiet(*arguments: float) -> float:
        with np.errstate(all="ignore"):
            return float(function(*arguments))

    return quiet


@cache
def _functions() -> dict[str, Callable[..., float]]:
    found = {name: _quietly(row.floats) for name, row in TABLE.items() if row.floats and name != "polygamma"}
    return found | {name: getattr(math, name) for name, spelling in SPELLINGS.items() if spelling.math}


def compile_single(
    evaluator: Evaluator, domain: Domain, names: Sequence[str], fixed: Mapping[str, float], shape: tuple[int, ...]
) -> Single | None:
    """A function of the named symbols, in that order; None if the formula has no such float64 program."""
    spelled = {name: f"x{place}" for place, name in enumerate(names)}
    given = {symbol(name): text for name, text in ({n: f"({v!r})" for n, v in fixed.items()} | spelled).items()}
    listing = rounded_listing(evaluator.direct, given, TOLERANCE, frozenset(_functions()))
    if listing is None:
        return None
    assignments, tests = admission(domain, spelled)
    *values, verdict = listing.results
    result = f"array([{', '.join(values)}]).reshape({shape})" if shape else values[0]
    body = [
        *(f"if type({x}) is not float: {x} = as_float({x})" for x in spelled.values()),
        *assignments,
        f"if not ({' and '.join(f'({test})' for test in tests) or True}): return None",
        *listing.lines,
        f"return {result} if {verdict} else None",
    ]
    source = f"def single({', '.join(spelled.values())}):\n try:\n  " + "\n  ".join(body)
    scope = _functions() | vars(ranges) | _PRIMITIVES
    # A NameError is a condition that holds a function with no float64 routine.
    exec(f"{source}\n except (ArithmeticError, ValueError, NameError): return None", scope)
    return scope["single"]


def _as_float(value: Any) -> float:
    if isinstance(value, int | float | np.integer | np.floating):
        return float(value)
    raise ValueError


_PRIMITIVES: dict[str, Any] = {
    "array": np.array,
    "as_float": _as_float,
    "fabs": abs,
    "floor": lambda x: x // 1.0,
    "greater": max,
    "where": lambda condition, then, otherwise: then if condition else otherwise,
    "INF": math.inf,
    "NAN": math.nan,
}

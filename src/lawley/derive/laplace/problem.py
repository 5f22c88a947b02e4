"""What the user asked to integrate, read and checked."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from lawley import language
from lawley.density import Ranges
from lawley.errors import ModelError, ParseError
from lawley.model.declarations import check_acyclic, declare, declare_support

MOST_VARIABLES = 40
N = sympy.Symbol("n")
_CALL = re.compile(r"\s*([A-Za-z])\s*\(([^()]*)\)\s*")


@dataclass(frozen=True)
class Problem:
    """The integral of g exp(n h) over the support, where the constraint holds. `hint` is the mode, if one was given."""

    h: sympy.Expr
    g: sympy.Expr
    support: Ranges
    constraint: sympy.Basic
    params: Ranges
    hint: tuple[sympy.Expr, ...] = ()

    @cached_property
    def names(self) -> list[str]:
        return [variable.name for variable in self.support]

    @cached_property
    def mode_names(self) -> list[str]:
        """What the mode's coordinates are called where they have no closed form."""
        return [f"{name}hat" for name in self.names]

    @cached_property
    def inequalities(self) -> list[sympy.Basic]:
        """What holds strictly inside the support."""
        ends = [rule for variable, extent in self.support.items() for rule in extent.inequalities(variable)]
        rules = ends + [rule for rule in sympy.And.make_args(self.constraint) if rule is not sympy.true]
        strict = {sympy.Ge: sympy.Gt, sympy.Le: sympy.Lt}
        return [strict[type(rule)](*rule.args, evaluate=False) if type(rule) in strict else rule for rule in rules]

    @cached_property
    def used(self) -> list[str]:
        """The parameters on which the integral depends."""
        symbols = set().union(*(part.free_symbols for part in (self.h, self.g, *self.inequalities, *self.hint)))
        return [name.name for name in self.params if name in symbols]


def is_undefined(function: sympy.Expr) -> bool:
    return isinstance(function, AppliedUndef)


def read(h: Any, support: Any, g: Any, params: Any, mode: Any) -> Problem:
    ranges = declare({} if params is None else params, "params", (), ())
    check_acyclic(ranges)
    parameters = [name.name for name in ranges]
    variables, constraint = declare_support(support, parameters, MOST_VARIABLES)
    if N in ranges or N in variables:
        raise ModelError("n is the large number in exp(n*h), so it cannot also be declared. Rename yours.")
    for variable, extent in variables.items():
        if extent.integer:
            raise ModelError(f"{variable} takes the integers {extent}, and Laplace's method needs an interval.")
    names = [variable.name for variable in variables]
    exponent, factor = _function(h, "h", names, parameters), _function(g, "g", names, parameters)
    if is_undefined(exponent) and len(exponent.args) < len(names):
        raise ModelError(f"{exponent} must take all the variables, or it has no peak: write h({', '.join(names)}).")
    if is_undefined(exponent) and is_undefined(factor) and exponent.name == factor.name:
        raise ModelError(f"h and g are both called {factor.name}. Give each its own letter.")
    if factor == 0:
        raise ModelError("g is 0, so the integral is 0 and has no expansion.")
    return Problem(exponent, factor, variables, constraint, ranges, _hint(mode, names, parameters))


def _function(source: Any, what: str, names: Sequence[str], parameters: Sequence[str]) -> sympy.Expr:
    """An expression, or a function left undefined: one letter applied to some variables, as in h(x, y)."""
    call = _CALL.fullmatch(source) if isinstance(source, str) else None
    if call and call[1] not in (*names, *parameters):
        source = sympy.Function(call[1])(*(sympy.Symbol(name.strip()) for name in call[2].split(",")))
    if isinstance(source, AppliedUndef):
        arguments = [str(argument) for argument in source.args]
        if not set(arguments) <= set(names) or len(set(arguments)) < len(arguments):
            raise ParseError(f"An undefined {what} takes the variables themselves, as in {what}({', '.join(names)}).")
        language.check_name(source.name)
        return sympy.Function(source.name)(*map(sympy.Symbol, arguments))
    function = language.expression(source, [*names, *parameters, N.name], what=what)
    if N in function.free_symbols:
        raise ModelError(f"{what} holds n, but the integrand is g*exp(n*h) with h and g free of n. Move n out of it.")
    if function.has(sympy.Integral, sympy.Sum):
        raise ModelError(f"{what} holds an integral or a sum, which cannot be expanded here. Write it out.")
    return function


def _hint(mode: Any, names: Sequence[str], parameters: Sequence[str]) -> tuple[sympy.Expr, ...]:
    if mode is None:
        return ()
    if isinstance(mode, Mapping):
        given = {str(name): value for name, value in mode.items()}
        values = [given[name] for name in names] if set(given) == set(names) else []
    else:
        values = list(mode) if hasattr(mode, "__len__") and not isinstance(mode, str) else [mode]
    if len(values) != len(names):
        raise ModelError(f"`mode` must give one value for each of {', '.join(names)}, not {mode!r:.60}.")
    return tuple(
        language.expression(value, parameters, what=f"the mode of {name}")
        for name, value in zip(names, values, strict=True)
    )

"""A prior, or any smooth function of the coefficients, with its derivatives to any order."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import permutations
from typing import Any

import numpy as np
import sympy

from lawley.density import Range
from lawley.errors import DomainError, ModelError, NonRegularError, ParseError
from lawley.formula.domain import by_name, suggestion
from lawley.inference.likelihood import Likelihood
from lawley.inference.restriction import read_function
from lawley.language import expression
from lawley.model.model import Model
from lawley.program.arithmetic import FLOATS
from lawley.program.derivative import Differentiator
from lawley.program.graph import Node, symbol, walk
from lawley.program.steps import Program
from lawley.program.translate import translate

_X = sympy.Symbol("x")


@lru_cache(maxsize=128)
def _compiled(function: sympy.Expr, names: tuple[str, ...], order: int) -> tuple[list[tuple[int, ...]], Program]:
    """Only the derivatives that are not zero, which are few for independent priors on many coefficients."""
    differentiate = Differentiator()
    nodes: dict[tuple[int, ...], Node] = {(): translate(function)}
    for rank in range(order):
        for index, node in [(index, node) for index, node in nodes.items() if len(index) == rank]:
            for place in range(index[-1] if index else 0, len(names)):
                if names[place] in node.symbols and (slope := differentiate(node, names[place])):
                    nodes[*index, place] = slope
    return list(nodes), Program([*nodes.values()], [*map(symbol, names)])


def derivatives(function: sympy.Expr, names: Sequence[str], at: np.ndarray, order: int) -> list[np.ndarray]:
    """Its value, gradient, Hessian and so on, as dense arrays."""
    indices, program = _compiled(function, tuple(names), order)
    tensors = [np.zeros((len(names),) * rank) for rank in range(order + 1)]
    with np.errstate(all="ignore"):
        for index, value in zip(indices, program.run(FLOATS, list(at)), strict=True):
            for each in set(permutations(index)):
                tensors[len(index)][each] = value
    return tensors


def logarithm(function: sympy.Expr) -> sympy.Expr:
    """Left unevaluated, since a program takes the log of a product term by term, and so does not underflow."""
    return sympy.log(function, evaluate=False)


def centres(log_prior: sympy.Expr) -> list[tuple[str, float]]:
    """Where a prior may peak in each coefficient: wherever a linear term in it that is raised to a power is 0."""
    found = set()
    for base in (power.base for power in log_prior.atoms(sympy.Pow) if len(power.base.free_symbols) == 1):
        (name,) = base.free_symbols
        if (slope := base.diff(name)).is_number and slope:
            found.add((name.name, float(-base.subs(name, 0) / slope)))
    return sorted(found)


def read_smooth(source: Any, names: Sequence[str], what: str) -> sympy.Expr:
    """A function of the coefficients, or a constant."""
    if callable(source) and not isinstance(source, sympy.Basic):
        raise ParseError(f"{what} must be a formula, such as 'exp(-{names[0]})', so that it can be differentiated.")
    with suppress(ParseError):
        if not (parsed := expression(source, [*filter(str.isidentifier, names)], what=what)).free_symbols:
            return parsed
    return _smooth(read_function(source, names), what)


def _smooth(function: sympy.Expr, what: str) -> sympy.Expr:
    node = translate(function)
    if node.depth or any(part.op in ("step", "floor", "abs", "where") for part in walk([node])):
        raise NonRegularError(
            f"{what}, {function}, has a kink, a jump or an integral in it, and Laplace's expansion needs a smooth "
            "function in closed form. To confine a parameter, declare that range in the model."
        )
    return function


def read_prior(prior: Any, likelihood: Likelihood, optional: Collection[str] = ()) -> sympy.Expr:
    """The log of a joint density, or of a mapping's independent ones, of which those in `optional` may be left out."""
    names = likelihood.design.names
    if not isinstance(prior, Mapping):
        if prior is None or isinstance(prior, Model):
            raise DomainError(
                f"A prior is a joint density, or maps each of {', '.join(names)} to its own. For a flat one, pass '1'."
            )
        density = read_smooth(prior, names, "The prior")
        if density.is_positive is False:
            raise ModelError(f"The prior {density} is not positive. Give the density, not its log.")
        return logarithm(density)
    given = by_name(prior, {})
    for name in given:
        if name not in names:
            raise DomainError(f"{name} in the prior is not a coefficient of this fit. {suggestion(name, names)}")
    if absent := [name for name in names if name not in (*given, *optional)]:
        raise DomainError(
            f"The prior has no density for {', '.join(absent)}. Add one, or give the whole prior as one expression, "
            "which may be improper."
        )
    return sympy.Add(*(_marginal(name, source, likelihood) for name, source in given.items()), evaluate=False)


def _marginal(name: str, source: Any, likelihood: Likelihood) -> sympy.Expr:
    """One coefficient's log density, which must have mass 1 on its range."""
    own, what = sympy.Symbol(name), f"The prior of {name}"
    extent = likelihood.model.params.get(name, Range(-sympy.oo, sympy.oo))
    joint = "A prior that is improper, or ties coefficients together, is given whole, as one expression."
    if extent.free_symbols:
        raise DomainError(f"The range of {name}, {extent}, depends on other symbols. {joint}")
    if isinstance(source, Model):
        if source.params or source.known or len(source.support) > 1:
            raise DomainError(f"{what} must be a model of one variable with nothing left free. Use Model.fix.")
        ((variable, support),) = source.density.variables.items()
        cut = source.density.constraint is not sympy.true
        if cut or support.integer or (support.low, support.high) != (extent.low, extent.high):
            raise DomainError(f"{what} must be a density on the whole of its range {extent}, but is on {support}.")
        return _smooth(source.density.logpdf.xreplace({variable: own}), what)
    density = read_smooth(source, likelihood.design.names, what)
    if density.free_symbols - {own}:
        raise DomainError(f"{what} depends on other coefficients. {joint}")
    try:
        _check_mass(density.xreplace({own: _X}), f"({extent.low}, {extent.high})")
    except ModelError as error:
        reason = str(error).partition(". ")[0]
        raise ModelError(f"{what} is not a density on {extent}. {reason}. Correct it. {joint}") from None
    return logarithm(density)


@lru_cache(maxsize=128)
def _check_mass(density: sympy.Expr, extent: str) -> None:
    Model(pdf=density, support={"x": extent})

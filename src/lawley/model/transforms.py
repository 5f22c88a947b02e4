"""New densities from old: parameters held fixed, or written in terms of others."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import sympy

from lawley.density import Density, Ranges
from lawley.errors import DomainError, ModelError
from lawley.expectation.law import Law
from lawley.formula.domain import Domain, point_text, suggestion, unique
from lawley.formula.substitution import limit
from lawley.language import expression
from lawley.model.declarations import check_acyclic, declare
from lawley.program.symbolic import replaced, to_sympy
from lawley.program.translate import translate
from lawley.quadrature.integrate import estimate
from lawley.quadrature.points import generic_points

Values = dict[sympy.Symbol, sympy.Expr]


def _put_in_ranges(ranges: Ranges, values: Values) -> Ranges:
    return {name: replace(r, low=r.low.xreplace(values), high=r.high.xreplace(values)) for name, r in ranges.items()}


def _put(density: Density, values: Values, params: Ranges, known: Ranges) -> Density:
    """With the values put in, and the limit where the log density has a removable singularity at them."""
    variables = _put_in_ranges(density.variables, values)
    _check_inside(density, values, known | params)
    logpdf = replaced(density.logpdf, values)
    if logpdf.has(sympy.nan, sympy.zoo) or _divides_by_zero(density.logpdf, values):
        nodes = limit([translate(density.logpdf)], values, known | params | variables)
        if nodes is None:
            text = ", ".join(f"{name} = {value}" for name, value in values.items())
            raise ModelError(
                f"The log density is not defined at {text}, and no limit was found. State that model itself."
            )
        (logpdf,) = to_sympy(nodes)
    ceilings = {x: ceiling.xreplace(values) for x, ceiling in density.ceilings.items()}
    conditions = unique([rule.xreplace(values) for rule in density.conditions])
    if sympy.false in conditions:
        raise DomainError(f"The density exists only where {' and '.join(map(str, density.conditions))}.")
    return Density(logpdf, variables, params, known, density.constraint.xreplace(values), ceilings, conditions)


def _divides_by_zero(logpdf: sympy.Expr, values: Values) -> bool:
    return any(power.exp.is_negative and replaced(power.base, values) == 0 for power in logpdf.atoms(sympy.Pow))


def _check_inside(density: Density, values: Values, ranges: Ranges) -> None:
    """The old symbols must stay in their old ranges, at generic values of the new ones."""
    old, points = density.known | density.params, generic_points(ranges)
    moved = estimate([translate(values.get(name, name)) for name in old], points)
    try:
        Domain(old).check({name.name: np.asarray(column) for name, column in zip(old, moved, strict=True)})
    except DomainError as error:
        if not any(value.free_symbols for value in values.values()) and not any(r.free_symbols for r in old.values()):
            raise
        raise ModelError(f"The new ranges reach outside the old ones: {error} Narrow them.") from None


def _values(given: Mapping[str, Any], replaceable: Ranges, visible: list[str]) -> Values:
    names = [symbol.name for symbol in replaceable]
    for name in given:
        if name not in names:
            raise ModelError(f"{name} is not a parameter of the model. {suggestion(name, names)}")
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in given.items()}
    return {
        sympy.Symbol(name): expression(value, visible, what=f"the value of {name}") for name, value in plain.items()
    }


def fixed(density: Density, given: Mapping[str, Any]) -> Density:
    every = density.known | density.params
    values = _values(given, every, [symbol.name for symbol in every if symbol.name not in given])
    params, known = (
        _put_in_ranges({name: r for name, r in table.items() if name not in values}, values)
        for table in (density.params, density.known)
    )
    for name, value in values.items():  # a in (0, b) with a held at 1 leaves b in (1, oo)
        low, high = every[name].low, every[name].high
        for table in (params, known):
            if (high in table and (value - table[high].low).is_positive) or (
                high in table and table[high].low == -sympy.oo
            ):
                table[high] = replace(table[high], low=value, low_closed=every[name].high_closed)
            if low in table and (table[low].high - value).is_extended_positive:
                table[low] = replace(table[low], high=value, high_closed=every[name].low_closed)
    return _put(density, values, params, known)


def reparametrized(density: Density, given: Mapping[str, Any], table: Mapping[Any, Any]) -> Density:
    known = [symbol.name for symbol in density.known]
    params = declare(table, "params", [*known, *map(str, density.variables)], known)
    check_acyclic(density.known | params)
    values = _values(given, density.params, [*known, *map(str, params)])
    for name in density.params:
        if name not in values and name not in params:
            raise ModelError(f"{name} is neither among the new parameters nor written in terms of them.")
    return _put(density, values, params, _put_in_ranges(density.known, values))


def without_special_values(density: Density) -> Density:
    """Drop a piece such as `xi == 0` in a parameter: derivatives there come from its neighbours, as a limit."""
    smooth = {name for name, extent in density.params.items() if not extent.integer}
    ties = [tie for tie in density.logpdf.atoms(sympy.Eq, sympy.Ne) if tie.free_symbols and tie.free_symbols <= smooth]
    if not ties:
        return density
    general = replace(
        density, logpdf=density.logpdf.xreplace({tie: sympy.S(isinstance(tie, sympy.Ne)) for tie in ties})
    )
    for tie in ties:
        name, value = (tie.lhs, tie.rhs) if tie.lhs.is_Symbol else (tie.rhs, tie.lhs)
        if not name.is_Symbol or value.has(name):
            raise ModelError(f"Write the condition {tie} with a parameter alone on one side.")
        law = Law(fixed(general, {name.name: value}))
        samples, _ = law.samples
        stated, limiting = estimate([translate(density.logpdf.xreplace({name: value})), law.logpdf], samples)
        if not np.allclose(stated, limiting, rtol=1e-8, atol=1e-8):
            worst = int(np.argmax(np.nan_to_num(abs(stated - limiting), nan=np.inf)))
            point = point_text({key: column[worst] for key, column in samples.items()})
            raise ModelError(f"The piece for {name} = {value} is not the limit of the others, as at {point}.")
    return general

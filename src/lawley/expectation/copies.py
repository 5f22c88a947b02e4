"""The law of several independent observations."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import sympy

from lawley.algebra.ring import Element
from lawley.density import Density, Ranges
from lawley.errors import ModelError
from lawley.expectation.law import Closed, Law


def _numbered(density: Density, number: int) -> Density:
    names = {x: sympy.Symbol(f"{x.name}{number}") for x in density.variables}
    variables = {
        names[x]: replace(extent, low=extent.low.xreplace(names), high=extent.high.xreplace(names))
        for x, extent in density.variables.items()
    }
    ceilings = {names[x]: ceiling for x, ceiling in density.ceilings.items()}
    logpdf, constraint = density.logpdf.xreplace(names), density.constraint.xreplace(names)
    return Density(logpdf, variables, density.params, density.known, constraint, ceilings)


class Copies(Law):
    """x1, x2, ... are independent copies of each variable x. Exact means are taken one copy at a time."""

    def __init__(self, density: Density, count: int, extra: Ranges) -> None:
        self._densities = [_numbered(density, number) for number in range(1, count + 1)]
        variables = {x: extent for copy in self._densities for x, extent in copy.variables.items()}
        taken = density.params | density.known | extra
        if len(variables) < count * len(density.variables) or not variables.keys().isdisjoint(taken):
            raise ModelError(
                f"The copies' names {', '.join(map(str, variables))} clash with other names. Rename those."
            )
        logpdf = sympy.Add(*(copy.logpdf for copy in self._densities))
        constraint = sympy.And(*(copy.constraint for copy in self._densities))
        ceilings = {x: ceiling for copy in self._densities for x, ceiling in copy.ceilings.items()}
        super().__init__(
            replace(density, logpdf=logpdf, variables=variables, constraint=constraint, ceilings=ceilings), extra
        )

    @cached_property
    def _copies(self) -> list[Law]:
        return [Law(density, field=self.field) for density in self._densities]

    def reduced(self, element: Element, over: Collection[str]) -> tuple[Closed, list[str]]:
        result, left = Closed(element, [], ""), list(over)
        for law in reversed(self._copies):
            names = [name for name in law.variables if name in over]
            if (step := law.closed([result.value], names)) is not None:
                result = Closed(step.value, result.conditions + step.conditions, step.route or result.route)
                left = [name for name in left if name not in names]
        return result, left

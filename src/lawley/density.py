"""A log density with its support and ranges, and a record of a quantity derived from it: plain data."""

from dataclasses import dataclass, field, replace
from typing import Any

import sympy


@dataclass(frozen=True, repr=False)
class Range:
    """An interval, or the integers in one. Its ends may be infinite, or hold other symbols."""

    low: sympy.Expr = -sympy.oo
    high: sympy.Expr = sympy.oo
    low_closed: bool = False
    high_closed: bool = False
    integer: bool = False

    def __repr__(self) -> str:
        if self.integer:
            return f"{{{self.low}..{self.high}}}"
        return f"{'[' if self.low_closed else '('}{self.low}, {self.high}{']' if self.high_closed else ')'}"

    @property
    def free_symbols(self) -> set[sympy.Symbol]:
        return set(self.low.free_symbols | self.high.free_symbols)

    def inequalities(self, value: sympy.Expr) -> list[sympy.Rel]:
        """What the finite ends demand of a value."""
        above = sympy.Ge if self.low_closed else sympy.Gt
        below = sympy.Le if self.high_closed else sympy.Lt
        ends = ((above, self.low), (below, self.high))
        return [relation(value, end, evaluate=False) for relation, end in ends if end not in (sympy.oo, -sympy.oo)]


Ranges = dict[sympy.Symbol, Range]


def in_order(ranges: Ranges) -> Ranges:
    """With each symbol after those that its ends hold, and otherwise as they were."""
    ordered: Ranges = {}

    def visit(name: sympy.Symbol) -> None:
        if name in ranges and name not in ordered:
            for other in sorted(ranges[name].free_symbols - {name}, key=str):
                visit(other)
            ordered[name] = ranges[name]

    for name in ranges:
        visit(name)
    return ordered


@dataclass(frozen=True)
class Density:
    """The density exp(logpdf) on the points of the variables' ranges that satisfy `constraint`.

    Symbols are plain, without assumptions. A variable's range may hold parameters, known symbols and earlier
    variables. A normalizing constant or cumulative hazard with no closed form is an Integral or Sum in `logpdf`.
    A censored variable is observed as the lesser of itself and its entry in `ceilings`.
    `conditions` say where a normalizing constant that was supplied is finite.
    """

    logpdf: sympy.Expr
    variables: Ranges
    params: Ranges
    known: Ranges = field(default_factory=dict)
    constraint: sympy.Basic = sympy.true
    ceilings: dict[sympy.Symbol, sympy.Expr] = field(default_factory=dict)
    conditions: tuple[sympy.Basic, ...] = ()

    @property
    def observed(self) -> Ranges:
        """The ranges of what is observed."""
        return {x: replace(extent, high=self.ceilings.get(x, extent.high)) for x, extent in self.variables.items()}

    @property
    def support(self) -> list[sympy.Basic]:
        """The support, as conditions that all hold."""
        ends = [rule for variable, extent in self.variables.items() for rule in extent.inequalities(variable)]
        return ends + [rule for rule in sympy.And.make_args(self.constraint) if rule is not sympy.true]


@dataclass(frozen=True)
class Quantity:
    """Which quantity a Formula is, in enough detail to recompute it without the Formula.

    | kind | arguments |
    |---|---|
    | "expect" | the integrand, and the tuple of variables integrated out (conditionally on the others) |
    | "score", "observed_information", "information", "bias" | none |
    | "cumulant" | a tuple of parameters for each derivative |
    | "bartlett", "efficient_information" | the interest parameters |
    | "expression" | a SymPy expression or matrix; a density only if it is that log density |
    | "subs" | a Quantity, and a mapping from symbols to expressions |
    | "entries" | a Quantity, and a NumPy index into its value |
    | "inverse", "transpose" | a Quantity |
    | "+", "-", "*", "/", "**", "@" | two Quantities; all but "@" act entry by entry |
    """

    kind: str
    arguments: tuple[Any, ...] = ()
    density: Density | None = None

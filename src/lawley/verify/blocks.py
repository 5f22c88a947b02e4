"""A density as independent blocks of variables, and the weight and factors that each block integrates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
from mpmath import mp

from lawley.density import Density, Ranges
from lawley.errors import ConvergenceError
from lawley.verify.cubature import SHORT, Axis, Cubature, Product
from lawley.verify.functions import exponential
from lawley.verify.graph import Reader, name_of
from lawley.verify.scope import Scope
from lawley.verify.taylor import Number, Undefined, magnitude, multiplicity, real

INTEGRAND = "integrand"  # the key of an expectation's factor; a derivative's key is its index
_MOST_COUPLED = 2


@dataclass(frozen=True)
class Block:
    """Some variables, with the terms of the log density and the rules of the support that hold them."""

    variables: Ranges
    logpdf: sympy.Expr
    rules: tuple[sympy.Basic, ...]

    def cubature(
        self, scope: Scope, products: Sequence[Product], order: int = 0, integrand: sympy.Expr | None = None
    ) -> Cubature:
        read = Reader(self.variables)
        axes = [Axis(name_of(variable), read(r.low), read(r.high), r.integer) for variable, r in self.variables.items()]
        if sum(not _is_short(axis, axes[:depth], scope) for depth, axis in enumerate(axes)) > _MOST_COUPLED:
            names = ", ".join(map(str, self.variables))
            raise ConvergenceError(
                f"{names} must be integrated jointly, and the check can afford only {_MOST_COUPLED} such variables"
            )
        return Cubature(axes, scope, _Weighted(self, read, order, integrand), products, mp.prec)


def _is_short(axis: Axis, earlier: Sequence[Axis], scope: Scope) -> bool:
    """Whether it is a sum of few terms, judged with the earlier variables at their lowest."""
    if not axis.integer:
        return False
    try:
        for other in earlier:
            scope = scope.bind(other.name, scope.jet(other.low, 0))
        return bool(scope.value(axis.high) - scope.value(axis.low) < SHORT)
    except Undefined:
        return False


class _Weighted:
    """The density as the weight; as factors, the derivatives of its logarithm and an integrand."""

    def __init__(self, block: Block, read: Reader, order: int, integrand: sympy.Expr | None) -> None:
        self._logpdf, self._order = read(block.logpdf), order
        self._support = read(sympy.And(*block.rules, evaluate=False) if block.rules else sympy.true)
        self._integrand = None if integrand is None else read(integrand)
        self.graphs = [self._logpdf, self._support] + ([] if self._integrand is None else [self._integrand])

    def guide(self, scope: Scope) -> Number:
        if not scope.holds(self._support):
            return mp.ninf
        jet = scope.jet(self._logpdf, 0)
        return real(jet.value) if jet.scale - max(0, magnitude(jet.value)) < mp.prec - 16 else mp.ninf

    def sample(self, scope: Scope) -> tuple[Number, dict[Any, Number], float]:
        if not scope.holds(self._support):
            return mp.zero, {}, 0
        jet = scope.jet(self._logpdf, self._order)
        weight, lost = exponential(real(jet.value)), jet.scale - max(0, magnitude(jet.value) - 8)
        if not weight:
            return weight, {}, lost
        row: dict[Any, Number] = {index: real(term * multiplicity(index)) for index, term in jet.terms.items() if term}
        if self._integrand is not None:
            factor = scope.jet(self._integrand, 0)
            row[INTEGRAND] = real(factor.value)
            lost = max(lost, factor.scale - max(0, magnitude(factor.value)))
        if not mp.isfinite(mp.fsum([weight, *row.values()])):
            raise Undefined("an integrand is infinite")
        return weight, row, lost


def split(density: Density, variables: Iterable[sympy.Symbol]) -> list[Block]:
    """The independent blocks of `variables` given the others. A block without variables holds what is left over."""
    wanted = set(variables)
    ranges = {variable: extent for variable, extent in density.variables.items() if variable in wanted}
    rules = [rule for rule in sympy.And.make_args(density.constraint) if rule is not sympy.true]
    for variable, extent in density.variables.items():
        if variable not in wanted:
            rules += extent.inequalities(variable)
    terms = _terms(density.logpdf, wanted)
    links = [part.free_symbols & wanted for part in (*terms, *rules)]
    groups = connected(links + [(extent.free_symbols & wanted) | {variable} for variable, extent in ranges.items()])
    if len(groups) <= 1:
        return [Block(ranges, density.logpdf, tuple(rules))]

    def within(parts: Sequence[sympy.Basic], group: set[sympy.Symbol]) -> list[sympy.Basic]:
        return [part for part in parts if (part.free_symbols & group if group else not part.free_symbols & wanted)]

    position = {variable: place for place, variable in enumerate(ranges)}
    return [
        Block(
            {variable: extent for variable, extent in ranges.items() if variable in group},
            sympy.Add(*within(terms, group)),
            tuple(within(rules, group)),
        )
        for group in [*sorted(groups, key=lambda group: min(map(position.__getitem__, group))), set()]
    ]


def merge(blocks: Sequence[Block]) -> Block:
    variables = {variable: extent for block in blocks for variable, extent in block.variables.items()}
    rules = tuple(rule for block in blocks for rule in block.rules)
    return Block(variables, sympy.Add(*[block.logpdf for block in blocks]), rules)


def connected(links: Iterable[set[Any]]) -> list[set[Any]]:
    """The unions of the sets that overlap."""
    groups: list[set[Any]] = []
    for link in filter(None, links):
        joined = link.union(*[group for group in groups if group & link])
        groups = [group for group in groups if not group & link] + [joined]
    return groups


def _terms(expression: sympy.Expr, variables: set[sympy.Symbol]) -> list[sympy.Expr]:
    """Terms that add up to the expression, each with as few variables as its form allows."""
    if len(expression.free_symbols & variables) < 2:
        return [expression]
    if expression.is_Add:
        return [term for part in expression.args for term in _terms(part, variables)]
    if expression.is_Mul:
        varying = [part for part in expression.args if part.free_symbols & variables]
        if len(varying) == 1:
            constant = sympy.Mul(*[part for part in expression.args if part is not varying[0]])
            return [constant * term for term in _terms(varying[0], variables)]
    if isinstance(expression, sympy.log) and isinstance(expression.args[0], sympy.Mul | sympy.Pow | sympy.exp):
        return [term for part in _logarithms(expression.args[0]) for term in _terms(part, variables)]
    return [expression]


def _logarithms(product: sympy.Expr) -> list[sympy.Expr]:
    """Terms that add up to log|product|."""
    if product.is_Mul:
        return [term for factor in product.args for term in _logarithms(factor)]
    if isinstance(product, sympy.exp):
        return [product.args[0]]
    if product.is_Pow:
        return [product.exp * term for term in _logarithms(product.base)]
    return [sympy.log(sympy.Abs(product, evaluate=False), evaluate=False)]

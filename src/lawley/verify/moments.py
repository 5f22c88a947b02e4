"""Joint moments and cumulants of the derivatives of a log density, and expectations of other integrands."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations
from math import factorial
from typing import Any

import sympy
from mpmath import mp

from lawley.density import Density
from lawley.verify.blocks import INTEGRAND, Block, connected, merge, split
from lawley.verify.cubature import Product, Totals
from lawley.verify.scope import Scope
from lawley.verify.taylor import Index, Number, Undefined

_MOST_EXPANDED = 200


def partitions(items: Sequence[Any]) -> Iterator[list[tuple[Any, ...]]]:
    """Every way to divide the items into groups, each of which keeps their order."""
    if not items:
        yield []
        return
    for groups in partitions(items[:-1]):
        yield [*groups, (items[-1],)]
        for position, group in enumerate(groups):
            yield [*groups[:position], (*group, items[-1]), *groups[position + 1 :]]


def canonical(derivatives: Sequence[Sequence[int]]) -> Product:
    """Low orders come first, so that the products share their leading factors."""
    return tuple(sorted((tuple(sorted(index)) for index in derivatives), key=lambda index: (len(index), index)))


def _mass(totals: Totals) -> Number:
    mass = totals.integral(())
    if not mass > 0:
        raise Undefined("the density has no mass")
    return mass


class Moments:
    """The moments by one rule. Over independent blocks it is the cumulants that add."""

    def __init__(self, blocks: Sequence[Totals]) -> None:
        self._blocks = [(totals, _mass(totals)) for totals in blocks]
        self._means = [
            cache(lambda p, totals=totals, mass=mass: totals.integral(p) / mass) for totals, mass in self._blocks
        ]
        self._cumulant, self._moment = cache(self._add_cumulants), cache(self._combine)
        self.mass = mp.fprod(mass for _, mass in self._blocks)

    def __call__(self, *derivatives: Index) -> Number:
        """E[ℓ_rs ℓ_t] is moments((r, s), (t,))."""
        return self._moment(canonical(derivatives))

    def cumulant(self, *derivatives: Index) -> Number:
        return self._cumulant(canonical(derivatives))

    def absolute(self, *derivatives: Index) -> Number:
        """E|product|, added over the blocks."""
        return mp.fsum(totals.absolute(canonical(derivatives)) / mass for totals, mass in self._blocks)

    def _combine(self, product: Product) -> Number:
        if len(self._means) == 1:
            return self._means[0](product)
        return mp.fsum(mp.fprod(map(self._cumulant, groups)) for groups in partitions(product))

    def _add_cumulants(self, product: Product) -> Number:
        return mp.fsum(
            (-1) ** (len(groups) - 1) * factorial(len(groups) - 1) * mp.fprod(map(mean, groups))
            for mean in self._means
            for groups in partitions(product)
        )


def moments(density: Density, scope: Scope, products: Sequence[Product]) -> Callable[[int], Moments]:
    """The moments at each level of refinement. Those named in `products` are the ones that can be relied on."""
    order = max((len(index) for product in products for index in product), default=0)
    parts = {part for product in products for k in range(len(product) + 1) for part in combinations(product, k)}
    cubatures = []
    for block in split(density, density.variables):
        own = {position for position, param in enumerate(density.params) if param in block.logpdf.free_symbols}
        watched = [part for part in parts | {()} if all(own.issuperset(index) for index in part)]
        cubatures.append(block.cubature(scope, watched, order))
    return cache(lambda level: Moments([cubature.totals(level) for cubature in cubatures]))


Mean = Callable[[int], tuple[Number, Number]]


def expectation(density: Density, scope: Scope, integrand: sympy.Expr, variables: Sequence[sympy.Symbol]) -> Mean:
    """E[g] and E|g| at each level, over `variables` and conditionally on the others."""
    blocks = [block for block in split(density, variables) if block.variables]

    def touched(expression: sympy.Expr) -> set[int]:
        return {place for place, block in enumerate(blocks) if expression.free_symbols & block.variables.keys()}

    @cache
    def mean(expression: sympy.Expr) -> Mean:
        places = touched(expression)
        joint = merge([blocks[place] for place in sorted(places)])
        if len(places) > 1:
            factors = sympy.Mul.make_args(expression)
            groups = connected(map(touched, factors))
            if len(groups) > 1:
                parts = [sympy.Mul(*[f for f in factors if touched(f) & group]) for group in groups]
                return _combined(
                    mp.fprod, list(map(mean, [*parts, sympy.Mul(*[f for f in factors if not touched(f)])]))
                )
            if len(joint.variables) > 2 and (terms := _multiplied_out(expression)) is not None:
                return _combined(mp.fsum, list(map(mean, terms)))
        return _direct(joint, scope, expression)

    return mean(sympy.sympify(integrand, strict=True))


def _direct(block: Block, scope: Scope, integrand: sympy.Expr) -> Mean:
    cubature = block.cubature(scope, [(), (INTEGRAND,)], integrand=integrand)

    @cache
    def at(level: int) -> tuple[Number, Number]:
        totals = cubature.totals(level)
        return totals.integral((INTEGRAND,)) / _mass(totals), totals.absolute((INTEGRAND,)) / _mass(totals)

    return at


def _combined(operation: Callable[[Sequence[Number]], Number], parts: Sequence[Mean]) -> Mean:
    def at(level: int) -> tuple[Number, Number]:
        values, sizes = zip(*[part(level) for part in parts], strict=True)
        return operation(values), operation(sizes)

    return at


def _multiplied_out(expression: sympy.Expr) -> list[sympy.Expr] | None:
    """The terms of a sum, or of a product of powers of sums, if there are several and not too many."""
    terms = [sympy.S.One]
    for factor in sympy.Mul.make_args(expression):
        base, times = factor.as_base_exp()
        if not (base.is_Add and times.is_Integer and 0 < times <= _MOST_EXPANDED):
            base, times = factor, 1
        for _ in range(times):
            terms = list(sympy.Add.make_args(sympy.Add(*[a * b for a in terms for b in sympy.Add.make_args(base)])))
            if len(terms) > _MOST_EXPANDED:
                return None
    return terms if len(terms) > 1 else None

"""One row's expectations in the linear predictors: derived once for a model and its links, and run on many rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import sympy

from lawley.algebra.ring import Element
from lawley.density import Range
from lawley.derive.assembly import domain_of, mass_guard, remembered
from lawley.errors import ConvergenceError, DomainError, NonRegularError
from lawley.expectation.law import Law
from lawley.expectation.means import mean_of
from lawley.expectation.regularity import check_smooth
from lawley.formula.domain import Domain
from lawley.formula.evaluator import Evaluator, PointError
from lawley.inference.links import LINKS, chained, linked
from lawley.inference.rows import unused_name
from lawley.inference.zeros import finite_at_zero
from lawley.model.model import Model
from lawley.precision import LOCK
from lawley.program.derivative import Differentiator
from lawley.program.graph import ONE, Node, number, product, substitute, symbol, total

Key = tuple[tuple[int, ...], tuple[int, ...]]
SHAPES = {2: [(2, 0)], 3: [(2, 0), (3, 0), (2, 1)], 4: [(2, 0), (3, 0), (2, 1), (4, 0), (3, 1), (2, 2)]}


class Moments:
    """Keyed nodes in the predictors and known symbols, evaluated to nine digits of their natural sizes."""

    def __init__(
        self,
        what: str,
        law: Law,
        links: Mapping[str, str],
        entries: Mapping[Any, tuple[Node, Node]],
        conditions: Sequence[Element],
    ) -> None:
        """Each entry comes with the square of its natural size."""
        self._what, self._keys = what, list(entries)
        both = finite_at_zero(law, [node for pair in entries.values() for node in pair])
        nodes, scales = both[::2], [(scale, ONE) for scale in both[1::2]]
        self._domain = Domain({}, domain_of(law, conditions, what).conditions)
        self._numerical = any(node.depth for node in nodes)
        guards = [mass_guard(law)] if self._numerical else []
        guards = [guard._replace(zero=linked([guard.zero], links)[0]) for guard in guards]
        used = frozenset().union(*(n.symbols for n in (*nodes, *(s for s, _ in scales), *(g.zero for g in guards))))
        self._names = [name.name for name in law.ranges if name.name in used]
        moved = {name for name, link in links.items() if link != "identity"}
        ranges = {
            name: Range() if moved & {name.name, *map(str, extent.free_symbols)} else extent
            for name, extent in law.ranges.items()
        }
        self._domain = replace(self._domain, ranges={name: Range() for name in ranges})
        self._evaluator = Evaluator(self._names, nodes, scales, guards, (), ranges)

    def check(self, parameters: Mapping[str, Any]) -> None:
        """Refuse where the expectations do not exist."""
        try:
            self._domain.check({name: np.asarray(parameters[name]) for name in self._domain.needed})
        except DomainError as error:
            reason = str(error).replace("is outside the formula's condition", "fails the condition")
            raise NonRegularError(f"{self._what} does not exist: {reason}") from None

    def __call__(self, predictors: Mapping[str, Any]) -> dict[Any, Any]:
        """Each entry: one number, or one for each row."""
        columns = [np.asarray(predictors[name], dtype=float) for name in self._names]
        varying = [place for place, column in enumerate(columns) if column.ndim]
        copies: Any = slice(None)
        if varying and self._numerical:  # groups share their integrals
            distinct, copies = np.unique([columns[place] for place in varying], axis=1, return_inverse=True)
            for place, column in zip(varying, distinct, strict=True):
                columns[place] = column
        try:
            values = self._evaluator.floats(columns, len(columns[varying[0]]) if varying else 1)
        except PointError as failure:
            kind = NonRegularError if failure.error is not ConvergenceError else ConvergenceError
            raise kind(f"{self._what} has no value at these parameters: {failure.message}.") from None
        if not np.isfinite(values).all():
            raise NonRegularError(f"{self._what} does not exist at these parameters: an expectation is infinite.")
        return dict(zip(self._keys, np.ascontiguousarray(values[copies].T) if varying else values[0], strict=True))


def row_cumulants(model: Model, links: Mapping[str, str], order: int) -> Moments:
    """Every kappa_index^(by) with at most `order` indices in all."""
    with LOCK:
        return remembered(model, ("row cumulants", *links.values(), order), lambda: _cumulants(model, links, order))


def _cumulants(model: Model, links: Mapping[str, str], order: int) -> Moments:
    if not model.law.is_smooth:
        check_smooth(model.law, order)
    table, places = model.cumulants.use(), range(len(links))
    nodes: dict[Key, Node] = {
        (index, by): chained(lambda index, by: table.kappa_node(*index, by=by), links, index, by)
        for rank, slopes in SHAPES[order]
        for index in combinations_with_replacement(places, rank)
        for by in combinations_with_replacement(places, slopes)
    }
    entries = {key: (node, product(-nodes[(r, r), ()] for r in (*key[0], *key[1]))) for key, node in nodes.items()}
    what = {2: "The information", 3: "The first-order bias", 4: "The Bartlett factor"}[order]
    return Moments(what, model.law, links, entries, table.conditions)


def other_names(model: Model) -> dict[str, str]:
    """The parameters' names at a second point."""
    return {name: unused_name(model, f"{name}_tilde") for name in model.params}


def row_covariances(model: Model, links: Mapping[str, str]) -> Moments:
    """With U the score and l the log density, a tilde marking a second point, and data drawn at the first:

    the key (r, s) is cov(U_r, U~_s), and the key (r,) is cov(U_r, l - l~).
    """
    with LOCK:
        return remembered(model, ("row covariances", *links.values()), lambda: _covariances(model, links))


def _covariances(model: Model, links: Mapping[str, str]) -> Moments:
    what = "The covariance of the scores at the estimate and at the null"
    if model.law.support_moves:
        raise NonRegularError(f"{what} does not exist, since the support moves with the parameters.")
    if not model.law.is_smooth:
        check_smooth(model.law, 3)
    others, differentiate = other_names(model), Differentiator()
    renamed = {sympy.Symbol(name): sympy.Symbol(other) for name, other in others.items()}
    extra = {
        renamed[name]: replace(extent, low=extent.low.xreplace(renamed), high=extent.high.xreplace(renamed))
        for name, extent in model.density.params.items()
    }
    law, table = Law(model.density, extra), model.cumulants.use()
    both = dict(links) | {others[name]: link for name, link in links.items()}
    (second,) = substitute([law.logpdf], {name: symbol(other) for name, other in others.items()})
    slopes = {name: differentiate(LINKS[link].inverse(symbol(name)), name) for name, link in both.items()}
    spreads = linked([table.source.node(table.information(r, r)) for r in range(len(links))], links)
    sizes = {name: spread * slopes[name] ** 2 for name, spread in zip(links, spreads, strict=True)}
    distance = total([number(1) / 10**6, *(sizes[n] * (symbol(n) - symbol(others[n])) ** 2 for n in links)])
    entries: dict[tuple[int, ...], tuple[Node, Node]] = {}
    conditions: list[Element] = []

    def covariance(name: str, other: Node) -> Node:
        mean = mean_of(law, differentiate(law.logpdf, name) * other, law.variables)
        conditions.extend(mean.conditions)
        return linked([mean.value], both)[0] * slopes[name]

    for r, name in enumerate(links):
        entries[r,] = covariance(name, law.logpdf - second), sizes[name] * distance
        for s, other in enumerate(others.values()):
            scale = sizes[name] * spreads[s] * slopes[other] ** 2
            entries[r, s] = covariance(name, differentiate(second, other)) * slopes[other], scale
    return Moments(what, law, both, entries, conditions)

"""What every theorem shares: running it on a table of cumulants, and wrapping the result as a Formula."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any, TypeAlias, TypeVar

import sympy

from lawley.algebra.ring import Element, NoClosedFormError
from lawley.algebra.tensors import SingularError
from lawley.density import Quantity
from lawley.errors import ModelError, NonRegularError
from lawley.expectation.conditions import DivergentError, inequality, simplify
from lawley.expectation.cumulants import NUMERICAL, Entry, Table
from lawley.expectation.law import Law
from lawley.expectation.singular import singularities
from lawley.formula.display import Derivation, Text, plain, subscripted
from lawley.formula.domain import Domain, suggestion, unique
from lawley.formula.evaluator import Guard
from lawley.formula.formula import Formula
from lawley.model.model import Model
from lawley.precision import LOCK
from lawley.program.graph import ONE, Node, call, total, walk
from lawley.program.symbolic import to_sympy, tree_sizes

Interest: TypeAlias = str | sympy.Symbol | Sequence[str | sympy.Symbol]
Theorem = Callable[[Callable[..., Any]], list[Any]]  # from a function that gives the table's entries
Result = TypeVar("Result")

EXACT_BUDGET = 400_000
LARGEST_READ = 600  # terms; beyond this, the staged form reads better than the expanded one
LARGEST_UNSTAGED = 12


def derivation(derive: Callable[..., Result]) -> Callable[..., Result]:
    """Hold the lock, since a model's tables are shared, and refuse anything but a Model."""

    @wraps(derive)
    def locked(model: Model, *arguments: Any, **keywords: Any) -> Result:
        if not isinstance(model, Model):
            raise ModelError(f"{derive.__name__} takes a Model, such as lw.Model.load('normal'), not {model!r:.60}.")
        with LOCK:
            return derive(model, *arguments, **keywords)

    return locked


def remembered(model: Model, key: tuple, derive: Callable[[], Result]) -> Result:
    if key not in model.derived:
        model.derived[key] = derive()
    return model.derived[key]


def parameters(model: Model) -> range:
    if not model.params:
        raise ModelError("This model has no parameters. Declare them under `params`.")
    return range(len(model.params))


def positions(model: Model, names: Interest) -> tuple[int, ...]:
    """The named parameters' places among those declared."""
    given = [str(name) for name in names] if isinstance(names, list | tuple | set | frozenset) else [str(names)]
    for name in given:
        if name not in model.params:
            kind = "known, not a parameter" if name in model.known else "not a parameter of the model"
            raise ModelError(f"{name} is {kind}. {suggestion(name, list(model.params))}")
    if not given:
        raise ModelError("Name at least one parameter.")
    return tuple(list(model.params).index(name) for name in given)


def interest_of(model: Model, names: Interest) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The places of the interest and nuisance parameters, each in the declared order."""
    interest = positions(model, names)
    if len(set(interest)) < len(interest):
        raise ModelError(f"A parameter is named twice in the interest {names}.")
    return tuple(sorted(interest)), tuple(index for index in parameters(model) if index not in interest)


def apply(
    theorem: Theorem, table: Table, entry: Callable[..., Entry], *, summed: bool = False
) -> tuple[list[Node], list[Node]]:
    """The theorem's results for reading and for computing; with `summed`, its results are the terms of one.

    It runs on exact entries if that is affordable, which gives lowest terms; and on nodes, which gives a staged
    program that loses far fewer digits than the expanded result.
    """
    source, field = table.source, table.source.law.field
    candidates: list[list[Element]] = []

    def element(*arguments: Any, **keywords: Any) -> Element:
        if not isinstance(value := entry(*arguments, **keywords), Element):
            raise NoClosedFormError
        return value

    def written(values: Sequence[Any]) -> list[Node]:
        nodes = [source.node(value) for value in values]
        return [total(nodes)] if summed else nodes

    try:
        with suppress(NoClosedFormError), field.budget(EXACT_BUDGET):
            candidates.append([field.one * value for value in theorem(element)])
            candidates += [[field.sum(candidates[0])]] if summed else []
        if candidates and all(value.size <= LARGEST_UNSTAGED for value in candidates[-1]):
            return written(candidates[-1]), written(candidates[-1])
        staged = written(theorem(lambda *arguments, **keywords: source.node(entry(*arguments, **keywords))))
    except SingularError:
        raise NonRegularError("The model is not identified: its information is singular.") from None
    forms = [written(values) for values in candidates if all(value.size <= LARGEST_READ for value in values)]
    sizes = tree_sizes([node for form in forms for node in form])
    reading = min(forms, key=lambda form: sum(sizes[node] for node in form), default=staged)
    return reading, reading if 3 * len(walk(reading)) < len(walk(staged)) else staged


def _is_rational(node: Node) -> bool:
    return all(part.op in ("symbol", "number", "add", "sub", "mul", "div", "neg") for part in walk([node]))


def domain_of(law: Law, positive: Sequence[Element], what: str, nodes: Sequence[Node] = ()) -> Domain:
    """The ranges, with the conditions under which the moments exist and the density (and `nodes`) make sense."""
    # The log of a normalizing constant says nothing that the check of the mass did not.
    assumed = [part for part in law.positive_parts(law.logpdf) if _is_rational(part)]
    assumed += [part for node in nodes for part in law.positive_parts(node)]
    try:
        rules = [inequality(law.write, part) for part in simplify(law.field, positive)]
    except DivergentError:
        raise NonRegularError(f"{what} does not exist: an expectation that it needs is infinite.") from None
    rules += [sympy.Gt(to_sympy([node])[0], 0, evaluate=False) for node in law.unproved(assumed)]
    return Domain(law.ranges, unique([*law.density.conditions, *rules]))


def interior(domain: Domain, model: Model) -> Domain:
    """Without the points where asymptotic expansions do not hold: the ranges' ends, and a singular information."""
    opened = {
        symbol: replace(extent, low_closed=False, high_closed=False) if symbol.name in model.params else extent
        for symbol, extent in domain.ranges.items()
    }
    singular = [sympy.Ne(factor, 0, evaluate=False) for factor in to_sympy(singularities(model.cumulants))]
    return replace(domain, ranges=opened, support=unique([*domain.support, *singular]))


def mass_guard(law: Law) -> Guard:
    message = "the density integrates to {exp:.12g} there, or has a peak too narrow to find"
    return Guard(law.logmass, ONE, ModelError, message)


def describe(law: Law, routes: Sequence[str]) -> list[str]:
    names = ", ".join(law.variables)
    steps = [f"The log density of {names} is {plain(law.density.logpdf)}."]
    closed = [route for route in routes if route != NUMERICAL]
    steps += [f"Expectations are exact: {' and, elsewhere, '.join(closed)}."] if closed else []
    if NUMERICAL in routes:
        steps.append(f"{'Other expectations' if closed else 'Expectations'} are integrated or summed numerically.")
    return steps


def assemble(
    model: Model,
    table: Table,
    quantity: Quantity,
    derivation: Derivation,
    results: tuple[list[Node], list[Node]],
    *,
    scales: Sequence[tuple[Node, Node]] = (),
    regular: Sequence[Node] = (),
    trusts_scores: bool = True,
) -> Formula:
    """`trusts_scores` says that the theorem rests on the scores having mean zero."""
    law, source, (reading, computing) = model.law, table.source, results
    guards = [mass_guard(law)] if NUMERICAL in table.routes else []
    if guards and law.support_moves and trusts_scores:
        for r, name in enumerate(law.params):
            message = f"the score of {name} has mean {{value:.3g}}, not 0, so the model is not regular there"
            scale = call("sqrt", source.numerical(((r,), (r,))))
            guards.append(Guard(source.numerical(((r,),)), scale, NonRegularError, message))
    named = sorted(
        ((group[0], entry) for (group, by), entry in table.given.items() if len(group) == 1 and entry and not by),
        key=lambda pair: (len(pair[0]), pair[0]),
    )
    named = named if derivation.theorem else []
    names = tuple(subscripted(Text("kappa", r"\kappa"), [law.params[r] for r in index]) for index, _ in named)
    domain = domain_of(law, table.conditions, derivation.steps[0].partition(" is ")[0])
    smooth = unique([sympy.Ne(kink, 0, evaluate=False) for kink in to_sympy(law.parameter_kinks)])
    steps = (*describe(law, list(table.routes)), *derivation.steps)
    return Formula(
        quantity,
        replace(domain, support=smooth, growths=tuple(source.growths(table.numerical))),
        tuple(map(len, derivation.labels)),
        tuple(reading),
        tuple(computing),
        tuple(scales),
        tuple(guards),
        tuple(regular),
        tuple(source.node(entry) for _, entry in named),
        replace(derivation, parts=names, steps=steps),
    )

"""The full exponential family around a model: its cumulant function, and the equations of the model within it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, combinations_with_replacement
from math import prod

import sympy

from lawley.algebra.field import Substitution
from lawley.algebra.linear import relations
from lawley.algebra.ring import NoClosedFormError
from lawley.algebra.tidy import BUDGET, tidy
from lawley.density import Range
from lawley.derive.coordinates import RANK_BITS, enclosures, gaps, has_independent_rows, image, inverse
from lawley.derive.report import formula_of
from lawley.derive.separation import kernel_of, separate
from lawley.errors import DomainError
from lawley.expectation.law import Law, positive_parts
from lawley.formula.display import Text
from lawley.formula.domain import Domain, unique
from lawley.formula.evaluator import Guard
from lawley.formula.formula import Formula
from lawley.model.model import Model
from lawley.precision import working_precision
from lawley.program.graph import ONE, Node, call, substitute, symbol, terms_of, total
from lawley.program.symbolic import to_sympy

HIGHEST_DEGREE = 4
MOST_CHOICES = 12


def _by_name(natural: Formula) -> dict[str, Node]:
    return dict(zip(natural.derivation.labels[0], natural.reading, strict=True))


def constraints_on(model: Model, natural: Formula) -> tuple[sympy.Eq, ...] | None:
    """Some natural parameters in terms of the others if the model's can be solved for, and otherwise polynomials."""
    eta, params = _by_name(natural), list(model.params)
    if len(eta) == len(params):
        return ()
    for chosen in list(combinations(eta, len(params)))[:MOST_CHOICES]:
        with suppress(NoClosedFormError):
            found = inverse({name: eta[name] for name in chosen}, params, model.law.ranges)
            others = [name for name in eta if name not in chosen]
            values = tidy(substitute([eta[name] for name in others], found.old), model.density.known | found.ranges)
            pairs = zip(others, to_sympy(values), strict=True)
            return tuple(sympy.Eq(sympy.Symbol(name), value, evaluate=False) for name, value in pairs)
    law = Law(model.density)
    with suppress(NoClosedFormError), law.field.budget(BUDGET):
        return tuple(sympy.Eq(rule, 0, evaluate=False) for rule in to_sympy(_polynomials(law, eta)))
    return None


def _polynomials(law: Law, eta: dict[str, Node]) -> list[Node]:
    """Those of lowest degree that vanish on the surface and have independent gradients there."""
    field, kept, gradients = law.field, [], list[Node]()
    put = Substitution(field, {name: law.read(node) for name, node in eta.items()})
    for degree in range(2, HIGHEST_DEGREE + 1):
        choices = [choice for d in range(degree + 1) for choice in combinations_with_replacement(eta, d)]
        monomials = [prod(map(field.symbol, choice), start=field.one) for choice in choices]
        for weights in relations(field, list(map(put, monomials)), law.params):
            rule = field.sum(monomials[place] * weight for place, weight in weights.items())
            more = [*gradients, *(law.write(put(field.diff(rule, name))) for name in eta)]
            with working_precision(RANK_BITS):
                if has_independent_rows(enclosures(more, law.points)[:, 0].reshape(-1, len(eta))):
                    kept.append(law.write(rule))
                    gradients = more
            if len(kept) == len(eta) - len(law.params):
                return kept
    raise NoClosedFormError


def cumulant_function(model: Model, natural: Formula, statistic: Formula, base: Formula) -> Formula:
    """K(eta), the log of the integral of h exp(eta.t). Unless the family is curved, it is the model's normalizer."""
    law, eta, known = model.law, _by_name(natural), model.density.known
    exponent = base.reading[0] + total([symbol(name) * t for name, t in zip(eta, statistic.reading, strict=True)])

    def formula(node: Node, domain: Domain, step: str) -> Formula:
        found = formula_of(
            model, "cumulant_function", Text("K", "K"), [node], domain, (*natural.derivation.steps, step)
        )
        return replace(found, scales=((ONE, ONE),))

    with suppress(NoClosedFormError):
        if len(eta) == len(law.params):
            found = inverse(eta, law.params, law.ranges)
            ranges, rules = known | found.ranges, () if found.onto else _positive(gaps(model.density.params, found.old))
            (node,) = tidy(substitute([_normalizer(model, substitute([exponent], eta)[0])], found.old), ranges)
            return formula(node, Domain(ranges, rules), "Write the normalizing constant in terms of eta.")
    numerical, step = law.affordable(law.variables, exponent).logmass, "Integrate h exp(eta.t)."
    everywhere = known | {sympy.Symbol(name): Range() for name in eta}
    images = {sympy.Symbol(name): image(node, law.params, law.ranges) for name, node in eta.items()}
    near = Law(replace(model.density, logpdf=to_sympy([exponent])[0], params=images))
    if near.exact_logmass is None:
        return formula(numerical, Domain(everywhere), step)
    closed = near.write(near.exact_logmass)
    # The closed form was derived near the surface and may outlive its integral, so that is computed beside it.
    guard = Guard(closed - numerical, ONE + call("abs", closed), DomainError, "its closed form does not hold there")
    return replace(formula(closed, Domain(everywhere, _positive(positive_parts(closed, ()))), step), guards=(guard,))


def _positive(nodes: Sequence[Node]) -> tuple[sympy.Basic, ...]:
    return unique([sympy.Gt(value, 0) for value in to_sympy(nodes)])


def _normalizer(model: Model, exponent: Node) -> Node:
    """The exponent less the log density, which is free of the variables."""
    law = Law(model.density)
    with law.field.budget(BUDGET):
        rest = separate(law, -kernel_of(law) + law.read(exponent))
    if rest.terms:
        raise NoClosedFormError
    return law.write(rest.constant) - total([t for t in terms_of(law.logpdf) if t.symbols.isdisjoint(law.variables)])

"""The mixed derivative M = d^2 l / d lambda d lambda_hat, taken with psi_hat and an ancillary held fixed.

- In a full exponential family the sums are n E[t] at the estimate, so M = n cov(U(theta), U(theta_hat)) under
  theta_hat, U being the nuisance score. The estimate is sufficient, and no ancillary enters.
- If a group moves each nuisance parameter and no other, the data move with lambda_hat at the group's velocity V and
  the maximal invariant stays fixed, so M is the sum of V dU/dx.
- Otherwise the same covariance is Severini's approximation to M.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import sympy

from lawley.algebra.field import Substitution
from lawley.algebra.linear import combinations_of
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.derive.assembly import domain_of
from lawley.derive.curved import curved_family
from lawley.derive.invariance.group import group_of
from lawley.derive.profile.likelihood import Likelihood
from lawley.derive.separation import kernel_of
from lawley.errors import ModelError, NonRegularError
from lawley.expectation.means import mean_of
from lawley.program.graph import Node, substitute, symbol


@dataclass(frozen=True)
class Mixed:
    """M in terms of the parameters and their estimates, where it exists, and how it was had."""

    matrix: list[list[Node]]
    conditions: tuple[sympy.Basic, ...]
    method: str


def mixed_derivative(likelihood: Likelihood, nuisance: Sequence[str]) -> Mixed:
    with suppress(ModelError):
        if not curved_family(likelihood.model).is_curved:
            return _by_covariance(likelihood, nuisance, "exact, in a full exponential family")
    with suppress(NoClosedFormError):
        return _by_group(likelihood, nuisance)
    if likelihood.law.support_moves:
        raise NonRegularError(
            "The support moves with the parameters, so the scores at two of them have no covariance to approximate D "
            "by. Use the Cox-Reid adjustment."
        )
    return _by_covariance(likelihood, nuisance, "approximate, by Severini's covariance of scores")


def _by_covariance(likelihood: Likelihood, nuisance: Sequence[str], method: str) -> Mixed:
    law, trials = likelihood.law, likelihood.trials
    scores = [law.differentiate(law.logpdf, name) for name in nuisance]
    others = substitute(scores, {name: symbol(trial) for name, trial in trials.items()})
    means = [[mean_of(law, other * score, law.variables) for score in scores] for other in others]
    names = likelihood.hats | {trial: name for name, trial in trials.items()}
    nodes = {old: symbol(new) for old, new in names.items()}
    matrix = [substitute([symbol("n") * mean.value for mean in row], nodes) for row in means]
    rules = domain_of(law, [rule for row in means for mean in row for rule in mean.conditions], "D").conditions
    symbols = {sympy.Symbol(old.replace("#", "_")): sympy.Symbol(new) for old, new in names.items()}
    return Mixed(matrix, tuple(rule.xreplace(symbols) for rule in rules), method)


def _by_group(likelihood: Likelihood, nuisance: Sequence[str]) -> Mixed:
    law, field, motions = likelihood.law, likelihood.field, group_of(likelihood.model).motions
    tags = {name: f"{name}#direction" for name in law.params}
    spans = [field.sum(field.symbol(tags[name]) * law.read(rate) for name, rate in m.rates.items()) for m in motions]
    axes = [field.symbol(tags[name]) for name in nuisance]
    directions = combinations_of(field, [*spans, *axes], list(tags.values()))[len(spans) :]
    if any(place >= len(spans) for weights in directions for place in weights):
        raise NoClosedFormError
    fitted = Substitution(field, {name: field.symbol(hat) for name, hat in likelihood.hats.items()})

    def entry(score: Element, weights: dict[int, Element]) -> Node:
        terms = [
            fitted(weight) * law.read(motions[place].velocity) * field.diff(score, motions[place].variable)
            for place, weight in weights.items()
        ]
        return law.write(likelihood.summed(field.sum(terms)))

    scores = [field.diff(kernel_of(law), name) for name in nuisance]
    matrix = [[entry(score, weights) for weights in directions] for score in scores]
    return Mixed(matrix, (), "exact, in a transformation model")

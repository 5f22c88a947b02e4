"""The score and observed information of one observation: the log density's gradient, and minus its Hessian."""

from collections.abc import Sequence
from dataclasses import replace

from lawley.algebra.tidy import tidy
from lawley.density import Quantity
from lawley.derive.assembly import derivation, parameters
from lawley.errors import NonRegularError
from lawley.formula.display import Derivation, Text
from lawley.formula.formula import Formula
from lawley.model.model import Model
from lawley.program.graph import Node


def _at_observation(model: Model, kind: str, name: Text, step: str, entries: Sequence[Node], rank: int) -> Formula:
    for parameter, extent in model.params.items():
        if extent.integer:
            raise NonRegularError(f"{parameter} takes whole values only, so it has no score. Declare it under `known`.")
    base, labels = model.logpdf, (tuple(model.params),) * rank
    return replace(
        base,
        quantity=Quantity(kind, (), model.density),
        shape=tuple(map(len, labels)),
        reading=tuple(tidy(entries, base.ranges, share=0.4)),
        computing=tuple(entries),
        scales=(),
        derivation=Derivation(name, steps=(*base.derivation.steps, step), labels=labels),
    )


@derivation
def score(model: Model) -> Formula:
    """The log density's gradient in the parameters.

    >>> import lawley as lw
    >>> lw.score(lw.Model.load("exponential"))(x=3, lam=2)
    array([-2.5])
    """
    law = model.law
    entries = [law.differentiate(law.logpdf, law.params[r]) for r in parameters(model)]
    return _at_observation(model, "score", Text("U", "U"), "Differentiate it in each parameter.", entries, 1)


@derivation
def observed_information(model: Model) -> Formula:
    """Minus the log density's second derivatives in the parameters."""
    law, indices = model.law, parameters(model)
    pairs = [sorted((r, s)) for r in indices for s in indices]
    entries = [-law.differentiate(law.logpdf, [law.params[r], law.params[s]]) for r, s in pairs]
    step = "Differentiate it twice, and change the sign."
    return _at_observation(model, "observed_information", Text("j", "j"), step, entries, 2)

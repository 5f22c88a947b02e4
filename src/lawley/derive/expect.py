"""The expectation of any function of a model's variables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy

from lawley.density import Quantity
from lawley.derive.assembly import derivation, describe, domain_of, mass_guard
from lawley.errors import DomainError, ModelError
from lawley.expectation.copies import Copies
from lawley.expectation.cumulants import NUMERICAL
from lawley.expectation.law import Law
from lawley.expectation.means import mean_of
from lawley.formula.display import Derivation, Text, latex, plain
from lawley.formula.domain import point_text, suggestion
from lawley.formula.formula import Formula
from lawley.language import expression
from lawley.model.declarations import declare
from lawley.model.model import Model
from lawley.precision import working_precision
from lawley.program.arithmetic import Balls
from lawley.program.graph import Node
from lawley.program.region import exact_at_least
from lawley.program.translate import translate
from lawley.quadrature.integrate import approximate, estimate

MOST_COPIES = 12


@derivation
def expect(
    model: Model,
    integrand: Any,
    *,
    symbols: Mapping[str, Any] | None = None,
    copies: int | None = None,
    over: str | Sequence[str] | None = None,
) -> Formula:
    """The expectation of a function of the variables.

    `symbols` declares the ranges of further symbols in it. With `copies=2`, x1 and x2 are independent copies of x.
    `over` names the variables to integrate out, and the result is conditional on the others.

    >>> import lawley as lw
    >>> normal = lw.Model.load("normal")
    >>> lw.expect(normal, "x^2")
    mu^2 + v
    >>> lw.expect(normal, "abs(x1 - x2)", copies=2)
    2*sqrt(v)/sqrt(pi)
    """
    if copies is not None and not (isinstance(copies, int) and 1 <= copies <= MOST_COPIES):
        raise ModelError(f"`copies` must be a whole number from 1 to {MOST_COPIES}, not {copies!r}.")
    taken = [*model.support, *model.params, *model.known]
    extra = declare(symbols or {}, "symbols", taken, [*model.params, *model.known])
    law = Copies(model.density, copies, extra) if copies else Law(model.density, extra) if extra else model.law
    given = law.variables if over is None else [over] if isinstance(over, str) else [str(name) for name in over]
    for name in given:
        if name not in law.variables:
            raise ModelError(f"{name} is not a variable to integrate over. {suggestion(name, law.variables)}")
    names = [name for name in law.variables if name in given]
    g = expression(integrand, [*law.variables, *(symbol.name for symbol in law.ranges)], what="the integrand")
    observed = g.xreplace({x: sympy.Min(x, c, evaluate=False) for x, c in law.density.ceilings.items()})
    node = exact_at_least(translate(observed, law.whole_symbols), law.axes)
    _check_real(law, node, g)
    mean = mean_of(law, node, names)
    name = Text(f"E[{plain(g)}]", rf"\mathrm{{E}}\left[{latex(g)}\right]")
    domain = replace(domain_of(law, mean.conditions, name.plain, [node]), growths=mean.growths)
    if left := {x: extent for x, extent in law.density.observed.items() if x.name not in names}:
        ranges = {
            x: type(r)(integer=r.integer) if any(s.name in names for s in r.free_symbols) else r
            for x, r in left.items()
        }
        rules = sympy.And.make_args(law.density.constraint)
        support = tuple(
            rule for rule in rules if rule is not sympy.true and not any(s.name in names for s in rule.free_symbols)
        )
        domain = replace(domain, ranges=domain.ranges | ranges, support=support)
    steps = (*describe(law, mean.routes), f"Take the mean of {plain(g)} over {', '.join(names)}.")
    return Formula(
        Quantity("expect", (observed, tuple(map(sympy.Symbol, names))), law.density),
        domain,
        (),
        (mean.value,),
        scales=((mean.size, mean.size),),
        guards=(mass_guard(model.law),) if NUMERICAL in mean.routes else (),
        derivation=Derivation(name, steps=steps),
    )


def _check_real(law: Law, node: Node, g: sympy.Expr) -> None:
    """The algebra takes log|u| for log u, so an integrand that is not real on the support must be caught here."""
    samples, owner = law.samples
    bad = np.isnan(estimate([node], samples)[0]) | np.zeros(len(owner), dtype=bool)
    if bad.any():
        with working_precision(200):
            bad[bad] = np.isnan(approximate([node], {name: v[bad] for name, v in samples.items()}, Balls(40))[0][0])
    if len(owner) and set(owner[bad]) == set(owner):
        point = {name: values[bad][0] for name, values in samples.items() if name in node.symbols}
        raise DomainError(f"{plain(g)} is not a real number on all of the support, as at {point_text(point)}.")

"""Right censoring: the law of min(x, c), and the survival function that it needs."""

from contextlib import suppress
from dataclasses import replace

import sympy

from lawley import language
from lawley.algebra.convert import Reader, Writer
from lawley.algebra.ring import NoClosedFormError
from lawley.algebra.tidy import BUDGET, field_for
from lawley.density import Density, Range
from lawley.errors import ModelError
from lawley.model.forms import integral
from lawley.program.graph import terms_of
from lawley.program.symbolic import to_sympy
from lawley.program.translate import translate


def _variable(density: Density) -> tuple[sympy.Symbol, Range]:
    if len(density.variables) > 1 or density.ceilings:
        raise ModelError("Censoring needs a model of one variable that is not censored already.")
    if density.constraint is not sympy.true:
        raise ModelError(
            f"Censoring needs a support that is a range, not {density.constraint}. State the model for one sign of "
            "its shape parameter."
        )
    return next(iter(density.variables.items()))


def _gaussian_tail(density: Density, x: sympy.Symbol, c: sympy.Symbol) -> sympy.Expr | None:
    """erfc(u(c))/2, if the density is |u'| exp(-u^2)/sqrt(pi) for an increasing u that one of its terms suggests."""
    with suppress(NoClosedFormError):
        field = field_for(density.known | density.params | density.variables)
        with field.budget(BUDGET):
            read, node = Reader(field), translate(density.logpdf)
            logpdf = read(node, asserting=True)
            for term in terms_of(node):
                if x.name not in term.symbols:
                    continue
                moving = [(f, n // 2) for f, n in read(term).factorize()[1] if field.holding(f, x.name)]
                u = field.one
                for factor, power in moving:
                    u *= factor**power
                if field.holding(scale := -read(term) / u**2, x.name) or not field.holding(u, x.name):
                    continue
                u *= field.call("sqrt", scale)
                slope = field.diff(u, x.name)
                rest = logpdf - field.call("log", slope) + u**2 + field.call("log", field.call("pi")) / 2
                if not rest and field.signs.of(slope):
                    (edge,) = to_sympy([Writer(field)(u * field.signs.of(slope))])
                    return sympy.erfc(edge.xreplace({x: c}), evaluate=False) / 2
    return None


def log_survival(density: Density, c: sympy.Symbol) -> sympy.Expr:
    """log P(X > c): in closed form where one is found, else as an integral or sum."""
    x, extent = _variable(density)
    t = sympy.Dummy("t")
    later = sympy.exp(density.logpdf.xreplace({x: t}), evaluate=False)
    if extent.integer:
        return sympy.log(sympy.Sum(later, (t, c + 1, extent.high)), evaluate=False)
    pdf = sympy.exp(density.logpdf, evaluate=False)
    tail = integral(pdf, density, x, x, extent.high)
    tail = _gaussian_tail(density, x, c) if tail is None else tail.xreplace({x: c})
    return sympy.log(sympy.Integral(later, (t, c, extent.high)) if tail is None else tail, evaluate=False)


def censored(density: Density, name: str) -> Density:
    """A continuous variable's atom at c is spread evenly over (c, c + 1), which changes no likelihood."""
    language.check_name(name)
    (x, extent), c = _variable(density), sympy.Symbol(name)
    if c in density.variables | density.params | density.known:
        raise ModelError(f"{name} is already a name in the model. Choose another for the censoring time.")
    if extent.integer:
        times = replace(extent, low=extent.low + 1)
        atom, ceilings, extent = log_survival(density, c).xreplace({c: c - 1}), {}, replace(extent, high=c)
    else:
        times = replace(extent, low_closed=False, high_closed=False)
        atom, ceilings, extent = log_survival(density, c), {x: c}, replace(extent, high=c + 1)
    logpdf = sympy.Piecewise((density.logpdf, x < c), (atom, True), evaluate=False)
    return Density(
        logpdf,
        {x: replace(extent, high_closed=True)},
        density.params,
        density.known | {c: times},
        ceilings=ceilings,
        conditions=density.conditions,
    )

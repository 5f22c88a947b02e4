"""The log density from each way of stating a model: a density, a distribution function, a hazard, or a kernel."""

from contextlib import suppress
from dataclasses import replace

import sympy

from lawley.algebra.antiderivative import antiderivative
from lawley.algebra.convert import Reader, Writer
from lawley.algebra.ring import NoClosedFormError
from lawley.algebra.tidy import BUDGET, field_for
from lawley.density import Density, Range
from lawley.errors import ModelError
from lawley.expectation.conditions import DivergentError, inequality, simplify
from lawley.expectation.law import Closed, Law
from lawley.program.graph import walk
from lawley.program.symbolic import to_sympy
from lawley.program.translate import translate


def _log(value: sympy.Expr) -> sympy.Expr:
    return sympy.log(value, evaluate=value.is_Number)


def from_pdf(pdf: sympy.Expr, density: Density) -> Density:
    """A last piece that is 0 is no part of the support."""
    continuous = not any(extent.integer for extent in density.variables.values())
    if continuous and isinstance(pdf, sympy.Piecewise) and len(pdf.args) == 2 and pdf.args[1] == (0, True):
        pdf, rule = pdf.args[0]
        density = replace(density, constraint=sympy.And(density.constraint, rule))
    return replace(density, logpdf=_log(pdf))


def _signed(density: Density) -> dict[sympy.Symbol, sympy.Dummy]:
    """Stand-ins that tell SymPy what the ranges say."""
    ranges = density.variables | density.params | density.known
    return {
        name: sympy.Dummy(name.name, real=True, positive=(extent.low.is_nonnegative and not extent.low_closed) or None)
        for name, extent in ranges.items()
    }


def from_cdf(cdf: sympy.Expr, density: Density) -> Density:
    real = {x: sympy.Dummy(x.name, real=True) for x in cdf.free_symbols | set(density.variables)}
    pdf, back = cdf, {stand_in: name for name, stand_in in real.items()}
    for x, extent in density.variables.items():
        if not extent.integer:
            pdf = pdf.xreplace(real).diff(real[x]).replace(sympy.DiracDelta, lambda *_: 0).xreplace(back)
        elif extent.low.is_finite is False or pdf.xreplace(_signed(density) | {x: extent.low - 1}) == 0:
            pdf = pdf - pdf.xreplace({x: x - 1})
        else:
            pdf = sympy.Piecewise((pdf, sympy.Eq(x, extent.low)), (pdf - pdf.xreplace({x: x - 1}), True))
    return from_pdf(sympy.factor_terms(pdf), density)


def integral(
    integrand: sympy.Expr, density: Density, x: sympy.Symbol, low: sympy.Expr, high: sympy.Expr
) -> sympy.Expr | None:
    """A definite integral in closed form, if each term has an antiderivative that its own parts suggest."""
    signed = _signed(density)
    with suppress(NoClosedFormError):
        field = field_for(density.known | density.params | density.variables)
        with field.budget(BUDGET):
            (primitive,) = to_sympy([Writer(field)(antiderivative(Reader(field), translate(integrand), x.name))])
        ends = [primitive.xreplace(signed | {x: end.xreplace(signed)}) for end in (high, low)]
        result = (ends[0] - ends[1]).xreplace({stand_in: name for name, stand_in in signed.items()})
        if not result.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I, sympy.AccumBounds):
            return result
    return None


def from_hazard(hazard: sympy.Expr, density: Density) -> Density:
    if len(density.variables) > 1 or density.constraint is not sympy.true:
        raise ModelError("A hazard needs one variable, whose support is a range such as (0, oo).")
    ((x, extent),) = density.variables.items()
    t = sympy.Dummy("t")
    earlier = hazard.xreplace({x: t})
    if not extent.integer:
        cumulative = integral(hazard, density, x, extent.low, x) or sympy.Integral(earlier, (t, extent.low, x))
    elif not hazard.has(x):
        cumulative = -(x - extent.low) * sympy.log(1 - hazard)
    else:
        failures = sympy.Sum(-sympy.log(1 - earlier), (t, extent.low, x - 1))
        cumulative = sympy.Piecewise((0, sympy.Eq(x, extent.low)), (failures, True))
    return replace(density, logpdf=_log(hazard) - cumulative)


def _standardized(kernel: sympy.Expr, law: Law) -> sympy.Expr | None:
    """The log mass as an integral in t = (x - centre)/width, if that stops its ends and kinks from moving."""
    ((x, extent),) = law.density.variables.items()
    signed, t = _signed(law.density), sympy.Dummy("t", real=True)
    back = {stand_in: name for name, stand_in in signed.items()}
    marks = [mark.xreplace(signed) for mark in to_sympy(law.whole.measures[0].args[2:12])]
    marks = [sympy.expand(mark) for mark in marks if not mark.has(sympy.oo, -sympy.oo)]
    for centre, width in [(a, sympy.S.One) for a in marks] + [(a, b - a) for a in marks for b in marks]:
        if width.is_positive:
            ends = [
                end if end.is_infinite else sympy.cancel((end.xreplace(signed) - centre) / width)
                for end in (extent.low, extent.high)
            ]
            weight = sympy.exp(kernel.xreplace(signed | {x: centre + width * t}), evaluate=False)
            logmass = _log(sympy.Integral(weight, (t, *ends)).xreplace(back)) + sympy.log(width.xreplace(back))
            measures = [node for node in walk([translate(logmass)]) if node.op == "measure"]
            if all(part.symbols.isdisjoint(law.params) for measure in measures for part in measure.args[1:]):
                return logmass
    return None


def normalized(density: Density) -> Density:
    """With the log of its mass taken off: exactly where that can be found, else as an integral or sum."""
    law = Law(density)
    kernel = sympy.Add(*(term for term in sympy.Add.make_args(density.logpdf) if term.has(*density.variables)))
    if (logmass := law.exact_logmass) is not None:
        try:
            conditions = tuple(inequality(law.write, part) for part in simplify(law.field, law.mass_conditions))
        except DivergentError:
            raise ModelError("The density cannot be normalized: its integral is infinite.") from None
        return replace(
            density,
            logpdf=density.logpdf - to_sympy([Closed(logmass, law.mass_conditions, "").written()])[0],
            conditions=conditions,
        )
    weight = sympy.exp(kernel, evaluate=False)
    (x, extent), *others = density.variables.items()
    if not (others or extent.integer) and density.constraint is sympy.true:
        if mass := integral(weight, density, x, extent.low, extent.high):
            return replace(density, logpdf=kernel - _log(mass))
        if not law.is_smooth and (standard := _standardized(kernel, law)) is not None:
            return replace(density, logpdf=kernel - standard)
    bound = {x: sympy.Dummy(x.name) for x in density.variables}
    mass = sympy.exp(kernel.xreplace(bound), evaluate=False)
    if density.constraint is not sympy.true:
        mass = sympy.Piecewise((mass, density.constraint.xreplace(bound)), (0, True))
    for x, extent in reversed(density.variables.items()):
        mass = _over(mass, bound[x], extent, bound)
    return replace(density, logpdf=kernel - _log(mass))


def _over(integrand: sympy.Expr, variable: sympy.Dummy, extent: Range, bound: dict) -> sympy.Expr:
    head = sympy.Sum if extent.integer else sympy.Integral
    return head(integrand, (variable, extent.low.xreplace(bound), extent.high.xreplace(bound)))

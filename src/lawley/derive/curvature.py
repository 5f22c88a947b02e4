"""Efron's statistical curvature of a model with one parameter.

With l' and l'' the log density's derivatives, v20 = var l', v11 = cov(l', l'') and v02 = var l'',

    gamma^2 = (v20 v02 - v11^2) / v20^3.

It does not depend on the parametrization, and it is 0 everywhere just in a full exponential family. A sample of size
n has the curvature gamma^2 / n.
"""

from dataclasses import replace

from lawley.derive.assembly import derivation, interior, parameters, remembered
from lawley.derive.cumulant import cumulant
from lawley.derive.information import information
from lawley.errors import ModelError
from lawley.expectation.regularity import check_identified, check_smooth
from lawley.formula.display import Derivation, Text
from lawley.formula.formula import Formula
from lawley.model.model import Model
from lawley.program.graph import ONE

_EFRON = Text(
    "gamma2 = (v20*v02 - v11^2)/v20^3, where v20 = var l', v11 = cov(l', l'') and v02 = var l''",
    r"\gamma^2 = (\nu_{20}\nu_{02} - \nu_{11}^2)/\nu_{20}^3,\quad \nu_{20} = \operatorname{var} \ell',\ "
    r"\nu_{11} = \operatorname{cov}(\ell', \ell''),\ \nu_{02} = \operatorname{var} \ell''",
)
_PARTS = tuple(Text(f"v{index}", rf"\nu_{{{index}}}") for index in ("20", "11", "02"))


@derivation
def curvature(model: Model) -> Formula:
    """Efron's squared curvature, for one observation.

    >>> import lawley as lw
    >>> lw.curvature(lw.Model.load("cauchy").fix(sigma=1))
    5/2
    """
    if len(parameters(model)) > 1:
        raise ModelError(
            f"Efron's curvature is for one parameter, and this model has {', '.join(model.params)}. Hold the others "
            "at values, or tie them to it, with .fix()."
        )
    return remembered(model, ("curvature",), lambda: _curvature(model))


def _curvature(model: Model) -> Formula:
    (theta,) = model.params
    check_smooth(model.law, 2)
    check_identified(model.law)
    v20 = information(model)[0, 0]
    v11, v02 = cumulant(model, theta, (theta, theta)), cumulant(model, (theta, theta), (theta, theta))
    result = (v20 * v02 - v11**2) / v20**3
    steps = (*v02.derivation.steps[:-1], "Efron's squared curvature is a ratio of these cumulants.")
    return replace(
        result,
        domain=interior(result.domain, model),
        computing=result.computing if result.reading[0].symbols else result.reading,
        scales=((ONE, ONE),),
        parts=(*v20.reading, *v11.reading, *v02.reading),
        derivation=Derivation(Text("gamma2", r"\gamma^2"), (_EFRON,), _PARTS, steps),
    )

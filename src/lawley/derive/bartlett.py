"""The Bartlett coefficient b, defined by E[W] = q (1 + b/n) + O(n^-2) for a likelihood ratio W with q restrictions.

With k_rs = E[l_rs], k^rs its inverse and k_rs^(t) its derivative in parameter t, Lawley's formula is

    e = k^rs k^tu (k_rstu/4 - k_rst^(u) + k_rt^(su))
        - k^rs k^tu k^vw {k_rtv (k_suw/6 - k_sw^(u)) + k_rtu (k_svw/4 - k_sw^(v))
                          + k_rt^(v) k_sw^(u) + k_rt^(u) k_sw^(v)}

and b = (e over all parameters - e over the nuisance parameters)/q. The model must be identified, and its log density
have four derivatives in the parameters with finite means.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any

import sympy

from lawley.algebra.tensors import inner, raise_index, scaled_inverse, tabulate
from lawley.density import Quantity
from lawley.derive.assembly import Interest, apply, assemble, derivation, interest_of, interior, parameters, remembered
from lawley.derive.notation import KAPPA, pivots
from lawley.expectation.regularity import check_identified, check_smooth
from lawley.formula.display import Derivation, Text
from lawley.formula.formula import Formula
from lawley.model.model import Model
from lawley.program.graph import ONE

HALF, QUARTER, SIXTH = Fraction(1, 2), Fraction(1, 4), Fraction(1, 6)

_LAWLEY = Text(
    "eps = K^rs K^tu (kappa_rstu/4 - kappa_rst^(u) + kappa_rt^(su))\n"
    "      - K^rs K^tu K^vw (kappa_rtv (kappa_suw/6 - kappa_sw^(u)) + kappa_rtu (kappa_svw/4 - kappa_sw^(v))\n"
    "                        + kappa_rt^(v) kappa_sw^(u) + kappa_rt^(u) kappa_sw^(v))",
    r"\epsilon = \kappa^{rs}\kappa^{tu}\left(\tfrac14\kappa_{rstu} - \kappa_{rst}^{(u)} + \kappa_{rt}^{(su)}\right)"
    r" - \kappa^{rs}\kappa^{tu}\kappa^{vw}\left\{\kappa_{rtv}\left(\tfrac16\kappa_{suw} - \kappa_{sw}^{(u)}\right)"
    r" + \kappa_{rtu}\left(\tfrac14\kappa_{svw} - \kappa_{sw}^{(v)}\right)"
    r" + \kappa_{rt}^{(v)}\kappa_{sw}^{(u)} + \kappa_{rt}^{(u)}\kappa_{sw}^{(v)}\right\}",
)


def epsilon(k: Callable[..., Any], indices: Sequence[int]) -> Any:
    """Lawley's e over some parameters, contracted one index at a time."""
    if not indices:
        return 0
    inverse, divisor = scaled_inverse(k, indices)
    quartic = inner(
        inverse,
        lambda r, s: inner(inverse, lambda t, u: k(r, s, t, u) * QUARTER - k(r, s, t, by=(u,)) + k(r, t, by=(s, u))),
    )
    third, slope = tabulate(k, indices, 3), tabulate(lambda r, t, v: k(r, t, by=(v,)), indices, 3)
    for axis, shared in enumerate([(1, 2), (0, 1), (0, 1, 2)]):
        third = raise_index(third, inverse, axis, shared)
    for axis, shared in enumerate([(), (0, 1), (0, 1)]):
        slope = raise_index(slope, inverse, axis, shared)
    # The terms with a trace over one tensor's own indices are a perfect square.
    trace = cache(lambda r: inner(inverse, lambda t, u: k(r, t, u) * HALF - k(r, t, by=(u,))))
    cubic = (
        inner(third, lambda s, u, w: k(s, u, w) * SIXTH - k(s, w, by=(u,)))
        + inner(slope, lambda s, u, w: k(s, w, by=(u,)))
        + inner(inverse, lambda r, s: trace(r) * trace(s))
    )
    return quartic - cubic if isinstance(divisor, int) else (quartic - cubic / divisor) / divisor**2


@derivation
def bartlett(model: Model, interest: Interest) -> Formula:
    """The Bartlett coefficient for testing the interest parameters, the others being nuisance.

    >>> import lawley as lw
    >>> normal = lw.Model.load("normal")
    >>> lw.bartlett(normal, "v"), lw.bartlett(normal.fix(mu=0), "v")
    (11/6, 1/3)
    """
    psi, nuisance = interest_of(model, interest)
    return remembered(model, ("bartlett", psi), lambda: _bartlett(model, psi, nuisance))


def _bartlett(model: Model, psi: Sequence[int], nuisance: Sequence[int]) -> Formula:
    check_smooth(model.law, 4)
    check_identified(model.law)
    table, names, q = model.cumulants.use(), list(model.params), len(psi)

    def terms(k: Callable[..., Any]) -> list[Any]:
        return [epsilon(k, parameters(model)) * Fraction(1, q), epsilon(k, nuisance) * Fraction(-1, q)]

    results = apply(terms, table, table.kappa, summed=True)
    difference = f"eps({', '.join(names)})" + (f" - eps({', '.join(names[r] for r in nuisance)})" if nuisance else "")
    head = Text(
        f"b = {difference}" if q == 1 else f"b = ({difference})/{q}",
        r"b = \left(\epsilon_{\text{all}} - \epsilon_{\text{nuisance}}\right)" + (f"/{q}" if q > 1 else ""),
    )
    step = (
        f"The Bartlett coefficient for {', '.join(names[r] for r in psi)} is b in E[W] = q(1 + b/n) + O(n^-2), "
        f"with q = {q}, from Lawley's formula."
    )
    record = Derivation(Text("b", "b"), (head, _LAWLEY, KAPPA), steps=(step,))
    quantity = Quantity("bartlett", tuple(sympy.Symbol(names[r]) for r in psi), model.density)
    formula = assemble(model, table, quantity, record, results, scales=[(ONE, ONE)], regular=pivots(table, results[1]))
    return replace(formula, domain=interior(formula.domain, model))

"""The first-order bias of the maximum likelihood estimator, after Cox and Snell.

With k_rs = E[l_rs], k^rs its inverse and k_rs^(t) its derivative in parameter t,

    n (E[estimate_a] - theta_a) = k^ar k^st (k_rs^(t) - k_rst/2) + O(1/n).

The model must be identified, and its log density have three derivatives in the parameters with finite means.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from lawley.algebra.tensors import inner, raise_index, scaled_inverse, tabulate
from lawley.density import Quantity
from lawley.derive.assembly import apply, assemble, derivation, interior, parameters, remembered
from lawley.derive.notation import KAPPA, variances
from lawley.expectation.regularity import check_identified, check_smooth
from lawley.formula.display import Derivation, Text
from lawley.formula.formula import Formula
from lawley.model.model import Model
from lawley.program.graph import ONE

_COX_SNELL = Text(
    "bias[a] = K^ar K^st (kappa_rs^(t) - kappa_rst/2)",
    r"\mathrm{bias}_a = \kappa^{ar}\kappa^{st}\left(\kappa_{rs}^{(t)} - \tfrac12\kappa_{rst}\right)",
)


def cox_snell(k: Callable[..., Any], indices: Sequence[int]) -> list[Any]:
    inverse, divisor = scaled_inverse(k, indices)
    traces = tabulate(lambda r: inner(inverse, lambda s, t: k(r, s, by=(t,)) - k(r, s, t) * Fraction(1, 2)), indices, 1)
    raised = raise_index(traces, inverse, 0)
    return [raised[a,] / divisor**2 if (a,) in raised else 0 for a in indices]


@derivation
def bias(model: Model) -> Formula:
    """n times the first-order bias of each parameter's maximum likelihood estimate.

    >>> import lawley as lw
    >>> lw.bias(lw.Model.load("normal"))
    [0, -v]
    """
    return remembered(model, ("bias",), lambda: _bias(model))


def _bias(model: Model) -> Formula:
    indices, table = parameters(model), model.cumulants.use()
    check_smooth(model.law, 3)
    check_identified(model.law)
    results = apply(lambda k: cox_snell(k, indices), table, table.kappa)
    step = "The bias is n times the first-order bias of the maximum likelihood estimate, from Cox and Snell's formula."
    record = Derivation(
        Text("bias", r"\mathrm{bias}"), (_COX_SNELL, KAPPA), steps=(step,), labels=(tuple(model.params),)
    )
    scales = [(1 / table.kappa_node(r, r), ONE) for r in indices]
    quantity = Quantity("bias", (), model.density)
    formula = assemble(model, table, quantity, record, results, scales=scales, regular=variances(table))
    return replace(formula, domain=interior(formula.domain, model))

"""Joint cumulants of the log density's derivatives, for one observation."""

import sympy

from lawley.density import Quantity
from lawley.derive.assembly import Interest, assemble, derivation, positions
from lawley.errors import ModelError
from lawley.expectation.regularity import check_smooth
from lawley.formula.display import Derivation, Text, latex
from lawley.formula.formula import Formula
from lawley.model.model import Model

HIGHEST_ORDER = 12


@derivation
def cumulant(model: Model, *derivatives: Interest) -> Formula:
    """The joint cumulant of the named derivatives: a name is a score, and a tuple of names a higher derivative.

    >>> import lawley as lw
    >>> normal = lw.Model.load("normal")
    >>> lw.cumulant(normal, "v", "v"), lw.cumulant(normal, ("v", "v")), lw.cumulant(normal, ("mu", "v"), "mu")
    (1/(2*v^2), -1/(2*v^2), -1/v^2)
    """
    indices = tuple(sorted(tuple(sorted(positions(model, names))) for names in derivatives))
    if not 0 < sum(map(len, indices)) <= HIGHEST_ORDER:
        raise ModelError(
            f"A cumulant takes from 1 to {HIGHEST_ORDER} parameter names in all, as in cumulant(m, 'a', 'a')."
        )
    check_smooth(model.law, max(map(len, indices)), ends=False, among={r for index in indices for r in index})
    table, names = model.cumulants.use(), list(model.params)
    value = [table.source.node(table.cumulant(indices))]
    size = table.source.size(indices) if value[0].depth else None
    groups = tuple(tuple(sympy.Symbol(names[r]) for r in index) for index in indices)
    name = Text(
        f"kappa[{'; '.join(','.join(map(str, group)) for group in groups)}]",
        r"\kappa_{" + ",".join(r"\,".join(map(latex, group)) for group in groups) + "}",
    )
    record = Derivation(name, steps=(f"{name.plain} is the joint cumulant of those derivatives of the log density.",))
    quantity = Quantity("cumulant", groups, model.density)
    scales = [(size, size)] if size else []
    return assemble(model, table, quantity, record, (value, value), scales=scales, trusts_scores=False)

"""Where the information is singular or infinite. A result in lowest terms may have lost all trace of such points."""

from contextlib import suppress
from fractions import Fraction

from lawley.algebra.linear import determinant
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.algebra.solve import never_zero
from lawley.expectation.cumulants import Cumulants
from lawley.program.graph import Node

BUDGET = 40_000  # a larger determinant is not cancelled from the result, which is then undefined where it vanishes


def _is_polynomial(factor: Element) -> bool:
    atoms = [factor.ring.atoms[index] for index in factor.generators]
    return all(atom.kind == "symbol" or not atom.symbols for atom in atoms)


def _may_vanish(factor: Element) -> bool:
    signs = factor.ring.signs
    return not (never_zero(factor.ring, factor) or signs.of(factor * signs.of(factor) - Fraction(1, 1000)) > 0)


def _may_have_poles(factor: Element) -> bool:
    atoms = [factor.ring.atoms[index] for index in factor.generators]
    return any(a.kind in ("gamma", "polygamma", "zeta") and factor.ring.signs.of(a.args[-1]) <= 0 for a in atoms)


def singularities(source: Cumulants) -> list[Node]:
    """The simple factors of the information's determinant that can vanish, where no other factor can undo that."""
    field, indices, table = source.law.field, range(len(source.law.params)), source.use()
    entry_of = table.kappa if source.law.is_smooth else table.information  # the first is usually at hand
    rows = [[entry for s in indices if isinstance(entry := entry_of(r, s), Element)] for r in indices]
    if any(len(row) < len(rows) for row in rows):
        return []
    with suppress(NoClosedFormError), field.budget(BUDGET), field.signs.assuming(source.law.given(source.law.read)):
        factors = (field.one * determinant(rows)).factorize()[1]
        found = []
        for factor, power in factors:
            simple = _is_polynomial(factor) or (factor.size == 1 and not field.signs.of(factor))
            if (
                simple
                and _may_vanish(factor)
                and not any(
                    _may_have_poles(other)
                    or (n * power < 0 and _may_vanish(other) and not (_is_polynomial(other) and _is_polynomial(factor)))
                    for other, n in factors
                    if field.symbols(other) & field.symbols(factor)
                )
            ):
                found.append(source.law.write(factor))
        return [node for node in found if node.symbols]
    return []

"""The expected information of one observation, I_rs = E[l_r l_s], and its blocks.

It is the covariance of the scores, not minus the mean second derivative: the two differ at a kink, as in the Laplace
density. The support must stand still, or the density vanish where it moves.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from lawley.algebra.tensors import inner, scaled_inverse
from lawley.density import Quantity
from lawley.derive.assembly import Interest, apply, assemble, derivation, interest_of, parameters, remembered
from lawley.errors import LawleyError
from lawley.expectation.regularity import check_identified, check_smooth
from lawley.formula import display
from lawley.formula.display import Derivation, Text
from lawley.formula.formula import Formula
from lawley.model.model import Model
from lawley.quadrature.points import generic_points


@derivation
def information(model: Model) -> Formula:
    """The expected information matrix of one observation.

    >>> import lawley as lw
    >>> lw.information(lw.Model.load("normal"))
    [1/v,         0]
    [  0, 1/(2*v^2)]
    """
    return remembered(model, ("information",), lambda: _information(model))


def _information(model: Model) -> Formula:
    indices, table = parameters(model), model.cumulants.use()
    check_smooth(model.law, 1)
    entries = [table.source.node(table.information(r, s)) for r in indices for s in indices]
    diagonal, names = entries[:: len(indices) + 1], tuple(model.params)
    record = Derivation(
        Text("I", "I"), steps=("The information is the covariance matrix of the scores.",), labels=(names, names)
    )
    scales = [(a, b) for a in diagonal for b in diagonal]
    return assemble(model, table, Quantity("information", (), model.density), record, (entries, entries), scales=scales)


@dataclass(frozen=True, repr=False)
class InformationBlocks:
    """The information, split by interest (psi) and nuisance (lambda) parameters.

    `efficient` is the Schur complement I_psi,psi - I_psi,lambda I_lambda,lambda^-1 I_lambda,psi: what is left for psi
    once lambda is estimated.
    """

    interest: Formula
    cross: Formula
    nuisance: Formula
    efficient: Formula

    @cached_property
    def orthogonal(self) -> bool:
        """Whether the cross block vanishes: identically, or else to nine digits at several generic points."""
        if not any(self.cross.reading):
            return True
        points, seen = generic_points(self.cross.ranges), False
        for row in range(4):
            point = {name: values[row] for name, values in points.items()}
            try:
                sizes = [np.sqrt(np.diag(block(point))) for block in (self.interest, self.nuisance)]
                if np.any(abs(self.cross(point)) > 2e-9 * np.outer(*sizes)):
                    return False
            except LawleyError:
                continue
            seen = True
        return seen

    def _blocks(self) -> list[tuple[str, Formula]]:
        return [(name, getattr(self, name)) for name in ("interest", "cross", "nuisance", "efficient")]

    def __repr__(self) -> str:
        lines = [f"{name}:\n  " + repr(block).replace("\n", "\n  ") for name, block in self._blocks() if block.reading]
        return "\n".join([*lines, f"orthogonal: {self.orthogonal}"])

    def _repr_latex_(self) -> str:
        rows = [rf"\text{{{name}}} &: {display.typeset(block, complete=False)}" for name, block in self._blocks()]
        return r"$\displaystyle \begin{aligned}" + r" \\ ".join(rows) + r"\end{aligned}$"


def schur_complement(entry: Callable[[int, int], Any], kept: Sequence[int], removed: Sequence[int]) -> list[Any]:
    inverse, divisor = scaled_inverse(entry, removed)
    upper = {
        (a, b): entry(a, b)
        - (lost / divisor if (lost := inner(inverse, lambda r, s: entry(a, r) * entry(s, b))) else 0)  # noqa: B023
        for a in kept
        for b in kept
        if a <= b
    }
    return [upper[min(a, b), max(a, b)] for a in kept for b in kept]


@derivation
def information_blocks(model: Model, interest: Interest) -> InformationBlocks:
    """The information's blocks for some interest parameters, the rest being nuisance.

    >>> import lawley as lw
    >>> lw.information_blocks(lw.Model.load("normal"), "v").orthogonal
    True
    """
    psi, nuisance = interest_of(model, interest)
    whole, names = information(model), list(model.params)
    check_identified(model.law)

    def labelled(block: Formula, name: Text, rows: Sequence[int], columns: Sequence[int]) -> Formula:
        labels = tuple(tuple(names[index] for index in side) for side in (rows, columns))
        return replace(block, derivation=replace(block.derivation, name=name, labels=labels))

    def block(rows: Sequence[int], columns: Sequence[int]) -> Formula:
        return labelled(whole[np.ix_(np.array(rows, int), np.array(columns, int))], Text("I", "I"), rows, columns)

    table = model.cumulants.use()
    results = apply(lambda entry: schur_complement(entry, psi, nuisance), table, table.information)
    diagonal = results[1][:: len(psi) + 1]
    efficient = replace(
        whole,
        quantity=Quantity("efficient_information", tuple(sympy.Symbol(names[r]) for r in psi), model.density),
        shape=(len(psi), len(psi)),
        reading=tuple(results[0]),
        computing=tuple(results[1]),
        scales=tuple((a, b) for a in diagonal for b in diagonal),
        derivation=Derivation(
            theorem=(_SCHUR,), steps=(*whole.derivation.steps, "Take the Schur complement of the nuisance block.")
        ),
    )
    efficient = labelled(efficient, Text("I_eff", r"I^{\mathrm{eff}}"), psi, psi)
    return InformationBlocks(block(psi, psi), block(psi, nuisance), block(nuisance, nuisance), efficient)


_SCHUR = Text(
    "I_eff = I[interest,interest] - I[interest,nuisance] inverse(I[nuisance,nuisance]) I[nuisance,interest]",
    r"I^{\mathrm{eff}} = I_{\psi\psi} - I_{\psi\lambda} I_{\lambda\lambda}^{-1} I_{\lambda\psi}",
)

"""A transformation model: if X follows the model at theta, then g X follows it at g theta.

A maximal invariant labels the group's orbits among samples. Its law depends on theta only through theta's own orbit,
so it is ancillary if there is just one, and otherwise carries information on the shape.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from lawley.algebra.tidy import tidy
from lawley.derive.assembly import derivation, parameters
from lawley.derive.invariance import estimators
from lawley.derive.invariance.group import Group, Motion, group_of
from lawley.derive.observations import columns_of
from lawley.derive.report import Report, Row, formula_of, written
from lawley.errors import DataError, ModelError
from lawley.formula.display import Text, latex, plain
from lawley.formula.domain import Domain
from lawley.formula.formula import Formula
from lawley.model.model import Model
from lawley.program.graph import Node
from lawley.program.symbolic import to_sympy
from lawley.quadrature.integrate import estimate


@dataclass(frozen=True, repr=False, eq=False)
class Invariance(Report):
    """`transformation` is g x and `action` g theta, in the symbols `shift` and `scale`.

    `reference` is the parameter that stands for theta's orbit, or None if it has no closed form.
    """

    model: Model
    transformation: Formula
    action: Formula
    reference: Formula | None
    _group: Group

    def _by_variable(self) -> dict[str, list[Motion]]:
        motions = self._group.motions
        return {x: own for x in self.model.support if (own := [motion for motion in motions if motion.variable == x])}

    @property
    def group(self) -> str:
        """Such as "location", "scale", "location-scale" or "location-scale of log(x)"."""
        parts = []
        for x, motions in self._by_variable().items():
            y, centre = f"log({x})" if motions[0].logged else x, motions[-1].centre
            of = f" of {y}" if y != x or len(self.model.support) > 1 else ""
            about = f" about {plain(to_sympy([centre])[0])}" if centre else ""
            parts.append("-".join(motion.kind for motion in motions) + of + about)
        return " and ".join(parts)

    @property
    def is_ancillary(self) -> bool:
        """Whether the maximal invariant's law is free of the parameters.

        No motion leaves a density as it was, so an orbit has the group's dimension.
        """
        return len(self._group.motions) == len(self.model.params)

    @property
    def shape(self) -> tuple[sympy.Expr, ...]:
        """Functions of the parameters that the group leaves alone: all of them, if there is a `reference`."""
        params = set(self.model.density.params)
        if self.reference is None:
            return tuple(entry for entry in self.action.entries if entry in params)
        return tuple(entry for entry in self.reference.entries if entry.free_symbols & params)

    def maximal_invariant(self, data: Any) -> Any:
        """The standardized sample: an array, or for several variables a mapping from each name to one."""
        columns = columns_of(self.model, data)
        for x, motions in self._by_variable().items():
            columns[x] = _standardized(np.log(columns[x]) if motions[0].logged else columns[x], motions)
        return columns if len(columns) > 1 else columns[next(iter(columns))]

    def is_equivariant(
        self, estimator: Callable[[Any], Any], of: Any = None, *, n: int | None = None, tolerance: float = 1e-6
    ) -> estimators.Equivariance:
        """Whether T(g x) = g T(x) on trial samples, for a function of the data that estimates `of`."""
        return estimators.equivariance(self.model, self._group, estimator, of, n, tolerance)

    def risk(
        self,
        estimator: Callable[[Any], Any],
        n: int,
        of: Any = None,
        *,
        loss: Any = None,
        at: Mapping[Any, Any] | None = None,
        draws: int = 10_000,
        seed: Any = 0,
        tolerance: float = 1e-6,
    ) -> estimators.Risk:
        """An equivariant estimator's risk, simulated at the reference parameter; it is the same along that orbit.

        `loss` is an invariant expression in `estimate` and the parameters, and `at` gives the shape, if there is one.
        """
        if self.reference is None:
            raise ModelError("No reference parameter was found in closed form. Reparametrize by location and scale.")
        verdict = self.is_equivariant(estimator, of, n=n, tolerance=tolerance)
        point = dict(zip(self.model.params, map(float, self.reference(at or {})), strict=True))
        return estimators.risk(self.model, self._group, estimator, verdict, point, n, loss, draws, seed)

    def rows(self) -> list[Row]:
        def moves(formula: Formula) -> list[Text]:
            pairs = zip(map(sympy.Symbol, formula.derivation.labels[0]), formula.entries, strict=True)
            return [written(old, new, maps=True) for old, new in pairs if old != new]

        shape = Text(", ".join(map(plain, self.shape)), r",\ ".join(map(latex, self.shape)))
        invariant = "\n".join(_described(x, motions) for x, motions in self._by_variable().items())
        rows: list[Row] = [("group", self.group), ("data", moves(self.transformation)), ("action", moves(self.action))]
        rows += [
            ("invariant", invariant),
            ("ancillary", "yes" if self.is_ancillary else "no: its law depends on the shape"),
        ]
        rows += [("shape", [shape])] * bool(self.shape)
        if self.reference is not None:
            pairs = zip(self.model.density.params, self.reference.entries, strict=True)
            rows.append(
                (
                    "reference",
                    [written(name, value) for name, value in pairs if not value.has(*self.model.density.params)],
                )
            )
        return rows + [("note", note) for note in self._group.notes]


def _described(x: str, motions: list[Motion]) -> str:
    y = f"log({x})" if motions[0].logged else x
    if motions[0].kind == "location":
        return f"({y} - mean({y}))/sd({y})" if len(motions) > 1 else f"{y} - mean({y})"
    if motions[0].centre:
        y = f"({y} - ({plain(to_sympy([motions[0].centre])[0])}))"
    return f"{y}/sqrt(mean({y}^2))"


def _standardized(y: np.ndarray, motions: list[Motion]) -> np.ndarray:
    if motions[0].kind == "location":
        y = y - y[0]  # exact for close values, which keeps the digits of data far from 0
        y = y - y.mean()
    elif motions[0].centre.symbols:
        raise ModelError(
            f"This needs a value of {', '.join(sorted(motions[0].centre.symbols))}. Give it with model.fix()."
        )
    else:
        y = y - estimate([motions[0].centre], {})[0]
    if motions[-1].kind == "location":
        return y
    if not y.any():
        raise DataError(f"The values of {motions[0].variable} have no spread, so they cannot be standardized.")
    y = y / abs(y).max()
    return y / np.sqrt(np.mean(y**2))


@derivation
def invariance(model: Model) -> Invariance:
    """The largest group of shifts and scalings, of each variable or of its log, that the model is closed under.

    >>> import lawley as lw
    >>> found = lw.invariance(lw.Model.load("weibull"))
    >>> found.group, found.action, found.is_ancillary
    ('location-scale of log(x)', [k/scale, lam^scale*exp(shift)], True)
    """
    parameters(model)
    group = group_of(model)
    if not group.motions:
        if all(extent.integer for extent in model.support.values()):
            raise ModelError("This is not a location or scale model: its variables take whole values only.")
        reasons = "; ".join(group.notes) or "no shift or scaling of a variable, or of its log, stays within it"
        raise ModelError(f"No location or scale structure was found in this model: {reasons}.")
    ranges = model.law.ranges | group.amounts
    steps = (*model.logpdf.derivation.steps, "Find the parameters' motions that match a shift or scaling of the data.")

    def formula(kind: str, name: Text, nodes: dict[str, Node], domain: Domain) -> Formula:
        return formula_of(model, kind, name, tidy(list(nodes.values()), domain.ranges), domain, steps, list(nodes))

    return Invariance(
        model,
        formula("transformation", Text("g x", "g x"), group.images, Domain(ranges | model.density.variables)),
        formula("action", Text("g theta", r"g \theta"), group.action, Domain(ranges)),
        formula("reference", Text("reference", r"\theta_0"), group.reference, Domain(model.law.ranges))
        if group.reference
        else None,
        group,
    )

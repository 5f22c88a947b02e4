"""The profile log likelihood l_p(psi) = l(psi, lambda_psi), adjusted for the fitting of the nuisance parameters:

    l_p - log|j| / 2 - log D,

where j is the nuisance block of the observed information at the constrained fit lambda_psi.

Barndorff-Nielsen's modified profile has D = |d lambda_psi / d lambda_hat| = |M| / |j|, with M the mixed derivative of
`sample_space`. It is the same in any nuisance parametrization. Cox and Reid's takes j in orthogonal coordinates, and
D = 1; it depends on which. Terms free of psi are left out of both.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import sympy

from lawley.algebra.field import Substitution
from lawley.algebra.linear import determinant
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.algebra.tensors import invert, multiply
from lawley.density import Range
from lawley.derive.assembly import Interest, derivation, domain_of, interest_of, interior
from lawley.derive.orthogonal import orthogonal_coordinates
from lawley.derive.profile.likelihood import Likelihood, Maximum, fitted
from lawley.derive.profile.result import AdjustedProfile, Parts
from lawley.derive.profile.sample_space import mixed_derivative
from lawley.derive.report import formula_of, shortest
from lawley.derive.separation import quoted
from lawley.errors import ModelError
from lawley.expectation.law import MEAN_BUDGET
from lawley.expectation.regularity import check_identified, check_smooth
from lawley.formula.display import Text
from lawley.formula.domain import Domain, suggestion, unique
from lawley.formula.formula import Formula
from lawley.model.model import Model
from lawley.program.graph import ONE, ZERO, Node, call, product, substitute, total
from lawley.program.symbolic import to_sympy

ADJUSTMENTS = ("cox-reid", "modified")
_MODIFIED = Text("l_M", r"\ell_{\mathrm{M}}")
_NUMERICALLY = "Use lw.fit(model, data).profile(), which maximizes numerically."


@derivation
def adjusted_profile(model: Model, interest: Interest, adjustment: str, *, coordinates: Any = None) -> AdjustedProfile:
    """A sample's adjusted profile log likelihood, where the constrained fit has a closed form.

    `coordinates` are orthogonal nuisance parameters for "cox-reid", as expressions in the model's; by default they
    are those of `orthogonalize`.

    >>> import lawley as lw
    >>> lw.adjusted_profile(lw.Model.load("normal"), "v", "modified").expr
    -(n - 1)*log(v)/2 + (S1**2 - S2*n)/(2*n*v)
    """
    psi, nuisance = interest_of(model, interest)
    if adjustment not in ADJUSTMENTS:
        raise ModelError(f"{adjustment!r} is not an adjustment. {suggestion(str(adjustment), ADJUSTMENTS)}")
    if not nuisance:
        raise ModelError("Every parameter is of interest, so there is nothing to profile out or adjust for.")
    if "n" in (*model.params, *model.known, *model.support):
        raise ModelError("This result holds the sample size n, and the model declares an n of its own. Rename that.")
    if coordinates is not None and adjustment == "modified":
        raise ModelError("The modified profile is the same in all coordinates, so it takes none.")
    check_smooth(model.law, 1)
    check_smooth(model.law, 2, among=nuisance)
    check_identified(model.law)
    names = list(model.params)
    interests, others = [names[r] for r in psi], [names[r] for r in nuisance]
    try:
        likelihood = Likelihood(model)
        with likelihood.field.budget(4 * MEAN_BUDGET):
            profile = _Profile(likelihood, interests, others)
            return profile.modified() if adjustment == "modified" else profile.cox_reid(coordinates)
    except NoClosedFormError:
        raise ModelError(
            f"No closed form was found for the fit of {', '.join(others)} at a given {', '.join(interests)}. "
            f"{_NUMERICALLY}"
        ) from None


@dataclass(frozen=True)
class _Adjustment:
    """What is added to the profile is `exact` + `numerical`."""

    name: Text
    exact: Element
    numerical: Node
    j: list[list[Element]]
    D: Node
    method: str
    conditions: Sequence[sympy.Basic] = ()
    estimated: Sequence[sympy.Basic] = ()  # further conditions of D
    coordinates: Formula | None = None


class _Profile:
    def __init__(self, likelihood: Likelihood, interest: list[str], nuisance: list[str]) -> None:
        self.likelihood, self.interest, self.nuisance = likelihood, interest, nuisance
        self.law, self.field = law, field = likelihood.law, likelihood.field
        if mixed := [t for t in likelihood.statistics.values() if field.holding(t, *nuisance)]:
            raise ModelError(
                f"The fit of {', '.join(nuisance)} at a given {', '.join(interest)} has no closed form in sample sums: "
                f"it does not part from the data in {quoted(law, mixed)}. {_NUMERICALLY}"
            )
        if not likelihood.unread.symbols.isdisjoint(nuisance):
            raise NoClosedFormError
        self.fit = likelihood.maximum(nuisance)
        self.put = partial(fitted, values=self.fit.values)
        self.j = [list(map(self.put, row)) for row in likelihood.information(nuisance)]

    def cox_reid(self, coordinates: Any) -> AdjustedProfile:
        """The score vanishes at the fit, so j changes coordinates as a tensor, and eta need not be inverted."""
        law, field = self.law, self.field
        eta = orthogonal_coordinates(self.likelihood.model, self.interest, coordinates)
        slopes = [[field.diff(law.read(new), old) for old in self.nuisance] for new in eta.reading]
        back = [[self.put(field.one * entry) for entry in row] for row in invert(slopes)]
        j = multiply(multiply([list(row) for row in zip(*back, strict=True)], self.j), back)
        j = [[field.one * entry for entry in row] for row in j]
        exact = field.call("log", self.put(determinant(slopes))) - field.call("log", determinant(self.j)) / 2
        name = Text("l_CR", r"\ell_{\mathrm{CR}}")
        return self._result(
            _Adjustment(name, exact, ZERO, j, ONE, "taken as 1, in orthogonal coordinates", coordinates=eta)
        )

    def modified(self) -> AdjustedProfile:
        law, field, likelihood = self.law, self.field, self.likelihood
        mixed, volume = mixed_derivative(likelihood, self.nuisance), determinant(self.j)
        exact, numerical, conditions = field.call("log", volume) / 2, ZERO, list(mixed.conditions)
        if any(node.depth for row in mixed.matrix for node in row) or any(
            r.has(*sympy.symbols(self.nuisance)) for r in conditions
        ):
            fit = {name: law.write(value) for name, value in self.fit.values.items()}
            size = call("abs", determinant([substitute(row, fit) for row in mixed.matrix]))
            values = dict(zip(sympy.symbols(self.nuisance), to_sympy(list(fit.values())), strict=True))
            conditions = [rule.xreplace(values) for rule in conditions]
            adjustment = _Adjustment(
                _MODIFIED, exact, -call("log", size), self.j, size / law.write(volume), mixed.method, conditions
            )
            return self._result(adjustment)
        size = determinant([[self.put(law.read(node)) for node in row] for row in mixed.matrix])
        exact, jacobian = likelihood.varying(exact - field.call("log", size), self.interest), size / volume
        hats, estimated = list(likelihood.hats.values()), []
        if field.holding(jacobian, *hats) and (full := self._estimate()):
            put = Substitution(field, {likelihood.hats[name]: value for name, value in full.values.items()})
            conditions += full.conditions if field.holding(exact, *hats) else []
            exact, jacobian, estimated = put(exact), put(jacobian), full.conditions
        D = law.write(field.call("abs", jacobian))
        return self._result(_Adjustment(_MODIFIED, exact, numerical, self.j, D, mixed.method, conditions, estimated))

    def _estimate(self) -> Maximum | None:
        """The unconstrained fit, if that is closed too."""
        likelihood = self.likelihood
        if likelihood.moving(self.interest) == self.interest and not likelihood.unread:
            with suppress(NoClosedFormError):
                return likelihood.maximum(self.law.params)
        return None

    def _in_interest(self, element: Element) -> Node:
        """Term by term, as a log likelihood is written."""
        field, write, moving = self.field, self.law.write, self.likelihood.moving(self.interest)
        element = self.likelihood.varying(element, self.interest)
        below = {index for factor in element.denominator for index in field.factors[factor].generators}
        logs = [
            index
            for index in field.holding(element, *moving)
            if field.atoms[index].kind == "log" and index not in below
        ]
        terms = []
        for powers, part in field.collect(element.numerator, logs).items():
            multiple = field.normal(part, element.denominator)
            monomial = product(
                write(field.generator(index)) ** power for index, power in zip(logs, powers, strict=True)
            )
            terms.append(write(multiple) * monomial if any(powers) else shortest(write, multiple, moving))
        return total(terms)

    def _result(self, adjustment: _Adjustment) -> AdjustedProfile:
        law, likelihood, model = self.law, self.likelihood, self.likelihood.model
        declared = interior(domain_of(model.law, [], "The profile"), model)
        nuisance = set(sympy.symbols(self.nuisance))
        kept = {s: Range() if r.free_symbols & nuisance else r for s, r in declared.ranges.items() if s not in nuisance}
        rules = [rule for rule in declared.conditions if not rule.free_symbols & nuisance] + self.fit.conditions
        steps = (
            *model.logpdf.derivation.steps,
            f"Sum it over the sample, and solve the score equations for {', '.join(self.nuisance)}.",
        )

        def formula(
            kind: str, name: Text, nodes: Sequence[Node], more: Sequence[sympy.Basic], *labels: Sequence[str]
        ) -> Formula:
            domain = Domain(kept | likelihood.ranges | likelihood.estimates, unique([*rules, *more]))
            return formula_of(model, kind, name, nodes, domain, steps, *labels)

        value, labels = self.put(likelihood.value), self.nuisance
        if adjustment.coordinates is not None:
            labels = list(adjustment.coordinates.derivation.labels[0])
        plain = self._in_interest(value) + likelihood.unread
        adjusted = self._in_interest(value + adjustment.exact) + likelihood.unread + adjustment.numerical
        j = [law.write(entry) for row in adjustment.j for entry in row]
        fit = [law.write(self.fit.values[name]) for name in self.nuisance]
        statistics = likelihood.nodes()
        observed = replace(model.logpdf.domain, ranges=model.logpdf.ranges | likelihood.ranges)
        summands = formula_of(
            model, "statistic", Text("t", "t"), list(statistics.values()), observed, steps, list(statistics)
        )
        parts = Parts(
            model,
            summands,
            formula("profile", Text("l_p", r"\ell_p"), [plain], ()),
            formula("constrained_fit", Text("fit", r"\hat\lambda_\psi"), fit, (), self.nuisance),
            formula("nuisance_information", Text("j", "j"), j, (), labels, labels),
            formula(
                "profile_jacobian", Text("D", "D"), [adjustment.D], [*adjustment.conditions, *adjustment.estimated]
            ),
            adjustment.method,
            adjustment.coordinates,
        )
        whole = formula("adjusted_profile", adjustment.name, [adjusted], adjustment.conditions)
        last = f"Subtract log|j|/2 and log D, which is {adjustment.method}, and leave out terms free of the interest."
        whole = replace(whole, scales=((ONE, ONE),), derivation=replace(whole.derivation, steps=(*steps, last)))
        return AdjustedProfile.of(whole, parts)

"""Nuisance parameters orthogonal to the interest, after Cox and Reid.

Along a curve on which new nuisance parameters eta stay constant, the old ones must follow

    d lambda / d psi = -I_lambda,lambda^-1 I_lambda,psi.

So eta is any full set of first integrals of that system, and any invertible function of one set is another. With one
interest parameter they always exist locally. With several, the equations must be compatible.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import Any

import numpy as np
import sympy

from lawley.algebra.first_integrals import ATTEMPT_BUDGET, first_integrals
from lawley.algebra.linear import determinant
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.algebra.tensors import scaled_inverse, summed
from lawley.density import Quantity
from lawley.derive.assembly import Interest, apply, derivation, interest_of, interior, remembered
from lawley.derive.coordinates import are_independent, inverse, unused
from lawley.derive.information import information
from lawley.derive.path import follow
from lawley.derive.report import Report, Row, formula_of, shortest, written
from lawley.derive.separation import kernel_of, separate
from lawley.errors import LawleyError, ModelError, NonRegularError
from lawley.expectation.law import Law
from lawley.expectation.regularity import check_identified, check_smooth
from lawley.formula.display import Derivation, Text, latex, plain
from lawley.formula.domain import point_text
from lawley.formula.formula import Formula
from lawley.language import expression
from lawley.model.model import Model
from lawley.precision import LOCK
from lawley.program.graph import ONE, ZERO, Node, call, lift, symbol, total
from lawley.program.symbolic import to_sympy, tree_sizes
from lawley.program.translate import translate

LONGEST_SHOWN = 120  # operations in a slope
_SLOPE = Text(
    "slope = -inverse(I[nuisance,nuisance]) I[nuisance,interest]",
    r"\partial\lambda/\partial\psi = -I_{\lambda\lambda}^{-1} I_{\lambda\psi}",
)


@dataclass(frozen=True, repr=False, eq=False)
class Orthogonalization(Report):
    """`slope` is d lambda / d psi, with a column for each interest parameter if there are several.

    `nuisance` is the new nuisance parameters in terms of the old, or None if no closed form was found.
    """

    original: Model
    interest: tuple[str, ...]
    slope: Formula
    nuisance: Formula | None
    notes: tuple[str, ...] = ()

    @property
    def _old(self) -> tuple[str, ...]:
        return self.slope.derivation.labels[0]

    @cached_property
    def equations(self) -> tuple[sympy.Eq, ...]:
        """The differential equations, one for each entry of `slope`."""
        psi = sympy.symbols(self.interest)
        curves = {symbol(name): sympy.Function(name)(*psi) for name in self._old}
        rates = [sympy.Derivative(curve, time) for curve in curves.values() for time in psi]
        with LOCK:
            slopes = to_sympy(self.slope.reading, curves)
        return tuple(sympy.Eq(rate, slope, evaluate=False) for rate, slope in zip(rates, slopes, strict=True))

    @cached_property
    def _changed(self) -> dict[str, tuple[str, Node]]:
        """The name and definition of the parameter that takes each old one's place."""
        if self.nuisance is None:
            return {}
        rows = zip(self._old, self.nuisance.derivation.labels[0], self.nuisance.reading, strict=True)
        return {old: (new, node) for old, new, node in rows if new != old}

    @cached_property
    def model(self) -> Model | None:
        """The same densities in the orthogonal parameters, or None if the old ones cannot be solved for."""
        if self.nuisance is None or not self._changed:
            return self.original if self.nuisance else None
        with LOCK, suppress(NoClosedFormError, LawleyError):
            found = inverse(dict(self._changed.values()), list(self._changed), self.original.law.ranges)
            names = [self._changed[name][0] if name in self._changed else name for name in self.original.params]
            ranges = {name.name: extent for name, extent in (self.original.density.params | found.ranges).items()}
            if found.onto:
                old = dict(zip(found.old, to_sympy(list(found.old.values())), strict=True))
                return self.original.reparametrize(old, {name: repr(ranges[name]) for name in names})
        return None

    def path(self, psi_values: Any, start: Mapping[Any, Any]) -> np.ndarray:
        """A row of the old nuisance parameters for each value of the interest, on the curve through `start`."""
        return follow(self.slope, self.interest, self._old, psi_values, start)

    def rows(self) -> list[Row]:
        rows: list[Row] = [("interest", ", ".join(self.interest))]
        if self._changed or self.nuisance is None:
            sizes, rates = tree_sizes(self.slope.reading), []
            pairs = [(old, psi) for old in self._old for psi in self.interest]
            for (old, psi), node in zip(pairs, self.slope.reading, strict=True):
                top, bottom = latex(sympy.Symbol(old)), latex(sympy.Symbol(psi))
                rate = Text(f"d {old}/d {psi}", rf"\frac{{\partial {top}}}{{\partial {bottom}}}")
                if node.depth or sizes[node] > LONGEST_SHOWN:
                    what = "is found by numerical integration" if node.depth else "has a long closed form, in .slope"
                    rates.append(Text(f"{rate.plain} {what}", rf"{rate.latex} \text{{ {what}}}"))
                else:
                    (value,) = to_sympy([node])
                    rates.append(Text(f"{rate.plain} = {plain(value)}", f"{rate.latex} = {latex(value)}"))
            rows.append(("equations", rates))
        if self.nuisance is None:
            rows.append(("nuisance", "no closed form was found; .path follows the equations numerically"))
        elif not self._changed:
            rows.append(("nuisance", f"{', '.join(self._old)}: already orthogonal"))
        else:
            pairs = list(zip(self.nuisance.derivation.labels[0], self.nuisance.entries, strict=True))
            lines = [written(sympy.Symbol(name), value) for name, value in pairs if name not in self._old]
            kept = [name for name, _ in pairs if name in self._old]
            rows += [("nuisance", lines), *([("unchanged", ", ".join(kept))] if kept else [])]
        if rules := self.slope.domain.conditions:
            rows.append(("for", [Text(plain(rule), latex(rule)) for rule in rules]))
        return rows + [("note", note) for note in self.notes]


@derivation
def orthogonalize(model: Model, interest: Interest) -> Orthogonalization:
    """The equations for nuisance parameters orthogonal to the interest, and their solution if it is closed.

    >>> import lawley as lw
    >>> lw.orthogonalize(lw.Model.load("gamma"), "a").nuisance
    [a/b]
    """
    psi, nuisance = interest_of(model, interest)
    if not nuisance:
        raise ModelError("Every parameter is of interest, so there is no nuisance parameter to make orthogonal.")
    return remembered(model, ("orthogonal", psi), lambda: _orthogonalize(model, psi, nuisance))


def orthogonal_coordinates(model: Model, interest: Sequence[str], given: Any) -> Formula:
    """Those of `orthogonalize`, or the given expressions once they are seen to be orthogonal nuisance parameters."""
    found, ranges = orthogonalize(model, interest), model.law.ranges
    slope, old, names = found.slope, found.slope.derivation.labels[0], ", ".join(interest)
    if given is None:
        if found.nuisance is None:
            raise ModelError(
                f"The Cox-Reid adjustment needs nuisance parameters orthogonal to {names}, and no closed form was "
                "found for them. Give some as `coordinates`, or use the modified profile."
            )
        return found.nuisance
    sources = list(given) if isinstance(given, list | tuple | Formula) else [given]
    sources = [source.expr if isinstance(source, Formula) else source for source in sources]
    nodes = [translate(expression(source, list(map(str, ranges)), what="a coordinate")) for source in sources]
    if len(nodes) != len(old) or not are_independent(nodes, old, ranges):
        raise ModelError(f"`coordinates` must be {len(old)} independent functions that can stand for {', '.join(old)}.")
    differentiate, drifts, scales = model.law.differentiate, [], []
    for node, (place, psi) in product(nodes, enumerate(interest)):
        gradient, own = [differentiate(node, name) for name in old], slice(place, None, len(interest))
        drifts.append(
            differentiate(node, psi) + total([g * s for g, s in zip(gradient, slope.computing[own], strict=True)])
        )
        spread = total([g * g * a for g, (a, _) in zip(gradient, slope.scales[own], strict=True)])
        scales.append((spread, slope.scales[place][1]))
    sizes = _relative_sizes(slope, drifts, scales)
    if not sizes or any(size.max() > 1e-8 for _, size in sizes):
        raise ModelError(
            f"These coordinates are not orthogonal to {names}. lw.orthogonalize shows what they must satisfy."
        )
    return _as_formula(model, nodes, old, slope, "These were given, and checked at generic points.")


def _orthogonalize(model: Model, psi: Sequence[int], nuisance: Sequence[int]) -> Orthogonalization:
    names = list(model.params)
    interest, old = tuple(names[r] for r in psi), tuple(names[r] for r in nuisance)
    slope = _slope(model, psi, nuisance)
    nodes, notes = list(slope.reading), []
    if any(node.depth for node in nodes):
        # Symmetry makes some slopes vanish where the information has no closed form.
        sizes = [size for _, size in _relative_sizes(slope, slope.computing, slope.scales)]
        vanishes = np.max(sizes, axis=0) < 2e-9 if len(sizes) > 1 else [False] * len(nodes)
        nodes = [ZERO if zero else node for node, zero in zip(nodes, vanishes, strict=True)]
        if zeros := [old[place // len(psi)] for place, node in enumerate(nodes) if node is not slope.reading[place]]:
            notes.append(
                f"the slope of {', '.join(dict.fromkeys(zeros))} is 0 to nine digits at generic points, not by proof"
            )
    rates = {time: dict(zip(old, nodes[place :: len(psi)], strict=True)) for place, time in enumerate(interest)}
    law = Law(model.density)  # a field of its own, so that the search leaves no atoms in the model's
    try:
        with law.field.budget(ATTEMPT_BUDGET):
            flows = {time: {name: law.read(rate) for name, rate in flow.items()} for time, flow in rates.items()}
        found = first_integrals(
            law.field,
            flows,
            lambda found: are_independent(list(map(law.write, found)), old, law.ranges),
            _means(model, law),
        )
    except NoClosedFormError:
        _check_compatible(model, slope, rates)
        return Orthogonalization(model, interest, slope, None)
    step = "Find first integrals, and check that each is constant along the solutions."
    new = _as_formula(model, [shortest(law.write, eta, law.params) for eta in found], old, slope, step)
    if not _is_never_singular(
        law, found, old, [information(model).reading[a * len(names) + b] for a in nuisance for b in nuisance]
    ):
        notes.append("the new parameters are coordinates wherever their Jacobian is finite and not singular")
    return Orthogonalization(model, interest, slope, new, tuple(notes))


def _is_never_singular(law: Law, found: Sequence[Element], old: Sequence[str], block: Sequence[Node]) -> bool:
    """Whether each factor of the Jacobian is proved to keep its sign, that of the information's `block` being known."""
    field, size = law.field, len(old)
    with suppress(NoClosedFormError), field.budget(ATTEMPT_BUDGET):
        jacobian = field.one * determinant([[field.diff(eta, name) for name in old] for eta in found])
        if not all(field.signs.of(factor) for factor, _ in jacobian.factorize()[1]):
            jacobian /= determinant([list(map(law.read, block[row * size :][:size])) for row in range(size)])
        return all(field.signs.of(factor) for factor, _ in jacobian.factorize()[1])
    return False


def _slope(model: Model, psi: Sequence[int], nuisance: Sequence[int]) -> Formula:
    whole, names, table = information(model), list(model.params), model.cumulants.use()
    check_identified(model.law)
    smooth = False
    with suppress(NonRegularError):
        check_smooth(model.law, 2)
        smooth = not model.law.support_moves

    def theorem(entry: Callable[[int, int], Any]) -> list[Any]:
        inverted, divisor = scaled_inverse(entry, nuisance)
        sums = [summed(inverted.get((a, b), 0) * entry(b, r) for b in nuisance) for a in nuisance for r in psi]
        return [-value / divisor if value else 0 for value in sums]

    def entry(r: int, s: int) -> Any:
        value = table.cumulant([(r,), (s,)])
        # A second derivative's mean may be closed where that of a product of scores is not.
        closed = model.cumulants.closed_moment((tuple(sorted((r, s))),)) if smooth else None
        return -closed.value if closed and not closed.conditions and not isinstance(value, Element) else value

    reading, computing = apply(theorem, table, entry)
    inverted, divisor = scaled_inverse(lambda r, s: table.source.node(entry(r, s)), nuisance)
    scales = [(lift(inverted[a, a]) / divisor, table.source.node(entry(r, r))) for a in nuisance for r in psi]
    rows, several = np.array(nuisance), len(psi) > 1
    own = Quantity("inverse", (Quantity("entries", (whole.quantity, np.ix_(rows, rows))),))
    cross = Quantity("entries", (whole.quantity, np.ix_(rows, np.array(psi)) if several else (rows, psi[0])))
    labels = tuple(tuple(names[r] for r in side) for side in (nuisance, psi))[: 1 + several]
    steps = (*whole.derivation.steps, f"Orthogonality needs {_SLOPE.plain}.")
    return replace(
        whole,
        quantity=Quantity("*", (Quantity("@", (own, cross)), Quantity("expression", (-sympy.S.One,)))),
        domain=interior(whole.domain, model),
        shape=tuple(map(len, labels)),
        reading=tuple(reading),
        computing=tuple(computing),
        scales=tuple(scales),
        parts=(),
        derivation=Derivation(Text("slope", r"\mathrm{slope}"), steps=steps, labels=labels),
    )


def _means(model: Model, law: Law) -> list[Element]:
    """The means of the statistics. In an exponential family they are orthogonal to the other natural parameters."""
    means, own = [], model.law
    with suppress(NoClosedFormError):
        for _, statistic in separate(law, kernel_of(law)).terms if own.family else ():
            fixed = not law.field.holding(statistic, *law.params)
            if fixed and (closed := own.closed([own.read(law.write(statistic))])):
                means.append(law.read(own.write(closed.value)))
    return means


def _as_formula(model: Model, nodes: Sequence[Node], old: Sequence[str], slope: Formula, step: str) -> Formula:
    """Each new parameter takes the place of an old one that it holds, and its name if it is the same."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and only a closed solution needs it

    costs = [[0 if node is symbol(name) else 1 if name in node.symbols else 100 for node in nodes] for name in old]
    nodes = [nodes[place] for place in linear_sum_assignment(costs)[1]]
    taken = [*model.params, *model.known, *model.support]
    names = [
        name if node is symbol(name) else unused(f"eta_{name}", taken) for name, node in zip(old, nodes, strict=True)
    ]
    steps = (*slope.derivation.steps, step)
    return formula_of(model, "orthogonal_nuisance", Text("eta", r"\eta"), nodes, slope.domain, steps, names)


def _relative_sizes(
    like: Formula, nodes: Sequence[Node], scales: Sequence[tuple[Node, Node]]
) -> list[tuple[dict, np.ndarray]]:
    """The nodes over their natural sizes, at each generic point where a formula holds and they can be computed."""
    ratios = tuple(node / call("sqrt", call("abs", a * b)) for node, (a, b) in zip(nodes, scales, strict=True))
    probe = replace(
        like, shape=(len(ratios),), reading=ratios, computing=ratios, scales=((ONE, ONE),) * len(ratios), regular=()
    )
    found = []
    for point in like.caller.generic:
        with suppress(LawleyError):
            found.append((point, abs(probe(point))))
    return found


def _check_compatible(model: Model, slope: Formula, rates: Mapping[str, Mapping[str, Node]]) -> None:
    """Frobenius's condition: the mixed second derivatives of lambda must not depend on their order."""
    differentiate, times = model.law.differentiate, list(rates)

    def second(name: str, first: str, then: str) -> Node:
        rate = rates[first][name]
        return total([differentiate(rate, then), *(differentiate(rate, b) * s for b, s in rates[then].items())])

    for (i, a), (j, b) in combinations(enumerate(times), 2):
        gaps = [second(name, a, b) - second(name, b, a) for name in rates[a]]
        rows = [slope.scales[place * len(times) :] for place in range(len(gaps))]
        sizes = _relative_sizes(slope, gaps, [(row[i][0] * row[j][1], row[i][1]) for row in rows])
        for point, size in sizes:
            if size.max() > 1e-8:
                raise NonRegularError(
                    f"No nuisance parameters are orthogonal to both {a} and {b}: the equations for "
                    f"{list(rates[a])[size.argmax()]} are not integrable, as at {point_text(point)}. Take one "
                    "interest parameter at a time."
                )
        if not sizes:
            raise NonRegularError(
                f"Whether the equations for {a} and {b} are integrable could not be computed. "
                "Take one interest parameter at a time."
            )

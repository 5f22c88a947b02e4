"""A model as a surface in an exponential family:

    log f(x; theta) = eta(theta) . t(x) - K(eta(theta)) + log h(x).

Both 1, t_1, ..., t_k and 1, eta_1, ..., eta_k are made linearly independent, so the sums of t are minimal sufficient
and a family that is merely affine in a larger one comes out as full. It is curved if k exceeds the number of
parameters. With J = d eta / d theta, the score is J'(t - grad K) and the information J' (hess K) J.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np
import sympy

from lawley.algebra.identities import constant_term
from lawley.algebra.linear import folded
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.algebra.tensors import multiply
from lawley.algebra.tidy import BUDGET, tidy
from lawley.density import Quantity
from lawley.derive.ambient import constraints_on, cumulant_function
from lawley.derive.assembly import derivation, domain_of, interior, parameters, remembered
from lawley.derive.coordinates import RANK_BITS, enclosures, has_independent_rows, unused
from lawley.derive.report import Report, Row, formula_of, written
from lawley.derive.separation import kernel_of, quoted, separate, statistic_node
from lawley.errors import ModelError
from lawley.expectation.law import Law
from lawley.expectation.means import mean_of
from lawley.expectation.regularity import check_identified
from lawley.formula.display import Text, latex, plain
from lawley.formula.formula import Formula
from lawley.model.model import Model
from lawley.precision import LOCK, working_precision
from lawley.program.graph import ONE, Node, lift, substitute

MOST_VALUES = 24  # of a finite support that is taken value by value

Terms = Sequence[tuple[Element, Element]]


@dataclass(frozen=True, repr=False, eq=False)
class CurvedFamily(Report):
    """`statistic` is t, `natural` eta, `jacobian` J and `base` log h. The rest is derived on demand."""

    model: Model
    statistic: Formula
    natural: Formula
    jacobian: Formula
    base: Formula

    @property
    def names(self) -> tuple[str, ...]:
        """Those of the natural parameters."""
        return self.natural.derivation.labels[0]

    @property
    def is_curved(self) -> bool:
        return len(self.names) > len(self.model.params)

    @property
    def sufficient(self) -> tuple[sympy.Expr, ...]:
        """The minimal sufficient statistic of a sample."""
        return tuple(map(sympy.Function("sum"), self.statistic.entries))

    @cached_property
    def constraints(self) -> tuple[sympy.Eq, ...] | None:
        """Equations that the natural parameters satisfy, one for each dimension lost; None if none are found."""
        with LOCK:
            return constraints_on(self.model, self.natural)

    @cached_property
    def cumulant_function(self) -> Formula:
        """K, in the natural parameters, off the surface as well as on it."""
        with LOCK:
            return cumulant_function(self.model, self.natural, self.statistic, self.base)

    def _moments(self, kind: str, name: Text, integrands: Sequence[Node], *labels: Sequence[str]) -> Formula:
        law = self.model.law
        means = [mean_of(law, integrand, law.variables) for integrand in integrands]
        domain = domain_of(law, [rule for mean in means for rule in mean.conditions], name.plain)
        steps = (*self.natural.derivation.steps, f"On the surface, {name.plain} is the {kind} of t.")
        found = formula_of(self.model, f"statistic_{kind}", name, [m.value for m in means], domain, steps, *labels)
        return replace(found, domain=interior(domain, self.model), scales=tuple((m.size, m.size) for m in means))

    @cached_property
    def mean(self) -> Formula:
        """The gradient of K at eta(theta)."""
        with LOCK:
            return self._moments("mean", Text("grad K", r"\nabla K"), self.statistic.reading, self.names)

    @cached_property
    def covariance(self) -> Formula:
        """The Hessian of K at eta(theta)."""
        t, mean, size = self.statistic.reading, self.mean.reading, len(self.names)
        with LOCK:
            name = Text("hess K", r"\nabla^2 K")
            raw = self._moments("covariance", name, [a * b for a in t for b in t], self.names, self.names)
            nodes = [raw.reading[i * size + j] - mean[i] * mean[j] for i, j in np.ndindex(size, size)]
            return _matrix(raw, nodes, size)

    def _transposed(self) -> list[list[Node]]:
        count = len(self.model.params)
        return [list(self.jacobian.reading[r::count]) for r in range(count)]

    def _as(self, kind: str, name: Text, like: Formula, step: str, rank: int) -> Formula:
        labels = (tuple(self.model.params),) * rank
        record = replace(like.derivation, name=name, steps=(*like.derivation.steps, step), labels=labels)
        return replace(
            like, quantity=Quantity(kind, (), self.model.density), shape=tuple(map(len, labels)), derivation=record
        )

    @cached_property
    def score(self) -> Formula:
        """J'(t - grad K)."""
        centred = [[t - mean] for t, mean in zip(self.statistic.reading, self.mean.reading, strict=True)]
        nodes = [lift(row[0]) for row in multiply(self._transposed(), centred)]
        domain = self.statistic.domain.joined(self.mean.domain)
        diagonal = self.information.computing[:: len(nodes) + 1]
        scales = tuple((entry, ONE) for entry in diagonal) if any(node.depth for node in nodes) else ()
        with LOCK:
            reading = tuple(tidy(nodes, domain.ranges))
        like = replace(self.mean, domain=domain, reading=reading, computing=tuple(nodes), scales=scales)
        return self._as("score", Text("U", "U"), like, "The score is J'(t - grad K).", 1)

    @cached_property
    def information(self) -> Formula:
        """J' (hess K) J."""
        size, transposed = len(self.names), self._transposed()
        hessian = [list(self.covariance.reading[row * size :][:size]) for row in range(size)]
        product = multiply(multiply(transposed, hessian), [list(row) for row in zip(*transposed, strict=True)])
        with LOCK:
            like = _matrix(self.covariance, [lift(entry) for row in product for entry in row], len(transposed))
        return self._as("information", Text("I", "I"), like, "The information is J' (hess K) J.", 2)

    def rows(self) -> list[Row]:
        size, count = len(self.names), len(self.model.params)
        kind = f"curved: dimension {count} within {size}" if self.is_curved else f"not curved: dimension {size}"
        natural = [written(sympy.Symbol(name), eta) for name, eta in zip(self.names, self.natural.entries, strict=True)]
        sums = Text(", ".join(map(plain, self.sufficient)), r",\ ".join(map(latex, self.sufficient)))
        rows: list[Row] = [("family", kind), ("statistic", self.statistic), ("natural", natural)]
        if self.is_curved:
            found = self.constraints
            rows.append(
                ("constraints", [written(*rule.args) for rule in found] if found else "no closed form was found")
            )
        if self.cumulant_function.closed_form:
            rows.append(("K", self.cumulant_function))
        return [*rows, ("sufficient", [sums])]


def _matrix(like: Formula, nodes: Sequence[Node], size: int) -> Formula:
    """A covariance matrix with these entries."""
    reading = tuple(tidy(nodes, like.ranges))
    diagonal = reading[:: size + 1]
    return replace(like, reading=reading, computing=(), scales=tuple((a, b) for a in diagonal for b in diagonal))


@derivation
def curved_family(model: Model) -> CurvedFamily:
    """The smallest exponential family that holds the model.

    >>> import lawley as lw
    >>> family = lw.curved_family(lw.Model.load("normal").reparametrize({"v": "mu^2"}, {"mu": "(0, oo)"}))
    >>> family.statistic, family.natural, family.constraints
    ([x, x^2], [1/mu, -1/(2*mu^2)], (Eq(eta2, -eta1**2/2),))
    """
    parameters(model)
    return remembered(model, ("curved",), lambda: _curved_family(model))


def _curved_family(model: Model) -> CurvedFamily:
    law = Law(model.density)
    if law.support_moves:
        raise ModelError("This is not an exponential family: its support depends on the parameters.")
    check_identified(model.law)
    natural, statistic, base = _representation(law)
    taken = [*model.params, *model.known, *model.support]
    names = [unused(f"eta{place + 1}", taken) for place in range(len(natural))]
    jacobian = tidy([law.differentiate(eta, name) for eta in natural for name in law.params], law.ranges)
    steps = (*model.logpdf.derivation.steps, "Collect it as eta(theta).t(x), with both sides linearly independent.")
    inside, observed = interior(domain_of(law, [], "eta"), model), model.logpdf.domain
    return CurvedFamily(
        model,
        formula_of(model, "statistic", Text("t", "t"), statistic, observed, steps, names),
        formula_of(model, "natural_parameter", Text("eta", r"\eta"), natural, inside, steps, names),
        formula_of(model, "natural_jacobian", Text("J", "J"), jacobian, inside, steps, names, law.params),
        formula_of(model, "base_measure", Text("log h", r"\log h"), [base], observed, steps),
    )


def _representation(law: Law) -> tuple[list[Node], list[Node], Node]:
    """eta, t and log h."""
    field, reason = law.field, "its log density could not be read as a finite sum of products"
    for route in (_by_parts, _by_values):
        with suppress(NoClosedFormError), field.budget(4 * BUDGET):
            terms = route(law)
            if mixed := [t for _, t in terms if field.holding(t, *law.params)]:
                reason = f"the parameters do not part from the data in {quoted(law, mixed)}"
                continue
            base, swapped = folded(field, [(t, eta) for eta, t in terms], law.params)
            terms = [(eta * (unit := _unit(law, t)), t / unit) for t, eta in swapped]
            offsets = [constant_term(field, eta) for eta, _ in terms]
            base += field.sum(t * offset for (_, t), offset in zip(terms, offsets, strict=True))
            terms = [(eta - offset, t) for (eta, t), offset in zip(terms, offsets, strict=True)]
            natural, statistic = [law.write(eta) for eta, _ in terms], [statistic_node(law, t) for _, t in terms]
            if terms and _is_minimal(law, natural, statistic):
                return natural, statistic, law.write(base)
            reason = "the statistics that were found could not be shown to be minimal"
    raise ModelError(f"No exponential family was found that holds this model: {reason}.")


def _unit(law: Law, statistic: Element) -> Element:
    """The factor of a statistic that is free of the data."""
    content, factors = statistic.factorize()
    fixed = [factor**power for factor, power in factors if not law.field.holding(factor, *law.variables)]
    return prod(fixed, start=law.field.number(content))


def _by_parts(law: Law) -> Terms:
    return separate(law, kernel_of(law)).terms


def _by_values(law: Law) -> Terms:
    """Any model on a few values is within the multinomial family."""
    field, axis = law.field, law.axes[0]
    if len(law.axes) > 1 or not axis.integer or law.constraints or not axis.low.op == axis.high.op == "number":
        raise NoClosedFormError
    values = range(axis.low.data, axis.high.data + 1)
    if len(values) > MOST_VALUES:
        raise NoClosedFormError
    first, *logs = (law.read(substitute([law.kernel], {axis.name: lift(value)})[0]) for value in values)
    x = field.symbol(axis.name)
    return [(log - first, field.call("delta", x - value)) for value, log in zip(values[1:], logs, strict=True)]


def _is_minimal(law: Law, natural: Sequence[Node], statistic: Sequence[Node]) -> bool:
    """The algebra can miss an identity, above all on the integers, so independence is proved at some points."""
    samples, owner = law.samples
    axis = law.axes[0]
    noise = 1 + 0.01 * np.random.default_rng(0).uniform(-1, 1, (len(law.params), 2 * len(natural) + 2))
    for row in range(4):
        known = {name: values[row] for name, values in law.points.items()}
        near = {name: known[name] * factors for name, factors in zip(law.params, noise, strict=True)}
        data = {name: samples[name][owner == row] for name in law.variables}
        if len(law.axes) == 1 and axis.integer and axis.low.op == "number" and not law.constraints:
            last = enclosures([axis.high], known)[0]
            data = {axis.name: np.array([x for x in axis.low.data + np.arange(2.0 * MOST_VALUES) if x <= last])}
        with working_precision(RANK_BITS):
            tables = enclosures([ONE, *natural], known | near), enclosures([ONE, *statistic], known | data)
            if all(map(has_independent_rows, tables)):
                return True
    return False

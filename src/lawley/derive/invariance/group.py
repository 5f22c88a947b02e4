"""Finding the shifts and scalings of a variable, or of its log, that carry a model into itself.

Moving the data at the velocity v(x) has the effect of moving the parameters at the velocity xi(theta) if

    v dl/dx + dv/dx + xi . dl/dtheta

is free of x, and the ends of the support keep pace. That is a linear equation for xi. Its flow is the action on the
parameters, which is proved to stay within their ranges and then checked on the density itself.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import sympy

from lawley.algebra.field import Substitution
from lawley.algebra.first_integrals import first_integrals
from lawley.algebra.linear import combinations_of
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.algebra.solve import solve
from lawley.density import Range, Ranges
from lawley.derive.assembly import remembered
from lawley.derive.coordinates import are_independent, is_inside, renamed, unused
from lawley.derive.separation import kernel_of
from lawley.errors import NonRegularError
from lawley.expectation.law import MEAN_BUDGET, Law
from lawley.model.model import Model
from lawley.program.arithmetic import Tracked
from lawley.program.graph import INFINITY, NAN, ZERO, Node, call, substitute, symbol
from lawley.program.roots import UnsolvedError, roots, switches
from lawley.program.translate import translate
from lawley.quadrature.integrate import approximate

TIME = "time#"


@dataclass(frozen=True)
class Motion:
    """The shifts or the scalings of y, which is a variable or its log. `amount` names the shift or the factor.

    `velocity` is v, `rates` xi, `image` where the variable goes, and `action` where the parameters go.
    """

    variable: str
    logged: bool
    kind: str
    centre: Node
    amount: str
    velocity: Node
    rates: dict[str, Node]
    image: Node
    action: dict[str, Node]


@dataclass(frozen=True)
class Group:
    """`reference` is the point of each orbit that stands for it, if one was found. `notes` say what was left out."""

    motions: tuple[Motion, ...]
    amounts: Ranges
    images: dict[str, Node]
    action: dict[str, Node]
    reference: dict[str, Node] | None
    notes: tuple[str, ...]


def group_of(model: Model) -> Group:
    """It has no motions if there are none."""
    return remembered(model, ("group",), lambda: _Detector(model).group())


class _Detector:
    def __init__(self, model: Model) -> None:
        self._model, self._notes = model, list[str]()
        taken, several = [*model.params, *model.known, *model.support], len(model.support) > 1
        self._amounts = {
            (x, kind): unused(word + f"_{x}" * several, taken)
            for x in model.support
            for kind, word in (("location", "shift"), ("scale", "scale"))
        }
        self._ranges = {
            sympy.Symbol(name): Range(sympy.S.Zero) if kind == "scale" else Range()
            for (_, kind), name in self._amounts.items()
        }
        self._moved = {name: f"{name}#moved" for name in model.params}
        extra = self._ranges | renamed(model.density.params, self._moved) | {sympy.Symbol(TIME): Range()}
        self.law = Law(model.density, extra)

    def group(self) -> Group:
        law, motions = self.law, []
        for axis in (axis for axis in law.axes if not axis.integer):
            options: list[list[Motion]] = [[]]
            for logged in (False, True):
                try:
                    with law.field.budget(MEAN_BUDGET):
                        options.append(list(self._motions(axis.name, logged)))
                except (NoClosedFormError, UnsolvedError):
                    self._notes.append(f"the log density could not be analysed exactly in {axis.name}")
            motions += max(options, key=lambda own: len(own))
        images, action = ({name: symbol(name) for name in names} for names in (law.variables, law.params))
        for motion in motions:  # the first is applied last, which gives shift + scale*y
            images[motion.variable] = substitute([images[motion.variable]], {motion.variable: motion.image})[0]
            action = dict(zip(action, substitute(list(action.values()), motion.action), strict=True))
        amounts = {sympy.Symbol(m.amount): self._ranges[sympy.Symbol(m.amount)] for m in motions}
        reference = self._reference(action, amounts) if motions else None
        return Group(tuple(motions), amounts, images, action, reference, tuple(dict.fromkeys(self._notes)))

    def _ends(self) -> list[tuple[str, Element]]:
        law, ends = self.law, []
        for axis in law.axes:
            cuts = [root for switch in switches(law.constraints, axis.name) for root in roots(switch, axis.name)]
            finite = [end for end in (axis.low, axis.high, *cuts) if end not in (INFINITY, -INFINITY, NAN)]
            ends += [(axis.name, law.read(end)) for end in finite]
        return ends

    def _motions(self, name: str, logged: bool) -> Iterator[Motion]:
        law, field = self.law, self.law.field
        kernel, x = kernel_of(law), field.symbol(name)
        if logged and field.signs.of(x) <= 0:
            return
        # Each end's equation is marked by a symbol of its own, so that one element holds them all.
        ends = {f"end#{k}": (w, end) for k, (w, end) in enumerate(self._ends()) if end or w != name or not logged}

        def effect(own: Element, by: str, velocity: Element) -> Element:
            lags = [
                field.symbol(tag) * Substitution(field, {w: end})(velocity * field.diff(field.symbol(w) - end, by))
                for tag, (w, end) in ends.items()
            ]
            return own + velocity * field.diff(kernel, by) + field.sum(lags)

        velocities = [x, x * field.call("log", x)] if logged else [field.one, x]
        effects = [effect(field.zero, theta, field.one) for theta in law.params]
        effects += [effect(field.diff(velocity, name), name, velocity) for velocity in velocities]
        *scores, shift, scale = combinations_of(field, [field.one, *effects], [*law.variables, *ends])
        if any(place not in weights for place, weights in enumerate(scores)):
            raise NonRegularError(
                "The model is not identified, so no action on its parameters is determined. Fix one, or reparametrize."
            )
        count, centre = len(scores), scale.get(len(scores), field.zero)
        candidates = [("location", shift, field.zero, velocities[0])] * (count not in shift)
        if count + 1 not in scale and not field.holding(centre, *law.params):
            candidates.append(("scale", scale, centre, velocities[1] - centre * velocities[0]))
        for kind, weights, origin, velocity in candidates:
            rates = {theta: -weights.get(place + 1, field.zero) for place, theta in enumerate(law.params)}
            if motion := self._integrated(name, logged, kind, law.write(origin), velocity, rates):
                yield motion

    def _integrated(
        self, name: str, logged: bool, kind: str, centre: Node, velocity: Element, rates: dict[str, Element]
    ) -> Motion | None:
        law, field, amount = self.law, self.law.field, self._amounts[name, kind]
        what = f"a change of {kind} of {f'log({name})' if logged else name}"
        time = field.symbol(amount) if kind == "location" else field.call("log", field.symbol(amount))
        try:
            action = self._flow(rates, time)
        except NoClosedFormError:
            self._notes.append(f"{what} is left out: its action on the parameters has no closed form")
            return None
        if not is_inside(law.read, action, law.density.params):
            self._notes.append(f"{what} is left out: it may carry the parameters outside their ranges")
            return None
        y = call("log", symbol(name)) if logged else symbol(name)
        moved = y + symbol(amount) if kind == "location" else centre + symbol(amount) * (y - centre)
        speeds, moves = ({theta: law.write(value) for theta, value in table.items()} for table in (rates, action))
        image = call("exp", moved) if logged else moved
        motion = Motion(name, logged, kind, centre, amount, law.write(velocity), speeds, image, moves)
        return motion if self._preserves(motion) else None

    def _flow(self, rates: dict[str, Element], time: Element) -> dict[str, Element]:
        """Where the parameters are after some time: first integrals have the same values there as at the start."""
        law, field = self.law, self.law.field
        integrals = first_integrals(
            field, {TIME: rates}, lambda found: are_independent(list(map(law.write, found)), law.params, law.ranges)
        )
        then = Substitution(field, {TIME: time} | {old: field.symbol(new) for old, new in self._moved.items()})
        now = Substitution(field, {TIME: 0})
        solutions = solve(field, [then(integral) - now(integral) for integral in integrals], list(self._moved.values()))
        if len(solutions) != 1:
            raise NoClosedFormError
        return {old: solutions[0][new] for old, new in self._moved.items()}

    def _preserves(self, motion: Motion) -> bool:
        """Derivatives do not see a jump in the density, so the change of variable is tried at points of the support."""
        law = self.law
        (moved,) = substitute([law.logpdf], motion.action | {motion.variable: motion.image})
        gap = moved + call("log", law.differentiate(motion.image, motion.variable)) - law.logpdf
        (values,), (errors,) = approximate([gap], law.samples[0], Tracked(30))
        seen = np.isfinite(values) & (errors < 1e-6)
        return bool(seen.any() and np.all(abs(values[seen]) < 1e-9 + 4 * errors[seen]))

    def _reference(self, action: dict[str, Node], amounts: Ranges) -> dict[str, Node] | None:
        """Use the group to bring as many parameters as it has dimensions to standard values."""
        law, field, names = self.law, self.law.field, [amount.name for amount in amounts]
        moving = [theta for theta, node in action.items() if node is not symbol(theta)]
        for chosen in combinations(moving, len(names)):
            with suppress(NoClosedFormError), field.budget(MEAN_BUDGET):
                goals = [law.read(action[theta] - _standard(self._model.params[theta])) for theta in chosen]
                solutions: Sequence = solve(field, goals, names)
                if len(solutions) == 1 and is_inside(law.read, solutions[0], amounts):
                    put = Substitution(field, solutions[0])
                    return {theta: law.write(put(law.read(node))) for theta, node in action.items()}
        return None


def _standard(extent: Range) -> Node:
    """0, 1 or -1, or else the middle of the range."""
    for value in (0, 1, -1):
        if (value - extent.low).is_extended_positive and (extent.high - value).is_extended_positive:
            return ZERO + value
    if extent.low.is_infinite or extent.high.is_infinite:
        return (
            translate(extent.high - 1 if extent.low.is_infinite else extent.low + 1)
            if not extent.free_symbols
            else ZERO + 1
        )
    return translate((extent.low + extent.high) / 2)

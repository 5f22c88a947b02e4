"""First integrals of systems of differential equations: functions that stay constant along every solution.

A flow gives the rate of each symbol, that of its own time being 1. An equation in one unknown is a form that an
integrating factor makes exact; this covers separable, linear, Bernoulli and homogeneous equations. What has been
integrated is then eliminated from the others, which covers triangular systems. Every result is checked by
differentiating it along the flows.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from math import prod

from lawley.algebra.antiderivative import primitive
from lawley.algebra.field import Field, Substitution
from lawley.algebra.identities import constant_term
from lawley.algebra.linear import relations, terms_in
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.algebra.solve import solve

Flow = Mapping[str, Element]
Form = dict[str, Element]  # the coefficient of each differential; the first is the unknown's, and is 1
Independent = Callable[[Sequence[Element]], bool]
ATTEMPT_BUDGET = 600_000
LARGEST_RATE = 150  # terms


def along(field: Field, flow: Flow, element: Element) -> Element:
    """The element's rate of change."""
    return field.sum(rate * field.diff(element, name) for name, rate in flow.items() if rate)


def first_integrals(
    field: Field, flows: Mapping[str, Flow], independent: Independent, hints: Sequence[Element] = ()
) -> list[Element]:
    """One for each unknown, common to all the flows, which are given by their times as the unknowns' rates.

    `independent` says whether some elements are functionally so. Combinations of `hints` are preferred.
    """
    search = _Search(field, flows, independent)
    for name in search.unknowns:
        search.offer(field.symbol(name))
    with suppress(NoClosedFormError), field.budget(ATTEMPT_BUDGET):
        search.combine(hints)
    while not search.finished:
        search.integrate()
        if not search.finished:
            search.eliminate()
    return search.found


class _Search:
    def __init__(self, field: Field, flows: Mapping[str, Flow], independent: Independent) -> None:
        self.field, self._independent = field, independent
        self.unknowns = list(next(iter(flows.values())))
        self._names = [*self.unknowns, *flows]
        self._flows = [{**flow, time: field.one} for time, flow in flows.items()]
        self._reduced = {time: dict(flow) for time, flow in flows.items()}
        self._constants: dict[str, Element] = {}  # symbols that stand for first integrals in the reduced flows
        self._unused: list[Element] = []
        self.found: list[Element] = []

    @property
    def finished(self) -> bool:
        return len(self.found) == len(self.unknowns)

    def offer(self, candidate: Element) -> bool:
        """Keep it if it is a new first integral."""
        with suppress(NoClosedFormError), self.field.budget(ATTEMPT_BUDGET):
            whole = _unfolded(self.field, Substitution(self.field, self._constants)(candidate), self.unknowns)
            if self.finished or any(along(self.field, flow, whole) for flow in self._flows):
                return False
            if self._independent([*self.found, whole]):
                self.found.append(whole)
                self._unused.append(candidate)
                return True
        return False

    def combine(self, hints: Sequence[Element]) -> None:
        field = self.field
        tags = [f"flow#{number}" for number in range(len(self._flows))]
        rates = [
            field.sum(field.symbol(tag) * along(field, flow, hint) for tag, flow in zip(tags, self._flows, strict=True))
            for hint in hints
        ]
        for weights in sorted(relations(field, rates, [*self._names, *tags]), key=len):
            self.offer(field.sum(hints[place] * weight for place, weight in weights.items()))

    def _moving(self, times: Iterable[str]) -> list[str]:
        return [name for name in self.unknowns if any(self._reduced[time].get(name) for time in times)]

    def _forms(self, times: Sequence[str]) -> Iterator[Form]:
        """The equations of some flows that hold no moving symbols but their own."""
        field, moving = self.field, self._moving(times)
        if any(rate.size > LARGEST_RATE for flow in self._reduced.values() for rate in flow.values()):
            return
        forms = [{name: field.one} | {time: -self._reduced[time][name] for time in times} for name in moving]
        if len(times) == 1:
            rates = self._reduced[times[0]]
            with suppress(NoClosedFormError), field.budget(ATTEMPT_BUDGET):
                forms += [{a: field.one, b: -rates[a] / rates[b]} for a, b in combinations(moving, 2)]
        for form in forms:
            others = [name for name in (*moving, *times) if name not in form]
            if not any(field.holding(coefficient, *others) for coefficient in form.values()):
                yield form

    def integrate(self) -> None:
        field = self.field
        # An integral of one flow is often one of the others as well.
        choices = dict.fromkeys([tuple(self._reduced), *((time,) for time in self._reduced)])
        for form in (form for times in choices for form in self._forms(times)):
            for divisor in _divisors(field, form):
                if self.finished:
                    return
                with suppress(NoClosedFormError), field.budget(ATTEMPT_BUDGET):
                    scale = 1 / divisor()
                    integral = _potential(field, _made_exact(field, {name: c * scale for name, c in form.items()}))
                    self.offer(_tidied(field, integral, next(iter(form)), [*self._names, *self._constants]))
                    break

    def eliminate(self) -> None:
        """Write one moving unknown in terms of a first integral, which then counts as a constant."""
        field = self.field
        for integral in self._unused:
            for name in (name for name in self._moving(self._reduced) if field.holding(integral, name)):
                constant = f"constant#{field.count}"
                with suppress(NoClosedFormError), field.budget(ATTEMPT_BUDGET):
                    field.signs.assume(field.symbol(constant) * field.signs.of(integral))
                    solutions = solve(field, [integral - field.symbol(constant)], [name])
                    if len(solutions) == 1:
                        put = Substitution(field, solutions[0])
                        reduced = {
                            time: {other: put(rate) for other, rate in flow.items() if other != name}
                            for time, flow in self._reduced.items()
                        }
                        self._unused = [put(other) for other in self._unused if other is not integral]
                        self._constants[constant] = Substitution(field, self._constants)(integral)
                        self._reduced = reduced
                        return
        raise NoClosedFormError


def _divisors(field: Field, form: Form) -> list[Callable[[], Element]]:
    """What to divide a form by if it is separable, linear, Bernoulli, linear in time, polynomial or homogeneous."""
    unknown = next(iter(form))
    slope, y = next((rate for rate in list(form.values())[1:] if rate), field.one), field.symbol(unknown)
    factors = slope.factorize()[1]
    return [
        lambda: prod((f**power for f, power in factors if field.holding(f, unknown)), start=field.one),
        lambda: field.one,
        *(lambda power=power: y**power for power in (1, 2, 3, -1)),
        lambda: slope,
        lambda: Element(field, field.one.numerator, slope.denominator),
        lambda: field.sum(field.symbol(name) * coefficient for name, coefficient in form.items()),
    ]


def _made_exact(field: Field, form: Form) -> Form:
    """Times an integrating factor in the unknown alone, or in the times alone."""
    unknown, *times = form
    curls = {time: field.diff(form[time], unknown) - field.diff(form[unknown], time) for time in times}
    if not any(curls.values()):
        return form
    exponent = {time: curl / form[unknown] for time, curl in curls.items()}
    if any(field.holding(rate, unknown) for rate in exponent.values()):
        time = next(time for time in times if curls[time])
        exponent = {unknown: -curls[time] / form[time]}
        if field.holding(exponent[unknown], *times):
            raise NoClosedFormError
    factor = _unsigned(field, field.call("exp", _potential(field, exponent)))
    return {name: coefficient * factor for name, coefficient in form.items()}


def _potential(field: Field, form: Form) -> Element:
    total, done = field.zero, list[str]()
    for name, coefficient in form.items():
        rest = coefficient - field.diff(total, name)
        if field.holding(rest, *done):
            raise NoClosedFormError
        total = total + primitive(field, rest, name)
        done.append(name)
    return total


def _unsigned(field: Field, element: Element) -> Element:
    """A sign is constant on each piece, so a product solves the same equation without it, and more smoothly."""
    for factor, power in element.factorize()[1]:
        if (atom := field.atom_of(factor)) and atom.kind == "sign" and power % 2:
            element = element * factor
    return element


def _unfolded(field: Field, integral: Element, unknowns: Sequence[str]) -> Element:
    """y sqrt(c) for y^2 c + 2, where y takes both signs: the square would give two values of y one coordinate."""
    if integral.size > 32 or not (shifted := integral - constant_term(field, integral)):
        return integral
    own = [(factor, power) for factor, power in shifted.factorize()[1] if field.holding(factor, *unknowns)]
    if len(own) != 1 or own[0][1] % 2 or field.signs.of(own[0][0]):
        return integral
    factor, power = own[0]
    return factor * field.call("pow", shifted / factor**power, field.one / power)


def _tidied(field: Field, integral: Element, unknown: str, names: Sequence[str]) -> Element:
    """The function of a first integral that is most like the unknown itself: y exp(t) rather than log y + t."""
    own = [(a, b) for a, b in terms_in(field, integral, [unknown]) if field.holding(b, unknown)]
    weight, first = min(own, key=lambda term: _length(field, term[1]))
    if field.holding(weight, *names):
        return integral
    atoms = [field.atom_of(monomial) for _, monomial in own]
    if all(atom and atom.kind == "log" for atom in atoms) and all((a / weight).rational for a, _ in own):
        return _unsigned(field, field.call("exp", integral / weight))
    return integral / weight * (field.signs.of(field.diff(first, unknown)) or 1)


def _length(field: Field, monomial: Element) -> int:
    return sum(1 + sum(arg.size for arg in field.atoms[index].args) for index in monomial.generators)

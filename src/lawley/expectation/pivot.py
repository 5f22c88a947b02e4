"""The pivot route: integrate out one variable after another, each by a kernel or a short sum."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Protocol

import numpy as np

from lawley.algebra.convert import Reader, Writer
from lawley.algebra.field import Field, Substitution
from lawley.algebra.ring import Element, NoClosedFormError, OverBudgetError
from lawley.expectation.charts import Branch, Kernel, Search
from lawley.expectation.discrete import FiniteSum, RatioKernel
from lawley.expectation.gaussian import GaussianKernel
from lawley.expectation.moves import State
from lawley.expectation.piecewise import Pieces
from lawley.program.arithmetic import Tracked
from lawley.program.graph import INFINITY, ONE, ZERO, Node, call, make, symbol
from lawley.program.integrals import logmass
from lawley.program.region import Axis, Region
from lawley.quadrature.integrate import approximate, estimate
from lawley.quadrature.points import Points

SEARCH_BUDGET = 1_500_000

_MODERATE = np.array([0.003, 0.03, 0.11, 0.29, 0.53, 0.87, 1.3, 2.1, 3.7, 7.3, 19.0])
_POSITIVE = np.concatenate([_MODERATE, [1e-200, 1e-30, 1e-8, 1e2, 1e4, 1e12, 1e100]])
_TRIALS = {
    "positive": _POSITIVE,
    "unit": np.minimum(_POSITIVE / (1 + _POSITIVE), 1 - 1e-12),
    "real": np.ravel([_POSITIVE, -_POSITIVE], order="F"),
}


class Step(Protocol):
    """The integral over one variable. Conditions are elements that must be positive."""

    description: str
    logmass: Element
    conditions: list[Element]

    def mean(self, element: Element) -> tuple[Element, list[Element]]: ...


class Chart:
    """Branches that cover a variable's support, each a kernel in a new variable."""

    def __init__(self, name: str, branches: Sequence[Branch]) -> None:
        field = self.field = branches[0].x.ring
        ratios = [field.call("exp", branch.logmass - branches[0].logmass) for branch in branches]
        whole = field.sum(ratios)
        self.logmass = branches[0].logmass + field.call("log", whole)
        self.conditions = [shape for branch in branches for shape in branch.kernel.shapes]
        self.branches = [(b.x, b.kernel, ratio / whole) for b, ratio in zip(branches, ratios, strict=True)]
        kernels: dict[tuple, Kernel] = {}
        self._branches = []
        for branch, ratio in zip(branches, ratios, strict=True):
            kernel = kernels.setdefault((branch.kernel.name, branch.kernel.logpdf.key), branch.kernel)
            puts = [Substitution(field, {old: new}) for old, new in branch.stages]
            self._branches.append((puts, kernel, ratio / whole))
        kinds = sorted({type(kernel).__name__.removesuffix("Kernel") for kernel in kernels.values()})
        sides = f", on each of {len(branches)} branches" if len(branches) > 1 else ""
        self.description = f"a change of variable turns {name} into a {' or '.join(kinds)} kernel{sides}"
        self.description = self.description.replace("Gamma", "gamma").replace("Beta", "beta")

    def mean(self, element: Element) -> tuple[Element, list[Element]]:
        conditions: list[Element] = []
        together: dict[Kernel, list[Element]] = {}
        for puts, kernel, weight in self._branches:
            image = element
            for put in puts:
                image = put(image)
            conditions += kernel.conditions(image)  # branch by branch: odd terms that cancel must still converge
            together.setdefault(kernel, []).append(image * weight)
        return self.field.sum(kernel.mean(self.field.sum(parts)) for kernel, parts in together.items()), conditions


class Folded:
    """Half of a weight that is symmetric about its end. An even integrand has the same mean under the whole."""

    def __init__(self, logweight: Element, name: str, end: Element, chart: Callable[[Element, str], Chart]) -> None:
        field, self._name = logweight.ring, f"{name}#unfolded"
        field.continuous.add(self._name)
        t = field.symbol(self._name)
        self._sides = [Substitution(field, {name: end + t}), Substitution(field, {name: end - t})]
        self._whole = chart(self._unfolded(logweight), self._name)
        self.logmass, self.conditions = self._whole.logmass - field.call("log", 2), self._whole.conditions
        self.description = self._whole.description.replace(self._name, f"{name}, reflected in its end,")

    def _unfolded(self, element: Element) -> Element:
        right, left = (side(element) for side in self._sides)
        if right - left:
            raise NoClosedFormError
        return right

    def mean(self, element: Element) -> tuple[Element, list[Element]]:
        return self._whole.mean(self._unfolded(element))


class Window:
    """A Gaussian kernel between two ends, as the mean of an indicator under the whole kernel."""

    def __init__(self, logweight: Element, name: str, low: Element | None, high: Element | None) -> None:
        field = logweight.ring
        line = field.coefficients(field.diff(logweight, name), name)
        if line is None or len(line) != 2:
            raise NoClosedFormError
        x, self._kernel = field.symbol(name), GaussianKernel(name, -line[0] / line[1], -1 / line[1])
        above, below = (
            field.atom("sign", x - end) if end is not None else side for end, side in ((low, 1), (high, -1))
        )
        self._indicator = field.one * (above - below) / 2
        self._mass = self._kernel.mean(self._indicator)
        self.logmass = logweight - self._kernel.logpdf + field.call("log", self._mass)
        if field.holding(self.logmass, name) or field.signs.of(self._kernel.variance) <= 0:
            raise NoClosedFormError
        self.conditions: list[Element] = []
        self.description = f"{name} has a truncated Gaussian kernel"

    def mean(self, element: Element) -> tuple[Element, list[Element]]:
        if self._kernel.conditions(element):
            raise NoClosedFormError
        return self._kernel.mean(element * self._indicator) / self._mass, []


def _made(makers: Sequence[Callable[[], Step]]) -> Iterator[Step]:
    for make_step in makers:
        with suppress(NoClosedFormError):
            yield make_step()


class Pivot:
    """Steps for as many of the innermost measures as have one; `marginal` is the log weight that they leave."""

    def __init__(self, read: Reader, logweight: Element, measures: Sequence[Node], samples: Points) -> None:
        self.field: Field = read.field
        self._read, self._write, self._samples = read, Writer(read.field), samples
        self.steps: list[tuple[str, Step]] = []
        self._reserves: dict[str, tuple[list[Step], Iterator[Step]]] = {}
        self._gaussian: set[str] = set()
        weights = [logweight]
        with suppress(NoClosedFormError):
            for measure in reversed(measures):
                with self.field.budget(SEARCH_BUDGET):
                    step = self._step(weights[-1], measure)
                self.steps.append((measure.data.variable, step))
                weights.append(step.logmass)
        if weights[-1]:  # a total mass of exactly 1 proves that the branches cover the support; else look
            for count, measure in enumerate(measures[::-1][: len(self.steps)]):
                if not self._agrees(measure, weights[count], weights[count + 1]):
                    del self.steps[count:]
                    break
        self.marginals = weights[: len(self.steps) + 1]
        self.complete = len(self.steps) == len(measures)

    def _agrees(self, measure: Node, before: Element, after: Element) -> bool:
        numeric = logmass(make("measure", (self._write(before), *measure.args[1:]), measure.data))
        few = {name: values[:: max(1, len(values) // 6)] for name, values in self._samples.items()}
        (difference,), (error,) = approximate([numeric - self._write(after)], few, Tracked(36))
        return bool(np.any(error < 1e-8) and not np.any(abs(difference) > error + 1e-9))

    def _end(self, node: Node) -> Element | None:
        return None if node in (INFINITY, -INFINITY) else self._read(node)

    def _step(self, logweight: Element, measure: Node) -> Step:
        name, (_, inside, *ends) = measure.data.variable, measure.args
        low, high = map(self._end, ends[:2])
        if measure.data.integer:
            if inside is not ONE or low is None:
                raise NoClosedFormError
            if high is not None and low.rational is not None and high.rational is not None:
                with suppress(NoClosedFormError):
                    return FiniteSum(logweight, name, range(int(low.rational), int(high.rational) + 1))
            return RatioKernel(logweight, name, low, high)
        makers: list[Callable[[], Step]] = [lambda: self._chart(logweight, measure)]

        def on_the_line(weight: Element, variable: str) -> Chart:
            return self._chart(weight, Region([Axis(variable)], ZERO).measures[0])

        if inside is ONE:
            makers.append(lambda: Pieces(logweight, name, low, high))
            makers.append(lambda: Window(logweight, name, low, high))
            if (end := high if low is None else low if high is None else None) is not None:
                makers.append(lambda: Folded(logweight, name, end, on_the_line))
        makers.append(lambda: self._chart(logweight, measure, gaussian=False))
        steps = _made(makers)
        if (first := next(steps, None)) is None:
            raise NoClosedFormError
        self._reserves[name] = [], (step for step in steps if not step.logmass - first.logmass)
        return first

    def _alternatives(self, name: str, step: Step) -> Iterator[Step]:
        """The variable's step, then any others that fit it, which are sought only when an integrand defeats it."""
        yield step
        found, rest = self._reserves.get(name, ([], iter(())))
        yield from list(found)
        for other in rest:
            found.append(other)
            yield other

    def _chart(self, logweight: Element, measure: Node, *, gaussian: bool = True) -> Chart:
        """Without `gaussian`, a Gaussian kernel is squared into a gamma one, which takes logs and other powers."""
        name, anchors = measure.data.variable, []
        if not gaussian and name not in self._gaussian:
            raise NoClosedFormError
        for end in measure.args[2:]:
            with suppress(NoClosedFormError):
                anchors.append(self._read(end))
        domain = "positive" if measure.args[2] is ZERO else "real"
        search = Search(self.field, name, lambda *trial: self._judge(measure, *trial), gaussian=gaussian)
        with self.field.budget(SEARCH_BUDGET):
            branches = search.branches(State(name, domain, self.field.symbol(name), logweight, tuple(anchors)))
        if not branches:
            raise NoClosedFormError
        if isinstance(branches[0].kernel, GaussianKernel):
            self._gaussian.add(name)
        chart = Chart(name, branches)
        if measure.args[1] is ONE and any(end not in (INFINITY, -INFINITY) for end in measure.args[2:4]):
            chart.conditions += [condition for branch in branches for condition in self._orientation(branch)]
        return chart

    def _orientation(self, branch: Branch) -> list[Element]:
        """Were a factor of dx/dy to change sign beyond the samples, the kernel would cover the end's other side."""
        field, name = self.field, branch.kernel.name
        factors = [f for f, power in field.diff(branch.x, name).factorize()[1] if power % 2 and not field.signs.of(f)]
        factors = [factor for factor in factors if not field.holding(factor, name, *field.continuous)]
        signs = (
            np.sign(estimate(list(map(self._write, factors)), self._samples)).reshape(len(factors), -1)
            if factors
            else []
        )
        return [factor * int(sign[0]) for factor, sign in zip(factors, signs, strict=True) if abs(sign.mean()) == 1]

    def _judge(
        self, measure: Node, x: Element, name: str, domain: str, positive: Sequence[Element]
    ) -> tuple[bool, bool]:
        """Try values of a new variable from all over its range, at each sample of everything else."""
        points = {key: values[:, None] for key, values in self._samples.items()} | {name: _TRIALS[domain][None]}
        values, errors = approximate([self._write(x), *map(self._write, positive)], points, Tracked())
        _, inside, low, high = measure.args[:4]
        variable = symbol(measure.data.variable)
        within = call("where", inside, call("step", variable - low) * call("step", high - variable), 0)
        with np.errstate(all="ignore"):
            value, slack = values[0], 1e-9 * abs(values[0]) + 2 * errors[0] + 1e-11
            near = estimate([within], points | {variable.data: np.stack([value, value - slack, value + slack])})[0] > 0
            good = near.any(axis=0) & (values[1:] + errors[1:] >= 0).all(axis=0)
            moderate = len(_MODERATE) * (2 if domain == "real" else 1)
            lost = ~(np.isfinite(values + errors).all(axis=0) & (errors[0] < 1e-3 * (1 + abs(value))))
        good[:, moderate:] |= lost[:, moderate:]
        return bool(near.all(axis=0).any()), bool(good.all())

    def _mean(self, element: Element, name: str, step: Step) -> tuple[Element, list[Element]]:
        for candidate in self._alternatives(name, step):
            try:
                return candidate.mean(element)
            except OverBudgetError:
                raise
            except NoClosedFormError:
                continue
        raise NoClosedFormError

    def mean(self, element: Element, count: int) -> tuple[Element, list[Element]]:
        """The mean over the innermost `count` variables, given the others."""
        if count > len(self.steps):
            raise NoClosedFormError
        conditions: list[Element] = []
        for name, step in self.steps[:count]:
            if any(self.field.holding(condition, name) for condition in conditions):
                raise NoClosedFormError
            needed = step.conditions
            if self.field.holding(element, name):
                element, more = self._mean(element, name, step)
                needed = needed + more
            conditions += [condition for condition in needed if self.field.signs.of(condition) <= 0]
        return element, conditions

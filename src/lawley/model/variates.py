"""Exact draws of one variable, from the kernel that the pivot route found for it.

A gamma variate y is drawn as t = log y, and a beta variate as its logit, so that a tiny shape loses nothing to
underflow before the change of variable is applied.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lawley.algebra.ring import Element
from lawley.expectation.charts import Kernel
from lawley.expectation.discrete import FiniteSum, RatioKernel
from lawley.expectation.gaussian import GaussianKernel
from lawley.expectation.kernels import GammaKernel
from lawley.expectation.pivot import Chart, Step
from lawley.precision import working_precision
from lawley.program.arithmetic import Balls, Tracked
from lawley.program.derivative import Differentiator
from lawley.program.graph import ONE, Node, call, rebuild, substitute, symbol, walk
from lawley.program.steps import Program
from lawley.quadrature.integrate import approximate, integrate
from lawley.quadrature.inversion import ATTEMPTS, BLOCK, Values, beside
from lawley.quadrature.rows import as_floats, stack

LARGEST_POISSON = 1e8
_VARIATE, _SPREAD = "variate#", "spread#"

Write = Callable[[Element], Node]


class NoKernelError(Exception):
    """The kernel does not serve at these values, or would be slow there."""


def _at(values: Values, index: np.ndarray | slice) -> dict[str, np.ndarray]:
    return {name: column[index] if column.ndim else column for name, column in values.items()}


@dataclass(frozen=True)
class Source:
    """Random numbers, and formulas' values for `size` draws. Past `patience` values in Arb, it gives up."""

    generator: np.random.Generator
    values: Values
    size: int
    movable: Collection[str]
    patience: float = np.inf

    def within(self, index: np.ndarray) -> Source:
        return replace(self, values=_at(self.values, index), size=len(index))

    def evaluate(self, node: Node, scale: Node | None = None) -> np.ndarray:
        """To ten digits of `scale`, or else of itself, or to the last few bits that a float has."""
        scale = node if scale is None else scale
        values = {name: column for name, column in self.values.items() if name in node.symbols | scale.symbols}
        count = self.size if any(column.ndim for column in values.values()) else 1
        result, good = np.empty(count), np.empty(count, dtype=bool)
        for start in range(0, count, 2 * BLOCK):
            block = slice(start, start + 2 * BLOCK)
            result[block], good[block] = _in_floats(node, scale, _at(values, block))
        (pending,) = np.nonzero(~good)
        if len(pending) > self.patience:
            raise NoKernelError
        for start in range(0, len(pending), BLOCK):
            index = pending[start : start + BLOCK]
            result[index] = self._in_balls(node, _at(values, index), len(index))
        return np.broadcast_to(result, self.size)

    def _in_balls(self, node: Node, values: Values, count: int) -> np.ndarray:
        program, balls = Program([node], [symbol(name) for name in values]), Balls(60)
        result, pending = np.empty(count), np.arange(count)
        for precision, side in ATTEMPTS:
            with working_precision(precision):
                outputs = program.run(balls, beside(balls, _at(values, pending), side, self.movable), integrate)
                (middles,), (errors,) = stack(balls, outputs, pending.shape)
            result[pending] = as_floats(middles)
            pending = pending[~(errors <= 1e-16 * abs(result[pending]) + 1e-320)]
            if not len(pending):
                return result
        raise NoKernelError

    def positive(self, node: Node, *, or_zero: bool = False) -> np.ndarray:
        values = self.evaluate(node)
        if not np.all(((values > 0) | (or_zero & (values == 0))) & (values < np.inf)):
            raise NoKernelError
        return values

    def choose(self, weights: Sequence[Node]) -> np.ndarray:
        """For each draw, the index of one of the weights, which sum to 1."""
        chosen, level = np.zeros(self.size, dtype=int), self.generator.random(self.size)
        for weight in weights[:-1]:
            level -= self.positive(weight, or_zero=True)
            chosen += level >= 0
        return chosen

    def log_gamma(self, shape: np.ndarray) -> np.ndarray:
        """A gamma variate of shape a is one of shape a + 1, times a uniform to the power 1/a."""
        return np.log(self.generator.standard_gamma(shape + 1)) - self.generator.standard_exponential(self.size) / shape


def _in_floats(node: Node, scale: Node, values: Values) -> tuple[np.ndarray, np.ndarray]:
    value, error = (part.ravel() for part in approximate([node], values, Tracked()))
    good = (error <= 1e-14 * abs(value) + 1e-300) & np.isfinite(value)
    if not good.all():
        (index,) = np.nonzero(~good)
        size, doubt = (part.ravel() for part in approximate([scale], _at(values, index), Tracked()))
        good[index] = error[index] < 1e-10 * (abs(size) - doubt)
    return value, good


def _in_logs(x: Node, logs: Mapping[Node, Node]) -> Node:
    """x with each of some nodes, and any power or log of it, written in terms of that node's log."""
    done: dict[Node, Node] = {}
    for node in walk([x], lambda node: node in logs):
        if node in logs:
            done[node] = call("exp", logs[node])
        elif node.op in ("pow", "sqrt") and (base := done[node.args[0]]).op == "exp":
            done[node] = call("exp", base.args[0] * done[node.args[1]] if node.op == "pow" else base.args[0] / 2)
        else:
            done[node] = rebuild(node, [done[arg] for arg in node.args]) if node.args else node
    return done[x]


def _branch(source: Source, x: Node, kernel: Kernel, write: Write) -> np.ndarray:
    y, t = symbol(kernel.name), symbol(_VARIATE)
    shapes = [source.positive(write(shape)) for shape in kernel.shapes]
    if isinstance(kernel, GaussianKernel):
        spread = np.sqrt(shapes[0])
        centre = source.evaluate(write(kernel.centre), call("sqrt", write(kernel.variance)))
        variate, x = (
            centre + spread * source.generator.standard_normal(source.size),
            substitute([x], {kernel.name: t})[0],
        )
    else:
        spread = np.minimum(np.sqrt(sum(1 / shape for shape in shapes)), 1)
        variate = source.log_gamma(shapes[0])
        if isinstance(kernel, GammaKernel):
            x = _in_logs(x, {y: t})
        else:
            variate -= source.log_gamma(shapes[1])
            size = call("abs", t)
            excess = call("log1p", call("exp", -size))
            x = _in_logs(x, {y: (t - size) / 2 - excess, ONE - y: -(t + size) / 2 - excess})
    drawn = replace(source, values={**source.values, _VARIATE: variate, _SPREAD: spread})
    return drawn.evaluate(x, Differentiator()(x, _VARIATE) * symbol(_SPREAD))


def _chart(source: Source, chart: Chart, write: Write) -> np.ndarray:
    result, chosen = np.empty(source.size), source.choose([write(weight) for _, _, weight in chart.branches])
    for place, (x, kernel, _) in enumerate(chart.branches):
        (index,) = np.nonzero(chosen == place)
        if len(index):
            result[index] = _branch(source.within(index), write(x), kernel, write)
    return result


def _poisson(generator: np.random.Generator, mean: np.ndarray) -> np.ndarray:
    """NumPy's rejection test loses its digits at a huge mean, where the Cornish-Fisher error is only about 1/mean."""
    huge = mean > LARGEST_POISSON
    result, z = generator.poisson(np.where(huge, 0, mean)).astype(float), generator.standard_normal(huge.sum())
    result[huge] = np.round(mean[huge] + np.sqrt(mean[huge]) * z + (z * z - 1) / 6)
    return result


def _ratio(source: Source, kernel: RatioKernel, write: Write) -> np.ndarray:
    """Weights with w(k + 1)/w(k) = (a + b k)/(k + 1): binomial if they end, else Poisson with a gamma mean."""
    a, b, generator, low = kernel.a, kernel.b, source.generator, source.evaluate(write(kernel.low))
    if np.any(low != np.round(low)):
        raise NoKernelError
    if kernel.high is not None:
        trials = source.positive(write(kernel.high - kernel.low), or_zero=True)
        chance = source.positive(write(b / (b - 1)), or_zero=True)
        if np.any((trials != np.round(trials)) | (trials > 2.0**53) | (chance > 1)):
            raise NoKernelError
        return low + generator.binomial(trials.astype(np.int64), chance)
    if not b:
        return low + _poisson(generator, source.positive(write(a), or_zero=True))
    mean = generator.standard_gamma(source.positive(write(a / b))) * source.positive(write(b / (1 - b)), or_zero=True)
    return low + _poisson(generator, mean)


def is_drawable(step: Step) -> bool:
    return isinstance(step, Chart | RatioKernel | FiniteSum)


def draw(source: Source, step: Step, write: Write) -> np.ndarray:
    if isinstance(step, Chart):
        return _chart(source, step, write)
    if isinstance(step, RatioKernel):
        return _ratio(source, step, write)
    assert isinstance(step, FiniteSum)
    return np.array(step.values, dtype=float)[source.choose([write(weight) for weight in step.weights])]

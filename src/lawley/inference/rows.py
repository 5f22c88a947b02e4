"""One row's log likelihood and its derivatives in the linear predictors, compiled once for a model and its links."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import sympy

from lawley.density import Range
from lawley.derive.assembly import remembered
from lawley.formula.evaluator import BLOCK, NO_SCALE, Evaluator, PointError
from lawley.inference.links import LINKS, linked
from lawley.inference.observations import EVENT
from lawley.inference.zeros import finite_at_zero
from lawley.model.censoring import log_survival
from lawley.model.model import Model
from lawley.precision import LOCK
from lawley.program.arithmetic import FLOATS, Approx, Tracked
from lawley.program.derivative import Differentiator
from lawley.program.graph import NAN, ONE, ZERO, Node, call, substitute, symbol
from lawley.program.rewriting import rewrite, scale_bessels
from lawley.program.steps import Program
from lawley.program.translate import translate
from lawley.quadrature.integrate import integrate

FEW = 256  # rows; below this, setting out memory for a program takes longer than it saves


def row_model(model: Model, links: Mapping[str, str], censored: bool) -> RowModel:
    with LOCK:
        return remembered(model, ("rows", *links.values(), censored), lambda: RowModel(model, links, censored))


def numeric_ends(extent: Range) -> tuple[float, float]:
    """A range's ends, with any that holds a symbol taken as infinite."""
    return (
        -np.inf if extent.low.free_symbols else float(extent.low),
        np.inf if extent.high.free_symbols else float(extent.high),
    )


def unused_name(model: Model, name: str) -> str:
    return unused_name(model, name + "_") if name in model.params | model.known | model.support else name


class RowModel:
    """Its inputs are the predictors, under their parameters' names, and then `columns`."""

    def __init__(self, model: Model, links: Mapping[str, str], censored: bool) -> None:
        self.model, self.links = model, dict(links)
        self.columns = [*model.support, *model.known, *[EVENT] * censored]
        self.ends = [numeric_ends(extent) for extent in model.params.values()]
        self._names = [*links, *self.columns]
        logpdf = model.law.logpdf
        if censored:
            c = sympy.Symbol(unused_name(model, "c"))
            (later,) = substitute([translate(log_survival(model.density, c))], {c.name: symbol(self.columns[0])})
            logpdf = call("where", symbol(EVENT), logpdf, later)
        (self.loglik,) = rewrite(linked(finite_at_zero(model.law, [logpdf]), links), self._without_empty_terms)
        self._penalty = call("where", self._inside(), ZERO, NAN)
        self._differentiate = Differentiator()
        self._programs: dict[int, Program] = {}
        self._evaluators: dict[int, Evaluator] = {}

    def _without_empty_terms(self, node: Node) -> Node | None:
        """A count of zero times the log of a probability is zero, even where the probability has underflowed."""
        probabilities = {name for name, link in self.links.items() if LINKS[link].complement}
        for count, other in (node.args, node.args[::-1]) if node.op == "mul" else ():
            if (
                count.symbols
                and count.symbols.isdisjoint(self.links)
                and other.op == "log"
                and other.symbols & probabilities
            ):
                return call("where", call("step", call("abs", count)), node, ZERO)
        return None

    def keeps_inside(self, name: str) -> bool:
        """Whether every value of a predictor gives a parameter in its range."""
        extent, link = self.model.params[name], self.links[name]
        (low, high), image = numeric_ends(extent), LINKS[link].image
        return not (extent.free_symbols or image[0] < low or image[1] > high or link == "sqrt")

    def _inside(self) -> Node:
        """Whether the parameters are in their ranges, and the row in the support that they give."""
        density, rules = self.model.density, []
        for name, extent in density.params.items():
            if not self.keeps_inside(name.name):
                rules += extent.inequalities(name)
        rules += [rule for rule in density.support if not rule.free_symbols.isdisjoint(density.params)]
        truths = linked([translate(rule) for rule in rules], self.links)
        truths += [call("step", symbol(name)) for name, link in self.links.items() if link == "sqrt"]
        inside = ONE
        for truth in truths:
            inside = call("where", inside, truth, ZERO)
        return inside

    def indices(self, order: int) -> list[tuple[int, ...]]:
        """Which derivative each output is."""
        places = range(len(self.links))
        return [index for rank in range(order + 1) for index in combinations_with_replacement(places, rank)]

    def _nodes(self, order: int) -> list[Node]:
        nodes = [self._differentiate(self.loglik, [self._names[r] for r in index]) for index in self.indices(order)]
        return [self.loglik + self._penalty, *nodes[1:]]

    def _program(self, order: int) -> Program:
        if order not in self._programs:
            self._programs[order] = Program(scale_bessels(self._nodes(order)), [*map(symbol, self._names)])
        return self._programs[order]

    def run(self, order: int, inputs: Sequence[Any]) -> list[Any]:
        """The derivatives up to an order, for inputs that broadcast; NaN outside the ranges or the support."""
        if not self.loglik.depth:
            return self._program(order).run(FLOATS, inputs)
        return [part.value for part in self.tracked(order, inputs)]

    def tracked(self, order: int, inputs: Sequence[Any]) -> list[Approx]:
        """The derivatives, each with a bound on its error."""
        tracked = Tracked(42)
        return self._program(order).run(tracked, [*map(tracked.exact, inputs)], integrate)

    def in_blocks(self, order: int, inputs: Sequence[Any], count: int) -> Iterator[tuple[slice, list[Any]]]:
        """The same for `count` rows, in blocks that stay in the cache."""
        if count <= FEW or self.loglik.depth:
            yield slice(0, count), self.run(order, inputs)
            return
        width = -(-count // -(-count // BLOCK))
        for start in range(0, count, width):
            rows = slice(start, min(start + width, count))
            some = [value[rows] if value.ndim else value for value in inputs]
            yield rows, self._program(order).run_in_place(some, rows.stop - start)

    def certified(self, order: int, inputs: Sequence[Any], count: int) -> list[Any]:
        """The same to nine digits whatever cancels, and as a limit at a removable singularity."""
        if order not in self._evaluators:
            nodes = [self.loglik, *self._nodes(order)[1:]]
            self._evaluators[order] = Evaluator(self._names, nodes, [NO_SCALE] * len(nodes), (), (), {})
        if np.isfinite(self._guard.run(FLOATS, inputs)[0]).all():
            try:
                return list(self._evaluators[order].floats([*map(np.asarray, inputs)], count).T)
            except PointError:
                pass
        return [np.float64(np.nan)] * len(self.indices(order))

    @cached_property
    def _guard(self) -> Program:
        return Program([self._penalty], [*map(symbol, self._names)])

    @cached_property
    def _inverses(self) -> Program:
        symbols = [*map(symbol, self.links)]
        return Program(linked(symbols, self.links), symbols)

    def parameters(self, predictors: Sequence[Any]) -> dict[str, Any]:
        """The parameters' values, kept off any end of a range that they have only rounded onto."""
        with np.errstate(all="ignore"):
            values = self._inverses.run(FLOATS, predictors)
        return {
            name: value if link == "identity" else np.clip(value, np.nextafter(low, high), np.nextafter(high, low))
            for (name, link), value, (low, high) in zip(self.links.items(), values, self.ends, strict=True)
        }

"""A formula's programs, in the small part of Python that every target is translated from.

For a function f they are `f_inside`, which checks the arguments; `f_rounded`, float64 with an error bound, where the
language has every function; and `f_certified`, which runs `f_program` in double-double balls.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from math import factorial

import numpy as np
import sympy

from lawley.formula.admission import admission, constant_ends, rules
from lawley.formula.domain import Domain, point_text
from lawley.formula.formula import Formula
from lawley.generators.runtime.settling import TOLERANCE
from lawley.program.doubled import has_routine
from lawley.program.graph import INFINITY, INTEGRALS, ONE, ZERO, Node, call, make, number, symbol, terms_of, total, walk
from lawley.program.listing import WideListing, rounded_listing
from lawley.program.rewriting import rewrite
from lawley.program.steps import Integration
from lawley.quadrature.points import generic_points

_DIFFERENCE_STEP = Fraction(1, 2**13)
_NEGLIGIBLE = Fraction(1, 2**830)
_OFF_A_TIE = Fraction(1000, 2719)  # balls cannot order two equal exponents, and either would serve
_IN_CONDITIONS = ("symbol", "number", "add", "sub", "mul", "div", "neg", "abs", "step", "where", "floor", "inf", "nan")


def definition(signature: str, summary: str, lines: Sequence[str]) -> str:
    return "\n    ".join([f"def {signature}:", f'"""{summary}"""', *lines]) + "\n"


def _differenced(node: Node) -> Node:
    """A partial derivative with no closed form, by central differences of two orders, the lesser to judge the error."""
    base, _, suffix = node.op.partition("@")
    orders = list(map(int, suffix.split(",")))
    place = next(place for place, order in enumerate(orders) if order)
    order, orders[place] = orders[place], 0

    def beside(offset: int) -> Node:
        args = [arg + offset * _DIFFERENCE_STEP * (index == place) for index, arg in enumerate(node.args)]
        return _differenced(call(f"{base}@{','.join(map(str, orders))}", *args)) if any(orders) else call(base, *args)

    def difference(side: int) -> Node:
        offsets = range(-side, side + 1)
        weights = sympy.finite_diff_weights(order, offsets, 0)[order][-1]
        pairs = zip(weights, offsets, strict=True)
        return total([Fraction(w.p, w.q) * beside(offset) for w, offset in pairs if w]) / _DIFFERENCE_STEP**order

    side = (order + 1) // 2 + 4
    return make("between", (difference(side), difference(side - 1)))


def _paired(logweight: Node, variable: str) -> Node:
    """With each log Gamma(x + a) - log Gamma(x + b) as one function, which keeps its digits in a heavy tail."""

    def split(term: Node) -> list[Node]:
        parts = terms_of(term.args[0])
        return [total([part for part in parts if (variable in part.symbols) == moves]) for moves in (True, False)]

    terms = terms_of(logweight)
    for above in [term for term in terms if term.op == "loggamma" and variable in term.symbols]:
        below = [-term for term in terms if (-term).op == "loggamma" and split(-term)[0] is split(above)[0]]
        if below:
            terms.remove(above)
            terms.remove(-below[0])
            terms.append(make("log_rising", (below[0].args[0], split(above)[1] - split(below[0])[1])))
    return total(terms)


def _scaled(node: Node) -> tuple[Node, Node]:
    """The node as m exp(e), where a sum takes the e of its greater term."""
    if node.op == "exp":
        return ONE, node.args[0]
    if node.op == "pow":
        return ONE, node.args[1] * call("log", node.args[0])
    if node.op not in ("mul", "div", "add"):
        return node, ZERO
    (first, up), (second, down) = map(_scaled, node.args)
    if node.op != "add":
        return (first * second, up + down) if node.op == "mul" else (first / second, up - down)
    if up is down:
        return first + second, up
    leads = call("step", up - down - _OFF_A_TIE)
    sums = first + second * call("exp", down - up), first * call("exp", up - down) + second
    return call("where", leads, *sums), call("where", leads, up, down)


def _mixed(logweight: Node, variable: str) -> Node:
    """With the log of a mixture taken without forming its components, which overflow or underflow far apart."""

    def is_mixture(node: Node) -> bool:
        if node.op in ("mul", "div"):
            return any(map(is_mixture, node.args))
        return node.op == "add" and all(variable in _scaled(arg)[1].symbols for arg in node.args)

    def rule(node: Node) -> Node | None:
        if node.op != "log" or not is_mixture(node.args[0]):
            return None
        mantissa, exponent = _scaled(node.args[0])
        return call("log", mantissa) + exponent

    return rewrite([logweight], rule)[0]


def _portable(node: Node) -> Node | None:
    if node.op == "measure":
        logweight = _mixed(_paired(node.args[0], node.data.variable), node.data.variable)
        return make("measure", (logweight, *node.args[1:]), node.data)
    if "@" in node.op:
        return _differenced(node)
    if node.op == "zeta" and node.args[0].op == "number" and node.args[0].data in range(2, 30):
        order = node.args[0].data - 1  # its routine needs no logarithms
        return call("polygamma", order, node.args[1]) * Fraction((-1) ** (order + 1), factorial(order))
    return None


@dataclass
class Programs:
    """`source` defines them. `longest` is the most entries that a row needs."""

    name: str
    source: list[str]
    has_rounded: bool = False
    numerical: bool = False
    longest: int = 6

    def _row_function(self, signature: str, summary: str, outputs: Sequence[Node], given: Mapping[Node, str]) -> None:
        listing = WideListing(outputs, given)
        results = [f"out[{place}] = {text}" for place, text in enumerate(listing.results)]
        lines = [*listing.lines, f"out = row({len(outputs)})", *results, "return out"]
        self.source.append(definition(f"{signature} -> Row", summary, lines))
        self.longest = max(self.longest, len(outputs))

    def _integral(self, integration: Integration, index: int, done: dict[Node, Node]) -> None:
        """Write its weight and integrand, and enter its results in `done`."""
        measure, integrands = integration.measure, integration.integrands
        logweight, inside, *ends = measure.args
        variable = measure.data.variable
        below = set(walk([logweight, inside, *integrands], lambda node: variable not in node.symbols))
        logweight = logweight if inside is ONE else call("where", inside, logweight, -INFINITY)
        inputs = [node for node in integration.inputs if node in below]
        given = {node: f"inputs[{place}]" for place, node in enumerate(inputs)} | {symbol(variable): "x"}
        weight, integrand = f"{self.name}_weight{index}", f"{self.name}_integrand{index}"
        self._row_function(f"{weight}(inputs: Row, x: Wide)", "The log weight.", [logweight], given)
        summary = "The log weight, and the functions to be averaged."
        self._row_function(f"{integrand}(inputs: Row, x: Wide)", summary, [logweight, *integrands], given)
        count = 1 + len(integrands)
        text = f"integrate({weight}, {integrand}, {{}}, {count}, {{}}, {len(ends)}, {int(integration.integer)})"
        rows = (make("row", tuple(done[node] for node in nodes) or (ONE,)) for nodes in (inputs, ends))
        results = make("integrate", tuple(rows), text)
        for node in integration.results:
            place = 0 if node.op == "logmass" else 1 + integrands.index(node.args[1]) + count * (node.op == "size")
            done[node] = make("entry", (results,), f"{{}}[{place}]")
        self.numerical, self.longest = True, max(self.longest, 2 * count + 1, len(inputs), len(ends))

    def add_program(self, outputs: Sequence[Node], inputs: Sequence[str]) -> None:
        outputs = rewrite(outputs, _portable)
        order = sorted(walk(outputs), key=lambda node: (node.depth, node.op not in INTEGRALS))
        groups: dict[tuple, list[Node]] = defaultdict(list)
        for node in order:
            if node.op in INTEGRALS:
                groups[node.args[0], node.depth].append(node)
        done: dict[Node, Node] = {}
        for node in order:
            if node.op not in INTEGRALS:
                done[node] = make(node.op, tuple(done[arg] for arg in node.args), node.data)
            elif node not in done:
                key = node.args[0], node.depth
                self._integral(Integration(key[0], groups[key]), 1 + list(groups).index(key), done)
        given = {symbol(name): f"inputs[{place}]" for place, name in enumerate(inputs)}
        summary = "Each value and its natural size, then what is checked, in double-double balls."
        self._row_function(f"{self.name}_program(inputs: Row)", summary, [done[node] for node in outputs], given)
        self.longest = max(self.longest, len(inputs))


def _divergent_point(domain: Domain) -> dict[str, np.ndarray] | None:
    """A generic point that generated code would admit, but where an expectation diverges out of its sight."""
    if not domain.growths:
        return None
    points = generic_points(domain.ranges, 200)
    if Domain(domain.ranges, growths=domain.growths).holds(points):
        return None
    admitted = replace(domain, growths=())
    rows = [dict(zip(points, map(np.asarray, row), strict=True)) for row in zip(*points.values(), strict=True)]
    return next((row for row in rows or [{}] if admitted.holds(row) and not domain.holds(row)), None)


def obstacle(formula: Formula, spelled: frozenset[str]) -> str | None:
    """Why the formula cannot be generated, if it cannot."""
    for node in walk(rules(formula.domain)):
        if node.op not in _IN_CONDITIONS and node.op not in spelled:
            return f"its conditions hold the function {node.op}, which this language cannot check"
    order = walk(rewrite(formula.caller.evaluator.targets.nodes, _portable))
    free: dict[Node, frozenset[str]] = {}  # the symbols of the integrals within each node
    for node in order:
        free[node] = frozenset().union(*(free[arg] for arg in node.args))
        if node.op in INTEGRALS:
            if node.args[0].data.variable in free[node]:
                return "it needs a numerical integral in several variables, and generated code integrates in one"
            free[node] = node.symbols
        elif not (has_routine(node) or node.op in ("measure", "between", "log_rising")):
            return f"it holds the function {node.op}, for which generated code has no routine"
    if (point := _divergent_point(formula.domain)) is not None:
        return (
            f"an expectation that it needs is infinite at {point_text(point) or 'every point'}, which generated code "
            "cannot detect; narrow the ranges to where it is finite"
        )
    return None


def programs(name: str, formula: Formula, arguments: Mapping[str, str], spelled: frozenset[str]) -> Programs:
    """`arguments` has an identifier for each symbol, and `spelled` the functions that the language has in float64."""
    domain, evaluator, result = formula.domain, formula.caller.evaluator, Programs(name, [])
    signature = [f"{argument}: Real" for argument in arguments.values()]
    lines, tests = admission(domain, {name: text for name, text in arguments.items() if name in domain.names})
    lines += [f"ok = {tests[0] if tests else True}", *(f"ok = ok & ({test})" for test in tests[1:]), "return ok"]
    summary = "Whether the arguments are within their ranges and the conditions."
    result.source.append(definition(f"{name}_inside({', '.join(signature)}) -> Truth", summary, lines))

    inputs, targets = formula.caller.inputs, evaluator.targets
    texts = [arguments.get(symbol_name, "0.0") for symbol_name in inputs]  # the other is a limit's offset
    listing = rounded_listing(evaluator.direct, dict(zip(map(symbol, inputs), texts, strict=True)), TOLERANCE, spelled)
    if listing:
        *values, verdict = listing.results
        lines = [*listing.lines, f"ok = {verdict}", f"out = reals({len(values)})"]
        lines += [f"out[{place}] = where(ok, {value}, NAN)" for place, value in enumerate(values)]
        summary = "The values in float64, and a bound on their errors; NaN where that is too large."
        result.source.append(
            definition(f"{name}_rounded({', '.join(signature)}) -> Reals", summary, [*lines, "return out"])
        )
        result.has_rounded = True

    if formula.quantity.kind in ("score", "observed_information"):
        # A mixture's far component has a share that underflows, and that must not cost the other entries.
        targets = replace(targets, sizes=tuple(size or number(_NEGLIGIBLE) for size in targets.sizes))
    result.add_program(targets.nodes, inputs)
    rooms = [
        "wide(1.0)"
        if symbol_name not in domain.names
        else "wide(0.0)"
        if domain.ranges[sympy.Symbol(symbol_name)].integer
        else f"room({text}, {', '.join(constant_ends(domain, symbol_name))})"
        for symbol_name, text in zip(inputs, texts, strict=True)
    ]
    counts = ", ".join(str(len(part)) for part in (inputs, targets.values, targets.guards, targets.regular))
    lines = [
        f"inputs = [{', '.join(f'wide({text})' for text in texts or ['0.0'])}]",
        f"rooms = [{', '.join(rooms or ['wide(0.0)'])}]",
        f"return settle({name}_program, inputs, rooms, {counts}, thorough)",
    ]
    head = f"{name}_certified({', '.join([*signature, 'thorough: int'])}) -> Reals"
    result.source.append(definition(head, "The values from double-double balls, or NaN.", lines))
    return result

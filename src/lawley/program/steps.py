"""A graph laid out as steps, to be run in any arithmetic."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from lawley.program.arithmetic import FLOATS
from lawley.program.graph import INTEGRALS, Node, symbol, walk
from lawley.special.polygamma import HIGHEST_ORDER

_OPERATORS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
_UFUNCS = {operator.add: np.add, operator.sub: np.subtract, operator.mul: np.multiply, operator.truediv: np.divide}
_UNARY = {"neg": np.negative, "abs": np.absolute}
_LINE = 8  # floats in a cache line
Integrator = Callable[["Integration", Any, list[Any]], list[Any]]


class Integration:
    """The integrals over one measure that are computed together, on shared nodes.

    `inputs` are the largest parts that do not hold the variable; they are computed once, outside.
    """

    def __init__(self, measure: Node, results: Sequence[Node]) -> None:
        self.measure, self.results = measure, results
        self.integer: bool = measure.data.integer
        self._variable = symbol(measure.data.variable)
        self.integrands = list(dict.fromkeys(node.args[1] for node in results if node.op != "logmass"))
        means = {node.args[1] for node in results if node.op == "mean"}
        self.accurate = [integrand in means for integrand in self.integrands]
        self.inputs = _hoisted([*measure.args, *self.integrands], frozenset({measure.data.variable}))

    def _program(self, outputs: Sequence[Node]) -> Program:
        return Program(outputs, [*self.inputs, self._variable])

    @cached_property
    def ends(self) -> Program:
        """The two ends, then the breaks."""
        return Program(self.measure.args[2:], self.inputs)

    @cached_property
    def inside(self) -> Program:
        return self._program([self.measure.args[1]])

    @cached_property
    def weight(self) -> Program:
        return self._program([self.measure.args[0]])

    @cached_property
    def everything(self) -> Program:
        """The log weight, then the integrands."""
        return self._program([self.measure.args[0], *self.integrands]) if self.integrands else self.weight


def _hoisted(outputs: Sequence[Node], bound: frozenset[str]) -> list[Node]:
    def stop(node: Node) -> bool:
        return node.op in INTEGRALS or node.symbols.isdisjoint(bound)

    found: list[Node] = []
    nested: dict[str, list[Node]] = defaultdict(list)
    for node in walk(outputs, stop):
        if node.symbols.isdisjoint(bound):
            found.append(node)
        elif node.op in INTEGRALS:
            nested[node.args[0].data.variable] += [*node.args[0].args, *node.args[1:]]
    for variable, parts in nested.items():
        found += _hoisted(parts, bound | {variable})
    return [node for node in dict.fromkeys(found) if node.op != "number"]


def is_fused(node: Node) -> bool:
    return node.op == "polygamma" and node.args[0].op == "number" and node.args[0].data in range(HIGHEST_ORDER + 1)


class Program:
    """Computes `outputs` from the values of `inputs`, which are symbols or any other nodes to start from."""

    def __init__(self, outputs: Sequence[Node], inputs: Sequence[Node]) -> None:
        given = set(inputs)
        groups: dict[tuple, list[Node]] = defaultdict(list)
        integrations: dict[tuple, Integration] = {}
        roots = list(outputs)
        while True:  # an integral's inputs may hold further integrals
            order = walk(roots, lambda node: node in given or node.op in INTEGRALS)
            groups.clear()
            for node in order:
                if node not in given and (node.op in INTEGRALS or is_fused(node)):
                    groups[self._group(node)].append(node)
            stale = [
                key
                for key, members in groups.items()
                if members[0].op in INTEGRALS
                and (key not in integrations or len(integrations[key].results) < len(members))
            ]
            if not stale:
                break
            for key in stale:
                integrations[key] = Integration(key[0], groups[key])
                roots += integrations[key].inputs
        if integrations:
            order.sort(key=lambda node: (node.depth, node.op not in INTEGRALS))
        self._lay_out(order, outputs, inputs, groups, integrations)

    @staticmethod
    def _group(node: Node) -> tuple:
        return (node.args[0], node.depth) if node.op in INTEGRALS else (node.args[1],)

    def _lay_out(
        self,
        order: list[Node],
        outputs: Sequence[Node],
        inputs: Sequence[Node],
        groups: dict[tuple, list[Node]],
        integrations: dict[tuple, Integration],
    ) -> None:
        """Give each value a slot that is reused once the value is dead, which keeps arrays in the cache."""
        plan: list[tuple[str, Any, Sequence[Node], Sequence[Node]]] = []
        made = set(inputs)
        for node in order:
            if node in made:
                continue
            if node.op == "symbol":
                raise KeyError(node.data)
            if node.op in INTEGRALS:
                integration = integrations[self._group(node)]
                plan.append(("integrals", integration, integration.inputs, integration.results))
            elif is_fused(node):
                members = groups[self._group(node)]
                plan.append(("polygammas", [member.args[0].data for member in members], node.args[1:], members))
            else:
                plan.append((node.op, node.data, node.args, (node,)))
                continue
            made.update(plan[-1][3])
        last_use = {arg: index for index, (_, _, args, _) in enumerate(plan) for arg in args}
        last_use.update(dict.fromkeys(outputs, len(plan)))
        slots = {node: index for index, node in enumerate(inputs)}
        free: list[int] = []
        self._size = self._inputs = len(inputs)
        self._steps: list[tuple] = []
        for index, (op, data, args, results) in enumerate(plan):
            sources = [slots[arg] for arg in args]
            free += {slots[arg] for arg in args if last_use[arg] == index}
            for result in results:
                slots[result] = free.pop() if free else self._size
                self._size = max(self._size, slots[result] + 1)
            if op in _OPERATORS:
                self._steps.append((_OPERATORS[op], slots[results[0]], *sources))
            else:
                self._steps.append((None, [slots[result] for result in results], (op, data), sources))
        self._outputs = [slots[node] for node in outputs]

    def __len__(self) -> int:
        return len(self._steps)

    def run(self, arithmetic: Any, values: Sequence[Any], integrate: Integrator | None = None) -> list[Any]:
        slots = [*values, *[None] * (self._size - self._inputs)]
        for operation, target, a, b in self._steps:
            if operation is not None:
                slots[target] = operation(slots[a], slots[b])
                continue
            op, data = a
            if op == "number":
                slots[target[0]] = arithmetic.number(data)
            elif op == "neg":
                slots[target[0]] = -slots[b[0]]
            elif op not in ("polygammas", "integrals"):
                slots[target[0]] = arithmetic.call(op, *[slots[source] for source in b])
            else:
                args = [slots[source] for source in b]
                results = integrate(data, arithmetic, args) if integrate and op == "integrals" else None
                for slot, result in zip(target, results or arithmetic.polygammas(data, *args), strict=True):
                    slots[slot] = result
        return [slots[slot] for slot in self._outputs]

    def run_in_place(self, values: Sequence[Any], count: int) -> list[Any]:
        """`run` in float64, for inputs that are numbers or have `count` entries, and with no integrals.

        Each slot has its own aligned row of one array, which halves the time of NumPy's arithmetic.
        """
        width = -(-count // _LINE) * _LINE
        memory = np.empty(self._size * width + _LINE)
        start = -memory.ctypes.data // memory.itemsize % _LINE
        rows = list(memory[start : start + self._size * width].reshape(self._size, width)[:, :count])
        slots = [*values, *[None] * (self._size - self._inputs)]
        for operation, target, a, b in self._float_steps:
            if operation is None:
                slots[target] = a
            elif type(target) is list:
                for slot, result in zip(target, operation(*[slots[source] for source in b]), strict=True):
                    slots[slot] = result
            elif b is None:
                x = slots[a]
                slots[target] = operation(x, rows[target]) if x.ndim else operation(x)
            else:
                x, y = slots[a], slots[b]
                slots[target] = operation(x, y, rows[target]) if x.ndim or y.ndim else operation(x, y)
        return [slots[slot] for slot in self._outputs]

    @cached_property
    def _float_steps(self) -> list[tuple]:
        steps: list[tuple] = []
        for operation, target, a, b in self._steps:
            if operation is not None:
                steps.append((_UFUNCS[operation], target, a, b))
            elif a[0] == "number":
                steps.append((None, target[0], FLOATS.number(a[1]), None))
            elif a[0] in _UNARY:
                steps.append((_UNARY[a[0]], target[0], b[0], None))
            elif a[0] == "polygammas":
                steps.append((partial(FLOATS.polygammas, a[1]), target, None, b))
            else:
                steps.append((lambda *args, name=a[0]: [FLOATS.call(name, *args)], target, None, b))
        return steps

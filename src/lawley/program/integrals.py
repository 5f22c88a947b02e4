"""Integrals and sums as nodes.

A measure is a weight exp(logweight) on the values of one variable between two ends at which `inside` holds; it is
smooth between its breaks. Of a measure there are the log of its mass, the mean of a node, and that node's mean
absolute size, to a digit or so. Several variables are integrated one inside another.
"""

from collections.abc import Sequence
from typing import NamedTuple

from lawley.program.graph import Node, call, make


class Binding(NamedTuple):
    """`regular` vouches that derivatives may be taken under the integral even though its ends or breaks move."""

    variable: str
    integer: bool
    regular: bool


def measure(binding: Binding, logweight: Node, inside: Node, low: Node, high: Node, breaks: Sequence[Node]) -> Node:
    return make("measure", (logweight, inside, low, high, *breaks), binding)


def logmass(of: Node) -> Node:
    return make("logmass", (of,))


def mean(of: Node, integrand: Node) -> Node:
    if of.data.variable not in integrand.symbols:
        return integrand
    return -mean(of, integrand.args[0]) if integrand.op == "neg" else make("mean", (of, integrand))


def size(of: Node, integrand: Node) -> Node:
    return make("size", (of, integrand)) if of.data.variable in integrand.symbols else call("abs", integrand)

"""Many points at a removable singularity, from the first terms of the exact Taylor series there.

This serves what a Chebyshev series cannot: a function of the observation and of every parameter at once, such as the
extreme value distribution's score where its shape is near zero.
"""

from collections.abc import Sequence
from fractions import Fraction

from lawley.algebra.convert import Writer
from lawley.algebra.ring import NoClosedFormError
from lawley.algebra.series import limits
from lawley.algebra.tidy import field_for
from lawley.density import Ranges
from lawley.program.graph import ZERO, Node, call, substitute, symbol, walk
from lawley.program.screen import Targets

NEAR = 1e-4  # further out, double-double arithmetic can bear the cancellation
LARGEST = 500  # nodes
BUDGET = 20_000_000
_TERMS = 4


def singular_values(nodes: Sequence[Node]) -> list[tuple[str, int | Fraction]]:
    """Each symbol and number such that something is divided by their difference."""
    found = {}
    factors = [node.args[1] for node in walk(nodes) if node.op == "div"]
    for node in walk(factors, lambda node: node.op not in ("mul", "neg")):
        parts = {arg.op: arg for arg in node.args} if node.op in ("add", "sub") else {node.op: node, "number": ZERO}
        if parts.keys() == {"symbol", "number"}:
            found[parts["symbol"].data, parts["number"].data * (1 if node.op == "sub" else -1)] = True
    return list(found)


def taylor(values: Sequence[Node], name: str, centre: int | Fraction, ranges: Ranges) -> Targets | None:
    """Polynomials in the symbol, guarded by the size of their last two terms. None if there is no such series."""
    if len(walk(values)) > LARGEST:
        return None
    offset, field = symbol("taylor#"), field_for(ranges)
    try:
        with field.budget(BUDGET):
            elements = limits(field, substitute(values, {name: offset + centre}), offset.data, _TERMS - 1)
            coefficients = list(map(Writer(field), elements))
    except NoClosedFormError:
        return None
    terms = [[c * (symbol(name) - centre) ** order for c in coefficients[order::_TERMS]] for order in range(_TERMS)]
    if any(name in value.symbols and not (c or d) for value, c, d in zip(values, *terms[2:], strict=True)):
        return None  # there is nothing to judge the rest by
    sums = tuple(a + (b + (c + d)) for a, b, c, d in zip(*terms, strict=True))
    lasts = [10 * (call("abs", c) + call("abs", d)) for c, d in zip(*terms[2:], strict=True)]
    return Targets(sums, (ZERO,) * len(sums), tuple(zip(lasts, [call("abs", value) for value in sums], strict=True)))

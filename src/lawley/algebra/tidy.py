"""A field that knows some ranges, and the simplification of nodes in it."""

from collections.abc import Sequence
from contextlib import suppress

from lawley.algebra.convert import Reader, Writer
from lawley.algebra.field import Field
from lawley.algebra.ring import Element, NoClosedFormError
from lawley.density import Ranges
from lawley.program.graph import Node, walk
from lawley.program.symbolic import tree_sizes
from lawley.program.translate import translate

BUDGET = 1_000_000


def field_for(ranges: Ranges) -> Field:
    field = Field()
    read = Reader(field)
    for symbol, extent in ranges.items():
        ends: list[Element | None] = [None, None]
        for side, end in enumerate((extent.low, extent.high)):
            with suppress(NoClosedFormError):  # an infinite end
                ends[side] = read(translate(end))
        field.signs.bound(symbol.name, *ends)
        if extent.integer:
            field.whole.add(symbol.name)
        if extent.low_closed or extent.high_closed or extent.integer:
            field.signs.attained.add(symbol.name)
    return field


def tidy(nodes: Sequence[Node], ranges: Ranges, share: float = 1) -> list[Node]:
    """The nodes in lowest terms, where that is affordable and no longer than `share` of what they were."""
    try:
        field = field_for(ranges)
        with field.budget(BUDGET):
            read, write = Reader(field), Writer(field)
            tidied = [write(read(node)) for node in nodes]
    except NoClosedFormError:
        return list(nodes)
    sizes = tree_sizes([*nodes, *tidied])

    def better(old: Node, new: Node) -> Node:
        """The algebra splits powers and exponentials, which reads worse unless much is gained, and blurs kinks."""
        before, after = ({node.op for node in walk([form])} for form in (old, new))
        if "step" in after or "abs" in after - before:
            return old
        return new if sizes[new] <= sizes[old] * min(share, 1 if after.isdisjoint({"pow", "exp"}) else 0.6) else old

    return list(map(better, nodes, tidied))

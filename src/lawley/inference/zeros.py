"""Powers of a covariate that is zero in some rows, such as dose^h in a placebo group.

There t^h and all its derivatives in h are 0, but they are written with log t, which makes each 0 times infinity.
"""

from collections.abc import Sequence

from lawley.expectation.law import Law
from lawley.program.graph import ZERO, Node, call, substitute, symbol, walk
from lawley.program.rewriting import rewrite


def _vanishes_with(node: Node, name: str) -> bool:
    return node.op in ("pow", "log") and name in node.args[0].symbols and not substitute(node.args[:1], {name: ZERO})[0]


def finite_at_zero(law: Law, nodes: Sequence[Node]) -> list[Node]:
    """The nodes, with such powers and the logs that come only from differentiating them set apart at zero."""
    below = walk([law.logpdf])
    for name in map(str, law.density.known):
        if {node.op for node in below if _vanishes_with(node, name)} == {"pow"}:
            nodes = _guarded(nodes, name)
    return list(nodes)


def _guarded(nodes: Sequence[Node], name: str) -> list[Node]:
    def guard(node: Node) -> Node | None:
        if not _vanishes_with(node, name):
            return None
        at_zero = call("pow", ZERO, node.args[1]) if node.op == "pow" else ZERO
        return call("where", call("step", call("abs", symbol(name))), node, at_zero)

    return list(rewrite(nodes, guard))

"""What the theorems that invert the information have in common."""

from collections.abc import Sequence

from lawley.algebra.tensors import scaled_inverse
from lawley.expectation.cumulants import Table
from lawley.formula.display import Text
from lawley.program.graph import Node, lift

KAPPA = Text(
    "where kappa_r..u is the mean of that derivative of the log density, ^(t) differentiates in t,\n"
    "K is the inverse of kappa_rs, and repeated indices are summed",
    r"\kappa_{r \dots u} = \mathrm{E}[\ell_{r \dots u}],\quad \kappa_{rs}^{(t)} = \partial_t \kappa_{rs},\quad"
    r" (\kappa^{rs}) = (\kappa_{rs})^{-1}",
)


def variances(table: Table) -> list[Node]:
    """Minus the diagonal of the inverse information."""
    indices = range(len(table.source.law.params))
    inverse, divisor = scaled_inverse(table.kappa_node, indices)
    return [lift(inverse[r, r]) / divisor for r in indices]


def pivots(table: Table, results: Sequence[Node]) -> list[Node]:
    """Nodes that are finite and not zero just where the information is neither singular nor infinite.

    A result with no symbols is never taken as a limit, so it needs none.
    """
    return variances(table) if any(node.symbols for node in results) else []

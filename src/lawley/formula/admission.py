"""A domain's ranges and conditions as code."""

from collections.abc import Mapping

import sympy

from lawley.formula.domain import Domain
from lawley.program.graph import Node, symbol
from lawley.program.listing import Listing, compared, truth
from lawley.program.rewriting import fold_constants
from lawley.program.translate import translate


def rules(domain: Domain) -> list[Node]:
    """Truth values for all that is not a constant end of a range."""
    moving = [
        rule for name, extent in domain.ranges.items() for rule in extent.inequalities(name) if rule.rhs.free_symbols
    ]
    return fold_constants([translate(rule) for rule in (*moving, *domain.support, *domain.conditions)])


def constant_ends(domain: Domain, name: str) -> tuple[str, str]:
    """The ends of a symbol's range as code; infinite where they hold other symbols."""
    extent = domain.ranges[sympy.Symbol(name)]
    low, high = (None if end.free_symbols or end.is_infinite else repr(float(end)) for end in (extent.low, extent.high))
    return low or "-INF", high or "INF"


def admission(domain: Domain, names: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """Assignments, and then the tests that the named symbols must pass. A rule about other symbols is left out."""
    tests = []
    for name, spelled in names.items():
        extent, (low, high) = domain.ranges[sympy.Symbol(name)], constant_ends(domain, name)
        tests.append(f"{spelled} {'>=' if extent.low_closed and low != '-INF' else '>'} {low}")
        tests.append(f"{spelled} {'<=' if extent.high_closed and high != 'INF' else '<'} {high}")
        tests += [f"{spelled} == floor({spelled})"] * extent.integer
    bound = [rule for rule in rules(domain) if rule.symbols <= names.keys()]
    numbers = [node for rule in bound for node in compared(rule)]
    listing = Listing(numbers, {symbol(name): spelled for name, spelled in names.items()})
    return listing.lines, tests + [truth(rule, listing) for rule in bound]

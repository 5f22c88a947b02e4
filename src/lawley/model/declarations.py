"""From the tables of names and ranges that a user writes to checked Ranges."""

from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import sympy

from lawley import language
from lawley.density import Ranges
from lawley.errors import ModelError, ParseError

LIMITS = {"params": 24, "known": 64, "support": 16, "symbols": 24}


def names_of(table: Any, what: str, taken: Collection[str], limit: int | None = None) -> list[str]:
    if not isinstance(table, Mapping):
        raise ModelError(f"`{what}` must map names to ranges, as in {{'a': '(0, oo)'}}, not {table!r:.60}.")
    if len(table) > (limit := limit or LIMITS[what]):
        raise ParseError(f"`{what}` has {len(table)} names, and the limit is {limit}.")
    names = [str(name) for name in table]
    for name in names:
        language.check_name(name)
        if name in taken or names.count(name) > 1:
            raise ModelError(f"{name} is declared twice. Give each variable, parameter and known symbol its own name.")
    return names


def declare(table: Mapping[Any, Any], what: str, taken: Collection[str], visible: Collection[str]) -> Ranges:
    """The table's ranges, whose ends may hold the `visible` names and the table's own."""
    names = names_of(table, what, taken)
    return {
        sympy.Symbol(name): language.value_range(source, [*visible, *names], what=f"the range of {name}")
        for name, source in zip(names, table.values(), strict=True)
    }


def declare_support(
    table: Mapping[Any, Any], visible: Collection[str], limit: int | None = None
) -> tuple[Ranges, sympy.Basic]:
    """The variables' ranges, each in terms of earlier variables only, and the inequalities that are left."""
    names = names_of(table, "support", visible, limit)
    if not names:
        raise ModelError("`support` must name a variable and its range, as in {'x': '(0, oo)'}.")
    ranges: Ranges = {}
    rules = []
    for place, (name, source) in enumerate(zip(names, table.values(), strict=True)):
        x, later = sympy.Symbol(name), {sympy.Symbol(other) for other in names[place:]}
        extent, rule = language.support(source, name, [*visible, *names], what=f"the support of {name}")
        if extent.free_symbols & later:
            rules += extent.inequalities(x)
            low, high = (
                end if not end.free_symbols & later else side
                for end, side in ((extent.low, -sympy.oo), (extent.high, sympy.oo))
            )
            extent = type(extent)(
                low,
                high,
                extent.low_closed and low.is_finite is not False,
                extent.high_closed and high.is_finite is not False,
                extent.integer,
            )
        ranges[x] = extent
        rules.append(rule)
    return ranges, sympy.And(*rules)


def check_acyclic(ranges: Ranges) -> None:
    try:
        TopologicalSorter({name: extent.free_symbols for name, extent in ranges.items()}).prepare()
    except CycleError as error:
        names = " and ".join(sorted({str(name) for name in error.args[1]}))
        raise ModelError(
            f"The ranges of {names} are defined in a circle. State the bound in one of them only."
        ) from None

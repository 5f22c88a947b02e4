"""Ranges of parameters, and supports of variables."""

from collections.abc import Collection

import sympy
from lark import Token, Tree

from lawley.density import Range
from lawley.language.builder import is_condition
from lawley.language.formulas import condition, expression, reading
from lawley.language.grammar import Unreadable, parse
from lawley.language.limits import Refusal
from lawley.language.text import TextReader

_LISTING = "a set lists consecutive integers in order, as in {0, 1}, {0, 1, ..., m} or {0..m}; recode other values"


def value_range(source: object, names: Collection[str], *, what: str = "the range") -> Range:
    """An interval or a run of integers, from text, a Range, a SymPy Interval or an open pair (low, high).

    >>> print(value_range("[0, ∞]", []), value_range("{0, 1, ..., m}", ["m"]))
    [0, oo) {0..m}
    """
    with reading(source, what):
        if isinstance(source, str):
            return _checked(_from_text(source, names, what))
        if isinstance(source, Range):
            ends, kind = (source.low, source.high), (source.low_closed, source.high_closed, source.integer)
        elif isinstance(source, sympy.Interval):
            ends, kind = (source.start, source.end), (not source.left_open, not source.right_open, False)
        elif isinstance(source, tuple) and len(source) == 2:
            ends, kind = source, (False, False, False)
        elif source is sympy.S.EmptySet:
            raise Refusal("it is empty; put the lower end first")
        else:
            raise Refusal(f"it is of type {type(source).__name__}; give text such as '(0, oo)', '[0, 1]' or '{{0..m}}'")
        low, high = (expression(end, names, what=what) for end in ends)
        return _checked(Range(low, high, *kind))


def support(
    source: object, variable: str, names: Collection[str], *, what: str = "the support"
) -> tuple[Range, sympy.Basic]:
    """A variable's range, and what its support demands beyond that range.

    >>> extent, rest = support("x > 0 and 1 + xi*x > 0", "x", ["xi"])
    >>> print(extent, rest)
    (0, oo) x*xi + 1 > 0
    """
    symbol, names = sympy.Symbol(variable), list(dict.fromkeys([variable, *names]))
    with reading(source, what):
        if not _is_inequalities(source):
            extent = value_range(source, names, what=what)
            if symbol in extent.free_symbols:
                raise Refusal(f"the range of {variable} holds {variable} itself; write inequalities instead")
            return extent, sympy.true
        rules = condition(source, names, what=what)
        if symbol not in rules.free_symbols:
            raise Refusal(f"it says nothing of {variable}; give a range such as (0, oo), or {variable} > 0")
        return _separate(rules, symbol)


def _is_inequalities(source: object) -> bool:
    """Both kinds of support may begin with a bracket, so text that is neither is judged by its signs."""
    if not isinstance(source, str):
        return isinstance(source, sympy.Basic) and is_condition(source)
    try:
        parse(source, "range")
    except Unreadable:
        return any(sign in source for sign in (*"<>=≤≥≠⩽⩾", "Lt(", "Le(", "Gt(", "Ge(", "Ne(", "Eq("))
    return False


def _separate(rules: sympy.Basic, symbol: sympy.Symbol) -> tuple[Range, sympy.Basic]:
    bounds: dict[str, list[tuple[sympy.Rel, sympy.Rel]]] = {">": [], "<": []}
    rest = []
    for rule in sorted(sympy.And.make_args(rules), key=sympy.default_sort_key):
        turned = rule.reversed if isinstance(rule, sympy.Rel) and rule.rhs == symbol else rule
        is_bound = isinstance(turned, sympy.Rel) and turned.lhs == symbol and symbol not in turned.rhs.free_symbols
        if is_bound and turned.rel_op[0] in bounds:
            bounds[turned.rel_op[0]].append((turned, rule))
        else:
            rest.append(rule)
    ends = []
    for side, sign in ((">", -1), ("<", 1)):
        candidates = [pair for pair in bounds[side] if pair[0].rhs != sign * sympy.oo]
        numeric = [bound for bound, _ in candidates if _is_numeric(bound.rhs)]
        symbolic = [pair for pair in candidates if pair[0] not in numeric]
        if numeric:
            tightest = min(numeric, key=lambda bound: (sign * bound.rhs, "=" in bound.rel_op))
        else:
            tightest = symbolic.pop(0)[0] if symbolic else None
        rest += [rule for _, rule in symbolic]
        ends.append((sign * sympy.oo, False) if tightest is None else (tightest.rhs, "=" in tightest.rel_op))
    (low, low_closed), (high, high_closed) = ends
    return _checked(Range(low, high, low_closed, high_closed)), sympy.And(*rest)


def _from_text(text: str, names: Collection[str], what: str) -> Range:
    tree, reader = parse(text, "range"), TextReader(text, names, what)
    opening, *parts = tree.children

    def end(node: Tree | Token) -> sympy.Expr:
        return reader.build.finish(reader.number(node))

    if tree.data == "interval":
        return Range(end(parts[0]), end(parts[1]), opening == "[", parts[2] == "]")
    if tree.data == "span":
        return Range(end(parts[0]), end(parts[2]), True, True, integer=True)
    dots = [place for place, part in enumerate(parts) if isinstance(part, Token) and part.type == "DOTS"]
    count = dots[0] if dots else len(parts)
    if len(dots) > 1 or count == 0 or len(parts) > count + 2:
        raise Refusal(_LISTING)
    members = [end(part) for part in parts[:count]]
    if any(member != members[0] + step for step, member in enumerate(members)):
        raise Refusal(_LISTING)
    last = sympy.oo if dots == [len(parts) - 1] else end(parts[-1])
    if _is_numeric(gap := last - members[-1]) and gap.is_negative:
        raise Refusal(_LISTING)
    return Range(members[0], last, True, True, integer=True)


def _is_numeric(end: sympy.Expr) -> bool:
    return not end.free_symbols and not end.has(sympy.Sum, sympy.Integral)


def _checked(extent: Range) -> Range:
    low, high = extent.low, extent.high
    if low is sympy.oo or high is -sympy.oo:
        raise Refusal("it is empty; put the lower end first")
    low_finite, high_finite = low is not -sympy.oo, high is not sympy.oo
    if any((end.is_Add or end.is_Mul) and {sympy.oo, -sympy.oo} & set(end.args) for end in (low, high)):
        raise Refusal("an end mixes oo with other terms; write oo or -oo alone")
    if extent.integer and any(_is_numeric(end) and end.is_finite and not end.is_Integer for end in (low, high)):
        raise Refusal("the ends of a range of integers must be integers; for an interval write (low, high)")
    if low_finite and high_finite and _is_numeric(width := high - low):
        if width.is_negative:
            raise Refusal("it is empty; put the lower end first")
        if not extent.integer and not width.is_positive:
            raise Refusal("its ends are equal; give an interval of positive length")
    closed = (extent.low_closed or extent.integer, extent.high_closed or extent.integer)
    return Range(low, high, closed[0] and low_finite, closed[1] and high_finite, extent.integer)

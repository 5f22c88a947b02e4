"""Expressions and conditions, from text, numbers or SymPy."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import sympy

from lawley.errors import ParseError
from lawley.language.builder import Builder
from lawley.language.grammar import Unreadable, parse, pointing
from lawley.language.limits import TOO_DEEP, Refusal
from lawley.language.objects import ObjectReader, exact
from lawley.language.text import TextReader


def expression(source: object, names: Collection[str], *, what: str = "the formula") -> sympy.Expr:
    """A real expression in plain symbols with the given names. `what` names the input in errors.

    >>> expression("ln(lambda) − 0.5·x²", ["x", "lambda"])
    -x**2/2 + log(lambda)
    """
    with reading(source, what):
        build, node = _read(source, names, what)
        return build.finish(build.as_number(node))


def condition(source: object, names: Collection[str], *, what: str = "the condition") -> sympy.Basic:
    """Comparisons joined by and, or and not. Only comparisons between constants are decided.

    >>> condition("0 < x <= m", ["x", "m"])
    (x <= m) & (0 < x)
    """
    with reading(source, what):
        build, node = _read(source, names, what)
        return build.finish(build.as_condition(node))


@contextmanager
def reading(source: object, what: str) -> Iterator[None]:
    """Turn what goes wrong while reading an input into a ParseError that names it."""
    try:
        yield
    except Unreadable as error:
        raise pointing(str(source), error.position, what, error.reason) from None
    except (Refusal, RecursionError) as error:
        # The limits keep within Python's stack, unless the caller has already used most of it.
        reason = str(error) if isinstance(error, Refusal) else TOO_DEEP
        if isinstance(source, str):
            raise pointing(source, 0, what, reason) from None
        raise ParseError(f"Cannot read {what}: {reason}.") from None


def _read(source: object, names: Collection[str], what: str) -> tuple[Builder, sympy.Basic]:
    if isinstance(source, str):
        text = TextReader(source, names, what)
        return text.build, text.read(parse(source, "formula").children[0])
    objects = ObjectReader(names)
    return objects.build, objects.read(source if isinstance(source, sympy.Basic) else exact(source), {})

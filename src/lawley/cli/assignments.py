"""Options that take NAME=VALUE, or names, and may be repeated or hold several with commas between."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import click

_NAME = r"[^\W\d]\w*"
_ASSIGNMENT = re.compile(rf"\s*({_NAME})\s*=(?!=)\s*(\S.*)", re.DOTALL)
_NEXT = re.compile(rf",(?=\s*{_NAME}\s*=(?!=))")  # the comma of a range is never followed by a name and one =


def assignments(texts: Sequence[str], example: str) -> dict[str, str]:
    """Each name's value, still as text.

    >>> assignments(["a=(0,oo), b = (a,oo)", "x=x >= 0"], "k=2")
    {'a': '(0,oo)', 'b': '(a,oo)', 'x': 'x >= 0'}
    """
    table: dict[str, str] = {}
    for part in (part for text in texts for part in _NEXT.split(text)):
        if not (match := _ASSIGNMENT.fullmatch(part)):
            raise click.BadParameter(f"{part[:100]!r} is not a name, '=' and a value. Write it as in {example}.")
        if match[1] in table:
            raise click.BadParameter(f"{match[1]} is given twice. Give it once.")
        table[match[1]] = match[2].strip()
    return table


def assignment_option(*flags: str, example: str, help: str, metavar: str = "NAME=VALUE") -> Callable[..., Any]:
    """An option that the command receives as a dict from names to text."""
    return click.option(
        *flags,
        multiple=True,
        metavar=metavar,
        callback=lambda context, option, texts: assignments(texts, example),
        help=f"{help}, as in {example}.",
    )


def interest_option(help: str) -> Callable[..., Any]:
    """--interest, which the command receives as a list of names."""
    return click.option(
        "--interest",
        multiple=True,
        metavar="NAME",
        callback=lambda context, option, texts: _names(texts),
        help=help,
    )


def _names(texts: Sequence[str]) -> list[str]:
    names = [name.strip() for text in texts for name in text.split(",")]
    if not all(names):
        raise click.BadParameter("A name is empty. Name a parameter, as in --interest k.")
    return names

"""The options that say how a table is read, for every command that reads one."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

_OPTIONS = [
    click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, where 1.234 is unclear."),
    click.option("--last-row", type=click.Choice(["data", "total"]), help="What the last row is, where it is unclear."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook, where several have the columns."),
    click.option("--encoding", default="utf-8", show_default=True, metavar="NAME", help="The text's encoding."),
]


def table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command receives `read`: `tables.read_table` with these options, which returns the DataFrame.

    What was left out of the table is reported on standard error.
    """

    @wraps(command)
    def with_reader(**options: Any) -> Any:
        chosen: dict[str, Any] = {key: options.pop(key) for key in ("decimal", "last_row", "sheet", "encoding")}

        def read(*arguments: Any, **keywords: Any) -> Any:
            from lawley.cli.tables import read_table

            table = read_table(*arguments, **keywords | chosen)
            notes.extend(table.notes)
            return table.frame

        notes: list[str] = []
        result = command(read=read, **options)
        for note in notes:  # after the command, so that a refusal stays one message
            click.echo(f"Note: {note}", err=True)
        return result

    for option in reversed(_OPTIONS):
        with_reader = option(with_reader)
    return with_reader

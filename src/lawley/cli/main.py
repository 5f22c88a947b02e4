"""The `lawley` command: it finds the commands, and turns every refusal into one message and exit status 2."""

import pkgutil
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from lawley.cli import commands
from lawley.cli.output import for_terminal
from lawley.errors import LawleyError

REFUSED, INTERRUPTED = 2, 130


class Commands(click.Group):
    """The modules of `commands`, each imported when it is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        names = self.list_commands(ctx)
        if cmd_name not in names:
            raise click.UsageError(f"There is no command {cmd_name!r}. The commands are {', '.join(names)}.", ctx)
        return import_module(f"{commands.__name__}.{cmd_name}").command

    def main(self, *arguments: Any, **keywords: Any) -> NoReturn:
        keywords["standalone_mode"] = False
        try:
            sys.exit(super().main(*arguments, **keywords) or 0)
        except click.exceptions.NoArgsIsHelpError as error:
            message = error.format_message()
        except click.UsageError as error:
            message = (
                f"Error: {error.format_message()} See '{error.ctx.command_path if error.ctx else 'lawley'} --help'."
            )
        except click.ClickException as error:
            message = f"Error: {error.format_message()}"
        except LawleyError as error:
            message = f"Error: {for_terminal(str(error))}"
        except click.Abort:
            sys.exit(INTERRUPTED)
        click.echo(message, err=True)
        sys.exit(REFUSED)


@click.group("lawley", cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="lawley")
def main() -> None:
    """From a density to its information, bias and Bartlett coefficient.

    \b
    Try:  lawley derive normal --interest v
    """

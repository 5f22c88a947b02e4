"""`lawley derive`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from lawley.cli.assignments import assignment_option, interest_option
from lawley.cli.model_options import model_options
from lawley.cli.output import format_option, print_json
from lawley.errors import ConvergenceError, LawleyError

if TYPE_CHECKING:
    from lawley.model.model import Model


@click.command("derive", short_help="Derive a model's information, bias and Bartlett coefficient.")
@model_options
@interest_option("A parameter to test; several are tested jointly. Without it, each is tested in turn.")
@assignment_option("--at", example="k=2 or p=1/3", help="Also evaluate at this value")
@click.option("--verify", is_flag=True, help="Recompute each result by an independent numerical route.")
@click.option("--steps", is_flag=True, help="Show how each result was derived.")
@format_option("latex")
def command(model: Model, interest: list[str], at: dict[str, str], verify: bool, steps: bool, style: str) -> None:
    """Derive the score, information, bias and Bartlett coefficient of MODEL, a TOML file or a catalog name.

    \b
      lawley derive weibull --interest k --at k=2 --at lam=1
      lawley derive --pdf 'a*x^(a - 1)' --support 'x=(0,1)' --param 'a=(0,oo)'

    A quantity that does not exist is replaced by the reason. The exit status is 1 if --verify finds a
    disagreement, and 2 if the input is refused, nothing can be derived or evaluated, or --verify cannot finish.
    """
    from lawley.cli import layouts
    from lawley.cli.report import build

    report = build(model, interest, at, verify=verify, steps=steps)
    if style == "json":
        print_json(layouts.as_json(report))
    else:
        click.echo(layouts.as_latex(report) if style == "latex" else layouts.as_text(report))
    checked = [finding for finding in report.findings if finding.verdict is not None]
    if failed := [finding.item.key for finding in checked if not finding.verdict]:
        click.echo(f"The independent check disagrees on: {', '.join(failed)}. Do not use those results.", err=True)
        raise click.exceptions.Exit(1)
    if unfinished := [finding.item.key for finding in checked if isinstance(finding.verdict, LawleyError)]:
        raise ConvergenceError(f"The check could not finish for: {', '.join(unfinished)}. The output says why.")

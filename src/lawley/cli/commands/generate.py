"""`lawley generate`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from lawley.cli.assignments import interest_option
from lawley.cli.model_options import model_options
from lawley.cli.output import for_terminal, format_option, print_json
from lawley.errors import LawleyError

if TYPE_CHECKING:
    from lawley.formula.formula import Formula
    from lawley.model.model import Model


def _kit(model: Model, interest: list[str]) -> dict[str, Callable[[], Formula]]:
    """Each function's name, and how to derive it."""
    import lawley as lw
    from lawley.derive.assembly import interest_of

    kit: dict[str, Callable[[], Formula]] = {"logpdf": lambda: model.logpdf}
    if model.params:
        kit |= {
            name: partial(getattr(lw, name), model) for name in ("score", "observed_information", "information", "bias")
        }
    if interest:
        interest_of(model, interest)  # a misspelt name is the user's fault, not the model's
        return kit | {"bartlett": partial(lw.bartlett, model, interest)}
    return kit | {f"bartlett_{name}": partial(lw.bartlett, model, name) for name in model.params}


@click.command("generate", short_help="Write a model's functions as standalone Python, C or R.")
@model_options
@interest_option("A parameter to test; several are tested jointly. Without it, there is a coefficient for each.")
@click.option("--language", required=True, type=click.Choice(["python", "c", "r"], case_sensitive=False))
@click.option("--prefix", default="", metavar="TEXT", help="Put this before the name of each function.")
@format_option()
def command(model: Model, interest: list[str], language: str, prefix: str, style: str) -> None:
    """Print source for the log density, score, observed and expected information, bias and Bartlett coefficient of
    MODEL, a TOML file or a catalog name.

    \b
      lawley generate weibull --interest k --language c --prefix weibull_ > weibull.c

    A quantity that does not exist, or cannot be generated, is left out, and standard error says why.
    """
    from lawley.generators.source import check, generate

    formulas, omitted = {}, {}
    for name, derive in _kit(model, interest).items():
        try:
            formula = derive()
            check(formula, language)
            formulas[name] = formula
        except LawleyError as error:
            if name == "logpdf":
                raise
            omitted[name] = for_terminal(str(error))
    source = generate(formulas, language, prefix=prefix)
    if style == "json":
        print_json({"language": language, "quantities": list(formulas), "omitted": omitted, "source": source})
        return
    for name, reason in omitted.items():
        click.echo(f"{name} is left out. {reason}", err=True)
    click.echo(source, nl=False)

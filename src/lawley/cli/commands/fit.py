"""`lawley fit`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import click

from lawley.cli.assignments import assignment_option
from lawley.cli.model_options import model_options
from lawley.cli.output import for_terminal, format_option, print_json
from lawley.cli.table_options import table_options

if TYPE_CHECKING:
    from lawley.inference.fit import Fit
    from lawley.model.model import Model

_INTERVALS = {"rstar": "r*", "bartlett": "Bartlett", "lr": "likelihood ratio", "wald": "Wald"}


class _Command(click.Command):
    """MODEL may be left out, and click would then take DATA for it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, args)
        if ctx.params.get("data") is None:
            ctx.params["source"], ctx.params["data"] = None, ctx.params.get("source")
            if not any(ctx.params.get(form) for form in ("logpdf", "pdf", "cdf", "hazard")):
                raise click.UsageError("Give a model and a table, as in: lawley fit gamma times.csv.", ctx)
            if ctx.params["data"] is None:
                raise click.UsageError("Give the table of data, a CSV or xlsx file.", ctx)
        return rest


def hypothesis(text: str) -> dict[str, str]:
    """Restrictions with commas between. A coefficient's name may itself hold commas and equals signs, in brackets.

    >>> hypothesis("mu.poly(x, degree=2)[1] = 0, a/b=1/2")
    {'mu.poly(x, degree=2)[1]': '0', 'a/b': '1/2'}
    """
    parts, depth = [[""]], 0
    for letter in text:
        depth += (letter in "([") - (letter in ")]")
        if letter == "," and not depth:
            parts.append([""])
        elif letter == "=" and not depth:
            parts[-1].append("")
        else:
            parts[-1][-1] += letter
    if not all(len(sides) == 2 and all(map(str.strip, sides)) for sides in parts):
        raise click.BadParameter(f"Cannot read {text[:100]!r}. Write it as in mu=0.5, or a=1,b=2 for a joint test.")
    null = {name.strip(): value.strip() for name, value in parts}
    if len(null) < len(parts):
        raise click.BadParameter(f"{text[:100]!r} restricts one thing twice. Give a --test for each value.")
    return null


@click.command("fit", cls=_Command, short_help="Fit a model to a table, with higher-order tests and intervals.")
@model_options
@click.argument("data", metavar="DATA", required=False)
@assignment_option("--column", "columns", metavar="NAME=COLUMN", example="x=hours", help="The column of a variable")
@click.option("--formula", "formulas", multiple=True, metavar="F", help="A regression, as in 'log(mu) ~ dose'.")
@click.option(
    "--test",
    "nulls",
    multiple=True,
    metavar="NAME=VALUE",
    callback=lambda context, option, texts: [*map(hypothesis, texts)],
    help="Test a coefficient or a function of them. Each --test is one test; a=1,b=2 is a joint one.",
)
@click.option("--interval", "targets", multiple=True, metavar="NAME", help="A confidence interval for the same.")
@click.option("--level", type=float, default=0.95, show_default=True, help="The intervals' level.")
@click.option("--interval-method", type=click.Choice(list(_INTERVALS)), help="By default rstar, where it exists.")
@click.option("--method", type=click.Choice(["ml", "bias-corrected", "firth"]), default="ml", show_default=True)
@click.option("--event", metavar="COLUMN", help="1 for a failure, and 0 for a right-censored time.")
@click.option("--censoring", metavar="COLUMN|TIME", help="When each row was or would have been censored.")
@click.option("--drop-incomplete", is_flag=True, help="Leave out rows with a missing value.")
@assignment_option("--start", example="k=2", help="Choose among local maxima by starting at this value")
@table_options
@format_option()
def command(
    model: Model,
    data: str,
    read: Callable[..., Any],
    columns: dict[str, str],
    formulas: Sequence[str],
    nulls: list[dict[str, str]],
    targets: Sequence[str],
    level: float,
    interval_method: str | None,
    method: str,
    event: str | None,
    censoring: str | None,
    drop_incomplete: bool,
    start: dict[str, str],
    style: str,
) -> None:
    """Fit MODEL, a TOML file or a catalog name, to DATA, a CSV or xlsx file, or - for standard input.

    \b
      lawley fit gamma_mean_shape times.csv --column x=hours --test mu=200 --interval mu
      lawley fit poisson counts.xlsx --column x=cases --formula 'log(lam) ~ dose + C(site)'

    Rows are numbered as the file's lines. Any that are left out as totals or remarks are listed on standard error.
    """
    from lawley.cli.cells import readings
    from lawley.errors import DataError
    from lawley.formula.domain import suggestion
    from lawley.inference.fit import fit
    from lawley.inference.formulas import read_formula
    from lawley.inference.printout import Printout, figure

    symbols = [*model.support, *model.known]
    covariates = [name for text in formulas for name in read_formula(text, list(model.params)).columns]
    for name in columns:
        if name not in (*symbols, *covariates):
            raise DataError(f"--column renames {name}, which the model does not use. {suggestion(name, symbols)}")
    factors = [name for name in covariates if re.search(rf"\bC\(\s*`?{re.escape(name)}`?\s*[,)]", " ".join(formulas))]
    time = readings(censoring).get(".") if censoring and "," not in censoring else None
    numeric = [columns.get(name, name) for name in symbols] + [*filter(None, [event, time is None and censoring])]
    frame = read(
        data,
        numeric,
        [columns.get(name, name) for name in covariates],
        factors=[columns.get(name, name) for name in factors],
        unnamed=not columns,
        hint={name: f"--column {name}=NAME" for name in symbols if name not in columns},
    )
    fitted = fit(
        model,
        frame,
        columns=columns,
        formulas=formulas,
        method=method,
        event=event,
        censoring=censoring if time is None else time,
        missing="drop" if drop_incomplete else "raise",
        start=start or None,  # type: ignore[arg-type]
    )
    tests = [fitted.test(null) for null in nulls]
    way = interval_method or fitted.interval_method
    intervals = [_interval(fitted, target, level, way) for target in targets]
    if style == "json":
        derived = ("lr_bartlett", "pvalues", "method", "pvalue")
        print_json(
            {"model": model.name, "method": method, "formulas": formulas}
            | {"n": fitted.n, "dropped": fitted.likelihood.data.dropped}
            | {key: getattr(fitted, key) for key in ("params", "se", "loglik", "covariance", "notes")}
            | {"tests": [asdict(test) | {key: getattr(test, key) for key in derived} for test in tests]}
            | {"intervals": intervals}
        )
        return
    parts = [fitted.summary(), *(test.summary() for test in tests)]
    if intervals:
        rows = [(each["of"], *(figure(each[key]) for key in ("estimate", "low", "high"))) for each in intervals]
        heading = f"{100 * level:g}% confidence interval{'s' * (len(rows) > 1)} by {_INTERVALS[way]}"
        parts.append(Printout([heading], [("", "ML estimate", "low", "high"), *rows]))
    click.echo("\n\n".join(repr(replace(part, notes=[*map(for_terminal, part.notes)])) for part in parts))


def _interval(fitted: Fit, target: str, level: float, method: str) -> dict[str, Any]:
    low, high = fitted.interval(target, level, method)
    estimate = float(fitted.surfaces(target).estimate[0])
    return {"of": target, "estimate": estimate, "low": low, "high": high, "level": level, "method": method}

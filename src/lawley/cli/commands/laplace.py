"""`lawley laplace`."""

from __future__ import annotations

import click

from lawley.cli.assignments import assignment_option
from lawley.cli.output import format_option, print_json


# H usually begins with a minus sign, and must not be taken for an option: not even for -h.
@click.command(
    "laplace",
    short_help="Expand the integral of g*exp(n*h) in powers of 1/n.",
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},
)
@click.argument("h")
@assignment_option("--support", example="'x=(0,oo)'", help="A variable and its range", metavar="NAME=RANGE")
@click.option("--g", default="1", show_default=True, metavar="G", help="The factor that multiplies exp(n*H).")
@click.option("--order", type=int, default=2, show_default=True, help="How many correction terms to give.")
@assignment_option("--param", "params", example="'a=(0,oo)'", help="A parameter and its range", metavar="NAME=RANGE")
@assignment_option("--mode", example="x=1", help="The mode, or a point near it")
@assignment_option("--at", example="n=10", help="Also evaluate at this value")
@format_option("latex")
def command(
    h: str,
    support: dict[str, str],
    g: str,
    order: int,
    params: dict[str, str],
    mode: dict[str, str],
    at: dict[str, str],
    style: str,
) -> None:
    """Expand the integral of G*exp(n*H) about the peak of H, by Laplace's method.

    \b
      lawley laplace 'log(x) - x' --support 'x=(0,oo)' --order 3 --at n=10
      lawley laplace 'h(x)' --g 'g(x)' --support 'x=(-oo,oo)' --order 1

    A peak on the boundary, a flat top, several modes and a divergent integral are refused, with exit status 2.
    """
    import mpmath

    from lawley.cli.rendering import DIGITS, exact_point, formula_json, point_text
    from lawley.derive.laplace import laplace
    from lawley.errors import DomainError

    if not support:
        raise click.UsageError("Name each variable and its range, as in --support 'x=(0,oo)'.")
    result, point = laplace(h, support, g, order, params, mode or None), exact_point(at)
    result.leading.domain.check_names(point)
    named = {formula.derivation.name.plain: formula for formula in (result.mode, result.leading, *result.corrections)}
    named |= {"approximation": result.approximation, "log_approximation": result.log_approximation}
    values = {}
    for name, formula in named.items() if point else ():
        if "n" in point or not any("n" in node.symbols for node in formula.reading):
            try:
                values[name] = formula.evalf(17, point)
            except DomainError:
                if name != "log_approximation":  # which a negative integral does not have
                    raise

    def digits(value: mpmath.mpf | mpmath.matrix) -> str:
        return f"[{', '.join(map(digits, value))}]" if isinstance(value, mpmath.matrix) else mpmath.nstr(value, DIGITS)

    def for_json(value: mpmath.mpf | mpmath.matrix) -> object:
        """Text, where a float would overflow or underflow."""
        if isinstance(value, mpmath.matrix):
            return [for_json(entry) for entry in value]
        return float(value) if not value or 1e-300 < abs(value) < 1e300 else mpmath.nstr(value, 17)

    if style == "json":
        entries = {name: formula_json(formula) for name, formula in named.items()}
        for name, value in values.items():
            entries[name]["value"] = for_json(value)
        corrections = [entries.pop(formula.derivation.name.plain) for formula in result.corrections]
        print_json({"h": h, "g": g, "at": at, **entries, "corrections": corrections, "notes": result.notes})
        return
    click.echo(result.latex() if style == "latex" else result)
    lines = [f"At {point_text(at)}:", *(f"  {name} = {digits(value)}" for name, value in values.items())]
    if point:
        click.echo("\n".join(f"% {line}" if style == "latex" else line for line in ["", *lines]))

"""The MODEL argument, and the options that state a model on the command line instead."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from lawley.cli.assignments import assignment_option

if TYPE_CHECKING:
    from lawley.model.model import Model

_FORMS = {"logpdf": "log density", "pdf": "density", "cdf": "distribution function", "hazard": "hazard"}
_FLAGS = {form: f"--{form}" for form in _FORMS} | {
    "support": "--support",
    "params": "--param",
    "known": "--known",
    "normalize": "--normalize",
}
_OPTIONS = [
    click.argument("source", metavar="[MODEL]", required=False),
    *(
        click.option(f"--{form}", metavar="TEXT", help=f"The {noun}, in place of MODEL.")
        for form, noun in _FORMS.items()
    ),
    assignment_option(
        "--support", metavar="NAME=RANGE", example="'x=(0,oo)' or 'x=x > 0 and 1 + xi*x > 0'", help="A variable"
    ),
    assignment_option("--param", "params", metavar="NAME=RANGE", example="'k=(0,oo)'", help="A parameter"),
    assignment_option("--known", metavar="NAME=RANGE", example="'m={1..oo}'", help="A symbol that is not estimated"),
    click.option("--normalize", is_flag=True, help="Supply the missing normalizing constant."),
    assignment_option("--fix", example="k=1", help="Hold a parameter or known symbol at a value"),
]


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command the model's argument and options. It receives the Model as `model`."""

    @wraps(command)
    def with_model(source: str | None, fix: dict[str, str], **options: Any) -> Any:
        stated = {key: value for key in _FLAGS if (value := options.pop(key)) or value == ""}
        return command(model=_fixed(_model(source, stated), fix), **options)

    for option in reversed(_OPTIONS):
        with_model = option(with_model)
    return with_model


def _model(source: str | None, stated: dict[str, Any]) -> Model:
    forms = [_FLAGS[form] for form in _FORMS if form in stated]
    if source is not None and stated:
        flags = ", ".join(_FLAGS[key] for key in stated)
        raise click.UsageError(f"The model {source[:100]!r} cannot be combined with {flags}. Give one or the other.")
    if source is None and not forms:
        raise click.UsageError("Give a TOML file, a name from 'lawley models', or --logpdf, --pdf, --cdf or --hazard.")
    if len(forms) > 1:
        raise click.UsageError(f"Give only one of {' and '.join(forms)}.")
    if source is None and "support" not in stated:
        raise click.UsageError(f"{forms[0]} needs its variable's range, as in --support 'x=(0,oo)'.")

    from lawley.model import files

    keywords = stated if source is None else files.read(source)  # a bad file is refused before SymPy is imported

    from lawley.model.model import Model

    return Model(**keywords)


def _fixed(model: Model, values: dict[str, str]) -> Model:
    if not values:
        return model
    fixed = model.fix(values)
    fixed.name = f"{model.name or 'Model'} with {', '.join(f'{name} = {value}' for name, value in values.items())}"
    return fixed

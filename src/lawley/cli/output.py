"""The --format option, and text that is safe in each format."""

import json
import math
from collections.abc import Callable
from typing import Any

import click

_SPELLINGS = {
    "pass normalize=True": "pass --normalize (normalize = true in a file)",
    "listed in the steps": "listed by --steps",
    "with at=": "with --at",
    "missing='drop'": "--drop-incomplete",
    "as censoring=": "as --censoring",
    "start=": "--start",
    "method='lr'": "--interval-method lr",
    "method='firth'": "--method firth",
    "method='bias-corrected'": "--method bias-corrected",
    "method='ml'": "--method ml",
}


def format_option(*more: str) -> Callable[..., Any]:
    """--format text|json, and any more formats. The command receives it as `style`."""
    choices = click.Choice(["text", "json", *more], case_sensitive=False)
    return click.option("--format", "style", type=choices, default="text", show_default=True, help="How to print.")


def for_terminal(message: str) -> str:
    """The library's advice, with options in place of Python's keywords."""
    for python, shell in _SPELLINGS.items():
        message = message.replace(python, shell)
    return message


def print_json(data: Any) -> None:
    """Strict JSON, which has no infinite numbers: they are the strings "inf" and "-inf", and NaN is null."""
    click.echo(json.dumps(_strict(data), indent=2, allow_nan=False))


def _strict(data: Any) -> Any:
    data = data.tolist() if hasattr(data, "tolist") else data
    if isinstance(data, dict):
        return {key: _strict(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_strict(value) for value in data]
    if isinstance(data, float) and not math.isfinite(data):
        return None if math.isnan(data) else str(data)
    return data

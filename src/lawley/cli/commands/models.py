"""`lawley models`."""

import click

from lawley.cli.output import format_option, print_json
from lawley.model import files


@click.command("models", short_help="List the catalog, or show one model's file.")
@click.argument("name", required=False)
@format_option()
def command(name: str | None, style: str) -> None:
    """List the models in the catalog, or show the file of the one called NAME.

    \b
    To start a model of your own:  lawley models weibull > mine.toml
    """
    if name is not None:
        path = files.catalog_path(name)
        if style == "json":
            print_json(files.read(path))
        else:
            click.echo(path.read_text(encoding="utf-8"), nl=False)
        return
    models = [files.read(files.catalog_path(each)) for each in files.catalog_names()]
    if style == "json":
        print_json(models)
    else:
        width = max(len(model["name"]) for model in models)
        click.echo("\n".join(f"{model['name']:{width}}  {model['description']}" for model in models))

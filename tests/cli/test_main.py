"""Finding commands, the catalog's listing, and what every command shares."""

import json
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from click.testing import CliRunner

from lawley.cli.main import main
from lawley.cli.output import print_json


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(("argument", "word"), [("--help", "derive"), ("models", "weibull")])
def test_help_and_the_catalog_do_not_wait_for_the_library(argument, word):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "lawley", argument], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert word in done.stdout
    assert "click" in imported
    assert imported.isdisjoint({"sympy", "numpy", "flint"})


def test_the_catalog_is_listed_whatever_the_directory_holds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "normal").write_text("not a model")
    assert "Normal with mean mu and variance v" in run("models").stdout
    assert list(tomllib.loads(run("models", "normal").stdout)["params"]) == ["mu", "v"]
    assert json.loads(run("models", "normal", "--format", "json").stdout) in json.loads(
        run("models", "--format", "json").stdout
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "Commands:"), (["derve"], "no command 'derve'"), (["--nope"], "--nope"), (["models", "gama"], "'gamma'")],
)
def test_refusals(arguments, message):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_json_is_strict(capsys):
    print_json({"values": np.array([np.nan, np.inf, -np.inf, 0.5]), "count": np.int64(3)})
    assert json.loads(capsys.readouterr().out) == {"values": [None, "inf", "-inf", 0.5], "count": 3}

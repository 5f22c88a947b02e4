"""`lawley derive` as a user runs it, against textbook values."""

import json
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import special

import lawley as lw
from lawley.cli import sections
from lawley.cli.main import main

EXPONENTIAL = ["--support", "x=(0,oo)", "--param", "a=(0,oo)"]


def derive(*arguments):
    return CliRunner().invoke(main, ["derive", *arguments], catch_exceptions=False)


def quantities(*arguments):
    result = derive(*arguments, "--format", "json")
    assert (result.exit_code, result.stderr) == (0, "")
    data = json.loads(result.stdout, parse_constant=pytest.fail)
    return {" ".join([entry["quantity"], *entry["interest"]]): entry for entry in data["quantities"]}


def test_the_normal_variance():
    result = derive("normal", "--interest", "v")
    assert result.exit_code == 0
    assert "\n  b = 11/6\n" in result.stdout
    assert "bias = [0, -v]" in result.stdout


def test_without_interest_each_parameter_is_tested_and_with_several_they_are_joint():
    each = quantities("normal")
    assert (each["bartlett mu"]["expression"], each["bartlett v"]["expression"]) == ("3/2", "11/6")
    assert quantities("normal", "--interest", "v", "--interest", "mu")["bartlett mu v"]["expression"] == "11/12"


@pytest.mark.parametrize(
    "form",
    [
        ["--logpdf", "-a*x + log(a)"],
        ["--pdf", "a*exp(-a*x)"],
        ["--cdf", "1 - exp(-a*x)"],
        ["--hazard", "a"],
        ["--pdf", "exp(-a*x)", "--normalize"],
        ["--pdf", "a*t*exp(-a*t*x)", "--known", "t=(0,oo)"],
    ],
)
def test_a_typed_model(form):
    found = quantities(*form, *EXPONENTIAL, "--at", "a=1/3")
    assert found["bartlett a"]["expression"] == "1/6"
    assert found["information"]["value"] == [[9]]


def test_a_support_of_inequalities():
    found = quantities("--pdf", "a*x^(a - 1)", "--support", "x=x > 0 and x <= 1", "--param", "a=(0,oo)", "--at", "a=2")
    assert found["information"]["value"] == [[0.25]]


def test_a_file_with_a_parameter_fixed(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(CliRunner().invoke(main, ["models", "weibull"]).stdout)
    assert quantities(str(path), "--fix", "k=1")["bartlett lam"]["expression"] == "1/6"


def test_the_blocks_and_the_score_at_a_point():
    found = quantities("gamma", "--interest", "a", "--at", "a=2, b=3", "--at", "x=pi")
    assert found["efficient_information a"]["value"] == [[pytest.approx(math.pi**2 / 6 - 1.5, rel=1e-14)]]
    assert found["cross_block a"]["value"] == [[-1 / 3]]
    assert found["orthogonal a"]["value"] is False
    assert found["score"]["value"] == pytest.approx([math.log(3 * math.pi) - special.digamma(2), 2 / 3 - math.pi])


def test_what_needs_no_missing_symbol_is_still_evaluated():
    found = quantities("gamma", "--fix", "a=1", "--at", "x=1")
    assert found["bartlett b"]["value"] == 1 / 6
    assert found["information"]["value"] is None
    assert "value of b" in found["information"]["refusal"]["message"]


def test_quadrature_prints_no_noise():
    found = quantities(
        "--pdf",
        "exp(-cosh(x - m)*s)",
        "--normalize",
        "--support",
        "x=(-oo,oo)",
        "--param",
        "m=(-oo,oo),s=(0,oo)",
        "--at",
        "m=0.3,s=2",
    )
    information = found["information"]
    assert not information["closed_form"]
    assert information["value"][0] == [pytest.approx(2 * special.k1(2) / special.k0(2), rel=1e-8), 0]


def test_a_quantity_that_does_not_exist_gives_way_to_the_reason():
    result = derive("laplace", "--interest", "mu", "--at", "b=2")
    assert result.exit_code == 0
    assert "I = [0.25,    0]" in result.stdout
    assert re.search(r"Bartlett coefficient for mu.*\n  Not derived\. .*jumps", result.stdout)


def test_a_point_outside_one_formulas_conditions():
    found = quantities("generalized_pareto", "--interest", "xi", "--at", "xi=-0.3,sigma=1")
    assert np.linalg.inv(found["information"]["value"]) == pytest.approx(0.7 * np.array([[2, -1], [-1, 0.7]]))
    assert found["bartlett xi"]["conditions"] == ["xi > -1/4"]
    assert (found["bartlett xi"]["value"], found["bartlett xi"]["refusal"]["error"]) == (None, "DomainError")


def test_steps():
    assert "Lawley's formula" in derive("exponential", "--steps").stdout
    assert "Lawley's formula" not in derive("exponential").stdout


def test_verify_checks_at_the_point():
    verdict = quantities("poisson", "--verify", "--at", "lam=2")["bartlett lam"]["verdict"]
    assert verdict["holds"] is True
    assert verdict["checks"][0]["point"] == {"lam": 2}


def test_a_wrong_formula_fails_verification_with_status_1(monkeypatch):
    def wrong(model, interest):
        right = lw.information(model)
        yield sections.Item("doubled", "Doubled", lambda: replace(right * 2, quantity=right.quantity))

    monkeypatch.setattr("lawley.cli.report.SECTIONS", [wrong])
    result = derive("poisson", "--verify", "--at", "lam=2")
    assert result.exit_code == 1
    assert "Does not hold" in result.stdout
    assert "doubled" in result.stderr


def test_a_check_that_cannot_finish_is_not_a_success(monkeypatch):
    def give_up(formula, at):
        raise lw.ConvergenceError("Too few digits.")

    monkeypatch.setattr(lw.Formula, "verify", give_up)
    result = derive("poisson", "--verify")
    assert result.exit_code == 2
    assert "Not verified. Too few digits." in result.stdout


def test_latex_keeps_the_users_text_as_text(tmp_path):
    path = tmp_path / "a_b.toml"
    path.write_text(
        "description = '\\input{x} 5% & $y^2$'\nhazard = 'a'\nsupport = {x = '(0, oo)'}\nparams = {a = '(0, oo)'}"
    )
    text = derive(str(path), "--format", "latex", "--at", "a=1/1000000").stdout
    assert r"\paragraph{a\_b: \textbackslash{}input\{x\} 5\% \& \$y\textasciicircum{}2\$}" in text
    assert r"\[ b = \frac{1}{6} \]" in text
    assert r"1 \times 10^{12}" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give a TOML file"),
        (["norml"], "did you mean 'normal'"),
        (["normal", "--pdf", "x"], "cannot be combined with --pdf"),
        (["--pdf", "1", "--cdf", "x", "--support", "x=(0,1)"], "only one of --pdf and --cdf"),
        (["--pdf", "1"], "--support"),
        (["--pdf", "1", "--support", "x >= 0"], "Write it as in"),
        (["--pdf", "1", "--support", "x=(0,1)"], "no parameters"),
        (["--pdf", "a*exp(-a*x", *EXPONENTIAL], "^"),
        (["--pdf", "__import__('os')", *EXPONENTIAL], "Cannot read"),
        (["--pdf", "exp(-a*x)", *EXPONENTIAL], "--normalize"),
        (["uniform"], "support ends at x = theta"),
        (["normal", "--interest", "vv"], "Did you mean v?"),
        (["normal", "--interest", "v,v"], "twice"),
        (["normal", "--at", "v=-1"], "outside its range"),
        (["normal", "--at", "v=1", "--at", "v=2"], "twice"),
        (["normal", "--at", "muu=1"], "Did you mean mu?"),
        (["normal", "--at", "v=1/0"], "the value of v"),
        (["normal", "--at", "v"], "'--at'"),
        (["normal", "--fix", "v=0"], "outside its range"),
        (["normal", "--format", "xml"], "'--format'"),
        (["gamma", "--at", "b=1"], "needs a value of a"),
    ],
)
def test_a_refusal_is_one_message_and_status_2(arguments, message):
    result = derive(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("Error: ")
    assert message in result.stderr

import json

from click.testing import CliRunner

from lawley.cli.main import main


def derive(*arguments):
    result = CliRunner().invoke(main, ["derive", *arguments], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def sections(*arguments):
    return {entry["quantity"]: entry for entry in json.loads(derive(*arguments, "--format", "json"))["quantities"]}


def test_each_section_appears_where_it_applies():
    gamma = sections("gamma", "--interest", "a")
    assert "eta_b = a/b" in gamma["orthogonal_parameters"]["value"]
    assert {"modified_profile", "cox_reid_profile", "exponential_family", "invariance"} <= set(gamma)
    cauchy = sections("cauchy", "--fix", "sigma=1")
    assert cauchy["curvature"]["expression"] == "5/2"
    assert {"orthogonal_parameters", "modified_profile", "exponential_family"}.isdisjoint(cauchy)


def test_sections_are_typeset():
    assert r"\eta_{b} = \frac{a}{b}" in derive("gamma", "--interest", "a", "--format", "latex")

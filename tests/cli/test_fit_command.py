"""`lawley fit`, against results that have closed forms."""

import json
from math import log

import pytest
from click.testing import CliRunner
from scipy import stats

from lawley.cli.main import main

HOURS = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]
TIMES = "unit,hours\n" + "".join(f"{unit},{time}\n" for unit, time in enumerate(HOURS))


def run(table, *arguments):
    return CliRunner().invoke(main, ["fit", *arguments, "-"], input=table, catch_exceptions=False)


def result(table, *arguments):
    done = run(table, *arguments, "--format", "json")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


def test_fit_test_and_interval():
    found = result(TIMES, "exponential", "--column", "x=hours", "--test", "1/lam=200", "--interval", "lam")
    ratio = sum(HOURS) / 12 / 200
    assert found["params"]["lam"] == pytest.approx(12 / sum(HOURS), rel=1e-9)
    assert found["tests"][0]["lr"] == pytest.approx(24 * (ratio - 1 - log(ratio)), rel=1e-9)
    assert found["tests"][0]["bartlett_factor"] == pytest.approx(1 + 1 / 72, rel=1e-9)
    exact = stats.gamma(12, scale=1 / sum(HOURS)).interval(0.95)
    assert [found["intervals"][0][end] for end in ("low", "high")] == pytest.approx(exact, rel=1e-3)


def test_a_saved_table_prints_as_the_clean_one_does():
    arguments = ["exponential", "--column", "x=hours", "--test", "lam=0.005", "--interval", "lam"]
    saved = "\ufeffFailures\n\n" + TIMES.replace(",", ";").replace("hours", " Hours") + "Total;1297,0\n"
    clean, done = run(TIMES, *arguments), run(saved, *arguments)
    assert done.stdout == clean.stdout
    assert "95% confidence interval by r*" in done.stdout
    assert "row 16" in done.stderr


def test_formulas_and_a_model_in_options():
    model = ["--pdf", "exp(-x/m)/m", "--support", "x=(0,oo)", "--param", "m=(0,oo)"]
    found = result("Day;X\n1;1,5\n1;2,5\n2;5\n2;7\n", *model, "--formula", "log(m) ~ C(day)")
    assert found["params"] == pytest.approx({"m.Intercept": log(2), "m.C(day)[T.2]": log(3)})


def test_methods_censoring_and_incomplete_rows():
    table = "x,failed\n2,1\n3,1\n,1\n10,0\n"
    found = result(table, "exponential", "--event", "failed", "--censoring", "10", "--drop-incomplete")
    assert (found["params"]["lam"], found["n"], found["dropped"]) == (pytest.approx(2 / 15), 3, 1)
    assert result("x\n1\n2\n5\n", "exponential", "--method", "firth")["params"]["lam"] == pytest.approx(2 / 8)


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (TIMES, ["exponential"], "--column x=NAME"),
        (TIMES, [], "Give a model and a table"),
        (TIMES, ["exponential", "--column", "y=hours"], "renames y"),
        (TIMES, ["exponential", "--test", "lam"], "mu=0.5"),
        ("Title\na,x\n1,2\n2,\n", ["exponential"], "row 4. Fill it in, or pass --drop-incomplete"),
        ("x\n1\n-2\n", ["exponential"], "-2 in row 3"),
    ],
)
def test_refusals(table, arguments, message):
    done = run(table, *arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr

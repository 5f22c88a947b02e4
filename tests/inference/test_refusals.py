"""Where there is no estimate, or the input is bad, the error says why."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import lawley as lw

HOURS = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]
load = lw.Model.load
NORMAL, GAMMA = load("normal"), load("gamma")
TABLE = {"dose": ["1", "2", "n/a", "4", "8"]} | {
    "x": [1.0, 2, 4, 3, 7],
    "z": [0.0, 1, 2, 4, 5],
    "w": [1.0, 3, 5, 9, 11],
    "s": [1, 1, 0, 1, 2],
}


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_separation_is_found_exactly_where_a_linear_program_finds_it(link):
    model, seen = load("bernoulli"), set()
    for seed in range(25):
        rng = np.random.default_rng(seed)
        z, g = rng.normal(size=12), np.arange(12) % 2
        x = rng.logistic(size=12) < 2 * z + g
        signed = np.column_stack([np.ones(12), z, g]) * (2 * x[:, None] - 1)
        separated = linprog(-signed.sum(axis=0), -signed, np.zeros(12), bounds=(-1, 1)).fun < -1e-7
        seen.add(separated)
        if separated:
            with pytest.raises(lw.ConvergenceError, match="separated"):
                lw.fit(model, {"x": x, "z": z, "g": g}, formulas=f"{link}(p) ~ z + g")
        else:
            assert lw.fit(model, {"x": x, "z": z, "g": g}, formulas=f"{link}(p) ~ z + g").loglik < 0
    assert seen == {True, False}


def test_light_tails_have_no_degrees_of_freedom():
    # Rounding in the derivatives makes false maxima near nu = 1e8.
    model = load("student_t")
    for seed in range(8):
        with pytest.raises(lw.ConvergenceError, match="nu goes to oo"):
            lw.fit(model, np.random.default_rng(seed).uniform(size=25))


def test_firth_has_no_root_at_the_end_of_a_range():
    with pytest.raises(lw.ConvergenceError, match="try a link"):
        lw.fit(load("poisson"), [0, 0, 0], method="firth")
    with pytest.raises(lw.ConvergenceError, match="try a link"):
        lw.fit(load("bernoulli"), [1, 1, 1], method="firth")
    fit = lw.fit(load("poisson"), [0, 0, 0], formulas="log(lam) ~ 1", method="firth")
    assert fit.params["lam.Intercept"] == pytest.approx(np.log(0.5 / 3))


def test_unbounded_threshold():
    model = lw.Model(
        logpdf="log(k/s) + (k - 1)*log((x - t)/s) - ((x - t)/s)^k",
        support={"x": "(t, oo)"},
        params={"t": "(-oo, oo)", "k": "(0, oo)", "s": "(0, oo)"},
    )
    with pytest.raises(lw.ConvergenceError, match="unbounded"):
        lw.fit(model, HOURS)
    fit = lw.fit(model, 5 + np.random.default_rng(0).weibull(1.5, 200))
    assert 1 < fit.params["k"] < 2 and np.isnan(fit.se["t"])  # the information is infinite for k <= 2
    with pytest.raises(lw.NonRegularError):
        fit.test({"t": 5})


@pytest.mark.parametrize(
    ("name", "data", "error", "words"),
    [
        ("normal", [2, 2, 2], lw.ConvergenceError, "unbounded"),
        ("poisson", [0, 0, 0], lw.ConvergenceError, "lam goes to 0"),
        ("uniform", [1, 2], lw.NonRegularError, "support ends"),
        ("laplace", [1, 2, 4], lw.NonRegularError, "jumps"),
        ("gamma", [], lw.DataError, "no rows"),
        ("gamma", [1, None, 2], lw.DataError, "x is missing in row 1"),
        ("gamma", pd.Series([1, -2], index=["a", "b"]), lw.DataError, "x is -2 in row b, outside its support"),
        ("gamma", [1, np.inf], lw.DataError, "row 1"),
        ("gamma", [1, "two"], lw.DataError, "'two' in row 1"),
        ("gamma", [[1, 2], [3, 4]], lw.DataError, "one column"),
        ("gamma", "hours.csv", lw.DataError, "sequence"),
        ("gamma", {"hours": [1, 2]}, lw.DataError, "columns="),
        ("poisson", [1, 2.5], lw.DataError, "row 1"),
        ("binomial", {"x": [1, 5], "m": [3, 4]}, lw.DataError, "x is 5 in row 1"),
        ("binomial", {"x": [1, 2], "m": [3]}, lw.DataError, "differ in length"),
    ],
)
def test_bad_samples(name, data, error, words):
    with pytest.raises(error, match=words):
        lw.fit(load(name), data)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"formulas": "mu ~ z + w"}, lw.DataError, "w is collinear with Intercept, z"),
        ({"formulas": "mu ~ log(z)"}, lw.DataError, r"log\(z\) is -inf in row 0"),
        ({"formulas": "mu ~ dose"}, lw.DataError, "'n/a' in row 2"),
        ({"formulas": "mu ~ zz"}, lw.DataError, "Did you mean z"),
        ({"formulas": "x ~ z"}, lw.ModelError, "must name a parameter"),
        ({"formulas": "exp(mu) ~ z"}, lw.ParseError, "not a link"),
        ({"formulas": "mu ~ z +"}, lw.ParseError, "Cannot read"),
        ({"formulas": "mu ~ 0"}, lw.ModelError, "no coefficient"),
        ({"formulas": ["mu ~ z", "mu ~ w"]}, lw.ModelError, "two formulas"),
        ({"event": "s"}, lw.DataError, "s is 2 in row 4"),
        ({"censoring": 5}, lw.DataError, "after that row's censoring time"),
        ({"method": "mle"}, lw.DomainError, "must be one of"),
        ({"start": {"v": -1}}, lw.DomainError, "outside its range"),
    ],
)
def test_bad_options(options, error, words):
    with pytest.raises(error, match=words):
        lw.fit(NORMAL, TABLE, **options)


@pytest.mark.parametrize(
    "term",
    [
        "open({path!r}, 'w')",
        "I(z.to_csv({path!r}))",
        "np.save({path!r}, z)",
        "{{open({path!r}, 'w')}}",
        "C(z, levels=[open({path!r}, 'w')])",
        "I([open({path!r}, 'w') for _ in z])",
        "log(z, out=w)",
        "I(z + 9**9**9)",
        "poly(z, 1000000000)",
    ],
)
def test_a_formula_is_never_run(term, tmp_path):
    with pytest.raises(lw.ParseError, match="not allowed"):
        lw.fit(NORMAL, TABLE, formulas="mu ~ " + term.format(path=str(tmp_path / "made.npy")))
    assert not list(tmp_path.iterdir())


def test_names_stay_text_in_a_notebook():
    fit = lw.fit(NORMAL, {"x": TABLE["x"], "g": ["<b>", "<b>", "<i>", "<i>", "<i>"]}, formulas="mu ~ g")
    assert "mu.g[T.&lt;i&gt;]" in fit._repr_html_()
    assert "&lt;i&gt;" in fit.test({"mu.g[T.<i>]": 0})._repr_html_()

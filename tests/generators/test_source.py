"""What generated source looks like from outside: names, headers, arrays, linking and the command."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from generators.running import STRICT, each_language, execute, run_source
from reference import POSITIVE, assert_close, load
from scipy import special

import lawley as lw
from lawley.cli.main import main
from lawley.generators.names import inert

needs_c = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler, cc")
needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="R's Rscript is not installed")


@each_language
def test_awkward_names(language, tmp_path):
    known = ["double", "gamma", "σ", "sigma", "function", "out", "exp", "NAN", "EDOM", "t1", "where", "inputs", "np"]
    rate = f"(lambda + {' + '.join(f'{k + 2}*{name}' for k, name in enumerate(known))})"
    awkward = lw.Model(
        pdf=f"{rate}*exp(-{rate}*x)",
        support={"x": POSITIVE},
        params={"lambda": POSITIVE},
        known=dict.fromkeys(known, POSITIVE),
    )
    keys = ["gamma", "if", "b */ \"\n'", "σ", "sigma"]
    source = lw.generate(dict.fromkeys(keys, lw.information(awkward)[0, 0]), language)
    assert source.isascii()
    at = np.arange(1, len(known) + 2) / 8
    names = ["gamma_" if language == "c" else "gamma", "if_", "b_______", "sigma_", "sigma"]
    values = run_source(language, source, [(name, (), at) for name in names], tmp_path)
    assert_close(values, [(at @ np.arange(1, len(at) + 1)) ** -2] * len(keys))


@pytest.mark.parametrize("text", ["*/ x", "a\nb\r\x0c\u2028", "end\\", "??/", '"""', "/**/", "*/*/", "§"])
def test_text_cannot_leave_a_comment_or_a_string(text):
    safe = inert(text)
    assert safe.isascii()
    assert safe.isprintable()
    assert not any(mark in safe for mark in ("*/", "/*", "\\", '"', "??"))


@pytest.mark.parametrize("language", ["python", "c", "r"])
def test_the_header_has_the_model_the_convention_and_the_conditions(language):
    source = lw.generate({"b": lw.bartlett(load("generalized_pareto"), "xi")}, language, prefix="gp_")
    header = source.partition("\n\n")[0]
    for words in ("log density: ", "sigma in (0, oo)", "gp_b(sigma, xi)", "E[W] = q(1 + b/n)", "xi > -1/4"):
        assert words in header


def test_parameters_come_before_known_symbols():
    source = lw.generate({"f": load("binomial").logpdf, "i": lw.information(load("binomial"))}, "python")
    assert "def f(x, p, m):" in source
    assert "def i(p, m):" in source


def test_python_broadcasts_and_checks():
    scope = {}
    exec(lw.generate({"info": lw.information(load("gamma")), "b": lw.bartlett(load("gamma"), "a")}, "python"), scope)
    a = np.array([[1], [3], [10**9]])
    assert scope["info"](a, [1.0, 2.0]).shape == (3, 2, 2, 2)
    assert_close(scope["info"](a, 2)[:, 0, 0, 0], special.polygamma(1, a[:, 0]))
    assert_close(scope["b"](a, 2), lw.bartlett(load("gamma"), "a")(a=a), tolerance=1e-8)
    assert scope["b"]([], 2).shape == (0,)
    for bad in (-1, np.nan, [1, 0]):
        with pytest.raises(ValueError, match=r"a in \(0, oo\)"):
            scope["b"](bad, 2)


@needs_r
def test_r_is_vectorised_and_warns(tmp_path):
    formulas = {"c": lw.information(load("gamma")), "max": lw.bartlett(load("gamma"), "a")}
    script = """
      stopifnot(identical(dim(c(1:3, 2)), base::c(3L, 2L, 2L)), all.equal(c(1:3, 2)[, 1, 1], trigamma(1:3)))
      stopifnot(identical(dim(c(1, 2)), base::c(2L, 2L)), length(max(numeric(0), 1)) == 0)
      values <- withCallingHandlers(max(base::c(2, -1, NA, 1e9), 1), warning = function(w) cat(conditionMessage(w)))
      stopifnot(identical(is.nan(values), base::c(FALSE, TRUE, TRUE, FALSE)), abs(values[4] - 11/6) < 1e-6)
      values <- lapply(1:120, function(call) c(1.5, 2))
      stopifnot(all.equal(values[[120]], values[[1]]), is.nan(suppressWarnings(c(-1, 2))))
      stopifnot(identical(sort(ls(all.names = TRUE)), base::c("c", "max", "values")))
    """
    (tmp_path / "main.R").write_text(lw.generate(formulas, "r") + script)
    assert "max needs a in (0, oo)" in execute(["Rscript", "main.R"], tmp_path)


@needs_c
def test_two_c_files_link_and_set_errno(tmp_path):
    for name, prefix in (("gamma", "g_"), ("inverse_gamma", "i_")):
        (tmp_path / f"{name}.c").write_text(lw.generate({"b": lw.bartlett(load(name), "a")}, "c", prefix=prefix))
    (tmp_path / "main.c").write_text("""
        #include <errno.h>
        #include <stdio.h>
        double g_b(double, double), i_b(double, double);
        int main(void) {
            printf("%.17g", g_b(2, 1) - i_b(2, 1));
            printf(" %d", errno);
            g_b(-1, 1);
            printf(" %d", errno == EDOM);
            g_b(1e300, 1);
            printf(" %d", errno == ERANGE);
        }
    """)
    execute(["cc", *STRICT, "-O2", "gamma.c", "inverse_gamma.c", "main.c", "-lm", "-o", "main"], tmp_path)
    assert_close(np.array(execute(["./main"], tmp_path).split(), dtype=float), [0, 0, 1, 1], 1)


@pytest.mark.parametrize(
    ("formulas", "language", "prefix", "words"),
    [
        ({"f": None}, "fortran", "", "'python', 'c' or 'r'"),
        ({}, "c", "", "mapping from names"),
        ({"f": "x + 1"}, "c", "", "must be a Formula"),
        ({"f": None}, "c", "a b", "prefix"),
    ],
)
def test_bad_requests(formulas, language, prefix, words):
    with pytest.raises(lw.DomainError, match=words):
        lw.generate(formulas, language, prefix=prefix)


def command(*arguments):
    return CliRunner().invoke(main, ["generate", *arguments], catch_exceptions=False)


@each_language
def test_the_command_writes_the_whole_kit(language, tmp_path):
    result = command("normal", "--interest", "v", "--language", language, "--prefix", "n_")
    assert (result.exit_code, result.stderr) == (0, "")
    expected = {
        "logpdf": -np.log(4 * np.pi) / 2 - 1,
        "score": [1, 0.25],
        "observed_information": [[0.5, 0.5], [0.5, 0.375]],
        "information": [[0.5, 0], [0, 0.125]],
        "bias": [0, -2],
        "bartlett": 11 / 6,
    }
    calls = [(f"n_{key}", np.shape(value), [3, 1, 2][k > 2 :]) for k, (key, value) in enumerate(expected.items())]
    for value, exact in zip(run_source(language, result.stdout, calls, tmp_path), expected.values(), strict=True):
        assert_close(value, exact)


def test_the_command_says_what_it_leaves_out():
    result = command("laplace", "--language", "c")
    assert result.exit_code == 0
    assert "bias is left out" in result.stderr
    report = json.loads(command("laplace", "--language", "c", "--format", "json").stdout)
    assert report["source"] == result.stdout
    assert "information" in report["quantities"]
    assert "bias" in report["omitted"]


def test_the_command_refuses_a_misspelt_interest():
    result = command("normal", "--interest", "w", "--language", "c")
    assert (result.exit_code, result.stdout) == (2, "")

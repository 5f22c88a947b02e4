import subprocess
import sys

import pytest

from lawley.errors import ParseError
from lawley.model.files import MAX_BYTES, catalog_names, read

GOOD = 'pdf = "σ*exp(-σ*x)"\nsupport = { x = "(0, oo)" }\n'
PARAMS = '[params]\n"σ" = "(0, oo)"\na = "(0, 1)"\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_gives_keywords_in_its_own_order(tmp_path, encoding):
    path = tmp_path / "mine.toml"
    path.write_text(GOOD + "normalize = true\n" + PARAMS, encoding=encoding, newline="\r\n")
    assert read(path) == read(str(path))
    assert read(path) == {
        "name": "mine",
        "pdf": "σ*exp(-σ*x)",
        "support": {"x": "(0, oo)"},
        "params": {"σ": "(0, oo)", "a": "(0, 1)"},
        "normalize": True,
    }
    assert list(read(path)["params"]) == ["σ", "a"]


def test_a_file_comes_before_the_catalog_and_a_directory_after(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "normal").write_text(GOOD + 'name = "own"', encoding="utf-8")
    (tmp_path / "gamma").mkdir()
    assert (read("normal")["name"], read("normal")["params"]) == ("own", {})
    assert list(read("gamma")["params"]) == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD + 'param = { a = "(0, 1)" }', "did you mean 'params'"),
        (GOOD + "normalise = true", "did you mean 'normalize'"),
        (GOOD + 'normalize = "yes"', "true or false"),
        (GOOD + 'params = ["a"]', "params must be a table"),
        (GOOD + "params = { a = [0, 1] }", "params.a must be a range in quotes"),
        (GOOD + PARAMS + "normalize = true", "move it above"),
        ('[support]\nx = "(0, 1)"\nlogpdf = "0"', "move it above"),
        (GOOD + 'logpdf = "-x"', "logpdf and pdf; give exactly one"),
        (GOOD + 'description = "a\\nb"', "one line"),
        ('pdf = 1\nsupport = { x = "(0, 1)" }', "pdf must be text"),
        ('pdf = "1"', "no support"),
        ("", "no density"),
        ("pdf = exp(-x)", "not valid TOML.*line 1"),
        pytest.param("pdf = " + "9" * 5000, "not valid TOML", id="long number"),
        pytest.param("pdf = " + "[" * 5000, "too deeply", id="deep"),
        pytest.param("#" * (MAX_BYTES + 1), "larger than the limit", id="oversize"),
        pytest.param(GOOD.encode("utf-16"), "not UTF-8", id="utf-16"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    path = tmp_path / "bad.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(ParseError, match=f"bad.toml.*{message}"):
        read(path)


def test_what_is_not_a_file_is_refused(tmp_path):
    for source, message in [
        ("Weibul", "did you mean 'weibull'"),
        (tmp_path / "absent.toml", "neither a file nor"),
        ("x" * 5000, "neither a file nor"),
        ("a\0b", "neither a file nor"),
        ("", "neither a file nor"),
        (tmp_path, "is a directory"),
        (3, "path or a catalog name"),
    ]:
        with pytest.raises(ParseError, match=message):
            read(source)


def test_the_catalog_is_read_without_sympy():
    script = (
        "import sys; from lawley.model.files import catalog_names, read; "
        "print(len([read(name) for name in catalog_names()]), 'sympy' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.split() == [str(len(catalog_names())), "False"]

"""Compile and run generated source."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import lawley as lw
from lawley.generators.entries import argument_names

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
LANGUAGES = [
    "python",
    pytest.param("c", marks=pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler, cc")),
    pytest.param("r", marks=pytest.mark.skipif(not shutil.which("Rscript"), reason="R's Rscript is not installed")),
]
each_language = pytest.mark.parametrize("language", LANGUAGES)

_PYTHON = """
import sys
sys.modules.update(lawley=None, sympy=None)
import numpy
import generated
def show(name, size, *arguments):
    try:
        print(*numpy.ravel(getattr(generated, name)(*arguments)))
    except (ValueError, ArithmeticError):
        print(*["nan"] * size)
"""


def execute(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_source(language, source, calls, folder, optimization="-O0"):
    """A row of numbers for each call, which is (name, shape, arguments). A refusal in Python is NaN."""
    calls = [(name, shape, int(np.prod(shape)), [repr(float(x)) for x in at]) for name, shape, at in calls]
    if language == "python":
        (folder / "generated.py").write_text(source)
        lines = [f"show({', '.join([repr(name), str(size), *at])})" for name, _, size, at in calls]
        (folder / "main.py").write_text(_PYTHON + "\n".join(lines))
        output = execute([sys.executable, "-W", "error", "main.py"], folder)
    elif language == "r":
        (folder / "generated.R").write_text(source)
        hexadecimal = [(name, ", ".join(float(x).hex() for x in at)) for name, _, _, at in calls]
        lines = [f'base::cat(base::sprintf("%.17g", base::t({name}({at}))), "\\n")' for name, at in hexadecimal]
        (folder / "main.R").write_text("\n".join(['source("generated.R")', *lines]))
        output = execute(["Rscript", "main.R"], folder)
    else:
        lines = [
            (f"{name}({', '.join([*at, 'out'])});" if shape else f"out[0] = {name}({', '.join(at)});")
            + f' for (int i = 0; i < {size}; i++) printf("%.17g ", out[i]);\nputs("");'
            for name, shape, size, at in calls
        ]
        main = "\n".join(["#include <stdio.h>", "int main(void) {", "double out[100];", *lines, "}"])
        (folder / "main.c").write_text(source + main + "\n")
        execute(["cc", *STRICT, optimization, "main.c", "-lm", "-o", "main"], folder)
        output = execute(["./main"], folder)
    rows = [np.array(line.replace("NA ", "nan ").split(), dtype=float) for line in output.splitlines()]
    return [row.reshape(shape) for row, (_, shape, _, _) in zip(rows, calls, strict=True)]


def run(language, cases, folder, optimization="-O0"):
    """The generated code's value for each case, which is a formula and a point."""
    names = {id(formula): f"f{place}" for place, (formula, _) in enumerate(cases)}
    source = lw.generate({names[id(formula)]: formula for formula, _ in cases}, language)
    calls = [(names[id(f)], f.shape, [point[name] for name in argument_names(f)]) for f, point in cases]
    return run_source(language, source, calls, folder, optimization)

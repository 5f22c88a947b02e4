"""Each language's float64 functions keep to the table's errors, and mpmath's are the same functions."""

import mpmath
import numpy as np
import pytest
from flint import arb
from generators.running import each_language, execute
from scipy import special
from special.test_functions import CASES, distance, draw, exactly

from lawley.precision import working_precision
from lawley.program.arithmetic import ROUNDING
from lawley.special.spellings import SPELLINGS
from lawley.special.table import TABLE, absolute_floor, roundings


def applied(text, count):
    return text if "(" in text else f"{text}({', '.join('xy'[:count])})"


def in_language(language, calls, folder):
    """For each expression in x and y, its values at their arrays."""
    if language == "python":
        with np.errstate(all="ignore"):
            return [eval(text, {"np": np, "special": special, "x": x, "y": y}) for text, x, y in calls]
    np.array([[x, y] for _, x, y in calls]).tofile(folder / "points")
    count = len(calls[0][1])
    if language == "r":
        read = f'x <- readBin(file, "double", {count}); y <- readBin(file, "double", {count})'
        lines = [f'{read}; cat(sprintf("%.17g", {text}), "\\n")' for text, _, _ in calls]
        (folder / "main.R").write_text("\n".join(['file <- file("points", "rb")', *lines]))
        output = execute(["Rscript", "main.R"], folder)
    else:
        loop = f"if (!fread(at, sizeof at, 1, file)) return 1; for (int i = 0; i < {count}; i++)"
        lines = [
            f'{loop} {{ x = at[0][i]; y = at[1][i]; printf("%.17g ", {text}); }} puts("");' for text, _, _ in calls
        ]
        head = "#include <math.h>\n#include <stdio.h>\nint main(void) {\n"
        head += f'double x, y, at[2][{count}]; FILE *file = fopen("points", "rb");'
        (folder / "main.c").write_text("\n".join([head, *lines, "}"]))
        execute(["cc", "main.c", "-lm", "-o", "main"], folder)
        output = execute(["./main"], folder)
    return [np.array(line.split(), dtype=float) for line in output.splitlines()]


@each_language
def test_float_spellings(language, tmp_path):
    field = "numpy" if language == "python" else language
    cases = [(name, draw(makers)) for name, makers in CASES if name in SPELLINGS and getattr(SPELLINGS[name], field)]
    calls = [
        (applied(getattr(SPELLINGS[name], field), len(at)), *np.broadcast_arrays(at[0], at[-1])) for name, at in cases
    ]
    answered = set()
    with working_precision(200):
        for (name, at), value in zip(cases, in_language(language, calls, tmp_path), strict=True):
            allowed = roundings(name, at[0]) * ROUNDING * (abs(value) + absolute_floor(name, at[0]))
            assert not np.any(distance(exactly(name, at), value) > allowed), name
            answered |= {name} if np.isfinite(value).any() else set()
    assert answered == {name for name, spelling in SPELLINGS.items() if getattr(spelling, field)}


@pytest.mark.parametrize("name", SPELLINGS)
def test_mpmath_spellings(name):
    at = [1.0, 1.75, 0.375][3 - len(TABLE[name].partials) :]
    at = {"polygamma": [2.0, 0.375], "acosh": [1.75]}.get(name, at)
    value = eval(SPELLINGS[name].mpmath, {"mp": mpmath.mp, **dict(zip("xyz", map(mpmath.mpf, at), strict=False))})
    with working_precision(100):
        assert float(value) == pytest.approx(float(TABLE[name].ball(*map(arb, at))), rel=1e-13)

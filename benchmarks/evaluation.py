"""Time a Bartlett coefficient in the library and in each generated language, beside lambdify. Prints Markdown tables.

    python benchmarks/evaluation.py [--points 1000000] [--repeats 3]

Times are CPU seconds, the least of several runs, after a first call. Parameters are uniform on (0.5, 20). The peer is
`sympy.lambdify(symbols, b.expr, cse=True)`, which checks neither its arguments nor its digits. C is compiled with
`cc -O2` and called from a loop in C; a language whose compiler or interpreter is missing is left out.
"""

import argparse
import platform
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import sympy

import lawley as lw

ORDINARY = {"gamma": "a", "beta": "a", "student_t": "nu"}
CALLS = 2000
# A model, its interest parameter, and the least and greatest of each parameter; positive ones are spread in logs.
HARD = [
    ("gamma", "a", {"a": (1e4, 1e12)}),
    ("beta", "a", {"a": (1e3, 1e7), "b": (1e3, 1e7)}),
    ("student_t", "nu", {"nu": (30, 1e7)}),
    ("von_mises", "kappa", {"kappa": (100, 1e6)}),
    ("gev", "xi", {"xi": (-0.01, 0.01)}),
    ("kumaraswamy", "a", {"b": (1.999, 2.001)}),
    ("negative_binomial", "k", {"mu": (1, 10), "k": (1, 10)}),
]

C_MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
int main(void) {{
    static double x[{width}][{points}];
    volatile double sink;
    if (!fread(x, sizeof x, 1, fopen("points", "rb"))) return 1;
    for (int run = 0; run < {repeats}; run++) {{
        clock_t start = clock();
        for (int i = 0; i < {points}; i++) sink = coefficient({arguments});
        printf("%g\\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    }}
    return sink != sink;
}}
"""
R_MAIN = """
source("generated.R")
x <- matrix(readBin("points", "double", {width} * {points}), {points})
seconds <- function(work) min(replicate({repeats}, sum(system.time(work())[1:2])))
columns <- lapply(seq_len({width}), function(k) x[, k])
first <- as.list(x[1, ])
cat(seconds(function() for (i in 1:2000) do.call(coefficient, first)) / 2000, "")
cat(seconds(function() do.call(coefficient, columns)))
"""


def least(work: Callable[[], Any], repeats: int, calls: int = 1) -> float:
    times = []
    for _ in range(repeats + 1):
        start = time.process_time()
        for _ in range(calls):
            work()
        times.append((time.process_time() - start) / calls)
    return min(times[1:])


def both(function: Callable[..., Any], at: dict[str, np.ndarray], repeats: int) -> tuple[float, float]:
    """The time for one point, and for all."""
    first = {name: float(column[0]) for name, column in at.items()}
    return least(lambda: function(**first), repeats, CALLS), least(lambda: function(**at), repeats)


def output(command: list[str], folder: Path) -> list[float]:
    return [float(word) for word in subprocess.check_output(command, cwd=folder, text=True).split()]


def elsewhere(b: lw.Formula, at: dict[str, np.ndarray], repeats: int, folder: Path) -> dict[str, tuple[float, float]]:
    columns, found = np.array(list(at.values())), {}
    columns.tofile(folder / "points")
    sizes = {"width": len(columns), "points": columns.shape[1], "repeats": repeats}
    if shutil.which("cc"):
        main = C_MAIN.format(arguments=", ".join(f"x[{k}][i]" for k in range(len(columns))), **sizes)
        (folder / "main.c").write_text(lw.generate({"coefficient": b}, "c") + main)
        output(["cc", "-O2", "main.c", "-lm", "-o", "main"], folder)
        seconds = min(output(["./main"], folder))
        found["generated C"] = seconds / columns.shape[1], seconds
    if shutil.which("Rscript"):
        (folder / "generated.R").write_text(lw.generate({"coefficient": b}, "r"))
        (folder / "main.R").write_text(R_MAIN.format(**sizes))
        one, every = output(["Rscript", "main.R"], folder)
        found["generated R"] = one, every
    return found


def ordinary(points: int, repeats: int) -> None:
    print(
        f"| Model | Target | One point, µs | lambdify's time over it | {points:,} points, s | lambdify's time over it |"
    )
    print("|---|---|--:|--:|--:|--:|")
    for name, interest in ORDINARY.items():
        model, rng = lw.Model.load(name), np.random.default_rng(0)
        b = lw.bartlett(model, interest)
        at = {parameter: rng.uniform(0.5, 20, points) for parameter in model.params}
        symbols = sorted(b.expr.free_symbols, key=str)
        used = {symbol.name: at[symbol.name] for symbol in symbols}
        scope: dict[str, Any] = {}
        exec(lw.generate({"coefficient": b}, "python"), scope)
        times = {
            "lambdify": both(sympy.lambdify(symbols, b.expr, cse=True), used, repeats),
            "library": both(b, used, repeats),
            "generated Python": both(scope["coefficient"], at, repeats),
        }
        with tempfile.TemporaryDirectory() as folder:
            times |= elsewhere(b, at, repeats, Path(folder))
        peer = times["lambdify"]
        for target, (one, every) in times.items():
            cells = [f"{1e6 * one:.3g}", f"{peer[0] / one:.3g}", f"{every:.3g}", f"{peer[1] / every:.3g}"]
            print(f"| {name} | {target} | {' | '.join(cells)} |", flush=True)


def hard(points: int) -> None:
    print(f"\n| Model | Region | {points:,} points in the library, s |\n|---|---|--:|")
    for name, interest, ranges in HARD:
        b, rng = lw.bartlett(lw.Model.load(name), interest), np.random.default_rng(0)
        at = {
            key: np.exp(rng.uniform(*np.log(ends), points)) if ends[0] > 0 else rng.uniform(*ends, points)
            for key, ends in ranges.items()
        }
        region = ", ".join(f"{low:g} < {key} < {high:g}" for key, (low, high) in ranges.items())
        start = time.process_time()
        b(at)
        print(f"| {name} | {region} | {time.process_time() - start:.2g} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--points", type=int, default=10**6)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"{platform.machine()}, Python {platform.python_version()}, NumPy {np.__version__}\n")
    ordinary(options.points, options.repeats)
    hard(options.points)

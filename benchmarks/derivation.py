"""Time from a density's text to its first value, beside SymPy's integrate and summation. Prints Markdown tables.

    python benchmarks/derivation.py [--models normal gamma] [--timeout 20] [--repeats 5]

Each derivation runs in a fresh process, so nothing is cached from another, and its clock starts after the imports
and one throwaway problem, which pays each side's one-time setup. SymPy is handed a parsed density.
Times are CPU seconds, except the command line's, which are the least wall-clock time of several runs.
"""

import argparse
import multiprocessing
import platform
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations_with_replacement
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import scipy.special  # noqa: F401  (the library imports it on first use, which is not derivation time)
import sympy

import lawley as lw
from lawley.model.files import catalog_names
from lawley.quadrature.points import generic_points

FOR_SYMPY = (
    "exponential",
    "normal",
    "gamma",
    "rayleigh",
    "lognormal",
    "weibull",
    "gumbel",
    "logistic",
    "poisson",
    "geometric",
)
LONGEST = 600  # seconds allowed for one of our own derivations

Model, information, bartlett = lw.Model, lw.information, lw.bartlett  # imported now, off the clock


def _send(pipe: Connection, task: Callable[..., Any], arguments: Sequence[Any]) -> None:
    try:
        pipe.send(task(*arguments))
    except Exception as error:  # a failure is a row of the table
        pipe.send(type(error).__name__)


def isolated(task: Callable[..., Any], *arguments: Any, timeout: float) -> Any:
    """The task's result from a process of its own, or a few words on why there is none."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_send, args=(theirs, task, arguments))
    process.start()
    result = ours.recv() if ours.poll(timeout) else f"over {timeout:g} s"
    process.kill()
    process.join()
    return result


def point_of(model: Any) -> dict[str, float]:
    return {name: float(values[0]) for name, values in generic_points(model.law.ranges).items()}


def as_arrays(point: dict[str, float]) -> dict[str, np.ndarray]:
    return {name: np.asarray(value) for name, value in point.items()}


def first_values(make: Callable[[], Any], interest: Sequence[str] = ()) -> dict[str, Any]:
    """The seconds, counted from the text, at which the model, its information and then b each have a value."""
    information(Model(logpdf="log(3*c) - 3*c*z", support={"z": "(0, oo)"}, params={"c": "(0, oo)"}))(c=1)
    start = time.process_time()
    model = make()
    result: dict[str, Any] = {"parameters": len(model.params), "model": time.process_time() - start}
    names, point = list(interest) or list(model.params)[:1], point_of(model)
    for key, derive in (("information", lambda: information(model)), ("b", lambda: bartlett(model, names))):
        try:
            formula = derive()
            holds = formula.domain.holds(as_arrays(point))
            result[f"{key} value"] = formula(point if holds else formula.domain.generic[0])
            result[key], result[f"{key} form"] = time.process_time() - start, formula.closed_form
        except lw.LawleyError as error:
            result[key] = type(error).__name__
    unit = 1 if sys.platform == "darwin" else 1024
    return result | {"megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6}


def with_sympy(name: str) -> dict[str, Any] | str:
    """The information as minus the mean Hessian, with every sign that the ranges give declared to SymPy."""
    model = Model.load(name)
    density, point = model.density, point_of(model)
    ((variable, extent),) = density.variables.items()
    signed = {
        symbol: sympy.Symbol(symbol.name, **{"positive" if span.low.is_nonnegative else "real": True})
        for symbol, span in (density.params | density.variables).items()
    }
    if extent.integer:
        signed[variable] = sympy.Symbol(variable.name, integer=True, nonnegative=True)
    c, z = sympy.symbols("c z", positive=True)
    sympy.integrate(z * sympy.exp(-3 * c * z), (z, 0, sympy.oo))
    start = time.process_time()
    logpdf, params = density.logpdf.xreplace(signed), [signed[symbol] for symbol in density.params]
    # SymPy does better with powers and gamma functions than with the exponential of a log density.
    terms = sympy.Add.make_args(sympy.expand_log(logpdf.replace(sympy.loggamma, lambda z: sympy.log(sympy.gamma(z)))))
    pdf = sympy.Mul(*(sympy.powdenest(sympy.exp(term)) for term in terms))
    total, matrix = sympy.summation if extent.integer else sympy.integrate, np.empty((len(params), len(params)))
    for r, s in combinations_with_replacement(range(len(params)), 2):
        entry = total(-logpdf.diff(params[r], params[s]) * pdf, (signed[variable], extent.low, extent.high))
        entry = entry.subs({symbol: point[symbol.name] for symbol in params})
        if entry.has(sympy.Integral, sympy.Sum):
            return "left unevaluated"
        matrix[r, s] = matrix[s, r] = complex(entry).real
    return {"information": time.process_time() - start, "information value": matrix}


def two_groups() -> Any:
    def group(g: int) -> str:
        u, v = f"(x{g} - m{g})/s{g}", f"(y{g} - n{g})/t{g}"
        square = f"(({u})^2 - 2*r{g}*({u})*({v}) + ({v})^2)"
        return f"-log(2*pi*s{g}*t{g}) - log(1 - r{g}^2)/2 - {square}/(2*(1 - r{g}^2))"

    ranges = {"m": "(-oo, oo)", "n": "(-oo, oo)", "s": "(0, oo)", "t": "(0, oo)", "r": "(-1, 1)"}
    return Model(
        logpdf=f"{group(1)} {group(2)}",
        support=dict.fromkeys(("x1", "y1", "x2", "y2"), "(-oo, oo)"),
        params={f"{name}{g}": extent for g in (1, 2) for name, extent in ranges.items()},
    )


def cold(arguments: Sequence[str], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def table(title: str, head: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(head)} |\n|{'---|' * len(head)}")
    for row in rows:
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)


def timing_row(name: str, result: dict[str, Any] | str) -> list[Any]:
    if isinstance(result, str):
        return [name, "", result, "", "", ""]
    form = {True: "yes", False: "no", None: ""}[result.get("b form", result.get("information form"))]
    return [name, result["parameters"], result["model"], result["information"], result["b"], form]


def comparison_row(name: str, ours: dict[str, Any], timeout: float) -> list[Any]:
    theirs = isolated(with_sympy, name, timeout=timeout)
    if isinstance(theirs, str):
        return [name, ours["information"], theirs, ""]
    agree = np.allclose(theirs["information value"], ours["information value"], rtol=1e-8, atol=1e-10)
    return [name, ours["information"], theirs["information"], "yes" if agree else "no"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", nargs="+", choices=catalog_names(), default=catalog_names(), metavar="NAME")
    parser.add_argument("--timeout", type=float, default=20, help="seconds allowed to SymPy for one model")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each command")
    options = parser.parse_args()
    print(f"Python {platform.python_version()}, SymPy {sympy.__version__}, {platform.system()} {platform.machine()}.")

    ours = {name: isolated(first_values, lambda n=name: Model.load(n), timeout=LONGEST) for name in options.models}
    head = ["Model", "Parameters", "Checked", "Information", "Then b", "Closed form"]
    title = "Seconds from the text to each first value; b is for the first parameter"
    table(title, head, (timing_row(name, result) for name, result in ours.items()))

    shared = [name for name in FOR_SYMPY if isinstance(ours.get(name), dict)]
    rows = (comparison_row(name, ours[name], options.timeout) for name in shared)
    table("Seconds to the information's first value", ["Model", "lawley", "SymPy", "Values agree"], rows)

    large = isolated(first_values, two_groups, ["r1", "r2"], timeout=LONGEST)
    memory = "" if isinstance(large, str) else round(large["megabytes"])
    row = [*timing_row("two bivariate normal groups", large), memory]
    table("Ten parameters; b is for both correlations", [*head, "Peak MB"], [row])

    commands = {
        "python -c 'import sympy'": ["-c", "import sympy"],
        "lawley --help": ["-m", "lawley", "--help"],
        "lawley derive normal": ["-m", "lawley", "derive", "normal"],
    }
    rows = ([f"`{text}`", cold(arguments, options.repeats)] for text, arguments in commands.items())
    table("From a cold start", ["Command", "Seconds"], rows)


if __name__ == "__main__":
    main()

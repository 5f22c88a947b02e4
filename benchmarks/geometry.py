"""Time orthogonal parameters, curved families, adjusted profiles and invariance on the catalog. Prints Markdown.

    python benchmarks/geometry.py [--timeout 3]

Each call gets a freshly loaded model, and its time includes the printout. Times are CPU seconds, refusals included.
SymPy is handed the equations that we derived, and is stopped at the timeout: `dsolve` gets those for orthogonal
parameters, and `solve` the score equations of the constrained fit. Its answers are counted, not checked.
"""

import argparse
import platform
import signal
import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any, NamedTuple

import sympy

import lawley as lw
from lawley.derive.profile.likelihood import Likelihood
from lawley.model.files import catalog_names
from lawley.program.symbolic import to_sympy


class Timing(NamedTuple):
    seconds: float
    case: str
    solved: bool


class Expired(BaseException):
    """Not an Exception, so that SymPy does not catch it."""


def cases(each_parameter: bool) -> Iterator[tuple[str, lw.Model, str]]:
    for name in catalog_names():
        params = list(lw.Model.load(name).params)
        for interest in (params if len(params) > 1 else []) if each_parameter else [""]:
            yield name + f" ({interest})" * each_parameter, lw.Model.load(name), interest


def ours(call: Callable[[lw.Model, str], Any], each_parameter: bool) -> Iterator[Timing]:
    for case, model, interest in cases(each_parameter):
        start = time.process_time()
        try:
            result = call(model, interest)
            solved = bool(repr(result)) and getattr(result, "nuisance", True) is not None
        except lw.LawleyError:
            solved = False
        yield Timing(time.process_time() - start, case, solved)


def by_dsolve(model: lw.Model, interest: str) -> Callable[[], bool] | None:
    result = lw.orthogonalize(model, interest)
    if not result.slope.closed_form:
        return None
    equations = result.equations if len(result.equations) > 1 else result.equations[0]
    return lambda: not sympy.Tuple(*sympy.flatten([sympy.dsolve(equations)])).has(sympy.Integral, sympy.Order)


def by_solve(model: lw.Model, interest: str) -> Callable[[], bool] | None:
    likelihood, nuisance = Likelihood(model), [name for name in model.params if name != interest]
    if any(likelihood.field.holding(statistic, *nuisance) for statistic in likelihood.statistics.values()):
        return None
    scores = to_sympy([likelihood.law.write(likelihood.field.diff(likelihood.value, name)) for name in nuisance])
    return lambda: bool(sympy.solve(scores, sympy.symbols(nuisance), dict=True))


def theirs(prepare: Callable[[lw.Model, str], Callable[[], bool] | None], timeout: float) -> Iterator[Timing]:
    def expire(*_: Any) -> None:
        raise Expired

    signal.signal(signal.SIGPROF, expire)
    for case, model, interest in cases(each_parameter=True):
        if call := prepare(model, interest):
            start = time.process_time()
            try:
                signal.setitimer(signal.ITIMER_PROF, timeout, 0.1)  # again and again, since a callback may swallow it
                solved = call()
            except (Expired, Exception):
                solved = False
            signal.setitimer(signal.ITIMER_PROF, 0)
            yield Timing(time.process_time() - start, case, solved)


def row(name: str, timings: Iterator[Timing]) -> None:
    found = list(timings)
    solved, slowest = [timing.seconds for timing in found if timing.solved], max(found)
    cells = [name, len(found), len(solved), f"{median(solved):.3f}", f"{slowest.seconds:.2f}, {slowest.case}"]
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--timeout", type=float, default=3, help="CPU seconds that SymPy gets for one case")
    timeout = parser.parse_args().timeout
    print(f"Python {platform.python_version()}, SymPy {sympy.__version__}, {platform.machine()}\n")
    print("| Call | Cases | Solved | Median of those (s) | Slowest of all (s) |\n|---|---|---|---|---|")
    repr(lw.adjusted_profile(lw.Model.load("gamma"), "a", "cox-reid"))  # imports are not derivation time
    row("`orthogonalize`", ours(lw.orthogonalize, True))
    row("SymPy `dsolve`", theirs(by_dsolve, timeout))
    row("`curved_family`", ours(lambda model, _: lw.curved_family(model), False))
    row("`curvature`", ours(lambda model, _: lw.curvature(model), False))
    row("`adjusted_profile`, Cox-Reid", ours(lambda model, psi: lw.adjusted_profile(model, psi, "cox-reid"), True))
    row("`adjusted_profile`, modified", ours(lambda model, psi: lw.adjusted_profile(model, psi, "modified"), True))
    row("SymPy `solve`, the fit alone", theirs(by_solve, timeout))
    row("`invariance`", ours(lambda model, _: lw.invariance(model), False))


if __name__ == "__main__":
    main()

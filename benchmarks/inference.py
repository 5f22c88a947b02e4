"""CPU time of fits, tests and intervals, beside SciPy and statsmodels. Usage: python benchmarks/inference.py"""

import resource
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from statsmodels.othermod.betareg import BetaModel
from threadpoolctl import threadpool_limits

import lawley as lw

HOURS = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]
rng = np.random.default_rng(0)


def milliseconds(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def report(label: str, ours: Callable[[], Any], peer: Callable[[], Any] | None = None) -> None:
    first, *later = (milliseconds(ours) for _ in range(4))
    other = f", peer {min(milliseconds(peer) for _ in range(3)):.0f} ms" if peer else ""
    print(f"{label}: first {first:.0f} ms, then {min(later):.0f} ms{other}")


def beta_regression(rows: int, covariates: int) -> tuple[dict[str, np.ndarray], str, np.ndarray]:
    design = rng.standard_normal((rows, covariates))
    mean = 1 / (1 + np.exp(-0.15 * design[:, 1:].sum(axis=1)))
    table = {f"z{place}": column for place, column in enumerate(design.T)}
    formula = "logit(mu) ~ " + " + ".join(table)
    return table | {"x": rng.beta(30 * mean, 30 * (1 - mean))}, formula, np.column_stack([np.ones(rows), design])


def main() -> None:
    gamma, weibull, beta, logistic = map(
        lw.Model.load, ("gamma_mean_shape", "weibull", "beta_mean_precision", "logistic")
    )
    lw.fit(lw.Model.load("normal"), {"x": HOURS, "z": range(12)}, formulas="mu ~ z")  # pays for the imports
    report("gamma fit and r* interval, 12 rows", lambda: lw.fit(gamma, HOURS).interval("mu"))
    report("the same with integrated covariances (logistic)", lambda: lw.fit(logistic, HOURS).interval("mu"))
    x = 3 * rng.weibull(1.7, 10**5)
    report("Weibull fit, 1e5 rows", lambda: lw.fit(weibull, x), lambda: stats.weibull_min.fit(x, floc=0))
    table, formula, design = beta_regression(10**4, 10)
    report(
        "beta regression, 1e4 rows, 12 coefficients",
        lambda: lw.fit(beta, table, formulas=formula),
        lambda: BetaModel(table["x"], design).fit(disp=0),
    )
    table, formula, _ = beta_regression(10**5, 18)
    report(
        "fit, Bartlett factor and r*, 1e5 rows, 20 coefficients",
        lambda: lw.fit(beta, table, formulas=formula).test({"mu.z0": 0}),
    )
    print(f"peak memory of this process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

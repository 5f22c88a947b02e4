"""The QQ plot of simulated test statistics against chi-squared."""

from typing import Any

import numpy as np
from scipy.special import betaincinv, chdtri

from lawley.inference.study import TEST_NAMES, Simulation
from lawley.plots.axes import axes, literal

STYLES = {"wald": ":", "lr": "-.", "bartlett": "--", "rstar": "-"}  # which stay apart in black and white
TAIL = 10  # samples; the quantiles beyond are too noisy to read


def plot_quantiles(study: Simulation, n: int, ax: Any) -> Any:
    ax, draws = axes(ax), study.draws
    right = chdtri(study.df, min(TAIL / draws, 0.04))
    # The k-th largest of so many uniform tail areas is beta.
    ranks = np.unique(np.geomspace(1, draws, 300).round())
    low, high = (chdtri(study.df, betaincinv(ranks, draws + 1 - ranks, share)) for share in (0.975, 0.025))
    middle = chdtri(study.df, (ranks - 0.5) / draws)
    ax.fill_between(middle, low, high, color="0.88", linewidth=0, label="95% pointwise band")
    ax.axline((0, 0), slope=1, color="0.3", linewidth=0.7)
    for test, statistics in study.statistics[n].items():
        if len(found := np.sort(statistics[~np.isnan(statistics)])[::-1]):
            expected = chdtri(study.df, (np.arange(len(found)) + 0.5) / len(found))
            label = TEST_NAMES[test] + f" ({draws - len(found)} failed)" * (len(found) < draws)
            ax.plot(expected, found, STYLES[test], linewidth=1.6, label=label)
    null = ", ".join(f"{name} = {value:.6g}" for name, value in study.null.items())
    ax.set(xlim=(0, right), ylim=(0, 1.7 * right), title=literal(f"{study.model}: {null}, n = {n}"))
    ax.set(xlabel=f"quantile of chi-squared, {study.df} df", ylabel="quantile of the statistic")
    ax.legend(frameon=False, loc="upper left")
    return ax

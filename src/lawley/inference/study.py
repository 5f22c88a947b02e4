"""The result of a simulation: each test's true size, and each estimator's bias and error, with Monte Carlo errors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtri

from lawley.errors import DomainError
from lawley.inference.printout import Printout, latex_text

TEST_NAMES = {"wald": "Wald", "lr": "likelihood ratio", "bartlett": "Bartlett", "rstar": "r*"}
ESTIMATOR_NAMES = {"ml": "ML", "bias-corrected": "bias-corrected", "firth": "Firth"}


@dataclass(frozen=True)
class Size:
    """The share of rejections among the samples that have this test; the other `failed` samples have none."""

    n: int
    test: str
    level: float
    size: float
    size_se: float
    failed: int


@dataclass(frozen=True)
class Accuracy:
    """Over the samples that have this estimate. Each `_se` is a Monte Carlo standard error."""

    n: int
    coefficient: str
    estimator: str
    truth: float
    bias: float
    bias_se: float
    rmse: float
    rmse_se: float
    failed: int


@dataclass(frozen=True, repr=False, eq=False)
class Simulation:
    """`statistics[n][test]` has each sample's statistic on the chi-squared scale, and `estimates[n][estimator]` a row
    of coefficients for each sample. They are NaN where there is none."""

    model: str
    truth: dict[str, float]
    null: dict[str, float]
    draws: int
    seed: int
    levels: tuple[float, ...]
    statistics: dict[int, dict[str, np.ndarray]]
    estimates: dict[int, dict[str, np.ndarray]]
    notes: tuple[str, ...] = ()

    @property
    def df(self) -> int:
        return len(self.null)

    @property
    def failed(self) -> dict[int, int]:
        """At each sample size, the number of samples that could not be fitted, freely or under the null."""
        return {n: int(np.isnan(tests["lr"]).sum()) for n, tests in self.statistics.items()}

    def sample_size(self, n: int | None = None) -> int:
        """The one that is asked for, which may be left out if only one was simulated."""
        if n is None and len(self.statistics) == 1:
            return next(iter(self.statistics))
        return _chosen("n", n, self.statistics)

    def size(self, test: str, level: float = 0.05, n: int | None = None) -> Size:
        """The true size of "wald", "lr", "bartlett" or "rstar" at any level."""
        check_levels([level])
        tests = self.statistics[n := self.sample_size(n)]
        values = tests[_chosen("The test", test, tests)]
        rejected = values[~np.isnan(values)] > chdtri(self.df, level)
        share = float(rejected.mean()) if len(rejected) else np.nan
        # A size seen as 0 is not known exactly, so it gets the error of a single rejection.
        count = max(len(rejected), 2)
        inner = np.clip(share, 1 / count, 1 - 1 / count)
        error = float(np.sqrt(inner * (1 - inner) / count))
        return Size(n, test, level, share, error, self.draws - len(rejected))

    def accuracy(self, coefficient: str, estimator: str = "ml", n: int | None = None) -> Accuracy:
        """The bias and root mean squared error of "ml", "bias-corrected" or "firth"."""
        found = self.estimates[n := self.sample_size(n)]
        truth = self.truth[_chosen("The coefficient", coefficient, self.truth)]
        values = found[_chosen("The estimator", estimator, found)][:, list(self.truth).index(coefficient)]
        errors = values[~np.isnan(values)] - truth
        bias = bias_se = rmse = rmse_se = np.nan
        if len(errors) > 1:
            root, rmse = np.sqrt(len(errors)), float(np.sqrt(np.mean(errors**2)))
            bias, bias_se = float(errors.mean()), float(errors.std(ddof=1) / root)
            rmse_se = float(((errors / rmse) ** 2).std(ddof=1) / root * rmse / 2) if rmse else 0.0
        return Accuracy(n, coefficient, estimator, truth, bias, bias_se, rmse, rmse_se, self.draws - len(errors))

    @cached_property
    def sizes(self) -> tuple[Size, ...]:
        """Records that `pandas.DataFrame` takes as they are."""
        return tuple(
            self.size(test, level, n) for n, tests in self.statistics.items() for test in tests for level in self.levels
        )

    @cached_property
    def accuracies(self) -> tuple[Accuracy, ...]:
        return tuple(
            self.accuracy(name, method, n)
            for n, found in self.estimates.items()
            for name in self.truth
            for method in found
        )

    def tables(self) -> list[Printout]:
        """The sizes and, if any estimator was asked for, the accuracies."""
        null, truth = (", ".join(f"{k} = {v:.6g}" for k, v in each.items()) for each in (self.null, self.truth))
        source = f"{self.model} at {truth}; {self.draws} samples{' of each size' * (len(self.statistics) > 1)}, "
        source += f"seed {self.seed}"
        sizes = [("test", "n", *(f"{100 * level:g}%" for level in self.levels), "failed")]
        for n, tests in self.statistics.items():
            for test in tests:
                found = [self.size(test, level, n) for level in self.levels]
                cells = [_with_error(100 * each.size, 100 * each.size_se, 1 + (self.draws >= 5000)) for each in found]
                sizes.append((TEST_NAMES[test], str(n), *cells, str(found[0].failed)))
        heading = [f"True size in percent of the tests of {null} (Monte Carlo standard error)", source]
        accuracies = [("estimator", "of", "n", "bias", "RMSE", "failed")] + [
            (
                *(ESTIMATOR_NAMES[each.estimator], each.coefficient, str(each.n)),
                *(_with_error(each.bias, each.bias_se), _with_error(each.rmse, each.rmse_se), str(each.failed)),
            )
            for each in self.accuracies
        ]
        notes = [*self._unsteady()]
        second = Printout(["Bias and root mean squared error (Monte Carlo standard error)", source], accuracies, notes)
        return [Printout(heading, sizes, self.notes), *[second] * bool(self.accuracies)]

    def _unsteady(self) -> list[str]:
        notes = []
        if any(each.failed for each in self.accuracies):
            notes.append("Each row is over the samples that have its estimate, which are not a random part of them.")
        wild = {each.coefficient: None for each in self.accuracies if each.rmse_se > each.rmse * self._limit(each)}
        if wild:
            notes.append(
                f"A few samples make up most of the squared error of {', '.join(wild)}. Its moments may be infinite, "
                "and then neither these figures nor their errors settle as the draws grow."
            )
        return notes

    def _limit(self, accuracy: Accuracy) -> float:
        """A relative error of 1/4 is what four equal outliers alone would give, whatever the number of draws."""
        return max(0.2, 3 / np.sqrt(max(self.draws - accuracy.failed, 1)))

    def latex(self) -> str:
        """The tables, for a document that loads booktabs."""
        return "\n\n".join(map(_latex, self.tables()))

    def plot(self, ax: Any = None, *, n: int | None = None) -> Any:
        """The statistics' quantiles against chi-squared, by default at the least n. Returns the matplotlib Axes."""
        from lawley.plots.quantiles import plot_quantiles

        return plot_quantiles(self, self.sample_size(min(self.statistics) if n is None else n), ax)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.tables()))

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in self.tables())


def check_levels(levels: Sequence[Any]) -> None:
    if not levels or not all(isinstance(level, float | np.floating) and 0 < level < 1 for level in levels):
        raise DomainError(f"A test's level must be between 0 and 1, such as 0.05, not {levels!r:.60}.")


def _chosen(what: str, key: Any, options: Any) -> Any:
    if key not in (*options,):
        raise DomainError(f"{what} must be one of {', '.join(map(str, options))} in this simulation, not {key!r:.40}.")
    return key


def _with_error(value: float, error: float, decimals: int | None = None) -> str:
    """Both to the place of the error's second digit, unless `decimals` is given.

    >>> _with_error(0.31234, 0.0123), _with_error(-2.5e-9, 1.2e-10)
    ('0.312 (0.012)', '-2.50e-09 (1.2e-10)')
    """
    if not np.isfinite(value + error):
        return "-"
    if decimals is None:
        decimals = 1 - int(np.floor(np.log10(error))) if error else 3
    if not -3 <= decimals <= 7:
        digits = int(np.floor(np.log10(max(abs(value), error)))) + decimals
        return f"{value:.{digits}e} ({error:.1e})"
    return f"{round(value, decimals) + 0.0:.{max(decimals, 0)}f} ({round(error, decimals):.{max(decimals, 0)}f})"


def _latex(table: Printout) -> str:
    def cell(text: str) -> str:
        if text == "r*":
            return "$r^*$"
        return "$-$" + text[1:] if text[:1] == "-" and text[1:2].isdigit() else latex_text(text)

    header, *rows = (" & ".join(map(cell, row)) + r" \\" for row in table.rows)
    caption = latex_text(" ".join([f"{table.heading[0]}: {table.heading[1]}.", *table.notes]))
    opening = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
    opening.append(rf"\begin{{tabular}}{{l{'r' * (len(table.rows[0]) - 1)}}}")
    return "\n".join(
        [*opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    )

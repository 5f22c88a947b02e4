"""The likelihood ratio test of some restrictions, with its higher-order corrections."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import chdtrc

from lawley.errors import ConvergenceError, DomainError, LawleyError, NonRegularError
from lawley.formula.domain import exact_value
from lawley.inference.expected import bartlett_factor
from lawley.inference.likelihood import NO_TIMES, Likelihood
from lawley.inference.maximum import Maximum, maximize
from lawley.inference.printout import Printed, Printout, figure, probability
from lawley.inference.restriction import Constrained, Restriction, Surfaces
from lawley.inference.roots import Roots, likelihood_ratio, wald_statistic

MOST_FAILED = 0.02  # of simulated fits; the failures are not a random part of the samples
WILDEST = 3  # beyond this factor, the term of order 1/n is no longer a small correction
_LATTICE = (
    "The data are on a lattice, so only the mean of W is corrected: its distribution need not come closer to "
    "chi-squared. r* has no continuity correction, and approximates a mid-p-value."
)


@dataclass(frozen=True, repr=False)
class Test(Printed):
    """A statistic that does not apply is None, and `notes` say why. P-values are two-sided.

    `pvalue` is that of `method`, the most accurate of `pvalues`. `bartlett_error` is a simulated factor's Monte Carlo
    standard error, and `null_params` the estimates under the null.
    """

    __test__ = False

    null: dict[str, float]
    estimates: dict[str, float]
    null_params: dict[str, float]
    df: int
    wald: float
    lr: float
    bartlett_factor: float | None = None
    bartlett_error: float | None = None
    r: float | None = None
    rstar: float | None = None
    notes: tuple[str, ...] = ()

    @property
    def lr_bartlett(self) -> float | None:
        usable = self.bartlett_factor is not None and self.bartlett_factor > 0
        return self.lr / self.bartlett_factor if usable and self.bartlett_factor else None

    @property
    def pvalues(self) -> dict[str, float]:
        """From the least accurate to the most."""
        squared = None if self.rstar is None else self.rstar**2
        statistics = {"wald": self.wald, "lr": self.lr, "bartlett": self.lr_bartlett, "rstar": squared}
        return {name: float(chdtrc(self.df, value)) for name, value in statistics.items() if value is not None}

    @property
    def method(self) -> str:
        return list(self.pvalues)[-1]

    @property
    def pvalue(self) -> float:
        return self.pvalues[self.method]

    def summary(self) -> Printout:
        null = ", ".join(f"{name} = {value:.10g}" for name, value in self.null.items())
        found = ", ".join(figure(value) for value in self.estimates.values())
        heading = [f"Test of {null} (estimate{'s' * (self.df > 1)} {found}; {self.df} df)"]
        lines = [
            ("Wald", self.wald, "wald"),
            ("Likelihood ratio W", self.lr, "lr"),
            (f"Bartlett W/{figure(self.bartlett_factor)}", self.lr_bartlett, "bartlett"),
            ("Signed root r", self.r, "lr"),
            ("Skovgaard's r*", self.rstar, "rstar"),
        ]
        pvalues = self.pvalues
        rows = [
            (label, figure(value), probability(pvalues[key]), "<- pvalue" * (key == self.method and label[-2:] != " r"))
            for label, value, key in lines
            if value is not None
        ]
        return Printout(heading, [("", "statistic", "p-value", ""), *rows], self.notes)


def read_null(null: Any, likelihood: Likelihood) -> tuple[Restriction, np.ndarray]:
    if not isinstance(null, Mapping) or not null:
        raise DomainError(f"A null hypothesis maps parameters to values, as in {{'mu': 0}}. This is {null!r:.40}.")
    values = [float(exact_value(value, (), f"the null value of {key}")) for key, value in null.items()]
    return Restriction.read(list(null), likelihood), np.array(values)


def run_test(
    likelihood: Likelihood,
    top: Maximum,
    null: Any,
    bartlett: str | None = "lawley",
    rstar: bool = True,
    draws: int = 2000,
    seed: Any = 0,
    search: bool = False,
) -> Test:
    """With `search`, the null fit is also sought from other starts than the estimate."""
    if bartlett not in ("lawley", "simulation", None):
        raise DomainError(f"bartlett must be 'lawley', 'simulation' or None, not {bartlett!r:.40}.")
    likelihood = likelihood.unrolled(top.point)
    restriction, stated = read_null(null, likelihood)
    surfaces = Surfaces(likelihood, restriction, top)
    values = surfaces.nearest(stated)
    found, single = (surfaces.searched if search else surfaces.at)(values), len(restriction) == 1
    notes: list[str] = []
    factor = error = star = None
    if bartlett == "simulation":
        factor, error, failed = _simulated_factor(likelihood, restriction, found, draws, seed)
        notes.append(
            f"The Bartlett factor is the mean of W/df in {draws - failed} samples from the null fit, with a Monte "
            f"Carlo error of {error:.2g}.{f' Another {failed} could not be fitted.' * bool(failed)}"
        )
    elif not found.regular:
        notes.append(
            "Under the null, the likelihood is highest as another parameter goes to an end of its range. W uses that "
            "limit, and no correction applies."
        )
    elif likelihood.lacks_times:
        notes.append(f"These results are of first order only: {NO_TIMES}.")
    elif bartlett:
        try:
            factor = bartlett_factor(likelihood, restriction, found)
        except LawleyError as reason:
            notes.append(f"There is no Bartlett correction. {reason}")
        if factor is not None and factor <= 0:
            notes.append(
                f"The Bartlett factor, {factor:.4g}, is not positive and is not used: the sample is too small for the "
                "expansion at this null. bartlett='simulation' estimates the factor directly."
            )
        elif factor is not None and not 1 / WILDEST < factor < WILDEST:
            notes.append(
                "The Bartlett factor is so far from 1 that W is unlike chi-squared, corrected or not: the null is very "
                "far from the data, or there are too many parameters for the rows. Check the test by simulation."
            )
    roots = Roots(surfaces, across_poles=True)
    if single and rstar and found.regular and not likelihood.lacks_times:
        try:
            star = roots.rstar(values[0])
        except LawleyError as reason:
            notes.append(f"There is no r*. {reason}")
    if likelihood.is_lattice and (factor is not None or star is not None):
        notes.append(_LATTICE if star is not None else _LATTICE.partition(" r*")[0])
    design = likelihood.design
    return Test(
        null=dict(zip(restriction.labels, stated.tolist(), strict=True)),
        estimates=dict(zip(restriction.labels, surfaces.estimate.tolist(), strict=True)),
        null_params=dict(zip(design.names, design.coefficients(design.wrapped(found.point)).tolist(), strict=True)),
        df=len(restriction),
        wald=wald_statistic(surfaces, values),
        lr=likelihood_ratio(surfaces, found),
        bartlett_factor=factor,
        bartlett_error=error,
        r=roots.r(values[0]) if single else None,
        rstar=star,
        notes=tuple(notes),
    )


def _simulated_factor(
    likelihood: Likelihood, restriction: Restriction, null: Constrained, draws: int, seed: Any
) -> tuple[float, float, int]:
    """The mean of W/q under the null fit, its standard error, and the number of failed fits."""
    if not isinstance(draws, Integral) or draws < 20:
        raise DomainError(f"draws must be a whole number from 20 up, not {draws!r:.40}.")
    generator, ratios = np.random.default_rng(seed), []
    for drawn in range(1, draws + 1):
        sample = likelihood.simulate(null.point, generator)
        try:
            surfaces = Surfaces(sample, restriction, maximize(sample, null.point))
            ratios.append(likelihood_ratio(surfaces, surfaces.at(null.values)) / len(restriction))
        except (ConvergenceError, NonRegularError):
            if drawn - len(ratios) > MOST_FAILED * draws:
                raise ConvergenceError(
                    f"{drawn - len(ratios)} of the first {drawn} samples from the null fit have no estimate, so the "
                    "mean of W over the others would be biased. Use bartlett='lawley'."
                ) from None
    return float(np.mean(ratios)), float(np.std(ratios, ddof=1) / np.sqrt(len(ratios))), draws - len(ratios)

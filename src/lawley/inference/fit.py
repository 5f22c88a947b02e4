"""Fitting a model to data, and what can be asked of the fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lawley.algebra.dense import scaled_inv
from lawley.derive.assembly import parameters, remembered
from lawley.errors import ConvergenceError, DataError, DomainError, ModelError, NonRegularError
from lawley.expectation.regularity import check_smooth
from lawley.formula.domain import as_array, by_name, suggestion
from lawley.inference import bayes
from lawley.inference.design import Design, constant_block, regression_block
from lawley.inference.expected import Cumulants, check_information, first_order_bias
from lawley.inference.failures import USE_FIRTH
from lawley.inference.firth import firth
from lawley.inference.formulas import read_formula
from lawley.inference.hypothesis import Test, read_null, run_test
from lawley.inference.interval import confidence_interval
from lawley.inference.likelihood import NO_TIMES, Likelihood
from lawley.inference.maximum import Maximum, constant_starts, maximize
from lawley.inference.observations import EVENT, read_data
from lawley.inference.printout import Printed, Printout, figure
from lawley.inference.profile import Profile
from lawley.inference.restriction import Constrained, Restriction, Surfaces
from lawley.inference.threads import one_thread
from lawley.model.model import Model

if TYPE_CHECKING:
    from lawley.inference.study import Simulation

METHODS = {"ml": "maximum likelihood", "bias-corrected": "bias-corrected maximum likelihood", "firth": "Firth's method"}


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Printed):
    """`params`, `se` and `covariance` follow the order of the model's parameters, and `loglik` is at `params`.

    `point` is the estimate in the coordinates of `likelihood`.
    """

    likelihood: Likelihood
    method: str
    point: np.ndarray
    loglik: float
    covariance: np.ndarray
    notes: tuple[str, ...] = ()
    _top: Maximum | str = field(default="")

    @property
    def model(self) -> Model:
        return self.likelihood.model

    @property
    def n(self) -> int:
        return self.likelihood.design.rows

    @cached_property
    def params(self) -> dict[str, float]:
        return self._named(self.likelihood.design.coefficients(self.point))

    @cached_property
    def se(self) -> dict[str, float]:
        """From the observed information."""
        return self._named(np.sqrt(self.covariance.diagonal()))

    @property
    def aic(self) -> float:
        return 2 * len(self.point) - 2 * self.top.loglik

    @property
    def fitted(self) -> dict[str, np.ndarray]:
        """Each of the model's parameters in each row."""
        values = self.likelihood.parameters(self.point)
        return {name: np.broadcast_to(values[name], self.n).copy() for name in self.model.params}

    @property
    def top(self) -> Maximum:
        """The likelihood's maximum, on which tests, intervals and profiles rest whatever the method."""
        if isinstance(self._top, str):
            raise NonRegularError(f"This needs a regular maximum of the likelihood. {self._top}")
        return self._top

    def _named(self, values: np.ndarray) -> dict[str, float]:
        return dict(zip(self.likelihood.design.names, values.tolist(), strict=True))

    @one_thread()
    def test(
        self,
        null: Mapping[Any, Any],
        *,
        bartlett: str | None = "lawley",
        rstar: bool = True,
        draws: int = 2000,
        seed: Any = 0,
    ) -> Test:
        """Test that each key, a coefficient or a smooth function of them, has its value.

        With bartlett="simulation" the factor is the mean of W/df in `draws` samples from the null fit. bartlett=None
        and rstar=False leave a correction out.
        """
        return run_test(self.likelihood, self.top, null, bartlett, rstar, draws, seed, search=True)

    @one_thread()
    def interval(self, of: Any, level: float = 0.95, method: str | None = None) -> tuple[float, float]:
        """The values that the test "rstar", "bartlett", "lr" or "wald" does not reject.

        The default is "rstar", or "lr" where the censoring times are not known or the support moves, since r* does
        not exist there. An end that the test never reaches is the end of the parameter's range. An angle's
        interval is an arc, which may pass an end of the range.
        """
        return confidence_interval(self.surfaces(of), level, self.interval_method if method is None else method)

    @property
    def interval_method(self) -> str:
        """The method that `interval` uses by default."""
        return "lr" if self.likelihood.lacks_times or self.model.law.support_moves else "rstar"

    def profile(self, of: Any, adjustment: str | None = None, *, prior: Any = None) -> Profile:
        """The profile log likelihood: plain, "cox-reid", "modified", or "integrated" over the others' `prior`."""
        return bayes.profile(self.surfaces(of, unroll=prior is None and adjustment != "integrated"), adjustment, prior)

    def evidence(self, prior: Any) -> bayes.Evidence:
        """The marginal likelihood. `prior` is a joint density, or maps each coefficient to a density or a Model."""
        return bayes.evidence(self.likelihood, self.point, prior)

    def posterior_mean(self, g: Any, prior: Any) -> bayes.PosteriorMean:
        """The posterior mean of a smooth function of the coefficients, with `prior` as for `evidence`."""
        return bayes.posterior_mean(self.likelihood, self.point, g, prior)

    def calibrate(
        self, null: Mapping[Any, Any], *, draws: int = 2000, seed: int | None = 0, **options: Any
    ) -> Simulation:
        """Each test's true size in samples from the null fit. The options are `simulate`'s, from `levels` on."""
        from lawley.inference.simulation import calibrate

        return calibrate(self, null, draws, seed, **options)

    def surfaces(self, of: Any, unroll: bool = True) -> Surfaces:
        """The maxima of the likelihood with one function of the coefficients held at any value.

        With `unroll`, a parameter in which the likelihood is periodic may pass the ends of its range.
        """
        likelihood = self.likelihood.unrolled(self.top.point) if unroll else self.likelihood
        return Surfaces(likelihood, Restriction.read([of], likelihood), self.top)

    def constrained(self, null: Mapping[Any, Any]) -> Constrained:
        """The maximum of the likelihood under a null hypothesis."""
        restriction, values = read_null(null, self.likelihood)
        return Surfaces(self.likelihood, restriction, self.top).at(values)

    def summary(self) -> Printout:
        likelihood, data = self.likelihood, self.likelihood.data
        rows = f"{self.n} row{'s' * (self.n != 1)}"
        if EVENT in data.values:
            rows += f", {self.n - int(data.values[EVENT].sum())} censored"
        if data.dropped:
            rows += f"; {data.dropped} incomplete left out"
        heading = [f"{self.model.name or 'Model'}, fitted by {METHODS[self.method]} ({rows})"]
        heading += [f"  {block.formula}" for block in likelihood.design.blocks.values() if block.formula]
        heading.append(f"log likelihood {self.loglik:.4f}")
        table = [(name, figure(value, 6), figure(self.se[name], 4)) for name, value in self.params.items()]
        return Printout(heading, [("", "estimate", "std. error"), *table], self.notes)


@one_thread()
def fit(
    model: Model,
    data: Any,
    *,
    columns: Mapping[str, str] | None = None,
    formulas: Sequence[str] | str = (),
    method: str = "ml",
    event: Any = None,
    censoring: Any = None,
    missing: str = "raise",
    start: Mapping[Any, float] | None = None,
) -> Fit:
    """Fit a model by "ml", "bias-corrected" or "firth".

    `data` is a sequence, or a DataFrame or mapping with a column for each variable and known symbol; `columns` maps
    those names to other columns. Each formula lets a parameter vary by row: "log(mu) ~ dose + C(site)".
    For right-censored data, `event` is 1 for a failure and `censoring` is when each row was or would have been
    censored; each is a column's name or its values. missing="drop" leaves out incomplete rows. `start` is never
    needed, but chooses among several local maxima.

    >>> import lawley as lw
    >>> round(lw.fit(lw.Model.load("exponential"), [1, 2, 5]).params["lam"], 9)
    0.375
    """
    check_model(model, "fit")
    if method not in (*METHODS,):
        raise DomainError(f"The method must be one of {', '.join(METHODS)}, not {method!r:.40}.")
    regressions = {}
    for text in [formulas] if isinstance(formulas, str) else formulas or ():
        regression = read_formula(text, list(model.params))
        if regression.parameter in regressions:
            raise ModelError(f"{regression.parameter} has two formulas. Join their terms in one.")
        regressions[regression.parameter] = regression
    covariates = list(dict.fromkeys(name for regression in regressions.values() for name in regression.columns))
    observations, table = read_data(model, data, by_name(columns, {}), covariates, event, censoring, missing)
    blocks = {
        name: regression_block(regressions[name], table, observations.labels)
        if name in regressions
        else constant_block(name)
        for name in model.params
    }
    likelihood = Likelihood(model, Design(blocks, len(observations)), observations)
    return estimate(likelihood, method, None if start is None else _starting_point(likelihood, by_name(start, {})))


def check_model(model: Model, caller: str) -> None:
    """Refuse a model that cannot be fitted to any data."""
    if not isinstance(model, Model):
        raise ModelError(f"{caller} takes a Model, such as lw.Model.load('normal'), not {model!r:.60}.")
    parameters(model)
    if not model.law.is_smooth or any(extent.integer for extent in model.params.values()):
        remembered(model, ("smooth", 2), lambda: check_smooth(model.law, 2))


def _starting_point(likelihood: Likelihood, start: Mapping[str, Any]) -> np.ndarray:
    design = likelihood.design
    for name in start:
        if name not in design.names:
            raise DomainError(f"{name} in start is not a coefficient. {suggestion(name, design.names)}")
    found = dict.fromkeys(design.names, 0.0)
    if len(start) < len(found) and (guesses := [point for group in constant_starts(likelihood) for point in group]):
        found = dict(zip(design.names, design.coefficients(guesses[0]), strict=True))
    point = design.point([float(as_array(name, start.get(name, value))) for name, value in found.items()])
    if likelihood(point) == -np.inf:
        raise DomainError(
            "The likelihood is zero at start: a value is outside its range, or a row outside the support."
        )
    return point


def estimate(likelihood: Likelihood, method: str = "ml", start: np.ndarray | None = None) -> Fit:
    """The fit of a likelihood. For simulation, `start` is a point near the estimate, which saves the search."""
    design, notes = likelihood.design, []
    if method != "ml" and likelihood.lacks_times:
        raise DataError(f"method={method!r} cannot be used: {NO_TIMES}, or use method='ml'.")
    try:
        top = maximize(likelihood, start)
    except ConvergenceError as error:
        if method != "firth":
            raise
        starts = [point for group in constant_starts(likelihood) for point in group[:2]]
        reason = str(error).removesuffix(USE_FIRTH)
        return _adjusted(likelihood, method, firth(likelihood, starts), [reason], reason)
    if top.unbounded:
        notes.append("This is the highest local maximum found. Elsewhere the likelihood rises higher, with no maximum.")
    if likelihood.lacks_times:
        notes.append(f"Tests and intervals are of first order only: {NO_TIMES}.")
    covariance = scaled_inv(top.information)
    if method == "ml":
        try:
            if likelihood.model.law.support_moves:
                check_information(likelihood, top.point)
        except (NonRegularError, ConvergenceError) as error:
            notes.append(f"There are no standard errors or tests. {error}")
            return Fit(likelihood, method, top.point, float(top.loglik), covariance * np.nan, tuple(notes), str(error))
        covariance = design.basis @ covariance @ design.basis.T
        return Fit(likelihood, method, top.point, float(top.loglik), covariance, tuple(notes), top)
    corrected = top.point - first_order_bias(likelihood, top.point, np.sqrt(covariance.diagonal()))
    if method == "firth":
        return _adjusted(likelihood, method, firth(likelihood, [top.point, corrected]), notes, top)
    if likelihood(corrected) == -np.inf:
        raise DomainError(
            "Subtracting the first-order bias takes the estimate outside the parameters' ranges, or a row outside the "
            "support: the sample is too small for the correction. Try method='firth'."
        )
    return _adjusted(likelihood, method, corrected, notes, top)


def _adjusted(likelihood: Likelihood, method: str, point: np.ndarray, notes: list[str], top: Maximum | str) -> Fit:
    value, _, hessian = likelihood.derivatives(point)
    information, basis = -hessian, likelihood.design.basis
    try:
        np.linalg.cholesky(information)
    except np.linalg.LinAlgError:
        information = Cumulants(likelihood, point, 3).information
        notes = [*notes, "The observed information is not positive definite here, so the errors are from the expected."]
    return Fit(likelihood, method, point, float(value), basis @ scaled_inv(information) @ basis.T, tuple(notes), top)

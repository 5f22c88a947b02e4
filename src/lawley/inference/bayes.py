"""The evidence, posterior means and the integrated likelihood, by Laplace's expansion at the posterior's mode.

With h the log of likelihood times prior in d coordinates, H = -h'' at its peak, c_k the expansion's terms for g = 1 and
a_k those for g - g(peak),

    log evidence = h + d log(2 pi)/2 - log det(H)/2 + c_1 + [c_2 - c_1^2/2] + ...,
    E[g] = g(peak) + a_1 + [a_2 - a_1 c_1] + ....

Each result stops before the bracket, which is of order 1/n^2 and estimates its error. The mean of a positive g
is instead the ratio of two evidences, with g times the prior and with the prior, in which most of that error cancels.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from lawley.algebra.dense import scaled_inv
from lawley.derive.assembly import remembered
from lawley.derive.laplace.expansion import covariance, series
from lawley.errors import ConvergenceError, DomainError, NonRegularError
from lawley.expectation.regularity import check_smooth
from lawley.formula.domain import as_array
from lawley.inference.likelihood import Likelihood
from lawley.inference.maximum import MOST_SEARCHED, constant_starts
from lawley.inference.newton import Local
from lawley.inference.posterior import Posterior, Table
from lawley.inference.printout import Printed, Printout, figure
from lawley.inference.prior import centres, derivatives, logarithm, read_prior, read_smooth
from lawley.inference.profile import TITLES, Profile
from lawley.inference.restriction import Surfaces
from lawley.inference.ridges import NEGLIGIBLE, check_ridges
from lawley.inference.roots import log_determinant
from lawley.inference.threads import one_thread

MOST_COEFFICIENTS = 40
MOST_FOR_TERMS = (5, 2)  # coefficients, for the second and third terms, which need sixth and eighth derivatives
LARGEST_CORRECTION = 1.0
LARGEST_ERROR = 0.1  # in the log evidence; a mean is allowed twice this in posterior standard deviations
NOTICEABLE = 0.02  # posterior standard deviations; an error below this is allowed even if the terms shrink slowly
_NO_ERROR = "Further terms were not computed, so the error is not estimated. It is of order 1/n^2."


@dataclass(frozen=True, repr=False)
class Evidence(Printed):
    """`log` is `log_leading` + `correction`. `error` is the size of the terms that follow, not a bound."""

    log_leading: float
    correction: float
    error: float | None
    mode: dict[str, float]
    notes: tuple[str, ...] = ()

    @property
    def log(self) -> float:
        return self.log_leading + self.correction

    @property
    def value(self) -> float:
        if abs(self.log) > 708:
            raise DomainError(f"The evidence, exp({self.log:.6g}), is beyond the range of a float. Use its .log.")
        return float(np.exp(self.log))

    def __float__(self) -> float:
        return self.value

    def summary(self) -> Printout:
        rows = [("", "log evidence"), ("leading term", f"{self.log_leading:.5f}")]
        rows += [("correction", f"{self.correction:.5f}"), ("corrected", f"{self.log:.5f}")]
        if self.error is not None:
            rows.append(("estimated error", f"{self.error:.5f}"))
        return Printout(["Evidence by Laplace's method"], rows, self.notes)


@dataclass(frozen=True, repr=False)
class PosteriorMean(Printed):
    """`value` is `leading` + `correction`, with an estimated `error`. `sd` is to first order only."""

    of: str
    leading: float
    correction: float
    error: float | None
    sd: float
    notes: tuple[str, ...] = ()

    @property
    def value(self) -> float:
        return self.leading + self.correction

    def __float__(self) -> float:
        return self.value

    def summary(self) -> Printout:
        def small(term: float) -> str:
            return figure(term, 3) if abs(term) > 1e-9 * self.sd else "0"

        rows = [("", self.of), ("leading term", figure(self.leading, 6)), ("correction", small(self.correction))]
        rows.append(("posterior mean", figure(self.value, 6)))
        if self.error is not None:
            rows.append(("estimated error", small(self.error)))
        return Printout(["Posterior mean by Laplace's method"], rows, self.notes)


def _too_skew(what: str, correction: float, error: float | None) -> NonRegularError:
    following = f", and the terms after it come to {error:.2g}" if error else ""
    return NonRegularError(
        f"The correction to the {what} is {correction:.3g}{following}. The posterior is too far from normal for "
        "Laplace's method: integrate numerically, or by sampling."
    )


class _Expansion:
    """Laplace's series at a peak. `logs` are the terms of its log, as far past the correction as is affordable."""

    def __init__(self, posterior: Posterior, mode: Local, with_error: bool = True) -> None:
        likelihood, size = posterior.likelihood, len(posterior)
        self.last = 1
        if with_error and not likelihood.row.loglik.depth:
            self.last += sum(len(likelihood.design.names) <= most for most in MOST_FOR_TERMS)
        self.log_leading, self._terms = mode.value, [1.0] + [0.0] * self.last
        if size:
            self.log_leading += (size * np.log(2 * np.pi) - log_determinant(mode.curvature)[1]) / 2
            self._h = posterior.exponent(mode.at, 2 * self.last + 2)
            if not np.isfinite([*self._h.values()]).all():
                raise NonRegularError(
                    "The log posterior's higher derivatives are not finite at its mode, so there is no correction "
                    "term. Check that the prior is smooth there, and that the data's units are not extreme."
                )
            self._spread = covariance(self._h, size)[0]
            self._terms = series(self._h, {(): 1.0}, self._spread, self.last)
        orders = np.arange(self.last + 1)
        self.logs = self._divided(orders * self._terms) / orders[1:]  # (log c)' = c'/c
        self.correction, self.error = float(self.logs[0]), _error(self.logs)
        if not (abs(self.correction) <= LARGEST_CORRECTION and (self.error or 0) <= LARGEST_ERROR):
            raise _too_skew("log integral", self.correction, self.error)

    def mean(self, g: Table) -> np.ndarray:
        """The terms in 1/n, 1/n^2, ... of the mean of a function that is 0 at the peak."""
        return self._divided(series(self._h, g, self._spread, self.last))

    def _divided(self, numerator: Any) -> np.ndarray:
        quotient = np.zeros(self.last + 1)
        for k in range(1, self.last + 1):
            quotient[k] = numerator[k] - quotient[:k] @ self._terms[k:0:-1]
        return quotient[1:]


def _error(terms: np.ndarray) -> float | None:
    """Two terms are better than one, since every other term of Stirling's series is 0."""
    return float(abs(terms[1:]).sum()) if len(terms) > 1 else None


def _peak(posterior: Posterior, start: np.ndarray) -> Local:
    """The mode of h, which must be its only one of any weight."""
    likelihood, law = posterior.likelihood, posterior.likelihood.model.law
    if len(likelihood.design.names) > MOST_COEFFICIENTS:
        raise DomainError(
            f"The correction term is computed for at most {MOST_COEFFICIENTS} coefficients, and this fit has "
            f"{len(likelihood.design.names)}. Use a smaller model, or sampling."
        )
    if not law.is_smooth:
        remembered(likelihood.model, ("smooth", 4), lambda: check_smooth(law, 4))
    coefficients = likelihood.design.coefficients(start)
    if not np.isfinite(derivatives(posterior.log_prior, likelihood.design.names, coefficients, 0)[0]):
        raise DomainError("The prior is not positive and finite at the estimate. Give the density, not its log.")
    starts = [start]
    if likelihood.design.rows <= MOST_SEARCHED and not likelihood.row.loglik.depth:
        good, crude = constant_starts(likelihood)
        starts += [*good, *crude[:6]]
    for name, centre in centres(posterior.log_prior):  # a spike in the prior may be too narrow for any walk to meet
        moved = np.where(np.array(likelihood.design.names) == name, centre, coefficients)
        starts.append(likelihood.design.point(moved))
    modes = [mode for point in starts if (mode := posterior.mode(point)) is not None]
    if not modes:
        raise ConvergenceError(
            "The posterior has no peak inside the parameters' ranges, so it may be improper, and Laplace's method does "
            "not apply. Use a proper prior."
        )
    weights = [mode.value - (log_determinant(mode.curvature)[1] / 2 if len(posterior) else 0) for mode in modes]
    best = modes[int(np.argmax(weights))]
    for mode, weight in zip(modes, weights, strict=True):
        if (gap := mode.at - best.at) @ best.curvature @ gap > 0.01 and weight - max(weights) > NEGLIGIBLE:
            first, second = (np.array2string(posterior.coefficients(m.at), precision=4) for m in (best, mode))
            raise NonRegularError(
                f"The posterior has several modes, at {first} and {second} in the order of the coefficients, and "
                "Laplace's method would count only one. Narrow the ranges to one of them, or integrate by sampling."
            )
    return best


@one_thread()
def evidence(likelihood: Likelihood, start: np.ndarray, prior: Any) -> Evidence:
    posterior = Posterior(likelihood, read_prior(prior, likelihood))
    check_ridges(posterior, mode := _peak(posterior, start))
    expansion = _Expansion(posterior, mode)
    notes = [_NO_ERROR] * (expansion.error is None)
    if not hasattr(prior, "keys"):
        notes.append("The prior is taken as written. Unless it integrates to 1, the evidence is off by its constant.")
    at = dict(zip(likelihood.design.names, posterior.coefficients(mode.at).tolist(), strict=True))
    return Evidence(float(expansion.log_leading), expansion.correction, expansion.error, at, tuple(notes))


@one_thread()
def posterior_mean(likelihood: Likelihood, start: np.ndarray, of: Any, prior: Any) -> PosteriorMean:
    names, posterior = likelihood.design.names, Posterior(likelihood, read_prior(prior, likelihood))
    g = read_smooth(of, names, "The function")
    check_ridges(posterior, mode := _peak(posterior, start), g)
    expansion = _Expansion(posterior, mode)
    table = posterior.function(g, mode.at, 2 * expansion.last)
    slope = np.array([table[place,] for place in range(len(posterior))])
    sd = float(np.sqrt(slope @ scaled_inv(mode.curvature) @ slope))
    if g.free_symbols and _is_positive(g, likelihood):
        tilted = Posterior(likelihood, sympy.Add(posterior.log_prior, logarithm(g), evaluate=False))
        other = _Expansion(tilted, _peak(tilted, posterior.point(mode.at)))
        with np.errstate(all="ignore"):
            leading = np.exp(other.log_leading - expansion.log_leading)
            correction = leading * np.expm1(other.correction - expansion.correction)
            error, allowed = _error((leading + correction) * (other.logs - expansion.logs)), np.inf
    else:
        leading, terms = derivatives(g, names, posterior.coefficients(mode.at), 0)[0], expansion.mean(table)
        correction, error = terms[0], _error(terms)
        # Where g is flat at the mode, its spread is that of a square, which is about 1.5 times its correction.
        spread = np.hypot(sd, 1.5 * correction)
        allowed = np.clip(abs(correction) / 2, NOTICEABLE * spread, 2 * LARGEST_ERROR * spread)
    if not np.isfinite(leading + correction + sd) or not (error or 0) <= allowed:
        raise _too_skew(f"mean of {of}", correction, error)
    return PosteriorMean(str(of), float(leading), float(correction), error, sd, (_NO_ERROR,) * (error is None))


def _is_positive(g: sympy.Expr, likelihood: Likelihood) -> bool:
    """Whether the ranges alone show it."""
    signed = {
        sympy.Symbol(name): sympy.Dummy(real=True, positive=bool(low >= 0) or None)
        for name, (low, _) in zip(likelihood.design.names, likelihood.bounds, strict=True)
    }
    return bool(g.xreplace(signed).is_positive)


@dataclass(frozen=True, repr=False, eq=False)
class IntegratedProfile(Profile):
    """The log of the integral of likelihood times prior over all coefficients but one. No constant is taken off."""

    prior: Any = field(default=None)

    def __post_init__(self) -> None:
        if self.adjustment is not None:
            section = self._section(self.surfaces.estimate[0])
            with one_thread():
                check_ridges(section, mode := _peak(section, self.surfaces.top.point))
                _Expansion(section, mode)

    @property
    def title(self) -> str:
        return "Integrated" if self.adjustment else "Profile"

    @cached_property
    def _log_prior(self) -> sympy.Expr:
        return read_prior(self.prior, self.surfaces.likelihood, optional=[str(self.surfaces.restriction.functions[0])])

    def _section(self, value: float) -> Posterior:
        (function,), likelihood = self.surfaces.restriction.functions, self.surfaces.likelihood
        if not function.is_Symbol:
            raise DomainError(
                f"{self.name} is not a coefficient, so the nuisance parameters and their prior are not determined. "
                "Make it one with Model.reparametrize."
            )
        return Posterior(likelihood, self._log_prior, {likelihood.design.names.index(function.name): value})

    @one_thread()
    def __call__(self, values: Any) -> Any:
        if self.adjustment is None:  # the plain profile, which the plot shows beside this one
            return super().__call__(values)
        array = as_array(self.name, values)
        if not np.isfinite(array).all():
            raise DomainError(f"The values of {self.name} must be finite.")
        result = np.empty(array.shape)
        for place in np.argsort(abs(array - self.surfaces.estimate[0]), axis=None):
            section = self._section(value := array.flat[place])
            if (mode := section.mode(self.surfaces.at(value).point)) is None:
                raise ConvergenceError(
                    f"With {self.name} = {value:.10g}, the integrand has no peak inside the other parameters' ranges. "
                    "Use a proper prior, or a value nearer the estimate."
                )
            expansion = _Expansion(section, mode, with_error=False)
            result.flat[place] = expansion.log_leading + expansion.correction
        return result if result.ndim else float(result)


def profile(surfaces: Surfaces, adjustment: str | None, prior: Any) -> Profile:
    if adjustment == "integrated" or (adjustment is None and prior is not None):
        return IntegratedProfile(surfaces, "integrated", prior)
    if adjustment not in (*TITLES,):
        raise DomainError(
            f"The adjustment must be 'modified', 'cox-reid', 'integrated' or None, not {adjustment!r:.40}."
        )
    if prior is not None:
        raise DomainError(f"A prior is used only by adjustment='integrated', not by {adjustment!r:.40}. Leave one out.")
    return Profile(surfaces, adjustment)

"""Expectations for a whole sample: one row's, summed over the design, as tables that the theorems run on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from lawley.algebra.dense import Label, Network, Span, Term
from lawley.derive.assembly import remembered
from lawley.derive.bartlett import bartlett, epsilon
from lawley.derive.bias import bias, cox_snell
from lawley.errors import ConvergenceError, DataError, NonRegularError
from lawley.inference.likelihood import NO_TIMES, Likelihood
from lawley.inference.moments import other_names, row_covariances, row_cumulants
from lawley.inference.observations import TIME
from lawley.inference.restriction import Constrained, Restriction
from lawley.inference.rows import unused_name
from lawley.model.model import Model

ENTRIES_AT_ONCE = 2**19
WELL_CONDITIONED = 1e-2  # the least eigenvalue of the information with a unit diagonal
Entries = Callable[..., Network]


def observed_model(likelihood: Likelihood) -> tuple[Model, dict[str, Any]]:
    """The model of what is seen in a row, censoring included, and the values of its known symbols."""
    model, values = likelihood.model, likelihood.data.values
    known = {name: values[name] for name in model.known}
    if likelihood.lacks_times:
        raise DataError(f"{NO_TIMES[0].upper()}{NO_TIMES[1:]}.")
    if TIME not in values:
        return model, known
    name = unused_name(model, "c")
    # A whole number that is censored at t is one past t or more.
    times = np.floor(values[TIME]) + 1 if likelihood.is_lattice else values[TIME]
    return remembered(model, ("censored", name), lambda: model.censored(right=name)), known | {name: times}


def check_information(likelihood: Likelihood, point: np.ndarray) -> None:
    """Refuse where the information is infinite, as it can be when the support moves."""
    moments = row_cumulants(likelihood.model, likelihood.design.links, 2)
    moments.check(parameters := likelihood.parameters(point))
    moments(parameters | dict(zip(likelihood.model.params, likelihood.design.predictors(point), strict=True)))


class Cumulants:
    """kappa_index^(by) of the whole sample at a point, up to an order. Called with labels, it is a theorem's table.

    Those of the fourth order stay sums over rows, so nothing larger than the cube of the coefficients is formed.
    With `jitter`, each row's entries are moved by a few roundings, to see what that does to a result.
    """

    def __init__(self, likelihood: Likelihood, point: np.ndarray, order: int, jitter: int = 0) -> None:
        self.design, (model, known) = likelihood.design, observed_model(likelihood)
        moments = row_cumulants(model, self.design.links, order)
        moments.check(likelihood.parameters(point) | known)
        self._rows = moments(dict(zip(model.params, self.design.predictors(point), strict=True)) | known)
        if jitter:
            shifts = 1 + 2e-15 * np.random.default_rng(jitter).standard_normal(len(self._rows))
            self._rows = {key: value * shift for (key, value), shift in zip(self._rows.items(), shifts, strict=True)}
        self._totals: dict[tuple[int, int], np.ndarray] = {}
        self.information = -self.total(2, 0)
        with np.errstate(all="ignore"):
            scale = np.sqrt(self.information.diagonal())
            unit = self.information / scale / scale[:, None]
        self.conditioning = np.linalg.eigvalsh(unit)[0] if np.isfinite(unit).all() else 0.0
        if not self.conditioning > 1e-14:
            raise NonRegularError("The expected information is singular at these parameters.")

    def _entry(self, index: Sequence[int], rank: int) -> Any:
        return self._rows[tuple(sorted(index[:rank])), tuple(sorted(index[rank:]))]

    def total(self, rank: int, slopes: int) -> np.ndarray:
        """The array of the cumulants with `rank` indices, differentiated in `slopes` more."""
        if (rank, slopes) not in self._totals:
            self._totals[rank, slopes] = self.design.total(lambda *index: self._entry(index, rank), rank + slopes)
        return self._totals[rank, slopes]

    def __call__(self, *index: Label, by: Sequence[Label] = ()) -> Network:
        labels = (*index, *by)
        if len(labels) < 4 or self.design.is_constant:
            return Network.of(self.total(len(index), len(by)), labels)
        return Network(frozenset(labels), lambda: self._by_rows(labels, len(index)))

    def _by_rows(self, labels: Sequence[Label], rank: int) -> Iterator[Term]:
        design, size = self.design, len(self.design.blocks)
        entries = [np.broadcast_to(self._entry(index, rank), design.rows) for index in product(range(size), repeat=4)]
        width = max(64, ENTRIES_AT_ONCE // max(size**4, size * len(design.names)))
        row, inner = Label(), [Label() for _ in labels]
        for start in range(0, design.rows, width):
            rows = slice(start, start + width)
            weights = np.array([entry[rows] for entry in entries]).reshape(size, size, size, size, -1)
            jacobian = design.jacobian(rows)
            yield (
                1.0,
                [(weights, (*inner, row)), *((jacobian, (row, *pair)) for pair in zip(inner, labels, strict=True))],
            )


def on_surface(k: Entries, tangent: np.ndarray, bend: np.ndarray | None) -> Entries:
    """The table of the submodel tangent @ t + bend[t, t]/2, at t = 0.

    A surface's third derivatives cancel from Lawley's formula, so this stands for any surface that it osculates.
    """

    def entry(*index: Label, by: Sequence[Label] = ()) -> Network:
        # Each new derivative starts a group of its own, or falls on the tangent of an earlier one.
        ways: list[list[tuple[bool, tuple[Label, ...]]]] = [[]]
        for label in (*index, *by):
            joined = [
                [*way[:place], (side, (*group, label)), *way[place + 1 :]]
                for way in ways
                for place, (side, group) in enumerate(way)
                if len(group) == 1 and bend is not None
            ]
            ways = [*([*way, (label in by, (label,))] for way in ways), *joined]
        terms = []
        for way in (way for way in ways if sum(not side for side, _ in way) > 1):  # a score has mean zero
            inner = [Label() for _ in way]
            sides = [[new for new, (side, _) in zip(inner, way, strict=True) if side == wanted] for wanted in (0, 1)]
            term = k(*sides[0], by=sides[1])
            for new, (_, group) in zip(inner, way, strict=True):
                term *= Network.of(tangent if len(group) == 1 or bend is None else bend, (new, *group))
            terms.append(term)
        return Network(frozenset((*index, *by)), sum(terms[1:], terms[0]).terms)

    return entry


def _steady(
    theorem: Callable[[Cumulants], Any], likelihood: Likelihood, point: np.ndarray, order: int, size: Any
) -> Any | None:
    """The theorem's value, or None if rounding leaves fewer than six digits of its size."""
    table = Cumulants(likelihood, point, order)
    value = theorem(table)
    for jitter in (1, 2) if table.conditioning < WELL_CONDITIONED else ():
        if not np.all(abs(theorem(Cumulants(likelihood, point, order, jitter)) - value) < 1e-6 * (size + abs(value))):
            return None
    return value if np.isfinite(value).all() else None


def _one_sample(likelihood: Likelihood, point: np.ndarray, what: str, plain: bool = True) -> tuple[Model, dict]:
    """Where every row is alike, a Formula gives any number of digits."""
    model, known = observed_model(likelihood)
    if not (plain and likelihood.design.is_constant and not any(np.ndim(value) for value in known.values())):
        raise ConvergenceError(
            f"{what} is lost in rounding, because the estimates are almost perfectly correlated. Centre the known "
            "columns, or reparametrize the model."
        )
    return model, likelihood.parameters(point) | known


def first_order_bias(likelihood: Likelihood, point: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Cox and Snell's bias of the whole sample's estimate, to six digits of `spread`."""
    found = _steady(table_bias, likelihood, point, 3, spread)
    if found is None:
        model, at = _one_sample(likelihood, point, "The bias")
        return bias(model)(at) / likelihood.design.rows
    return found


def table_bias(table: Cumulants) -> np.ndarray:
    return np.array(cox_snell(table, Span(range(len(table.information)))))


def bartlett_factor(likelihood: Likelihood, restriction: Restriction, null: Constrained) -> float:
    """E[W]/q at the null fit, to order 1/n, by Lawley's formula."""
    size, free = null.tangent.shape
    if not null.regular:
        raise NonRegularError("The null fit is at an end of a parameter's range, where the expansion does not hold.")

    def excess(table: Cumulants) -> float:
        within = epsilon(on_surface(table, null.tangent, null.bend), Span(range(free)))
        return (epsilon(table, Span(range(size))) - within) / (size - free)

    found = _steady(excess, likelihood, null.point, 4, 1.0)
    if found is None:
        plain = all(function.is_Symbol for function in restriction.functions)
        model, at = _one_sample(likelihood, null.point, "The Bartlett factor", plain)
        found = bartlett(model, list(restriction.used))(at) / likelihood.design.rows
    return 1 + float(found)


def score_covariances(likelihood: Likelihood, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Skovgaard's S = cov(U(first), U(second)) and q = cov(U(first), l(first) - l(second)), under `first`."""
    design, (model, known) = likelihood.design, observed_model(likelihood)
    moments, others, later = row_covariances(model, design.links), other_names(model), likelihood.parameters(second)
    moments.check(likelihood.parameters(first) | known | {other: later[name] for name, other in others.items()})
    predictors = [*design.predictors(first), *design.predictors(second)]
    rows = moments(dict(zip([*others, *others.values()], predictors, strict=True)) | known)
    return design.total(lambda r, s: rows[r, s], 2), design.total(lambda r: rows[r,], 1)

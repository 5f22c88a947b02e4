"""The maximum of a likelihood, from a given start or from none."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from lawley.algebra.dense import scaled_inv
from lawley.errors import ConvergenceError, DataError, LawleyError
from lawley.expectation.regularity import check_identified
from lawley.inference.design import Design, constant_block
from lawley.inference.likelihood import Likelihood
from lawley.inference.links import LINKS
from lawley.inference.newton import Chart, Climb, Local, climb
from lawley.inference.starts import representative_rows, starting_points
from lawley.precision import LOCK

MOST_CAREFUL = 2000  # rows
SAME = 1e-6  # in log likelihood


@dataclass(frozen=True, eq=False)
class Maximum:
    """A point, the log likelihood there, and the observed information.

    `unbounded` says that it is a local maximum of a likelihood that was seen to rise without limit elsewhere.
    """

    point: np.ndarray
    loglik: float
    information: np.ndarray
    unbounded: bool = False


def in_chart(likelihood: Likelihood, chart: Chart, z: np.ndarray) -> Local:
    """Its state is the point, with the gradient and Hessian there."""
    point, slope, bend = chart.unfold(z)
    value, gradient, hessian = likelihood.derivatives(point)
    curvature = -hessian * slope * slope[:, None] - np.diag(gradient * bend)
    return Local(z, float(value), gradient * slope, curvature, (point, gradient, hessian))


class _Search:
    """Climbs of one likelihood, kept so that the best can be chosen or the failure explained."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, self.chart = likelihood, Chart(likelihood.bounds)
        self.climbs: list[Climb] = []

    def start_at(self, point: np.ndarray) -> None:
        def evaluate(z: np.ndarray, _: Local | None = None) -> Local:
            return in_chart(self.likelihood, self.chart, z)

        def is_known(here: Local) -> bool:
            gaps = [(here.at - top.end.at, top.end.curvature) for top in self.tops]
            return any(gap @ curvature @ gap < 0.05 for gap, curvature in gaps)

        with np.errstate(all="ignore"):
            if (first := evaluate(self.chart.free(point))).is_finite:
                found = climb(evaluate, first, self.chart.bounded, is_known if self.tops else None)
                if found.outcome == "maximum" and self.tops and is_known(found.end):
                    found = min(self.tops, key=lambda top: abs(top.end.value - found.end.value))
                self.climbs.append(found)

    @property
    def tops(self) -> list[Climb]:
        return [found for found in self.climbs if found.outcome == "maximum"]

    @property
    def is_settled(self) -> bool:
        """Whether every climb has ended at one maximum."""
        return bool(self.climbs) and all(found is self.climbs[0] for found in self.climbs) and bool(self.tops)

    def ends(self) -> list[np.ndarray]:
        """The distinct maxima, highest first."""
        distinct = {id(top): top for top in self.tops}.values()
        return [top.end.state[0] for top in sorted(distinct, key=lambda top: -top.end.value)]

    def result(self) -> Maximum:
        if not self.climbs:
            raise DataError(
                "No parameter values were found at which every row has a positive density. Check the data against "
                "the support, and that each formula's link keeps its parameter in range; or pass start=."
            )
        best = max(self.tops or self.climbs, key=lambda found: found.end.value)
        higher = [found for found in self.climbs if found.end.value > best.end.value + SAME]
        for failed in [best, *(found for found in higher if found.outcome == "level")]:
            if failed.outcome != "maximum":
                raise self._explained(failed)
        value = best.end.value + best.end.gradient @ best.step / 2
        return Maximum(self.chart.unfold(best.end.at + best.step)[0], value, -best.end.state[2], bool(higher))

    def _explained(self, failed: Climb) -> LawleyError:
        likelihood, design = self.likelihood, self.likelihood.design
        if not likelihood.model.known:
            with LOCK:
                check_identified(likelihood.model.law)
        coefficients = design.coefficients(failed.end.state[0])
        place = ", ".join(f"{name} = {value:.4g}" for name, value in zip(design.names, coefficients, strict=True))
        place = f" The search ended at {place}." if len(coefficients) <= 8 else ""
        if failed.outcome == "rising":
            return ConvergenceError(
                "No maximum was found: the likelihood was still rising when the search had to stop, so it may be "
                f"unbounded.{place} Fix a parameter, choose a simpler model, or pass start=."
            )
        # A formula's coefficient is measured by what it does to the predictor, and any other by its own size.
        own = np.array([block.matrix is None for block in design.blocks.values() for _ in block.names])
        sizes = np.where(
            own & ~self.chart.bounded, 1 + abs(coefficients), 1 / np.linalg.norm(np.linalg.inv(design.basis), axis=0)
        )
        moves = design.basis @ failed.step / sizes
        moving = np.flatnonzero(abs(moves) >= 0.2 * abs(moves).max())
        ways = [f"{design.names[r]} goes to {likelihood.bounds[r, int(moves[r] > 0)]:g}" for r in moving[:6]]
        way = " and ".join(ways).replace("inf", "oo") if len(ways) == 1 else " and ".join(ways)
        if likelihood.is_lattice and not own[moving].any():
            return ConvergenceError(
                f"There is no maximum likelihood estimate: the data are separated, and the likelihood levels off as "
                f"{way}. method='firth' gives finite estimates."
            )
        return ConvergenceError(
            f"There is no maximum inside the parameters' ranges: the likelihood levels off as {way}.{place} The data "
            "favour a limit of this model, or cannot tell its parameters apart. Fix a parameter, or fit that limit."
        )


def constant_starts(likelihood: Likelihood) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Points to start from: those that are best with no formulas on a few of the rows, and then cruder ones."""
    design, small = likelihood.design, _simplified(likelihood)
    guesses, search = starting_points(small), _Search(small)
    wanted = 1 if design.rows > 20 * small.design.rows and len(design.blocks) <= 2 else len(design.blocks) + 1
    for count, guess in enumerate(guesses, 1):
        search.start_at(guess)
        if count >= wanted and search.is_settled:
            break
    if small is likelihood and search.climbs:
        return [*search.ends(), max(search.climbs, key=lambda found: found.end.value).end.state[0]], guesses

    def lifted(values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return design.nearest(
                [LINKS[link].forward(v) for link, v in zip(design.links.values(), values, strict=True)]
            )

    return [*map(lifted, search.ends())], [*map(lifted, guesses)]


def _simplified(likelihood: Likelihood) -> Likelihood:
    rows = representative_rows(likelihood)
    if likelihood.design.is_constant and len(rows) == likelihood.design.rows:
        return likelihood
    design = Design({name: constant_block(name) for name in likelihood.model.params}, len(rows))
    return Likelihood(likelihood.model, design, likelihood.data.take(rows))


def maximize(likelihood: Likelihood, start: np.ndarray | None = None) -> Maximum:
    """The maximum that `start` leads to; without one, or if it leads nowhere, the highest that a search finds."""
    search = _Search(likelihood)
    if start is not None:
        search.start_at(start)
    if not search.tops:
        good, crude = constant_starts(likelihood)
        for point in good:
            search.start_at(point)
        if not (likelihood.design.is_constant and _simplified(likelihood) is likelihood):
            for point in crude[:4]:
                if not search.tops:
                    search.start_at(point)
    if not search.tops and search.climbs and likelihood.design.rows <= MOST_CAREFUL and not likelihood.row.loglik.depth:
        # Rounding can hide a maximum, as it does beside a removable singularity.
        last = max(search.climbs, key=lambda found: found.end.value)
        if last.end.value < np.inf and not likelihood.careful:
            with suppress(LawleyError):
                return _polished(replace(likelihood, careful=True), last.end.state[0])
    return search.result()


def _polished(likelihood: Likelihood, point: np.ndarray) -> Maximum:
    """Climb only if the point is already at the foot of a maximum."""
    search = _Search(likelihood)
    with np.errstate(all="ignore"):
        here = in_chart(likelihood, search.chart, search.chart.free(point))
        if here.is_finite and (here.curvature.diagonal() > 0).all():
            with suppress(np.linalg.LinAlgError):
                if 1e-8 < here.gradient @ scaled_inv(here.curvature) @ here.gradient < 0.25:
                    search.start_at(point)
    return search.result()

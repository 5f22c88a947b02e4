"""The maximum of a likelihood, from a given start or from none."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from lawley.algebra.dense import scaled_inv
from lawley.errors import ConvergenceError, DataError, LawleyError
from lawley.inference.design import Design, constant_block
from lawley.inference.failures import explain, is_limit
from lawley.inference.likelihood import Likelihood
from lawley.inference.links import LINKS
from lawley.inference.newton import Chart, Climb, Local, climb
from lawley.inference.starts import MOST_ROWS, representative_rows, scanned_peaks, starting_points

MOST_CAREFUL = 2000  # rows
MOST_SEARCHED = 1000  # rows; with more, a maximum that has been found is not challenged from further starts
SAME = 1e-6  # in log likelihood
RUGGED = 3  # heights of maxima; with so many, there are likely to be others
MANY = 12  # heights of maxima; with so many, one that was reached only once was reached by luck
CLEAR = 15.0  # in log likelihood; the highest of many chance peaks seldom leads the next dozen by so much
MOST_ROUNDS = 6
FEWEST_ROWS = 5  # that a maximum must rest on to be worth a wider search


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

    def __init__(self, likelihood: Likelihood, wary: bool = False) -> None:
        """With `wary`, every maximum is checked for rounding, and not only a flat one."""
        self._wary = wary
        self.likelihood, self.chart = likelihood, Chart(likelihood.bounds)
        self.climbs: list[Climb] = []

    def start_at(self, point: np.ndarray, rough: bool = False) -> None:
        """A `rough` climb ends within a standard error of a maximum."""

        def evaluate(z: np.ndarray, _: Local | None = None) -> Local:
            return in_chart(self.likelihood, self.chart, z)

        def is_rounding(here: Local, is_flat: bool) -> bool:
            return (is_flat or self._wary) and self.likelihood.is_noisy(here.state[0])

        def is_known(here: Local) -> bool:
            gaps = [(here.at - top.end.at, top.end.curvature) for top in self.tops]
            return rough or any(gap @ curvature @ gap < 0.05 for gap, curvature in gaps)

        with np.errstate(all="ignore"):
            if (first := evaluate(self.chart.free(point))).is_finite:
                found = climb(evaluate, first, self.chart.bounded, is_rounding, is_known)
                if found.outcome == "maximum" and self.tops and not rough and is_known(found.end):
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

    def levels(self) -> list[list[Climb]]:
        """The climbs to a maximum, grouped by its height, highest first. In a group, the nearest to zero is first."""
        groups: list[list[Climb]] = []
        for top in sorted(self.tops, key=lambda top: -top.end.value):
            if not groups or top.end.value < groups[-1][0].end.value - SAME:
                groups.append([])
            groups[-1].append(top)
        # Of a frequency's aliases, which fit equally well, the lowest is the one that is meant.
        return [sorted(group, key=lambda top: float(abs(top.end.state[0]).sum())) for group in groups]

    def _is_spike(self, found: Climb) -> bool:
        """Whether a few rows give all the curvature in two parameters, as when a mixture's component closes on them.

        A mixture has such maxima of any height, and a search that sought them would lose the one that is wanted.
        An outlier does the same to a scale alone.
        """
        likelihood, row = self.likelihood, self.likelihood.row
        with np.errstate(all="ignore"):
            parts = row.run(2, [*likelihood.design.predictors(found.end.state[0]), *likelihood.columns])
            own = [abs(part) for at, part in zip(row.indices(2), parts, strict=True) if at and at == at[:1] * 2]
            fewest = min(FEWEST_ROWS, likelihood.design.rows / 6)
            return sum(bool(np.ndim(part) and part.sum() ** 2 < fewest * (part**2).sum()) for part in own) > 1

    def widen(self) -> None:
        """Where there are many maxima, climb from the peaks of scans through them until the highest stands."""
        if len(levels := self.levels()) < RUGGED or self.likelihood.row.loglik.depth or self._is_spike(levels[0][0]):
            return
        scanned: list[Climb] = []
        is_dense = False
        for _ in range(MOST_ROUNDS):
            for top in [level[0] for level in levels if not any(level[0] is old for old in scanned)][:4]:
                scanned.append(top)
                peaks, dense = scanned_peaks(self.likelihood, top.end.state[0])
                is_dense |= dense
                for peak in peaks[: 20 if top is levels[0][0] else 8]:
                    count = len(self.climbs)
                    self.start_at(peak)
                    self.climbs[count:] = [found for found in self.climbs[count:] if not self._is_spike(found)]
            before, levels = levels[0][0], self.levels()
            best, *others = levels
            # Where a scan may skip peaks, the highest of a crowd of similar ones is seldom the highest of all.
            lead = best[0].end.value - others[:MANY][-1][0].end.value
            stands = lead > CLEAR if is_dense else len(best) > 1 or len(others) < MANY
            if stands and best[0] is before:
                return
        if stands and best[0].end.value < before.end.value + SAME:
            return
        if is_dense or all(found.end.value < best[0].end.value + SAME for found in self.climbs):
            raise ConvergenceError(
                f"The likelihood has many local maxima: {len(others) + 1} were found, and the search did not settle on "
                "the highest, so there may be a higher one. Pass start= with values near the maximum that you want."
            )

    def result(self) -> Maximum:
        if not self.climbs:
            raise DataError(
                "No parameter values were found at which every row has a positive density. Check the data against "
                "the support, and that each formula's link keeps its parameter in range; or pass start=."
            )
        best = max(self.tops or self.climbs, key=lambda found: found.end.value)
        if len(levels := self.levels()) >= RUGGED:
            best = levels[0][0]
        higher = [found for found in self.climbs if found.end.value > best.end.value + SAME]
        for failed in [best, *(found for found in higher if is_limit(self.likelihood, found))]:
            if failed.outcome != "maximum":
                raise explain(self.likelihood, failed)
        value = best.end.value + best.end.gradient @ best.step / 2
        return Maximum(self.chart.unfold(best.end.at + best.step)[0], value, -best.end.state[2], bool(higher))


def _constant_search(likelihood: Likelihood, small: Likelihood) -> tuple[_Search, list[np.ndarray]]:
    design, guesses = likelihood.design, starting_points(small)
    search = _Search(small, wary=small is likelihood)
    # A large sample of a small model seldom has a second maximum.
    wanted = 1 if design.rows > 5 * small.design.rows and len(design.blocks) <= 2 else len(design.blocks) + 3
    for count, guess in enumerate(guesses, 1):
        search.start_at(guess, rough=wanted == 1 and not design.is_constant)
        if count >= wanted and search.is_settled:
            break
    return search, guesses


def constant_starts(likelihood: Likelihood) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Points to start from: those that are best with no formulas on a few of the rows, and then cruder ones."""
    design, (search, guesses) = likelihood.design, _constant_search(likelihood, _simplified(likelihood))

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


def _refined(likelihood: Likelihood, starts: list[np.ndarray]) -> list[np.ndarray]:
    """A large regression takes its first steps on a few of its rows."""
    if likelihood.design.is_constant or likelihood.design.rows < 5 * MOST_ROWS:
        return starts
    rows = representative_rows(likelihood)
    search = _Search(Likelihood(likelihood.model, likelihood.design.take(rows), likelihood.data.take(rows)))
    for start in starts:
        search.start_at(start, rough=True)
    return search.ends() if len(search.tops) == len(starts) else starts


def maximize(likelihood: Likelihood, start: np.ndarray | None = None) -> Maximum:
    """The maximum that `start` leads to; without one, or if it leads nowhere, the highest that a search finds."""
    search = _Search(likelihood, wary=start is None and likelihood.design.rows <= MOST_SEARCHED)
    if start is not None:
        search.start_at(start)
    is_searched = not search.tops
    if not search.tops and _simplified(likelihood) is likelihood:
        search.climbs += _constant_search(likelihood, likelihood)[0].climbs
    elif not search.tops:
        good, crude = constant_starts(likelihood)
        for point in _refined(likelihood, good):
            search.start_at(point)
        for count, point in enumerate(crude[:6]):
            if not search.tops or (likelihood.design.rows <= MOST_SEARCHED and (count < 2 or not search.is_settled)):
                search.start_at(point)
    if is_searched:
        search.widen()
    if not search.climbs:
        return search.result()
    last = max(search.climbs, key=lambda found: found.end.value)
    end = last.end.state[0]
    if last.outcome != "maximum" and (unrolled := likelihood.unrolled(end)) is not likelihood:
        # What stopped the climb may be an end of an angle's range, which is no end of the likelihood.
        top = maximize(unrolled, end)
        return replace(top, point=unrolled.design.wrapped(top.point))
    may_polish = not search.tops and likelihood.design.rows <= MOST_CAREFUL and not likelihood.row.loglik.depth
    if may_polish and likelihood.is_noisy(end):
        # Rounding can hide a maximum, as it does beside a removable singularity.
        with suppress(LawleyError):
            return _polished(replace(likelihood, careful=True), end)
    return search.result()


def _polished(likelihood: Likelihood, point: np.ndarray) -> Maximum:
    """Climb only if the point is already at the foot of a maximum."""
    search = _Search(likelihood)
    with np.errstate(all="ignore"):
        here = in_chart(likelihood, search.chart, search.chart.free(point))
        if here.is_finite and (here.curvature.diagonal() > 0).all():
            with suppress(np.linalg.LinAlgError):
                covariance = scaled_inv(here.curvature)
                if (
                    0 <= here.gradient @ covariance @ here.gradient < 0.25
                    and (covariance.diagonal()[search.chart.bounded] < 25).all()
                ):
                    search.start_at(point)
    return search.result()

"""Why a search for the maximum failed, in words that say what to do next."""

import numpy as np

from lawley.errors import ConvergenceError
from lawley.expectation.regularity import check_identified
from lawley.inference.likelihood import Likelihood
from lawley.inference.newton import Climb
from lawley.precision import LOCK

USE_FIRTH = " method='firth' gives finite estimates."


def is_limit(likelihood: Likelihood, found: Climb) -> bool:
    """Whether it levelled off at an end of a range, and not where the support's edge met a row."""
    is_far = abs(found.step[np.isfinite(likelihood.bounds).any(axis=1)]).max(initial=0) > 2
    return found.outcome == "level" and (is_far or not likelihood.model.law.support_moves)


def explain(likelihood: Likelihood, failed: Climb) -> ConvergenceError:
    law, design, point = likelihood.model.law, likelihood.design, failed.end.state[0]
    if not likelihood.model.known:
        with LOCK:
            check_identified(law)
    values = zip(design.names, design.coefficients(point), strict=True)
    place = ", ".join(f"{name} = {value:.4g}" for name, value in values)
    place = f" The search ended at {place}." if len(point) <= 8 else ""
    if fence := _fence(likelihood, point):
        return ConvergenceError(
            f"There is no maximum inside the parameters' ranges: {fence}. Choose a link that keeps it inside."
        )
    if law.support_moves and not is_limit(likelihood, failed):
        return ConvergenceError(
            "No maximum was found: the likelihood keeps rising, and may be unbounded as an end of the support closes "
            f"on a row of the data.{place} Fix the parameter that moves the end, or the shape."
        )
    if not (law.is_smooth or law.support_moves):
        return ConvergenceError(
            f"No smooth maximum was found, and the density has a kink that moves with the parameters.{place} Fix the "
            "parameters that move it or that make it sharp."
        )
    if failed.outcome == "rising" and not likelihood.is_lattice:  # probabilities are bounded
        return ConvergenceError(
            "No maximum was found: the likelihood was still rising when the search had to stop, so it may be "
            f"unbounded.{place} Fix a parameter, choose a simpler model, or pass start=."
        )
    way, in_formulas = _way(likelihood, failed)
    if not way:
        return ConvergenceError(
            f"The likelihood has no single maximum: it is flat, to within rounding, along a ridge.{place} These data "
            "cannot tell the parameters apart. Fix one, or reparametrize."
        )
    if likelihood.is_lattice and in_formulas:
        return ConvergenceError(
            "There is no maximum likelihood estimate: the data are separated, and the likelihood levels off as "
            f"{way}.{USE_FIRTH}"
        )
    return ConvergenceError(
        f"There is no maximum inside the parameters' ranges: the likelihood levels off as {way}.{place} The data "
        "favour a limit of this model, or cannot tell its parameters apart. Fix a parameter, or fit that limit."
    )


def _fence(likelihood: Likelihood, point: np.ndarray) -> str:
    """The row, if any, in which a formula has taken its parameter to an end that its link does not keep it from."""
    values = likelihood.parameters(point)
    for (name, block), ends in zip(likelihood.design.blocks.items(), likelihood.row.ends, strict=True):
        for end in filter(np.isfinite, ends) if block.formula and not likelihood.row.keeps_inside(name) else ():
            gaps = abs(values[name] - end)
            if gaps.min() < 1e-6 * gaps.max():
                return f"{block.formula!r} takes {name} to {end:g} in row {likelihood.data.labels[int(gaps.argmin())]}"
    return ""


def _way(likelihood: Likelihood, failed: Climb) -> tuple[str, bool]:
    """Where the coefficients were going, and whether only those of formulas were."""
    design, bounds = likelihood.design, likelihood.bounds
    own = np.array([block.matrix is None for block in design.blocks.values() for _ in block.names])
    # A formula's coefficient is measured by what it does to the predictor, and an unbounded parameter by its size.
    effects = 1 / np.linalg.norm(np.linalg.inv(design.basis), axis=0)
    sizes = np.where(own & np.isinf(bounds).all(axis=1), 1 + abs(failed.end.state[0]), effects)
    moves = design.basis @ failed.step / sizes
    if likelihood.is_lattice and not own.any():  # one leap may have reached the flat, leaving no trail
        flattest = np.linalg.eigh(failed.end.curvature)[1][:, 0]
        moves = moves if abs(moves).max() > 0.05 else design.basis @ flattest * (flattest @ failed.end.at) / sizes
    moving = np.flatnonzero(abs(moves) > max(0.05, 0.2 * abs(moves).max()))
    # A log coordinate grows away from its end, which may be the upper one.
    rising = (moves > 0) ^ (np.isinf(bounds[:, 0]) & np.isfinite(bounds[:, 1]))
    ends = {r: f"{bounds[r, int(rising[r])]:g}".replace("inf", "oo") for r in moving[:6]}
    return " and ".join(f"{design.names[r]} goes to {end}" for r, end in ends.items()), not own[moving].any()

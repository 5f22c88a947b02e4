"""Firth's estimate: the root of U - I b, with U the score, I the expected information and b the first-order bias."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from lawley.algebra.dense import scaled_inv
from lawley.errors import ConvergenceError, NonRegularError
from lawley.inference.expected import Cumulants, table_bias
from lawley.inference.likelihood import Likelihood

MOST_STEPS = 300
MEMORY = 6
TOLERANCE = 1e-9  # in standard errors


def firth(likelihood: Likelihood, starts: Sequence[np.ndarray]) -> np.ndarray:
    """The equation may have roots that fit the data far worse than a small correction could; those are passed over."""
    reason, floor = "", max((likelihood(start) - 2 * len(start) - 3 for start in starts), default=0)
    for start in starts:
        try:
            with np.errstate(all="ignore"):
                if (found := _solve(likelihood, start)) is not None and likelihood(found) > floor:
                    return found
        except (NonRegularError, ConvergenceError) as error:
            reason = reason or f" {error}"
    raise ConvergenceError(
        "No root of Firth's adjusted score that fits the data was found inside the parameters' ranges. It depends on "
        f"the parametrization: try a link, as in formulas=['log(NAME) ~ 1'] for a positive parameter.{reason}"
    )


def _scoring_step(likelihood: Likelihood, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    value, score = likelihood.derivatives(point, 1)
    if not np.isfinite(value + score.sum()):
        raise ConvergenceError("The search left the ranges.")
    table = Cumulants(likelihood, point, 3)
    return scaled_inv(table.information) @ score - table_bias(table), table.information


def _solve(likelihood: Likelihood, point: np.ndarray) -> np.ndarray | None:
    """Fisher scoring converges only linearly, so Anderson's mixing of the last few steps is tried first."""
    step, information = _scoring_step(likelihood, point)
    history: list[tuple[np.ndarray, np.ndarray]] = []
    settled = True  # on the way to the end of a range the steps shrink too, but the information keeps changing
    for _ in range(MOST_STEPS):
        length = np.sqrt(step @ information @ step)
        if length < TOLERANCE and settled:
            return point + step
        if length < 1e-30:
            return point if not length else None
        history = [*history[-min(MEMORY, len(point)) :], (point, step)]
        trials = [(point + step / 2**halvings, 1.5) for halvings in range(20)]
        if len(history) > 1 and length < 1:
            points, steps = np.diff(history, axis=0).transpose(1, 2, 0)
            root = np.linalg.cholesky(information).T
            shares = np.linalg.lstsq(root @ steps, root @ step, rcond=1e-8)[0]
            trials.insert(0, (point + step - (points + steps) @ shares, 0.9))
        for trial, allowed in trials:
            with suppress(NonRegularError, ConvergenceError):
                following, metric = _scoring_step(likelihood, trial)
                if np.sqrt(following @ metric @ following) < allowed * length:
                    break
        else:
            return None
        if length < 1e-6 and following @ metric @ following > length**2:  # only rounding is left
            return point if settled else None
        settled = np.allclose(metric.diagonal(), information.diagonal(), rtol=1e-3, atol=0)
        point, step, information = trial, following, metric
    return None

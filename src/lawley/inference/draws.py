"""Simulated samples, each fitted and tested as a user's would be, in batches through joblib.

Every sample has a seed of its own, so no result depends on the batches or on the number of jobs.
"""

from __future__ import annotations

import pickle
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from lawley.errors import LawleyError
from lawley.inference.fit import estimate
from lawley.inference.hypothesis import run_test
from lawley.inference.likelihood import Likelihood
from lawley.inference.threads import one_thread

TESTS = ("wald", "lr", "bartlett", "rstar")
BATCH = 25


@dataclass(frozen=True, eq=False)
class Experiment:
    """Samples with the design of `likelihood`, drawn at `truth`, at which `null` holds."""

    likelihood: Likelihood
    truth: np.ndarray
    null: dict[Any, float]
    estimators: tuple[str, ...]
    search: bool

    def __reduce__(self) -> tuple:
        # What is derived from a model is not pickled, so a process that unpickled each batch anew would derive it anew.
        return _unpickled, (pickle.dumps(tuple(vars(self).values())),)


@lru_cache(maxsize=4)
def _unpickled(state: bytes) -> Experiment:
    return Experiment(*pickle.loads(state))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A row for each sample, with NaN for what does not exist. `failures` counts the reasons that there is no test."""

    statistics: np.ndarray  # sample, test
    estimates: np.ndarray  # sample, estimator, coefficient
    failures: Counter[str]


def _batch(experiment: Experiment, seeds: Sequence[np.random.SeedSequence]) -> Outcomes:
    likelihood, estimators = experiment.likelihood, experiment.estimators
    statistics = np.full((len(seeds), len(TESTS)), np.nan)
    estimates = np.full((len(seeds), len(estimators), len(experiment.truth)), np.nan)
    failures: Counter[str] = Counter()
    with one_thread():
        for row, seed in enumerate(seeds):
            sample, fit = likelihood.simulate(experiment.truth, np.random.default_rng(seed)), None
            try:
                fit = estimate(sample, "ml", None if experiment.search else experiment.truth)
                test = run_test(sample, fit.top, experiment.null, search=experiment.search)
                found = [test.wald, test.lr, test.lr_bartlett, None if test.rstar is None else test.rstar**2]
                statistics[row] = [np.nan if value is None else value for value in found]
                if test.lr_bartlett is None or (test.rstar is None and test.df == 1):
                    failures[" ".join(test.notes[:1])] += 1
            except LawleyError as error:
                failures[str(error)] += 1
            for place, method in enumerate(estimators):
                if fit is None and method != "firth":  # which alone exists without a maximum
                    continue
                try:
                    other = fit if fit and method == "ml" else estimate(sample, method, fit.point if fit else None)
                except LawleyError:
                    continue
                estimates[row, place] = likelihood.design.coefficients(other.point)
    return Outcomes(statistics, estimates, failures)


def run(experiments: Sequence[Experiment], draws: int, seed: int, jobs: int | None, progress: bool) -> list[Outcomes]:
    """The seeds depend on the sample size, and not on which other sizes are asked for."""
    from joblib import Parallel, delayed
    from tqdm import tqdm

    def tasks() -> Any:
        for experiment in experiments:
            seeds = np.random.SeedSequence(seed, spawn_key=(experiment.likelihood.design.rows,))
            for start in range(0, draws, BATCH):
                yield delayed(_batch)(experiment, seeds.spawn(min(BATCH, draws - start)))

    batches = []
    # With disable=None, tqdm draws only on a terminal.
    with tqdm(total=draws * len(experiments), unit="sample", leave=False, disable=None if progress else True) as bar:
        for batch in Parallel(n_jobs=jobs, return_as="generator")(tasks()):
            batches.append(batch)
            bar.update(len(batch.statistics))
    each = len(batches) // len(experiments)
    results = []
    for group in (batches[start : start + each] for start in range(0, len(batches), each)):
        failures: Counter[str] = Counter()
        for batch in group:
            failures.update(batch.failures)
        statistics, estimates = (
            np.concatenate([getattr(b, key) for b in group]) for key in ("statistics", "estimates")
        )
        results.append(Outcomes(statistics, estimates, failures))
    return results

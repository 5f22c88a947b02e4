"""Simulation studies of a model's tests and estimators: at stated values, or at a null fit to data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from lawley.errors import ConvergenceError, DataError, DomainError, ModelError
from lawley.formula.domain import as_array, by_name
from lawley.inference.design import Design, constant_block
from lawley.inference.draws import TESTS, Experiment, run
from lawley.inference.fit import METHODS, Fit, check_model
from lawley.inference.hypothesis import read_null
from lawley.inference.likelihood import NO_TIMES, Likelihood
from lawley.inference.observations import EVENT, TIME, Observations
from lawley.inference.restriction import Restriction
from lawley.inference.study import Simulation, check_levels
from lawley.inference.threads import one_thread
from lawley.model.model import Model

LEVELS = (0.1, 0.05, 0.01)
FEWEST_DRAWS = 20


def simulate(
    model: Model,
    at: Mapping[Any, Any],
    n: int | Sequence[int],
    *,
    interest: Any = None,
    draws: int = 2000,
    seed: int | None = 0,
    censoring: Any = None,
    levels: Sequence[float] = LEVELS,
    estimators: Sequence[str] = tuple(METHODS),
    search: bool = True,
    jobs: int | None = None,
    progress: bool = True,
) -> Simulation:
    """Draw samples of each size `n` at the values `at`, and test that `interest` has its true value.

    `interest` is a parameter, a smooth function of them or a list for a joint test; by default, all the parameters.
    Known symbols in `at`, and the times `censoring`, are each one number or one for each row. With search=False each
    fit starts at the truth, which is quicker and the same if the likelihood has one maximum. `jobs` is joblib's n_jobs.

    >>> import lawley as lw
    >>> study = lw.simulate(lw.Model.load("exponential"), {"lam": 1}, n=10, draws=20)
    >>> study.failed, study.size("rstar").level
    ({10: 0}, 0.05)
    """
    with one_thread():
        check_model(model, "simulate")
    given, sizes = by_name(at, {}), list(n) if isinstance(n, Iterable) else [n]
    if not sizes or not all(_is_whole(size, 1) for size in sizes) or len(set(sizes)) < len(sizes):
        raise DomainError(f"n must be a sample size, or a list of different ones, not {n!r:.60}.")
    if min(sizes) * len(model.support) < len(model.params):
        raise DomainError(f"A sample of {min(sizes)} cannot determine {len(model.params)} parameters. Take a larger n.")
    sources = list(model.params) if interest is None else interest if isinstance(interest, list | tuple) else [interest]
    if not sources:
        raise DomainError(f"interest is empty. Name some of {', '.join(model.params)}.")
    cases = []
    for size in map(int, sizes):
        model.sample(size, given, seed=0)  # refuses values that are missing, misspelled or out of range
        values = {name: as_array(name, value) for name, value in given.items()}
        if varying := [name for name in model.params if values[name].ndim]:
            raise DomainError(f"{varying[0]} must be one number. For a regression, fit it and use Fit.calibrate.")
        truth = np.array([values.pop(name) for name in model.params])
        if censoring is not None:
            values |= {TIME: _times(model, censoring, size), EVENT: np.ones(size)}
        design = Design({name: constant_block(name) for name in model.params}, size)
        likelihood = Likelihood(model, design, Observations(values, range(size)))
        if ((truth <= likelihood.bounds[:, 0]) | (truth >= likelihood.bounds[:, 1])).any():
            raise DomainError("A value in `at` is on the end of its range, where no test is chi-squared. Move it in.")
        nulls = Restriction.read(sources, likelihood)(truth)[0]
        if not np.isfinite(nulls).all() or len({*map(str, sources)}) < len(sources):
            raise DomainError(
                f"interest must be distinct functions that are finite at the truth, not {interest!r:.60}."
            )
        cases.append((likelihood, truth, dict(zip(sources, nulls.tolist(), strict=True))))
    return _study(cases, draws, seed, levels, estimators, search, jobs, progress)


def calibrate(
    fit: Fit,
    null: Mapping[Any, Any],
    draws: int,
    seed: int | None,
    levels: Sequence[float] = LEVELS,
    estimators: Sequence[str] = tuple(METHODS),
    search: bool = True,
    jobs: int | None = None,
    progress: bool = True,
) -> Simulation:
    """Samples from the maximum under the null, with the fit's own design and censoring times."""
    if fit.likelihood.lacks_times:
        raise DataError(f"New data cannot be simulated: {NO_TIMES}.")
    restriction, values = read_null(null, fit.likelihood)
    tested = fit.test(null, bartlett=None, rstar=False)
    truth = fit.likelihood.design.point(list(tested.null_params.values()))
    if not fit.constrained(null).regular:
        raise DomainError(
            f"With {restriction.describe(values)}, the likelihood is highest at an end of another parameter's range, "
            "so there is no null fit to draw from. Use simulate, with values of your choice."
        )
    case = fit.likelihood, truth, dict(zip(null, values.tolist(), strict=True))
    return _study([case], draws, seed, levels, estimators, search, jobs, progress)


def _is_whole(value: Any, least: float) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def _times(model: Model, censoring: Any, size: int) -> np.ndarray:
    times = as_array("censoring", censoring)
    if len(model.support) > 1:
        raise ModelError("Only a model of one variable can be censored. Leave out censoring=.")
    if times.shape not in ((), (size,)) or not np.isfinite(times).all():
        raise DomainError(f"censoring must be one finite time, or one for each of the {size} rows.")
    return times


def _study(
    cases: Sequence[tuple[Likelihood, np.ndarray, dict[Any, float]]],
    draws: int,
    seed: Any,
    levels: Any,
    estimators: Sequence[str],
    search: bool,
    jobs: int | None,
    progress: bool,
) -> Simulation:
    if not _is_whole(draws, FEWEST_DRAWS):
        raise DomainError(f"draws must be a whole number from {FEWEST_DRAWS} up, not {draws!r:.40}.")
    if seed is not None and not _is_whole(seed, 0):
        raise DomainError(f"The seed must be a whole number from 0 up, or None for a new one, not {seed!r:.40}.")
    if jobs is not None and not (_is_whole(jobs, -np.inf) and jobs):
        raise DomainError(f"jobs must be a number of processes, or -1 for one on each core, not {jobs!r:.40}.")
    check_levels(levels := tuple(levels) if isinstance(levels, Iterable) else (levels,))
    methods = (estimators,) if isinstance(estimators, str) else tuple(estimators or ())
    if not all(method in (*METHODS,) for method in methods):
        raise DomainError(f"The estimators must be among {', '.join(METHODS)}, not {estimators!r:.60}.")
    seed = int(np.random.SeedSequence().generate_state(1)[0] if seed is None else seed)
    outcomes = run([Experiment(*case, methods, search) for case in cases], int(draws), seed, jobs, progress)
    likelihood, truth, null = cases[0]
    tests = TESTS if len(null) == 1 else TESTS[:-1]
    statistics, estimates = {}, {}
    notes: list[str] = []
    for (each, *_), found in zip(cases, outcomes, strict=True):
        n = each.design.rows
        statistics[n] = dict(zip(tests, found.statistics.T, strict=False))
        estimates[n] = dict(zip(methods, found.estimates.swapaxes(0, 1), strict=True))
        if found.failures:
            ((reason, _),) = found.failures.most_common(1)
            if all(np.isnan(other.statistics).all() for other in outcomes):
                raise ConvergenceError(f"None of the {draws} samples of {n} could be fitted and tested. {reason}")
            notes = notes or [
                "Each size is among the samples that have its test, which are not a random part of them.",
                f"One failure at n = {n}: {reason}",
            ]
    if likelihood.is_lattice:
        notes.append("The data are on a lattice, so the sizes move in jumps with n and the parameters.")
    design = likelihood.design
    return Simulation(
        model=likelihood.model.name or "Model",
        truth=dict(zip(design.names, design.coefficients(truth).tolist(), strict=True)),
        null={str(key): value for key, value in null.items()},
        draws=int(draws),
        seed=seed,
        levels=tuple(map(float, levels)),
        statistics=statistics,
        estimates=estimates,
        notes=tuple(notes),
    )
